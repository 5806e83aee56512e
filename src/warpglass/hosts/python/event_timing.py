"""Gives PyTorch's events the device's time in every mode, for as long as a recorded one lives."""

from contextlib import suppress
from weakref import WeakSet

from warpglass.driver.events import Event
from warpglass.driver.functions import Function
from warpglass.driver.launching import Request
from warpglass.driver.observer import Observer, Outcome
from warpglass.engine.supervision import Slices
from warpglass.observers.trials import trial
from warpglass.results import Location
from warpglass.support.errors import KernelFault

_DISPATCH_SECONDS = 1e-3
"""Shorter host code is mostly PyTorch's way to our operators, which is far slower than to a GPU."""


class EventTiming:
    """Starts the observer's launches. In a run or a check, it first times each in a trial."""

    def __init__(self, observer: Observer) -> None:
        self._observer, self._events = observer, WeakSet[Event]()

    @property
    def is_on(self) -> bool:
        return bool(self._events)

    def add(self, recorded: Event) -> None:
        self._events.add(recorded)
        self._observer.times_events = True

    def run_host(self, seconds: float) -> None:
        """Between events, host code delays the device only in a profile, and if it is long."""
        clock = self._observer.clock
        if self.is_on and (seconds < _DISPATCH_SECONDS or not self._observer.is_timed):
            clock.note_reading(clock.reading + seconds)
        else:
            clock.run_host(seconds)

    def start(
        self, function: Function, request: Request, place: Location | None
    ) -> Slices[Outcome]:
        observer, timing = self._observer, None
        if self.is_on and not (observer.is_timed or function.context.is_dry_run):
            asked = observer.adjusted(request)._replace(skip_bad_accesses=lambda finding: None)
            with suppress(KernelFault):  # the launch itself reports what is wrong with it
                timing = trial(function, asked)
        outcome = yield from observer.start(function, request, place)
        return outcome._replace(trial=timing) if timing else outcome
