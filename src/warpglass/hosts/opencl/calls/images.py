"""Creating images, and the commands on them."""

from typing import NamedTuple

from warpglass.driver.textures import descriptors
from warpglass.driver.textures.arrays import Layout, Shape
from warpglass.driver.textures.formats import TexelFormat
from warpglass.driver.textures.opencl_formats import FORMATS, ORDERS, TYPES
from warpglass.engine.textures import Usage
from warpglass.hosts.cuda_runtime.structures import Triple
from warpglass.hosts.opencl import allocating, transfers
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.calls.mapping import map_region
from warpglass.hosts.opencl.capabilities import (
    LONGEST_3D_SIDE,
    LONGEST_BUFFER_IMAGE,
    LONGEST_SIDE,
    MOST_LAYERS,
)
from warpglass.hosts.opencl.errors import Code, Refusal, require
from warpglass.hosts.opencl.images import (
    Image,
    ImageType,
    host_region,
    in_bytes,
    require_images,
    texel_of,
    texels_of,
)
from warpglass.hosts.opencl.memories import (
    Buffer,
    Flag,
    Rectangle,
    checked_flags,
    inherited_flags,
)
from warpglass.hosts.opencl.objects import Context
from warpglass.hosts.opencl.queries import Room, numbered, uint, ulong
from warpglass.hosts.opencl.queues import CommandType, Events, Queue, new_event
from warpglass.hosts.opencl.table import entry
from warpglass.hosts.opencl.transfers import on_device
from warpglass.hosts.process.signatures import Unsigned

_ORIGIN = Triple(0, 0, 0)
_KERNEL_READ_AND_WRITE = 1 << 12
_COLOR_BYTES = 16


class Description(NamedTuple):
    """cl_image_desc."""

    type: Unsigned
    width: int
    height: int = 0
    depth: int = 0
    layers: int = 0
    row_pitch: int = 0
    slice_pitch: int = 0
    levels: Unsigned = 0
    samples: Unsigned = 0
    buffer: int = 0

    def shape(self) -> Shape:
        width, height = (self.width, LONGEST_SIDE), (self.height, LONGEST_SIDE)
        layers, none = (self.layers, MOST_LAYERS), (0, 0)
        sides = {
            ImageType.IMAGE1D: [width, none, none],
            ImageType.IMAGE1D_BUFFER: [(self.width, LONGEST_BUFFER_IMAGE), none, none],
            ImageType.IMAGE1D_ARRAY: [width, none, layers],
            ImageType.IMAGE2D: [width, height, none],
            ImageType.IMAGE2D_ARRAY: [width, height, layers],
            ImageType.IMAGE3D: [(each, LONGEST_3D_SIDE) for each in self[1:4]],
        }[kind := ImageType(self.type)]
        for size, most in sides:
            reason = f"is given a side of {size:,}, where 1 to {most:,} will do"
            require(not most or 0 < size <= most, reason, Code.INVALID_IMAGE_SIZE)
        (x, _), (y, _), (z, _) = sides
        return Shape(x, y, z, has_layers="ARRAY" in kind.name)


class Texels(NamedTuple):
    """The addresses of a corner and an extent."""

    corner: int
    extent: int

    def regions(self, call: OpenClCall, image: Image) -> tuple[Rectangle, Rectangle]:
        return image.regions(*(Triple(*call.words(each, 3, "region")) for each in self))


def _format(call: OpenClCall, address: int) -> TexelFormat:
    require(address, "is given no format", Code.INVALID_IMAGE_FORMAT_DESCRIPTOR)
    order, type = call.memory.take(address, "II")
    if (order, type) not in FORMATS:
        is_known = order in ORDERS and type in TYPES
        code = Code.IMAGE_FORMAT_NOT_SUPPORTED if is_known else Code.INVALID_IMAGE_FORMAT_DESCRIPTOR
        raise Refusal(code, f"has no format of channel order {order:#x} and type {type:#x}")
    return FORMATS[order, type]


