"""One window of time, through which each core runs before the next has its turn."""

from warpglass.native.compiled import compiled, compiled_apart
from warpglass.native.primitives import publish_word
from warpglass.native.structs import address_of, rest
from warpglass.timing.core import run_core
from warpglass.timing.core_order import serve_finished, take_answers
from warpglass.timing.dispatch import refill_vacancies, start_refilled
from warpglass.timing.out_of_order import run_reordering_core
from warpglass.timing.prefetching import CORES_AHEAD, prefetch_cores
from warpglass.timing.queueing import NEVER
from warpglass.timing.state import WINDOW_CYCLES, Core, Gpu, core_at
from warpglass.timing.waking import resume_woken_warps
from warpglass.timing.workers import owner_of

_CORES_PER_SERVING = 4


@compiled_apart
def run_window(gpu: Gpu, start: int, first_position: int) -> None:
    """This worker's cores."""
    until, is_shared = start + WINDOW_CYCLES, gpu.worker_count > 1
    # No core may always be first to the shared queues.
    gpu.now, gpu.first_core = start, start // WINDOW_CYCLES % gpu.core_count
    gpu.first_position = first_position
    for index in range(_list_own_positions(gpu)):
        position = gpu.own_positions[index]
        core = core_at(gpu, position)
        if gpu.is_large:
            prefetch_cores(gpu, rest(gpu.own_positions, index + 1), until)
        if is_shared:
            move_on(gpu, position)
            if gpu.worker == 0 and index % _CORES_PER_SERVING == 0:
                serve_finished(gpu)
            take_answers(gpu, core)
            core.load_store.outbox.is_open = True
        if core.next_turn < until:
            _visit(gpu, core, until)


@compiled
def _list_own_positions(gpu: Gpu) -> int:
    """And gives their count. A few more follow, since prefetching looks ahead."""
    count, number, positions, workers = 0, gpu.first_core, gpu.own_positions, gpu.worker_count
    for position in range(gpu.first_position, gpu.first_position + gpu.core_count):
        positions[count] = position
        count += workers == 1 or owner_of(gpu.workers, workers, number) == gpu.worker
        number = number + 1 if number + 1 < gpu.core_count else 0
    for index in range(CORES_AHEAD):
        positions[count + index] = positions[index]
    return count


@compiled
def move_on(gpu: Gpu, position: int) -> None:
    publish_word(address_of(gpu.workers.each[gpu.worker].position), position)


@compiled
def _visit(gpu: Gpu, core: Core, until: int) -> None:
    if core.refilled.count:
        start_refilled(gpu, core)
        resume_woken_warps(gpu, gpu.now - 1)
    if gpu.reorder_window:
        run_reordering_core(gpu, core, until)
    else:
        run_core(gpu, core, until)


@compiled
def close_window(gpu: Gpu) -> int:
    """Gives the start of the next."""
    first = NEVER
    for position in range(gpu.first_position, gpu.first_position + gpu.core_count):
        refill_vacancies(gpu, core_at(gpu, position))
        first = min(first, core_at(gpu, position).next_turn)
    # Each worker takes its cores' answers as it comes to them, unless one may be the next event.
    if gpu.worker_count > 1 and first > gpu.workers.first_answer:
        take_all_answers(gpu)
        return first_event(gpu)
    return first


@compiled
def first_event(gpu: Gpu) -> int:
    first = NEVER
    for number in range(gpu.core_count):
        first = min(first, gpu.cores[number].next_turn)
    return first


@compiled
def take_all_answers(gpu: Gpu) -> None:
    """Afterwards every outbox is closed."""
    for number in range(gpu.core_count if gpu.worker_count > 1 else 0):
        take_answers(gpu, gpu.cores[number])
        gpu.cores[number].load_store.outbox.is_open = False
