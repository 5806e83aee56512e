"""Emits a whole kernel as one function, which loops over blocks and their warps.

It starts with the block that its `warp` is the first of, and runs as many as `lanes` says, all in
that place. No register is stored. It returns how many instructions it has run.
"""

from typing import Any

from warpglass.engine.forms import IMMEDIATE, AtLaunch, Fork, Route, WholeKernel
from warpglass.engine.instructions import runs
from warpglass.engine.instructions.addressing import Access, Bounds, marked_buffer
from warpglass.engine.instructions.affine import Affine, affine_result
from warpglass.engine.instructions.fused import FusedEmitter
from warpglass.engine.instructions.values import Value, concatenated
from warpglass.engine.instructions.variables import Cell, Record
from warpglass.ir.instructions import Space
from warpglass.ir.types import Type
from warpglass.native.fields import BYTE, at_offset

_WORDS = (32,), (64,)
_LINE_BYTES, _PAGE_BYTES = 64, 4096


def kernel_ir(kernel: WholeKernel) -> str:
    return _KernelEmitter(kernel).emit()


class _Join:
    """Where lanes meet again, each with the registers that its own route has left."""

    def __init__(self, lanes: Cell, registers: dict[int, Cell]) -> None:
        self.lanes, self.registers = lanes, registers

    def arrive(self, lanes: Value, values: dict[int, Value]) -> None:
        self.lanes.value |= lanes
        for offset, cell in self.registers.items():
            is_here = lanes.as_predicate(values[offset].width or 0)
            cell.value = is_here.select(values[offset], cell.value)


