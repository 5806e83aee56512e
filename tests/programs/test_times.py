import shutil
import sys

import pytest
from pytest import approx

import warpglass as wg

A100 = wg.device("a100")
MEBIBYTE = 1 << 20
LAUNCH = A100["chip.launch_cycles"] / A100["chip.clock_mhz"] / 1e6
LINK = A100["dram.host_link_gb_per_s"] * 1e9

# Kernels then take many seconds, beside which the host's own time is nothing.
SLOW = "--set chip.clock_mhz=0.01"


@pytest.fixture
def times(warpglass):
    def profile(scenario, flags=""):
        outcome = warpglass(f"profile times.cu {flags} -- {scenario}")
        assert outcome.status == 0 and "predicts nothing" not in outcome.err
        return {name: float(value) for name, value in map(str.split, outcome.out.splitlines())}

    return profile


def test_every_clock_agrees_with_events(times):
    found = times("clocks", SLOW)
    assert found["events"] > 5 * 5000 * 4 / 1e4  # a dependent multiply-add in each turn
    for clock in "chrono", "gettimeofday", "clock":
        assert found[clock] == approx(found["events"], rel=0.05)
    assert found["time"] == approx(found["events"], abs=1.5)
    assert A100["chip.launch_cycles"] / 1e4 <= found["unwaited"] < found["events"] / 4


@pytest.mark.parametrize("flags", ["", SLOW], ids=["behind real time", "ahead of it"])
def test_sleeps_and_deadlines_last_as_long_as_they_ask(times, flags):
    found = times("deadlines", flags)
    assert len(found) == 7
    assert all(0.0299 < seconds < 5 for seconds in found.values()), found


def test_the_clocks_run_while_a_thread_only_waits(times):
    assert "waited" in times("clock_beside_a_wait")


@pytest.mark.parametrize(
    ("line", "words", "count"),
    [
        ("run times.cu -- chrono_only", "predicts nothing", 1),
        ("run times.cu -- clocks", "predicts nothing", 1),
        ("run times.cu -- seeded", "predicts nothing", 0),
        ("profile times.cu --launch-skip 1 -- clocks", "lack the launches", 1),
    ],
)
def test_a_program_is_told_once_if_its_times_are_no_prediction(warpglass, line, words, count):
    assert " ".join(warpglass(line).err.split()).count(words) == count


def test_streams_share_the_chip_as_far_as_it_has_room(times):
    small_chip = "--set chip.cores=4 --set l2.size_kib=0 --set dram.bandwidth_gb_per_s=1"
    found = times("sharing", small_chip)
    assert found["small4"] == approx(found["small1"] + 3 * LAUNCH, rel=0.01)
    assert found["full4"] == approx(4 * found["full1"] - 3 * LAUNCH, rel=0.01)
    traffic = 4 * 2 * 8 * 256 * 16
    assert found["dram4"] == approx(traffic / (1e9 * A100["dram.efficiency"]), rel=0.1)
    assert found["copies4"] == approx(4 * found["copies1"], rel=0.01)
    assert found["copy_and_kernel"] == approx(found["copies1"], rel=0.01)


def test_a_chip_for_one_kernel_at_a_time_overlaps_none(times):
    found = times("sharing", "--set chip.concurrent_kernels=1")
    assert found["small4"] == approx(4 * found["small1"], rel=0.01)


@pytest.mark.parametrize("flags", ["", "--sample"])
def test_the_hosts_memory_is_reached_over_the_link(times, flags):
    found = times("host_memory", f"{flags} --set links.pageable_gb_per_s=5")
    assert found["pinned"] == approx(LAUNCH + MEBIBYTE / LINK, rel=0.01)
    assert found["pageable"] == approx(LAUNCH + MEBIBYTE / 5e9, rel=0.01)
    for way in "mapped_read", "mapped_write":
        assert found[way] == approx(LAUNCH + 4 * MEBIBYTE / LINK, rel=0.05)
    assert found["hundred_loads"] == approx(100 * A100["links.latency_us"] / 1e6, rel=0.05)


def test_a_report_names_the_link_that_limits_a_kernel(warpglass):
    report = warpglass("profile times.cu --launch-skip 1 --launch-count 1 -- host_memory").err
    report = " ".join(report.split())
    assert "limited by the link to the host" in report and "not its GPU's own" in report
    assert "still in a cache" not in report


