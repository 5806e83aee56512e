"""Whether two accesses to one word race, by happens-before and the rules of the memory model."""

from warpglass.checks.log import find_report, op_at, report
from warpglass.checks.operands import low_bytes, source_value
from warpglass.checks.problems import Distance, Problem
from warpglass.checks.search import reaches
from warpglass.checks.stamps import (
    BYTES,
    IN_FLIGHT,
    OTHER_BLOCK,
    OTHER_WARP,
    SUPERSEDED,
    WRITE,
    block_of,
    clock_of,
    separation,
    thread_of,
)
from warpglass.checks.state import Access, Checker
from warpglass.checks.tables import CheckedOp, Role, Strength, Update
from warpglass.checks.thread_shadows import BlockShadow
from warpglass.engine.state import Warp
from warpglass.ir.fragments import TILE_LINES
from warpglass.ir.instructions import Space
from warpglass.native.compiled import compiled, compiled_apart, compiled_inline
from warpglass.native.primitives import load_word

_NO_PROBLEM = 0
_KNOWN_RACE_BUDGET = 64


@compiled_inline
def compare(
    checker: Checker, warp: Warp, access: Access, stamp: int, earlier: int, site: int
) -> int:
    """Reports any race with an earlier access. Returns its new stamp, or 0 if none is needed."""
    # A read has its value before a barrier, whatever the barrier's flags.
    fenced = access.writes_fenced if earlier & WRITE else access.reads_fenced
    apart = separation(earlier, stamp)
    is_ordered = apart < OTHER_BLOCK and earlier & ~SUPERSEDED < fenced
    if is_ordered and access.space == Space.SHARED and checker.barriers_settle_shared:
        return 0
    if apart < OTHER_WARP and not is_ordered:
        view = checker.warps[warp.number].threads[access.lane].own_view
        is_ordered = clock_of(earlier) < (view.warp_time if apart else IN_FLIGHT)
    if not is_ordered and (earlier | stamp) & WRITE == 0:
        return earlier
    op = checker.ops[access.pc]
    if earlier & stamp & BYTES and (earlier | stamp) & WRITE:
        if op.role == Role.ATOMIC and _is_fellow(checker, warp, op, earlier, site):
            earlier |= SUPERSEDED
        else:
            if stamp & WRITE and earlier & SUPERSEDED and op.update != Update.DOUBTFUL:
                is_ordered |= op.strength == Strength.PLAIN
            elif not is_ordered:
                is_ordered = _check_conflict(checker, warp, access, earlier, site)
            if op.reads_signal and earlier & WRITE and op_at(checker, site).strength:
                earlier |= SUPERSEDED
    # Whatever would race with the earlier access will race with this one.
    covers = is_ordered and earlier & ~stamp & (BYTES | WRITE) == 0
    if covers and (op.strength == Strength.PLAIN or op_at(checker, site).strength):
        return 0
    return earlier


@compiled
def _is_fellow(checker: Checker, warp: Warp, op: CheckedOp, stamp: int, site: int) -> bool:
    """Whether an earlier access is an atomic too, and each is in the other's scope."""
    other = op_at(checker, site)
    return other.role == Role.ATOMIC and _are_in_scope(checker.blocks[warp.block], op, other, stamp)


@compiled
def _are_in_scope(block: BlockShadow, op: CheckedOp, other: CheckedOp, stamp: int) -> bool:
    return not (op.is_block_scoped or other.is_block_scoped) or block_of(stamp) == block.number


@compiled_apart
def _check_conflict(
    checker: Checker, warp: Warp, access: Access, stamp: int, other_site: int
) -> bool:
    """Returns whether two conflicting accesses are ordered, and reports them if they race."""
    shadow, block = checker.warps[warp.number], checker.blocks[warp.block]
    other_block, other, clock = block_of(stamp), thread_of(stamp), clock_of(stamp)
    problem = _problem_if_unordered(checker, block, access, stamp, other_site)
    if problem == _NO_PROBLEM:
        return False
    other_lane = other - shadow.first_thread
    in_warp = other_block == block.number and 0 <= other_lane < checker.machine.warp_size
    is_same_instruction = (
        in_warp
        and other_site == access.site
        and other_lane < access.lane
        and access.lanes >> other_lane & 1 != 0
        and checker.addresses[other_lane] == checker.addresses[access.lane]
    )
    if checker.is_lockstep and in_warp and not is_same_instruction and clock != IN_FLIGHT:
        return True
    op, root = checker.ops[access.pc], shadow.threads[access.lane].own_view.node
    both_store = problem == Problem.RACE and op.role == Role.STORE and stamp & WRITE != 0
    fellow_lane = other_lane if is_same_instruction else -1
    if problem == Problem.DOUBTFUL_UPDATE and _keeps_value(checker, warp, access, fellow_lane):
        return False
    # Lanes in lockstep read the same old value, so their updates are equal, and all but one lost.
    is_lost = checker.is_lockstep and is_same_instruction and op.rests_on_old_value
    if both_store and not is_lost and _keeps_value(checker, warp, access, fellow_lane):
        problem = Problem.SAME_VALUE_RACE.value
    elif problem == Problem.RACE and other_block == block.number and clock < block.barrier_time:
        problem = Problem.MISSING_FENCE_FLAG.value
    is_ordered = root != 0 and _follows(checker, access, root, stamp, other_site, problem)
    if is_ordered:
        acquired, problem = checker.nodes[root].acquired, Problem.MISSING_ACQUIRE.value
        if acquired == root or access.is_write or not op.needs_acquire:
            return True
        if _follows(checker, access, acquired, stamp, other_site, problem):
            return True
    example = checker.example
    example.other_block, example.other_thread = other_block, other
    example.space, example.address, example.is_write = access.space, access.address, access.is_write
    thread = shadow.first_thread + access.lane
    if other_block != block.number:
        example.distance = Distance.OTHER_BLOCK.value
    elif other >> 5 != thread >> 5:
        example.distance = Distance.SAME_BLOCK.value
    report(checker, warp, access.lane, problem, access.site, other_site)
    return is_ordered


