"""A warp scheduler: which of its warps issues next. Sets of warps are masks over its slots.

A warp is ready once its operands are, and eligible once its pipe is open too. Closing a pipe puts
off all the warps that want it, so a turn compares one row of times and tries no warp in vain.
"""

from typing import Annotated

from warpglass.lowering.costs import Pipe
from warpglass.native.compiled import compiled, compiled_inline
from warpglass.native.primitives import DELAY_SHIFT, LONGEST_DELAY, count_bits, lowest_bit
from warpglass.native.rows import least_among, least_delay_among, raise_among, slots_up_to
from warpglass.native.structs import F64, I32, I64, Array, Bool, Inline, Struct, address_of
from warpglass.timing.queueing import NEVER, Server

SLOTS = 64
NO_SLOT = -1


class Slot(Struct):
    """A place for one warp."""

    warp: I32
    pipe: I32
    """That its next instruction needs."""


class Scheduler(Struct):
    eligible_at: Annotated[Array[I64], Inline(SLOTS)]
    throttled: Annotated[Array[I64], Inline(SLOTS)]
    """The cycles for which only its pipe has kept a ready warp from issuing."""
    ranks: Annotated[Array[I64], Inline(SLOTS)]
    """The oldest warp's is the least. Each ends in its slot's number."""
    ready_at: Annotated[Array[I64], Inline(SLOTS)]
    vacated_at: Annotated[Array[I64], Inline(SLOTS)]

    next_turn: I64
    """Nothing can issue before this."""
    choice: I64
    """The slot that issues then, if that is known."""
    busy_until: I64
    issued: F64
    """The cycles of issue that it has used."""
    last_issued: I64
    is_greedy: Bool
    """Stay with one warp until it stalls, then take the oldest. Otherwise go round in turn."""
    plans_ahead: Bool
    """It is greedy, issues once in a turn, and has no clauses."""

    holding: I64
    """Warps whose next instruction is known."""
    ready: I64
    """Those of them that a core with a window has seen to be ready."""
    recent: I64
    likely: I64
    """For prefetching: those that issued in the last window, and those that may in the next."""
    in_clause: I64
    """Warps inside an arithmetic clause."""
    entering_clause: I64
    most_in_clause: I64
    free_slots: I64
    """Hardware threads that hold no warp."""
    padding: I64
    """To a whole number of the host's cache lines, which the rows should not straddle."""

    wanting: Annotated[Array[I64], Inline(len(Pipe))]
    """By pipe: the held warps that need it."""
    pipes: Annotated[Array[Server], Inline(len(Pipe))]
    """For the core's queues, copies of their entrances."""
    slots: Annotated[Array[Slot], Inline(SLOTS)]


@compiled
def seat(scheduler: Scheduler, slot: int, warp: int, age: int) -> None:
    """The least `age` is the oldest."""
    scheduler.slots[slot].warp, scheduler.ranks[slot] = warp, (age + 1) * SLOTS + slot


@compiled_inline
def hold_until(scheduler: Scheduler, slot: int, ready_at: int, pipe: int, idle_from: int) -> None:
    """Its wait for the pipe counts from `idle_from`."""
    opens_at = int(scheduler.pipes[pipe].free_at)
    scheduler.ready_at[slot], scheduler.eligible_at[slot] = ready_at, max(ready_at, opens_at)
    scheduler.throttled[slot], scheduler.slots[slot].pipe = max(opens_at - idle_from, 0), pipe
    scheduler.holding |= 1 << slot
    scheduler.wanting[pipe] |= 1 << slot
    scheduler.next_turn = min(scheduler.next_turn, max(ready_at, scheduler.busy_until))
    scheduler.choice = NO_SLOT


