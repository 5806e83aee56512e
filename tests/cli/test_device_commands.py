"""`warpglass devices` and `warpglass occupancy`."""

import json
import re

import pytest

from warpglass.devices import device_names


def test_devices_are_listed_with_their_peaks(warpglass):
    status, out, _ = warpglass("devices")
    assert status == 0
    assert "19,492" in out  # 108 cores * 64 lanes * 2 operations * 1.41 GHz
    assert {"a100", "g80"} <= json.loads(warpglass("devices --json -").out)["devices"].keys()


def test_a_device_is_shown_with_its_sources(warpglass):
    out = warpglass("devices g80 --set chip.cores=8").out
    rows = [line.split() for line in out.splitlines()]
    assert ["chip.cores", "8", "override"] in rows
    assert ["shared.banks", "16", "transpose"] in rows
    assert "Optimizing Matrix Transpose in CUDA" in out


@pytest.mark.parametrize("name", device_names())
def test_every_device_is_described_within_80_columns(warpglass, name):
    status, out, _ = warpglass(f"devices {name}")
    assert status == 0
    headings = re.findall(r"^(\w[\w ]+) ─+$", out, re.MULTILINE)
    assert headings == ["Structure", "Peak rates", "Validation", "Sources", "Figures"]
    assert max(map(len, out.splitlines())) <= 80


def test_defaults_and_absent_mechanisms_are_left_out(warpglass):
    def keys(line):
        return set(re.findall(r"^\w+\.[\w.]+", warpglass(line).out, re.MULTILINE))

    assert "l2.size_kib" in keys("devices g80")
    assert not {"l2.ways", "pipes.tensor.lanes", "vliw.slots", "words.warp"} & keys("devices g80")
    assert {"l2.ways", "vliw.slots"} <= keys("devices g80 --set l2.size_kib=96 --set vliw.slots=0")


def test_set_takes_numbers_words_truths_and_lists(warpglass):
    settings = {
        "dram.efficiency": ("0.5", 0.5),
        "core.scheduling": ("round-robin", "round-robin"),
        "dram.hashed": ("false", False),
        "shared.capacities_kib": ("16,48", [16, 48]),
        "limits.block_shape": ("[8,8,8]", [8, 8, 8]),
    }
    flags = " ".join(f"--set {key}={text}" for key, (text, _) in settings.items())
    device = json.loads(warpglass(f"devices a100 {flags} --json -").out)
    assert all(device[key] == value for key, (_, value) in settings.items())


def test_occupancy(warpglass):
    # A quarter of the file holds 16384 // (32 * 72) = 7 warps, so the core holds 9 blocks of 3.
    line = "occupancy --block 32x3 --registers 72 --shared-mem 9000"
    assert "42% occupancy on a100, limited by registers" in warpglass(line).out
    assert json.loads(warpglass(f"{line} --json -").out)["blocks_per_core"] == 9
    assert "does not fit" in warpglass(f"{line} --device g80").out
    assert warpglass("occupancy --block 0 --registers 8").status == 2


def test_scalar_registers_limit_occupancy(warpglass):
    # Each of 4 schedulers holds 512 // 96 = 5 warps.
    line = "occupancy --block 32 --registers 8 --scalar-registers 96"
    out = warpglass(f"{line} --set scalar.enabled=true --set words.warp=wavefront").out
    assert "limited by scalar registers" in out
    assert "20 blocks (20 of its 64 wavefronts)" in out
    assert "no scalar unit" in warpglass(line).err


def test_occupancy_is_over_hardware_threads(warpglass):
    out = warpglass("occupancy --block 256 --registers 8 --set core.hardware_threads=4").out
    assert "100% occupancy" in out
    assert "running on 4 of its 4 hardware threads" in out
