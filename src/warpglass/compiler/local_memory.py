"""OpenCL's `__local` arguments, each of which becomes a shared variable of the size given."""

import numbers
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from warpglass.compiler.parameters import Parameter
from warpglass.ir.instructions import Instruction, Space, Symbol
from warpglass.ir.module import Module, Variable
from warpglass.ir.types import Type
from warpglass.support.errors import LaunchError

_ACCESS_BYTES, _LONGEST_VECTOR_BYTES = 16, 128


@dataclass(frozen=True)
class LocalMemory:
    """The argument for an OpenCL `__local` pointer: this many bytes for each work-group."""

    nbytes: int

    def __post_init__(self) -> None:
        if not (isinstance(self.nbytes, numbers.Integral) and 0 < self.nbytes < 2**32):
            raise LaunchError(
                f"Local memory must be a whole number of bytes, from 1 to 2**32 - 1, "
                f"not {self.nbytes!r}."
            )


def local_arrays(args: Sequence[object], parameters: Sequence[Parameter]) -> dict[int, Variable]:
    """The variables for `__local` arguments, by position. `encode_arguments` checks `args`."""
    pairs = zip(args if isinstance(args, tuple | list) else (), parameters, strict=False)
    return {
        position: _local_array(parameter, argument)
        for position, (argument, parameter) in enumerate(pairs)
        if parameter.is_local and isinstance(argument, LocalMemory)
    }


def _local_array(parameter: Parameter, memory: LocalMemory) -> Variable:
    name, size = f"{parameter.name}#argument", int(memory.nbytes)
    dtype, count = parameter.components or (parameter.dtype, 1)
    is_narrow = dtype and np.dtype(dtype).itemsize * count <= _ACCESS_BYTES
    widest = _ACCESS_BYTES if is_narrow else _LONGEST_VECTOR_BYTES
    alignment = min(1 << size.bit_length() - 1, widest)  # suits any element that fits
    return Variable(name, Space.SHARED, Type.B8, size, alignment, is_array=True)


def with_local_arrays(module: Module, symbol: str, arrays: Mapping[int, Variable]) -> Module:
    """Where the kernel loaded the parameter at one of these positions, it takes the address."""
    kernel = module.functions[symbol]
    targets = {kernel.parameters[position].name: array for position, array in arrays.items()}

    def redirected(instruction: Instruction) -> Instruction:
        match instruction.sources:
            case (Symbol(name=name), _) if instruction.opcode == "ld" and name in targets:
                address = Symbol(targets[name].name)
                return instruction.but(opcode="mov", modifiers=(), sources=(address,))
        return instruction

    sized = replace(
        kernel,
        body=list(map(redirected, kernel.body or ())),
        variables=kernel.variables | {array.name: array for array in arrays.values()},
    )
    return replace(module, functions=ChainMap({symbol: sized}, module.functions))  # type: ignore[arg-type]
