import signal
import sys
from pathlib import Path

import pytest

_SPARE_BYTES = 2 << 30
_MOST_SECONDS = 60


@pytest.fixture
def capped():
    """Within it, greed for memory is a MemoryError, and a hang in Python a failure."""
    if sys.platform != "linux":
        pytest.skip("the caps are Linux's")
    import resource

    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("it hangs"))
    resource.setrlimit(resource.RLIMIT_AS, (used + _SPARE_BYTES, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
    yield
    signal.setitimer(signal.ITIMER_PROF, 0)
    resource.setrlimit(resource.RLIMIT_AS, limits)
    signal.signal(signal.SIGPROF, handler)
