"""Bulk copies, and the other instructions that hand a `Transfer` to `engine/bulk_copying.py`."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from warpglass.engine.forms import require
from warpglass.engine.instructions.atomics import combined
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.mbarrier import complete_transactions
from warpglass.engine.instructions.memory import open_access
from warpglass.engine.instructions.operands import sole_type
from warpglass.engine.instructions.table import instruction
from warpglass.engine.instructions.values import Value
from warpglass.engine.instructions.variables import Record
from warpglass.engine.state import NO_BARRIER, NO_PHASE, FaultKind, Outcome
from warpglass.engine.tensor_maps import MAP_BYTES, MOST_DIMENSIONS, Element, EncodedMap
from warpglass.engine.transfers import Direction, Transfer
from warpglass.ir.instructions import vector_length
from warpglass.ir.types import Type
from warpglass.native.structs import field_of

_ON_BARRIER = "mbarrier::complete_tx::bytes"
_PLACES = f"global shared shared::cluster bulk_group {_ON_BARRIER} L2::cache_hint"
_DIMENSIONS = [f"{count}d" for count in range(1, MOST_DIMENSIONS + 1)]
_TILES = f"tile {' '.join(_DIMENSIONS)}"

_DIRECTIONS = {
    ("shared", "global"): Direction.LOAD,
    ("shared::cluster", "global"): Direction.LOAD,
    ("global", "shared"): Direction.STORE,
    ("shared::cluster", "shared"): Direction.SEND,
    ("global",): Direction.PREFETCH,
}

_FLOATS = Element.F32, Element.F32_FTZ, Element.TF32, Element.TF32_FTZ
_INTEGERS = {Element[name]: Type[name] for name in ("U32", "S32", "U64", "S64")}
_HALVES = {Element.F16: Type.F16, Element.BF16: Type.BF16}
_SUMMED = {Element[name]: Type[name] for name in ("U32", "S32", "U64")}
_REDUCIBLE = {
    "add": _SUMMED | _HALVES | dict.fromkeys(_FLOATS, Type.F32),
    **dict.fromkeys(("min", "max"), _INTEGERS | _HALVES),
    **{each: {Element.U32: Type.U32} for each in ("inc", "dec")},
    **dict.fromkeys(("and", "or", "xor"), _INTEGERS),
}
"""By operation, the elements of a tensor that it exists for, and their types."""
_OPERATIONS = " ".join(_REDUCIBLE)
_WORDS = "b32 b64 u32 u64 s32 s64"

_MAP_FIELDS = {
    "global_address": "address",
    "rank": "last_dimension",
    "global_dim": "lengths",
    "global_stride": "strides",
    "box_dim": "box",
    "element_stride": "steps",
    "elemtype": "element",
    "interleave_layout": "interleave",
    "swizzle_mode": "swizzle",
    "swizzle_atomicity": "swizzle_atom",
    "fill_mode": "fills_with_nan",
}


class _Sources:
    """Takes one lane's sources in the order in which they are written."""

    def __init__(self, e: Emitter, lane: Value) -> None:
        self._e, self._lane, self._taken = e, lane, 0

    def take(self, type: Type) -> Value:
        self._taken += 1
        return self._e.read(self._taken - 1, type, self._lane)

    def address(self) -> Value:
        return self.take(Type.U64) + self.take(Type.U64)

    def shared_address(self) -> Value:
        """A generic one has the same low half."""
        return self.address() & 2**32 - 1


@instruction("cp.async.bulk", "", f"multicast::cluster {_PLACES}")
@instruction("cp.async.bulk.tensor", "", f"multicast::cluster {_TILES} {_PLACES}")
@instruction("cp.reduce.async.bulk", f"{_WORDS} f16 bf16 f32 f64", f"noftz {_OPERATIONS} {_PLACES}")
@instruction("cp.reduce.async.bulk.tensor", "", f"{_OPERATIONS} {_TILES} {_PLACES}")
@instruction("cp.async.bulk.prefetch", "", "L2 global L2::cache_hint")
@instruction("cp.async.bulk.prefetch.tensor", "", f"L2 global L2::cache_hint {_TILES}")
def copy(e: Emitter) -> None:
    """Sources: where to, where from, a range's size, perhaps a barrier, a mask and a policy."""
    spaces = tuple(word for word in e.form.modifiers if word.startswith(("shared", "global")))
    require(spaces in _DIRECTIONS)
    direction, is_tile = _DIRECTIONS[spaces], e.opcode.endswith("tensor")
    require((direction is Direction.PREFETCH) == ("prefetch" in e.opcode))
    require(e.has("bulk_group") == (direction is Direction.STORE))
    require(e.has(_ON_BARRIER) == (direction in (Direction.LOAD, Direction.SEND)))
    require(direction is Direction.LOAD or not e.has("multicast::cluster"))
    require(direction is not Direction.LOAD or "reduce" not in e.opcode)
    with _each_transfer(e, direction) as (transfer, sources):
        if e.has(_ON_BARRIER):
            transfer["shared_address"] = sources.shared_address()
        if is_tile:
            require(direction is not Direction.SEND)
            _take_tile(e, transfer, sources)
        elif direction is Direction.SEND:
            transfer["address"] = sources.shared_address()
        else:
            transfer["address"] = sources.address()
        if direction is Direction.STORE:
            transfer["shared_address"] = sources.shared_address()
        if not is_tile:
            transfer["bytes"] = sources.take(Type.U32)
        if e.has(_ON_BARRIER):
            transfer["barrier"] = sources.shared_address()
        if e.has("multicast::cluster"):
            transfer["is_multicast"], transfer["ranks"] = True, sources.take(Type.U16)
        if e.has("L2::cache_hint"):
            sources.take(Type.U64)


