"""Checks an access: its bounds, its races, and whether its bytes are defined.

The lanes are taken in groups, one for each stack, shared variable or buffer that they use.
"""

from warpglass.checks import clusters, handovers, pointees
from warpglass.checks.addresses import (
    home_of,
    offset_in_variable,
    resolve_space,
    stack_pointer,
    stack_shadow,
    variable_index,
)
from warpglass.checks.claims import claim_words
from warpglass.checks.definedness import (
    are_defined_on_stacks,
    track_definedness,
    track_stack_definedness,
)
from warpglass.checks.lasting_state import keep_states, recall_states
from warpglass.checks.log import report
from warpglass.checks.memory_shadows import BufferShadow
from warpglass.checks.operands import low_bytes, source_taint, source_value
from warpglass.checks.order.marking import mark_access
from warpglass.checks.problems import Problem
from warpglass.checks.stamps import BYTES, IN_FLIGHT, LAST_CLOCK, new_stamp
from warpglass.checks.state import Access, Checker
from warpglass.checks.tables import Role, Strength
from warpglass.checks.undefined import define_results, require
from warpglass.checks.word_history import note_access, set_fences
from warpglass.engine import address_map
from warpglass.engine.byte_states import POISON
from warpglass.engine.heap import GRANULE
from warpglass.engine.state import Region, Warp
from warpglass.ir.instructions import Space
from warpglass.native.compiled import compiled, compiled_apart
from warpglass.native.primitives import (
    WORDS_AT_ONCE,
    add_to_words,
    differing_words,
    load_word,
    lowest_bit,
    set_bits,
)
from warpglass.native.rows import lanes_within
from warpglass.native.structs import address_of, rest


@compiled
def check_access(checker: Checker, warp: Warp, access: Access, source: int, space: int) -> int:
    """Returns the lanes whose address is bad. `source` is the operand that holds its base."""
    op, shadow = checker.ops[access.pc], checker.warps[warp.number]
    access.undefined_lanes = 0
    if shadow.is_tainted:
        _check_operands(checker, warp, access, source)
    sound = _compute_addresses(checker, warp, access, source, space)
    if op.releases and op.role != Role.MBARRIER:
        handovers.fence(checker, warp, op, access.lanes)
    bad, unchecked = 0, access.lanes
    while unchecked:
        lane = access.lane = lowest_bit(unchecked)
        resolve_space(access, space, checker.addresses[lane])
        if access.space == Space.LOCAL:
            unchecked &= ~_check_stack(checker, warp, access, unchecked & sound)
        elif access.space == Space.SHARED:
            unchecked &= ~_check_shared(checker, warp, access, unchecked & sound)
        else:
            unchecked &= ~check_global(checker, warp, access, unchecked & sound)
        if unchecked >> lane & 1:
            bad, unchecked = bad | 1 << lane, unchecked & ~(1 << lane)
            report_bad_address(checker, warp, access, lane, space)
    if op.may_be_misaligned and not access.is_aligned:
        _report_misaligned(checker, warp, access, access.lanes & ~bad, space)
    if op.writes_pointer:
        pointees.load(checker, warp, access, bad)
    return bad


@compiled
def _check_operands(checker: Checker, warp: Warp, access: Access, source: int) -> None:
    """Its results count as defined from here on, until a lane finds otherwise."""
    op, shadow = checker.ops[access.pc], checker.warps[warp.number]
    taint = source_taint(shadow, op, source)
    require(checker, warp, access.pc, Problem.UNDEFINED_ADDRESS, taint, access.lanes)
    if op.role == Role.ATOMIC:
        taint = source_taint(shadow, op, 2)
        require(checker, warp, access.pc, Problem.UNDEFINED_STORE, taint, access.lanes)
    for value in range(2, op.source_count if op.role == Role.STORE else 0):
        access.undefined_lanes |= source_taint(shadow, op, value).lanes
    define_results(shadow, op, access.lanes)


