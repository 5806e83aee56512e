"""Copies and memsets."""

from typing import NamedTuple

from warpglass.driver.clock import Work
from warpglass.driver.commands import Command, Stream, Transfer
from warpglass.driver.properties import LARGEST_PITCH
from warpglass.driver.status import Failure, Status
from warpglass.driver.streams import Streams
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.calls.modules import variable
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.cuda_runtime.structures import PitchedPointer, Triple
from warpglass.hosts.cuda_runtime.transfers import (
    DEFAULT_DIRECTION,
    DIRECTIONS,
    Copy,
    Fill,
    copy_operation,
    fill_operation,
    rows,
)
from warpglass.hosts.process.deferred import Again
from warpglass.hosts.process.signatures import Int
from warpglass.results import FindingKind


class PeerSide(NamedTuple):
    array: int
    corner: Triple
    pointer: PitchedPointer
    ordinal: Int


class PeerCopy(NamedTuple):
    """cudaMemcpy3DPeerParms."""

    source: PeerSide
    target: PeerSide
    extent: Triple


def issue_copy(call: Call, copy: Copy, stream: int) -> None:
    is_async, streams = "Async" in call.name, call.process.streams
    queue = call.stream(stream, can_be_captured=is_async)
    operation = copy_operation(call, copy, queue.gpu)
    if call.process.platform.capture(queue, operation):
        return
    if isinstance(transfer := operation.command(), Transfer):
        if transfer.peer is not None and queue.is_legacy:
            _between_all_work(streams, queue, transfer, transfer.peer)
        else:
            streams.submit(queue, transfer)
        is_on_devices = transfer.work in (Work.ON_DEVICE, Work.PEER) and not transfer.is_shared
        if transfer.is_pageable or not (is_async or is_on_devices):
            call.wait(transfer)


def _between_all_work(streams: Streams, queue: Stream, transfer: Transfer, peer: int) -> None:
    """In the legacy stream, a copy between two GPUs takes turns with the work of both."""
    streams.submit(queue, transfer, [streams.mark(streams.legacy(peer))])
    streams.submit(streams.legacy(peer), Command(), [transfer])


def issue_fill(call: Call, fill: Fill, stream: int, slices: int = 1, pitch_rows: int = 0) -> None:
    queue = call.stream(stream, can_be_captured=True)
    operation = fill_operation(call, fill, queue.gpu, slices, pitch_rows)
    if not call.process.platform.capture(queue, operation):
        streams = call.process.streams
        command = streams.submit(queue, operation.command())
        call.again = Again(lambda: streams.submit(queue, operation.command()))
        if isinstance(command, Transfer) and command.is_shared and "Async" not in call.name:
            call.wait(command)


def checked_pitches(copy: Copy) -> Copy:
    if (pitch := max(copy.target.pitch, copy.source.pitch)) > LARGEST_PITCH:
        reason = f"is given a pitch of {pitch:,}, and the largest is {LARGEST_PITCH:,}"
        raise Failure(Status.INVALID_PITCH, reason, FindingKind.BAD_COPY)
    return copy


def to_symbol(call: Call, symbol: int, source: int, size: int, offset: int, direction: int) -> Copy:
    _check_direction(direction, 1)
    return Copy.flat(variable(call, symbol).address + offset, source, size, direction)


def from_symbol(
    call: Call, target: int, symbol: int, size: int, offset: int, direction: int
) -> Copy:
    _check_direction(direction, 2)
    return Copy.flat(target, variable(call, symbol).address + offset, size, direction)


def _check_direction(direction: int, device_side: int) -> None:
    if direction in range(DEFAULT_DIRECTION) and not direction & device_side:
        reason = f"cannot take the direction cudaMemcpy{DIRECTIONS[direction]}"
        raise Failure(Status.INVALID_DIRECTION, reason, FindingKind.BAD_COPY)


