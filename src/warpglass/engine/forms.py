"""A form is all that a handler's code depends on. Instructions of one form share a handler."""

from typing import Literal, NamedTuple

from warpglass.ir.types import Type

IMMEDIATE = 0
MOST_OPERANDS = 11
"""Of a handler that fused code calls: a base, an offset, eight elements and a cache policy."""


class TensorSums(NamedTuple):
    """The device's keys under `pipes.tensor_sums`."""

    terms: int = 8
    fraction_bits: int = 24
    fp8_terms: int = 16
    fp8_fraction_bits: int = 13
    widens_fp8: bool = False


class Form(NamedTuple):
    opcode: str
    modifiers: tuple[str, ...]
    types: tuple[Type, ...]
    destinations: tuple[int, ...]
    """Each register's bits; 0 for one that is thrown away."""
    sources: tuple[int | str, ...]
    """A register's bits, `IMMEDIATE`, or the name of a special register."""
    warp_size: int
    tensor_sums: TensorSums = TensorSums()
    """The device's, for a product of matrices. Other forms are alike on all devices."""


class AtLaunch(NamedTuple):
    """An operand word that is filled in at launch."""

    place: int
    """Among the operands, counted from the first that the fused function has."""


class Step(NamedTuple):
    pc: int
    form: Form
    operands: tuple[int | AtLaunch, ...]
    guard: int
    guard_flip: int
    is_simple: bool
    """If not, fused code calls its handler."""


class Segment(NamedTuple):
    """All that a fused function's code depends on. Registers are known by their offsets."""

    steps: tuple[Step, ...]
    live_out: tuple[int, ...]


class Route(NamedTuple):
    """What some lanes of a warp run together, until they part, exit or come to their join."""

    steps: tuple[Step, ...]
    length: int
    """In instructions, with the branches."""
    end: "Fork | Literal['exit', 'join']"


class Fork(NamedTuple):
    """A branch or exit with a guard. The lanes that take it go first."""

    guard: int
    guard_flip: int
    taken: Route
    untaken: Route
    joined: Route | None
    """What follows once the two have met, if it has a join of its own."""


class WholeKernel(NamedTuple):
    """All that the code of a fused kernel depends on."""

    route: Route
    warp_size: int
    thread_indices: tuple[tuple[str, int], ...]
    """The name and offset of each register that holds one."""
    row_lanes: int
    """How many neighbouring lanes are sure to be in one row of their block."""


class Malformed(Exception):
    """The operands or modifiers do not fit the instruction."""


def require(condition: bool) -> None:
    if not condition:
        raise Malformed


class NotImplementedForm(Exception):
    """No emitter covers the form. The message, if any, names the feature that it belongs to."""
