"""A kernel's skeleton: the program without the instructions that only compute its results.

It takes the same branches as the kernel, and can touch the same global addresses, in a fraction of
the time. Where memory decides either, the skeleton is the whole kernel.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from warpglass.engine.forms import Form
from warpglass.engine.handlers import handler_address
from warpglass.engine.program import Program
from warpglass.engine.state import NO_GUARD, NO_JOIN, Op, OpKind
from warpglass.ir.analysis.graphs import reachable
from warpglass.ir.effects import is_warp_wide, uses_memory
from warpglass.ir.instructions import Instruction, Register, Space, label
from warpglass.ir.opcodes import Trait
from warpglass.native.structs import I32, Array, array_of
from warpglass.sampling.variation import uneven_accesses, writers_of

_SKIP = label("skipped")
_UNCHANGING = (Space.CONST, Space.PARAM)


class Skeleton(NamedTuple):
    ops: Array[Op]
    """The program's, at the same places. One that is left out branches to the next that is not."""
    instructions: list[Instruction]
    lengths: Array[I32]
    """How many of the program's instructions each op stands for."""
    is_whole: bool


@functools.lru_cache(maxsize=32)
def skeleton_of(program: Program, with_addresses: bool) -> Skeleton:
    count = len(program.instructions)
    kept = _needed(program, with_addresses)
    ops, lengths = [program.ops[pc] for pc in range(count)], [1] * count
    if kept is None:
        return Skeleton(program.ops, program.instructions, array_of(I32, lengths), True)
    instructions, joins, end = list(program.instructions), {op.join for op in ops}, count
    for pc in reversed(range(count)):
        if pc not in kept:
            ops[pc] = Op(
                kind=OpKind.BRANCH, guard=NO_GUARD, target=end, join=NO_JOIN, is_plain_turn=True
            )
            instructions[pc], lengths[pc] = _SKIP, end - pc
        elif _is_plain_global_access(instructions[pc]):
            ops[pc] = _touch(ops[pc], program.forms[pc], instructions[pc].space)
        if pc in kept or pc in joins:
            end = pc
    return Skeleton(array_of(Op, ops), instructions, array_of(I32, lengths), False)


def _is_plain_global_access(instruction: Instruction) -> bool:
    is_plain = instruction.has_trait(Trait.LOADS, Trait.STORES, Trait.ATOMIC)
    return is_plain and instruction.space <= Space.GLOBAL and not is_warp_wide(instruction)


def _touch(op: Op, form: Form, space: Space) -> Op:
    """An op that shows the same addresses, and leaves memory alone."""
    words = ("global",) * (space is Space.GLOBAL)
    return Op(
        kind=op.kind,
        handler=handler_address(Form("touch", words, (), (), form.sources[:2], form.warp_size)),
        operands=op.operands + len(form.destinations),
        guard=op.guard,
        guard_flip=op.guard_flip,
        address_rows=1,
    )


def is_steered_by_data(program: Program) -> bool:
    """Whether what it finds in memory may decide which lanes run, or where they go in memory."""
    return bool(program.host_calls or steering_loads(program))


@functools.lru_cache(maxsize=32)
def steering_loads(program: Program, others: frozenset[Register] = frozenset()) -> set[int]:
    """The instructions through which memory decides that, or the values of any `others`."""
    instructions = program.instructions
    accesses = [pc for pc, each in enumerate(instructions) if uses_memory(each)]
    steering = _steering(program, [*_control(program), *accesses], others)
    return {pc for pc in steering if _reads_memory(instructions[pc])}


def _needed(program: Program, with_addresses: bool) -> set[int] | None:
    reaches_l2 = (
        pc
        for pc, each in enumerate(program.instructions)
        if uses_memory(each) and each.space <= Space.GLOBAL
        if with_addresses or each.has_trait(Trait.ATOMIC)
    )
    return _slice(program, [*_control(program), *reaches_l2, *uneven_accesses(program)])


def _control(program: Program) -> Iterable[int]:
    return (
        pc
        for pc, each in enumerate(program.instructions)
        if program.ops[pc].kind != OpKind.COMPUTE or each.opcode in ("bar", "trap")
    )


def _slice(program: Program, roots: list[int]) -> set[int] | None:
    """The roots and the instructions that steer them, or None if memory does."""
    steering = _steering(program, roots)
    has_host_call = any(program.ops[pc].kind == OpKind.HOST for pc in roots)
    if has_host_call or any(_reads_memory(program.instructions[pc]) for pc in steering):
        return None
    return steering.union(roots)


def _steering(program: Program, roots: list[int], others: Iterable[Register] = ()) -> set[int]:
    instructions, writers = program.instructions, writers_of(program)

    def sources(pc: int) -> list[int]:
        return [writer for each in steering_reads(instructions[pc]) for writer in writers[each]]

    starts = [source for root in roots for source in sources(root)]
    return reachable(starts + [writer for each in others for writer in writers[each]], sources)


def steering_reads(instruction: Instruction) -> Iterable[Register]:
    """All that it reads, except the data that it stores."""
    if instruction.has_trait(Trait.STORES, Trait.ATOMIC):
        return instruction.but(sources=instruction.sources[:1]).reads()
    return instruction.reads()


def _reads_memory(instruction: Instruction) -> bool:
    is_from_register = instruction.has_trait(Trait.SPILL)
    return (
        uses_memory(instruction) and instruction.space not in _UNCHANGING and not is_from_register
    )
