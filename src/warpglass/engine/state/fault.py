"""What stopped a launch."""

from enum import IntEnum

from warpglass.native.structs import I32, I64, Bool, Struct


class FaultKind(IntEnum):
    NONE = 0
    ACCESS = 1
    STACK_OVERFLOW = 2
    BAD_JUMP = 3
    TRAP = 4
    REFUSED = 5
    BAD_BARRIER = 6
    MISSED_BARRIER = 7
    BAD_TRANSFER = 8
    """`Fault.address` is its `Flaw`."""
    ALLOCA_OVERFLOW = 9
    BAD_HANDLE = 20
    """Its `address` is the handle, and its `space` the `Usage` that was wanted."""
    OFF_SURFACE = 21


class Fault(Struct):
    kind: I32
    warp: I32
    lane: I32
    pc: I32
    address: I64
    space: I32
    size: I32
    is_write: Bool
    # The place on a surface, whose handle is the `address`
    x: I64
    y: I64
    z: I64
