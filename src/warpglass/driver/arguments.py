"""Checks a launch's arguments against the kernel's signature, and puts them where it reads them."""

import functools
import numbers
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpglass.compiler.local_memory import LocalMemory
from warpglass.compiler.parameters import Parameter
from warpglass.driver.tensor_maps import InvalidMap, TensorMap, Tiling
from warpglass.driver.textures.objects import ImageArgument
from warpglass.driver.textures.table import TextureTable
from warpglass.engine import address_map
from warpglass.engine.memory import Buffer, Memory, Part
from warpglass.engine.tensor_maps import MAP_BYTES
from warpglass.results import Shape
from warpglass.support.errors import LaunchError

_POSITION = operator.attrgetter("position")

References = dict[str, tuple[NDArray[np.uint64], ImageArgument]]


class Interior(NamedTuple):
    """A pointer to `offset` bytes into an array, as a view with a negative stride needs."""

    array: NDArray[Any]
    offset: int
    tiling: Tiling | None = None
    """With one, the kernel takes a tensor map of what is there, in place of the pointer."""


class RawArguments(tuple[bytes, ...]):
    """Each parameter's bytes, as a host has them that holds device addresses itself."""


class _Mismatch(Exception):
    """The message completes a sentence that starts with the argument."""


class _Array(NamedTuple):
    start: int
    position: int
    name: str
    array: NDArray[Any]


def as_shape(name: str, value: object, missing: int = 1) -> Shape:
    if type(value) is int:
        return value, missing, missing
    if isinstance(value, tuple) and len(value) == 3:
        x, y, z = value
        if type(x) is type(y) is type(z) is int:
            return x, y, z
    try:
        lengths = list(map(operator.index, lengths_in(value)))
    except (TypeError, ValueError):
        lengths = []
    if not 1 <= len(lengths) <= 3:
        raise LaunchError(
            f"{name} must be a whole number or a tuple of up to three, not {value!r}."
        )
    x, y, z, *_ = (*lengths, missing, missing)
    return x, y, z


def lengths_in(shape: Any) -> Sequence[Any]:
    return shape if isinstance(shape, tuple) else list(np.atleast_1d(np.array(shape, object)))


def encode_arguments(
    args: Sequence[Any],
    parameters: Sequence[Parameter],
    signature: str,
    memory: Memory,
    references: References,
) -> list[bytes]:
    """Each parameter's bytes. Arrays are mapped into memory, and pass as their addresses."""
    if isinstance(args, RawArguments):
        return list(args)
    if not isinstance(args, tuple | list):
        raise LaunchError(
            f"args must be a tuple or a list, not {type(args).__name__}:\n  {signature}"
        )
    if len(args) != len(parameters):
        expected = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
        raise LaunchError(f"The kernel takes {expected}, not {len(args)}:\n  {signature}")
    encoded, arrays = [], []
    for position, (argument, parameter) in enumerate(zip(args, parameters, strict=True)):
        try:
            value = _encode(argument, parameter)
        except _Mismatch as error:
            named = f" ({parameter.name})" if parameter.name else ""
            raise LaunchError(f"Argument {position + 1}{named} {error}:\n  {signature}") from None
        if not isinstance(value, bytes):
            name = parameter.name or f"argument {position + 1}"
            arrays.append(_Array(value.ctypes.data, position, name, value))
            value = b""
        encoded.append(value)
    bound = list(references.values())
    for position, (name, (_, image)) in enumerate(references.items(), len(args)):
        arrays.append(_Array(image.array.ctypes.data, position, name, image.array))
    addresses, textures = _map_arrays(arrays, memory), None
    for _, position, name, _ in arrays:
        address = addresses[position]
        if position >= len(args):
            variable, image = bound[position - len(args)]
            textures = textures or TextureTable([memory])
            variable[0] = image.handle_in(textures, name, address)
        elif isinstance(argument := args[position], ImageArgument):
            textures = textures or TextureTable([memory])
            handle = argument.handle_in(textures, name, address, parameters[position].is_image)
            encoded[position] = reference_to(handle, None)
        else:
            offset = argument.offset if type(argument) is Interior else 0
            tiling = argument.tiling if type(argument) in (Interior, TensorMap) else None
            encoded[position] = reference_to(address + offset, tiling)
    return encoded


