"""Records with one layout in Python, in compiled functions and in instruction handlers.

    class Warp(Struct):
        pc: I32
        paths: Array[Path]                      # points at memory allocated elsewhere
        block: Ref[Block]                       # points at one record, and reads as that record
        votes: Annotated[Array[I64], Inline(4)]  # lies inside the record

Compiled code holds a record or an array as a bare address, so a call passes one word and counts
no references. It sees every integer field as a signed 64-bit value. Arrays carry no length.
It takes different fields to be different memory, which only a bare address may reach otherwise.
"""

import contextlib
import ctypes
import functools
import mmap
import sys
import typing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from warpglass.native import huge_pages

Bool = Annotated[bool, ctypes.c_bool]
U8 = Annotated[int, ctypes.c_uint8]
I16 = Annotated[int, ctypes.c_int16]
I32 = Annotated[int, ctypes.c_int32]
I64 = Annotated[int, ctypes.c_int64]
F64 = Annotated[float, ctypes.c_double]

T = TypeVar("T")
Record = TypeVar("Record", bound="Struct")

Ref = Annotated[Record, "reference"]

_ANY_BYTES = ctypes.c_uint8 * 2**47
"""One type for every view, since ctypes is slow to make one for each length."""
_CACHE_LINE_BYTES = 64
_PLAIN_BYTES = 8192
"""Arrays smaller than this are not aligned, since that would cost more than it saves."""
_OWN_PAGES_BYTES = 1 << 16


class Array(Generic[T]):
    """The annotation of a row of numbers or records. In Python the value is a ctypes one."""

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> T: ...
        def __setitem__(self, index: int, value: T) -> None: ...


@dataclass(frozen=True)
class Inline:
    length: int


class Reference(ctypes._Pointer):  # type: ignore[type-arg]
    """The base of the C types of `Ref` fields."""

    _type_: Any = ctypes.c_char


def _dereferencing(field: Any, pointer: Any) -> Any:
    """Wraps a pointer field, so that Python sees the record as compiled code does."""

    class Dereferencing(property):
        offset = field.offset

    return Dereferencing(
        lambda holder: field.__get__(holder).contents,
        lambda holder, record: field.__set__(holder, pointer(record)),
    )


def c_type(annotation: Any) -> Any:
    if isinstance(annotation, type):
        return annotation
    if typing.get_origin(annotation) is Array:
        return ctypes.POINTER(c_type(*typing.get_args(annotation)))
    base, detail = typing.get_args(annotation)
    if detail == "reference":
        return type(f"Ref[{base.__name__}]", (Reference,), {"_type_": base})
    return c_type(base)._type_ * detail.length if isinstance(detail, Inline) else detail


if TYPE_CHECKING:

    class Struct:
        def __init__(self, **fields: Any) -> None: ...

else:

    class _Layout(type(ctypes.Structure)):
        def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> type:
            # Without slots, a misspelt field would quietly become a Python attribute.
            return super().__new__(cls, name, bases, {**namespace, "__slots__": ()})

        def __init__(cls, *definition: Any) -> None:
            super().__init__(*definition)
            hints = typing.get_type_hints(cls, include_extras=True)
            cls._fields_ = [(name, c_type(hint)) for name, hint in hints.items()]
            for name, kind in cls._fields_:
                if issubclass(kind, Reference):
                    setattr(cls, name, _dereferencing(getattr(cls, name), kind))

    class Struct(ctypes.Structure, metaclass=_Layout):
        """A record whose annotations are its fields. All start as zero."""


@functools.cache
def field_of(struct: Any, name: str) -> tuple[int, Any]:
    """A field's byte offset and its ctypes type."""
    return getattr(struct, name).offset, dict(struct._fields_)[name]


