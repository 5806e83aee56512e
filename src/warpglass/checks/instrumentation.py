"""What the checker does at each instruction, worked out once per program."""

from collections import Counter
from functools import cached_property

from warpglass.checks.folded_nans import NANS, folded_nans
from warpglass.checks.masked_loads import can_absorb, fillers
from warpglass.checks.memory_model import (
    FENCE_FLAGS,
    MemoryModel,
    describe_asynchronous,
    describe_fence,
    safe_separation,
)
from warpglass.checks.provenance import Provenance, hands_on_pointer, may_use_stack
from warpglass.checks.reachability import branches_after_barriers
from warpglass.checks.screened_code import ScreenedCode
from warpglass.checks.tables import CheckedFunction, CheckedOp, Operand, Role, Shuffle
from warpglass.checks.value_flow import ValueFlow
from warpglass.checks.wide_indices import WIDE_ADDRESS, WIDE_VALUE
from warpglass.compiler.source_map import SourceMap
from warpglass.engine.program import EXCHANGE, Program
from warpglass.ir import effects
from warpglass.ir.analysis.control_flow import basic_blocks
from warpglass.ir.analysis.frames import CALL_SITE, STACK_POINTER, Frame
from warpglass.ir.analysis.liveness import live_at_start, sole_definitions
from warpglass.ir.instructions import Immediate, Instruction, Register, Space
from warpglass.ir.module import DebugInfo
from warpglass.ir.opcodes import Trait
from warpglass.native.structs import I32, array_of
from warpglass.report.dialects import DIALECTS
from warpglass.results.coverage import Gap

_ROLES_BY_TRAIT = {
    Trait.BRANCHES: Role.BRANCH,
    Trait.CALL_OR_RETURN: Role.BRANCH,
    Trait.LOADS: Role.LOAD,
    Trait.STORES: Role.STORE,
    Trait.ATOMIC: Role.ATOMIC,
    Trait.COPIES: Role.COPY,
    Trait.MBARRIER: Role.MBARRIER,
    Trait.AWAITS_COPIES: Role.AWAIT_COPIES,
    Trait.FENCE: Role.FENCE,
    Trait.BULK: Role.BULK_COPY,
    Trait.TEXTURE: Role.TEXTURE,
    **dict.fromkeys((Trait.VOTES, Trait.SHUFFLES, Trait.TENSOR), Role.WARP_WIDE),
}
_OWN_ROLES = {
    "cp.async.commit_group": Role.COMMIT,
    "cp.async.bulk.commit_group": Role.BULK_COMMIT,
    "cp.async.bulk.wait_group": Role.BULK_WAIT,
    "wgmma.mma_async": Role.PRODUCT,
    "wgmma.fence": Role.PRODUCT_FENCE,
    "wgmma.commit_group": Role.PRODUCT_COMMIT,
    "wgmma.wait_group": Role.PRODUCT_WAIT,
    "barrier.cluster.arrive": Role.CLUSTER_ARRIVE,
    "barrier.cluster.wait": Role.CLUSTER_WAIT,
    "bar": Role.BARRIER,
    "shfl": Role.SHUFFLE,
    "selp": Role.SELECT,
    "push_frame": Role.ENTER,
    "host": Role.HOST,
    "exit": Role.EXIT,
}

FOLDED = Register("a NaN of the compiler's", 0)
"""Stands for the NaNs to which the compiler folds arithmetic on unset floats, even under -G."""


