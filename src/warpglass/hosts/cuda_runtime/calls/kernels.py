"""What a program can ask of a kernel, and set: its attributes and its occupancy."""

import bisect
from typing import Annotated

from warpglass.driver.clusters import PORTABLE_CLUSTER_SIZE, compiled_cluster, largest_cluster
from warpglass.driver.status import Failure, Status
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.cuda_runtime.images import Symbol
from warpglass.hosts.cuda_runtime.loading import LoadedKernel
from warpglass.hosts.process.signatures import Int
from warpglass.results import FindingKind, Shape
from warpglass.support.errors import UnsupportedError

# cudaFuncAttribute
_MOST_DYNAMIC_SHARED, _CARVEOUT = 8, 9
_CLUSTER_LENGTHS, _ALLOWS_LARGE_CLUSTERS, _CLUSTER_POLICY = (11, 12, 13), 14, 15
VERSIONS_OFFSET = 32
"""Of ptxVersion and binaryVersion, in cudaFuncAttributes."""


def kernel_at(call: Call, stub: int) -> LoadedKernel:
    return call.process.kernel(symbol_at(call, stub), call.context)


def symbol_at(call: Call, stub: int) -> Symbol:
    """`stub` is the address that a kernel's name has in host code, and serves as its handle."""
    if (symbol := call.process.image.kernels.get(stub)) is None:
        raise Failure(
            Status.INVALID_FUNCTION, "is given no __global__ function", FindingKind.BAD_LAUNCH
        )
    return symbol


@exported("__cudaGetKernel", "cudaGetKernel", "cudaGetFuncBySymbol", survives_faults=True)
def get_handle(call: Call, result: int, stub: int) -> None:
    call.memory.put(result, "Q", stub)


@exported("cudaFuncGetName")
def get_name(call: Call, result: int, stub: int) -> None:
    call.memory.put(result, "Q", call.string(symbol_at(call, stub).name))


@exported("cudaFuncGetAttributes")
def get_attributes(call: Call, result: int, stub: int) -> None:
    call.memory.put(result, "3Q13i", *attributes_of(call, stub))


def attributes_of(call: Call, stub: int) -> tuple[int, ...]:
    """In the order of cudaFuncAttributes."""
    kernel = kernel_at(call, stub)
    # Thrust and CUB choose their algorithms' shapes by the first, as the kernels were compiled.
    target = call.process.code(call.process.image.kernels[stub].module).target
    versions = target, max(call.device.spec.chip.compute_capability, target)
    needs = kernel.attributes
    sizes = needs.static_shared_bytes, needs.constant_bytes, needs.local_bytes
    limits = needs.most_threads, needs.registers
    shared = kernel.most_dynamic_shared_bytes, call.context.preferences.get((stub, _CARVEOUT), -1)
    variant, cluster = kernel.function.variant(call.device), required_cluster(call, stub)
    needs_cluster = int("explicitcluster" in variant.function.directives)
    settings = (_setting(call, stub, each) for each in (_CLUSTER_POLICY, _ALLOWS_LARGE_CLUSTERS))
    return *sizes, *limits, *versions, 0, *shared, needs_cluster, *(cluster or (0, 0, 0)), *settings


def required_cluster(call: Call, stub: int) -> Shape | None:
    """As the kernel was compiled, or else as its attributes were set."""
    preferences = call.context.preferences
    x, y, z = [preferences.get((stub, each), 0) for each in _CLUSTER_LENGTHS]
    compiled = compiled_cluster(kernel_at(call, stub).function.variant(call.device))
    return compiled or ((x, y, z) if x or y or z else None)


def most_cluster_blocks(call: Call, stub: int) -> int:
    most = largest_cluster(kernel_at(call, stub).function.variant(call.device), call.device)
    return (
        most if _setting(call, stub, _ALLOWS_LARGE_CLUSTERS) else min(most, PORTABLE_CLUSTER_SIZE)
    )


def _setting(call: Call, stub: int, number: int) -> int:
    return call.context.preferences.get((stub, number), 0)


@exported("cudaFuncSetAttribute", "cudaKernelSetAttributeForDevice")
def set_attribute(call: Call, stub: int, number: Int, value: Int) -> None:
    kernel = kernel_at(call, stub)
    if number == _MOST_DYNAMIC_SHARED:
        most = call.device.spec.shared.per_block_bytes - kernel.attributes.static_shared_bytes
        if not 0 <= value <= most:
            reason = f"asks for {value:,} bytes of shared memory, and at most {most:,} are left"
            raise Failure(Status.INVALID_VALUE, reason)
        kernel.most_dynamic_shared_bytes = value
    elif number == _CARVEOUT:
        if not -1 <= value <= 100:
            raise Failure(Status.INVALID_VALUE, f"asks for a carve-out of {value} per cent")
        call.context.preferences[stub, number] = value
    elif number in (*_CLUSTER_LENGTHS, _ALLOWS_LARGE_CLUSTERS, _CLUSTER_POLICY):
        if number in _CLUSTER_LENGTHS and compiled_cluster(kernel.function.variant(call.device)):
            raise Failure(Status.NOT_PERMITTED, "cannot change what __cluster_dims__ has set")
        if value < 0:
            raise Failure(Status.INVALID_VALUE, f"is given {value}")
        call.context.preferences[stub, number] = value
    else:
        name = call.program.declarations.names("cudaFuncAttribute").get(number, number)
        raise UnsupportedError(f"{call.location}: the attribute {name} is not supported.")


@exported("cudaFuncSetCacheConfig", "cudaFuncSetSharedMemConfig")
def take_hint(call: Call, stub: int, setting: Annotated[Int, range(4)]) -> None:
    """Shared memory always gets what the resident blocks need."""
    kernel_at(call, stub)


@exported(
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
)
def get_occupancy(call: Call, result: int, stub: int, threads: Int, shared_bytes: int) -> None:
    _check_positive(threads)
    call.memory.put(result, "i", kernel_at(call, stub).blocks_per_core(threads, shared_bytes))


@exported("cudaOccupancyAvailableDynamicSMemPerBlock")
def get_spare_shared(call: Call, result: int, stub: int, blocks: Int, threads: Int) -> None:
    _check_positive(min(threads, blocks))
    kernel = kernel_at(call, stub)
    sizes = range(kernel.most_dynamic_shared_bytes + 1)
    fit = bisect.bisect(
        sizes, False, key=lambda size: kernel.blocks_per_core(threads, size) < blocks
    )
    if not fit:
        raise Failure(Status.INVALID_VALUE, f"asks for {blocks} blocks, more than a core holds")
    call.memory.put(result, "Q", fit - 1)


def _check_positive(count: int) -> None:
    if count < 1:
        raise Failure(Status.INVALID_VALUE, f"is given {count} as a number of threads or blocks")
