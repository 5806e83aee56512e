"""A linked kernel as the engine runs it: a row of ops, each with its handler and operands."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from warpglass.engine import register_file, special_registers
from warpglass.engine.address_map import window_of
from warpglass.engine.forms import IMMEDIATE, Form, Malformed, NotImplementedForm, TensorSums
from warpglass.engine.handlers import handler_address
from warpglass.engine.state import NO_GUARD, NO_JOIN, FusedKernel, Op, OpKind
from warpglass.ir.analysis.control_flow import joins, label_positions
from warpglass.ir.analysis.frames import CALL_SITE, STACK_POINTER
from warpglass.ir.analysis.liveness import read_counts
from warpglass.ir.analysis.regions import convergent_instructions, movable_regions
from warpglass.ir.effects import CLOCKS, address_rows, is_access, is_ordered, is_poll
from warpglass.ir.fragments import PRODUCTS
from warpglass.ir.instructions import (
    SINK,
    Constant,
    Immediate,
    Instruction,
    Operand,
    Register,
    Space,
    Special,
)
from warpglass.ir.module import InvalidCode, UnsupportedCode
from warpglass.ir.opcodes import TRAITS, Trait
from warpglass.ir.passes.linking import Linked
from warpglass.native.structs import Array, allocate
from warpglass.results import Shape
from warpglass.support import progress

EXCHANGE = Register("%exchange", 64)
"""Where warp-wide instructions post their values."""

_DEPTH_CHANGES = {"call": 1, "ret": -1}


class Target(NamedTuple):
    """What a program has to know of its device."""

    warp_size: int
    regroups: bool
    refusals: Callable[[list[Instruction]], dict[int, tuple[str, str]]]
    tensor_sums: TensorSums
    allows_misalignment: bool = False


@dataclass(frozen=True, eq=False)
class Program:
    linked: Linked
    target: Target
    bodies: dict[str, list[Instruction]]
    """Each function's instructions, with their labels."""
    instructions: list[Instruction]
    """One per op."""
    functions: list[str]
    """The function that each op belongs to."""
    refusals: dict[int, tuple[str, str]]
    """For each op that the device cannot execute, the key that says so, and what it needs."""
    ops: Array[Op]
    registers: register_file.RegisterFile
    initial_registers: list[Register]
    """The registers, at the start of the file, that hold a value when a warp starts."""
    forms: dict[int, Form] = field(default_factory=dict)
    """The form of each op that has a handler."""
    operands: list[int] = field(default_factory=list)
    launch_operands: list[tuple[int, Special | Constant]] = field(default_factory=list)
    """Places in `operands` to fill in at each launch."""
    fused_kernels: defaultdict[int, FusedKernel] = field(
        default_factory=lambda: defaultdict(FusedKernel)
    )
    """By how many neighbouring lanes are sure to be in one row of their block."""

    @functools.cached_property
    def opcodes(self) -> set[str]:
        return {each.opcode for each in self.instructions}

    @functools.cached_property
    def host_calls(self) -> set[str]:
        """The functions, such as vprintf, that it can call."""
        return {each.modifiers[0] for each in self.instructions if each.opcode == "host"}

    @functools.cached_property
    def reads_clock(self) -> bool:
        return any(kind in CLOCKS for form in self.forms.values() for kind in form.sources)

    @functools.cached_property
    def constant_windows(self) -> set[int]:
        """Those that a launch reads to fill in `launch_operands`."""
        addresses = (each.address for _, each in self.launch_operands if isinstance(each, Constant))
        return {window_of(each.value) for each in addresses if isinstance(each, Immediate)}

    def fused_kernel(self, block: Shape) -> FusedKernel:
        lanes = self.target.warp_size
        return self.fused_kernels[lanes if block[1] == block[2] == 1 else math.gcd(block[0], lanes)]

    def has_trait(self, trait: Trait) -> bool:
        return any(trait in TRAITS.get(opcode, ()) for opcode in self.opcodes)

    def reads(self, special_register: str) -> bool:
        """Whether the program reads this special register, one that is filled in at launch."""
        return Special(special_register) in (operand for _, operand in self.launch_operands)


