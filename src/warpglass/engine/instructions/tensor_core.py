"""What `mma` and `wgmma` share: fragments become matrices, and the types choose the arithmetic."""

from typing import NamedTuple

from warpglass.engine.forms import require
from warpglass.engine.instructions import dot_products, fused_sums, quick_sums
from warpglass.engine.instructions.dot_products import Accumulate
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.factors import COLUMNS, Factor, Sums
from warpglass.engine.instructions.formats import FORMATS, decode, encode
from warpglass.engine.instructions.fused_sums import Rule, Scales
from warpglass.engine.instructions.operands import pack
from warpglass.engine.instructions.rounding import MODES
from warpglass.engine.instructions.values import Value, concatenated, split
from warpglass.ir import fragments
from warpglass.ir.fragments import Place
from warpglass.ir.types import Type, integer

FP8 = "e4m3 e5m2"
FP8_OR_LESS = f"{FP8} e3m2 e2m3 e2m1"

_ACCUMULATORS = {
    Type.F16: {Type.F16, Type.F32},
    Type.BF16: {Type.F32},
    Type.TF32: {Type.F32},
    Type.F64: {Type.F64},
    Type.E4M3: {Type.F16, Type.F32},
    Type.U8: {Type.S32},
    Type.U4: {Type.S32},
    Type.B1: {Type.S32},
}
_BITS_WITHOUT_DEPTH = 18
"""For each fraction bit beyond these, terms can be aligned one step below the least exponent."""
_SCALED_FP4_FRACTION_BITS = 35
_SCALED_FP4_WORDS_PER_TERM = 2


