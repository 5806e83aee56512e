"""A kernel as compiled for one compute capability, and the programs made from that."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from msgspec.structs import asdict

from warpglass import frontends
from warpglass.compiler.capabilities import lacking
from warpglass.compiler.local_memory import local_arrays, with_local_arrays
from warpglass.compiler.parameters import parameter_of
from warpglass.compiler.source_map import SourceMap
from warpglass.devices.schema import Spec
from warpglass.engine import address_map
from warpglass.engine.forms import TensorSums
from warpglass.engine.fusing import Fuser
from warpglass.engine.program import Program, Target, assemble
from warpglass.engine.variables import Variables
from warpglass.ir.analysis.call_graph import CallGraph
from warpglass.ir.instructions import Instruction
from warpglass.ir.module import DebugInfo, Function, Module, Variable
from warpglass.ir.passes.contraction import contract
from warpglass.ir.passes.linking import Linked
from warpglass.ir.passes.promotion import promote
from warpglass.ir.passes.textures import expand_textures
from warpglass.ir.passes.wmma import expand_wmma
from warpglass.lowering import Allocation, folding, lower
from warpglass.lowering.features import refusals
from warpglass.lowering.registers import estimate_registers, estimate_scalar_registers
from warpglass.lowering.spills import Spills
from warpglass.ptx import read_debug_info
from warpglass.timing.ops import TimedProgram, time_program

T = TypeVar("T")


class Variant:
    def __init__(
        self,
        compiled: frontends.CompiledKernel,
        module: Module,
        source_map: SourceMap,
        variables: Variables,
    ) -> None:
        self.compiled, self.source_map = compiled, source_map
        self.module, self._variables = module, variables
        self._programs: dict[tuple[object, ...], Program] = {}
        self._derived: dict[object, object] = {}
        self._sized: dict[tuple[Variable, ...], Variant] = {}
        self.fuser = functools.cache(Fuser)
        self.timed_program = functools.cache(self._timed_program)
        self.compiled_registers = functools.cache(self._compiled_registers)
        self.estimated_registers = functools.cache(self._estimate_registers)
        self.estimated_scalar_registers = functools.cache(self._estimate_scalar_registers)
        with source_map.explaining_errors():
            self.function = module.functions[compiled.symbol]
        described = compiled.parameters or [None] * len(self.function.parameters)
        self.parameters = tuple(map(parameter_of, self.function.parameters, described))
        self._takes_local_arrays = any(each.is_local for each in self.parameters)
        types = ", ".join(parameter.type_name for parameter in self.parameters)
        self.signature = compiled.signature or f"{compiled.name}({types})"

    def sized_for(self, args: Sequence[object]) -> "Variant":
        """With room for the OpenCL `__local` arguments among `args`."""
        if not self._takes_local_arrays:
            return self
        arrays = local_arrays(args, self.parameters)
        if (key := tuple(arrays.values())) and key not in self._sized:
            module = with_local_arrays(self.module, self.compiled.symbol, arrays)
            self._sized[key] = Variant(self.compiled, module, self.source_map, self._variables)
        return self._sized.get(key, self)

    def program(self, spec: Spec, is_timed: bool) -> Program:
        core, abilities = spec.core, (spec.chip.compute_capability, spec.features)
        key = core.warp_size, core.regroups, abilities, spec.pipes.tensor_sums, is_timed and spec
        if key not in self._programs:
            with self.source_map.explaining_errors():
                finish = functools.partial(self._lowered, spec) if is_timed else self._folded
                self._programs[key] = assemble(self.link(finish), target_of(spec))
        return self._programs[key]

    def derived(self, make: Callable[["Variant", Spec], T], spec: Spec) -> T:
        """The result of `make(self, spec)`, which is computed once."""
        if (make, spec) not in self._derived:
            self._derived[make, spec] = make(self, spec)
        return cast(T, self._derived[make, spec])

    @functools.cached_property
    def debug(self) -> DebugInfo:
        debug = read_debug_info(self.compiled.module.ptx)
        return debug._replace(is_present=debug.is_present or self.module.is_debug)

    def allocation(self, spec: Spec) -> Allocation | None:
        """The registers and spills that the assembler reported, if it is this device's own."""
        found = self.compiled.resources
        if not found or spec.registers.counted_by != "assembler":
            return None
        return Allocation(found.registers, Spills(found.spill_store_bytes, found.spill_load_bytes))

    def _compiled_registers(self, spec: Spec) -> int | None:
        """As the device's own compiler counts them, if that has seen the source."""
        if allocation := self.allocation(spec):
            return allocation.registers
        source, processor = self.source_map.source, spec.registers.llvm_processor
        if not processor or source.language != "opencl":
            return None
        counts = frontends.vector_registers(source, processor, spec.core.warp_size)
        return counts.get(self.compiled.name)

    def _timed_program(self, spec: Spec) -> TimedProgram:
        return time_program(self.program(spec, is_timed=True), spec)

    def _estimate_registers(self, spec: Spec) -> int:
        return estimate_registers(self._folded_graph, spec)

    def _estimate_scalar_registers(self, spec: Spec) -> int:
        return estimate_scalar_registers(self._folded_graph, spec) if spec.scalar.enabled else 0

    @functools.cached_property
    def _folded_graph(self) -> CallGraph:
        def folded(function: Function) -> Function:
            function = expand_wmma(function, self.module)
            return replace(function, body=folding.fold(function, self.module))

        return CallGraph(self.module, self.compiled.symbol, folded)

    def _lowered(self, spec: Spec, function: Function) -> Function:
        return lower(function, self.module, spec, self.allocation(spec))

    def _folded(self, function: Function) -> Function:
        """The function folded, which in an untimed run only makes it quicker."""
        if self.module.is_debug:
            return function
        return replace(function, body=folding.fold(function, self.module))

    def link(
        self, finish: Callable[[Function], Function] | None = None, sets_apart: bool = False
    ) -> Linked:
        module = self.module

        def prepare(function: Function) -> Function:
            function = expand_textures(expand_wmma(function, module), module)
            if module.is_debug and self.compiled.module.compiler.startswith("clang"):
                function = promote(function, self.debug)
            if self.compiled.module.contract and not module.is_debug:
                function = replace(function, body=contract(function.body or []))
            return finish(function) if finish else function

        return Linked(
            module,
            CallGraph(module, self.compiled.symbol, prepare),
            functools.partial(self._variables.address_of, module),
            address_map.window_address(address_map.PARAMETER_WINDOW),
            sets_apart=sets_apart,
        )


def gpu_of(spec: Spec) -> frontends.Gpu:
    lacks = tuple(key for key, has in asdict(spec.features).items() if not has)
    return frontends.Gpu(spec.core.warp_size, spec.registers.llvm_processor, lacks)


def source_for(source: frontends.Source, spec: Spec) -> frontends.Source:
    """HIP knows more of the device than its compute capability."""
    return replace(source, gpu=gpu_of(spec)) if source.language == "hip" else source


def target_of(spec: Spec) -> Target:
    def refused(instructions: list[Instruction]) -> dict[int, tuple[str, str]]:
        return lacking(instructions, spec.chip.compute_capability) | refusals(instructions, spec)

    sums = TensorSums(**asdict(spec.pipes.tensor_sums))
    return Target(
        spec.core.warp_size, spec.core.regroups, refused, sums, spec.features.misaligned_accesses
    )