def assemble(linked: Linked, target: Target) -> Program:
    per_thread = {special_registers.THREAD_NUMBER: Register(special_registers.THREAD_NUMBER, 32)}
    bodies = {name: list(_prepared(body, per_thread)) for name, body in linked.bodies.items()}
    code = {each: name for name, body in bodies.items() for each in body if each.opcode != "label"}
    mentioned = read_counts(instructions := list(code))
    initial = [*per_thread.values(), *([STACK_POINTER] if linked.call_sites else [])]
    reserved = initial + [each for each in (CALL_SITE, EXCHANGE) if each in mentioned]
    program = Program(
        linked=linked,
        target=target,
        bodies=bodies,
        instructions=instructions,
        functions=list(code.values()),
        registers=register_file.allocate(linked, bodies, reserved, target.warp_size),
        initial_registers=initial,
        refusals=target.refusals(instructions),
        ops=allocate(Op, len(instructions)),
    )
    encoder = _Encoder(program)
    with progress.step("Compiling the kernel's instructions") as update:
        for pc, instruction in enumerate(instructions):
            with linked.graph.inside(program.functions[pc]):
                encoder.encode(pc, instruction, program.ops[pc])
            update(pc, len(instructions))
    return program


def _prepared(body: list[Instruction], per_thread: dict[str, Register]) -> Iterator[Instruction]:
    """With the operands that handlers expect. `per_thread` collects the registers for %tid etc."""

    def as_register(source: Operand) -> Operand:
        if isinstance(source, Special) and source.name in special_registers.PER_THREAD:
            return per_thread.setdefault(source.name, Register(source.name, 32))
        return source

    reads = read_counts(body)
    for instruction in body:
        if SINK in instruction.sources:
            raise InvalidCode("_ cannot be read", instruction.origin)
        exchange = (EXCHANGE,) if instruction.has_trait(Trait.VOTES, Trait.SHUFFLES) else ()
        instruction = instruction.but(sources=(*map(as_register, instruction.sources), *exchange))
        if instruction.opcode == "bar" and instruction.destinations:
            yield instruction.but(destinations=())
            yield instruction.but(opcode="barrier_result", sources=())
        elif instruction.opcode == "atom" and not any(map(reads.get, instruction.destinations)):
            yield instruction.but(opcode="red", destinations=())
        else:
            yield instruction


