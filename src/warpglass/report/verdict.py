"""What limits a kernel, in a sentence, and the remarks that qualify it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from warpglass.report.least_time import least_time
from warpglass.report.units import average, byte_size, counted, duration, percent, ratio, rounded
from warpglass.report.vocabulary import ISSUING, Vocabulary
from warpglass.results import ProfileData, Resource, Sample

_NEAR_PEAK = 0.65
"""A unit that is busy for this share of the time that blocks run is taken to be the limit."""
_UNEVEN = 1.5
"""The busiest unit's work over the average, from which it is worth a remark."""
_NOTABLE_SHARE = 0.1
_SPARSE_GRID = 0.7
"""The share of the chip's room for blocks below which the grid holds back occupancy."""

# Units that all cores share: what one is called, and why it would get more than the others.
_SHARED_UNITS = {
    "dram": ("DRAM channel", "the addresses crowd onto few channels (partition camping)"),
    "l2": ("L2 slice", "the accesses crowd onto few addresses or slices"),
}


class Limit(NamedTuple):
    bottleneck: str
    """In a few words, such as 'DRAM bandwidth'."""
    phrase: str
    """With its evidence, as it follows the time in a verdict."""


def time_of(cycles: float, profile: ProfileData) -> str:
    return duration(profile.seconds * ratio(cycles, profile.cycles))


def verdict(profile: ProfileData, terms: Vocabulary) -> str:
    phrase = limit(profile, terms).phrase
    return f"{duration(profile.seconds)} ({profile.cycles:,} cycles), {phrase}."


def remarks(profile: ProfileData, terms: Vocabulary) -> Iterator[str]:
    if sample := profile.sample:
        yield _estimate(sample, math.prod(profile.launch.grid), terms)

    launch_cycles = _launch_cycles(profile)
    if not _is_tiny(profile) and launch_cycles >= _NOTABLE_SHARE * profile.cycles:
        yield f"Of that time, {time_of(launch_cycles, profile)} is the fixed cost of any launch."

    yield from _distance_from_least(profile)

    if (stalled := _conflict_stall_cycles(profile)) >= _NOTABLE_SHARE * profile.cycles > 0:
        yield f"Bank conflicts keep the schedulers from issuing for {time_of(stalled, profile)}."

    blocks, cores = math.prod(profile.launch.grid), profile.origin.device_keys["chip.cores"]
    room = cores * profile.occupancy.blocks_per_core
    if blocks < cores:
        yield (
            f"The grid is too small: with {counted(blocks, terms.block)}, "
            f"{cores - blocks} of the {cores} {terms.cores} stay idle."
        )
    elif (crowded := _crowded(profile)) and not _is_tiny(profile):
        unit, cause = _one_of(crowded, terms)
        times = average(ratio(crowded.busiest_cycles, crowded.cycles))
        yield f"The busiest {unit} gets {times} times the average work: {cause}."
    elif blocks < _SPARSE_GRID * room and not (_saturated(profile) or _swaps_warps(profile)):
        yield (
            f"The grid is small: the chip has room for {room:,} {terms.blocks} at once and gets "
            f"{blocks:,}, so there are few {terms.warps} to hide latency."
        )


def _distance_from_least(profile: ProfileData) -> Iterator[str]:
    if not (least := least_time(profile)):
        return
    work = []
    if least.bytes:
        work.append(f"{byte_size(least.bytes)} of compulsory DRAM traffic")
    if least.flops:
        number, _, prefix = rounded(least.flops).partition(" ")
        work.append(f"{number} {prefix}FLOP")
    cycles = min(_launch_cycles(profile) + least.cycles, profile.cycles)
    if not work or not cycles:
        yield "It has no compulsory DRAM traffic and no FLOPs, so they set no least time."
        return
    yield (
        f"With its {' and '.join(work)}, it needs at least {time_of(cycles, profile)}, and takes "
        f"{profile.cycles / cycles:,.1f} times that."
    )


def _estimate(sample: Sample, blocks: int, terms: Vocabulary) -> str:
    source = (
        f"from {len(sample.blocks):,} of the {blocks:,} {terms.blocks} on {sample.cores} of the "
        f"{terms.cores}"
    )
    if sample.spread is not None:
        return f"Estimated, to within {percent(sample.spread)} of a full profile, {source}."
    doubt = (
        f"the {terms.blocks} may differ, and the work of only {percent(sample.seen / blocks)} of "
        "them was counted"
        if sample.seen < blocks
        else f"the work of all {terms.blocks} was counted, but the time depends on more than "
        "timing a sample can show"
    )
    return f"Estimated {source}. No bound is known: {doubt}. A full profile may be far from this."


