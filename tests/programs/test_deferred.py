"""Repeated calls get no answer, and nothing shows it but the count of messages."""

import math

import pytest

from warpglass.driver.observer import Observer
from warpglass.engine import supervision
from warpglass.hosts.cuda_runtime import running
from warpglass.hosts.cuda_runtime.program import Program
from warpglass.hosts.cuda_runtime.running import Runtime
from warpglass.hosts.process import deferred
from warpglass.hosts.process.deferred import DeferredCalls

RUN = "run deferred.cu --build-options=-lcuda"


@pytest.fixture(params=[0, math.inf], ids=["at once", "never"])
def unasked(request, monkeypatch):
    """When a queue is run without a call."""
    monkeypatch.setattr(deferred, "_LONGEST_WAIT_SECONDS", request.param)


@pytest.fixture
def files(monkeypatch, tmp_path):
    """The program makes the first when it has launched, and waits for a finding to make the second."""
    launched, found, report = tmp_path / "launched", tmp_path / "found", Observer.report
    monkeypatch.setenv("LAUNCHED", str(launched))
    monkeypatch.setenv("FOUND", str(found))
    monkeypatch.setattr(Observer, "report", lambda *each: found.touch() or report(*each))
    return launched, found


@pytest.fixture
def both_ways(warpglass, monkeypatch):
    """Gives the outcome, and how many messages were spared."""
    messages, hear = [], Runtime.hear
    monkeypatch.setattr(Runtime, "hear", lambda *each: messages.append(None) or hear(*each))

    def run(name):
        line = f"{RUN} -- {name}"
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
    "exported helped sleeping driver bare_children".split(),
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
    assert "In the launch of add at deferred.cu:35." in outcome.message("kernel")


@pytest.mark.parametrize("end", ["exit", "exec"])
def test_launches_of_many_slices_outlast_their_process(warpglass, monkeypatch, unasked, end):
    monkeypatch.setattr(supervision, "_INSTRUCTIONS_PER_SLICE", 100)
    monkeypatch.setattr(running, "_SECONDS_AFTER_THE_END", math.inf)
    outcome = warpglass(f"{RUN} -- long_then_{end}")
    assert (outcome.status, outcome.found) == (0, [("out-of-bounds", "kernel")])


def test_last_launches_that_are_cut_short_are_warned_of(warpglass, monkeypatch, unasked):
    monkeypatch.setattr(running, "_SECONDS_AFTER_THE_END", 0.05)
    outcome = warpglass(f"{RUN} -- endless_then_exit")
    assert (outcome.status, outcome.found) == (0, [("incomplete", None)])


def test_a_limit_that_is_met_after_the_end_sets_the_status(warpglass, monkeypatch):
    monkeypatch.setattr(Runtime, "attend", lambda _: None)  # as after the very last message
    outcome = warpglass(f"{RUN} --max-instructions 1000 -- long_then_exit")
    assert (outcome.status, outcome.found[0][0]) == (1, "max-instructions")


def test_a_fault_is_reported_while_the_host_idles_and_its_next_call_returns_it(warpglass, files):
    outcome = warpglass(f"{RUN} --timeout 60 -- fault_then_idle")
    assert (outcome.out, outcome.found) == ("done\n", [("out-of-bounds", "kernel")])


def test_a_program_that_is_stopped_while_it_idles_keeps_its_output(warpglass, monkeypatch, files):
    monkeypatch.setattr(running, "_SECONDS_FOR_A_LAST_CALL", 60)
    outcome = warpglass(f"{RUN} --timeout 60 --max-instructions 1000 -- long_then_idle")
    assert (outcome.status, outcome.out) == (1, "so far\n")


@pytest.mark.parametrize(("is_ctrl_c", "status"), [(False, 1), (True, 130)])
def test_the_queue_is_run_when_we_end_the_program(warpglass, monkeypatch, files, is_ctrl_c, status):
    def is_overdue(*_):
        if files[0].exists() and is_ctrl_c:
            raise KeyboardInterrupt
        return files[0].exists()

    monkeypatch.setattr(deferred, "_LONGEST_WAIT_SECONDS", math.inf)
    monkeypatch.setattr(running, "_SECONDS_AFTER_CTRL_C", math.inf)
    monkeypatch.setattr(Program, "is_overdue", is_overdue)
    outcome = warpglass(f"{RUN} --timeout 60 -- fault_then_idle")
    assert outcome.status == status
    assert "deferred.cu:20: error: thread (0, 0, 0)" in outcome.err


def test_each_call_runs_once_though_the_queue_grows_while_it_is_run(warpglass, unasked):
    assert warpglass(f"{RUN} -- dawdling").out == "done\n"


def test_a_kernels_text_keeps_its_place(both_ways):
    lines = both_ways("printing")[0].out.splitlines()
    assert lines[:-1] == [f"{side} {turn}" for turn in range(8) for side in ("device", "host")]


def test_a_program_that_is_stopped_keeps_its_output(both_ways):
    outcome, _ = both_ways("deadlocked")
    assert (outcome.status, outcome.out) == (1, "so far\n")
    assert [kind for kind, _ in outcome.found] == ["deadlock"]


def test_two_looks_at_a_clock_around_a_launch_are_still_warned_of(both_ways, unasked):
    assert "how long simulating takes" in both_ways("timed")[0].err
