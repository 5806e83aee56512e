"""What an instruction's emitter works with: operands, lanes, and the machine's records.

A handler is `outcome = handler(machine, warp, registers, operands, op, lanes)`. Each operand
is one 64-bit word: a register's offset in the register file, or an immediate value. A destination
may share storage with a source, so an emitter reads all that it needs before it writes.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from warpglass.engine.forms import IMMEDIATE, Form, require
from warpglass.engine.instructions.formats import SINGLE, encode
from warpglass.engine.instructions.values import Operand, Value, constant, llvm_type
from warpglass.engine.instructions.variables import Cell, Record
from warpglass.engine.state import Block, FaultKind, Machine, Op, Outcome, Warp
from warpglass.ir.types import Type, integer
from warpglass.native.fields import BYTE, WORD, at_offset

SYMBOL = "handler"

_OF_BLOCK = {f"%ctaid.{axis}": axis for axis in "xyz"} | {
    "%smid": "core",
    "%cluster_ctarank": "rank",
}
_CLUSTER_LENGTHS = {
    "x": "grid.cluster_width",
    "y": "grid.cluster_height",
    "z": "grid.cluster_depth",
}


class _VolatileStore(ir.StoreInstr):  # type: ignore[misc]
    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("store", "store volatile", 1)


class Emitter:
    form: Form

    def __init__(self, width: int) -> None:
        self.width = width
        self.module = ir.Module()
        signature = ir.FunctionType(WORD, [*[BYTE.as_pointer()] * 5, WORD])
        function = ir.Function(self.module, signature, SYMBOL)
        machine, warp, self._registers, self._operands, op, lanes = function.args
        self._operands.add_attribute("noalias")
        self.builder = builder = _builder_of(function)
        self.machine = Record(builder, machine, Machine)
        self.warp = Record(builder, warp, Warp)
        self.op = Record(builder, op, Op)
        self.lanes = Value(builder, lanes, Type.U64)
        """The mask of the lanes that execute. It is never empty."""
        self._changes = self.cell(self.number(0))

    def begin(self, form: Form) -> None:
        self.form, self._unused = form, set(range(len(form.destinations) + len(form.sources)))

    @property
    def opcode(self) -> str:
        return self.form.opcode

    @property
    def types(self) -> tuple[Type, ...]:
        return self.form.types

    @property
    def type(self) -> Type:
        """The instruction's first type, which for most is the only one."""
        require(len(self.types) > 0)
        return self.types[0]

    @property
    def block(self) -> Record:
        return self.machine.element("blocks", Block, self.warp["block"])

    @property
    def first_lane(self) -> Value:
        return self.lanes.call("cttz", flags=(True,))

    @property
    def lane_numbers(self) -> Value:
        numbers = ir.Constant(llvm_type(Type.U32, self.width), list(range(self.width)))
        return Value(self.builder, numbers, Type.U32)

    def has(self, modifier: str) -> bool:
        return modifier in self.form.modifiers

    def choice(self, *modifiers: str, default: str | None = None) -> str:
        """The one of these that the instruction has. Without a default it must have one."""
        found = [each for each in self.form.modifiers if each in modifiers]
        if default and not found:
            return default
        require(len(found) == 1)
        return found[0]

    def number(self, number: float, type: Type = Type.U64) -> Value:
        """A scalar constant."""
        return constant(self.builder, number, type)

    # Operands

    def read(self, index: int, type: Type | None = None, lane: Value | None = None) -> Value:
        """A source in every lane, or in one. A register of another size is cut or zero-extended."""
        type = type or self.type
        word = self._operand(position := len(self.form.destinations) + index)
        kind = self.form.sources[index]
        width = self.width if lane is None else None
        if kind == IMMEDIATE or isinstance(kind, str):
            scalar = word if kind == IMMEDIATE else self._special(str(kind))
            scalar = scalar.differs(0) if type is Type.PRED else resized(scalar, type)
            return scalar.spread(width)
        require((kind == 1) == (type is Type.PRED))
        value = self._get(position, kind, lane)
        return value if kind == 1 else resized(value, type)

    def read_all(self, type: Type | None = None) -> list[Value]:
        return [self.read(index, type) for index in range(len(self.form.sources))]

    def ignore(self, index: int) -> None:
        """A source that does not affect the result, such as a cache policy."""
        self._operand(len(self.form.destinations) + index)

    def write(self, value: Value, index: int = 0, lane: Value | None = None) -> None:
        """Set a destination in the executing lanes, or in one. A wider one is extended."""
        require(index < len(self.form.destinations))
        self._unused.discard(index)
        if (bits := self.form.destinations[index]) == 0:
            return
        require((bits == 1) == (value.type is Type.PRED))
        self._set(index, value if bits == 1 else value.extended(bits), lane)

    def read_loosely(self, index: int) -> Value:
        """An f32 source, for an operation to which all NaNs are alike."""
        return self.read(index, Type.F32)

    def write_loosely(self, number: Value) -> None:
        """An f32 result whose NaNs have yet to be made the GPU's."""
        self.write(encode(number, SINGLE))

    def scratch(self, index: int) -> Value:
        """The host address of a source register, for an emitter that uses it as memory."""
        word = self._operand(len(self.form.destinations) + index)
        return Value(self.builder, self.builder.ptrtoint(self._register(word), WORD), Type.U64)

    def destination_at(self, index: Value) -> Value:
        """The host address of a destination, for an emitter that loops over all of them."""
        self._unused -= set(range(len(self.form.destinations)))
        word = self.load(at_offset(self.builder, self._operands, (index * 8).llvm), Type.U64)
        return Value(self.builder, self.builder.ptrtoint(self._register(word), WORD), Type.U64)

    # Host memory

    def pointer(self, address: Any, offset: Value) -> Any:
        """LLVM folds a constant offset into an access better from this than from a sum."""
        return at_offset(self.builder, self._pointer(address, BYTE), offset.llvm)

    def load(self, address: Any, type: Type, width: int | None = None) -> Value:
        """`address` is a `Value` or an LLVM pointer."""
        pointer = self._pointer(address, llvm_type(type, width))
        return Value(self.builder, self.builder.load(pointer, align=1), type)

    def store(self, value: Value, address: Any) -> None:
        self.builder.store(value.llvm, self._pointer(address, value.llvm.type), align=1)

    def store_where(self, mask: Value, vector: Value, address: Value) -> None:
        """Stores some of the elements, and leaves the memory of the others untouched."""
        pointer = self._pointer(address, vector.llvm.type)
        arguments = [vector.llvm, pointer, ir.IntType(32)(1), mask.llvm]
        vector.intrinsic(f"llvm.masked.store.{vector.suffix}.p0", ir.VoidType(), arguments)

    def prefetch(self, address: Value) -> None:
        """Has the host cache an address, which need not be valid."""
        hints = map(ir.IntType(32), (0, 2, 1))  # for reading, into the second level, as data
        address.intrinsic("llvm.prefetch.p0", ir.VoidType(), [self._pointer(address, BYTE), *hints])

    def atomically(self, operation: str, address: Value, operand: Value) -> Value:
        """An LLVM `atomicrmw`, for memory that other host threads update too. The old value."""
        pointer = self._pointer(address, operand.llvm.type)
        old = self.builder.atomic_rmw(operation, pointer, operand.llvm, "monotonic")
        return Value(self.builder, old, operand.type)

    def temporary(self, initial: Value) -> Value:
        """The host address of a copy of `initial` that lasts as long as the handler runs."""
        return self.cell(initial).address

    # Control

    def when(self, condition: Value, likely: bool | None = None) -> Any:
        return self.builder.if_then(condition.llvm, likely=likely)

    @contextmanager
    def each_lane(self, lanes: Value | None = None) -> Iterator[Value]:
        """A loop over the executing lanes, or those of another mask that is not empty."""
        remaining = self.cell(self.lanes if lanes is None else lanes)
        builder = self.builder
        builder.branch(start := builder.append_basic_block())
        builder.position_at_end(start)
        mask = remaining.value
        yield mask.call("cttz", flags=(True,))
        remaining.value = mask & (mask - 1)
        builder.cbranch(remaining.value.differs(0).llvm, start, end := builder.append_basic_block())
        builder.position_at_end(end)

    @contextmanager
    def each_below(self, count: Value | int) -> Iterator[Value]:
        """A loop from 0 up to a count that is at least 1."""
        counter, builder = self.cell(self.number(0)), self.builder
        builder.branch(start := builder.append_basic_block())
        builder.position_at_end(start)
        yield (index := counter.value)
        counter.value = following = index + 1
        builder.cbranch((following < count).llvm, start, end := builder.append_basic_block())
        builder.position_at_end(end)

    def subroutine(self, write: Callable[..., None]) -> Value:
        """The address of a function of six words, as compiled code calls them, that `write` emits.

        It can use neither operands nor records.
        """
        function = ir.Function(self.module, ir.FunctionType(WORD, [WORD] * 6), write.__name__)
        outer, self.builder = self.builder, _builder_of(function)
        write(*(Value(self.builder, each, Type.U64) for each in function.args))
        self.builder.ret(WORD(0))
        self.builder = outer
        return Value(outer, outer.ptrtoint(function, WORD), Type.U64)

    def enter(self, entry_point: Value) -> Value:
        """Calls an `EntryPoint`, given by its address, on the machine."""
        signature = ir.FunctionType(WORD, [self.machine.pointer.type])
        result = self.builder.call(self._pointer(entry_point, signature), [self.machine.pointer])
        return Value(self.builder, result, Type.U64)

    def cell(self, initial: Value) -> Cell:
        return Cell(self.builder, initial)

    def leave(self, outcome: Value | int = Outcome.DONE) -> None:
        with self.when(self._changes.value.differs(0)):  # in most, LLVM sees that there are none
            self.machine["progress.changes"] += self._changes.value
        self.builder.ret(self.number(0).like(outcome).llvm)

    def fault(self, kind: FaultKind, lane: Value, **details: Value | int) -> None:
        """Leave with a fault. `details` are further fields of `Fault`."""
        record = self.machine.part("fault")
        for name, value in {"kind": kind, "lane": lane, **details}.items():
            record[name] = value
        self.leave(Outcome.FAULTED)

    def note_change(self, happened: Operand = 1) -> None:
        """Something took place that a spinning warp may be waiting for."""
        self._changes.value += happened

    def finish(self) -> str:
        require(not self._unused)
        if not self.builder.block.is_terminated:
            self.leave()
        return str(self.module)

    def _operand(self, position: int) -> Value:
        require(position < len(self.form.destinations) + len(self.form.sources))
        self._unused.discard(position)
        return self.load(at_offset(self.builder, self._operands, 8 * position), Type.U64)

    def _register(self, offset: Value) -> Any:
        return at_offset(self.builder, self._registers, offset.llvm)

    def _pointer(self, address: Any, pointee: Any) -> Any:
        if isinstance(address, Value):
            return self.builder.inttoptr(address.llvm, pointee.as_pointer())
        return self.builder.bitcast(address, pointee.as_pointer())

    def _get(self, position: int, bits: int, lane: Value | None) -> Value:
        word = self._operand(position)
        if lane is None or bits == 1:
            value = self._load_register(self._register(word), bits)
            return value if lane is None else value.at(lane)
        return self.load(self._register(word + lane * (bits // 8)), integer(bits))

    def _set(self, position: int, value: Value, lane: Value | None) -> None:
        word = self._operand(position)
        if value.type is Type.PRED:
            lanes = self.lanes if lane is None else self.number(1) << lane
            self._store_mask(value.spread(self.width).as_mask(), lanes, self._register(word))
        elif lane is None:
            self._store_masked([(value.spread(self.width), self._register(word))])
        else:
            self.store(value, self._register(word + lane * value.type.bytes))

    def _load_register(self, pointer: Any, bits: int) -> Value:
        if bits == 1:
            return self.load(pointer, Type.U64).as_predicate(self.width)
        return self.load(pointer, integer(bits), self.width)

    def _store_mask(self, mask: Value, lanes: Value, pointer: Any) -> None:
        self.store(self.load(pointer, Type.U64) & ~lanes | mask & lanes, pointer)

    def _store_masked(self, writes: list[tuple[Value, Any]]) -> None:
        with self.builder.if_else(self.lanes.equals(2**self.width - 1).llvm) as (whole, partial):
            with whole:
                for value, pointer in writes:
                    self.store(value, pointer)
            with partial:
                for value, pointer in writes:
                    old = self.load(pointer, value.type, self.width)
                    self.store(self.lanes.as_predicate(self.width).select(value, old), pointer)
                    # Or LLVM would make a masked store of it, which is slow on many processors.
                    self.builder.block.instructions[-1].__class__ = _VolatileStore

    def _special(self, name: str) -> Value:
        """The special registers that are the same in every lane but differ within a launch."""
        if name in _OF_BLOCK:
            return self.block[_OF_BLOCK[name]]
        if name.startswith("%cluster"):
            index, length = self.block[name[-1]], self.machine[_CLUSTER_LENGTHS[name[-1]]]
            return index / length if name.startswith("%clusterid") else index % length
        self.note_change()
        time = self.machine["timer.cycles"]
        self.machine["timer.cycles"] = time + 1  # without timing, reading it is what moves it
        if name.startswith("%globaltimer"):
            time = (time.to(Type.F64) * self.machine["timer.nanoseconds_per_cycle"]).to(Type.U64)
        return time >> 32 if name.endswith("_hi") else time


def _builder_of(function: Any) -> Any:
    builder = ir.IRBuilder(function.append_basic_block("variables"))
    builder.branch(body := function.append_basic_block())
    builder.position_at_end(body)
    return builder


def resized(bits: Value, type: Type) -> Value:
    return bits.to(integer(type.bits)).view(type)
