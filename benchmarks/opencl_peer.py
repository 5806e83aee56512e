"""Times one launch on an OpenCL implementation, in a process of its own: each has its own LLVM.

It reads a pickled launch from its input, and writes the seconds and the arguments afterwards.
"""

import pickle
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl


def timed(
    file: Path, name: str, options: list[str], sizes: Any, arguments: list[Any], repeats: int
) -> tuple[float, list[Any]]:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    program = cl.Program(context, file.read_text()).build([*options, f"-I{file.parent}"])
    kernel, times = cl.Kernel(program, name), []
    values = [_on_device(context, each) for each in arguments]
    arrays = [
        pair for pair in zip(values, arguments, strict=True) if pair[0].__class__ is cl.Buffer
    ]
    for _ in range(repeats):
        for buffer, array in arrays:
            cl.enqueue_copy(queue, buffer, array)
        start = time.process_time()
        kernel(queue, *sizes, *values).wait()
        times.append(time.process_time() - start)
    for buffer, array in arrays:
        cl.enqueue_copy(queue, array, buffer)
    return min(times), arguments


def _on_device(context: Any, argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return cl.Buffer(context, cl.mem_flags.READ_WRITE, argument.nbytes)
    return {int: np.int32, float: np.float32}.get(type(argument), lambda same: same)(argument)


if __name__ == "__main__":
    pickle.dump(timed(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
