"""A and B as a tensor core's arithmetic takes them.

Everything is computed a column of the result at a time: A's elements are vectors across its rows,
and B's are single numbers.
"""

from typing import Any, NamedTuple

from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.memos import Memo
from warpglass.engine.instructions.values import Value, concatenated
from warpglass.ir.types import Type

COLUMNS = 8
"""Of B and of the result, in one step."""


class Factor(NamedTuple):
    words: list[Value]
    """Along k. Each has a lane for every row of A, or column of B."""
    type: Type
    element_bits: int
    memo: Memo | None = None
    """For the registers that its words are made of."""

    @property
    def lines(self) -> int:
        return self.words[0].width or 1

    @property
    def run(self) -> int:
        """The elements in a word."""
        return self.words[0].type.bits // self.element_bits

    def planes(self) -> list[Value]:
        """For each place in a word, that element of all words, with other bits above it."""
        words = concatenated(self.words)
        return [words >> index * self.element_bits for index in range(self.run)]


class Table(NamedTuple):
    """Vectors in memory, so that loops can index them: by plane, then by word, then by line."""

    e: Emitter
    type: Type
    planes: list[Any]
    """Their addresses."""
    lines: int

    @classmethod
    def of(cls, e: Emitter, planes: list[Value], lines: int) -> "Table":
        return cls(e, planes[0].type, list(map(e.temporary, planes)), lines)

    def starting_at(self, word: Value | int, line: Value | int = 0) -> "Table":
        """A loop that indexes this with constants needs no arithmetic on addresses."""
        offset = (self.e.number(0).like(word) * self.lines + line) * self.type.bytes
        return self._replace(planes=[self.e.pointer(each, offset) for each in self.planes])

    def vectors(self, word: Value | int) -> list[Value]:
        """From each plane, a word's elements in all lines."""
        return [self.e.load(at, self.type, self.lines) for at in self.starting_at(word).planes]

    def scalars(self, word: Value | int, line: Value | int) -> list[Value]:
        return [self.e.load(at, self.type) for at in self.starting_at(word, line).planes]

    def put(self, word: Value | int, vectors: list[Value]) -> None:
        for vector, at in zip(vectors, self.starting_at(word).planes, strict=True):
            self.e.store(vector, at)


class Sums:
    """The accumulators of one step, column after column."""

    def __init__(self, e: Emitter, initial: Value) -> None:
        self._e, self._cell = e, e.cell(initial)
        self._type, self._rows = initial.type, (initial.width or 0) // COLUMNS

    @property
    def value(self) -> Value:
        return self._cell.value

    @value.setter
    def value(self, value: Value) -> None:
        self._cell.value = value

    def __getitem__(self, column: Value) -> Value:
        return self._e.load(self._place(column), self._type, self._rows)

    def __setitem__(self, column: Value, value: Value) -> None:
        self._e.store(value, self._place(column))

    def _place(self, column: Value) -> Value:
        return self._cell.address + column * (self._rows * self._type.bytes)
