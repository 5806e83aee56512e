"""Emits a segment as one function.

It returns how many instructions it has completed: all, unless the next one faulted.
"""

from warpglass.engine.forms import Segment
from warpglass.engine.instructions.fused import FusedEmitter
from warpglass.ir.types import Type


def segment_ir(segment: Segment) -> str:
    return _SegmentEmitter(segment).emit()


class _SegmentEmitter(FusedEmitter):
    def __init__(self, segment: Segment) -> None:
        super().__init__(segment.steps[0].form.warp_size)
        self._segment = segment

    def emit(self) -> str:
        active = self.lanes
        for step in self._segment.steps:
            self._emit_step(step, active)
        self.lanes = active
        self._store_results()
        self.leave(len(self._segment.steps))
        return str(self.module)

    def _leave_at_fault(self) -> None:
        self.leave(self._step.pc - self._segment.steps[0].pc)

    def _store_results(self) -> None:
        numbers = []
        for offset in self._segment.live_out:
            value, place = self._values[offset], self._place(offset)
            if value.type is Type.PRED:
                self._store_mask(value.as_mask(), self.lanes, place)
            else:
                numbers.append((value, place))
        self._store_masked(numbers)
