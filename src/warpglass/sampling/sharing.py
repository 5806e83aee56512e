"""How much of each block's traffic the whole launch would send to DRAM, buffer by buffer.

The pilot shows what a block has in common with its neighbours along each axis of the grid, and
a buffer's size shows how often it must be touched in all. Either kind of reuse is a hit if the
cache holds what the launch touches in between.
"""

import bisect
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpglass.devices.schema import Spec
from warpglass.engine import address_map
from warpglass.engine.memory import Memory
from warpglass.native.structs import F64, Array, allocate, array_of, as_numpy
from warpglass.results import Shape
from warpglass.sampling.plan import Axis, Plan, axes
from warpglass.timing.absent_blocks import OWNER_SHIFT, AbsentBlocks, Share, Traffic
from warpglass.timing.l2 import L2

Sectors = NDArray[np.int64]
Numbers = NDArray[np.float64]

_FEWEST_SCATTERED = 32
_FEWEST_MATCHES = 100
_COMMON = 0.9


class _Stream(NamedTuple):
    """The reads, or the writes, of one buffer. Sizes are in bytes."""

    per_block: float
    size: int
    unshared: list[tuple[int, float]]
    """Distances in blocks, ascending, with the part of its bytes that a block is the first to
    touch within that distance."""
    sparseness: float
    """If its addresses are scattered, the cache's bytes that each of its own takes up. Else 0."""
    is_common: bool
    """Whether a neighbour touches just the same, and so does it in step."""

    def footprint(self, blocks: Numbers | float) -> Numbers:
        """What so many consecutive blocks touch."""
        touched, part = np.array(blocks, float), 1.0
        for distance, next_part in self.unshared:
            touched -= np.maximum(blocks - distance, 0) * (part - next_part)
            part = next_part
        touched *= self.per_block
        if self.sparseness:
            touched = -self.size * np.expm1(-touched / self.size)
        return np.asarray(np.minimum(touched, self.size))

    def room(self, blocks: int) -> float:
        return float(self.footprint(blocks * max(self.sparseness, 1)))

    def evicted(self, blocks: Numbers, remembered: int) -> Numbers:
        """By the first so many blocks, from a cache that holds what `remembered` blocks touch."""
        span = self._sector_span(remembered)
        return np.maximum(blocks - span, 0) * (self.footprint(span + 1) - self.footprint(span))

    def missed(self, blocks: Numbers, remembered: int) -> Numbers:
        held = self.footprint(np.minimum(blocks, self._sector_span(remembered)))
        return held + self.evicted(blocks, remembered)

    def _sector_span(self, remembered: int) -> float:
        """A scattered sector stays for longer, as long as any other in its line is touched."""
        if not self.sparseness:
            return remembered
        line_misses = max(1 - self.room(remembered) / self.size, 1e-9)
        misses = line_misses / (line_misses + (1 - line_misses) / self.sparseness)
        return -math.log(misses) * self.size / self.per_block


class Sharing:
    """What a pilot has shown of a launch. `steps` lead from its middle block to each of them."""

    def __init__(
        self, pilot: L2, steps: list[int], grid: Shape, memory: Memory, spec: Spec
    ) -> None:
        self._spec = spec
        self._reads = _streams(pilot, "read", steps, grid, memory)
        self._writes = _streams(pilot, "written", steps, grid, memory)
        capacity, spans = spec.l2.size_kib * 1024, range(1, math.prod(grid) + 1)
        self._remembered = bisect.bisect(spans, False, key=lambda span: self._room(span) > capacity)

    def absent_blocks(self, plan: Plan) -> AbsentBlocks:
        absent, remembered = no_absent_blocks(self._spec), self._remembered
        absent.has_scattered_reads = any(each.sparseness for each in self._reads.values())
        weights = np.array(plan.weights, float)
        edges = np.append(0, np.cumsum(weights))
        wave = round(plan.places / plan.share)
        starts = edges[:-1] // wave * wave
        ends = np.minimum(starts + wave, edges[-1])
        for window, stream in self._reads.items():
            missed = np.diff(stream.missed(edges, remembered)) / (weights * stream.per_block)
            absent.buffers[window].read = _share(missed)
            if stream.is_common:  # all wait for what one of them fetches
                fresh = stream.missed(ends, remembered) - stream.missed(starts, remembered)
                absent.buffers[window].awaited = _share(fresh / stream.footprint(ends - starts))
        for window, stream in self._writes.items():
            evicted = np.diff(stream.evicted(edges, remembered)) / (weights * stream.per_block)
            absent.buffers[window].written = _share(evicted)
        return absent

    def _room(self, blocks: int) -> float:
        """What is read has a copy near each reader, as far as there are partitions."""
        total, partitions = 0.0, self._spec.l2.partitions
        for window in self._reads.keys() | self._writes.keys():
            read = 0.0
            if stream := self._reads.get(window):
                read = stream.room(blocks)
                readers = stream.per_block * max(stream.sparseness, 1) * blocks / read
                read *= 1 + (partitions - 1) * (1 - (1 - 1 / partitions) ** readers)
            total += max(read, self._writes[window].room(blocks) if window in self._writes else 0)
        return total


