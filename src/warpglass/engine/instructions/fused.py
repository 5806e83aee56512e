"""Emits several instructions into one function, from the same emitters as the handlers.

Values pass from one instruction to the next without a trip through the register file, and LLVM
computes once what is the same in every lane. The function has a handler's arguments.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from warpglass.engine.forms import IMMEDIATE, MOST_OPERANDS, AtLaunch, Step
from warpglass.engine.instructions import runs
from warpglass.engine.instructions.addressing import Access
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.table import emitter_of
from warpglass.engine.instructions.values import Value
from warpglass.engine.state import NO_GUARD, Op, Outcome
from warpglass.ir.instructions import space_in, vector_length
from warpglass.ir.types import Type, integer
from warpglass.native.fields import BYTE, WORD, at_offset


class FusedEmitter(Emitter):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self._values: dict[int, Value] = {}
        """By offset in the register file: a vector of integers, or of predicates."""
        self._loose: dict[Value, Value] = {}
        """For some of those values, the f32 that it was before its NaNs were made the GPU's."""
        self._indexed: dict[Value, runs.Indexed] = {}
        """For others, the array and the index that it is made of."""
        self._pointers: dict[tuple[object, ...], runs.Pointer] = {}
        """What earlier accesses have found out about their addresses."""
        self._row_bytes = 8 * self.width
        with self.builder.goto_entry_block():
            self._spare_registers = self.builder.alloca(BYTE, MOST_OPERANDS * self._row_bytes)
            self._spare_registers.align = 64
            self._spare_operands = self.builder.alloca(WORD, MOST_OPERANDS)

    def _emit_step(self, step: Step, active: Value) -> None:
        self.begin(step.form)
        self._step, self.lanes = step, active
        self._guard: Value | None = None
        if step.guard != NO_GUARD:
            self._guard = self._condition(step.guard, step.guard_flip)
            self.lanes &= self._guard.as_mask()
        if not step.is_simple:
            sources = self._source_registers()
            with self._alternatives(self.width) as finish, self.when(self.lanes.differs(0)):
                finish(self._call_handler(sources))
        elif self.opcode in ("ld", "st"):
            self._access()
        else:
            self._compute()

    def _condition(self, guard: int, flip: int) -> Value:
        holds = self._value_at(guard, 1)
        return ~holds if flip else holds

    def _compute(self) -> None:
        emitter_of(self.form)(self)
        self._note_indexing()

    def _leave_at_fault(self) -> None:
        raise NotImplementedError

    # Accesses

    def _access(self) -> None:
        """Emits an access that serves regular addresses inline, and others through its handler."""
        size, is_write = self.type.bytes * vector_length(self.form.modifiers), self.opcode == "st"
        access = Access(self, 0, space_in(self.form.modifiers), size, is_write)
        sources = self._source_registers()  # what a branch reads first is of no use after it
        with self._alternatives(None if access.is_fixed else self.width) as finish:
            if access.is_fixed and not is_write:
                runs.load_fixed(self, access, finish)
            elif self.form.sources[0] in (32, 64):
                pointer = self._pointer_of(access, sources[len(self.form.destinations)])
                (runs.store if is_write else runs.load)(self, access, pointer, finish)
            with self.when(self.lanes.differs(0)):
                values = self._call_handler(sources)
                finish([each.at(self.first_lane) for each in values] if access.is_fixed else values)

    @contextmanager
    def _alternatives(self, width: int | None) -> Iterator[runs.Finish]:
        """A context for several ways to do one instruction, of which the first to finish counts."""
        sizes = {position: bits for position, bits in enumerate(self.form.destinations) if bits}
        types = {at: Type.PRED if bits == 1 else integer(bits) for at, bits in sizes.items()}
        results = {at: self.cell(self.number(0, type).spread(width)) for at, type in types.items()}
        end = self.builder.append_basic_block()

        def finish(values: list[Value]) -> None:
            for position, cell in results.items():
                value = values[position]
                cell.value = value if value.type is Type.PRED else value.extended(sizes[position])
            self.builder.branch(end)

        yield finish
        self.builder.branch(end)
        self.builder.position_at_end(end)
        for position, cell in results.items():
            self._set(position, cell.value, None)

    def _note_indexing(self) -> None:
        """Records an address of the form `array + index * size`, which is how most are made."""
        is_wide_sum = (self.opcode, self.form.modifiers) == ("mad", ("wide",))
        if not is_wide_sum or self.type.bits != 32 or self._guard is not None:
            return
        operands, size = (*self.form.destinations, *self.form.sources), self._word(2)
        if operands == (64, 32, IMMEDIATE, IMMEDIATE) and 0 < size < 2**31:
            indexed = runs.Indexed(array=self._operand(3), indices=self.read(0), element_size=size)
            self._indexed[self._values[self._word(0)]] = indexed

    def _pointer_of(self, access: Access, base: Value) -> runs.Pointer:
        key = base, access.size, access.space, access.is_write, self._guard
        if key not in self._pointers:
            self._pointers[key] = self._examine(access, base)
        return self._pointers[key]

    def _examine(self, access: Access, base: Value) -> runs.Pointer:
        indexed = self._indexed.get(base)
        if indexed and indexed.element_size == access.size:
            return runs.examine_index(self, access, indexed)
        return runs.examine(self, access, base)

    def _call_handler(self, sources: dict[int, Value]) -> list[Value]:
        """Calls the instruction's handler, on a register file that holds only its operands."""
        self._pass_operands(sources)
        builder = self.builder
        op = self.machine.element("ops", Op, self.number(self._step.pc))
        handler = builder.inttoptr(op["handler"].llvm, builder.function.ftype.as_pointer())
        machine, warp = self.machine.pointer, self.warp.pointer
        operands = builder.bitcast(self._spare_operands, BYTE.as_pointer())
        arguments = machine, warp, self._spare_registers, operands, op.pointer, self.lanes.llvm
        outcome = Value(builder, builder.call(handler, arguments), Type.U64)
        with self.when(outcome.differs(Outcome.DONE), likely=False):
            self._leave_at_fault()
        return [
            self._load_register(self._spare_register(position), bits or 8)
            for position, bits in enumerate(self.form.destinations)
        ]

    def _pass_operands(self, sources: dict[int, Value]) -> None:
        for position, value in sources.items():
            self._pass_register(value, self._spare_register(position))
        for position in range(len(self._step.operands)):
            is_register = position in sources or position < len(self.form.destinations)
            offset = self.number(position * self._row_bytes)
            word = offset if is_register else self._operand(position)
            self.store(word, at_offset(self.builder, self._spare_operands, 8 * position))

    def _pass_register(self, value: Value, place: Any) -> None:
        # An indexed pointer is made afresh, so that only this rare path has to make it at all.
        if indexed := self._indexed.get(value):
            value = indexed.at(indexed.indices)
        self.store(value.as_mask() if value.type is Type.PRED else value, place)

    def _spare_register(self, position: int) -> Any:
        return at_offset(self.builder, self._spare_registers, position * self._row_bytes)

    def _source_registers(self) -> dict[int, Value]:
        """The values of the sources that are registers, by position among the operands."""
        return {
            position: self._get(position, kind, None)
            for position, kind in enumerate(self.form.sources, len(self.form.destinations))
            if isinstance(kind, int) and kind != IMMEDIATE
        }

    # Operands, which are values at hand instead of places in the register file

    def read_loosely(self, index: int) -> Value:
        if self.form.sources[index] == 32:
            held = self._get(len(self.form.destinations) + index, 32, None)
            if held in self._loose:
                return self._loose[held]
        return super().read_loosely(index)

    def write_loosely(self, number: Value) -> None:
        super().write_loosely(number)
        if self._guard is None and self.form.destinations == (32,):
            self._loose[self._values[self._word(0)]] = number

    def _operand(self, position: int) -> Value:
        word = self._step.operands[position]
        return self._at_launch(word) if isinstance(word, AtLaunch) else self.number(word)

    def _at_launch(self, word: AtLaunch) -> Value:
        return self.load(at_offset(self.builder, self._operands, 8 * word.place), Type.U64)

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
        """A register's offset or an immediate value, and 0 for one that is filled in at launch."""
        word = self._step.operands[position]
        return 0 if isinstance(word, AtLaunch) else word

    def _place(self, offset: int) -> Any:
        return self._register(self.number(offset))
