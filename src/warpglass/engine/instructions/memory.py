"""Loads and stores, with a path each for uniform, contiguous and scattered addresses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from warpglass.engine.forms import require
from warpglass.engine.instructions.addressing import PER_THREAD, Access
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.table import BITS, INTEGERS, instruction
from warpglass.engine.instructions.values import Value
from warpglass.engine.state import FaultKind
from warpglass.ir.instructions import Space, space_in, vector_length
from warpglass.ir.types import Type

# Every access takes effect at once and in order, so orderings and cache hints change nothing.
ORDERINGS = "weak volatile relaxed acquire release acq_rel sc mmio cta cluster gpu sys"
CACHE_HINTS = (
    "ca cg cs lu cv wb wt nc L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last "
    "L1::no_allocate L2::evict_normal L2::evict_first L2::evict_last L2::cache_hint L2::64B "
    "L2::128B L2::256B"
)
_LANES_AT_ONCE = 8
_TYPES = f"b8 u8 s8 {BITS} {INTEGERS} b128 f16 f16x2 f32 f64"
_MODIFIERS = f"global shared shared::cluster local frame v2 v4 v8 merged {ORDERINGS} {CACHE_HINTS}"


@instruction("ld", _TYPES, f"const param {_MODIFIERS}")
def load(e: Emitter) -> None:
    count, pieces = vector_length(e.form.modifiers), _pieces(e)
    access = open_access(e, e.type.bytes * len(pieces[0]))

    def deliver(host_address: Value, lane: Value | None, piece: range | None = None) -> None:
        for place, index in enumerate(piece or range(count)):
            e.write(e.load(host_address + place * e.type.bytes, e.type), index, lane)

    if access.is_fixed:
        for piece in pieces:
            address = access.addresses.at(0) + piece.start * e.type.bytes
            deliver(access.locate(address, None), None, piece)
        return
    _serve_if_in_stacks(e, access, count * e.type.bytes, deliver)
    if access.space not in PER_THREAD:
        if count == 1:
            with _when_contiguous(e, access) as host_address:
                e.write(e.load(host_address, e.type, e.width))
        with _when_uniform(e, access, count * e.type.bytes) as host_address:
            deliver(host_address, None)
        serve_if_in_one_buffer(e, access, count * e.type.bytes, deliver)
    for piece in pieces:
        with e.each_lane() as lane:
            address = access.address_in(lane) + piece.start * e.type.bytes
            deliver(access.locate(address, lane), lane, piece)


@instruction("st", _TYPES, _MODIFIERS)
def store(e: Emitter) -> None:
    count, pieces = vector_length(e.form.modifiers), _pieces(e)
    access = open_access(e, e.type.bytes * len(pieces[0]), is_write=True)

    def collect(host_address: Value, lane: Value, piece: range | None = None) -> None:
        for place, index in enumerate(piece or range(count)):
            e.store(e.read(2 + index, lane=lane), host_address + place * e.type.bytes)

    _serve_if_in_stacks(e, access, count * e.type.bytes, collect)
    if access.space not in PER_THREAD:
        is_seen_by_others = (~access.is_local(access.addresses)).spread(e.width).as_mask() & e.lanes
        e.note_change(is_seen_by_others.differs(0).to(Type.U64))
        if count == 1:
            with _when_contiguous(e, access) as host_address:
                e.store(e.read(2), host_address)
        serve_if_in_one_buffer(e, access, count * e.type.bytes, collect)
    for piece in pieces:
        with e.each_lane() as lane:
            address = access.address_in(lane) + piece.start * e.type.bytes
            collect(access.locate(address, lane), lane, piece)


@instruction("spill reload", "b32 b64", "local")
def spill(e: Emitter) -> None:
    """Only the access is timed. The value never leaves its register, so no kernel can spoil it."""
    open_access(e, e.type.bytes)
    if e.opcode == "reload":
        e.write(e.read(2))
    else:
        e.ignore(2)


@instruction("touch", modifiers="global")
def touch(e: Emitter) -> None:
    """Stands in for an access of which only the addresses are wanted."""
    open_access(e, 1)


@instruction("push_frame")
def push_frame(e: Emitter) -> None:
    """Sources: the stack pointer, the frame's size, and the room for its calls' arguments."""
    pointer, size, arguments = e.read_all(Type.U64)
    room = e.machine["storage.stack_bytes"]
    overflowing = (pointer + size + arguments > room).as_mask() & e.lanes
    with e.when(overflowing.differs(0), likely=False):
        e.fault(FaultKind.STACK_OVERFLOW, overflowing.call("cttz", flags=(True,)))
    e.write(pointer + size)


@instruction("alloca", "u32 u64")
def allocate(e: Emitter) -> None:
    """Sources: the top of the function's room, its end, the size, and perhaps an alignment."""
    top, end, size = e.read(0, Type.U64), e.read(1, Type.U64), e.read(2).to(Type.U64)
    alignment = e.read(3, Type.U32).to(Type.U64).maximum(8) if e.form.sources[3:] else top.like(8)
    start = top + alignment - 1 & -alignment
    overflowing = ((start > end) | (size > end - start)).as_mask() & e.lanes
    with e.when(overflowing.differs(0), likely=False):
        e.fault(FaultKind.ALLOCA_OVERFLOW, overflowing.call("cttz", flags=(True,)))
    e.write(start.to(e.type))
    e.write(start + size, 1)


