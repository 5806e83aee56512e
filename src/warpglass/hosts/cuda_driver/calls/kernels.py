"""Launching a kernel, and asking about it."""

from typing import Annotated, NamedTuple

from warpglass.driver.status import Failure, Status
from warpglass.hosts.cuda_driver.call import DriverCall
from warpglass.hosts.cuda_driver.calls.contexts import context_of_stream
from warpglass.hosts.cuda_driver.modules import Module
from warpglass.hosts.cuda_runtime.calls import kernels, launches
from warpglass.hosts.cuda_runtime.calls.kernels import kernel_at, symbol_at
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.cuda_runtime.structures import Configuration, Dim3
from warpglass.hosts.process.deferred import Again
from warpglass.hosts.process.signatures import Int, Unsigned
from warpglass.results import FindingKind

Attribute = Annotated[Int, range(16)]

_LOADED = 1  # CUfunctionLoadingState


class Shape(NamedTuple):
    grid: Dim3
    block: Dim3
    shared_bytes: Unsigned


class LaunchConfiguration(NamedTuple):
    """CUlaunchConfig."""

    shape: Shape
    stream: int
    attributes: int
    attribute_count: Unsigned


@exported("cuLaunchKernel", "cuLaunchCooperativeKernel", survives_faults=True, is_routine=True)
def launch(
    call: DriverCall,
    function: int,
    grid_x: Unsigned,
    grid_y: Unsigned,
    grid_z: Unsigned,
    block_x: Unsigned,
    block_y: Unsigned,
    block_z: Unsigned,
    shared_bytes: Unsigned,
    stream: int,
    arguments: int,
    extra: int,
) -> None:
    shape = Dim3(grid_x, grid_y, grid_z), Dim3(block_x, block_y, block_z), shared_bytes
    is_cooperative = "Cooperative" in call.name  # which has no `extra`
    asked = Configuration(*shape, stream)
    attributes = launches.Attributes(is_cooperative)
    call.again = _launch(
        call, function, asked, arguments, 0 if is_cooperative else extra, attributes
    )


@exported("cuLaunchKernelEx", survives_faults=True)
def launch_extended(
    call: DriverCall, configuration: int, function: int, arguments: int, extra: int
) -> None:
    shape, stream, attributes, count = call.memory.get(LaunchConfiguration, configuration)
    asked = launches.attributes_at(call, attributes, count)
    _launch(call, function, Configuration(*shape, stream), arguments, extra, asked)


@exported("cuOccupancyMaxActiveClusters", "cuOccupancyMaxPotentialClusterSize")
def get_cluster_occupancy(call: DriverCall, result: int, function: int, configuration: int) -> None:
    shape, stream, attributes, count = call.memory.get(LaunchConfiguration, configuration)
    asked = launches.ExtendedConfiguration(Configuration(*shape, stream), attributes, count)
    call.memory.put(result, "i", launches.cluster_occupancy(call, function, asked))


def _launch(
    call: DriverCall,
    function: int,
    configuration: Configuration,
    arguments: int,
    extra: int,
    attributes: launches.Attributes,
) -> Again | None:
    context = context_of_stream(call, configuration.stream)
    module = call.process.handles.get(symbol_at(call, function).module)
    if isinstance(module, Module) and module.context not in (None, context):
        reason = "is given a kernel that was loaded into another context"
        raise Failure(Status.INVALID_HANDLE, reason, FindingKind.BAD_HANDLE)
    call.use_device(context.ordinal)
    return launches.issue_launch(call, function, configuration, arguments, attributes, extra)


@exported("cuFuncGetAttribute")
def get_attribute(call: DriverCall, result: int, number: Attribute, function: int) -> None:
    shared, constant, local, threads, *others, policy, may_be_large = kernels.attributes_of(
        call, function
    )
    call.memory.put(
        result, "i", (threads, shared, constant, local, *others, may_be_large, policy)[number]
    )


@exported("cuKernelGetAttribute")
def get_attribute_on(
    call: DriverCall, result: int, number: Attribute, kernel: int, ordinal: Int
) -> None:
    call.use_device(ordinal)
    get_attribute(call, result, number, kernel)


@exported("cuKernelSetAttribute")
def set_attribute_on(call: DriverCall, number: Int, value: Int, kernel: int, ordinal: Int) -> None:
    call.use_device(ordinal)
    kernels.set_attribute(call, kernel, number, value)


@exported("cuKernelSetCacheConfig")
def take_hint_on(
    call: DriverCall, kernel: int, setting: Annotated[Int, range(4)], ordinal: Int
) -> None:
    call.use_device(ordinal)
    kernels.take_hint(call, kernel, setting)


@exported("cuKernelGetFunction")
def get_function(call: DriverCall, result: int, kernel: int) -> None:
    symbol_at(call, kernel)
    call.memory.put(result, "Q", kernel)


@exported("cuFuncGetModule", "cuKernelGetLibrary")
def get_module(call: DriverCall, result: int, function: int) -> None:
    call.memory.put(result, "Q", symbol_at(call, function).module)


@exported("cuFuncLoad")
def load(call: DriverCall, function: int) -> None:
    kernel_at(call, function)


@exported("cuFuncIsLoaded")
def is_loaded(call: DriverCall, result: int, function: int) -> None:
    load(call, function)
    call.memory.put(result, "i", _LOADED)


@exported("cuFuncGetParamInfo", "cuKernelGetParamInfo")
def get_parameter(call: DriverCall, function: int, position: int, offset: int, size: int) -> None:
    places = kernel_at(call, function).parameters
    if position >= len(places):
        raise Failure(Status.INVALID_VALUE)  # the only way to count them
    for result, value in zip((offset, size), places[position], strict=True):
        if result:
            call.memory.put(result, "Q", value)
