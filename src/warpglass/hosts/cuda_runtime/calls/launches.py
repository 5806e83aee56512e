"""Launching a kernel."""

import math
import operator
from typing import NamedTuple

from warpglass.devices import check_launch
from warpglass.driver.arguments import RawArguments
from warpglass.driver.clusters import PORTABLE_CLUSTER_SIZE, cluster_of, resident_clusters
from warpglass.driver.graphs.graph import NodeKind, Operation
from warpglass.driver.launching import Request
from warpglass.driver.status import Failure, Status
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.calls.kernels import (
    kernel_at,
    most_cluster_blocks,
    required_cluster,
)
from warpglass.hosts.cuda_runtime.calls.references import update_references
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.cuda_runtime.loading import LoadedKernel
from warpglass.hosts.cuda_runtime.program_launch import ProgramLaunch
from warpglass.hosts.cuda_runtime.structures import Configuration, Dim3
from warpglass.hosts.process.deferred import Again
from warpglass.hosts.process.signatures import Unsigned
from warpglass.results import FindingKind, Shape
from warpglass.support.errors import LaunchError, UnsupportedError

ATTRIBUTE_VALUE_BYTES = 64
COOPERATIVE, CLUSTER = 2, 4
_BUFFER, _BUFFER_SIZE = 1, 2
_HINTS = (0, 1, 3, 5, 6, 8, 9, 10, 11, 14)
"""The members of cudaLaunchAttributeID that a launch may do without."""


class ExtendedConfiguration(NamedTuple):
    """cudaLaunchConfig_t."""

    basic: Configuration
    attributes: int
    attribute_count: Unsigned


class Attributes(NamedTuple):
    """Those of a launch that matter."""

    is_cooperative: bool = False
    cluster: Shape | None = None


class KernelCall(NamedTuple):
    stub: int
    grid: Dim3
    block: Dim3
    shared_bytes: int
    values: tuple[bytes, ...]
    is_cooperative: bool = False
    cluster: Shape | None = None


@exported("__cudaPopCallConfiguration", survives_faults=True)
def pop(call: Call, grid: int, block: int, shared_bytes: int, stream: int) -> None:
    """The program's own side keeps the configurations, and asks only if there is none."""
    raise Failure(Status.MISSING_CONFIGURATION)


@exported(
    "__cudaLaunchKernel",
    "cudaLaunchKernel",
    "cudaLaunchCooperativeKernel",
    survives_faults=True,
    is_routine=True,
)
def launch(
    call: Call,
    stub: int,
    grid: Dim3,
    block: Dim3,
    arguments: int,
    shared_bytes: int,
    stream: int,
    caller: int,
) -> None:
    """`caller` is where <<<...>>> stood, since nvcc's stub has the line of the kernel's head."""
    call.caller = caller
    configuration = Configuration(grid, block, shared_bytes, stream)
    attributes = Attributes("Cooperative" in call.name)
    call.again = issue_launch(call, stub, configuration, arguments, attributes)


@exported("cudaLaunchKernelExC", survives_faults=True, is_routine=True)
def launch_extended(call: Call, configuration: int, stub: int, arguments: int) -> None:
    basic, attributes, count = call.memory.get(ExtendedConfiguration, configuration)
    issue_launch(call, stub, basic, arguments, attributes_at(call, attributes, count))


@exported("cudaOccupancyMaxActiveClusters", "cudaOccupancyMaxPotentialClusterSize")
def get_cluster_occupancy(call: Call, result: int, stub: int, configuration: int) -> None:
    asked = call.memory.get(ExtendedConfiguration, configuration)
    call.memory.put(result, "i", cluster_occupancy(call, stub, asked))


def cluster_occupancy(call: Call, stub: int, configuration: ExtendedConfiguration) -> int:
    """How many clusters fit at once, or how large one may be, as the call's name asks."""
    (_, block, shared_bytes, _), attributes, count = configuration
    blocks = kernel_at(call, stub).blocks_per_core(max(math.prod(block), 1), shared_bytes)
    required = required_cluster(call, stub)
    if "Size" in call.name:
        return math.prod(required) if required else most_cluster_blocks(call, stub) * (blocks > 0)
    if not (asked := attributes_at(call, attributes, count).cluster or required):
        raise Failure(Status.INVALID_CLUSTER_SIZE, "is given no dimensions for the cluster")
    _cluster_of(call, stub, asked, asked)
    return resident_clusters(call.device, blocks, math.prod(asked))


