"""Merges the addresses of a warp's lanes into requests for lines of memory."""

from enum import IntEnum

from warpglass.native.compiled import compiled
from warpglass.native.primitives import count_bits, lowest_bit, set_bits
from warpglass.native.rows import lanes_within
from warpglass.native.structs import I16, I32, I64, U8, Array, Bool, Struct, address_of


class Operand(IntEnum):
    INTEGER = 0
    FLOAT = 1
    DOUBLE = 2


class Request(Struct):
    line: I64
    """The address without its offset in the line."""
    sectors: U8
    """A bit for each that is touched."""
    is_local: Bool
    bytes: I16
    """Summed over its lanes. If less than its sectors hold, some are only partly covered."""
    repeats: I16
    """For an atomic, the most lanes that name one address."""
    operand: U8
    """For an atomic, its `Operand`."""


class Coalescer(Struct):
    needs_order: Bool
    """Lanes merge only if lane k takes element k of an aligned run."""
    group_lanes: I32
    line_shift: I32
    sector_shift: I32

    # Of the last access
    count: I64
    transactions: I64
    ideal_transactions: I64


@compiled
def coalesce(
    unit: Coalescer, addresses: Array[I64], lanes: int, size: int, requests: Array[Request]
) -> None:
    unit.count = unit.transactions = unit.ideal_transactions = 0
    whole_group = (2 << unit.group_lanes - 1) - 1
    while lanes:
        group = lanes & whole_group
        lanes &= ~group
        whole_group <<= unit.group_lanes
        if not group:
            continue
        start = unit.count
        if not unit.needs_order:
            if not _merge_if_regular(unit, addresses, group, size, requests):
                _merge(unit, addresses, group, size, requests)
            sectors = 0
            for index in range(start, unit.count):
                sectors += count_bits(requests[index].sectors)
            unit.transactions += sectors
            needed = (count_bits(group) * size - 1 >> unit.sector_shift) + 1
            unit.ideal_transactions += min(sectors, needed)
        else:
            _merge_if_ordered(unit, addresses, group, size, requests)
            unit.transactions += unit.count - start
            needed = (unit.group_lanes * size - 1 >> unit.line_shift) + 1
            unit.ideal_transactions += min(unit.count - start, needed)


@compiled
def count_repeats(
    unit: Coalescer, addresses: Array[I64], lanes: int, requests: Array[Request]
) -> None:
    """Sets each request's `repeats`, since atomics on one address are served one by one."""
    while lanes:
        address = addresses[lowest_bit(lanes)]
        same = lanes_within(address_of(addresses), lanes, address, 1)
        lanes &= ~same
        for index in range(unit.count):
            request = requests[index]
            if request.line == address >> unit.line_shift:
                request.repeats = max(request.repeats, count_bits(same))
                break


@compiled
def _merge_if_regular(
    unit: Coalescer, addresses: Array[I64], group: int, size: int, requests: Array[Request]
) -> bool:
    """A short cut for neighbouring lanes that all want one element, or one each in a row."""
    first, count = lowest_bit(group), count_bits(group)
    start, last = addresses[first], addresses[first + count - 1]
    step = size if last != start else 0
    is_likely = last - start == (count - 1) * step and start & size - 1 == 0
    if not is_likely or lowest_bit(~(group >> first)) < count or size >> unit.line_shift:
        return False
    if lanes_within(address_of(addresses), group, start - first * step, 1, step) != group:
        return False
    while start <= last:
        line = start >> unit.line_shift
        end = min(last + size, line + 1 << unit.line_shift)
        sectors = 2 * _sectors(unit, end - 1, 1) - _sectors(unit, start, 1)
        _append(unit, requests, line, sectors, end - start if step else count * size)
        start = end
    return True


@compiled
def _merge(
    unit: Coalescer, addresses: Array[I64], group: int, size: int, requests: Array[Request]
) -> None:
    shift = unit.line_shift
    while group:
        line, sectors = addresses[lowest_bit(group)] >> shift, 0
        lanes = lanes_within(address_of(addresses), group, line << shift, 1 << shift)
        for lane in set_bits(lanes):
            sectors |= _sectors(unit, addresses[lane], size)
        _append(unit, requests, line, sectors, count_bits(lanes) * size)
        group &= ~lanes


@compiled
def _merge_if_ordered(
    unit: Coalescer, addresses: Array[I64], group: int, size: int, requests: Array[Request]
) -> None:
    span = unit.group_lanes * size
    start = addresses[lowest_bit(group)] // span * span
    is_ordered = size >= 4
    for lane in set_bits(group):
        is_ordered &= addresses[lane] == start + lane % unit.group_lanes * size
    if is_ordered:
        piece = min(span, 1 << unit.line_shift)
        for index in range(span // piece):
            _append_piece(unit, requests, start + index * piece, piece)
    else:
        for lane in set_bits(group):
            _append_piece(unit, requests, addresses[lane], size)


@compiled
def _append_piece(unit: Coalescer, requests: Array[Request], address: int, size: int) -> None:
    _append(unit, requests, address >> unit.line_shift, _sectors(unit, address, size), size)


@compiled
def _sectors(unit: Coalescer, address: int, size: int) -> int:
    first = (address & (1 << unit.line_shift) - 1) >> unit.sector_shift
    return (2 << (size - 1 >> unit.sector_shift)) - 1 << first


@compiled
def _append(unit: Coalescer, requests: Array[Request], line: int, sectors: int, size: int) -> None:
    request = requests[unit.count]
    request.line, request.sectors, request.is_local, request.repeats = line, sectors, False, 0
    request.bytes = size
    unit.count += 1
