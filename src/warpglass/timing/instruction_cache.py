"""A core's instruction cache. It is direct-mapped, and reads ahead.

Code is taken to stay in L2 once any core has fetched it, and to use none of the bandwidth there.
"""

from warpglass.devices.schema import Spec
from warpglass.native.compiled import compiled
from warpglass.native.structs import F64, I32, I64, Array, Struct, allocate, as_numpy
from warpglass.timing.dram import mean_hit_latency, new_dram

INSTRUCTION_BYTES = 16
INSTRUCTIONS_PER_LINE = 8
_LINE_BYTES = INSTRUCTION_BYTES * INSTRUCTIONS_PER_LINE


class InstructionCache(Struct):
    line_count: I64
    """0 where fetching takes no time."""
    lines_ahead: I64
    tags: Array[I32]
    """The line in each place, plus one."""
    arrivals: Array[F64]
    in_l2: Array[F64]
    """For each line of the program, when L2 has it, or 0 if no core has asked. All share this."""
    l2_cycles: F64
    miss_cycles: F64


def new_instruction_caches(
    spec: Spec, count: int, program_lines: int, has_run: bool
) -> list[InstructionCache]:
    """A launch brings its first lines along, and finds what an earlier run of its kernel left."""
    if program_lines == 1:  # which every warp starts with
        return [InstructionCache()] * count
    ahead, l2_cycles = spec.core.prefetch_bytes // _LINE_BYTES, mean_hit_latency(spec)
    size = min(spec.core.instruction_cache_kib * 1024 // _LINE_BYTES, program_lines + ahead)
    in_l2 = allocate(F64, program_lines + ahead)
    preloaded = program_lines + ahead if has_run else spec.core.preloaded_kib * 1024 // _LINE_BYTES
    as_numpy(in_l2, program_lines + ahead)[:preloaded] = 1
    held = min(preloaded, size)
    miss_cycles = new_dram(spec).latency - l2_cycles
    caches = []
    for _ in range(count):
        tags, arrivals = allocate(I32, size), allocate(F64, size)
        as_numpy(tags, size)[:held] = range(1, held + 1)
        caches.append(
            InstructionCache(
                line_count=size,
                lines_ahead=ahead,
                tags=tags,
                arrivals=arrivals,
                in_l2=in_l2,
                l2_cycles=l2_cycles,
                miss_cycles=miss_cycles,
            )
        )
    return caches


@compiled
def has_read_ahead(cache: InstructionCache, line: int) -> bool:
    return _holds(cache, line) and _holds(cache, _furthest(cache, line))


@compiled
def read_ahead(cache: InstructionCache, line: int, now: float) -> None:
    for each in range(line, _furthest(cache, line) + 1):
        if not _holds(cache, each):
            _ask_for(cache, each, now)


@compiled
def arrival_of(cache: InstructionCache, line: int) -> float:
    return cache.arrivals[_place(cache, line)]


@compiled
def _furthest(cache: InstructionCache, line: int) -> int:
    return line + min(cache.lines_ahead, cache.line_count - 1)


@compiled
def _place(cache: InstructionCache, line: int) -> int:
    return line if line < cache.line_count else line % cache.line_count


@compiled
def _holds(cache: InstructionCache, line: int) -> bool:
    return cache.tags[_place(cache, line)] == line + 1


@compiled
def _ask_for(cache: InstructionCache, line: int, now: float) -> None:
    if not cache.in_l2[line]:
        cache.in_l2[line] = now + cache.miss_cycles
    place = _place(cache, line)
    cache.tags[place] = line + 1
    cache.arrivals[place] = max(now, cache.in_l2[line]) + cache.l2_cycles
