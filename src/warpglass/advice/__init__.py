"""What to change in a kernel. A rule suspects a cost, and says how to simulate without it."""

from warpglass.advice import arithmetic, atomics, banks, coalescing, launch_shape, spills, warps
from warpglass.advice.case import Case, Suspicion

LEAST_GAIN = 0.05
"""Less is not worth a change, and is within what a sample can be off by."""

_RULES = (
    coalescing.uncoalesced_access,
    banks.bank_conflicts,
    spills.spills,
    atomics.global_contention,
    atomics.shared_contention,
    warps.divergence,
    warps.barrier_imbalance,
    launch_shape.low_occupancy,
    launch_shape.unfilled_wave,
    arithmetic.double_precision,
    arithmetic.division,
    arithmetic.poor_packing,
)


def suspicions(case: Case) -> list[Suspicion]:
    """The most promising first."""
    found = filter(None, (rule(case) for rule in _RULES))
    worthwhile = (each for each in found if each.promise * case.running_share >= LEAST_GAIN)
    return sorted(worthwhile, key=lambda each: -each.promise)
