"""Keeps what an instruction has worked out from some registers, for the next that reads the same.

A tile of A or B takes part in several `mma` instructions, and decoding it is a third of each.
"""

import itertools
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.values import Value
from warpglass.engine.state import MEMO_BYTES, MEMOS
from warpglass.ir.types import Type

_HEADER_BYTES = 64


class Memo(NamedTuple):
    address: Value
    inputs: Value

    def results(self, e: Emitter, purpose: str, compute: Callable[[], list[Value]]) -> list[Any]:
        """A pointer to each. They are computed unless it has them for these inputs."""
        tag, inputs, held = zlib.crc32(purpose.encode()), self.inputs, self.address + _HEADER_BYTES
        changes = e.load(held, inputs.type, inputs.width) ^ inputs
        with e.when(e.load(self.address, Type.U32).differs(tag) | changes.reduced("or").differs(0)):
            e.store(e.number(tag, Type.U32), self.address)
            kept = [inputs, *compute()]
            sizes = ((each.width or 1) * each.type.bytes for each in kept)
            *offsets, end = itertools.accumulate(sizes, initial=_HEADER_BYTES)
            assert end <= MEMO_BYTES
            for value, offset in zip(kept, offsets, strict=True):
                e.store(value, self.address + offset)
        return [e.pointer(self.address, e.number(offset)) for offset in offsets[1:]]


def memo_for(e: Emitter, source: int, inputs: Value) -> Memo:
    """That of a source's register. The first source never shares one with another."""
    half, offset = MEMOS // 2, e.scratch(source) - e.warp["registers"]
    number = offset / (4 * e.width) % half + half * (source > 0)
    return Memo(e.machine["memos"] + number * MEMO_BYTES, inputs)
