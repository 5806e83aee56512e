"""A stream, and what it can be given to do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol, Self

from warpglass.driver.clock import Moment, Work
from warpglass.driver.footprints import Footprint
from warpglass.driver.functions import Function
from warpglass.driver.launching import Request
from warpglass.engine.plain_run import Status
from warpglass.engine.supervision import Deadlock, Slices
from warpglass.results import Finding, Location, ProfileData

_FIRST_PATIENCE = 4
"""Slices in a row that a kernel may poll in vain before other commands get their turn."""


class Progress(Enum):
    NONE = auto()
    POLLING = auto()
    """It has changed nothing and seems to wait, but may yet end by itself."""
    SOME = auto()
    """The command cannot go on, but may have changed what another waits for."""
    DONE = auto()


class Outcome(NamedTuple):
    """Of a launch. What the observer does not look for is None."""

    findings: list[Finding] | None = None
    profile: ProfileData | None = None
    number: int = 0
    """Among a program's launches, from 1."""
    footprint: Footprint | None = None
    trial: ProfileData | None = None
    """In place of a profile: it gives the launch a time on the clock, and is in no report."""


class Launcher(Protocol):
    """An observer, as a command sees it."""

    def start(
        self, function: Function, request: Request, place: Location | None
    ) -> Slices[Outcome]: ...


@dataclass(eq=False)
class Stream:
    gpu: int
    number: int
    """0 for the legacy default stream of each GPU, and then in the order of creation."""
    is_blocking: bool = True
    """Whether it takes turns with the legacy default stream."""
    priority: int = 0
    """The lower, the more urgent."""
    attributes: dict[int, bytes] = field(default_factory=dict)
    last: "Command | None" = None
    process: int = 0
    """The same for all the streams of a process, and for no other's."""

    def __post_init__(self) -> None:
        self.is_legacy = not self.number


class Command:
    """By itself it does nothing and takes no time, which is what recording an event needs."""

    work: Work | None = None
    seconds = 0.0
    """How long it would take by itself. With others it may last longer."""
    size = 0
    """The bytes that it moves."""
    place: Location | None = None
    """The line of a program that asked for it."""
    footprint: Footprint | None = None
    """The bytes that it uses, for a check."""
    in_graph = False
    gives_up = False
    """Once this is set, a kernel that can only wait is deadlocked."""

    stream: Stream
    number: int
    """In the order of submission."""
    submitted = started = 0.0
    ended: Moment | None = None
    last_work = (0.0, 0)
    """Once it has ended: when the latest work among it and all that it follows did, and how much
    had ended by then."""

    def __init__(self) -> None:
        self.after: list[Command] = []
        """Those that it directly follows, of any stream. Emptied once observers have heard."""
        self.on_end: list[Callable[[], None]] = []

    @property
    def gpu(self) -> int:
        return self.stream.gpu

    def using(self, footprint: Footprint | None, place: Location | None) -> Self:
        self.footprint, self.place = footprint, place
        return self

    def resume(self, launcher: Launcher) -> Progress:
        """Starts it, or goes on with it, as far as it can go."""
        return Progress.DONE

    def cancel(self) -> None:
        """It will not be resumed again."""


class Transfer(Command):
    """A copy or a fill. One from host to host has no `work`."""

    is_pageable = False
    """Whether its side on the host is memory that is not pinned."""
    peer: int | None = None
    """In a copy between two GPUs, the one that is not its stream's."""
    is_direct = False
    """Whether those two have peer access."""
    is_shared = False
    """Whether it uses pinned or managed memory."""

    def __init__(self, work: Work | None, size: int, move: Callable[[], None]) -> None:
        super().__init__()
        self.work, self.size, self._move = work, size, move

    def resume(self, launcher: Launcher) -> Progress:
        self._move()
        return Progress.DONE

    def cancel(self) -> None:
        self.work = self.footprint = None


class HostFunction(Command):
    """`start` has the host call it. The stream is held up until the host sets `has_returned`."""

    has_returned = False

    def __init__(self, start: Callable[["HostFunction"], None]) -> None:
        super().__init__()
        self._start: Callable[[HostFunction], None] | None = start

    def resume(self, launcher: Launcher) -> Progress:
        if start := self._start:
            self._start = None
            start(self)
        return Progress.DONE if self.has_returned else Progress.NONE


class KernelLaunch(Command):
    work = Work.KERNEL
    outcome = Outcome()
    has_paused = False
    """Whether it has had to wait for something outside itself."""

    def __init__(self, function: Function, request: Request, place: Location | None = None) -> None:
        super().__init__()
        self.function, self.request, self.place = function, request, place
        self._slices: Slices[Outcome] | None = None
        self._polling_slices, self._patience = 0, _FIRST_PATIENCE

    @property
    def timing(self) -> ProfileData | None:
        return self.outcome.profile or self.outcome.trial

    def resume(self, launcher: Launcher) -> Progress:
        memory = self.function.context.memory
        changes = memory.changes
        if self._slices is None:
            self._slices = launcher.start(self.function, self.request, self.place)
        try:
            status = next(self._slices)
            while not self._should_pause(status):
                is_deadlocked = status is Status.WAITING
                status = self._slices.throw(Deadlock()) if is_deadlocked else next(self._slices)
        except StopIteration as stop:
            self.outcome, self.footprint = stop.value, stop.value.footprint
            if self.footprint:
                self.outcome = self.outcome._replace(footprint=None)
            return Progress.DONE
        except KeyboardInterrupt as interrupt:  # it may have fallen between two slices
            self._slices.throw(interrupt)
            raise
        finally:
            if repeats := self.function.context.repeats:
                repeats.end_turn()
        has_changed = not self.has_paused or memory.changes != changes
        memory.switch_to_host()
        self.has_paused = True
        if has_changed:
            return Progress.SOME
        return Progress.POLLING if status is Status.POLLING else Progress.NONE

    def _should_pause(self, status: Status) -> bool:
        self._polling_slices = self._polling_slices + 1 if status is Status.POLLING else 0
        if is_long := self._polling_slices > self._patience:
            # Each pause restarts the search for a deadlock, which must get to its end some time.
            self._polling_slices, self._patience = 0, 2 * self._patience
        return (is_long or status is Status.WAITING) and not self.gives_up

    def cancel(self) -> None:
        if self._slices:
            self._slices.close()
