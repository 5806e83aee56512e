"""Device memory: host buffers mapped into the windows of the address map."""

import itertools
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpglass.engine import address_map
from warpglass.engine.state import Region
from warpglass.native.structs import allocate, as_numpy
from warpglass.support.errors import LaunchError

Bytes = NDArray[np.uint8]

_VERSIONS = itertools.count(1)


class Part(NamedTuple):
    """A named stretch of memory, as a fault describes it."""

    name: str
    offset: int
    size: int
    element_size: int = 1
    freed_at: str = ""
    """The place where a program freed it."""
    other_gpu: int | None = None
    """The GPU that holds it, if that is another, to which this one has no peer access."""


class Version:
    """Of a buffer whose writers all announce themselves. It changes whenever the bytes may."""

    def __init__(self) -> None:
        self.number = next(_VERSIONS)
        """0 once there may be writers that do not."""
        self.cause: object = None
        """The last write, if making it again would change nothing."""

    def advance(self, cause: object = None) -> None:
        if self.number:
            self.number, self.cause = next(_VERSIONS), cause

    def give_up(self) -> None:
        self.number, self.cause = 0, None


@dataclass(eq=False)
class Buffer:
    content: Bytes
    parts: list[Part] = field(default_factory=list)
    """One array, or several that overlap."""
    states: Bytes | None = None
    """For a check: one for each word, as `byte_states` has them."""
    is_written_by_host: bool = False
    """Then its states say only which bytes are allocated."""
    version: Version | None = None
    host_address: int = 0
    """Of `content`. NumPy is slow to tell, so whoever knows it may say."""

    def __post_init__(self) -> None:
        self.host_address = self.host_address or self.content.ctypes.data


LaunchWindows = dict[int, tuple[Buffer, bool]]
"""By window, a buffer and whether it is writable."""


class Memory:
    def __init__(self) -> None:
        self.regions = allocate(Region, address_map.WINDOW_COUNT)
        self.buffers: dict[int, Buffer] = {}
        """By window."""
        self.lasting: set[int] = set()
        """The windows of a whole program's allocations."""
        self.address_space = [self]
        """The memories of all the process's GPUs, whose variables need different addresses."""
        self.changes = 0
        """Grows whenever a launch or the host may have changed what a paused launch waits for."""
        self.turn: AbstractContextManager[None] | None = None
        """What the launch that ran last must leave before anything else uses the memory."""
        self._marks = {
            each: as_numpy(self.regions, address_map.WINDOW_COUNT, each)
            for each in ("was_read", "was_written")
        }
        self._regions: dict[int, Region] = {}
        """Those that have ever been mapped, by window."""
        self._windows = np.empty(0, np.intp)
        """Their keys."""
        self._launch_windows: LaunchWindows = {}
        self._launch: object = None
        self._is_in_turn = False

    def map(self, window: int, buffer: Buffer, is_writable: bool = True) -> int:
        """Put a buffer at the start of a window, and return its device address."""
        size = buffer.content.size
        if size > address_map.WINDOW_BYTES:
            raise LaunchError(
                f"{buffer.parts[0].name} has {size:,} bytes; Warpglass's limit for one buffer is "
                f"{address_map.WINDOW_BYTES:,}."
            )
        self._end_turn()  # so that a paused launch learns of the buffer
        if window not in self._regions:
            self._regions[window] = self.regions[window]
            self._windows = np.append(self._windows, window)
        self.buffers[window] = buffer
        is_shared = window == address_map.HEAP_WINDOW or window in address_map.VARIABLE_WINDOWS
        if not (is_shared or window in self.lasting):
            self._launch_windows[window] = buffer, is_writable
        region = self._regions[window]  # which keeps its marks
        region.host_address = buffer.host_address
        region.size, region.writable_size = size, size * is_writable
        return address_map.window_address(window)

    def is_free(self, window: int) -> bool:
        return all(window not in each.buffers for each in self.address_space)

    def unmap(self, window: int) -> None:
        region = self._regions[window]
        region.host_address = region.size = region.writable_size = 0
        del self.buffers[window]
        self._launch_windows.pop(window, None)

    def launch_windows(self) -> LaunchWindows:
        """Those that each launch has to itself: all but variables, the heap and `lasting`."""
        return self._launch_windows.copy()

    def switch_to(self, launch: object, windows: LaunchWindows) -> bool:
        """End the last launch's turn, and map this one's windows. False if it had the turn."""
        if self._is_in_turn and launch is self._launch:
            return False
        self._end_turn()
        if self._launch_windows != windows:
            for window in list(self._launch_windows):
                self.unmap(window)
            for window, (buffer, is_writable) in windows.items():
                self.map(window, buffer, is_writable)
        self._launch, self._is_in_turn = launch, launch is not None
        return True

    def leave_paused_launch(self) -> None:
        """Unmaps its windows, if there is one. Otherwise they are those of the launch to come."""
        if self._launch is not None:
            self.switch_to(None, {})

    def leave_launch(self) -> None:
        """Unmaps a launch's windows. Its parameters stay, since the next may have the same."""
        self._end_turn()
        self._launch = None
        for window in list(self._launch_windows):
            if window != address_map.PARAMETER_WINDOW:
                self.unmap(window)

    def switch_to_host(self) -> None:
        """Call this before the host reads or writes memory while a launch is paused."""
        self.switch_to(None, {})
        self.changes += 1

    def take_marks(self, mark: Literal["was_read", "was_written"]) -> list[int]:
        """The windows that instructions have marked so since the last such call."""
        marks = self._marks[mark]
        windows = list(itertools.compress(self._regions, marks[self._windows].tobytes()))
        for each in windows:
            marks[each] = False
        return windows

    def bytes_from(self, address: int) -> Bytes:
        """The bytes from an address to the end of its buffer, or none if it is in no buffer."""
        window, offset = divmod(address - address_map.START, address_map.WINDOW_BYTES)
        buffer = self.buffers.get(window)
        return buffer.content[offset:] if buffer else np.empty(0, np.uint8)

    def _end_turn(self) -> None:
        if turn := self.turn:
            self.turn = None
            turn.__exit__(None, None, None)
        self._is_in_turn = False
