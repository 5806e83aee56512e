"""Simulated time, in seconds: when the host makes its calls, and when commands start and end.

The host's own time is measured, and so differs from run to run. To keep that noise out of the
device's times, short stretches of host code do not delay commands. They only make the host's
clocks run ahead, by `_lead`, until they add up to enough to matter.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from warpglass.driver.reservations import Reservations, Shares

_NOTABLE_HOST_SECONDS = 250e-6


class Work(Enum):
    KERNEL = auto()
    TO_DEVICE = auto()
    TO_HOST = auto()
    ON_DEVICE = auto()
    PEER = auto()
    FILL = auto()
    MIGRATION = auto()
    LIBRARY = auto()


class Phase(NamedTuple):
    """A part of a command, as it would go if nothing else used the hardware."""

    seconds: float
    needs: Shares


class Moment(NamedTuple):
    simulated: float
    real: float
    """What the host's clocks showed."""
    work_so_far: int
    """How many kernels, copies and fills had ended."""
    untimed_launches: int


class Clock:
    """There is one for all the processes, threads and GPUs of a program."""

    def __init__(self) -> None:
        self.host = 0.0
        """When the present thread makes its call."""
        self.work_so_far = self.untimed_launches = 0
        self.lateness = 0.0
        """In real time, how long after its call a deferred command runs."""
        self._reservations = Reservations()
        self._other_threads = self._device_end = 0.0
        """The latest time of each."""
        self._lead = self._lead_since_event = self._lead_while_busy = 0.0
        self._lead_before_work = 0.0
        """The part of `_lead_since_event` that the device's present work came after."""

    @property
    def latest(self) -> float:
        """The time of the thread that is farthest on."""
        return max(self.host, self._other_threads)

    @property
    def reading(self) -> float:
        """What the host's clocks show."""
        return self.latest + self._lead

    def schedule(self, phases: Sequence[Phase], ready: float) -> tuple[float, float]:
        """A command's start and end. It starts no sooner than its last phase makes necessary."""
        start = end = ready
        so_far = 0.0
        for phase in phases:
            start, end = self._reservations.reserve(end, *phase)
            start, so_far = max(start - so_far, ready), so_far + phase.seconds
        self._device_end = max(self._device_end, end)
        self._lead_before_work = max(self._lead_since_event - self._lead_while_busy, 0)
        if phases:
            self._reservations.forget_before(self.host)
        return start, end

    def switch_thread(self, time: float) -> None:
        self._other_threads, self.host = self.latest, time

    def run_host(self, seconds: float) -> None:
        """The present thread has spent this long in its own code."""
        self._lead += seconds
        self._lead_since_event += seconds
        busy = self._device_end - self.host
        self._lead_while_busy += min(seconds, max(busy - self._lead_while_busy, 0))
        if self._lead_since_event >= _NOTABLE_HOST_SECONDS:
            if self._lead_since_event - self._lead_before_work >= busy:
                self._lead_before_work = 0.0  # no wait is left for it to shorten
            delay = self._lead_since_event - self._lead_before_work
            self.host += delay
            self._lead -= delay
            self._lead_since_event -= delay
            self._lead_while_busy = max(self._lead_while_busy - delay, 0)

    def note_reading(self, seconds: float) -> None:
        """The program has seen this time, so its clocks must never show less."""
        self._lead += max(seconds - self.reading, 0)

    def note_event(self) -> None:
        """The host code so far must not be counted between this event and the next."""
        self._lead_since_event = self._lead_before_work = 0.0

    def wait_until(self, end: float) -> None:
        """Host code that ran beside the device shortens the wait."""
        hidden = self._lead_while_busy and min(self._lead_while_busy, max(end - self.latest, 0))
        self._lead -= hidden
        self._lead_while_busy = (self._lead_while_busy - hidden) * (end < self._device_end)
        self._lead_since_event = max(self._lead_since_event - hidden, self._lead_before_work)
        self.host = max(self.host, end)