def limit(profile: ProfileData, terms: Vocabulary) -> Limit:
    if _is_tiny(profile):
        launch = f"mostly the fixed {time_of(_launch_cycles(profile), profile)} of a launch"
        return Limit(launch, f"{launch}: there is too little work to time")
    near_peak = _NEAR_PEAK * running_cycles(profile)
    if top := _saturated(profile):
        share = percent(ratio(top.cycles, profile.cycles))
        return _limited_by(terms.unit(top.name), f", at {share} of peak")
    top = max(profile.resources, key=lambda resource: resource.busiest_cycles, default=None)
    if top and top.busiest_cycles >= near_peak:
        unit = f"{terms.unit(top.name)} on the busiest {_one_of(top, terms)[0]}"
        share = percent(ratio(top.busiest_cycles, profile.cycles))
        return _limited_by(unit, f", at {share} of its peak")
    dispatch_cycles = profile.origin.device_keys["chip.dispatch_cycles"]
    if math.prod(profile.launch.grid) * dispatch_cycles >= near_peak:
        return _limited_by(f"the rate at which {terms.blocks} are handed to {terms.cores}")
    return _latency(profile, terms)


def _limited_by(bottleneck: str, evidence: str = "") -> Limit:
    return Limit(bottleneck, f"limited by {bottleneck}{evidence}")


def _latency(profile: ProfileData, terms: Vocabulary) -> Limit:
    waits = {reason: cycles for reason, cycles in profile.stalls.items() if reason != ISSUING}
    if not any(waits.values()):
        return Limit("none", "with no unit near its peak")
    reason = max(waits, key=waits.__getitem__)
    share = percent(ratio(waits[reason], sum(profile.stalls.values())))
    return _limited_by(
        "latency",
        f": no unit is near its peak, and {terms.warps} spend {share} of their time waiting for "
        f"{terms.awaited(reason)}",
    )


def _one_of(resource: Resource, terms: Vocabulary) -> tuple[str, str]:
    """What the unit behind `busiest_cycles` is called, and why it would get more than others."""
    if resource.name in _SHARED_UNITS:
        return _SHARED_UNITS[resource.name]
    if resource.kind == "compute":
        return "scheduler", f"the grid is small, or its {terms.warps} differ in length"
    return terms.core, f"the grid is small, or its {terms.blocks} differ in length"


def _saturated(profile: ProfileData) -> Resource | None:
    """The most used kind of unit, if it is near its peak all over the chip."""
    top = max(profile.resources, key=lambda resource: resource.cycles, default=None)
    return top if top and top.cycles >= _NEAR_PEAK * running_cycles(profile) else None


def _crowded(profile: ProfileData) -> Resource | None:
    """The unit whose uneven load matters most, if any does."""
    uneven = [
        resource
        for resource in profile.resources
        if resource.busiest_cycles >= _UNEVEN * resource.cycles
        and resource.busiest_cycles >= _NEAR_PEAK / 2 * running_cycles(profile)
    ]
    return max(uneven, key=lambda resource: resource.busiest_cycles, default=None)


def _conflict_stall_cycles(profile: ProfileData) -> float:
    """The cycles for which bank conflicts hold the average scheduler. They count as issue."""
    keys, metrics = profile.origin.device_keys, profile.metrics
    if not keys.get("shared.conflicts_stall_issue"):
        return 0
    extra_passes = sum(
        metrics.get(f"{kind}_passes", 0) - metrics.get(f"{kind}_ideal_passes", 0)
        for kind in ("shared_load", "shared_store")
    )
    schedulers = keys["chip.cores"] * keys.get("core.schedulers", 1)
    return ratio(extra_passes * keys.get("shared.pass_cycles", 1), schedulers)


def _swaps_warps(profile: ProfileData) -> bool:
    """Whether warps share a few hardware threads, so that more blocks hide no latency."""
    return bool(profile.origin.device_keys.get("core.hardware_threads"))


def _launch_cycles(profile: ProfileData) -> int:
    return int(profile.origin.device_keys["chip.launch_cycles"])


def running_cycles(profile: ProfileData) -> int:
    return profile.cycles - _launch_cycles(profile)


def _is_tiny(profile: ProfileData) -> bool:
    return _launch_cycles(profile) > running_cycles(profile)
