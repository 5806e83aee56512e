"""The records of a running launch, shared by Python, compiled functions and handlers."""

from enum import IntEnum
from typing import Annotated

from warpglass.engine.transfers import Transfer
from warpglass.native.fifo import Fifo
from warpglass.native.structs import F64, I32, I64, U8, Array, Bool, Inline, Ref, Struct

NO_GUARD = NO_JOIN = NO_PHASE = NO_BARRIER = -1
BARRIERS_PER_BLOCK = 16
WARPGROUP_THREADS = 128
ALL_BARRIERS = BARRIERS_PER_BLOCK + 1024 // WARPGROUP_THREADS
"""After those that code can name, each warpgroup has one at which it awaits its products."""

EVENTS_PER_ADVANCE = 64
LONG_ACCESSES_PER_ADVANCE = 12
"""The most accesses through the caches in one `advance`. Each can yield a request per lane."""

MEMOS, MEMO_BYTES = 512, 5248
"""One for each register of a thread, as A and as B, with room for the largest decoded tile."""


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


class Wait(IntEnum):
    """What holds up a path, or a whole warp."""

    FINISHED = 0
    NOTHING = 1
    BARRIER = 2
    ARRIVAL = 3
    """At `bar.arrive`: it waits only for the rest of its warp, and then passes the barrier."""
    LANES = 4
    HOST = 5
    REGROUP = 6
    CLUSTER = 7


class Path(Struct):
    """Some lanes of a warp at one place in the program: an entry of the reconvergence stack."""

    mask: I64
    pc: I32
    depth: I32
    """The call depth, so that a recursive function's join is not mistaken for its caller's."""
    join: I32
    join_depth: I32
    polls: I32
    wait: I32
    awaited: I64


class Warp(Struct):
    registers: I64
    shared_memory: I64
    local_memory: I64
    """The stack of the block's thread 0. A lane finds its own by its thread number."""
    paths: Array[Path]
    path_count: I32
    current: I32
    live: I64
    """The lanes that have not exited."""
    given_lanes: I64
    """The lanes that its block's last regrouping filled."""
    wait: I32
    waited_for: I32
    """What it was waiting for when it was last woken."""
    number: I32
    """Its index in `Machine.warps`."""
    block: I32
    """Its block's place: an index in `Machine.blocks`."""
    barrier: I32
    votes: I32
    """True predicates at the last barrier that it left, out of `voters`."""
    voters: I32
    cluster_arrivals: I64
    """The lanes that have arrived at the cluster's barrier since it last opened."""
    awaited_mbarrier: I64
    """The host address of the one whose test it has just failed, or 0."""
    spin_changes: I64
    spin_count: I64
    spin_fingerprint: I64
    quiet_instructions: I64
    is_repeating: Bool
    """It goes round in circles without polling, so its loops are taken to poll."""
    is_stuck: Bool


class Barrier(Struct):
    arrived_warps: I32
    expected_threads: I32
    """0 for every thread that has not exited."""
    votes: I32
    voters: I32


class Group(Struct):
    """Threads of a block at one place in the program: an entry of the block's own stack."""

    pc: I32
    depth: I32
    join: I32
    join_depth: I32
    parent: I32
    may_compact: Bool


class RegroupedThread(Struct):
    """Where one thread is, among its block's lanes and in its block's stack."""

    position: I32
    dense_position: I32
    group: I32
    pc: I32
    depth: I32
    has_missed_barrier: Bool


class Column(Struct):
    """At most 64 bits of one place in the register file, as each lane has them."""

    first_bit: I64
    stride: I64
    mask: I64


class Block(Struct):
    """A place for a resident block."""

    number: I64
    """The block's linear index in the grid."""
    x: I32
    y: I32
    z: I32
    rank: I32
    """In its cluster."""
    core: I32
    live_warps: I32
    awaited_barriers: I32
    """A bit for each barrier at which a warp has arrived."""
    barriers: Annotated[Array[Barrier], Inline(ALL_BARRIERS)]

    # The cluster's barrier, in the block of rank 0
    has_cluster_arrivals: Bool
    cluster_phases: I64
    """How often it has opened."""

    # Where threads are regrouped
    threads: Array[RegroupedThread]
    groups: Array[Group]
    group_count: I32
    resting_warps: I32
    branch: I32
    """The pc of the branch at which its warps wait, or -1 if they wait at a join."""
    branch_depth: I32
    regroupings: I64
    """How often threads have moved in this place."""


class Region(Struct):
    """The buffer at the start of one window of the address map."""

    host_address: I64
    size: I64
    writable_size: I64
    was_read: Bool
    was_written: Bool
    """By an instruction, since the driver last looked."""


class SavedPage(Struct):
    host_address: I64
    size: I64


class UndoLog(Struct):
    count: I64
    """Of its `pages`. It comes first, so that the record's address serves to add to it."""
    is_on: Bool
    is_rolled_back: Bool
    regions: Array[Region]
    """The buffers that it covers, by window."""
    first_pages: Array[I64]
    """By window: the number of its buffer's first page."""
    savers: Array[I64]
    """By page: how many host threads have come to save it. Negative once it is saved."""
    pages: Array[SavedPage]
    contents: Array[U8]


