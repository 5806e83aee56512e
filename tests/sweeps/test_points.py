"""What a sweep tries, and what it says about each point."""

import csv
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from sweeping import SOURCE, N, arguments, swept

import warpglass as wg
from warpglass.report.sweep_table import as_csv
from warpglass.results.sweep import Row, SweepData


@pytest.fixture(scope="module")
def product():
    return swept(
        block=[96, 256],
        defines={"STRIDE": np.array([8, 1])},
        device=["a100", "t4"],
        overrides={"dram.latency_cycles": [2000, 600]},
    )


def test_every_combination_is_timed_once_and_ranked(product):
    assert len({str(point.settings) for point in product.points}) == len(product.points) == 16
    times = [point.seconds for point in product.points]
    assert times == sorted(times)
    assert product.best.settings["dram.latency_cycles"] == 600
    for point in product.points:
        assert point.grid == ({96: 11, 256: 4}[point.settings["block"][0]], 1, 1)
        assert point.metrics["global_load_transactions"] == N * point.settings["STRIDE"] // 8


def test_a_point_is_the_profile_of_its_launch(product):
    point = product.points[-1]
    settings = point.settings
    device = wg.device(settings["device"], {"dram.latency_cycles": settings["dram.latency_cycles"]})
    module = wg.Module(code=SOURCE, options=[f"-DSTRIDE={settings['STRIDE']}"], device=device)
    profile = module.get_function("gather").profile(point.grid, settings["block"], arguments())
    assert (point.cycles, point.metrics) == (profile.cycles, profile.metrics)


def test_csv_and_json_hold_every_point(product, tmp_path):
    product.save(tmp_path / "all.csv")
    product.save(tmp_path / "all.json")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "all.csv").read_text())))
    document = json.loads((tmp_path / "all.json").read_text())
    expected = [(point.settings["device"], point.seconds) for point in product.points]
    assert [(row["device"], float(row["seconds"])) for row in rows] == expected
    assert [(row["settings"]["device"], row["seconds"]) for row in document["points"]] == expected
    assert document["format"] == 2
    with pytest.raises(wg.UnsupportedError, match=r"\.csv"):
        product.save(tmp_path / "all.xlsx")


def test_plots_are_bars_or_curves(product, tmp_path):
    pytest.importorskip("matplotlib")

    def drawing(sweep):
        sweep.save(tmp_path / "plot.svg")
        assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")
        return (tmp_path / "plot.svg").read_text()

    assert drawing(product).count("STRIDE=") == 16
    curves = drawing(swept(block=[32, 64, 128], defines={"STRIDE": ["1", "/*$\\oops$*/1"]}))
    assert curves.count("STRIDE=") == 2
    tied = swept(defines={"STRIDE": [1, 2], "W": [32, 64]}, block=lambda point: point["W"])
    assert "block=" not in drawing(tied)


def test_shapes_and_conditions_follow_the_settings():
    sweep = swept(
        defines={"STRIDE": 1, "WIDTH": [32, 64, 128]},
        block=lambda point: (point["WIDTH"], 2),
        size=(N, 10),
        tile=lambda point: (4 * point["WIDTH"], 3),
        where=lambda point: point["block"][0] != 64,
    )
    assert {point.settings["block"]: point.grid for point in sweep.points} == {
        (32, 2, 1): (8, 4, 1),
        (128, 2, 1): (2, 4, 1),
    }


def test_failed_points_are_recorded_last():
    sweep = swept(block=[2048, 128], defines={"STRIDE": [9, "nonsense", 1]})
    errors = {(p.settings["STRIDE"], p.settings["block"][0]): p.error for p in sweep.points}
    assert (sweep.best.settings["STRIDE"], errors[1, 128]) == (1, None)
    assert "2048 threads" in errors[1, 2048]
    assert "nonsense" in errors["nonsense", 128]
    assert "thread" in errors[9, 128]
    assert all(point.seconds is None for point in sweep.points[1:])
    assert "STRIDE=9 block=128" in str(sweep)
    with pytest.raises(wg.Error, match="Every point"):
        _ = swept(block=2048).best


def test_each_point_starts_from_the_given_arrays_and_variables():
    code = """
    __constant__ int step;
    __global__ void gather(int *count) { if (step != 3 || (*count += step) != 3) __trap(); }"""
    count = np.zeros(1, np.int32)
    keywords = {"size": None, "grid": [1], "block": 1, "variables": {"step": np.int32(3)}}
    sweep = swept([count], code=code, device=["a100", "a100-80gb"], **keywords)
    assert [point.error for point in sweep.points] == [None, None]
    assert count[0] == 0


def test_sampling_times_a_large_grid():
    n = 2**21
    args = n, np.zeros(n, np.float32), np.zeros(n, np.float32)
    best = swept(args, size=n, sample=True).best
    assert best.metrics["global_load_transactions"] == pytest.approx(n / 8, rel=0.01)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"grid": 4}, "either a size"),
        ({"size": None, "grid": 4, "tile": 8}, "tile"),
        ({"block": []}, "block has no values"),
        ({"block": 0}, "at least 1"),
        ({"block": (32, 8)}, "fewer dimensions"),
        ({"where": lambda point: False}, "no points"),
        ({"defines": {"block": [1]}}, "macro"),
        ({"defines": {"A": [(1, 2)]}}, "numbers or strings"),
        ({"defines": {"A": range(2000), "B": range(2000)}}, "at most"),
        ({"overrides": {"dram.latency_cycle": [1]}}, "dram.latency_cycles"),
        ({"device": ["a100", "a10O"]}, "a10O"),
        ({"processes": 0}, "at least 1"),
        ({"processes": 2, "scheduler": "unused"}, "one place"),
        ({"executor": 4}, "Executor"),
        ({"variables": {"step": 3}}, "NumPy"),
    ],
)
def test_mistakes_are_refused_before_any_point_runs(keywords, message):
    with pytest.raises(wg.Error, match=message):
        swept(**keywords)


def test_overlapping_arrays_are_refused():
    _, x, _ = arguments()
    with pytest.raises(wg.LaunchError, match="overlap"):
        swept((N, x, x[8:]))


def test_csv_holds_no_formula():
    cells = {"=1+1": "'=1+1", "-A1": "'-A1", " @SUM(1)": "' @SUM(1)", "a\r=1": "a\n=1"}
    cells |= {-1: "-1", "-1.5e-3": "-1.5e-3", "-1+A1": "'-1+A1", 'a,"b': 'a,"b'}
    points = [Row(settings={"X": value}, grid=(1, 1, 1), error="+failed") for value in cells]
    text = as_csv(SweepData(warpglass="1", kernel="k", points=points))
    rows = [(row["X"], row["error"]) for row in csv.DictReader(io.StringIO(text))]
    assert rows == [(cell, "'+failed") for cell in cells.values()]
