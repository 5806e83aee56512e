"""How a tensor core adds products of narrow floats to its accumulators.

PTX leaves the order and rounding open. This is what measurements have found (Khattak and Mikaitis's
models; Microsoft's MMA-Sim): products are exact and not normalised. A group of them is aligned with
the accumulator to the largest exponent, each is truncated, and all are added at once. The device
gives the size of a group and the bits that are kept.

Here that is done in f64, for any operands. `quick_sums` does it sooner for usual ones.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from warpglass.engine.instructions import rounding
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.factors import COLUMNS, Factor, Sums, Table
from warpglass.engine.instructions.formats import FORMATS, SINGLE, decode, decode_scale, encode
from warpglass.engine.instructions.values import Value, concatenated
from warpglass.ir.types import Type

EXPONENT_OF_ZERO = -700
"""So low that a zero never decides the alignment, whatever it is multiplied by."""


class Group(NamedTuple):
    """The accumulator's type before and after a group of products."""

    addend: Type
    result: Type


class Rule(NamedTuple):
    words: int
    """Of each factor, in one group."""
    fraction_bits: int
    least_exponent: int
    """Terms are never aligned to a lower one."""
    c_type: Type
    d_type: Type
    words_per_term: int = 0
    """If not 0, the products of so many words are added exactly first, and count as one term."""

    def groups(self, e: Emitter, a: Factor) -> Iterator[tuple[Group, Value]]:
        """Loops over the groups, with each one's first word."""
        between = self.d_type if self.d_type is self.c_type else Type.F32
        types = self.c_type, *[between] * (len(a.words) // self.words - 1), self.d_type
        done = 0
        for group, alike in itertools.groupby(itertools.starmap(Group, itertools.pairwise(types))):
            with e.each_below(count := len(list(alike))) as index:
                yield group, (index + done) * self.words
            done += count

    def shortened(self, truncated: Value) -> Value:
        """An f32 result has no more fraction bits than the terms had."""
        lost = max(SINGLE.fraction_bits - self.fraction_bits, 0)
        return (truncated.bits & -1 << lost).view(Type.F32)


class Term(NamedTuple):
    number: Value
    exponent: Value

    def times(self, other: "Term") -> "Term":
        return Term(self.number * other.number, self.exponent + other.exponent)


class Scales(NamedTuple):
    """What the elements of each row of A and column of B are multiplied by, a block at a time."""

    a: Factor
    b: Factor


def add_products(
    e: Emitter,
    rule: Rule,
    sums: Sums,
    factors: tuple[Factor, Factor],
    present: Factor | None,
    scales: Scales | None,
) -> None:
    """`sums` hold f32 numbers. Where A is sparse, `present` is zero at the elements left out."""
    terms = _Terms(e, rule, factors, present, scales)
    for group, first_word in rule.groups(e, factors[0]):
        with e.each_below(COLUMNS) as column:
            addend = _term_of(sums[column], group.addend)
            largest = e.cell(addend.exponent.maximum(rule.least_exponent))
            for term in terms.each(first_word, column):
                largest.value = largest.value.maximum(term.exponent)
            unit = largest.value - rule.fraction_bits
            scale = _power_of_two(-unit)
            total = e.cell((addend.number * scale).call("trunc"))
            for term in terms.each(first_word, column):
                total.value += (term.number * scale).call("trunc")
            sums[column] = _rounded(total.value * _power_of_two(unit), rule, group.result)


def nearest_half(number: Value) -> Value:
    """The nearest f16, as an f32. A zero has no sign."""
    half = FORMATS[Type.F16]
    return decode(encode(rounding.convert(number, Type.F32, rounding.TO_ODD), half), half) + 0


class _Terms:
    """The terms that A and B contribute to a column of sums."""

    def __init__(
        self,
        e: Emitter,
        rule: Rule,
        factors: tuple[Factor, Factor],
        present: Factor | None,
        scales: Scales | None,
    ) -> None:
        self._e, self._rule, self._factors, self._scales = e, rule, factors, scales
        self._numbers = [_numbers(e, each) for each in factors]
        self._present = present and Table.of(e, _elements(present), present.lines)
        self._scale_codes = [Table.of(e, each.planes(), each.lines) for each in scales or ()]

    def each(self, first_word: Value, column: Value) -> Iterator[Term]:
        """Loops over those of a group."""
        step = self._rule.words_per_term or 1
        with self._e.each_below(self._rule.words // step) as index:
            word = first_word + index * step
            terms = [each for at in range(step) for each in self._products(word + at, column)]
            if self._rule.words_per_term:
                first, *others = (each.number for each in terms)
                terms = [Term(sum(others, first), terms[0].exponent.like(0))]
            for scale in self._scales_at(word, column):
                terms = [each.times(scale) for each in terms]
            yield from terms

    def _products(self, word: Value, column: Value) -> Iterator[Term]:
        (a, b), (left, right) = self._factors, self._numbers
        columns = right.scalars(word, column)
        if self._present:  # what is left out is not multiplied at all, even by an infinity
            pairs = zip(self._present.vectors(word), columns, strict=True)
            columns = [code.differs(0).select(number, 0) for code, number in pairs]
        for x, y in zip(left.vectors(word), columns, strict=True):
            yield _term_of(x, a.type).times(_term_of(y, b.type))

    def _scales_at(self, word: Value, column: Value) -> list[Term]:
        if not self._scales:
            return []
        left, right = self._scale_codes
        block = word / (len(self._factors[0].words) // len(self._scales.a.words))
        codes = *left.vectors(block), *right.scalars(block, column)
        return [_scale_of(code, self._scales.a.type) for code in codes]


def _numbers(e: Emitter, factor: Factor) -> Table:
    """Decodes a word at a time, which keeps the code short."""
    words = concatenated(factor.words)
    codes = Table.of(e, [words], factor.lines)
    numbers = Table.of(e, [words.like(0, Type.F32)] * factor.run, factor.lines)
    with e.each_below(len(factor.words)) as word:
        elements = _elements(factor._replace(words=codes.vectors(word)))
        numbers.put(word, [decode(each, FORMATS[factor.type]) for each in elements])
    return numbers


def _elements(factor: Factor) -> list[Value]:
    """The bits that pad an element are dropped."""
    format = FORMATS[factor.type]
    return [each & (1 << format.bits) - (1 << format.padding) for each in factor.planes()]


def _term_of(number: Value, type: Type) -> Term:
    """An f32 that stands for a number of this type."""
    exponent = (abs(number).view(Type.S32) >> SINGLE.fraction_bits) - SINGLE.bias
    exponent = exponent.maximum(FORMATS[type].least_exponent)
    return Term(number.to(Type.F64), number.equals(0).select(EXPONENT_OF_ZERO, exponent))


def _scale_of(code: Value, type: Type) -> Term:
    if type is Type.UE4M3:
        return _term_of(abs(decode(code, FORMATS[Type.E4M3])), Type.E4M3)
    return Term(decode_scale(code).to(Type.F64), code.view(Type.S32) - SINGLE.bias)


def _rounded(total: Value, rule: Rule, type: Type) -> Value:
    """The total as an f16 rounded to nearest, or an f32 truncated, which can still overflow."""
    if type is Type.F16:
        return nearest_half(total)
    overflows = abs(total) >= 2.0 ** (SINGLE.bias + 1)
    number = rounding.convert(overflows.select(total * math.inf, total), Type.F32, "rz")
    return encode(rule.shortened(number) + 0, SINGLE).view(Type.F32)


def _power_of_two(exponent: Value) -> Value:
    double = FORMATS[Type.F64]
    return ((exponent + double.bias).to(Type.S64) << double.fraction_bits).view(Type.F64)
