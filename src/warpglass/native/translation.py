"""Translates compiled functions to LLVM IR, statement by statement, and leaves the rest to LLVM.

A function's annotations give the kinds of its parameters and its result. A variable has the kind
of its first assignment.
"""

import ast
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

from warpglass.native import primitives
from warpglass.native.arithmetic import ONE, ZERO, binary, compare
from warpglass.native.expressions import Expressions, signature_of, symbol_of
from warpglass.native.fingerprint import name_of
from warpglass.native.kinds import Untranslatable, Value, llvm_type
from warpglass.native.writer import Writer, literal
from warpglass.support.errors import UnsupportedError


def translate(entry: Callable[..., Any], compiled: Mapping[Any, str]) -> str:
    """The IR of `entry`, and of all that it calls. `compiled` has each one's attributes."""
    reached, definitions, read = [entry], [], functools.cache(_definitions_in)
    for function in reached:
        if not (body := primitives.BODIES.get(function)):
            code = function.__code__
            source, now = read(code.co_filename).get(code.co_name, (None, None))
            if not source or now != _without_positions(code):
                raise RuntimeError(  # or the cache would hold the wrong code
                    f"The source of {name_of(function)} has changed since it was "
                    "imported. Start Python again."
                )
            body, callees = _Statements(function, compiled).translate(source)
            reached += [each for each in dict.fromkeys(callees) if each not in reached]
        parameters, result = signature_of(function)
        listed = ", ".join(f"{llvm_type(kind)} %{name}" for name, kind in parameters.items())
        head = f"{llvm_type(result)} {symbol_of(function)}({listed})"
        definitions.append(f"define {head} {compiled.get(function, '')} {{\n{body}\n}}")
    return "\n\n".join(definitions)


def _definitions_in(file: str) -> dict[str, tuple[ast.FunctionDef, CodeType]]:
    """Those at its top level, each with its bytecode."""
    try:
        module = ast.parse(Path(file).read_bytes())
    except FileNotFoundError:
        raise UnsupportedError(
            f"Warpglass compiles its simulator from its own source, and {file} is missing. "
            "Install Warpglass with its .py files."
        ) from None
    constants = _without_positions(compile(module, file, "exec", dont_inherit=True)).co_consts
    codes = {each.co_name: each for each in constants if isinstance(each, CodeType)}
    functions = (each for each in module.body if isinstance(each, ast.FunctionDef))
    return {each.name: (each, codes[each.name]) for each in functions}


def _without_positions(code: CodeType) -> CodeType:
    """They do not change its meaning, and a .pyc file may lack the columns."""
    constants = (_without_positions(c) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_firstlineno=1, co_linetable=b"", co_consts=tuple(constants))


