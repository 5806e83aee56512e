import gc
import os

# Some tests run pytest and read its summary, which this run's own options must not change.
os.environ.pop("PYTEST_ADDOPTS", None)

# Compiling makes millions of small objects and few cycles. By default, seeking those takes a sixth
# of the time.
gc.set_threshold(100_000)
