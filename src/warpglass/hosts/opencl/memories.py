"""Buffers, and the regions of them that commands name."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntFlag
from typing import NamedTuple

from warpglass.driver.allocations import Allocation
from warpglass.driver.footprints import Spans, span
from warpglass.hosts.cuda_runtime.structures import PitchedPointer, Triple
from warpglass.hosts.opencl.errors import Code, Refusal, require
from warpglass.hosts.opencl.objects import Member, Object
from warpglass.results import FindingKind

BUFFER = 0x10F0


class Flag(IntFlag):
    READ_WRITE = 1
    WRITE_ONLY = 2
    READ_ONLY = 4
    USE_HOST_PTR = 8
    ALLOC_HOST_PTR = 16
    COPY_HOST_PTR = 32
    HOST_WRITE_ONLY = 128
    HOST_READ_ONLY = 256
    HOST_NO_ACCESS = 512


KERNEL_ACCESS = Flag.READ_WRITE | Flag.WRITE_ONLY | Flag.READ_ONLY
HOST_POINTER = Flag.USE_HOST_PTR | Flag.ALLOC_HOST_PTR | Flag.COPY_HOST_PTR
HOST_ACCESS = Flag.HOST_WRITE_ONLY | Flag.HOST_READ_ONLY | Flag.HOST_NO_ACCESS


class Rectangle(NamedTuple):
    """Rows of bytes, in slices, from an offset or an address."""

    start: int
    extent: Triple
    row_pitch: int
    slice_pitch: int

    @classmethod
    def flat(cls, start: int, size: int) -> "Rectangle":
        return cls(start, Triple(size, 1, 1), size, size)

    @classmethod
    def at(cls, corner: Triple, extent: Triple, row_pitch: int, slice_pitch: int) -> "Rectangle":
        """A pitch of 0 leaves no gaps."""
        require(all(extent), "is given a region with a side of 0")
        row_pitch = row_pitch or extent.x
        slice_pitch = slice_pitch or row_pitch * extent.y
        reason = f"is given pitches of {row_pitch:,} and {slice_pitch:,}, which its region exceeds"
        require(row_pitch >= extent.x and slice_pitch >= row_pitch * extent.y, reason)
        start = corner.z * slice_pitch + corner.y * row_pitch + corner.x
        return cls(start, extent, row_pitch, slice_pitch)

    @property
    def length(self) -> int:
        """From its first byte to its last."""
        width, rows, slices = self.extent
        return (slices - 1) * self.slice_pitch + (rows - 1) * self.row_pitch + width

    @property
    def has_whole_rows(self) -> bool:
        """Whether its slices are whole rows apart. Only an image's read or write is exempt."""
        return not self.slice_pitch % max(self.row_pitch, 1)

    def check_whole_rows(self) -> None:
        reason = f"is given a slice pitch of {self.slice_pitch:,}"
        require(self.has_whole_rows, f"{reason}, which is no multiple of {self.row_pitch:,}")

    def slices(self) -> list["Rectangle"]:
        first = self._replace(extent=self.extent._replace(z=1))
        return [first.moved(z * self.slice_pitch) for z in range(self.extent.z)]

    def moved(self, distance: int) -> "Rectangle":
        return self._replace(start=self.start + distance)

    @property
    def pointer(self) -> PitchedPointer:
        rows = self.slice_pitch // max(self.row_pitch, 1)
        return PitchedPointer(self.start, self.row_pitch, self.row_pitch, rows)


@dataclass(eq=False)
class Mapping:
    memory: "Memory"
    region: Rectangle
    host_region: Rectangle
    address: int
    spans: Spans
    """In the allocation."""
    is_writable: bool
    place: str


@dataclass(eq=False)
class Storage:
    """What a buffer shares with its sub-buffers."""

    allocation: Allocation
    host_copy: Allocation | None = None
    """Where it is mapped, unless the program has given its own memory for that."""
    mappings: list[Mapping] = field(default_factory=list)
    """From the call that maps each to the one that unmaps it."""
    in_force: list[Mapping] = field(default_factory=list)
    """Likewise, by when the commands run."""


@dataclass(eq=False)
class Memory(Member):
    noun, invalid = "memory object", Code.INVALID_MEM_OBJECT

    name: str
    flags: Flag
    storage: Storage
    size: int
    offset: int = 0
    host_pointer: int = 0
    """With USE_HOST_PTR."""
    parent: "Memory | None" = None
    properties: list[int] = field(default_factory=list)
    type: int = BUFFER

    @property
    def parents(self) -> Iterable[Object]:
        return (self.parent or self.context,)

    @property
    def address(self) -> int:
        return self.storage.allocation.address + self.offset

    @property
    def spans(self) -> Spans:
        return span(self.offset, self.size)

    def check_bounds(self, region: Rectangle, verb: str) -> None:
        if region.start + region.length > self.size:
            where = f"from byte {region.start:,} of" if region.start else "of"
            reason = f"{verb} {region.length:,} bytes {where} {self.name}, which has {self.size:,}"
            raise Refusal(Code.INVALID_VALUE, reason, FindingKind.BAD_COPY)

    def check_host_access(self, is_write: bool) -> None:
        other_way = Flag.HOST_READ_ONLY if is_write else Flag.HOST_WRITE_ONLY
        if bar := self.flags & (other_way | Flag.HOST_NO_ACCESS):
            reason = f"{'writes' if is_write else 'reads'} {self.name}, which is CL_MEM_{bar.name}"
            raise Refusal(Code.INVALID_OPERATION, reason, FindingKind.BAD_COPY)


class Buffer(Memory):
    noun = "buffer"


def checked_flags(given: int) -> Flag:
    require(not given & ~int(KERNEL_ACCESS | HOST_POINTER | HOST_ACCESS), "is given unknown flags")
    flags = Flag(given)
    for group in KERNEL_ACCESS, HOST_ACCESS:
        require(len(flags & group) <= 1, f"is given {(flags & group).name}, which conflict")
    is_alone = Flag.USE_HOST_PTR not in flags or len(flags & HOST_POINTER) == 1
    require(is_alone, f"is given {(flags & HOST_POINTER).name}, which conflict")
    return flags


def inherited_flags(given: int, parent: Memory) -> Flag:
    """Of an object that shares its parent's bytes. It may allow less than that does."""
    flags = checked_flags(given)
    require(not flags & HOST_POINTER, "is given a flag for a host pointer")
    for group, least in (KERNEL_ACCESS, Flag(0)), (HOST_ACCESS, Flag.HOST_NO_ACCESS):
        own, parents = flags & group, parent.flags & group
        is_allowed = parents in (0, Flag.READ_WRITE) or own in (0, parents, least)
        require(is_allowed, f"asks for CL_MEM_{own.name} of a buffer that is CL_MEM_{parents.name}")
        flags |= own or parents
    return flags | parent.flags & HOST_POINTER