class _Statements:
    def __init__(self, function: Callable[..., Any], compiled: Mapping[Any, str]) -> None:
        self._file, self._out = function.__code__.co_filename, Writer()
        self._expressions = Expressions(function, compiled, self._out)
        self._parameters, self._result = signature_of(function)
        self._loops: list[tuple[str, str]] = []
        """The labels for `continue` and `break`."""

    def translate(self, source: ast.FunctionDef) -> tuple[str, list[Callable[..., Any]]]:
        """The function's body, and those that it calls."""
        for name, kind in self._parameters.items():
            self._assign(ast.Name(name), Value(kind, f"%{name}"))
        self._block(source.body)
        self._out.do("ret void" if self._result is None else "unreachable")
        return str(self._out), self._expressions.callees

    def _block(self, statements: list[ast.stmt]) -> None:
        for each in statements:
            try:
                self._statement(each)
            except Untranslatable as error:
                raise TypeError(f"{self._file}:{each.lineno}: in compiled code, {error}") from None

    def _statement(self, node: ast.stmt) -> None:
        out, expressions = self._out, self._expressions
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(call):
                expressions.value(call)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(members)):
                self._assign_each(targets, list(map(expressions.value, members)))
            case ast.Assign(targets, source):
                self._assign_each(targets, [expressions.value(source)] * len(targets))
            case ast.AugAssign(ast.Name() as target, operator, source):
                self._assign(target, expressions.value(ast.BinOp(target, operator, source)))
            case ast.AugAssign(target, operator, source):
                old = out.load(place := expressions.place(target))
                out.store(place, binary(out, type(operator), old, expressions.value(source)))
            case ast.If(test, body, otherwise):
                *starts, after = out.labels(3)
                expressions.branch(test, *starts)
                for start, statements in zip(starts, (body, otherwise), strict=True):
                    out.start(start)
                    self._block(statements)
                    out.jump(after)
                out.start(after)
            case ast.While(test, body, []):
                self._while(test, body)
            case ast.For(target, ast.Call(function, arguments, []), body, []):
                words = list(map(expressions.word, arguments))
                self._for(target, expressions.constant(function), words, body)
            case ast.Continue() | ast.Break():
                out.jump(self._loops[-1][isinstance(node, ast.Break)])
            case ast.Return(None):
                out.do("ret void")
            case ast.Return(ast.expr() as result):
                out.do(f"ret {out.widen(expressions.value(result), self._result)}")
            case _:
                raise Untranslatable(f"there is no such {type(node).__name__} statement")

    def _assign(self, target: ast.expr, value: Value) -> None:
        out, variables = self._out, self._expressions.variables
        match target:
            case ast.Name(name):
                if name not in variables:
                    variables[name] = out.variable(value.kind)
                out.set(variables[name], value)
            case ast.Tuple(targets):
                self._assign_each(targets, out.unpack(value))
            case _:
                out.store(self._expressions.place(target), value)

    def _assign_each(self, targets: list[ast.expr], values: list[Value]) -> None:
        for target, value in zip(targets, values, strict=True):
            self._assign(target, value)

    def _for(self, target: ast.expr, over: Any, words: list[Value], body: list[ast.stmt]) -> None:
        out = self._out
        if over not in (range, primitives.set_bits):
            raise Untranslatable("a loop is over a range or over set_bits")
        if over is range and len(words) < 3:
            words = [ZERO, *words, ONE][-3:]
        out.set(cursor := out.variable(int), words[0])

        def begin_turn(inside: str, after: str) -> None:
            now = out.get(cursor)
            goes_on, item, following = (_count if over is range else _take_bit)(
                out, now, *words[1:]
            )
            out.branch(goes_on, inside, after)
            out.start(inside)
            out.set(cursor, following)
            self._assign(target, item)

        self._loop(begin_turn, body)

    def _while(self, test: ast.expr, body: list[ast.stmt]) -> None:
        def begin_turn(inside: str, after: str) -> None:
            self._expressions.branch(test, inside, after)
            self._out.start(inside)

        self._loop(begin_turn, body)

    def _loop(self, begin_turn: Callable[[str, str], None], body: list[ast.stmt]) -> None:
        out = self._out
        head, inside, after = out.labels(3)
        out.jump(head)
        out.start(head)
        begin_turn(inside, after)
        self._loops.append((head, after))
        self._block(body)
        self._loops.pop()
        out.jump(head)
        out.start(after)


# Each of these gives whether a loop goes on, its item, and its cursor for the next turn.


def _count(out: Writer, now: Value, *limits: Value) -> tuple[Value, Value, Value]:
    stop, step = limits
    is_below, is_above = (compare(out, each, now, stop) for each in (ast.Lt, ast.Gt))
    goes_on = out.select(compare(out, ast.Gt, step, ZERO), is_below, is_above)
    return goes_on, now, out.value(int, f"add nsw {now}, {step.name}")


def _take_bit(out: Writer, bits: Value, *_: Value) -> tuple[Value, Value, Value]:
    others = binary(out, ast.BitAnd, bits, binary(out, ast.Sub, bits, ONE))
    return out.truth(bits), out.call(int, "@llvm.cttz", bits, literal(True)), others
