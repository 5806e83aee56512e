"""Runs blocks through their kernel's fused code, in place of their warps' turns."""

from warpglass.engine.state import FaultKind, Machine, Wait
from warpglass.engine.stepping import call_code
from warpglass.native.compiled import compiled


@compiled
def run_fused_blocks(machine: Machine, place: int) -> bool:
    """Runs the block that has just started, and more after it, if it can. False at a fault.

    It takes only as many as are sure to end within the slice, so a limit stops a run where it
    would have anyway.
    """
    kernel, grid, progress = machine.fused_kernel, machine.grid, machine.progress
    if not kernel.code:
        kernel.unfused_warps += machine.warps_per_block
        return True
    most_per_block = kernel.most_instructions * machine.warps_per_block
    fitting = (progress.pause_at - progress.instructions - 1) // most_per_block
    count = min(fitting, grid.block_count - grid.started_blocks + 1)
    if count <= 0 or grid.cluster_size > 1 or grid.is_sample:
        return True
    first = place * machine.warps_per_block
    warp, op = machine.warps[first], machine.ops[0]
    progress.instructions += call_code(kernel.code, machine, warp, op, count)
    if machine.fault.kind != FaultKind.NONE:
        return False
    for number in range(first, first + machine.warps_per_block):
        warp = machine.warps[number]
        warp.wait, warp.live, warp.path_count, warp.current = Wait.FINISHED, 0, 0, -1
    machine.blocks[place].live_warps = 0
    grid.started_blocks += count - 1
    grid.finished_blocks += count
    machine.round.last_block_started = progress.instructions
    return True
