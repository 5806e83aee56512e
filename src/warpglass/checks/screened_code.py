"""Which programs a screening can clear, and the copy of one that it runs."""

from collections import defaultdict
from dataclasses import replace

from warpglass.checks.tables import CheckedOp, Role, Strength
from warpglass.engine.fusing import Fuser
from warpglass.engine.program import Program
from warpglass.engine.state import FusedKernel, Op
from warpglass.ir.effects import is_ordered
from warpglass.native.structs import Array, array_of


class ScreenedCode:
    """Its busiest arithmetic is fused, since a screening follows no undefined values."""

    def __init__(self, program: Program, checked_ops: Array[CheckedOp]) -> None:
        pcs = range(len(program.instructions))
        ops = [checked_ops[pc] for pc in pcs]
        self.is_promising = all(map(_can_screen, ops))
        """Until a screening has failed, since a kernel's launches tend to be alike."""
        own_ops = array_of(Op, [program.ops[pc] for pc in pcs])
        self.program = replace(program, ops=own_ops, fused_kernels=defaultdict(FusedKernel))
        for pc in pcs:
            self.program.ops[pc].is_plain_turn &= not ops[pc].follows_barriers
        # Fused code leaves no events, and without those a warp's turn can end elsewhere.
        shows_order = any(is_ordered(e) and e.opcode != "bar" for e in program.instructions)
        self.fuser = Fuser(
            self.program,
            lambda pc: ops[pc].role == Role.COMPUTE and not (ops[pc].writes_pointer or shows_order),
        )


def _can_screen(op: CheckedOp) -> bool:
    """Claims know nothing of asynchronous work or handovers, and a host call cannot be undone."""
    if op.role in (Role.COPY, Role.MBARRIER, Role.FENCE, Role.HOST) or op.role >= Role.TEXTURE:
        return False
    is_update = op.role == Role.ATOMIC and op.strength == Strength.ATOMIC
    is_relaxed = not (op.releases or op.acquires or op.is_block_scoped)
    return op.strength == Strength.PLAIN or (is_update and is_relaxed)
