"""Where emitted code keeps a value: in a field of a record, or in a variable of its own."""

import ctypes
from typing import Any

from warpglass.engine.instructions.values import Value
from warpglass.ir.types import Type
from warpglass.native.fields import BYTE, WORD, at_offset, load_number, store_number
from warpglass.native.structs import field_of


class Record:
    """A record from `engine.state`, with its numbers and addresses as 64-bit scalars."""

    def __init__(self, builder: Any, pointer: Any, struct: Any) -> None:
        self._builder, self.pointer, self._struct = builder, pointer, struct

    def __getitem__(self, name: str) -> Value:
        pointer, c_type = self._field(name)
        type = Type.F64 if c_type is ctypes.c_double else Type.U64
        return Value(self._builder, load_number(self._builder, pointer, c_type), type)

    def __setitem__(self, name: str, value: Value | int) -> None:
        pointer, c_type = self._field(name)
        word = value.to(Type.U64).llvm if isinstance(value, Value) else WORD(int(value))
        stored = ctypes.c_uint8 if c_type is ctypes.c_bool else c_type
        store_number(self._builder, word, pointer, stored)

    def address_of(self, name: str) -> Value:
        return Value(self._builder, self._builder.ptrtoint(self._field(name)[0], WORD), Type.U64)

    def part(self, name: str) -> "Record":
        return Record(self._builder, *self._field(name))

    def element(self, name: str, struct: Any, index: Value) -> "Record":
        address = self[name] + index * ctypes.sizeof(struct)
        pointer = self._builder.inttoptr(address.llvm, BYTE.as_pointer())
        return Record(self._builder, pointer, struct)

    def following(self, count: Value) -> "Record":
        """The record so many further on in its array."""
        offset = count * ctypes.sizeof(self._struct)
        return Record(
            self._builder, at_offset(self._builder, self.pointer, offset.llvm), self._struct
        )

    def _field(self, name: str) -> tuple[Any, Any]:
        """`name` may be a dotted path through inner records."""
        offset, c_type = 0, self._struct
        for part in name.split("."):
            inner_offset, c_type = field_of(c_type, part)
            offset += inner_offset
        return at_offset(self._builder, self.pointer, offset), c_type


class Cell:
    """A variable, for a value that a loop or a branch changes."""

    def __init__(self, builder: Any, initial: Value) -> None:
        with builder.goto_block(builder.function.entry_basic_block):
            self._pointer = builder.alloca(initial.llvm.type)
        self._builder, self._type = builder, initial.type
        self.value = initial

    @property
    def address(self) -> Value:
        return Value(self._builder, self._builder.ptrtoint(self._pointer, WORD), Type.U64)

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._pointer), self._type)

    @value.setter
    def value(self, value: Value) -> None:
        self._builder.store(value.llvm, self._pointer)
