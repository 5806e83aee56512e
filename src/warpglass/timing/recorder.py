"""A flight recorder of fixed size: one core's first states, partings of lanes, worst accesses."""

from enum import IntEnum
from typing import Annotated

from warpglass.counters.tally import Work
from warpglass.engine.state import Event, Machine, OpKind
from warpglass.native.compiled import compiled, compiled_rare
from warpglass.native.primitives import count_bits
from warpglass.native.structs import I32, I64, U8, Array, Bool, Inline, Struct, allocate, rest
from warpglass.timing.queueing import NEVER

WATCHED_CORE = 0
SPANS = 50_000
_LATE_SPANS = 10_000
"""Room for the waits that are under way when the rest is full. Each is known only once it ends."""

TRACES = 16
TRACE_STEPS = 192
_STEPS_BEFORE_PARTING = 4


class Unit(IntEnum):
    """Those that work on after a warp has gone on. They are named as their resources are."""

    TENSOR = 0
    BULK_COPIES = 1


class Span(Struct):
    """Some cycles of one warp in one state, or of a unit's work for it."""

    start: I64
    end: I64
    turn: I64
    """Its block's place in the order of dispatch."""
    warp: I32
    pc: I32
    scheduler: I32
    slot: U8
    state: U8
    """A `Stall`, or a `Unit`."""


class Trace(Struct):
    turn: I64
    warp: I32
    parting: I32
    count: I32
    steps: Annotated[Array[Event], Inline(TRACE_STEPS)]


class Sighting(Struct):
    """What has been seen of one instruction."""

    has_parted: Bool
    """Within a trace."""
    severity: I64
    """Of the costliest access so far, which the other fields describe."""
    lanes: I64
    passes: I32
    conflicts: I32
    transactions: I32


class Recorder(Struct):
    spans: Array[Span]
    span_count: I64
    jobs: Array[Span]
    job_count: I64
    until: I64
    """The spans account for every cycle before this."""
    traces: Array[Trace]
    trace_count: I64
    latest_traces: Array[U8]
    """By warp."""
    sightings: Array[Sighting]
    addresses: Array[I64]
    """Two rows for each sighting: a copy also has destinations."""


def new_recorder(instructions: int, warps: int, warp_size: int) -> Recorder:
    return Recorder(
        spans=allocate(Span, SPANS + _LATE_SPANS, sparse=True),
        jobs=allocate(Span, SPANS, sparse=True),
        until=NEVER,
        traces=allocate(Trace, TRACES),
        latest_traces=allocate(U8, warps),
        sightings=allocate(Sighting, instructions),
        addresses=allocate(I64, instructions * 2 * warp_size),
    )


@compiled
def has_room_for_span(recorder: Recorder, start: int, now: int) -> bool:
    if recorder.span_count == SPANS:
        recorder.until = min(recorder.until, now)
    if recorder.span_count == SPANS + _LATE_SPANS:
        recorder.until = min(recorder.until, start)
    return start < recorder.until


@compiled
def has_news(recorder: Recorder, machine: Machine, warp: int, turn: int, work: Array[Work]) -> bool:
    """Whether the last advance, once it has been counted, has anything to be recorded."""
    if _is_followed(recorder, warp, turn):
        return True
    for index in range(machine.trace.event_count):
        event = machine.trace.events[index]
        is_worse = _severity(machine, event, work[index]) > recorder.sightings[event.pc].severity
        if is_worse or _is_new_parting(recorder, machine, index):
            return True
    return False


@compiled
def _is_followed(recorder: Recorder, warp: int, turn: int) -> bool:
    trace = recorder.traces[recorder.latest_traces[warp]]
    return 0 < trace.count < TRACE_STEPS and trace.warp == warp and trace.turn == turn


@compiled_rare
def follow_lanes(recorder: Recorder, machine: Machine, warp: int, turn: int) -> None:
    """Add the last advance to the warp's trace, or start one where lanes part at a new place."""
    trace, first = recorder.traces[recorder.latest_traces[warp]], 0
    if not _is_followed(recorder, warp, turn):
        parting, count = 0, machine.trace.event_count
        while parting < count and not _is_new_parting(recorder, machine, parting):
            parting += 1
        if parting == count:
            return
        trace, first = (
            recorder.traces[recorder.trace_count],
            max(parting - _STEPS_BEFORE_PARTING, 0),
        )
        trace.warp, trace.turn, trace.parting = warp, turn, parting - first
        recorder.latest_traces[warp] = recorder.trace_count
        recorder.trace_count += 1
    for index in range(first, min(machine.trace.event_count, first + TRACE_STEPS - trace.count)):
        event = machine.trace.events[index]
        if 2 * trace.count < TRACE_STEPS and _lanes_part(machine, index):
            recorder.sightings[event.pc].has_parted = True
        trace.steps[trace.count] = event
        trace.count += 1


@compiled
def _is_new_parting(recorder: Recorder, machine: Machine, index: int) -> bool:
    """Predication leaves half the traces to branches."""
    pc = machine.trace.events[index].pc
    if recorder.sightings[pc].has_parted or not _lanes_part(machine, index):
        return False
    is_branch = machine.ops[pc].kind != OpKind.COMPUTE
    return recorder.trace_count < (TRACES if is_branch else TRACES // 2)


@compiled
def _lanes_part(machine: Machine, index: int) -> bool:
    event = machine.trace.events[index]
    if event.lanes != event.active:
        return event.lanes != 0
    if machine.ops[event.pc].kind != OpKind.JUMP:
        return False
    trace = machine.trace
    going_on = trace.events[min(index + 1, trace.event_count - 1)].active & event.active
    return going_on != event.active and going_on != 0


@compiled
def _severity(machine: Machine, event: Event, item: Work) -> int:
    """Among equal accesses, the one with the most lanes makes the best picture."""
    cost = item.passes + item.transactions
    return cost * 2 * machine.warp_size + count_bits(event.lanes) if cost else 0


@compiled_rare
def keep_worst_accesses(recorder: Recorder, machine: Machine, work: Array[Work]) -> None:
    for index in range(machine.trace.event_count):
        event, item = machine.trace.events[index], work[index]
        seen, severity = recorder.sightings[event.pc], _severity(machine, event, item)
        if severity > seen.severity:
            seen.severity, seen.lanes, seen.transactions = severity, event.lanes, item.transactions
            seen.passes, seen.conflicts = item.passes, item.conflicts
            kept = rest(recorder.addresses, event.pc * 2 * machine.warp_size)
            for lane in range(machine.ops[event.pc].address_rows * machine.warp_size):
                kept[lane] = machine.trace.addresses[event.row + lane]
