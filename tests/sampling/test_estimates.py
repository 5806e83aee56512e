"""An estimate against the full profile, on a chip that is small enough for both."""

import functools
import math
from pathlib import Path

import numpy as np
import pytest

import warpglass as wg

SOURCE = """
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define XY int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y
__global__ void saxpy(const float *x, float *y) { y[INDEX] += 2 * x[INDEX]; }
__global__ void fill(float *y) { y[INDEX] = 1; }
__global__ void total(const float *x, float *sum) { atomicAdd(sum, x[INDEX]); }
__global__ void gather(const int *at, const float *x, float *y) { y[INDEX] = x[at[INDEX]]; }
__global__ void transpose(int n, const float *a, float *b) { XY; b[x * n + y] = a[y * n + x]; }
__global__ void stencil(int n, const float *a, float *b) {
    XY; int at = y * n + x;
    if (x && y && x < n - 1 && y < n - 1) b[at] = a[at - 1] + a[at + 1] + a[at - n] + a[at + n];
}
__global__ void matmul(int n, const float *a, const float *b, float *c) {
    XY; float sum = 0;
    for (int k = 0; k < 64; k++) sum += a[y * 64 + k] * b[k * n + x];
    c[y * n + x] = sum;
}
__global__ void triangular(float *y) {
    float v = threadIdx.x;
    for (int i = 0; i < blockIdx.x / 8; i++) v = v * v + 1;
    y[INDEX] = v;
}
__global__ void mandelbrot(int n, int *out) {
    XY; float re = 0, im = 0; int i = 0;
    for (; i < 48 && re * re + im * im < 4; i++) {
        float next = re * re - im * im + x * 3.f / n - 2;
        im = 2 * re * im + y * 3.f / n - 1.5f, re = next;
    }
    out[y * n + x] = i;
}
__global__ void guarded(int n, const float *x, float *y) { if (INDEX < n) y[INDEX] += x[INDEX]; }
__global__ void last_does_more(float *y) {
    float v = threadIdx.x;
    for (int i = 0; i < (blockIdx.x + 1 == gridDim.x ? 5000 : 50); i++) v = v * v + 1;
    y[INDEX] = v;
}
__global__ void collatz(int *out) {
    int steps = 0;
    for (unsigned v = INDEX % 20000 + 1; v != 1; steps++) v = v % 2 ? 3 * v + 1 : v / 2;
    out[INDEX] = steps;
}
__global__ void flat_stencil(int n, const float *a, float *b) {
    int at = INDEX, x = at % n, y = at / n;
    if (x && y && x < n - 1 && y < n - 1) b[at] = a[at - 1] + a[at + 1] + a[at - n] + a[at + n];
}
__global__ void planes(int plane, const float *a, float *b) {
    int at = INDEX;
    if (at >= plane) b[at] = a[at - plane] + a[at] + a[at + plane];
}
__global__ void wrapped(int period, const float *x, float *y) { y[INDEX] = x[INDEX % period]; }
__global__ void mirrored(int n, const float *x, float *y) { y[INDEX] = x[INDEX] + x[n - 1 - INDEX]; }
__global__ void rows(const int *starts, const float *v, float *y) {
    float sum = 0;
    for (int j = starts[INDEX]; j < starts[INDEX + 1]; j++) sum += v[j];
    y[INDEX] = sum;
}
__global__ void squared_later(int n, const float *x, float *y) {
    x += blockIdx.x * n, y += blockIdx.x * n;
    for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = x[i];
    for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] *= y[i];
}
__device__ float spun(int turns) {
    float v = threadIdx.x;
    for (int i = 0; i < turns; i++) v = v * v + 1;
    return v;
}
__global__ void one_block_spins(int which, int turns, float *y) {
    y[threadIdx.x] = blockIdx.x == which ? spun(turns) : 0;
}
__global__ void turns_set_by_a_branch(int which, int turns, float *y) {
    int count = 8;
    if (blockIdx.x == which) count = turns, y[blockDim.x] = 0;
    y[threadIdx.x] = spun(count);
}
__global__ void last_to_finish(unsigned *tickets, float *y) {
    y[INDEX] = 1;
    if (threadIdx.x == 0 && atomicInc(tickets, ~0u) == gridDim.x - 1) y[0] = spun(40000);
}
"""
SMALL_A100 = {
    "chip.cores": 16,
    "l2.size_kib": 2048,
    "l2.slices": 12,
    "dram.channels": 6,
    "dram.bandwidth_gb_per_s": 230,
}
M = 1 << 20
BENCHMARK_KERNELS = Path(__file__).parents[2] / "benchmarks/sampling_kernels.cu"