def _create(
    call: OpenClCall, context: Context, given: int, address: int, asked: Description, pointer: int
) -> Image:
    require_images(call)
    flags, format, bad = checked_flags(given), _format(call, address), Code.INVALID_IMAGE_DESCRIPTOR
    require(asked.type in list(ImageType), "knows no such type of image", bad)
    require(not (asked.levels or asked.samples), "is given mipmap levels or samples", bad)
    layout, name = Layout(format, asked.shape()), allocating.name_for(call, "image")
    allocating.check_host_pointer(flags, pointer)
    require(pointer or not asked.row_pitch, "is given a pitch, and no host pointer", bad)
    extent = in_bytes(texels_of(layout.shape), format)
    try:
        pitches = asked.row_pitch, asked.slice_pitch * bool(pointer and layout.shape.depth)
        host = host_region(layout.shape, extent, *pitches)
        host.check_whole_rows()
        require(not host.row_pitch % format.bytes, "is given a pitch of no whole texels")
    except Refusal as refusal:
        raise Refusal(bad, refusal.reason) from None
    mapped = host if Flag.USE_HOST_PTR in flags else Rectangle.at(_ORIGIN, extent, 0, 0)
    if asked.type == ImageType.IMAGE1D_BUFFER:
        parent = call.opencl.objects.behind(asked.buffer, Buffer, bad)
        require(extent.x <= parent.size, f"is larger than {parent.name}", Code.INVALID_IMAGE_SIZE)
        flags, storage, size = inherited_flags(given, parent), parent.storage, extent.x
        image = Image(context, name, flags, storage, size, layout=layout, host_whole=mapped)
        image.parent, image.offset, image.host_pointer = parent, parent.offset, parent.host_pointer
        call.opencl.objects.add(image)
    else:
        require(not asked.buffer, "makes no such image from a buffer", Code.INVALID_OPERATION)
        storage = allocating.new_storage(call, name, layout.size)
        image = Image(context, name, flags, storage, layout.size, layout=layout, host_whole=mapped)
        transfers.bring_to_life(call, image, image.regions(_ORIGIN, image.texels)[0], pointer, host)
    image.type = asked.type
    _add_texture(call, image)
    return image


def _add_texture(call: OpenClCall, image: Image) -> None:
    textures, (format, shape), free_storage = (
        call.process.platform.textures,
        image.layout,
        image.free,
    )
    texels = descriptors.Image(
        image.name,
        format,
        [image.layout.level_at(image.address)],
        layers=shape.depth * shape.has_layers,
        is_array=not image.parent,
        is_tiled=shape.height > 0,
    )
    image.texture = textures.create(texels, descriptors.Sampler(), Usage.TEXTURE | Usage.SURFACE)

    def free(later: OpenClCall) -> None:
        textures.destroy(image.texture, str(later.location))
        if free_storage:
            free_storage(later)

    image.free = free


@entry("clCreateImage", makes=True)
def create_image(
    call: OpenClCall, context: Context, flags: int, format: int, description: int, pointer: int
) -> Image:
    _format(call, format)
    require(description, "is given no description", Code.INVALID_IMAGE_DESCRIPTOR)
    return _create(call, context, flags, format, call.memory.get(Description, description), pointer)


@entry("clCreateImageWithProperties", makes=True)
def create_image_with_properties(
    call: OpenClCall,
    context: Context,
    address: int,
    flags: int,
    format: int,
    description: int,
    pointer: int,
) -> Image:
    properties, _ = call.settings(address, (), Code.INVALID_PROPERTY)
    image = create_image(call, context, flags, format, description, pointer)
    image.properties = properties
    return image


@entry("clCreateImage2D", makes=True)
def create_2d(
    call: OpenClCall,
    context: Context,
    flags: int,
    format: int,
    width: int,
    height: int,
    row_pitch: int,
    pointer: int,
) -> Image:
    asked = Description(ImageType.IMAGE2D, width, height, row_pitch=row_pitch)
    return _create(call, context, flags, format, asked, pointer)


@entry("clCreateImage3D", makes=True)
def create_3d(
    call: OpenClCall,
    context: Context,
    flags: int,
    format: int,
    sizes: Triple,
    row_pitch: int,
    slice_pitch: int,
    pointer: int,
) -> Image:
    asked = Description(ImageType.IMAGE3D, *sizes, 0, row_pitch, slice_pitch)
    return _create(call, context, flags, format, asked, pointer)


@entry("clGetSupportedImageFormats")
def get_formats(
    call: OpenClCall,
    context: Context,
    flags: int,
    type: Unsigned,
    room: Unsigned,
    address: int,
    count: int,
) -> None:
    checked_flags(flags & ~_KERNEL_READ_AND_WRITE)
    require(type in list(ImageType), "knows no such type of image")
    require(room or not address, "has no room for a format")
    has_any = call.device.spec.features.images and not flags & _KERNEL_READ_AND_WRITE
    formats = list(FORMATS) if has_any else []
    if address:
        call.memory.write(address, b"".join(uint(*each) for each in formats[:room]))
    call.put(count, "I", len(formats))


def _slice_pitch(image: Image, region: Rectangle) -> int:
    return image.has_slices * (
        region.slice_pitch if image.layout.shape.height else region.row_pitch
    )


