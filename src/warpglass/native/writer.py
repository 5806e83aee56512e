"""Writes the text of one LLVM function: its blocks, its variables and its accesses to memory."""

import ctypes
import itertools
import struct
from typing import Any, NamedTuple

from warpglass.native.kinds import (
    NUMBERS,
    Kind,
    Untranslatable,
    Value,
    kind_in_memory,
    llvm_type,
)

_WIDENINGS = {(bool, int): "zext", (bool, float): "uitofp", (int, float): "sitofp"}


class Place(NamedTuple):
    """A field of a record, or an element of a row."""

    address: Value
    c_type: Any
    tag: str

    @property
    def stored_type(self) -> str:
        kind = kind_in_memory(self.c_type)
        return f"i{8 * ctypes.sizeof(self.c_type)}" if kind in (bool, int) else llvm_type(kind)


def literal(number: object) -> Value:
    if isinstance(number, bool):
        return Value(bool, str(number).lower())
    if isinstance(number, int) and -(2**63) <= number < 2**64:
        return Value(int, str(int(number)))
    if isinstance(number, float):
        return Value(float, f"0x{struct.pack('>d', number).hex()}")
    raise Untranslatable(f"{number!r} is no number of 64 bits")


class Writer:
    def __init__(self) -> None:
        self._variables: list[str] = []
        self._lines: list[str] = []
        self._numbers = itertools.count()

    def __str__(self) -> str:
        return "\n".join([*self._variables, *self._lines])

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def value(self, kind: Kind, instruction: str) -> Value:
        name = f"%.{next(self._numbers)}"
        self._lines.append(f"{name} = {instruction}")
        return Value(kind, name)

    def call(self, kind: Kind, function: str, *arguments: Value) -> Value:
        instruction = f"call {llvm_type(kind)} {function}({', '.join(map(str, arguments))})"
        if kind is None:
            self.do(instruction)
            return Value(None, "")
        return self.value(kind, instruction)

    def select(self, condition: Value, chosen: Value, other: Value) -> Value:
        return self.value(chosen.kind, f"select {condition}, {chosen}, {other}")

    # Blocks

    def labels(self, count: int) -> list[str]:
        return [f".{next(self._numbers)}" for _ in range(count)]

    def start(self, label: str) -> None:
        self.do(f"{label}:")

    def jump(self, label: str) -> None:
        self.do(f"br label %{label}")

    def branch(self, condition: Value, if_true: str, if_false: str) -> None:
        self.do(f"br {condition}, label %{if_true}, label %{if_false}")

    # Variables, which LLVM puts into registers

    def variable(self, kind: Kind) -> Value:
        name, held = f"%.{next(self._numbers)}", llvm_type(kind)
        self._variables += f"{name} = alloca {held}", f"store {held} zeroinitializer, ptr {name}"
        return Value(kind, name)

    def get(self, variable: Value) -> Value:
        return self.value(variable.kind, f"load {llvm_type(variable.kind)}, ptr {variable.name}")

    def set(self, variable: Value, value: Value) -> None:
        self.do(f"store {self.widen(value, variable.kind)}, ptr {variable.name}")

    # Memory

    def load(self, place: Place) -> Value:
        """A record or a row that lies inside the place is not copied."""
        kind, stored = kind_in_memory(place.c_type), place.stored_type
        if issubclass(place.c_type, ctypes.Structure | ctypes.Array):
            return Value(kind, place.address.name)
        loaded = self.value(kind, f"load {stored}, {place.address}, {place.tag}")
        if stored == llvm_type(kind):
            return loaded
        change = "trunc" if kind is bool else "zext" if place.c_type is ctypes.c_uint8 else "sext"
        return self.value(kind, f"{change} {stored} {loaded.name} to {llvm_type(kind)}")

    def store(self, place: Place, value: Value) -> None:
        value, stored = self.widen(value, kind_in_memory(place.c_type)), place.stored_type
        if issubclass(place.c_type, ctypes.Array):
            raise Untranslatable("a row inside a record cannot be replaced")
        if issubclass(place.c_type, ctypes.Structure):
            size = literal(ctypes.sizeof(place.c_type))
            self.call(None, "@llvm.memmove", place.address, value, size, literal(False))
            return
        if stored != llvm_type(value.kind):
            change = "zext" if value.kind is bool else "trunc"
            value = self.value(value.kind, f"{change} {value} to {stored}")
        self.do(f"store {stored} {value.name}, {place.address}, {place.tag}")

    # Conversions

    def widen(self, value: Value, kind: Kind) -> Value:
        if value.kind == kind:
            return value
        if isinstance(value.kind, tuple) and isinstance(kind, tuple):
            pairs = zip(self.unpack(value), kind, strict=True)
            return self.pack([self.widen(*each) for each in pairs])
        if not (change := _WIDENINGS.get((value.kind, kind))):
            raise Untranslatable(f"{value.kind} does not widen to {kind}")
        return self.value(kind, f"{change} {value} to {llvm_type(kind)}")

    def truth(self, value: Value) -> Value:
        if value.kind not in NUMBERS:
            raise Untranslatable("only a number is true or false")
        if value.kind is bool:
            return value
        test = "fcmp une" if value.kind is float else "icmp ne"
        return self.value(bool, f"{test} {value}, zeroinitializer")

    def pack(self, members: list[Value]) -> Value:
        whole = Value(tuple(each.kind for each in members), "poison")
        for index, each in enumerate(members):
            whole = self.value(whole.kind, f"insertvalue {whole}, {each}, {index}")
        return whole

    def unpack(self, whole: Value) -> list[Value]:
        kinds = enumerate(whole.kind)
        return [self.value(kind, f"extractvalue {whole}, {index}") for index, kind in kinds]
