"""Runs a launch in slices, and between them attends to host calls, limits and deadlock."""

import functools
import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import NamedTuple, TypeVar, cast

from warpglass.engine import host_calls
from warpglass.engine.faults import Thread, recorded_fault
from warpglass.engine.heap import Heap
from warpglass.engine.launch import Launch
from warpglass.engine.mbarriers import what_it_lacks
from warpglass.engine.plain_run import Status
from warpglass.engine.print_buffer import PrintBuffer
from warpglass.engine.state import Wait
from warpglass.ir.fragments import PRODUCTS
from warpglass.native.primitives import load_word, lowest_bit
from warpglass.native.structs import as_numpy
from warpglass.results import FindingKind
from warpglass.support import progress

T = TypeVar("T")
Slices = Generator[Status, None, T]
"""A launch in flight. Each `next` runs a slice and gives its status, until it returns a T.

Other launches may run in between. When a whole round of them gives WAITING and the host cannot
help, they are deadlocked: throw `Deadlock` into each.
"""

_INSTRUCTIONS_PER_SLICE = 500_000
_COSTLY_INSTRUCTIONS_PER_SLICE = 50_000
"""For instructions that are timed or checked, or that may multiply matrices.

Ctrl-C and the limits act only between slices. So a slice must end within one warp's turn of
`pause_at`: a round of all the resident warps can take a minute.
"""

_DOINGS = {
    Wait.NOTHING: "running",
    Wait.BARRIER: "waiting at a barrier",
    Wait.ARRIVAL: "waiting at a barrier",
    Wait.LANES: "waiting for other lanes of the warp",
    Wait.CLUSTER: "waiting at the cluster's barrier",
    Wait.HOST: "calling the host",
    Wait.REGROUP: "waiting for the rest of the block to regroup",
}


class Limits(NamedTuple):
    timeout: float | None = None
    max_instructions: int | None = None
    printf_bytes: int | None = None
    """None where printf's text is not wanted."""


