"""Creating buffers, and reading, writing, copying and filling them."""

from typing import NamedTuple

from warpglass.driver.commands import Command
from warpglass.hosts.cuda_runtime.structures import Triple
from warpglass.hosts.opencl import allocating, transfers
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.capabilities import SUB_BUFFER_ALIGNMENT, largest_buffer
from warpglass.hosts.opencl.errors import Code, require
from warpglass.hosts.opencl.memories import (
    Buffer,
    Memory,
    Rectangle,
    checked_flags,
    inherited_flags,
)
from warpglass.hosts.opencl.objects import Context
from warpglass.hosts.opencl.queries import Room, numbered, uint, ulong
from warpglass.hosts.opencl.queues import CommandType, Events, Queue, new_event, submit
from warpglass.hosts.opencl.table import entry
from warpglass.hosts.opencl.transfers import on_device
from warpglass.hosts.process.signatures import Unsigned

_REGION = 0x1220
_PATTERN_SIZES = [2**power for power in range(8)]
_MIGRATION_FLAGS = 3


class Rectangles(NamedTuple):
    """The two sides of a copy, as its call describes them."""

    first_corner: int
    second_corner: int
    extent: int
    first_row_pitch: int
    first_slice_pitch: int
    second_row_pitch: int
    second_slice_pitch: int

    def read(self, call: OpenClCall) -> tuple[Rectangle, Rectangle]:
        first, second, extent = (Triple(*call.words(each, 3, "region")) for each in self[:3])
        sides = Rectangle.at(first, extent, *self[3:5]), Rectangle.at(second, extent, *self[5:])
        for each in sides:
            each.check_whole_rows()
        return sides


@entry("clCreateBuffer", makes=True)
def create_buffer(
    call: OpenClCall, context: Context, given: int, size: int, pointer: int
) -> Buffer:
    flags, most = checked_flags(given), largest_buffer(call.device.spec)
    reason = f"asks for {size:,} bytes, and a buffer has 1 to {most:,}"
    require(0 < size <= most, reason, Code.INVALID_BUFFER_SIZE)
    allocating.check_host_pointer(flags, pointer)
    name, whole = allocating.name_for(call, "buffer"), Rectangle.flat(0, size)
    buffer = Buffer(context, name, flags, allocating.new_storage(call, name, size), size)
    transfers.bring_to_life(call, buffer, whole, pointer, whole)
    return buffer


@entry("clCreateBufferWithProperties", makes=True)
def create_buffer_with_properties(
    call: OpenClCall, context: Context, address: int, flags: int, size: int, pointer: int
) -> Buffer:
    properties, _ = call.settings(address, (), Code.INVALID_PROPERTY)
    buffer = create_buffer(call, context, flags, size, pointer)
    buffer.properties = properties
    return buffer


@entry("clCreateSubBuffer", makes=True)
def create_sub_buffer(
    call: OpenClCall, parent: Buffer, given: int, kind: Unsigned, region: int
) -> Buffer:
    require(not parent.parent, "is given a sub-buffer", Code.INVALID_MEM_OBJECT)
    flags = inherited_flags(given, parent)
    require(kind == _REGION, "takes only CL_BUFFER_CREATE_TYPE_REGION")
    offset, size = call.words(region, 2, "region")
    require(size, "asks for 0 bytes", Code.INVALID_BUFFER_SIZE)
    parent.check_bounds(Rectangle.flat(offset, size), "asks for")
    reason = f"starts at byte {offset:,}, which is no multiple of {SUB_BUFFER_ALIGNMENT}"
    require(not offset % SUB_BUFFER_ALIGNMENT, reason, Code.MISALIGNED_SUB_BUFFER_OFFSET)
    name, pointer = allocating.name_for(call, "sub-buffer"), parent.host_pointer
    buffer = Buffer(parent.context, name, flags, parent.storage, size, offset)
    buffer.parent, buffer.host_pointer = parent, pointer and pointer + offset
    return call.opencl.objects.add(buffer)


