"""What a sweep yields, as plain data."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType

from warpglass.results import Metrics, Shape

SWEEP_FORMAT = 2
"""In format 1, every point with a time had a `spread`."""

Settings = dict[str, Any]
"""One point of a sweep: its macros, its device keys, "device" and "block"."""


class Outcome(Struct, frozen=True, kw_only=True):
    """A point's figures, or else its error."""

    seconds: float | None = None
    cycles: int | None = None
    spread: float | None = None
    """How far sampling may have moved the time, as a fraction of it, if a bound is known."""
    limit: str | None = None
    """What limits the kernel, in the report's words."""
    bottleneck: str | None = None
    """The same in a few words, such as 'DRAM bandwidth'."""
    metrics: Metrics = {}
    compiler: str | None = None
    error: str | None = None


class Row(Outcome, frozen=True, kw_only=True):
    settings: Settings
    grid: Shape


class SweepData(Struct, frozen=True, kw_only=True):
    format: int = SWEEP_FORMAT
    warpglass: str
    kernel: str
    points: list[Row]
    """The fastest first, and the failed ones last."""
    error: str | UnsetType = UNSET
    """Present if Warpglass or a worker failed, so that the ranking is incomplete."""