def aligned_zeros(size: int, sparse: bool = False) -> NDArray[np.uint8]:
    """Zero bytes that start a cache line, with spare room for vector reads past their end.

    If they are `sparse`, only the pages that are touched cost time and memory.
    """
    if sparse and size >= _OWN_PAGES_BYTES:
        with contextlib.suppress(OSError, OverflowError):  # NumPy then says what is lacking
            pages = mmap.mmap(-1, size + _CACHE_LINE_BYTES, access=mmap.ACCESS_COPY)
            return np.frombuffer(pages, np.uint8, size)
    memory = np.zeros(size + 2 * _CACHE_LINE_BYTES, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE_BYTES :][:size]


@functools.lru_cache(maxsize=2048)
def _row_of(element: Any, length: int) -> Any:
    """Making a type is slow, and leaves garbage that only a full collection frees."""
    return element * length


def allocate(element: type[T], length: int, sparse: bool = False, cleared: bool = True) -> Array[T]:
    """An array of zeros, or of anything if it need not be `cleared`.

    A record that points at it keeps it alive.
    """
    row = _row_of(c_type(element), length)
    if (size := ctypes.sizeof(row)) < _PLAIN_BYTES:
        return typing.cast(Array[T], row())
    if size >= huge_pages.PAGE_BYTES // 4 and not sparse and sys.platform == "linux":
        with contextlib.suppress(OSError, OverflowError):  # NumPy then says what is lacking
            return typing.cast(Array[T], row.from_buffer(huge_pages.take(size, cleared)))
    return typing.cast(Array[T], row.from_buffer(aligned_zeros(size, sparse)))


def allocate_apart(element: type[T], length: int) -> Array[T]:
    """Zeros that share no cache line with anything else, for one host thread to write to."""
    row = _row_of(c_type(element), length)
    return typing.cast(Array[T], row.from_buffer(aligned_zeros(ctypes.sizeof(row))))


def array_of(element: type[T], values: typing.Sequence[T]) -> Array[T]:
    return typing.cast(Array[T], _row_of(c_type(element), len(values))(*values))


def copy_of(record: Record) -> Record:
    """A shallow copy on cache lines of its own. It does not keep alive what it points at."""
    size = ctypes.sizeof(typing.cast(Any, record))
    memory = aligned_zeros(size + _CACHE_LINE_BYTES)
    ctypes.memmove(memory.ctypes.data, address_of(record), size)
    return typing.cast(Record, typing.cast(Any, type(record)).from_buffer(memory))


def as_numpy(array: Any, length: int, field: str | None = None) -> NDArray[Any]:
    """A view of the first numbers of an array, or of one field of its first records."""
    stride = ctypes.sizeof(array._type_)
    offset, number = field_of(array._type_, field) if field else (0, array._type_)
    memory = _ANY_BYTES.from_address(address_of(array))
    return np.ndarray(
        length, np.dtype(number), memoryview(memory), offset * (length > 0), (stride,)
    )


def as_words(array: Any, length: int) -> NDArray[np.int64]:
    """A view of the first records of an array, with a row of words for each."""
    width = ctypes.sizeof(array._type_) // 8
    words = ctypes.cast(array, ctypes.POINTER(ctypes.c_int64))
    return as_numpy(words, length * width).reshape(length, width)


# The compiled versions of the two functions below are in expressions.py.


def address_of(memory: Any) -> int:
    """Where a record, or an array's first element, lies."""
    if isinstance(memory, ctypes.Structure):
        return ctypes.addressof(memory)
    return ctypes.cast(memory, ctypes.c_void_p).value or 0


def rest(array: Array[T], start: int) -> Array[T]:
    """The elements from `start` on, as `array[start:]` would give."""
    element = typing.cast(Any, array)._type_
    if isinstance(array, ctypes.Array):  # then the result can keep the memory alive
        row = _row_of(element, len(array) - start)
        return typing.cast(Array[T], row.from_buffer(array, start * ctypes.sizeof(element)))
    address = address_of(array) + start * ctypes.sizeof(element)
    return typing.cast(Array[T], ctypes.cast(address, ctypes.POINTER(element)))
