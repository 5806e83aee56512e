"""Scripts read these files, so a version of a format keeps every member that it has had."""

import csv
import json
from pathlib import Path

import pytest
from sweeping import SOURCE

SAMPLES = Path(__file__).with_name("formats")
LAUNCH = "gather.cu 32 zeros:256 zeros:32 --grid 1"
SWEEP = f"sweep {LAUNCH} -DSTRIDE=1 --block 32,4096 --processes 1"


@pytest.fixture(autouse=True)
def _source(warpglass):
    Path("gather.cu").write_text(SOURCE)


def members(value, path=""):
    """The way to each value, and its kind."""
    if isinstance(value, dict):
        return {each for key in value for each in members(value[key], f"{path}/{key}")}
    if isinstance(value, list):
        return {each for item in value for each in members(item, f"{path}[]")}
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}


@pytest.mark.parametrize(
    ("sample", "line"),
    [
        ("sweep-1.json", SWEEP),
        ("compare-1.json", f"compare {LAUNCH} -DSTRIDE=1,8 --block 32 --fail-if-slower 0%"),
        ("run-1.json", f"run {LAUNCH} -DSTRIDE=1 --block 32 --expect y=ones:32"),
    ],
)
def test_json_keeps_its_members(warpglass, sample, line):
    stored = json.loads((SAMPLES / sample).read_text())
    written = json.loads(warpglass(f"{line} --json -").out)
    assert written["format"] == stored["format"]
    assert members(stored) - members(written) == set()


def test_a_sweeps_csv_keeps_its_columns(warpglass):
    stored = next(csv.reader((SAMPLES / "sweep-1.csv").read_text().splitlines()))
    written = next(csv.reader(warpglass(f"{SWEEP} --csv -").out.splitlines()))
    assert set(stored) <= set(written)
