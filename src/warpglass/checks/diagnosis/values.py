"""Words for arbitrary values: those that nothing has set, and those of a bad division."""

from dataclasses import replace

from warpglass.checks.diagnosis.wording import Diagnosis, of_one_thread
from warpglass.checks.instrumentation import FOLDED
from warpglass.checks.naming import Names
from warpglass.checks.problems import Problem, Report
from warpglass.checks.tables import Role, Shuffle
from warpglass.checks.undefined import NO_ADDRESS
from warpglass.results import FindingKind

_USES = {
    Problem.UNDEFINED_STORE: "stores",
    Problem.UNDEFINED_ADDRESS: "makes an address of",
    Problem.UNDEFINED_BRANCH: "branches on",
    Problem.UNDEFINED_PRINT: "prints",
}


def undefined(report: Report, names: Names) -> Diagnosis | None:
    """`site` is where the value comes from, and `other_site` where it matters."""
    use, thread = names.location(report.other_site), names.thread(report.block, report.thread)
    doing = f"{thread} {_USES[Problem(report.problem)]} a value at line {use.line} that comes from"
    if names.checker.sites[report.site].pc < 0:
        return _unset_variable(report, names, doing)
    origin, is_known = names.location(report.site), report.address != NO_ADDRESS
    causes: set[object] = {origin}
    severity = "error"
    if names.role(report.site) is Role.SHUFFLE:
        kind, headline = FindingKind.WARP_MASK, "a shuffle reads a lane that takes no part in it"
        source = f"lane {report.address}" if is_known else "an absent lane"
        remedy = "Read only lanes that exist and are in the mask, or ignore what the others give."
        if (
            names.op(report.site).shuffle == Shuffle.SUBGROUP
            and names.code.sources.language == "hip"
        ):
            severity = "warning"
            remedy = "On AMD's GPUs such a shuffle gives 0, but HIP does not promise that."
    elif names.role(report.site) is Role.COMPUTE:
        if report.problem == Problem.UNDEFINED_PRINT:
            return None  # Triton prints all the lanes of a block, and has no mask for that
        kind, headline = FindingKind.UNINITIALIZED, "use of lanes that a masked load leaves unset"
        source = "outside the mask of a load"
        remedy = "Give the load an `other` that does no harm there, or mask what uses its result."
    else:
        part = names.variable(report.site, report.space, report.address)[0] if is_known else None
        kind = FindingKind.UNINITIALIZED
        headline = f"read of {part.name if part else 'memory'} before it is written"
        source = names.element(report.site, report.space, report.address) if is_known else "memory"
        causes |= {part.name} if part else set()
        remedy = "Write it first: it starts with an arbitrary value."
    example = f"{doing} {source}, read at line {origin.line}"
    return Diagnosis(kind, headline, [origin, use], example, remedy, report.count, causes, severity)


def _unset_variable(report: Report, names: Names, doing: str) -> Diagnosis:
    """A variable that the debug information does not name is shown by the line that reads it."""
    name, locations = names.register(report.site), [names.location(report.other_site)]
    headline = f"{name or 'a variable'} is used before it is given a value"
    example = f"{doing} {name or 'it'}"
    if not name and (reading := names.first_reading(report.site)):
        example, locations = f"{example}, read at line {reading.line}", [reading, *locations]
    if names.code.unwritten[-1 - names.checker.sites[report.site].pc][1] is FOLDED:
        example += " (the compiler has put a NaN in its place)"
    remedy, causes = "Initialise it where it is declared.", set[object]([name or report.site])
    return Diagnosis(
        FindingKind.UNINITIALIZED, headline, locations, example, remedy, report.count, causes
    )


def unset_update(report: Report, names: Names) -> Diagnosis:
    """Only a warning, since the result may never be used, as after a launch that warms up."""
    part, _ = names.variable(report.site, report.space, report.address)
    headline = f"atomic update of {part.name if part else 'memory'} before it is written"
    example = f"updates {names.element(report.site, report.space, report.address)}"
    remedy = "Set it first: an allocation starts with arbitrary values."
    found = of_one_thread(FindingKind.UNINITIALIZED, headline, example, remedy, report, names)
    return replace(found, severity="warning")


def unset_print(report: Report, names: Names) -> Diagnosis:
    headline = "printf shows bytes that were never written"
    example = "prints a value or a string that is not all set"
    remedy = "Match the arguments to the format, and end each string with a zero."
    return of_one_thread(FindingKind.UNINITIALIZED, headline, example, remedy, report, names)


def division(report: Report, names: Names) -> Diagnosis:
    """A bad division is only a warning, since a GPU does not stop at it."""
    remedy = "Test the divisor first: the result is arbitrary."
    if report.problem == Problem.DIVISION_OVERFLOW:
        kind, headline = FindingKind.DIVISION_OVERFLOW, "integer division overflows"
        example = "divides the lowest integer by -1"
    else:
        kind, headline = FindingKind.DIVISION_BY_ZERO, "integer division by zero"
        example = "divides by 0"
    return replace(
        of_one_thread(kind, headline, example, remedy, report, names), severity="warning"
    )
