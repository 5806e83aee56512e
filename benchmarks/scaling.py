"""How time and memory grow with a launch, and what a second thread gains.

Each case runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from workloads import Workload, workloads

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
PAIRS = {"run": (16, 3, 15), "check": (4, 1, 5), "profile": (4, 1, 5)}
"""By mode: the workloads' scale, the pairs that warm up, and those that count."""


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


def wall_seconds(mode: str, works: list[Workload], threads: int) -> tuple[float, bytes]:
    """Of launches that start together. Also the first one's result."""
    os.environ["WARPGLASS_THREADS"] = str(threads)
    arguments = [work.fresh_arguments() for work in works]

    def launch(work: Workload, args: list[Any]) -> None:
        call = work.kernel if mode == "run" else getattr(work.kernel, mode)
        call(work.grid, work.block, args, shared_mem=work.shared_mem)

    with ThreadPoolExecutor(len(works)) as pool:
        start = time.perf_counter()
        list(pool.map(launch, works, arguments))
        return time.perf_counter() - start, arguments[0][works[0].result].tobytes()


def print_speed_ups(mode: str) -> None:
    """Two unrelated launches at once show what the machine's second processor is worth.

    A shared machine's speed drifts, so neighbouring runs are compared and the median is taken.
    """
    scale, warming, counted = PAIRS[mode]
    medians, twins = [], workloads(scale)
    print(f"{mode:10}{'two threads':>12}{'two launches':>14}")
    for name, work in workloads(scale).items():
        ratios = []
        for _ in range(warming + counted):
            (alone, result), (shared, same) = (wall_seconds(mode, [work], n) for n in (1, 2))
            assert result == same, name
            both, _ = wall_seconds(mode, [work, twins[name]], 1)
            ratios.append((alone / shared, 2 * alone / both))
        medians.append(np.median(ratios[warming:], axis=0))
        print("{:10}{:11.2f}x{:13.2f}x".format(name, *medians[-1]), flush=True)
    print("{:10}{:11.2f}x{:13.2f}x".format("mean", *np.exp(np.log(medians).mean(axis=0))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", choices=PAIRS, help="measure only what this mode gains")
    only = parser.parse_args().threads
    if not only:
        print_growth()  # first, since a child inherits its parent's peak of memory
    for mode in [only] if only else PAIRS:
        print_speed_ups(mode)