class _KernelEmitter(FusedEmitter):
    def __init__(self, kernel: WholeKernel) -> None:
        super().__init__(kernel.warp_size)
        self._kernel, self._block = kernel, super().block
        self._has_rows = kernel.row_lanes >= min(self.width, runs.RUN_LANES)
        self._row_lanes = kernel.row_lanes if self._has_rows else self.width
        self._row_starts = [self.number(lane) for lane in range(0, self.width, self._row_lanes)]
        self._affine: dict[Value, Affine] = {}
        self._served_inline: dict[Value, Affine] = {}
        """Those that are pointers, and that a handler will seldom need."""
        self._instructions = self.cell(self.number(0))
        self._launch_words: dict[AtLaunch, Value] = {}
        self._buffers: dict[tuple[AtLaunch, bool], Bounds] = {}
        self._prefetched: list[AtLaunch | None] = []
        self._start_of_kernel = self.builder.block

    @property
    def block(self) -> Record:
        return self._block

    def emit(self) -> str:
        first_warp, warps = self.warp, self.machine["warps_per_block"]
        with self.each_below(self.lanes) as ordinal:
            with self.when(ordinal.differs(0)):
                self._move_to_next_block()
            self._start_of_block = self.builder.block
            with self.each_below(warps) as index:
                self._start_warp(first_warp.following(index))
                self._follow(self._kernel.route, self.warp["given_lanes"], None)
        self.leave(self._instructions.value)
        return str(self.module)

    def _move_to_next_block(self) -> None:
        block = self.block
        block["number"] += 1
        block["x"] += 1
        with self.when(block["x"].equals(self.machine["grid.width"]), likely=False):
            block["x"], block["y"] = 0, block["y"] + 1
            with self.when(block["y"].equals(self.machine["grid.height"])):
                block["y"], block["z"] = 0, block["z"] + 1

    def _start_warp(self, warp: Record) -> None:
        self.warp = warp
        self._registers = self.builder.inttoptr(warp["registers"].llvm, BYTE.as_pointer())
        for name, offset in self._kernel.thread_indices if self._has_rows else ():
            index = self._thread_index(offset, stride=int(name == "%tid.x"))
            if not index.stride:  # LLVM makes the most of knowing that it is alike along a row
                rows = [index.at(lane).spread(self._row_lanes) for lane in self._row_starts]
                self._values[offset] = concatenated(rows)
            self._affine[self._value_at(offset, 32)] = index

    def _thread_index(self, offset: int, stride: int) -> Affine:
        def load(lane: Value) -> Value:
            return self.load(self._register(lane * 4 + offset), Type.U32)

        # Read once, since LLVM cannot know that a kernel's stores leave these alone.
        starts = {lane: load(lane) for lane in self._row_starts}
        return Affine(lambda lane: starts[lane] if lane in starts else load(lane), stride)

    def _leave_at_fault(self) -> None:
        self.machine["fault.warp"], self.machine["fault.pc"] = self.warp["number"], self._step.pc
        self.leave(self._instructions.value)

    # Routes

    def _follow(self, route: Route, lanes: Value, join: _Join | None) -> None:
        """What the route computes and finds out holds only along it."""
        outer = self._values, self._pointers
        self._values, self._pointers = dict(self._values), dict(self._pointers)
        with self.when(lanes.differs(0)):
            self._instructions.value += route.length
            for step in route.steps:
                self._emit_step(step, lanes)
            if isinstance(route.end, Fork):
                self._fork(route.end, lanes, join)
            elif route.end == "join" and join:
                join.arrive(lanes, self._values)
        self._values, self._pointers = outer

    def _fork(self, fork: Fork, lanes: Value, join: _Join | None) -> None:
        taken = lanes & self._condition(fork.guard, fork.guard_flip).as_mask()
        inner = self._new_join(fork) if fork.joined else join
        self._follow(fork.taken, taken, inner)
        self._follow(fork.untaken, lanes ^ taken, inner)
        if fork.joined and inner:
            self._values |= {offset: cell.value for offset, cell in inner.registers.items()}
            self._follow(fork.joined, inner.lanes.value, join)

    def _new_join(self, fork: Fork) -> _Join:
        written = _written(fork.taken) | _written(fork.untaken)
        cells = {
            offset: self.cell(self._value_at(offset, bits)) for offset, bits in written.items()
        }
        return _Join(self.cell(self.number(0)), cells)

    # Affine values

    def _compute(self) -> None:
        sources = [self._affine_source(index) for index in range(len(self.form.sources))]
        super()._compute()
        known = list(filter(None, sources))
        if None in sources or self._guard is not None or self.form.destinations not in _WORDS:
            return
        value = self._values[self._word(0)]
        if result := affine_result(self.form, known):
            self._affine[value] = result
        elif not any(each.stride or each.widened for each in known):
            self._affine[value] = Affine(value.at)

    def _affine_source(self, index: int) -> Affine | None:
        kind, position = self.form.sources[index], len(self.form.destinations) + index
        if isinstance(kind, int) and kind != IMMEDIATE:
            return self._affine.get(self._get(position, kind, None))
        scalar, word = self.read(index, Type.U64, self.number(0)), self._step.operands[position]
        if isinstance(word, AtLaunch):
            return Affine(lambda lane: scalar, array=word)
        return Affine(lambda lane: scalar, constant=word if kind == IMMEDIATE else None)

    def _examine(self, access: Access, base: Value) -> runs.Pointer:
        if not (affine := self._affine.get(base)):
            return super()._examine(access, base)
        starts = list(map(affine.at, self._row_starts))
        holds = self.number(True, Type.PRED)
        for lane in self._row_starts:
            holds &= affine.keeps_stride(lane, self._row_lanes)
        if affine.array and access.space is not Space.SHARED:
            buffer = self._buffer_of(affine.array, access.is_write)
        else:
            buffer = access.buffer_around(access.address_from(starts[0]))
        if affine.stride in (access.size, 0):
            self._served_inline[base] = affine
        if affine.stride == access.size and affine.array not in (None, *self._prefetched):
            self._prefetched.append(affine.array)
            self._prefetch_next_page([buffer.host_address(each) for each in starts], access.size)
        is_contiguous, is_uniform = (holds & (affine.stride == each) for each in (access.size, 0))
        return runs.Pointer(is_contiguous, is_uniform, buffer, starts, is_known=True)

    def _prefetch_next_page(self, rows: list[Value], size: int) -> None:
        """Later blocks tend to go on along an array, and the host looks ahead only in a page."""
        for row in rows:
            for line in range(0, size * self._row_lanes, _LINE_BYTES):
                self.prefetch(row + (_PAGE_BYTES + line))

    def _pass_register(self, value: Value, place: Any) -> None:
        if not (affine := self._served_inline.get(value)):
            super()._pass_register(value, place)
            return
        with self.each_below(self.width) as lane:  # so that the usual path needs no vector of it
            offset = lane * value.type.bytes
            self.store(affine.at(lane), at_offset(self.builder, place, offset.llvm))

    # What is the same for many warps, and so is looked up before them

    def _at_launch(self, word: AtLaunch) -> Value:
        if word not in self._launch_words:
            with self.builder.goto_block(self._start_of_kernel):
                self._launch_words[word] = super()._at_launch(word)
        return self._launch_words[word]

    def _buffer_of(self, array: AtLaunch, is_write: bool) -> Bounds:
        if (array, is_write) not in self._buffers:
            address = self._at_launch(array)
            with self.builder.goto_block(self._start_of_block):
                self._buffers[array, is_write] = marked_buffer(self, address, is_write)
        return self._buffers[array, is_write]


def _written(route: Route | None) -> dict[int, int]:
    """The bits of each register that is written from here on, by its offset."""
    written: dict[int, int] = {}
    for step in route.steps if route else ():
        pairs = zip(step.operands, step.form.destinations, strict=False)
        written |= {offset: bits for offset, bits in pairs if bits and isinstance(offset, int)}
    if route and isinstance(fork := route.end, Fork):
        written |= _written(fork.taken) | _written(fork.untaken) | _written(fork.joined)
    return written
