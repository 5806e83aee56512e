"""What texture and surface instructions share: a lane's descriptor, and its texels' formats.

A texel's four components are the lanes of one vector.
"""

import functools
import operator

from llvmlite import ir

from warpglass.engine import address_map
from warpglass.engine.instructions.addressing import used_region
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.formats import FORMATS, decode, encode
from warpglass.engine.instructions.values import Value, concatenated, llvm_type
from warpglass.engine.instructions.variables import Record
from warpglass.engine.state import FaultKind
from warpglass.engine.textures import (
    DESCRIPTOR_BYTES,
    LEVEL_BYTES,
    MOST_LEVELS,
    ChannelKind,
    Descriptor,
    Level,
    Usage,
)
from warpglass.ir.instructions import Space
from warpglass.ir.passes.textures import GEOMETRIES, TEXEL_SIZES, Geometry
from warpglass.ir.types import Type, integer
from warpglass.native.fields import at_offset

_HALF = FORMATS[Type.F16]


def geometry_of(e: Emitter) -> Geometry:
    return GEOMETRIES[e.choice(*GEOMETRIES)]


def look_up(e: Emitter, handle: Value) -> tuple[Record, Value]:
    """The handle's descriptor and its usage. Unless that is 0, the descriptor can be read."""
    table = used_region(e, e.number(address_map.window_address(address_map.TEXTURE_WINDOW)))
    record, usage = table.element("host_address", Descriptor, handle), e.cell(e.number(0))
    with e.when(handle < table["size"] / DESCRIPTOR_BYTES, likely=True):
        usage.value = record["usage"]
    return record, usage.value


