"""Floating-point arithmetic in f32, f64, and the halves f16 and bf16, single or paired."""

import functools
import math
from collections.abc import Callable, Sequence

from warpglass.engine.forms import NotImplementedForm, require
from warpglass.engine.instructions import rounding
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.formats import DOUBLE, FORMATS, SINGLE, decode, encode, flush
from warpglass.engine.instructions.operands import pack, sole_type, unpack
from warpglass.engine.instructions.table import instruction
from warpglass.engine.instructions.values import Value
from warpglass.ir.types import Type

F16 = "f16 f16x2"
BF16 = "bf16 bf16x2"
MODES = " ".join(rounding.MODES)

_NEGATIONS = "negate_product negate_addend"  # from a fused subtraction
_MIXED = "f32 f16 bf16"  # an f32 from halves, but for the last source
_OUT_OF_BOUNDS = 0x7FF7
"""The NaN with which a tensor copy fills what lies outside the tensor."""
_DEFAULT_NAN = 0xFFF8 << 48
_QUIET_BIT = 1 << 51
SMALLEST_NORMAL = 2.0**-126


@instruction("add sub mul", "f32", f"{MODES} ftz sat")
@instruction("add sub mul", "f32x2", f"{MODES} ftz")
@instruction("add sub mul", "f64", MODES)
@instruction("add sub mul", F16, "rn ftz sat")
@instruction("add sub mul", BF16, "rn")
@instruction("add sub", _MIXED, f"{MODES} sat")
def add_or_multiply(e: Emitter) -> None:
    """Halves are rounded twice, but for these operations f32 is wide enough that it never shows."""
    mode = _rounding_mode(e, default="rn")
    operation = rounding.multiply if e.opcode == "mul" else rounding.add
    _compute_sum_or_product(e, 2, lambda a, b: operation(a, -b if e.opcode == "sub" else b, mode))


@instruction("fma mad", "f32", f"{MODES} ftz sat {_NEGATIONS}")
@instruction("fma mad", "f64", f"{MODES} {_NEGATIONS}")
@instruction("fma", "f32x2", f"{MODES} ftz {_NEGATIONS}")
@instruction("fma", F16, f"rn ftz sat relu oob {_NEGATIONS}")
@instruction("fma", BF16, f"rn relu oob {_NEGATIONS}")
@instruction("fma", _MIXED, f"{MODES} sat")
def fused_multiply_add(e: Emitter) -> None:
    mode = _rounding_mode(e)
    if FORMATS[e.type].bits < 32:
        mode = rounding.TO_ODD

    def fuse(a: Value, b: Value, c: Value) -> Value:
        a, c = -a if e.has("negate_product") else a, -c if e.has("negate_addend") else c
        if FORMATS[e.type] is FORMATS[Type.F16]:  # their product is exact in f32
            return rounding.add(a * b, c, mode)
        return rounding.multiply_add(a, b, c, mode)

    _compute_sum_or_product(e, 3, fuse)


@instruction("div rcp sqrt", "f32", f"{MODES} ftz")
@instruction("div rcp sqrt", "f64", MODES)
@instruction("rcp", "f64", f"{MODES} ftz")
def divide_or_take_root(e: Emitter) -> None:
    mode = e.choice(*rounding.MODES)
    if e.opcode == "div":
        compute(e, 2, lambda a, b: rounding.divide(a, b, mode))
    elif e.opcode == "rcp":
        compute(e, 1, lambda a: rounding.divide(a.like(1), a, mode))
    else:
        compute(e, 1, lambda a: rounding.square_root(a, mode))


@instruction("abs neg", f"f32 {F16}", "ftz")
@instruction("abs neg", f"f64 {BF16}")
def change_sign(e: Emitter) -> None:
    change = Value.__abs__ if e.opcode == "abs" else Value.__neg__
    if sole_type(e) is Type.F64:
        a = e.read(0)
        e.write(a.is_nan.select(a, change(a)))
    else:
        compute(e, 1, change)


@instruction("copysign", "f32 f64")
def copy_sign(e: Emitter) -> None:
    sign, magnitude = e.read_all(sole_type(e))
    e.write(magnitude.call("copysign", sign))


@instruction("min max", f"f32 {F16}", "ftz NaN xorsign abs")
@instruction("min max", BF16, "NaN xorsign abs")
@instruction("min max", "f64")
def minimum_or_maximum(e: Emitter) -> None:
    count = 3 if e.type is Type.F32 and len(e.form.sources) == 3 else 2
    require(e.has("xorsign") == (e.has("abs") and count == 2))

    def pick(a: Value, b: Value) -> Value:
        result = extreme(e.opcode, *(map(abs, (a, b)) if e.has("abs") else (a, b)))
        if e.has("xorsign"):
            result = result.call("copysign", (a.bits ^ b.bits).view(a.type))
        return (a.is_nan | b.is_nan).select(math.nan, result) if e.has("NaN") else result

    compute(e, count, lambda *numbers: functools.reduce(pick, numbers))


