"""The latest launch of each kind on one GPU, with what it found in memory and what it left.

A launch's outcome follows from its code, its shape, its arguments and the buffers that it uses,
which its instructions mark as they run. One that finds those buffers as an equal launch found them
gets that launch's outcome, and does not run. Launches that use the heap, the host's memory or
another GPU's always run.
"""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from warpglass.driver.allocations import Allocations
from warpglass.driver.reuse.snapshots import Snapshot
from warpglass.engine import address_map
from warpglass.engine.memory import Buffer, Memory
from warpglass.engine.program import Program
from warpglass.engine.supervision import Slices

T = TypeVar("T")

_MOST_RECORDS = 1024
_MOST_COPIED_BYTES = 512 << 20
_BYTES_PER_INSTRUCTION = 256
"""About how many can be copied while a warp runs one, so that no copy costs more than it saves."""
_FREE_INSTRUCTIONS = 4096
"""What any launch costs besides its own."""
_FIRST_TRIES = 4
_OWN_WINDOWS = {address_map.PARAMETER_WINDOW, address_map.GRID_WORKSPACE_WINDOW}
"""Each launch fills these afresh."""


class Use(NamedTuple):
    """Of one buffer by one launch."""

    buffer: weakref.ref[Buffer]
    is_read: bool
    before: Snapshot
    after: Snapshot


@dataclass
class Record:
    result: Any
    uses: dict[int, Use]
    """By window."""
    instructions: int
    misses: int
    """How often in a row an equal launch has had to run."""
    size: int
    """Of all its copies."""

    @property
    def is_worth_copies(self) -> bool:
        """Whether the next launch should make some. One that never repeats does so ever less."""
        return self.misses < _FIRST_TRIES or self.misses.bit_count() == 1

    @property
    def is_worth_renewing(self) -> bool:
        """For a tiny launch, even a record without copies is dear."""
        return self.is_worth_copies or self.instructions > _FREE_INSTRUCTIONS


class Repeats:
    def __init__(self, memory: Memory, allocations: Allocations, gpu: int) -> None:
        self._memory, self._allocations, self._gpu = memory, allocations, gpu
        self._records: OrderedDict[Hashable, Record] = OrderedDict()
        """The least recently used first."""
        self._size = self._turns = 0
        self.instructions = 0
        """Of all launches so far."""

    def find(self, key: Hashable) -> Record | None:
        """Unless one of its buffers has gone."""
        if not (record := self._records.get(key)):
            return None
        for window, use in record.uses.items():
            if use.buffer() is not self._memory.buffers.get(window, ()):
                self._take(key)
                return None
        self._records.move_to_end(key)
        return record

    def replay(self, record: Record) -> bool:
        """Leaves memory as the launch would, if that is certain."""
        changes = []
        for window, (_, is_read, before, after) in record.uses.items():
            buffer = self._memory.buffers[window]
            if not is_read and after.is_in(buffer):  # it would store the same again
                continue
            if not before.is_in(buffer):
                return False
            if after is not before:
                if not after.is_copied:
                    return False
                changes.append((after, buffer))
        for after, buffer in changes:
            after.put_in(buffer)
        self._memory.changes += 1
        record.misses = 0
        return True

    def recording(
        self, key: Hashable, program: Program, slices: Slices[T], size_of: Callable[[T], int]
    ) -> Slices[T]:
        """Runs a launch, and keeps its result."""
        last, turn, instructions = self.find(key), self._turns, self.instructions
        self._take(key)
        copies = self._copies_for(last) if last and last.is_worth_copies else {}
        self._memory.take_marks("was_read")  # by earlier launches
        result = yield from slices
        read, written = self._memory.take_marks("was_read"), self._memory.take_marks("was_written")
        windows = {*read, *written, *program.constant_windows} - _OWN_WINDOWS
        buffers = {at: self._memory.buffers[at] for at in windows if at in self._memory.buffers}
        before = {at: copies.get(at) or Snapshot(each, False) for at, each in buffers.items()}
        self._advance(written)
        if turn != self._turns or any(
            self._allocations.is_distant(at, self._gpu) for at in buffers
        ):
            return result  # something else may have changed what it read
        if address_map.HEAP_WINDOW in buffers:
            return result  # `free` changes what may be used there, and no byte
        uses, size = {}, size_of(result)
        for at, buffer in buffers.items():
            after = before[at]
            if at in written and not after.is_in(buffer):
                after = Snapshot(buffer, is_copied=at in copies)
            # A check also looks at the bytes that a store is about to replace.
            is_read = at in read or at not in written or self._allocations.is_checked
            uses[at] = Use(weakref.ref(buffer), is_read, before[at], after)
            size += sum(each.size for each in {before[at], after})
        misses = last.misses + 1 if last else 0
        self._keep(key, Record(result, uses, self.instructions - instructions, misses, size))
        return result

    def end_turn(self) -> None:
        """A launch has paused or ended, in whatever way."""
        self._advance(self._memory.take_marks("was_written"))
        self._turns += 1

    def _advance(self, written: list[int]) -> None:
        for window in written:
            if (buffer := self._memory.buffers.get(window)) and buffer.version:
                buffer.version.advance()

    def _copies_for(self, last: Record) -> dict[int, Snapshot]:
        """Of the buffers whose versions would not show that they are the same again."""
        buffers = self._memory.buffers
        changing = {
            at: buffers[at]
            for at, use in last.uses.items()
            if use.before.is_copied or not use.before.has_version_of(buffers[at])
        }
        room = (last.instructions + _FREE_INSTRUCTIONS) * _BYTES_PER_INSTRUCTION
        if sum(each.content.size for each in changing.values()) > min(room, _MOST_COPIED_BYTES / 4):
            return {}
        return {at: Snapshot(buffer, is_copied=True) for at, buffer in changing.items()}

    def _take(self, key: Hashable) -> Record | None:
        if record := self._records.pop(key, None):
            self._size -= record.size
        return record

    def _keep(self, key: Hashable, record: Record) -> None:
        self._records[key] = record
        self._size += record.size
        while len(self._records) > _MOST_RECORDS or self._size > _MOST_COPIED_BYTES:
            self._take(next(iter(self._records)))
