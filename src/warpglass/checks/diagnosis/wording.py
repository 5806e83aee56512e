"""What every diagnosis is made of."""

from dataclasses import dataclass

from warpglass.checks.naming import Names
from warpglass.checks.problems import Distance, Report
from warpglass.checks.tables import Role
from warpglass.results import FindingKind, Location

_VERBS = {
    Role.LOAD: "reads",
    Role.TEXTURE: "fetches",
    Role.STORE: "writes",
    Role.ATOMIC: "atomically updates",
}


@dataclass
class Diagnosis:
    kind: FindingKind
    headline: str
    locations: list[Location]
    example: str
    remedy: str
    count: int
    causes: set[object]
    """Diagnoses of one kind that have any of these in common are one finding."""
    severity: str = "error"
    variable: str | None = None
    distance: int = Distance.SAME_WARP
    barriers: frozenset[Location] = frozenset()
    """The barriers between the two lines of a race."""


def of_one_thread(
    kind: FindingKind, headline: str, example: str, remedy: str, report: Report, names: Names
) -> Diagnosis:
    location, thread = names.location(report.site), names.thread(report.block, report.thread)
    example = f"{thread} {example}"
    return Diagnosis(kind, headline, [location], example, remedy, report.count, {location})


def verb_of(site: int, is_shared: bool, names: Names) -> str:
    role = names.role(site)
    if role is Role.COPY:
        return "copies to" if is_shared else "copies from"
    return _VERBS.get(role, "uses")