def extreme(which: str, a: Value, b: Value) -> Value:
    """The "min" or "max", in which a number beats NaN and -0 is less than +0."""
    wins = a < b if which == "min" else a > b
    wins_tie = a.equals(b) & (a if which == "min" else b).sign_bit
    return (wins | wins_tie | b.is_nan).select(a, b)


def compute(e: Emitter, source_count: int, operation: Callable[..., Value]) -> None:
    """Apply an operation on f32 or f64 values to each element, with the modifiers' effects."""
    format, flushes = FORMATS[e.type], e.has("ftz")
    types = enumerate(_source_types(e, source_count))
    sources = [read_numbers(e, index, type, flushes) for index, type in types]
    codes = []
    for operands in zip(*sources, strict=True):
        result = limited(e, operation(*operands))
        if format is DOUBLE:
            settled = e.cell(result)
            with e.when(result.is_nan.as_mask().differs(0), likely=False):
                settled.value = with_nan_payload(result, operands)
            result = settled.value
        elif flushes and format is SINGLE and _flushes_before_rounding(e):
            result = _zero_if_rounded_up(e, result, operation, operands)
        code = encode(result, format)
        codes.append(flush(code, format) if flushes else code)
    e.write(pack(_within_bounds(e, codes) if e.has("oob") else codes))


def _rounding_mode(e: Emitter, default: str | None = None) -> str:
    mode = e.choice(*rounding.MODES, default=default)
    if mode != "rn" and FORMATS[e.type].bits < 32:
        raise NotImplementedForm
    return mode


def _source_types(e: Emitter, count: int) -> list[Type]:
    is_mixed = e.types in ((Type.F32, Type.F16), (Type.F32, Type.BF16))
    return [*[e.types[1]] * (count - 1), Type.F32] if is_mixed else [sole_type(e)] * count


def _within_bounds(e: Emitter, codes: list[Value]) -> list[Value]:
    """The results, with zero where a factor lies outside its tensor."""
    a, b = (unpack(e.read(index), len(codes)) for index in range(2))
    return [
        (x.equals(_OUT_OF_BOUNDS) | y.equals(_OUT_OF_BOUNDS)).select(0, code)
        for x, y, code in zip(a, b, codes, strict=True)
    ]


def _flushes_before_rounding(e: Emitter) -> bool:
    """Whether `.ftz` flushes a result that only rounding makes normal, as measured on GPUs."""
    if e.opcode in ("mul", "fma", "mad"):
        return e.choice(*rounding.MODES, default="rn") == "rn"
    return e.opcode in ("div", "rcp") and any(map(e.has, rounding.MODES))


def _zero_if_rounded_up(
    e: Emitter, result: Value, operation: Callable[..., Value], operands: Sequence[Value]
) -> Value:
    """The f32 result, or a zero of its sign where the same operation in f64 is below normal."""
    settled = e.cell(result)
    with e.when(abs(result).equals(SMALLEST_NORMAL).as_mask().differs(0), likely=False):
        precise = operation(*(each.to(Type.F64) for each in operands))
        settled.value = (abs(precise) < SMALLEST_NORMAL).select(result * 0, result)
    return settled.value


def _compute_sum_or_product(e: Emitter, source_count: int, operation: Callable[..., Value]) -> None:
    """As `compute`, but a fused chain of plain f32 operations makes NaNs canonical only once."""
    if e.types == (Type.F32,) and set(e.form.modifiers) <= {"rn", *_NEGATIONS.split()}:
        e.write_loosely(operation(*map(e.read_loosely, range(source_count))))
    else:
        compute(e, source_count, operation)


def read_numbers(e: Emitter, index: int, type: Type, flushes: bool) -> list[Value]:
    """The elements of a source, as f32 or f64."""
    format = FORMATS[type]
    codes = unpack(e.read(index, type), type.count)
    return [decode(flush(code, format) if flushes else code, format) for code in codes]


def limited(e: Emitter, number: Value) -> Value:
    """The number under `.sat`, which keeps even NaN within 0 to 1, or under `.relu`."""
    require(not (e.has("sat") and e.has("relu")))
    if e.has("sat"):
        return (number > 0).select((number < 1).select(number, 1), 0)
    return (number <= 0).select(0, number) if e.has("relu") else number


def with_nan_payload(result: Value, operands: Sequence[Value]) -> Value:
    """The f64 result, where a NaN repeats the first NaN operand. Host processors differ in it."""
    nan = result.bits.like(_DEFAULT_NAN)
    for operand in reversed(operands):
        nan = operand.is_nan.select(operand.bits | _QUIET_BIT, nan)
    return result.is_nan.select(nan, result.bits).view(Type.F64)
