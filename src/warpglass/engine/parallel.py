"""Shares a run's blocks among the host's threads, where their order cannot matter.

Each worker has a copy of the launch's `Machine`, with its own share of the places for blocks.
Between slices no thread is running, and the launch's machine shows the workers' sum.
"""

import itertools
import os
import threading
import time
from collections.abc import Callable

from warpglass.engine import plain_run
from warpglass.engine.launch import Launch
from warpglass.engine.plain_run import Status
from warpglass.engine.state import (
    EVENTS_PER_ADVANCE,
    MEMO_BYTES,
    MEMOS,
    BlockQueue,
    Event,
    FaultKind,
    Machine,
)
from warpglass.engine.transfers import Transfer
from warpglass.ir.effects import COMMUTING, is_ordered
from warpglass.ir.instructions import Space
from warpglass.ir.opcodes import Trait
from warpglass.native.primitives import WORDS_AT_ONCE
from warpglass.native.structs import I32, I64, U8, allocate, allocate_apart, copy_of
from warpglass.support.errors import LaunchError

_PROBE_INSTRUCTIONS = 20_000
"""One thread runs this many first, and the launch's length is judged from them."""
_WORTH_SHARING = 300_000
"""The warp instructions from which threads pay: several times what it costs to start them."""
_FUSED_KERNEL_GAIN = 10
"""A fused kernel runs about so many more in that time."""
_MOST_THREADS = 256
_SLICE_SECONDS = 0.05
_INSTRUCTIONS_BETWEEN_CHECKS = 100_000
"""The calling thread checks the time, and for Ctrl-C, this often."""
_SECONDS_AFTER_FAULT = 1
"""How long claimed blocks may still run after a fault, since an earlier one may fault too."""


def thread_count() -> int:
    if not (text := os.environ.get("WARPGLASS_THREADS")):
        has_affinity = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    if not text.strip().isdecimal() or int(text) < 1:
        raise LaunchError(f"WARPGLASS_THREADS must be a whole number, at least 1, not {text!r}.")
    return int(text)


class ParallelRun:
    """A run that stays on one thread until the launch has shown itself to be long."""

    def __init__(
        self,
        launch: Launch,
        threads: int,
        run: Callable[[Machine], int] = plain_run.run,
        optimized: Launch | None = None,
    ) -> None:
        """`run` gives turns to one worker's warps. `optimized` stands for the launch's atomics."""
        self._launch, self._whole, self._run = optimized or launch, launch.machine, run
        self._threads = min(threads, launch.machine.grid.places, _MOST_THREADS)
        self._workers: list[Machine] = []
        self._queue = BlockQueue()

    @property
    def is_shared(self) -> bool:
        """Whether more than one worker has had blocks."""
        return bool(self._workers)

    def run_slice(self) -> int:
        if self._workers:
            return self._run_workers()
        is_first_slice = self._whole.progress.instructions == 0
        if not is_first_slice or self._threads == 1:
            return self._run(self._whole)
        self._whole.progress.pause_at = _PROBE_INSTRUCTIONS
        status = self._run(self._whole)
        if status == Status.RUNNING and _is_worth_sharing(self._whole) and _may_share(self._launch):
            self._divide()
        return status

    def _divide(self) -> None:
        """Make the workers. The first carries on with the blocks that have begun."""
        whole = self._whole
        shares = _shares_of_places(whole, self._threads)
        self._queue = BlockQueue(
            next=whole.grid.started_blocks, end=whole.grid.block_count, workers=len(shares)
        )
        for places in shares:
            machine = copy_for_thread(whole)
            grid, worker = machine.grid, machine.worker
            if self._workers:
                grid.started_blocks = grid.finished_blocks = machine.progress.instructions = 0
                machine.round.places, machine.round.place, machine.round.warp = 1, 0, 0
            worker.is_parallel, worker.queue, worker.first_place = True, self._queue, places.start
            grid.places = len(places)
            grid.block_count = grid.started_blocks  # it has yet to claim any more
            self._workers.append(machine)

    def _run_workers(self) -> int:
        finished_before = self._whole.grid.finished_blocks
        for machine in self._workers:
            machine.progress.changes = self._whole.progress.changes
        _run_at_once(self._run, self._workers, _SLICE_SECONDS)
        if any(map(_has_faulted, self._workers)):
            self._find_first_fault()
            return Status.FAULTED
        self._add_up()
        if self._whole.grid.finished_blocks == finished_before:
            for machine in self._workers:  # a deadlock shows only once every place is taken
                more = machine.round.places * 9 // 8 + 1
                machine.round.places = min(more, machine.grid.places)
        return plain_run.status_of(self._whole)

    def _find_first_fault(self) -> None:
        whole = self._whole
        self._queue.end = 0
        unfaulted = [each for each in self._workers if not _has_faulted(each)]
        _run_at_once(self._run, unfaulted, _SECONDS_AFTER_FAULT)
        faults = [each.fault for each in self._workers if _has_faulted(each)]
        whole.fault = min(faults, key=lambda f: whole.blocks[whole.warps[f.warp].block].number)

    def _add_up(self) -> None:
        progress, grid = self._whole.progress, self._whole.grid
        shares = [each.grid for each in self._workers]
        progress.instructions = sum(each.progress.instructions for each in self._workers)
        progress.changes += sum(each.progress.changes - progress.changes for each in self._workers)
        grid.started_blocks = sum(each.started_blocks for each in shares)
        grid.finished_blocks = sum(each.finished_blocks for each in shares)
        if self._queue.next >= self._queue.end:  # then a finished worker's places stay empty
            grid.places = sum(min(s.places, s.block_count - s.finished_blocks) for s in shares)


