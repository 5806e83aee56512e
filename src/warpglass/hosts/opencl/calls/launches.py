"""Launching a kernel."""

import math

from warpglass.compiler.local_memory import LocalMemory
from warpglass.devices import check_launch
from warpglass.driver.arguments import RawArguments, as_shape
from warpglass.driver.commands import Command, Launcher, Progress
from warpglass.driver.functions import Function, FunctionAttributes
from warpglass.driver.launching import Request
from warpglass.driver.work_items import as_offset, chosen_group
from warpglass.hosts.cuda_runtime.loading import LoadedKernel
from warpglass.hosts.cuda_runtime.program_launch import ProgramLaunch
from warpglass.hosts.opencl import hazards
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.errors import Code, Refusal
from warpglass.hosts.opencl.images import Image
from warpglass.hosts.opencl.kernels import Argument, Kernel
from warpglass.hosts.opencl.memories import Memory
from warpglass.hosts.opencl.queries import ulong
from warpglass.hosts.opencl.queues import CommandType, Event, Events, Queue, new_event, submit
from warpglass.hosts.opencl.table import entry
from warpglass.hosts.process.signatures import Unsigned
from warpglass.results import FindingKind
from warpglass.support.errors import LaunchError

Sizes = tuple[int, ...]


@entry("clEnqueueNDRangeKernel")
def enqueue_kernel(
    call: OpenClCall,
    queue: Queue,
    kernel: Kernel,
    dimensions: Unsigned,
    offset: int,
    global_size: int,
    local_size: int,
    events: Events,
) -> None:
    event = new_event(call, queue, CommandType.NDRANGE_KERNEL, events, kernel)
    if dimensions not in (1, 2, 3):
        raise _refusal(Code.INVALID_WORK_DIMENSION, f"is given {dimensions} dimensions")
    whole, group, first = (
        call.words(each, dimensions, "sizes") if each else None
        for each in (global_size, local_size, offset)
    )
    _launch(call, event, kernel, whole or (0,), group, first)


@entry("clEnqueueTask")
def enqueue_task(call: OpenClCall, queue: Queue, kernel: Kernel, events: Events) -> None:
    _launch(
        call, new_event(call, queue, CommandType.TASK, events, kernel), kernel, (1,), (1,), None
    )


def _launch(
    call: OpenClCall,
    event: Event,
    kernel: Kernel,
    whole: Sizes,
    group: Sizes | None,
    offset: Sizes | None,
) -> None:
    call.name = f"the launch of {kernel.name}"
    arguments = _arguments(kernel)
    if not all(whole):  # which is allowed since OpenCL 2.1, and does nothing
        submit(call, event, Command())
        return
    needs, required = kernel.attributes(call), kernel.signature.required_size
    is_chosen = not group
    group = group or required[: len(whole)] or chosen_group(whole, call.device.spec)
    _check_group(call, whole, group, required)
    if not is_chosen and math.prod(group) > needs.most_threads:
        reason = (
            f"has work-groups of {_written(group)}, and its {needs.registers} registers allow "
            f"{needs.most_threads:,} work-items, as CL_KERNEL_WORK_GROUP_SIZE says"
        )
        raise _refusal(Code.INVALID_WORK_GROUP_SIZE, reason)
    grid = tuple(total // size for total, size in zip(whole, group, strict=True))
    _check_fit(call, needs, grid, group, offset)
    variant = checked = kernel.variant(call)
    if call.program.observer.wants_debug_code:
        checked = kernel.variant(call, is_debug=True)
    options = kernel.program.units[0].options
    function = Function(lambda _, is_debug: checked if is_debug else variant, options, call.context)
    values = RawArguments(map(_encoded, arguments))
    request = Request(grid, group, values, call.device, global_offset=offset)
    memories = [each for each in arguments if isinstance(each, Memory)]
    call.print_for_kernels()
    loaded = LoadedKernel(kernel.name, function, needs, [], [], 0)
    submit(call, event, _Launch(call, event, loaded, request, memories), [kernel, *memories])


def _refusal(code: Code, reason: str) -> Refusal:
    return Refusal(code, reason, FindingKind.BAD_LAUNCH)


def _arguments(kernel: Kernel) -> list[Argument]:
    for index, declared in enumerate(kernel.signature.declarations):
        if (argument := kernel.arguments.get(index)) is None:
            raise _refusal(Code.INVALID_KERNEL_ARGS, f"lacks argument {index}, {declared.name}")
        if isinstance(argument, Memory) and not argument.count:
            reason = f"is given {argument.name} as {declared.name}, and that has been released"
            raise Refusal(Code.INVALID_MEM_OBJECT, reason, FindingKind.USE_AFTER_FREE)
    return [argument for _, argument in sorted(kernel.arguments.items())]


def _encoded(argument: Argument) -> bytes:
    if isinstance(argument, LocalMemory):  # the kernel was given the address when it was sized
        return ulong(0)
    if isinstance(argument, bytes):
        return argument
    return ulong(argument.texture if isinstance(argument, Image) else argument.address)


def _check_group(call: OpenClCall, whole: Sizes, group: Sizes, required: Sizes) -> None:
    limits, code = call.device.spec.limits, Code.INVALID_WORK_GROUP_SIZE
    asked = f"has work-groups of {_written(group)}"
    if required and (*group, 1, 1)[:3] != required:
        raise _refusal(code, f"{asked}, and the kernel requires {_written(required)}")
    if math.prod(group) > limits.threads_per_block:
        raise _refusal(
            code, f"{asked}, and {call.device.name} allows {limits.threads_per_block:,} work-items"
        )
    if any(size > most for size, most in zip(group, limits.block_shape, strict=False)):
        reason = f"{asked}, and {call.device.name} allows {_written(limits.block_shape)} at most"
        raise _refusal(Code.INVALID_WORK_ITEM_SIZE, reason)
    if any(not size or total % size for total, size in zip(whole, group, strict=True)):
        raise _refusal(code, f"{asked}, which do not divide its global size of {_written(whole)}")


def _check_fit(
    call: OpenClCall, needs: FunctionAttributes, grid: Sizes, group: Sizes, offset: Sizes | None
) -> None:
    shapes, code = (as_shape("grid", grid), as_shape("group", group)), Code.INVALID_GLOBAL_WORK_SIZE
    try:
        check_launch(call.device, *shapes, 0, 0)
        as_offset(None, *shapes, "opencl")
        code = Code.INVALID_GLOBAL_OFFSET
        as_offset(offset, *shapes, "opencl")
        code = Code.OUT_OF_RESOURCES
        check_launch(call.device, *shapes, 0, needs.static_shared_bytes, needs.constant_bytes)
    except LaunchError as error:
        raise _refusal(code, f"is refused. {error}") from None


def _written(sizes: Sizes) -> str:
    return "x".join(map(str, sizes))


class _Launch(ProgramLaunch):
    def __init__(
        self,
        call: OpenClCall,
        event: Event,
        kernel: LoadedKernel,
        request: Request,
        memories: list[Memory],
    ) -> None:
        super().__init__(call, kernel, request)
        self._caller, self._event, self._memories = call, event, memories

    def resume(self, launcher: Launcher) -> Progress:
        if self._event.is_doomed:
            return Progress.DONE
        progress = super().resume(launcher)
        if self.footprint and self._event.queue:
            self.footprint = self.footprint._replace(queue=self._event.queue.name)
            for access in self.footprint.accesses:
                hazards.check_launch(self._caller, self.footprint.title, self._memories, access)
        return progress
