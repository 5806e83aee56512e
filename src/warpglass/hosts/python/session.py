"""What becomes of the launches that a framework makes: on which device, and in which mode."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from warpglass.devices import Device
from warpglass.driver.arguments import as_shape
from warpglass.driver.clock import Moment
from warpglass.driver.commands import KernelLaunch, Stream
from warpglass.driver.launching import Request
from warpglass.driver.observer import Observer, Outcome
from warpglass.driver.streams import Streams
from warpglass.hosts.python.binary import Argument, Binary
from warpglass.hosts.python.event_timing import EventTiming
from warpglass.hosts.python.patching import patched
from warpglass.results import Location
from warpglass.support.errors import LaunchError, is_own_failure

P = ParamSpec("P")
T = TypeVar("T")

turn = threading.RLock()
"""Held through a launch, since a framework has one driver for all threads."""

_LAST_DEFAULT_HANDLE = 2
BAD_VALUE = TypeError, ValueError, OverflowError, AttributeError
"""What converting an argument of the wrong kind raises, with a real GPU too."""

_sessions: list["Session"] = []


@contextmanager
def own_work(*scripts_errors: type[Exception]) -> Iterator[None]:
    """Around code that is ours alone, whose failure must count even if a script catches it."""
    try:
        yield
    except Exception as error:
        if is_own_failure(error) and not isinstance(error, scripts_errors):
            for session in _sessions:
                session.failure = error
        raise


@dataclass(eq=False)
class Session:
    """A framework's arrays and kernels outlive it, so their memory is not the session's."""

    device: Device
    observer: Observer
    record: Callable[[KernelLaunch], None] = lambda launch: None
    """Is given each launch once it has ended."""
    is_intercept: bool = True
    """Whether the code that launches is unaware of us, and expects its framework's errors."""
    is_dry_run: bool = False
    """Whether a check prints nothing, and leaves the arrays as they were."""
    is_repeat: bool = False
    """Whether its work repeats what a check around it has seen, and so writes nothing new."""
    failure: Exception | None = None

    def __post_init__(self) -> None:
        self.event_timing = EventTiming(self.observer)
        self.streams = Streams(self.device, self.observer, self.event_timing)
        self.streams_by_handle: dict[int, Stream] = {}
        self.has_used_gpu_memory = False
        """Whether it has had tensors on the GPU. From then on, no kernel takes the CPU's."""
        self.library_calls: set[str] = set()
        """The names of the work so far whose time is only estimated."""

    @property
    def is_timed(self) -> bool:
        return self.observer.is_timed or self.event_timing.is_on

    @contextmanager
    def active(self) -> Iterator["Session"]:
        with turn:
            _sessions.append(self)
        try:
            yield self
        finally:
            with turn:
                _sessions.remove(self)

    @own_work()
    def launch(
        self,
        binary: Binary,
        grid: Sequence[int],
        block: Sequence[int],
        arguments: Sequence[Argument],
        shared_mem: int,
        cooperative: bool,
        stream: Stream | None = None,
    ) -> Outcome:
        """Without a stream, the host has no way to wait for it later, and so waits now."""
        shapes = as_shape("grid", grid), as_shape("block", block)
        request = Request(*shapes, binary.values(arguments), self.device, shared_mem, cooperative)
        launch = KernelLaunch(binary.function(arguments), request, self.caller())
        with patched(binary.context, is_dry_run=self.is_dry_run):
            self.streams.run(launch, stream)
        if not stream:
            self.streams.host_waited(launch)
        self.observer.launch_count -= self.is_dry_run  # an autotuner's trials do not count
        self.record(launch)
        return launch.outcome

    def apart(self, kind: Callable[..., Observer]) -> "Session":
        """To time its work again, on a clock that no time of the host's reaches."""
        options = self.observer.options | {"advice": False}
        if self.observer.is_checked:  # which reports them, and goes on
            options["skip_bad_accesses"] = lambda finding: None
        return Session(self.device, kind(None, **options), is_repeat=self.observer.is_checked)

    def synchronize(self) -> None:
        with turn:
            self.streams.host_waited(self.streams.mark_all())

    def stream(self, handle: int) -> Stream:
        if handle > _LAST_DEFAULT_HANDLE and handle not in self.streams_by_handle:
            self.streams_by_handle[handle] = self.streams.create()
        return self.streams_by_handle.get(handle) or self.streams.legacy()

    def simulating(self) -> AbstractContextManager[None]:
        """Around whatever is not the host's own work."""
        return nullcontext()

    def caller(self) -> Location | None:
        """The line that launches, where a report needs it."""
        return None

    def now(self) -> Moment:
        """When the launches so far have ended."""
        with turn:
            moment = self.streams.mark_all().ended
        assert moment
        return moment


def reporting_findings(observer: Observer) -> Callable[[KernelLaunch], None]:
    """The `record` of a whole program."""

    def report(launch: KernelLaunch) -> None:
        for finding in launch.outcome.findings or ():
            observer.report(finding)

    return report


def innermost_session() -> Session | None:
    return _sessions[-1] if _sessions else None


def current_session() -> Session:
    if not (session := innermost_session()):
        raise LaunchError("This was made for Warpglass, so it works only inside wg.intercept().")
    return session


def in_turn(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def taking_turns(*args: P.args, **kwargs: P.kwargs) -> T:
        with turn, _sessions[0].simulating() if _sessions else nullcontext():
            return function(*args, **kwargs)

    return taking_turns
