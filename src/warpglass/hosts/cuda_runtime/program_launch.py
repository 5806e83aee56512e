"""A program's launch as a command, and what its faults do to the program."""

import contextlib
import io

from warpglass.driver.allocations import Kind
from warpglass.driver.commands import KernelLaunch, Launcher, Progress
from warpglass.driver.launching import Request
from warpglass.driver.status import Status
from warpglass.driver.stops import HOW_TO_SKIP
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.calls.sharing import twins_in_step
from warpglass.hosts.cuda_runtime.loading import LoadedKernel
from warpglass.hosts.process.memory import BadPointer
from warpglass.results import Finding, FindingKind, Location
from warpglass.support.errors import KernelFault

# A check skips these accesses and goes on.
_BAD_ACCESSES = {
    **dict.fromkeys(
        (FindingKind.OUT_OF_BOUNDS, FindingKind.USE_AFTER_FREE, FindingKind.READ_ONLY),
        Status.ILLEGAL_ADDRESS,
    ),
    FindingKind.MISALIGNED: Status.MISALIGNED_ADDRESS,
}
_STOPS = {
    **dict.fromkeys(
        (FindingKind.TRAP, FindingKind.BAD_FREE, FindingKind.BAD_BARRIER), Status.LAUNCH_FAILURE
    ),
    FindingKind.BAD_COPY: Status.LAUNCH_FAILURE,
    FindingKind.ASSERTION: Status.ASSERT,
    FindingKind.STACK_OVERFLOW: Status.ILLEGAL_ADDRESS,
    FindingKind.BAD_HANDLE: Status.ILLEGAL_ADDRESS,
    FindingKind.BAD_JUMP: Status.INVALID_PC,
}
_ENDLESS = (FindingKind.DEADLOCK, FindingKind.TIMEOUT, FindingKind.MAX_INSTRUCTIONS)


class ProgramLaunch(KernelLaunch):
    """Its text waits for the host, and its faults become findings and the process's error."""

    def __init__(self, call: Call, kernel: LoadedKernel, request: Request) -> None:
        super().__init__(kernel.function, request, call.location)
        self._call, self._kernel, self._work_before = call, kernel, 0

    def resume(self, launcher: Launcher) -> Progress:
        call = self._call
        if not self.has_paused:
            self._work_before = call.process.streams.clock.work_so_far
        if (left := call.program.seconds_left()) is not None:
            if left <= 0 and self.in_graph and not self.has_paused:  # it may be in a loop
                self._take(Finding(FindingKind.TIMEOUT, "error", [], "a graph was running."), None)
                return Progress.DONE
            self.request = self.request._replace(timeout=max(round(left, 2), 0.01))
        try:
            meets_host = self._kernel.can_print or call.process.registered
            progress = self._resume_for_host(launcher) if meets_host else super().resume(launcher)
        except KernelFault as fault:
            kind, place = (
                FindingKind(fault.kind or FindingKind.TRAP),
                Location(fault.file or "", fault.line or 0),
            )
            status = (_BAD_ACCESSES | _STOPS).get(kind, Status.LAUNCH_FAILURE)
            message = fault.description + HOW_TO_SKIP * (kind in _BAD_ACCESSES)
            self._take(Finding(kind, "error", [place], message), status)
            return Progress.DONE
        for finding in self.outcome.findings or ():
            self._take(finding, _STOPS.get(finding.kind))
        if self.has_paused and self.timing and self._may_have_been_helped():
            headline = f"{call.name} kept polling memory, as if for the host or another stream"
            details = "\n  Such a wait is not modelled, so its time is no prediction."
            call.report(FindingKind.INCOMPLETE, "warning", headline, details)
        return progress

    def _resume_for_host(self, launcher: Launcher) -> Progress:
        """Keeps its text for the program, and registered memory in step."""
        call, printed = self._call, io.StringIO()
        try:
            with twins_in_step(call), contextlib.redirect_stdout(printed):
                return super().resume(launcher)
        finally:
            call.process.unprinted += printed.getvalue()

    def _may_have_been_helped(self) -> bool:
        process = self._call.process
        kinds = {each.kind for each in process.allocations.live.values()}
        is_exposed = bool(kinds - {Kind.DEVICE}) or len(self._call.program.processes) > 1
        return is_exposed or process.streams.clock.work_so_far != self._work_before

    def _take(self, finding: Finding, status: Status | None) -> None:
        """A place in no line of the user's, as in a library's kernel, gives way to the launch's."""
        call, message = self._call, finding.message
        locations = [each for each in finding.locations if each.line] or [call.location]
        if finding.kind == FindingKind.OUT_OF_BOUNDS:
            message += self._host_pointer_hint()
        if finding.kind == FindingKind.TIMEOUT:
            message = f"{call.program.overdue()}\n  With only the rest of that time, {message}"
        message += f"\n  In {call.name} at {call.location}."
        call.program.observer.report(Finding(finding.kind, finding.severity, locations, message))
        if finding.kind in _ENDLESS:
            call.program.is_stopped = True
        if status or finding.kind in _ENDLESS:
            call.process.fault = call.process.fault or status or Status.LAUNCH_FAILURE
            call.process.streams.abandon()

    def _host_pointer_hint(self) -> str:
        call = self._call
        for position in self._kernel.pointer_positions:
            address = int.from_bytes(self.request.args[position], "little")
            with contextlib.suppress(BadPointer, ConnectionError):
                if not call.process.allocations.around(address) and call.memory.read(address, 1):
                    number = position + 1
                    return f"\n  Argument {number} points to host memory, which no kernel reaches."
        return ""
