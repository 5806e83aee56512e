"""An access issues: it goes to the units that serve it, and its warp learns when it is done."""

import math

from warpglass.counters.coalescer import Request
from warpglass.counters.tally import Action, Work
from warpglass.engine.state import NO_PHASE
from warpglass.native.compiled import compiled, compiled_apart, compiled_inline, compiled_rare
from warpglass.native.structs import Array
from warpglass.timing import async_work, scoreboard
from warpglass.timing.async_work import Role
from warpglass.timing.cluster_links import cross
from warpglass.timing.core_order import await_earlier_cores
from warpglass.timing.event_edits import was_asked_early
from warpglass.timing.load_store import (
    access_memory,
    access_on_chip,
    load_constant,
    swap_until_done,
)
from warpglass.timing.outbox import UNKNOWN, has_room, leave_open
from warpglass.timing.prefetching import prefetch_sets
from warpglass.timing.rest_of_chip import account
from warpglass.timing.scoreboard import LAST_LONG_LOAD, LAST_SHORT_LOAD
from warpglass.timing.stalls import Stall
from warpglass.timing.state import Core, Gpu, TimedWarp
from warpglass.timing.texture_unit import fetch_texels
from warpglass.timing.waits import wait_for_itself


@compiled_inline
def access(
    gpu: Gpu, core: Core, warp: TimedWarp, work: Work, requests: Array[Request], now: int
) -> None:
    """A generic access can go both ways. One that no lane executes only passes through."""
    op, unit = gpu.ops[work.pc], core.load_store
    done, stall = 0.0, Stall.SHORT_SCOREBOARD
    if op.is_constant_load and work.passes:
        done = load_constant(unit, work, op.pipe_cycles, float(now)) + op.latency
    elif op.is_swap_loop and work.passes:
        done = swap_until_done(unit, work, gpu.machine.warps[warp.number].block, float(now))
        if not gpu.reorder_window:
            wait_for_itself(gpu, warp, work.pc, stall, math.ceil(done))
    elif work.passes or not (work.request_count or work.samples):
        done = access_on_chip(unit, work.passes, float(now)) + op.latency
    if work.remote_bytes:
        done = max(done, cross(core.cluster_link, work.remote_bytes, float(now)))
    if work.request_count or work.samples:
        stall, arrival = Stall.LONG_SCOREBOARD, _access_memory(gpu, core, warp, work, requests, now)
        if arrival >= UNKNOWN:
            scoreboard.expect(warp.scoreboard, op.dependences, int(arrival), work.pc, stall)
            return
        is_early = gpu.edits.is_on and was_asked_early(gpu.edits, warp.number, work.pc)
        done = float(now) if is_early else max(done, arrival)
    if gpu.loads_return_in_order and op.dependences.write_count:
        last = warp.scoreboard[LAST_LONG_LOAD if work.request_count else LAST_SHORT_LOAD]
        done = max(done, float(last.ready_at))
        last.ready_at, last.producer, last.stall = math.ceil(done), work.pc, stall
    if op.role == Role.TEST and work.phase == NO_PHASE:
        stall = Stall.BARRIER
    scoreboard.expect(warp.scoreboard, op.dependences, math.ceil(done), work.pc, stall)
    if op.role == Role.COPY:
        async_work.start(warp.scoreboard, op.groups, math.ceil(done), work.pc, stall)
    elif work.phase != NO_PHASE:
        _meet_phase(gpu, warp, work)


@compiled_rare
def _meet_phase(gpu: Gpu, warp: TimedWarp, work: Work) -> None:
    """Of an mbarrier."""
    op, phases = gpu.ops[work.pc], gpu.blocks[gpu.machine.warps[warp.number].block].phases
    if op.role == Role.ARRIVE:
        copies = warp.scoreboard[op.groups.so_far]
        async_work.hold_phase(phases, work.phase, copies.ready_at, copies.producer, copies.stall)
    elif op.role == Role.TEST:
        async_work.await_phase(warp.scoreboard, op.dependences, phases, work.phase)


@compiled_apart
def _access_memory(
    gpu: Gpu, core: Core, warp: TimedWarp, work: Work, requests: Array[Request], now: int
) -> float:
    """When it is done, or what stands for that."""
    unit, action = core.load_store, gpu.tally.counts[work.pc].action
    if unit.outbox.is_open and not _may_post(gpu, core, warp, work):
        await_earlier_cores(gpu, core)
    if gpu.is_large:
        prefetch_sets(gpu, core, requests[0].line)
    if unit.is_in_sample:
        account(unit.rest_of_chip, warp.turn, unit.l1, gpu.l2, -1)
    if work.samples:
        arrival = fetch_texels(core.texture_unit, unit, gpu.l2, requests, work, float(now))
    else:
        skips_l1 = gpu.ops[work.pc].skips_l1
        arrival = access_memory(unit, gpu.l2, requests, work, action, skips_l1, float(now))
    if unit.is_in_sample:
        account(unit.rest_of_chip, warp.turn, unit.l1, gpu.l2, 1)
    if unit.outbox.awaited:
        return float(leave_open(unit.outbox, warp.number, work.pc, arrival))
    if action != Action.LOAD:
        warp.stores_done_at = max(warp.stores_done_at, arrival)
    return arrival


@compiled
def _may_post(gpu: Gpu, core: Core, warp: TimedWarp, work: Work) -> bool:
    """Whether only the access's own registers, and later fences, will need to know its time."""
    is_plain = gpu.ops[work.pc].role == Role.NONE and not work.passes | work.samples
    return is_plain and not warp.is_watched and has_room(core.load_store.outbox, work.request_count)
