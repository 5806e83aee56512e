"""Sets up a tally for a program and a device, and names what it has counted."""

import functools
from collections import Counter
from collections.abc import Container

from warpglass.counters.banks import Banks
from warpglass.counters.coalescer import Coalescer, Operand
from warpglass.counters.tally import Action, Counts, Tally
from warpglass.counters.texels import TexelCounter
from warpglass.devices.schema import Spec
from warpglass.ir.effects import access_size, address_rows, is_access, unused_lanes
from warpglass.ir.instructions import Instruction, Space
from warpglass.ir.opcodes import Trait
from warpglass.ir.types import Type
from warpglass.native.structs import allocate, as_words, field_of
from warpglass.results import Metrics

_SPACES = {
    Space.GLOBAL: ("global", "transactions"),
    Space.LOCAL: ("local", "transactions"),
    Space.SHARED: ("shared", "passes"),
    Space.CONST: ("constant", "passes"),
}
_ACTIONS = {
    Space.GLOBAL: (Action.LOAD, Action.STORE, Action.ATOMIC),
    Space.SHARED: (Action.LOAD, Action.STORE, Action.ATOMIC),
    Space.LOCAL: (Action.LOAD, Action.STORE),
    Space.CONST: (Action.LOAD,),
}


def new_tally(instructions: list[Instruction], combined: Container[int], spec: Spec) -> Tally:
    """At the places in `combined` are the atomics whose lanes take no turns at one address."""
    counts = allocate(Counts, len(instructions))
    for pc, instruction in enumerate(instructions):
        counts[pc] = _empty_counts(instruction, pc in combined)
    unit, shared = spec.load_store, spec.shared
    line_shift, sector_shift = unit.line_bytes.bit_length() - 1, unit.sector_bytes.bit_length() - 1
    return Tally(
        counts=counts,
        shared_is_memory=shared.placement == "in-memory",
        coalescer=Coalescer(
            needs_order=unit.coalescing == "in-order",
            group_lanes=unit.group_lanes,
            line_shift=line_shift,
            sector_shift=sector_shift,
        ),
        texels=TexelCounter(
            line_shift=line_shift, sector_shift=sector_shift, sample_bytes=spec.texture.sample_bytes
        ),
        banks=Banks(
            count=shared.banks,
            word_shift=shared.bank_bytes.bit_length() - 1,
            group_lanes=shared.group_lanes,
            broadcasts_every_word=shared.broadcast == "every-word",
            pairs_lanes=shared.pairs_lanes,
        ),
        l1_banks=Banks(
            count=spec.l1.banks if spec.l1.size_kib else 0,
            word_shift=2,
            group_lanes=unit.group_lanes,
            broadcasts_every_word=True,
        ),
    )


def add_counts(tally: Tally, other: Tally, instructions: int) -> None:
    first = field_of(Counts, "executions")[0] // 8
    sums, added = (as_words(each.counts, instructions)[:, first:] for each in (tally, other))
    sums += added


def requests_per_lane(instructions: list[Instruction]) -> int:
    """The most lines that one lane of one instruction can ask for."""
    fetches = (each for each in instructions if each.has_trait(Trait.TEXTURE))
    return max(map(address_rows, fetches), default=1)


def _operand(access: Instruction) -> Operand:
    if Type.F64 in access.types:
        return Operand.DOUBLE
    return Operand.FLOAT if access.has_floats else Operand.INTEGER


def instruction_totals(instruction: Instruction, counts: Counts, operations: int) -> Counter[str]:
    """The figures of one instruction that can be summed. It counts as `operations` machine ones."""
    may_exit = instruction.opcode == "exit" and instruction.guard is not None
    is_branch = instruction.has_trait(Trait.BRANCHES) or may_exit
    totals = Counter(
        warp_instructions=counts.executions * operations,
        thread_instructions=counts.active_lanes * operations,
        working_lanes=(counts.active_lanes if is_branch else counts.working_lanes) * operations,
    )
    if is_branch:
        totals.update(branches=counts.executions, divergent_branches=counts.splits)
    if counts.bulk_bytes:
        totals.update(bulk_copy_bytes=counts.bulk_bytes)
    if (texels := counts.texels).requests:
        totals.update(texture_requests=texels.requests, texture_transactions=texels.units)
    for space in _SPACES:
        traffic = counts.traffic[space]
        if traffic.requests:
            figures = traffic.requests, traffic.units, traffic.ideal_units
            action = Action.STORE if counts.is_copy and space is Space.SHARED else counts.action
            totals.update(dict(zip(_names(space, Action(action)), figures, strict=False)))
    return totals


def no_totals(spec: Spec) -> Counter[str]:
    """Every figure of a whole run, at zero."""
    has_banks = spec.shared.placement != "in-memory"
    spaces = [space for space in _ACTIONS if has_banks or space is not Space.SHARED]
    names = [name for at in spaces for action in _ACTIONS[at] for name in _names(at, action)]
    first = ["warp_instructions", "thread_instructions", "branches", "divergent_branches"]
    return Counter(dict.fromkeys(first + names, 0))


def as_metrics(totals: Counter[str], warp_size: int) -> Metrics:
    metrics: Metrics = {name: count for name, count in totals.items() if name != "working_lanes"}
    if issued := totals["warp_instructions"] * warp_size:
        metrics["simd_utilization"] = totals["working_lanes"] / issued
    return metrics


@functools.lru_cache(maxsize=4096)
def _empty_counts(instruction: Instruction, combines_lanes: bool) -> Counts:
    """Each trial and survey asks again."""
    if is_access(instruction) and instruction.space <= Space.CONST:
        return Counts(
            action=_action(instruction),
            space=instruction.space,
            size=access_size(instruction),
            is_copy=instruction.has_trait(Trait.COPIES),
            is_mbarrier=instruction.has_trait(Trait.MBARRIER),
            is_spill=instruction.has_trait(Trait.SPILL),
            combines_lanes=combines_lanes,
            operand=_operand(instruction),
            unused_lanes=unused_lanes(instruction),
        )
    if instruction.has_trait(Trait.TEXTURE):
        return Counts(action=Action.LOAD, space=Space.GLOBAL, is_fetch=True)
    return Counts()


def _action(access: Instruction) -> Action:
    words = set(access.modifiers)
    if access.has_trait(Trait.LOADS, Trait.COPIES) or words & {"test_wait", "try_wait"}:
        return Action.LOAD
    is_store = access.has_trait(Trait.STORES) or words & {"init", "inval"}
    return Action.STORE if is_store else Action.ATOMIC


def _names(space: Space, action: Action) -> list[str]:
    name, unit = _SPACES[space]
    has_ideal = action is not Action.ATOMIC and space is not Space.CONST
    figures = ["requests", unit, f"ideal_{unit}"][: 2 + has_ideal]
    return [f"{name}_{action.name.lower()}_{figure}" for figure in figures]
