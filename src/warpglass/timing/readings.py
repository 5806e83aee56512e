"""What a finished timed run says about the chip as a whole."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

from warpglass.devices import running_warps
from warpglass.devices.schema import Spec
from warpglass.engine import address_map
from warpglass.lowering.costs import ARITHMETIC_PIPES, Pipe
from warpglass.native.structs import I64, Array, as_numpy
from warpglass.results import BlockTimes, Metrics, Resource, Stalls
from warpglass.timing.cache import Cache
from warpglass.timing.l2 import L2, busy_cycles
from warpglass.timing.stalls import Charges, Stall
from warpglass.timing.state import Gpu

_STALL_NAMES = [stall.name.lower() for stall in Stall]


class Readings(NamedTuple):
    cycles: int
    metrics: Metrics
    resources: list[Resource]


def read(gpu: Gpu, spec: Spec) -> Readings:
    return Readings(total_cycles(gpu), _metrics(gpu, spec), _resources(gpu, spec))


def total_cycles(gpu: Gpu) -> int:
    """Until the last warp has ended and the last store has been acknowledged."""
    ends = as_numpy(gpu.block_records, gpu.machine.grid.block_count, "end")
    return max(int(ends.max()), math.ceil(gpu.l2.last_completion)) - gpu.launched_at


def compulsory_bytes(gpu: Gpu, metrics: Metrics) -> int:
    """A sample sees too little to count them. Its figure is the launch's traffic, but at most once
    the size of the buffers that were fetched, and once that of those that were written back."""
    traffic = gpu.l2.compulsory
    column = functools.partial(as_numpy, traffic.buffers, address_map.WINDOW_COUNT)
    moved = {"read": column("read_sectors"), "write": column("written_sectors")}
    if not gpu.machine.grid.is_sample:
        return sum(int(sectors.sum()) for sectors in moved.values()) * gpu.l2.sector_bytes
    sizes = column("line_count") * traffic.line_bytes
    return sum(
        int(min(metrics[f"dram_{way}_bytes"], sizes[sectors > 0].sum()))
        for way, sectors in moved.items()
    )


def block_times(gpu: Gpu) -> BlockTimes:
    records, count = gpu.block_records, gpu.machine.grid.block_count
    core, start, end = (as_numpy(records, count, field) for field in ("core", "start", "end"))
    return BlockTimes(
        core.tolist(), (start - gpu.launched_at).tolist(), (end - gpu.launched_at).tolist()
    )


def named_stalls(cycles: Array[I64]) -> Stalls:
    counts = zip(_STALL_NAMES, _listed(cycles), strict=True)
    return {name: count for name, count in counts if count}


def charged_cycles(charges: Charges) -> tuple[int, int]:
    """Those spent and those caused, for whatever reason."""
    return sum(_listed(charges.spent)), sum(_listed(charges.caused))


def _listed(row: Any) -> list[int]:
    """A slice is several times as quick as iterating."""
    return cast(list[int], row[:])


def active_core_cycles(gpu: Gpu) -> int:
    """A core is active from its first block's start to its last block's end."""
    starts = as_numpy(gpu.block_records, gpu.core_count, "start")
    ends = [gpu.blocks[place].ends_at for place in range(gpu.machine.grid.places)]
    return sum(max(ends[core :: gpu.core_count]) - int(at) for core, at in enumerate(starts))


def _metrics(gpu: Gpu, spec: Spec) -> Metrics:
    moves = (gpu.machine.blocks[place].regroupings for place in range(gpu.machine.grid.places))
    cores = [gpu.cores[number] for number in range(gpu.core_count)]
    return {
        **_hit_rate("l1_hit_rate", [core.load_store.l1 for core in cores]),
        **_hit_rate("texture_hit_rate", [core.texture_unit.cache for core in cores]),
        **_hit_rate("l2_hit_rate", [gpu.l2]),
        "dram_read_bytes": gpu.l2.dram_read_bytes,
        "dram_write_bytes": gpu.l2.dram_written_bytes,
        "achieved_occupancy": gpu.warp_cycles / (active_core_cycles(gpu) * running_warps(spec)),
        "warp_cycles": gpu.warp_cycles,
        **({"regroupings": sum(moves)} if spec.core.regroups else {}),
    }


def _resources(gpu: Gpu, spec: Spec) -> list[Resource]:
    l2, cores = gpu.l2, [gpu.cores[number] for number in range(gpu.core_count)]
    column = functools.partial(as_numpy, cores[0].schedulers, len(cores) * spec.core.schedulers)
    pipes = column("pipes")["busy"]
    units = [core.load_store for core in cores]

    def of_cores(name: str, kind: str, busy: Iterable[float]) -> Resource:
        return _resource(name, kind, list(busy), spec.chip.cores / gpu.core_count)

    found = [
        of_cores("issue", "compute", column("issued").tolist()),
        *(
            of_cores(pipe.name.lower(), "compute", pipes[:, pipe].tolist())
            for pipe in (*ARITHMETIC_PIPES, Pipe.SCALAR)
        ),
        of_cores("load_store", "memory", (unit.data_path.busy for unit in units)),
        of_cores("shared_memory", "memory", (unit.shared_path.busy for unit in units)),
        of_cores("constant", "memory", (unit.constant_path.busy for unit in units)),
        of_cores("texture", "memory", (core.texture_unit.samplers.busy for core in cores)),
        of_cores("bulk_copies", "memory", (core.bulk_unit.turns.busy for core in cores)),
        of_cores("cluster_port", "memory", (core.cluster_link.port.busy for core in cores)),
        of_cores("core_port", "memory", (max(u.inbound.busy, u.outbound.busy) for u in units)),
        _resource("l2", "memory", [busy_cycles(l2, l2.slices[at]) for at in range(l2.slice_count)]),
        _resource("l3", "memory", [l2.l3.port.busy]),
        _resource(
            "dram", "memory", as_numpy(l2.dram.channels, spec.dram.channels, "busy").tolist()
        ),
    ]
    if units[0].has_links:
        for name, link in ("host_link", units[0].links.host), ("peer_link", units[0].links.peer):
            found.append(_resource(f"{name}_in", "memory", [link.inbound.busy]))
            found.append(_resource(f"{name}_out", "memory", [link.outbound.busy]))
    return [resource for resource in found if resource.cycles]


def _resource(name: str, kind: str, busy: list[float], dilution: float = 1) -> Resource:
    """The chip has `dilution` times as many such units as were given work."""
    return Resource(name, kind, round(sum(busy) / (len(busy) * dilution), 3), round(max(busy), 3))


def _hit_rate(name: str, caches: Sequence[Cache | L2]) -> Metrics:
    read = sum(cache.sectors_read for cache in caches)
    return {name: 1 - sum(cache.sectors_missed for cache in caches) / read} if read else {}
