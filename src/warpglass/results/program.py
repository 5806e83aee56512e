"""What the profile of a whole program yields. Every view of a program is drawn from this."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Annotated

from msgspec import Meta, Struct

from warpglass.results.findings import Finding, Location
from warpglass.results.profile import PROFILE_FORMAT, Metrics, ProfileData, Shape, Stalls

Index = Annotated[int, Meta(ge=0)]


class Activity(StrEnum):
    KERNEL = auto()
    UNTIMED_KERNEL = auto()
    """A launch that only ran. It takes no time."""
    TO_DEVICE = auto()
    TO_HOST = auto()
    ON_DEVICE = auto()
    PEER = auto()
    MIGRATION = auto()
    """Pages of managed memory move to where they are used."""
    FILL = auto()
    LIBRARY = auto()
    """A library's work. Its time is estimated, and not simulated."""
    WAIT = auto()
    """The host waits for the GPU."""

    @property
    def is_hosts(self) -> bool:
        return self is Activity.WAIT

    @property
    def is_transfer(self) -> bool:
        computing = Activity.KERNEL, Activity.UNTIMED_KERNEL, Activity.LIBRARY
        return not self.is_hosts and self not in computing

    @property
    def crosses_host_link(self) -> bool:
        return self in (Activity.TO_DEVICE, Activity.TO_HOST)


class Span(Struct, omit_defaults=True, gc=False):
    """A stretch of the timeline, in seconds since the program started."""

    activity: Activity
    start: float
    end: float
    process: Index = 0
    gpu: Index = 0
    stream: Index = 0
    location: Location | None = None
    launch: Index = 0
    """Of a kernel: its number among all launches, from 1."""
    kernel_index: Index = 0
    bytes: Index = 0
    is_pageable: bool = False
    is_page_fault: bool = False
    """Of a migration that is no prefetch."""
    in_graph: bool = False
    call: str = ""
    """Of a library's work: its name."""

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Timeline(Struct, frozen=True):
    seconds: float
    """From the program's first CUDA call to its last."""
    spans: list[Span]


class TimedLaunch(Struct):
    kernel: str
    location: Location
    grid: Shape
    block: Shape
    cycles: int
    seconds: float
    sampled: bool
    metrics: Metrics
    stalls: Stalls = {}
    number: Index = 0
    """Among all launches, timed or not, from 1."""
    kernel_index: Index = 0
    spread: float | None = None
    """As that of its profile."""


def joint_spread(launches: Sequence[TimedLaunch]) -> float | None:
    """That of the sum of their times. It has a bound only if each of them has one."""
    estimates = [each for each in launches if each.sampled]
    if any(each.spread is None for each in estimates):
        return None
    doubtful = sum(each.seconds * (each.spread or 0) for each in estimates)
    return doubtful and doubtful / sum(each.seconds for each in launches)


class KernelSummary(Struct):
    name: str
    file: str = ""
    launch_count: Index = 0
    timed_count: Index = 0
    seconds: float = 0.0
    """Of its timed launches together."""
    longest_launch: Index = 0
    """The number of the launch that `profile` is of."""
    profile: ProfileData | None = None
    language: str = ""


class Transfers(Struct):
    """All the copies of one direction, or all the memsets."""

    count: int = 0
    bytes: int = 0
    seconds: float = 0.0


class LibraryCalls(Struct):
    """All those of one name. Their time is estimated from their bytes and FLOPs."""

    count: Index = 0
    bytes: Index = 0
    flops: float = 0.0
    seconds: float = 0.0


class Selection(Struct, frozen=True):
    """Which of a program's launches are chosen."""

    kernel_name: str | None = None
    """A regular expression, to be found in the name."""
    launch_skip: Index = 0
    launch_count: Index | None = None
    first_launches: bool = False
    kill: bool = False


class ProgramAdvice(Struct, frozen=True):
    """One thing to change in the host code. A program lists the most time at stake first."""

    kind: str
    location: Location | None
    message: str
    evidence: str
    remedy: str
    seconds: float
    """The most that mending it could save."""


class Invocation(Struct, frozen=True):
    """How the program was started. A command has no files, and all its words are arguments."""

    files: tuple[str, ...]
    options: tuple[str, ...]
    arguments: tuple[str, ...]
    gpus: Annotated[int, Meta(ge=1)]


class ProgramData(Struct, frozen=True, kw_only=True):
    format: int = PROFILE_FORMAT
    program: str
    device: str
    status: int
    error: str | None = None
    findings: list[Finding]
    launches: list[TimedLaunch]
    transfers: dict[Activity, Transfers]
    kernels: list[KernelSummary] = []
    """In the order of their first launches."""
    library_calls: dict[str, LibraryCalls] = {}
    timeline: Timeline | None = None
    advice: list[ProgramAdvice] = []
    selection: Selection = Selection()
    cold_caches: bool = False
    sample: bool = False
    """Whether estimates were asked for. A small launch is timed whole even so."""
    was_killed: bool = False
    """Whether it was stopped once the chosen launches were timed."""
    invocation: Invocation | None = None
    shown_kernels: str | None = None
    """A regular expression, in a view of a saved profile that leaves out the other kernels."""
    reused_launches: Index = 0
    """How many repeated an earlier one, and did not have to run."""
    reused_times: Index = 0
    """How many more ran, but did not have to be timed."""

    @property
    def is_opencl(self) -> bool:
        return {each.language for each in self.kernels} == {"opencl"}

    @property
    def has_python_kernels(self) -> bool:
        """Numba's or Triton's."""
        files = self.invocation.files if self.invocation else [self.program]
        names = *files, *(each.file for each in self.kernels)
        return not self.is_opencl and any(each.endswith(".py") for each in names)

    @property
    def launch_count(self) -> int:
        return sum(each.launch_count for each in self.kernels)

    @property
    def untimed_count(self) -> int:
        return self.launch_count - len(self.launches)

    @property
    def kernel_seconds(self) -> float:
        """The sum over the timed launches, each with the chip to itself."""
        return sum(each.seconds for each in self.kernels)

    @property
    def sampled(self) -> bool:
        """Whether `kernel_seconds` is an estimate."""
        return any(each.sampled for each in self.launches)

    @property
    def spread(self) -> float | None:
        """Of `kernel_seconds`."""
        return joint_spread(self.launches)

    @property
    def transfer_seconds(self) -> float:
        return sum(each.seconds for each in self.transfers.values())

    @property
    def library_seconds(self) -> float:
        return sum(each.seconds for each in self.library_calls.values())

    @property
    def compute_seconds(self) -> float:
        return self.kernel_seconds + self.library_seconds

    @property
    def gpu_seconds(self) -> float:
        """The sum over all its timed work, each piece as if alone."""
        return self.compute_seconds + self.transfer_seconds

    @property
    def ranked_kernels(self) -> list[tuple[int, KernelSummary]]:
        """With their indices, the most time first."""
        return sorted(enumerate(self.kernels), key=lambda entry: -entry[1].seconds)

    @property
    def costliest(self) -> ProfileData | None:
        """The longest launch of the kernel with the most time."""
        return next((each.profile for _, each in self.ranked_kernels), None)
