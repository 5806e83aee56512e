"""One allocation, its kind and its owner."""

from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from warpglass.driver.pages import Pages
from warpglass.engine import byte_states
from warpglass.engine.memory import Bytes, Version


class AllocationError(Exception):
    """There is no room for it on the device."""


class Kind(Enum):
    DEVICE = "device"
    PINNED = "pinned host"
    MANAGED = "managed"
    VARIABLE = "a variable's"
    BORROWED = "another process's"
    REGISTERED = "registered host"
    CONDITION = "a conditional node's"
    MAPPED = "mapped"

    @property
    def is_shared(self) -> bool:
        """Whether the host has it at the same address."""
        return self in (Kind.PINNED, Kind.MANAGED)

    @property
    def is_on_one_gpu(self) -> bool:
        """Whether other GPUs need peer access to reach it."""
        return self in (Kind.DEVICE, Kind.VARIABLE, Kind.BORROWED, Kind.MAPPED)


class Host(Protocol):
    def share(self, address: int, size: int) -> Bytes:
        """New memory, which the host's code finds at `address`."""

    def unshare(self, address: int, size: int) -> None: ...


@dataclass(eq=False)
class Owner:
    """Of device memory: a GPU, or one of its pools."""

    gpu: int
    peers: frozenset[int] = frozenset()
    """The other GPUs whose kernels can reach the memory."""

    def count(self, change: int) -> None:
        """Is told of the bytes that are allocated and freed."""


@dataclass(eq=False)
class Allocation:
    name: str
    kind: Kind
    address: int
    size: int
    content: Bytes
    owner: Owner
    states: Bytes | None = None
    """Of device memory in a check, as `byte_states` has them."""
    freed_at: str = ""
    pages: Pages | None = None
    """Of managed memory. Small allocations can share them."""
    flags: int = 0
    """As the program gave them."""
    is_reserved: bool = False
    """Whether a graph keeps its address, to allocate it at each launch."""
    is_array: bool = False
    """Of texels. No copy reads the room between its rows."""
    version: Version | None = None
    """That of its window's buffer."""

    @property
    def gpu(self) -> int:
        """The one that holds it; for the host's memory, the one that was current."""
        return self.owner.gpu

    @property
    def is_private(self) -> bool:
        """Whether it is neither shared with the host nor exported, so that we see every write."""
        return bool(self.version and self.version.number)

    def mark_exported(self) -> None:
        """Another process may write it from now on, unannounced."""
        self.mark_written(0, self.size)
        if self.version:
            self.version.give_up()

    def mark_written(self, offset: int, size: int) -> None:
        """Whatever writes it, other than a kernel, must call this."""
        if self.version:
            self.version.advance()
        if self.pages:
            self.pages.fill(self.pages.of_range(self.address + offset, size), self.gpu)
        if self.states is not None:
            byte_states.mark_written(self.states, offset, size)

    def first_unwritten(self, offset: int, size: int) -> int | None:
        """Only for a check."""
        if self.kind.is_shared:
            return byte_states.first_poisoned(self.content, offset, size)
        if self.states is None:
            return None
        return byte_states.first_unwritten(self.states, offset, size)
