"""Shares a plain run's blocks among the host's threads, where their order cannot matter.

Each member of the crew is a copy of the launch's `Machine`, with its own share of the places for
blocks. Between slices no thread is running, and the launch's machine shows the members' sum.
"""

import itertools
import os
import threading
import time

from warpglass.engine import plain_run
from warpglass.engine.launch import Launch
from warpglass.engine.plain_run import Status
from warpglass.engine.state import BlockQueue, FaultKind, Machine
from warpglass.errors import LaunchError
from warpglass.ir.effects import COMMUTING, is_ordered
from warpglass.ir.instructions import Space
from warpglass.native.structs import I64, allocate, copy_of

_PROBE_INSTRUCTIONS = 20_000
"""One thread runs these first, and the launch's length is judged from them."""
_WORTH_SHARING = 300_000
"""In warp instructions: several times what it costs to start threads."""
_MOST_THREADS = 256
_PADDED_ROW = 1024
"""Of addresses: so long that no two members write to one cache line."""
_SLICE_SECONDS = 0.05
_INSTRUCTIONS_BETWEEN_LOOKS = 100_000
"""At the clock, and for Ctrl-C."""
_SECONDS_AFTER_FAULT = 1
"""For the blocks that are already claimed, since an earlier one may be about to fault too."""


def thread_count() -> int:
    if not (text := os.environ.get("WARPGLASS_THREADS")):
        has_affinity = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    if not text.strip().isdecimal() or int(text) < 1:
        raise LaunchError(f"WARPGLASS_THREADS must be a whole number, at least 1, not {text!r}.")
    return int(text)


class Crew:
    """It stays one thread until the launch has shown itself to be long."""

    def __init__(self, launch: Launch, threads: int) -> None:
        self._launch, self._whole = launch, launch.machine
        self._threads = min(threads, launch.machine.block_places, _MOST_THREADS)
        self._members: list[Machine] = []
        self._queue = allocate(BlockQueue, 1)

    def run_slice(self) -> int:
        if self._members:
            return self._run_members()
        is_first_slice = self._whole.instructions == 0
        if not is_first_slice or self._threads == 1:
            return plain_run.run(self._whole)
        self._whole.pause_at = _PROBE_INSTRUCTIONS
        status = plain_run.run(self._whole)
        if status == Status.RUNNING and _is_worth_sharing(self._whole) and _may_share(self._launch):
            self._divide()
        return status

    def _divide(self) -> None:
        """The first member carries on with the blocks that have begun."""
        whole = self._whole
        shares = _shares_of_places(whole, self._threads)
        self._queue[0] = BlockQueue(
            next=whole.started_blocks, end=whole.block_count, members=len(shares)
        )
        for places in shares:
            member = copy_of(whole)
            if self._members:
                member.started_blocks = member.finished_blocks = member.instructions = 0
                member.resident_places, member.turn_place, member.turn_warp = 1, 0, 0
            member.first_place, member.block_places = places.start, len(places)
            member.is_in_crew, member.queue = True, self._queue
            member.block_count = member.started_blocks  # it has yet to claim any more
            member.addresses = allocate(I64, _PADDED_ROW)
            self._members.append(member)

    def _run_members(self) -> int:
        finished_before = self._whole.finished_blocks
        _run_at_once(self._members, _SLICE_SECONDS)
        if any(map(_has_faulted, self._members)):
            self._find_first_fault()
            return Status.FAULTED
        self._add_up()
        if self._whole.finished_blocks == finished_before:
            for member in self._members:  # a deadlock shows only once every place is taken
                more = member.resident_places * 9 // 8 + 1
                member.resident_places = min(more, member.block_places)
        return plain_run.status_of(self._whole)

    def _find_first_fault(self) -> None:
        whole = self._whole
        self._queue[0].end = 0
        unfaulted = [each for each in self._members if not _has_faulted(each)]
        _run_at_once(unfaulted, _SECONDS_AFTER_FAULT)
        faults = [each.fault for each in self._members if _has_faulted(each)]
        whole.fault = min(
            faults, key=lambda each: whole.blocks[whole.warps[each.warp].block].number
        )

    def _add_up(self) -> None:
        whole, members, queue = self._whole, self._members, self._queue[0]
        whole.instructions = sum(each.instructions for each in members)
        whole.started_blocks = sum(each.started_blocks for each in members)
        whole.finished_blocks = sum(each.finished_blocks for each in members)
        whole.changes += sum(each.changes - whole.changes for each in members)
        for member in members:
            member.changes = whole.changes
        if queue.next >= queue.end:  # then the places of a member that is done stay empty
            whole.block_places = sum(
                min(each.block_places, each.block_count - each.finished_blocks) for each in members
            )


