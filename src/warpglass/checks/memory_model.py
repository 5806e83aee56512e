"""What each access and fence is in PTX's memory model: its strength, ordering and scope."""

from collections.abc import Container

from warpglass.checks import stamps
from warpglass.checks.tables import CheckedOp, MbarrierUse, Product, Role, Strength, Update
from warpglass.checks.value_flow import ValueFlow
from warpglass.engine.tensor_maps import PIECE_BYTES
from warpglass.ir import fragments
from warpglass.ir.analysis.liveness import backward_slice
from warpglass.ir.instructions import Immediate, Instruction, Space
from warpglass.ir.opcodes import Trait

FENCE_FLAGS = "%fence_flags"
"""The register that OpenCL's `barrier` puts its flags in, in the instruction before it."""


class MemoryModel:
    def __init__(self, instructions: list[Instruction], local: Container[Instruction]) -> None:
        """`local` has the accesses to local variables."""
        self._deciding = backward_slice(instructions, [e.guard for e in instructions if e.guard])
        handing_on = [
            each
            for each in instructions
            if each.has_trait(Trait.WARP_WIDE)
            or (each.opcode == "st" and (each.space is Space.FRAME or each in local))
        ]
        # A branch may depend on these too, out of sight.
        self._escaping = backward_slice(instructions, [r for e in handing_on for r in e.reads()])

    def describe_access(self, op: CheckedOp, access: Instruction, flow: ValueFlow) -> None:
        words = set(access.modifiers)
        decides = not self._deciding.isdisjoint(access.destinations)
        op.releases = bool(words & {"release", "acq_rel"})
        op.acquires = bool(words & {"acquire", "acq_rel"})
        if op.role == Role.MBARRIER:
            op.releases = bool(words & {"arrive", "arrive_drop", "complete_tx"})
            op.acquires, op.strength, op.mbarrier_use = True, Strength.ATOMIC, _mbarrier_use(words)
        elif "cas" in words:
            op.strength, op.reads_signal = Strength.COMPARE_AND_SWAP, True
        elif op.role == Role.ATOMIC or words & {"relaxed", "acquire", "release"}:
            op.strength, op.reads_signal = Strength.ATOMIC, any(access.writes())
        elif words & {"volatile", "cv"}:
            op.strength = Strength.POLL if decides else Strength.VOLATILE
            op.reads_signal = decides or not self._escaping.isdisjoint(access.destinations)
            op.update = (
                flow.update(access, self._deciding) if op.role == Role.STORE else Update.NONE
            )
        else:
            op.needs_acquire = "cg" not in words
        op.rests_on_old_value = op.role == Role.STORE and flow.rests_on_old_value(access)
        if op.strength:
            traits = op.is_block_scoped | op.reads_signal << 1 | op.update << 2
            op.kind_of_access = op.strength | traits << 3


def _mbarrier_use(words: set[str]) -> MbarrierUse:
    if words & {"init", "inval"}:
        return MbarrierUse.INIT if "init" in words else MbarrierUse.INVALIDATE
    if words & {"test_wait", "try_wait"}:
        return MbarrierUse.TEST
    if "expect_tx" in words:
        arrives = words & {"arrive", "arrive_drop"}
        return MbarrierUse.EXPECT_AND_ARRIVE if arrives else MbarrierUse.EXPECT
    return MbarrierUse.ARRIVE


def describe_asynchronous(op: CheckedOp, instruction: Instruction) -> None:
    opcode, words = instruction.opcode, instruction.modifiers
    op.size, op.element_size = PIECE_BYTES, 1
    op.is_synchronous = opcode == "tensormap.cp_fenceproxy"
    op.releases = op.role == Role.CLUSTER_ARRIVE and "relaxed" not in words
    if opcode.startswith(("cp.reduce", "red")):
        op.strength = op.kind_of_access = Strength.ATOMIC
    match instruction.sources:
        case (Immediate(pending),):
            op.size, op.awaits_only_reads = pending % 2**30, "read" in words
    if op.role == Role.PRODUCT:
        op.product = _product(instruction)


def _product(instruction: Instruction) -> Product:
    type, is_sparse = instruction.types[1], fragments.is_sparse(instruction.modifiers)
    sources, can_transpose = instruction.sources[: -len(instruction.destinations)], type.bits == 16
    has_two_descriptors = len(sources) == 3 + 2 * (is_sparse + type.is_float + can_transpose)
    b = 1 if has_two_descriptors else 4
    transposes = [can_transpose and each != Immediate(0) for each in sources[-2:]]
    return Product(
        b=b,
        accumulates=b + 1 + 2 * is_sparse,
        transposes_a=transposes[0],
        transposes_b=transposes[1],
        tiles_across=fragments.shape_in(instruction.modifiers).n // fragments.TILE_LINES,
        tiles_along=4 if is_sparse else 2,
    )


def describe_fence(op: CheckedOp, fence: Instruction) -> None:
    words = set(fence.modifiers)
    op.releases = words.isdisjoint({"proxy", "acquire"})
    op.acquires = words.isdisjoint({"proxy", "release"})
    op.orders_proxies = not words.isdisjoint({"async", "async::generic"}) and "global" not in words


def safe_separation(op: CheckedOp) -> int:
    """How far apart threads must be, so that the instruction cannot order just some of them."""
    if op.role >= Role.BULK_COPY or (op.releases and not op.is_block_scoped):
        return stamps.BEYOND_THE_GRID
    if op.releases or (op.role == Role.BARRIER and op.has_count):
        return stamps.OTHER_BLOCK
    return stamps.OTHER_WARP if op.role == Role.SYNC_WARP else 0
