"""How long each kind of command takes by itself, and what it needs of the hardware meanwhile."""

import math

from warpglass.devices.schema import Spec
from warpglass.driver.clock import Phase, Work
from warpglass.driver.commands import Command, KernelLaunch, Transfer
from warpglass.driver.library_work import LibraryWork, busy_seconds
from warpglass.driver.migration import Migration
from warpglass.driver.pages import HOST, NOWHERE
from warpglass.driver.reservations import COPY_ENGINES, KERNEL_SLOTS, ROOM, Shares
from warpglass.results import ProfileData

_GIGA = 1e9


def launch_seconds(spec: Spec) -> float:
    """The fixed cost of a command on the device, and of giving it on the host."""
    return spec.chip.launch_cycles / (spec.chip.clock_mhz * 1e6)


def phases_of(command: Command, spec: Spec) -> list[Phase]:
    if isinstance(command, KernelLaunch) and not command.timing:
        return []
    fixed = launch_seconds(spec) * (spec.chip.graph_launch_fraction if command.in_graph else 1)
    slot: Shares = {(command.gpu, KERNEL_SLOTS): 1 / spec.chip.concurrent_kernels}
    match command:
        case KernelLaunch() if profile := command.timing:
            running = profile.seconds - launch_seconds(spec)
            needs = _needs_of_kernel(profile, command.gpu, spec)
            return [Phase(fixed, slot), Phase(max(running, 0), {**slot, **needs})]
        case LibraryWork() if command.work:
            busy = busy_seconds(command.demand, spec)
            running = max(busy.values())
            needs = {(command.gpu, unit): time / running for unit, time in busy.items() if time}
            return [Phase(fixed, slot), Phase(running, {**slot, **needs})]
        case Migration():
            origins = command.bytes_from.items()
            return [_migration(command, origin, size, spec) for origin, size in origins]
        case Transfer(work=Work.ON_DEVICE | Work.FILL):
            traffic = command.size * (2 if command.work is Work.ON_DEVICE else 1)
            rate = spec.dram.bandwidth_gb_per_s * spec.dram.efficiency * _GIGA
            return [Phase(fixed, slot), Phase(traffic / rate, {**slot, (command.gpu, "dram"): 1})]
        case Transfer() if command.work:
            seconds, needs = _copy(command, spec)
            engine = {(command.gpu, COPY_ENGINES): 1 / spec.links.copy_engines}
            return [Phase(fixed + seconds, {**needs, **engine})]
        case Transfer() if command.size:
            return [Phase(command.size / (_pageable_rate(spec) * _GIGA), {})]
    return []


def _needs_of_kernel(profile: ProfileData, gpu: int, spec: Spec) -> Shares:
    """Room for its blocks, and each unit for as much of the time as it keeps that busy."""
    cycles = max(profile.cycles - spec.chip.launch_cycles, 1)
    room = profile.occupancy.blocks_per_core * spec.chip.cores
    blocks = math.prod(profile.launch.grid)
    needs = {each.name: each.cycles / cycles for each in profile.resources}
    needs |= {ROOM: blocks / room, "dispatcher": blocks * spec.chip.dispatch_cycles / cycles}
    return {(gpu, name): min(share, 1) for name, share in needs.items()}


def _copy(copy: Transfer, spec: Spec) -> Phase:
    if copy.work is Work.PEER:
        assert copy.peer is not None
        return _over_links(copy.size, copy.gpu, copy.peer, copy.is_direct, spec)
    ends = (HOST, copy.gpu) if copy.work is Work.TO_DEVICE else (copy.gpu, HOST)
    most = _pageable_rate(spec) if copy.is_pageable else math.inf
    # An engine has the link until it is done, however slowly the host feeds it.
    seconds, needs = _over_links(copy.size, *ends, False, spec)
    return Phase(max(seconds, copy.size / (most * _GIGA)), needs)


def _migration(migration: Migration, origin: int, size: int, spec: Spec) -> Phase:
    target, links = migration.target, spec.links
    handler: Shares = {(migration.gpu, "page faults"): 1} if migration.is_on_demand else {}
    if origin == NOWHERE:
        return Phase(migration.is_on_demand * size / (links.first_touch_gb_per_s * _GIGA), handler)
    seconds, needs = _over_links(size, origin, target, HOST not in (origin, target), spec)
    if migration.is_on_demand and links.page_fault_gb_per_s:
        slowed = max(seconds, size / (links.page_fault_gb_per_s * _GIGA))
        return Phase(slowed, {**dict.fromkeys(needs, seconds / slowed), **handler})
    return Phase(seconds, {**needs, **handler})


def _over_links(size: int, source: int, target: int, is_direct: bool, spec: Spec) -> Phase:
    """Without peer access, data goes from one GPU to another by way of the host."""
    has_own_link = is_direct and spec.links.peer_gb_per_s > 0
    rate = spec.links.peer_gb_per_s if has_own_link else spec.dram.host_link_gb_per_s
    link = "peer_link" if has_own_link else "host_link"
    ends = (source, f"{link}_out"), (target, f"{link}_in")
    return Phase(size / (rate * _GIGA), {end: 1 for end in ends if end[0] != HOST})


def _pageable_rate(spec: Spec) -> float:
    return spec.links.pageable_gb_per_s or spec.dram.host_link_gb_per_s