@compiled
def _compute_addresses(
    checker: Checker, warp: Warp, access: Access, source: int, space: int
) -> int:
    """Returns the lanes whose address is aligned, and not put wrong by an overflow."""
    op, machine = checker.ops[access.pc], checker.machine
    position = op.destination_count + source
    base = machine.operands[machine.ops[access.pc].operands + position]
    size = op.operands[position].bits >> 3
    offset = source_value(checker, warp, access.pc, source + 1, 0) + (0 if size else base)
    kept = 0xFFFFFFFF if space == Space.SHARED or size == 4 else -1
    row, addresses = warp.registers + base if size else address_of(checker.zeros), checker.addresses
    wide_row = warp.registers + op.wide_base if op.wide_base >= 0 and space != Space.SHARED else 0
    own_bits, any_bits, differences = low_bytes(-1, size), 0, 0
    if kept == -1 and (size == 8 or size == 0):  # several at once, whether idle or not
        for lane in range(0, machine.warp_size, WORDS_AT_ONCE):
            any_bits |= add_to_words(address_of(rest(addresses, lane)), row + 8 * lane, offset)
            if wide_row:
                differences |= differing_words(wide_row + 8 * lane, row + 8 * lane) << lane
        differences &= access.lanes
    else:
        for lane in set_bits(access.lanes):
            value = load_word(row + lane * size) & own_bits
            addresses[lane] = value + offset & kept
            any_bits |= value + offset
            differences |= load_word(wide_row + 8 * lane) ^ value if wide_row else 0
    sound, access.is_aligned = access.lanes, any_bits & op.size - 1 == 0
    access.has_shortfalls = differences != 0
    low_bits = op.size - 1 & (3 if op.may_be_misaligned else -1)
    for lane in set_bits(0 if access.is_aligned and not differences else access.lanes):
        value = load_word(row + lane * size) & own_bits
        wide = load_word(wide_row + 8 * lane) if wide_row else value
        checker.shortfalls[lane] = wide - value if wide > value else 0
        if addresses[lane] & low_bits or (wide > value and _is_past_2_gib(checker, lane)):
            sound &= ~(1 << lane)
    return sound


@compiled
def _is_past_2_gib(checker: Checker, lane: int) -> bool:
    """Whether the address without its overflow is in a buffer, beyond a 32-bit index's reach."""
    address = checker.addresses[lane] + checker.shortfalls[lane]
    return 2**31 <= address & address_map.WINDOW_BYTES - 1 < _region(checker, address).size


@compiled
def _region(checker: Checker, address: int) -> Region:
    return checker.machine.regions[address_map.window_of(address)]


@compiled_apart
def report_bad_address(checker: Checker, warp: Warp, access: Access, lane: int, space: int) -> None:
    op, example, address = checker.ops[access.pc], checker.example, checker.addresses[lane]
    access.lane = lane
    resolve_space(access, space, address)
    example.space, example.address, example.is_write = space, address, access.is_write
    is_short = access.has_shortfalls and address & op.size - 1 == 0
    example.shortfall = checker.shortfalls[lane] if is_short else 0
    if op.variable_size:
        example.space, example.address = Space.FRAME, offset_in_variable(checker, warp, access)
    passed_at = example.pointee_site = 0
    if access.space == Space.LOCAL and pointees.is_outside(checker, warp, access):
        pointee = pointees.of_base(checker, warp, access)
        example.space, example.address = Space.FRAME, access.address - pointee.start
        example.shortfall, example.pointee_site, passed_at = 0, pointee.site, pointee.stored_at
    problem = Problem.INDEX_OVERFLOW if example.shortfall else Problem.BAD_ADDRESS
    report(checker, warp, lane, problem, access.site, passed_at)


@compiled_apart
def _report_misaligned(
    checker: Checker, warp: Warp, access: Access, lanes: int, space: int
) -> None:
    """Among lanes whose access has been checked, and goes ahead."""
    op, example = checker.ops[access.pc], checker.example
    for lane in set_bits(lanes):
        if checker.addresses[lane] & op.size - 1:
            example.space, example.address = space, checker.addresses[lane]
            example.is_write, example.pointee_site = access.is_write, 0
            report(checker, warp, lane, Problem.TOLERATED_MISALIGNMENT, access.site, 0)


