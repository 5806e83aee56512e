"""An estimate leaves no trace, and knows when a sample will not do."""

import numpy as np
import pytest
from kernels import cuda

import warpglass as wg
from warpglass.native.compiled import EntryPoint
from warpglass.support import progress

WRITER = """
__device__ int counter;
__device__ __noinline__ void put(void *anywhere) { *(char *)anywhere = 9; }
__global__ void k(int4 *wide, char *bytes, int *total, int n, int faulty) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ char own[128];
    if (i < n) wide[i] = make_int4(1, 2, 3, 4);
    put(i % 2 || i >= n ? own + threadIdx.x : bytes + i);
    atomicAdd(total, 1);
    counter = i + 1;
    if (i % 1024 == 0) printf("%d", i);
    if (blockIdx.x >= faulty) total[1] = 1;
}"""


@pytest.fixture(scope="module")
def writer():
    return wg.Module(code=WRITER)


def arrays(count):
    noise = np.random.default_rng(0)
    return noise.integers(9, size=4 * count, dtype="i4"), noise.integers(9, size=count, dtype="i1")


@pytest.mark.parametrize("blocks", [3, 8000])
@pytest.mark.parametrize("faults", [False, True])
def test_arrays_and_variables_stay_as_they_were(writer, blocks, faults, capsys):
    count = blocks * 128 - 5
    args = *arrays(count), np.int32([7]), count, blocks * 2 // 3 if faults else blocks
    if faults:
        with pytest.raises(wg.KernelFault, match="byte 4 of total"):
            writer.get_function("k").estimate(blocks, 128, args)
    else:
        writer.get_function("k").estimate(blocks, 128, args)
    for after, before in zip(args, (*arrays(count), [7]), strict=False):
        np.testing.assert_array_equal(after, before)
    assert writer.get_global("counter", np.int32) == 0
    assert capsys.readouterr().out == ""


def test_an_interrupt_is_undone_too(monkeypatch):
    data, call = np.zeros(1 << 20, np.int32), EntryPoint.__call__

    def interrupt(*arguments):
        result = call(*arguments)
        if data.any():
            raise KeyboardInterrupt
        return result

    kernel = cuda("__global__ void k(int *y) { y[blockIdx.x * blockDim.x + threadIdx.x] = 1; }")
    monkeypatch.setattr(EntryPoint, "__call__", interrupt)
    with pytest.raises(KeyboardInterrupt), progress.shown_by(None):
        kernel.estimate(4096, 256, (data,))
    assert not data.any()


def test_the_heap_is_given_back():
    kernel = cuda("__global__ void k(void **out) { *out = malloc(3 << 20); }")
    out = np.zeros(1, np.uint64)
    for _ in range(3):
        kernel.estimate(1, 1, (out,))
    kernel(1, 1, (out,))
    assert out[0] != 0


@pytest.mark.parametrize("pause", ["", "turns++;", "__nanosleep(20);", "done[blockIdx.x] = 0;"])
def test_blocks_that_wait_for_others_need_a_profile(pause):
    kernel = cuda(
        f"""__global__ void k(volatile int *done) {{
            int turns = 1;
            while (blockIdx.x && !done[blockIdx.x - 1]) {{ {pause} }}
            done[blockIdx.x] = turns;
        }}"""
    )
    done = np.zeros(50_000, np.int32)
    with pytest.raises(wg.LaunchError, match=r"wait for one another.*profile"):
        kernel.estimate(done.size, 1, (done,))
    assert not done.any()


def test_blocks_that_share_a_queue_of_work_need_a_profile():
    kernel = cuda(
        """__global__ void k(int *next, int *out, int n) {
            for (int i; (i = atomicAdd(next, 1)) < n;) out[i] = i;
        }"""
    )
    with pytest.raises(wg.LaunchError, match=r"common queue.*profile"):
        kernel.estimate(1728, 128, (np.zeros(1, np.int32), np.zeros(1 << 20, np.int32), 1 << 20))


def test_a_long_loop_with_an_occasional_atomic_is_no_wait():
    kernel = cuda(
        """__global__ void k(unsigned *best, unsigned *out) {
            unsigned v = threadIdx.x, seen = 0;
            for (int i = 0; i < 30000; i++) {
                v = v * 1664525 + 1013904223;
                if (i % 256 == 0) seen += atomicMax(best, v);
            }
            out[blockIdx.x] = seen;
        }"""
    )
    assert kernel.estimate(400, 512, (np.zeros(1, "u4"), np.zeros(400, "u4"))).sampled
