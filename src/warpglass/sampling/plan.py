"""Which blocks to time, on how many cores, and what each of them stands for.

A slice of the chip gets the launch in miniature: its first waves, some waves drawn from all over
the middle of the grid, and its last wave, which is as full as the real one.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from warpglass.devices.schema import Spec
from warpglass.results import Shape

_GOLDEN = (math.sqrt(5) - 1) / 2
_FEWEST_WAVES = 4
ENOUGH_WAVES = 12
"""Beyond this, more blocks are as a rule better spent on more cores."""
_NEIGHBOURING_WAVES = 10


class Plan(NamedTuple):
    cores: int
    places: int
    """The blocks that those cores hold at once."""
    share: float
    """The part of the launch that falls to those cores, and so their part of what cores share."""
    blocks: list[int]
    """By number, in launch order."""
    weights: list[int]
    """How many blocks each stands for."""
    middle: range
    """Where in `blocks` the steady state lies."""
    skipped_waves: int
    """Those of the steady state that are left out."""


class Axis(NamedTuple):
    length: int
    stride: int
    """From one block's number to the next along it."""


def axes(grid: Shape) -> list[Axis]:
    strides = 1, grid[0], grid[0] * grid[1]
    return [axis for axis in map(Axis, grid, strides) if axis.length > 1]


def centres(grid: Shape) -> list[int]:
    """The middle block, then one near the start, in case the grid is larger than the work."""
    found = (
        sum(max(axis.length // part, 1) * axis.stride for axis in axes(grid)) for part in (2, 32)
    )
    return list(dict.fromkeys(found))


def pilot(grid: Shape, centre: int, cores: int) -> Plan:
    """A block and its neighbours, each on a core of its own."""
    steps = {0, *(-axis.stride for axis in axes(grid))}
    steps |= {axis.stride for axis in axes(grid) if axis.length > 2}
    return side_by_side(sorted(centre + step for step in steps), cores)


def side_by_side(blocks: list[int], cores: int) -> Plan:
    count = len(blocks)
    return Plan(count, count, min(count / cores, 1), blocks, [1] * count, range(0), 0)


def miniature(
    grid: Shape,
    spec: Spec,
    blocks_per_core: int,
    wanted: int,
    *,
    may_crowd: bool,
    waves: int = ENOUGH_WAVES,
    has_ends: bool = False,
) -> Plan:
    """With about `wanted` blocks, or with the fewest that show a steady state.

    If blocks that run together may crowd onto one DRAM channel, the whole chip runs neighbours.
    With `has_ends`, the grid's first and last block are in it, and stand only for themselves.
    """
    total, all_cores = math.prod(grid), min(spec.chip.cores, math.prod(grid))
    waves = min(math.ceil(total / (all_cores * blocks_per_core)), waves)
    per_core = min(waves * blocks_per_core, math.ceil(total / all_cores))
    cores = min(max(wanted // per_core, 1), all_cores)
    run = 1
    if may_crowd:
        cores, run = all_cores, _NEIGHBOURING_WAVES * all_cores * blocks_per_core
        wanted = max(wanted, 2 * run)
    places, due = cores * blocks_per_core, math.ceil(total * cores / all_cores)
    kept_waves = max(wanted // places, _FEWEST_WAVES)
    skipped = max(due // places - kept_waves, 0)
    count = due - skipped * places
    head = max(kept_waves // 4, 1) * places if skipped else count
    tail = places + due % places if skipped else 0
    start, end = head * total // due, total - tail * total // due
    strata = [
        *_strata(0, start, head, 1, grid[0]),
        *_strata(start, end, count - head - tail, run, grid[0]),
        *_strata(end, total, tail, 1, grid[0]),
    ]
    blocks, weights = map(list, zip(*strata, strict=True))
    if has_ends and count > 2:
        weights[1] += weights[0] - 1
        weights[-2] += weights[-1] - 1
        blocks[0], weights[0], blocks[-1], weights[-1] = 0, 1, total - 1, 1
    middle = range(head, count - tail)
    return Plan(cores, min(places, count), due / total, blocks, weights, middle, skipped)


def _strata(start: int, end: int, count: int, run: int, width: int) -> Iterator[tuple[int, int]]:
    """`count` blocks, in runs of `run` neighbours, each with its part of the range."""
    edges = [start + (end - start) * index // count for index in range(count + bool(count))]
    for number, first in enumerate(range(0, count, run)):
        group = edges[first : first + run + 1]
        chosen = _pick(group[0], group[-1] - len(group) + 2, number, width)
        for offset, (low, high) in enumerate(itertools.pairwise(group)):
            yield chosen + offset, high - low


def _pick(start: int, end: int, number: int, width: int) -> int:
    """Golden-ratio steps cover a row more evenly than chance, and fall in with no period."""
    fraction = (0.5 + number * _GOLDEN) % 1
    if end - start < width:
        return start + int(fraction * (end - start))
    row_start = start + int((0.5 + number * math.sqrt(2)) % 1 * (end - start - width + 1))
    return row_start + (int(fraction * width) - row_start) % width
