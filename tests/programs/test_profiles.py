import gc
import io
import json
import signal
import sys
import tracemalloc
from pathlib import Path

import pytest
from stored_formats import assert_keeps_members

import warpglass as wg
from warpglass.cli import main
from warpglass.timing import timed_run

MEBIBYTE = 1 << 20
PROGRAMS = Path(__file__).parent / "sources"


def times(outcome):
    return list(map(float, outcome.out.split()[:-1]))


@pytest.mark.parametrize("flag", ["", "--sample"])
def test_events_give_the_predicted_times(warpglass, flag):
    outcome = warpglass(f"profile {flag} calls.cu --set dram.host_link_gb_per_s=10 -- events")
    assert outcome.status == 0  # so every block was computed
    copy, cold, warm, both_ways, in_turn = times(outcome)
    a100 = wg.device("a100")
    start = a100["chip.launch_cycles"] / a100["chip.clock_mhz"] / 1e6
    assert copy == pytest.approx(start + MEBIBYTE / 10e9)
    assert (both_ways, in_turn) == pytest.approx((start + copy, 2 * copy))
    assert [cold, warm] == pytest.approx([each["seconds"] for each in outcome.data["launches"]])
    assert "predicts nothing" not in outcome.err


def test_a_profile_lists_launches_and_details_the_costliest(warpglass, tmp_path):
    outcome = warpglass("profile calls.cu -- events")
    assert_keeps_members("program-profile.json", json.dumps(outcome.data))
    cold, warm = outcome.data["launches"]
    assert (cold["kernel"], cold["grid"], cold["block"]) == (
        "stream_through",
        [256, 1, 1],
        [256, 1, 1],
    )
    assert cold["location"]["line"] + 1 == warm["location"]["line"]
    assert [each["metrics"]["dram_read_bytes"] for each in (cold, warm)] == [MEBIBYTE, 0]
    assert outcome.data["transfers"]["to_device"]["bytes"] == 3 * MEBIBYTE

    (tmp_path / "costliest.json").write_text(json.dumps(outcome.data["costliest"]))
    assert wg.Profile.load(tmp_path / "costliest.json").cycles == cold["cycles"]
    for launch in cold, warm:
        assert f"stream_through  calls.cu:{launch['location']['line']}" in outcome.err
    assert "stream_through: launch 1, the longest of its 2 launches" in outcome.err
    assert "out[i] = in[i];" in outcome.err


def test_a_long_list_of_launches_is_summed(warpglass):
    outcome = warpglass("profile calls.cu -- many_launches")
    assert len(outcome.data["launches"]) == 70
    assert outcome.err.count("70  add ") == 1


def test_a_plain_run_says_once_that_its_times_are_no_prediction(warpglass):
    assert warpglass("run calls.cu -- events").err.count("predicts nothing") == 1


def test_a_checks_json_keeps_its_members(warpglass):
    outcome = warpglass("check pipeline.cu -- fails")
    assert_keeps_members("program-check.json", json.dumps(outcome.data))


def test_json_on_standard_output_stands_alone(warpglass):
    outcome = warpglass("run calls.cu --json - -- printing")
    assert json.loads(outcome.out) == {
        "format": 1,
        "program": "calls.cu",
        "device": "a100",
        "status": 0,
        "reused_launches": 0,
        "findings": [],
    }
    assert "kernel 1" in outcome.err


def test_a_launch_that_cannot_be_sampled_is_timed_whole(warpglass):
    outcome = warpglass("profile --sample relay.cu")
    assert (outcome.status, outcome.out) == (0, "40\n")
    assert not outcome.data["launches"][0]["sampled"]


def test_an_estimate_that_missed_a_warm_l2_claims_no_bound(warpglass, tmp_path):
    full, sampled = (warpglass(f"profile {flag} warm.cu") for flag in ("", "--sample"))
    warm, cold = (each.data["launches"][1] for each in (full, sampled))
    assert cold["cycles"] > 1.1 * warm["cycles"]
    assert "No bound is known" in " ".join(sampled.err.split())
    assert (warm["spread"], cold["spread"]) == (0, None)
    assert "±?" in sampled.err and "±" not in full.err

    (saved := tmp_path / "saved.json").write_text(json.dumps(sampled.data))
    for condition in "seconds<1", "program.gpu_seconds<1", "program.launches<9":
        verdict = warpglass(f"report {saved} --require {condition}", json=False).err
        assert ("estimated, with no known bound" in verdict) == ("seconds" in condition)
    compared = warpglass(f"compare {saved} {saved} --fail-if-slower 5%")
    assert [each["spread"] for each in compared.data["profiles"]] == [None, None]
    assert "estimated, with no known bound" in compared.err and "judges estimates" in compared.err


def test_a_report_says_whether_its_launch_found_l2_warm(warpglass):
    assert "which start cold" in " ".join(warpglass("profile calls.cu -- events").err.split())
    both = " ".join(warpglass("profile calls.cu -- growing").err.split())
    assert both.count("L2 starts as earlier launches left it") == both.count("start cold") == 1


def test_memory_does_not_grow_with_the_launches(warpglass):
    def peak(scenario):
        tracemalloc.start()
        try:
            assert warpglass(f"profile calls.cu -- {scenario}").status == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak("many_launches") < peak("growing") + 4 * MEBIBYTE


@pytest.mark.parametrize("failure", [MemoryError, ZeroDivisionError])
@pytest.mark.parametrize("words", ["calls.cu -- growing", "example:saxpy"])
def test_our_own_failure_is_status_2_and_in_the_json(failure, words, monkeypatch, tmp_path):
    def fail(*args):
        raise failure

    monkeypatch.chdir(PROGRAMS)
    monkeypatch.setattr(timed_run.run, "prepare", fail)
    monkeypatch.setattr(signal, "signal", lambda *args: None)  # `main` takes the process over
    monkeypatch.setattr(gc, "set_threshold", lambda *args: None)
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    path = tmp_path / "result.json"
    monkeypatch.setattr(sys, "argv", ["warpglass", "profile", "--json", str(path), *words.split()])
    with pytest.raises(SystemExit) as stop:
        main()
    data = json.loads(path.read_text())
    assert stop.value.code == data["status"] == 2
    assert ("too little memory" if failure is MemoryError else "ZeroDivisionError") in data["error"]
