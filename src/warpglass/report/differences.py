"""What differs between two profiles, and what accounts for the difference in time."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from warpglass.report.units import capitalized, duration, listed, percent, ratio, shape
from warpglass.report.verdict import limit
from warpglass.report.vocabulary import ISSUING, Vocabulary
from warpglass.results import ProfileData

_RATES = "_rate", "_occupancy", "_utilization", "_packing"
_WORK = "_transactions", "_passes", "warp_instructions", "divergent_branches", "vliw_bundles"
_HEADLINE_KEYS = "chip.cores", "chip.clock_mhz", "dram.bandwidth_gb_per_s"
_NOTABLE = 0.1
"""The relative change from which a figure is worth a sentence."""
_MOST_COUNTS = 3
_MOST_KEYS = 6


def doubts(profiles: Sequence[ProfileData]) -> Iterator[str]:
    """What may move the times although neither the kernel nor the device has changed."""
    origins = [each.origin for each in profiles]
    for what, names in (
        ("compilers", [origin.compiler for origin in origins]),
        ("versions of Warpglass", [origin.warpglass for origin in origins]),
    ):
        if len(distinct := list(dict.fromkeys(names))) > 1:
            yield f"The profiles are from different {what}: {listed(distinct)}."


def pace(before: float, after: float) -> str:
    """How two times compare, as words to put between the runs' names."""
    if before == after:
        return "takes the same time as"
    times = ratio(max(before, after), min(before, after))
    if after < before:
        return f"is {times:.2f} times as fast as" if times >= 1.005 else "is barely faster than"
    if times >= 2:
        return f"takes {times:.2f} times as long as"
    return f"takes {100 * (times - 1):.{1 if times >= 1.001 else 4}f}% longer than"


def figure(name: str, value: float) -> str:
    return percent(value) if name.endswith(_RATES) else f"{value:,.0f}"


def time_alone(profile: ProfileData) -> dict[str, float]:
    """The seconds that each unit would need by itself, by the unit's name."""
    cycle = ratio(profile.seconds, profile.cycles)
    return {each.name: each.cycles * cycle for each in profile.resources}


def changes(before: ProfileData, after: ProfileData) -> Iterator[str]:
    """The differences between the two runs in what was run."""
    old, new = _setting(before), _setting(after)
    yield from (f"{name}: {old[name]} -> {new[name]}" for name in old if old[name] != new[name])
    if list(before.sources.values()) != list(after.sources.values()):
        yield "the source"
    yield from changed_keys(before, after)


def changed_keys(before: ProfileData, after: ProfileData) -> Iterator[str]:
    old_keys, new_keys = before.origin.device_keys, after.origin.device_keys
    keys = [*before.origin.overridden_keys, *after.origin.overridden_keys]
    if before.origin.device == after.origin.device:
        keys += [key for key in old_keys if key in new_keys and key != "validation"]
    else:
        keys += _HEADLINE_KEYS
    differing = [key for key in dict.fromkeys(keys) if _key(before, key) != _key(after, key)]
    for key in differing[:_MOST_KEYS]:
        yield f"{key}: {_key(before, key)} -> {_key(after, key)}"
    if len(differing) > _MOST_KEYS:
        yield f"{len(differing) - _MOST_KEYS} more of the device's keys"


def reasons(before: ProfileData, after: ProfileData) -> Iterator[str]:
    """Sentences on why the time changed, naming only figures that moved the same way."""
    if before.seconds == after.seconds:
        return
    fast, slow = sorted((before, after), key=lambda each: each.seconds)
    terms = Vocabulary(slow.origin.device_keys)
    old, new = (
        limit(each, Vocabulary(each.origin.device_keys)).bottleneck for each in (before, after)
    )
    yield f"The limit is still {old}." if old == new else f"The limit was {old}, and is now {new}."

    if unit := _most_slowed_unit(fast, slow):
        old, new = (duration(time_alone(each)[unit]) for each in (before, after))
        yield f"{capitalized(terms.unit(unit))} alone would need {new} instead of {old}."

    if before.origin.device != after.origin.device:
        return  # their warps and transactions are not the same things
    for name in _grown_counts(fast, slow)[:_MOST_COUNTS]:
        yield f"{_movement(name, before, after)}{_whereabouts(name, slow, slow is after)}."
    name = "achieved_occupancy"
    if 0 < slow.metrics.get(name, 0) < (1 - _NOTABLE) * fast.metrics.get(name, 0):
        yield f"{_movement(name, before, after)}."

    waits = {reason: _waited(slow, reason) - _waited(fast, reason) for reason in slow.stalls}
    waits.pop(ISSUING, None)
    if (reason := max(waits, key=waits.__getitem__, default=None)) and waits[reason] > 0:
        old, new = (duration(_waited(each, reason)) for each in (before, after))
        yield (
            f"All {terms.warps} together wait {new} instead of {old} for {terms.awaited(reason)}."
        )


def _setting(profile: ProfileData) -> dict[str, str]:
    launch, origin = profile.launch, profile.origin
    return {
        "kernel": launch.kernel,
        "device": origin.device,
        "options": " ".join(origin.options) or "none",
        "grid": shape(launch.grid, "block"),
        "block": shape(launch.block, "thread"),
        "shared memory": f"{launch.shared_bytes:,} bytes",
    }


def _key(profile: ProfileData, key: str) -> object:
    value = profile.origin.device_keys.get(key)
    return list(value) if isinstance(value, tuple) else value  # as it comes back from JSON


def _most_slowed_unit(fast: ProfileData, slow: ProfileData) -> str | None:
    quick, long = time_alone(fast), time_alone(slow)
    growth = {
        unit: seconds - quick[unit]
        for unit, seconds in long.items()
        if unit in quick and seconds >= _NOTABLE * slow.seconds
    }
    unit = max(growth, key=lambda unit: long[unit] * growth[unit], default=None)
    return unit if unit and growth[unit] >= _NOTABLE * (slow.seconds - fast.seconds) else None


def _grown_counts(fast: ProfileData, slow: ProfileData) -> list[str]:
    """The counts of work that are notably larger in the slower run, by how much."""
    growth = {
        name: count - fast.metrics[name]
        for name, count in slow.metrics.items()
        if name.endswith(_WORK) and "_ideal_" not in name and name in fast.metrics
    }
    notable = [name for name in growth if growth[name] > _NOTABLE * fast.metrics[name]]
    return sorted(notable, key=lambda name: -growth[name])


def _movement(name: str, before: ProfileData, after: ProfileData) -> str:
    old, new = before.metrics[name], after.metrics[name]
    verb = "rose" if new > old else "fell"
    return f"{name} {verb} from {figure(name, old)} to {figure(name, new)}"


def _whereabouts(name: str, profile: ProfileData, is_present: bool) -> str:
    for line in profile.lines:
        if line.line and line.metrics.get(name, 0) > profile.metrics[name] / 2:
            place = f"{PurePath(line.file).name}:{line.line}"
            return f"; most {'are' if is_present else 'were'} at {place}"
    return ""


def _waited(profile: ProfileData, reason: str) -> float:
    return profile.stalls.get(reason, 0) * ratio(profile.seconds, profile.cycles)
