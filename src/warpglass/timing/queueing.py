"""The two shapes that every contended resource takes."""

from warpglass.native.compiled import compiled
from warpglass.native.structs import F64, I64, Array, Struct, allocate

NEVER = 2**62
_MIXER = 0x2545F4914F6CDD1D


class Server(Struct):
    """Does one thing at a time: a pipe, a port, a DRAM channel."""

    free_at: F64
    busy: F64
    """The cycles of all the work that it has accepted."""


class Slots(Struct):
    """Holds a limited number of things, each in turn taking the place of the oldest."""

    free_at: Array[F64]
    count: I64
    oldest: I64


def new_slots(count: int) -> Slots:
    """Spare words keep it off the host's cache lines of another core's."""
    return Slots(free_at=allocate(F64, count + 8), count=count)


@compiled
def reserve(server: Server, arrival: float, duration: float) -> float:
    """When the work starts."""
    start = max(arrival, server.free_at)
    server.free_at = start + duration
    server.busy += duration
    return start


@compiled
def next_free(slots: Slots) -> float:
    return slots.free_at[slots.oldest]


@compiled
def occupy(slots: Slots, until: float) -> None:
    slots.free_at[slots.oldest] = until
    slots.oldest = slots.oldest + 1 if slots.oldest + 1 < slots.count else 0


@compiled
def scatter(number: int, count: int) -> int:
    """Which of `count` places something goes to, as an address hash would send it.

    Each run of `count` numbers covers every place once, but from a different start, so that
    neither a contiguous range nor a stride piles up anywhere.
    """
    mixed = number // count * _MIXER >> 24 & 0xFFFFFFFF
    return (number + ((mixed ^ mixed >> 15) * _MIXER >> 33 & 0x7FFFFFFF)) % count


@compiled
def fold(number: int, count: int) -> int:
    """A simpler hash than `scatter`, as is used where time is short: groups of bits, xor-ed."""
    number ^= number >> 16
    number ^= number >> 8
    number ^= number >> 4
    return (number ^ number >> 2) % count
