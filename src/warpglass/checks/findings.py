"""From the checker's reports to findings, with one for each cause."""

import textwrap

from msgspec import structs

from warpglass.checks.diagnosis import Diagnosis, diagnose
from warpglass.checks.diagnosis.asynchronous import diagnose_asynchronous, is_asynchronous
from warpglass.checks.naming import Names
from warpglass.checks.problems import REPORT_CAPACITY, Report
from warpglass.compiler.source_map import SourceMap
from warpglass.native.structs import as_numpy
from warpglass.results import Finding, FindingKind
from warpglass.results.coverage import Coverage
from warpglass.results.suppression import is_ignored_by

_MOST_QUOTED = 6


def findings(names: Names, coverage: Coverage) -> list[Finding]:
    table, sources = names.checker.reports, names.code.sources
    if not names.checker.report_count:
        return []
    used = as_numpy(table, REPORT_CAPACITY, "count").nonzero()[0].tolist()
    reports = sorted((table[index] for index in used), key=lambda report: report.order)
    every = filter(None, (_diagnose(report, names) for report in reports))
    diagnoses = [each for each in every if not is_suppressed(each, sources, coverage)]
    diagnoses.sort(key=lambda each: each.severity != "error")
    return [_finding(group, sources) for group in _by_cause(_without_consequences(diagnoses))]


def _diagnose(report: Report, names: Names) -> Diagnosis | None:
    return (diagnose_asynchronous if is_asynchronous(report, names) else diagnose)(report, names)


def is_suppressed(found: Diagnosis | Finding, sources: SourceMap, coverage: Coverage) -> bool:
    """By a comment on any of its lines. If so, `coverage` counts it."""
    if is_ignored := any(is_ignored_by(sources.text_of(at), found.kind) for at in found.locations):
        coverage.suppressed.add((found.kind, str(found.locations[0])))
    return is_ignored


def with_note(finding: Finding, note: str) -> Finding:
    return structs.replace(finding, message=finding.message + _paragraph(note))


def _paragraph(text: str) -> str:
    return "\n" + textwrap.fill(text, 80, initial_indent="  ", subsequent_indent="  ")


def _without_consequences(diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    """Drops races across a divergent barrier, and uninitialised reads that a race explains."""
    raced, divergent = (
        {place for each in diagnoses if each.kind == kind for place in each.locations}
        for kind in (FindingKind.RACE, FindingKind.BARRIER_DIVERGENCE)
    )
    return [
        each
        for each in diagnoses
        if not each.barriers & divergent
        and not (each.kind == FindingKind.UNINITIALIZED and each.causes & raced)
    ]


def _by_cause(diagnoses: list[Diagnosis]) -> list[list[Diagnosis]]:
    groups: list[list[Diagnosis]] = []
    for new in diagnoses:
        related = [
            group
            for group in groups
            if group[0].kind == new.kind and any(each.causes & new.causes for each in group)
        ]
        if not related:
            groups.append([new])
            continue
        first, *others = related
        first += [each for group in others for each in group] + [new]
        groups = [group for group in groups if all(group is not other for other in others)]
    return groups


def _finding(group: list[Diagnosis], sources: SourceMap) -> Finding:
    # The remedy for the most distant threads is the one that serves them all.
    first = min(group, key=lambda each: (each.severity != "error", -each.distance))
    count = sum(each.count for each in group)
    locations = list(dict.fromkeys(place for each in (first, *group) for place in each.locations))
    quoted, shown = "", locations[:_MOST_QUOTED]
    for file in dict.fromkeys(place.file for place in shown):
        quoted += f"\n  in {file}:" * (file != locations[0].file)
        quoted += "".join(sources.quote(place) for place in sorted(shown) if place.file == file)
    often = "This happens once." if count == 1 else f"This is one of {count:,} cases."
    if others := {each.variable for each in group if each.variable} - {first.variable}:
        often += f" It also affects {', '.join(sorted(others))}."
    paragraphs = f"{first.example[0].upper()}{first.example[1:]}. {often}", first.remedy
    prose = "".join(map(_paragraph, paragraphs))
    return Finding(first.kind, first.severity, locations, first.headline + quoted + prose)
