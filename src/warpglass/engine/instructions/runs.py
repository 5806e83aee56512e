"""Accesses in fused code whose addresses are regular: in each run of lanes, all alike or in a row.

A run is 16 lanes, so that blocks of 16 x 16 threads are regular too.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from warpglass.engine.instructions.addressing import Access
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.values import Value, concatenated
from warpglass.ir.instructions import space_in, vector_length
from warpglass.ir.types import Type

_RUN_LANES = 16

Finish = Callable[[list[Value]], None]
"""Takes what was loaded, and leaves for the next instruction."""


class Shape(NamedTuple):
    """Of the executing lanes' addresses, judged from the first lane of each run."""

    is_contiguous: Value
    is_uniform: Value


def shape_of(e: Emitter, base: Value, size: int) -> Shape:
    run = _run_lanes(e)
    distances = base - base.shuffled([lane - lane % run for lane in range(e.width)])
    steps = e.lane_numbers.to(base.type) % run * size
    return Shape(*((distances.differs(each).as_mask() & e.lanes).equals(0) for each in (steps, 0)))


def access(e: Emitter, shape_for: Callable[[int], Shape], is_write: bool, finish: Finish) -> None:
    """Goes on without finishing if the addresses are irregular, or might fault."""
    count, run = vector_length(e.form.modifiers), _run_lanes(e)
    access = Access(e, 0, space_in(e.form.modifiers), e.type.bytes * count, is_write)
    if e.form.sources[0] not in (32, 64):
        if access.is_fixed and not is_write:
            host_address, is_valid = access.locate_for_all(access.address_of(0), access.size)
            with e.when(is_valid, likely=True):
                finish([e.load(host_address + at * e.type.bytes, e.type) for at in range(count)])
        return
    shape = shape_for(access.size)
    if is_write:
        is_whole_warp = e.lanes.equals(2**e.width - 1)
        with _when_valid(e, access, shape.is_contiguous & is_whole_warp, run) as starts:
            _store_rows(e, starts, count)
            finish([])
        return
    with _when_valid(e, access, shape.is_contiguous, run) as starts:
        rows = concatenated([e.load(start, e.type, run * count) for start in starts])
        finish([rows.shuffled(range(at, e.width * count, count)) for at in range(count)])
    with _when_valid(e, access, shape.is_uniform, 1) as starts:
        finish([_broadcast(e, starts, at * e.type.bytes) for at in range(count)])


@contextmanager
def _when_valid(e: Emitter, access: Access, holds: Value, elements: int) -> Iterator[list[Value]]:
    """The host address of each run. One that has no executing lane repeats the first."""
    run = _run_lanes(e)
    with e.when(holds, likely=True):
        starts, are_valid = [], e.number(True, Type.PRED)
        for lane in range(0, e.width, run):
            is_idle = (e.lanes >> lane & 2**run - 1).equals(0)
            address = is_idle.select(access.address_of(0), access.address_of(lane))
            start, is_valid = access.locate_for_all(address, elements * access.size)
            starts.append(start)
            are_valid &= is_valid
        with e.when(are_valid, likely=True):
            yield starts


def _store_rows(e: Emitter, starts: list[Value], count: int) -> None:
    run, elements = _run_lanes(e), concatenated([e.read(2 + at) for at in range(count)])
    for number, start in enumerate(starts):
        lanes = range(number * run, (number + 1) * run)
        order = [at * e.width + lane for lane in lanes for at in range(count)]
        e.store(elements.shuffled(order), start)
    e.note_change()


def _broadcast(e: Emitter, starts: list[Value], offset: int) -> Value:
    return concatenated([e.load(start + offset, e.type).spread(_run_lanes(e)) for start in starts])


def _run_lanes(e: Emitter) -> int:
    return min(e.width, _RUN_LANES)
