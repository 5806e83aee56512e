"""Finds where HIP code that runs in wavefronts of 64 was written for 32 lanes.

It reads the optimised code, in which loops are unrolled and constants have reached the shuffles.
That shows what a kernel assumes, but not whether its results suffer, so these are warnings.
"""

import math
from collections.abc import Iterator

from warpglass.checks.findings import with_note
from warpglass.driver.launching import Run
from warpglass.ir.analysis.liveness import backward_slice, sole_definitions
from warpglass.ir.instructions import Immediate, Instruction, Operand, Register
from warpglass.ir.types import Type
from warpglass.results import Finding, FindingKind

_LANES, _ASSUMED = 64, 32
_BY_NUMBER = 2**32 - 1
"""The reach of a shuffle that names its lane, as wavefronts.h gives it."""
_INDEXING = {"mov", "cvt", "add", "sub", "mul", "mad", "shl", "or"}


def assumptions_of_32_lanes(run: Run) -> Iterator[Finding]:
    geometry, sources = run.launch.geometry, run.variant.source_map
    is_wide = geometry.warp_size == _LANES and math.prod(geometry.block) > _ASSUMED
    if sources.language != "hip" or not is_wide:
        return
    code = _Code(run)
    for headline, instructions, note in (
        (
            "a ballot of 64 lanes is cut to 32 bits",
            code.cut_ballots(),
            "The votes of lanes 32 to 63 are lost. Keep it in an unsigned long long, and count "
            "it with __popcll or __ffsll.",
        ),
        (
            "these shuffles combine 32 lanes, in a wavefront of 64",
            code.short_trees(),
            "Their greatest distance is 16, so they do not span the wavefront. Start from "
            "warpSize / 2, or give the shuffles a width of 32 if that is meant.",
        ),
        (
            "lanes are numbered modulo 32, in a wavefront of 64",
            code.narrow_numbering(),
            "A shuffle numbers the lanes from 0 to 63, so the upper half may get the lower "
            "half's values. Use warpSize in place of 32, or give the shuffle a width of 32.",
        ),
    ):
        if places := list(dict.fromkeys(sources.locate([each.origin]) for each in instructions)):
            message = headline + "".join(map(sources.quote, sorted(places)))
            yield with_note(Finding(FindingKind.WARP_SIZE, "warning", places, message), note)


class _Code:
    def __init__(self, run: Run) -> None:
        self._all, self._sources = run.launch.program.instructions, run.variant.source_map
        self._definitions = sole_definitions(self._all)
        wide = [each for each in self._all if "subgroup" in each.modifiers]
        self._ballots = [each for each in wide if each.opcode == "vote"]
        self._reaches = {e: self._constant(e.sources[2]) for e in wide if e.opcode == "shfl"}

    def cut_ballots(self) -> list[Instruction]:
        return [each for each in self._ballots if self._is_cut(each.destinations[0])]

    def short_trees(self) -> list[Instruction]:
        distances = {each: at for each, at in self._reaches.items() if at not in (0, _BY_NUMBER)}
        found = set(distances.values())
        return list(distances) if found == {1, 2, 4, 8, 16} else []

    def narrow_numbering(self) -> list[Instruction]:
        """Where the thread's index is taken modulo 32 and never 64, and what numbers lanes."""
        remainders = self._remainders_of_index(_ASSUMED)
        named = [each for each, reach in self._reaches.items() if reach == _BY_NUMBER]
        if not named or self._remainders_of_index(_LANES):
            return []
        return remainders and [*remainders, *named]

    def _remainders_of_index(self, modulus: int) -> list[Instruction]:
        return [
            each
            for each in self._all
            if each.opcode == "and"
            and self._constant(each.sources[1]) == modulus - 1
            and self._sources.own_line(each.origin)
            and self._reads_index(each)
        ]

    def _reads_index(self, reader: Instruction) -> bool:
        """Other arithmetic on it numbers no lanes, as in a hash or inside sinf."""
        origins = backward_slice(self._all, reader.reads(), lambda each: each.opcode in _INDEXING)
        return any(each.name == "%tid.x" for each in origins)

    def _is_cut(self, mask: Register) -> bool:
        readers = [each for each in self._all if mask in each.reads()]
        return bool(readers) and all(map(self._reads_only_low_half, readers))

    def _reads_only_low_half(self, reader: Instruction) -> bool:
        if reader.opcode == "and" and any(type(each) is Immediate for each in reader.sources):
            return False  # it tests certain lanes, on purpose
        if reader.opcode in ("mov", "and") and reader.destinations[0].bits == _LANES:
            return self._is_cut(reader.destinations[0])
        return reader.opcode in ("cvt", "st") and reader.types[0] in (Type.U32, Type.B32, Type.S32)

    def _constant(self, operand: Operand) -> int | None:
        match self._definitions.get(operand, operand) if type(operand) is Register else operand:
            case Immediate(value) | Instruction("mov", sources=(Immediate(value),)):
                return value % 2**32
        return None
