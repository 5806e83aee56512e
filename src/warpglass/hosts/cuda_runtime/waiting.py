"""The calls that have not finished, and the device's work that they wait for."""

import time
from contextlib import suppress
from pathlib import Path

from warpglass.hosts.cuda_runtime import page_faults
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.guards import Guards
from warpglass.hosts.cuda_runtime.program import Process, Program
from warpglass.hosts.process.clocks import HostClocks
from warpglass.hosts.process.threads import HostThread

PATIENCE_SECONDS = 10.0
"""How long a kernel can wait in vain while some host thread is free to help it."""
_SECONDS_BETWEEN_POLLS = 0.05


class WaitingCalls:
    def __init__(self, program: Program, clocks: HostClocks, guards: Guards | None) -> None:
        self._program, self._clocks, self._guards = program, clocks, guards
        self._waiting: dict[HostThread, Call] = {}
        """Those whose threads wait for a word from us."""
        self._calling_back: dict[HostThread, Call] = {}
        """Those whose threads run a host function meanwhile."""
        self.crashed: set[int] = set()
        """The processes that have, and so run no more host functions."""

    @property
    def calls(self) -> list[Call]:
        return list(self._waiting.values())

    def add(self, call: Call) -> None:
        self._waiting[call.thread] = call

    def after_call_back(self, thread: HostThread) -> Call:
        """The call that the thread is back in, now that its host function has returned."""
        call = self._waiting[thread] = self._calling_back.pop(thread)
        assert call.state.host_function
        call.state.host_function.has_returned, call.state.host_function = True, None
        call.process.host_functions.note_return()
        return call

    def forget(self, thread: HostThread) -> None:
        self._waiting.pop(thread, None)
        self._calling_back.pop(thread, None)

    def flush_output(self) -> None:
        for call in self.calls:
            with suppress(ConnectionError):
                call.print_for_kernels()
                call.thread.flush()

    def drop(self, process: Process) -> list[Call]:
        dropped = [each for each in self._waiting.values() if each.process is process]
        for call in dropped:
            del self._waiting[call.thread]
        return dropped

    def tend_streams(self, pid: int, process: Process) -> None:
        """The host can set a kernel's flag without any call, so a waiting kernel is polled."""
        streams, now = process.streams, time.monotonic()
        if not streams.waiting_launches:
            streams.advance()  # another process may have recorded an event
        elif now - streams.last_progress > PATIENCE_SECONDS or self._is_all_waiting(pid, process):
            streams.settle()
        elif now - max(process.last_poll, streams.last_progress) > _SECONDS_BETWEEN_POLLS:
            streams.advance(has_changed=True)
            process.last_poll = time.monotonic()

    def _is_all_waiting(self, pid: int, process: Process) -> bool:
        """Whether every thread of the program waits for the device."""
        if process.host_functions.due or len(self._program.processes) > 1:
            return False
        count = sum(
            bool(each.is_idle or (each.awaited and not each.awaited.ended))
            for each in self._waiting.values()
        )
        with suppress(OSError):
            return 0 < count == len(list(Path(f"/proc/{pid}/task").iterdir()))
        return False

    def go_on(self, call: Call) -> None:
        """Finishes the call, if what it waits for has ended."""
        thread, functions = call.thread, call.process.host_functions
        has_crashed = thread.pid in self.crashed
        if thread not in self._waiting:
            return
        if call.is_idle:
            if functions.due and not has_crashed:
                self._call_back(call)
        elif functions.hold_up_calls and not (call.state.host_function or has_crashed):
            return
        elif not call.awaited or call.awaited.ended:
            self._clocks.return_to(thread)
            if self._program.observer.is_timed and call.process.allocations.managed_pages:
                self._clocks.watch_for_page_faults()
                page_faults.drop_departed_pages(call)
            call.finish(self._guard)
            del self._waiting[thread]

    def succeed(self, call: Call) -> None:
        """Finishes a known call, which leaves nothing to do."""
        del self._waiting[call.thread]
        call.thread.finish(0)

    def _guard(self, call: Call) -> None:
        if self._guards:
            self._guards.update(call)

    def _call_back(self, idle: Call) -> None:
        thread, streams = idle.thread, idle.process.streams
        self._clocks.return_to(thread)
        idle.state.host_function, words = idle.process.host_functions.take()
        for each in idle.state.host_function.after:
            assert each.ended
            streams.clock.wait_until(each.ended.simulated)
        idle.print_for_kernels()
        self._guard(idle)
        self._calling_back[thread] = self._waiting.pop(thread)
        thread.call_back(*words)
