"""Counts each event against its instruction, and keeps what timing needs to know of it."""

from enum import IntEnum
from typing import Annotated

from warpglass.counters.banks import Banks, count_distinct, count_passes
from warpglass.counters.coalescer import Coalescer, Request, coalesce, count_repeats
from warpglass.counters.texels import TexelCounter, count_texels
from warpglass.engine import address_map
from warpglass.engine.regrouping import thread_in
from warpglass.engine.state import NO_PHASE, Event, Machine, Warp
from warpglass.ir.instructions import Space
from warpglass.native.compiled import compiled
from warpglass.native.primitives import count_bits, lowest_bit, set_bits
from warpglass.native.rows import lanes_within
from warpglass.native.structs import (
    I16,
    I32,
    I64,
    U8,
    Array,
    Bool,
    Inline,
    Struct,
    address_of,
    rest,
)

# Where the caches see these: above the whole address map.
_LOCAL_MEMORY_START = 1 << 47
_SPILLS_START = 3 << 46
_SHARED_MEMORY_START = 1 << 48
_SPILL_BYTES = 1 << 16
"""Per thread."""


class Action(IntEnum):
    NONE = 0
    LOAD = 1
    STORE = 2
    ATOMIC = 3


class Traffic(Struct):
    requests: I64
    units: I64
    """Transactions, or passes."""
    ideal_units: I64


class Counts(Struct):
    """An instruction: what it is, and what it has done."""

    action: U8
    space: U8
    size: I16
    is_copy: Bool
    """A load that goes on to be a store to shared memory."""
    is_mbarrier: Bool
    is_spill: Bool
    is_fetch: Bool
    """From a texture. Its traffic is in `texels`."""
    combines_lanes: Bool
    operand: U8
    """These two describe an atomic."""
    unused_lanes: I64
    """Those whose addresses it ignores."""
    executions: I64
    active_lanes: I64
    working_lanes: I64
    bulk_bytes: I64
    splits: I64
    """Executions in which its guard held in only some of the active lanes."""
    traffic: Annotated[Array[Traffic], Inline(Space.CONST + 1)]
    """By space."""
    texels: Traffic
    """Its units are sectors."""


class Work(Struct):
    """What one executed instruction asks of the hardware."""

    pc: I32
    passes: I16
    conflicts: I16
    """The passes beyond the ideal."""
    request_count: I16
    transactions: I16
    """Of its requests, except a fetch's, which has no one address for each lane."""
    l1_passes: I16
    """Of the L1 cache's banks, if it has any."""
    word: I16
    """In shared or constant memory, the low bits of the number of its first lane's word."""
    remote_bytes: I16
    """In the shared memory of other blocks of its cluster."""
    samples: I16
    """That a fetch asks of the texture unit."""
    phase: I32
    """For an mbarrier operation, the phase that it arrived in or saw complete, if any."""


class Tally(Struct):
    counts: Array[Counts]
    coalescer: Coalescer
    banks: Banks
    l1_banks: Banks
    texels: TexelCounter
    shared_is_memory: Bool
    """Shared memory has no banks of its own, and goes through the caches as local memory does."""
    weight: I64
    """How many times each event counts: more than once in a sample."""


@compiled
def count_events(
    tally: Tally, machine: Machine, warp: Warp, work: Array[Work], requests: Array[Request]
) -> int:
    """Fill `work` with an entry per event of the last advance, and `requests` with their own.

    Returns how many events, passes and requests that makes.
    """
    total, weight = machine.trace.event_count, tally.weight
    for index in range(machine.trace.event_count):
        event, item = machine.trace.events[index], work[index]
        counts = tally.counts[event.pc]
        counts.executions += weight
        counts.active_lanes += count_bits(event.active) * weight
        counts.working_lanes += count_bits(event.lanes) * weight
        counts.splits += (event.lanes != 0 and event.lanes != event.active) * weight
        item.pc, item.phase = event.pc, NO_PHASE
        item.passes = item.conflicts = item.request_count = item.transactions = item.l1_passes = 0
        item.word = item.remote_bytes = item.samples = 0
        if counts.action != Action.NONE and event.lanes:
            if counts.is_fetch:
                _count_fetch(tally, machine, event, item, requests)
            else:
                _count_access(tally, machine, warp, event, item, requests)
            requests = rest(requests, item.request_count)
            total += item.passes + item.request_count
    return total


