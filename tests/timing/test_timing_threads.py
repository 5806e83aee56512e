"""A profile on several host threads is the profile on one, in every figure."""

import copy
import itertools
import math
import threading

import numpy as np
import pytest

import warpglass as wg
from warpglass.engine import supervision
from warpglass.timing import parallel

SOURCE = """
#include <cuda_pipeline.h>
#define I (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void neighbours(int n, const int *order, const float *in, float *out) {
    if (I > 0 && I < n - 7) out[I] = in[I - 1] + in[I] + in[I + 1];
}
__global__ void gather(int n, const int *order, const float *in, float *out) {
    float sum = 0;
    for (int k = 0; k < order[I] % 3; k++) sum += in[order[(I + k) % n]];
    out[I] = sum;
}
__global__ void spill(int n, const int *order, const float *in, float *out) {
    float table[48];
    for (int k = 0; k < 48; k += 5) table[k] = in[I] + k;
    out[I] = table[(n + threadIdx.x) % 10 * 5];
}
__global__ void rounding(int n, const int *order, const float *in, float *out) {
    out[8 + I % (n - 8)] = 1;
    __threadfence();
    atomicAdd(&out[I % 8], in[I] * 1e4f);
}
__global__ void staged(int n, const int *order, const float *in, float *out) {
    __shared__ float tile[128];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[I], 4);
    __pipeline_commit(), __pipeline_wait_prior(0), __syncthreads();
    out[I] = tile[threadIdx.x * 2 % blockDim.x] + clock();
}
__global__ void long_code(int n, const int *order, const float *in, float *out) {
    float x = in[I];
    if (blockIdx.x >= 14 && threadIdx.x < 32)
#pragma unroll
        for (int k = 0; k < 150; k++) x = x * x / 4 + k % 3;
    out[I] = x;
}
__global__ void overrun(int n, const int *order, const float *in, float *out) {
    out[I + (blockIdx.x > 90) * n] = in[I];
}
__global__ void relax(int n, const int *order, const float *in, float *out) {
    if (in[order[I]] > 0.5f) out[I] = 0;
}
__global__ void predicated(int n, const int *order, const float *in, float *out) {
    float x = I;
    if (in[order[I]] > 0.5f) x = __sinf(x) * 3;
    out[I] = x;
}
__global__ void through_shared(int n, const int *order, const float *in, float *out) {
    __shared__ int tile[128];
    tile[threadIdx.x] = in[I] > 0.5f, __syncthreads();
    if ((n > 9 ? tile : order)[threadIdx.x ^ 1]) out[I] = 0;
}
__global__ void napping(int n, const int *order, const float *in, float *out) {
    __nanosleep(in[I] * 100), out[I] = 0;
}
__global__ void negated(int n, const int *order, const float *in, float *out) {
    float x = in[I];
    out[I] = -fabsf(x) * x;
}
__global__ void in_bulk(int n, const int *order, const float *in, float *out) {
#if __CUDA_ARCH__ >= 900
    __shared__ __align__(16) float tile[128];
    tile[threadIdx.x] = in[I], __syncthreads();
    if (threadIdx.x == 0)
        asm volatile("fence.proxy.async; cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 512;"
                     "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                     :: "l"(out + I), "r"((unsigned)__cvta_generic_to_shared(tile)));
#endif
}"""
SMALL_CHIP = {
    "chip.cores": 7,
    "l2.size_kib": 320,
    "limits.blocks_per_core": 4,
    "core.preloaded_kib": 0,
}
BLOCKS, THREADS = 120, 128


@pytest.fixture(scope="module")
def module():
    return wg.Module(code=SOURCE)


@pytest.fixture
def shared_issues(monkeypatch):
    """Has workers start at once and go on whatever it costs, and lists what they run."""
    monkeypatch.setattr(supervision, "_COSTLY_INSTRUCTIONS_PER_SLICE", 300)
    monkeypatch.setattr(parallel, "_ISSUES_ALONE", 1)
    for name in "_STAKE", "_MOST_CREDIT":
        monkeypatch.setattr(parallel, name, math.inf)
    return listed_issues(monkeypatch)