class Event(Struct):
    """One executed warp instruction."""

    pc: I32
    row: I32
    """For an access, where its lanes' addresses start in `Machine.trace.addresses`."""
    active: I64
    lanes: I64
    """The active lanes whose guard held, less any whose bad access was skipped."""


class Grid(Struct):
    """Which blocks the launch runs, and how many have started and finished."""

    width: I64
    height: I64
    cluster_width: I64
    cluster_height: I64
    cluster_depth: I64
    cluster_size: I64
    threads_per_block: I64
    block_count: I64
    is_sample: Bool
    sampled_blocks: Array[I64]
    """A sample runs only these, by their order of starting, and `block_count` counts them."""
    places: I64
    """How many blocks can be resident at once. A cluster takes consecutive ones."""
    started_blocks: I64
    finished_blocks: I64


class Storage(Struct):
    """The host address of each kind of storage, with the share of a warp, block or thread."""

    paths: Array[Path]
    paths_per_warp: I64
    register_memory: I64
    register_bytes: I64
    initial_registers: I64
    initial_register_bytes: I64
    shared_memory: I64
    shared_bytes: I64
    mapped_blocks: I64
    """How many blocks a shared address can name: none, unless the program uses `mapa`."""
    local_memory: I64
    stack_bytes: I64


class Regrouping(Struct):
    """Settings and storage for a device that compacts divergent threads into fewer warps."""

    is_on: Bool
    keeps_home_lanes: Bool
    threads: Array[RegroupedThread]
    groups: Array[Group]
    columns: Array[Column]
    column_count: I64
    lane_counts: Array[I64]


class BlockQueue(Struct):
    """The blocks of a parallel run that no worker has claimed yet."""

    next: I64
    end: I64
    workers: I64


class Worker(Struct):
    """One host thread's part in a parallel run. Its `Grid` counts only the blocks it claimed."""

    is_parallel: Bool
    queue: Ref[BlockQueue]
    first_place: I64
    skipped_blocks: I64
    """Those that other workers claimed before this one's latest."""


class Progress(Struct):
    instructions: I64
    pause_at: I64
    """A run returns to Python once `instructions` has reached this."""
    changes: I64
    """Counts whatever could end another warp's wait: stores, barriers, exits, the clock."""
    spins: I64
    """How often a warp has given way in a loop that polls."""


class Timer(Struct):
    """What `clock()` and `%globaltimer` read."""

    cycles: I64
    nanoseconds_per_cycle: F64


class Round(Struct):
    """The round robin in which warps take turns when nothing times them."""

    places: I64
    """How many of the places for blocks are in use so far."""
    place: I64
    warp: I64
    """Whose turn is next: one of those places, and a warp of its block."""
    progress_at_start: I64
    """Instructions plus changes when the round began."""
    last_block_started: I64
    """After how many instructions."""
    is_slow: Bool
    """Some warp has used a whole turn without finishing or waiting."""


class HostCalls(Struct):
    """The warps that wait for Python to serve a printf, malloc or the like."""

    warps: Array[I32]
    count: I64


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


class Trace(Struct):
    """What the last `advance` did, for the timing model or the checker."""

    is_on: Bool
    is_cleared: Bool
    """Whether the next `advance` may begin with an ordered instruction."""
    events: Array[Event]
    event_count: I64
    addresses: Array[I64]
    next_row: I64
    long_accesses: I64
    skipped_lanes: I64
    """Of the running instruction, those whose bad access was skipped."""
    transfers: Array[Transfer]
    transfer_count: I64
    """Those of the first event, if that is a bulk copy."""
    woken: Fifo
    """The warps that have stopped waiting since the trace's reader last looked."""


class Skipping(Struct):
    """Whether bad accesses are skipped instead of faulting, and how many each op has skipped."""

    is_on: Bool
    counts: Array[I64]


class Machine(Struct):
    """The whole state of one launch. Timing, checks and the debugger hold a `Ref` to it."""

    ops: Array[Op]
    operands: Array[I64]
    fused_kernel: Ref[FusedKernel]
    regions: Array[Region]
    warps: Array[Warp]
    blocks: Array[Block]
    warp_size: I64
    warps_per_block: I64
    has_independent_threads: Bool
    memos: Array[U8]
    """Room for `instructions.memos`, if the program needs it. Each host thread has its own."""
    copier: I64
    """The code of `bulk_copying.perform`, if the program needs it."""

    progress: Progress
    sync: Sync
    trace: Trace
    grid: Grid
    storage: Storage
    round: Round
    worker: Worker
    timer: Timer
    host_calls: HostCalls
    regrouping: Regrouping
    skipping: Skipping
    undo_log: Ref[UndoLog]
    """The workers of a parallel run share it."""
    fault: Fault
