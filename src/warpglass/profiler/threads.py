"""Whether the host's threads can share a timed launch without changing its profile."""

import sys
from collections import defaultdict

from warpglass.driver.launching import Run
from warpglass.engine.address_map import WINDOW_COUNT, window_of
from warpglass.engine.launch import Launch
from warpglass.engine.parallel import thread_count
from warpglass.ir.analysis.graphs import reachable
from warpglass.ir.effects import is_poll, uses_memory
from warpglass.ir.instructions import Space
from warpglass.ir.opcodes import Trait
from warpglass.native.structs import as_numpy
from warpglass.sampling.skeleton import steering_loads, steering_reads
from warpglass.sampling.variation import writers_of

_ANY_BUFFER = frozenset(range(WINDOW_COUNT))


def timing_threads(run: Run) -> int:
    launch, threads = run.launch, thread_count()
    program, machine = launch.program, launch.machine
    if sys.platform == "win32":  # workers wait with calls of POSIX
        return 1
    # These reach into other cores' state, or into some that every block uses.
    if machine.grid.cluster_size > 1 or machine.regrouping.is_on or machine.skipping.is_on:
        return 1
    # A worker hears of the others' stores a window late, and must not give up a wait before.
    polls = (each for each in program.instructions if is_poll(each) and uses_memory(each))
    if program.host_calls or any(each.space <= Space.GLOBAL for each in polls):
        return 1
    return 1 if threads == 1 or _may_be_steered_by_race(launch) else threads


def _may_be_steered_by_race(launch: Launch) -> bool:
    """Whether a buffer that the kernel writes may decide its lanes, addresses or sleeps."""
    code = launch.program.instructions
    in_memory = {pc for pc in range(len(code)) if _reaches_buffers(launch, pc)}
    guards = {each.guard for each in code if each.guard}
    naps = {register for each in code if each.opcode == "nanosleep" for register in each.reads()}
    loads = steering_loads(launch.program, frozenset(guards | naps))
    # Anything may have been put into shared or local memory, which a generic load can read too.
    if any(code[pc].space is not Space.GLOBAL for pc in loads):
        loads = {pc for pc in in_memory if not code[pc].has_trait(Trait.STORES, Trait.ATOMIC)}
    stores = {pc for pc in in_memory if code[pc].has_trait(Trait.STORES, Trait.ATOMIC, Trait.BULK)}
    return bool(loads) and not _buffers_of(launch, loads).isdisjoint(_buffers_of(launch, stores))


def _reaches_buffers(launch: Launch, pc: int) -> bool:
    each = launch.program.instructions[pc]
    return each.has_trait(Trait.BULK) or (uses_memory(each) and each.space <= Space.GLOBAL)


def _buffers_of(launch: Launch, accesses: set[int]) -> frozenset[int]:
    """The windows of the arguments and variables from which their addresses are computed."""
    program, writers = launch.program, writers_of(launch.program)
    code, users = program.instructions, defaultdict(list)

    def sources(pc: int) -> list[int]:
        """Without loads, which give indices unless they are wide."""
        found = [at for each in steering_reads(code[pc]) for at in writers[each]]
        for at in found:
            users[at].append(pc)
        return [at for at in found if not uses_memory(code[at])]

    steps = reachable(accesses, sources)
    loads_pointer = any(uses_memory(code[pc]) and code[pc].types[0].bits > 32 for pc in users)
    starts = [program.ops[pc].operands for pc in range(len(code))] + [len(program.operands)]
    words = as_numpy(launch.machine.operands, len(program.operands)).tolist()
    named = {pc: set(map(window_of, words[starts[pc] : starts[pc + 1]])) - {0} for pc in steps}
    explained = reachable(filter(named.get, steps), lambda pc: [] if pc in accesses else users[pc])
    has_descriptor = any(code[pc].has_trait(Trait.BULK, Trait.TEXTURE) for pc in accesses)
    if loads_pointer or has_descriptor or not accesses <= explained:
        return _ANY_BUFFER
    return frozenset().union(*named.values())