class Image:
    """The texture or surface whose handle is a lane's first source. A bad handle faults."""

    def __init__(self, e: Emitter, lane: Value, usage: Usage) -> None:
        self.e, self.lane, self.handle = e, lane, e.read(0, Type.U64, lane)
        self.record, found = look_up(e, self.handle)
        with e.when((found & usage).equals(0), likely=False):
            e.fault(FaultKind.BAD_HANDLE, lane, address=self.handle, space=usage)
        self.texel_bytes = self.record["texel_bytes"].minimum(TEXEL_SIZES[-1])

    def level(self, number: Value | int) -> Record:
        e = self.e
        index = e.number(MOST_LEVELS - 1).minimum(self.record["last_level"]).minimum(number)
        first = self.record.part("levels").pointer
        pointer = at_offset(e.builder, first, (index * LEVEL_BYTES).llvm)
        return Record(e.builder, pointer, Level)

    def components(self, name: str) -> Value:
        return self.e.load(self.record.part(name).pointer, Type.U32, 4)

    def is_of_kind(self, *kinds: ChannelKind) -> Value:
        kind = self.record["kind"]
        return functools.reduce(operator.or_, (kind.equals(each) for each in kinds))

    def texel_at(self, address: Value) -> Value:
        """The bits of its four components, as a fetch gives them."""
        e, masks = self.e, self.components("masks")
        first = self.components("first_bits").to(Type.U64)
        low, high = self._halves(self._locate(address))
        halves = (first < 64).select(low.spread(4), high.spread(4))
        codes = (halves >> (first & 63)).to(Type.U32) & masks
        result = e.cell(codes)
        with e.when(self.record["kind"] > ChannelKind.FLOAT):
            result.value = self._converted(codes, masks)
        return result.value | self.components("constants")

    def bits_of(self, components: Value) -> Value:
        """The four words of a texel with these components, as a formatted store writes them."""
        masks, number = self.components("masks"), components.view(Type.F32)
        highest = (masks >> 1).view(Type.S32)
        is_signed = self.is_of_kind(ChannelKind.SNORM)
        within = (
            number.is_nan.select(0, number).minimum(1).maximum(is_signed.select(-1, 0, Type.F32))
        )
        scaled = within * is_signed.select(highest.bits, masks).to(Type.F32)
        choices = {
            ChannelKind.UNSIGNED: components.minimum(masks),
            ChannelKind.SIGNED: components.view(Type.S32).minimum(highest).maximum(~highest).bits,
            ChannelKind.FLOAT: components,
            ChannelKind.HALF: encode(number, _HALF, "rz").to(Type.U32),
        }
        codes = scaled.call("rint").to(Type.S64).to(Type.U32)
        for kind, choice in choices.items():
            codes = self.is_of_kind(kind).select(choice, codes)
        first = self.components("first_bits")
        # Where one channel serves several components, the first of those is stored.
        repeats = first.equals(first.at(0)) & masks.at(0).differs(0) & (_numbers(self.e) > 0)
        placed = repeats.select(0, codes & masks) << (first & 31)
        words = [(first >> 5).equals(word).select(placed, 0).reduced("or") for word in range(4)]
        return vector_of(words)

    def _locate(self, address: Value) -> Value:
        e, region = self.e, used_region(self.e, address)
        offset = address & address_map.WINDOW_BYTES - 1
        place = e.cell(region["host_address"] + offset)
        with e.when(offset + self.texel_bytes > region["size"], likely=False):
            with e.when(~e.machine["skipping.is_on"].view(Type.PRED)):
                access = {"address": address, "size": self.texel_bytes}
                e.fault(FaultKind.ACCESS, self.lane, space=Space.GLOBAL, is_write=False, **access)
            e.machine["trace.skipped_lanes"] |= e.number(1) << self.lane
            e.atomically("add", e.machine["skipping.counts"] + e.op["pc"] * 8, e.number(1))
            place.value = e.temporary(e.number(0).spread(2))
        return place.value

    def _halves(self, host_address: Value) -> tuple[Value, Value]:
        """No more is read than the texel, which may be the last in its buffer."""
        e = self.e
        low, high = e.cell(e.number(0)), e.cell(e.number(0))
        for size in TEXEL_SIZES:
            with e.when(self.texel_bytes.equals(size)):
                low.value = e.load(host_address, integer(8 * min(size, 8))).to(Type.U64)
                if size > 8:
                    high.value = e.load(host_address + 8, Type.U64)
        return low.value, high.value

    def _converted(self, codes: Value, masks: Value) -> Value:
        e, highest = self.e, masks >> 1
        signed = (codes > highest).select(codes | ~masks, codes).view(Type.S32)
        result = e.cell(signed.bits)
        with e.when(self.is_of_kind(ChannelKind.HALF)):
            result.value = decode(codes.to(Type.U16), _HALF).bits
        with e.when(self.is_of_kind(ChannelKind.UNORM, ChannelKind.SRGB)):
            result.value = (codes.to(Type.F32) / masks.maximum(1).to(Type.F32)).bits
        with e.when(self.is_of_kind(ChannelKind.SNORM)):
            result.value = (signed.to(Type.F32) / highest.maximum(1).to(Type.F32)).maximum(-1).bits
        with e.when(self.is_of_kind(ChannelKind.SRGB)):
            curve, offsets = _srgb_curve(e), (codes & 255).to(Type.U64) * 4
            linear = vector_of([e.load(curve + offsets.at(each), Type.U32) for each in range(4)])
            result.value = self.components("curved").differs(0).select(linear, result.value)
        return result.value


def vector_of(scalars: list[Value]) -> Value:
    return concatenated([each.spread(1) for each in scalars])


def _numbers(e: Emitter) -> Value:
    return vector_of([e.number(each, Type.U32) for each in range(4)])


def _srgb_curve(e: Emitter) -> Value:
    """The address of the linear value of each code, by IEC 61966-2-1."""
    shades = (code / 255 for code in range(256))
    values = [x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in shades]
    row = ir.ArrayType(llvm_type(Type.F32), len(values))
    table = ir.GlobalVariable(e.module, row, e.module.get_unique_name("srgb"))
    table.global_constant, table.initializer = True, ir.Constant(row, values)
    return Value(e.builder, e.builder.ptrtoint(table, llvm_type(Type.U64)), Type.U64)
