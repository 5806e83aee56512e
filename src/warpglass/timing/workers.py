"""The host threads of a timed run, and how they wait for one another.

A window's cores have an order, and positions in it count on from window to window. The first worker
opens and closes the windows.
"""

import ctypes
from typing import Annotated

import numpy as np

from warpglass.engine.state import Fault
from warpglass.native.compiled import compiled
from warpglass.native.primitives import call, fetch_and_add, observe_word, publish_word
from warpglass.native.structs import (
    F64,
    I64,
    Array,
    Inline,
    Struct,
    address_of,
    allocate_apart,
    array_of,
)

_EAGER_LOOKS, _YIELDING_LOOKS = 300, 3000
_LONGEST_NAP_MICROSECONDS = 2000
SHARE_STEPS = 8
_GOLDEN_RATIO = (1 + 5**0.5) / 2

Gap = Annotated[Array[I64], Inline(15)]
"""It keeps what one thread writes off the host's cache lines that another reads."""


class Signal(Struct):
    """A number that one thread raises, and others wait for."""

    value: I64
    gap: Gap


class WorkerReport(Struct):
    position: Signal
    """It has finished all its cores before this one."""

    # What it did in the last window
    instructions: I64
    changes: I64
    spins: I64
    started_blocks: I64
    finished_blocks: I64
    retired_blocks: I64
    issues: I64
    gap: Gap


class Workers(Struct):
    each: Array[WorkerReport]
    lots: Array[I64]
    """By core. The first worker has the lowest, which lie all over the chip however many it has."""
    yield_code: I64
    sleep_code: I64
    gap: Gap

    opened: Signal
    """The position after the open window's last core, or `NEVER` when the run is over."""
    window_start: I64
    changes: I64
    """The machine's, as of then."""
    first_share: I64
    """How many of the cores the first worker runs, in `SHARE_STEPS` of one. It also serves."""
    other_gap: Gap

    tickets: Signal
    called: Signal
    """These two are the lock on what follows, and on the memory system."""
    served: I64
    """The position before which all outboxes have been served."""
    first_answer: F64
    """Of those in this window."""
    fault: Fault
    """The first in the order of cores."""


def new_workers(count: int, cores: int) -> Workers:
    library = ctypes.CDLL(None)
    return Workers(
        each=allocate_apart(WorkerReport, count),
        lots=array_of(I64, (np.arange(cores) * _GOLDEN_RATIO % 1).argsort().argsort().tolist()),
        first_share=cores * SHARE_STEPS // count + SHARE_STEPS // 2,
        yield_code=address_of(library.sched_yield),
        sleep_code=address_of(library.usleep),
    )


@compiled
def wait_until(workers: Workers, signal: Signal, least: int) -> None:
    """Most waits are far shorter than a sleep. A long one leaves the processor to others."""
    looks = 0
    while observe_word(address_of(signal)) < least:
        looks += 1
        if looks > _YIELDING_LOOKS:
            call(workers.sleep_code, min(looks - _YIELDING_LOOKS, _LONGEST_NAP_MICROSECONDS))
        elif looks > _EAGER_LOOKS:
            call(workers.yield_code)


@compiled
def owner_of(workers: Workers, count: int, core: int) -> int:
    lot = workers.lots[core]
    return 0 if lot < workers.first_share // SHARE_STEPS else 1 + lot % (count - 1)


@compiled
def lock(workers: Workers) -> None:
    wait_until(workers, workers.called, fetch_and_add(address_of(workers.tickets), 1))


@compiled
def unlock(workers: Workers) -> None:
    publish_word(address_of(workers.called), workers.called.value + 1)