def test_managed_pages_move_to_whoever_touches_them(times):
    rates = "links.page_fault_gb_per_s=1e-4", "links.first_touch_gb_per_s=1e-3"
    found = times("managed", " ".join(f"--set {each}" for each in rates))
    assert found["copied"] == approx(LAUNCH + MEBIBYTE / LINK, rel=0.01)
    assert found["resident"] < 10e-6
    assert found["first_touch"] == approx(MEBIBYTE / 1e6, rel=0.01)
    assert found["back_to_host"] == approx(MEBIBYTE / 1e5, rel=0.05)
    assert found["faults"] == approx(MEBIBYTE / 1e5, rel=0.01)
    assert found["one_page"] == approx(65536 / 1e5, rel=0.01)
    assert found["prefetch"] == approx(MEBIBYTE / LINK, rel=0.01)
    assert found["prefetched"] < 10e-6 > found["filled"]


def test_a_graphs_nodes_launch_sooner(times):
    found = times("graph")
    saving = 20 * LAUNCH * (1 - A100["chip.graph_launch_fraction"]) - LAUNCH  # the graph's own
    assert found["one_by_one"] - found["as_a_graph"] == approx(saving, rel=0.01)


def test_peer_access_opens_the_link_between_gpus(times):
    found = times("peers", "--gpus 2 --set links.peer_gb_per_s=50")
    assert found["by_the_host"] == approx(LAUNCH + 4 * MEBIBYTE / LINK, rel=0.01)
    assert found["direct"] == approx(LAUNCH + 4 * MEBIBYTE / 50e9, rel=0.01)
    assert found["kernel"] == approx(found["direct"], rel=0.05)


def test_a_thread_for_each_gpu_keeps_both_busy(times):
    found = times("thread_for_each_gpu", f"--gpus 2 {SLOW}")
    assert found["together"] == approx(found["alone"], rel=0.05)


LAUNCH_FROM_PYTHON = """\
import ctypes, logging, sys, time
cuda, context, module, kernel = ctypes.CDLL("libcuda.so.1"), *(ctypes.c_void_p() for _ in "123")
ptx = b".version 7.0\\n.target sm_80\\n.address_size 64\\n.visible .entry k() { ret; }"
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context), cuda.cuModuleLoadData(ctypes.byref(module), ptx)
cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"k")
look = {
    "looks": time.perf_counter,
    "takes-locks": sys.stdout.flush,
    "sleeps": lambda: time.sleep(0.001),
    "logs": lambda: logging.makeLogRecord({}),
}[sys.argv[1]]
look()
assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0
look()
"""


# A distribution's own Python is optimised as a whole, so its functions are inline in each other.
SYSTEM_PYTHON = shutil.which("python3", path="/usr/bin") or sys.executable


@pytest.mark.parametrize(
    ("python", "habit"),
    [
        *((sys.executable, habit) for habit in ("looks", "takes-locks", "sleeps", "logs")),
        (SYSTEM_PYTHON, "takes-locks"),
    ],
)
def test_pythons_own_use_of_a_clock_brings_no_warning(warpglass, tmp_path, python, habit):
    (script := tmp_path / "launch.py").write_text(LAUNCH_FROM_PYTHON)
    outcome = warpglass(f"run -- {python} {script} {habit}")
    assert (outcome.status, outcome.err.count("predicts nothing")) == (0, habit == "looks")


# With the first, each allocation reads a clock. With the second, Python no longer tells which
# thread holds its lock, for which a thread reads a clock while it waits.
UNUSUAL_PYTHON = """\
import threading, tracemalloc
tracemalloc.start()
for _ in range(20):
    assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0
tracemalloc.stop()
interpreters = __import__("_xxsubinterpreters" if sys.version_info < (3, 13) else "_interpreters")
interpreters.destroy(interpreters.create())
threading.Thread(target=lambda: [look() for _ in range(999)]).start()
"""


def test_pythons_look_at_a_clock_may_come_in_the_middle_of_anything(warpglass, tmp_path):
    (script := tmp_path / "launch.py").write_text(LAUNCH_FROM_PYTHON + UNUSUAL_PYTHON)
    assert warpglass(f"run --timeout 60 -- {sys.executable} {script} logs").status == 0