@compiled
def _lanes_inside(checker: Checker, access: Access, lanes: int, offset: int, size: int) -> int:
    """Those within something of that size, in which the present lane is at that offset."""
    start = checker.addresses[access.lane] - offset
    return lanes_within(address_of(checker.addresses), lanes, start, max(size - access.size + 1, 0))


@compiled
def _use_one_place(checker: Checker, warp: Warp, access: Access, lanes: int) -> bool:
    """Whether they all have the present lane's address and frame, each on its own stack."""
    alike = lanes_within(address_of(checker.addresses), lanes, checker.addresses[access.lane], 1)
    if checker.ops[access.pc].function:
        pointer = stack_pointer(checker, warp, access.lane)
        alike &= lanes_within(warp.registers + checker.stack_pointer, lanes, pointer, 1)
    return alike == lanes


# The next three check the `lanes` that go where the present one does, and return the valid ones.


@compiled_apart
def _check_stack(checker: Checker, warp: Warp, access: Access, lanes: int) -> int:
    op, window = checker.ops[access.pc], checker.addresses[access.lane] - access.address
    room, stack_bytes = op.variable_size - access.size, checker.machine.storage.stack_bytes
    lanes = _lanes_inside(checker, access, lanes, access.address, stack_bytes)
    needs_pointee = op.needs_pointee or op.operands[op.destination_count].is_pointer
    moves_pointees = access.is_write and checker.pointees_per_lane != 0
    is_plain = not (needs_pointee or moves_pointees)
    is_plain &= not op.variable_size or 0 <= offset_in_variable(checker, warp, access) <= room
    is_plain &= _use_one_place(checker, warp, access, lanes)
    if is_plain and are_defined_on_stacks(checker, warp, access, lanes):
        return lanes
    valid = 0
    for lane in set_bits(lanes):
        access.lane, access.address = lane, checker.addresses[lane] - window
        if op.variable_size and not 0 <= offset_in_variable(checker, warp, access) <= room:
            continue
        if needs_pointee and pointees.is_outside(checker, warp, access):
            continue
        if moves_pointees:
            pointees.store(checker, warp, access)
        stack = stack_shadow(checker, warp, lane)
        track_stack_definedness(checker, warp, access, rest(stack, access.address))
        valid |= 1 << lane
    return valid


@compiled
def _check_shared(checker: Checker, warp: Warp, access: Access, lanes: int) -> int:
    op = checker.ops[access.pc]
    if op.variable_size:
        return 0
    access.home, access.address = home_of(checker, warp, access.address, op.reaches_cluster)
    variable = checker.shared_variables[variable_index(checker, access.address)]
    lanes = _lanes_inside(checker, access, lanes, access.address - variable.start, variable.size)
    if lanes and access.home != warp.block:
        clusters.visit(checker, warp, access, access.home, 0)
    first_word = variable.start & -4
    home, shadow = checker.blocks[access.home], checker.shared_shadow
    shadow.cells = rest(home.cells, variable.first_cell)
    shadow.claims = rest(home.claims, variable.first_cell)
    places_apart = access.home - warp.block
    access.host_offset = warp.shared_memory + places_apart * checker.machine.storage.shared_bytes
    offset = access.address - first_word
    return _use_words(checker, warp, access, lanes, shadow, offset)