@exported("cudaMemcpy", "cudaMemcpyAsync", is_routine=True)
def copy(call: Call, target: int, source: int, size: int, direction: Int, stream: int = 0) -> None:
    issue_copy(call, Copy.flat(target, source, size, direction), stream)


@exported("cudaMemcpyBatchAsync", "cudaMemcpyBatchAsync_v2")
def copy_batch(
    call: Call,
    targets: int,
    sources: int,
    sizes: int,
    count: int,
    _attributes: int,
    _starts: int,
    _attribute_count: int,
    stream: int,
    stream_before_13: int,
) -> None:
    """The attributes only allow a GPU to read a source early. CUDA 12 has one more parameter."""
    stream = stream if call.version >= (13, 0) or call.name.endswith("_v2") else stream_before_13
    call.stream(stream)
    for offset in range(0, 8 * count, 8):
        target, source, size = (
            call.memory.get(int, at + offset) for at in (targets, sources, sizes)
        )
        copy(call, target, source, size, DEFAULT_DIRECTION, stream)


@exported("cudaMemcpyPeer", "cudaMemcpyPeerAsync")
def copy_peer(
    call: Call,
    target: int,
    to_device: Int,
    source: int,
    from_device: Int,
    size: int,
    stream: int = 0,
) -> None:
    """The addresses say which GPUs hold them."""
    for ordinal in to_device, from_device:
        call.process.platform.gpu(ordinal)
    copy(call, target, source, size, DEFAULT_DIRECTION, stream)


@exported("cudaMemcpy2D", "cudaMemcpy2DAsync", is_routine=True)
def copy_2d(
    call: Call,
    target: int,
    target_pitch: int,
    source: int,
    source_pitch: int,
    width: int,
    height: int,
    direction: Int,
    stream: int = 0,
) -> None:
    ends = rows(target, target_pitch), rows(source, source_pitch)
    issue_copy(call, checked_pitches(Copy.of(*ends, Triple(width, height, 1), direction)), stream)


@exported("cudaMemcpy3D", "cudaMemcpy3DAsync")
def copy_3d(call: Call, parameters: int, stream: int = 0) -> None:
    issue_copy(call, checked_pitches(call.memory.get(Copy, parameters)), stream)


@exported("cudaMemcpy3DPeer", "cudaMemcpy3DPeerAsync")
def copy_3d_peer(call: Call, parameters: int, stream: int = 0) -> None:
    source, target, extent = call.memory.get(PeerCopy, parameters)
    for side in source, target:
        call.process.platform.gpu(side.ordinal)
    asked = Copy(*source[:3], *target[:3], extent, DEFAULT_DIRECTION)
    issue_copy(call, checked_pitches(asked), stream)


@exported("cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync")
def copy_to_symbol(
    call: Call, symbol: int, source: int, size: int, offset: int, direction: Int, stream: int = 0
) -> None:
    issue_copy(call, to_symbol(call, symbol, source, size, offset, direction), stream)


@exported("cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync")
def copy_from_symbol(
    call: Call, target: int, symbol: int, size: int, offset: int, direction: Int, stream: int = 0
) -> None:
    issue_copy(call, from_symbol(call, target, symbol, size, offset, direction), stream)


@exported("cudaMemset", "cudaMemsetAsync", is_routine=True)
def fill(call: Call, target: int, value: Int, size: int, stream: int = 0) -> None:
    fill_2d(call, target, size, value, size, 1, stream)


@exported("cudaMemset2D", "cudaMemset2DAsync", is_routine=True)
def fill_2d(
    call: Call, target: int, pitch: int, value: Int, width: int, height: int, stream: int = 0
) -> None:
    fill_3d(call, rows(target, pitch), value, Triple(width, height, 1), stream)


@exported("cudaMemset3D", "cudaMemset3DAsync")
def fill_3d(
    call: Call, target: PitchedPointer, value: Int, extent: Triple, stream: int = 0
) -> None:
    asked = Fill(target.start, target.pitch, value & 0xFF, 1, extent.x, extent.y)
    issue_fill(call, asked, stream, extent.z, target.height)
