"""What a process has left allocated: one warning for each line that allocates."""

import re
from collections import defaultdict

from warpglass.driver.allocations import Allocation
from warpglass.hosts.cuda_runtime.program import Process, Program
from warpglass.report.units import counted
from warpglass.results import Finding, FindingKind, Location
from warpglass.results.coverage import Gap

_PYTHON = re.compile(r"\.py$|(^|/)python[\d.]*$")
"""A script, or the interpreter, which stands for a script whose line is unknown."""


def report_leaks(program: Program, process: Process) -> None:
    """A reset frees everything, but only hides a leak, so it does not count."""
    by_line: defaultdict[Location, list[Allocation]] = defaultdict(list)
    for allocation, place in process.unfreed.items():
        by_line[place].append(allocation)
    for place, leaked in by_line.items():
        if process.fault or not process.is_exiting:
            program.observer.coverage.gaps.add(Gap.LEAKS_AFTER_A_STOP)
        elif _PYTHON.search(place.file):  # Python need not finalise its objects as it exits
            program.observer.coverage.gaps.add(Gap.PYTHON_LEAKS)
        else:
            message = _message(leaked, program.lines.quote(place))
            program.observer.report(Finding(FindingKind.LEAK, "warning", [place], message))


def _message(leaked: list[Allocation], quoted: str) -> str:
    size = sum(each.size for each in leaked)
    kinds = " and ".join(dict.fromkeys(each.kind.value for each in leaked))
    return (
        f"{leaked[0].name} is never freed{quoted}\n  This line leaks "
        f"{counted(size, 'byte')} of {kinds} memory, in {counted(len(leaked), 'allocation')}."
    )
