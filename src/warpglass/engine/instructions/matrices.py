"""`mma`: collects a warp's fragments into matrices, multiplies, and deals out the result."""

import itertools
from collections.abc import Iterator

from warpglass.engine.forms import IMMEDIATE, require
from warpglass.engine.instructions import metadata, tensor_core
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.factors import COLUMNS, Factor
from warpglass.engine.instructions.fused_sums import Scales
from warpglass.engine.instructions.memos import memo_for
from warpglass.engine.instructions.operands import pack
from warpglass.engine.instructions.rounding import MODES
from warpglass.engine.instructions.table import instruction
from warpglass.engine.instructions.tensor_core import FP8, FP8_OR_LESS, Fragment
from warpglass.engine.instructions.tiles import gather_warp
from warpglass.engine.instructions.values import Value, concatenated, split
from warpglass.ir import fragments
from warpglass.ir.fragments import Shape
from warpglass.ir.types import Type, integer

_SHAPES = {
    Type.F16: "m8n8k4 m16n8k8 m16n8k16",
    Type.BF16: "m16n8k8 m16n8k16",
    Type.TF32: "m16n8k4 m16n8k8",
    Type.F64: "m8n8k4 m16n8k4 m16n8k8 m16n8k16",
    Type.E4M3: "m16n8k16 m16n8k32",
    Type.E2M1: "m16n8k64",
    Type.U8: "m8n8k16 m16n8k16 m16n8k32",
    Type.U4: "m8n8k32 m16n8k32 m16n8k64",
    Type.B1: "m8n8k128 m16n8k128 m16n8k256",
}
"""By family, and with the k that is stored of A."""
_SCALINGS = {
    ("kind::mxf8f6f4", Type.UE8M0): (1,),
    ("kind::mxf4", Type.UE8M0): (2,),
    ("kind::mxf4nvf4", Type.UE8M0): (2, 4),
    ("kind::mxf4nvf4", Type.UE4M3): (4,),
}
"""How many scales a row of A, or a column of B, can have."""
_SCALE_COUNTS = "scale_vec::1X", "scale_vec::2X", "scale_vec::4X"
_SCALED_KINDS = " ".join(dict.fromkeys(kind for kind, _ in _SCALINGS))

_WORDS = "sync aligned row col m8n8k* m16n8k*"
_SPARSE_WORDS = f"{_WORDS} {' '.join(fragments.SPARSE)}"


