"""Holds a warp until its next step can issue, and accounts for each cycle of the wait."""

from warpglass.native.compiled import compiled, compiled_inline
from warpglass.timing import scoreboard
from warpglass.timing.outbox import UNKNOWN
from warpglass.timing.prefetching import prefetch_engine
from warpglass.timing.recording import record_state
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
def wait_for_operands(gpu: Gpu, warp: TimedWarp) -> bool:
    """Whether the time of its next instruction is known. If not, an outbox holds the answer."""
    pc = warp.pc
    op = gpu.ops[pc]
    entry = scoreboard.last_to_arrive(warp.scoreboard, op.awaited)
    if entry.ready_at > warp.ready_at:
        if entry.ready_at >= UNKNOWN:
            warp.awaits_answer = True
            return False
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
    return True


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


@compiled_inline
def wait_for_itself(gpu: Gpu, warp: TimedWarp, pc: int, stall: int, until: int) -> None:
    gpu.charges[pc].caused[stall] += max(until - warp.accounted_until, 0) * warp.weight
    charge(gpu, warp, pc, stall, until)
