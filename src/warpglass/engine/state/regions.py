"""The buffers that a launch can reach, and the log of what it has overwritten in them."""

from warpglass.native.structs import I64, U8, Array, Bool, Struct


class Region(Struct):
    """The buffer at the start of one window of the address map."""

    host_address: I64
    size: I64
    writable_size: I64
    was_read: Bool
    was_written: Bool
    """By an instruction, since the driver last looked."""


class SavedPage(Struct):
    host_address: I64
    size: I64


class UndoLog(Struct):
    count: I64
    """Of its `pages`. It comes first, so that the record's address serves to add to it."""
    is_on: Bool
    is_rolled_back: Bool
    regions: Array[Region]
    """The buffers that it covers, by window."""
    first_pages: Array[I64]
    """By window: the number of its buffer's first page."""
    savers: Array[I64]
    """By page: how many host threads have come to save it. Negative once it is saved."""
    pages: Array[SavedPage]
    contents: Array[U8]