def floats(count):
    return np.ones(count, np.float32)


def one_long_row(count):
    lengths = np.where(np.arange(count) == count // 3, 5000, 2)
    starts = np.append(0, lengths.cumsum()).astype(np.int32)
    return starts, floats(starts[-1]), floats(count)


LAUNCHES = {
    "saxpy": lambda: (8192, 256, (floats(2 * M), floats(2 * M))),
    "fill": lambda: (16384, 256, (floats(4 * M),)),
    "total": lambda: (4096, 256, (floats(M), floats(1))),
    "gather": lambda: (
        4096,
        256,
        (np.random.default_rng(0).integers(0, M // 8, M, np.int32), floats(4 * M), floats(M)),
    ),
    "transpose": lambda: ((32, 128), (32, 8), (1024, floats(M), floats(M))),
    "stencil": lambda: ((48, 192), (32, 8), (1536, floats(1536**2), floats(1536**2))),
    "matmul": lambda: ((32, 32), (16, 16), (512, floats(512 * 64), floats(512 * 64), floats(M))),
    "triangular": lambda: (2048, 128, (floats(M),)),
    "mandelbrot": lambda: ((64, 64), (12, 12), (768, np.zeros(768**2, np.int32))),
    "guarded": lambda: (16384, 256, (M, floats(M), floats(M))),
    "last_does_more": lambda: (40000, 64, (floats(4 * M),)),
    "collatz": lambda: (1500, 64, (np.zeros(M, np.int32),)),
    "flat_stencil": lambda: (9216, 256, (1536, floats(1536**2), floats(1536**2))),
    "planes": lambda: (8192, 256, (M // 30, floats(3 * M), floats(2 * M))),
    "wrapped": lambda: (8192, 256, (M // 64, floats(2 * M), floats(2 * M))),
    "mirrored": lambda: (4096, 256, (M, floats(M), floats(M))),
    "squared_later": lambda: (128, 512, (32768, floats(4 * M), floats(4 * M))),
    "rows": lambda: (1024, 256, one_long_row(M // 4)),
    "one_block_spins": lambda: (8000, 64, (5555, 30000, floats(64))),
    "turns_set_by_a_branch": lambda: (8000, 64, (5555, 30000, floats(65))),
}


@functools.cache
def module():
    return wg.Module(code=SOURCE, device=wg.device("a100", SMALL_A100))


@pytest.mark.exhaustive(every=2)
@pytest.mark.parametrize("name", LAUNCHES)
def test_estimate_is_within_its_spread_of_the_full_profile(name):
    kernel, launch = module().get_function(name), LAUNCHES[name]()
    estimate, full = (time(*launch, advice=False) for time in (kernel.estimate, kernel.profile))
    assert estimate.sampled
    assert len(estimate.blocks) <= len(full.blocks) / 2
    assert 0 < estimate.spread <= 0.1
    assert estimate.cycles == pytest.approx(full.cycles, rel=estimate.spread)
    assert name == "gather" or estimate.cycles == pytest.approx(full.cycles, rel=0.05)
    assert estimate.metrics["dram_read_bytes"] == pytest.approx(
        full.metrics["dram_read_bytes"], rel=0.1, abs=M / 4
    )
    for metric in "warp_instructions", "global_store_requests":
        assert estimate.metrics[metric] == pytest.approx(full.metrics[metric], rel=0.05)
    assert sum(estimate.stalls.values()) == estimate.metrics["warp_cycles"]


@pytest.mark.parametrize("device", ["g80", "hd6970", "hd7970", "mali-g76", "textbook"])
def test_other_families_of_machine(device):
    kernel, launch = module().get_function("transpose"), LAUNCHES["transpose"]()
    estimate, full = (
        time(*launch, device=device, advice=False) for time in (kernel.estimate, kernel.profile)
    )
    assert estimate.cycles == pytest.approx(full.cycles, rel=0.05)


def test_counts_of_blocks_that_are_alike_scale_exactly():
    metrics = module().get_function("saxpy").estimate(*LAUNCHES["saxpy"]()).metrics
    assert metrics["global_load_requests"] == 2 * 2 * M // 32
    assert metrics["global_load_transactions"] == 2 * 2 * M // 8
    assert metrics["dram_read_bytes"] == 2 * 2 * M * 4


def test_data_that_blocks_find_in_l1_must_still_come_from_dram_once():
    device, plane = wg.device("a100", {**SMALL_A100, "l2.size_kib": 4096}), M // 24
    args = plane, floats(3 * M), floats(2 * M)
    estimate = module().get_function("planes").estimate(8192, 256, args, device=device)
    assert estimate.sampled
    assert estimate.metrics["dram_read_bytes"] == pytest.approx(4 * (2 * M + plane), rel=0.05)


def test_cost_does_not_grow_with_the_grid():
    kernel = wg.Module(code="__global__ void k(int *y) { if (!y) *y = 1; }").get_function("k")
    args = (np.zeros(1, np.int32),)
    small, huge = (kernel.estimate(grid, 256, args, max_instructions=M) for grid in (M, 2047 * M))
    assert len(huge.blocks) < 1.2 * len(small.blocks)
    assert huge.cycles == pytest.approx(2047 * small.cycles, rel=0.01)


def test_work_that_falls_to_the_last_block_to_finish_is_not_missed():
    kernel = module().get_function("last_to_finish")
    estimate, full = (
        time(4000, 64, (np.zeros(1, "u4"), floats(M)), advice=False)
        for time in (kernel.estimate, kernel.profile)
    )
    assert estimate.cycles == pytest.approx(full.cycles, rel=0.05)


@pytest.mark.parametrize("name", ["one_block_spins", "turns_set_by_a_branch"])
def test_no_bound_is_stated_unless_all_blocks_that_may_differ_were_seen(name, tmp_path):
    launch = 2**30, 64, (2**29 + 12345, 10**9, floats(65))
    module().get_function(name).estimate(*launch, advice=False).save(tmp_path / "run.json")
    estimate = wg.Profile.load(tmp_path / "run.json")
    text = " ".join(str(estimate).split())
    assert estimate.spread == math.inf
    assert "No bound is known: the blocks may differ, and the work of only <1% of them" in text
    assert "to within" not in text


@pytest.mark.parametrize(
    ("name", "first"),
    [("gather", np.random.default_rng(0).integers(0, 4 * M, M, np.int32)), ("wrapped", M // 8)],
    ids=["scattered misses", "a table that barely fits in L2"],
)
def test_what_a_sample_cannot_bound_is_timed_whole(name, first):
    kernel, launch = module().get_function(name), (4096, 256, (first, floats(4 * M), floats(M)))
    assert kernel.estimate(*launch).cycles == kernel.profile(*launch).cycles


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("some_in_double", 4050, 4056),
        ("some_conflict", 4080, 4086),
        ("some_add_up", 2000, 2020),
        ("some_stream", 3700, 4096),
        ("padded", 2048, 4096),
    ],
)
def test_blocks_that_are_dearer_but_no_longer_are_not_missed(name, first, last):
    device = wg.device("a100", {**SMALL_A100, "pipes.fp64.lanes": 2})
    kernel = wg.Module(path=BENCHMARK_KERNELS, device=device).get_function(name)
    launch = 4096, 256, (first, last, floats(9 * M), floats(M))
    estimate, full = (time(*launch, advice=False) for time in (kernel.estimate, kernel.profile))
    assert estimate.spread <= 0.1
    assert estimate.cycles == pytest.approx(full.cycles, rel=estimate.spread)


def test_a_small_launch_is_timed_whole():
    kernel, args = module().get_function("fill"), (floats(4 * 256),)
    estimate = kernel.estimate(4, 256, args)
    assert (estimate.sampled, estimate.spread) == (False, 0)
    assert estimate.cycles == kernel.profile(4, 256, args).cycles


def test_report_and_saved_profile_say_that_it_is_an_estimate(tmp_path):
    estimate = module().get_function("fill").estimate(*LAUNCHES["fill"]())
    estimate.save(tmp_path / "run.json")
    loaded = wg.Profile.load(tmp_path / "run.json")
    assert (loaded.sampled, loaded.spread) == (True, estimate.spread)
    assert f"from {len(estimate.blocks):,} of the 16,384 blocks" in " ".join(str(loaded).split())