class Unfinished(Exception):
    """The launch was stopped as a whole."""

    def __init__(self, kind: FindingKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Deadlock(Unfinished):
    def __init__(self) -> None:
        super().__init__(FindingKind.DEADLOCK, "is deadlocked: no thread can ever go on")


def supervise(
    launch: Launch,
    heap: Heap,
    run_slice: Callable[[], int],
    limits: Limits,
    turn: Callable[[], AbstractContextManager[None]] | None,
) -> Slices[None]:
    """Run the launch a slice at a time. Raises `ThreadFault` or `Unfinished`.

    A `turn` lasts from when the launch starts or resumes until something else uses the memory.
    """
    machine, memory, started = launch.machine, launch.memory, time.monotonic()
    done, changes_seen = machine.progress, memory.changes
    most = 2**62 if limits.max_instructions is None else limits.max_instructions
    slice_length = _slice_length(launch)

    def check_time() -> None:
        if limits.timeout is not None and time.monotonic() - started > limits.timeout:
            raise Unfinished(FindingKind.TIMEOUT, f"was still running after {limits.timeout:g} s")

    output = shown = None  # making them would cost more than many launches do
    try:
        while True:
            if memory.switch_to(launch, launch.windows) and turn:
                (entered := turn()).__enter__()
                memory.turn = entered
            if memory.changes != changes_seen:
                done.changes += 1  # so that no warp counts as stuck
            done.pause_at, changes = min(done.instructions + slice_length, most + 1), done.changes
            spins, status = done.spins, run_slice()
            has_calls = machine.host_calls.count > 0
            is_active = has_calls or done.changes != changes
            changes_seen = memory.changes = memory.changes + is_active
            if has_calls:
                output = output or PrintBuffer(limits.printf_bytes)
                host_calls.serve(launch, heap, output, check_time)
            if status == Status.FAULTED:
                raise recorded_fault(launch)
            if done.instructions > most:
                message = f"ran more than {most:,} warp instructions"
                raise Unfinished(FindingKind.MAX_INSTRUCTIONS, message)
            if status == Status.FINISHED:
                return
            if not shown:
                update = (shown := ExitStack()).enter_context(progress.step("Running blocks"))
            update(machine.grid.finished_blocks, machine.grid.block_count)
            if not is_active and _is_stuck(launch):
                yield Status.WAITING
            else:
                yield Status.POLLING if not is_active and done.spins != spins else Status.RUNNING
            check_time()
    finally:
        if shown:
            shown.close()
        # However it ends, whoever looks at the launch finds its windows mapped and its turn over.
        memory.switch_to(None, launch.windows)
        if output:
            output.close()


def _slice_length(launch: Launch) -> int:
    if launch.machine.trace.is_on or not PRODUCTS.isdisjoint(launch.program.opcodes):
        return _COSTLY_INSTRUCTIONS_PER_SLICE
    return _INSTRUCTIONS_PER_SLICE * (16 if launch.machine.fused_kernel.code else 1)


def finish(slices: Slices[T], patience: float = math.inf) -> T:
    """Run a launch to its end by itself, so that a wait for anything else is a deadlock.

    So is polling for more than `patience` slices in a row.
    """
    try:
        status, polling = next(slices), 0
        while True:
            polling = polling + 1 if status is Status.POLLING else 0
            is_over = status is Status.WAITING or polling > patience
            status = slices.throw(Deadlock()) if is_over else next(slices)
    except StopIteration as end:
        return cast(T, end.value)
    except KeyboardInterrupt as interrupt:  # it may have fallen between two slices
        slices.throw(interrupt)
        raise
    finally:
        slices.close()


def whereabouts(launch: Launch) -> Iterator[tuple[Thread, int, str]]:
    """Each group of unfinished lanes: its first thread, its size, and what it is doing."""
    is_lockstep = not launch.machine.has_independent_threads
    for number in range(launch.warp_count):
        warp, elsewhere = launch.machine.warps[number], 0
        if warp.wait == Wait.FINISHED:
            continue
        for path in (warp.paths[index] for index in reversed(range(warp.path_count))):
            if lanes := path.mask & ~elsewhere:
                wait = Wait(path.wait)
                doing = _DOINGS[wait]
                if wait is Wait.NOTHING and is_lockstep and elsewhere:
                    doing = "held back until the rest of the warp gets here"
                elif wait is Wait.NOTHING and lanes != path.mask:
                    doing = "waiting for the rest of the warp"
                elif wait is Wait.NOTHING and warp.is_stuck:
                    doing = "spinning"
                    if warp.awaited_mbarrier:
                        lack = what_it_lacks(load_word(warp.awaited_mbarrier))
                        doing = f"waiting for an mbarrier that {lack}"
                pc = path.pc - (wait in (Wait.BARRIER, Wait.ARRIVAL))
                yield Thread(warp, lowest_bit(lanes), pc), lanes.bit_count(), doing
            elsewhere |= path.mask


def _is_stuck(launch: Launch) -> bool:
    machine = launch.machine
    grid = machine.grid
    resident = grid.started_blocks - grid.finished_blocks
    taken = resident
    if grid.cluster_size > 1:  # a block's place is taken until its whole cluster has finished
        clusters = as_numpy(machine.blocks, grid.places, "live_warps").reshape(
            -1, grid.cluster_size
        )
        taken = int(clusters.any(axis=1).sum()) * grid.cluster_size
    if taken < min(grid.places, grid.block_count - grid.finished_blocks):
        return False
    column = functools.partial(as_numpy, machine.warps, launch.warp_count)
    is_stuck = column("is_stuck") & (column("spin_changes") == machine.progress.changes)
    is_running = column("wait") == Wait.NOTHING
    takes_turns = (column("wait") == Wait.REGROUP) & (column("given_lanes") != 0)
    can_go_on = is_running.any() and ((is_running | takes_turns) & ~is_stuck).any()
    return resident > 0 and not can_go_on
