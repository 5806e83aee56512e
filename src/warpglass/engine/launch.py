"""One launch: the memory that its warps need, and the `Machine` that describes it all."""

import functools
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from warpglass.engine import address_map, bulk_copying, special_registers, state
from warpglass.engine.memory import Buffer, Bytes, LaunchWindows, Memory, Part
from warpglass.engine.program import Program
from warpglass.engine.special_registers import Geometry
from warpglass.engine.state import EVENTS_PER_ADVANCE, Machine, Warp
from warpglass.engine.transfers import Transfer
from warpglass.ir.analysis.frames import STACK_POINTER
from warpglass.ir.instructions import Immediate, Register, Special
from warpglass.ir.module import align
from warpglass.ir.opcodes import Trait
from warpglass.native.fifo import new_fifo
from warpglass.native.primitives import TIMES_AT_ONCE
from warpglass.native.structs import (
    I32,
    I64,
    U8,
    aligned_zeros,
    allocate,
    array_of,
    as_numpy,
)
from warpglass.results import Shape

_MOST_CLEARED_BYTES = 1 << 20
_PARAMETERS = address_map.window_address(address_map.PARAMETER_WINDOW)
_NO_UNDO_LOG = state.UndoLog()


@dataclass(frozen=True)
class Residency:
    """What the device contributes to a launch."""

    blocks: int
    """How many blocks can be resident at once."""
    has_independent_threads: bool
    keeps_home_lanes: bool
    nanoseconds_per_cycle: float
    is_sparse: bool
    """Whether the run is likely to use only a few of the places for blocks."""


