"""The records of a timed run that tie the units together."""

from typing import Annotated

from warpglass.counters.coalescer import Request
from warpglass.counters.tally import Tally, Work
from warpglass.engine.state import Machine
from warpglass.native.compiled import compiled
from warpglass.native.fifo import Fifo
from warpglass.native.structs import F64, I32, I64, U8, Array, Bool, Inline, Ref, Struct
from warpglass.timing.access_log import AccessLog
from warpglass.timing.async_work import TRACKED_PHASES, Groups
from warpglass.timing.backlog import Backlog
from warpglass.timing.cluster_links import ClusterLink
from warpglass.timing.event_edits import EventEdits
from warpglass.timing.instruction_cache import InstructionCache
from warpglass.timing.l2 import L2
from warpglass.timing.load_store import LoadStoreUnit
from warpglass.timing.queueing import Server, Slots
from warpglass.timing.recorder import Recorder
from warpglass.timing.reorder_buffer import ReorderBuffer
from warpglass.timing.rest_of_chip import RestOfChip
from warpglass.timing.scheduler import Scheduler
from warpglass.timing.scoreboard import Dependences, Entry
from warpglass.timing.stalls import Charges
from warpglass.timing.texture_unit import TextureUnit
from warpglass.timing.workers import Gap, Workers

WINDOW_CYCLES = 32
"""Each core runs this far before the next has its turn, which keeps its state in the host's
caches. It is short beside the time that anything takes to get from one core to another."""


class TimedStep(Struct):
    pipe_cycles: F64
    wait: I32
    """Until the next step can issue."""
    pipe: I32


class TimedOp(Struct):
    """What an instruction costs on this device."""

    dependences: Dependences
    awaited: Dependences
    """The results that it waits for, with those of the instructions that are co-issued with it."""
    issue_cycles: I32
    warp_cycles: I32
    """The least time until its warp's next instruction, if that is longer."""
    issue_share: F64
    """Its share of the scheduler's time, which may go to several instructions at once."""
    pipe_cycles: F64
    """How long each step keeps its pipe from the next."""
    latency: I32
    steps: I32
    step_latency: I32
    code_line: I32
    """Of the instruction cache. Without one, all are in line 0."""
    lead_in_count: I32
    lead_in: Array[TimedStep]
    """Its first steps, where they differ from its last."""
    pipe: U8
    """The port that it goes through."""
    result_stall: U8
    clause: U8
    is_co_issued: Bool
    """It issues with the instruction before it."""
    is_deferred: Bool
    is_serializing: Bool
    """It enters a window only once that is empty."""
    is_sleep: Bool
    is_fence: Bool
    is_constant_load: Bool
    """On a path of its own, which each pass holds for `pipe_cycles`."""
    is_swap_loop: Bool
    """In shared memory, that is what this atomic becomes."""
    skips_l1: Bool
    meets_other_blocks: Bool
    """Its place among their instructions matters, as that of an atomic on a buffer does."""
    role: U8
    """In asynchronous work."""
    groups: Groups


class TimedWarp(Struct):
    """What every issue needs comes last, beside the start of the backlog."""

    number: I32
    core: I32
    scheduler: I32
    turn: I64
    """Its block's place in the order of dispatch."""
    swapped_in_at: I64
    execute_queue: Slots
    execute_free_at: F64
    sleep_cycles: I64
    stores_done_at: F64

    scoreboard: Array[Entry]
    weight: I64
    """How many warps it counts as: more than one in a sample."""
    accounted_until: I64
    ready_at: I64
    slot: I32
    pc: I32
    """The pc of its next instruction."""
    last_pc: I32
    steps_done: I32
    code_line: I32
    """The last that it fetched."""
    is_parked: Bool
    """It has no next instruction until something else happens, such as a barrier opening."""
    awaits_answer: Bool
    """When its next instruction is ready depends on its core's outbox."""
    is_watched: Bool
    """The recorder wants its states."""
    backlog: Backlog


