"""Has the engine run a warp ahead of its timing, and counts what it did."""

import math

from warpglass.counters.tally import count_events
from warpglass.engine.advance import advance
from warpglass.engine.scheduling import choose_path
from warpglass.engine.state import EVENTS_PER_ADVANCE, FaultKind, Wait, Warp
from warpglass.engine.stepping import Stop
from warpglass.lowering.costs import Pipe
from warpglass.native.compiled import compiled, compiled_apart
from warpglass.native.fifo import push
from warpglass.timing.access_log import log_accesses
from warpglass.timing.backlog import keep
from warpglass.timing.bulk_copies import start_transfers
from warpglass.timing.core_order import await_earlier_cores
from warpglass.timing.dispatch import retire
from warpglass.timing.event_edits import edit_events, edit_work
from warpglass.timing.prefetching import prefetch_registers
from warpglass.timing.recorder import (
    follow_lanes,
    has_news,
    keep_worst_accesses,
)
from warpglass.timing.reorder_buffer import ReorderBuffer, note_addresses
from warpglass.timing.stalls import Stall
from warpglass.timing.state import Core, Gpu, TimedWarp
from warpglass.timing.waits import charge


@compiled_apart
def run_ahead(gpu: Gpu, warp: TimedWarp) -> bool:
    """Whether that has refilled its backlog. If not, the warp is parked or retired."""
    machine, core = gpu.machine, gpu.cores[warp.core]
    if has_used_time_slice(gpu, warp):
        _park(gpu, warp)
        push(core.runnable, warp.number)
        return False
    running, trace = machine.warps[warp.number], machine.trace
    if gpu.is_large and running.current >= 0:
        prefetch_registers(machine, running)
    machine.timer.cycles, trace.event_count, stop = warp.accounted_until, 0, Stop.PAUSED
    while stop == Stop.PAUSED and trace.event_count == 0 and machine.fault.kind == FaultKind.NONE:
        if core.load_store.outbox.is_open and _meets_other_blocks(gpu, running):
            await_earlier_cores(gpu, core)
        trace.is_cleared = True
        stop = advance(machine, running, EVENTS_PER_ADVANCE)
        if gpu.edits.is_on:
            edit_events(gpu.edits, gpu.tally, machine, running, gpu.requests)
    if machine.fault.kind != FaultKind.NONE:
        _report_fault(gpu, core)
        return False
    if trace.event_count:
        _count(gpu, core, warp, running)
        _fill_backlog(gpu, warp)
        warp.sleep_cycles = machine.timer.cycles - warp.accounted_until
        return True
    charge(gpu, warp, warp.last_pc, Stall.EXECUTE_QUEUE, math.ceil(warp.execute_free_at))
    # The warps of a regrouping block are all woken when it finishes, and retire only then.
    is_done = running.wait == Wait.FINISHED and (warp.is_parked or not machine.regrouping.is_on)
    if is_done and gpu.ends_after_stores:
        charge(gpu, warp, warp.last_pc, Stall.LONG_SCOREBOARD, math.ceil(warp.stores_done_at))
    _park(gpu, warp)
    if is_done:
        retire(gpu, warp)
    return False


@compiled
def has_used_time_slice(gpu: Gpu, warp: TimedWarp) -> bool:
    """And another warp waits for its hardware thread."""
    is_wanted = gpu.cores[warp.core].runnable.count > 0
    return is_wanted and warp.accounted_until - warp.swapped_in_at > gpu.time_slice_cycles


@compiled
def buffer_of(gpu: Gpu, warp: TimedWarp) -> ReorderBuffer:
    """Only on a core with a window."""
    scheduler = warp.core * gpu.schedulers_per_core + warp.scheduler
    return gpu.reorder_buffers[scheduler * gpu.buffers_per_scheduler + warp.slot]


@compiled
def _count(gpu: Gpu, core: Core, warp: TimedWarp, running: Warp) -> None:
    """The events of the last advance, for all that keep track of them."""
    machine, trace, recorder = gpu.machine, gpu.machine.trace, gpu.recorder
    if warp.turn == gpu.access_log.turn and not gpu.edits.is_trial:
        log_accesses(gpu.access_log, machine, warp.number)
    gpu.tally.weight = warp.weight
    work = count_events(gpu.tally, machine, running, gpu.work, gpu.requests)
    if trace.transfer_count:
        start_transfers(gpu, warp)
    if not gpu.edits.is_trial and has_news(recorder, machine, warp.number, warp.turn, gpu.work):
        await_earlier_cores(gpu, core)
        follow_lanes(recorder, machine, warp.number, warp.turn)
        keep_worst_accesses(recorder, machine, gpu.work)
    if gpu.edits.is_on:
        edit_work(gpu.edits, warp.number, gpu.work, trace.event_count, gpu.requests)
    gpu.warp_loads[warp.number % machine.warps_per_block] += trace.event_count
    if machine.grid.is_sample:
        gpu.rest_of_chip.blocks[warp.turn].work += work
    if gpu.reorder_window:
        note_addresses(buffer_of(gpu, warp), gpu.tally, trace)


@compiled
def _meets_other_blocks(gpu: Gpu, running: Warp) -> bool:
    """In its next instruction, which is the only one of an advance that can."""
    if running.wait != Wait.NOTHING:
        return False
    has_path = running.current >= 0 or choose_path(gpu.machine, running)
    return has_path and gpu.ops[running.paths[running.current].pc].meets_other_blocks


@compiled
def _report_fault(gpu: Gpu, core: Core) -> None:
    await_earlier_cores(gpu, core)
    if gpu.worker_count > 1 and gpu.workers.fault.kind == FaultKind.NONE:
        gpu.workers.fault = gpu.machine.fault


@compiled
def _fill_backlog(gpu: Gpu, warp: TimedWarp) -> None:
    """With the last advance. Of arithmetic, a core without a window needs only the pc."""
    backlog, items, requests = warp.backlog, 0, 0
    backlog.position, backlog.count = 0, gpu.machine.trace.event_count
    for index in range(backlog.count):
        item = gpu.work[index]
        backlog.pcs[index] = item.pc
        requests += item.request_count
        if gpu.ops[item.pc].pipe >= Pipe.SHARED_QUEUE or gpu.reorder_window:
            gpu.work[items] = item
            items += 1
    keep(backlog, gpu.work, items, gpu.requests, requests)


@compiled
def _park(gpu: Gpu, warp: TimedWarp) -> None:
    scheduler = gpu.cores[warp.core].schedulers[warp.scheduler]
    scheduler.in_clause &= ~(1 << warp.slot)
    if gpu.swaps_warps:
        scheduler.free_slots |= 1 << warp.slot
        scheduler.vacated_at[warp.slot] = warp.accounted_until
    warp.is_parked = True
