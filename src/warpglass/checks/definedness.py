"""Which bytes of memory hold a defined value, and what loads and stores do to that."""

from warpglass.checks.addresses import offset_in_variable
from warpglass.checks.lasting_state import is_poison
from warpglass.checks.log import op_at, origin_number, report
from warpglass.checks.memory_shadows import Cell
from warpglass.checks.operands import source_taint
from warpglass.checks.problems import Problem
from warpglass.checks.state import Access, Checker
from warpglass.checks.tables import Role
from warpglass.checks.undefined import assign, require
from warpglass.engine.state import Warp
from warpglass.ir.instructions import Space
from warpglass.native.compiled import compiled, compiled_apart, compiled_inline
from warpglass.native.primitives import load_word, set_bits, store_word
from warpglass.native.structs import I16, Array, address_of, rest

DEFINED = -1
"""In the shadow of a stack's byte. 0 means unwritten, and any other value is an origin's site."""


@compiled_apart
def track_definedness(checker: Checker, warp: Warp, access: Access, cells: Array[Cell]) -> None:
    """Unless it is a number, a value with any defined byte is defined: the rest may be padding."""
    op = checker.ops[access.pc]
    size = op.element_size
    for element in range(op.elements):
        start = (access.address & 3) + element * size
        own, byte_mask = rest(cells, start >> 2), (1 << min(size, 4)) - 1 << (start & 3)
        if op.role == Role.LOAD:
            in_any, in_all, origin = 0, byte_mask, 0
            for word in range(size + 3 >> 2):
                missing = own[word].undefined & byte_mask
                if missing:
                    origin = checker.origins[own[word].undefined >> 4]
                in_any, in_all = in_any | missing, in_all & missing
            is_defined = in_any == 0 if op.needs_every_byte else in_all != byte_mask
            is_defined = is_defined and not is_poison(checker, access, own[0], element * size, size)
            _deliver(checker, warp, access, element, is_defined, origin)
        elif access.is_write and not op.keeps_undefined:
            origin = _stored_origin(checker, warp, access, element)
            undefined = byte_mask | origin_number(checker, origin) << 4 if origin else 0
            for word in range(size + 3 >> 2):
                state = own[word].undefined
                own[word].undefined = state & 15 | undefined if origin else state & ~byte_mask
        elif op.keeps_undefined and is_poison(checker, access, own[0], element * size, size):
            # The update ends the poison, and the host may read the result without any copy.
            checker.example.space, checker.example.address = access.space, access.address
            report(checker, warp, access.lane, Problem.UNDEFINED_UPDATE, access.site, 0)


@compiled
def are_defined_on_stacks(checker: Checker, warp: Warp, access: Access, lanes: int) -> bool:
    """Tracks all lanes at once, at the present one's address. False if any needs a closer look."""
    if access.size < 4 or access.undefined_lanes:
        return False
    stacks, every = checker.warps[warp.number].stacks, DEFINED
    stride, is_write = 2 * checker.machine.storage.stack_bytes, access.is_write
    for index in range(access.size >> 2):
        first = address_of(rest(stacks, access.address + 4 * index))
        for lane in set_bits(lanes if is_write else 0):
            store_word(first + lane * stride, DEFINED)
        for lane in set_bits(0 if is_write else lanes):
            every &= load_word(first + lane * stride)
    return every == DEFINED


@compiled_inline
def track_stack_definedness(
    checker: Checker, warp: Warp, access: Access, stack: Array[I16]
) -> None:
    """Defined values are by far the most, and one word holds the shadows of four of their bytes."""
    is_defined = access.size >= 4 and not access.undefined_lanes >> access.lane & 1
    for index in range(access.size >> 2 if is_defined else 0):
        if access.is_write:
            store_word(address_of(stack) + 8 * index, DEFINED)
        is_defined &= load_word(address_of(stack) + 8 * index) == DEFINED
    if not is_defined:
        _track_stack_bytes(checker, warp, access, stack)


@compiled_apart
def _track_stack_bytes(checker: Checker, warp: Warp, access: Access, stack: Array[I16]) -> None:
    op = checker.ops[access.pc]
    size = op.element_size
    for element in range(op.elements):
        own = rest(stack, element * size)
        if access.is_write:
            origin = _stored_origin(checker, warp, access, element)
            for index in range(size):
                own[index] = origin if origin else DEFINED
        elif op.role == Role.LOAD:
            defined = origin = 0
            for index in range(size):
                defined, origin = defined + (own[index] == DEFINED), max(origin, own[index])
            checker.problem_count += checker.is_screening and defined < size
            is_defined = defined == size if op.needs_every_byte else defined > 0
            _deliver(checker, warp, access, element, is_defined, origin)


@compiled
def _stored_origin(checker: Checker, warp: Warp, access: Access, element: int) -> int:
    """The origin of an undefined stored value; 0 if it is defined, or has just been reported."""
    op, shadow = checker.ops[access.pc], checker.warps[warp.number]
    if not shadow.is_tainted or op.role != Role.STORE or op.source_count < 2 + op.elements:
        return 0
    taint = source_taint(shadow, op, 2 + element)
    may_be_padding = op.copies_struct and not _is_shuffle(checker, taint.origin)
    if access.space == Space.GLOBAL and not may_be_padding:
        require(checker, warp, access.pc, Problem.UNDEFINED_STORE, taint, 1 << access.lane)
        return 0
    return taint.origin if taint.lanes >> access.lane & 1 else 0


@compiled
def _is_shuffle(checker: Checker, site: int) -> bool:
    return checker.sites[site].pc > 0 and op_at(checker, site).role == Role.SHUFFLE


@compiled
def _deliver(
    checker: Checker, warp: Warp, access: Access, element: int, is_defined: bool, origin: int
) -> None:
    op, shadow, bit = checker.ops[access.pc], checker.warps[warp.number], 1 << access.lane
    if op.elements != op.destination_count or is_defined:
        return
    if origin == 0:
        origin = access.site
        thread = shadow.threads[access.lane]
        thread.undefined_site, thread.undefined_space = origin, access.space
        thread.undefined_address = access.address + element * op.element_size
        if op.variable_size:
            thread.undefined_space = Space.FRAME
            thread.undefined_address = offset_in_variable(checker, warp, access)
    assign(shadow, op.operands[element].taint, bit, bit, origin)
