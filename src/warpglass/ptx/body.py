"""The body of a function while it is being built, and the names that it declares."""

import itertools
from collections.abc import MutableMapping

from warpglass.ir.instructions import Instruction, Origin, Symbol, vector_length
from warpglass.ir.module import InvalidCode, Variable
from warpglass.ir.types import Type
from warpglass.ptx import syntax
from warpglass.ptx.declarations import build_variable, declared_type
from warpglass.ptx.scopes import Scope


class Body:
    def __init__(self, function: str, outside: MutableMapping[str, Variable]) -> None:
        self.function, self.outside = function, outside
        self.scope = Scope()
        self.code: list[Instruction] = []
        self.variables: dict[str, Variable] = {}
        self.origin = Origin()
        """Of the statement that is being read."""
        self._serials = itertools.count()

    def unique(self, name: str) -> str:
        return f"{name}#{self.function}#{next(self._serials)}"

    def fail(self, message: str) -> InvalidCode:
        return InvalidCode(message, self.origin)

    def declare(self, declaration: syntax.Declaration) -> None:
        for declarator in declaration.declarators:
            if declaration.qualifiers[0] == "reg":
                type = declared_type(declaration)
                if type.bits < 8 and type is not Type.PRED:
                    raise InvalidCode(f"no register is a .{type.suffix}", Origin(declaration.line))
                elements = vector_length(tuple(declaration.qualifiers))
                self.scope.declare_registers(declarator.name, declarator.count, type.bits, elements)
            else:
                name = self.unique(declarator.name)
                is_static = declaration.qualifiers[0] in ("global", "const")
                owner = self.outside if is_static else self.variables
                owner[name] = build_variable(name, declaration, declarator)
                self.scope.names[declarator.name] = Symbol(name)
