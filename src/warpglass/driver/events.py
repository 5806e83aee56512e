"""Events: points in a stream that other streams and the host can wait for."""

from dataclasses import dataclass

from warpglass.driver.commands import Command
from warpglass.driver.graphs.capture import Position, forbid_event

DISABLE_TIMING, INTERPROCESS = 2, 4
"""Among its flags."""


@dataclass(eq=False)
class Event:
    gpu: int
    flags: int
    point: Command | Position | None = None
    """Where it was last recorded: in a stream, or in a capture."""

    @property
    def recorded(self) -> Command | None:
        """For whatever cannot take a captured event."""
        if isinstance(self.point, Position):
            forbid_event(self.point)
        return self.point

    @property
    def timed(self) -> Command | None:
        """As `recorded`, unless its timing is disabled."""
        recorded = self.recorded
        return None if self.flags & DISABLE_TIMING else recorded
