"""The GPU of a Python whose tensors are allocations of the driver, as PyTorch's are.

Tensors outlive sessions: a test's fixtures do, and a benchmark or an autotuner times its calls in a
session of its own. So memory and loaded code are the process's, and all else is the innermost
session's.
"""

import bisect
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from warpglass.driver.allocations import Allocation, Kind
from warpglass.driver.allocations.windows import window_of
from warpglass.driver.commands import Command, KernelLaunch, Stream
from warpglass.driver.events import DISABLE_TIMING, Event
from warpglass.driver.footprints import Footprint, Touch, accesses_among
from warpglass.driver.library_work import LibraryWork
from warpglass.driver.platform import Platform
from warpglass.driver.polling import Polling
from warpglass.engine import address_map
from warpglass.engine.memory import Bytes
from warpglass.hosts.python.binary import Argument, Binary, DevicePointer
from warpglass.hosts.python.session import Session, current_session, innermost_session
from warpglass.hosts.python.shared_pages import SharedPages
from warpglass.hosts.python.spans import memory_at

ORDERING_CALLS = "a stream's wait_stream or wait_event"


class Gpu(Platform):
    def __init__(self, current_stream: Callable[[], int]) -> None:
        """`current_stream` gives the handle of the stream that this thread's work goes to."""
        self.session, self.current_stream = current_session(), current_stream
        super().__init__(self.session.device, self.session.observer, getenv=os.getenv)
        (self.context,), self.pages = self.contexts, SharedPages()
        self.context.keeps_caches_warm = False  # as for all of a script's launches
        self.context.footprint_of = self._footprint
        self._binaries: WeakKeyDictionary[Binary, Binary] = WeakKeyDictionary()
        self._turn_to(self.session)

    def follow_session(self) -> "Gpu":
        """After the last session has ended, its work goes on, for the handlers of an exit."""
        if (session := innermost_session()) and session is not self.session:
            self._turn_to(session)
        return self

    def _turn_to(self, session: Session) -> None:
        if session.observer.is_checked and not (self.observer.is_checked or self.session.is_repeat):
            for each in self.allocations.live.values():  # no one has watched what kernels wrote
                each.mark_written(0, each.size)
        self.session, self.device, self.observer = session, session.device, session.observer
        self.streams, self.polling = session.streams, Polling(session.streams)
        self.allocations.is_checked = session.observer.is_checked

    def _footprint(self, title: str, touches: Iterable[Touch]) -> Footprint:
        return Footprint(title, list(accesses_among(self.allocations, touches)), ORDERING_CALLS)

    @property
    def stream(self) -> Stream:
        return self.session.stream(self.current_stream())

    def allocate(self, name: str, size: int, kind: Kind = Kind.DEVICE) -> Allocation:
        made = self.allocations.allocate(name, kind, size, self.allocations.owners[0], self.pages)
        if not self.observer.is_checked:  # it may lie beside allocations that a check has made
            made.mark_written(0, size)
        return made

    def free(self, address: int, place: str) -> None:
        if allocation := self.allocations.live.get(address):
            self.allocations.free(allocation, place, self.pages)

    def holding(self, address: int) -> Allocation | None:
        """The live allocation that the address is in."""
        found = self.allocations.around(address)
        return found if found and 0 <= address - found.address < found.content.size else None

    def bytes_from(self, address: int) -> Bytes:
        """To the end of its allocation."""
        found = self.holding(address)
        return found.content[address - found.address :] if found else np.empty(0, np.uint8)

    def record(self, event: Event, stream: Stream, is_external: bool = False) -> None:
        super().record(event, stream, is_external)
        if not event.flags & DISABLE_TIMING:
            self.session.event_timing.add(event)

    def submit(self, stream: Stream, command: Command) -> None:
        """Python does not go on beside a kernel, so one that waits is deadlocked."""
        command.gives_up = isinstance(command, KernelLaunch)
        self.streams.submit(stream, command)
        if isinstance(command, KernelLaunch):
            self.session.record(command)
        elif isinstance(command, LibraryWork):
            self.session.library_calls.add(command.name)

    def loaded(self, binary: Binary) -> Binary:
        """The same code, where it reaches this memory."""
        if binary not in self._binaries:
            self._binaries[binary] = replace(binary, context=self.context)
        return self._binaries[binary]

    @contextmanager
    def scratch(self, name: str, size: int) -> Iterator[DevicePointer]:
        allocation = self.allocate(name, size)
        allocation.mark_written(0, size)
        try:
            yield DevicePointer(allocation.address, 1)
        finally:
            self.free(allocation.address, "the end of its launch")

    @contextmanager
    def naming(self, arguments: Sequence[Argument]) -> Iterator[None]:
        """Meanwhile, reports call an allocation after the first argument that points into it."""
        with ExitStack() as restoring:
            for name, pointer, _ in reversed(arguments):
                if isinstance(pointer, DevicePointer) and (found := self.holding(pointer.address)):
                    parts = self.context.memory.buffers[window_of(found.address)].parts
                    offset = found.address % address_map.WINDOW_BYTES
                    index = bisect.bisect_left(parts, offset, key=lambda part: part.offset)
                    restoring.callback(parts.__setitem__, index, parts[index])
                    title = name if pointer.address == found.address else f"the storage of {name}"
                    parts[index] = parts[index]._replace(
                        name=title, element_size=pointer.item_bytes
                    )
            yield

    @contextmanager
    def in_whole_words(self) -> Iterator[None]:
        """For a kernel that updates a short element atomically with the word that it is in."""
        memory = self.context.memory
        with ExitStack() as restoring:
            for window in {window_of(at) for at in self.allocations.live}:
                if (size := (buffer := memory.buffers[window]).content.size) % 4:
                    words = memory_at(buffer.content.ctypes.data, size + -size % 4, buffer.content)
                    restoring.callback(memory.map, window, buffer)
                    memory.map(window, replace(buffer, content=words))
            yield


_attached: list[Gpu] = []


def attach(current_stream: Callable[[], int]) -> None:
    _attached.append(Gpu(current_stream))


def has_gpu() -> bool:
    return bool(_attached)


def current_gpu() -> Gpu:
    """Only whoever has the turn may use it."""
    return _attached[0].follow_session()
