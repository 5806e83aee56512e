"""A set-associative cache of sectored lines, replacing the least recently used."""

from typing import Annotated

from warpglass.native.compiled import compiled
from warpglass.native.structs import F64, I64, U8, Array, Inline, Struct, allocate, rest
from warpglass.timing.queueing import scatter

_MOST_SECTORS = 4


class Line(Struct):
    arrives_at: Annotated[Array[F64], Inline(_MOST_SECTORS)]
    """For each valid sector. A hit on one that is still on its way waits for it."""
    valid: U8
    dirty: U8


class Tag(Struct):
    line: I64
    """0, which no buffer's address gives, while the way is empty."""
    last_use: I64


class Cache(Struct):
    tags: Array[Tag]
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
    # One large allocation is far quicker to touch than many small ones.
    tags, lines = allocate(Tag, count * sets * ways), allocate(Line, count * sets * ways)
    starts = (index * sets * ways for index in range(count))
    return [
        Cache(tags=rest(tags, at), lines=rest(lines, at), sets=sets, ways=ways) for at in starts
    ]


@compiled
def first_way(cache: Cache, address: int) -> int:
    return scatter(address, cache.sets) * cache.ways


@compiled
def find_or_make(cache: Cache, address: int) -> Line:
    """The line with this address, which starts empty if it has to replace another."""
    first = first_way(cache, address)
    tags, lines = rest(cache.tags, first), rest(cache.lines, first)
    cache.uses += 1
    cache.evicted_sectors = 0
    victim, oldest_use = 0, cache.uses
    for way in range(cache.ways):
        tag = tags[way]
        if tag.line == address:
            tag.last_use = cache.uses
            return lines[way]
        if tag.line == 0:  # and so are all the ways after it
            victim = way
            break
        if tag.last_use < oldest_use:
            victim, oldest_use = way, tag.last_use
    tag, line = tags[victim], lines[victim]
    cache.evicted_line, cache.evicted_sectors = tag.line, line.dirty
    tag.line, tag.last_use = address, cache.uses
    line.valid = line.dirty = 0
    return line


@compiled
def fill(line: Line, sectors: int, arrival: float) -> None:
    line.valid |= sectors
    for sector in range(_MOST_SECTORS):
        if sectors >> sector & 1:
            line.arrives_at[sector] = arrival


@compiled
def arrival_of(line: Line, sectors: int) -> float:
    latest = 0.0
    for sector in range(_MOST_SECTORS):
        if sectors >> sector & 1:
            latest = max(latest, line.arrives_at[sector])
    return latest