@entry("clGetMemObjectInfo")
def get_memory_info(call: OpenClCall, memory: Memory, question: Unsigned, room: Room) -> None:
    answers = numbered(
        0x1100,
        TYPE=uint(memory.type),
        FLAGS=ulong(memory.flags),
        SIZE=ulong(memory.size),
        HOST_PTR=ulong(memory.host_pointer),
        MAP_COUNT=uint(sum(each.memory is memory for each in memory.storage.mappings)),
        REFERENCE_COUNT=uint(memory.count),
        CONTEXT=ulong(memory.context.handle),
        ASSOCIATED_MEMOBJECT=ulong(memory.parent.handle if memory.parent else 0),
        OFFSET=ulong(memory.offset if isinstance(memory, Buffer) else 0),
        USES_SVM_POINTER=uint(False),
        PROPERTIES=ulong(*memory.properties),
    )
    room.answer(call, question, answers)


@entry("clEnqueueReadBuffer", "clEnqueueWriteBuffer")
def exchange(
    call: OpenClCall,
    queue: Queue,
    buffer: Buffer,
    is_blocking: Unsigned,
    offset: int,
    size: int,
    pointer: int,
    events: Events,
) -> None:
    is_write = "Write" in call.name
    kind = CommandType.WRITE_BUFFER if is_write else CommandType.READ_BUFFER
    event = new_event(call, queue, kind, events, buffer)
    device = on_device(call, buffer, Rectangle.flat(offset, size), is_write)
    transfers.exchange(call, event, device, pointer, Rectangle.flat(0, size), is_blocking)


@entry("clEnqueueReadBufferRect", "clEnqueueWriteBufferRect")
def exchange_rectangle(
    call: OpenClCall,
    queue: Queue,
    buffer: Buffer,
    is_blocking: Unsigned,
    rectangles: Rectangles,
    pointer: int,
    events: Events,
) -> None:
    is_write = "Write" in call.name
    kind = CommandType.WRITE_BUFFER_RECT if is_write else CommandType.READ_BUFFER_RECT
    event = new_event(call, queue, kind, events, buffer)
    region, host_region = rectangles.read(call)
    device = on_device(call, buffer, region, is_write)
    transfers.exchange(call, event, device, pointer, host_region, is_blocking)


@entry("clEnqueueCopyBuffer")
def copy(
    call: OpenClCall,
    queue: Queue,
    source: Buffer,
    target: Buffer,
    source_offset: int,
    target_offset: int,
    size: int,
    events: Events,
) -> None:
    event = new_event(call, queue, CommandType.COPY_BUFFER, events, source, target)
    require(size, "is given a size of 0")
    read, written = Rectangle.flat(source_offset, size), Rectangle.flat(target_offset, size)
    transfers.copy(call, event, source, read, target, written)


@entry("clEnqueueCopyBufferRect")
def copy_rectangle(
    call: OpenClCall,
    queue: Queue,
    source: Buffer,
    target: Buffer,
    rectangles: Rectangles,
    events: Events,
) -> None:
    event = new_event(call, queue, CommandType.COPY_BUFFER_RECT, events, source, target)
    read, written = rectangles.read(call)
    has_two_layouts = (
        read.row_pitch != written.row_pitch and read.slice_pitch != written.slice_pitch
    )
    require(source is not target or not has_two_layouts, "gives one buffer different pitches")
    transfers.copy(call, event, source, read, target, written)


@entry("clEnqueueFillBuffer")
def fill(
    call: OpenClCall,
    queue: Queue,
    buffer: Buffer,
    pattern: int,
    pattern_size: int,
    offset: int,
    size: int,
    events: Events,
) -> None:
    event = new_event(call, queue, CommandType.FILL_BUFFER, events, buffer)
    require(
        pattern and pattern_size in _PATTERN_SIZES, "is given no pattern of 1, 2, 4 ... 128 bytes"
    )
    reason = (
        f"is given an offset or a size that is no multiple of the pattern's {pattern_size} bytes"
    )
    require(not (offset % pattern_size or size % pattern_size), reason)
    target = on_device(call, buffer, Rectangle.flat(offset, size), is_written=True)
    transfers.fill(call, event, target, call.memory.read(pattern, pattern_size))


@entry("clEnqueueMigrateMemObjects")
def migrate(
    call: OpenClCall, queue: Queue, count: Unsigned, address: int, flags: int, events: Events
) -> None:
    """It is a hint, and they stay on the device."""
    memories = call.objects(address, count, Memory)
    event = new_event(call, queue, CommandType.MIGRATE_MEM_OBJECTS, events, *memories)
    require(flags <= _MIGRATION_FLAGS, "is given unknown flags")
    submit(call, event, Command(), memories)
