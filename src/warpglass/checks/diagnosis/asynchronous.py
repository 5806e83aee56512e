"""Puts into words the reports about asynchronous work, mbarriers and clusters."""

import math
from collections.abc import Callable

from warpglass.checks.diagnosis import Diagnosis, verb_of
from warpglass.checks.naming import Names
from warpglass.checks.problems import Problem, Report
from warpglass.checks.tables import Role
from warpglass.ir.instructions import Space
from warpglass.ir.types import CUDA_LANES
from warpglass.results import FindingKind

_WORK = Role.BULK_COPY, Role.PRODUCT
_AWAIT_PRODUCT = "wgmma.commit_group and wgmma.wait_group"
_AWAIT_STORE = "cp.async.bulk.commit_group and cp.async.bulk.wait_group"


def is_asynchronous(report: Report, names: Names) -> bool:
    if report.problem in (Problem.RACE, Problem.SAME_VALUE_RACE):
        return names.role(report.site) in _WORK or names.role(report.other_site) in _WORK
    return report.problem in _DIAGNOSES


def diagnose_asynchronous(report: Report, names: Names) -> Diagnosis | None:
    is_global_race = report.problem not in _DIAGNOSES and report.space != Space.SHARED
    if names.code.dialect.hides_shared_memory and not is_global_race:
        return None
    return _DIAGNOSES.get(Problem(report.problem), _race)(_Case(report, names))


class _Case:
    """The parts of a report that the sentences are made of."""

    def __init__(self, report: Report, names: Names) -> None:
        self.report, self.names = report, names
        sites = filter(None, (report.site, report.other_site))
        self.locations = [names.location(site) for site in sites]
        self.line, self.other_line = self.locations[0].line, self.locations[-1].line
        self.thread = names.thread(report.block, report.thread)
        self.block = names.block(report.block)

    @property
    def variable(self) -> str:
        part, _ = self.names.variable(self.report.site, self.report.space, self.report.address)
        return part.name if part else "memory"

    @property
    def place(self) -> str:
        return self.names.element(self.report.site, self.report.space, self.report.address)

    def found(
        self, kind: FindingKind, headline: str, example: str, remedy: str, severity: str = "error"
    ) -> Diagnosis:
        causes: set[object] = {(headline, each) for each in self.locations}
        count = self.report.count
        return Diagnosis(kind, headline, self.locations, example, remedy, count, causes, severity)


def _race(case: _Case) -> Diagnosis:
    report, names = case.report, case.names
    first = _doing(report.other_site, report.other_block, report.other_thread, case)
    second = _doing(report.site, report.block, report.thread, case)
    example = (
        f"{first} {case.place} at line {case.other_line}, and {second} it at line {case.line}, "
        "with nothing to order the two"
    )
    work = report.other_site if names.role(report.other_site) in _WORK else report.site
    if names.role(work) is Role.PRODUCT:
        remedy = (
            "Wait for whatever fills the tile before the wgmma starts. Change the tile only after "
            f"{_AWAIT_PRODUCT}, and then a barrier or an mbarrier."
        )
    elif "bulk_group" in names.instruction(work).modifiers:
        remedy = (
            "Start the copy only once its data is complete. Its thread must wait for it, with "
            f"{_AWAIT_STORE}, before any thread uses its memory again. The .read wait frees only "
            "the source."
        )
    else:
        remedy = (
            "Wait for the right phase of the copy's mbarrier before using what it brings, and "
            "start the copy only once every thread has finished with what was there."
        )
    space = "shared" if report.space == Space.SHARED else "global"
    found = case.found(
        FindingKind.RACE, f"race on {case.variable} in {space} memory", example, remedy
    )
    found.causes, found.variable = set(case.locations), case.variable
    return found


def _doing(site: int, block: int, thread: int, case: _Case) -> str:
    names, role = case.names, case.names.role(site)
    is_shared = case.report.space == Space.SHARED
    if role is Role.PRODUCT:
        return "a wgmma reads"
    if role is not Role.BULK_COPY:
        return f"{names.thread(block, thread)} {verb_of(site, is_shared, names)}"
    words = names.instruction(site).modifiers
    if "global" not in words:
        return "an asynchronous copy uses"
    writes = ("bulk_group" in words) != is_shared
    return f"a bulk copy {'writes' if writes else 'reads'}"


def _missing_proxy_fence(case: _Case) -> Diagnosis:
    report, names = case.report, case.names
    work = "a wgmma" if names.role(report.site) is Role.PRODUCT else "a bulk copy"
    return case.found(
        FindingKind.MISSING_FENCE,
        f"{work} reads {case.variable} with no proxy fence",
        f"{names.thread(report.other_block, report.other_thread)} writes {case.place} at line "
        f"{case.other_line}, and {work} reads it at line {case.line}",
        "It may get the old value, even after a barrier. Put fence.proxy.async after the writes, "
        "before the barrier.",
    )


