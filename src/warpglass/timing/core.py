"""A core's cycle: each scheduler picks among the warps whose operands and pipes are ready."""

from warpglass.lowering.costs import Pipe
from warpglass.native.compiled import compiled, compiled_apart, compiled_inline
from warpglass.timing.issue import issue
from warpglass.timing.queueing import NEVER
from warpglass.timing.scheduler import (
    NO_SLOT,
    Scheduler,
    choose,
    hold_and_plan,
    mark_issued,
    set_next_turn,
)
from warpglass.timing.stalls import Stall
from warpglass.timing.state import Core, Gpu, TimedWarp
from warpglass.timing.waits import next_pipe, spend
from warpglass.timing.waking import start_parked_warps

_QUEUES = 1 << Pipe.SHARED_QUEUE | 1 << Pipe.GLOBAL_QUEUE


@compiled_apart
def run_core(gpu: Gpu, core: Core, until: int) -> None:
    count = gpu.schedulers_per_core
    while core.next_turn < until:
        now = core.next_turn
        index = core.first_in_line
        for _ in range(count):
            scheduler = core.schedulers[index]
            index = index + 1 if index + 1 < count else 0
            if scheduler.next_turn <= now and _take_turn(gpu, core, scheduler, now, until):
                core.first_in_line = index
        core.next_turn = first_turn(gpu, core)


@compiled_inline
def first_turn(gpu: Gpu, core: Core) -> int:
    first = NEVER
    for index in range(gpu.schedulers_per_core):
        first = min(first, core.schedulers[index].next_turn)
    return first


@compiled
def _take_turn(gpu: Gpu, core: Core, scheduler: Scheduler, now: int, until: int) -> bool:
    """Whether it sent an instruction to a queue or pipe that the core's schedulers share."""
    used, looked_in_vain = 0, -1
    for _ in range(gpu.issue_width):
        slot = choose(scheduler, now)
        if slot == NO_SLOT:
            looked_in_vain = now
            break
        warp = gpu.warps[scheduler.slots[slot].warp]
        used |= 1 << scheduler.slots[slot].pipe
        _charge_wait_for_issue(gpu, scheduler, slot, warp, now)
        mark_issued(scheduler, slot)
        gpu.issues += 1
        if issue(gpu, core, scheduler, warp, now):
            pipe = next_pipe(gpu, warp)
            hold_and_plan(scheduler, slot, warp.ready_at, pipe, warp.accounted_until)
        if gpu.machine.trace.woken.count | core.runnable.count:
            start_parked_warps(gpu, core, now)
    set_next_turn(scheduler, looked_in_vain, until)
    return used & (_QUEUES | gpu.pools_fp64 << Pipe.FP64.value) != 0


@compiled
def _charge_wait_for_issue(
    gpu: Gpu, scheduler: Scheduler, number: int, warp: TimedWarp, now: int
) -> None:
    slot = scheduler.slots[number]
    is_entering = scheduler.entering_clause >> number & 1
    start, end = warp.accounted_until, max(warp.accounted_until, now)
    opened = min(start + scheduler.throttled[number], end)
    spend(gpu, warp, warp.pc, _throttle(slot.pipe), start, opened)
    spend(gpu, warp, warp.pc, Stall.CLAUSE_SEAT if is_entering else Stall.NOT_SELECTED, opened, end)
    warp.accounted_until = end


@compiled
def _throttle(pipe: int) -> Stall:
    if pipe == Pipe.SHARED_QUEUE:
        return Stall.MIO_THROTTLE
    return Stall.LG_THROTTLE if pipe == Pipe.GLOBAL_QUEUE else Stall.MATH_PIPE_THROTTLE
