"""Images and samplers, over the driver's textures."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from warpglass.driver.textures.arrays import Layout, Shape
from warpglass.driver.textures.formats import TexelFormat
from warpglass.engine.textures import SAMPLER_LINEAR, ChannelKind
from warpglass.hosts.cuda_runtime.structures import Triple
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.errors import Code, Refusal, require
from warpglass.hosts.opencl.memories import Memory, Rectangle
from warpglass.hosts.opencl.objects import Member
from warpglass.results import FindingKind

ADDRESS_MODES = range(0x1130, 0x1135)
NEAREST, LINEAR = 0x1140, 0x1141
_NEAREST_FLAG = 0x10


class ImageType(IntEnum):
    """Named as their types are in a kernel."""

    IMAGE2D = 0x10F1
    IMAGE3D = 0x10F2
    IMAGE2D_ARRAY = 0x10F3
    IMAGE1D = 0x10F4
    IMAGE1D_ARRAY = 0x10F5
    IMAGE1D_BUFFER = 0x10F6


@dataclass(eq=False, kw_only=True)
class Image(Memory):
    """Its regions count the layers of a one-dimensional array as rows."""

    noun = "image"

    layout: Layout
    host_whole: Rectangle
    """As the host sees all of it when that is mapped."""
    texture: int = 0
    """The driver's handle."""

    @property
    def format(self) -> TexelFormat:
        return self.layout.format

    @property
    def texels(self) -> Triple:
        return texels_of(self.layout.shape)

    @property
    def has_slices(self) -> bool:
        return bool(self.layout.shape.depth)

    def regions(self, corner: Triple, extent: Triple) -> tuple[Rectangle, Rectangle]:
        """Of these texels: on the device, and where they are mapped."""
        if any(
            at + size > most for at, size, most in zip(corner, extent, self.texels, strict=True)
        ):
            reason = f"is given {(*extent,)} texels from {(*corner,)} of {self.name}"
            reason += f", which has {(*self.texels,)}"
            raise Refusal(Code.INVALID_VALUE, reason, FindingKind.BAD_COPY)
        corner, extent = (in_bytes(each, self.format) for each in (corner, extent))
        layout, host = self.layout, self.host_whole
        slice_pitch = layout.row_bytes * layout.slice_rows if layout.shape.height else 0
        return (
            Rectangle.at(corner, extent, layout.row_bytes, slice_pitch),
            Rectangle.at(corner, extent, host.row_pitch, host.slice_pitch),
        )


@dataclass(eq=False)
class Sampler(Member):
    noun, invalid = "sampler", Code.INVALID_SAMPLER

    is_normalized: int
    address_mode: int
    filter_mode: int
    properties: list[int] = field(default_factory=list)

    @property
    def flags(self) -> int:
        """As a kernel writes them, with CLK_ADDRESS_CLAMP and its kin."""
        filtering = SAMPLER_LINEAR if self.filter_mode == LINEAR else _NEAREST_FLAG
        return self.is_normalized | 2 * ADDRESS_MODES.index(self.address_mode) | filtering


def texels_of(shape: Shape) -> Triple:
    sizes = (shape.rows, shape.slices) if shape.height else (shape.slices, 1)
    return Triple(shape.width, *sizes)


def in_bytes(texels: Triple, format: TexelFormat) -> Triple:
    return texels._replace(x=texels.x * format.bytes)


def host_region(shape: Shape, extent: Triple, row_pitch: int, slice_pitch: int) -> Rectangle:
    """From the pitches that a call is given."""
    require(shape.depth or not slice_pitch, "is given a slice pitch for an image with no slices")
    pitches = (row_pitch, slice_pitch) if shape.height else (slice_pitch or row_pitch, 0)
    return Rectangle.at(Triple(0, 0, 0), extent, *pitches)


def texel_of(color: bytes, format: TexelFormat) -> bytes:
    """From four floats or integers, converted as a kernel's write would."""
    kinds = {ChannelKind.SIGNED: np.int32, ChannelKind.UNSIGNED: np.uint32}
    components = np.frombuffer(color, kinds.get(format.kind, np.float32)).tolist()
    texel = first = 0
    for letter, bits in zip(format.order, format.bits, strict=True):
        number = components[max("rgba".find(letter), 0)] * (letter != "x")
        texel, first = texel | _channel(number, format.kind, bits) % 2**bits << first, first + bits
    return texel.to_bytes(format.bytes, "little")


def _channel(number: float, kind: ChannelKind, bits: int) -> int:
    if kind in (ChannelKind.FLOAT, ChannelKind.HALF):
        with np.errstate(over="ignore"):
            return int(np.array(number, f"f{bits // 8}").view(f"u{bits // 8}"))
    is_signed = kind in (ChannelKind.SIGNED, ChannelKind.SNORM)
    most = 2 ** (bits - is_signed) - 1
    if kind in (ChannelKind.UNORM, ChannelKind.SNORM):
        number = float(np.nan_to_num(number * most))
    return round(min(max(number, -most - 1 if is_signed else 0), most))


def require_images(call: OpenClCall) -> None:
    reason = f"needs images, and {call.device.name} has none (features.images)"
    require(call.device.spec.features.images, reason, Code.INVALID_OPERATION)
