"""The measurements here are made up from closed forms: the published ones are not in the project."""

import json

import pytest
from stored_formats import assert_keeps_members

from warpglass.validation import running
from warpglass.validation.points import Point, Quantity, Selection, Target
from warpglass.validation.running import jobs_from
from warpglass.validation.scoring import Score
from warpglass.validation.suites.convolution import Shape

STRIDES = """clock: 1410 1410
float stride     2    2    2.00     64   2.00   1.24   0.00
float stride     8    8    10.0   16.0    8.0   2.83   0.01
double block    32  4098    2.00    128   2.00   1.04   0.00
"""
ONLY_STRIDES = "validate data --suite strides --device a100"


@pytest.fixture
def folder(tmp_path):
    def write(name, text):
        path = tmp_path / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    write("gpu-benches/gpu-strides/a100.txt", STRIDES)
    return write


def test_table_json_and_plot(warpglass, folder, tmp_path):
    outcome = warpglass(f"{ONLY_STRIDES} --json points.json --plot plot.png")
    assert outcome.status == 0
    assert outcome.out.splitlines()[-1].split()[:2] == ["a100", "3"]
    assert "-20%" in outcome.out
    assert_keeps_members("validate.json", (tmp_path / "points.json").read_text())
    (score,) = json.loads((tmp_path / "points.json").read_text())["scores"]
    assert [each["predicted"] for each in score["points"]] == pytest.approx([2, 8, 2], rel=0.02)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_another_compiler_than_the_validated_one_is_named(warpglass, folder, monkeypatch):
    monkeypatch.setattr(running, "_VALIDATED_COMPILER", "NVRTC 1.0")
    outcome = warpglass(ONLY_STRIDES)
    assert outcome.status == 0
    assert "The compiler is NVRTC 13." in outcome.err


@pytest.mark.exhaustive
def test_processes_and_windows_line_ends_change_nothing(warpglass, folder):
    clean = warpglass(f"{ONLY_STRIDES} --json -").out
    folder("gpu-benches/gpu-strides/a100.txt", "\ufeff" + STRIDES.replace("\n", "\r\n"))
    assert warpglass(f"{ONLY_STRIDES} --json - --processes 2").out == clean


def test_only_shapes_that_were_set_aside_are_judged(warpglass, folder):
    shapes = [Shape(32, height, 1, 1) for height in (2, 4, 8, 16)] + [Shape(16, 16, 1, 1)]
    header = "\ufeffblock_size_x,block_size_y,tile_size_x,tile_size_y,read_only,use_padding,time_ms"
    rows = (",".join(map(str, (*shape, 0, 0, 1))) for shape in shapes)
    folder("convolution/a100.csv", "\r\n".join([header, *rows]))
    outcome = warpglass("validate data --suite convolution --device a100 --shapes 1 --json -")
    (point,) = json.loads(outcome.out)["scores"][0]["points"]
    aside = [f"{each.bx}x{each.by} threads, 1x1 outputs" for each in shapes if each.is_set_aside]
    assert point["label"] in aside
    # A shared load per tap, at one pass a cycle on each of 108 cores
    assert point["predicted"] >= 4096**2 / 32 * 225 / 108 / 1410e3


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("validate nowhere", "no folder nowhere"),
        ("validate data", "rtx2080ti.csv"),
        ("validate data --suite strids", "no suite 'strids'"),
        ("validate data --suite strides --device g80", "Nothing there measures g80"),
        ("validate data --suite convolution --device a100", "in data are not laid out"),
        (f"{ONLY_STRIDES} --plot plot.bmp", ".png, .svg or .pdf"),
        (f"{ONLY_STRIDES} --json nowhere/points.json", "no folder nowhere"),
        ("validate data/README.md", "--device"),
        ("validate data/README.md --device h100", "not a record"),
    ],
)
def test_bad_input_is_named(warpglass, folder, line, complaint):
    folder("README.md", "Measurements")
    if "convolution" in line:
        folder("convolution/a100.csv", "time_ms\nfast\n")
    outcome = warpglass(line)
    assert outcome.status == 2
    assert complaint in outcome.err


def test_quoted_measurements_need_no_file(tmp_path):
    counts = {"sgemm": 6, "reductions": 7, "coalescing": 4, "clpeak": 50}
    assert {name: len(jobs_from(tmp_path, [name], Selection())) for name in counts} == counts


def test_scores():
    quantity = Quantity("time", "s", Target(worst_error=0.6, needs_order=True))

    def score(*predicted):
        pairs = zip((10, 20, 30, 40, 40.1), predicted, strict=True)
        return Score(quantity, "any", [Point(quantity, "any", "", *pair) for pair in pairs])

    swapped = score(10, 30, 20, 40, 40.1)
    assert swapped.mean_error == pytest.approx((1 / 2 + 1 / 3) / 5)
    assert swapped.rank_correlation == pytest.approx(1 - 6 * 2 / (5 * 24))
    assert not swapped.is_met
    assert score(15, 20, 30, 41, 40).is_met
    assert not score(17, 20, 30, 41, 40).is_met
