"""From what a program says of a texture to the driver's image and sampler, with CUDA's checks."""

import itertools

from warpglass.driver.allocations import Allocation, AllocationError
from warpglass.driver.status import Failure, Status
from warpglass.driver.textures.arrays import Array, MipmappedArray, Shape
from warpglass.driver.textures.descriptors import Image, Sampler, rows_at
from warpglass.driver.textures.formats import TexelFormat
from warpglass.engine.textures import AddressMode, ChannelKind, Level, Usage
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.texel_formats import CHANNEL_COUNTS
from warpglass.hosts.cuda_runtime.texture_settings import Resource, ResourceKind, Sampling, View
from warpglass.native.structs import copy_of
from warpglass.results import FindingKind
from warpglass.support.errors import UnsupportedError

_ADDRESS_MODES = AddressMode.WRAP, AddressMode.CLAMP, AddressMode.MIRROR, AddressMode.BORDER
"""As both APIs number them."""
_NEEDS_NORMALIZED = AddressMode.WRAP, AddressMode.MIRROR
_VIEW_ELEMENTS = [
    *((kind, bits) for bits in (8, 16, 32) for kind in (ChannelKind.UNSIGNED, ChannelKind.SIGNED)),
    (ChannelKind.HALF, 16),
    (ChannelKind.FLOAT, 32),
]
_VIEW_FORMATS = [
    TexelFormat(kind, (bits,) * count)
    for (kind, bits), count in itertools.product(_VIEW_ELEMENTS, CHANNEL_COUNTS)
]
"""From the number 1. Block-compressed formats follow them."""
_COMPRESSED_VIEW_FORMATS = range(0x19, 0x23)


def invalid(reason: str, status: Status = Status.INVALID_VALUE) -> Failure:
    return Failure(status, reason, FindingKind.FAILED_CALL)


def texture_limits(call: Call) -> dict[str, dict[str, int]]:
    if not call.conventions.texture_limits:
        reason = f"needs arrays or textures, and {call.device.name} has none (features.images)"
        raise Failure(Status.NOT_SUPPORTED, reason)
    return call.conventions.texture_limits


def image_of(call: Call, resource: Resource) -> Image:
    limits, conventions = texture_limits(call), call.conventions
    kind, start, format, width, height, pitch = resource
    if kind == ResourceKind.ARRAY:
        return call.process.behind(start, Array).image()
    if kind == ResourceKind.MIPMAP:
        return call.process.behind(start, MipmappedArray).image()
    if format is None:
        raise invalid(f"cannot take {kind} as a type of resource")
    allocation = allocation_at(call, start)
    if (start - allocation.address) % (alignment := conventions.texture_alignment):
        raise invalid(f"needs an address that is a multiple of {alignment} (textureAlignment)")
    alignment = conventions.texture_pitch_alignment
    limit = "Texture2DLinear"
    if kind == ResourceKind.LINEAR:
        limit, width, height = "Texture1DLinear", width // format.bytes, 1
    elif pitch % alignment or not width * format.bytes <= pitch <= limits[limit]["Pitch"]:
        raise invalid(
            f"is given a pitch of {pitch:,} for rows of {width * format.bytes:,} bytes. It must "
            f"hold one, and be a multiple of {alignment} (texturePitchAlignment)"
        )
    if not (width and height and conventions.fits(Shape(width, height), limit)):
        most = list(limits[limit].values())
        raise invalid(f"is given {width:,} by {height:,} texels, and max{limit} is {most}")
    return Image(allocation.name, format, [rows_at(start, width, height, 1, pitch)])


def allocation_at(call: Call, address: int) -> Allocation:
    found = call.process.allocations.around(address)
    if found and found.freed_at and not found.is_reserved:
        reason = f"is given {found.name}, which was freed at {found.freed_at}"
        raise Failure(Status.INVALID_VALUE, reason, FindingKind.USE_AFTER_FREE)
    if not (found and 0 <= address - found.address < found.size):
        reason = f"is given {address:#x}, which is in no memory of the device"
        raise Failure(Status.INVALID_VALUE, reason, FindingKind.BAD_POINTER)
    return found


def viewed(call: Call, image: Image, view: View) -> Image:
    """Some of an array's levels and layers, perhaps in another format of the same size."""
    if view.format in _COMPRESSED_VIEW_FORMATS:
        raise UnsupportedError(f"{call.location}: block-compressed textures are not supported.")
    format = dict(enumerate([image.format, *_VIEW_FORMATS])).get(view.format)
    if not (image.is_array and format and format.bytes == image.format.bytes):
        raise invalid("can view only an array, in a format whose texels have the same size")
    has_levels = view.first_level <= view.last_level < len(image.levels)
    if not (has_levels and view.first_layer <= view.last_layer < max(image.layers, 1)):
        raise invalid(f"is given a view of levels or layers that {image.name} lacks")
    layers = (view.last_layer + 1 - view.first_layer) * bool(image.layers)

    def part(whole: Level) -> Level:
        level = copy_of(whole)
        level.address += view.first_layer * level.slice_bytes
        level.depth = layers or level.depth
        return level

    levels = image.levels[view.first_level : view.last_level + 1]
    return image._replace(format=format, levels=list(map(part, levels)), layers=layers)


def texture_parts(
    call: Call, image: Image, sampling: Sampling, is_linear_memory: bool
) -> tuple[Image, Sampler]:
    """The image in the format that it is read in. Linear memory has no filter or address modes."""
    format, mipmapping = image.format, sampling.mipmapping
    modes = (sampling.filter_mode, sampling.read_mode, mipmapping.filter_mode)
    if not (set(modes) <= {0, 1} and set(sampling.address_modes) <= {0, 1, 2, 3}):
        raise invalid("is given a mode that there is not: zero the description first")
    if sampling.read_mode and (format := format.normalized()).is_integer:
        raise invalid("cannot read integers of 32 bits as normalised floats", Status.INVALID_NORM)
    image = image._replace(format=format.in_srgb() if sampling.is_srgb else format)
    if is_linear_memory:
        return image, Sampler((AddressMode.BORDER,) * 3)
    blends_levels = bool(mipmapping.filter_mode) and image.is_mipmapped
    if format.is_integer and (sampling.filter_mode or blends_levels):
        raise invalid(
            "cannot filter integers, unless they are read as normalised floats",
            Status.INVALID_FILTER,
        )
    if sampling.is_seamless and sampling.filter_mode:
        raise UnsupportedError(
            f"{call.location}: filtering across a cube's faces is not supported."
        )
    asked = [_ADDRESS_MODES[each] for each in sampling.address_modes]
    if not sampling.is_normalized:
        asked = [AddressMode.CLAMP if each in _NEEDS_NORMALIZED else each for each in asked]
    return image, Sampler(
        address_modes=tuple(asked),
        is_normalized=bool(sampling.is_normalized) or image.is_mipmapped,
        is_linear=bool(sampling.filter_mode),
        border=sampling.border,
        blends_levels=blends_levels,
        level_bias=mipmapping.bias,
        lowest_level=mipmapping.lowest,
        highest_level=mipmapping.highest,
    )


def new_handle(call: Call, image: Image, sampler: Sampler, usage: Usage) -> int:
    try:
        return call.process.platform.textures.create(image, sampler, usage)
    except AllocationError as error:
        raise Failure(Status.OUT_OF_MEMORY, f"is refused, since {error}") from None
