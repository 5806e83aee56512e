"""Accesses in fused code whose addresses are regular: in each run of lanes, alike or in a row.

Unless more is known, a run is 16 lanes, so that blocks of 16 x 16 threads are regular too.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from warpglass.engine.instructions.addressing import Access, Bounds
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.values import Value, concatenated, split
from warpglass.ir.instructions import vector_length
from warpglass.ir.types import Type

RUN_LANES = 16

Finish = Callable[[list[Value]], None]
"""Takes what was loaded, and leaves for the next instruction."""


class Pointer(NamedTuple):
    """What accesses through one register have in common, in the lanes that execute."""

    is_contiguous: Value
    is_uniform: Value
    buffer: Bounds
    starts: list[Value]
    """Its value in the first lane of each run. An idle run repeats the one before."""
    is_known: bool = False
    """Which of the two it is was worked out, not looked at, so that one nearly always holds."""


class Indexed(NamedTuple):
    """A pointer into an array. Its 32-bit index is half as much to look at."""

    array: Value
    indices: Value
    element_size: int

    def at(self, index: Value) -> Value:
        return self.array + index.to(Type.U64) * self.element_size


def examine(e: Emitter, access: Access, base: Value) -> Pointer:
    rises, is_regular, starts = _look_at(e, base, access.size)
    buffer = access.buffer_around(access.address_from(starts[0]))
    return Pointer(is_regular & rises, is_regular & ~rises, buffer, starts)


def examine_index(e: Emitter, access: Access, base: Indexed) -> Pointer:
    rises, is_regular, indices = _look_at(e, base.indices, 1)
    for index in indices:  # one that wraps round in its run only seems to be in a row
        is_regular &= (index.bits & 2**31 - 1) <= 2**31 - RUN_LANES
    buffer = access.buffer_around(access.address_from(base.at(indices[0])))
    return Pointer(is_regular & rises, is_regular & ~rises, buffer, list(map(base.at, indices)))


def _look_at(e: Emitter, numbers: Value, step: int) -> tuple[Value, Value, list[Value]]:
    """Whether they seem to rise by `step` or to stay, whether all do, and each run's first."""
    run = _run_lanes(e)
    distances = numbers - numbers.shuffled(lane - lane % run for lane in range(e.width))
    rises = numbers.at(min(1, run - 1)).differs(numbers.at(0)) | (run == 1)
    steps = e.lane_numbers.to(numbers.type) % run * step
    strays = distances ^ steps & -rises.to(numbers.type)
    # Idle lanes are often regular too, and then the slower test of the mask is not needed.
    is_regular = e.cell(strays.reduced("or").equals(0))
    with e.when(~is_regular.value & e.lanes.differs(2**e.width - 1)):
        is_regular.value = (strays.differs(0).as_mask() & e.lanes).equals(0)
    starts = [numbers.at(0)]
    for lane in range(run, e.width, run):
        is_idle = (e.lanes >> lane & 2**run - 1).equals(0)
        starts.append(is_idle.select(starts[-1], numbers.at(lane)))
    return rises, is_regular.value, starts


def load_fixed(e: Emitter, access: Access, finish: Finish) -> None:
    """Loads a scalar from an address that is in no register."""
    start, is_valid = access.locate_for_all(access.addresses.at(0), access.size)
    with e.when(is_valid, likely=True):
        finish([e.load(start + place, e.type) for place in range(0, access.size, e.type.bytes)])


def load(e: Emitter, access: Access, pointer: Pointer, finish: Finish) -> None:
    """Loads and finishes, unless the addresses are irregular or might fault. So does `store`."""
    count, run = vector_length(e.form.modifiers), e.width // len(pointer.starts)
    with (
        e.when(pointer.is_contiguous, pointer.is_known or None),
        _when_valid(e, access, pointer, run) as starts,
    ):
        rows = concatenated([e.load(start, e.type, run * count) for start in starts])
        finish([rows.shuffled(range(at, e.width * count, count)) for at in range(count)])
    with (
        e.when(pointer.is_uniform, pointer.is_known or None),
        _when_valid(e, access, pointer, 1) as starts,
    ):
        finish([_broadcast(e, starts, at * e.type.bytes) for at in range(count)])


def store(e: Emitter, access: Access, pointer: Pointer, finish: Finish) -> None:
    count, run = vector_length(e.form.modifiers), e.width // len(pointer.starts)
    with e.when(pointer.is_contiguous, likely=True), _when_valid(e, access, pointer, run) as starts:
        order = (at * e.width + lane for lane in range(e.width) for at in range(count))
        elements = concatenated([e.read(2 + at) for at in range(count)]).shuffled(order)
        rows = split(elements, len(starts))
        with e.when(e.lanes.equals(2**e.width - 1), likely=True):
            for row, start in zip(rows, starts, strict=True):
                e.store(row, start)
            e.note_change()
            finish([])
        if e.type.bits >= 32:  # most processors cannot mask anything smaller
            mask = e.lanes.as_predicate(e.width).shuffled(
                at // count for at in range(e.width * count)
            )
            for part, row, start in zip(split(mask, len(starts)), rows, starts, strict=True):
                e.store_where(part, row, start)
            e.note_change(e.lanes.differs(0).to(Type.U64))
            finish([])


@contextmanager
def _when_valid(e: Emitter, access: Access, pointer: Pointer, length: int) -> Iterator[list[Value]]:
    """The host address of each run's `length` elements."""
    addresses, are_valid = list(map(access.address_from, pointer.starts)), e.number(1, Type.PRED)
    for address in addresses:
        are_valid &= pointer.buffer.holds(address, access.size, length * access.size)
    with e.when(are_valid, likely=True):
        yield list(map(pointer.buffer.host_address, addresses))


def _broadcast(e: Emitter, starts: list[Value], offset: int) -> Value:
    run = e.width // len(starts)
    return concatenated([e.load(start + offset, e.type).spread(run) for start in starts])


def _run_lanes(e: Emitter) -> int:
    return min(e.width, RUN_LANES)
