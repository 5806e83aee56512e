"""What a function's code shows of where its values come from."""

from collections import defaultdict
from collections.abc import Callable, Set
from functools import cached_property

from warpglass.checks.tables import Update
from warpglass.ir.analysis.control_flow import basic_blocks, joins, reached_before
from warpglass.ir.analysis.graphs import reachable
from warpglass.ir.analysis.liveness import sole_definitions
from warpglass.ir.effects import is_pure
from warpglass.ir.instructions import Immediate, Instruction, Operand, Register, Space
from warpglass.ir.opcodes import Trait

_LONGEST_UPDATE = 16
"""In steps from its load. To follow each store's value to its end would take quadratic time."""


class ValueFlow:
    def __init__(self, body: list[Instruction]) -> None:
        self._body = body

    def update(self, store: Instruction, deciding: Set[Operand]) -> Update:
        """How a store's value rests on a volatile load of its place. Branches test `deciding`."""
        olds = self._loaded_as_volatile[self._place(store)]
        values = store.sources[2:] if olds else ()
        if any(olds & self._inputs(value, _changes_each_time) for value in values):
            return Update.CERTAIN
        is_doubtful = any(
            (olds & reachable([value], self._sources_through_calls)) - deciding
            or self._must_beat(value, olds, store)
            for value in values
        )
        return Update.DOUBTFUL if is_doubtful else Update.NONE

    def rests_on_old_value(self, store: Instruction) -> bool:
        """Whether its value is computed from any load of its place."""
        olds, values = self._loaded[self._place(store)], set(store.sources[2:])
        for _ in range(_LONGEST_UPDATE if olds else 0):
            values = {each for value in values for each in self._sources_through_calls(value)}
            if not olds.isdisjoint(values):
                return True
        return False

    def cancels(self, subtraction: Instruction) -> bool:
        """Whether what it takes away is its first operand, or one of that's terms."""
        whole, part = subtraction.sources
        terms = self._inputs(whole, lambda each: each.has_trait(Trait.ADDS, Trait.MOVES))
        return self._number(part) in map(self._number, terms)

    def is_number(self, load: Instruction) -> bool:
        """Whether all that reads its result, or a copy of that, computes with the whole of it."""
        copies = reachable(load.writes(), self._copies)
        uses = [each for copy in copies for each in self._readers[copy] if not _is_copy(each)]
        return all(_computes_with(each, load.types[0].bits) for each in uses)

    def selects_by_sign(self, instruction: Instruction) -> bool:
        """Whether it keeps all of a value or none, as clang's code for `?:` on vectors does."""
        masks = instruction.sources if instruction.opcode == "and" else ()
        plain = (e for mask in masks for e in self._inputs(mask, lambda each: each.opcode == "not"))
        return any(_spreads_sign(each) for mask in plain for each in self._writers.get(mask, ()))

    def _copies(self, register: Register) -> list[Register]:
        return [each.destinations[0] for each in self._readers[register] if _is_copy(each)]

    @cached_property
    def _readers(self) -> defaultdict[Register, list[Instruction]]:
        found = defaultdict[Register, list[Instruction]](list)
        for each in self._body:
            for register in each.reads():
                found[register].append(each)
        return found

    @cached_property
    def _writers(self) -> dict[Operand, list[Instruction]]:
        found = defaultdict[Operand, list[Instruction]](list)
        for each in self._body:
            for register in each.writes():
                found[register].append(each)
        return found

    def _inputs(self, value: Operand, through: Callable[[Instruction], bool]) -> set[Operand]:
        return reachable([value], lambda operand: self._sources(operand, through))

    def _sources(self, value: Operand, through: Callable[[Instruction], bool]) -> list[Operand]:
        writers = filter(through, self._writers.get(value, ()))
        return [each for writer in writers for each in writer.sources if type(each) is Register]

    @cached_property
    def _loaded(self) -> defaultdict[tuple[object, ...], set[Operand]]:
        return self._results_by_place(lambda load: True)

    @cached_property
    def _loaded_as_volatile(self) -> defaultdict[tuple[object, ...], set[Operand]]:
        return self._results_by_place(lambda load: "volatile" in load.modifiers)

    def _results_by_place(
        self, is_wanted: Callable[[Instruction], bool]
    ) -> defaultdict[tuple[object, ...], set[Operand]]:
        found = defaultdict[tuple[object, ...], set[Operand]](set)
        for each in self._body:
            if each.opcode == "ld" and is_wanted(each):
                found[self._place(each)].update(each.writes())
        return found

    def _sources_through_calls(self, value: Operand) -> list[Operand]:
        """A call's result is taken to be made from all its arguments."""
        return [*self._sources(value, _changes_each_time), *self._arguments.get(value, ())]

    @cached_property
    def _arguments(self) -> dict[Operand, list[Operand]]:
        """By the register that gets a call's result. They are stored just before the call."""
        found: dict[Operand, list[Operand]] = {}
        stored: list[Operand] = []
        passed: list[Operand] = []
        for each in self._body:
            if each.opcode == "call":
                passed, stored = stored, []
            elif each.space is Space.FRAME and each.opcode == "st":
                stored += each.sources[2:]
            elif each.space is Space.FRAME and each.opcode == "ld":
                found |= dict.fromkeys(each.writes(), passed)
        return found

    def _must_beat(self, value: Operand, olds: set[Operand], store: Instruction) -> bool:
        """Whether the store is under an `if` that compares its value with the old one."""
        tests = {
            each.destinations[0]
            for each in self._body
            if each.opcode == "setp"
            and not {"eq", "ne", "neu", "equ"} & set(each.modifiers)
            and self._number(value) in map(self._number, each.sources)
            and any(map(olds.__contains__, each.sources))
        }
        blocks, meetings = basic_blocks(self._body), joins(self._body) if tests else {}
        for number, block in enumerate(blocks):
            guard = block.code[-1].guard
            if guard and tests & self._inputs(guard, is_pure):
                inside = reached_before(blocks, block.successors, meetings.get(block.end - 1))
                code = [] if number in inside else [e for n in inside for e in blocks[n].code]
                if store in code:
                    return True
                # The result of && is set under its first test.
                tests |= {each for made in code for each in made.writes() if each.bits == 1}
        return False

    def _place(self, access: Instruction) -> tuple[object, ...]:
        return tuple(map(self._number, access.sources[:2]))

    def _number(self, operand: Operand) -> object:
        return self._numbers.get(operand, operand)

    @cached_property
    def _numbers(self) -> dict[Operand, object]:
        """Value numbers: registers that the same steps compute, or load, have the same one."""
        numbers: dict[Operand, object] = {}
        first_results: dict[object, Register] = {}
        for register, each in sole_definitions(self._body).items():
            sources = tuple(numbers.get(source, source) for source in each.sources)
            if _is_copy(each):
                numbers[register] = sources[0]
            elif is_pure(each) or (each.opcode == "ld" and each.space is not Space.FRAME):
                step = each.name, each.destinations.index(register), sources
                numbers[register] = first_results.setdefault(step, register)
        return numbers


def _is_copy(each: Instruction) -> bool:
    return each.opcode == "mov" and len(each.sources) == len(each.destinations) == 1


def _spreads_sign(each: Instruction) -> bool:
    is_signed_shift = each.opcode == "shr" and each.types[0].is_signed
    return is_signed_shift and each.sources[1] == Immediate(each.types[0].bits - 1)


def _computes_with(each: Instruction, bits: int) -> bool:
    """Whether it uses all of a source of that many bits, as one number."""
    if each.opcode == "cvt":
        return each.types[1].bits >= bits and (each.has_floats or each.types[0].bits >= bits)
    is_arithmetic = each.has_trait(Trait.ADDS, Trait.MULTIPLIES, Trait.DIVIDES)
    if not (is_arithmetic or each.opcode in ("setp", "min", "max", "abs", "neg")):
        return False
    return each.types[0].bits >= bits and "x2" not in each.types[0].suffix


def _changes_each_time(each: Instruction) -> bool:
    """Whether it is arithmetic, other than setting or clearing fixed bits."""
    is_fixed = each.opcode in ("and", "or") and isinstance(each.sources[1], Immediate)
    return is_pure(each) and not is_fixed