@entry("clGetImageInfo")
def get_image_info(call: OpenClCall, image: Image, question: Unsigned, room: Room) -> None:
    shape = image.layout.shape
    answers = numbered(
        0x1110,
        FORMAT=uint(*image.format.query_numbers[::-1]),
        ELEMENT_SIZE=ulong(image.format.bytes),
        ROW_PITCH=ulong(image.host_whole.row_pitch),
        SLICE_PITCH=ulong(_slice_pitch(image, image.host_whole)),
        WIDTH=ulong(shape.width),
        HEIGHT=ulong(shape.height),
        DEPTH=ulong(0 if shape.has_layers else shape.depth),
        ARRAY_SIZE=ulong(shape.depth * shape.has_layers),
        BUFFER=ulong(image.parent.handle if image.parent else 0),
        NUM_MIP_LEVELS=uint(0),
        NUM_SAMPLES=uint(0),
    )
    room.answer(call, question, answers)


@entry("clEnqueueReadImage", "clEnqueueWriteImage")
def exchange(
    call: OpenClCall,
    queue: Queue,
    image: Image,
    is_blocking: Unsigned,
    texels: Texels,
    row_pitch: int,
    slice_pitch: int,
    pointer: int,
    events: Events,
) -> None:
    is_write = "Write" in call.name
    kind = CommandType.WRITE_IMAGE if is_write else CommandType.READ_IMAGE
    event, (region, _) = new_event(call, queue, kind, events, image), texels.regions(call, image)
    # Many programs give a flat image's size as its slice pitch, and drivers overlook that.
    host = host_region(image.layout.shape, region.extent, row_pitch, slice_pitch * image.has_slices)
    device = on_device(call, image, region, is_write)
    transfers.exchange(call, event, device, pointer, host, is_blocking)


@entry("clEnqueueCopyImage")
def copy(
    call: OpenClCall,
    queue: Queue,
    source: Image,
    target: Image,
    source_corner: int,
    written: Texels,
    events: Events,
) -> None:
    event = new_event(call, queue, CommandType.COPY_IMAGE, events, source, target)
    require(source.format == target.format, "is given two formats", Code.IMAGE_FORMAT_MISMATCH)
    region, _ = Texels(source_corner, written.extent).regions(call, source)
    transfers.copy(call, event, source, region, target, written.regions(call, target)[0])


@entry("clEnqueueCopyImageToBuffer")
def copy_to_buffer(
    call: OpenClCall,
    queue: Queue,
    image: Image,
    buffer: Buffer,
    texels: Texels,
    offset: int,
    events: Events,
) -> None:
    event = new_event(call, queue, CommandType.COPY_IMAGE_TO_BUFFER, events, image, buffer)
    region, _ = texels.regions(call, image)
    packed = Rectangle.at(Triple(offset, 0, 0), region.extent, 0, 0)
    transfers.copy(call, event, image, region, buffer, packed)


@entry("clEnqueueCopyBufferToImage")
def copy_from_buffer(
    call: OpenClCall,
    queue: Queue,
    buffer: Buffer,
    image: Image,
    offset: int,
    texels: Texels,
    events: Events,
) -> None:
    event = new_event(call, queue, CommandType.COPY_BUFFER_TO_IMAGE, events, buffer, image)
    region, _ = texels.regions(call, image)
    packed = Rectangle.at(Triple(offset, 0, 0), region.extent, 0, 0)
    transfers.copy(call, event, buffer, packed, image, region)


@entry("clEnqueueFillImage")
def fill(
    call: OpenClCall, queue: Queue, image: Image, color: int, texels: Texels, events: Events
) -> None:
    event = new_event(call, queue, CommandType.FILL_IMAGE, events, image)
    require(color, "is given no colour")
    target = on_device(call, image, texels.regions(call, image)[0], is_written=True)
    texel = texel_of(call.memory.read(color, _COLOR_BYTES), image.format)
    transfers.fill(call, event, target, texel)


@entry("clEnqueueMapImage", makes=True)
def map_image(
    call: OpenClCall,
    queue: Queue,
    image: Image,
    is_blocking: Unsigned,
    flags: int,
    texels: Texels,
    row_pitch: int,
    slice_pitch: int,
    events: Events,
) -> int:
    event = new_event(call, queue, CommandType.MAP_IMAGE, events, image)
    require(row_pitch and (slice_pitch or not image.has_slices), "has nowhere to put a pitch")
    region, host = texels.regions(call, image)
    call.put(row_pitch, "Q", host.row_pitch)
    call.put(slice_pitch, "Q", _slice_pitch(image, host))
    return map_region(call, event, image, region, host, flags, is_blocking)