@instruction("stacksave stackrestore", "u32 u64")
def move_top(e: Emitter) -> None:
    e.write(e.read(0))


def open_access(e: Emitter, size: int, is_write: bool = False) -> Access:
    """The access whose address is the instruction's first two sources."""
    require(len(e.form.sources) >= 2)
    if e.has("L2::cache_hint"):
        e.ignore(len(e.form.sources) - 1)
    access = Access(e, 0, space_in(e.form.modifiers), size, is_write)
    access.publish()
    return access


def serve_if_in_one_buffer(
    e: Emitter, access: Access, span: int, serve: Callable[[Value, Value], None]
) -> None:
    """A short cut that checks all lanes at once, serves each at its host address, and leaves."""
    buffer = access.buffer_around(access.address_in(e.first_lane))
    strays = ~buffer.holds(access.addresses, access.size, span).as_mask() & e.lanes

    def serve_lane(lane: Value) -> None:
        serve(buffer.host_address(access.address_in(lane)), lane)

    with e.when(strays.equals(0), likely=True):
        serve_lanes(e, serve_lane, is_brief=span <= 8)


def serve_lanes(e: Emitter, serve: Callable[[Value], None], is_brief: bool = True) -> None:
    """Emits `serve` for the executing lanes, several in a row if it `is_brief`, and leaves."""
    if (at_once := min(e.width, _LANES_AT_ONCE)) > 1 and is_brief:
        with e.when(e.lanes.equals(2**e.width - 1)):
            with e.each_below(e.width // at_once) as group:
                for index in range(at_once):
                    serve(group * at_once + index)
            e.leave()
    with e.each_lane() as lane:
        serve(lane)
    e.leave()


def _serve_if_in_stacks(
    e: Emitter, access: Access, span: int, serve: Callable[[Value, Value], None]
) -> None:
    """The same where each lane uses its own stack, as most accesses of debug code do."""
    if access.space not in (Space.GENERIC, *PER_THREAD):
        return
    first = access.address_in(e.first_lane)
    with e.when(access.is_local(first)):
        stack = access.buffer_around(first, e.first_lane)
        strays = ~stack.holds(access.addresses, access.size, span).as_mask() & e.lanes
        with e.when(strays.equals(0), likely=True):
            with e.each_lane() as lane:
                own = stack._replace(extent=access.stack(lane))
                serve(own.host_address(access.address_in(lane)), lane)
            e.leave()


def _pieces(e: Emitter) -> list[range]:
    """The elements that are checked as one. Those that lowering has merged fault as they did."""
    count = vector_length(e.form.modifiers)
    return [range(at, at + 1) for at in range(count)] if e.has("merged") else [range(count)]


@contextmanager
def _when_contiguous(e: Emitter, access: Access) -> Iterator[Value]:
    first, last = access.address_in(e.number(0)), access.address_in(e.number(e.width - 1))
    is_whole_warp = e.lanes.equals(2**e.width - 1)
    with e.when(is_whole_warp & (last - first).equals((e.width - 1) * access.size)):
        expected = e.lane_numbers.to(Type.U64) * access.size + first
        with _when_all_are(e, access, expected, e.width * access.size) as host_address:
            yield host_address


@contextmanager
def _when_uniform(e: Emitter, access: Access, span: int) -> Iterator[Value]:
    first = access.address_in(e.first_lane)
    last = access.address_in(63 - e.lanes.call("ctlz", flags=(True,)))
    with e.when(first.equals(last)), _when_all_are(e, access, first, span) as host_address:
        yield host_address


@contextmanager
def _when_all_are(e: Emitter, access: Access, expected: Value, span: int) -> Iterator[Value]:
    """A fast path, which ends the handler, for valid addresses that are the `expected` ones."""
    strays = access.addresses.differs(expected).as_mask() & e.lanes
    host_address, is_valid = access.locate_for_all(access.address_in(e.first_lane), span)
    with e.when(strays.equals(0) & is_valid, likely=True):
        yield host_address
        e.leave()
