"""One call of the program's, and what is common to answering any."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager

from warpglass.driver.commands import Command, Stream
from warpglass.driver.conventions import Conventions
from warpglass.driver.program_context import ProgramContext
from warpglass.driver.status import Failure, Status
from warpglass.hosts.cuda_runtime.exports import Export
from warpglass.hosts.cuda_runtime.program import Program, ThreadState
from warpglass.hosts.process.deferred import Again
from warpglass.hosts.process.memory import BadPointer
from warpglass.hosts.process.signatures import accepts
from warpglass.hosts.process.threads import IDLE, HostThread, Message
from warpglass.results import Finding, FindingKind, Location

_LEGACY_STREAM, _THREADS_STREAM = 1, 2


class _Failures:
    """Passes on a failure inside it. Every call has one, so a generator would be too slow."""

    def __init__(self, on_failure: Callable[[Failure], None]) -> None:
        self._on_failure = on_failure

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, BadPointer):
            error = Failure(Status.INVALID_VALUE, str(error), FindingKind.BAD_POINTER)
        if isinstance(error, Failure):
            self._on_failure(error)
        return isinstance(error, Failure)


class Call:
    name = ""
    """For messages."""
    caller = 0
    """A return address that tells its line better than its own do."""
    awaited: Command | None = None
    again: Again | None = None
    """Set by a routine call that would succeed again, so that its repeats can be deferred."""
    _afterwards: Callable[[], None] | None = None
    _result = 0
    _survives_faults = _is_per_thread = _has_returned = False
    _is_routine = True

    def __init__(
        self, program: Program, thread: HostThread, state: ThreadState, message: Message
    ) -> None:
        self.program, self.thread, self.state, self._message = program, thread, state, message
        self.memory, self.device = thread.memory, program.settings.device
        if thread.pid not in program.processes:
            raise ConnectionResetError
        self.process = program.processes[thread.pid]
        self.process.caller, self.is_idle = thread, message.number == IDLE

    @functools.cached_property
    def location(self) -> Location:
        return self.process.lines.locate(
            (self.caller, *self._message.trace), self._message.python_line
        )

    @property
    def version(self) -> tuple[int, int]:
        """Of the runtime that the program was built with. Its library tells only the major one."""
        major, minor = self.program.toolkit.version
        return (major, minor) if self._message.version in (0, major) else (self._message.version, 0)

    @property
    def conventions(self) -> Conventions:
        return self.process.platform.conventions

    @property
    def context(self) -> ProgramContext:
        """On the thread's current GPU."""
        platform = self.process.platform
        return platform.contexts[platform.gpu(self.state.ordinal)]

    def start(self, export: Export) -> None:
        self.name, self._survives_faults = export.name, export.survives_faults
        self._is_per_thread, self._is_routine = export.is_per_thread, export.is_routine
        with self.returning_failures():
            self.enter(export)
            if not export.survives_faults:
                self.fail_after_fault()
            arguments = export.unpack(self._message.arguments)
            for position, name, kind in export.restricted:
                if not accepts(kind, value := arguments[position]):
                    raise Failure(Status.INVALID_VALUE, f"cannot take {value} as its {name}")
            self._result = export.handler(self, *arguments) or self._result

    def enter(self, export: Export) -> None:
        """The runtime starts the driver, and takes a context, when it first needs them."""
        self.process.is_initialized |= not export.name.startswith("__")
        if not (export.survives_faults or self.state.contexts):
            self.use_primary_context(0)

    def use_primary_context(self, ordinal: int) -> None:
        self.process.platform.gpu(ordinal)
        context = self.process.contexts[ordinal]
        context.references += not context.is_held_by_runtime
        context.is_held_by_runtime, self.state.contexts[-1:] = True, [context]

    def own(self, key: int) -> int:
        """The current context takes an allocation or a handle with it when it is destroyed."""
        thing = self.process.allocations.live.get(key) or self.process.handles[key]
        self.state.contexts[-1].made[key] = thing
        return key

    def answer(self, result: int) -> None:
        """To a message that is no call of the program's."""
        self._result = result

    def finish(self, guard: Callable[["Call"], None]) -> None:
        """Once what it awaits has ended. `guard` is called before any memory is freed."""
        if awaited := self.awaited:
            self.process.streams.host_waited(awaited)
        guard(self)
        if awaited:
            self.print_for_kernels()
        if awaited and (self.process.fault or self._afterwards):
            with self.returning_failures():
                if not self._survives_faults:
                    self.fail_after_fault()
                if self._afterwards:
                    self._afterwards()
        self._has_returned, process = True, self.process
        self.thread.has_no_error = process.is_initialized and not (
            process.fault or self.state.last_error
        )
        if deferred := process.deferred:
            if not (self._is_routine and self.thread.has_no_error and process.is_calm):
                deferred.forget()
            elif self.again and not self._result:
                deferred.note(self.thread, self._message.whole, self.again, process.is_private)
        self.again = None  # it may refer to this call, which only the collector would then free
        self.thread.finish(self._result)

    def returning_failures(self) -> AbstractContextManager[None]:
        return _Failures(self._fail)

    def fail_after_fault(self) -> None:
        if self.process.fault:
            self.process.is_fault_known = True
            self.print_for_kernels()
            raise Failure(self.process.fault)

    def report(self, kind: FindingKind, severity: str, headline: str, details: str = "") -> None:
        message = headline + self.program.lines.quote(self.location) + details
        self.program.observer.report(Finding(kind, severity, [self.location], message))

    def stream(self, handle: int, can_be_captured: bool = False) -> Stream:
        """For a call that gives it work, or waits for it."""
        self._refuse_in_host_function()
        stream, captures = self.stream_behind(handle), self.process.platform.captures
        captures.check_use(stream)
        if not can_be_captured:
            captures.forbid_in(stream)
        return stream

    def stream_behind(self, handle: int) -> Stream:
        if handle > _THREADS_STREAM:
            return self.process.behind(handle, Stream)
        context, own = self.context, self.state.own_streams
        if handle == _LEGACY_STREAM or not (handle or self._is_per_thread):
            return self.process.streams.legacy(context.gpu)
        if context not in own:
            own[context] = self.process.streams.create(context.gpu)
        return own[context]

    def wait(self, command: Command | None, then: Callable[[], None] | None = None) -> None:
        """The call returns only when the command has ended; without one, when its GPU is idle."""
        self._refuse_in_host_function()
        self.awaited = command or self.process.streams.mark_all(self.context.gpu)
        self._afterwards = then

    def print_for_kernels(self) -> None:
        text, self.process.unprinted = self.process.unprinted, ""
        if text:
            self.thread.print(text.encode())

    def string(self, text: str) -> int:
        """Its address in the program, where it stays."""
        return self.constant(text.encode())

    def constant(self, content: bytes) -> int:
        if content not in self.process.constants:
            self.process.constants[content] = self.thread.new_string(content)
        return self.process.constants[content]

    def error_name(self, status: int) -> str:
        return self.program.declarations.names("cudaError").get(status, "unrecognized error code")

    def status_to_give(self, status: Status) -> int:
        self.state.last_error = status
        return status

    def _refuse_in_host_function(self) -> None:
        if self.state.host_function:
            raise Failure(Status.NOT_PERMITTED, "is made by a host function, which CUDA forbids")

    def _fail(self, failure: Failure) -> None:
        """A copy that was queued, or is a graph's node, can fail after its call has returned."""
        if not self._has_returned:
            self._result = self.status_to_give(failure.status)
        if failure.reason:
            severity = "error" if failure.kind else "warning"
            outcome = f"\n  It gives {self.error_name(self._result)}." * (not self._has_returned)
            headline = f"{self.name} {failure.reason.removesuffix('.')}"
            self.report(failure.kind or FindingKind.FAILED_CALL, severity, headline, outcome)
