"""Serves a running command: its processes' calls start, wait for the device, and finish."""

import functools
import gc
import os
import signal
import struct
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from warpglass.frontends.executables import missing
from warpglass.hosts.cuda_runtime import crashes, leaks, page_faults
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.exports import EXPORTS, Export
from warpglass.hosts.cuda_runtime.guards import Guards
from warpglass.hosts.cuda_runtime.images import Image
from warpglass.hosts.cuda_runtime.program import Process, Program, ThreadState
from warpglass.hosts.cuda_runtime.waiting import WaitingCalls
from warpglass.hosts.process.clocks import HostClocks
from warpglass.hosts.process.deferred import DeferredCalls
from warpglass.hosts.process.server import Command, serve
from warpglass.hosts.process.threads import (
    CALLED_BACK,
    CRASH,
    EXITING,
    FIRST_CALL,
    IDLE,
    LACKING,
    LOOKING,
    STARTED,
    TOUCHING,
    HostThread,
    Message,
)
from warpglass.observers.checker import Checker
from warpglass.results import Finding, FindingKind
from warpglass.support import progress
from warpglass.support.errors import Error, UnsupportedError

_SIGNALLED = 128
_SECONDS_FOR_A_LAST_CALL = 0.5
"""Only a thread that is in a call can be asked to flush the program's output."""
_SECONDS_AFTER_THE_END, _SECONDS_AFTER_CTRL_C = 10.0, 1.0
"""How long a process's deferred calls may outlast it."""


class _Stopped(Exception):
    """Ends the program. A finding has said why."""


class _SeenEnough(Exception):
    """Ends the program, at the observer's wish."""


