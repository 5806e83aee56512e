"""Turns each instruction's cost into the record that the core works from."""

import math
from typing import NamedTuple

from warpglass.devices.schema import Spec
from warpglass.engine.program import EXCHANGE, Program
from warpglass.ir.effects import access_size, is_access, is_ordered
from warpglass.ir.instructions import Instruction, Register, Space
from warpglass.ir.opcodes import Trait
from warpglass.lowering.assignment import assign_costs
from warpglass.lowering.costs import ARITHMETIC_PIPES, Clause, Cost, Pipe, Step, pipe_figures
from warpglass.lowering.decoupling import access_operands
from warpglass.native.structs import I32, Array, array_of
from warpglass.timing.async_work import GroupEntries, Role, role_of
from warpglass.timing.instruction_cache import INSTRUCTION_BYTES, INSTRUCTIONS_PER_LINE
from warpglass.timing.scoreboard import ALWAYS_READY, LAST_LONG_LOAD, Dependences
from warpglass.timing.stalls import Stall
from warpglass.timing.state import TimedOp, TimedStep

_USUAL_OPERANDS = 4


class TimedProgram(NamedTuple):
    """All that timing needs of a program, whatever the launch."""

    costs: list[Cost]
    ops: Array[TimedOp]
    scoreboard_entries: int
    loads_constants: bool
    has_textures: bool

    @property
    def combined_atomics(self) -> set[int]:
        return {pc for pc, cost in enumerate(self.costs) if cost.combines_lanes}


def time_program(program: Program, spec: Spec) -> TimedProgram:
    costs = assign_costs(program.bodies, spec)
    ops, entries = _timed_ops(program, costs, spec)
    uses = any(op.is_constant_load for op in ops), program.has_trait(Trait.TEXTURE)
    return TimedProgram(costs, array_of(TimedOp, ops), entries, *uses)


def _timed_ops(program: Program, costs: list[Cost], spec: Spec) -> tuple[list[TimedOp], int]:
    """Also how many scoreboard entries they use: the groups', then one per register's place."""
    offsets, groups = program.registers.offsets, GroupEntries(program.instructions)
    numbers = program.registers.place_numbers(first=groups.end)

    def entries(registers: list[Register]) -> list[int]:
        return [numbers[offsets[each]] for each in registers if each is not EXCHANGE]

    ops: list[TimedOp] = []
    awaited: list[list[int]] = []
    # Code that its launch brings along whole never misses, so it need not be looked up.
    held_kib = min(spec.core.preloaded_kib, spec.core.instruction_cache_kib)
    size = sum(cost.operation_count for cost in costs) * INSTRUCTION_BYTES
    is_fetched = spec.core.instruction_cache_kib and size >= held_kib * 1024
    leader = length = 0
    for pc, (instruction, cost) in enumerate(zip(program.instructions, costs, strict=True)):
        # Nothing but its group's wait guards the results of an asynchronous product.
        written = entries(list(instruction.writes())) * (role_of(instruction) != Role.PRODUCT)
        read = entries(list(instruction.reads())) + groups.awaited_by(instruction)
        ops.append(_timed_op(instruction, cost, spec))
        ops[pc].dependences, ops[pc].groups = _dependences(written, read), groups.of(instruction)
        length += cost.operation_count
        if is_fetched:
            ops[pc].code_line = length // INSTRUCTIONS_PER_LINE
        if cost.is_deferred:
            awaited.append(entries(access_operands(instruction)))
        elif spec.reorder_window:  # it waits for its registers after it has issued
            awaited.append(groups.awaited_by(instruction))
        else:  # a decoupled core's loads fill queues, so they never wait for their registers
            awaited.append(read if spec.core.decoupled else written + read)
        if cost.clause not in (Clause.CONTINUES, Clause.FETCH):
            awaited[pc].append(LAST_LONG_LOAD)
        leader = pc if cost.steps else leader
        if leader != pc and not cost.is_absorbed:
            awaited[leader] += awaited[pc]
    for op, each in zip(ops, awaited, strict=True):
        # A loop of one length, for nearly all instructions, is one that the host can predict.
        unique = list(dict.fromkeys(each))
        op.awaited = _dependences([], unique + [ALWAYS_READY] * (_USUAL_OPERANDS - len(unique)))
        op.issue_share = op.issue_cycles / spec.core.issue_width
    return ops, len(numbers) + groups.end


def _dependences(written: list[int], read: list[int]) -> Dependences:
    both = written + read
    return Dependences(entries=array_of(I32, both), write_count=len(written), count=len(both))


def _is_serializing(instruction: Instruction) -> bool:
    """Whether others may rely on all that comes before it. Volatile loads only look."""
    is_seen = is_ordered(instruction) and not instruction.has_trait(Trait.LOADS)
    return is_seen or instruction.has_trait(Trait.FENCE, Trait.PER_WARP)


