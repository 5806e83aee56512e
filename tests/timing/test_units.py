"""Single units, run as plain Python, to the cycle."""

import random

from warpglass.timing.cache import arrival_of, fill, find_or_make, new_caches
from warpglass.timing.queueing import Server, new_slots, next_free, occupy, reserve, scatter
from warpglass.timing.scheduler import (
    NO_SLOT,
    SLOTS,
    Scheduler,
    choose,
    hold_and_plan,
    hold_until,
    mark_issued,
    pick,
    put_off,
    seat,
    set_next_turn,
)


def test_server_queues_work_in_order():
    server = Server()
    assert [reserve(server, arrival, 4) for arrival in (10, 11, 30)] == [10, 14, 30]
    assert server.busy == 12


def test_slots_free_up_in_the_order_that_they_were_taken():
    slots, free = new_slots(2), []
    for until in (50, 70, 90):
        occupy(slots, until)
        free.append(next_free(slots))
    assert free == [0, 50, 70]


def test_scatter_spreads_ranges_exactly_and_strides_well():
    assert sorted(scatter(number, 40) for number in range(400, 440)) == list(range(40))
    assert len({scatter(40 * number, 40) for number in range(400)}) == 40


def test_cache_replaces_the_least_recently_used_and_reports_dirty_sectors():
    (cache,) = new_caches(1, size=256, line_bytes=128, ways=2)
    fill(find_or_make(cache, 1), 0b0001, 100)
    fill(find_or_make(cache, 2), 0b0110, 200)
    find_or_make(cache, 2).dirty = 0b0010
    fill(find_or_make(cache, 1), 0b1000, 300)
    assert find_or_make(cache, 3).valid == 0
    assert (cache.evicted_line, cache.evicted_sectors) == (2, 0b0010)
    line = find_or_make(cache, 1)
    assert (line.valid, arrival_of(line, 0b0001), arrival_of(line, 0b1001)) == (0b1001, 100, 300)


def test_round_robin_takes_the_next_warp_and_wraps():
    assert pick(Scheduler(last_issued=2), 0b10101) == 4
    assert pick(Scheduler(last_issued=4), 0b10101) == 0


def test_greedy_stays_with_its_warp_then_takes_the_oldest():
    scheduler = Scheduler(is_greedy=True, last_issued=2)
    for slot, age in enumerate([9, 1, 8, 3]):
        seat(scheduler, slot, warp=slot, age=age)
    assert pick(scheduler, 0b1111) == 2
    assert pick(scheduler, 0b1001) == 3
    assert pick(scheduler, 0b1011) == 1
    seat(scheduler, 1, warp=4, age=10)
    assert (pick(scheduler, 0b1011), pick(scheduler, 0b0011)) == (3, 0)


def test_a_warp_whose_pipe_is_busy_is_passed_over_and_sets_the_next_turn():
    scheduler = Scheduler(last_issued=63)
    for slot, ready_at, pipe in (0, 5, 0), (17, 7, 1), (63, 40, 1):
        hold_until(scheduler, slot, ready_at, pipe, ready_at)
    scheduler.pipes[0].free_at = 30
    put_off(scheduler, 0, since=6)
    assert choose(scheduler, 7) == 17
    mark_issued(scheduler, 17)
    assert choose(scheduler, 8) == NO_SLOT
    set_next_turn(scheduler, 8, until=100)
    assert (scheduler.next_turn, scheduler.throttled[0]) == (30, 24)
    scheduler.pipes[0].free_at = 50
    put_off(scheduler, 0, since=20)
    set_next_turn(scheduler, 30, until=100)
    assert (scheduler.next_turn, scheduler.throttled[0]) == (40, 44)


def test_a_planned_choice_is_the_one_that_a_search_at_that_cycle_makes():
    rng = random.Random(0)
    for _ in range(200):
        scheduler = Scheduler(is_greedy=True, plans_ahead=True, busy_until=10)
        *others, last = slots = rng.sample(range(SLOTS), rng.randint(1, 20))
        for slot, age in zip(slots, rng.sample(range(1000), len(slots)), strict=True):
            seat(scheduler, slot, warp=slot, age=age)
        for slot in others:
            hold_until(scheduler, slot, rng.randint(5, 20), 0, 0)
        scheduler.last_issued = last
        hold_and_plan(scheduler, last, rng.randint(10, 14), 0, 0)
        planned, turn, scheduler.choice = scheduler.choice, scheduler.next_turn, NO_SLOT
        assert turn == max(min(scheduler.ready_at[slot] for slot in slots), 10)
        assert planned == choose(scheduler, turn)
