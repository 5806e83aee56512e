"""The products of a tensor core whose results PTX defines: integers, single bits and doubles.

Each function takes A, and gives a function that adds its product with a B to accumulators.
"""

from collections.abc import Callable

from warpglass.engine.instructions import rounding
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.factors import COLUMNS, Factor, Sums, Table
from warpglass.engine.instructions.values import OPERATIONS, Value
from warpglass.ir.types import Type

Accumulate = Callable[[Factor, Value], Value]
"""From B and the bits of C to those of D. Both hold column after column."""

_Step = Callable[[Value, Value, Value], Value]


def of_integers(e: Emitter, a: Factor, saturates: bool) -> Accumulate:
    """Only the addition of C can overflow. The products' sum is so small that an f32 holds it."""

    def numbers(factor: Factor) -> list[Value]:
        return [each.to(factor.type).to(Type.S32).to(Type.F32) for each in factor.planes()]

    add_products = _chain(e, a, numbers, lambda x, y, total: x.call("fmuladd", y, total))

    def accumulate(b: Factor, c: Value) -> Value:
        total, c = add_products(b, c.like(0, Type.F32)).to(Type.S32), c.view(Type.S32)
        return (c.call("sadd.sat", total) if saturates else c + total).bits

    return accumulate


def of_bits(e: Emitter, a: Factor, operation: str) -> Accumulate:
    def count(x: Value, y: Value, total: Value) -> Value:
        return total + OPERATIONS[operation](x, y).call("ctpop")

    return _chain(e, a, lambda factor: factor.planes()[:1], count)


def of_doubles(e: Emitter, a: Factor, mode: str) -> Accumulate:
    """A chain of fused multiply-adds, in order."""

    def fuse(x: Value, y: Value, total: Value) -> Value:
        factors = x.view(Type.F64), x.like(y).view(Type.F64)
        return rounding.multiply_add(*factors, total.view(Type.F64), mode).bits

    return _chain(e, a, Factor.planes, fuse)


def _chain(
    e: Emitter, a: Factor, planes: Callable[[Factor], list[Value]], step: _Step
) -> Accumulate:
    """Takes each accumulator through `step` with every pair of elements, in the order of k."""
    left = Table.of(e, planes(a), a.lines)

    def accumulate(b: Factor, c: Value) -> Value:
        right, sums = Table.of(e, planes(b), b.lines), Sums(e, c)
        with e.each_below(len(a.words)) as word:
            vectors = left.vectors(word)
            with e.each_below(COLUMNS) as column:
                total = sums[column]
                for x, y in zip(vectors, right.scalars(word, column), strict=True):
                    total = step(x, y, total)
                sums[column] = total
        return sums.value

    return accumulate
