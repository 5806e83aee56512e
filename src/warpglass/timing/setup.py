"""Builds the records of a timed run from a launch and a device's figures."""

from collections.abc import Mapping

from warpglass.counters.coalescer import Request
from warpglass.counters.metrics import new_tally, requests_per_lane
from warpglass.counters.tally import Work
from warpglass.devices import running_warps
from warpglass.devices.schema import Spec
from warpglass.engine.launch import Launch
from warpglass.engine.state import EVENTS_PER_ADVANCE, LONG_ACCESSES_PER_ADVANCE
from warpglass.native.fifo import new_fifo
from warpglass.native.structs import F64, I64, allocate, array_of, rest
from warpglass.support.errors import LaunchError
from warpglass.timing.access_log import new_access_log
from warpglass.timing.cache import new_caches
from warpglass.timing.chip import Chip
from warpglass.timing.cluster_links import new_cluster_link
from warpglass.timing.compulsory import new_compulsory_traffic
from warpglass.timing.constant_cache import new_constant_caches
from warpglass.timing.instruction_cache import InstructionCache, new_instruction_caches
from warpglass.timing.l2 import new_l2
from warpglass.timing.links import Window, new_links
from warpglass.timing.load_store import new_load_store_unit
from warpglass.timing.ops import TimedProgram
from warpglass.timing.outer_cache import new_array_caches
from warpglass.timing.prefetching import CORES_AHEAD, WARPS_IN_HOST_CACHE
from warpglass.timing.queueing import NEVER
from warpglass.timing.recorder import new_recorder
from warpglass.timing.reorder_buffer import ReorderBuffer, new_reorder_buffer
from warpglass.timing.scheduler import NO_SLOT, Scheduler
from warpglass.timing.scoreboard import Entry
from warpglass.timing.stalls import Charges
from warpglass.timing.state import (
    WINDOW_CYCLES,
    BlockRecord,
    BulkUnit,
    Core,
    Dispatcher,
    Gpu,
    TimedBlock,
    TimedWarp,
)
from warpglass.timing.texture_unit import new_texture_unit

_MAX_REORDERED = 2**23


def new_gpu(
    launch: Launch,
    timed: TimedProgram,
    spec: Spec,
    shared_capacity: int,
    chip: Chip | None = None,
) -> Gpu:
    """Without a `chip` that earlier launches have used, the caches start empty."""
    chip = chip or Chip(spec)
    program, machine, warps = launch.program, launch.machine, launch.warp_count
    core_count = min(spec.chip.cores, machine.grid.places)
    work_per_warp = EVENTS_PER_ADVANCE + machine.warp_size
    is_all_cached = spec.shared.placement == "in-memory"
    accesses = work_per_warp if is_all_cached else LONG_ACCESSES_PER_ADVANCE
    requests = machine.warp_size * requests_per_lane(program.instructions)
    requests_per_warp = accesses * requests
    queue_depth = spec.core.execute_queue_depth * spec.core.decoupled
    l2 = new_l2(spec, chip.l2_partitions, chip.l3)
    l2.compulsory = new_compulsory_traffic(launch.memory, spec)
    code_lines = timed.ops[len(timed.costs) - 1].code_line + 1
    code = new_instruction_caches(spec, core_count, code_lines, program in chip.programs)
    chip.programs.add(program)
    gpu = Gpu(
        machine=machine,
        ops=timed.ops,
        warps=allocate(TimedWarp, warps),
        blocks=allocate(TimedBlock, machine.grid.places),
        cores=array_of(Core, _cores(spec, timed, code, shared_capacity, machine.grid.places)),
        l2=l2,
        dispatcher=Dispatcher(),
        worker_count=1,
        recorder=new_recorder(len(timed.costs), warps, machine.warp_size),
        access_log=new_access_log(program.instructions, machine),
        backlog_work=allocate(Work, warps * work_per_warp, sparse=True),
        work_per_warp=work_per_warp,
        backlog_requests=allocate(Request, warps * requests_per_warp, sparse=True),
        requests_per_warp=requests_per_warp,
        scoreboards=allocate(Entry, warps * timed.scoreboard_entries),
        entries_per_warp=timed.scoreboard_entries,
        is_large=warps > WARPS_IN_HOST_CACHE,
        core_count=core_count,
        schedulers_per_core=spec.core.schedulers,
        issue_cycles=spec.core.issue_cycles,
        branch_cycles=spec.core.branch_cycles,
        barrier_cycles=spec.core.barrier_cycles,
        fence_cycles=spec.load_store.fence_cycles,
        block_start_cycles=spec.core.block_start_cycles,
        warp_start_cycles=spec.core.warp_start_cycles,
        dispatch_cycles=spec.chip.dispatch_cycles * spec.core_speed,
        refills_between_windows=spec.core.block_start_cycles >= WINDOW_CYCLES
        and machine.grid.cluster_size == 1
        and not (spec.vliw.slots or spec.core.hardware_threads),
        pools_fp64=spec.pipes.pools_fp64,
        issue_width=spec.core.issue_width,
        is_superscalar=spec.core.superscalar,
        loads_return_in_order=spec.core.dependences == "counters" or spec.vliw.slots > 0,
        ends_after_stores=spec.core.ends_after_stores,
        conflict_cycles=spec.shared.pass_cycles * spec.shared.conflicts_stall_issue,
        regroup_cycles=spec.core.regroup_cycles,
        clause_switch_cycles=spec.vliw.clause_switch_cycles,
        swaps_warps=spec.core.hardware_threads > 0,
        context_switch_cycles=spec.core.context_switch_cycles,
        time_slice_cycles=spec.core.time_slice_cycles,
        execute_queue_depth=queue_depth,
        execute_queues=allocate(F64, warps * queue_depth),
        reorder_window=spec.reorder_window,
        reorder_buffers=array_of(
            ReorderBuffer, _buffers(spec, timed, core_count, work_per_warp, requests)
        ),
        buffers_per_scheduler=running_warps(spec) // spec.core.schedulers,
        launched_at=chip.clock,
        now=chip.clock + spec.chip.launch_cycles,
        block_records=allocate(BlockRecord, machine.grid.block_count),
    )
    give_counters(gpu, launch, timed, spec)
    return gpu


