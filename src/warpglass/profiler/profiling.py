"""Times a launch, and gathers what the units counted by source line."""

import math
import warnings
from collections import Counter, defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from warpglass import results
from warpglass.advice.advising import advised
from warpglass.counters.metrics import as_metrics, instruction_totals, no_totals
from warpglass.devices.schema import Spec
from warpglass.driver.launching import Run
from warpglass.driver.rewinding import Rewinder
from warpglass.engine.supervision import Slices
from warpglass.lowering.costs import Cost
from warpglass.lowering.features import demoted
from warpglass.profiler.detailing import detail_of
from warpglass.profiler.locations import locations_of
from warpglass.profiler.threads import timing_threads
from warpglass.results import Location, ProfileData
from warpglass.sampling.skeleton import is_steered_by_data
from warpglass.support.errors import CompileWarning, LaunchError
from warpglass.support.version import __version__
from warpglass.timing import readings, timed_run
from warpglass.timing.parallel import ParallelTiming
from warpglass.timing.setup import connect, new_gpu
from warpglass.timing.stalls import possible_stalls
from warpglass.timing.state import Gpu

_MOST_TIMED_BLOCKS = 2**24
"""A profile has a row for each."""


@dataclass
class _Sums:
    totals: Counter[str] = field(default_factory=Counter)
    stalls: Counter[str] = field(default_factory=Counter)
    caused_stalls: Counter[str] = field(default_factory=Counter)


def profiling(run: Run, options: tuple[str, ...]) -> Slices[ProfileData]:
    if (blocks := math.prod(run.launch.geometry.grid)) > _MOST_TIMED_BLOCKS:
        raise LaunchError(
            f"The grid has {blocks:,} blocks, and the limit for a full profile is "
            f"{_MOST_TIMED_BLOCKS:,}. An estimate (--sample) takes a larger one."
        )
    spec = run.request.device.spec
    chip = run.context.chip(spec)
    gpu = new_gpu(run.launch, run.timed_program(), spec, run.shared_capacity(), chip)
    connect(gpu, spec, run.context.distant_windows())
    timed_run.run.prepare()
    must_rewind = run.request.advice and is_steered_by_data(run.launch.program)
    rewinder = Rewinder(run) if must_rewind else None
    with (
        rewinder.recording(gpu.machine) if rewinder else nullcontext(),
        ParallelTiming(
            gpu, run.launch, run.timed_program(), spec, lambda: timing_threads(run)
        ) as timing,
    ):
        yield from run.slices(timing.run_slice)
    found = readings.read(gpu, spec)
    chip.advance_to(gpu.launched_at + found.cycles)
    return summarised(run, gpu, found, options, rewinder=rewinder)


def summarised(
    run: Run,
    gpu: Gpu,
    chip: readings.Readings,
    options: tuple[str, ...],
    sample: results.Sample | None = None,
    rewinder: Rewinder | None = None,
) -> ProfileData:
    device, geometry, variant = run.request.device, run.launch.geometry, run.variant
    spec = device.spec
    _warn_of_demotion(run, gpu)
    locations = locations_of(run, gpu)
    by_line = _sums_by_line(run, gpu, locations)
    totals, stalls = (
        no_totals(spec),
        Counter({stall.name.lower(): 0 for stall in possible_stalls(spec)}),
    )
    for sums in by_line.values():
        totals.update(sums.totals)
        stalls.update(sums.stalls)
    texts = variant.source_map.texts
    profile = ProfileData(
        origin=results.Origin(
            __version__,
            variant.compiled.module.compiler,
            options,
            device.name,
            dict(device),
            device.overridden_keys(),
        ),
        launch=results.LaunchConfig(
            kernel=variant.compiled.name,
            signature=variant.signature,
            grid=geometry.grid,
            block=geometry.block,
            shared_bytes=geometry.shared_bytes,
            registers_from=run.registers_from,
        ),
        cycles=chip.cycles,
        seconds=chip.cycles / (spec.chip.clock_mhz * 1e6),
        sampled=sample is not None,
        sample=sample,
        starts_warm=gpu.launched_at > 0 and spec.l2.size_kib > 0,
        metrics={
            **_metrics(totals, spec),
            **chip.metrics,
            "dram_compulsory_bytes": readings.compulsory_bytes(gpu, chip.metrics),
            "registers_per_thread": run.registers,
            "theoretical_occupancy": run.occupancy.fraction,
        },
        stalls=dict(stalls),
        occupancy=run.occupancy,
        resources=chip.resources,
        advice=[],
        lines=[
            results.Line(
                location.file,
                location.line,
                _metrics(sums.totals, spec),
                dict(sums.stalls),
                dict(sums.caused_stalls),
            )
            for location, sums in sorted(by_line.items())
        ],
        sources={each.file: texts[each.file] for each in sorted(by_line) if each.file in texts},
        blocks=readings.block_times(gpu),
        detail=detail_of(run, gpu, locations, sample),
    )
    return advised(profile, run, gpu, locations, rewinder)


def _sums_by_line(run: Run, gpu: Gpu, locations: dict[int, Location]) -> dict[Location, _Sums]:
    instructions, costs = run.launch.program.instructions, run.timed_program().costs
    by_line: defaultdict[Location, _Sums] = defaultdict(_Sums)
    for pc, location in locations.items():
        counts, charges, sums = gpu.tally.counts[pc], gpu.charges[pc], by_line[location]
        sums.totals.update(instruction_totals(instructions[pc], counts, costs[pc].operation_count))
        sums.totals.update(_unit_totals(costs[pc], counts.executions, run.request.device.spec))
        sums.stalls.update(readings.named_stalls(charges.spent))
        sums.caused_stalls.update(readings.named_stalls(charges.caused))
    return by_line


def _unit_totals(cost: Cost, executions: int, spec: Spec) -> dict[str, Any]:
    """The figures that only some machines have."""
    totals: dict[str, Any] = {}
    if spec.scalar.enabled:
        totals["scalar_instructions"] = executions * cost.scalar_operations
    if cost.issued_slots:
        totals["filled_slots"] = executions * cost.filled_slots
        totals["issued_slots"] = executions * cost.issued_slots
    return totals


def _metrics(totals: Counter[str], spec: Spec) -> results.Metrics:
    metrics = as_metrics(totals, spec.core.warp_size)
    if "issued_slots" in metrics:
        filled, issued = metrics.pop("filled_slots"), metrics.pop("issued_slots")
        metrics["vliw_packing"] = filled / issued
        metrics["vliw_bundles"] = round(issued / spec.vliw.slots, 3)
    return metrics


def _warn_of_demotion(run: Run, gpu: Gpu) -> None:
    instructions, source_map = run.launch.program.instructions, run.variant.source_map
    stray = demoted(instructions, run.request.device.spec)
    locations = {
        source_map.locate([each.origin])
        for pc, each in enumerate(instructions)
        if each in stray and each.opcode != "cvt" and gpu.tally.counts[pc].working_lanes
    }
    for location in sorted(locations):
        message = (
            f"{source_map.place(location)}: {run.request.device.name} has no f64, so this is timed "
            "as f32, to which its compiler demoted it. Write 0.5f, not 0.5, to get its results too."
        )
        warnings.warn(message + source_map.quote(location), CompileWarning, stacklevel=4)
