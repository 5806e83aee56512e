"""Python's operators and numeric built-ins, on 64-bit words and doubles.

An integer wraps round. Dividing one by zero gives 0, since compiled code cannot raise. A shift by
a count outside 0 to 63 is undefined, and so is `int()` of a NaN or of a float that no word holds.
"""

import ast
import functools
import math
from collections.abc import Callable
from typing import Any

from warpglass.native.kinds import Untranslatable, Value, widest
from warpglass.native.writer import Writer, literal

_LOGIC = {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"}
_INSTRUCTIONS: dict[type, dict[Any, str]] = {
    bool: _LOGIC,
    int: {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.LShift: "shl", ast.RShift: "ashr"}
    | _LOGIC,
    float: {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"},
}
_RELATIONS: dict[Any, tuple[str, str]] = {
    ast.Eq: ("icmp eq", "fcmp oeq"),
    ast.NotEq: ("icmp ne", "fcmp une"),
    ast.Lt: ("icmp slt", "fcmp olt"),
    ast.LtE: ("icmp sle", "fcmp ole"),
    ast.Gt: ("icmp sgt", "fcmp ogt"),
    ast.GtE: ("icmp sge", "fcmp oge"),
}
ZERO, ONE = literal(0), literal(1)


def binary(out: Writer, operator: type, left: Value, right: Value) -> Value:
    least = bool if operator in _LOGIC else float if operator is ast.Div else int
    kind = widest(left.kind, right.kind, least)
    left, right = out.widen(left, kind), out.widen(right, kind)
    if instruction := _INSTRUCTIONS[kind].get(operator):
        return out.value(kind, f"{instruction} {left}, {right.name}")
    if kind is int and operator in (ast.FloorDiv, ast.Mod):
        return _divmod(out, left, right)[operator is ast.Mod]
    if operator is ast.Pow and left.name.isdecimal() and right.name.isdecimal():
        return literal(int(left.name) ** int(right.name))
    raise Untranslatable(f"{kind.__name__} has no {operator.__name__}")


def _divmod(out: Writer, dividend: Value, divisor: Value) -> tuple[Value, Value]:
    """The processor rounds a quotient towards zero, and Python downwards."""
    if divisor.name.isdecimal() and (power := int(divisor.name)).bit_count() == 1:
        quotient = binary(out, ast.RShift, dividend, literal(power.bit_length() - 1))
        return quotient, binary(out, ast.BitAnd, dividend, literal(power - 1))
    is_defined = out.truth(divisor)
    dividend, divisor = out.select(is_defined, dividend, ZERO), out.select(is_defined, divisor, ONE)
    quotient = out.value(int, f"sdiv {dividend}, {divisor.name}")
    remainder = out.value(int, f"srem {dividend}, {divisor.name}")
    signs_differ = compare(out, ast.Lt, binary(out, ast.BitXor, remainder, divisor), ZERO)
    is_above = binary(out, ast.BitAnd, out.truth(remainder), signs_differ)
    return (
        binary(out, ast.Sub, quotient, is_above),
        binary(out, ast.Add, remainder, out.select(is_above, divisor, ZERO)),
    )


def unary(out: Writer, operator: type, operand: Value) -> Value:
    if operator is ast.Invert:
        return binary(out, ast.BitXor, operand, literal(-1))
    if operator is ast.UAdd:
        return out.widen(operand, widest(operand.kind, int))
    if operand.kind is float:
        return out.value(float, f"fneg {operand}")
    return binary(out, ast.Sub, ZERO, operand)


def compare(out: Writer, relation: type, left: Value, right: Value) -> Value:
    if relation not in _RELATIONS:
        raise Untranslatable(f"there is no {relation.__name__}")
    kind = widest(left.kind, right.kind, int)
    left, right = out.widen(left, kind), out.widen(right, kind)
    return out.value(bool, f"{_RELATIONS[relation][kind is float]} {left}, {right.name}")


def _extreme(relation: type, out: Writer, *values: Value) -> Value:
    kind = widest(*(each.kind for each in values))
    best, *others = [out.widen(each, kind) for each in values]
    for each in others:
        best = out.select(compare(out, relation, each, best), each, best)
    return best


def _abs(out: Writer, value: Value) -> Value:
    if value.kind is float:
        return out.call(float, "@llvm.fabs", value)
    return _extreme(ast.Gt, out, value, unary(out, ast.USub, value))


def _int(out: Writer, value: Value) -> Value:
    if value.kind is float:
        return out.value(int, f"fptosi {value} to i64")
    return out.widen(value, int)


def _rounded(intrinsic: str, out: Writer, value: Value) -> Value:
    return _int(out, out.call(float, intrinsic, value) if value.kind is float else value)


BUILT_INS: dict[Any, Callable[..., Value]] = {
    min: functools.partial(_extreme, ast.Lt),
    max: functools.partial(_extreme, ast.Gt),
    abs: _abs,
    bool: Writer.truth,
    int: _int,
    float: lambda out, value: out.widen(value, float),
    math.ceil: functools.partial(_rounded, "@llvm.ceil"),
    math.floor: functools.partial(_rounded, "@llvm.floor"),
}
