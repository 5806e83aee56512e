"""Looks at a row of words, one per lane or slot, several at a time."""

from warpglass.native.compiled import compiled, compiled_inline
from warpglass.native.primitives import (
    LARGEST_WORD,
    TIMES_AT_ONCE,
    WORDS_AT_ONCE,
    least_delay,
    least_word,
    lowest_bit,
    raise_words,
    words_up_to,
    words_within,
)


@compiled
def lanes_within(row: int, lanes: int, start: int, span: int, step: int = 0) -> int:
    """The mask of the `lanes` whose word lies in the `span` from `start + lane * step`.

    `row` is an address. It is read in whole groups, so there must be room after a short one.
    """
    found, lane = 0, lowest_bit(lanes) & -WORDS_AT_ONCE
    while lane < 64 and lanes >> lane:
        found |= words_within(row + 8 * lane, start + lane * step, span, step) << lane
        lane += WORDS_AT_ONCE
    return found & lanes


@compiled_inline
def slots_up_to(row: int, slots: int, limit: int) -> int:
    """The mask of the `slots` whose word is at most `limit`."""
    found, slot = words_up_to(row, limit), TIMES_AT_ONCE
    while slot < 64 and slots >> slot:
        found |= words_up_to(row + 8 * slot, limit) << slot
        slot += TIMES_AT_ONCE
    return found & slots


@compiled_inline
def least_among(row: int, slots: int) -> int:
    """The least word of the `slots`. Without any, it is the largest that there can be."""
    least, slot = least_word(row, slots), TIMES_AT_ONCE
    while slot < 64 and slots >> slot:
        least = min(least, least_word(row + 8 * slot, slots >> slot))
        slot += TIMES_AT_ONCE
    return least


@compiled_inline
def least_delay_among(row: int, ranks: int, slots: int, now: int) -> int:
    """As `least_delay`, for all the `slots`."""
    least, slot = least_delay(row, ranks, slots, now), TIMES_AT_ONCE
    while slot < 64 and slots >> slot:
        least = min(least, least_delay(row + 8 * slot, ranks + 8 * slot, slots >> slot, now))
        slot += TIMES_AT_ONCE
    return least


@compiled_inline
def raise_among(row: int, rises: int, slots: int, since: int, floor: int) -> None:
    """As `raise_words`, for all the `slots`."""
    raise_words(row, rises, slots, since, floor)
    slot = TIMES_AT_ONCE
    while slot < 64 and slots >> slot:
        raise_words(row + 8 * slot, rises + 8 * slot, slots >> slot, since, floor)
        slot += TIMES_AT_ONCE


@compiled_inline
def place_in_row(row: int, count: int, word: int) -> int:
    """Of the first of `count` words that is this one. If none is, at least `count`."""
    for start in range(0, count, 2 * WORDS_AT_ONCE):
        low, high = row + 8 * start, row + 8 * (start + WORDS_AT_ONCE)
        found = words_within(low, word, 1, 0) | words_within(high, word, 1, 0) << WORDS_AT_ONCE
        if found:
            return start + lowest_bit(found)
    return count


@compiled_inline
def least_in_row(row: int, count: int) -> int:
    least = LARGEST_WORD
    for start in range(0, count, TIMES_AT_ONCE):
        present = (1 << min(count - start, TIMES_AT_ONCE)) - 1
        least = min(least, least_word(row + 8 * start, present))
    return least
