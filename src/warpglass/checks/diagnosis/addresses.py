"""Words for accesses at a bad address, and for indices that overflow."""

from dataclasses import replace

from warpglass.checks.diagnosis.wording import Diagnosis, of_one_thread
from warpglass.checks.naming import Names, describe
from warpglass.checks.problems import Report
from warpglass.driver.stops import UNSIZED_SHARED_MEMORY
from warpglass.engine import address_map
from warpglass.engine.faults import cluster_flaw, true_space
from warpglass.ir.instructions import Space
from warpglass.results import FindingKind

_ASSUMED = "This device allows that, but compilers assume a multiple of {}, and some GPUs fault."


def bad_address(report: Report, names: Names) -> Diagnosis:
    """`other_site` is where a pointer to a local variable was first passed or stored, if it was."""
    size, naming_site = names.op(report.site).size, report.pointee_site or report.site
    part, offset = names.variable(naming_site, report.space, report.address)
    place = names.element(naming_site, report.space, report.address)
    example = f"{'writes' if report.is_write else 'reads'} {place}"
    is_lenient = names.op(report.site).may_be_misaligned
    alignment = min(size, 4) if is_lenient else size
    kind = FindingKind.OUT_OF_BOUNDS
    headline = f"out-of-bounds access{f' to {part.name}' if part else ''}"
    remedy = names.code.dialect.index_test.format("the size")
    if part is None:
        remedy = "Check where the pointer comes from."
        return of_one_thread(kind, headline, example, remedy, report, names)
    if flaw := cluster_flaw(names.launch, Space(report.space), report.address % 2**64, size):
        remedy = "Use a rank that the cluster has, and an instruction for .shared::cluster."
        return of_one_thread(kind, headline, f"{example} {flaw}", remedy, report, names)
    # An overflow before a trip through memory shows only in its result.
    if offset < 0 <= offset + (period := part.element_size << 32) < part.size <= period:
        return index_overflow(report, period, names)
    if part.freed_at:
        kind, headline = FindingKind.USE_AFTER_FREE, f"use of {part.name} after it is freed"
        remedy = f"It was freed at {part.freed_at}. Free it after its last use."
    elif part.other_gpu is not None:
        headline = f"access to {part.name}, which is on GPU {part.other_gpu}"
        remedy = "This GPU has no peer access to it. Enable that, or copy the data here."
    elif offset % alignment and offset >= 0:
        kind, headline = FindingKind.MISALIGNED, f"misaligned access to {part.name}"
        remedy = f"An access of {size} bytes needs an address that is a multiple of {size}."
        if is_lenient:
            remedy = (
                f"{_ASSUMED.format(size)} A check skips it, since it is not aligned to {alignment}."
            )
    elif part.offset == address_map.window_address(address_map.HEAP_WINDOW):
        remedy = "That is outside every allocation, or in one that has been freed."
    elif not part.size and true_space(Space(report.space), report.address)[0] is Space.SHARED:
        remedy = UNSIZED_SHARED_MEMORY
    elif offset < 0:
        remedy = names.code.dialect.index_test.format(0)
    elif offset > part.size - size:
        if part.offset >= address_map.START and report.block:
            remedy += " A grid often has more threads than there is data."
    elif report.space != Space.FRAME and report.address % alignment:
        kind, headline = FindingKind.MISALIGNED, f"misaligned access to {part.name}"
        remedy = f"Start the array on a multiple of {size} bytes."
    else:
        kind, headline = FindingKind.READ_ONLY, f"write to {part.name}, which is read-only"
        remedy = "Pass an array that can be written, or do not write to it."
    diagnosis = of_one_thread(kind, headline, example, remedy, report, names)
    if report.other_site:
        diagnosis.locations.append(names.location(report.other_site))
    # One missing test lets the same thread use the same index on several lines.
    diagnosis.causes.add((report.block, report.thread, offset // part.element_size))
    return replace(diagnosis, variable=part.name)


def tolerated(report: Report, names: Names) -> Diagnosis:
    """Only a warning, since the device does what was meant."""
    part, _ = names.variable(report.site, report.space, report.address)
    place = names.element(report.site, report.space, report.address)
    headline = f"misaligned access to {part.name if part else 'memory'}"
    example = f"{'writes' if report.is_write else 'reads'} {place}"
    remedy = _ASSUMED.format(names.op(report.site).size)
    found = of_one_thread(FindingKind.MISALIGNED, headline, example, remedy, report, names)
    return replace(found, severity="warning")


def index_overflow(report: Report, shortfall: int, names: Names) -> Diagnosis:
    site, space, address = report.site, report.space, report.address
    part, offset = names.variable(site, space, address + shortfall)
    if part is None or not 0 <= offset < part.size:
        part, offset = names.variable(site, space, address)
        offset += shortfall
    if part is None:
        return bad_address(report, names)
    example = (
        f"{'writes' if report.is_write else 'reads'} {describe(part, offset - shortfall)}, because "
        f"its index has wrapped around. In 64 bits it would be {describe(part, offset)}"
    )
    remedy = (
        "Widen the index to 64 bits before the arithmetic, as in "
        f"{names.code.dialect.widening}, and keep it that wide."
    )
    if offset >= part.size:
        remedy += " That place is past the end too, so look at the terms of the index as well."
    is_inside = 0 <= offset - shortfall < part.size
    kind = FindingKind.INDEX_OVERFLOW if is_inside else FindingKind.OUT_OF_BOUNDS
    headline = f"32-bit overflow in an index into {part.name}"
    diagnosis = of_one_thread(kind, headline, example, remedy, report, names)
    causes: set[object] = {("overflow", names.location(site)), (report.block, report.thread)}
    return replace(diagnosis, variable=part.name, causes=causes)
