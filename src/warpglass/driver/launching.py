"""What every kind of launch shares: getting it ready, and running it to its end."""

import math
import numbers
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from warpglass.compiler.variant import Variant
from warpglass.devices import Device, shared_capacity
from warpglass.driver.arguments import as_shape, encode_arguments
from warpglass.driver.context import Context
from warpglass.driver.plans import Demand, Plan, extra_stack_bytes
from warpglass.driver.stops import skip_warnings, thread_error, thread_places
from warpglass.driver.work_items import dimension_count
from warpglass.engine.faults import ThreadFault
from warpglass.engine.launch import Launch
from warpglass.engine.program import Program
from warpglass.engine.supervision import Limits, Slices, Unfinished, finish, supervise
from warpglass.results import Finding, Occupancy, Shape
from warpglass.support.errors import KernelFault, LaunchError, OutOfMemory, SkippedAccessWarning
from warpglass.timing.ops import TimedProgram

_LEAST = {"shared_mem": 0, "max_instructions": 0, "registers": 0, "max_blocks_per_core": 1}

SkipChoice = bool | Callable[[Finding], None]
"""Whether to skip bad accesses. A function gets the reports, in place of `warnings.warn`."""


class Request(NamedTuple):
    """A launch as the user asked for it."""

    grid: object
    block: object
    args: Sequence[Any]
    device: Device
    shared_mem: int = 0
    cooperative: bool = False
    timeout: float | None = None
    max_instructions: int | None = None
    global_offset: object = None
    skip_bad_accesses: SkipChoice = False
    registers: int | None = None
    max_blocks_per_core: int | None = None
    advice: bool = True
    advice_above: int = 0
    """A launch of no more cycles gets none."""
    optimized: bool = False
    """Whether a check sees the optimised code."""
    patience: float = math.inf
    """How many slices in a row a sample of it may poll in vain."""
    cluster: Shape | None = None
    """In blocks, if the launch itself gives it."""


@dataclass
class Run:
    variant: Variant
    context: Context
    request: Request
    launch: Launch
    occupancy: Occupancy
    registers: int
    registers_from: str
    plan: Plan
    prints: bool = True
    """Whether printf's text is shown."""
    skipped: dict[int, int] = field(default_factory=dict)
    """By op, the most bad accesses that the launch or any one sample of it has skipped."""

    def timed_program(self) -> TimedProgram:
        return self.variant.timed_program(self.request.device.spec)

    def shared_capacity(self) -> int:
        shared_bytes = self.launch.geometry.shared_bytes
        return shared_capacity(self.request.device, shared_bytes, self.occupancy.blocks_per_core)

    def with_program(self, variant: Variant, program: Program) -> "Run":
        """The same launch afresh, of other code for the same kernel."""
        launch = self.launch
        threads = launch.machine.grid.places * math.prod(launch.geometry.block)
        geometry = launch.geometry._replace(
            extra_stack_bytes=extra_stack_bytes(program, self.context.stack_bytes, threads),
            shared_bytes=program.linked.dynamic_shared_offset + int(self.request.shared_mem),
        )
        return replace(self, variant=variant, launch=launch.of_program(program, geometry))

    def to_completion(self, run_slice: Callable[[], int]) -> None:
        finish(self.slices(run_slice), self.request.patience)

    def slices(
        self,
        run_slice: Callable[[], int],
        turn: Callable[[], AbstractContextManager[None]] | None = None,
    ) -> Slices[None]:
        """As `supervise`, with errors in the source's terms."""
        request, launch, source_map = self.request, self.launch, self.variant.source_map
        name = self.variant.compiled.name
        printf_bytes = self.context.printf_bytes or request.device.spec.limits.printf_bytes
        limits = Limits(
            request.timeout, request.max_instructions, printf_bytes if self.prints else None
        )
        try:
            yield from supervise(launch, self.context.heap, run_slice, limits, turn)
        except ThreadFault as fault:
            raise thread_error(fault, launch, source_map, request.device) from None
        except Unfinished as stop:
            message = f"{name} {stop}.{thread_places(launch, source_map)}"
            raise KernelFault(message, kind=stop.kind) from None
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"{name} was interrupted.{thread_places(launch, source_map)}")
            raise
        finally:
            if self.context.repeats:
                self.context.repeats.instructions += launch.machine.progress.instructions
            if request.skip_bad_accesses:
                self.skipped.update(launch.skipped_accesses() | Counter(self.skipped))

    def report_skipped(self) -> None:
        report = self.request.skip_bad_accesses
        for finding in skip_warnings(Counter(self.skipped), self.launch, self.variant.source_map):
            if callable(report):
                report(finding)
            else:
                warnings.warn(str(finding), SkippedAccessWarning, stacklevel=5)


@contextmanager
def launched(
    variant: Variant, context: Context, request: Request, is_timed: bool, is_sampled: bool = False
) -> Iterator[Run]:
    """A launch that is ready to run, with its arrays mapped for as long as the context lasts."""
    with context.lock, Preparation(context) as preparation:
        yield preparation.run_of(variant, request, is_timed, is_sampled)


class Preparation:
    """Gets one launch ready, and at its own end undoes that. It needs the context's lock."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._run: Run | None = None

    def __enter__(self) -> Self:
        return self

    def run_of(
        self,
        variant: Variant,
        request: Request,
        is_timed: bool = False,
        is_sampled: bool = False,
        takes_spare: bool = False,
    ) -> Run:
        _check_numbers(request)
        context, memory, offset = self._context, self._context.memory, request.global_offset
        demand = Demand(
            as_shape("grid", request.grid),
            as_shape("block", request.block),
            dimension_count(request.grid, request.block),
            offset if offset is None else as_shape("global_offset", offset, missing=0),
            request.cluster,
            int(request.shared_mem),
            bool(request.cooperative),
            request.registers,
            request.max_blocks_per_core,
            context.stack_bytes,
            is_timed,
            is_sampled,
        )
        memory.leave_paused_launch()
        variant = variant.sized_for(request.args)
        plan = context.plans.get(variant, request.device, demand)
        values = encode_arguments(
            request.args, variant.parameters, variant.signature, memory, context.references
        )
        context.launch_count += 1
        context.host_calls |= plan.program.host_calls
        launch = plan.launch(memory, context.launch_count, values, takes_spare)
        if request.skip_bad_accesses:
            launch.machine.skipping.is_on = True
        self._run = Run(variant, context, request, launch, plan.occupancy, *plan.registers, plan)
        return self._run

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._context.memory.leave_launch()
        if self._run and self._run.skipped:
            self._run.report_skipped()
        if isinstance(error, MemoryError):
            message = f"This computer has too little memory for the launch: {error}"
            raise OutOfMemory(message) from None


def _check_numbers(request: Request) -> None:
    for name, least in _LEAST.items():
        value = getattr(request, name)
        if value is None and name != "shared_mem":
            continue
        if not (isinstance(value, (int, numbers.Integral)) and least <= int(value) < 2**62):
            raise LaunchError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    timeout = request.timeout
    if timeout is not None and not (isinstance(timeout, numbers.Real) and timeout > 0):
        raise LaunchError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
