"""Advice on a program as a whole: what its host code does that keeps the GPU from computing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from warpglass.devices.schema import Spec
from warpglass.driver.costs import launch_seconds
from warpglass.report.units import byte_size, counted, duration, percent, ratio
from warpglass.results import Location
from warpglass.results.breakdown import GPU_USES, Use, breakdown
from warpglass.results.program import ProgramAdvice, ProgramData, Span, Timeline

_NOTABLE_SHARE = 0.1
"""Of the time for which the GPU works."""
_MANY = 50


class _Calls(NamedTuple):
    allocate: str
    pin: str
    copy: str
    graphs: str = ""
    stream: str = "stream"
    prefetch: str = "cudaMemPrefetchAsync"


_NUMBA = _Calls("cuda.pinned_array", "cuda.pinned", "cuda.to_device(array, stream)")
_OPENCL = _Calls(
    "CL_MEM_ALLOC_HOST_PTR and clEnqueueMapBuffer", "", "a non-blocking write", stream="queue"
)
_RUNTIME = _Calls(
    "cudaMallocHost",
    "cudaHostRegister",
    "cudaMemcpyAsync",
    " Where they must stay apart, capture them in a graph and launch that.",
)
_HIP = _RUNTIME._replace(
    allocate="hipHostMalloc",
    pin="hipHostRegister",
    copy="hipMemcpyAsync",
    prefetch="hipMemPrefetchAsync",
)


def advice_on(program: ProgramData, timeline: Timeline, spec: Spec) -> list[ProgramAdvice]:
    """Kernels are weighed against copies only if all their launches were timed."""
    case = _Case(program, timeline, spec)
    found = [*case.pageable_memory(), *case.tiny_launches(), *case.tiny_copies()]
    found += case.page_faults()
    if program.compute_seconds and not (program.untimed_count or program.was_killed):
        found += [*case.copies_dominate(), *case.no_overlap()]
    notable = (each for each in found if each.seconds >= _NOTABLE_SHARE * case.busy > 0)
    return sorted(notable, key=lambda each: -each.seconds)


def _calls_of(program: ProgramData) -> _Calls:
    if program.is_opencl:
        return _OPENCL
    if any(each.language == "hip" for each in program.kernels):
        return _HIP
    return _NUMBA if program.has_python_kernels else _RUNTIME


class _Case:
    def __init__(self, program: ProgramData, timeline: Timeline, spec: Spec) -> None:
        self._program, self._spans, self._spec = program, timeline.spans, spec
        self._calls = _calls_of(program)
        self._kernels = "kernels" + " and library estimates" * bool(program.library_calls)
        self._uses = breakdown(timeline)
        self.busy = sum(self._uses[use] for use in GPU_USES)
        self._copies = [each for each in timeline.spans if each.activity.crosses_host_link]
        self._copy_seconds = sum(each.seconds for each in self._copies)

    def copies_dominate(self) -> Iterator[ProgramAdvice]:
        kernels = self._program.compute_seconds
        hidden = self._uses[Use.OVERLAP]
        exposed = min(self._copy_seconds - hidden, self._uses[Use.TRANSFERS])
        computing = self._uses[Use.KERNELS] + self._uses[Use.LIBRARIES]
        if exposed > max(2 * kernels, self.busy / 2):
            yield ProgramAdvice(
                "copies-dominate",
                _busiest_line(self._copies),
                "Copies between the host and the GPU take far longer than the kernels.",
                f"{_moved(self._copies)} in {duration(self._copy_seconds)}, and the "
                f"{self._kernels} take {duration(kernels)}. Even kernels that took no time would "
                f"save only {percent(ratio(computing, self.busy))} of the GPU's work.",
                "Copy less. Keep data on the GPU from one kernel to the next, make the input "
                "there, bring back only what the host needs, or use a narrower type.",
                exposed,
            )

    def pageable_memory(self) -> Iterator[ProgramAdvice]:
        if copies := [each for each in self._copies if each.is_pageable]:
            seconds = sum(each.seconds for each in copies)
            pinned = sum(self._pinned_seconds(each.bytes) for each in copies)
            otherwise = self._calls.pin and f", or pin them with {self._calls.pin}"
            yield ProgramAdvice(
                "pageable-memory",
                _busiest_line(copies),
                "Copies use pageable host memory, which the driver must stage in a pinned buffer.",
                f"{_moved(copies)} in {duration(seconds)}. With pinned memory that would take "
                f"{duration(pinned)}.",
                f"Allocate the host's arrays with {self._calls.allocate}{otherwise}. "
                "Pinning takes time too, so do it once and reuse them.",
                seconds - pinned,
            )

    def page_faults(self) -> Iterator[ProgramAdvice]:
        if faults := [each for each in self._spans if each.is_page_fault]:
            seconds, size = sum(each.seconds for each in faults), sum(each.bytes for each in faults)
            prefetched = size / (self._spec.dram.host_link_gb_per_s * 1e9)
            yield ProgramAdvice(
                "page-faults",
                _busiest_line(faults),
                "Managed memory moves only as it is touched, by page faults.",
                f"{byte_size(size)} move in {duration(seconds)}. At the link's full rate that "
                f"would take {duration(prefetched)}.",
                f"Move it beforehand with {self._calls.prefetch}: to the GPU before a kernel, "
                "and back before the host reads it.",
                seconds - prefetched,
            )

    def no_overlap(self) -> Iterator[ProgramAdvice]:
        kernels, hidden = self._program.compute_seconds, self._uses[Use.OVERLAP]
        shorter = min(kernels, self._copy_seconds - len(self._copies) * self._fixed_copy_seconds)
        if shorter >= 2 * _NOTABLE_SHARE * self.busy and hidden < _NOTABLE_SHARE * shorter:
            used = (each for each in self._spans if not each.activity.is_hosts)
            streams = len({(each.process, each.gpu, each.stream) for each in used})
            both = f"for only {duration(hidden)}" if hidden else "at no time"
            yield ProgramAdvice(
                "no-overlap",
                _busiest_line(self._copies),
                "Copies and kernels take turns, though the GPU can do both at once.",
                f"{self._kernels.capitalize()} take {duration(kernels)} and copies "
                f"{duration(self._copy_seconds)}, on {counted(streams, self._calls.stream)}. "
                f"They run together {both}.",
                f"If the data can be split, give each part a {self._calls.stream}, and copy it "
                f"from pinned memory with {self._calls.copy} while the part before it is computed.",
                shorter - hidden,
            )

    def tiny_launches(self) -> Iterator[ProgramAdvice]:
        chip = self._spec.chip
        in_graphs = {each.launch for each in self._spans if each.in_graph}
        tiny = [
            each
            for each in self._program.launches
            if each.cycles < 2 * chip.launch_cycles and each.number not in in_graphs
        ]
        if len(tiny) >= _MANY:
            fixed = launch_seconds(self._spec)
            yield ProgramAdvice(
                "tiny-launches",
                Counter(each.location for each in tiny).most_common(1)[0][0],
                "Many launches do less work than it costs to launch them.",
                f"{len(tiny):,} launches take {duration(sum(each.seconds for each in tiny))}, of "
                f"which {duration(fixed)} each is the fixed cost of any launch.",
                "Give each launch more to do: fuse kernels, or move the loop into the kernel."
                + self._calls.graphs,
                (len(tiny) - 1) * fixed,
            )

    def tiny_copies(self) -> Iterator[ProgramAdvice]:
        fixed = self._fixed_copy_seconds
        tiny = [
            each
            for each in self._copies
            if self._pinned_seconds(each.bytes) < 2 * fixed and not each.in_graph
        ]
        if len(tiny) >= _MANY:
            yield ProgramAdvice(
                "tiny-copies",
                _busiest_line(tiny),
                "Many copies are so small that starting them costs more than their bytes.",
                f"{_moved(tiny)} in {duration(sum(each.seconds for each in tiny))}, of which "
                f"{duration(fixed)} each is the fixed cost of any copy.",
                "Gather the pieces into one array and copy that, or keep them on the GPU until "
                "the loop has ended.",
                (len(tiny) - 1) * fixed,
            )

    @property
    def _fixed_copy_seconds(self) -> float:
        return launch_seconds(self._spec)

    def _pinned_seconds(self, size: int) -> float:
        return self._fixed_copy_seconds + size / (self._spec.dram.host_link_gb_per_s * 1e9)


def _moved(copies: list[Span]) -> str:
    subject = "1 copy moves" if len(copies) == 1 else f"{len(copies):,} copies move"
    return f"{subject} {byte_size(sum(each.bytes for each in copies))}"


def _busiest_line(spans: Iterable[Span]) -> Location | None:
    seconds: dict[Location | None, float] = {}
    for span in spans:
        seconds[span.location] = seconds.get(span.location, 0) + span.seconds
    return max(seconds, key=seconds.__getitem__)
