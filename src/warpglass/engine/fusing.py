"""Compiles the code that a plain run keeps coming back to.

That changes only its speed, and what a variable holds before it is set.
"""

import functools
import time
from collections.abc import Callable

import numpy as np

from warpglass.engine.forms import WholeKernel
from warpglass.engine.handlers import kernel_address, segment_address
from warpglass.engine.program import Program
from warpglass.engine.routes import longest, whole_kernel
from warpglass.engine.segments import describe, find_segments, live_places
from warpglass.native.structs import as_numpy
from warpglass.support import progress

HOT = 100_000
"""Runs of a long segment, over all launches, that take about as long as compiling it would."""
_FIXED_COST = 4
"""The fixed cost of compiling a segment, as a number of instructions."""
_TITLE = "Compiling the kernel's busiest code"


class Fuser:
    def __init__(self, program: Program, may_fuse: Callable[[int], bool] = lambda pc: True) -> None:
        self._program, self._may_fuse = program, may_fuse
        self._segments = {pcs.start: pcs for pcs in find_segments(program, may_fuse)}
        for pcs in self._segments.values():
            op = program.ops[pcs.start]
            op.segment_length, op.runs_left = len(pcs), HOT + HOT * _FIXED_COST // len(pcs)
        self._runs_left = as_numpy(program.ops, len(program.instructions), "runs_left")
        self._unfused = np.array(list(self._segments), np.intp)

    def fuse_hot_segments(self, deadline: float) -> None:
        """Compile the segments that have run often, until `time.monotonic` passes `deadline`."""
        if self._fuse_hot_kernels():
            return
        hot = self._unfused[self._runs_left[self._unfused] <= 0].tolist()
        if not hot:
            return
        with progress.step(_TITLE) as update:
            for number, pc in enumerate(hot):
                if time.monotonic() > deadline:
                    break
                update(number, len(hot))
                segment = describe(self._program, self._segments[pc], self._live_places[pc])
                self._program.ops[pc].fused = segment_address(segment)
                self._unfused = self._unfused[self._unfused != pc]

    def _fuse_hot_kernels(self) -> bool:
        """Says whether the whole kernel is fused, for all the blocks that it has had."""
        kernels = self._program.fused_kernels
        for row_lanes, kernel in list(kernels.items()):
            if not kernel.code and kernel.unfused_warps >= HOT and self._whole_kernel:
                with progress.step(_TITLE):
                    kernel.most_instructions = longest(self._whole_kernel.route)
                    kernel.code = kernel_address(self._whole_kernel._replace(row_lanes=row_lanes))
        return all(each.code for each in kernels.values())

    @functools.cached_property
    def _whole_kernel(self) -> WholeKernel | None:
        return whole_kernel(self._program, self._may_fuse)

    @functools.cached_property
    def _live_places(self) -> dict[int, tuple[int, ...]]:
        return live_places(self._program, list(self._segments.values()))