def give_counters(gpu: Gpu, launch: Launch, timed: TimedProgram, spec: Spec) -> None:
    """And all else that a worker writes to, whichever core it is running."""
    gpu.machine.trace.is_on = True
    gpu.tally = new_tally(launch.program.instructions, timed.combined_atomics, spec)
    gpu.charges = allocate(Charges, len(timed.costs))
    gpu.warp_loads = allocate(I64, gpu.machine.warps_per_block)
    gpu.own_positions = allocate(I64, gpu.core_count + CORES_AHEAD)
    gpu.work = allocate(Work, gpu.work_per_warp)
    gpu.requests = allocate(Request, gpu.requests_per_warp)


def connect(gpu: Gpu, spec: Spec, windows: Mapping[int, Window]) -> None:
    """Tells the cores of the windows that hold managed memory, the host's or a peer's."""
    if windows:
        links = new_links(spec, windows)
        for number in range(gpu.core_count):
            unit = gpu.cores[number].load_store
            unit.has_links, unit.links = True, links


def _buffers(
    spec: Spec, timed: TimedProgram, cores: int, work: int, requests: int
) -> list[ReorderBuffer]:
    """One for each warp that can run at once, if the cores have a window."""
    if not (size := spec.reorder_window):
        return []
    count, lanes = cores * running_warps(spec), spec.core.warp_size
    if count * lanes * size > _MAX_REORDERED:
        raise LaunchError(
            f"Windows of {size} instructions for {count * lanes:,} running threads are too many to "
            f"time: the product's limit is {_MAX_REORDERED:,}. Lower core.reorder_window."
        )
    operands = max(timed.ops[pc].dependences.count for pc in range(len(timed.costs)))
    registers = timed.scoreboard_entries
    return [
        new_reorder_buffer(size, registers=registers, operands=operands, lanes=requests, work=work)
        for _ in range(count)
    ]


def _cores(
    spec: Spec,
    timed: TimedProgram,
    code: list[InstructionCache],
    shared_capacity: int,
    all_places: int,
) -> list[Core]:
    places = -(-all_places // len(code))
    l1_bytes = max(spec.l1.size_kib * 1024 - shared_capacity * spec.l1.holds_shared, 0)
    caches = new_caches(len(code), l1_bytes, spec.load_store.line_bytes, spec.l1.ways)
    # Units are slow to make, so those that no instruction uses are made once for all cores.
    constants = new_constant_caches(spec, len(code) if timed.loads_constants else 1)
    textures = [new_texture_unit(spec) for _ in range(len(code) if timed.has_textures else 1)]
    arrays, link = new_array_caches(spec), new_cluster_link(spec)
    bulk = BulkUnit(line_cycles=1 / spec.bulk.lines_per_cycle, latency=spec.bulk.latency_cycles)
    is_greedy = spec.core.scheduling == "greedy-then-oldest"
    idle = Scheduler(
        is_greedy=is_greedy,
        plans_ahead=is_greedy and spec.core.issue_width == 1 and not spec.vliw.slots,
        choice=NO_SLOT,
        next_turn=NEVER,
        most_in_clause=spec.vliw.running_warps,
        free_slots=2 ** (spec.core.hardware_threads // spec.core.schedulers) - 1,
    )
    schedulers = allocate(Scheduler, len(code) * spec.core.schedulers)
    for index in range(len(code) * spec.core.schedulers):
        schedulers[index] = idle
    return [
        Core(
            schedulers=rest(schedulers, number * spec.core.schedulers),
            next_turn=NEVER,
            vacated=new_fifo(places),
            refilled=new_fifo(places),
            runnable=new_fifo(spec.limits.warps_per_core if spec.core.hardware_threads else 0),
            instruction_cache=code[number],
            bulk_unit=bulk,
            texture_unit=textures[number % len(textures)],
            cluster_link=link,
            load_store=new_load_store_unit(
                spec,
                l1,
                constants[number % len(constants)],
                arrays[number % len(arrays)],
                number % spec.l2.partitions,
            ),
        )
        for number, l1 in enumerate(caches)
    ]