def reference_to(address: int, tiling: Tiling | None) -> bytes:
    """A pointer, or else a tensor map."""
    try:
        return tiling.encoded(address) if tiling else address.to_bytes(8, "little")
    except InvalidMap as error:
        raise LaunchError(f"A tensor map is invalid: {error}.") from None


def _encode(argument: Any, parameter: Parameter) -> bytes | NDArray[Any]:
    if type(argument) is np.ndarray and parameter.is_pointer and not parameter.is_local:
        _check_array(argument, parameter)
        return argument
    if type(argument) is TensorMap:
        argument = Interior(argument.span, 0, argument.tiling)
    if type(argument) is Interior:
        if argument.tiling and parameter.size != MAP_BYTES:
            raise _Mismatch(f"is a tensor map, but the kernel takes {parameter.type_name}")
        return argument.array if argument.tiling else _encode(argument.array, parameter)
    if parameter.is_local:
        if not isinstance(argument, LocalMemory):
            raise _Mismatch("is a __local pointer, which takes LocalMemory(nbytes), or local:BYTES")
        return bytes(parameter.size)  # the kernel was given the address when it was sized
    if isinstance(argument, ImageArgument):
        if parameter.is_pointer or parameter.size != 8 or parameter.dtype == "float64":
            kind = type(argument).__name__
            raise _Mismatch(f"is a {kind}, but the kernel takes {parameter.type_name}")
        return argument.array
    if parameter.is_image:
        raise _Mismatch("is an image, which takes a TextureObject or a SurfaceObject")
    if parameter.components and not parameter.is_pointer and _is_sequence(argument):
        return _vector(list(argument), parameter, *parameter.components)
    if isinstance(argument, np.ndarray) and argument.ndim == 0 and parameter.is_pointer is False:
        argument = argument[()]
    if not isinstance(argument, np.ndarray | np.generic) and hasattr(argument, "__dlpack__"):
        try:
            argument = np.from_dlpack(argument)
        except (BufferError, RuntimeError, TypeError) as error:
            raise _Mismatch(f"is a tensor that cannot be shared ({error})") from None
    takes_pointer = parameter.is_pointer or (parameter.is_pointer is None and parameter.size == 8)
    if isinstance(argument, np.ndarray):
        if not takes_pointer:
            raise _Mismatch(f"is an array, but the kernel takes {parameter.type_name}")
        _check_array(argument, parameter)
        return np.asarray(argument)  # of a subclass, such as a masked array, only the data
    if takes_pointer and (argument is None or (type(argument) is int and argument == 0)):
        return bytes(8)
    if parameter.is_pointer:
        kind = type(argument).__name__
        raise _Mismatch(f"must be a NumPy array for {parameter.type_name}, not {kind}")
    if isinstance(argument, np.generic):
        return _numpy_scalar(argument, parameter)
    if isinstance(argument, numbers.Real):
        return _number(argument, parameter)
    raise _Mismatch(f"is a {type(argument).__name__}, but the kernel takes {parameter.type_name}")


def _is_sequence(argument: object) -> bool:
    is_row = isinstance(argument, np.ndarray) and argument.ndim > 0
    return is_row or isinstance(argument, tuple | list)


def _vector(values: list[Any], parameter: Parameter, dtype: str, count: int) -> bytes:
    if len(values) != count or not all(isinstance(each, numbers.Real) for each in values):
        raise _Mismatch(f"must be {count} numbers for {parameter.type_name}")
    component = replace(parameter, dtype=dtype, size=np.dtype(dtype).itemsize)
    content = b"".join(_number(np.asarray(each).item(), component) for each in values)
    return content.ljust(parameter.size, b"\0")  # three components take the room of four


def _check_array(array: NDArray[Any], parameter: Parameter) -> None:
    if array.dtype.hasobject:
        raise _Mismatch("holds Python objects")
    if not array.itemsize:
        raise _Mismatch("has elements of 0 bytes")
    _check_byte_order(array.dtype)
    if parameter.is_pointer and parameter.dtype and not _is_alike(array.dtype, parameter.dtype):
        raise _Mismatch(f"holds {array.dtype}, but {parameter.type_name} needs {parameter.dtype}")
    if not array.flags.c_contiguous:
        raise _Mismatch("is not contiguous in row order; pass np.ascontiguousarray(array)")


@functools.lru_cache
def is_big_endian(dtype: np.dtype[Any]) -> bool:
    """In any member. NumPy's `isnative` overlooks those that are arrays."""
    return dtype.newbyteorder("<") != dtype


