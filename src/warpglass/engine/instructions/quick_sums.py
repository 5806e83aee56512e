"""The sums of `fused_sums`, in f32 and 32-bit integers, and the test of whether that was enough.

An f32 holds a product exactly, and scaling it by a power of two and converting it to an integer is
the alignment. That fails only for exponents far from 0, infinities, NaNs, and a sum that overflows
its integer.

A factor's exponent is kept as a code of seven bits, so that one addition of words gives the
exponents of four columns' products.
"""

import functools
import math
import operator
from typing import NamedTuple

from warpglass.engine.instructions import rounding
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.factors import COLUMNS, Factor, Sums, Table
from warpglass.engine.instructions.formats import FORMATS, SINGLE, Format
from warpglass.engine.instructions.fused_sums import Group, Rule, nearest_half
from warpglass.engine.instructions.values import Value, concatenated, llvm_type, split
from warpglass.ir.types import Type, integer
from warpglass.native.loader import has_feature

_HIGHEST_FACTOR_EXPONENT = 20
_BIAS = 127 - _HIGHEST_FACTOR_EXPONENT
"""A code is the exponent plus this. That of a zero is 0, and none is less."""
_LOWEST_EXPONENT = _HIGHEST_FACTOR_EXPONENT - _BIAS + 1
"""Of a group. It is above any that a product with a zero seems to have."""
_HIGHEST_EXPONENT = 120
"""Up to this, a group's sum is a finite f32."""
_CODES_PER_WORD = 4
_EXPONENT_FIELD = SINGLE.largest + 1
_VECTOR_BITS = 512
_X86_TRUNCATE = 11


class Decoded(NamedTuple):
    factor: Factor
    words: Table
    numbers: Table
    exponents: Table
    """For each k, words of codes: one row's four times over, or those of four columns."""
    has_large: Value
    has_small: Value
    """Whether a product with one of its nonzero elements could lie below the lowest exponent."""

    def reloaded(self) -> Factor:
        """The factor, for a rare path, so that the usual one need not gather its words."""
        count = len(self.factor.words)
        return self.factor._replace(words=[self.words.vectors(at)[0] for at in range(count)])


