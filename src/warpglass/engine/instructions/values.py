"""Typed LLVM values with operators, so that an emitter reads like the specification.

A value is a scalar or has an element per lane. f32 and f64 are LLVM floats, predicates are single
bits, and every other type is an integer holding its bits. Python numbers and scalars are spread
over the lanes as needed. LLVM's rules hold: a shift by the width or more is undefined, and a
division by zero kills the process, in masked-off lanes too.
"""

import operator
import struct
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir

from warpglass.ir.types import Type, integer

_FLOATS = {Type.F32: ir.FloatType(), Type.F64: ir.DoubleType()}


class _Literal(ir.Value):  # type: ignore[misc]
    """A constant in LLVM's own spelling, which is exact for floats and short for vectors."""

    def __init__(self, type: Any, text: str) -> None:
        self.type, self._text = type, text

    def get_reference(self) -> str:
        return self._text


def llvm_type(type: Type, width: int | None = None) -> Any:
    element = _FLOATS.get(type) or ir.IntType(type.bits)
    return element if width is None else ir.VectorType(element, width)


def constant(builder: Any, number: float, type: Type, width: int | None = None) -> "Value":
    if type in _FLOATS:
        rounded = struct.unpack("f", struct.pack("f", number))[0] if type is Type.F32 else number
        text = "0x" + struct.pack(">d", rounded).hex()
    else:
        text = str(int(number) % 2**type.bits)
    if width is not None:
        text = f"splat ({llvm_type(type)} {text})"
    return Value(builder, _Literal(llvm_type(type, width), text), type)


def _operator(*instructions: str) -> Callable[["Value", "Operand"], "Value"]:
    """A method for LLVM's instruction on floats, on signed integers and on unsigned ones."""

    def apply(a: "Value", b: "Operand") -> "Value":
        return a._new(getattr(a.builder, a._by_kind(*instructions))(*a._paired(b)))

    return apply


def _comparison(relation: str, unordered: bool = False) -> Callable[["Value", "Operand"], "Value"]:
    return lambda a, b: a.compare(relation, b, unordered)