def _branch_cycles(instruction: Instruction, spec: Spec) -> int:
    is_branch = instruction.has_trait(Trait.BRANCHES, Trait.CALL_OR_RETURN) or (
        instruction.opcode == "exit" and instruction.guard is not None
    )
    return spec.core.untaken_branch_cycles * is_branch


def _is_wide_fence(instruction: Instruction) -> bool:
    scopes = {"gl", "gpu", "sys"}.intersection(instruction.modifiers)
    is_partial = any(word.startswith(("proxy", "sync_restrict")) for word in instruction.modifiers)
    return instruction.has_trait(Trait.FENCE) and bool(scopes) and not is_partial


def _must_see_others(instruction: Instruction, spec: Spec) -> bool:
    """Whether it is a load of what other cores store, which a write-through L1 never hears of."""
    is_shared_load = instruction.opcode == "ld" and instruction.space <= Space.GLOBAL
    is_wide = is_ordered(instruction) and "cta" not in instruction.modifiers
    return is_shared_load and is_wide and spec.l1.write_policy == "through"


def _meets_other_blocks(instruction: Instruction) -> bool:
    is_on_buffer = is_access(instruction) and instruction.space <= Space.GLOBAL
    return is_ordered(instruction) and (is_on_buffer or instruction.has_trait(Trait.BULK))


def _timed_op(instruction: Instruction, cost: Cost, spec: Spec) -> TimedOp:
    op = TimedOp(
        pipe=cost.pipe,
        steps=cost.steps,
        is_co_issued=cost.steps == 0,
        is_deferred=cost.is_deferred,
        clause=cost.clause,
        issue_cycles=max(cost.issue_cycles, spec.core.issue_cycles),
        warp_cycles=max(spec.core.warp_issue_cycles, _branch_cycles(instruction, spec)),
        result_stall=Stall.SHORT_SCOREBOARD if cost.pipe is Pipe.SPECIAL else Stall.WAIT,
        is_serializing=_is_serializing(instruction),
        is_sleep=instruction.opcode == "nanosleep",
        is_swap_loop=spec.shared.atomic_loop_cycles > 0 and _needs_swap_loop(instruction),
        lead_in_count=len(cost.lead_in),
        is_fence=spec.load_store.fence_cycles > 0 and _is_wide_fence(instruction),
        skips_l1="cg" in instruction.modifiers or _must_see_others(instruction, spec),
        meets_other_blocks=_meets_other_blocks(instruction),
        role=role_of(instruction),
    )
    if cost.pipe in ARITHMETIC_PIPES:
        last = _timed_step(Step(cost.pipe, cost.work), spec)
        op.pipe, op.pipe_cycles = last.pipe, last.pipe_cycles
        # The bundles are already spaced so that every result is in time.
        op.latency = 0 if spec.vliw.slots else pipe_figures(cost.pipe, spec).latency_cycles
        if op.role == Role.PRODUCT:
            op.latency += math.ceil(op.pipe_cycles)
        elif cost.pipe is Pipe.TENSOR:
            op.latency = max(op.latency, math.ceil(op.pipe_cycles))
    elif cost.pipe in (Pipe.SCALAR, Pipe.CONTROL):
        op.pipe_cycles = 0 if cost.is_absorbed else spec.core.issue_cycles
        op.latency = spec.scalar.latency_cycles if cost.pipe is Pipe.SCALAR else 0
    elif instruction.space is Space.CONST:
        op.latency = spec.constant.latency_cycles
        op.is_constant_load = spec.constant.word_cycles > 0
        op.pipe_cycles = spec.constant.word_cycles * math.ceil(access_size(instruction) / 4)
    elif (
        cost.pipe is Pipe.SHARED_QUEUE
        or instruction.space is Space.GENERIC
        or instruction.opcode == "cp"
    ):
        op.latency = spec.shared.latency_cycles
    op.step_latency = op.latency if cost.is_serial else 0
    if cost.lead_in:
        op.lead_in = array_of(TimedStep, [_timed_step(step, spec) for step in cost.lead_in])
    op.latency += cost.delay
    return op


def _timed_step(step: Step, spec: Spec) -> TimedStep:
    if step.pipe not in ARITHMETIC_PIPES:
        return TimedStep(pipe=step.pipe, wait=step.wait)
    figures = pipe_figures(step.pipe, spec)
    pipe = step.pipe if figures.port == "own" else Pipe[figures.port.upper()]
    cycles = step.work * spec.core.warp_size * spec.core.schedulers / figures.lanes
    if pipe is Pipe.FP64 and spec.pipes.pools_fp64:
        cycles = cycles / spec.core.schedulers + spec.pipes.handover_cycles
    return TimedStep(pipe=pipe, pipe_cycles=cycles, wait=step.wait)


def _needs_swap_loop(instruction: Instruction) -> bool:
    """Shared memory itself only swaps, and computes on 32-bit integers."""
    if not instruction.has_trait(Trait.ATOMIC) or {"cas", "exch"} & {*instruction.modifiers}:
        return False
    return instruction.has_floats or instruction.types[0].bits == 64