def attributes_at(call: Call, attributes: int, count: int) -> Attributes:
    found = Attributes()
    for index in range(count):
        number, x, y, z = call.memory.take(
            attributes + index * (8 + ATTRIBUTE_VALUE_BYTES), "i4x3I"
        )
        if number == CLUSTER:
            found = found._replace(cluster=(x, y, z) if x or y or z else None)
        elif number == COOPERATIVE:
            found = found._replace(is_cooperative=bool(x))
        else:
            check_attribute(call, number)
    return found


def check_attribute(call: Call, number: int) -> None:
    if number not in (COOPERATIVE, CLUSTER, *_HINTS):
        name = call.program.declarations.names("cudaLaunchAttributeID").get(number, number)
        raise UnsupportedError(f"{call.location}: the attribute {name} is not supported.")


def issue_launch(
    call: Call,
    stub: int,
    configuration: Configuration,
    arguments: int,
    attributes: Attributes,
    extra: int = 0,
) -> Again | None:
    """It can be done again only if the call's own arguments give all of its configuration."""
    if call.process.is_fault_known:
        call.fail_after_fault()
    kernel = kernel_at(call, stub)
    call.name = f"the launch of {kernel.name}"
    grid, block, shared_bytes, handle = configuration
    stream = call.stream(handle, can_be_captured=True)
    if stream.gpu != call.context.gpu:
        reason = "is given a stream of another device than the current one"
        raise Failure(Status.INVALID_HANDLE, reason, FindingKind.BAD_HANDLE)
    values = arguments_at(call, kernel, arguments, extra)
    asked = KernelCall(stub, grid, block, shared_bytes, values, *attributes)
    request, process = _request_for(call, kernel, asked), call.process

    def submit(*values: bytes) -> None:
        if not process.fault:
            latest = Request(grid, block, RawArguments(values), *request[3:])
            process.platform.submit(stream, ProgramLaunch(call, kernel, latest))

    if process.fault:
        return None
    call.print_for_kernels()
    update_references(call, stream)
    if stream in process.platform.captures.positions:
        process.platform.issue(stream, kernel_operation(call, asked))
        return None
    submit(*values)
    if extra or kernel.can_print:
        return None
    return Again(submit, True, arguments, tuple(size for _, size in kernel.parameters))


def arguments_at(call: Call, kernel: LoadedKernel, pointers: int, extra: int) -> tuple[bytes, ...]:
    """There is a pointer to each, or else `extra` leads to one buffer that holds them all."""
    if not extra:
        starts = call.memory.take(pointers, f"{len(kernel.parameters)}Q")
    elif pointers:
        raise Failure(Status.INVALID_VALUE, "is given its arguments twice", FindingKind.BAD_LAUNCH)
    else:
        buffer = _buffer_in(call, extra, sum(kernel.parameters[-1]) if kernel.parameters else 0)
        starts = tuple(buffer + offset for offset, _ in kernel.parameters)
    return tuple(map(call.memory.read, starts, (size for _, size in kernel.parameters)))


def _buffer_in(call: Call, extra: int, needed: int) -> int:
    """`extra` holds keys and values, up to a key of 0."""
    settings: dict[int, int] = {}
    while (key := call.memory.get(int, extra)) in (_BUFFER, _BUFFER_SIZE):
        settings[key], extra = call.memory.get(int, extra + 8), extra + 16
    size = call.memory.get(int, settings[_BUFFER_SIZE]) if _BUFFER_SIZE in settings else 0
    if key or size < needed:
        reason = f"is given {size:,} bytes of arguments in `extra`, and needs {needed:,}"
        raise Failure(Status.INVALID_VALUE, reason, FindingKind.BAD_LAUNCH)
    return settings.get(_BUFFER, 0)


