"""Asynchronous copies from global to shared memory.

The bytes move at once, which is one of the orders that PTX allows. Only timing has them wait.
"""

from warpglass.engine.forms import require
from warpglass.engine.instructions.addressing import Access, event_row
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.memory import serve_lanes
from warpglass.engine.instructions.table import instruction
from warpglass.engine.instructions.values import Value
from warpglass.ir.instructions import Space
from warpglass.ir.types import Type

_SIZE, _LIMIT = 4, 5
_AHEAD = 96
"""The next tile often lies further along the same rows, too many for the host to foresee."""


@instruction(
    "cp", "b32 b64 b128", "async ca cg shared global L2::cache_hint L2::64B L2::128B L2::256B"
)
def copy(e: Emitter) -> None:
    """Sources: two addresses, the size that the type repeats, perhaps a limit and a policy."""
    (type,) = e.types
    spaces = [word for word in e.form.modifiers if word in ("shared", "global")]
    require(spaces == ["shared", "global"] and e.has("async") and len(e.form.sources) > _SIZE)
    require(e.choice("ca", "cg") == "ca" or type is Type.B128)
    e.ignore(_SIZE)
    lengths = _source_lengths(e, type.bytes)
    target = Access(e, 0, Space.SHARED, type.bytes, is_write=True)
    source = Access(e, 2, Space.GLOBAL, type.bytes)
    source.publish()
    target.publish(row=1)
    e.note_change()
    with e.when((lengths.differs(type.bytes).as_mask() & e.lanes).equals(0), likely=True):
        _copy_if_valid(e, source, target)
    with e.each_lane() as lane:
        place, length = target.locate(target.address_in(lane), lane), lengths.at(lane).to(Type.U64)
        with e.when(length.equals(type.bytes), likely=True):
            e.store(e.load(source.locate(source.address_in(lane), lane), type), place)
        with e.when(length < type.bytes):
            e.store(e.number(0, type), place)
            _copy_start(e, source, lane, length, place)


@instruction("cp.async.commit_group cp.async.wait_all cp.async.wait_group")
def group(e: Emitter) -> None:
    if e.opcode == "cp.async.wait_group":
        e.ignore(0)


def _copy_if_valid(e: Emitter, source: Access, target: Access) -> None:
    """A short cut that checks all lanes at once, copies for each, and leaves."""
    origin, place = (each.buffer_around(each.address_in(e.first_lane)) for each in (source, target))
    are_valid = origin.holds(source.addresses, source.size, source.size)
    are_valid &= place.holds(target.addresses, target.size, target.size)

    def copy_lane(lane: Value) -> None:
        start = origin.host_address(source.address_in(lane))
        e.prefetch(start + _AHEAD)
        e.store(e.load(start, Type.U8, source.size), place.host_address(target.address_in(lane)))

    with e.when((~are_valid.as_mask() & e.lanes).equals(0), likely=True):
        serve_lanes(e, copy_lane)


def _source_lengths(e: Emitter, size: int) -> Value:
    """How many bytes each lane reads. Zeros make up the rest."""
    count = len(e.form.sources)
    if e.has("L2::cache_hint") and e.form.sources[-1] not in (1, 32) and count > _LIMIT:
        count -= 1
        e.ignore(count)
    if count <= _LIMIT:
        return e.number(size, Type.U32).spread(e.width)
    if e.form.sources[_LIMIT] == 1:
        return e.read(_LIMIT, Type.PRED).select(0, size, Type.U32)
    return e.read(_LIMIT, Type.U32).minimum(size)


def _copy_start(e: Emitter, source: Access, lane: Value, length: Value, place: Value) -> None:
    with e.when(length.differs(0)):
        start = source.locate_start(source.address_in(lane), lane, length)
        with e.each_below(length) as index:
            e.store(e.load(start + index, Type.U8), place + index)
    with e.when(length.equals(0)):  # a null address in the event says that nothing was read
        e.store(e.number(0), event_row(e, 0) + lane * 8)
