"""What the names in one pair of braces stand for."""

import re

from warpglass.ir.instructions import Register, Symbol

Meaning = Symbol | tuple[Register, ...]
"""A variable, or a register with one element or, for a vector register, several."""

_NUMBERED = re.compile(r"(.*?)(0|[1-9]\d{0,9})")
_ELEMENTS = {name: index for names in ("xyzw", "rgba") for index, name in enumerate(names)}


class Scope:
    def __init__(self, parent: "Scope | None" = None) -> None:
        self.parent = parent
        self.names: dict[str, Meaning] = {}
        self.labels: dict[str, tuple[str, ...]] = {}
        """A label's unique name; or the labels of a target list, as they are written."""
        self.target_lists: set[str] = set()
        self._families: dict[str, tuple[int, int, int]] = {}

    def declare_registers(self, name: str, count: int | None, bits: int, elements: int) -> None:
        if count is None:
            self.names[name] = tuple(Register(name, bits) for _ in range(elements))
        else:  # made on first use: `%r<31000>` is cheap to write
            self._families[name] = count, bits, elements

    def find(self, name: str) -> Meaning | None:
        if name not in self.names and (numbered := _NUMBERED.fullmatch(name)):
            count, bits, elements = self._families.get(numbered[1], (0, 0, 0))
            if int(numbered[2]) < count:
                self.declare_registers(name, None, bits, elements)
        if name in self.names:
            return self.names[name]
        vector_name, _, element = name.rpartition(".")
        is_element = element in _ELEMENTS and "." not in vector_name
        if is_element and isinstance(vector := self.find(vector_name), tuple):
            return vector[_ELEMENTS[element] :][:1] or None
        return self.parent.find(name) if self.parent else None

    def find_targets(self, name: str) -> tuple[str, ...] | None:
        if name in self.target_lists:
            found = [self._find_label(label) for label in self.labels[name]]
            return None if None in found else tuple(filter(None, found))
        if name in self.labels:
            return self.labels[name]
        return self.parent.find_targets(name) if self.parent else None

    def _find_label(self, name: str) -> str | None:
        if name in self.labels and name not in self.target_lists:
            return self.labels[name][0]
        return self.parent._find_label(name) if self.parent else None
