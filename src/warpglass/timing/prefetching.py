"""Asks the host for a core's state before it is needed. It changes nothing but the speed.

A whole GPU does not fit in the host's caches, and misses that are asked for together overlap.
A needless line costs about a tenth of what a missed one does, so the guesses are generous.
"""

from warpglass.engine.state import Machine, Warp
from warpglass.native.compiled import compiled, compiled_apart
from warpglass.native.primitives import prefetch, set_bits
from warpglass.native.structs import I64, Array, address_of, rest
from warpglass.timing.cache import Cache, first_way
from warpglass.timing.scheduler import SLOTS, ready_by
from warpglass.timing.state import Core, Gpu, core_at

WARPS_IN_HOST_CACHE = 256
CORES_AHEAD = 3

_LINE_BYTES = 64
_USUAL_SLOTS = 16
_USUAL_ENTRIES = 32
_USUAL_REGISTER_BYTES = 4096


@compiled_apart
def prefetch_cores(gpu: Gpu, positions: Array[I64], until: int) -> None:
    """For the three cores to come. The nearer one is, the further its pointers are followed."""
    first, second = core_at(gpu, positions[0]), core_at(gpu, positions[1])
    third = core_at(gpu, positions[2])
    if first.next_turn < until:
        _prefetch_accesses(gpu, first)
    if second.next_turn < until:
        _prefetch_warps(gpu, second, until)
    if third.next_turn < until:
        _prefetch_schedulers(gpu, third)


@compiled_apart
def prefetch_engine(machine: Machine, warp: int) -> None:
    """What it needs first to run the warp."""
    block = machine.blocks[warp // machine.warps_per_block]
    _prefetch_all(address_of(machine.warps[warp]), address_of(rest(machine.warps, warp + 1)))
    _prefetch_all(address_of(block), address_of(rest(block.barriers, 1)))
    prefetch(address_of(machine.storage.paths[warp * machine.storage.paths_per_warp]))


@compiled
def prefetch_registers(machine: Machine, warp: Warp) -> None:
    size = min(machine.storage.register_bytes, _USUAL_REGISTER_BYTES)
    _prefetch_all(warp.registers, warp.registers + size)


@compiled
def _prefetch_schedulers(gpu: Gpu, core: Core) -> None:
    _prefetch_all(address_of(core), address_of(core.load_store.contested_words))
    for index in range(gpu.schedulers_per_core):
        scheduler = core.schedulers[index]
        _prefetch_row(scheduler.eligible_at)
        _prefetch_row(scheduler.throttled)
        _prefetch_row(scheduler.ranks)
        _prefetch_row(scheduler.ready_at)
        end = rest(scheduler.slots, _USUAL_SLOTS)
        _prefetch_all(address_of(rest(scheduler.vacated_at, SLOTS)), address_of(end))


@compiled
def _prefetch_row(row: Array[I64]) -> None:
    prefetch(address_of(row))
    prefetch(address_of(row) + _LINE_BYTES)


@compiled
def _prefetch_warps(gpu: Gpu, core: Core, until: int) -> None:
    entries = min(gpu.entries_per_warp, _USUAL_ENTRIES)
    for index in range(gpu.schedulers_per_core):
        scheduler = core.schedulers[index]
        passed_over = ready_by(scheduler, gpu.now - 1) & ~scheduler.recent
        scheduler.likely = ready_by(scheduler, until - 1) & ~passed_over
        scheduler.recent = 0
        for slot in set_bits(scheduler.likely):
            number = scheduler.slots[slot].warp
            warp, board = gpu.warps[number], rest(gpu.scoreboards, number * gpu.entries_per_warp)
            _prefetch_all(address_of(warp), address_of(rest(warp.backlog.pcs, 1)))
            _prefetch_all(address_of(board), address_of(rest(board, entries)))


@compiled
def _prefetch_accesses(gpu: Gpu, core: Core) -> None:
    for index in range(gpu.schedulers_per_core):
        scheduler = core.schedulers[index]
        for slot in set_bits(scheduler.likely):
            backlog = gpu.warps[scheduler.slots[slot].warp].backlog
            prefetch(address_of(rest(backlog.pcs, backlog.position)))
            prefetch(address_of(backlog.work))
            prefetch(address_of(backlog.requests))


@compiled
def prefetch_sets(gpu: Gpu, core: Core, line: int) -> None:
    """Where the caches will look for it."""
    if core.load_store.l1.sets:
        _prefetch_set(core.load_store.l1, first_way(core.load_store.l1, line))
    if not core.load_store.outbox.is_open:
        _prefetch_in_l2(gpu, line)


@compiled
def prefetch_messages(gpu: Gpu, core: Core) -> None:
    """What it takes to serve a core's outbox."""
    outbox = core.load_store.outbox
    for index in range(outbox.count):
        _prefetch_in_l2(gpu, outbox.messages[index].request.line)


@compiled
def _prefetch_in_l2(gpu: Gpu, line: int) -> None:
    partitions = gpu.l2.partitions
    if partitions[0].sets:
        first = first_way(partitions[0], line)
        for partition in range(gpu.l2.partition_count):
            _prefetch_set(partitions[partition], first)


@compiled
def _prefetch_set(cache: Cache, first: int) -> None:
    _prefetch_row(rest(cache.tags, first))
    _prefetch_row(rest(cache.last_uses, first))


@compiled
def _prefetch_all(start: int, end: int) -> None:
    for address in range(start & -_LINE_BYTES, end, _LINE_BYTES):
        prefetch(address)
