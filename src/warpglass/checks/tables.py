"""What the checker knows of a program's instructions and functions, whatever the launch."""

from enum import IntEnum

from warpglass.native.structs import I32, I64, U8, Array, Bool, Struct


class Role(IntEnum):
    """An instruction's kind of check. The engine stops before all but the first two."""

    COMPUTE = 0
    BRANCH = 1
    LOAD = 2
    STORE = 3
    ATOMIC = 4
    COPY = 5
    MBARRIER = 6
    COMMIT = 7
    AWAIT_COPIES = 8
    FENCE = 9
    BARRIER = 10
    SYNC_WARP = 11
    SHUFFLE = 12
    WARP_WIDE = 13
    DIVIDE = 14
    SELECT = 15
    ABSORB = 16
    """A product or a logical operation, whose result one operand can settle alone."""
    ENTER = 17
    HOST = 18
    EXIT = 19
    TEXTURE = 20
    BULK_COPY = 21
    BULK_COMMIT = 22
    BULK_WAIT = 23
    PRODUCT = 24
    PRODUCT_FENCE = 25
    PRODUCT_COMMIT = 26
    PRODUCT_WAIT = 27
    CLUSTER_ARRIVE = 28
    CLUSTER_WAIT = 29


class MbarrierUse(IntEnum):
    INIT = 0
    INVALIDATE = 1
    TEST = 2
    ARRIVE = 3
    EXPECT = 4
    EXPECT_AND_ARRIVE = 5


class Strength(IntEnum):
    """How strongly an access synchronises, from PTX's weak operations to its atomics."""

    PLAIN = 0
    VOLATILE = 1
    POLL = 2
    """A volatile load that a branch depends on."""
    ATOMIC = 3
    COMPARE_AND_SWAP = 4


class Update(IntEnum):
    """Whether a volatile store writes a value that rests on a volatile load of the same place."""

    NONE = 0
    DOUBTFUL = 1
    """By way of a call, or if it beats the old value. Code may repeat that until it holds."""
    CERTAIN = 2


class FenceFlag(IntEnum):
    """The memory whose writes a barrier orders, with the values of OpenCL's flags."""

    SHARED = 1
    GLOBAL = 2
    BOTH = 3


class Shuffle(IntEnum):
    IDX = 0
    UP = 1
    DOWN = 2
    BFLY = 3
    SUBGROUP = 4


class Operand(Struct):
    bits: I32
    """0 for an immediate."""
    taint: I32
    """A register's entry among its warp's taints; otherwise 0, which stays clean."""
    is_pointer: Bool
    """Whether it is a register that has a `Pointee` for each lane."""


class Product(Struct):
    """The operands of a `wgmma`."""

    b: I32
    """The source that holds B's descriptor. If that is the second, the first holds A's."""
    accumulates: I32
    """The source that says whether the accumulators count."""
    transposes_a: I32
    transposes_b: I32
    tiles_across: I32
    tiles_along: I32
    """Of B, across k and along it."""


class CheckedOp(Struct):
    role: U8
    space: U8
    strength: U8
    shuffle: U8
    size: I32
    """An access's bytes, the groups of copies that may stay pending, or a frame's local bytes."""
    may_be_misaligned: Bool
    """As far as the device goes. The shadows still need it to start on a word, or lie in one."""
    elements: I32
    element_size: I32
    destination_count: I32
    source_count: I32
    operands: Array[Operand]
    guard_taint: I32
    members: I32
    """The source that holds the mask of a warp-wide instruction, or -1."""
    unused_lanes: I64
    releases: Bool
    acquires: Bool
    is_block_scoped: Bool
    needs_acquire: Bool
    """A plain read, which a core's own cache may serve."""
    reads_signal: Bool
    """An atomic or volatile read by which a thread may learn what another has done."""
    update: U8
    rests_on_old_value: Bool
    """As `update`, for any store and any load."""
    kind_of_access: U8
    """The same for accesses that the memory model treats alike, and 0 for plain ones."""
    fence_flags: I32
    """The offset of the register that holds an OpenCL barrier's flags, or -1."""
    filler_pc: I32
    """For a masked load with no `other`, the instruction that fills the lanes that it skips."""
    absorbs_true: Bool
    reduces_lanes: Bool
    has_count: Bool
    is_signed: Bool
    copies_struct: Bool
    """A store that may be moving padding."""
    needs_every_byte: Bool
    """A load of a number that is only computed with, so that none of it is padding."""
    keeps_undefined: Bool
    """An atomic whose result depends on the old value."""
    may_cancel: Bool
    """An integer subtraction, as when an exclusive sum is an inclusive one less the input."""
    cancels: Bool
    """One whose operands are taken for the same value, wherever they seem to come from."""
    surely_cancels: Bool
    needs_all_undefined: Bool
    """It may combine an undefined part with a defined one, as building a bit field does."""
    follows_barriers: Bool
    """A conditional branch after the kernel's last barrier, which an early return does not take."""

    mbarrier_use: U8
    reaches_cluster: Bool
    """Its shared address may name another block."""
    orders_proxies: Bool
    awaits_only_reads: Bool
    is_synchronous: Bool
    """A bulk copy that has ended when the next instruction starts."""
    only_moves: Bool
    stores_tiles: Bool
    transposes: Bool
    product: Product

    # The local variable that its address is derived from, if it is known
    variable_offset: I32
    """In a device function, it counts from the stack pointer."""
    variable_size: I32
    needs_pointee: Bool
    """If not, and it uses the stack, only its base's `Pointee` can give it bounds."""

    writes_pointer: Bool
    hands_on_pointer: Bool
    """Its result points where a source does."""
    # Or the local variable that its result points into, if that is known
    pointee_offset: I32
    pointee_size: I32

    wide_base: I32
    """The offset of the register that holds its base as 64-bit arithmetic gives it, or -1."""
    is_users: Bool
    function: I32
    site: I32


class CheckedFunction(Struct):
    call_site_register: I32
    """The offset of the register that holds the caller's call site; -1 in the kernel."""
    unwritten: Array[I32]
    """The taints of the registers that it may read before writing."""
    unwritten_count: I32
    first_unwritten: I32
    """The index of the first of those registers in `Instrumentation.unwritten`."""
