"""The loop of a timed run over its windows of time, on one worker or on several."""

from warpglass.engine.plain_run import Status, may_go_on
from warpglass.engine.state import FaultKind
from warpglass.native.compiled import EntryPoint, compiled
from warpglass.native.primitives import publish_word
from warpglass.native.structs import address_of
from warpglass.timing.core_order import serve_before, serve_finished
from warpglass.timing.dispatch import dispatch
from warpglass.timing.queueing import NEVER
from warpglass.timing.state import Gpu
from warpglass.timing.waking import resume_woken_warps
from warpglass.timing.windows import (
    close_window,
    first_event,
    move_on,
    run_window,
    take_all_answers,
)
from warpglass.timing.workers import SHARE_STEPS, wait_until


def simulate(gpu: Gpu) -> int:
    if gpu.worker:
        return _assist(gpu)
    machine = gpu.machine
    while gpu.dispatcher.handed_out < machine.grid.places:
        dispatch(gpu, gpu.dispatcher.handed_out, gpu.now)
    resume_woken_warps(gpu, gpu.now)
    start = first_event(gpu)
    while start != NEVER and may_go_on(machine) and not _is_over(gpu):
        gpu.l2.window_start = float(start)
        if gpu.worker_count > 1:
            _run_shared_window(gpu, start)
        else:
            run_window(gpu, start, 0)
        start = close_window(gpu)
    take_all_answers(gpu)
    if machine.fault.kind != FaultKind.NONE:
        return Status.FAULTED.value
    return Status.FINISHED.value if _is_over(gpu) else Status.RUNNING.value


@compiled
def _is_over(gpu: Gpu) -> bool:
    machine = gpu.machine
    return machine.fault.kind != FaultKind.NONE or gpu.retired_blocks == machine.grid.block_count


@compiled
def _run_shared_window(gpu: Gpu, start: int) -> None:
    """As the first worker."""
    workers, machine = gpu.workers, gpu.machine
    progress, end = machine.progress, workers.opened.value + gpu.core_count
    workers.window_start, workers.changes, workers.first_answer = start, progress.changes, NEVER
    publish_word(address_of(workers.opened), end)
    run_window(gpu, start, end - gpu.core_count)
    move_on(gpu, end)
    is_early = serve_finished(gpu)
    serve_before(gpu, end)
    share = workers.first_share + (1 if is_early else -1)
    workers.first_share = min(max(share, 0), gpu.core_count * SHARE_STEPS)
    for number in range(1, gpu.worker_count):
        other = workers.each[number]
        progress.instructions += other.instructions
        progress.changes += other.changes
        progress.spins += other.spins
        machine.grid.started_blocks += other.started_blocks
        machine.grid.finished_blocks += other.finished_blocks
        gpu.retired_blocks += other.retired_blocks
        gpu.issues += other.issues
    machine.fault = workers.fault


@compiled
def _assist(gpu: Gpu) -> int:
    """As any other worker, until the run is over."""
    workers, machine = gpu.workers, gpu.machine
    own, progress, grid = workers.each[gpu.worker], machine.progress, machine.grid
    while True:
        first = own.position.value
        wait_until(workers, workers.opened, first + 1)
        if workers.opened.value == NEVER:
            return Status.FINISHED.value
        progress.instructions = progress.spins = grid.started_blocks = grid.finished_blocks = 0
        progress.changes, gpu.retired_blocks, gpu.issues = workers.changes, 0, 0
        run_window(gpu, workers.window_start, first)
        own.instructions, own.spins, own.issues = progress.instructions, progress.spins, gpu.issues
        own.started_blocks, own.finished_blocks = grid.started_blocks, grid.finished_blocks
        own.changes, own.retired_blocks = progress.changes - workers.changes, gpu.retired_blocks
        move_on(gpu, first + gpu.core_count)


run = EntryPoint(simulate, "the timing model")
