"""A core's load/store unit: shared memory, the L1 cache, and its port to the rest of the chip."""

from typing import Annotated

from warpglass.counters.coalescer import Request
from warpglass.counters.tally import Action, Work
from warpglass.devices.schema import Spec
from warpglass.native.compiled import compiled, compiled_apart
from warpglass.native.primitives import count_bits
from warpglass.native.structs import F64, I64, Array, Bool, Inline, Ref, Struct
from warpglass.timing import l2, links, outer_cache, rest_of_chip
from warpglass.timing.cache import Cache, fill, find_or_make
from warpglass.timing.constant_cache import ConstantCache, when_held
from warpglass.timing.links import Home, Links
from warpglass.timing.outbox import Outbox, later, later_than_line, note_fill, post
from warpglass.timing.outer_cache import OuterCache
from warpglass.timing.queueing import (
    Server,
    Slots,
    fold,
    new_slots,
    next_free,
    occupy,
    reserve,
    scatter,
)
from warpglass.timing.rest_of_chip import RestOfChip

_MOST_TAG_BANKS = 16
_CONTESTED_WORDS = 256
_PASSES_PER_TRIP = 3
"""Of a compare-and-swap loop: one to load, and two to compare and swap."""


class Queue(Struct):
    """Instructions that have issued and wait for the unit."""

    entries: Slots
    entrance: Server
    """Busy while the queue is full."""


class LoadStoreUnit(Struct):
    shared_queue: Queue
    global_queue: Queue
    data_path: Server
    """Shared memory and the L1 cache take turns on it, unless the first has its own."""
    shared_path: Server
    constant_path: Server
    constant_cache: ConstantCache
    has_shared_path: Bool
    writes_back: Bool
    writes_local_through: Bool
    l1: Cache
    array_cache: Ref[OuterCache]
    has_array_cache: Bool
    partition: I64
    """Of the L2 cache, that is nearest."""
    outstanding: Slots
    outbox: Outbox
    inbound: Server
    outbound: Server
    eviction: Request
    is_in_sample: Bool
    rest_of_chip: Ref[RestOfChip]
    has_links: Bool
    """Whether the kernel can reach any memory that is not the GPU's own."""
    links: Ref[Links]

    issue_cycles: F64
    pass_cycles: F64
    l1_cycles_per_sector: F64
    l1_cycles_per_line: F64
    l1_pass_cycles: F64
    tag_banks: I64
    tag_loads: Annotated[Array[I64], Inline(_MOST_TAG_BANKS)]
    l1_latency: F64
    port_cycles_per_sector: F64
    store_cycles_per_sector: F64
    atomic_cycles_per_sector: F64
    header_cycles: F64
    atomic_loop_cycles: F64
    contested_words: Annotated[Array[Server], Inline(_CONTESTED_WORDS)]
    """By a hash. While one warp's compare-and-swap loop changes a word, the others' trips fail."""


def new_load_store_unit(
    spec: Spec, l1: Cache, constants: ConstantCache, array_cache: OuterCache, partition: int
) -> LoadStoreUnit:
    unit = spec.load_store
    sector_cycles = unit.sector_bytes / unit.port_bytes_per_cycle
    return LoadStoreUnit(
        constant_cache=constants,
        shared_queue=Queue(entries=new_slots(spec.shared.queue_depth)),
        global_queue=Queue(entries=new_slots(unit.queue_depth)),
        has_shared_path=spec.shared.placement == "separate",
        writes_back=spec.l1.write_policy == "back",
        writes_local_through=spec.l1.writes_local_through,
        l1=l1,
        array_cache=array_cache,
        has_array_cache=array_cache.cache.sets > 0,
        partition=partition,
        outstanding=new_slots(unit.outstanding_requests),
        issue_cycles=unit.issue_cycles,
        pass_cycles=spec.shared.pass_cycles,
        l1_cycles_per_sector=unit.sector_bytes / spec.l1.bytes_per_cycle if l1.sets else 0,
        l1_cycles_per_line=1 / spec.l1.tags_per_cycle if l1.sets else 0,
        l1_pass_cycles=4 * spec.l1.banks / spec.l1.bytes_per_cycle,
        tag_banks=min(int(spec.l1.tags_per_cycle), _MOST_TAG_BANKS)
        if l1.sets and spec.l1.tags_are_banked
        else 0,
        l1_latency=spec.l1.latency_cycles if l1.sets else 0,
        port_cycles_per_sector=sector_cycles,
        store_cycles_per_sector=max(unit.store_cycles, sector_cycles),
        atomic_cycles_per_sector=max(unit.atomic_cycles, sector_cycles),
        header_cycles=unit.header_cycles,
        atomic_loop_cycles=spec.shared.atomic_loop_cycles,
    )