def decoded(e: Emitter, factor: Factor, is_left: bool) -> Decoded:
    lines, repeats = factor.lines, _CODES_PER_WORD if is_left else 1
    decode = functools.partial(_decode, factor, repeats)
    if factor.memo:
        purpose = f"{factor.type} {factor.element_bits} {lines} {len(factor.words)} {repeats}"
        places = factor.memo.results(e, purpose, decode)
    else:
        places = list(map(e.temporary, decode()))
    words, exponents, *numbers, has_large, has_small = places
    return Decoded(
        factor,
        Table(e, Type.U32, [words], lines),
        Table(e, Type.F32, numbers, lines),
        Table(e, Type.U32, [exponents], lines * repeats // _CODES_PER_WORD),
        *(e.load(each, Type.U8).differs(0) for each in (has_large, has_small)),
    )


def _decode(factor: Factor, repeats: int) -> list[Value]:
    format, lines, run = FORMATS[factor.type], factor.lines, factor.run
    elements = concatenated(factor.words).view(integer(factor.element_bits))
    magnitudes = elements >> format.padding & format.nan
    fields = (magnitudes >> format.fraction_bits).maximum(max(1, format.bias - _BIAS))
    codes = magnitudes.equals(0).select(0, fields + (_BIAS - format.bias)).to(Type.U8)
    ordered = codes.shuffled(
        (k // run * lines + line) * run + k % run
        for k in range(len(factor.words) * run)
        for line in range(lines)
        for _ in range(repeats)
    )
    highest = _field_of(_HIGHEST_FACTOR_EXPONENT + 1, format) - 1
    return [
        concatenated(factor.words),
        ordered,
        *(_finite_number(each, format) for each in factor.planes()),
        _has_above(magnitudes, min(highest, format.largest)).to(Type.U8),
        _has_nonzero_below(magnitudes, _field_of(_LOWEST_EXPONENT // 2, format)).to(Type.U8),
    ]


class QuickSums:
    def __init__(self, e: Emitter, rule: Rule, a: Factor) -> None:
        self._e, self._rule, self._a = e, rule, a
        self._floor = max(rule.least_exponent, _LOWEST_EXPONENT) + 2 * _BIAS
        self._overflows = e.cell(e.number(0, Type.S32).spread(a.lines))
        """Negative in the rows where a sum has overflowed."""
        self._has_reached_floor = e.cell(e.number(False, Type.PRED))

    def add_products(self, sums: Sums, left: Decoded, right: Decoded) -> Value:
        """`sums` hold f32 numbers. The result says whether they must be done again, in f64."""
        e, sizes = self._e, abs(sums.value).bits
        is_unusual = left.has_large | right.has_large
        is_unusual |= _has_above(sizes, _field_of(_HIGHEST_EXPONENT))
        is_unusual |= _has_nonzero_below(sizes, _field_of(_LOWEST_EXPONENT))
        for group, first_word in self._rule.groups(e, self._a):
            words, numbers = range(self._rule.words), left.numbers.starting_at(first_word)
            a = [each for word in words for each in numbers.vectors(word)]
            with e.each_below(COLUMNS // _CODES_PER_WORD) as batch:
                largest = self._largest_exponents(left, right, first_word, batch)
                columns = right.numbers.starting_at(first_word, batch * _CODES_PER_WORD)
                for index in range(_CODES_PER_WORD):
                    b = [each for word in words for each in columns.scalars(word, index)]
                    column, products = batch * _CODES_PER_WORD + index, map(operator.mul, a, b)
                    field = _moved_to_exponent(largest, index)
                    sums[column] = self._sum(sums[column], list(products), field, group)
        is_unusual |= (left.has_small | right.has_small) & self._has_reached_floor.value
        return is_unusual | self._overflows.value.sign_bit.as_mask().differs(0)

    def _largest_exponents(
        self, left: Decoded, right: Decoded, first_word: Value, batch: Value
    ) -> Value:
        """Those of four columns' products, a byte each, with the bias of an f32."""
        first_k = first_word * self._a.run
        rows = left.exponents.starting_at(first_k)
        columns = right.exponents.starting_at(first_k, batch)
        sums = (
            (rows.vectors(k)[0] + columns.scalars(k, 0)[0]).view(Type.U8)
            for k in range(self._rule.words * self._a.run)
        )
        largest = functools.reduce(Value.maximum, sums)
        self._has_reached_floor.value |= (largest <= self._floor).as_mask().differs(0)
        return (largest.maximum(self._floor) + (SINGLE.bias - 2 * _BIAS)).view(Type.U32)

    def _sum(self, addend: Value, products: list[Value], field: Value, group: Group) -> Value:
        """`field` is the products' largest exponent, as an f32 holds it."""
        own = addend.bits & _EXPONENT_FIELD
        if group.addend is Type.F16:
            least = _field_of(FORMATS[Type.F16].least_exponent)
            own = addend.equals(0).select(0, own.maximum(least))
        unit = field.maximum(own) - (self._rule.fraction_bits << SINGLE.fraction_bits)
        scale = (2 * _field_of(0) - unit).view(Type.F32)
        total = self._total([(each * scale).to(Type.S32) for each in (*products, addend)])
        if group.result is Type.F16:
            odd = rounding.convert(total, Type.F32, rounding.TO_ODD)
            half = nearest_half(odd * unit.view(Type.F32))
            self._overflows.value |= abs(half).equals(math.inf).select(-1, 0, Type.S32)
            return half
        return self._rule.shortened(_towards_zero(total) * unit.view(Type.F32))

    def _total(self, terms: list[Value]) -> Value:
        """A term is less than 4 before it is scaled, so a few of them cannot overflow."""
        few = 2**31 // (4 << self._rule.fraction_bits)
        total, *others = (
            functools.reduce(operator.add, terms[at : at + few]) for at in range(0, len(terms), few)
        )
        for other in others:
            wrapped = total + other
            self._overflows.value |= (total ^ wrapped) & (other ^ wrapped)
            total = wrapped
        return total


def _towards_zero(number: Value) -> Value:
    """An integer as an f32."""
    if number.width == _VECTOR_BITS // 32 and has_feature("avx512f"):
        name, mode = "llvm.x86.avx512.sitofp.round.v16f32.v16i32", number.at(0).like(_X86_TRUNCATE)
        result = number.intrinsic(name, llvm_type(Type.F32, number.width), [number.llvm, mode.llvm])
        return result.view(Type.F32)
    # Without the bit below its 24 highest, the nearest f32 is the one towards zero.
    magnitude = abs(number).bits
    truncated = (magnitude & ~(magnitude >> 24)).view(Type.S32).to(Type.F32)
    return truncated.call("copysign", number.view(Type.F32))


def _moved_to_exponent(words: Value, byte: int) -> Value:
    distance = SINGLE.fraction_bits - 8 * byte
    return (words << distance if distance > 0 else words >> -distance) & _EXPONENT_FIELD


def _field_of(exponent: int, format: Format = SINGLE) -> int:
    """The bits of a power of two, or 0 for one that is too small to be normal."""
    return max(exponent + format.bias, 0) << format.fraction_bits


def _has_above(numbers: Value, limit: int) -> Value:
    parts = split(numbers, max((numbers.width or 0) * numbers.type.bits // _VECTOR_BITS, 1))
    return (functools.reduce(Value.maximum, parts) > limit).as_mask().differs(0)


def _has_nonzero_below(numbers: Value, limit: int) -> Value:
    return _has_above(-numbers, numbers.type.highest - max(limit - 1, 0))


def _finite_number(code: Value, format: Format) -> Value:
    """As `decode`, but for finite numbers only, and with no subnormal f32, which can be slow."""
    on_top = (code >> format.padding) << 32 - format.bits + format.padding
    if format.exponent_bits == SINGLE.exponent_bits:
        return on_top.view(Type.F32)
    aligned = (code & format.nan) << SINGLE.fraction_bits - format.fraction_bits
    normal = (aligned + (SINGLE.bias - format.bias << SINGLE.fraction_bits)).view(Type.F32)
    subnormal = normal.call("fmuladd", 2, -(2.0**format.least_exponent))
    magnitude = (subnormal < normal).select(subnormal, normal)
    return (magnitude.bits | on_top & 1 << 31).view(Type.F32)
