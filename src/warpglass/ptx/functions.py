"""A function's syntax tree to IR, statement by statement."""

import itertools
import re
from collections.abc import MutableMapping
from dataclasses import replace

from warpglass.ir.instructions import Immediate, Instruction, Operand, Origin, Register, label
from warpglass.ir.module import Function, InvalidCode, Variable
from warpglass.ir.opcodes import TRAITS, Trait
from warpglass.ir.passes.alloca import with_room_for_alloca
from warpglass.ir.types import TYPES, Type
from warpglass.ptx import syntax
from warpglass.ptx.body import Body
from warpglass.ptx.calls import Parameters, add_call
from warpglass.ptx.operands import address_of, flatten, registers
from warpglass.ptx.rules import check_instruction
from warpglass.ptx.scopes import Scope
from warpglass.ptx.source_lines import SourceLines

_SELECTOR = re.compile(r"(.+)\.([bh]\d+)")
_COPY_TYPES: dict[Operand, Type] = {
    Immediate(type.bytes): type for type in (Type.B32, Type.B64, Type.B128)
}
_SYNONYMS = {
    "barrier": "bar",
    "ldu": "ld",
    "shared::cta": "shared",
    "param::entry": "param",
    "param::func": "param",
}


def build_function(
    name: str, tree: syntax.Function, files: dict[int, str], outside: MutableMapping[str, Variable]
) -> Function:
    """`outside` has the module's variables."""
    return _FunctionBuilder(Body(name, outside), tree, SourceLines(files)).build()


def _words_of(name: str) -> list[str]:
    """An instruction's words. Its opcode is the longest start of them that the table has."""
    words = name.split(".")
    length = next((n for n in range(len(words), 1, -1) if ".".join(words[:n]) in TRAITS), 1)
    return [".".join(words[:length]), *words[length:]]


def _with_selectors(
    instruction: Instruction, operands: tuple[syntax.Operand, ...]
) -> tuple[Instruction, tuple[syntax.Operand, ...]]:
    """Moves the signs and selectors of a video instruction's operands into its modifiers."""
    modifiers, plain = list(instruction.modifiers), list(operands)
    for index, (letter, operand) in enumerate(zip("dabc", operands, strict=False)):
        if isinstance(operand, syntax.Name):
            selected = _SELECTOR.fullmatch(operand.text)
            modifiers += [f"{letter}:{selected[2]}"] if selected else []
            modifiers += [f"{letter}:neg"] if operand.has_minus else []
            plain[index] = syntax.Name(selected[1] if selected else operand.text, operand.offset)
    return instruction.but(modifiers=tuple(modifiers)), tuple(plain)


