"""The loop of a run without timing or checks: warps take turns."""

from enum import IntEnum

from warpglass.engine.advance import advance
from warpglass.engine.blocks import start_next_block
from warpglass.engine.clusters import is_vacant
from warpglass.engine.fused_blocks import run_fused_blocks
from warpglass.engine.state import Machine
from warpglass.engine.stepping import Stop
from warpglass.native.compiled import EntryPoint, compiled
from warpglass.native.primitives import fetch_and_add
from warpglass.native.structs import address_of

INSTRUCTIONS_PER_TURN = 4096
_PATIENCE = 1 << 21
"""Blocks that run for more instructions are slow too: they may poll, with a barrier in the loop."""
_MOST_CLAIMED = 64


class Status(IntEnum):
    """How a slice of a launch ended."""

    RUNNING = 0
    FINISHED = 1
    FAULTED = 2
    WAITING = 3
    """No thread can go on unless something outside the launch changes memory."""
    POLLING = 4
    """Threads poll memory and change nothing, but are not known to be stuck, as when they count."""


def take_turns(machine: Machine) -> int:
    claim_blocks(machine)
    while may_go_on(machine):
        place = machine.worker.first_place + machine.round.place
        if machine.round.warp == 0 and fill_place(machine, place):
            if not run_fused_blocks(machine, place):
                return Status.FAULTED.value
            claim_blocks(machine)
        warp = machine.warps[place * machine.warps_per_block + machine.round.warp]
        stop = advance(machine, warp, INSTRUCTIONS_PER_TURN)
        if stop == Stop.FAULTED:
            return Status.FAULTED.value
        if not pass_turn(machine, stop == Stop.PAUSED and not machine.worker.is_parallel):
            break
    return status_of(machine)


@compiled
def may_go_on(machine: Machine) -> bool:
    progress = machine.progress
    return progress.instructions < progress.pause_at and machine.host_calls.count == 0


@compiled
def fill_place(machine: Machine, place: int) -> bool:
    """Start the next cluster from `place` on, if that is free, and say whether one started."""
    grid = machine.grid
    is_wanted = grid.started_blocks < grid.block_count and place % grid.cluster_size == 0
    is_wanted = is_wanted and is_vacant(machine, place)
    if is_wanted:
        for rank in range(grid.cluster_size):
            start_next_block(machine, place + rank, rank)
        machine.round.last_block_started = machine.progress.instructions
    return is_wanted


@compiled
def claim_blocks(machine: Machine) -> None:
    """A worker of a parallel run takes neighbouring blocks, and fewer towards the end."""
    grid, worker = machine.grid, machine.worker
    if not worker.is_parallel or grid.started_blocks < grid.block_count:
        return
    queue = worker.queue
    wanted = max(min((queue.end - queue.next) // (8 * queue.workers), _MOST_CLAIMED), 1)
    first = fetch_and_add(address_of(queue), wanted)
    worker.skipped_blocks = first - grid.started_blocks
    grid.block_count += max(min(queue.end - first, wanted), 0)


@compiled
def pass_turn(machine: Machine, is_slow: bool) -> bool:
    """Move on to the next warp of the round, and say whether there is more to do."""
    turn = machine.round
    turn.is_slow |= is_slow
    turn.warp += 1
    if turn.warp == machine.warps_per_block:
        turn.place, turn.warp = turn.place + 1, 0
    return turn.place < turn.places or _start_round(machine)


@compiled
def _start_round(machine: Machine) -> bool:
    """Begin the next round of turns, and say whether there is more to do.

    One block at a time suits the host's caches, but more join in while any is slow to finish,
    since it may be waiting for them.
    """
    grid, turn = machine.grid, machine.round
    progress = machine.progress.instructions + machine.progress.changes
    is_idle = progress == turn.progress_at_start
    is_stuck = is_idle and turn.places == grid.places
    is_overdue = machine.progress.instructions - turn.last_block_started > _PATIENCE
    if turn.is_slow or is_idle or (is_overdue and not machine.worker.is_parallel):
        turn.places = min(2 * turn.places, grid.places)
    turn.place, turn.progress_at_start, turn.is_slow = 0, progress, False
    return not is_stuck and grid.finished_blocks < grid.block_count


@compiled
def status_of(machine: Machine) -> int:
    is_finished = machine.grid.finished_blocks == machine.grid.block_count
    return Status.FINISHED.value if is_finished else Status.RUNNING.value


run = EntryPoint(take_turns, "the engine")