def no_absent_blocks(spec: Spec) -> AbsentBlocks:
    """Blocks that share nothing: each reads all that it needs from DRAM."""
    return AbsentBlocks(
        is_on=True,
        line_shift=spec.load_store.line_bytes.bit_length() - 1,
        buffers=allocate(Traffic, address_map.WINDOW_COUNT),
    )


def _share(fractions: Numbers) -> Share:
    column: Array[F64] = array_of(F64, np.clip(fractions, 0, 1).tolist())
    return Share(is_known=True, fractions=column)


def _streams(
    pilot: L2, kind: str, steps: list[int], grid: Shape, memory: Memory
) -> dict[int, _Stream]:
    if not pilot.partitions[0].sets:
        return {}
    owners, sectors = _cached_sectors(pilot, "valid" if kind == "read" else "dirty")
    windows = sectors * pilot.sector_bytes - address_map.START >> address_map.WINDOW_BITS
    streams = {}
    for window, buffer in memory.buffers.items():
        touched = getattr(pilot.absent.buffers[window], kind).sectors * pilot.sector_bytes
        if not touched:
            continue
        by_step = {
            step: sectors[(windows == window) & (owners == owner)]
            for owner, step in enumerate(steps, 1)
        }
        own = by_step[0]
        sparseness = _sparseness(own, pilot.line_bytes // pilot.sector_bytes)
        per_block, size = touched / len(steps), -(-buffer.content.size // pilot.sector_bytes)
        unshared = [] if sparseness or not own.size else list(_unshared(by_step, axes(grid)))
        if sparseness:
            size = min(size, _scattered_range(list(by_step.values())))
        size *= pilot.sector_bytes
        if unshared and unshared[-1][1] < 1:
            # What neighbours leave over, beyond the buffer's size, lies with the diagonal ones.
            distance, part = unshared[-1]
            needed = size / (per_block * math.prod(grid))
            unshared[-1] = distance, needed if needed < part < 2 * needed else part
        streams[window] = _Stream(
            per_block=per_block,
            size=size,
            unshared=unshared,
            sparseness=sparseness,
            is_common=any(
                np.isin(own, theirs).sum() > _COMMON * own.size
                for step, theirs in by_step.items()
                if step
            ),
        )
    return streams


def _unshared(by_step: dict[int, Sectors], grid_axes: list[Axis]) -> Iterator[tuple[int, float]]:
    """Looking both ways, since blocks may share in pairs."""
    own = by_step[0]
    chances = np.ones((2, own.size))
    for axis in grid_axes:
        neighbours = by_step[-axis.stride], by_step.get(axis.stride, by_step[-axis.stride])
        # A block at the start of a row, or of a plane, has no neighbour before it.
        is_first = 0 if axis is grid_axes[-1] else 1 / axis.length
        chances *= np.where([np.isin(own, theirs) for theirs in neighbours], is_first, 1)
        yield axis.stride, float(chances.mean())


def _cached_sectors(pilot: L2, state: str) -> tuple[Sectors, Sectors]:
    """The block and the number of each sector that is valid, or dirty."""
    cache, per_line = pilot.partitions[0], pilot.line_bytes // pilot.sector_bytes
    tags = as_numpy(cache.tags, cache.sets * cache.ways)
    used = np.flatnonzero(tags)
    masks = as_numpy(cache.lines, tags.size, state)[used]
    rows, offsets = np.nonzero(masks[:, None] >> np.arange(per_line) & 1)
    owners, lines = np.divmod(tags[used][rows], 1 << OWNER_SHIFT)
    return owners, lines * per_line + offsets


def _scattered_range(by_block: list[Sectors]) -> int:
    """How many sectors the blocks seem to draw from: the fewer, the more often they match."""
    drawn = np.concatenate(by_block)
    counts = np.unique(drawn, return_counts=True)[1]
    pairs, matches = drawn.size**2 - sum(each.size**2 for each in by_block), counts @ (counts - 1)
    span = int(np.ptp(drawn)) + 1
    return min(span, pairs // int(matches)) if matches >= _FEWEST_MATCHES else span


def _sparseness(sectors: Sectors, per_line: int) -> float:
    """Addresses that come from data, unlike strided ones, lie at all sorts of distances."""
    if np.unique(np.diff(np.sort(sectors))).size < _FEWEST_SCATTERED:
        return 0
    return np.unique(sectors // per_line).size * per_line / sectors.size
