"""What a timed launch yields. Every view is drawn from this."""

from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from warpglass.results.detail import Detail, Positive
from warpglass.results.findings import LineNumber, Location

PROFILE_FORMAT = 2
"""Of a launch's profile and of a program's. In format 1, every estimate had a `spread`."""

Metrics = dict[str, int | float]
"""A figure that is not modelled, or has no meaning for the run, is absent."""

Stalls = dict[str, int]
"""Warp-cycles by reason."""

Shape = tuple[int, int, int]


class Line(Struct, frozen=True):
    """What one source line did."""

    file: str
    line: LineNumber
    metrics: Metrics
    stalls: Stalls
    """Spent on this line. Over all lines they sum to the profile's."""
    caused_stalls: Stalls
    """Spent anywhere waiting for a result of this line."""


class Advice(Struct, frozen=True):
    """One thing to change. A profile lists the largest gain first."""

    kind: str
    location: Location
    """Its line is 0 where the whole launch is meant."""
    message: str
    """What is wrong, in a sentence."""
    evidence: str = ""
    remedy: str = ""
    gain: float = 0
    """The share of the time that went away when the launch was simulated without this cost."""


class Limiter(StrEnum):
    """What keeps one more block off a core."""

    WARPS = auto()
    REGISTERS = auto()
    SCALAR_REGISTERS = auto()
    SHARED_MEM = auto()
    BLOCKS = auto()

    __repr__ = str.__repr__


class Occupancy(Struct, frozen=True):
    blocks_per_core: int
    warps_per_core: int
    fraction: float
    limiter: Limiter


class Resource(Struct, frozen=True):
    """How long a unit would need if nothing else ever held it up."""

    name: str
    """'issue', a pipe's name, 'load_store', 'core_port', 'l2', 'dram', or a link's."""
    kind: str
    """'compute' or 'memory'."""
    cycles: float
    """With its work spread evenly over the chip."""
    busiest_cycles: float
    """For the one scheduler, core, slice or channel that got the most."""


class BlockTimes(Struct, frozen=True):
    """Columns with a row per timed block, in launch order."""

    core: list[int]
    start: list[int]
    end: list[int]


class Sample(Struct, frozen=True):
    """What an estimate was made from."""

    cores: int
    blocks: list[int]
    """The number, in launch order, of each timed block."""
    spread: float | None
    """How far the time may be from a full profile's, as a fraction of it, if a bound is known."""
    seen: int = 0
    """How many blocks were looked at, with or without timing."""


class LaunchConfig(Struct, frozen=True):
    kernel: str
    signature: str
    grid: tuple[Positive, Positive, Positive]
    block: tuple[Positive, Positive, Positive]
    shared_bytes: int
    """Per block, static and dynamic."""
    registers_from: str
    """Where `registers_per_thread` is from: 'compiler', 'estimate' or 'user'."""


class Origin(Struct, frozen=True):
    """What made a profile."""

    warpglass: str
    compiler: str
    options: tuple[str, ...]
    device: str
    device_keys: dict[str, Any]
    """Every key of the device, such as 'title', 'validation' and 'dram.latency_cycles'."""
    overridden_keys: tuple[str, ...] = ()


class ProfileData(Struct, frozen=True, kw_only=True):
    format: int = PROFILE_FORMAT
    origin: Origin
    launch: LaunchConfig
    cycles: int
    seconds: float
    sampled: bool
    metrics: Metrics
    stalls: Stalls
    occupancy: Occupancy
    resources: list[Resource]
    advice: list[Advice]
    lines: list[Line]
    sources: dict[str, str]
    """The text of each file in `lines` that could be read."""
    blocks: BlockTimes
    sample: Sample | None = None
    detail: Detail | None = None
    is_advised: bool = False
    """Whether advice was sought, so that none means that none was found."""
    starts_warm: bool | None = False
    """Whether L2 held what earlier launches had left in it. None if that was not recorded."""

    @property
    def spread(self) -> float | None:
        """As that of a `Sample`, and 0 for a full profile."""
        return self.sample.spread if self.sample else 0.0
