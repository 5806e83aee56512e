"""A whole launch: its blocks, its storage, and how far it has come."""

from warpglass.engine.state.fault import Fault
from warpglass.engine.state.ops import FusedKernel, Op, Sync
from warpglass.engine.state.regions import Region, UndoLog
from warpglass.engine.state.trace import Trace
from warpglass.engine.state.warps import Block, Path, Regrouping, Warp
from warpglass.native.structs import F64, I32, I64, U8, Array, Bool, Ref, Struct

MEMOS, MEMO_BYTES = 512, 5248
"""One for each register of a thread, as A and as B, with room for the largest decoded tile."""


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
    allows_misalignment: Bool
    """In a plain load or store."""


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