@compiled
def _count_access(
    tally: Tally, machine: Machine, warp: Warp, event: Event, item: Work, requests: Array[Request]
) -> None:
    counts, addresses = tally.counts[event.pc], rest(machine.trace.addresses, event.row)
    lanes, second_row = event.lanes & ~counts.unused_lanes, rest(addresses, machine.warp_size)
    if counts.is_mbarrier:
        item.phase = second_row[lowest_bit(lanes)]
    if counts.is_copy:
        item.passes = count_passes(tally.banks, second_row, lanes, counts.size, True)
        _add(tally, counts.traffic[Space.SHARED], item.passes, tally.banks.ideal_passes)
        lanes &= ~_lanes_in_window(addresses, lanes, 0)  # those that only fill in zeros
    if counts.space == Space.CONST:
        item.passes = count_distinct(addresses, lanes)
        item.word = _first_word(addresses, lanes)
        _add(tally, counts.traffic[Space.CONST], item.passes, 1)
        return
    shared = lanes if counts.space == Space.SHARED else 0
    local = lanes if counts.space == Space.LOCAL else 0
    if counts.space == Space.GENERIC:
        shared = _lanes_in_window(addresses, lanes, address_map.SHARED_START)
        local = _lanes_in_window(addresses, lanes, address_map.LOCAL_START)
    size = _interleave_stacks(machine, warp, addresses, local, counts) if local else counts.size
    if shared and tally.shared_is_memory:
        _place_in_memory(machine, warp, addresses, shared)
        local |= shared
    elif shared:
        can_share = counts.action != Action.ATOMIC or counts.is_mbarrier or counts.combines_lanes
        item.word = _first_word(addresses, shared)
        item.passes = count_passes(tally.banks, addresses, shared, counts.size, can_share)
        if machine.storage.mapped_blocks:
            item.remote_bytes = _remote_lanes(machine, warp, addresses, shared) * counts.size
        item.conflicts = item.passes - tally.banks.ideal_passes
        _add(tally, counts.traffic[Space.SHARED], item.passes, tally.banks.ideal_passes)
    unit = tally.coalescer
    if local:
        coalesce(unit, addresses, local, size, requests)
        _add(tally, counts.traffic[Space.LOCAL], unit.transactions, unit.ideal_transactions)
        for index in range(unit.count):
            requests[index].is_local = True
        item.request_count, item.transactions = unit.count, unit.transactions
    lanes &= ~(shared | local)
    if lanes:
        requests = rest(requests, item.request_count)
        coalesce(unit, addresses, lanes, counts.size, requests)
        _add(tally, counts.traffic[Space.GLOBAL], unit.transactions, unit.ideal_transactions)
        if counts.action == Action.ATOMIC:
            acting = lanes & -lanes if counts.combines_lanes else lanes
            count_repeats(unit, addresses, acting, requests)
            for index in range(unit.count):
                requests[index].operand = counts.operand
        item.request_count += unit.count
        item.transactions += unit.transactions
    if item.request_count and tally.l1_banks.count:
        item.l1_passes = count_passes(tally.l1_banks, addresses, lanes | local, size, True)


@compiled
def _count_fetch(
    tally: Tally, machine: Machine, event: Event, item: Work, requests: Array[Request]
) -> None:
    count_texels(tally.texels, machine, event, requests)
    item.request_count, item.samples = tally.texels.count, tally.texels.samples
    _add(tally, tally.counts[event.pc].texels, tally.texels.sectors, 0)


@compiled
def _first_word(addresses: Array[I64], lanes: int) -> int:
    return addresses[lowest_bit(lanes)] >> 2 & 0x7FFF


@compiled
def _remote_lanes(machine: Machine, warp: Warp, addresses: Array[I64], lanes: int) -> int:
    count = 0
    for lane in set_bits(lanes):
        rank = address_map.rank_in(addresses[lane])
        count += rank >= 0 and rank != machine.blocks[warp.block].rank
    return count


@compiled
def _lanes_in_window(addresses: Array[I64], lanes: int, start: int) -> int:
    return lanes_within(address_of(addresses), lanes, start, address_map.WINDOW_BYTES)


@compiled
def _interleave_stacks(
    machine: Machine, warp: Warp, addresses: Array[I64], lanes: int, counts: Counts
) -> int:
    """Hardware lays a warp's stacks out word by word, so that the same variable coalesces."""
    word = max(counts.size, 4)
    base = _SPILLS_START if counts.is_spill else _LOCAL_MEMORY_START
    stride = _SPILL_BYTES if counts.is_spill else machine.storage.stack_bytes
    first_thread = warp.block * machine.warps_per_block * machine.warp_size
    for lane in set_bits(lanes):
        offset = addresses[lane] & address_map.WINDOW_BYTES - 1 & -word
        thread = first_thread + thread_in(warp, lane)
        home_lane = thread & machine.warp_size - 1
        start = base + (thread - home_lane) * stride
        addresses[lane] = start + offset * machine.warp_size + home_lane * word
    return word


@compiled
def _place_in_memory(machine: Machine, warp: Warp, addresses: Array[I64], lanes: int) -> None:
    start = _SHARED_MEMORY_START + warp.block * (machine.storage.shared_bytes + 255 & -256)
    for lane in set_bits(lanes):
        addresses[lane] = start + (addresses[lane] & address_map.WINDOW_BYTES - 1)


@compiled
def _add(tally: Tally, traffic: Traffic, units: int, ideal_units: int) -> None:
    traffic.requests += tally.weight
    traffic.units += units * tally.weight
    traffic.ideal_units += ideal_units * tally.weight
