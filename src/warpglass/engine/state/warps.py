"""Resident warps and blocks: where their lanes are, and what they wait for."""

from enum import IntEnum
from typing import Annotated

from warpglass.native.structs import I32, I64, Array, Bool, Inline, Struct

NO_PHASE = NO_BARRIER = -1
BARRIERS_PER_BLOCK = 16
WARPGROUP_THREADS = 128
ALL_BARRIERS = BARRIERS_PER_BLOCK + 1024 // WARPGROUP_THREADS
"""After those that code can name, each warpgroup has one at which it awaits its products."""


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


class Regrouping(Struct):
    """Settings and storage for a device that compacts divergent threads into fewer warps."""

    is_on: Bool
    keeps_home_lanes: Bool
    threads: Array[RegroupedThread]
    groups: Array[Group]
    columns: Array[Column]
    column_count: I64
    lane_counts: Array[I64]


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
