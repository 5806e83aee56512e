"""`warpglass compare`."""

import json
from pathlib import Path

import pytest
from sweeping import SOURCE

LAUNCH = "--grid 4 --block 256 1024 zeros:8192 zeros:1024"
TILED = "example:transpose_tiled example:transpose_padded"
TILED += " --grid 8x8 256 zeros:256x256 zeros:256x256"


@pytest.fixture
def saved(warpglass):
    """Writes a profile, or a copy of it with another time or origin."""
    Path("gather.cu").write_text(SOURCE)
    assert warpglass(f"profile gather.cu -DSTRIDE=1 {LAUNCH} --device t4 --json base.json")[0] == 0

    def copy(name, times=1.0, **origin):
        profile = json.loads(Path("base.json").read_text())
        profile["seconds"] *= times
        profile["origin"] |= origin
        Path(name).write_text(json.dumps(profile))

    return copy


def flowing(text):
    return " ".join(text.split())


def test_two_versions_with_what_changed_and_why(warpglass):
    status, out, err = warpglass(f"compare {TILED}")
    assert (status, "warning" in err) == (0, False)
    for sentence in (
        "A transpose_tiled on a100 limit: ",
        "B transpose_padded on a100 limit: ",
        "shared_load_passes 65,536 2,048",
        "times as fast as A",
        "shared memory: 4,096 bytes -> 4,224 bytes",
        "shared_load_passes fell from 65,536 to 2,048; most were at transpose.cu:34",
    ):
        assert sentence in flowing(out)
    assert "global_store_transactions" not in out


def test_devices_macros_and_keys_multiply(warpglass, saved):
    flags = "--device t4,hd6970 -D STRIDE=1 --set dram.latency_cycles=500,900"
    profiles = json.loads(warpglass(f"compare gather.cu {LAUNCH} {flags} --json -").out)["profiles"]
    assert [each["label"] for each in profiles] == [
        f"gather on {device} (dram.latency_cycles={cycles})"
        for device in ("t4", "hd6970")
        for cycles in (500, 900)
    ]
    assert profiles[1]["changes"] == ["dram.latency_cycles: 500 -> 900"]
    assert profiles[1]["cycles"] > profiles[0]["cycles"]
    assert "device: t4 -> hd6970" in profiles[2]["changes"]


def test_the_gate_holds_a_kernel_against_a_saved_profile_on_its_device(warpglass, saved):
    gate = f"compare base.json gather.cu {LAUNCH} --fail-if-slower 0%"
    status, out, err = warpglass(f"{gate} -DSTRIDE=1")
    assert (status, "warning" in err) == (0, False)
    assert out.endswith("B takes the same time as A.\n")
    status, out, err = warpglass(f"{gate} -DSTRIDE=8")
    assert status == 1
    assert "global_load_transactions rose from 128 to 1,024" in flowing(out)
    assert "where 0% is allowed" in err


def test_the_gate_sets_the_device_as_the_saved_profile_did(warpglass, saved):
    keys = "--set dram.latency_cycles=2000 --set core.scheduling=round-robin"
    warpglass(f"profile gather.cu -DSTRIDE=1 {LAUNCH} {keys} --json slow.json")
    gate = f"compare slow.json gather.cu -DSTRIDE=1 {LAUNCH}"
    assert warpglass(gate).out.endswith("B takes the same time as A.\n")
    assert "2000 -> 500" in warpglass(f"{gate} --set dram.latency_cycles=500").out


@pytest.mark.parametrize("name", ["mine", "t4"])
def test_the_gate_asks_for_the_device_file_of_a_saved_profile(warpglass, saved, name):
    Path(f"{name}.toml").write_text('format = 1\nextends = "t4"\nchip.cores = 2')
    warpglass(f"profile gather.cu -DSTRIDE=1 {LAUNCH} --device {name}.toml --json own.json")
    gate = f"compare own.json gather.cu -DSTRIDE=1 {LAUNCH}"
    status, _, err = warpglass(gate)
    assert (status, f"{name}.toml" in err) == (2, True)
    assert warpglass(f"{gate} --device {name}.toml").out.endswith("B takes the same time as A.\n")


def test_six_profiles_fit_in_80_columns_with_a_row_for_each_unit(warpglass, saved):
    profile = json.loads(Path("base.json").read_text())
    for number in range(6):
        profile["metrics"]["thread_instructions"] = (number + 1) * 123_456_789
        profile["origin"]["device_keys"]["words.core"] = f"core{number}"
        for each in profile["resources"]:
            each["cycles"] = profile["cycles"] / (number + 1)
        Path(f"{number}.json").write_text(json.dumps(profile))
    out = warpglass("compare " + " ".join(f"{number}.json" for number in range(6))).out
    assert "thread_instructions 123 M 247 M 370 M 494 M 617 M 741 M" in flowing(out)
    assert out.count("memory ports") == 1


@pytest.mark.parametrize(("times", "status"), [(0.5, 0), (1.049, 0), (1.051, 1)])
def test_the_margin(warpglass, saved, times, status):
    saved("new.json", times)
    outcome = warpglass("compare base.json new.json --fail-if-slower 5% --json -")
    assert outcome.status == status
    assert [each["too_slow"] for each in json.loads(outcome.out)["profiles"]] == [False, status]
    assert ("takes 5.1% longer" in outcome.err) == status


def test_a_reworded_note_on_validation_is_no_change_to_the_device(warpglass, saved):
    keys = json.loads(Path("base.json").read_text())["origin"]["device_keys"]
    saved("old.json", device_keys=keys | {"validation": "None yet.", "chip.cores": 1})
    _, new = json.loads(warpglass("compare old.json base.json --json -").out)["profiles"]
    assert new["changes"] == ["chip.cores: 1 -> 40"]


def test_other_compilers_and_versions_are_warned_of(warpglass, saved):
    saved("[bold] old.json", compiler="NVRTC 1.0", warpglass="0.0.1")
    status, out, err = warpglass("compare '[bold] old.json' base.json")
    assert (status, "([bold] old.json)" in out) == (0, True)
    assert "different compilers: NVRTC 1.0 and" in err
    assert "different versions of Warpglass: 0.0.1 and" in err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("base.json", "nothing to compare"),
        ("example:saxpy", "nothing to compare"),
        ("base.json none.json", "Cannot read none.json"),
        ("base.json base.json --device t4", "take no launch"),
        ("base.json base.json --grid 4", "take no launch"),
        ("base.json base.json --fail-if-slower 0.05", "percentage"),
        ("example:saxpy --device t4,t5", "t5"),
        ("example:saxpy --device t4,", "lacks a value"),
        ("example:saxpy -D N=1,2,3,4,5,6,7", "warpglass sweep"),
        ("base.json base.json --json ./base.json", "names that file twice"),
        ("base.json script.py", "base.json is of one kernel"),
    ],
)
def test_mistakes(warpglass, saved, words, message):
    status, out, err = warpglass(f"compare {words}")
    assert (status, out) == (2, "")
    assert message in err
