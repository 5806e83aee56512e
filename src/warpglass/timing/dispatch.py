"""Hands blocks to cores: first round and round until they are full, then as each block ends."""

from warpglass.engine.blocks import start_next_block
from warpglass.engine.clusters import first_place
from warpglass.engine.scheduling import wake
from warpglass.native.compiled import compiled, compiled_apart
from warpglass.native.fifo import pop, push
from warpglass.native.structs import rest
from warpglass.timing.core_order import await_earlier_cores
from warpglass.timing.queueing import reserve
from warpglass.timing.recorder import WATCHED_CORE
from warpglass.timing.scheduler import seat
from warpglass.timing.state import Core, Gpu, TimedWarp


@compiled
def dispatch(gpu: Gpu, place: int, now: int) -> None:
    """Start the next block in a free place. Places go to cores in rotation."""
    _hand_out(gpu, place, now)
    _start(gpu, place)


@compiled
def refill_vacancies(gpu: Gpu, core: Core) -> None:
    """At the end of a window, hands out blocks for the places that fell vacant in it."""
    while core.vacated.count:
        place = pop(core.vacated)
        if gpu.dispatcher.handed_out < gpu.machine.grid.block_count:
            block = gpu.blocks[place]
            _hand_out(gpu, place, block.ends_at)
            push(core.refilled, place)
            set_up_at = max(block.started_at, int(core.launcher.free_at))
            core.next_turn = min(core.next_turn, set_up_at + gpu.block_start_cycles)


@compiled
def start_refilled(gpu: Gpu, core: Core) -> None:
    while core.refilled.count:
        _start(gpu, pop(core.refilled))


@compiled
def _hand_out(gpu: Gpu, place: int, now: int) -> None:
    block, dispatcher = gpu.blocks[place], gpu.dispatcher
    block.turn = dispatcher.handed_out
    dispatcher.handed_out += 1
    # Cores ask out of order within a window, so each joins the line as of the window's start.
    served_at = reserve(dispatcher.line, float(gpu.now), gpu.dispatch_cycles)
    block.started_at = block.ends_at = max(now, int(served_at))
    if gpu.machine.grid.is_sample:
        gpu.rest_of_chip.blocks[block.turn].dispatch_wait = block.started_at - now


@compiled_apart
def _start(gpu: Gpu, place: int) -> None:
    machine, block, core = gpu.machine, gpu.blocks[place], place % gpu.core_count
    turn = block.turn
    machine.worker.skipped_blocks = turn - machine.grid.started_blocks
    start_next_block(machine, place, core)
    weight = gpu.rest_of_chip.blocks[turn].weight if machine.grid.is_sample else 1
    block.running_warps = machine.warps_per_block
    for index in range(machine.warps_per_block):
        number = place * machine.warps_per_block + index
        in_core = place // gpu.core_count * machine.warps_per_block + index
        warp = gpu.warps[number]
        warp.number, warp.core, warp.turn, warp.weight = number, core, turn, weight
        _reset(gpu, warp, block.started_at)
        if not gpu.swaps_warps:
            count = gpu.schedulers_per_core
            assign_slot(gpu, warp, in_core % count, in_core // count)
        wake(machine, machine.warps[number])


@compiled
def assign_slot(gpu: Gpu, warp: TimedWarp, scheduler_number: int, slot: int) -> None:
    machine, scheduler = gpu.machine, gpu.cores[warp.core].schedulers[scheduler_number]
    warp.scheduler, warp.slot = scheduler_number, slot
    per_block = machine.warps_per_block
    seat(scheduler, slot, warp.number, warp.turn * per_block + warp.number % per_block)


@compiled
def retire(gpu: Gpu, warp: TimedWarp) -> None:
    machine = gpu.machine
    place = machine.warps[warp.number].block
    block = gpu.blocks[place]
    gpu.warp_cycles += (warp.accounted_until - block.started_at) * warp.weight
    block.ends_at = max(block.ends_at, warp.accounted_until)
    block.running_warps -= 1
    if block.running_warps == 0:
        record = gpu.block_records[warp.turn]
        record.core, record.start, record.end = warp.core, block.started_at, block.ends_at
        gpu.retired_blocks += 1
        if gpu.refills_between_windows:
            push(gpu.cores[warp.core].vacated, place)
            return
        await_earlier_cores(gpu, gpu.cores[warp.core])
        if gpu.dispatcher.handed_out < machine.grid.block_count:
            _refill_cluster(gpu, first_place(machine, place))


@compiled
def _refill_cluster(gpu: Gpu, first: int) -> None:
    """A cluster's places are given out together. Most launches have clusters of one block."""
    end, vacated_at = first + gpu.machine.grid.cluster_size, 0
    for place in range(first, end):
        if gpu.blocks[place].running_warps:
            return
        vacated_at = max(vacated_at, gpu.blocks[place].ends_at)
    for place in range(first, end):
        dispatch(gpu, place, vacated_at)


@compiled
def _reset(gpu: Gpu, warp: TimedWarp, now: int) -> None:
    backlog = warp.backlog
    backlog.many_items = rest(gpu.backlog_work, warp.number * gpu.work_per_warp)
    backlog.many_requests = rest(gpu.backlog_requests, warp.number * gpu.requests_per_warp)
    warp.scoreboard = rest(gpu.scoreboards, warp.number * gpu.entries_per_warp)
    for index in range(gpu.entries_per_warp):
        warp.scoreboard[index].ready_at = 0
    backlog.count = backlog.position = warp.steps_done = warp.last_pc = warp.code_line = 0
    warp.accounted_until = warp.ready_at = now
    warp.is_parked, warp.is_watched = True, warp.core == WATCHED_CORE and not gpu.edits.is_trial
    warp.execute_queue.free_at = rest(gpu.execute_queues, warp.number * gpu.execute_queue_depth)
    warp.execute_queue.count = gpu.execute_queue_depth
