"""Puts one report of the checker into words."""

from warpglass.checks.diagnosis.absent_threads import divergence, outside_own_mask
from warpglass.checks.diagnosis.addresses import bad_address, index_overflow, tolerated
from warpglass.checks.diagnosis.races import BREACHES, race
from warpglass.checks.diagnosis.values import division, undefined, unset_print, unset_update
from warpglass.checks.diagnosis.wording import Diagnosis, verb_of
from warpglass.checks.naming import Names
from warpglass.checks.problems import Problem, Report

__all__ = ["Diagnosis", "diagnose", "verb_of"]


def diagnose(report: Report, names: Names) -> Diagnosis | None:
    match report.problem:
        case Problem.RACE | Problem.SAME_VALUE_RACE:
            return race(report, names)
        case problem if problem in BREACHES:
            return race(report, names)
        case Problem.BAD_ADDRESS:
            return bad_address(report, names)
        case Problem.TOLERATED_MISALIGNMENT:
            return tolerated(report, names)
        case Problem.INDEX_OVERFLOW:
            return index_overflow(report, report.shortfall, names)
        case Problem.DIFFERENT_BARRIERS | Problem.SKIPPED:
            return divergence(report, names)
        case Problem.OUTSIDE_OWN_MASK:
            return outside_own_mask(report, names)
        case Problem.DIVISION_BY_ZERO | Problem.DIVISION_OVERFLOW:
            return division(report, names)
        case Problem.UNDEFINED_UPDATE:
            return unset_update(report, names)
        case Problem.UNDEFINED_PRINT if report.site == report.other_site:
            return unset_print(report, names)
    return undefined(report, names)