@compiled
def access_on_chip(unit: LoadStoreUnit, passes: int, now: float) -> float:
    """When the last pass starts."""
    if unit.has_shared_path:
        start = reserve(unit.shared_path, now, passes * unit.pass_cycles)
    else:
        start = reserve(unit.data_path, now, max(unit.issue_cycles, passes * unit.pass_cycles))
    _enqueue(unit.shared_queue, now, start)
    return start + max(passes - 1, 0) * unit.pass_cycles


@compiled
def load_constant(unit: LoadStoreUnit, work: Work, pass_cycles: float, now: float) -> float:
    """When the last pass starts."""
    start = reserve(unit.constant_path, now, work.passes * pass_cycles)
    _enqueue(unit.shared_queue, now, start)
    return when_held(unit.constant_cache, work.word, start) + (work.passes - 1) * pass_cycles


@compiled
def swap_until_done(unit: LoadStoreUnit, work: Work, block: int, now: float) -> float:
    """When a compare-and-swap loop ends. On each trip one lane in each bank succeeds."""
    trips = 1 + work.conflicts // max(work.passes - work.conflicts, 1)
    start = access_on_chip(unit, work.passes * _PASSES_PER_TRIP, now)
    word = unit.contested_words[scatter(block << 15 | work.word, _CONTESTED_WORDS)]
    duration = trips * unit.atomic_loop_cycles
    return max(start, reserve(word, now, duration) + duration)


@compiled
def access_memory(
    unit: LoadStoreUnit,
    beyond: l2.L2,
    requests: Array[Request],
    work: Work,
    action: int,
    skips_l1: bool,
    now: float,
) -> float:
    """When the last of the data has come, apart from any that the outbox still awaits."""
    count = work.request_count
    duration = max(
        _data_cycles(unit, requests, work), _tag_cycles(unit, requests, count), unit.issue_cycles
    )
    start = reserve(unit.data_path, now, duration)
    done = start + duration - unit.issue_cycles + unit.l1_latency
    sent = start
    for index in range(count):
        request = requests[index]
        # No other core sees local memory, so changes to it can always stay in the cache.
        stays = (
            request.is_local
            or action == Action.LOAD
            or (unit.writes_back and action == Action.STORE)
        )
        if not stays or skips_l1 or unit.l1.sets == 0:
            sent = _departure(unit, request.sectors, action, start)
            answer = _send(unit, beyond, request, request.sectors, action, sent)
            done = later(unit.outbox, done, answer)
            continue
        line = find_or_make(unit.l1, request.line)
        if unit.l1.evicted_sectors:
            sent = _write_back(unit, beyond, start)
        missing = request.sectors & ~line.valid
        if action == Action.STORE and request.is_local and unit.writes_local_through:
            sent = _departure(unit, request.sectors, action, start)
            _send(unit, beyond, request, request.sectors, action, sent)
        elif action != Action.LOAD:
            line.dirty |= request.sectors
        if action == Action.STORE:
            fill(line, missing, start)
            continue
        unit.l1.sectors_read += count_bits(request.sectors)
        unit.l1.sectors_missed += count_bits(missing)
        if missing:
            sent = _departure(unit, missing, Action.LOAD, start)
            answer = _send(unit, beyond, request, missing, Action.LOAD, sent)
            fill(line, missing, answer)
            note_fill(unit.outbox, line, answer)
        done = later_than_line(unit.outbox, done, line, request.sectors)
    _enqueue(unit.global_queue, now, sent)
    return done


