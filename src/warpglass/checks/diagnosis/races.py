"""Words for races, and for breaches of the memory model."""

from dataclasses import replace

from warpglass.checks.diagnosis.wording import Diagnosis, verb_of
from warpglass.checks.naming import Names
from warpglass.checks.problems import Distance, Problem, Report
from warpglass.checks.tables import Role
from warpglass.ir.effects import is_pure
from warpglass.ir.instructions import Space
from warpglass.results import FindingKind, Location

_UNORDERED = "with nothing to order the two"
_UNRELEASED = (
    "volatile data in {} is published with no fence",
    "after a flag or an atomic that the writer set with no fence before it",
    "The flag can be seen before the data. Put {fence} between the data and the flag, and again "
    "after the read of the flag.",
)
BREACHES = {
    Problem.MISSING_ACQUIRE: (
        "{} is read with no acquire fence",
        "after a flag or an atomic that hands it over, but with no fence of the reader's own",
        "The read may get an old value. Put {fence} after the read of the flag or the atomic.",
    ),
    Problem.NARROW_SCOPE: (
        "race on {}, between atomics of block scope",
        "but an access of block scope is atomic only within its block",
        "Give both the scope of the device.",
    ),
    Problem.LOST_UPDATE: (
        "race on {}, which loses updates",
        _UNORDERED,
        "Volatile does not make a read and a write one step. Use an atomic, or a lock with fences.",
    ),
    Problem.DOUBTFUL_UPDATE: (
        "race on {}, which can lose updates",
        _UNORDERED,
        "Another thread can write between the volatile read and the write that rests on it. Unless "
        "that is repeated until nothing changes, use an atomic, or a lock with fences.",
    ),
    Problem.MISSING_RELEASE: _UNRELEASED,
    Problem.MISSING_RELEASE_TO_ATOMIC: _UNRELEASED,
    Problem.MISSING_FENCE_FLAG: (
        "race on {}",
        "and the barrier between them does not fence that memory",
        "Add the flag to the barrier, as in {barrier}.",
    ),
}
"""The headline, the end of the example and the remedy, for races against the memory model."""
_MAY_BE_HARMLESS = (
    Problem.MISSING_ACQUIRE,
    Problem.MISSING_RELEASE_TO_ATOMIC,
    Problem.DOUBTFUL_UPDATE,
)


def race(report: Report, names: Names) -> Diagnosis | None:
    sites, is_shared = (report.other_site, report.site), report.space == Space.SHARED
    first, second = locations = [names.location(site) for site in sites]
    verbs = [verb_of(site, is_shared, names) for site in sites]
    part, offset = names.variable(report.site, report.space, report.address)
    if part is None or not 0 <= offset < part.size:
        return None  # in the scratch memory of cooperative groups, which has rules of its own
    if is_shared and names.code.dialect.hides_shared_memory:
        return None
    if is_shared and report.problem == Problem.SAME_VALUE_RACE and names.code.dialect.has_layouts:
        return None
    if not names.code.is_debug and any(_may_be_hoisted(site, names) for site in sites):
        return None
    example = (
        f"{names.thread(report.other_block, report.other_thread)} {verbs[0]} "
        f"{names.element(report.site, report.space, report.address)} at line {first.line}, and "
        f"{names.thread(report.block, report.thread)} {verbs[1]} it at line {second.line}, "
    )
    space = names.code.dialect.shared_memory if is_shared else "global"
    place, ending = f"{part.name} in {space} memory", _UNORDERED
    headline = f"race on {place}"
    remedy, causes, severity = _race_remedy(report, names), set[object](locations), "error"
    if report.problem == Problem.SAME_VALUE_RACE:
        severity, headline = "warning", f"{headline}, writing the same value"
        remedy = "That is harmless while the values are equal, but one thread is enough."
    elif breach := BREACHES.get(Problem(report.problem)):
        headline, ending = breach[0].format(place), breach[1]
        remedy = breach[2].format(fence=names.code.dialect.fence, barrier=_barrier(report, names))
        severity = "warning" if report.problem in _MAY_BE_HARMLESS else "error"
    elif report.distance != Distance.OTHER_BLOCK:
        causes |= _barrier_places(report, names)
    kind, example = FindingKind.RACE, example + ending
    diagnosis = Diagnosis(kind, headline, locations, example, remedy, report.count, causes)
    if report.distance != Distance.OTHER_BLOCK:
        diagnosis.barriers = _barriers_between(report, names)
    return replace(diagnosis, severity=severity, variable=part.name, distance=report.distance)


def _may_be_hoisted(site: int, names: Names) -> bool:
    """Whether a shared load only feeds selections, as one hoisted out of its guard does."""
    load, program = names.instruction(site), names.code.program
    if load.opcode != "ld" or load.space is not Space.SHARED:
        return False
    instructions = program.bodies[program.functions[names.checker.sites[site].pc]]
    values = set(load.destinations)
    for each in instructions[instructions.index(load) :] + instructions:  # loops lead back
        chosen = each.sources[:2] if each.opcode == "selp" else ()
        if any(register in values and register not in chosen for register in each.reads()):
            if not is_pure(each):
                return False
            values.update(each.destinations)
    return True


def _barrier(report: Report, names: Names) -> str:
    dialect = names.code.dialect
    return dialect.shared_barrier if report.space == Space.SHARED else dialect.global_barrier


def _race_remedy(report: Report, names: Names) -> str:
    sites = report.other_site, report.site
    top, bottom = sorted(map(names.location, sites))
    dialect, barrier = names.code.dialect, _barrier(report, names)
    if report.space == Space.SHARED and Role.COPY in map(names.role, sites):
        return "Wait for the copy, then synchronise, before any thread uses its destination."
    if report.distance == Distance.OTHER_BLOCK and report.space == Space.SHARED:
        return "Put the cluster's barrier between them, as in cluster.sync()."
    if report.distance == Distance.OTHER_BLOCK:
        return (
            "Blocks run in any order. Give each its own data, use atomics, or publish the data "
            f"with {dialect.fence} and then an atomic flag."
        )
    if top == bottom:
        return f"Let one thread do it, use an atomic, or put {barrier} between the turns."
    if between := _barriers_between(report, names):
        return (
            f"The barrier at line {max(between).line} is not enough. In a loop, put another "
            f"{barrier} after line {bottom.line}, before the next turn begins."
        )
    if report.distance == Distance.SAME_WARP and (in_warp := dialect.warp_barrier):
        return f"Put {barrier} between them, or {in_warp} if each warp keeps to its own data."
    return f"Put {barrier} between them."


def _span(report: Report, names: Names) -> list[Location]:
    """The lines from a race's upper access to just before its lower, within one function."""
    sites = report.other_site, report.site
    top, bottom = sorted(map(names.location, sites))
    if top.file != bottom.file or len(set(map(names.function, sites))) > 1:
        return []
    return [Location(top.file, line) for line in range(top.line, bottom.line)]


def _barriers_between(report: Report, names: Names) -> frozenset[Location]:
    return frozenset(names.barriers.intersection(_span(report, names)[1:]))


def _barrier_places(report: Report, names: Names) -> set[object]:
    """Keys for the places where one more barrier would fix a race. Races that share one merge."""
    if between := _barriers_between(report, names):
        return {between}
    functions = frozenset(map(names.function, (report.other_site, report.site)))
    if len(functions) > 1:  # the barrier belongs at the call
        return {functions}
    return {("after", line) for line in _span(report, names)}
