"""How time and memory grow with a launch, and what a second thread gains.

Each case runs in a process of its own, so that its peak memory is its own.
"""

import multiprocessing
import os
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from workloads import workloads

import warpglass as wg

SOURCE = """
__global__ void smooth(int rounds, const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int round = 0; round < rounds; round++)
        sum = 0.5f * sum + in[i ^ (round & 255)];
    out[i] = sum;
}"""
BLOCK, BLOCKS, ROUNDS = 256, 2_000, 16


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """At the peak, less the buffers."""


def cost_of(mode: str, blocks: int, rounds: int) -> Cost:
    os.environ["WARPGLASS_THREADS"] = "1"
    kernel = wg.Module(code=SOURCE, device="h100").get_function("smooth")
    launch = kernel if mode == "run" else getattr(kernel, mode)
    arrays, times = np.ones((2, blocks * BLOCK), np.float32), []
    for _ in range(40 if mode == "run" else 2):
        start = time.process_time()
        launch(blocks, BLOCK, (rounds, *arrays))
        times.append(time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return Cost(min(times), (peak - arrays.nbytes) / 1e6)


def print_growth() -> None:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for mode in ("run", "check", "profile"):
            sizes = [(BLOCKS, ROUNDS)] * 2 + [(10 * BLOCKS, ROUNDS), (BLOCKS, 10 * ROUNDS)]
            _compiling, base, *larger = (pool.submit(cost_of, mode, *each) for each in sizes)
            first = base.result()
            print(f"{mode:8}{'as it is':20}{first.seconds:8.3f} s{first.megabytes:7.0f} MB")
            for title, each in zip(("10 times the grid", "10 times the loop"), larger, strict=True):
                ratio, megabytes = each.result().seconds / first.seconds, each.result().megabytes
                print(f"{'':8}{title:20}{ratio:8.1f} x{megabytes:7.0f} MB", flush=True)


def print_speed_ups() -> None:
    """By the wall clock. A shared machine's speed drifts, so neighbouring runs are compared."""
    ratios = []
    for name, work in workloads(scale=16).items():
        times, results = {1: [], 2: []}, {}
        for threads in (1, 2) * 15:
            os.environ["WARPGLASS_THREADS"] = str(threads)
            arguments, start = work.fresh_arguments(), time.perf_counter()
            work.kernel(work.grid, work.block, arguments, shared_mem=work.shared_mem)
            times[threads].append(time.perf_counter() - start)
            results[threads] = arguments[work.result].tobytes()
        assert results[1] == results[2], name
        ratios.append(statistics.median(np.divide(times[1], times[2])))
        print(
            f"{name:10}{statistics.median(times[1]) * 1000:7.1f} ms, on two threads {ratios[-1]:.2f}x",
            flush=True,
        )
    print(f"{'mean':36}{statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    print_growth()  # first, since a child inherits its parent's peak of memory
    print_speed_ups()
