"""Times what launches cost besides their work: tiny ones beside PoCL, repeats, and many of them.

It needs PoCL and pyopencl, as speed.py does, and nvcc. Times are processor time on one thread, of
Warpglass and the program together, and leave out compiling. A tiny launch has one warp, changes
its data, and is waited for. Its time is that of the median batch.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

BATCHES, BATCH, REPEATS = 7, 1000, 1000
MANY = {"run": 2000, "profile": 1000}
POCL_DEVICES = {"with a worker thread, its default": "pthread", "in the calling thread": "basic"}
INCREMENT = "kernel void increment(global int *counts) { counts[get_global_id(0)] += 1; }"


class Stages(NamedTuple):
    seconds: list[float]
    peak_bytes: int


def median_seconds(launch: Callable[[], object]) -> float:
    launch()
    times = []
    for _ in range(BATCHES):
        start = time.process_time()
        for _ in range(BATCH):
            launch()
        times.append((time.process_time() - start) / BATCH)
    return statistics.median(times)


def on_pocl() -> float:
    os.environ |= {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_MAX_PTHREAD_COUNT": "1"}
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue, counts = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.READ_WRITE, 128)
    kernel = cl.Kernel(cl.Program(context, INCREMENT).build(), "increment")
    return median_seconds(lambda: kernel(queue, (32,), (32,), counts).wait())


def on_warpglass() -> float:
    import warpglass as wg

    kernel = wg.Module(code=INCREMENT, language="opencl").get_function("increment")
    counts = np.zeros(32, np.int32)
    seconds = median_seconds(lambda: kernel(1, 32, (counts,)))
    assert (counts == 1 + BATCHES * BATCH).all()
    return seconds


def stages_of(*command: object) -> Stages:
    words = [sys.executable, *map(str, command)]
    child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert child.stdout
    output, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This has failed: {' '.join(words)}")
    return Stages([float(each) for each in output.split()], usage.ru_maxrss << 10)


def program(mode: str, *arguments: object) -> Stages:
    return stages_of("-m", "warpglass", mode, Path(__file__).with_suffix(".cu"), "--", *arguments)


def tiny() -> None:
    peers = {}
    for title, device in POCL_DEVICES.items():  # each in its own process, since it has its own LLVM
        os.environ["POCL_DEVICES"] = device
        (peers[title],) = stages_of(__file__, "pocl").seconds
        print(f"A tiny launch on PoCL {title}: {peers[title] * 1e6:.1f} us")
    in_program = statistics.median(program("run", "tiny", BATCHES, BATCH).seconds) / BATCH
    for title, seconds in ("Python", on_warpglass()), ("a program", in_program):
        ratios = " and ".join(f"{seconds / each:.1f}" for each in peers.values())
        print(f"From {title}: {seconds * 1e6:.0f} us, {ratios} times those")


def repeats() -> None:
    program("run", "repeats", REPEATS)  # so that nothing is compiled in a stage
    for mode in "run", "profile":
        _, one, loop = program(mode, "repeats", REPEATS).seconds
        print(
            f"{mode}: a layer norm takes {one:.3f} s, and a benchmark loop of {REPEATS:,} takes "
            f"{loop:.3f} s, {loop / one:.1f} times that"
        )


def many() -> None:
    for mode, count in MANY.items():
        program(mode, "tiny", 1, 1)  # so that no compiler counts in the peak
        few, more = (program(mode, "tiny", 1, each) for each in (count, 10 * count))
        growth = (more.peak_bytes - few.peak_bytes) / (9 * count)
        print(
            f"{mode}: {10 * count:,} tiny launches take {more.seconds[0] / few.seconds[0]:.1f} "
            f"times as long as {count:,}, and {growth:,.0f} bytes more for each"
        )


if __name__ == "__main__":
    parts = {"tiny": tiny, "repeats": repeats, "many": many, "pocl": lambda: print(on_pocl())}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="the first three by default")
    part, os.environ["WARPGLASS_THREADS"] = parser.parse_args().part, "1"
    for name in [part] if part else ["tiny", "repeats", "many"]:
        parts[name]()
