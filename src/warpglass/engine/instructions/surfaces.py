"""Where a surface instruction goes, and the queries of textures and surfaces.

`ir/passes/textures.py` puts an ordinary access after a surface instruction, which moves the data.
"""

from warpglass.engine.forms import require
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.table import instruction
from warpglass.engine.instructions.texels import Image, geometry_of, look_up, vector_of
from warpglass.engine.instructions.values import Value
from warpglass.engine.instructions.variables import Record
from warpglass.engine.state import FaultKind
from warpglass.engine.textures import AddressMode, ChannelKind, Usage
from warpglass.ir.instructions import vector_length
from warpglass.ir.passes.textures import TEXEL_SIZES
from warpglass.ir.types import Type

_PLACES = "1d 2d 3d a1d a2d trap clamp zero"
_BITS = "b8 b16 b32 b64"
_SIZES = "width", "height", "depth"
_FIELDS = "channel_data_type", "channel_order", "array_size"
_ADDRESS_MODES = {
    AddressMode.WRAP: 0,
    AddressMode.MIRROR: 1,
    AddressMode.CLAMP: 3,
    AddressMode.BORDER: 4,
}
"""As PTX numbers them."""


@instruction("suld", _BITS, f"b v2 v4 ca cg cs cv {_PLACES}")
@instruction("sust", _BITS, f"b p v2 v4 wb cg cs wt {_PLACES}")
@instruction("sured", "u32 s32 u64 s64 b32 b64", f"b p add min max and or {_PLACES}")
def surface_address(e: Emitter) -> None:
    geometry, is_formatted = geometry_of(e), e.choice("b", "p") == "p"
    policy = e.choice("trap", "clamp", "zero", default="trap")
    with e.each_lane() as lane:
        image = Image(e, lane, Usage.SURFACE)
        level, size = image.level(0), e.number(e.type.bytes * vector_length(e.form.modifiers))
        if is_formatted and e.opcode == "sust":
            size = image.texel_bytes
        given = [e.read(1 + each, Type.S32, lane) for each in range(geometry.coordinates)]
        layer = [given.pop(0).bits] if geometry.is_layered else []
        zeros = [e.number(0)] * (3 - geometry.coordinates)
        x, y, z = (each.to(Type.S64) for each in (*given, *zeros, *layer))
        place = [x * size if is_formatted else x, y, z]
        last_byte = level["width"] * image.texel_bytes - size & -size
        limits = [
            each.view(Type.S64) for each in (last_byte, level["height"] - 1, level["depth"] - 1)
        ]
        nearest = [each.maximum(0).minimum(most) for each, most in zip(place, limits, strict=True)]
        is_inside = nearest[0] >= 0  # or else even a whole row is too short
        for asked, found in zip(place, nearest, strict=True) if policy != "clamp" else ():
            is_inside &= asked.equals(found)
        address = level["address"] + nearest[2].bits * level["slice_bytes"]
        address += nearest[1].bits * level["row_bytes"] + nearest[0].bits
        if policy != "zero":
            with e.when(~is_inside & ~e.machine["skipping.is_on"].view(Type.PRED), likely=False):
                details = {"address": image.handle, "size": size, "x": place[0], "y": y, "z": z}
                e.fault(FaultKind.OFF_SURFACE, lane, is_write=e.opcode != "suld", **details)
            address = is_inside.select(address, 0)  # which the access then skips, and counts
        e.write(address, 0, lane)
        for index, is_wanted in enumerate(_choices(e, image, is_formatted), 1):
            e.write(is_wanted & is_inside if policy == "zero" else is_wanted, index, lane)


def _choices(e: Emitter, image: Image, is_formatted: bool) -> list[Value]:
    """Which of the accesses that follow suits the surface's format."""
    if not is_formatted:
        return [e.number(True, Type.PRED)]
    if e.opcode == "sust":
        return [image.texel_bytes.equals(size) for size in TEXEL_SIZES]
    is_signed = image.is_of_kind(ChannelKind.SIGNED)
    return [~is_signed, is_signed]


@instruction("texel_bits", "b32")
def texel_bits(e: Emitter) -> None:
    """Sources: a surface, and the components of a formatted store. Those not given are 0."""
    count = len(e.form.sources) - 1
    require(count in (1, 2, 4))
    with e.each_lane() as lane:
        given = [e.read(1 + each, Type.U32, lane) for each in range(count)]
        components = vector_of([*given, *[e.number(0, Type.U32)] * (4 - count)])
        words = Image(e, lane, Usage.SURFACE).bits_of(components)
        for index in range(4):
            e.write(words.at(index), index, lane)


@instruction("suq", "b32", f"{' '.join(_SIZES + _FIELDS)} memory_layout")
@instruction(
    "txq",
    "b32",
    f"level {' '.join(_SIZES + _FIELDS)} normalized_coords num_mipmap_levels num_samples "
    "filter_mode addr_mode_0 addr_mode_1 addr_mode_2",
)
def query(e: Emitter) -> None:
    (name,) = (word for word in e.form.modifiers if word != "level")
    e.ignore(1)  # a name in brackets is parsed as an address, with an offset of 0
    with e.each_lane() as lane:
        image = Image(e, lane, Usage.TEXTURE if e.opcode == "txq" else Usage.SURFACE)
        level = image.level(e.read(2, Type.U32, lane).to(Type.U64) if e.has("level") else 0)
        e.write(_answer(e, name, image.record, level).to(Type.U32), 0, lane)


def _answer(e: Emitter, name: str, record: Record, level: Record) -> Value:
    match name:
        case "width" | "height" | "depth":
            return level[name]
        case "memory_layout":
            return record["is_array"] ^ 1
        case "normalized_coords":
            return record["is_normalized"]
        case "filter_mode":
            return record["is_linear"]
        case "num_samples":
            return e.number(0)
        case "addr_mode_0" | "addr_mode_1" | "addr_mode_2":
            mode, answer = record["mode_" + "xyz"[int(name[-1])]], e.number(0)
            for ours, number in _ADDRESS_MODES.items():
                answer = mode.equals(ours).select(number, answer)
            return answer
    return record[name]


@instruction("istypep", modifiers="texref surfref samplerref")
def is_of_type(e: Emitter) -> None:
    """No handle is a sampler's."""
    usages = {"texref": Usage.TEXTURE, "surfref": Usage.SURFACE, "samplerref": 0}
    wanted = usages[e.choice(*usages)]
    with e.each_lane() as lane:
        _, usage = look_up(e, e.read(0, Type.U64, lane))
        e.write((usage & wanted).differs(0), 0, lane)