class Fragment(NamedTuple):
    element: Type
    """An integer type that holds the bits of an element, or of a word of packed ones."""
    places: list[list[Place]]

    @property
    def register(self) -> Type:
        return integer(max(self.element.bits, 32))

    @property
    def register_count(self) -> int:
        return len(self.places[0]) // fragments.run_of(self.element)

    @property
    def lines(self) -> int:
        return max(place.line for lane in self.places for place in lane) + 1

    def collected(self, registers: list[Value]) -> Value:
        """The matrix, position after position, and in each line after line."""
        places = self._places_as_stored()
        order = sorted(range(len(places)), key=lambda index: places[index][::-1])
        return concatenated(registers).view(self.element).shuffled(order)

    def dealt(self, matrix: Value) -> list[Value]:
        lines = self.lines
        order = [position * lines + line for line, position in self._places_as_stored()]
        return split(matrix.shuffled(order).view(self.register), self.register_count)

    def words(self, registers: list[Value]) -> list[Value]:
        """Of a factor whose elements are words."""
        matrix = self.collected(registers)
        return split(matrix, (matrix.width or 0) // self.lines)

    def _places_as_stored(self) -> list[Place]:
        """The place of each element, register after register, and in each lane after lane."""
        run = fragments.run_of(self.element)
        starts = range(0, len(self.places[0]), run)
        return [place for start in starts for lane in self.places for place in lane[start:][:run]]


def factor_fragment(lines: int, bits: int, word: Type = Type.U32) -> Fragment:
    """Of A or B, whose lines have so many bits."""
    return Fragment(word, fragments.tiled_places(lines, bits // word.bits, 1))


def accumulator_fragment(rows: int, type: Type) -> Fragment:
    places = fragments.tiled_places(rows, COLUMNS, fragments.ACCUMULATOR_RUN)
    return Fragment(integer(type.bits), places)


def family_of(types: tuple[Type, Type, Type, Type]) -> Type:
    """One type for all the factors that mix. `types` are those of D, A, B and C."""
    d_type, a_type, b_type, c_type = types
    family = _family(a_type)
    require(family is _family(b_type) and {d_type, c_type} <= _ACCUMULATORS.get(family, set()))
    return family


def _family(type: Type) -> Type:
    if type.suffix in FP8_OR_LESS.split():
        return Type.E4M3
    return integer(type.bits) if type.is_signed else type


def multiplier(
    e: Emitter, a: Factor, c_type: Type, present: Factor | None = None, scales: Scales | None = None
) -> Accumulate:
    """What adds the product of this A and any B. `present` comes with a sparse A."""
    if a.type is Type.F64:
        return dot_products.of_doubles(e, a, e.choice(*MODES, default="rn"))
    if a.type is Type.B1:
        require(e.has("popc"))
        return dot_products.of_bits(e, a, e.choice("and", "xor"))
    if not a.type.is_float:
        return dot_products.of_integers(e, a, e.has("satfinite"))
    is_fp8 = a.element_bits == 8 and not scales
    if is_fp8 and e.opcode == "mma" and e.form.tensor_sums.widens_fp8:
        return _through_halves(e, a, c_type, present)
    return _of_floats(e, _rule(e, a, c_type), a, present, scales)


def _rule(e: Emitter, a: Factor, c_type: Type) -> Rule:
    device, d_type = e.form.tensor_sums, e.types[0]
    sparsity = 2 if fragments.is_sparse(e.form.modifiers) else 1
    if a.element_bits == 4:
        per_term = _SCALED_FP4_WORDS_PER_TERM * sparsity
        floor = fused_sums.EXPONENT_OF_ZERO
        return Rule(len(a.words), _SCALED_FP4_FRACTION_BITS, floor, c_type, d_type, per_term)
    words, bits = device.terms // 2, device.fraction_bits
    if a.element_bits == 8:
        words, bits = device.fp8_terms // 4, device.fp8_fraction_bits
    # No limit has been found for short sums of 8-bit floats but that of an f32.
    least = FORMATS[d_type if bits == device.fraction_bits else Type.F32].least_exponent
    floor = least - (device.fraction_bits - _BITS_WITHOUT_DEPTH)
    return Rule(min(words * sparsity, len(a.words)), bits, floor, c_type, d_type)


def _of_floats(
    e: Emitter, rule: Rule, a: Factor, present: Factor | None, scales: Scales | None = None
) -> Accumulate:
    left = None if scales else quick_sums.decoded(e, a, is_left=True)

    def accumulate(b: Factor, c: Value) -> Value:
        addends = decode(c, FORMATS[rule.c_type])
        sums, is_left_to_do = Sums(e, addends), e.number(True, Type.PRED)
        if left:
            right = quick_sums.decoded(e, b, is_left=False)
            is_left_to_do = quick_sums.QuickSums(e, rule, a).add_products(sums, left, right)
        with e.when(is_left_to_do, likely=False):
            sums.value = addends
            factors = (left.reloaded(), right.reloaded()) if left else (a, b)
            fused_sums.add_products(e, rule, sums, factors, present, scales)
        return sums.value.bits if rule.d_type is Type.F32 else encode(sums.value, FORMATS[Type.F16])

    return accumulate


def _through_halves(e: Emitter, a: Factor, c_type: Type, present: Factor | None) -> Accumulate:
    """As the assembler does without a unit for 8-bit floats.

    One f16 product takes the lower half of every word, a second the upper, and C is added last.
    """
    d_type, half = e.types[0], FORMATS[Type.F16]

    def widened(factor: Factor) -> Factor:
        codes = [encode(decode(each, FORMATS[factor.type]), half) for each in factor.planes()]
        halves = (split(pack(codes[at : at + 2]), len(factor.words)) for at in (0, 2))
        return Factor([word for each in halves for word in each], Type.F16, 16)

    rule = _rule(e, wide := widened(a), d_type)
    rule = rule._replace(words=min(rule.words, len(a.words)))
    add_products = _of_floats(e, rule, wide, present and widened(present))

    def accumulate(b: Factor, c: Value) -> Value:
        format = FORMATS[d_type]
        product = add_products(widened(b), c.like(0, integer(d_type.bits)))
        return encode(decode(product, format) + decode(c, FORMATS[c_type]), format)

    return accumulate
