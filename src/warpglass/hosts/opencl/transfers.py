"""Copies and fills as the driver's commands."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from warpglass.driver.clock import Work
from warpglass.driver.commands import Transfer
from warpglass.driver.footprints import Access, Footprint, Use, access_to
from warpglass.hosts.cuda_runtime.boxes import Box
from warpglass.hosts.cuda_runtime.transfers import spans_of, warn_of_unwritten
from warpglass.hosts.opencl import allocating
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.errors import Code, Refusal, require
from warpglass.hosts.opencl.hazards import check_mappings, first_shared_byte
from warpglass.hosts.opencl.memories import Flag, Memory, Rectangle
from warpglass.hosts.opencl.queues import Event, submit
from warpglass.hosts.process.memory import BadPointer
from warpglass.results import FindingKind

_ADDRESSES = 1 << 62


class Side(NamedTuple):
    """Of a copy."""

    box: Box
    memory: Memory | None
    """None on the host."""
    use: Use


def on_device(call: OpenClCall, memory: Memory, region: Rectangle, is_written: bool) -> Side:
    verb, use = ("writes", Use.COPY_TO) if is_written else ("reads", Use.COPY_FROM)
    memory.check_bounds(region, verb)
    return Side(Box(call, verb, region.moved(memory.address).pointer, region.extent), memory, use)


def on_host(call: OpenClCall, pointer: int, region: Rectangle, is_written: bool) -> Side:
    verb, use = ("writes", Use.COPY_TO) if is_written else ("reads", Use.COPY_FROM)
    require(pointer, "is given a null pointer")
    if pointer + region.start + region.length >= _ADDRESSES:
        raise BadPointer(f"{verb} far beyond the host's memory, from {pointer:#x}")
    return Side(Box(call, verb, region.moved(pointer).pointer, region.extent), None, use)


def exchange(
    call: OpenClCall, event: Event, device: Side, pointer: int, region: Rectangle, is_blocking: int
) -> None:
    """A read or a write of the host's."""
    assert device.memory
    is_read = device.use is Use.COPY_FROM
    device.memory.check_host_access(is_write=not is_read)
    parts = [region] if region.has_whole_rows else region.slices()
    hosts = [on_host(call, pointer, each, is_written=is_read) for each in parts]
    boxes = [device.box] if region.has_whole_rows else _slices(device.box)
    title, work = ("the read", Work.TO_HOST) if is_read else ("the write", Work.TO_DEVICE)

    def move() -> None:
        _check_mappings(call, title, device)
        for box, host in zip(boxes, hosts, strict=True):
            source, target = (box, host.box) if is_read else (host.box, box)
            target.copy_from(source)
        is_solid = device.box.span == math.prod(region.extent)
        if is_read and is_solid and call.program.observer.is_checked:
            warn_of_unwritten(call, device.box)

    command = transfer(call, event, title, work, move, device, *hosts)
    submit(call, event, command, [device.memory], is_blocking)


def _slices(box: Box) -> list[Box]:
    start, pitch, _, rows = box.pointer
    whole = Rectangle(start, box.extent, pitch, pitch * rows)
    return [Box(box.call, box.verb, each.pointer, each.extent) for each in whole.slices()]


def copy(
    call: OpenClCall, event: Event, read: Memory, region: Rectangle, written: Memory, to: Rectangle
) -> None:
    source, target = on_device(call, read, region, False), on_device(call, written, to, True)
    if read.storage is written.storage:
        shared = first_shared_byte(spans_of(source.box), spans_of(target.box))
        if shared is not None:
            reason = f"both reads and writes byte {shared:,} of {source.box.name}"
            raise Refusal(Code.MEM_COPY_OVERLAP, reason, FindingKind.BAD_COPY)

    def move() -> None:
        _check_mappings(call, "the copy", source, target)
        target.box.copy_from(source.box)

    command = transfer(call, event, "the copy", Work.ON_DEVICE, move, source, target)
    submit(call, event, command, [read, written])


def fill(call: OpenClCall, event: Event, target: Side, pattern: bytes) -> None:
    assert target.memory

    def move() -> None:
        _check_mappings(call, "the fill", target)
        target.box.fill(pattern)

    submit(call, event, transfer(call, event, "the fill", Work.FILL, move, target), [target.memory])


def bring_to_life(
    call: OpenClCall, memory: Memory, region: Rectangle, pointer: int, host_region: Rectangle
) -> None:
    """Gives a new object its handle, and the bytes at `pointer` if there is one."""
    memory.free = functools.partial(allocating.free, storage=memory.storage)
    memory.host_pointer = pointer if Flag.USE_HOST_PTR in memory.flags else 0
    try:
        if pointer:
            _initialize(call, memory, region, on_host(call, pointer, host_region, False).box)
    except BadPointer as error:
        memory.free(call)
        raise Refusal(Code.INVALID_HOST_PTR, str(error), FindingKind.BAD_POINTER) from None
    call.opencl.objects.add(memory)


def _initialize(call: OpenClCall, memory: Memory, region: Rectangle, host: Box) -> None:
    if call.opencl.arrays:
        call.opencl.arrays.note_read(call, host.pointer.start, host.span)
    on_device(call, memory, region, is_written=True).box.copy_from(host)
    if not (memory.host_pointer and call.device.spec.links.shares_host_memory):
        command = Transfer(Work.TO_DEVICE, math.prod(region.extent), lambda: None)
        command.place, command.is_pageable = call.location, not host.allocation
        streams = call.process.streams
        streams.enqueue(streams.legacy(), command, [])
        streams.advance()
        call.wait(command)


def transfer(
    call: OpenClCall,
    event: Event,
    title: str,
    work: Work | None,
    move: Callable[[], None],
    *sides: Side,
) -> Transfer:
    """The first side is on the device. Without `work`, it takes no time."""

    def move_unless_doomed() -> None:
        if not event.is_doomed:
            with call.returning_failures():
                move()

    size = math.prod(sides[0].box.extent) if sides else 0
    command = Transfer(work if size else None, size if work else 0, move_unless_doomed)
    command.place = call.location
    command.is_pageable = not all(each.box.allocation for each in sides)
    if size and call.opencl.arrays and event.queue:
        accesses = [_access(call, command, each, sides[0].box.name) for each in sides]
        command.footprint = Footprint(title, accesses, queue=event.queue.name)
    return command


def _access(call: OpenClCall, command: Transfer, side: Side, buffer_name: str) -> Access:
    box, arrays = side.box, call.opencl.arrays
    assert arrays
    if side.memory:
        return access_to(side.memory.storage.allocation, side.use, spans_of(box))
    arrays.open_until(call, command, range(box.pointer.start, box.pointer.start + box.span))
    spans = spans_of(box) - box.offset + box.pointer.start
    return arrays.access(call, f"the array for {buffer_name}", side.use, spans)


def _check_mappings(call: OpenClCall, title: str, *sides: Side) -> None:
    for box, memory, use in sides if call.program.observer.is_checked else ():
        if memory and box.span:
            check_mappings(call, title, memory, use, spans_of(box))
