"""Instructions as the engine runs them, and what their handlers answer."""

from enum import IntEnum

from warpglass.native.structs import I32, I64, U8, Bool, Struct

NO_GUARD = NO_JOIN = -1


class OpKind(IntEnum):
    COMPUTE = 0
    """A handler does all the work."""
    BRANCH = 1
    """A branch or call with one target."""
    JUMP = 2
    """A branch, call or return to a target that each lane looks up in a table."""
    EXIT = 3
    HOST = 4
    """A call that Python serves, such as printf."""
    REFUSED = 5
    """An instruction that the device lacks."""


class Op(Struct):
    """An instruction, ready to run."""

    handler: I64
    fused: I64
    """The function of the segment that starts here, once it is compiled."""
    pc: I32
    segment_length: I32
    runs_left: I32
    """How many more times the segment must run before it is worth compiling."""
    operands: I32
    """Where its operands start in `Machine.operands`."""
    guard: I32
    """The predicate's offset in the register file."""
    guard_flip: I64
    """All ones to negate the guard."""
    target: I32
    """A branch's destination, or the length of a jump's table."""
    join: I32
    """Where lanes that part here meet again."""
    depth_change: I32
    kind: U8
    is_ordered: Bool
    """Its effect depends on when it runs, so a timed run may not run ahead into it."""
    is_poll: Bool
    """It reads what another thread may be about to change."""
    address_rows: U8
    """How many rows of `Machine.trace.addresses` its handler fills."""
    is_long_access: Bool
    may_write_global: Bool
    has_base_register: Bool
    store_operand: I32
    """Where in `Machine.operands` the address is that it may write to."""
    is_plain_turn: Bool
    """An exit, or a branch within its function that concerns only its own warp."""
    regroups: Bool
    """A branch at which the whole block meets."""
    may_compact: Bool
    """Until its join, threads can run in any warp."""


class FusedKernel(Struct):
    """A whole kernel as one function, which runs block after block."""

    code: I64
    """0 until it is compiled."""
    most_instructions: I64
    """That a warp can run."""
    unfused_warps: I64
    """How many have started without it."""


class Outcome(IntEnum):
    """What a handler returns."""

    DONE = 0
    FAULTED = 1
    AWAITS_LANES = 2
    """The lanes in `Machine.sync.awaited` must come first."""
    AWAITS_CLUSTER = 3
    """As with the lanes, it has not run yet, and tries again once the others have arrived."""
    ARRIVES_IN_CLUSTER = 4
    AWAITS_BARRIER = 5
    """`Machine.sync.awaited` is the barrier's number."""
    PASSES_BARRIER = 6


class Sync(Struct):
    """What `advance` and the handler of a barrier or warp-wide instruction tell each other."""

    absent: I64
    """Live lanes outside the running path, for which a warp-wide instruction would wait."""
    partners: I64
    """Lanes on other paths that take part in the running warp-wide instruction."""
    awaited: I64
    """A mask of lanes or a barrier's number, as the handler's `Outcome` says."""
    other_groups: I64
    """Lanes of a path that must wait, whose mask is not that of its first lane."""
    barrier_threads: I64
    barrier_votes: I64