class Launch:
    def __init__(
        self,
        program: Program,
        memory: Memory,
        geometry: Geometry,
        residency: Residency,
        parameters: bytes | bytearray,
    ) -> None:
        self.program, self.memory, self.geometry = program, memory, geometry
        self._residency, self._parameters = residency, bytearray(parameters)
        part = Part("the kernel's parameters", 0, len(parameters))
        self._parameter_buffer = Buffer(np.frombuffer(self._parameters, np.uint8), [part])
        self.on_host_read: Callable[..., None] = lambda thread, address, size: None
        """Hears of each value and string that a thread's printf or assertion shows."""

        warp_size, threads = program.target.warp_size, math.prod(geometry.block)
        warps_per_block = -(-threads // warp_size)
        cluster, cluster_size = geometry.cluster_shape, geometry.cluster_size
        places = min(
            max(residency.blocks // cluster_size, 1) * cluster_size, math.prod(geometry.grid)
        )
        self.warp_count = warps = places * warps_per_block
        self._initial = _initial_registers(program, geometry.block)
        paths_per_warp = 3 * warp_size + 2  # an odd number of the host's cache lines
        sparse = residency.is_sparse
        self._registers = aligned_zeros(warps * program.registers.size, sparse)
        shared_bytes = geometry.shared_bytes
        if program.reads(special_registers.RESERVED_SHARED):
            shared_bytes = align(shared_bytes, 16) + special_registers.RESERVED_SHARED_BYTES
        self._shared = aligned_zeros(places * shared_bytes, sparse)
        stack_bytes = program.linked.stack_bytes + geometry.extra_stack_bytes
        self._local = aligned_zeros(warps * warp_size * stack_bytes, sparse)
        warp_records = allocate(Warp, warps, sparse)
        blocks = allocate(state.Block, places, sparse)
        paths = allocate(state.Path, warps * paths_per_warp, sparse, cleared=False)
        skips = allocate(I64, len(program.instructions))
        arrays = warp_records, blocks, paths, self._registers, self._shared, self._local
        self._by_place = [each.reshape(places, -1) for each in map(_bytes_of, arrays) if each.size]
        self._place_bytes = sum(each.shape[1] for each in self._by_place)
        self.is_small = places * self._place_bytes <= _MOST_CLEARED_BYTES
        self.machine = Machine(
            ops=program.ops,
            operands=allocate(I64, len(program.operands)),
            fused_kernel=program.fused_kernel(geometry.block),
            regions=memory.regions,
            warps=warp_records,
            blocks=blocks,
            warp_size=warp_size,
            warps_per_block=warps_per_block,
            has_independent_threads=residency.has_independent_threads,
            trace=new_trace(program, warps),
            grid=state.Grid(
                width=geometry.grid[0],
                height=geometry.grid[1],
                cluster_width=cluster[0],
                cluster_height=cluster[1],
                cluster_depth=cluster[2],
                cluster_size=cluster_size,
                threads_per_block=threads,
                block_count=math.prod(geometry.grid),
                places=places,
            ),
            storage=state.Storage(
                paths=paths,
                paths_per_warp=paths_per_warp,
                register_memory=self._registers.ctypes.data,
                register_bytes=program.registers.size,
                initial_registers=self._initial.ctypes.data,
                initial_register_bytes=self._initial.shape[1],
                shared_memory=self._shared.ctypes.data,
                shared_bytes=shared_bytes,
                mapped_blocks=cluster_size * ("mapa" in program.opcodes),
                local_memory=self._local.ctypes.data,
                stack_bytes=stack_bytes,
                allows_misalignment=program.target.allows_misalignment,
            ),
            round=state.Round(places=cluster_size),
            timer=state.Timer(nanoseconds_per_cycle=residency.nanoseconds_per_cycle),
            host_calls=state.HostCalls(warps=allocate(I32, warps)),
            undo_log=_NO_UNDO_LOG,
            skipping=state.Skipping(counts=skips),
        )
        self._operands: Any = self.machine.operands
        as_numpy(self._operands, len(program.operands)).view(np.uint64)[:] = program.operands
        self._constants: list[tuple[int, int, int]] = []
        """The operands that are read from memory: the index, address and size of each."""
        for index, operand in program.launch_operands:
            if isinstance(operand, Special):
                self._operands[index] = special_registers.PER_LAUNCH[operand.name](geometry)
            else:
                assert isinstance(operand.address, Immediate)
                self._constants.append((index, operand.address.value, operand.bytes))
        self._take_arguments()
        if program.has_trait(Trait.BULK):
            self.machine.copier = bulk_copying.perform.address
        if "mma" in program.opcodes:
            self.machine.memos = allocate(U8, state.MEMOS * state.MEMO_BYTES, sparse=True)
        if program.target.regroups:
            self._make_room_to_regroup(residency.keeps_home_lanes)
        self._machine_bytes = _bytes_of(self.machine).data
        self._unstarted = bytes(self._machine_bytes)

    def clear(self, places: int) -> bool:
        """Makes it as if it had not run in its first `places`, if a new one would cost more."""
        if self.machine.skipping.is_on or self.program.target.regroups:
            return False
        if not self.is_small and places * self._place_bytes > _MOST_CLEARED_BYTES:
            return False
        for each in self._by_place:
            (each if places >= len(each) else each[:places]).fill(0)
        self._machine_bytes[:] = self._unstarted
        self.windows: LaunchWindows = {}
        return True

    def again(self, parameters: bytes) -> "Launch":
        """Once it is cleared: with these parameters, and the arrays that are mapped now."""
        self._parameters[:] = parameters
        self._take_arguments()
        return self

    def of_blocks(self, numbers: list[int] | None, places: int) -> "Launch":
        """The same launch afresh, with these blocks or else all, and room for `places` at once."""
        residency = replace(self._residency, blocks=places)
        launch = Launch(self.program, self.memory, self.geometry, residency, self._parameters)
        machine = launch.machine
        if numbers is not None:
            machine.grid.is_sample, machine.grid.block_count = True, len(numbers)
            machine.grid.sampled_blocks = array_of(I64, numbers)
        machine.skipping.is_on = self.machine.skipping.is_on
        return launch

    def skipped_accesses(self) -> Counter[int]:
        """How many bad accesses each op has skipped."""
        counts = as_numpy(self.machine.skipping.counts, len(self.program.instructions))
        return Counter({pc: int(counts[pc]) for pc in counts.nonzero()[0].tolist()})

    def of_program(self, program: Program, geometry: Geometry) -> "Launch":
        """The same launch afresh, of other code for the same kernel."""
        return Launch(program, self.memory, geometry, self._residency, self._parameters)

    def register(self, warp: Warp, register: Register, lane: int) -> int:
        offset = self.program.registers.offsets[register] + lane * register.bits // 8
        start = warp.registers - self.machine.storage.register_memory + offset
        return int.from_bytes(self._registers[start:][: register.bits // 8].tobytes(), "little")

    def thread_number(self, warp: Warp, lane: int) -> int:
        return self.register(warp, self.program.initial_registers[0], lane)

    def thread_index(self, warp: Warp, lane: int) -> Shape:
        number, (width, height, _) = self.thread_number(warp, lane), self.geometry.block
        return number % width, number // width % height, number // (width * height)

    def block_index(self, warp: Warp) -> Shape:
        block = self.machine.blocks[warp.block]
        return block.x, block.y, block.z

    def stack(self, warp: Warp, lane: int) -> Bytes:
        size = self.machine.storage.stack_bytes
        start = warp.local_memory - self.machine.storage.local_memory
        return self._local[start + self.thread_number(warp, lane) * size :][:size]

    def bytes_from(self, address: int, warp: Warp, lane: int) -> Bytes:
        """The bytes from a thread's generic address to the end of its buffer, stack or block."""
        if 0 <= address - address_map.LOCAL_START < address_map.WINDOW_BYTES:
            return self.stack(warp, lane)[address - address_map.LOCAL_START :]
        if 0 <= address - address_map.SHARED_START < address_map.WINDOW_BYTES:
            storage, place = self.machine.storage, warp.block
            if 0 <= (rank := address_map.rank_in(address)) < storage.mapped_blocks:
                place += rank - self.machine.blocks[place].rank
                address -= rank + 1 << address_map.RANK_SHIFT
            shared = self._shared[place * storage.shared_bytes :][: storage.shared_bytes]
            return shared[address - address_map.SHARED_START :]
        return self.memory.bytes_from(address)

    def _make_room_to_regroup(self, keeps_home_lanes: bool) -> None:
        width, columns = self.machine.warp_size, self.program.registers.columns()
        self.machine.regrouping = state.Regrouping(
            is_on=True,
            keeps_home_lanes=keeps_home_lanes,
            threads=allocate(state.RegroupedThread, self.warp_count * width),
            groups=allocate(state.Group, 2 * self.warp_count * width),
            columns=array_of(state.Column, columns),
            column_count=len(columns),
            lane_counts=allocate(I64, width),
        )

    def _take_arguments(self) -> None:
        memory = self.memory
        if memory.buffers.get(address_map.PARAMETER_WINDOW) is not self._parameter_buffer:
            memory.map(address_map.PARAMETER_WINDOW, self._parameter_buffer, is_writable=False)
        self.windows = memory.launch_windows()
        for index, address, size in self._constants:
            if 0 <= (offset := address - _PARAMETERS) < len(self._parameters):
                content: bytes | bytearray = self._parameters[offset : offset + size]
            else:
                content = memory.bytes_from(address)[:size].tobytes()
            self._operands[index] = int.from_bytes(content, "little")


def new_trace(program: Program, warps: int) -> state.Trace:
    warp_size = program.target.warp_size
    # A meeting of paths can add an event for each of them to a full budget.
    event_room = EVENTS_PER_ADVANCE + warp_size
    most_rows = int(as_numpy(program.ops, len(program.instructions), "address_rows").max())
    rows = 2 * (event_room + 1) + state.LONG_ACCESSES_PER_ADVANCE * most_rows
    trace = state.Trace(
        events=allocate(state.Event, event_room),
        addresses=allocate(I64, rows * warp_size + TIMES_AT_ONCE),
        woken=new_fifo(warps),
    )
    if program.has_trait(Trait.BULK):
        trace.transfers = allocate(Transfer, warp_size)
    return trace


def _bytes_of(memory: Any) -> Bytes:
    return np.frombuffer(memory, np.uint8)


@functools.lru_cache(maxsize=16)
def _initial_registers(program: Program, block: Shape) -> Bytes:
    """A row for each warp of a block, laid out as the start of its register file."""
    warp_size = program.target.warp_size
    threads = np.arange(align(math.prod(block), warp_size)).reshape(-1, warp_size)
    columns: list[Bytes] = []
    for register in program.initial_registers:
        if register is STACK_POINTER:
            values = np.full_like(threads, program.linked.frames[program.functions[0]].size)
        else:
            values = special_registers.PER_THREAD[register.name](threads, block)
        content = values.astype(f"u{register.bits // 8}").view(np.uint8)
        columns.append(np.pad(content, ((0, 0), (0, -content.shape[1] % 8))))
    return np.hstack(columns)
