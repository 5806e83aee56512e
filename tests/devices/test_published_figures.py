"""A dozen figures that others have measured, so that a change which breaks the model fails.

Each tolerance is the target of its kind in docs/internals/accuracy.md. The model was tuned on most
of these, so they guard it, and are no evidence of its accuracy.
"""

import pytest

import warpglass as wg
from warpglass.driver.properties import properties
from warpglass.validation.measurements import quoted
from warpglass.validation.suites import caches, convolution, g80, peaks, stream
from warpglass.validation.workloads import zeros

CODE = """
__global__ void nothing() {}

__global__ void copy(const float *__restrict__ from, float *__restrict__ to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i];
}

__global__ void add_by_lane(double *sums) { atomicAdd(sums + threadIdx.x % 32, 1.0); }
"""


@pytest.mark.parametrize(
    ("kernel", "device", "blocks", "threads", "arrays", "microseconds"),
    [
        ("nothing", "h100", 1, 1, [], 2.229),
        ("copy", "a100-sxm", 131_072, 256, ["f4", "f4"], 197.4),
        ("add_by_lane", "rtx3080", 6048, 256, ["f8"], 1136.7),
    ],
)
def test_flopbench(kernel, device, blocks, threads, arrays, microseconds):
    """The times of such kernels in HeCBench's dispatch, babelstream and atomicPerf."""
    module = wg.Module(code=CODE, device=wg.device(device, {"chip.clock_mhz": "base"}))
    arguments = [zeros(blocks * threads, dtype) for dtype in arrays]
    profile = module.get_function(kernel).estimate(blocks, threads, arguments, advice=False)
    assert profile.seconds * 1e6 == pytest.approx(microseconds, rel=0.2)


@pytest.mark.parametrize(("device", "kib", "cycles"), [("a40", 16, 33.1), ("l40", 2048, 274)])
def test_latency_by_gpu_benches(device, kib, cycles):
    (point,) = caches._latency(device, kib, cycles)
    assert abs(point.error) < 0.1


def test_bandwidth_of_one_warp_a_core_by_gpu_benches(monkeypatch):
    monkeypatch.setattr(stream, "ELEMENTS", 2**22)  # latency alone sets the rate, at any size
    seconds = stream.launch("read_only", 32, 1).estimate(wg.device("a100-80gb")).seconds
    assert 8 * 2**22 / seconds == pytest.approx(42e9, rel=0.12)


def test_strided_hits_by_gpu_benches():
    (point,) = caches._stride("a100", "float", 8, 0, 1024, measured=8.0)
    assert abs(point.error) < 0.1


def test_a_convolution_by_the_auto_tuning_association():
    launch = convolution.launch(convolution.Shape(4, 16, 1, 1), read_only=False, padded=False)
    assert launch.estimate(wg.device("rtx2080ti")).seconds == pytest.approx(4496.6e-6, rel=0.15)


@pytest.mark.parametrize("kernel", ["modulo", "sequential"])
def test_reductions_by_harris(kernel):
    (point,) = g80._reduce(kernel, quoted("reductions")[kernel])
    assert abs(point.error) < 0.25


def test_bundles_by_clpeak():
    (point,) = peaks._arithmetic("float", "hd6970", 2, quoted("clpeak")["hd6970"]["float"][1])
    assert abs(point.error) < 0.05


def test_bandwidth_by_clpeak():
    (point,) = peaks._bandwidth("hd7970", 8, quoted("clpeak")["hd7970"]["bandwidth"][3])
    assert abs(point.error) < 0.3


@pytest.mark.parametrize(
    ("card", "bits"),
    [("hd7970", 384), ("rx6900xt", 256), ("rx7900xtx", 384), ("mi210", 4096), ("mi300x", 8192)],
)
def test_programs_are_told_the_memory_bus_of_the_data_sheet(card, bits):
    assert properties(wg.device(card))["memoryBusWidth"] == bits