def kernel_operation(call: Call, asked: KernelCall) -> Operation:
    kernel = kernel_at(call, asked.stub)
    call.name = f"the launch of {kernel.name}"
    request = _request_for(call, kernel, asked)
    return Operation(
        NodeKind.KERNEL,
        asked,
        lambda: ProgramLaunch(call, kernel, request),
        call.context.gpu,
        label=f"{kernel.name}<<<{_written(asked.grid)}, {_written(asked.block)}>>>",
        fixed=asked.is_cooperative,
    )


def _request_for(call: Call, kernel: LoadedKernel, asked: KernelCall) -> Request:
    stub, grid, block, shared_bytes, values, is_cooperative, cluster = asked
    _check_fit(call, kernel, asked)
    cluster = _cluster_of(call, stub, (*grid,), cluster)
    arguments = RawArguments(values)
    return Request(
        grid, block, arguments, call.device, shared_bytes, is_cooperative, cluster=cluster
    )


def _written(shape: Dim3) -> str:
    return f"{shape.x}x{shape.y}x{shape.z}".removesuffix("x1").removesuffix("x1")


def _cluster_of(call: Call, stub: int, grid: Shape, asked: Shape | None) -> Shape | None:
    variant = kernel_at(call, stub).function.variant(call.device)
    try:
        cluster = cluster_of(variant, call.device, grid, asked or required_cluster(call, stub))
    except LaunchError as error:
        reason = f"is invalid. {error}"
    else:
        if not cluster or math.prod(cluster) <= most_cluster_blocks(call, stub):
            return cluster
        reason = (
            f"has clusters of {math.prod(cluster)} blocks, and more than {PORTABLE_CLUSTER_SIZE} "
            "need cudaFuncAttributeNonPortableClusterSizeAllowed"
        )
    raise Failure(Status.INVALID_CLUSTER_SIZE, reason, FindingKind.BAD_LAUNCH)


def _check_fit(call: Call, kernel: LoadedKernel, asked: KernelCall) -> None:
    _, grid, block, shared_bytes, _, is_cooperative, _ = asked
    threads, blocks, needs = math.prod(block), math.prod(grid), kernel.attributes
    conventions = call.conventions
    try:
        check_launch(call.device, (*grid,), (*block,), 0, 0)
    except LaunchError as error:
        is_large = blocks and threads > call.device.spec.limits.threads_per_block
        status = conventions.block_too_large if is_large else Status.INVALID_CONFIGURATION
        raise Failure(status, f"is invalid. {error}", FindingKind.BAD_LAUNCH) from None
    if (length := max(map(operator.mul, grid, block))) > (most := conventions.threads_per_axis):
        status = Status.INVALID_CONFIGURATION
        reason = f"has {length:,} threads along one axis of its grid, and may have {most:,}"
    elif shared_bytes > (most := kernel.most_dynamic_shared_bytes):
        status = Status.INVALID_VALUE
        reason = (
            f"asks for {shared_bytes:,} bytes of dynamic shared memory, and may have {most:,} "
            "(cudaFuncAttributeMaxDynamicSharedMemorySize)"
        )
    elif threads > needs.most_threads:
        is_bound = needs.most_threads == needs.launch_bound
        status = conventions.past_launch_bounds if is_bound else Status.OUT_OF_RESOURCES
        cause = "__launch_bounds__" if is_bound else f"{needs.registers} registers"
        reason = (
            f"has {threads:,} threads per block, and the kernel's {cause} allow "
            f"{needs.most_threads:,}"
        )
    elif is_cooperative and blocks > (
        room := kernel.blocks_per_core(threads, shared_bytes) * call.device.spec.chip.cores
    ):
        status = Status.COOPERATIVE_TOO_LARGE
        reason = f"needs {blocks:,} blocks resident at once, and {call.device.name} holds {room:,}"
    else:
        try:
            all_shared_bytes = needs.static_shared_bytes + shared_bytes
            return check_launch(call.device, grid, block, 0, all_shared_bytes, needs.constant_bytes)
        except LaunchError as error:
            status, reason = Status.OUT_OF_RESOURCES, f"is refused. {error}"
    raise Failure(status, reason, FindingKind.BAD_LAUNCH)
