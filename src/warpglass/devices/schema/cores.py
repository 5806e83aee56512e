"""The keys that describe the chip and how its cores execute."""

from typing import Annotated, Literal

from msgspec import Meta

from warpglass.devices.schema.quantities import (
    Count,
    Cycles,
    Delay,
    Rate,
    Section,
    Size,
    Steps,
)


class Chip(Section, frozen=True, kw_only=True):
    cores: Annotated[int, Meta(ge=1, le=4096)]
    clock_mhz: Rate
    base_clock_mhz: Annotated[float, Meta(ge=0, le=1e9)] = 0.0
    """The clock that the maker guarantees, and at which Nsight Compute measures; 0 if unknown."""
    compute_capability: Size
    """As in sm_80, without the dot. Below 75 the kernel is compiled for 75."""
    launch_cycles: Delay
    """From the start of a launch to the dispatch of its first block."""
    dispatch_cycles: Annotated[float, Meta(ge=0, le=1e6)]
    """Between two blocks handed out by the chip's one dispatcher."""
    graph_launch_fraction: Annotated[float, Meta(ge=0, le=1)] = 1.0
    """The part of `launch_cycles` that a graph's node takes."""
    concurrent_kernels: Annotated[int, Meta(ge=1, le=65536)] = 1
    """Launches, of different streams, that can be on the chip at once."""


class Core(Section, frozen=True, kw_only=True):
    warp_size: Literal[1, 2, 4, 8, 16, 32, 64]
    schedulers: Annotated[int, Meta(ge=1, le=64)]
    """Each owns an equal share of the core's warps (at most 64) and of every pipe."""
    scheduling: Literal["round-robin", "greedy-then-oldest"]
    issue_cycles: Cycles
    """Between two turns of one scheduler."""
    issue_width: Annotated[int, Meta(ge=1, le=16)] = 1
    """Instructions in one turn, each to a port that has room."""
    superscalar: bool = False
    """Whether one warp may issue several of them."""
    warp_issue_cycles: Delay = 0
    """The least time between two instructions of one warp, if longer than a turn."""
    dependences: Literal["scoreboard", "counters"] = "scoreboard"
    """With counters, waiting for one load means waiting for all earlier ones of its kind."""
    divergence: Literal["stack", "independent", "regroup-in-lane", "regroup-freely"]
    regroup_cycles: Delay = 8
    """From the last warp's arrival at a branch or join to the regrouped warps' start."""
    branch_cycles: Delay
    """From a taken branch to the warp's next instruction, besides `untaken_branch_cycles`."""
    untaken_branch_cycles: Delay = 0
    """From any branch, or a point where lanes meet, to the warp's next instruction. A
    taken branch adds `branch_cycles` to it."""
    guard_cycles: Delay = 0
    """What a predicate's latency grows by, where it guards an instruction or a branch."""
    barrier_cycles: Delay
    """From the last arrival at a barrier to the next instruction."""
    block_start_cycles: Delay
    """From a block's dispatch to its first instruction."""
    warp_start_cycles: Annotated[float, Meta(ge=0, le=1e6)] = 0.0
    """A core sets up its warps one after another, each in this time."""
    instruction_cache_kib: Annotated[int, Meta(ge=0, le=4096)] = 0
    """Of 16-byte instructions. With 0, fetching takes no time."""
    prefetch_bytes: Annotated[int, Meta(ge=0, le=65536)] = 0
    """How far that cache reads ahead of a warp."""
    preloaded_kib: Annotated[int, Meta(ge=0, le=4096)] = 0
    """Of a kernel's code, that its launch brings into that cache."""
    ends_after_stores: bool = False
    """Whether a warp keeps its slot until its stores have been acknowledged."""
    hardware_threads: Annotated[int, Meta(ge=0, le=4096)] = 0
    """If not 0, only this many of a core's warps run at a time, and software swaps them."""
    context_switch_cycles: Delay = 20
    time_slice_cycles: Cycles = 100_000
    decoupled: bool = False
    """Whether addresses, loads and branches run ahead of the rest, as a stream of their own."""
    execute_queue_depth: Annotated[int, Meta(ge=1, le=1024)] = 64
    """How many instructions the other stream can fall behind."""
    reorder_window: Annotated[int, Meta(ge=0, le=1024)] = 0
    """If not 0, so many instructions can wait to start out of order, shared out among a
    scheduler's warps."""

    @property
    def regroups(self) -> bool:
        return self.divergence in ("regroup-in-lane", "regroup-freely")


class Limits(Section, frozen=True, kw_only=True):
    warps_per_core: Count
    blocks_per_core: Annotated[int, Meta(ge=1, le=4096)]
    barriers_per_core: Annotated[int, Meta(ge=1, le=4096)] = 4096
    """Each block of more than one warp needs one."""
    threads_per_block: Annotated[int, Meta(ge=1, le=1024)]
    block_shape: tuple[Count, Count, Count]
    grid_shape: tuple[Count, Count, Count]
    constant_bytes: Size
    printf_bytes: Count = 1 << 20
    """Of text, in one launch."""


