"""Compiles the segments that a plain run keeps coming back to. That changes only its speed."""

import functools

import numpy as np

from warpglass import progress
from warpglass.engine.handlers import segment_address
from warpglass.engine.program import Program
from warpglass.engine.segments import describe, find_segments, live_places
from warpglass.native.structs import as_numpy

HOT = 50_000
"""Executions, over all launches, that take about as long as compiling would."""


class Fuser:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._segments = {pcs.start: pcs for pcs in find_segments(program)}
        for pcs in self._segments.values():
            program.ops[pcs.start].segment_length = len(pcs)
        self._heat = as_numpy(program.ops, len(program.instructions), "heat")

    def fuse_hot_segments(self) -> None:
        hot = np.flatnonzero(self._heat >= HOT).tolist()
        if not hot:
            return
        with progress.step("Compiling the kernel's busiest code") as update:
            for number, pc in enumerate(hot):
                update(number, len(hot))
                if pcs := self._segments.get(pc):
                    op = self._program.ops[pc]
                    segment = describe(self._program, pcs, self._live_places[pc])
                    op.fused, op.heat = segment_address(segment), -1

    @functools.cached_property
    def _live_places(self) -> dict[int, tuple[int, ...]]:
        return live_places(self._program, list(self._segments.values()))