@compiled
def send_past_l1(
    unit: LoadStoreUnit, beyond: l2.L2, request: Request, action: int, start: float
) -> float:
    """For another unit of the core, which shares its port. When the answer is back."""
    sent = _departure(unit, request.sectors, action, start)
    return _send(unit, beyond, request, request.sectors, action, sent)


@compiled
def _data_cycles(unit: LoadStoreUnit, requests: Array[Request], work: Work) -> float:
    if work.l1_passes:
        return work.l1_passes * unit.l1_pass_cycles
    sectors = 0
    for index in range(work.request_count):
        sectors += count_bits(requests[index].sectors)
    return sectors * unit.l1_cycles_per_sector


@compiled
def _tag_cycles(unit: LoadStoreUnit, requests: Array[Request], count: int) -> float:
    if unit.tag_banks < 2 or count == 1:
        return count * unit.l1_cycles_per_line
    most = 0
    for bank in range(unit.tag_banks):
        unit.tag_loads[bank] = 0
    for index in range(count):
        bank = fold(requests[index].line, unit.tag_banks)
        unit.tag_loads[bank] += 1
        most = max(most, unit.tag_loads[bank])
    return float(most)


@compiled
def _write_back(unit: LoadStoreUnit, beyond: l2.L2, start: float) -> float:
    request, sectors = unit.eviction, unit.l1.evicted_sectors
    request.line, request.bytes = unit.l1.evicted_line, count_bits(sectors) * beyond.sector_bytes
    sent = _departure(unit, sectors, Action.STORE, start)
    _send(unit, beyond, request, sectors, Action.STORE, sent)
    return sent


@compiled
def _departure(unit: LoadStoreUnit, sectors: int, action: int, start: float) -> float:
    port, count = unit.inbound if action == Action.LOAD else unit.outbound, count_bits(sectors)
    duration = count * unit.port_cycles_per_sector
    if action == Action.STORE:
        duration = count * unit.store_cycles_per_sector + unit.header_cycles
    elif action == Action.ATOMIC:
        duration = count * unit.atomic_cycles_per_sector
    return reserve(port, max(start, next_free(unit.outstanding)), duration)


@compiled
def _send(
    unit: LoadStoreUnit, beyond: l2.L2, request: Request, sectors: int, action: int, when: float
) -> float:
    if unit.outbox.is_open:
        done = post(unit.outbox, request, sectors, action, when, unit.outstanding.oldest)
    else:
        done = answer_time(unit, beyond, request, sectors, action, when)
    occupy(unit.outstanding, done)
    return done


@compiled
def answer_time(
    unit: LoadStoreUnit, beyond: l2.L2, request: Request, sectors: int, action: int, when: float
) -> float:
    """Of a request that leaves the core, from whichever memory serves it."""
    near = unit.partition
    home = links.touch(unit.links, request.line * beyond.line_bytes) if unit.has_links else 0
    if home != Home.OWN:
        return links.serve(unit.links, beyond, home, sectors, action, when)
    if unit.is_in_sample:
        return rest_of_chip.serve(unit.rest_of_chip, beyond, near, request, sectors, action, when)
    if unit.has_array_cache and action == Action.LOAD:
        return _through_array_cache(unit, beyond, request, sectors, when)
    return l2.serve(beyond, near, request, sectors, action, when)


@compiled_apart
def _through_array_cache(
    unit: LoadStoreUnit, beyond: l2.L2, request: Request, sectors: int, when: float
) -> float:
    line = find_or_make(unit.array_cache.cache, request.line)
    missing = sectors & ~line.valid
    if missing:
        fill(line, missing, l2.serve(beyond, unit.partition, request, missing, Action.LOAD, when))
    return outer_cache.read(unit.array_cache, line, sectors, when, beyond.window_start)


@compiled
def _enqueue(queue: Queue, now: float, leaves_at: float) -> None:
    occupy(queue.entries, leaves_at)
    full_for = next_free(queue.entries) - max(now, queue.entrance.free_at)
    if full_for > 0:
        reserve(queue.entrance, now, full_for)