def _incomplete_warpgroup(case: _Case) -> Diagnosis:
    first, threads = case.report.other_thread, math.prod(case.names.launch.geometry.block)
    example = f"the block has {threads} threads, which is not a multiple of 128"
    if first + CUDA_LANES <= threads:
        thread = case.names.thread(case.report.block, first)
        example = f"some or all of the warp of {thread} leave out a wgmma that others run"
    return case.found(
        FindingKind.WARP_MASK,
        "a wgmma is run by an incomplete warpgroup",
        example,
        "All 128 threads of a warpgroup must run each wgmma, or its result is undefined.",
    )


def _missing_product_fence(case: _Case) -> Diagnosis:
    return case.found(
        FindingKind.MISSING_FENCE,
        "a wgmma has no wgmma.fence before it",
        f"{case.thread} starts it with registers that it has set since any such fence",
        "Put wgmma.fence before the first wgmma, and again whenever other instructions have "
        "written its registers.",
    )


def _unawaited_product(case: _Case) -> Diagnosis:
    return case.found(
        FindingKind.RACE,
        "the result of a wgmma is used before it is waited for",
        f"{case.thread} uses at line {case.line} what the wgmma at line {case.other_line} may "
        "still be computing",
        f"Put {_AWAIT_PRODUCT} between them, with a count that leaves only later groups pending.",
    )


def _unawaited_copy(case: _Case) -> Diagnosis:
    """Only a warning for a block's own copy, which a GPU may well let finish."""
    is_own = case.report.problem == Problem.UNAWAITED_LOAD
    case.locations.reverse()
    return case.found(
        FindingKind.BLOCK_LIFETIME,
        "a block gives up its shared memory while a copy to it may be in flight",
        f"no thread of {case.block} waits for the copy at line {case.other_line}, on {case.place}",
        "Wait for that phase of the mbarrier before the block ends, or do not start the copy.",
        "warning" if is_own else "error",
    )


def _unawaited_store(case: _Case) -> Diagnosis:
    return case.found(
        FindingKind.BLOCK_LIFETIME,
        "a block may exit while a bulk copy still reads its shared memory",
        f"{case.thread} exits without waiting for it",
        f"Put {_AWAIT_STORE}.read 0 before the thread's end.",
        "warning",
    )


def _wrong_byte_count(case: _Case) -> Diagnosis:
    lacking = case.report.shortfall
    amount = f"{abs(lacking):,} bytes {'more' if lacking > 0 else 'fewer'}"
    return case.found(
        FindingKind.BYTE_COUNT,
        "an mbarrier expects another number of bytes than it gets",
        f"in {case.block}, {case.place} expects {amount} than its copies bring",
        "In each phase, expect_tx must give the bytes of all the copies that complete on it. A "
        "tile counts whole, with any part that lies outside its tensor.",
    )


def _unready_mbarrier(case: _Case) -> Diagnosis:
    when = "with nothing to order that after" if case.report.other_site else "before"
    return case.found(
        FindingKind.UNINITIALIZED,
        "an mbarrier is used before it is initialised",
        f"{case.thread} uses {case.place} {when} its initialisation",
        f"Put {case.names.code.dialect.shared_barrier} after mbarrier.init, or the cluster's "
        "barrier if other blocks use it.",
    )


def _visit(case: _Case) -> Diagnosis:
    is_early = case.report.problem == Problem.EARLY_VISIT
    state, when = (
        ("not have started", "before the first") if is_early else ("have exited", "after the last")
    )
    return case.found(
        FindingKind.BLOCK_LIFETIME,
        f"shared memory is used of a block that may {state}",
        f"{case.thread} uses {case.place} in {case.names.block(case.report.other_block)}",
        f"Put the cluster's barrier, as in cluster.sync(), {when} such use.",
    )


_DIAGNOSES: dict[Problem, Callable[[_Case], Diagnosis]] = {
    Problem.MISSING_PROXY_FENCE: _missing_proxy_fence,
    Problem.MISSING_PRODUCT_FENCE: _missing_product_fence,
    Problem.INCOMPLETE_WARPGROUP: _incomplete_warpgroup,
    Problem.UNAWAITED_PRODUCT: _unawaited_product,
    Problem.UNAWAITED_LOAD: _unawaited_copy,
    Problem.UNAWAITED_SEND: _unawaited_copy,
    Problem.UNAWAITED_STORE: _unawaited_store,
    Problem.WRONG_BYTE_COUNT: _wrong_byte_count,
    Problem.UNREADY_MBARRIER: _unready_mbarrier,
    Problem.EARLY_VISIT: _visit,
    Problem.LATE_VISIT: _visit,
}
