"""Written operands to those of the IR. Some need instructions of their own before them."""

from collections.abc import Iterator

from warpglass.ir.instructions import (
    SINK,
    Immediate,
    Instruction,
    Operand,
    Register,
    Special,
    Symbol,
    operation,
)
from warpglass.ir.opcodes import Trait
from warpglass.ir.types import TYPES, Type, integer
from warpglass.ptx import syntax
from warpglass.ptx.body import Body

_VECTORS = "%tid %ntid %ctaid %nctaid %clusterid %nclusterid %cluster_ctaid %cluster_nctaid".split()


def address_of(body: Body, element: syntax.Element, user: Instruction) -> syntax.Operand:
    """As a `mov` or `cvta` takes it, or else as an access does."""
    symbol, *_ = _resolve(body, syntax.Name(element.array))
    name = symbol.name if isinstance(symbol, Symbol) else ""
    if not (array := body.variables.get(name) or body.outside.get(name)):
        raise body.fail(f"{element.array} is not an array")
    is_value, size = user.has_trait(Trait.OFFSETS) and bool(user.types), array.type.bytes
    if isinstance(element.index, syntax.Name):
        index, *_ = registers(body, syntax.Name(element.index.text))
        if index.bits not in (32, 64):
            raise body.fail(f"{element.index.text} cannot be an index")
        type, scaled = integer(user.types[0].bits if is_value else 64), body.unique("element")
        total = Register(scaled, type.bits)
        body.scope.names[scaled] = (total,)
        width = "wide" if index.bits < type.bits else "lo"
        step = operation("mad", TYPES[f"s{index.bits}"], total, index, Immediate(size), total)
        code = operation("mov", type, total, symbol), step.but(modifiers=(width,))
        body.code += [each.but(origin=body.origin) for each in code]
        place = syntax.Name(scaled, element.index.offset * size)
    else:
        place = syntax.Name(element.array, element.index * size)
    return place if is_value else syntax.Address((place,))


def registers(body: Body, operand: syntax.Operand) -> tuple[Register, ...]:
    found = tuple(flatten(body, operand, ()))
    kept = tuple(each for each in found if isinstance(each, Register))
    if not found or len(kept) < len(found):
        name = operand.text if isinstance(operand, syntax.Name) else "the destination"
        raise body.fail(f"{name} is not a declared register")
    return kept


def flatten(body: Body, operand: syntax.Operand, types: tuple[Type, ...]) -> Iterator[Operand]:
    match operand:
        case int():
            yield Immediate(operand)
        case syntax.Real():
            widths = [type.bits for type in types if type in (Type.F32, Type.F64)]
            keeps_width = operand.width in widths or not widths
            yield Immediate(operand.encoded(operand.width if keeps_width else widths[-1]))
        case syntax.Name():
            yield from _resolve(body, operand)
        case syntax.Address((syntax.Name() as base,)):
            yield from _resolve(body, syntax.Name(base.text))
            yield Immediate(base.offset)
        case syntax.Address((int(address),)):
            yield from (Immediate(address), Immediate(0))
        case syntax.Group(items) | syntax.Address(items):
            for item in items:
                yield from flatten(body, item, types)
        case syntax.Element(array):
            raise body.fail(f"an element of {array} cannot stand here")


def _resolve(body: Body, name: syntax.Name) -> tuple[Operand, ...]:
    meaning = (SINK,) if name.text == "_" else body.scope.find(name.text)
    if name.has_minus:
        raise body.fail(f"{name.text} cannot have a minus sign here")
    if meaning is None and name.text in _VECTORS:
        return (*(Special(f"{name.text}.{axis}") for axis in "xyz"), Immediate(0))
    if meaning is None and name.text.startswith("%"):
        return (Special(name.text),)
    if not isinstance(meaning, tuple):
        return (Symbol(meaning.name if meaning else name.text, name.offset),)
    if name.offset:
        if len(meaning) > 1 or meaning[0].bits not in (16, 32, 64):
            raise body.fail(f"{name.text} takes no offset")
        total = Register(f"{name.text}{name.offset:+}", meaning[0].bits)
        addition = operation("add", integer(total.bits), total, meaning[0], Immediate(name.offset))
        body.code.append(addition.but(origin=body.origin))
        return (total,)
    if name.negated:
        opposite = (Register(f"!{name.text}", 1),)
        negation = Instruction("not", (), (Type.PRED,), opposite, meaning, origin=body.origin)
        body.code.append(negation)
        return opposite
    return meaning