@compiled
def check_global(checker: Checker, warp: Warp, access: Access, lanes: int) -> int:
    window = address_map.window_of(access.address)
    offset = access.address & address_map.WINDOW_BYTES - 1
    region, start = checker.machine.regions[window], access.address - offset
    size = region.writable_size if access.is_write else region.size
    if checker.ops[access.pc].variable_size:  # so far past a local variable that it left the stack
        return 0
    lanes = _lanes_inside(checker, access, lanes, offset, size)
    for lane in set_bits(lanes if window == address_map.HEAP_WINDOW else 0):
        last = checker.addresses[lane] - start + access.size - 1
        if last % GRANULE >= checker.heap_extents[last // GRANULE]:
            lanes &= ~(1 << lane)
    access.host_offset, access.home = region.host_address - start, warp.block
    if region.writable_size:
        lanes = _use_words(checker, warp, access, lanes, checker.shadows[window], offset)
    for lane in set_bits(lanes if checker.touched.capacity else 0):
        access.lane, access.address = lane, checker.addresses[lane]
        mark_access(checker, warp, access)
    return lanes


@compiled
def _use_words(
    checker: Checker, warp: Warp, access: Access, lanes: int, shadow: BufferShadow, offset: int
) -> int:
    if not checker.is_screening:
        return _check_words(checker, warp, access, lanes, shadow, offset)
    claim_words(checker, warp, access, lanes, shadow, offset)
    for lane in set_bits(lanes if access.is_write else 0):
        access.lane = lane
        _note_write(checker, warp, access, False)
    return lanes


@compiled_apart
def _check_words(
    checker: Checker, warp: Warp, access: Access, lanes: int, shadow: BufferShadow, offset: int
) -> int:
    """Updates the shadow of a buffer or shared variable, where the present lane is at `offset`."""
    op, block, size = checker.ops[access.pc], checker.blocks[warp.block], access.size
    start, base = checker.addresses[access.lane] - offset, access.address - offset
    first_thread, is_global = checker.warps[warp.number].first_thread, access.space == Space.GLOBAL
    set_fences(checker, warp, access)
    clock = IN_FLIGHT if op.role == Role.COPY and access.is_write else block.clock
    warp_stamp = new_stamp(block.number, first_thread, clock, 0, access.is_write)
    checker.gaps.long_block |= block.clock == LAST_CLOCK
    is_compared = block.clock < LAST_CLOCK
    # Until some thread has had a fence, atomics in shared memory hand nothing over.
    may_hand_over = op.strength != Strength.PLAIN and (is_global or checker.has_fences)
    may_hand_over &= op.role != Role.MBARRIER
    # If only block-wide barriers order anything, two lanes that read an address stand for all.
    may_skip = op.role == Role.LOAD and not op.strength and checker.safe_separation == 0
    word_count, byte_mask = (
        0 if op.role == Role.MBARRIER else size + 3 >> 2,
        (1 << min(size, 4)) - 1,
    )
    valid, last_offset, clean_reads = lanes, -1, 0
    for lane in set_bits(lanes):
        offset = checker.addresses[lane] - start
        clean_reads, last_offset = clean_reads if offset == last_offset else 0, offset
        if clean_reads == 2:
            continue
        if shadow.has_states and not recall_states(shadow, offset, size):
            valid &= ~(1 << lane)
            continue
        access.lane, access.address = lane, base + offset
        if may_hand_over and op.role != Role.STORE:
            handovers.read(checker, warp, access)
        stamp = warp_stamp + new_stamp(0, lane, 0, byte_mask << (offset & 3), False)
        problems, doubt = checker.problem_count, access.undefined_lanes >> lane & 1
        for word in range(offset >> 2, (offset >> 2) + word_count):
            if is_compared:
                note_access(checker, warp, access, shadow.cells[word], stamp)
            doubt |= shadow.cells[word].undefined & BYTES
            doubt |= word < shadow.word_count and shadow.words[word] == POISON
        if doubt:
            track_definedness(checker, warp, access, rest(shadow.cells, offset >> 2))
        if access.is_write:
            _note_write(checker, warp, access, may_hand_over)
            if doubt:
                keep_states(shadow, offset, size)
        is_clean = may_skip and not doubt and checker.problem_count == problems
        clean_reads = clean_reads + 1 if is_clean else 0
    return valid


@compiled
def _note_write(checker: Checker, warp: Warp, access: Access, may_hand_over: bool) -> None:
    thread = checker.warps[warp.number].threads[access.lane]
    thread.last_site, thread.last_clock = access.site, checker.blocks[warp.block].clock
    if may_hand_over:
        handovers.write(checker, warp, access)
