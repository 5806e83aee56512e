"""What an instruction does besides computing its destinations from its sources."""

from warpglass.ir.fragments import TILE_LINE_BYTES, TILE_LINES, tile_count
from warpglass.ir.instructions import Instruction, Special, vector_length

CLOCKS = ("%clock", "%clock_hi", "%clock64", "%globaltimer", "%globaltimer_lo", "%globaltimer_hi")

_PURE = frozenset(
    "mov cvt cvta add sub addc subc mul mad madc mul24 mad24 fma div rem neg abs min max sad "
    "dp2a dp4a and or xor not cnot lop3 shl shr shf bfe bfi bfind bmsk brev clz popc prmt fns "
    "szext set setp selp slct testp copysign rcp sqrt rsqrt ex2 lg2 sin cos tanh isspacep".split()
)
COMMUTING = ("add", "min", "max", "and", "or", "xor")
"""Atomic operations on integers that leave the same value in any order."""
LOADS = frozenset({"ld", "ldmatrix", "reload"})
STORES = frozenset({"st", "stmatrix", "spill"})
_TILE_ACCESSES = ("ldmatrix", "stmatrix")
MBARRIER_ACCESSES = frozenset({"mbarrier", "cp.async.mbarrier"})
_ACCESSES = LOADS | STORES | MBARRIER_ACCESSES | {"atom", "red", "cp"}
_WARP_WIDE = frozenset(
    "shfl vote match redux activemask elect mma ldmatrix stmatrix movmatrix".split()
)
_SYNCHRONIZING = frozenset({"volatile", "relaxed", "acquire", "release", "cv"})
_ALWAYS_ORDERED = MBARRIER_ACCESSES | {"atom", "red", "bar", "nanosleep", "host"}


def is_pure(instruction: Instruction) -> bool:
    """It does nothing else, in one lane at a time, so it may be moved or dropped."""
    return instruction.opcode in _PURE and not _reads_clock(instruction)


def is_access(instruction: Instruction) -> bool:
    """It touches memory at one address per lane."""
    return instruction.opcode in _ACCESSES


def access_size(access: Instruction) -> int:
    """The bytes at each lane's address."""
    if access.opcode in _TILE_ACCESSES:
        return TILE_LINE_BYTES
    return access.types[0].bytes * vector_length(access.modifiers)


def unused_lanes(access: Instruction) -> int:
    """A mask of those whose addresses it ignores."""
    return -1 << TILE_LINES * tile_count(access.modifiers) if access.opcode in _TILE_ACCESSES else 0


def address_rows(instruction: Instruction) -> int:
    """A copy also leaves a row of destinations, and an mbarrier operation a row of phases."""
    has_second = instruction.opcode == "cp" or instruction.opcode in MBARRIER_ACCESSES
    return is_access(instruction) + has_second


def is_warp_wide(instruction: Instruction) -> bool:
    """It involves the other lanes of CUDA's warp of 32."""
    return instruction.opcode in _WARP_WIDE or "warp" in instruction.modifiers


def needs_own_warp(instruction: Instruction) -> bool:
    """Barriers count warps, and timing tracks copies by warp."""
    return is_warp_wide(instruction) or instruction.opcode.startswith(("bar", "cp"))


def is_ordered(instruction: Instruction) -> bool:
    """Other threads may rely on when it happens, or it on when they act."""
    return _synchronizes(instruction) or _reads_clock(instruction)


def is_poll(instruction: Instruction) -> bool:
    """A loop around it could be waiting for another thread."""
    is_pause = instruction.opcode in ("membar", "fence", "nanosleep")
    return is_pause or (_synchronizes(instruction) and any(instruction.writes()))


def _synchronizes(instruction: Instruction) -> bool:
    return instruction.opcode in _ALWAYS_ORDERED or (
        is_access(instruction) and not _SYNCHRONIZING.isdisjoint(instruction.modifiers)
    )


def _reads_clock(instruction: Instruction) -> bool:
    return any(isinstance(each, Special) and each.name in CLOCKS for each in instruction.sources)
