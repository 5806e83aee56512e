"""Translates the expressions of a compiled function."""

import ast
import ctypes
import functools
import inspect
import typing
from collections import ChainMap
from collections.abc import Callable, Container
from typing import Any

from warpglass.native import arithmetic, primitives, structs
from warpglass.native.fingerprint import name_of
from warpglass.native.kinds import (
    ELEMENT,
    Kind,
    Row,
    Untranslatable,
    Value,
    alias_tag,
    kind_of,
    widest,
)
from warpglass.native.writer import Place, Writer, literal


@functools.cache
def signature_of(function: Callable[..., Any]) -> tuple[dict[str, Kind], Kind]:
    """The kinds of its parameters by name, and that of its result."""
    hints = typing.get_type_hints(function, include_extras=True)
    parameters = {name: kind_of(hints[name]) for name in inspect.signature(function).parameters}
    return parameters, kind_of(hints["return"])


def symbol_of(function: Callable[..., Any]) -> str:
    return f'@"{name_of(function)}"'


class Expressions:
    def __init__(self, function: Any, compiled: Container[Any], out: Writer) -> None:
        self._out, self._local_names = out, function.__code__.co_varnames
        self._globals = ChainMap(function.__globals__, function.__builtins__)
        self._compiled = compiled
        self.variables: dict[str, Value] = {}
        self.callees: list[Callable[..., Any]] = []

    def value(self, node: ast.expr) -> Value:
        out = self._out
        if (known := self.constant(node)) is not None:
            return literal(known)
        match node:
            case ast.Name(name) if name in self.variables:
                return out.get(self.variables[name])
            case ast.Attribute(holder, name):
                if (owner := self.value(holder)).kind is int and name == "value":  # an enum's
                    return owner
                return out.load(self._field(owner, name))
            case ast.Subscript():
                return out.load(self.place(node))
            case ast.Tuple(members):
                return out.pack(list(map(self.value, members)))
            case ast.BinOp(left, operator, right):
                return arithmetic.binary(out, type(operator), self.value(left), self.value(right))
            case ast.Compare(left, [relation], [right]):
                return arithmetic.compare(out, type(relation), self.value(left), self.value(right))
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                return self._either(node, ast.Constant(True), ast.Constant(False))
            case ast.UnaryOp(operator, operand):
                return arithmetic.unary(out, type(operator), self.value(operand))
            case ast.IfExp(test, chosen, other):
                return self._either(test, chosen, other)
            case ast.BoolOp(operator, operands):
                return self._short_circuit(isinstance(operator, ast.Or), operands)
            case ast.Call(function, arguments, []):
                return self._call(self.constant(function), list(map(self.value, arguments)))
        raise Untranslatable(f"there is no {ast.unparse(node)}")

    def word(self, node: ast.expr) -> Value:
        return self._out.widen(self.value(node), int)

    def constant(self, node: ast.expr) -> Any:
        """A literal, or what a global name leads to. None for any other expression."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self._local_names:
                return self._globals[name]
            case ast.Attribute(holder, name) if (known := self.constant(holder)) is not None:
                return getattr(known, name)
        return None

    def place(self, node: ast.expr) -> Place:
        match node:
            case ast.Attribute(holder, name):
                return self._field(self.value(holder), name)
            case ast.Subscript(row, index):
                address = self._rest(self.value(row), self.word(index))
                return Place(address, address.kind.element, alias_tag(ELEMENT))
        raise Untranslatable(f"{ast.unparse(node)} is no field or element")

    def branch(self, test: ast.expr, if_true: str, if_false: str) -> None:
        out = self._out
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self.branch(operand, if_false, if_true)
            case ast.BoolOp(operator, [*operands, last]):
                for each, following in zip(operands, out.labels(len(operands)), strict=True):
                    is_or = isinstance(operator, ast.Or)
                    self.branch(each, *(if_true, following) if is_or else (following, if_false))
                    out.start(following)
                self.branch(last, if_true, if_false)
            case ast.Compare(first, relations, operands):
                left, labels = self.value(first), out.labels(len(operands))
                for relation, each, following in zip(relations, operands, labels, strict=True):
                    holds = arithmetic.compare(out, type(relation), left, left := self.value(each))
                    out.branch(holds, following, if_false)
                    out.start(following)
                out.jump(if_true)
            case _:
                out.branch(out.truth(self.value(test)), if_true, if_false)

    def _either(self, test: ast.expr, *choices: ast.expr) -> Value:
        out = self._out
        starts, ends, values = out.labels(2), out.labels(2), []
        self.branch(test, *starts)
        for choice, start, end in zip(choices, starts, ends, strict=True):
            out.start(start)
            values.append(self.value(choice))
            out.jump(end)
        return self._join(ends, values)

    def _short_circuit(self, stops_if_true: bool, operands: list[ast.expr]) -> Value:
        out = self._out
        ends, values = out.labels(len(operands)), [self.value(operands[0])]
        for operand, end, following in zip(operands[1:], ends, out.labels(len(ends)), strict=False):
            targets = (end, following) if stops_if_true else (following, end)
            out.branch(out.truth(values[-1]), *targets)
            out.start(following)
            values.append(self.value(operand))
        out.jump(ends[-1])
        return self._join(ends, values)

    def _join(self, labels: list[str], values: list[Value]) -> Value:
        """The value that goes with the label that is jumped to."""
        out = self._out
        result, (after,) = out.variable(widest(*(each.kind for each in values))), out.labels(1)
        for label, value in zip(labels, values, strict=True):
            out.start(label)
            out.set(result, value)
            out.jump(after)
        out.start(after)
        return out.get(result)

    def _field(self, record: Value, name: str) -> Place:
        if name not in dict(getattr(struct := record.kind, "_fields_", ())):
            raise Untranslatable(f"{struct} has no field {name}")
        offset, c_type = structs.field_of(struct, name)
        address = self._out.value(struct, f"getelementptr i8, {record}, i64 {offset}")
        return Place(address, c_type, alias_tag(f"{name_of(struct)}.{name}"))

    def _rest(self, row: Value, start: Value) -> Value:
        if not isinstance(row.kind, Row):
            raise Untranslatable(f"{row.kind} has no elements")
        element, start = f"[{ctypes.sizeof(row.kind.element)} x i8]", self._out.widen(start, int)
        return self._out.value(row.kind, f"getelementptr {element}, {row}, {start}")

    def _call(self, function: Any, arguments: list[Value]) -> Value:
        out = self._out
        if function in arithmetic.BUILT_INS:
            return arithmetic.BUILT_INS[function](out, *arguments)
        if function is structs.rest:
            return self._rest(*arguments)
        if function is structs.address_of:
            return out.value(int, f"ptrtoint {arguments[0]} to i64")
        if function is primitives.call:
            address, *words = [out.widen(each, int) for each in arguments]
            return out.call(int, out.value(int, f"inttoptr {address} to ptr").name, *words)
        if function not in self._compiled and function not in primitives.BODIES:
            raise Untranslatable("it calls a function that is not @compiled")
        self.callees.append(function)
        (parameters, result), defaults = signature_of(function), function.__defaults__ or ()
        arguments += map(literal, defaults[len(defaults) + len(arguments) - len(parameters) :])
        pairs = zip(arguments, parameters.values(), strict=True)
        return out.call(result, symbol_of(function), *(out.widen(*each) for each in pairs))
