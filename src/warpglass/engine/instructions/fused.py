"""Emits a whole segment as one function, from the same emitters as the handlers.

Values pass from one instruction to the next without a trip through the register file, and LLVM
computes once what is the same in every lane. The function has a handler's arguments, and returns
how many instructions it has completed: all, unless the next one faulted.
"""

from typing import Any

from warpglass.engine.forms import IMMEDIATE, Segment, Step
from warpglass.engine.instructions import runs
from warpglass.engine.instructions.addressing import Access
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.table import emitter_of
from warpglass.engine.instructions.values import Value
from warpglass.engine.state import NO_GUARD, Op, Outcome
from warpglass.ir.instructions import space_in, vector_length
from warpglass.ir.types import Type, integer
from warpglass.native.fields import BYTE, WORD, at_offset

_MOST_OPERANDS = 11


def segment_ir(segment: Segment) -> str:
    return _FusedEmitter(segment).emit()


class _FusedEmitter(Emitter):
    def __init__(self, segment: Segment) -> None:
        super().__init__(segment.steps[0].form)
        self._segment, self._active = segment, self.lanes
        self._values: dict[int, Value] = {}
        """By offset in the register file: a vector of integers, or of predicates."""
        self._loose: dict[Value | None, Value] = {}
        self._indexed: dict[Value, runs.Indexed] = {}
        self._pointers: dict[tuple[object, ...], runs.Pointer] = {}
        with self.builder.goto_entry_block():
            self._spare_registers = self.builder.alloca(BYTE, _MOST_OPERANDS * 8 * self.width)
            self._spare_registers.align = 64
            self._spare_operands = self.builder.alloca(WORD, _MOST_OPERANDS)

    def emit(self) -> str:
        for done, step in enumerate(self._segment.steps):
            self._begin(step)
            if self.opcode in ("ld", "st"):
                self._access(done)
            else:
                emitter_of(step.form)(self)
                self._note_indexing()
        self.lanes = self._active
        self._store_results()
        self.leave(len(self._segment.steps))
        return str(self.module)

    def _begin(self, step: Step) -> None:
        self._step, self.form, self.lanes = step, step.form, self._active
        self._guard: Value | None = None
        if step.guard != NO_GUARD:
            holds = self._value_at(step.guard, 1)
            self._guard = ~holds if step.guard_flip else holds
            self.lanes &= self._guard.as_mask()

    def _store_results(self) -> None:
        results = {at: self._values[at] for at in self._segment.live_out}
        for offset, value in list(results.items()):
            if value.type is Type.PRED:
                self._store_mask(value.as_mask(), self.lanes, self._place(offset))
                del results[offset]
        self._store_masked([(value, self._place(at)) for at, value in results.items()])

    # Accesses

    def _access(self, done: int) -> None:
        """Regular addresses are served here, and all others by the instruction's handler."""
        size, is_write = self.type.bytes * vector_length(self.form.modifiers), self.opcode == "st"
        access = Access(self, 0, space_in(self.form.modifiers), size, is_write)
        sizes = {at: bits for at, bits in enumerate(self.form.destinations) if bits}
        width = None if access.is_fixed else self.width
        loaded = {at: self.cell(self.number(0, integer(sizes[at])).spread(width)) for at in sizes}
        end = self.builder.append_basic_block()

        def finish(values: list[Value]) -> None:
            for position, cell in loaded.items():
                cell.value = values[position].extended(sizes[position])
            self.builder.branch(end)

        # What is first read inside a branch could not be used after it.
        sources = {at: self._value_at(*each) for at, each in self._registers_among_sources()}
        if access.is_fixed and not is_write:
            start, is_valid = access.locate_for_all(access.addresses.at(0), size)
            with self.when(is_valid, likely=True):
                places = range(0, size, self.type.bytes)
                finish([self.load(start + place, self.type) for place in places])
        elif self.form.sources[0] in (32, 64):
            serve = runs.store if is_write else runs.load
            serve(
                self, access, self._pointer_of(access, sources[len(self.form.destinations)]), finish
            )
        with self.when(self.lanes.differs(0)):
            values = self._call_handler(done, sources)
            finish([each.at(self.first_lane) if access.is_fixed else each for each in values])
        self.builder.branch(end)
        self.builder.position_at_end(end)
        for position, cell in loaded.items():
            self._set(position, cell.value, None)

    def _note_indexing(self) -> None:
        """Of `array + index * size`, which is how most addresses are made."""
        is_wide_sum = (self.opcode, self.form.modifiers) == ("mad", ("wide",))
        if not is_wide_sum or self.type.bits != 32 or self._guard is not None:
            return
        operands, size = (*self.form.destinations, *self.form.sources), self._word(2)
        if operands == (64, 32, IMMEDIATE, IMMEDIATE) and 0 < size < 2**31:
            indexed = runs.Indexed(self._operand(3), self.read(0), size)
            self._indexed[self._values[self._word(0)]] = indexed

    def _pointer_of(self, access: Access, base: Value) -> runs.Pointer:
        key = base, access.size, access.space, access.is_write, self._guard
        if key not in self._pointers:
            indexed = self._indexed.get(base)
            self._pointers[key] = (
                runs.examine_index(self, access, indexed)
                if indexed and indexed.element_size == access.size
                else runs.examine(self, access, base)
            )
        return self._pointers[key]

    def _call_handler(self, done: int, sources: dict[int, Value]) -> list[Value]:
        """With a register file of its own, which holds only the instruction's operands."""
        builder, destinations = self.builder, self.form.destinations

        def spare(position: int) -> Any:
            return at_offset(builder, self._spare_registers, position * 8 * self.width)

        for position in range(len(self._step.operands)):
            word = self.number(position * 8 * self.width)
            if position in sources:
                # Made afresh, so that only this rare path has to make it at all.
                indexed = self._indexed.get(sources[position])
                value = indexed.at(indexed.indices) if indexed else sources[position]
                self.store(value, spare(position))
            elif position >= len(destinations):
                word = self._operand(position)
            self.store(word, at_offset(builder, self._spare_operands, 8 * position))
        op = self.machine.element("ops", Op, self.number(self._segment.pc + done))
        handler = builder.inttoptr(op["handler"].llvm, builder.function.ftype.as_pointer())
        machine, warp, *_ = builder.function.args
        operands = builder.bitcast(self._spare_operands, BYTE.as_pointer())
        arguments = machine, warp, self._spare_registers, operands, self.lanes.llvm
        outcome = Value(builder, builder.call(handler, arguments), Type.U64)
        with self.when(outcome.differs(Outcome.DONE), likely=False):
            self.leave(done)
        return [
            self.load(spare(position), integer(bits or 8), self.width)
            for position, bits in enumerate(destinations)
        ]

    def _registers_among_sources(self) -> list[tuple[int, tuple[int, int]]]:
        """Each one's position among the operands, with its offset and size."""
        return [
            (position, (self._word(position), kind))
            for position, kind in enumerate(self.form.sources, len(self.form.destinations))
            if isinstance(kind, int) and kind
        ]

    # Operands

    def read_loosely(self, index: int) -> Value:
        position = len(self.form.destinations) + index
        held = self._values.get(self._word(position)) if self.form.sources[index] == 32 else None
        return self._loose[held] if held in self._loose else super().read_loosely(index)

    def write_loosely(self, number: Value) -> None:
        super().write_loosely(number)
        if self._guard is None and self.form.destinations == (32,):
            self._loose[self._values[self._word(0)]] = number

    def _operand(self, position: int) -> Value:
        if (word := self._step.operands[position]) is not None:
            return self.number(word)
        place = at_offset(self.builder, self._operands, 8 * (self._step.first_operand + position))
        return self.load(place, Type.U64)

    def _get(self, position: int, bits: int, lane: Value | None) -> Value:
        value = self._value_at(self._word(position), bits)
        return value if lane is None else value.at(lane)

    def _set(self, position: int, value: Value, lane: Value | None) -> None:
        offset, value = self._word(position), value.spread(self.width)
        if self._guard is not None:
            value = self._guard.select(value, self._value_at(offset, value.type.bits))
        self._values[offset] = value

    def _value_at(self, offset: int, bits: int) -> Value:
        if offset not in self._values:
            self._values[offset] = self._load_register(self._place(offset), bits)
        return self._values[offset]

    def _word(self, position: int) -> int:
        return self._step.operands[position] or 0

    def _place(self, offset: int) -> Any:
        return self._register(self.number(offset))
