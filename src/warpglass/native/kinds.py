"""What a value can be in compiled code, and its type in LLVM."""

import ctypes
import enum
import typing
from dataclasses import dataclass
from typing import Any, NamedTuple

from warpglass.native import structs

Kind = Any
"""`bool`, `int`, `float`, the class of a record, a `Row`, a tuple of kinds, or None."""

NUMBERS = bool, int, float
"""Each widens to those after it."""

ELEMENT = "element"
"""The name that all elements of rows have in an `alias_tag`."""


@dataclass(frozen=True)
class Row:
    element: Any
    """Its ctypes type."""


class Untranslatable(Exception):
    """Python that compiled code does not have."""


class Value(NamedTuple):
    kind: Kind
    name: str
    """A register's, or a literal."""

    def __str__(self) -> str:
        return f"{llvm_type(self.kind)} {self.name}"


def llvm_type(kind: Kind) -> str:
    if isinstance(kind, tuple):
        return f"{{{', '.join(map(llvm_type, kind))}}}"
    return {bool: "i1", int: "i64", float: "double", None: "void"}.get(kind, "ptr")


def alias_tag(name: str) -> str:
    """Tells LLVM that an access overlaps none with another name.

    Otherwise every store would make it load each field again.
    """
    node = f'!{{!"{name}", !{{!"records"}}, i64 0}}'
    return f"!tbaa !{{{node}, {node}, i64 0}}"


def kind_of(annotation: Any) -> Kind:
    if annotation in NUMBERS:
        return annotation
    if annotation is type(None):
        return None
    if typing.get_origin(annotation) is tuple:
        return tuple(map(kind_of, typing.get_args(annotation)))
    if isinstance(annotation, enum.EnumMeta):
        return int
    return kind_in_memory(structs.c_type(annotation))


def kind_in_memory(c_type: Any) -> Kind:
    """Of the value that a field or an element of this type gives."""
    if issubclass(c_type, ctypes.Structure):
        return c_type
    if issubclass(c_type, structs.Reference):
        return c_type._type_
    if issubclass(c_type, ctypes.Array | ctypes._Pointer):
        return Row(c_type._type_)
    return {ctypes.c_double: float, ctypes.c_bool: bool}.get(c_type, int)


def widest(*kinds: Kind) -> Kind:
    """The kind that can hold them all."""
    if len(set(kinds)) == 1:
        return kinds[0]
    if all(each in NUMBERS for each in kinds):
        return max(kinds, key=NUMBERS.index)
    raise Untranslatable(f"no kind holds all of {kinds}")
