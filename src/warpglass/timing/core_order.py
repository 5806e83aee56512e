"""Makes cores that host threads run at once meet what they share in the order of a single thread.

Most requests for memory wait in an outbox. Before a core does anything else that another could
notice, it waits for the earlier cores of its window to finish. So threads change no figure.
"""

import math

from warpglass.counters.tally import Action
from warpglass.native.compiled import compiled, compiled_apart, compiled_rare
from warpglass.native.primitives import observe_word
from warpglass.native.structs import address_of
from warpglass.timing import scoreboard
from warpglass.timing.load_store import answer_time
from warpglass.timing.outbox import UNKNOWN, completion_of, date_fill
from warpglass.timing.prefetching import prefetch_messages
from warpglass.timing.queueing import NEVER
from warpglass.timing.state import Core, Gpu, core_at
from warpglass.timing.waits import hold, wait_for_operands
from warpglass.timing.workers import lock, unlock, wait_until


@compiled
def await_earlier_cores(gpu: Gpu, core: Core) -> None:
    """For the rest of its window the core may then use whatever is shared."""
    if core.load_store.outbox.is_open:
        _catch_up(gpu, core)


@compiled_rare
def _catch_up(gpu: Gpu, core: Core) -> None:
    serve_before(gpu, gpu.workers.each[gpu.worker].position.value + 1)
    take_answers(gpu, core)
    core.load_store.outbox.is_open = False


@compiled
def serve_before(gpu: Gpu, end: int) -> None:
    """The outboxes of the cores before a position, once the other workers have finished them."""
    for number in range(gpu.worker_count):
        if number != gpu.worker:
            wait_until(gpu.workers, gpu.workers.each[number].position, end)
    _serve(gpu, end)


@compiled
def serve_finished(gpu: Gpu) -> bool:
    """Those that need no waiting for. Returns whether any other worker has cores left."""
    slowest, own = NEVER, gpu.workers.each[gpu.worker].position.value
    for number in range(gpu.worker_count):
        if number != gpu.worker:
            slowest = min(slowest, observe_word(address_of(gpu.workers.each[number].position)))
    _serve(gpu, min(slowest, own))
    return slowest < gpu.first_position + gpu.core_count


@compiled_apart
def _serve(gpu: Gpu, end: int) -> None:
    workers = gpu.workers
    lock(workers)
    for position in range(workers.served, end):
        prefetch_messages(gpu, core_at(gpu, position))
    for position in range(workers.served, end):
        unit = core_at(gpu, position).load_store
        for number in range(unit.outbox.count):
            sent = unit.outbox.messages[number]
            done = answer_time(unit, gpu.l2, sent.request, sent.sectors, sent.action, sent.time)
            sent.time, workers.first_answer = done, min(workers.first_answer, done)
    workers.served = max(workers.served, end)
    unlock(workers)


@compiled_apart
def take_answers(gpu: Gpu, core: Core) -> None:
    """Puts the times of a served outbox wherever they were unknown, and empties it."""
    unit = core.load_store
    outbox = unit.outbox
    for number in range(outbox.count):
        unit.outstanding.free_at[outbox.messages[number].slot] = outbox.messages[number].time
        date_fill(outbox, number)
    for number in range(outbox.access_count):
        access = outbox.accesses[number]
        warp, done = gpu.warps[access.warp], completion_of(outbox, access)
        if gpu.tally.counts[access.pc].action != Action.LOAD:
            warp.stores_done_at = max(warp.stores_done_at, done)
        written = gpu.ops[access.pc].dependences
        scoreboard.revise(warp.scoreboard, written, UNKNOWN + number, math.ceil(done))
    for number in range(outbox.access_count):
        warp = gpu.warps[outbox.accesses[number].warp]
        if warp.awaits_answer:
            warp.awaits_answer, scheduler = False, core.schedulers[warp.scheduler]
            wait_for_operands(gpu, warp)
            hold(gpu, scheduler, warp)
            core.next_turn = min(core.next_turn, scheduler.next_turn)
    outbox.count = outbox.access_count = 0
