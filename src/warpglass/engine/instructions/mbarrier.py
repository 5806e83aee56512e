"""Barriers that live in shared memory, where arriving and waiting are separate steps.

The token that an arrival returns is the barrier's word from before it.
"""

from typing import NamedTuple

from warpglass.engine import address_map
from warpglass.engine.forms import require
from warpglass.engine.instructions.addressing import Access, event_row
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.memory import open_access
from warpglass.engine.instructions.table import instruction
from warpglass.engine.instructions.values import Value
from warpglass.engine.instructions.variables import Record
from warpglass.engine.mbarriers import FIELDS, MBARRIER_BYTES
from warpglass.engine.state import NO_PHASE
from warpglass.ir.types import Type

_COMMON = "shared shared::cluster relaxed cta cluster"


class _Barrier(NamedTuple):
    pending: Value
    expected: Value
    transactions: Value
    parity: Value


def _unpack(word: Value) -> _Barrier:
    return _Barrier(*(word >> first & 2**bits - 1 for first, bits in FIELDS))


def _pack(barrier: _Barrier) -> Value:
    word = barrier.pending.like(0)
    for field, (first, bits) in zip(barrier, FIELDS, strict=True):
        word |= (field & 2**bits - 1) << first
    return word


@instruction("mbarrier", "b64", "init inval shared")
def initialize(e: Emitter) -> None:
    is_init = e.choice("init", "inval") == "init"
    access = _open(e, is_write=True)
    e.note_change()
    with e.each_lane() as lane:
        zero = e.number(0)
        count = _count(e, lane) if is_init else zero
        place = access.locate(access.address_in(lane), lane)
        e.store(_pack(_Barrier(count, count, zero, zero)), place)


@instruction("mbarrier", "b64", f"expect_tx complete_tx {_COMMON}")
def count_transactions(e: Emitter) -> None:
    sign = 1 if e.choice("expect_tx", "complete_tx") == "expect_tx" else -1
    access = _open(e, is_write=True)
    with e.each_lane() as lane:
        _update(e, access, lane, transactions=_count(e, lane) * sign)


@instruction("mbarrier", "b64", f"arrive arrive_drop expect_tx noComplete release {_COMMON}")
def arrive(e: Emitter) -> None:
    drops = e.choice("arrive", "arrive_drop") == "arrive_drop"
    variant = e.choice("expect_tx", "noComplete", default="plain")
    access = _open(e, is_write=True)
    with e.each_lane() as lane:
        count = _count(e, lane) if variant != "plain" or len(e.form.sources) > 2 else 1
        arrivals, transactions = (1, count) if variant == "expect_tx" else (count, 0)
        token = _update(e, access, lane, arrivals, arrivals if drops else 0, transactions)
        e.write(token, lane=lane)


@instruction("cp.async.mbarrier", "b64", "arrive noinc shared")
def arrive_after_copies(e: Emitter) -> None:
    """The copies are done already. Without `noinc` it adds the arrival that it then makes."""
    require(e.has("arrive"))
    access = _open(e, is_write=True)
    with e.each_lane() as lane:
        _update(e, access, lane, arrivals=int(e.has("noinc")))


@instruction("mbarrier", "b64", f"test_wait try_wait parity acquire {_COMMON}")
def test(e: Emitter) -> None:
    """`try_wait` may give up at any time, and here does so at once."""
    if e.choice("test_wait", "try_wait") == "try_wait" and len(e.form.sources) > 3:
        e.ignore(3)
    access = _open(e, is_write=False)
    with e.each_lane() as lane:
        named = e.read(2, Type.U64, lane)
        parity = named & 1 if e.has("parity") else _unpack(named).parity
        address = access.address_in(lane)
        place = access.locate(address, lane)
        is_over = _unpack(e.load(place, Type.U64)).parity.differs(parity)
        is_real = e.machine["trace.skipped_lanes"].equals(0)
        e.warp["awaited_mbarrier"] = (~is_over & is_real).select(place, 0)
        with e.when(is_over):
            _publish_phase(e, lane, address, parity)
        e.write(is_over, lane=lane)


@instruction("mbarrier.pending_count", "b64")
def pending_count(e: Emitter) -> None:
    e.write(_unpack(e.read(0, Type.U64)).pending.to(Type.U32))


def complete_transactions(e: Emitter, transfer: Record) -> None:
    """Counts a transfer's bytes at its barrier, in each block that it has copied to."""
    with e.each_lane(transfer["ranks"]) as rank:
        block = (
            e.warp["shared_memory"] + (rank - e.block["rank"]) * e.machine["storage.shared_bytes"]
        )
        word = _count_at(e, block + transfer["barrier"], 0, 0, -transfer["bytes"])
        with e.when(transfer["phase"].equals(NO_PHASE)):
            transfer["phase"] = _phase(transfer["barrier"], _unpack(word).parity)


def _open(e: Emitter, is_write: bool) -> Access:
    require(len(e.types) == 1)
    e.store(e.number(NO_PHASE).spread(e.width), event_row(e, 1))
    return open_access(e, MBARRIER_BYTES, is_write)


def _count(e: Emitter, lane: Value) -> Value:
    return e.read(2, Type.U32, lane).to(Type.U64)


def _update(
    e: Emitter,
    access: Access,
    lane: Value,
    arrivals: Value | int = 0,
    drops: Value | int = 0,
    transactions: Value | int = 0,
) -> Value:
    address = access.address_in(lane)
    word = _count_at(e, access.locate(address, lane), arrivals, drops, transactions)
    _publish_phase(e, lane, address, _unpack(word).parity)
    return word


def _count_at(
    e: Emitter, place: Value, arrivals: Value | int, drops: Value | int, transactions: Value | int
) -> Value:
    """Change the counts, and begin the next phase if that ends this one. Gives the old word."""
    word = e.load(place, Type.U64)
    old = _unpack(word)
    counts = old.pending - arrivals, old.expected - drops, old.transactions + transactions
    new = _unpack(_pack(_Barrier(*counts, old.parity)))
    is_over = new.pending.equals(0) & new.transactions.equals(0)
    following = new._replace(pending=new.expected, parity=new.parity ^ 1)
    updated = is_over.select(_pack(following), _pack(new))
    e.store(updated, place)
    e.note_change(updated.differs(word).to(Type.U64))
    return word


def _publish_phase(e: Emitter, lane: Value, address: Value, parity: Value) -> None:
    e.store(_phase(address, parity), event_row(e, 1) + lane * 8)


def _phase(address: Value, parity: Value) -> Value:
    """A number for a phase, from its barrier's place in a block's shared memory and its parity."""
    return (address & address_map.OFFSET_IN_BLOCK) / MBARRIER_BYTES * 2 + parity
