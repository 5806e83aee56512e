"""Mapping. The host gets a copy of the bytes, in no time if the device shares its memory."""

import mmap

from warpglass.driver.clock import Work
from warpglass.hosts.cuda_runtime.guards import NO_ACCESS, OPEN
from warpglass.hosts.cuda_runtime.transfers import spans_of
from warpglass.hosts.opencl.allocating import host_address
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.errors import Code, Refusal, require
from warpglass.hosts.opencl.hazards import first_shared_byte
from warpglass.hosts.opencl.memories import Buffer, Mapping, Memory, Rectangle, Storage
from warpglass.hosts.opencl.queues import CommandType, Event, Events, Queue, new_event, submit
from warpglass.hosts.opencl.table import entry
from warpglass.hosts.opencl.transfers import on_device, on_host, transfer
from warpglass.hosts.process.signatures import Unsigned
from warpglass.results import FindingKind

_READ, _WRITE, _DISCARD = 1, 2, 4


@entry("clEnqueueMapBuffer", makes=True)
def map_buffer(
    call: OpenClCall,
    queue: Queue,
    buffer: Buffer,
    is_blocking: Unsigned,
    flags: int,
    offset: int,
    size: int,
    events: Events,
) -> int:
    event = new_event(call, queue, CommandType.MAP_BUFFER, events, buffer)
    require(size, "is given a size of 0")
    region = Rectangle.flat(offset, size)
    return map_region(call, event, buffer, region, region, flags, is_blocking)


def map_region(
    call: OpenClCall,
    event: Event,
    memory: Memory,
    region: Rectangle,
    host_region: Rectangle,
    flags: int,
    is_blocking: int,
) -> int:
    require(flags <= _DISCARD, "is given flags that are unknown or conflict")
    storage, discards = memory.storage, flags == _DISCARD
    device = on_device(call, memory, region, is_written=False)
    if flags & _READ:
        memory.check_host_access(is_write=False)
    if flags & (_WRITE | _DISCARD):
        memory.check_host_access(is_write=True)
    base, spans = host_address(call, memory), spans_of(device.box)
    address, place = base + host_region.start, str(call.location)
    mapping = Mapping(memory, region, host_region, address, spans, flags != _READ, place)
    others = [m for m in storage.mappings if first_shared_byte(spans, m.spans) is not None]
    for other in others:
        if other.is_writable and mapping.is_writable:
            reason = f"maps bytes of {memory.name} that are mapped for writing, at {other.place}"
            raise Refusal(Code.INVALID_OPERATION, reason, FindingKind.BAD_COPY)
    host = on_host(call, base, host_region, is_written=True)

    def move() -> None:
        for other in others:  # what the host has written there must outlast the copy
            if other in storage.in_force:
                _write_back(call, other)
        storage.in_force.append(mapping)
        if not discards:
            host.box.copy_from(device.box)

    storage.mappings.append(mapping)
    _protect(call, storage)
    work = None if discards or _shares_memory(call) else Work.TO_HOST
    command = transfer(call, event, "the map", work, move, device, *[host] * (not others))
    submit(call, event, command, [memory], is_blocking)
    return address


@entry("clEnqueueUnmapMemObject")
def unmap(call: OpenClCall, queue: Queue, memory: Memory, address: int, events: Events) -> None:
    event = new_event(call, queue, CommandType.UNMAP_MEM_OBJECT, events, memory)
    storage = memory.storage
    matching = [m for m in storage.mappings if m.memory is memory and m.address == address]
    if not matching:
        reason = f"is given a pointer at which {memory.name} is not mapped"
        raise Refusal(Code.INVALID_VALUE, reason, FindingKind.BAD_POINTER)
    mapping = matching[-1]
    device = on_device(call, memory, mapping.region, is_written=True)

    def move() -> None:
        storage.in_force = [each for each in storage.in_force if each is not mapping]
        _write_back(call, mapping)

    storage.mappings.remove(mapping)
    _protect(call, storage)
    work = None if _shares_memory(call) else Work.TO_DEVICE
    command = transfer(call, event, "the unmap", work, move, *[device] * mapping.is_writable)
    command.is_pageable = bool(memory.host_pointer)
    if call.opencl.arrays:
        addresses = range(address, address + mapping.host_region.length)
        call.opencl.arrays.open_until(call, command, addresses)
    submit(call, event, command, [memory])


def _write_back(call: OpenClCall, mapping: Mapping) -> None:
    if mapping.is_writable:
        memory = mapping.memory
        host = on_host(call, host_address(call, memory), mapping.host_region, is_written=False)
        on_device(call, memory, mapping.region, is_written=True).box.copy_from(host.box)


def _shares_memory(call: OpenClCall) -> bool:
    return call.device.spec.links.shares_host_memory


def _protect(call: OpenClCall, storage: Storage) -> None:
    if call.opencl.arrays and storage.host_copy:
        is_writable = any(each.is_writable for each in storage.mappings)
        protection = OPEN if is_writable else mmap.PROT_READ if storage.mappings else NO_ACCESS
        call.opencl.arrays.allow(storage.host_copy, protection)
