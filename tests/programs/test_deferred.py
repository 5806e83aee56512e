"""Repeated calls get no answer, and nothing shows it but the count of messages."""

import pytest

from warpglass.hosts.cuda_runtime.running import Runtime
from warpglass.hosts.process.deferred import DeferredCalls


@pytest.fixture
def both_ways(warpglass, monkeypatch):
    """Gives the outcome, and how many messages were spared."""
    messages, hear = [], Runtime.hear
    monkeypatch.setattr(Runtime, "hear", lambda *each: messages.append(None) or hear(*each))

    def run(name):
        line = f"run deferred.cu --build-options=-lcuda -- {name}"
        deferring, count = warpglass(line), len(messages)
        monkeypatch.setattr(DeferredCalls, "note", lambda *_: None)
        answering = warpglass(line)
        assert (deferring.status, deferring.out) == (answering.status, answering.out)
        assert deferring.data == answering.data
        spared = len(messages) - 2 * count
        assert spared > 0
        return deferring, spared

    return run


def test_a_loop_of_launches_sends_a_message_only_when_the_queue_is_full(both_ways):
    outcome, spared = both_ways("many")
    assert (outcome.status, outcome.out) == (0, "done\n")
    assert spared > 1980


@pytest.mark.parametrize(
    "name",
    "in_order no_longer_valid error_stays captured managed pinned registered threads forked "
    "exported helped sleeping driver".split(),
)
def test_a_program_sees_what_it_expects(both_ways, name):
    assert both_ways(name)[0].out == "done\n"


@pytest.mark.parametrize("then", ["wait", "memset", "record", "exit", "kill", "exec", "crash"])
def test_a_fault_shows_in_the_next_call_and_is_reported_however_the_program_ends(both_ways, then):
    outcome, _ = both_ways(f"fault_then_{then}")
    assert outcome.status == {"kill": 137, "crash": 139}.get(then, 0)
    assert outcome.out == "done\n" * (then in ("wait", "memset", "record"))
    assert outcome.found[0] == ("out-of-bounds", "kernel")
    assert (("host-crash", "crash") in outcome.found) == (then == "crash")
    assert "In the launch of add at deferred.cu:34." in outcome.message("kernel")


def test_a_kernels_text_keeps_its_place(both_ways):
    lines = both_ways("printing")[0].out.splitlines()
    assert lines[:-1] == [f"{side} {turn}" for turn in range(8) for side in ("device", "host")]


def test_a_program_that_is_stopped_keeps_its_output(both_ways):
    outcome, _ = both_ways("deadlocked")
    assert (outcome.status, outcome.out) == (1, "so far\n")
    assert [kind for kind, _ in outcome.found] == ["deadlock"]


def test_two_looks_at_a_clock_around_a_launch_are_still_warned_of(both_ways):
    assert "measures how long simulating takes" in both_ways("timed")[0].err
