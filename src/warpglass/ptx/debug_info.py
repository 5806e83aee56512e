"""The names and sizes of a function's variables, from the DWARF sections that -G adds."""

import contextlib
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from warpglass.ir.module import DebugInfo, LocalVariable

_SECTION = re.compile(r"\.section\s+\.(debug_(?:info|abbrev|loc))\s*\{([^}]*)")
_DATA = re.compile(r"\.b(8|16|32|64)\s+([^\n]+)")
_UNIT_HEADER_BYTES = 11
_ADDRESS, _PLUS, _REGISTER = 0x03, 0x23, 0x90
_ARRAY_TYPE, _FUNCTION = 0x01, 0x2E
_POINTER_TYPES = (0x0F, 0x10, 0x1F, 0x42)  # and references

# By DWARF's number for a form of value
_FIXED_SIZES = {1: 8, 5: 2, 6: 4, 7: 8, 11: 1, 12: 1, 14: 4, 16: 4, 17: 1, 18: 2, 19: 4, 20: 8}
_BLOCK_LENGTH_SIZES = {3: 2, 4: 4, 10: 1}
_STRING = 8


class _Key(IntEnum):
    LOCATION = 0x02
    NAME = 0x03
    BYTE_SIZE = 0x0B
    UPPER_BOUND = 0x2F
    ORIGIN = 0x31
    COUNT = 0x37
    TYPE = 0x49
    LINKAGE_NAME = 0x2007


@dataclass
class _Entry:
    tag: int
    values: dict[int, Any]
    function: str
    children: list["_Entry"] = field(default_factory=list)


class _Reader(io.BytesIO):
    def number(self, size: int) -> int:
        content = self.read(size)
        if len(content) < size:
            raise ValueError
        return int.from_bytes(content, "little")

    def leb128(self) -> int:
        value = shift = 0
        while (byte := self.number(1)) > 127:
            value, shift = value | byte - 128 << shift, shift + 7
        return value | byte << shift

    def value(self, form: int) -> int | bytes | str:
        if form in _BLOCK_LENGTH_SIZES:
            return self.read(self.number(_BLOCK_LENGTH_SIZES[form]))
        if form == _STRING:
            return bytes(iter(lambda: self.number(1), 0)).decode(errors="replace")
        return self.number(_FIXED_SIZES[form]) if form in _FIXED_SIZES else self.leb128()


def read_debug_info(ptx: str) -> DebugInfo:
    """Empty if there is none, or if it is not as NVIDIA's compilers and clang write it."""
    symbols: list[str] = []
    info = DebugInfo({}, {}, is_present=True)
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError, OverflowError):
        sections = {name: _assemble(text, symbols) for name, text in _SECTION.findall(ptx)}
        entries = _entries(sections["debug_info"], _abbreviations(sections["debug_abbrev"]))
        for entry in entries.values():
            if _Key.LOCATION in entry.values:
                _add_variable(info, entry, entries, symbols, sections.get("debug_loc", b""))
        return info
    return DebugInfo({}, {})


def _assemble(text: str, symbols: list[str]) -> bytes:
    """A symbol's address becomes its number in `symbols`, counted from 1."""
    content = bytearray()
    for bits, items in _DATA.findall(text):
        for item in items.split(","):
            name, _, offset = item.strip().partition("+")
            if name.isdigit() or name.startswith("."):
                value = int(name if name.isdigit() else offset or 0)
            else:
                symbols.append(name)
                value = len(symbols)
            content += value.to_bytes(int(bits) // 8, "little")
    return bytes(content)


def _abbreviations(section: bytes) -> dict[int, tuple[int, int, list[tuple[int, int]]]]:
    reader, table = _Reader(section), {}
    while code := reader.leb128():
        tag, has_children = reader.leb128(), reader.number(1)
        table[code] = (
            tag,
            has_children,
            list(iter(lambda: (reader.leb128(), reader.leb128()), (0, 0))),
        )
    return table


def _entries(section: bytes, abbreviations: dict[int, Any]) -> dict[int, _Entry]:
    reader, entries, parents = _Reader(section), {}, [_Entry(0, {}, "")]
    reader.seek(_UNIT_HEADER_BYTES)
    while (offset := reader.tell()) < len(section) and parents:
        if not (code := reader.leb128()):
            parents.pop()
            continue
        tag, has_children, attributes = abbreviations[code]
        values = {key: reader.value(form) for key, form in attributes}
        function = values.get(_Key.LINKAGE_NAME) if tag == _FUNCTION else None
        entries[offset] = entry = _Entry(tag, values, str(function or parents[-1].function))
        parents[-1].children.append(entry)
        parents += [entry] * has_children
    return entries


def _add_variable(
    info: DebugInfo, entry: _Entry, entries: dict[int, _Entry], symbols: list[str], lists: bytes
) -> None:
    origin = entries.get(entry.values.get(_Key.ORIGIN, -1))
    values = entry.values | (origin.values if origin else {})
    name, location = values.get(_Key.NAME), entry.values[_Key.LOCATION]
    for expression in [location] if isinstance(location, bytes) else _listed(lists, location):
        reader = _Reader(expression[1:])
        if name and expression[:1] == bytes([_REGISTER]):  # the number spells the register's name
            register = reader.leb128().to_bytes(32).lstrip(b"\0").decode(errors="replace")
            info.register_names[entry.function, register] = name
        elif name and expression[:1] == bytes([_ADDRESS]) and expression[9:10] in bytes([_PLUS]):
            depot = ["", *symbols][reader.number(8)]
            offset = reader.leb128() if reader.read(1) else 0
            sizes = _sizes(entries[values[_Key.TYPE]], entries)
            info.locals.setdefault(depot, []).append(LocalVariable(name, offset, *sizes))


def _listed(section: bytes, start: int) -> Iterator[bytes]:
    reader = _Reader(section[start:])
    while reader.number(16):
        yield reader.read(reader.number(2))


def _sizes(type: _Entry, entries: dict[int, _Entry]) -> tuple[int, int]:
    """Of the whole, and of one element."""
    if _Key.BYTE_SIZE in type.values or _Key.TYPE not in type.values or type.tag in _POINTER_TYPES:
        size = type.values.get(_Key.BYTE_SIZE, 8 * (type.tag in _POINTER_TYPES))
        return size, size
    size, element = _sizes(entries[type.values[_Key.TYPE]], entries)
    if type.tag == _ARRAY_TYPE:
        bounds = (child.values for child in type.children)
        size *= math.prod(
            each.get(_Key.COUNT, each.get(_Key.UPPER_BOUND, -1) + 1) for each in bounds
        )
    return size, element
