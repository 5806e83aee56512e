"""Shares a plain run's blocks among the host's threads, where their order cannot matter.

Each member of the crew has its own copy of the `Machine`, and its own share of the places for
blocks. Between slices all rest, and the launch's machine shows their sum.
"""

import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor, wait

from warpglass.engine import plain_run
from warpglass.engine.launch import Launch
from warpglass.engine.plain_run import Status
from warpglass.engine.state import BlockQueue, Machine
from warpglass.errors import LaunchError
from warpglass.ir.effects import COMMUTING, is_ordered
from warpglass.ir.instructions import Instruction, Space
from warpglass.native.structs import I64, allocate, copy_of

_PROBE_INSTRUCTIONS = 20_000
_WORTH_SHARING = 300_000
"""In warp instructions: several times what it costs to start threads."""
_SHORT_SLICE_SECONDS = 0.01
_MOST_STRETCH = 32


def thread_count() -> int:
    if not (text := os.environ.get("WARPGLASS_THREADS")):
        has_affinity = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    if not text.strip().isdecimal() or int(text) < 1:
        raise LaunchError(f"WARPGLASS_THREADS must be a whole number, at least 1, not {text!r}.")
    return int(text)


def _has_independent_blocks(instructions: list[Instruction]) -> bool:
    """They share only atomics whose results go unread, and that give one sum in any order."""
    operations = set()
    for each in filter(is_ordered, instructions):
        if each.opcode == "bar" or each.space is Space.SHARED:
            continue
        operation = next((word for word in each.modifiers if word in COMMUTING), None)
        if each.opcode != "red" or operation is None or each.types[0].is_float:
            return False
        type = each.types[0]
        operations.add((operation, type.bits, type.is_signed and operation in ("min", "max")))
    return len(operations) <= 1


class Crew:
    """It stays one thread until the launch has shown itself to be long."""

    def __init__(self, launch: Launch, threads: int) -> None:
        self._launch, self._whole = launch, launch.machine
        self._threads = min(threads, launch.machine.block_places)
        self._members: list[Machine] = []
        self._stretch = 1
        """How many of the supervisor's slices each member runs at a time."""

    def close(self) -> None:
        if self._members:
            self._pool.shutdown()

    def run_slice(self) -> int:
        whole = self._whole
        if self._members:
            return self._run_members(whole.pause_at - whole.instructions)
        if whole.instructions or self._threads == 1:
            return plain_run.run(whole)
        whole.pause_at = _PROBE_INSTRUCTIONS
        status = plain_run.run(whole)
        if status == Status.RUNNING and self._is_worth_sharing():
            self._divide()
        return status

    def _is_worth_sharing(self) -> bool:
        whole, buffers = self._whole, self._launch.memory.buffers.values()
        is_long = whole.finished_blocks == 0 or (
            whole.instructions * whole.block_count > _WORTH_SHARING * whole.finished_blocks
        )
        suits_atomics = all(each.content.ctypes.data % 8 == 0 for each in buffers)
        has_room = whole.resident_places < whole.block_places
        has_blocks_left = whole.started_blocks < whole.block_count
        if whole.regroups or not (is_long and has_room and has_blocks_left and suits_atomics):
            return False
        return _has_independent_blocks(self._launch.program.instructions)

    def _divide(self) -> None:
        """The first member carries on with the blocks that have begun."""
        whole = self._whole
        own = max(whole.resident_places, whole.block_places // self._threads)
        count = min(self._threads - 1, whole.block_places - own)
        bounds = [0, *(own + (whole.block_places - own) * at // count for at in range(count + 1))]
        self._pool = ThreadPoolExecutor(count + 1, "warpglass")
        self._queue = allocate(BlockQueue, 1)
        self._queue[0] = BlockQueue(
            next=whole.started_blocks, end=whole.block_count, members=count + 1
        )
        for first, end in itertools.pairwise(bounds):
            member = copy_of(whole)
            if first:
                member.started_blocks = member.finished_blocks = member.instructions = 0
                member.resident_places, member.turn_place, member.turn_warp = 1, 0, 0
            member.first_place, member.block_places = first, end - first
            member.block_count, member.is_in_crew = member.started_blocks, True
            member.queue, member.addresses = self._queue, allocate(I64, 2 * whole.warp_size)
            self._members.append(member)

    def _run_members(self, instructions: int) -> int:
        started, finished_before = time.monotonic(), self._whole.finished_blocks
        faulted = self._run_together(self._members, instructions * self._stretch)
        if faulted:  # an earlier block may be about to fault too
            others = [each for each in self._members if each not in faulted]
            faulted += self._run_together(others, instructions, until_first_rests=False)
            self._whole.fault = min(faulted, key=self._faulting_block).fault
            return Status.FAULTED
        self._add_up()
        if time.monotonic() - started < _SHORT_SLICE_SECONDS:
            self._stretch = min(2 * self._stretch, _MOST_STRETCH)
        if self._whole.finished_blocks == finished_before:
            for member in self._members:  # in case the blocks are waiting for others after all
                member.resident_places = min(member.resident_places + 1, member.block_places)
        return plain_run.status_of(self._whole)

    def _run_together(
        self, members: list[Machine], instructions: int, until_first_rests: bool = True
    ) -> list[Machine]:
        """Those that fault."""

        def run(member: Machine) -> bool:
            status = plain_run.run(member)
            if until_first_rests and 0 < member.pause_at <= member.instructions:
                rest()
            return status == Status.FAULTED

        def rest() -> None:
            for member in members:
                member.pause_at = 0

        for member in members:
            member.pause_at = member.instructions + instructions
        runs = [self._pool.submit(run, member) for member in members]
        try:
            return [member for member, each in zip(members, runs, strict=True) if each.result()]
        finally:
            rest()
            wait(runs)

    def _faulting_block(self, member: Machine) -> int:
        return member.blocks[member.warps[member.fault.warp].block].number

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
