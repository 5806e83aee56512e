"""A warp issues: its instruction, and any that ride with it, go to their units."""

from warpglass.lowering.costs import Pipe
from warpglass.native.compiled import compiled, compiled_apart, compiled_inline, compiled_rare
from warpglass.timing import async_work, scoreboard
from warpglass.timing.accesses import access
from warpglass.timing.async_work import Role
from warpglass.timing.backlog import drop_work, next_pc
from warpglass.timing.core_order import await_earlier_cores
from warpglass.timing.fetch import has_next, prepare_next
from warpglass.timing.outbox import UNKNOWN
from warpglass.timing.queueing import Server, next_free, occupy, reserve
from warpglass.timing.recorder import Unit
from warpglass.timing.recording import record_job
from warpglass.timing.scheduler import Scheduler, put_off
from warpglass.timing.stalls import Stall
from warpglass.timing.state import Core, Gpu, TimedWarp
from warpglass.timing.waits import charge, is_lead_in, wait_for_itself


@compiled
def issue(gpu: Gpu, core: Core, scheduler: Scheduler, warp: TimedWarp, now: int) -> bool:
    """Whether the warp has a next step to be held for."""
    pc = warp.pc
    op = gpu.ops[pc]
    take_issue_slot(gpu, scheduler, warp, now)
    warp.steps_done += 1
    if warp.steps_done < op.steps:
        pipe, cycles, wait = op.pipe, op.pipe_cycles, op.step_latency
        if is_lead_in(op, warp.steps_done - 1):
            step = op.lead_in[warp.steps_done - 1]
            pipe, cycles, wait = step.pipe, step.pipe_cycles, step.wait
        occupy_pipe(gpu, core, scheduler, pipe, cycles, now)
        wait_for_itself(gpu, warp, pc, Stall.WAIT, now + wait)
        return True
    warp.steps_done = 0
    while True:
        _execute(gpu, core, scheduler, warp, pc, now)
        if not has_next(gpu, warp):
            return False
        pc = next_pc(warp.backlog)
        if not gpu.ops[pc].is_co_issued or pc != warp.last_pc + 1:
            return prepare_next(gpu, scheduler, warp)


@compiled_inline
def take_issue_slot(gpu: Gpu, scheduler: Scheduler, warp: TimedWarp, now: int) -> None:
    pc = warp.pc
    op = gpu.ops[pc]
    scheduler.busy_until = max(scheduler.busy_until, now + op.issue_cycles)
    scheduler.issued += op.issue_share
    charge(gpu, warp, pc, Stall.SELECTED, now + op.issue_cycles)
    if gpu.is_superscalar:
        warp.ready_at = now
    if op.warp_cycles:
        charge(gpu, warp, pc, Stall.WAIT, now + op.warp_cycles)


@compiled
def _execute(
    gpu: Gpu, core: Core, scheduler: Scheduler, warp: TimedWarp, pc: int, now: int
) -> None:
    op, backlog = gpu.ops[pc], warp.backlog
    backlog.position += 1
    warp.last_pc = pc
    start = _defer(gpu, warp, pc, now) if op.is_deferred else now
    if op.pipe >= Pipe.SHARED_QUEUE:
        work = backlog.work[0]
        access(gpu, core, warp, work, backlog.requests, now)
        drop_work(backlog)
        show_entrances(gpu, core, now)
        scheduler.busy_until += work.conflicts * gpu.conflict_cycles
        scheduler.issued += work.conflicts * gpu.conflict_cycles
        return
    if op.pipe_cycles:
        occupy_pipe(gpu, core, scheduler, op.pipe, op.pipe_cycles, now)
    ready_at, producer, stall = start + op.latency, pc, op.result_stall
    if op.is_co_issued:  # on a result of the same issue
        entry = scoreboard.last_to_arrive(warp.scoreboard, op.dependences)
        if entry.ready_at >= UNKNOWN:
            await_earlier_cores(gpu, core)
            entry = scoreboard.last_to_arrive(warp.scoreboard, op.dependences)
        if entry.ready_at > ready_at:
            ready_at, producer, stall = entry.ready_at, entry.producer, entry.stall
    scoreboard.expect(warp.scoreboard, op.dependences, ready_at, producer, stall)
    if op.role != Role.NONE or op.pipe == Pipe.TENSOR:
        leave_running(gpu, scheduler, warp, pc)


@compiled_rare
def leave_running(gpu: Gpu, scheduler: Scheduler, warp: TimedWarp, pc: int) -> None:
    """Keeps track of what goes on after an instruction has issued."""
    op = gpu.ops[pc]
    if op.role == Role.COMMIT:
        async_work.commit(warp.scoreboard, op.groups)
    if op.pipe != Pipe.TENSOR:
        return
    free_at = scheduler.pipes[Pipe.TENSOR.value].free_at
    began = int(free_at - op.pipe_cycles)
    record_job(gpu, warp, pc, Unit.TENSOR.value, began, int(free_at))
    if op.role == Role.PRODUCT:
        async_work.start(warp.scoreboard, op.groups, began + op.latency, pc, Stall.GMMA.value)


@compiled
def show_entrances(gpu: Gpu, core: Core, now: int) -> None:
    """To a scheduler, a queue that is full looks like a pipe that is busy."""
    unit, shown = core.load_store, core.schedulers[0].pipes
    if unit.shared_queue.entrance.free_at > max(now, shown[Pipe.SHARED_QUEUE.value].free_at):
        _share(gpu, core, Pipe.SHARED_QUEUE.value, unit.shared_queue.entrance, now)
    if unit.global_queue.entrance.free_at > max(now, shown[Pipe.GLOBAL_QUEUE.value].free_at):
        _share(gpu, core, Pipe.GLOBAL_QUEUE.value, unit.global_queue.entrance, now)


@compiled_apart
def _share(gpu: Gpu, core: Core, pipe: int, shared: Server, since: int) -> None:
    """Tells every scheduler of a pipe that they share."""
    for index in range(gpu.schedulers_per_core):
        scheduler = core.schedulers[index]
        scheduler.pipes[pipe] = shared
        put_off(scheduler, pipe, since)


@compiled
def occupy_pipe(
    gpu: Gpu, core: Core, scheduler: Scheduler, pipe: int, cycles: float, now: int
) -> None:
    reserve(scheduler.pipes[pipe], float(now), cycles)
    put_off(scheduler, pipe, now + gpu.issue_cycles)
    if pipe == Pipe.FP64 and gpu.pools_fp64:
        _share(gpu, core, pipe, scheduler.pipes[pipe], now)


@compiled_rare
def _defer(gpu: Gpu, warp: TimedWarp, pc: int, now: int) -> int:
    """Queue an instruction for the execute stream, which runs in order. When it starts there."""
    op = gpu.ops[pc]
    operands = scoreboard.last_operand(warp.scoreboard, op.dependences)
    start = max(warp.execute_free_at, float(max(now, operands.ready_at)))
    warp.execute_free_at = start + op.pipe_cycles
    occupy(warp.execute_queue, start)
    if next_free(warp.execute_queue) > now:
        charge(gpu, warp, pc, Stall.EXECUTE_QUEUE, int(next_free(warp.execute_queue)))
    return int(start)
