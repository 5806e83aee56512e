"""Finds a warp's next instruction, and when that will be ready to issue."""

from warpglass.lowering.costs import Clause
from warpglass.native.compiled import compiled_apart, compiled_inline
from warpglass.timing import instruction_cache
from warpglass.timing.backlog import is_empty, next_pc
from warpglass.timing.core_order import await_earlier_cores
from warpglass.timing.event_edits import is_seam
from warpglass.timing.running_ahead import run_ahead
from warpglass.timing.scheduler import Scheduler
from warpglass.timing.stalls import Stall
from warpglass.timing.state import Gpu, TimedWarp
from warpglass.timing.waits import charge, wait_for_operands


@compiled_inline
def has_next(gpu: Gpu, warp: TimedWarp) -> bool:
    """If not, the warp has been parked or retired."""
    return not is_empty(warp.backlog) or run_ahead(gpu, warp)


@compiled_inline
def prepare_next(gpu: Gpu, scheduler: Scheduler, warp: TimedWarp) -> bool:
    """Whether the warp can be held for it yet."""
    pc = warp.pc = next_pc(warp.backlog)
    op = gpu.ops[pc]
    has_jumped = pc != warp.last_pc + 1 and not warp.is_parked
    if has_jumped and not is_seam(gpu.edits, gpu.machine, warp.last_pc):
        resolved = warp.accounted_until - gpu.issue_cycles + gpu.branch_cycles
        charge(gpu, warp, warp.last_pc, Stall.BRANCH_RESOLVING, resolved)
    warp.is_parked = False
    if op.code_line != warp.code_line:
        _fetch_code(gpu, warp, op.code_line)
    if op.clause != Clause.CONTINUES:
        scheduler.in_clause &= ~(1 << warp.slot)
        scheduler.entering_clause |= (op.clause == Clause.ARITHMETIC) << warp.slot
        charge(gpu, warp, pc, Stall.CLAUSE_SWITCH, warp.accounted_until + gpu.clause_switch_cycles)
    if op.is_fence:  # it must know when its warp's stores are done
        await_earlier_cores(gpu, gpu.cores[warp.core])
    return wait_for_operands(gpu, warp)


@compiled_apart
def _fetch_code(gpu: Gpu, warp: TimedWarp, line: int) -> None:
    core = gpu.cores[warp.core]
    if not instruction_cache.has_read_ahead(core.instruction_cache, line):
        await_earlier_cores(gpu, core)
        instruction_cache.read_ahead(core.instruction_cache, line, float(warp.accounted_until))
    arrival, warp.code_line = instruction_cache.arrival_of(core.instruction_cache, line), line
    charge(gpu, warp, warp.pc, Stall.NO_INSTRUCTION, int(arrival))
