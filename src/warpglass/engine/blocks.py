"""Starting a block."""

from warpglass.engine.regrouping import start_as_one_group
from warpglass.engine.state import BARRIERS_PER_BLOCK, NO_JOIN, Machine, Wait
from warpglass.native.compiled import compiled
from warpglass.native.primitives import copy_bytes
from warpglass.native.structs import rest


@compiled
def start_next_block(machine: Machine, place: int, core: int) -> None:
    block = machine.blocks[place]
    number = machine.started_blocks + machine.skipped_blocks
    if machine.is_sample:
        number = machine.sampled_blocks[number]
    machine.started_blocks += 1
    machine.changes += 1
    row = number // machine.grid_x
    block.number, block.core = number, core
    block.x, block.y, block.z = number % machine.grid_x, row % machine.grid_y, row // machine.grid_y
    block.live_warps, block.awaited_barriers = machine.warps_per_block, 0
    for index in range(BARRIERS_PER_BLOCK):
        barrier = block.barriers[index]
        barrier.arrived_warps = barrier.votes = barrier.voters = 0
    for index in range(machine.warps_per_block):
        _start_warp(machine, place, index)
    if machine.regroups:
        start_as_one_group(machine, place)


@compiled
def _start_warp(machine: Machine, place: int, index: int) -> None:
    number = place * machine.warps_per_block + index
    warp = machine.warps[number]
    warp.number, warp.block = number, place
    warp.registers = machine.register_memory + number * machine.register_bytes
    warp.shared_memory = machine.shared_memory + place * machine.shared_bytes
    lanes_per_block = machine.warps_per_block * machine.warp_size
    warp.local_memory = machine.local_memory + place * lanes_per_block * machine.stack_bytes
    size = machine.initial_register_bytes
    copy_bytes(warp.registers, machine.initial_registers + index * size, size)

    lane_count = min(machine.warp_size, machine.threads_per_block - index * machine.warp_size)
    warp.live = warp.given_lanes = (2 << lane_count - 1) - 1
    warp.paths = rest(machine.paths, number * machine.paths_per_warp)
    warp.path_count, warp.current, warp.wait = 1, 0, Wait.NOTHING
    path = warp.paths[0]
    path.mask, path.join, path.wait = warp.live, NO_JOIN, Wait.NOTHING
    path.pc = path.depth = path.join_depth = path.polls = 0