class _FunctionBuilder:
    def __init__(self, body: Body, tree: syntax.Function, lines: SourceLines) -> None:
        self.body, self.tree, self.lines = body, tree, lines
        self.exit_label = f"return#{body.function}#"
        self.carry = Register("carry", 1)

    def build(self) -> Function:
        body = self.body
        tree, own = self.tree, Parameters(body)
        results, parameters = (
            tuple(variable for each in declarations for variable in own.declare(each))
            for declarations in (tree.results, tree.parameters)
        )
        declared = Function(body.function, tree.is_kernel, parameters, results, None)
        if tree.body is None:
            return declared
        own.copy_registers("ld", parameters)
        self.add_block(tree.body)
        # A single exit lets a device function's lanes meet before they return.
        body.code.append(label(self.exit_label))
        own.copy_registers("st", results)
        body.code.append(Instruction("exit" if tree.is_kernel else "ret", origin=body.origin))
        return with_room_for_alloca(
            replace(declared, body=body.code, variables=body.variables, directives=tree.directives)
        )

    def add_block(self, block: syntax.Block) -> None:
        body = self.body
        outer, body.scope = body.scope, Scope(body.scope)
        self.declare_labels(block)
        for statement in block.statements:
            match statement:
                case syntax.Declaration():
                    body.declare(statement)
                case syntax.Block():
                    self.add_block(statement)
                case syntax.Location(text):
                    body.origin = body.origin._replace(positions=self.lines.follow(text))
                case syntax.Label(name=name) if name not in body.scope.target_lists:
                    body.code.append(label(*body.scope.labels[name]))
                case syntax.Pragma(words) if body.code and body.code[-1].opcode == "label":
                    body.code[-1] = body.code[-1].but(modifiers=words)  # such as "nounroll"
                case syntax.Operation():
                    body.origin = body.origin._replace(ptx_line=statement.line)
                    self.add_operation(statement)
        body.scope = outer

    def declare_labels(self, block: syntax.Block) -> None:
        body = self.body
        for statement, following in itertools.pairwise([*block.statements, None]):
            if not isinstance(statement, syntax.Label):
                continue
            if statement.name in body.scope.labels:
                raise InvalidCode(f"{statement.name} is defined twice", Origin(statement.line))
            if isinstance(following, syntax.TargetList):
                body.scope.target_lists.add(statement.name)
                body.scope.labels[statement.name] = tuple(following.labels)
            else:
                body.scope.labels[statement.name] = (body.unique(statement.name),)

    def add_operation(self, written: syntax.Operation) -> None:
        body = self.body
        opcode, *words = (_SYNONYMS.get(word, word) for word in _words_of(written.opcode))
        modifiers = tuple(word for word in words if word not in TYPES)
        types = tuple(TYPES[word] for word in words if word in TYPES)
        instruction = Instruction(opcode, modifiers, types, origin=body.origin)
        if guard := written.guard:
            (predicate, *_) = registers(body, syntax.Name(guard.text))
            if predicate.bits != 1:
                raise body.fail(f"{guard.text} is not a predicate")
            instruction = instruction.but(guard=predicate, guard_negated=guard.negated)
        if instruction.has_trait(Trait.BRANCHES) or opcode == "ret":
            self.add_branch(instruction, written.operands)
        elif opcode == "call":
            add_call(body, instruction, written.operands)
        elif instruction.has_trait(Trait.SELECTS):
            self.add_plain(*_with_selectors(instruction, written.operands))
        else:
            self.add_plain(instruction, written.operands)

    def add_plain(self, instruction: Instruction, operands: tuple[syntax.Operand, ...]) -> None:
        body = self.body
        opcode, modifiers = instruction.opcode, instruction.modifiers
        operands = tuple(
            address_of(body, each, instruction) if isinstance(each, syntax.Element) else each
            for each in operands
        )
        destinations: tuple[Register, ...] = ()
        has_result = not instruction.has_trait(Trait.NO_RESULT) or "red" in modifiers
        if opcode not in TRAITS and operands and isinstance(operands[0], int):
            has_result = False  # it is refused by name later
        if operands and has_result and not isinstance(operands[0], syntax.Address):
            destinations, operands = registers(body, operands[0]), operands[1:]
        sources = tuple(
            each for item in operands for each in flatten(body, item, instruction.types)
        )
        if "cc" in modifiers:
            destinations += (self.carry,)
        if instruction.has_trait(Trait.READS_CARRY):
            sources += (self.carry,)
        if instruction.has_trait(Trait.ACCUMULATES):
            sources += destinations
        if opcode == "cp" and len(sources) > 4 and sources[4] in _COPY_TYPES:
            # Like any other access, a copy then has its size in its type.
            instruction = instruction.but(types=(*instruction.types, _COPY_TYPES[sources[4]]))
        if opcode.endswith(".wait_group") and not all(type(each) is int for each in operands):
            raise body.fail(f"{opcode} needs a constant")
        instruction = instruction.but(destinations=destinations, sources=sources)
        check_instruction(instruction, operands)
        body.code.append(instruction)

    def add_branch(self, instruction: Instruction, operands: tuple[syntax.Operand, ...]) -> None:
        body = self.body
        if instruction.opcode == "ret":
            if self.tree.is_kernel:
                body.code.append(instruction.but(opcode="exit"))
            else:
                body.code.append(instruction.but(opcode="bra", targets=(self.exit_label,)))
            return
        if len(operands) != 1 + (instruction.opcode == "brx"):
            raise body.fail(f"{instruction.name} has the wrong number of operands")
        *index, target = operands
        targets = body.scope.find_targets(target.text) if isinstance(target, syntax.Name) else None
        if not targets or (instruction.opcode == "bra" and len(targets) > 1):
            raise body.fail(f"the target of {instruction.name} is not a label")
        sources = tuple(each for item in index for each in flatten(body, item, ()))
        body.code.append(instruction.but(sources=sources, targets=targets))
