"""A cycle of a core with a window: instructions enter and retire in order, and start in any.

A warp issues into its reorder buffer without waiting for operands or pipes. The engine has already
shown the way, so every branch is predicted rightly. When a warp cannot issue, it waits for its
oldest instruction, and the wait is named after that.
"""

from warpglass.counters.tally import Action
from warpglass.lowering.costs import Pipe
from warpglass.native.compiled import compiled, compiled_apart
from warpglass.native.primitives import count_bits, set_bits
from warpglass.timing import reorder_buffer
from warpglass.timing.accesses import access
from warpglass.timing.backlog import drop_work, is_empty, next_pc
from warpglass.timing.core import first_turn
from warpglass.timing.fetch import has_next, prepare_next
from warpglass.timing.issue import (
    leave_running,
    occupy_pipe,
    show_entrances,
    take_issue_slot,
)
from warpglass.timing.queueing import NEVER
from warpglass.timing.reorder_buffer import ReorderBuffer, entry_of, next_retirement, requests_of
from warpglass.timing.running_ahead import buffer_of, has_used_time_slice
from warpglass.timing.scheduler import (
    Scheduler,
    first_ready_at,
    mark_issued,
    pick,
    ready_by,
)
from warpglass.timing.stalls import Stall
from warpglass.timing.state import Core, Gpu, TimedWarp
from warpglass.timing.waits import charge, hold, is_lead_in, pipe_of_step
from warpglass.timing.waking import start_parked_warps


@compiled_apart
def run_reordering_core(gpu: Gpu, core: Core, until: int) -> None:
    while core.next_turn < until:
        now = core.next_turn
        for index in range(gpu.schedulers_per_core):
            if core.schedulers[index].next_turn <= now:
                _cycle(gpu, core, core.schedulers[index], now)
        core.next_turn = first_turn(gpu, core)


