import gc
import os
from collections import Counter

import pytest

# Some tests run pytest and read its summary, which this run's own options must not change.
os.environ.pop("PYTEST_ADDOPTS", None)

# Compiling makes millions of small objects and few cycles. By default, seeking those takes a sixth
# of the time.
gc.set_threshold(100_000)


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="run every case, as CI does")


def pytest_collection_modifyitems(config, items):
    """A bare `pytest` thins out the exhaustive tests. A file that is named runs whole."""
    if config.option.exhaustive or config.args_source is pytest.Config.ArgsSource.ARGS:
        return
    cases, kept, left_out = Counter(), [], []
    for item in items:
        mark = item.get_closest_marker("exhaustive")
        every = mark.kwargs.get("every") if mark else 1
        test = item.path, item.originalname
        (kept if every and cases[test] % every == 0 else left_out).append(item)
        cases[test] += 1
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


@pytest.fixture
def always_fused(monkeypatch):
    """Plain runs fuse all their code at once, not only the busiest."""
    monkeypatch.setattr("warpglass.engine.fusing.HOT", 0)


@pytest.fixture(autouse=True)
def no_progress_lines(monkeypatch):
    """They come only when a step is slow, and no test may depend on speed."""
    monkeypatch.setattr("warpglass.report.progress_display.MOMENT_SECONDS", 3600)
    monkeypatch.setattr("warpglass.report.progress_display.SECONDS_BETWEEN_LINES", 3600)
