"""A remedy fits the way that lanes lie and the device."""

import functools

import numpy as np
import pytest
from kernels import cuda

SOURCE = """
#define KERNEL(name) __global__ void name(float *a, float *b, const int *index, int n)
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
KERNEL(shifted) { b[X] = a[X + 1]; }
KERNEL(neighbours) { b[X] = a[X + 31] + a[X + 32] + a[X + 33]; }
KERNEL(structures) { b[X] = a[4 * X]; }
KERNEL(gathered) { b[X] = a[index[X]]; }
KERNEL(rows) { float sum = 0; for (int k = 0; k < 4; k++) sum += a[X * 64 + k]; b[X] = sum; }
KERNEL(along_x) { b[Y * n + X] = a[Y * n + X]; }
KERNEL(along_y) { b[X * n + Y] = a[Y] + a[n + Y]; }
KERNEL(turned) { b[X * n + Y] = a[Y * n + X]; }
KERNEL(same) { b[X] = a[blockIdx.x]; }
KERNEL(down) {
    __shared__ volatile float tile[32][1 << 6];
    for (int k = 0; k < n; k++) tile[threadIdx.x][0] = n;
}
KERNEL(across) {
    __shared__ volatile float tile[32][128];
    for (int k = 0; k < n; k++) tile[0][4 * threadIdx.x] = n;
}
KERNEL(private_array) {
    float counts[16] = {};
    for (int k = 0; k < n; k++) counts[index[k] % 16] += 1;
    b[X] = counts[n % 16];
}"""
N = 256

compiled = functools.cache(cuda)


def first_advice(name, grid, block, device):
    a, b = np.zeros((2, 16 * N * N), np.float32)
    index = np.random.default_rng(0).permutation(N * N).astype(np.int32)
    return compiled(SOURCE, name).profile(grid, block, (a, b, index, N), device=device).advice[0]


@pytest.mark.parametrize(
    ("name", "grid", "block", "device", "words"),
    [
        ("shifted", 256, 256, "g80", "at a multiple of"),
        ("neighbours", 256, 256, "g80", "load aligned rows into shared memory"),
        ("same", 256, 256, "g80", "ask for the same element"),
        ("structures", 256, 256, "t4", "16 bytes apart"),
        ("structures", 256, 256, "t4", "an array per field"),
        ("gathered", 256, 256, "t4", "follow no stride"),
        ("rows", 64, 256, "t4", "share the row"),
        ("along_x", (128, 2), (2, 128), "t4", "covers only 8 bytes"),
        ("along_y", (8, 32), (32, 8), "t4", "elements: swap the roles of x and y"),
        ("turned", (8, 32), (32, 8), "t4", "turn the data in shared memory"),
        ("turned", (8, 32), (32, 8), "mali-g76", "in its registers"),
        ("down", 640, 32, "t4", "declare tile[32][(1 << 6) + 1] on line 15"),
        ("across", 640, 32, "t4", "neighbouring words"),
        ("private_array", 160, 256, "t4", "lives in local memory"),
        ("private_array", 20, 256, "mali-g76", "lives in private memory"),
    ],
)
def test_the_words_fit_the_cause(name, grid, block, device, words):
    advice = first_advice(name, grid, block, device)
    assert words in f"{advice.message} {advice.evidence} {advice.remedy}"
