"""Segments: straight runs of simple instructions, which can be fused into one function."""

import itertools
from collections.abc import Iterator

from warpglass.engine.forms import Segment, Step
from warpglass.engine.program import Program
from warpglass.engine.state import OpKind
from warpglass.ir.effects import is_ordered, is_pure
from warpglass.ir.frames import CALL_SITE, STACK_POINTER
from warpglass.ir.instructions import Instruction, Space
from warpglass.ir.liveness import live_after
from warpglass.ir.types import Type

_LONGEST = 128
"""LLVM's time grows faster than a function's length."""

_LENGTHY = frozenset("div rem rcp sqrt rsqrt ex2 lg2 sin cos tanh fns isspacep".split())
"""Their own work dwarfs the call of a handler."""


def find_segments(program: Program) -> Iterator[range]:
    """Their ops. Nothing branches into one, and no lanes join there."""
    frames = program.linked.frames.values()
    read_at_faults = {CALL_SITE, STACK_POINTER, *(frame.call_site for frame in frames)}

    def belongs(pc: int) -> bool:
        instruction = program.instructions[pc]
        return (
            _is_simple(instruction)
            and program.ops[pc].kind == OpKind.COMPUTE
            and read_at_faults.isdisjoint(instruction.destinations)
        )

    for straight in _between_labels(program):
        for do_belong, group in itertools.groupby(straight, belongs):
            pcs = list(group) if do_belong else []
            for start in pcs[::_LONGEST]:
                yield range(start, min(start + _LONGEST, pcs[-1] + 1))


def live_places(program: Program, segments: list[range]) -> dict[int, tuple[int, ...]]:
    """By each segment's first op: the registers that it writes, and that are read after it."""
    by_last = {program.instructions[each[-1]]: each for each in segments}
    places = {}
    for body in program.bodies.values():
        for position, live in live_after(body):
            if pcs := by_last.get(body[position]):
                written = {each for pc in pcs for each in program.instructions[pc].writes()}
                offsets = (program.registers.offsets[each] for each in written & live)
                places[pcs.start] = tuple(sorted(offsets))
    return places


def describe(program: Program, pcs: range, live_out: tuple[int, ...]) -> Segment:
    at_launch, first = dict(program.launch_operands), program.ops[pcs.start].operands
    steps = []
    for pc in pcs:
        op, form = program.ops[pc], program.forms[pc]
        places = range(op.operands, op.operands + len(form.destinations) + len(form.sources))
        words = tuple(None if at in at_launch else program.operands[at] for at in places)
        steps.append(Step(form, op.operands - first, words, op.guard, op.guard_flip))
    return Segment(pcs.start, tuple(steps), live_out)


def _between_labels(program: Program) -> Iterator[range]:
    start = pc = 0
    for instruction in itertools.chain(*program.bodies.values()):
        if instruction.opcode == "label":
            yield range(start, pc)
            start = pc
        else:
            pc += 1
    yield range(start, pc)


def _is_simple(instruction: Instruction) -> bool:
    registers = (*instruction.reads(), *instruction.destinations)
    if Type.B128 in instruction.types or any(each.bits > 64 for each in registers):
        return False
    if instruction.opcode in ("ld", "st"):
        return instruction.space not in (Space.LOCAL, Space.FRAME) and not is_ordered(instruction)
    return is_pure(instruction) and instruction.opcode not in _LENGTHY