@instruction("st.async", f"{_WORDS} f32 f64", f"v2 v4 weak cluster shared::cluster {_ON_BARRIER}")
@instruction("red.async", _WORDS, f"{_OPERATIONS} relaxed cluster shared::cluster {_ON_BARRIER}")
def post(e: Emitter) -> None:
    """Sources: an address in the cluster's shared memory, the values, and a barrier there."""
    type, count = sole_type(e), vector_length(e.form.modifiers)
    require(type.bytes * count <= 16)
    values = e.temporary(e.number(0, type).spread(count))
    with _each_transfer(e, Direction.POST) as (transfer, sources):
        transfer["shared_address"] = sources.shared_address()
        for index in range(count):
            e.store(sources.take(type), values + index * type.bytes)
        transfer["address"], transfer["bytes"] = values, type.bytes * count
        transfer["barrier"] = sources.shared_address()


@instruction("cp.async.bulk.commit_group")
@instruction("cp.async.bulk.wait_group", "", "read")
def group(e: Emitter) -> None:
    if e.opcode.endswith("wait_group"):
        e.ignore(0)


@instruction("tensormap.replace", "b32 b64", f"tile b1024 global shared {' '.join(_MAP_FIELDS)}")
def replace_field(e: Emitter) -> None:
    """Sources: the map's address, the dimension if the field has one for each, and the value."""
    offset, field = field_of(EncodedMap, _MAP_FIELDS[e.choice(*_MAP_FIELDS)])
    is_row = issubclass(field, ctypes.Array)
    size = ctypes.sizeof(field._type_ if is_row else field)
    access = open_access(e, e.type.bytes, is_write=True)
    e.note_change()
    with e.each_lane() as lane:
        place = access.locate_start(access.address_in(lane), lane, MAP_BYTES) + offset
        if is_row:
            place += e.read(2, Type.U64, lane).minimum(field._length_ - 1) * size
        value = e.read(2 + is_row, lane=lane).to(Type.U64)
        e.store(
            (value if size == 8 else value.minimum(256**size - 1)).to(Type[f"U{8 * size}"]), place
        )


@instruction(
    "tensormap.cp_fenceproxy",
    "",
    "global shared tensormap::generic release cta cluster gpu sys sync aligned",
)
def publish_map(e: Emitter) -> None:
    """The whole warp makes one copy."""
    with _each_transfer(e, Direction.STORE, e.number(1) << e.first_lane) as (transfer, sources):
        transfer["address"], transfer["shared_address"] = (
            sources.address(),
            sources.shared_address(),
        )
        transfer["bytes"] = sources.take(Type.U32)


def _take_tile(e: Emitter, transfer: Record, sources: _Sources) -> None:
    transfer["dimensions"] = count = _DIMENSIONS.index(e.choice(*_DIMENSIONS)) + 1
    transfer["map_address"] = sources.take(Type.U64)
    for dimension in range(count):
        coordinate = sources.take(Type.S32).to(Type.S64)
        e.store(coordinate, transfer.address_of("coordinates") + 8 * dimension)


@contextmanager
def _each_transfer(
    e: Emitter, direction: Direction, lanes: Value | None = None
) -> Iterator[tuple[Record, _Sources]]:
    """A loop in which each lane fills in a transfer, which is then carried out."""
    trace, reduces = e.machine.part("trace"), e.opcode.startswith(("cp.reduce", "red"))
    trace["transfer_count"] = 0
    e.note_change()
    with e.each_lane(lanes) as lane:
        transfer = trace.element("transfers", Transfer, trace["transfer_count"])
        trace["transfer_count"] += 1
        transfer["warp"], transfer["lane"], transfer["pc"] = e.warp["number"], lane, e.op["pc"]
        transfer["direction"], transfer["reduces"] = direction, reduces
        transfer["dimensions"] = transfer["is_multicast"] = transfer["shared_address"] = 0
        transfer["barrier"], transfer["phase"] = NO_BARRIER, NO_PHASE
        if reduces:
            _give_reduction(e, transfer)
        yield transfer, _Sources(e, lane)
        with e.when(e.enter(e.machine["copier"]).differs(FaultKind.NONE), likely=False):
            e.machine["fault.lane"] = lane
            e.leave(Outcome.FAULTED)
        with e.when(transfer["barrier"].differs(NO_BARRIER) & transfer["ranks"].differs(0)):
            complete_transactions(e, transfer)


def _give_reduction(e: Emitter, transfer: Record) -> None:
    """A range's elements have the instruction's type, and a tile's that of its tensor map."""
    operation = e.choice(*_REDUCIBLE)
    types = _REDUCIBLE[operation] if e.opcode.endswith("tensor") else {Element.U8: sole_type(e)}
    require(operation in ("add", "min", "max") or not any(each.is_float for each in types.values()))
    require(operation == "add" or {Type.F32, Type.F64}.isdisjoint(types.values()))

    def reduce(target: Value, source: Value, size: Value, element: Value, *_: Value) -> None:
        for type in dict.fromkeys(types.values()):
            elements = sum(1 << each for each in types if types[each] is type)
            is_chosen = (e.number(elements) >> element & 1).differs(0) & size.differs(0)
            with e.when(is_chosen), e.each_below(size / type.bytes) as index:
                old, new = (e.load(each + index * type.bytes, type) for each in (target, source))
                result = combined(operation, old, new, is_shared=e.number(False, Type.PRED))
                e.store(result, target + index * type.bytes)

    transfer["reduce"], transfer["reducible"] = (
        e.subroutine(reduce),
        sum(1 << each for each in types),
    )
