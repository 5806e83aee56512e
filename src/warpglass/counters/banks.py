"""How many passes the banks of shared memory need to serve a warp."""

from typing import Annotated

from warpglass.native.compiled import compiled, compiled_apart, compiled_inline
from warpglass.native.primitives import clear_bytes, count_bits, lowest_bit, set_bits
from warpglass.native.rows import lanes_within, least_among
from warpglass.native.structs import I32, I64, Array, Bool, Inline, Struct, address_of, rest

_MOST_BANKS = _MOST_LANES = _FEW_ROWS = 64


class Banks(Struct):
    count: I32
    word_shift: I32
    group_lanes: I32
    broadcasts_every_word: Bool
    pairs_lanes: Bool

    ideal_passes: I64
    """Of the last access."""
    rows: Annotated[Array[I64], Inline(_MOST_BANKS)]
    """By bank, a bit for each row that it has been asked for."""
    depths: Annotated[Array[I64], Inline(_MOST_BANKS)]
    words: Annotated[Array[I64], Inline(_MOST_BANKS * _MOST_LANES)]
    """What each bank has been asked for, as far down as its depth."""


@compiled_inline
def count_passes(
    banks: Banks, addresses: Array[I64], lanes: int, size: int, can_share: bool
) -> int:
    """`can_share` is false for atomics, which need a pass each even on one word."""
    is_one_group = size <= 1 << banks.word_shift and lanes >> banks.group_lanes - 1 >> 1 == 0
    if can_share and banks.broadcasts_every_word and is_one_group and lanes:
        first = addresses[lowest_bit(lanes)]
        if _lie_in_one_row(addresses, lanes, first, banks.word_shift, banks.count):
            banks.ideal_passes = 1
            return 1
    return _count_by_group(banks, addresses, lanes, size, can_share)


@compiled_apart
def _count_by_group(
    banks: Banks, addresses: Array[I64], lanes: int, size: int, can_share: bool
) -> int:
    # A wide access takes several banks at once, so fewer lanes go at a time.
    shift = max(banks.word_shift, lowest_bit(size))
    count = max(banks.count >> shift - banks.word_shift, 1)
    group_lanes = max(banks.group_lanes >> shift - banks.word_shift, 1)
    if banks.pairs_lanes and can_share and shift > banks.word_shift:
        group_lanes <<= _are_paired(addresses, lanes, 1) or _are_paired(addresses, lanes, 2)
    passes = banks.ideal_passes = 0
    group_mask = (2 << group_lanes - 1) - 1
    while lanes:
        group = lanes & group_mask
        lanes &= ~group_mask
        group_mask <<= group_lanes
        if group:
            banks.ideal_passes += 1
            passes += _passes_of_group(banks, addresses, group, shift, count, can_share)
    return passes


@compiled
def count_distinct(addresses: Array[I64], lanes: int) -> int:
    """The number of different addresses. The constant cache needs a pass for each."""
    count = 0
    while lanes:
        lanes &= ~lanes_within(address_of(addresses), lanes, addresses[lowest_bit(lanes)], 1)
        count += 1
    return count


@compiled
def _passes_of_group(
    banks: Banks, addresses: Array[I64], group: int, shift: int, count: int, can_share: bool
) -> int:
    if not can_share:
        return _most_lanes_of_a_bank(banks, addresses, group, shift, count)
    if not banks.broadcasts_every_word:
        return _passes_with_one_broadcast(addresses, group, shift, count)
    if _lie_in_one_row(addresses, group, least_among(address_of(addresses), group), shift, count):
        return 1
    if _lie_in_few_rows(addresses, group, shift, count):
        return _most_rows_of_a_bank(banks, addresses, group, shift, count)
    return _deepest_bank(banks, addresses, group, shift, count)


@compiled
def _are_paired(addresses: Array[I64], lanes: int, distance: int) -> bool:
    """Whether each lane wants what its partner does, if that wants anything."""
    for lane in set_bits(lanes):
        if lanes >> (lane ^ distance) & 1 and addresses[lane] != addresses[lane ^ distance]:
            return False
    return True


@compiled
def _lie_in_one_row(addresses: Array[I64], group: int, first: int, shift: int, count: int) -> bool:
    """From the address `first` on. It is a short cut for the commonest case."""
    start = first >> shift << shift
    return lanes_within(address_of(addresses), group, start, count << shift) == group


@compiled
def _lie_in_few_rows(addresses: Array[I64], group: int, shift: int, count: int) -> bool:
    """So few that each can have a bit of a word, in banks whose count is a power of two."""
    span = _FEW_ROWS * count << shift
    start = (addresses[lowest_bit(group)] >> shift << shift) - span // 2
    near = lanes_within(address_of(addresses), group, start, span)
    return near == group and count_bits(count) == 1


@compiled
def _most_rows_of_a_bank(
    banks: Banks, addresses: Array[I64], group: int, shift: int, count: int
) -> int:
    """As `_deepest_bank`, without its searches, which the host cannot predict."""
    clear_bytes(address_of(banks.rows), address_of(rest(banks.rows, count)))
    most, row_shift = 0, lowest_bit(count)
    for lane in set_bits(group):
        word = addresses[lane] >> shift
        bank = word & count - 1
        banks.rows[bank] |= 1 << (word >> row_shift) % _FEW_ROWS
        most = max(most, count_bits(banks.rows[bank]))
    return most


@compiled
def _most_lanes_of_a_bank(
    banks: Banks, addresses: Array[I64], group: int, shift: int, count: int
) -> int:
    clear_bytes(address_of(banks.depths), address_of(rest(banks.depths, count)))
    most = 0
    for lane in set_bits(group):
        bank = _bank_of(addresses[lane] >> shift, count)
        banks.depths[bank] += 1
        most = max(most, banks.depths[bank])
    return most


@compiled
def _deepest_bank(banks: Banks, addresses: Array[I64], group: int, shift: int, count: int) -> int:
    used, deepest = 0, 1
    for lane in set_bits(group):
        word = addresses[lane] >> shift
        bank = _bank_of(word, count)
        asked = rest(banks.words, bank)
        if not used >> bank & 1:
            used |= 1 << bank
            banks.depths[bank], asked[0] = 1, word
            continue
        index, depth = 0, banks.depths[bank]
        while index < depth and asked[index * _MOST_BANKS] != word:
            index += 1
        if index == depth:
            banks.depths[bank], asked[depth * _MOST_BANKS] = depth + 1, word
            deepest = max(deepest, depth + 1)
    return deepest


@compiled
def _passes_with_one_broadcast(addresses: Array[I64], group: int, shift: int, count: int) -> int:
    """Each pass hands one word to all who want it, and serves one lane from every other bank."""
    passes = 0
    while group:
        broadcast, used = addresses[lowest_bit(group)] >> shift, 0
        for lane in set_bits(group):
            word = addresses[lane] >> shift
            bank = _bank_of(word, count)
            if word == broadcast or not used >> bank & 1:
                used |= 1 << bank
                group &= ~(1 << lane)
        passes += 1
    return passes


@compiled
def _bank_of(word: int, count: int) -> int:
    return word % count if count & (count - 1) else word & (count - 1)
