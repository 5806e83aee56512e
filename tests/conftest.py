import gc
import os

import pytest

# Some tests run pytest and read its summary, which this run's own options must not change.
os.environ.pop("PYTEST_ADDOPTS", None)

# Compiling makes millions of small objects and few cycles. By default, seeking those takes a sixth
# of the time.
gc.set_threshold(100_000)


@pytest.fixture
def always_fused(monkeypatch):
    """Plain runs compile all their segments at once, not only the busiest."""
    monkeypatch.setattr("warpglass.engine.fusing.HOT", 0)
