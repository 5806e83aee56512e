"""Whether the host's threads can share a timed launch without changing its profile."""

import sys
from collections.abc import Iterable

from warpglass.driver.launching import Run
from warpglass.engine import address_map
from warpglass.engine.launch import Launch
from warpglass.engine.parallel import thread_count
from warpglass.ir.analysis.graphs import reachable
from warpglass.ir.effects import is_poll, uses_memory
from warpglass.ir.instructions import Space
from warpglass.ir.opcodes import Trait
from warpglass.sampling.skeleton import steering_loads, steering_reads
from warpglass.sampling.variation import writers_of

_ANY_BUFFER = frozenset(range(address_map.WINDOW_COUNT))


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
    stores = (pc for pc in in_memory if code[pc].has_trait(Trait.STORES, Trait.ATOMIC, Trait.BULK))
    return bool(loads) and not _buffers_of(launch, loads).isdisjoint(_buffers_of(launch, stores))


def _reaches_buffers(launch: Launch, pc: int) -> bool:
    each = launch.program.instructions[pc]
    return each.has_trait(Trait.BULK) or (uses_memory(each) and each.space <= Space.GLOBAL)


def _buffers_of(launch: Launch, accesses: Iterable[int]) -> set[int]:
    return set().union(*(_buffers_named(launch, pc) for pc in accesses))


def _buffers_named(launch: Launch, access: int) -> frozenset[int]:
    """The windows of the arguments and variables from which its address is computed."""
    program, writers = launch.program, writers_of(launch.program)
    code = program.instructions

    def sources(pc: int) -> list[int]:
        is_index = pc != access and uses_memory(code[pc])
        return [] if is_index else [at for each in steering_reads(code[pc]) for at in writers[each]]

    steps = reachable([access], sources)
    loads = (code[pc] for pc in steps - {access} if uses_memory(code[pc]))
    loads_pointer = any(each.types[0].bits > 32 for each in loads)
    if loads_pointer or code[access].has_trait(Trait.BULK, Trait.TEXTURE):
        return _ANY_BUFFER
    starts = [program.ops[pc].operands for pc in range(len(code))] + [len(program.operands)]
    places = (at for pc in steps for at in range(starts[pc], starts[pc + 1]))
    windows = {address_map.window_of(launch.machine.operands[at]) for at in places}
    return frozenset(windows - {0}) or _ANY_BUFFER