def copy_for_thread(whole: Machine) -> Machine:
    """A copy with scratch of its own. Its trace has room for the addresses of one instruction."""
    machine = copy_of(whole)
    if whole.memos:
        machine.memos = allocate(U8, MEMOS * MEMO_BYTES, sparse=True)
    machine.trace.addresses = allocate_apart(I64, 2 * whole.warp_size + WORDS_AT_ONCE)
    machine.trace.transfers = allocate_apart(Transfer, whole.warp_size)
    machine.trace.events = allocate_apart(Event, EVENTS_PER_ADVANCE + whole.warp_size)
    machine.trace.woken.items = allocate_apart(I32, whole.trace.woken.capacity)
    return machine


def _is_worth_sharing(probed: Machine) -> bool:
    grid, instructions = probed.grid, probed.progress.instructions
    enough = _WORTH_SHARING * (_FUSED_KERNEL_GAIN if probed.fused_kernel.code else 1)
    is_long = instructions * grid.block_count > enough * grid.finished_blocks
    return is_long and probed.round.places < grid.places and grid.started_blocks < grid.block_count


def _may_share(launch: Launch) -> bool:
    """Whether blocks meet only in atomics whose results go unread and whose order is immaterial."""
    if launch.machine.regrouping.is_on:  # all its blocks use the same scratch space for that
        return False
    if launch.geometry.cluster_size > 1:  # workers claim single blocks
        return False
    reductions = set()
    for each in filter(is_ordered, launch.program.instructions):
        if each.opcode.startswith("cp.reduce"):
            return False
        if each.opcode == "bar" or each.space is Space.SHARED or each.has_trait(Trait.BULK):
            continue
        operation = next((word for word in each.modifiers if word in COMMUTING), None)
        if each.opcode != "red" or operation is None or each.types[0].is_float:
            return False
        type = each.types[0]
        reductions.add((operation, type.is_signed and operation in ("min", "max"), type.bytes))
    starts = [each.content.ctypes.data for each in launch.memory.buffers.values()]
    suits_host_atomics = all(start % size == 0 for *_, size in reductions for start in starts)
    return len(reductions) <= 1 and suits_host_atomics


def _shares_of_places(probed: Machine, threads: int) -> list[range]:
    """Each worker's places: as equal as can be, given that the first keeps all those in use."""
    first = max(probed.round.places, probed.grid.places // threads)
    spare = probed.grid.places - first
    others = min(threads - 1, spare)
    ends = [first + spare * number // others for number in range(others + 1)]
    return list(itertools.starmap(range, itertools.pairwise([0, *ends])))


def _has_faulted(machine: Machine) -> bool:
    return machine.fault.kind != FaultKind.NONE


def _run_until(run: Callable[[Machine], int], machine: Machine, deadline: float) -> None:
    progress = machine.progress
    progress.pause_at = progress.instructions
    while progress.instructions >= progress.pause_at and time.monotonic() < deadline:
        progress.pause_at = progress.instructions + _INSTRUCTIONS_BETWEEN_CHECKS
        if run(machine) != Status.RUNNING:
            return


def _run_at_once(run: Callable[[Machine], int], workers: list[Machine], seconds: float) -> None:
    """Run the workers until none can go on or the time is up. All have stopped when it returns.

    A pool would refuse work once the main thread has ended, and Ctrl-C spoils `Thread.join`.
    """
    go, stop_events, errors = threading.Event(), [], []

    def work(machine: Machine, stopped: threading.Event) -> None:
        try:
            go.wait()
            run(machine)
        except Exception as error:  # a checker may run out of memory
            errors.append(error)
        finally:
            stopped.set()

    try:
        for machine in workers[1:]:
            machine.progress.pause_at, stopped = 2**62, threading.Event()
            threading.Thread(target=work, args=(machine, stopped), daemon=True).start()
            stop_events.append(stopped)
        go.set()
        deadline = time.monotonic() + seconds
        for own in workers[:1]:  # were this thread to sleep, the host would be slow to use its core
            _run_until(run, own, deadline)
        for stopped in stop_events:
            stopped.wait(deadline - time.monotonic())
    except RuntimeError as error:
        raise LaunchError(
            f"This computer cannot start {len(workers)} threads. Set WARPGLASS_THREADS lower."
        ) from error
    finally:
        for machine in workers:
            machine.progress.pause_at = 0
        go.set()
        for stopped in stop_events:
            stopped.wait()
    if errors:
        raise errors[0]