class _Encoder:
    """Fills in a program's ops, forms and operands."""

    def __init__(self, program: Program) -> None:
        self.program, self.target, self.operands = program, program.target, program.operands
        self.offsets = program.registers.offsets
        self.movable = movable_regions(program.bodies) if program.target.regroups else set()
        self.handlers: dict[Form, int] = {}
        self.labels: dict[str, int] = {}
        self.joins: dict[int, int] = {}
        convergent, start = convergent_instructions(program.bodies), 0
        for body in program.bodies.values():
            *pcs, start = accumulate((each.opcode != "label" for each in body), initial=start)
            self.labels |= {name: pcs[at] for name, at in label_positions(body).items()}
            self.joins |= {pcs[at]: pcs[join] for at, join in joins(body, convergent).items()}

    def encode(self, pc: int, instruction: Instruction, op: Op) -> None:
        op.guard = self.offsets[instruction.guard] if instruction.guard else NO_GUARD
        op.guard_flip = -instruction.guard_negated
        op.pc, op.operands = pc, len(self.operands)
        # A barrier needs no pause: a warp arrives only once timing has caught up with it.
        op.is_ordered = is_ordered(instruction) and instruction.opcode != "bar"
        if instruction.has_trait(Trait.BRANCHES, Trait.CALL_OR_RETURN):
            self.encode_transfer(pc, instruction, op)
        elif instruction.opcode == "exit":
            op.kind, op.is_plain_turn = OpKind.EXIT, True
        elif instruction.opcode == "host":
            op.kind = OpKind.HOST
        else:
            self.encode_computation(pc, instruction, op)

    def encode_transfer(self, pc: int, instruction: Instruction, op: Op) -> None:
        op.join = pc + 1 if instruction.opcode == "call" else self.joins.get(pc, NO_JOIN)
        op.depth_change = _DEPTH_CHANGES.get(instruction.opcode, 0)
        op.regroups = self.target.regroups and bool(instruction.guard or instruction.sources)
        op.may_compact = instruction in self.movable and instruction.has_trait(Trait.BRANCHES)
        targets = [self.labels[name] for name in instruction.targets]
        if not instruction.sources:
            op.kind, op.target = OpKind.BRANCH, targets[0]
            op.is_plain_turn = op.depth_change == 0 and not op.regroups
            return
        selector, *values = instruction.sources
        if not isinstance(selector, Register) or selector.bits != 64:
            raise InvalidCode("a function pointer must be a 64-bit register", instruction.origin)
        op.kind, op.target = OpKind.JUMP, len(targets)
        self.operands.append(self.offsets[selector])
        for value, target in zip(values, targets, strict=True):
            self.add_source(value, instruction)
            self.operands.append(target)

    def encode_computation(self, pc: int, instruction: Instruction, op: Op) -> None:
        self.operands += (self.offsets.get(each, 0) for each in instruction.destinations)
        self.program.forms[pc] = form = Form(
            instruction.opcode,
            instruction.modifiers,
            instruction.types,
            tuple(register.bits for register in instruction.destinations),
            tuple(self.add_source(source, instruction) for source in instruction.sources),
            self.target.warp_size,
            self.target.tensor_sums if instruction.opcode in PRODUCTS else TensorSums(),
        )
        if form not in self.handlers:
            self.handlers[form] = _handler(form, instruction)
        op.handler = self.handlers[form]
        op.is_poll = is_poll(instruction)
        op.address_rows = address_rows(instruction)
        op.is_long_access = is_access(instruction) and instruction.space <= Space.LOCAL
        op.is_long_access &= instruction.space is not Space.SHARED
        op.is_long_access |= instruction.has_trait(Trait.TEXTURE)
        writes = instruction.has_trait(Trait.STORES, Trait.ATOMIC)
        if writes and instruction.space <= Space.GLOBAL and not instruction.has_trait(Trait.TENSOR):
            base = form.sources[0]  # one of 32 bits cannot reach a buffer
            op.may_write_global, op.has_base_register = base in (64, IMMEDIATE), base == 64
            op.store_operand = op.operands + len(instruction.destinations)
        if pc in self.program.refusals:
            op.kind = OpKind.REFUSED

    def add_source(self, source: Operand, user: Instruction) -> int | str:
        """Append the operand's word, and say what kind of source it is."""
        kind: int | str = IMMEDIATE
        word = 0
        match source:
            case Register():
                word, kind = self.offsets[source], source.bits
            case Immediate(value):
                word = value
            case Special(name) if name in (*special_registers.PER_BLOCK, *CLOCKS):
                kind = name
            case Special(name) if name not in special_registers.PER_LAUNCH:
                message = f"{name} is neither declared nor a special register that is supported"
                raise UnsupportedCode(message, user.origin)
            case Special() | Constant():
                self.program.launch_operands.append((len(self.operands), source))
        self.operands.append(word % 2**64)
        return kind


def _handler(form: Form, instruction: Instruction) -> int:
    try:
        return handler_address(form)
    except NotImplementedForm as error:
        feature = f" ({error.args[0]})" if error.args else ""
        message = f"the instruction {instruction.name}{feature} is not supported"
        raise UnsupportedCode(message, instruction.origin) from None
    except Malformed:
        message = f"{instruction.name} has the wrong operands or modifiers"
        raise InvalidCode(message, instruction.origin) from None
