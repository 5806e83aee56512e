"""Finds a warp's next instruction, and when that will be ready to issue."""

import math

from warpglass.counters.tally import count_events
from warpglass.engine.advance import advance
from warpglass.engine.state import EVENTS_PER_ADVANCE, FaultKind, Wait
from warpglass.engine.stepping import Stop
from warpglass.lowering.costs import Clause, Pipe
from warpglass.native.compiled import compiled, compiled_apart, compiled_inline
from warpglass.native.fifo import push
from warpglass.timing import scoreboard
from warpglass.timing.access_log import log_accesses
from warpglass.timing.backlog import is_empty, keep, next_pc
from warpglass.timing.bulk_copies import start_transfers
from warpglass.timing.dispatch import retire
from warpglass.timing.event_edits import edit_events, edit_work, is_seam
from warpglass.timing.instruction_cache import fetch_line
from warpglass.timing.prefetching import prefetch_engine, prefetch_registers
from warpglass.timing.recorder import (
    follow_lanes,
    keep_worst_accesses,
)
from warpglass.timing.recording import record_state
from warpglass.timing.reorder_buffer import ReorderBuffer, note_addresses
from warpglass.timing.scheduler import Scheduler, hold_until
from warpglass.timing.stalls import Stall
from warpglass.timing.state import Gpu, TimedOp, TimedWarp


@compiled_inline
def charge(gpu: Gpu, warp: TimedWarp, pc: int, stall: int, until: int) -> None:
    """Hold the warp up to `until`, and account for whatever of that time is not yet accounted."""
    warp.ready_at = max(warp.ready_at, until)
    until = max(until, warp.accounted_until)
    spend(gpu, warp, pc, stall, warp.accounted_until, until)
    warp.accounted_until = until


@compiled_inline
def spend(gpu: Gpu, warp: TimedWarp, pc: int, stall: int, start: int, end: int) -> None:
    """Accounts for some cycles. Often they are none, but the host could not predict a test."""
    gpu.charges[pc].spent[stall] += (end - start) * warp.weight
    if warp.is_watched:
        record_state(gpu, warp, pc, stall, start, end)


@compiled_inline
def has_next(gpu: Gpu, warp: TimedWarp) -> bool:
    """If not, the warp has been parked or retired."""
    return not is_empty(warp.backlog) or _run_ahead(gpu, warp)


@compiled_inline
def prepare_next(gpu: Gpu, scheduler: Scheduler, warp: TimedWarp) -> None:
    pc = warp.pc = next_pc(warp.backlog)
    op = gpu.ops[pc]
    has_jumped = pc != warp.last_pc + 1 and not warp.is_parked
    if has_jumped and not is_seam(gpu.edits, gpu.machine, warp.last_pc):
        resolved = warp.accounted_until - gpu.issue_cycles + gpu.branch_cycles
        charge(gpu, warp, warp.last_pc, Stall.BRANCH_RESOLVING, resolved)
    warp.is_parked = False
    if op.code_line != warp.code_line:
        warp.code_line, cache = op.code_line, gpu.cores[warp.core].instruction_cache
        arrival = fetch_line(cache, op.code_line, float(warp.accounted_until))
        charge(gpu, warp, pc, Stall.NO_INSTRUCTION, int(arrival))
    if op.clause != Clause.CONTINUES:
        scheduler.in_clause &= ~(1 << warp.slot)
        scheduler.entering_clause |= (op.clause == Clause.ARITHMETIC) << warp.slot
        charge(gpu, warp, pc, Stall.CLAUSE_SWITCH, warp.accounted_until + gpu.clause_switch_cycles)
    entry = scoreboard.last_to_arrive(warp.scoreboard, op.awaited)
    if entry.ready_at > warp.ready_at:
        waited = entry.ready_at - warp.accounted_until
        gpu.charges[entry.producer].caused[entry.stall] += waited * warp.weight
        charge(gpu, warp, pc, entry.stall, entry.ready_at)
    if gpu.is_large and warp.backlog.position + 1 == warp.backlog.count:
        prefetch_engine(gpu.machine, warp.number)
    if op.is_fence:
        stored = max(warp.accounted_until, int(warp.stores_done_at))
        charge(gpu, warp, pc, Stall.MEMBAR, stored + gpu.fence_cycles)
    if op.is_sleep:  # before it issues, or the engine would run what follows it too early
        charge(gpu, warp, pc, Stall.SLEEPING, warp.accounted_until + warp.sleep_cycles)


@compiled_inline
def next_pipe(gpu: Gpu, warp: TimedWarp) -> int:
    return pipe_of_step(gpu.ops[warp.pc], warp.steps_done)


@compiled
def hold(gpu: Gpu, scheduler: Scheduler, warp: TimedWarp) -> None:
    hold_until(scheduler, warp.slot, warp.ready_at, next_pipe(gpu, warp), warp.accounted_until)


@compiled_inline
def is_lead_in(op: TimedOp, step: int) -> bool:
    """A trial may have cut an instruction's steps short."""
    return step < op.lead_in_count and step + 1 < op.steps


@compiled_inline
def pipe_of_step(op: TimedOp, step: int) -> int:
    return op.lead_in[step].pipe if is_lead_in(op, step) else op.pipe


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


@compiled_apart
def _run_ahead(gpu: Gpu, warp: TimedWarp) -> bool:
    """Have the engine do some more of the warp's work."""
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
        trace.is_cleared = True
        stop = advance(machine, running, EVENTS_PER_ADVANCE)
        if gpu.edits.is_on:
            edit_events(gpu.edits, gpu.tally, machine, running, gpu.requests)
    if machine.fault.kind != FaultKind.NONE:
        return False
    if trace.event_count:
        if warp.turn == gpu.access_log.turn and not gpu.edits.is_trial:
            log_accesses(gpu.access_log, machine, warp.number)
        gpu.tally.weight = warp.weight
        work = count_events(gpu.tally, machine, running, gpu.work, gpu.requests)
        if trace.transfer_count:
            start_transfers(gpu, warp)
        if not gpu.edits.is_trial:
            follow_lanes(gpu.recorder, machine, warp.number, warp.turn)
            keep_worst_accesses(gpu.recorder, machine, gpu.tally, gpu.work, gpu.requests)
        if gpu.edits.is_on:
            edit_work(gpu.edits, warp.number, gpu.work, trace.event_count, gpu.requests)
        gpu.warp_loads[warp.number % machine.warps_per_block] += trace.event_count
        if machine.grid.is_sample:
            gpu.rest_of_chip.blocks[warp.turn].work += work
        if gpu.reorder_window:
            note_addresses(buffer_of(gpu, warp), gpu.tally, trace)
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
