"""A set-associative cache of sectored lines, replacing the least recently used."""

from typing import Annotated

from warpglass.native.compiled import compiled
from warpglass.native.primitives import TIMES_AT_ONCE
from warpglass.native.rows import least_in_row, place_in_row
from warpglass.native.structs import (
    F64,
    I32,
    I64,
    Array,
    Inline,
    Struct,
    address_of,
    allocate,
    rest,
)
from warpglass.timing.queueing import scatter

MOST_SECTORS = 4
_EMPTY = 0
"""A tag that no buffer's address gives."""


class Line(Struct):
    arrives_at: Annotated[Array[F64], Inline(MOST_SECTORS)]
    """For each valid sector. A hit on one that is still on its way waits for it."""
    valid: I32
    dirty: I32


class Cache(Struct):
    tags: Array[I64]
    """The line in each way. A set fills its ways in order."""
    last_uses: Array[I64]
    lines: Array[Line]
    sets: I64
    """0 where the device has no such cache."""
    ways: I64
    uses: I64
    evicted_line: I64
    evicted_sectors: I64
    """The dirty sectors that the last `find_or_make` pushed out."""
    sectors_read: I64
    sectors_missed: I64


def new_caches(count: int, size: int, line_bytes: int, ways: int) -> list[Cache]:
    ways = max(min(ways, size // line_bytes), 1)
    sets = size // line_bytes // ways
    if not sets:
        return [Cache(ways=ways)] * count
    # One large allocation is far quicker to touch than many small ones.
    total = count * sets * ways + TIMES_AT_ONCE  # a set is read in whole groups
    tags, last_uses = allocate(I64, total), allocate(I64, total)
    lines = allocate(Line, total, cleared=False)
    return [
        Cache(
            tags=rest(tags, at),
            last_uses=rest(last_uses, at),
            lines=rest(lines, at),
            sets=sets,
            ways=ways,
        )
        for at in (index * sets * ways for index in range(count))
    ]


@compiled
def first_way(cache: Cache, address: int) -> int:
    """Of its set."""
    return scatter(address, cache.sets) * cache.ways


@compiled
def find_or_make(cache: Cache, address: int) -> Line:
    """The line with this address, which starts empty if it has to replace another."""
    first, cache.evicted_sectors = first_way(cache, address), 0
    way = first + place_in_row(address_of(rest(cache.tags, first)), cache.ways, address)
    if way >= first + cache.ways:
        uses = address_of(rest(cache.last_uses, first))
        way = first + place_in_row(uses, cache.ways, least_in_row(uses, cache.ways))
        if cache.tags[way] != _EMPTY:
            cache.evicted_line, cache.evicted_sectors = cache.tags[way], cache.lines[way].dirty
        cache.tags[way], cache.lines[way].valid, cache.lines[way].dirty = address, 0, 0
    cache.uses += 1
    cache.last_uses[way] = cache.uses
    return cache.lines[way]


@compiled
def clean_oldest(cache: Cache, address: int, most_dirty: int) -> None:
    """Makes room for another dirty line in its set. What it cleans counts as evicted."""
    first, dirty, oldest = first_way(cache, address), 0, 0
    is_far_from_full = cache.tags[first + min(most_dirty, cache.ways) - 1] == _EMPTY
    for way in range(first, first if is_far_from_full else first + cache.ways):
        if cache.tags[way] != _EMPTY and cache.lines[way].dirty:
            if not dirty or cache.last_uses[way] < cache.last_uses[oldest]:
                oldest = way
            dirty += 1
    cache.evicted_sectors = 0
    if dirty >= most_dirty:
        cache.evicted_line, cache.evicted_sectors = cache.tags[oldest], cache.lines[oldest].dirty
        cache.lines[oldest].dirty = 0


@compiled
def with_partners(sectors: int) -> int:
    """Both sectors of each pair that has one."""
    return ((sectors | sectors >> 1) & 0b0101) * 0b11


@compiled
def fill(line: Line, sectors: int, arrival: float) -> None:
    line.valid |= sectors
    for sector in range(MOST_SECTORS):
        if sectors >> sector & 1:
            line.arrives_at[sector] = arrival


@compiled
def arrival_of(line: Line, sectors: int) -> float:
    latest = 0.0
    for sector in range(MOST_SECTORS):
        if sectors >> sector & 1:
            latest = max(latest, line.arrives_at[sector])
    return latest
