"""Our side of deferred.c: a call that repeats a known one waits in a queue, and gets no answer.

A known call is a message, with its return addresses, that has succeeded twice and is sure to
succeed again. Only a launch's arguments may differ. The program only adds to the queue, between
its calls. We may read it at any time, but empty it only during a call.
"""

import ctypes
import struct
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from warpglass.driver.clock import Clock
from warpglass.hosts.process.threads import HostThread

_MOST_KNOWN, _LONGEST_KNOWN, _MOST_VALUES, _QUEUE_BYTES = 256, 704, 64, 1 << 14
_MOST_SEEN = 4 * _MOST_KNOWN
_LONGEST_WAIT_SECONDS = 0.1
_CALL = struct.Struct("2q")


class _Known(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_uint64) for name in ("size", "is_launch", "pointers", "value_count")),
        ("value_sizes", ctypes.c_uint32 * _MOST_VALUES),
        ("message", ctypes.c_uint8 * _LONGEST_KNOWN),
    ]


class _Shared(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_uint64) for name in ("known_count", "queued_bytes")),
        ("known", _Known * _MOST_KNOWN),
        ("queue", ctypes.c_uint8 * _QUEUE_BYTES),
    ]


class Again(NamedTuple):
    """How to do a call's work once more, without its checks."""

    action: Callable[..., object]
    """That of a launch takes the bytes of each of the kernel's arguments."""
    is_launch: bool = False
    pointers: int = 0
    """The address of the list that points to those."""
    value_sizes: tuple[int, ...] = ()


class DeferredCalls:
    """Those of one process."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._shared: Any = None
        self._taken = 0
        """How many bytes of the queue have been run."""
        self._seen: dict[tuple[HostThread, bytes], bool] = {}
        """The calls that have succeeded, and whether each has done so twice."""
        self._known: list[tuple[Callable[..., object], struct.Struct]] = []
        self.actions: dict[tuple[HostThread, bytes], Callable[[], object]] = {}
        """Of the known calls that are no launch. After one, which may fault, they are sent."""

    @property
    def are_due(self) -> bool:
        """Whether one has waited so long that the program's next call may never come."""
        if not self._known or self._shared.queued_bytes == self._taken:
            return False
        made_at: int = _CALL.unpack_from(self._queue, self._taken)[1]
        return (time.monotonic_ns() - made_at) / 1e9 > _LONGEST_WAIT_SECONDS

    def empty(self) -> None:
        """Runs them during a call, and so makes room for more."""
        if self._known and self._shared.queued_bytes:
            self.run()
            self._shared.queued_bytes = self._taken = 0

    def run(self, before_each: Callable[[], None] | None = None) -> None:
        """Each finds the real time as it would have been, had the program waited for them all."""
        if not self._known:
            return
        queue = self._queue[self._taken : self._shared.queued_bytes].tobytes()
        clock, now, at, size = self._clock, time.monotonic_ns(), 0, len(queue)
        self._taken += size
        try:
            while at < size:
                if before_each:
                    before_each()
                index, made_at = _CALL.unpack_from(queue, at)
                action, values = self._known[index]
                clock.lateness = (now - made_at) / 1e9
                action(*values.unpack_from(queue, at + _CALL.size))
                at += _CALL.size + values.size
        except BaseException:  # the process ends, and no later call may run without these
            self.forget()
            raise
        finally:
            clock.lateness = 0.0

    def note(
        self, thread: HostThread, message: bytes, again: Again, is_private: Callable[[], bool]
    ) -> None:
        """Of a call that has succeeded. `is_private` says if only calls show the GPU's work."""
        key = thread, message
        if key not in self._seen:
            if len(self._seen) == _MOST_SEEN:
                self.forget()
            self._seen[key] = False
        elif not self._seen[key] and len(self._known) < _MOST_KNOWN:
            self._seen[key] = True
            fits = len(message) <= _LONGEST_KNOWN and len(again.value_sizes) <= _MOST_VALUES
            if fits and (self._known or is_private()):
                self._add(thread, message, again)

    def forget(self) -> None:
        """Something has happened on which the outcome of a known call may depend."""
        self._seen.clear()
        if self._known:
            self._known, self.actions, self._shared.known_count = [], {}, 0

    def _add(self, thread: HostThread, message: bytes, again: Again) -> None:
        if self._shared is None:
            self._shared = _Shared.from_buffer(thread.share_queue(ctypes.sizeof(_Shared)).data)
            self._queue = memoryview(self._shared.queue)
        action, is_launch, pointers, sizes = again
        known = _Known(len(message), is_launch, pointers, len(sizes), sizes)
        ctypes.memmove(known.message, message, len(message))
        self._shared.known[len(self._known)] = known
        self._known.append((action, struct.Struct("".join(f"{each}s" for each in sizes))))
        self._shared.known_count = len(self._known)
        if not is_launch:
            self.actions[thread, message] = action