class Value:
    def __init__(self, builder: Any, llvm: Any, type: Type) -> None:
        self.builder = builder
        self.llvm = llvm
        self.type = type
        self.width: int | None = getattr(llvm.type, "count", None)

    def like(self, other: "Operand", type: Type | None = None) -> "Value":
        """`other` with as many lanes as this. A number takes `type`, or else this value's."""
        if not isinstance(other, Value):
            return constant(self.builder, other, type or self.type, self.width)
        return other.spread(self.width)

    def spread(self, width: int | None) -> "Value":
        if width is None or self.width is not None:
            return self
        nothing = ir.Constant(llvm_type(self.type, width), ir.Undefined)
        first = self.builder.insert_element(nothing, self.llvm, ir.IntType(32)(0))
        zeros = ir.Constant(llvm_type(Type.U32, width), [0] * width)
        return self._new(self.builder.shuffle_vector(first, nothing, zeros))

    # Types

    def view(self, type: Type) -> "Value":
        """The same bits as another type. As in NumPy, a vector's length adapts to its size."""
        width = self.width and self.width * self.type.bits // type.bits
        return self._new(self.builder.bitcast(self.llvm, llvm_type(type, width)), type)

    def to(self, type: Type) -> "Value":
        """The same number, converted as C would. Integers extend by their own signedness."""
        if self.type in _FLOATS and type in _FLOATS:
            name = "fpext" if type.bits > self.type.bits else "fptrunc"
        elif self.type in _FLOATS:
            name = "fptosi" if type.is_signed else "fptoui"
        elif type in _FLOATS:
            name = "sitofp" if self.type.is_signed else "uitofp"
        elif type.bits < self.type.bits:
            name = "trunc"
        else:
            name = "sext" if self.type.is_signed else "zext"
        return self._new(getattr(self.builder, name)(self.llvm, llvm_type(type, self.width)), type)

    @property
    def bits(self) -> "Value":
        """The same bits as an unsigned integer."""
        return self.view(integer(self.type.bits))

    def extended(self, bits: int) -> "Value":
        """As a register of this size holds it."""
        return (self if self.type.is_signed else self.bits).to(integer(bits))

    # Lanes

    def at(self, lane: "Value | int") -> "Value":
        index = lane.llvm if isinstance(lane, Value) else ir.IntType(32)(lane)
        return self._new(self.builder.extract_element(self.llvm, index))

    def permute(self, lanes: "Value") -> "Value":
        """In each lane, the element of the lane that `lanes` names there."""
        result = lanes.like(0, self.type).llvm
        for lane in range(lanes.width or 0):
            element = self.at(lanes.at(lane)).llvm
            result = self.builder.insert_element(result, element, ir.IntType(32)(lane))
        return self._new(result)

    def shuffled(self, lanes: Iterable[int], following: "Value | None" = None) -> "Value":
        """The elements of these lanes. Those past its own are the ones of `following`."""
        numbers = list(lanes)
        order = ir.Constant(llvm_type(Type.U32, len(numbers)), numbers)
        second = self if following is None else following
        return self._new(self.builder.shuffle_vector(self.llvm, second.llvm, order))

    def reduced(self, operation: str) -> "Value":
        """All lanes' integers combined, as by 'or'."""
        name = f"llvm.vector.reduce.{operation}.{self.suffix}"
        return self.intrinsic(name, self.llvm.type.element, [self.llvm])

    def as_mask(self) -> "Value":
        """A predicate as one 64-bit number with a bit per lane."""
        packed = self.builder.bitcast(self.llvm, ir.IntType(self.width))
        return self._new(self.builder.zext(packed, ir.IntType(64)), Type.U64)

    def as_predicate(self, width: int) -> "Value":
        packed = self.builder.trunc(self.llvm, ir.IntType(width))
        return self._new(self.builder.bitcast(packed, llvm_type(Type.PRED, width)), Type.PRED)

    # Operations

    def select(self, if_true: "Operand", if_false: "Operand", type: Type | None = None) -> "Value":
        """Choose by this predicate. `type` is needed when both choices are numbers."""
        model = next((each for each in (if_true, if_false) if isinstance(each, Value)), self)
        shape = self.spread(model.width)
        first, second = (shape.like(each, type or model.type) for each in (if_true, if_false))
        return first._new(self.builder.select(shape.llvm, first.llvm, second.llvm))

    def call(self, intrinsic: str, *others: "Operand", flags: tuple[bool, ...] = ()) -> "Value":
        """An LLVM intrinsic over this type, such as 'fma' or 'ctpop'."""
        arguments = [self.llvm, *(self.like(each).llvm for each in others)]
        arguments += map(ir.IntType(1), flags)
        return self.intrinsic(f"llvm.{intrinsic}.{self.suffix}", self.llvm.type, arguments)

    def minimum(self, other: "Operand") -> "Value":
        return self.call(self._by_kind("minnum", "smin", "umin"), other)

    def maximum(self, other: "Operand") -> "Value":
        return self.call(self._by_kind("maxnum", "smax", "umax"), other)

    def clamped_to(self, type: Type) -> "Value":
        """The nearest integer that `type` can hold, still in this value's own type."""
        lowest, highest = max(type.lowest, self.type.lowest), min(type.highest, self.type.highest)
        return self.maximum(lowest).minimum(highest)

    @property
    def is_nan(self) -> "Value":
        return self.differs(self)

    @property
    def sign_bit(self) -> "Value":
        """The sign as a predicate. Unlike `< 0`, it holds for -0.0."""
        return self.view(integer(self.type.bits, signed=True)) < 0

    def compare(self, relation: str, other: "Operand", unordered: bool = False) -> "Value":
        """A predicate for the relation. NaN compares false, or true if `unordered`."""
        floats = "fcmp_unordered" if unordered else "fcmp_ordered"
        method = getattr(self.builder, self._by_kind(floats, "icmp_signed", "icmp_unsigned"))
        return self._new(method(relation, *self._paired(other)), Type.PRED)

    equals = _comparison("==")
    differs = _comparison("!=", unordered=True)
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")

    __add__ = _operator("fadd", "add", "add")
    __sub__ = _operator("fsub", "sub", "sub")
    __mul__ = _operator("fmul", "mul", "mul")
    __truediv__ = _operator("fdiv", "sdiv", "udiv")  # integers round towards zero
    __mod__ = _operator("frem", "srem", "urem")
    __and__ = _operator("", "and_", "and_")
    __or__ = _operator("", "or_", "or_")
    __xor__ = _operator("", "xor", "xor")
    __lshift__ = _operator("", "shl", "shl")
    __rshift__ = _operator("", "ashr", "lshr")

    def __rsub__(self, other: float) -> "Value":
        return self.like(other) - self

    def __invert__(self) -> "Value":
        return self ^ -1

    def __neg__(self) -> "Value":
        return self._new(self.builder.fneg(self.llvm)) if self.type in _FLOATS else 0 - self

    def __abs__(self) -> "Value":
        return self.call("fabs") if self.type in _FLOATS else self.call("abs", flags=(False,))

    def __bool__(self) -> bool:
        raise TypeError("a value is not known until the kernel runs; use select or Emitter.when")

    @property
    def suffix(self) -> str:
        """Its type, as the names of LLVM's intrinsics spell it."""
        element = f"{'f' if self.type in _FLOATS else 'i'}{self.type.bits}"
        return f"v{self.width}{element}" if self.width else element

    def intrinsic(self, name: str, result_type: Any, arguments: list[Any]) -> "Value":
        module = self.builder.module
        signature = ir.FunctionType(result_type, [each.type for each in arguments])
        function = module.globals.get(name) or ir.Function(module, signature, name)
        return self._new(self.builder.call(function, arguments))

    def _by_kind(self, for_float: str, for_signed: str, for_unsigned: str) -> str:
        if self.type in _FLOATS:
            return for_float
        return for_signed if self.type.is_signed else for_unsigned

    def _paired(self, other: "Operand") -> tuple[Any, Any]:
        right = self.like(other)
        return self.spread(right.width).llvm, right.llvm

    def _new(self, llvm: Any, type: Type | None = None) -> "Value":
        return Value(self.builder, llvm, type or self.type)


Operand = Value | int | float

OPERATIONS: dict[str, Callable[[Value, Value], Value]] = {
    "add": operator.add,
    "sub": operator.sub,
    "min": Value.minimum,
    "max": Value.maximum,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
"""The operations that PTX names in an opcode or a modifier."""


def concatenated(vectors: list[Value]) -> Value:
    """One vector from a power of two of vectors that have equal widths."""
    if len(vectors) == 1:
        return vectors[0]
    half = len(vectors) // 2
    first, second = concatenated(vectors[:half]), concatenated(vectors[half:])
    return first.shuffled(range(2 * (first.width or 0)), second)


def split(vector: Value, count: int) -> list[Value]:
    """The vector in so many parts of equal width."""
    size = (vector.width or 0) // count
    return [vector.shuffled(range(at * size, (at + 1) * size)) for at in range(count)]
