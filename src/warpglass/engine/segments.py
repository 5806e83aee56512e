"""Segments: straight runs of simple instructions, which can be fused into one function."""

import itertools
from collections.abc import Callable, Iterator

from warpglass.engine.forms import AtLaunch, Segment, Step
from warpglass.engine.program import Program
from warpglass.engine.state import OpKind
from warpglass.ir.analysis.frames import CALL_SITE, STACK_POINTER
from warpglass.ir.analysis.liveness import live_after
from warpglass.ir.effects import is_ordered, is_pure
from warpglass.ir.instructions import Instruction, Operand, Space, vector_length
from warpglass.ir.opcodes import Trait
from warpglass.ir.types import CUDA_LANES, Type

_HEAVIEST = 128
"""The most that a segment may weigh. LLVM's time grows faster than size, and Ctrl-C must wait."""

_DIRECTED_ROUNDINGS = frozenset({"rz", "rm", "rp"})


def find_segments(program: Program, may_fuse: Callable[[int], bool]) -> Iterator[range]:
    """The range of ops of each segment. Nothing branches into one, and no lanes join inside."""
    frames = program.linked.frames.values()
    read_at_faults = {CALL_SITE, STACK_POINTER, *(frame.call_site for frame in frames)}

    def belongs(pc: int) -> bool:
        instruction = program.instructions[pc]
        return (
            is_simple(instruction)
            and may_fuse(pc)
            and program.ops[pc].kind == OpKind.COMPUTE
            and read_at_faults.isdisjoint(instruction.destinations)
        )

    for straight in _between_labels(program):
        for do_belong, group in itertools.groupby(straight, belongs):
            if do_belong:
                yield from _light_pieces(program, list(group))


def live_places(program: Program, segments: list[range]) -> dict[int, tuple[int, ...]]:
    """By each segment's first op: the registers that it writes, and that are read after it."""
    by_last = {program.instructions[each[-1]]: each for each in segments}
    places = {}
    for body in program.bodies.values():
        for position, live in live_after(body):
            if pcs := by_last.get(body[position]):
                written = {each for pc in pcs for each in program.instructions[pc].writes()}
                # A checker may look at the last result, though no instruction reads it.
                kept = (written & live).union(body[position].writes())
                offsets = (program.registers.offsets[each] for each in kept)
                places[pcs.start] = tuple(sorted(offsets))
    return places


def describe(program: Program, pcs: range, live_out: tuple[int, ...]) -> Segment:
    return Segment(tuple(steps_of(program, pcs).values()), live_out)


def steps_of(program: Program, pcs: range) -> dict[int, Step]:
    """By pc. Equal operands that are filled in at launch are read from one place."""
    at_launch, first = dict(program.launch_operands), program.ops[pcs.start].operands
    first_uses: dict[Operand, AtLaunch] = {}

    def word(place: int) -> int | AtLaunch:
        if place in at_launch:
            return first_uses.setdefault(at_launch[place], AtLaunch(place - first))
        return program.operands[place]

    steps = {}
    for pc in filter(program.forms.__contains__, pcs):
        op, form = program.ops[pc], program.forms[pc]
        places = range(op.operands, op.operands + len(form.destinations) + len(form.sources))
        steps[pc] = Step(
            pc,
            form,
            tuple(map(word, places)),
            op.guard,
            op.guard_flip,
            is_simple(program.instructions[pc]),
        )
    return steps


def most_weight(program: Program) -> int:
    return _HEAVIEST * CUDA_LANES // max(program.target.warp_size, CUDA_LANES)


def _between_labels(program: Program) -> Iterator[range]:
    start = pc = 0
    for instruction in itertools.chain(*program.bodies.values()):
        if instruction.opcode == "label":
            yield range(start, pc)
            start = pc
        else:
            pc += 1
    yield range(start, pc)


def _light_pieces(program: Program, pcs: list[int]) -> Iterator[range]:
    start, weight, room = pcs[0], 0, most_weight(program)
    for pc in pcs:
        own = weight_of(program.instructions[pc])
        if weight + own > room:
            yield range(start, pc)
            start, weight = pc, 0
        weight += own
    yield range(start, pcs[-1] + 1)


def weight_of(instruction: Instruction) -> int:
    """Roughly what an instruction costs to compile, with an addition as 1."""
    if instruction.opcode in ("ld", "st"):
        return 1 + vector_length(instruction.modifiers)
    if instruction.opcode == "prmt" or _has_narrow_floats(instruction):
        return 8
    is_intricate = instruction.has_trait(Trait.LONG_CODE) or "ftz" in instruction.modifiers
    return 3 if is_intricate or Type.F64 in instruction.types else 1


def is_simple(instruction: Instruction) -> bool:
    if has_wide_operands(instruction):
        return False
    if instruction.opcode in ("ld", "st"):
        return instruction.space not in (Space.LOCAL, Space.FRAME) and not is_ordered(instruction)
    return is_pure(instruction) and not _is_lengthy(instruction)


def has_wide_operands(instruction: Instruction) -> bool:
    registers = (*instruction.reads(), *instruction.destinations)
    return Type.B128 in instruction.types or any(each.bits > 64 for each in registers)


def _is_lengthy(instruction: Instruction) -> bool:
    """Whether the instruction's own work dwarfs the cost of calling its handler."""
    is_directed = not _DIRECTED_ROUNDINGS.isdisjoint(instruction.modifiers)
    is_emulated = instruction.opcode != "cvt" and (is_directed or _has_narrow_floats(instruction))
    return is_emulated or instruction.has_trait(Trait.NEVER_FUSED)


def _has_narrow_floats(instruction: Instruction) -> bool:
    return any(each.is_float and each not in (Type.F32, Type.F64) for each in instruction.types)
