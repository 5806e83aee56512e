"""From a device address to the host's, with the check that keeps a kernel inside its buffers."""

from typing import NamedTuple

from warpglass.engine import address_map
from warpglass.engine.forms import IMMEDIATE, require
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.values import Value
from warpglass.engine.instructions.variables import Record
from warpglass.engine.state import FaultKind, Region
from warpglass.ir.instructions import Space
from warpglass.ir.types import Type

PER_THREAD = (Space.LOCAL, Space.FRAME)


class _Extent(NamedTuple):
    host_address: Value
    size: Value


class Bounds(NamedTuple):
    """The limits of the buffer that an access must stay in."""

    start: Value
    """Its device address."""
    extent: _Extent

    def holds(self, address: Value, size: int, span: int) -> Value:
        """Whether `span` bytes lie inside, aligned to `size`."""
        offset, shift = address - self.start, size.bit_length() - 1
        # Rotating moves any misalignment into the high bits, so one comparison checks both.
        elements = self.extent.size.call("usub.sat", span - size) >> shift
        return offset.call("fshr", offset, shift) < elements

    def host_address(self, address: Value) -> Value:
        return address + (self.extent.host_address - self.start)


class Access:
    """One address operand of an instruction: a base and an offset among its sources.

    Without a source, the instruction works out the addresses itself.
    """

    def __init__(
        self, e: Emitter, source: int | None, space: Space, size: int, is_write: bool = False
    ) -> None:
        self.e, self.space, self.size, self.is_write = e, space, size, is_write
        # Read once, since LLVM cannot know that a kernel's stores leave these alone.
        self._shared = _Extent(e.warp["shared_memory"], e.machine["storage.shared_bytes"])
        self._stacks = _Extent(e.warp["local_memory"], e.machine["storage.stack_bytes"])
        self._thread_numbers = e.warp["registers"]
        if source is None:
            return
        self._offset = e.read(source + 1, Type.U64, e.number(0))
        require(e.form.sources[source + 1] == IMMEDIATE)
        self._is_short = e.form.sources[source] == 32 or space is Space.SHARED
        self.addresses = self.address_from(e.read(source, Type.U64))
        self.is_fixed = e.form.sources[source] == IMMEDIATE and space not in PER_THREAD
        """Every lane has the same place, whatever the registers hold."""

    def address_from(self, base: Value) -> Value:
        address = base.to(Type.U64) + self._offset
        return address & 2**32 - 1 if self._is_short else address

    def publish(self, row: int = 0) -> None:
        """Leave the addresses for whoever follows the events, and for `address_in`."""
        self._row = event_row(self.e, row)
        self.e.store(self.addresses, self._row)

    def address_in(self, lane: Value) -> Value:
        return self.e.load(self._row + lane * 8, Type.U64)

    def locate(self, address: Value, lane: Value | None) -> Value:
        """The host address of one lane's access, or of all lanes' where the place is fixed."""
        buffer = self.buffer_around(address, lane)
        place = self.e.cell(buffer.host_address(address))
        with (
            self.e.when(~buffer.holds(address, self.size, self.size), likely=False),
            self.e.when(~self._is_only_misaligned(address, buffer)),
        ):
            place.value = self._locate_in_cluster(address, lane)
        return place.value

    def _is_only_misaligned(self, address: Value, buffer: Bounds) -> Value:
        """Whether the access is inside, and the device lets it have any address."""
        if self.e.opcode not in ("ld", "st"):
            return self.e.number(False, Type.PRED)
        is_allowed = self.e.machine["storage.allows_misalignment"].view(Type.PRED)
        return is_allowed & buffer.holds(address, 1, self.size)

    def _locate_in_cluster(self, address: Value, lane: Value | None) -> Value:
        """An address that is in none of the thread's own memories may have come from `mapa`."""
        if self.space not in (Space.SHARED, Space.GENERIC):
            return self._fault_or_skip(address, lane, self.size)
        e, (own_memory, size) = self.e, self._shared
        window = address_map.SHARED_START if self.space is Space.GENERIC else 0
        rank, own = (address - window >> address_map.RANK_SHIFT) - 1, e.block["rank"]
        is_named = rank < e.machine["storage.mapped_blocks"]
        if self.space is Space.SHARED and not e.has("shared::cluster"):
            is_named &= rank.equals(own)
        extent = _Extent(own_memory + (rank - own) * size, size)
        block = Bounds(address & ~address_map.OFFSET_IN_BLOCK, extent)
        place = e.cell(block.host_address(address))
        with e.when(~(is_named & block.holds(address, self.size, self.size))):
            place.value = self._fault_or_skip(address, lane, self.size)
        return place.value

    def locate_start(self, address: Value, lane: Value, length: Value | int) -> Value:
        """As `locate`, for an access that is aligned as a whole but touches only `length` bytes."""
        extent, offset = self._find(address, lane)
        is_aligned = (offset & self.size - 1).equals(0)
        place = self.e.cell(extent.host_address + offset)
        with self.e.when(~is_aligned | (offset + length > extent.size), likely=False):
            size = is_aligned.select(length, self.size, Type.U64)
            room = length if isinstance(length, int) else self.size
            place.value = self._fault_or_skip(address, lane, size, room)
        return place.value

    def _fault_or_skip(
        self, address: Value, lane: Value | None, size: Value | int, room: int = 0
    ) -> Value:
        """Ends the handler with a fault, or counts the access and diverts it to fresh zeros."""
        e = self.e
        lanes = e.lanes if lane is None else e.number(1) << lane
        with e.when(~e.machine["skipping.is_on"].view(Type.PRED)):
            details = {"space": self.space, "size": size, "is_write": self.is_write}
            e.fault(FaultKind.ACCESS, lanes.call("cttz", flags=(True,)), address=address, **details)
        e.machine["trace.skipped_lanes"] |= lanes
        counter = e.machine["skipping.counts"] + e.op["pc"] * 8
        e.atomically("add", counter, lanes.call("ctpop"))
        return e.temporary(e.number(0).spread(-(-max(self.size, room) // 8)))

    def locate_for_all(self, address: Value, span: int) -> tuple[Value, Value]:
        """The host address of `span` bytes that all lanes share, and whether they are valid."""
        buffer = self.buffer_around(address)
        return buffer.host_address(address), buffer.holds(address, self.size, span)

    def buffer_around(self, address: Value, lane: Value | None = None) -> Bounds:
        """The buffer that an address lies in. Without a lane, a stack counts as empty."""
        extent, offset = self._find(address, lane)
        return Bounds(address - offset, extent)

    def is_shared(self, address: Value) -> Value:
        if self.space is Space.GENERIC:
            return address - address_map.SHARED_START < address_map.WINDOW_BYTES
        return self.e.number(self.space is Space.SHARED, Type.PRED)

    def is_local(self, address: Value) -> Value:
        if self.space is Space.GENERIC:
            return address - address_map.LOCAL_START < address_map.WINDOW_BYTES
        return self.e.number(self.space in PER_THREAD, Type.PRED)

    def _find(self, address: Value, lane: Value | None) -> tuple[_Extent, Value]:
        """What the address must lie in, and its offset there."""
        offset = address
        if self.space is Space.SHARED:
            extent = self._shared
        elif self.space in PER_THREAD:
            extent = self.stack(lane)
        else:
            offset = address & address_map.WINDOW_BYTES - 1
            extent = self._region(address)
            if self.space is Space.GENERIC:
                extent = _pick(self.is_shared(address), self._shared, extent)
                extent = _pick(self.is_local(address), self.stack(lane), extent)
        return extent, offset

    def _region(self, address: Value) -> _Extent:
        region = used_region(self.e, address, self.is_write)
        return _Extent(region["host_address"], region["writable_size" if self.is_write else "size"])

    def stack(self, lane: Value | None) -> _Extent:
        if lane is None:
            return _Extent(self.e.number(0), self.e.number(0))
        thread = self.e.load(self._thread_numbers + lane * 4, Type.U32).to(Type.U64)
        return _Extent(self._stacks.host_address + thread * self._stacks.size, self._stacks.size)


def used_region(e: Emitter, address: Value, is_write: bool = False) -> Record:
    """The one that holds the address, marked with what the instruction does to it."""
    region = _region_around(e, address)
    for mark in ["was_read"] * (e.opcode != "st") + ["was_written"] * is_write:
        with e.when(region[mark].equals(0), likely=False):  # threads share its cache line
            region[mark] = True
    return region


def marked_buffer(e: Emitter, address: Value, is_write: bool) -> Bounds:
    """For a load or store that may never run: the buffer is empty until it has that one's mark."""
    region = _region_around(e, address)
    mark, size = ("was_written", "writable_size") if is_write else ("was_read", "size")
    extent = _Extent(region["host_address"], region[mark].differs(0).select(region[size], 0))
    return Bounds(address & -address_map.WINDOW_BYTES, extent)


def _region_around(e: Emitter, address: Value) -> Record:
    window = address - address_map.START >> address_map.WINDOW_BITS
    window = (window < address_map.WINDOW_COUNT).select(window, 0)
    return e.machine.element("regions", Region, window)


def event_row(e: Emitter, row: int) -> Value:
    """The host address of one of the rows, a word per lane, that go with this event."""
    return e.machine["trace.addresses"] + (e.machine["trace.next_row"] + row * e.width) * 8


def _pick(condition: Value, first: _Extent, second: _Extent) -> _Extent:
    return _Extent(*(condition.select(*pair) for pair in zip(first, second, strict=True)))
