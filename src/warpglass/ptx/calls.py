"""Calls and parameters. Every value is passed in a `.param` variable."""

from warpglass.ir.instructions import Immediate, Instruction, Operand, Register, Space, Symbol
from warpglass.ir.module import Variable
from warpglass.ir.types import Type, integer
from warpglass.ptx import syntax
from warpglass.ptx.body import Body
from warpglass.ptx.declarations import build_variable, declared_type
from warpglass.ptx.operands import flatten, registers


class Parameters:
    """A function's own parameters and results."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.held_in: dict[Variable, Register] = {}
        """For those that are declared as registers. They are passed in memory."""

    def declare(self, declaration: syntax.Declaration) -> list[Variable]:
        """A vector register is a parameter for each of its elements."""
        (declarator,) = declaration.declarators
        if declaration.qualifiers[0] != "reg":
            variable = build_variable(self.body.unique(declarator.name), declaration, declarator)
            self.body.scope.names[declarator.name] = Symbol(variable.name)
            return [variable]
        self.body.declare(declaration)
        type = declared_type(declaration)
        held_in = {
            _passing(self.body, declarator.name, Type.U8 if type is Type.PRED else type): register
            for register in registers(self.body, syntax.Name(declarator.name))
        }
        self.held_in |= held_in
        return list(held_in)

    def copy_registers(self, opcode: str, variables: tuple[Variable, ...]) -> None:
        for variable in filter(self.held_in.__contains__, variables):
            self.body.code += _parameter_copy(self.body, opcode, self.held_in[variable], variable)


def add_call(body: Body, instruction: Instruction, operands: tuple[syntax.Operand, ...]) -> None:
    """The call's sources are the callee, the count of results, the results, the arguments."""
    results: list[Operand] = []
    if operands and isinstance(operands[0], syntax.Group):
        results, operands = list(flatten(body, operands[0], ())), operands[1:]
    if not operands or not isinstance(operands[0], syntax.Name):
        raise body.fail("the call names no function")
    callee, *_ = flatten(body, operands[0], ())
    listed = operands[1].items if operands[1:] and isinstance(operands[1], syntax.Group) else ()
    if any(isinstance(each, syntax.Real) and each.width == 64 for each in listed):
        raise body.fail("pass a float in a register, which says how wide it is")
    arguments = [each for item in listed for each in flatten(body, item, ())]
    passed = [_as_parameter(body, each) for each in (*results, *arguments)]
    for argument, symbol in zip(arguments, passed[len(results) :], strict=True):
        if argument is not symbol:
            body.code += _parameter_copy(body, "st", argument, body.variables[symbol.name])
    body.code.append(instruction.but(sources=(callee, Immediate(len(results)), *passed)))
    for result, symbol in zip(results, passed, strict=False):
        if isinstance(result, Register):
            body.code += _parameter_copy(body, "ld", result, body.variables[symbol.name])
            guard = {"guard": instruction.guard, "guard_negated": instruction.guard_negated}
            body.code.append(body.code.pop().but(**guard))


def _as_parameter(body: Body, operand: Operand) -> Symbol:
    """The `.param` variable that passes an operand. A register or a number gets a new one."""
    if isinstance(operand, Symbol):
        return operand
    type = integer(max(operand.bits, 8) if isinstance(operand, Register) else 64)
    variable = _passing(body, "passed", type)
    body.variables[variable.name] = variable
    return Symbol(variable.name)


def _passing(body: Body, name: str, type: Type) -> Variable:
    return Variable(body.unique(name), Space.PARAM, type, type.bytes, type.bytes)


def _parameter_copy(
    body: Body, opcode: str, value: Operand, variable: Variable
) -> list[Instruction]:
    """A predicate goes as a byte."""
    is_predicate = isinstance(value, Register) and value.bits == 1
    moved = Register("passed", 16) if is_predicate else value
    copy = Instruction(opcode, ("param",), (variable.type,))
    address, zero = (Symbol(variable.name), Immediate(0)), Immediate(0)
    if opcode == "ld":
        test = Instruction("setp", ("ne",), (Type.U16,), sources=(moved, zero))
        code = [copy.but(destinations=(moved,), sources=address)]
        code += [test.but(destinations=(value,))] * is_predicate
    else:
        choice = Instruction("selp", (), (Type.U16,), sources=(Immediate(1), zero, value))
        code = [choice.but(destinations=(moved,))] * is_predicate
        code += [copy.but(sources=(*address, moved))]
    return [each.but(origin=body.origin) for each in code]