class TimedBlock(Struct):
    turn: I64
    running_warps: I64
    started_at: I64
    ends_at: I64
    regroupings: I64
    phases: Annotated[Array[Entry], Inline(TRACKED_PHASES)]
    """When the copies that each mbarrier phase waits for land."""


class BulkUnit(Struct):
    turns: Server
    line_cycles: F64
    latency: F64
    last_sent: F64
    """When the latest line that it has accepted passes the core's port."""
    request: Request


class Core(Struct):
    schedulers: Array[Scheduler]
    """The next core's follow them."""
    next_turn: I64
    vacated: Fifo
    refilled: Fifo
    """Places whose blocks have ended, and those that have a new one which has yet to start."""
    first_in_line: I64
    """Schedulers take turns at being first to the queues that they share."""
    instruction_cache: InstructionCache
    load_store: LoadStoreUnit
    texture_unit: TextureUnit
    bulk_unit: BulkUnit
    cluster_link: ClusterLink
    launcher: Server
    """Sets up warps."""
    runnable: Fifo
    """Warps that wait for a hardware thread."""
    gap: Gap


class BlockRecord(Struct):
    core: I64
    start: I64
    end: I64


class Dispatcher(Struct):
    line: Server
    handed_out: I64


class Gpu(Struct):
    """Each worker has one. They share the cores, and what the `Ref`s but the first lead to."""

    machine: Ref[Machine]
    tally: Tally
    ops: Array[TimedOp]
    charges: Array[Charges]
    warps: Array[TimedWarp]
    blocks: Array[TimedBlock]
    cores: Array[Core]
    l2: Ref[L2]
    dispatcher: Ref[Dispatcher]
    recorder: Ref[Recorder]
    access_log: Ref[AccessLog]
    workers: Ref[Workers]
    worker_count: I64
    worker: I64
    """This one's number."""
    edits: EventEdits
    warp_loads: Array[I64]
    """The instructions run, by a warp's place in its block."""

    work: Array[Work]
    requests: Array[Request]
    """These two are of the last advance."""

    # Each warp's share of these, by its number
    backlog_work: Array[Work]
    work_per_warp: I64
    backlog_requests: Array[Request]
    requests_per_warp: I64
    scoreboards: Array[Entry]
    entries_per_warp: I64

    is_large: Bool
    """For the host's caches, so that prefetching pays."""
    core_count: I64
    """How many cores get a block."""
    schedulers_per_core: I64
    issue_cycles: I64
    branch_cycles: I64
    barrier_cycles: I64
    fence_cycles: I64
    block_start_cycles: I64
    warp_start_cycles: F64
    dispatch_cycles: F64
    refills_between_windows: Bool
    """A block takes longer than a window to start, and none waits for one on another core."""
    pools_fp64: Bool
    issue_width: I64
    is_superscalar: Bool
    loads_return_in_order: Bool
    ends_after_stores: Bool
    conflict_cycles: I64
    """How long each extra pass of the banks holds the scheduler."""
    regroup_cycles: I64
    clause_switch_cycles: I64
    swaps_warps: Bool
    context_switch_cycles: I64
    time_slice_cycles: I64
    execute_queue_depth: I64
    execute_queues: Array[F64]
    reorder_window: I64
    reorder_buffers: Array[ReorderBuffer]
    buffers_per_scheduler: I64

    launched_at: I64
    now: I64
    first_core: I64
    first_position: I64
    own_positions: Array[I64]
    """These three are of the window that starts now."""
    block_records: Array[BlockRecord]
    retired_blocks: I64
    issues: I64
    """It rises more evenly with the host's work than the engine's count, which runs ahead."""
    warp_cycles: I64
    rest_of_chip: Ref[RestOfChip]
    """Only in a sample."""


@compiled
def core_at(gpu: Gpu, position: int) -> Core:
    """In the order of the current window."""
    number = gpu.first_core + position - gpu.first_position
    return gpu.cores[number if number < gpu.core_count else number - gpu.core_count]