class Instrumentation:
    def __init__(self, program: Program, debug: DebugInfo, sources: SourceMap) -> None:
        self.program, self.debug, self.sources = program, debug, sources
        self.dialect = DIALECTS[sources.language]
        self.is_debug = debug.is_present
        self._folded = {
            each
            for name, body in program.bodies.items()
            for each in folded_nans(name, body, debug, sources)
        }
        self._users = {each for each in program.instructions if sources.is_users(each.origin)}
        numbers, offsets = program.registers.place_numbers(first=1), program.registers.offsets
        self._taints: dict[object, int] = {each: numbers[offsets[each]] for each in offsets}
        self._taints[FOLDED], self.taint_count = len(numbers) + 1, len(numbers) + 2
        self.pointers = Provenance(program, debug, sources)
        self._flows = {name: ValueFlow(body) for name, body in program.bodies.items()}
        self._fillers = fillers(program.instructions, sources.undefined_lines())
        self.unwritten: list[tuple[str, Register]] = []
        self._struct_copies: set[Instruction] = set()
        self._padded: set[Instruction] = set()
        self.functions = array_of(CheckedFunction, list(map(self._function, program.bodies)))
        self._model = MemoryModel(program.instructions, self.pointers.accessed)
        self._late_branches = branches_after_barriers(program) if self.is_debug else set()
        self._function_numbers = {name: number for number, name in enumerate(program.bodies)}
        ops = list(map(self._op, range(len(program.instructions))))
        self.ops = array_of(CheckedOp, ops)
        for pc in range(len(program.instructions)):
            program.ops[pc].is_ordered = self.ops[pc].role > Role.BRANCH
        self.safe_separation = max(map(safe_separation, ops))
        self.gaps: set[Gap] = set()
        """What no launch of it can be checked for."""

    @cached_property
    def screened(self) -> ScreenedCode:
        return ScreenedCode(self.program, self.ops)

    def readers(self, function: str, register: Register) -> list[Instruction]:
        """The user's instructions that read a register."""
        if register is FOLDED:  # all those NaNs are one register, so only a lone one has a place
            return list(self._folded) if len(self._folded) == 1 else []
        body = self.program.bodies[function]
        return [each for each in body if register in each.reads() and each in self._users]

    def _taint(self, operand: object) -> int:
        return self._taints.get(operand, 0)

    def _operand(self, operand: object) -> Operand:
        if not isinstance(operand, Register):
            return Operand()
        is_pointer = operand in self.pointers.followed
        return Operand(bits=operand.bits, taint=self._taint(operand), is_pointer=is_pointer)

    def _function(self, name: str) -> CheckedFunction:
        program, body = self.program, self.program.bodies[name]
        frame = program.linked.frames[name]
        self._struct_copies |= _struct_copies(body)
        self._padded |= _padded_stores(body) if self.dialect.pads_vectors else set()
        given = {*program.initial_registers, CALL_SITE, EXCHANGE}
        unwritten = sorted(live_at_start(body) - given, key=lambda register: register.name)
        if self._folded and frame.function.is_kernel:
            unwritten.append(FOLDED)
        function = CheckedFunction(
            call_site_register=program.registers.offsets.get(frame.call_site, -1),
            unwritten=array_of(I32, list(map(self._taint, unwritten))),
            unwritten_count=len(unwritten),
            first_unwritten=len(self.unwritten),
        )
        self.unwritten += [(name, register) for register in unwritten]
        return function

    def _op(self, pc: int) -> CheckedOp:
        instruction, function = self.program.instructions[pc], self.program.functions[pc]
        role, words = _role(instruction), set(instruction.modifiers)
        is_opencl = self.sources.language == "opencl"
        is_selection = is_opencl and self._flows[function].selects_by_sign(instruction)
        if is_selection or (self._fillers and can_absorb(instruction)):
            role = Role.ABSORB
        # Mathematical functions branch on every lane's value, whether or not it is stored.
        guard = None if self._fillers and role is Role.BRANCH else instruction.guard
        sources = instruction.sources[:1] if role is Role.BRANCH else instruction.sources
        if instruction in self._folded:
            sources = tuple(FOLDED if each in NANS else each for each in sources)
        if instruction in self._padded:
            sources = (*sources[:-1], Immediate(0))
        operands = list(map(self._operand, (*instruction.destinations, *sources)))
        op = CheckedOp(
            role=role,
            destination_count=len(instruction.destinations),
            source_count=len(sources),
            operands=array_of(Operand, operands),
            guard_taint=self._taint(guard),
            members=-1,
            is_block_scoped="cta" in words,
            reaches_cluster="shared" not in words,
            only_moves=instruction.has_trait(Trait.MOVES) or instruction.opcode == "prmt",
            filler_pc=self._fillers.get(instruction, 0),
            reduces_lanes=instruction.opcode == "redux",
            absorbs_true=instruction.opcode == "or",
            needs_all_undefined=instruction.has_trait(Trait.MERGES),
            follows_barriers=instruction in self._users and instruction in self._late_branches,
            wide_base=self._written_before(pc, WIDE_ADDRESS),
            is_users=instruction in self._users,
            function=self._function_numbers[function],
        )
        frame = self.program.linked.frames[function]
        self._describe_pointers(op, instruction, frame)
        if effects.is_access(instruction):
            self._describe_access(op, instruction)
            if self.is_debug and instruction.opcode == "ld":  # an optimiser widens loads
                op.needs_every_byte = self._flows[function].is_number(instruction)
            self._model.describe_access(op, instruction, self._flows[function])
        elif instruction.opcode == "sub" and not (instruction.has_floats or _is_wide(instruction)):
            op.may_cancel, op.surely_cancels = True, self._flows[function].cancels(instruction)
            # A library is trusted, since CUB's exclusive sum takes an unset input off a sum.
            op.cancels = op.surely_cancels or self._is_librarys(instruction)
        elif role >= Role.BULK_COPY:
            describe_asynchronous(op, instruction)
        elif role is Role.FENCE:
            describe_fence(op, instruction)
        elif role is Role.ENTER:
            op.variable_offset, op.size = frame.locals_start, frame.size - frame.locals_start
        elif role is Role.TEXTURE:
            op.size = op.element_size = 1  # only its descriptor knows a texel's
        elif role is Role.HOST:
            op.size = 8
        elif role is Role.DIVIDE:
            op.size, op.is_signed = instruction.types[0].bytes, instruction.types[0].is_signed
        elif role is Role.BARRIER:
            op.has_count = len(sources) - ("red" in words) > 1
            op.fence_flags = self._written_before(pc, FENCE_FLAGS)
        elif role is Role.AWAIT_COPIES and sources and isinstance(sources[0], Immediate):
            op.size = sources[0].value % 2**30 + 1
        elif role is Role.SYNC_WARP or (
            "sync" in words and instruction.has_trait(Trait.VOTES, Trait.SHUFFLES)
        ):
            op.members = len(sources) - 1 - (role is not Role.SYNC_WARP)
        if role is Role.SHUFFLE:
            op.shuffle = next(mode for mode in Shuffle if mode.name.lower() in words)
        return op

    def _written_before(self, pc: int, name: str) -> int:
        """The offset of a register of that name that the instruction before writes, or -1."""
        written = self.program.instructions[pc - 1].writes()
        return next((self.program.registers.offsets[r] for r in written if r.name == name), -1)

    def _is_librarys(self, instruction: Instruction) -> bool:
        return self.sources.language != "ptx" and not self.sources.own_line(instruction.origin)

    def _describe_pointers(self, op: CheckedOp, instruction: Instruction, frame: Frame) -> None:
        pointers = self.pointers
        if variable := pointers.accessed.get(instruction):
            op.variable_offset = frame.address(variable.offset)[1].value
            op.variable_size = variable.size
        elif self.is_debug and may_use_stack(instruction) and instruction.space is not Space.FRAME:
            base = instruction.sources[0]
            op.needs_pointee = isinstance(base, Register) and base is not STACK_POINTER
        op.writes_pointer = not pointers.followed.isdisjoint(instruction.destinations)
        op.hands_on_pointer = op.writes_pointer and hands_on_pointer(instruction)
        if variable := pointers.pointed_at.get(instruction):
            op.pointee_offset = frame.address(variable.offset)[1].value
            op.pointee_size = variable.size

    def _describe_access(self, op: CheckedOp, access: Instruction) -> None:
        words = {access.opcode, *access.modifiers}
        op.space, op.unused_lanes = access.space, effects.unused_lanes(access)
        op.size = effects.access_size(access)
        is_plain = access.opcode in ("ld", "st")
        op.may_be_misaligned = is_plain and self.program.target.allows_misalignment
        op.elements = op.size // access.types[0].bytes if is_plain else 1
        op.element_size = op.size // op.elements
        op.stores_tiles, op.transposes = access.opcode == "stmatrix", "trans" in words
        op.copies_struct = access in self._struct_copies
        op.keeps_undefined = op.role == Role.ATOMIC and "exch" not in words
        if op.role == Role.COPY:
            op.has_count = len(access.sources) > 5 + ("L2::cache_hint" in words)
        elif op.role == Role.MBARRIER:
            op.has_count = access.opcode == "cp.async.mbarrier"