def _check_byte_order(dtype: np.dtype[Any]) -> None:
    if is_big_endian(dtype):
        raise _Mismatch('is big-endian; convert it with x.astype(x.dtype.newbyteorder("<"))')


@functools.lru_cache
def _is_alike(given: np.dtype[Any], wanted: str) -> bool:
    """Signedness does not matter."""
    expected = np.dtype(wanted)
    kinds = {given.kind, expected.kind}
    return given.itemsize == expected.itemsize and (len(kinds) == 1 or kinds <= set("iub"))


def _numpy_scalar(scalar: np.generic, parameter: Parameter) -> bytes:
    is_typed = parameter.is_pointer is not None and parameter.dtype
    if is_typed and parameter.dtype and not _is_alike(scalar.dtype, parameter.dtype):
        if scalar.dtype.kind in "iubf":
            return _number(scalar.item(), parameter)
        raise _Mismatch(f"is a {scalar.dtype}, but the kernel takes {parameter.type_name}")
    if scalar.dtype.hasobject or scalar.nbytes != parameter.size:
        raise _Mismatch(
            f"has {scalar.nbytes} bytes, but {parameter.type_name} has {parameter.size}"
        )
    _check_byte_order(scalar.dtype)
    return scalar.tobytes()


def _number(number: Any, parameter: Parameter) -> bytes:
    is_whole, size = isinstance(number, numbers.Integral), parameter.size
    if parameter.dtype is None and parameter.components:
        raise _Mismatch(f"must be {parameter.components[1]} numbers for {parameter.type_name}")
    if parameter.dtype is None and (parameter.is_pointer is False or size not in (1, 2, 4, 8)):
        raise _Mismatch(
            f"must be a NumPy structured scalar of {size} bytes ({parameter.type_name})"
        )
    # Only PTX's .b types leave it to the number whether it is a float.
    is_integer = is_whole or size == 1 or not parameter.type_name.startswith(".b")
    dtype = np.dtype(parameter.dtype or f"{'i' if is_integer else 'f'}{size}")
    if dtype.kind == "f":
        try:
            with np.errstate(over="raise"):
                return bytes(dtype.type(number).tobytes())
        except (FloatingPointError, OverflowError):
            pass
    elif not is_whole:
        raise _Mismatch(f"is {number}, but {parameter.type_name} takes a whole number")
    elif number in ((0, 1) if dtype.kind == "b" else range(-(256**size // 2), 256**size)):
        return int(number % 256**size).to_bytes(size, "little")
    raise _Mismatch(f"is {number}, which does not fit in {parameter.type_name}")


def _overlapping(arrays: list[_Array]) -> list[list[_Array]]:
    """Groups, each in the order of its addresses, and all in that of their first arguments."""
    groups: list[list[_Array]] = []
    end, last = 0, []
    for each in sorted(arrays):
        if not each.array.size:
            groups.append([each])
        elif each.start < end:
            last.append(each)
        else:
            groups.append(last := [each])
        end = max(end, each.start + each.array.nbytes) if each.array.size else end
    return sorted(groups, key=lambda group: min(map(_POSITION, group)))


def _map_arrays(arrays: list[_Array], memory: Memory) -> dict[int, int]:
    """Each array's address, by position. Arrays that overlap share one buffer."""
    groups = _overlapping(arrays) if len(arrays) > 1 else [arrays] * len(arrays)
    if len(groups) > len(address_map.ARGUMENT_WINDOWS):
        raise LaunchError(f"A launch takes at most {len(address_map.ARGUMENT_WINDOWS)} arrays.")
    addresses: dict[int, int] = {}
    for window, group in zip(address_map.ARGUMENT_WINDOWS, groups, strict=False):
        first, parts, size, is_writable = group[0], [], 0, False
        for start, position, name, array in group:
            parts.append(Part(name, offset := start - first.start, array.nbytes, array.itemsize))
            size, is_writable = (
                max(size, offset + array.nbytes),
                is_writable or array.flags.writeable,
            )
            addresses[position] = address_map.window_address(window) + offset
        content = first.array.reshape(-1).view(np.uint8)
        if size > content.size:
            content = np.lib.stride_tricks.as_strided(content, (size,), (1,))
        memory.map(window, Buffer(content, parts, host_address=first.start), is_writable)
    return addresses
