"""The launches that the speed benchmarks time: CUDA for Warpglass, and OpenCL C for its peers."""

import copy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import warpglass as wg
from warpglass.examples import find_example, viterbi
from warpglass.examples.viterbi.search import BLOCK, Search
from warpglass.examples.viterbi.seeded import seeded_model, seeded_records
from warpglass.examples.viterbi.steps import STEPS


class Workload(NamedTuple):
    kernel: wg.Kernel
    grid: tuple[int, int]
    block: tuple[int, int]
    arguments: list[Any]
    shared_mem: int = 0
    opencl_file: Path = Path(__file__).with_name("workloads.cl")
    opencl_kernel: str = ""
    opencl_options: tuple[str, ...] = ()
    result: int = -1
    """Its place among the arguments."""

    def fresh_arguments(self) -> list[Any]:
        return copy.deepcopy(self.arguments)


def workloads() -> dict[str, Workload]:
    rng, n = np.random.default_rng(0), 2**20

    def floats(*shape: int) -> Any:
        return rng.random(shape, np.float32)

    def example(name: str, grid: Any, block: Any, *arguments: Any, shared_mem: int = 0) -> Workload:
        kernel = wg.Module(path=find_example(name).path).get_function(name)
        return Workload(kernel, grid, block, list(arguments), shared_mem, opencl_kernel=name)

    line, square, zeros = (256, 1), (16, 16), np.zeros
    numbers, letters = rng.integers(0, 100, n, np.int32), rng.integers(0, 256, n, np.uint8)
    examples = [
        example("saxpy", (4096, 1), line, n, 2.0, floats(n), floats(n)),
        example("matmul", square, square, 256, *(floats(256, 256) for _ in range(3))),
        example("collatz", (256, 1), line, 65536, zeros(65536, np.int32)),
        example("stencil", (32, 128), (32, 8), 1024, floats(1024, 1024), floats(1024, 1024)),
        example("reduction", (4096, 1), line, n, numbers, zeros(4096, np.int32), shared_mem=1024),
        example("histogram", (512, 1), line, n, letters, zeros(256, np.uint32)),
    ]
    return {each.opencl_kernel: each for each in examples} | {"viterbi": _viterbi()}


def _viterbi() -> Workload:
    """The worked case's coalesced step, which is also its OpenCL version."""
    model = seeded_model(0)
    sequences = [model.alphabet.encode(each.letters) for each in seeded_records(model, 256, 0)]
    search = Search(STEPS["coalesced"], model, sequences, wg.device("a100"))
    peer = STEPS["opencl"]
    return Workload(
        search.kernel,
        (search.grid, 1),
        (BLOCK, 1),
        search.arguments,
        opencl_file=Path(viterbi.__file__).with_name(peer.file),
        opencl_kernel=peer.kernel,
        opencl_options=search.options,
        result=-2,
    )
