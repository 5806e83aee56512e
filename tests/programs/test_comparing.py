"""`compare` of whole programs and their saved profiles."""

import json

import pytest
from stored_formats import assert_keeps_members


@pytest.fixture
def saved(warpglass, tmp_path):
    def save(words):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        path.write_text(json.dumps(warpglass(f"profile {words}").data))
        return path

    return save


def test_the_gate_has_no_noise_and_names_the_kernel_that_slowed(warpglass, saved):
    before = saved("pipeline.cu --set dram.latency_cycles=900 -- mixed 1")
    same = warpglass(f"compare {before} pipeline.cu --fail-if-slower 0% -- mixed 1")
    assert same.status == 0 and "started" not in same.out
    assert len({each["seconds"] for each in same.data["profiles"]}) == 1

    slower = warpglass(f"compare {before} pipeline.cu --fail-if-slower 1% -- mixed 32")
    assert_keeps_members("program-compare.json", json.dumps(slower.data))
    entry = slower.data["profiles"][1]
    assert (slower.status, entry["too_slow"]) == (1, True)
    assert entry["changes"] == ["arguments: mixed 1 -> mixed 32"]
    assert any(
        "scattered: global_load_transactions rose from 32 to 256" in r for r in entry["reasons"]
    )


def test_a_name_narrows_both_sides_and_leaves_the_caches_as_they_were(warpglass, saved):
    before = saved("pipeline.cu -- mixed 1")
    outcome = warpglass(f"compare {before} pipeline.cu -k packed --fail-if-slower 0% -- mixed 1")
    assert outcome.status == 0
    assert [each["timed_count"] for each in outcome.data["profiles"]] == [3, 3]


def test_devices_are_compared_and_slower_copies_fail_the_gate(warpglass):
    flags = "--set links.pageable_gb_per_s=8,4 --fail-if-slower 50%"
    outcome = warpglass(f"compare pipeline.cu {flags} -- pageable")
    fast, slow = outcome.data["profiles"]
    assert (outcome.status, fast["kernel_seconds"]) == (1, slow["kernel_seconds"])
    assert slow["transfer_seconds"] - fast["transfer_seconds"] == pytest.approx((5 << 20) / 8e9)


def test_a_command_is_held_against_a_saved_profile_on_as_many_gpus(warpglass, saved, tmp_path):
    before = saved("--gpus 2 pipeline.cu -- two_gpus")
    assert warpglass(f"run -- nvcc pipeline.cu -o {tmp_path}/app").status == 0
    for words in f"-- {tmp_path}/app two_gpus", f"{tmp_path}/app -- two_gpus":
        outcome = warpglass(f"compare --fail-if-slower 0% {before} {words}")
        assert (outcome.status, outcome.data["profiles"][1]["launch_count"]) == (0, 2)


def test_a_program_that_fails_early_is_not_faster(warpglass, saved):
    before = saved("pipeline.cu -- tiny 3")
    outcome = warpglass(f"compare {before} pipeline.cu --fail-if-slower 5% -- fails")
    assert outcome.status == 1 and "proves nothing" in outcome.err


def test_what_cannot_be_judged_is_refused(warpglass, saved):
    whole, part = saved("pipeline.cu -- tiny 3"), saved("--launch-count 1 pipeline.cu -- tiny 3")
    for line, message in {
        f"{whole} {part} --fail-if-slower 5%": "different choices",
        f"{whole} pipeline.cu --launch-count 1 -- tiny": "as the saved profile was",
        f"{whole} ../../api/profiles/format-1.json": "is of one kernel",
        f"{whole} example:saxpy": "is of one kernel",
        f"{whole} {whole} --device t4": "take no launch",
        f"{whole} pipeline.cu -- crumbs": "no timed launch",
    }.items():
        outcome = warpglass(f"compare {line}")
        assert (outcome.status, message in outcome.err) == (2, True), line