class Registers(Section, frozen=True, kw_only=True):
    per_core: Count
    per_block: Count
    per_thread: Count
    allocation: Literal["warp", "block"]
    """What a rounded-up share of the register file is given to."""
    allocation_unit: Count
    warp_granularity: Count
    """By warp: the file is split into this many parts. By block: warps are rounded up to it."""
    counted_by: Literal["assembler", "liveness"] = "assembler"
    """NVIDIA's assembler means something only for its own cards, from capability 75 on."""
    llvm_processor: Annotated[str, Meta(pattern=r"^\w*$")] = ""
    """Its name in LLVM's AMD back end, which then counts the registers of OpenCL kernels."""


class Pipe(Section, frozen=True, kw_only=True):
    lanes: Rate
    """Results per cycle per core."""
    latency_cycles: Cycles
    port: Literal["own", "fp32", "integer"] = "own"
    """Pipes on one port are the same hardware, and take turns."""


class TensorSums(Section, frozen=True, kw_only=True):
    """How a tensor core adds products of narrow floats, which decides a result's last bits."""

    terms: Literal[4, 8, 16] = 8
    """Products of 16-bit floats that are added at once, with one rounding. Of tf32, half."""
    fraction_bits: Annotated[int, Meta(ge=23, le=25)] = 24
    """What each term keeps below the largest exponent among them."""
    fp8_terms: Literal[16, 32] = 16
    fp8_fraction_bits: Annotated[int, Meta(ge=10, le=25)] = 13
    widens_fp8: bool = False
    """Whether `mma` converts 8-bit floats to f16, so that only `wgmma` takes them as they are."""


class Pipes(Section, frozen=True, kw_only=True):
    fp32: Pipe
    integer: Pipe
    fp16: Pipe
    """A lane works on a packed pair."""
    fp64: Pipe
    special: Pipe
    """Reciprocals, roots, transcendentals, conversions and bit counts."""
    tensor: Pipe
    """A lane is one f16 multiply-add into an f32 sum."""
    tensor_clock_mhz: Annotated[float, Meta(ge=0, le=1e9)] = 0.0
    """If not 0, the highest clock that the chip keeps up while its tensor pipes work."""
    tensor_speedup: Rate = 1.0
    """How many times faster the tensor pipe is when its sums are f16 or integers."""
    tensor_sums: TensorSums = TensorSums()
    float_adds: Literal["fp32", "integer"] = "fp32"
    """The pipe that adds f32 numbers."""
    pools_fp64: bool = False
    """Whether a core's schedulers take turns at all its f64 lanes, rather than own a share."""
    handover_cycles: Delay = 0
    """What each such turn takes besides its arithmetic."""
    multiply_lanes: Size = 0
    """If not 0, only so many of the FP32 lanes can multiply integers."""


class Lowering(Section, frozen=True, kw_only=True):
    enabled: bool
    """Whether PTX is folded and scheduled as an assembler would, or timed as it stands."""
    address_bits: Literal[32, 64]
    int_multiply_steps: Steps
    """Machine instructions in a 32-bit multiplication."""
    int_divide_steps: Annotated[int, Meta(ge=0, le=1000)]
    float_divide_steps: Annotated[int, Meta(ge=0, le=1000)]
    """Also of a correctly rounded root or reciprocal. In both, 0 stands for NVIDIA's routine."""
    routines: bool = False
    """Whether special functions, conversions and long products take NVIDIA's instructions."""
    converts_in_integer_pipe: bool = False
    """Whether 32-bit integers become f32 there, rather than in the special pipe."""
    combines_atomics: bool = False
    """Whether one lane acts for its warp, where an atomic on integers plainly has one address."""
    predicated_instructions: Annotated[int, Meta(ge=0, le=1000)] = 0
    """A branch around this many instructions or fewer becomes their predicate."""
    unrolls: bool = False
    """Whether the assembler unrolls short counted loops."""
    fuses: bool = False
    """Whether instructions take three addends or bit operands, signs, and scaled indices."""
    constant_operands: bool = True
    """Whether an instruction can name a parameter or a constant without loading it."""
    widest_shared_bytes: Literal[4, 8, 16] = 4
    """Neighbouring shared accesses merge up to this width."""
    entry_instructions: Annotated[int, Meta(ge=0, le=1000)] = 0
    """That every thread starts with."""
    reconvergence_instructions: Annotated[int, Meta(ge=0, le=1000)] = 0
    """To mark where the lanes of a branch will meet, and to wait there."""


class Features(Section, frozen=True, kw_only=True):
    """A kernel that executes what the device lacks is refused."""

    atomics: bool
    fp64: bool
    votes: bool
    shuffles: bool
    tensor_cores: bool
    shared_memory: bool = True
    sub_groups: bool = False
    """Whether it has OpenCL's sub-groups though it lacks CUDA's shuffles, which imply them."""
    misaligned_accesses: bool = False
    """Whether a plain load or store may have any address."""
    images: bool = True
    """Whether a program can make OpenCL's images and, on AMD's platform, HIP's textures."""