@compiled
def _follows(
    checker: Checker, access: Access, root: int, stamp: int, other_site: int, problem: int
) -> bool:
    """Whether a view covers an earlier access, which would otherwise make `problem`."""
    if clock_of(stamp) == IN_FLIGHT:
        return False
    is_known = find_report(checker, problem, access.site, other_site).count != 0
    budget = _KNOWN_RACE_BUDGET if is_known else checker.node_count
    search = checker.acquired_search if problem == Problem.MISSING_ACQUIRE else checker.search
    block, thread, clock = block_of(stamp), thread_of(stamp), clock_of(stamp)
    return reaches(checker.nodes, search, root, block, thread, clock, budget)


@compiled
def _problem_if_unordered(
    checker: Checker, block: BlockShadow, access: Access, stamp: int, other_site: int
) -> int:
    op, other = checker.ops[access.pc], op_at(checker, other_site)
    weaker, stronger = min(op.strength, other.strength), max(op.strength, other.strength)
    both_write = access.is_write and stamp & WRITE != 0
    if both_write and stamp & SUPERSEDED:  # only a doubtful update asks about such a write
        return Problem.DOUBTFUL_UPDATE.value if other.update else _NO_PROBLEM
    if weaker == Strength.PLAIN:  # a compare-and-swap loop starts from a guess that it then checks
        is_guess = stronger == Strength.COMPARE_AND_SWAP and not both_write
        return _NO_PROBLEM if is_guess else Problem.RACE.value
    # In shared memory, volatile alone is the old way of relying on a warp's lockstep.
    if stronger == Strength.VOLATILE and access.space == Space.SHARED:
        return Problem.RACE.value
    if not _are_in_scope(block, op, other, stamp):
        return Problem.NARROW_SCOPE.value
    if op.reads_signal or other.reads_signal:
        return _NO_PROBLEM
    if both_write and (op.update or other.update):
        is_certain = max(op.update, other.update) == Update.CERTAIN
        return Problem.LOST_UPDATE.value if is_certain else Problem.DOUBTFUL_UPDATE.value
    if other_site == block.awaited_site and not (access.is_write or stamp & SUPERSEDED):
        return block.awaited_problem
    return _NO_PROBLEM


@compiled
def _keeps_value(checker: Checker, warp: Warp, access: Access, other_lane: int) -> bool:
    """Whether a store writes what memory holds, or what another of its own lanes writes."""
    op = checker.ops[access.pc]
    elements = TILE_LINES if op.stores_tiles else op.elements
    size, keeps = access.size // elements, True
    for element in range(elements):
        if other_lane >= 0:
            earlier = _stored_value(checker, warp, access.pc, element, other_lane)
        else:  # by whole aligned words, which cannot reach into an unmapped page
            address = access.address + access.host_offset + element * size
            earlier = load_word(address & -8) >> 8 * (address & 7)
        ours = _stored_value(checker, warp, access.pc, element, access.lane)
        keeps &= low_bytes(earlier ^ ours, size) == 0
    return keeps


@compiled
def _stored_value(checker: Checker, warp: Warp, pc: int, element: int, lane: int) -> int:
    """With `stmatrix`, a lane gives the address of a tile's line, whose elements others hold."""
    op = checker.ops[pc]
    if not op.stores_tiles:
        return source_value(checker, warp, pc, 2 + element, lane)
    tile, line = lane // TILE_LINES, lane % TILE_LINES
    row, column = (element, line) if op.transposes else (line, element)
    return source_value(checker, warp, pc, 2 + tile, 4 * row + column // 2) >> 16 * (column % 2)
