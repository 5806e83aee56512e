"""The times that a program measures, and a warning where they are no prediction."""

import warnings

from warpglass.driver.clock import Moment
from warpglass.driver.observer import Observer

_NOT_SIMULATED = (
    "The program reads clocks or events around a launch. They show how long simulating takes, "
    "which predicts nothing. Under `warpglass profile` they give the device's time."
)
_INCOMPLETE = "The program's clocks and events lack the launches that are not timed."


class Stopwatch:
    """Hears of the program's looks at its clocks, and warns if two enclose an untimed launch."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._untimed_launches: int | None = None

    def note_look(self) -> None:
        observer, before = self._observer, self._untimed_launches
        now = observer.clock.untimed_launches if observer.is_timed else observer.launch_count
        self._untimed_launches = now
        if before not in (None, now):
            _warn(observer)


def seconds_between(start: Moment, end: Moment, observer: Observer) -> float:
    """Of two events. With no work for the device between them, they time host code."""
    is_whole = start.untimed_launches == end.untimed_launches
    is_timed = observer.is_timed or (observer.times_events and is_whole)
    if not (is_timed and is_whole):
        _warn(observer)
    is_simulated = is_timed and start.work_so_far != end.work_so_far
    return end.simulated - start.simulated if is_simulated else end.real - start.real


def _warn(observer: Observer) -> None:
    warnings.warn(_INCOMPLETE if observer.is_timed else _NOT_SIMULATED, stacklevel=1)
