"""The problems that a checked run meets, the sites where it does, and what it could not check."""

from enum import IntEnum

from warpglass.native.structs import I16, I32, I64, Bool, Struct

SITE_CAPACITY = 2**15
REPORT_CAPACITY = 2**13
ORIGIN_CAPACITY = 2**11
"""As many origins as a cell has bits for."""


class Distance(IntEnum):
    """How far apart the two threads of a race are."""

    SAME_WARP = 0
    SAME_BLOCK = 1
    OTHER_BLOCK = 2


class Site(Struct):
    """An instruction as the user knows it: one in a library has a site per call to it."""

    pc: I32
    """Negative for a register that was never written: -1 less its number."""
    users_pc: I32
    is_used: Bool
    origin: I16
    """Its entry among `Checker.origins`, once a value from it has been stored undefined."""


class Problem(IntEnum):
    RACE = 1
    SAME_VALUE_RACE = 2
    BAD_ADDRESS = 3
    UNDEFINED_STORE = 4
    UNDEFINED_ADDRESS = 5
    UNDEFINED_BRANCH = 6
    UNDEFINED_UPDATE = 20
    UNDEFINED_PRINT = 21
    DIFFERENT_BARRIERS = 7
    SKIPPED = 8
    """Threads went on without a barrier or warp-wide instruction, unless they left before it."""
    OUTSIDE_OWN_MASK = 9
    DIVISION_BY_ZERO = 10
    DIVISION_OVERFLOW = 11
    INDEX_OVERFLOW = 12
    MISSING_ACQUIRE = 13
    NARROW_SCOPE = 14
    LOST_UPDATE = 15
    MISSING_RELEASE = 16
    """Volatile data was written with no fence before a flag, which the reader has waited for."""
    MISSING_RELEASE_TO_ATOMIC = 17
    """The same before an atomic, which may have another purpose than to hand the data over."""
    MISSING_FENCE_FLAG = 18
    DOUBTFUL_UPDATE = 19
    MISSING_PROXY_FENCE = 22
    MISSING_PRODUCT_FENCE = 23
    UNAWAITED_PRODUCT = 24
    UNAWAITED_LOAD = 25
    UNAWAITED_SEND = 26
    """A copy that another block has started."""
    UNAWAITED_STORE = 27
    WRONG_BYTE_COUNT = 28
    """`Report.shortfall` is the bytes that are still expected."""
    UNREADY_MBARRIER = 29
    EARLY_VISIT = 30
    LATE_VISIT = 31
    INCOMPLETE_WARPGROUP = 40
    """`Report.other_thread` is the first of a warp that has not run each `wgmma` in all lanes."""
    TOLERATED_MISALIGNMENT = 41


class Report(Struct):
    """One problem at one pair of sites: how often, and an example."""

    problem: I32
    site: I32
    other_site: I32
    count: I64
    order: I64
    block: I64
    thread: I32
    other_block: I64
    other_thread: I32
    distance: I32
    space: I32
    address: I64
    shortfall: I64
    """How much higher the address would be if no index had overflowed."""
    is_write: Bool
    pointee_site: I32
    """That of the `Pointee` whose bounds an access has left, or 0."""


class Gaps(Struct):
    """Each field is named after a `Gap`, and says whether the run has met it."""

    busy_words: Bool
    long_block: Bool
    unset_difference: Bool
    local_bounds: Bool
