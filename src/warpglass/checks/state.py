"""The state of a checked run: the access at hand, the order among threads, and the shadows."""

from typing import Annotated

from warpglass.checks.memory_shadows import (
    Archive,
    BufferShadow,
    Cell,
    Repeat,
    SharedVariable,
)
from warpglass.checks.order.lines import LineTable
from warpglass.checks.problems import Gaps, Report, Site
from warpglass.checks.tables import CheckedFunction, CheckedOp
from warpglass.checks.thread_shadows import (
    BlockShadow,
    MbarrierShadow,
    PendingCopy,
    Pointee,
    Taint,
    ThreadShadow,
    Visit,
    WarpShadow,
    Writer,
)
from warpglass.engine.state import Machine
from warpglass.native.structs import I16, I32, I64, U8, Array, Bool, Inline, Ref, Struct

SYNC_BUCKETS = 2**20
SEEN_LISTS = 2**16


class Access(Struct):
    """The access being checked, whose `lane` and address step through the warp."""

    pc: I32
    site: I32
    lanes: I64
    lane: I32
    space: I32
    address: I64
    host_offset: I64
    """From its address to the host's."""
    size: I32
    is_write: Bool
    is_aligned: Bool
    has_shortfalls: Bool
    undefined_lanes: I64
    """Those that store an undefined value."""
    home: I32
    """The place of the block whose shared memory it uses; otherwise that of its own."""
    agent: I64
    """For asynchronous work, the stamp of the agent that does it."""

    # The block's stamps below these are ordered before it by a barrier
    reads_fenced: I64
    writes_fenced: I64


class Node(Struct):
    """In the happens-before graph: some accesses of one block, and the two nodes before them."""

    block: I32
    first_thread: I32
    lanes: I64
    clock: I32
    """The node covers the accesses of `lanes` before this time."""
    warp_time: I32
    barrier_time: I32
    left: I32
    right: I32
    acquired: I32
    """The part of it that does not rest on reads with no acquire: itself, if that is all."""
    fenced: I32
    """The cached node for all of it once acquired."""
    observer: I32
    """The cached node for the latest read of it with no acquire."""
    cover: I32
    """The cached answer of the last search from this node."""

    # Of a release: its sync variable, and the latest release to the next in that one's bucket
    word: I64
    owner: I32
    next_in_bucket: I32


class Search(Struct):
    """A depth-first search of the graph, which is resumed as long as queries share its root."""

    number: I64
    root: I64
    stack: Array[I32]
    depth: I64
    seen: Array[I64]
    """By a hash of the block: the search's number, and in the low half its latest node there."""
    visits: Array[I32]
    """By node: the number of the latest search that visited it."""
    next_seen: Array[I32]
    """By node: in that search, the next node in its list of `seen`."""


class Checker(Struct):
    machine: Ref[Machine]
    is_screening: Bool
    """Then a mere suspicion counts as a problem, and the first ends the run."""
    turn_end: I64
    """The count of instructions at which a turn ends, if one has begun."""
    ops: Array[CheckedOp]
    functions: Array[CheckedFunction]
    call_pcs: Array[I32]
    call_count: I64
    stack_pointer: I64
    """The offset of its register."""
    warps: Array[WarpShadow]
    blocks: Array[BlockShadow]
    is_lockstep: Bool
    safe_separation: I64
    """Whatever orders the accesses of two threads this far apart orders those of the others too."""

    # Each warp's or block's share of these
    threads: Array[ThreadShadow]
    taints: Array[Taint]
    taints_per_warp: I64
    stacks: Array[I16]
    pointees: Array[Pointee]
    pointees_per_lane: I64
    register_pointees: Array[Pointee]
    no_pointee: Pointee
    copies: Array[PendingCopy]
    shared_cells: Array[Cell]
    cells_per_block: I64
    unwritten_cells: I64
    shared_claims: Array[I64]
    claims_per_block: I64
    writers: Array[Writer]
    follows_products: Bool
    mbarriers: Array[MbarrierShadow]
    mbarriers_per_block: I64
    visits: Array[Visit]
    visits_per_block: I64

    shadows: Array[BufferShadow]
    """By window of the address map."""
    shared_shadow: BufferShadow
    """Of the shared variable being checked."""
    archive: Archive
    touched: LineTable
    heap_extents: Array[U8]
    shared_variables: Array[SharedVariable]
    shared_variable_count: I64
    shared_spacing_bits: I64
    """Negative if they lie as close as on a GPU."""
    barriers_settle_shared: Bool
    """Whether a block's barrier ends all use of its shared memory: no agent or visitor has any."""

    nodes: Array[Node]
    node_count: I64
    node_limit: I64
    search: Search
    acquired_search: Search
    has_fences: Bool
    releases: Array[I32]
    """By bucket, a list of nodes: the latest release to each sync variable."""
    unfenced_sites: Array[I16]
    """By bucket, the site of a volatile store that the last write there did not release."""

    sites: Array[Site]
    origins: Array[I16]
    """The sites that undefined values come from, under numbers small enough for a cell."""
    origin_count: I64
    reports: Array[Report]
    report_count: I64
    problem_count: I64
    access: Access
    repeat: Repeat
    example: Report
    """The details of the next report."""
    addresses: Annotated[Array[I64], Inline(64)]
    zeros: Annotated[Array[I64], Inline(64)]
    """The base of an address that is a constant."""
    shortfalls: Annotated[Array[I64], Inline(64)]
    is_incomplete: Bool
    gaps: Gaps
