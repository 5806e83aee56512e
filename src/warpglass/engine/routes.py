"""A kernel as a tree of routes, if its warps neither loop nor wait. Then it can be fused whole.

The tree gives the order in which the reconvergence stack would run a warp's paths. Code that two
paths reach before their join is in it twice, as it would run twice.
"""

from collections.abc import Callable
from typing import Literal

from warpglass.engine.forms import MOST_OPERANDS, Fork, Route, Step, WholeKernel
from warpglass.engine.program import Program
from warpglass.engine.segments import has_wide_operands, most_weight, steps_of, weight_of
from warpglass.engine.state import NO_GUARD, NO_JOIN, OpKind
from warpglass.ir.effects import is_pure

_EXIT = Route((), 0, "exit")


class _Unfit(Exception):
    """The kernel cannot be fused whole."""


def whole_kernel(program: Program, may_fuse: Callable[[int], bool]) -> WholeKernel | None:
    if program.target.regroups or len(program.instructions) > most_weight(program):
        return None
    try:
        route = _Walk(program, may_fuse).route(0, ())
    except _Unfit:
        return None
    offsets = {each.name: program.registers.offsets[each] for each in program.initial_registers}
    indices = tuple(each for each in offsets.items() if each[0].startswith("%tid"))
    return WholeKernel(route, program.target.warp_size, indices, row_lanes=1)


def longest(route: Route | None) -> int:
    """The most instructions that a warp can run from here on."""
    if route is None or not isinstance(fork := route.end, Fork):
        return route.length if route else 0
    return route.length + sum(map(longest, (fork.taken, fork.untaken, fork.joined)))


class _Walk:
    def __init__(self, program: Program, may_fuse: Callable[[int], bool]) -> None:
        self._program, self._may_fuse = program, may_fuse
        self._steps = steps_of(program, range(len(program.instructions)))
        self._room = most_weight(program)
        """A loop soon uses it up."""

    def route(self, pc: int, joins: tuple[int, ...]) -> Route:
        """`joins` are those that its lanes have yet to come to, the innermost last."""
        steps, length = [], 0
        while pc not in joins:
            op, length = self._program.ops[pc], length + 1
            self._room -= weight_of(self._program.instructions[pc])
            _require(self._room >= 0 and (op.kind == OpKind.COMPUTE or op.is_plain_turn))
            if op.kind == OpKind.COMPUTE:
                steps.append(self._step(pc))
                pc += 1
            elif op.kind == OpKind.BRANCH and op.guard == NO_GUARD:
                pc = op.target
            else:
                return Route(tuple(steps), length, self._end(pc, joins))
        _require(pc == joins[-1])
        return Route(tuple(steps), length, "join")

    def _step(self, pc: int) -> Step:
        step, instruction = self._steps[pc], self._program.instructions[pc]
        _require(is_pure(instruction) or instruction.opcode in ("ld", "st", "atom", "red"))
        _require(len(step.operands) <= MOST_OPERANDS and not has_wide_operands(instruction))
        _require(self._may_fuse(pc))
        return step

    def _end(self, pc: int, joins: tuple[int, ...]) -> Fork | Literal["exit"]:
        op, joined = self._program.ops[pc], None
        if op.guard == NO_GUARD:
            return "exit"
        if op.kind == OpKind.EXIT:
            return Fork(op.guard, op.guard_flip, _EXIT, self.route(pc + 1, joins), None)
        if op.join != (joins[-1] if joins else NO_JOIN):
            # Otherwise the order would depend on whether the lanes did part at the outer branch.
            _require(op.join not in (NO_JOIN, *joins))
            joined, joins = self.route(op.join, joins), (*joins, op.join)
        taken, untaken = (self.route(each, joins) for each in (op.target, pc + 1))
        return Fork(op.guard, op.guard_flip, taken, untaken, joined)


def _require(condition: bool) -> None:
    if not condition:
        raise _Unfit