def listed_issues(monkeypatch, slowness=None):
    counts, run = [], parallel.ParallelTiming._run

    def listed(self, workers):
        status, seconds, issues = run(self, workers)
        counts.append(issues * (workers > 1))
        if slowness:
            seconds = 1e-7 * issues * (slowness if workers > 1 else 1)
        return status, seconds, issues

    monkeypatch.setattr(parallel.ParallelTiming, "_run", listed)
    return counts


def arguments(blocks=BLOCKS):
    rng, n = np.random.default_rng(0), blocks * THREADS
    return [n, rng.integers(0, n, n, np.int32), rng.random(n, np.float32), np.zeros(n, np.float32)]


def profile_on(threads, monkeypatch, kernel, device, args):
    monkeypatch.setenv("WARPGLASS_THREADS", str(threads))
    args = copy.deepcopy(args)
    profile = kernel.profile(args[0] // THREADS, THREADS, args, device=device, advice=False)
    return profile.to_json(), args[-1].tobytes()


@pytest.mark.parametrize(
    ("name", "device"),
    [
        *itertools.product(["neighbours", "gather", "spill", "rounding", "negated"], ["a100"]),
        *itertools.product(["staged", "long_code", "in_bulk"], ["h100"]),
        *itertools.product(["neighbours", "spill"], ["p100", "mi210", "mali-g76", "hd6970"]),
    ],
)
def test_threads_change_no_figure_and_no_result(name, device, module, shared_issues, monkeypatch):
    device = wg.device(device, SMALL_CHIP if device in ("a100", "h100") else {"chip.cores": 6})
    alone, *shared = (
        profile_on(threads, monkeypatch, module.get_function(name), device, arguments())
        for threads in (1, 2, 3)
    )
    assert shared == [alone, alone]
    assert sum(shared_issues) > 1000


def test_the_same_thread_faults_and_the_workers_end(module, shared_issues, monkeypatch):
    messages, before = set(), set(threading.enumerate())
    device = wg.device("a100", SMALL_CHIP)
    for threads in 1, 2, 3:
        with pytest.raises(wg.KernelFault) as fault:
            profile_on(threads, monkeypatch, module.get_function("overrun"), device, arguments())
        messages.add(str(fault.value))
    assert len(messages) == 1
    assert sum(shared_issues) > 0
    for each in set(threading.enumerate()) - before:
        each.join(60)
        assert not each.is_alive()


def test_a_worker_ends_after_ctrl_c_while_it_starts(module, shared_issues, monkeypatch):
    started, start = [], threading.Thread.start

    def interrupted(thread):
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    device = wg.device("a100", SMALL_CHIP)
    with pytest.raises(KeyboardInterrupt):
        profile_on(2, monkeypatch, module.get_function("neighbours"), device, arguments())
    started[0].join(60)
    assert not started[0].is_alive()


@pytest.mark.parametrize("name", ["relax", "predicated", "through_shared", "napping"])
@pytest.mark.parametrize("in_place", [False, True])
def test_blocks_that_may_steer_one_another_by_a_race_stay_on_one_thread(
    name, in_place, module, shared_issues, monkeypatch
):
    args = arguments()
    args[3] = args[2 if in_place else 3]
    profile_on(2, monkeypatch, module.get_function(name), wg.device("a100", SMALL_CHIP), args)
    assert (sum(shared_issues) == 0) == in_place


@pytest.mark.parametrize(("slowness", "least", "most"), [(0.6, 0.7, 1), (20, 0.001, 0.05)])
def test_workers_run_only_while_they_save_time(slowness, least, most, module, monkeypatch):
    counts = listed_issues(monkeypatch, slowness)
    monkeypatch.setenv("WARPGLASS_THREADS", "2")
    profile = module.get_function("neighbours").profile(4000, THREADS, arguments(4000))
    assert least < sum(counts) / profile.metrics["warp_instructions"] < most
