"""The events that a warp leaves as it advances."""

from warpglass.engine.transfers import Transfer
from warpglass.native.fifo import Fifo
from warpglass.native.structs import I32, I64, Array, Bool, Struct

EVENTS_PER_ADVANCE = 64
LONG_ACCESSES_PER_ADVANCE = 12
"""The most accesses through the caches in one `advance`. Each can yield a request per lane."""


class Event(Struct):
    """One executed warp instruction."""

    pc: I32
    row: I32
    """For an access, where its lanes' addresses start in `Machine.trace.addresses`."""
    active: I64
    lanes: I64
    """The active lanes whose guard held, less any whose bad access was skipped."""


class Trace(Struct):
    """What the last `advance` did, for the timing model or the checker."""

    is_on: Bool
    is_cleared: Bool
    """Whether the next `advance` may begin with an ordered instruction."""
    events: Array[Event]
    event_count: I64
    addresses: Array[I64]
    next_row: I64
    long_accesses: I64
    skipped_lanes: I64
    """Of the running instruction, those whose bad access was skipped."""
    transfers: Array[Transfer]
    transfer_count: I64
    """Those of the first event, if that is a bulk copy."""
    woken: Fifo
    """The warps that have stopped waiting since the trace's reader last looked."""