class Runtime:
    """Hears the program's calls, and answers each once what it waits for has ended."""

    def __init__(self, program: Program, call_type: Callable[[Export], type[Call]]) -> None:
        self._program, self._call_type = program, functools.cache(call_type)
        self._clocks = HostClocks(program.observer)
        observer = program.observer
        self._guards = Guards(observer.order) if isinstance(observer, Checker) else None
        self._states: defaultdict[HostThread, ThreadState] = defaultdict(ThreadState)
        self._waiting = WaitingCalls(program, self._clocks, self._guards)
        self._images: defaultdict[int, Image] = defaultdict(Image)
        self._command_pid = 0
        """That of the command's first process, once it has made a call."""
        self._served: Process | None = None
        self._grace = 0.0
        """How many seconds the work in hand may outlast that process."""
        self._last_call_by = 0.0
        """If a deferred launch stops the program, we wait until then for a call."""
        self._refusals: list[str] = []
        """Why other processes than the first were ended."""

    def run(self, command: Command, display: progress.Display) -> int:
        """The exit status, as a shell gives it."""
        shown = progress.shown_by(lambda description: self._step(display, description))
        with shown, closing(self._clocks):
            status = self._run_to_the_end(command)
        if self._refusals:
            raise UnsupportedError("\n".join(dict.fromkeys(self._refusals)))
        if self._program.is_stopped:  # perhaps by a launch that ran after the program's end
            return 1
        if status >= 0:
            return status
        if self._command_pid not in self._waiting.crashed and -status not in (
            signal.SIGPIPE,
            signal.SIGINT,
        ):
            message = f"the host code was ended by signal {-status}: {signal.strsignal(-status)}"
            self._report(crashes.KIND, message)
        return _SIGNALLED - status

    def _run_to_the_end(self, command: Command) -> int:
        program, grace = self._program, _SECONDS_AFTER_THE_END
        try:
            return serve(command, self)
        except _Stopped:
            return 1
        except TimeoutError:
            self._report(FindingKind.TIMEOUT, program.overdue())
            return 1
        except _SeenEnough:
            return 0
        except KeyboardInterrupt:  # it has ended the program too, which can no longer print this
            print(*(each.unprinted for each in program.processes.values()), end="", flush=True)
            grace = _SECONDS_AFTER_CTRL_C
            raise
        finally:
            for process in list(program.processes.values()):
                self._end(process, grace)

    def hear(self, thread: HostThread, message: Message) -> None:
        if (left := self._program.seconds_left()) is not None:
            thread.line.settimeout(max(left, 1))  # a stopped process would never do its errand
        if message.number == STARTED:
            self._clocks.welcome(thread)
            self._start(thread, *struct.unpack("QQ", message.arguments))
            return
        self._clocks.hear(thread, message.before)
        state = self._states[thread]
        if message.number == CALLED_BACK and state.host_function:
            call = self._waiting.after_call_back(thread)
        else:
            index = message.number - FIRST_CALL
            kind = self._call_type(EXPORTS[index]) if index >= 0 else Call
            self._waiting.add(call := kind(self._program, thread, state, message))
        self._serve(call.process, self._answer, call, message)

    def _answer(self, call: Call, message: Message) -> None:
        if (deferred := call.process.deferred) and self._take_short_cut(call, message, deferred):
            return
        if self._guards:
            self._guards.look_back(call)
        if message.before.has_faulted:
            page_faults.bring_back_touched_pages(call)
        if message.number == CRASH:
            self._waiting.crashed.add(call.thread.pid)
            crashes.report_crash(call, *struct.unpack("QQ", message.arguments))
        elif message.number == TOUCHING and self._guards:
            self._guards.hear(call, message)
        elif message.number == CALLED_BACK:
            call.process.streams.advance(has_changed=True)
        elif message.number == EXITING:
            call.process.is_exiting = True
            while call.process.streams.waiting_launches:
                call.process.streams.settle()
        elif message.number == LACKING:
            raise missing.call(message.arguments.decode(), call.location)
        elif message.number not in (LOOKING, IDLE):
            call.start(EXPORTS[message.number - FIRST_CALL])
        if not self._program.must_end:  # or else the thread stays, to flush its output
            self._waiting.go_on(call)

    def _take_short_cut(self, call: Call, message: Message, deferred: DeferredCalls) -> bool:
        """Runs the calls before this one, and it too if it is known. False if it is left to do."""
        deferred.empty()
        if self._program.must_end:  # the thread stays, to flush its output
            return True
        again = deferred.actions.get((call.thread, message.whole))
        if not (again and call.process.is_calm):
            return False
        again()
        self._waiting.succeed(call)
        return True

    def _run_deferred(self, process: Process, grace: float) -> None:
        """Outside any call, so the process may end meanwhile, or have ended."""
        if not process.deferred:
            return
        self._clocks.note_looks()
        self._grace = grace
        try:
            self._serve(process, process.deferred.run, self._stop_if_gone)
        except ConnectionError:
            message = (
                f"{process.name} ended before its last launches did, and they were stopped after "
                f"{grace:g} s more\n  A fault in the rest of them is not reported."
            )
            self._report(FindingKind.INCOMPLETE, message, "warning")
        finally:
            self._grace = 0.0

    def forget(self, thread: HostThread) -> None:
        self._states.pop(thread, None)
        self._waiting.forget(thread)
        self._clocks.forget(thread)
        if (process := self._program.processes.get(thread.pid)) and process.lifeline is thread:
            self._end(process, _SECONDS_AFTER_THE_END)

    def attend(self) -> None:
        program = self._program
        try:
            for pid, process in program.processes.items():
                if process.deferred and process.deferred.are_due:
                    self._run_deferred(process, _SECONDS_AFTER_THE_END)
                    self._last_call_by = time.monotonic() + _SECONDS_FOR_A_LAST_CALL
                if process.streams.has_work:
                    with suppress(ConnectionError), self._clocks.stopped():
                        self._serve(process, self._waiting.tend_streams, pid, process)
            calls = self._waiting.calls
            if program.is_stopped:
                if calls or time.monotonic() > self._last_call_by:
                    raise _Stopped
                return
            if program.observer.has_seen_enough:
                raise _SeenEnough
            if program.is_overdue(0 if calls else _SECONDS_FOR_A_LAST_CALL):
                self._report(FindingKind.TIMEOUT, program.overdue())
                raise _Stopped
            for call in calls:
                with suppress(ConnectionError):
                    self._serve(call.process, self._waiting.go_on, call)
        except Exception as error:
            self._flush_after(error)
            raise
        self._clocks.attend()

    def _start(self, lifeline: HostThread, image: int, is_command: int) -> None:
        processes = self._program.processes
        if lifeline.pid in processes:  # it has run another program
            self._end(processes[lifeline.pid], _SECONDS_AFTER_THE_END)
        if self._images:  # an ended process's memory lies in cycles
            gc.collect()
        processes[lifeline.pid] = process = Process(self._program, lifeline, self._images[image])
        observer = self._program.observer
        if not (observer.is_timed or observer.is_checked or observer.is_interactive):
            process.deferred = DeferredCalls(observer.clock)
        self._command_pid = lifeline.pid if is_command else self._command_pid
        lifeline.finish(0)

    def _end(self, process: Process, grace: float) -> None:
        self._waiting.drop(process)
        self._run_deferred(process, grace)
        del self._program.processes[process.lifeline.pid]
        process.streams.abandon()
        process.streams.advance()
        if process.guest:
            process.guest.end()
        process.lines.close()
        leaks.report_leaks(self._program, process)

    def _serve(self, process: Process, action: Callable[..., None], *arguments: object) -> None:
        """What we cannot do ends only this process, so that a suite of tests goes on."""
        self._served = process
        try:
            action(*arguments)
        except Exception as error:
            self._flush_after(error)
            if not isinstance(error, Error):
                raise
            if process.lifeline.pid == self._command_pid or self._program.settings.files:
                raise
            self._refusals.append(f"{process.name} was ended: {error}")
            process.streams.abandon()
            if calls := self._waiting.drop(process):
                calls[0].thread.fail(f"warpglass: {error}\n")
            elif not process.lifeline.is_gone:
                os.kill(process.lifeline.pid, signal.SIGKILL)
        finally:
            self._served = None

    @contextmanager
    def _step(self, display: progress.Display, description: str) -> Iterator[progress.Update]:
        with display(description) as show:

            def update(done: int, total: int) -> None:
                self._stop_if_gone()
                show(done, total)

            yield update

    def _stop_if_gone(self) -> None:
        """A kernel may never end by itself, so it stops once its process has."""
        if (process := self._served) and process.lifeline.is_gone:
            process.gone_since = process.gone_since or time.monotonic()
            if time.monotonic() >= process.gone_since + self._grace:
                raise ConnectionResetError

    def _flush_after(self, error: Exception) -> None:
        """The program is about to be killed, so what it has printed must come out first."""
        if not isinstance(error, ConnectionError | TimeoutError):
            self._waiting.flush_output()

    def _report(self, kind: FindingKind, message: str, severity: str = "error") -> None:
        place = self._program.lines.whole_file
        self._program.observer.report(Finding(kind, severity, [place], message))
