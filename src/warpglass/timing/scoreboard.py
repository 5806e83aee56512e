"""A warp's scoreboard: when each register's pending result arrives, and from where."""

from warpglass.native.compiled import compiled
from warpglass.native.structs import I32, I64, Array, Struct

# Entries that belong to no register
ALWAYS_READY = 0
LAST_LONG_LOAD = 1
LAST_SHORT_LOAD = 2
FIRST_FREE_ENTRY = 3


class Entry(Struct):
    ready_at: I64
    producer: I32
    stall: I32
    """What waiting for it is called."""


class Dependences(Struct):
    """An instruction's entries: first those that it writes, then those that it reads."""

    entries: Array[I32]
    write_count: I32
    count: I32


@compiled
def last_to_arrive(board: Array[Entry], dependences: Dependences) -> Entry:
    return _latest(board, dependences, 0)


@compiled
def last_operand(board: Array[Entry], dependences: Dependences) -> Entry:
    return _latest(board, dependences, dependences.write_count)


@compiled
def _latest(board: Array[Entry], dependences: Dependences, first: int) -> Entry:
    latest, ready_at = ALWAYS_READY, 0
    for index in range(first, dependences.count):
        entry = dependences.entries[index]
        latest = entry if board[entry].ready_at > ready_at else latest
        ready_at = max(ready_at, board[entry].ready_at)
    return board[latest]


@compiled
def expect(
    board: Array[Entry], dependences: Dependences, ready_at: int, pc: int, stall: int
) -> None:
    for index in range(dependences.write_count):
        entry = board[dependences.entries[index]]
        entry.ready_at, entry.producer, entry.stall = ready_at, pc, stall


@compiled
def revise(board: Array[Entry], dependences: Dependences, expected: int, ready_at: int) -> None:
    """The results that are still `expected` then, and have not been written over."""
    for index in range(dependences.write_count):
        entry = board[dependences.entries[index]]
        if entry.ready_at == expected:
            entry.ready_at = ready_at
