"""Words for barriers and warp-wide calls that not all of their threads take part in."""

from warpglass.checks.diagnosis.wording import Diagnosis, of_one_thread
from warpglass.checks.naming import Names
from warpglass.checks.problems import Problem, Report
from warpglass.checks.reachability import comes_only_after
from warpglass.checks.tables import Role
from warpglass.results import FindingKind


def divergence(report: Report, names: Names) -> Diagnosis | None:
    sites, checker = (report.other_site, report.site), names.checker
    meeting, elsewhere = locations = [names.location(site) for site in sites]
    is_skipped = report.problem == Problem.SKIPPED
    # An optimiser merges the write of an early return with the one after the barrier.
    if is_skipped and names.role(report.site) is not Role.BARRIER and not names.code.is_debug:
        return None
    pcs = (checker.sites[site].users_pc for site in sites)
    if is_skipped and not comes_only_after(names.code.program, *pcs):
        return None
    example = (
        f"{names.thread(report.block, report.other_thread)} waits at line {meeting.line}, while "
        f"{names.thread(report.block, report.thread)} "
        f"{'passes it by and goes on to' if is_skipped else 'waits at'} line {elsewhere.line}"
    )
    if names.role(report.other_site) is Role.BARRIER:
        kind, headline = FindingKind.BARRIER_DIVERGENCE, "barrier in divergent code"
        remedy = "Move the barrier out of the branch, so that every thread reaches the same one."
    else:
        kind, headline = FindingKind.WARP_MASK, "the mask names lanes that do not come"
        ballot = names.code.dialect.ballot
        remedy = f"Take the mask with {ballot} before the branch, or move the call out of it."
    causes: set[object] = {meeting} if is_skipped else {*locations}
    return Diagnosis(kind, headline, locations, example, remedy, report.count, causes)


def outside_own_mask(report: Report, names: Names) -> Diagnosis:
    if _is_beyond_32_bits(report, names):
        kind, headline = FindingKind.WARP_SIZE, "a mask of 32 lanes, in a wavefront of 64"
        example = f"is lane {report.thread % 64}, and its mask has no bit above 31"
        remedy = "Use ~0ull for all lanes, and keep masks in 64 bits."
    else:
        kind, headline = FindingKind.WARP_MASK, "a lane is outside its own mask"
        example = f"is not in the mask that it gives, {report.address % 2**32:#010x}"
        remedy = "Every lane that makes the call must be in its mask."
    return of_one_thread(kind, headline, example, remedy, report, names)


def _is_beyond_32_bits(report: Report, names: Names) -> bool:
    is_upper = report.thread % names.launch.geometry.warp_size >= 32
    return names.code.sources.language == "hip" and is_upper and not report.address % 2**32
