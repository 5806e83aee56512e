"""Starts parked warps again: after a barrier, a regrouping, or a wait for a hardware thread."""

from warpglass.engine.state import BARRIERS_PER_BLOCK, Wait
from warpglass.native.compiled import compiled, compiled_apart, compiled_rare
from warpglass.native.fifo import pop, push
from warpglass.native.primitives import lowest_bit
from warpglass.native.structs import rest
from warpglass.timing.dispatch import assign_slot
from warpglass.timing.fetch import has_next, prepare_next
from warpglass.timing.queueing import reserve
from warpglass.timing.stalls import Stall
from warpglass.timing.state import Core, Gpu, TimedWarp
from warpglass.timing.waits import charge, hold


@compiled_rare
def start_parked_warps(gpu: Gpu, core: Core, now: int) -> None:
    resume_woken_warps(gpu, now)
    _swap_in(gpu, core, now)


@compiled_apart
def resume_woken_warps(gpu: Gpu, now: int) -> None:
    machine = gpu.machine
    while machine.trace.woken.count:
        warp = gpu.warps[pop(machine.trace.woken)]
        running, core = machine.warps[warp.number], gpu.cores[warp.core]
        if running.waited_for == Wait.REGROUP:
            _carry_pending_results(gpu, running.block)
        if gpu.swaps_warps:
            push(core.runnable, warp.number)
            _swap_in(gpu, core, now)
            continue
        stall, until = Stall.WAIT, now
        if running.waited_for == Wait.BARRIER and running.barrier >= BARRIERS_PER_BLOCK:
            stall = Stall.GMMA
        elif running.waited_for == Wait.BARRIER:
            stall, until = Stall.BARRIER, now + gpu.barrier_cycles
        elif running.waited_for == Wait.CLUSTER:
            stall, until = Stall.BARRIER, now + int(core.cluster_link.latency)
        elif running.waited_for == Wait.REGROUP:
            stall, until = Stall.REGROUPING, now + gpu.regroup_cycles
        elif running.waited_for == Wait.NOTHING:
            turn = reserve(core.launcher, float(warp.accounted_until), gpu.warp_start_cycles)
            stall, until = Stall.BLOCK_START, int(turn) + gpu.block_start_cycles
        _resume(gpu, warp, stall, max(until, now + 1))


@compiled_apart
def _swap_in(gpu: Gpu, core: Core, now: int) -> None:
    """Give free hardware threads to runnable warps. Time without one is not the hardware's."""
    for number in range(gpu.schedulers_per_core):
        scheduler = core.schedulers[number]
        while scheduler.free_slots and core.runnable.count:
            warp, slot = gpu.warps[pop(core.runnable)], lowest_bit(scheduler.free_slots)
            scheduler.free_slots &= ~(1 << slot)
            assign_slot(gpu, warp, number, slot)
            start = max(now + 1, warp.accounted_until, scheduler.vacated_at[slot])
            gpu.warp_cycles -= (start - warp.accounted_until) * warp.weight
            warp.accounted_until = start
            warp.swapped_in_at = start + gpu.context_switch_cycles
            _resume(gpu, warp, Stall.CONTEXT_SWITCH, warp.swapped_in_at)


@compiled
def _resume(gpu: Gpu, warp: TimedWarp, stall: int, until: int) -> None:
    charge(gpu, warp, warp.last_pc, stall, until)
    warp.ready_at = warp.accounted_until
    core = gpu.cores[warp.core]
    if has_next(gpu, warp) and prepare_next(gpu, core.schedulers[warp.scheduler], warp):
        hold(gpu, core.schedulers[warp.scheduler], warp)
        core.next_turn = min(core.next_turn, warp.ready_at)


@compiled
def _carry_pending_results(gpu: Gpu, place: int) -> None:
    """Once threads have moved, any warp of the block may hold a register that a load is filling."""
    machine, block = gpu.machine, gpu.blocks[place]
    if block.regroupings == machine.blocks[place].regroupings:
        return
    block.regroupings = machine.blocks[place].regroupings
    warps = rest(gpu.warps, place * machine.warps_per_block)
    for entry in range(gpu.entries_per_warp):
        latest = warps[0].scoreboard[entry]
        for index in range(machine.warps_per_block):
            if warps[index].scoreboard[entry].ready_at > latest.ready_at:
                latest = warps[index].scoreboard[entry]
        for index in range(machine.warps_per_block):
            warps[index].scoreboard[entry] = latest
