"""Shares a timed run's cores among the host's threads, for as long as that saves time.

Each worker but the first has a copy of the `Gpu`, with counters of its own.
"""

import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import Self

from warpglass.counters.metrics import add_counts
from warpglass.devices.schema import Spec
from warpglass.engine.launch import Launch, new_trace
from warpglass.engine.parallel import copy_for_thread
from warpglass.engine.plain_run import Status, may_go_on
from warpglass.native.structs import as_words, copy_of
from warpglass.support.errors import LaunchError
from warpglass.timing import timed_run
from warpglass.timing.dram import new_dram
from warpglass.timing.ops import TimedProgram
from warpglass.timing.outbox import new_outbox
from warpglass.timing.queueing import NEVER
from warpglass.timing.setup import give_counters
from warpglass.timing.state import WINDOW_CYCLES, Gpu
from warpglass.timing.workers import Workers, new_workers

_MOST_THREADS = 8
_FEWEST_CORES_PER_THREAD = 2
_ISSUES_ALONE = 30_000
"""A shorter launch is over before threads could repay their start."""
_FIRST_STRIDE = 2000
"""The instructions after which workers are first judged."""
_STAKE = 1 / 32
"""Of the time run alone."""
_MOST_CREDIT = 0.03
"""In seconds."""


class ParallelTiming:
    """Workers wait for one another so often that they lose time on a busy host. So they run only
    on credit: the seconds that they have saved, and a small stake from those run without them."""

    def __init__(
        self, gpu: Gpu, launch: Launch, timed: TimedProgram, spec: Spec, threads: Callable[[], int]
    ) -> None:
        """`threads` is asked how many there may be once the launch has shown itself to be long."""
        self._gpu, self._launch, self._timed, self._spec = gpu, launch, timed, spec
        self._threads = threads
        self._workers: Workers | None = None
        self._helpers: list[tuple[Gpu, threading.Event]] = []
        self._credit, self._stride = 0.0, _FIRST_STRIDE
        self._seconds_alone = 0.0
        """For an issue, lately."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        gpu, instructions = self._gpu, len(self._timed.costs)
        if self._workers:
            self._workers.opened.value = NEVER
        for helper, stopped in self._helpers:
            stopped.wait()
            gpu.warp_cycles += helper.warp_cycles
            add_counts(gpu.tally, helper.tally, instructions)
            as_words(gpu.charges, instructions)[:] += as_words(helper.charges, instructions)
            warps = gpu.machine.warps_per_block
            as_words(gpu.warp_loads, warps)[:] += as_words(helper.warp_loads, warps)

    def run_slice(self) -> int:
        """It ends after the same window on any number of threads."""
        machine = self._gpu.machine
        progress, end = machine.progress, machine.progress.pause_at
        while True:
            if self._gpu.issues >= _ISSUES_ALONE and self._count > 1 and self._credit > 0:
                progress.pause_at = min(progress.instructions + self._stride, end)
                status = self._run_together()
            else:
                status = self._run_alone()
            is_idle, progress.pause_at = progress.instructions < progress.pause_at, end
            if status != Status.RUNNING or is_idle or not may_go_on(machine):
                return status

    @cached_property
    def _count(self) -> int:
        return min(self._threads(), self._gpu.core_count // _FEWEST_CORES_PER_THREAD, _MOST_THREADS)

    def _run_alone(self) -> int:
        status, seconds, issues = self._run(1)
        self._seconds_alone, self._stride = seconds / max(issues, 1), _FIRST_STRIDE
        self._credit += _STAKE * seconds
        return status

    def _run_together(self) -> int:
        if not self._helpers:
            self._start_helpers()
        status, seconds, issues = self._run(self._count)
        saved = issues * self._seconds_alone - seconds
        self._credit = min(self._credit + saved, _MOST_CREDIT)
        self._stride = min(4 * self._stride, NEVER) if saved > 0 else _FIRST_STRIDE
        return status

    def _run(self, workers: int) -> tuple[int, float, int]:
        """Its status, its seconds and its issues."""
        gpu = self._gpu
        gpu.worker_count, before, start = workers, gpu.issues, time.perf_counter()
        status = timed_run.run(gpu)
        return status, time.perf_counter() - start, gpu.issues - before

    def _start_helpers(self) -> None:
        gpu, launch = self._gpu, self._launch
        gpu.workers = self._workers = new_workers(self._count, gpu.core_count)
        room = _outbox_room(self._spec)
        for number in range(gpu.core_count):
            gpu.cores[number].load_store.outbox = new_outbox(room)
        for number in range(1, self._count):
            helper, stopped = copy_of(gpu), threading.Event()
            helper.worker, helper.worker_count, helper.warp_cycles = number, self._count, 0
            helper.machine = machine = copy_for_thread(gpu.machine)
            machine.trace = new_trace(launch.program, launch.warp_count)
            give_counters(helper, launch, self._timed, self._spec)
            try:
                threading.Thread(target=self._assist, args=(helper, stopped), daemon=True).start()
            except RuntimeError as error:
                raise LaunchError(
                    f"This computer cannot start {self._count} threads. "
                    "Set WARPGLASS_THREADS lower."
                ) from error
            self._helpers.append((helper, stopped))

    def _assist(self, helper: Gpu, stopped: threading.Event) -> None:
        """As a method it keeps alive all that the helper points at, also after Ctrl-C."""
        timed_run.run(helper)
        stopped.set()


def _outbox_room(spec: Spec) -> int:
    """0 where an answer can come within a window, or matters to more than its own registers."""
    core = spec.core
    quickest = spec.l2.latency_cycles if spec.l2.size_kib else new_dram(spec).latency
    quickest = min(quickest, spec.links.latency_us * spec.chip.clock_mhz)
    is_ordered = core.dependences == "counters" or spec.vliw.slots or core.ends_after_stores
    if is_ordered or core.decoupled or spec.reorder_window or spec.array_cache.size_kib:
        return 0
    is_slow = quickest >= WINDOW_CYCLES + core.issue_cycles
    return spec.load_store.outstanding_requests * is_slow