def _is_safe_divisor(divisor: object) -> bool:
    return isinstance(divisor, Immediate) and divisor.value % 2**16 not in (0, 2**16 - 1)


def _is_wide(instruction: Instruction) -> bool:
    return any(each.name == WIDE_VALUE for each in instruction.destinations)


def _role(instruction: Instruction) -> Role:
    if _is_wide(instruction):
        return Role.COMPUTE
    if instruction.has_trait(Trait.DIVIDES) and not instruction.types[0].is_float:
        return Role.COMPUTE if _is_safe_divisor(instruction.sources[-1]) else Role.DIVIDE
    if instruction.opcode == "bar" and "warp" in instruction.modifiers:
        return Role.SYNC_WARP
    roles = (role for trait, role in _ROLES_BY_TRAIT.items() if instruction.has_trait(trait))
    return _OWN_ROLES.get(instruction.opcode, next(roles, Role.COMPUTE))


def _padded_stores(body: list[Instruction]) -> set[Instruction]:
    """Stores of a vector whose last component nothing ever writes."""
    written = {register for each in body for register in each.writes()}
    lasts = {e: e.sources[-1] for e in body if e.opcode == "st" and len(e.sources) > 3}
    return {
        store for store, last in lasts.items() if type(last) is Register and last not in written
    }


def _struct_copies(body: list[Instruction]) -> set[Instruction]:
    """Stores of loaded values: several through one pointer on a line, or one in a tight loop."""
    definitions, found = sole_definitions(body), set()

    def definition(value: object) -> Instruction | None:
        return definitions.get(value) if isinstance(value, Register) else None

    def is_loaded(value: object) -> bool:
        return (made := definition(value)) is not None and made.opcode == "ld"

    def pointer(base: object) -> object:
        match definition(base):
            case Instruction("add", sources=(start, Immediate())):
                return start
        return base

    for number, block in enumerate(basic_blocks(body)):
        stores = [
            each
            for each in block.code
            if each.opcode == "st"
            and each.space is not Space.FRAME
            and any(map(is_loaded, each.sources[2:]))
        ]
        targets = {each: (each.origin.positions, pointer(each.sources[0])) for each in stores}
        pieces = Counter(targets[each] for each in stores for _ in each.sources[2:])
        is_copy_loop = number in block.successors and len(stores) == 1
        found |= {each for each in stores if is_copy_loop or pieces[targets[each]] > 1}
    return found
