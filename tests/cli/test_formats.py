"""What the commands write, beside a sample of each version. Kernels' profiles, device files,
records and journals are read back too, so their samples lie beside the tests that do that."""

import csv
from pathlib import Path

import pytest
from stored_formats import SAMPLES, assert_keeps_members
from sweeping import SOURCE

import warpglass as wg

LAUNCH = "gather.cu 32 zeros:256 zeros:32 --grid 1"
SWEEP = f"sweep {LAUNCH} -DSTRIDE=1 --block 32,4096 --processes 1"


@pytest.fixture(autouse=True)
def _source(warpglass):
    Path("gather.cu").write_text(SOURCE)


@pytest.mark.parametrize(
    ("sample", "line"),
    [
        ("sweep.json", SWEEP),
        ("compare.json", f"compare {LAUNCH} -DSTRIDE=1,8 --block 32 --fail-if-slower 0%"),
        ("run.json", f"run {LAUNCH} -DSTRIDE=1 --block 32 --expect y=ones:32"),
        ("check.json", f"check {LAUNCH} -DSTRIDE=9 --block 32"),
        ("occupancy.json", "occupancy --block 96 --registers 72"),
        ("device.json", "devices textbook"),
        ("devices.json", "devices"),
        ("lessons.json", "learn"),
        ("lesson.json", "learn simd-utilization --device g80 --set core.warp_size=16"),
    ],
)
def test_json_keeps_its_members(warpglass, sample, line):
    assert_keeps_members(sample, warpglass(f"{line} --json -").out)


def test_a_failures_json_keeps_its_members(warpglass, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr(wg.Kernel, "check", fail)
    outcome = warpglass(f"check {LAUNCH} -DSTRIDE=1 --block 32 --json -")
    assert_keeps_members("failure.json", outcome.out)


def test_a_sweeps_csv_keeps_its_columns(warpglass):
    stored = next(csv.reader((SAMPLES / "0.1.0/sweep.csv").read_text().splitlines()))
    written = next(csv.reader(warpglass(f"{SWEEP} --csv -").out.splitlines()))
    assert set(stored) <= set(written)