@instruction("mma", "f16 bf16 tf32 f32", _SPARSE_WORDS)
@instruction("mma", f"{FP8} f16 f32", _SPARSE_WORDS)
@instruction("mma", f"{FP8_OR_LESS} f16 f32", f"{_SPARSE_WORDS} kind::f8f6f4")
@instruction(
    "mma",
    f"{FP8_OR_LESS} f32 ue8m0 ue4m3",
    f"{_SPARSE_WORDS} {_SCALED_KINDS} block_scale {' '.join(_SCALE_COUNTS)}",
)
@instruction("mma", "f64", f"{_WORDS} {' '.join(MODES)}")
@instruction("mma", "u8 s8 u4 s4 s32", f"{_SPARSE_WORDS} satfinite")
@instruction("mma", "b1 s32", f"{_WORDS} and xor popc")
def multiply_accumulate(e: Emitter) -> None:
    """Sources: A, B and C; if A is sparse, its metadata and selector; any scales and selectors."""
    d_type, a_type, b_type, c_type, *scale_types = e.types
    family = tensor_core.family_of((d_type, a_type, b_type, c_type))
    shape, is_sparse = fragments.shape_in(e.form.modifiers), fragments.is_sparse(e.form.modifiers)
    stored = shape._replace(k=shape.k // 2) if is_sparse else shape
    bits, b_bits = (fragments.element_bits(e.form.modifiers, each) for each in (a_type, b_type))
    family = Type.E2M1 if family is Type.E4M3 and bits == 4 else family
    require(str(stored) in _SHAPES.get(family, "").split() and bits == b_bits)
    require(len(scale_types) == e.has("block_scale"))
    require(e.has("block_scale") or family is not Type.E2M1)
    require(stored.m == fragments.ROWS_PER_WARP or not is_sparse)
    layouts = [word for word in e.form.modifiers if word in ("row", "col")]
    gather_warp(e)
    sources = itertools.count()
    if fragments.product_count(shape, a_type) > 1:
        _multiply_in_quarters(e, shape, layouts, sources)
        return

    require(layouts == ["row", "col"])
    a = _read_factor(e, sources, a_type, shape.m, stored.k, bits)
    b = _read_factor(e, sources, b_type, shape.n, shape.k, bits)
    c_fragment = tensor_core.accumulator_fragment(shape.m, c_type)
    d_fragment = tensor_core.accumulator_fragment(shape.m, d_type)
    c = c_fragment.collected(_read(e, sources, c_fragment))
    present = None
    if is_sparse:
        places = e.read(next(sources), Type.U32)
        a, present = metadata.expanded(a, places, _read_selector(e, sources))
    scales = _read_scales(e, sources, *scale_types) if scale_types else None
    _write(e, d_fragment.dealt(tensor_core.multiplier(e, a, c_type, present, scales)(b, c)))


def _multiply_in_quarters(
    e: Emitter, shape: Shape, layouts: list[str], sources: Iterator[int]
) -> None:
    """Volta's shape: four separate products, whose lines follow one another in the fragments."""
    (a_layout, b_layout), (d_type, a_type, _, c_type) = layouts, e.types
    count = fragments.product_count(shape, a_type)

    def fragment(type: Type, length: int, is_along_lines: bool) -> Fragment:
        return Fragment(integer(type.bits), fragments.volta_places(length, is_along_lines))

    def quarters(type: Type, length: int, is_along_lines: bool) -> list[Value]:
        """For each position along the lines, its elements in all the products."""
        layout = fragment(type, length, is_along_lines)
        return split(layout.collected(_read(e, sources, layout)), length)

    def words(is_along_lines: bool) -> list[Value]:
        elements = quarters(a_type, shape.k, is_along_lines)
        return [pack(elements[at : at + 2]) for at in range(0, shape.k, 2)]

    a, b = words(a_layout == "row"), words(b_layout == "col")
    c = quarters(c_type, shape.n, c_type is Type.F16)
    a_places, b_places, c_places = ([e.temporary(each) for each in matrix] for matrix in (a, b, c))
    d_element = integer(d_type.bits)
    d_places = [e.temporary(each.like(0, d_element)) for each in c]
    with e.each_below(count) as index:

        def load(places: list[Value], type: Type) -> list[Value]:
            return [e.load(at + index * (COLUMNS * type.bytes), type, COLUMNS) for at in places]

        left, right = (Factor(load(each, Type.U32), a_type, 16) for each in (a_places, b_places))
        d = tensor_core.multiplier(e, left, c_type)(right, concatenated(load(c_places, c[0].type)))
        for at, column in zip(d_places, split(d, COLUMNS), strict=True):
            e.store(column, at + index * (COLUMNS * d_type.bytes))
    d = concatenated([e.load(at, d_element, count * COLUMNS) for at in d_places])
    _write(e, fragment(d_type, shape.n, d_type is Type.F16).dealt(d))


def _read(e: Emitter, sources: Iterator[int], fragment: Fragment) -> list[Value]:
    return [e.read(next(sources), fragment.register) for _ in range(fragment.register_count)]


def _write(e: Emitter, registers: list[Value]) -> None:
    for index, register in enumerate(registers):
        e.write(register, index)


def _read_factor(
    e: Emitter, sources: Iterator[int], type: Type, lines: int, length: int, bits: int
) -> Factor:
    fragment = tensor_core.factor_fragment(lines, length * bits, integer(max(bits, 32)))
    indices = list(itertools.islice(sources, fragment.register_count))
    registers = _read(e, iter(indices), fragment)
    words = fragment.words(registers)
    if type.bits < bits:  # four bits lie in the middle of their byte
        words = [each >> 2 for each in words]
    memo = memo_for(e, indices[0], concatenated(registers))
    return Factor(words, type, bits, memo)


def _read_selector(e: Emitter, sources: Iterator[int]) -> Value:
    index = next(sources)
    require(e.form.sources[index : index + 1] == (IMMEDIATE,))
    return e.read(index, Type.U32, e.first_lane)


def _read_scales(e: Emitter, sources: Iterator[int], type: Type) -> Scales:
    """Each factor has a register, the first byte in it, and the lanes that hold it among four."""
    allowed = _SCALINGS.get((e.choice(*_SCALED_KINDS.split()), type), ())
    default = f"scale_vec::{allowed[0]}X" if len(allowed) == 1 and type is Type.UE8M0 else None
    count = int(e.choice(*_SCALE_COUNTS, default=default)[-2])
    require(count in allowed)

    def read(lines: int) -> Factor:
        register = e.read(next(sources), Type.U32)
        byte = e.read(next(sources), Type.U16, e.first_lane).to(Type.U32)
        selector = e.read(next(sources), Type.U16, e.first_lane).to(Type.U32)
        return metadata.scales_of(register, byte, selector, lines, count, type)

    return Scales(read(fragments.ROWS_PER_WARP), read(COLUMNS))
