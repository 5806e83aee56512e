"""Integers that rise by a constant from lane to lane along a row, as most addresses do.

Fused code needs such an address only in a row's first lane, so one test of bounds serves the row.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from warpglass.engine.forms import AtLaunch, Form
from warpglass.engine.instructions.emitter import Emitter, resized
from warpglass.engine.instructions.table import emitter_of
from warpglass.engine.instructions.values import Value
from warpglass.ir.types import Type

_STEEPEST = 1 << 16
_MOST_TERMS = 64


class Affine(NamedTuple):
    at: Callable[[Value], Value]
    """Emits its value in a lane. That is right in any lane, even where the stride is not."""
    stride: int = 0
    widened: tuple[tuple["Affine", Type], ...] = ()
    """The narrower integers that it is made from. If one wraps round, the stride does not hold."""
    constant: int | None = None
    array: AtLaunch | None = None
    """The argument that it seems to point into."""
    size: int = 1
    """How many terms `at` emits."""

    def keeps_stride(self, first_lane: Value, lanes: int) -> Value:
        holds = first_lane.like(True, Type.PRED)
        for narrow, type in self.widened:
            rise = narrow.stride * (lanes - 1)
            holds &= resized(narrow.at(first_lane), type) <= type.highest - rise
        return holds


def affine_result(form: Form, sources: Sequence[Affine]) -> Affine | None:
    """What an instruction makes of affine sources, if it is linear in them."""
    bits = form.destinations[0]
    if (factors := _factors(form, sources)) is None:
        return None
    stride = sum(factor * each.stride for factor, each in zip(factors, sources, strict=True))
    size = 1 + sum(each.size for each in sources)
    if not 0 <= stride <= _STEEPEST or size > _MOST_TERMS:
        return None
    type, widened = form.types[-1], [pair for each in sources for pair in each.widened]
    if type.bits < bits:
        widened += [(each, type) for each in sources[:2] if each.stride]
    addends = sources[2:] if form.opcode in ("mul", "mad", "shl") else sources
    arrays = [each.array for each in addends if each.array and bits == 64]

    def at(lane: Value) -> Value:
        emitter = _LaneEmitter(form, [each.at(lane) for each in sources])
        emitter_of(form)(emitter)
        return emitter.result

    array = arrays[0] if len(arrays) == 1 else None
    return Affine(at, stride, tuple(widened), array=array, size=size)


def _factors(form: Form, sources: Sequence[Affine]) -> tuple[int, ...] | None:
    """What each source is multiplied by, as far as the result's stride goes."""
    if any(each.is_float or each.count > 1 or each.bits < 32 for each in form.types):
        return None
    # A register of another size than its type would be extended on the way, unseen.
    is_wide = "wide" in form.modifiers
    long_sources = form.sources[2:] if is_wide else form.sources * (form.types[-1].bits == 64)
    if form.destinations != (form.types[0].bits << is_wide,) or 32 in long_sources:
        return None
    match form.opcode, form.modifiers, [each.constant for each in sources]:
        case ("mov" | "cvt", (), [_]) | ("cvta", ("to", "global") | ("global",), _):
            return (1,)
        case "add", (), _:
            return 1, 1
        case "sub", (), _:
            return 1, -1
        case "shl", (), [_, int(count)] if count < 32:
            return 1 << count, 0
        case "mul" | "mad", ("lo",) | ("wide",), [first, second, *addend]:
            if (first is None and sources[1].stride) or (second is None and sources[0].stride):
                return None
            return second or 0, first or 0, *[1] * len(addend)
    return None


class _LaneEmitter(Emitter):
    """Emits a linear instruction for one lane."""

    def __init__(self, form: Form, sources: list[Value]) -> None:
        self.form, self._sources, self.builder = form, sources, sources[0].builder

    def read(self, index: int, type: Type | None = None, lane: Value | None = None) -> Value:
        return resized(self._sources[index], type or self.type)

    def write(self, value: Value, index: int = 0, lane: Value | None = None) -> None:
        self.result = value.bits
