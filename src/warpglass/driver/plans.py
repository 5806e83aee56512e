"""Fits a launch to the device. Programs repeat their shapes, so that is done once for each."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

from warpglass.compiler.variant import Variant
from warpglass.devices import Device, check_launch, occupancy
from warpglass.driver.clusters import cluster_of
from warpglass.driver.work_items import as_offset
from warpglass.engine import address_map
from warpglass.engine.launch import Launch, Residency
from warpglass.engine.memory import Buffer, Memory, Part
from warpglass.engine.program import Program
from warpglass.engine.special_registers import Geometry
from warpglass.ir.module import align
from warpglass.ir.passes.linking import RECURSION_BYTES
from warpglass.native.structs import aligned_zeros
from warpglass.results import Shape
from warpglass.support.errors import LaunchError

_GRID_WORKSPACE_BYTES = 256
_ALL_STACKS_BYTES = 2 << 30
_MOST_PLANS = 64


class Demand(NamedTuple):
    """All that a launch's plan depends on, besides its kernel and its device."""

    grid: Shape
    block: Shape
    dimensions: int
    global_offset: Shape | None
    cluster: Shape | None
    shared_mem: int
    is_cooperative: bool
    registers: int | None
    max_blocks_per_core: int | None
    stack_bytes: int
    is_timed: bool
    is_sampled: bool


class Plan:
    """Making one refuses a launch that does not fit."""

    def __init__(self, variant: Variant, device: Device, demand: Demand) -> None:
        spec, grid, block = device.spec, demand.grid, demand.block
        self.program = program = variant.program(spec, demand.is_timed)
        shared_bytes, threads = (
            program.linked.dynamic_shared_offset + demand.shared_mem,
            math.prod(block),
        )
        check_launch(device, grid, block, 0, shared_bytes, program.linked.constant_bytes)
        _check_launch_bounds(variant, block)
        chosen = demand.registers
        self.registers = (
            _registers(variant, device, threads) if chosen is None else (int(chosen), "user")
        )
        """For each thread, and who says so."""
        check_launch(device, grid, block, self.registers[0], shared_bytes)
        self.occupancy = fit = occupancy(
            device,
            threads=threads,
            registers=self.registers[0],
            shared_mem=shared_bytes,
            max_blocks_per_core=demand.max_blocks_per_core,
            scalar_registers=variant.estimated_scalar_registers(spec),
        )
        if not fit.blocks_per_core:
            lacking = fit.limiter.replace("_", " ")
            raise LaunchError(f"A core of {device.name} has too few {lacking} for even one block.")
        room = fit.blocks_per_core * spec.chip.cores
        self._residency = Residency(
            blocks=room,
            has_independent_threads=spec.core.divergence == "independent",
            keeps_home_lanes=spec.core.divergence == "regroup-in-lane",
            nanoseconds_per_cycle=1000 / spec.chip.clock_mhz,
            is_sparse=demand.is_sampled or not demand.is_timed,
        )
        resident_threads = min(room, math.prod(grid)) * threads
        workspace = address_map.window_address(address_map.GRID_WORKSPACE_WINDOW)
        self._geometry = Geometry(
            extra_stack_bytes=extra_stack_bytes(program, demand.stack_bytes, resident_threads),
            grid=grid,
            cluster=cluster_of(variant, device, grid, demand.cluster),
            block=block,
            dynamic_shared_bytes=demand.shared_mem,
            shared_bytes=shared_bytes,
            cores=spec.chip.cores,
            warps_per_core=spec.limits.warps_per_core,
            warp_size=spec.core.warp_size,
            grid_workspace=workspace * demand.is_cooperative,
            dimensions=demand.dimensions,
            global_offset=as_offset(demand.global_offset, grid, block, variant.source_map.language),
        )
        if demand.is_cooperative and math.prod(grid) > room:
            raise LaunchError(
                f"A cooperative launch needs all its {math.prod(grid)} blocks resident at once, "
                f"and {device.name} holds {room} of them."
            )
        self.spare: Launch | None = None
        """One that has been cleared after a plain run, and can serve the next."""
        self.reads_number = program.reads("%gridid")
        self.instructions_since_fusing = math.inf

    def launch(
        self, memory: Memory, number: int, arguments: Sequence[bytes], takes_spare: bool
    ) -> Launch:
        """`number` counts the context's launches. The spare keeps that of its first."""
        parameters = b""
        for (_, offset), value in zip(self.program.linked.parameters, arguments, strict=True):
            parameters = parameters.ljust(offset, b"\0") + value
        if self._geometry.grid_workspace:
            part = Part("the grid's workspace", 0, _GRID_WORKSPACE_BYTES)
            memory.map(address_map.GRID_WORKSPACE_WINDOW, Buffer(aligned_zeros(part.size), [part]))
        if takes_spare and (spare := self.spare):
            self.spare = None
            return spare.again(parameters)
        geometry = self._geometry._replace(number=number)
        return Launch(self.program, memory, geometry, self._residency, parameters)


class Plans:
    """Those of one context."""

    def __init__(self) -> None:
        self._plans: dict[object, Plan] = {}
        self._with_large_spare: Plan | None = None

    def get(self, variant: Variant, device: Device, demand: Demand) -> Plan:
        key = variant, device.spec, demand
        if not (plan := self._plans.get(key)):
            plan = self._plans[key] = Plan(variant, device, demand)
            if len(self._plans) > _MOST_PLANS:
                del self._plans[next(iter(self._plans))]
        return plan

    def take_back(self, plan: Plan, launch: Launch, places: int) -> None:
        """One that has ended a plain run in so many places. Only the last large one is kept."""
        plan.instructions_since_fusing += launch.machine.progress.instructions
        if plan.reads_number or not launch.clear(places):
            return
        if not launch.is_small:
            if self._with_large_spare:
                self._with_large_spare.spare = None
            self._with_large_spare = plan
        plan.spare = launch


def _check_launch_bounds(variant: Variant, block: Shape) -> None:
    directives, name = variant.function.directives, variant.compiled.name
    if math.prod(block) > (most := math.prod(directives.get("maxntid", block))):
        raise LaunchError(
            f"The launch needs {math.prod(block)} threads per block, and {name} allows {most} "
            "(__launch_bounds__)."
        )
    if block != (required := (*directives.get("reqntid", block), 1, 1)[:3]):
        raise LaunchError(f"{name} must be launched with blocks of {required}, not {block}.")


def _registers(variant: Variant, device: Device, threads: int) -> tuple[int, str]:
    if allocation := variant.allocation(device.spec):
        return allocation.registers, "compiler"

    def is_too_many(registers: int) -> bool:
        return not occupancy(device, threads=threads, registers=registers).blocks_per_core

    # These must not refuse a launch: a compiler that knew the block could spill to fit.
    compiled = variant.compiled_registers(device.spec)
    counts = range(1, (compiled or variant.estimated_registers(device.spec)) + 1)
    count = max(bisect.bisect(counts, False, key=is_too_many), 1)
    return count, "compiler" if count == compiled else "estimate"


def extra_stack_bytes(program: Program, limit: int, threads: int) -> int:
    """Our frames are larger than a GPU's, so recursion gets several times the stack asked for."""
    if not any(name in reached for name, reached in program.linked.graph.reaches.items()):
        return 0
    wanted = max(2 * limit, min(8 * limit, _ALL_STACKS_BYTES // threads))
    return align(max(wanted - RECURSION_BYTES, 0), 16)
