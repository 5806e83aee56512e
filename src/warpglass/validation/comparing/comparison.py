"""Compares saved profiles with a table of measurements, and says what makes that unfair."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from warpglass.api.profile import read_saved
from warpglass.devices import CLOCK_KEY
from warpglass.results import Shape
from warpglass.results.program import ProgramData
from warpglass.support.errors import Error
from warpglass.validation.comparing import flopbench, nsight_export
from warpglass.validation.comparing.errors import (
    CLOSE,
    GroupError,
    KernelError,
    group_errors,
    kernel_errors,
)
from warpglass.validation.comparing.launches import Measured, Simulated, timed_launches
from warpglass.validation.comparing.matching import Matching, matched, readable_name
from warpglass.validation.comparing.tables import read_text
from warpglass.validation.points import Point, Quantity, Target
from warpglass.validation.scoring import Score, scores_of

_CLOCK_TOLERANCE = 0.05
_TIME = Quantity("Kernel time", "us", Target(worst_error=CLOSE))


class Unmatched(Struct, frozen=True):
    """Launches that only one side has."""

    program: str
    kernel: str
    grid: Shape | None
    block: Shape | None
    is_measured: bool
    launches: int


class Comparison(Struct):
    kernels: list[KernelError] = []
    groups: list[GroupError] = []
    unmatched: list[Unmatched] = []
    warnings: list[str] = []

    def scores(self) -> list[Score]:
        """For a plot."""
        return scores_of(
            Point(_TIME, k.device, k.kernel, 1e6 * k.measured_seconds, 1e6 * k.predicted_seconds)
            for k in sorted(self.kernels, key=lambda each: each.device)
        )


def compare(profiles: Sequence[Path], measurements: Path) -> Comparison:
    text = read_text(measurements)
    table, export = flopbench.read_table(text), nsight_export.measured_launches(text)
    if not (table or export):
        raise Error(
            f"{measurements} holds no launch with a duration and its unit. To measure some: "
            "ncu --csv --log-file measured.csv PROGRAM"
        )
    if export and len(profiles) > 1:
        raise Error(f"{measurements} is of one run, so give one profile with it.")
    comparison = Comparison()
    for path in profiles:
        saved = read_saved(path)
        if not (launches := timed_launches(saved)):
            raise Error(f"{path} holds no timed launch.")
        whole = saved if isinstance(saved, ProgramData) else None
        if whole and (left_out := len(whole.launches) - len(launches)):
            comparison.warnings.append(
                f"{path} has no report on the kernels of {left_out:,} of its timed launches, so "
                "those count as only measured. Profile it again."
            )
        program, measured = "", export
        if table:
            program, measured = flopbench.program_of(table, str(path), whole, launches)
        matching = matched(launches, measured)
        comparison.kernels += kernel_errors(program, matching.pairs)
        comparison.unmatched += _unmatched(program, matching)
        comparison.warnings += (f"{path} {each}" for each in _unfairness(matching.pairs))
    comparison.kernels.sort(key=lambda each: -abs(each.error))
    comparison.groups = group_errors(comparison.kernels) if comparison.kernels else []
    return comparison


def _unmatched(program: str, matching: Matching) -> list[Unmatched]:
    counts: Counter[tuple[str, Shape | None, Shape | None, bool]] = Counter()
    for ours in matching.only_simulated:
        counts[ours.profile.launch.kernel, ours.grid, ours.block, False] += 1
    for theirs in matching.only_measured:
        counts[readable_name(theirs.kernel), theirs.grid, theirs.block, True] += 1
    return [Unmatched(program, *launch, count) for launch, count in counts.items()]


def _unfairness(pairs: list[tuple[Simulated, Measured]]) -> Iterator[str]:
    """Each completes a sentence that starts with the profile's file."""
    if not pairs:
        return
    origin, capability = pairs[0][0].profile.origin, pairs[0][1].capability
    if capability and capability != origin.device_keys["chip.compute_capability"]:
        yield f"is of {origin.device}, and the measured card is an sm_{capability}."
    if starts := {ours.profile.starts_warm for ours, _ in pairs} - {False}:
        has = "has" if True in starts else "may have"
        yield f"{has} warm caches, which Nsight Compute empties by default. Add --cold-caches."
    clock, base = origin.device_keys[CLOCK_KEY], origin.device_keys.get("chip.base_clock_mhz")
    # A short launch's clock reads low, since its duration includes its start.
    measured = max((theirs for _, theirs in pairs), key=lambda each: each.seconds).clock_mhz
    if measured and abs(measured / clock - 1) > _CLOCK_TOLERANCE:
        yield (
            f"is at {clock:.0f} MHz, and the card ran at {measured:.0f}. "
            f"Use --set {CLOCK_KEY}={measured:.0f}, without --clock."
        )
    elif not measured and base and CLOCK_KEY not in origin.overridden_keys:
        yield "is at the boost clock, and Nsight Compute locks the base clock. Add --clock base."