@compiled
def _cycle(gpu: Gpu, core: Core, scheduler: Scheduler, now: int) -> None:
    running = scheduler.holding
    share = max(gpu.reorder_window // max(count_bits(running), 1), 1)
    for slot in set_bits(running):
        _retire(gpu, _warp_in(gpu, scheduler, slot), share, now)
    if scheduler.busy_until <= now:
        _issue_turn(gpu, core, scheduler, share, now)

    soonest, unserved = NEVER, scheduler.holding
    while unserved:  # in the order of their turns, so that none is always first to the pipes
        slot = pick(scheduler, unserved)
        unserved &= ~(1 << slot)
        soonest = min(soonest, _start_ready(gpu, core, _warp_in(gpu, scheduler, slot), now))
    turn = first_ready_at(scheduler, scheduler.holding & ~scheduler.ready)
    turn = now if _with_room(gpu, scheduler, share) else turn
    scheduler.next_turn = max(min(soonest, max(turn, scheduler.busy_until)), now + 1)


@compiled
def _warp_in(gpu: Gpu, scheduler: Scheduler, slot: int) -> TimedWarp:
    return gpu.warps[scheduler.slots[slot].warp]


@compiled
def _with_room(gpu: Gpu, scheduler: Scheduler, share: int) -> int:
    slots = 0
    for slot in set_bits(scheduler.ready):
        slots |= _has_room(gpu, _warp_in(gpu, scheduler, slot), share) << slot
    return slots


@compiled
def _has_room(gpu: Gpu, warp: TimedWarp, share: int) -> bool:
    buffer = buffer_of(gpu, warp)
    return buffer.newest - buffer.oldest < (1 if _must_drain(gpu, warp) else share)


@compiled
def _must_drain(gpu: Gpu, warp: TimedWarp) -> bool:
    """Whether all its instructions must retire before it goes on, or stops running."""
    if not is_empty(warp.backlog):
        return gpu.ops[next_pc(warp.backlog)].is_serializing
    running = gpu.machine.warps[warp.number]
    if running.current < 0 or has_used_time_slice(gpu, warp):
        return True
    path = running.paths[running.current]
    return path.pc == path.join or gpu.ops[path.pc].is_serializing


@compiled
def _retire(gpu: Gpu, warp: TimedWarp, share: int, now: int) -> None:
    buffer = buffer_of(gpu, warp)
    while next_retirement(buffer) <= now:
        entry = entry_of(buffer, buffer.oldest)
        if now > warp.accounted_until and not _has_room(gpu, warp, share):
            waited = now - warp.accounted_until
            gpu.charges[entry.work.pc].caused[entry.stall] += waited * warp.weight
            charge(gpu, warp, warp.pc, entry.stall, now)
        buffer.oldest += 1


@compiled
def _issue_turn(gpu: Gpu, core: Core, scheduler: Scheduler, share: int, now: int) -> None:
    left = gpu.issue_width
    while left:
        scheduler.ready = ready_by(scheduler, now)
        eligible = _with_room(gpu, scheduler, share)
        if not eligible:
            return
        slot = pick(scheduler, eligible)
        warp = _warp_in(gpu, scheduler, slot)
        charge(gpu, warp, warp.pc, Stall.NOT_SELECTED, now)
        mark_issued(scheduler, slot)
        scheduler.ready &= ~(1 << slot)
        has_work = not is_empty(warp.backlog)
        if has_work:
            if not gpu.ops[warp.pc].is_co_issued:
                take_issue_slot(gpu, scheduler, warp, now)
                left -= 1
            _enter(gpu, warp, now)
        is_held = is_empty(warp.backlog) and has_work and _must_drain(gpu, warp)
        is_known = warp.steps_done > 0 or is_held
        if is_known or (has_next(gpu, warp) and prepare_next(gpu, scheduler, warp)):
            hold(gpu, scheduler, warp)
        start_parked_warps(gpu, core, now)


@compiled
def _enter(gpu: Gpu, warp: TimedWarp, now: int) -> None:
    """One step of the warp's next instruction."""
    buffer, work, op = buffer_of(gpu, warp), warp.backlog.work[0], gpu.ops[warp.pc]
    number = reorder_buffer.enter(buffer, work, op.dependences, now)
    if warp.steps_done and op.step_latency:
        reorder_buffer.wait_for(buffer, number, number - 1)
    entry = entry_of(buffer, number)
    entry.step = warp.steps_done
    warp.steps_done += 1
    entry.is_last_step = warp.steps_done >= op.steps
    if not entry.is_last_step:
        return
    reorder_buffer.rename(buffer, number, op.dependences)
    if work.request_count or work.passes:
        _enter_access(gpu, warp, buffer, number)
    warp.steps_done, warp.last_pc = 0, work.pc
    warp.backlog.position += 1
    drop_work(warp.backlog)


@compiled
def _enter_access(gpu: Gpu, warp: TimedWarp, buffer: ReorderBuffer, number: int) -> None:
    entry, requests = entry_of(buffer, number), requests_of(buffer, number)
    for index in range(entry.work.request_count):
        requests[index] = warp.backlog.requests[index]
    counts, address = gpu.tally.counts[entry.work.pc], buffer.addresses[warp.backlog.position]
    if counts.action == Action.STORE:
        entry.stored_from, entry.stored_to = address, address + counts.size
    else:
        reorder_buffer.wait_for_store(buffer, number, address, counts.size)


@compiled
def _start_ready(gpu: Gpu, core: Core, warp: TimedWarp, now: int) -> int:
    """Starts what it can, oldest first. Returns when another may start, or one retires."""
    buffer, scheduler, soonest = buffer_of(gpu, warp), core.schedulers[warp.scheduler], NEVER
    for number in range(buffer.first_unstarted, buffer.newest):
        entry = entry_of(buffer, number)
        if entry.done_at == NEVER:
            pipe = scheduler.pipes[pipe_of_step(gpu.ops[entry.work.pc], entry.step)]
            start = max(reorder_buffer.operands_ready_at(buffer, number), int(pipe.free_at))
            if start > now:
                soonest = min(soonest, start)
                continue
            _start(gpu, core, warp, number, now)
        buffer.first_unstarted += number == buffer.first_unstarted
    return min(soonest, next_retirement(buffer))


@compiled
def _start(gpu: Gpu, core: Core, warp: TimedWarp, number: int, now: int) -> None:
    buffer = buffer_of(gpu, warp)
    entry = entry_of(buffer, number)
    op = gpu.ops[entry.work.pc]
    entry.stall = op.result_stall
    if op.pipe >= Pipe.SHARED_QUEUE and entry.is_last_step:
        access(gpu, core, warp, entry.work, requests_of(buffer, number), now)
        show_entrances(gpu, core, now)
        entry.done_at = now + 1  # a store waits for no answer
        entry.stall = Stall.LONG_SCOREBOARD if entry.work.request_count else Stall.SHORT_SCOREBOARD
        if op.dependences.write_count:
            entry.done_at = warp.scoreboard[op.dependences.entries[0]].ready_at
        return
    if is_lead_in(op, entry.step):
        step = op.lead_in[entry.step]
        occupy_pipe(gpu, core, core.schedulers[warp.scheduler], step.pipe, step.pipe_cycles, now)
        entry.done_at = now + step.wait
        return
    occupy_pipe(gpu, core, core.schedulers[warp.scheduler], op.pipe, op.pipe_cycles, now)
    entry.done_at = now if op.is_co_issued else now + op.latency
    leave_running(gpu, core.schedulers[warp.scheduler], warp, entry.work.pc)
