"""Our side of clocks.c: it counts the host's own time, and sets what the program's clocks show."""

import ctypes
import functools
import mmap
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from warpglass.driver.observer import Observer
from warpglass.driver.stopwatch import Stopwatch
from warpglass.hosts.process.threads import HostThread, Stretch

_STOPPED, _SIMULATING, _FLAGS = 1, 2, 4
_SECOND = 1e9
_DISTURBANCE_SECONDS = 10e-6
"""About what host code loses after a call, since the simulator has taken over the caches."""
_LEAST_CALL_SECONDS = 0.2e-6
_IDLE_SECONDS = 0.02
"""After so long without a message, the clocks run for the threads that have never made a call."""


class _Page(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_int64)
        for name in ("state", "shown", "was_read", "is_simulated", "has_managed_pages")
    ]


class HostClocks:
    """Each thread has a time of its own, so that threads can keep several GPUs busy at once."""

    def __init__(self, observer: Observer) -> None:
        self._clock, self._stopwatch = observer.clock, Stopwatch(observer)
        self._file = os.memfd_create("warpglass-clock")
        os.ftruncate(self._file, mmap.PAGESIZE)
        self._page = _Page.from_buffer(mmap.mmap(self._file, mmap.PAGESIZE))
        self._page.is_simulated, self._page.state = observer.is_timed, _STOPPED
        self._is_simulated = observer.is_timed
        self._times: dict[HostThread, float] = {}
        self._thread: HostThread | None = None
        self._outside: set[HostThread] = set()
        """The threads that are known to be in the program's own code."""
        self._simulating: set[HostThread] = set()
        """Those that simulate a kernel themselves. The clocks stand still while there are any."""
        self._released_at = float("inf")

    def welcome(self, thread: HostThread) -> None:
        """At a process's first call. The time since the last call of any other was the host's."""
        self.hear(thread, Stretch(ended_at=self._hold(), has_blocked=True))
        thread.adopt_clocks(self._file)
        thread.on_resume = self._release  # this line makes no further call

    def hear(self, thread: HostThread, stretch: Stretch) -> None:
        """Stops the clocks for a call, and counts the host code before it."""
        self.note_looks()
        self._simulating.discard(thread)
        self._turn_to(thread)
        self._outside.discard(thread)
        clock, thread.on_resume = self._clock, functools.partial(self._resume, thread)
        if not self._is_simulated:
            return
        self._hold()
        if stretch.has_blocked or stretch.has_read_a_clock:  # it may know what others have done
            clock.switch_thread(clock.latest)
        if stretch.has_blocked:
            own = stretch.ended_at / _SECOND - clock.reading
        else:
            own = stretch.processor_time / _SECOND
        clock.run_host(max(own - _DISTURBANCE_SECONDS, _LEAST_CALL_SECONDS))
        clock.note_reading(self._page.shown / _SECOND)

    def return_to(self, thread: HostThread) -> None:
        """Its call may have waited while other threads ran."""
        if self._is_simulated and not self._page.state & _SIMULATING:
            self._clock.note_reading(self._hold() / _SECOND)
        self._turn_to(thread)

    def attend(self) -> None:
        """A call that is left waiting must not keep the time from other threads."""
        if not self._is_simulated:
            return
        if self._page.state & _SIMULATING:
            self._release()
            if self._outside:
                self._run()
        elif self._page.state & _STOPPED and time.monotonic() > self._released_at + _IDLE_SECONDS:
            self._run()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """For simulating outside any call."""
        self._hold()
        try:
            yield
        finally:
            self._run()

    def watch_for_page_faults(self) -> None:
        self._page.has_managed_pages = True

    def forget(self, thread: HostThread) -> None:
        self._times.pop(thread, None)
        self._outside.discard(thread)
        self._simulating.discard(thread)
        if self._thread is thread:
            self._thread = None

    def close(self) -> None:
        self.note_looks()
        self._run()
        os.close(self._file)

    def note_looks(self) -> None:
        """Before any work that came after them is run."""
        if self._page.was_read:
            self._page.was_read = False
            if not self._simulating:
                self._stopwatch.note_look()

    def _turn_to(self, thread: HostThread) -> None:
        if thread is self._thread:
            return
        if self._thread:
            self._times[self._thread] = self._clock.host
        self._clock.switch_thread(self._times.get(thread, self._clock.latest))
        self._thread = thread

    def _nanoseconds(self) -> int:
        state: int = self._page.state
        return state // _FLAGS + (0 if state & _STOPPED else time.monotonic_ns())

    def _hold(self) -> int:
        now = self._nanoseconds()
        self._page.state = now * _FLAGS | _STOPPED | _SIMULATING
        return now

    def _resume(self, thread: HostThread) -> None:
        (self._simulating if thread.is_simulating else self._outside).add(thread)
        if self._is_simulated:
            self._release()

    def _release(self) -> None:
        """Before a thread goes on, which then starts the clocks from the time that is set here."""
        flags = _STOPPED | _SIMULATING * bool(self._simulating)
        self._page.state = round(self._clock.reading * _SECOND) * _FLAGS | flags
        self._released_at = time.monotonic()

    def _run(self) -> None:
        if not self._simulating:
            self._page.state = (self._nanoseconds() - time.monotonic_ns()) * _FLAGS