@compiled_inline
def hold_and_plan(
    scheduler: Scheduler, slot: int, ready_at: int, pipe: int, idle_from: int
) -> None:
    """Holds the warp that has just issued, and makes the next choice if it can.

    The others are compared first, so that the host can do that while it is still finding out when
    this one is ready.
    """
    times, ranks = address_of(scheduler.eligible_at), address_of(scheduler.ranks)
    free_at, others = scheduler.busy_until, scheduler.holding if scheduler.plans_ahead else 0
    best = least_delay_among(times, ranks, others, free_at)
    hold_until(scheduler, slot, ready_at, pipe, idle_from)
    if scheduler.plans_ahead:
        delay = min(max(scheduler.eligible_at[slot] - free_at, 0), LONGEST_DELAY)
        best = min(best, delay << DELAY_SHIFT | slot)
        scheduler.choice, scheduler.next_turn = best & SLOTS - 1, free_at + (best >> DELAY_SHIFT)


@compiled_inline
def put_off(scheduler: Scheduler, pipe: int, since: int) -> None:
    """The warps that want a pipe that has just closed. Their wait counts from `since`."""
    scheduler.choice = NO_SLOT
    times, waits = address_of(scheduler.eligible_at), address_of(scheduler.throttled)
    raise_among(times, waits, scheduler.wanting[pipe], since, int(scheduler.pipes[pipe].free_at))


@compiled_inline
def admitted(scheduler: Scheduler) -> int:
    """The held warps, less those that wait for a seat in a clause."""
    if scheduler.entering_clause and count_bits(scheduler.in_clause) >= scheduler.most_in_clause:
        return scheduler.holding & ~scheduler.entering_clause
    return scheduler.holding


@compiled_inline
def choose(scheduler: Scheduler, now: int) -> int:
    if scheduler.choice != NO_SLOT:
        return scheduler.choice
    eligible = slots_up_to(address_of(scheduler.eligible_at), admitted(scheduler), now)
    return pick(scheduler, eligible) if eligible else NO_SLOT


@compiled_inline
def ready_by(scheduler: Scheduler, cycle: int) -> int:
    return slots_up_to(address_of(scheduler.ready_at), scheduler.holding, cycle)


@compiled_inline
def first_eligible_at(scheduler: Scheduler, slots: int) -> int:
    return min(least_among(address_of(scheduler.eligible_at), slots), NEVER)


@compiled_inline
def first_ready_at(scheduler: Scheduler, slots: int) -> int:
    return min(least_among(address_of(scheduler.ready_at), slots), NEVER)


@compiled_inline
def mark_issued(scheduler: Scheduler, slot: int) -> None:
    scheduler.last_issued, scheduler.choice = slot, NO_SLOT
    scheduler.recent |= 1 << slot
    scheduler.holding &= ~(1 << slot)
    scheduler.wanting[scheduler.slots[slot].pipe] &= ~(1 << slot)
    if scheduler.entering_clause:
        scheduler.in_clause |= scheduler.entering_clause & 1 << slot
        scheduler.entering_clause &= ~(1 << slot)


@compiled_inline
def pick(scheduler: Scheduler, eligible: int) -> int:
    last = scheduler.last_issued
    if not scheduler.is_greedy:
        later = eligible & -2 << last
        return lowest_bit(later if later else eligible)
    oldest = least_among(address_of(scheduler.ranks), eligible) & SLOTS - 1
    return last if eligible >> last & 1 else oldest


@compiled_inline
def set_next_turn(scheduler: Scheduler, looked_in_vain: int, until: int) -> None:
    """After a turn in a window that lasts `until` then.

    Beyond that, a warp's becoming ready counts as a turn, since any event starts a window.
    `looked_in_vain` is the time of this turn if it found no more to issue, and otherwise -1.
    """
    free_at = scheduler.busy_until
    if scheduler.choice == NO_SLOT:
        scheduler.next_turn = max(first_eligible_at(scheduler, admitted(scheduler)), free_at)
    if scheduler.next_turn >= until:
        ready = ready_by(scheduler, looked_in_vain if free_at >= until else until - 1)
        first = first_ready_at(scheduler, scheduler.holding & ~ready)
        first = min(first, first_eligible_at(scheduler, ready & admitted(scheduler)))
        scheduler.next_turn, scheduler.choice = max(first, free_at), NO_SLOT