def _is_worth_sharing(probed: Machine) -> bool:
    is_long = probed.instructions * probed.block_count > _WORTH_SHARING * probed.finished_blocks
    has_room = probed.resident_places < probed.block_places
    return is_long and has_room and probed.started_blocks < probed.block_count


def _may_share(launch: Launch) -> bool:
    """Blocks may meet only in atomics whose results go unread, with one outcome in any order."""
    if launch.machine.regroups:  # all its blocks use the same scratch space for that
        return False
    reductions = set()
    for each in filter(is_ordered, launch.program.instructions):
        if each.opcode == "bar" or each.space is Space.SHARED:
            continue
        operation = next((word for word in each.modifiers if word in COMMUTING), None)
        if each.opcode != "red" or operation is None or each.types[0].is_float:
            return False
        type = each.types[0]
        reductions.add((operation, type.is_signed and operation in ("min", "max"), type.bytes))
    starts = [each.content.ctypes.data for each in launch.memory.buffers.values()]
    suits_host_atomics = all(start % size == 0 for *_, size in reductions for start in starts)
    return len(reductions) <= 1 and suits_host_atomics


def _shares_of_places(probed: Machine, threads: int) -> list[range]:
    """As equal as they can be, given that the first has all the places in use."""
    first = max(probed.resident_places, probed.block_places // threads)
    spare = probed.block_places - first
    others = min(threads - 1, spare)
    ends = [first + spare * number // others for number in range(others + 1)]
    return list(itertools.starmap(range, itertools.pairwise([0, *ends])))


def _has_faulted(member: Machine) -> bool:
    return member.fault.kind != FaultKind.NONE


def _run_until(member: Machine, deadline: float) -> None:
    member.pause_at = member.instructions
    while member.instructions >= member.pause_at and time.monotonic() < deadline:
        member.pause_at = member.instructions + _INSTRUCTIONS_BETWEEN_LOOKS
        if plain_run.run(member) != Status.RUNNING:
            return


def _run_at_once(members: list[Machine], seconds: float) -> None:
    """Until none can go on, or the time is up. However it ends, all have come to rest.

    A pool would refuse work once the main thread has ended, and Ctrl-C spoils `Thread.join`.
    """
    go, rests = threading.Event(), []

    def run(member: Machine, rest: threading.Event) -> None:
        try:
            go.wait()
            plain_run.run(member)
        finally:
            rest.set()

    try:
        for member in members[1:]:
            member.pause_at, rest = 2**62, threading.Event()
            threading.Thread(target=run, args=(member, rest), daemon=True).start()
            rests.append(rest)
        go.set()
        deadline = time.monotonic() + seconds
        for own in members[:1]:  # were this thread to sleep, the host would be slow to use its core
            _run_until(own, deadline)
        for rest in rests:
            rest.wait(deadline - time.monotonic())
    except RuntimeError as error:
        raise LaunchError(
            f"This computer cannot start {len(members)} threads. Set WARPGLASS_THREADS lower."
        ) from error
    finally:
        for member in members:
            member.pause_at = 0
        go.set()
        for rest in rests:
            rest.wait()
