"""Devices: choosing one, its properties and limits, errors, versions, and waiting for it."""

from typing import Annotated, Any

from cuda.bindings import runtime as nvidias_runtime

from warpglass.driver.properties import attribute_among, properties
from warpglass.driver.status import Failure, Status
from warpglass.frontends.executables.toolkit import Toolkit, packaged_version
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.calls.modules import share_managed_variable
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.process.deferred import Again
from warpglass.hosts.process.signatures import Int

_STACK_LIMIT, _PRINTF_LIMIT, _HEAP_LIMIT = range(3)
# By cudaLimit: stack, printf (the device's), heap, two of dynamic parallelism, and two of L2.
_DEFAULT_LIMITS = (1024, 0, 8 << 20, 2, 2048, 64, 0)
_LARGEST_HEAP = 1 << 34
_LARGEST_STACK = 512 << 10
_FOUR_BYTE_BANKS = 1  # cudaSharedMemConfig

DeviceFlags = Annotated[Int, tuple(n for n in range(256) if n & 7 in (0, 1, 2, 4))]
"""With at most one of the three ways to wait."""


@exported("cudaGetDeviceCount", survives_faults=True)
def get_count(call: Call, result: int) -> None:
    call.memory.put(result, "i", len(call.process.platform.visible))
    call.process.platform.gpu(0)


@exported("cudaGetDevice", survives_faults=True, is_routine=True)
def get_device(call: Call, result: int) -> None:
    call.memory.put(result, "i", call.process.platform.ordinal(call.context.gpu))


@exported("cudaChooseDevice", survives_faults=True)
def choose_device(call: Call, result: int) -> None:
    """All are alike."""
    call.process.platform.gpu(0)
    call.memory.put(result, "i", 0)


@exported("cudaSetDevice", survives_faults=True)
def set_device(call: Call, ordinal: Int) -> None:
    call.use_primary_context(ordinal)


@exported("cudaInitDevice", survives_faults=True)
def initialize_device(call: Call, ordinal: Int) -> None:
    call.process.platform.gpu(ordinal)


@exported("cudaGetDeviceProperties", survives_faults=True)
def get_properties(call: Call, result: int, ordinal: Int) -> None:
    gpu = call.process.platform.gpu(ordinal)
    structure = call.program.declarations.device_properties(call.version[0])
    call.memory.write(result, bytes(structure(**properties(call.device, gpu))))


@exported("cudaDeviceGetAttribute", survives_faults=True)
def get_attribute(call: Call, result: int, number: Int, ordinal: Int) -> None:
    put_attribute(call, result, number, ordinal, {})


def put_attribute(call: Call, result: int, number: int, ordinal: int, own: dict[str, Any]) -> None:
    """`own` has the properties that the caller's runtime gives otherwise than CUDA's."""
    known = properties(call.device, call.process.platform.gpu(ordinal)) | own
    name = call.program.declarations.names("cudaDeviceAttr").get(number)
    if name is None:
        raise Failure(Status.INVALID_VALUE, f"asks for attribute {number}, which there is not")
    call.memory.put(result, "i", attribute_among(known, name.removeprefix("cudaDevAttr")) or 0)


@exported("cudaRuntimeGetVersion", survives_faults=True)
def get_version(call: Call, result: int) -> None:
    call.memory.put(result, "i", _number(call.version))


@exported("cudaDriverGetVersion", survives_faults=True)
def get_driver_version(call: Call, result: int) -> None:
    call.memory.put(result, "i", driver_version(call.program.toolkit))


def driver_version(toolkit: Toolkit) -> int:
    """New enough for the toolkit, and for the NVRTC that comes with Warpglass."""
    return _number(max(toolkit.version, packaged_version()))


def _number(version: tuple[int, int]) -> int:
    return 1000 * version[0] + 10 * version[1]


@exported("cudaDeviceSynchronize", "cudaThreadSynchronize", is_routine=True)
def synchronize(call: Call) -> None:
    gpu, streams = call.context.gpu, call.process.streams
    call.process.platform.captures.forbid_on(gpu)
    call.wait(None)
    call.again = Again(lambda: streams.host_waited_while_idle(gpu))


@exported("cudaDeviceReset", "cudaThreadExit", survives_faults=True)
def reset(call: Call) -> None:
    call.wait(None, then=lambda: start_afresh(call))


def start_afresh(call: Call) -> None:
    gpu = call.context.gpu
    call.process.platform.reset(gpu, str(call.location), call.thread)
    call.process.forget(gpu, str(call.location))
    call.process.contexts[call.process.platform.ordinal(gpu)].flags = 0
    for pointer in call.process.image.managed_variables:
        share_managed_variable(call, pointer)


@exported("cudaDeviceSetLimit")
def set_limit(call: Call, limit: Int, value: int) -> None:
    _default_limit(limit)
    context = call.context
    if limit == _STACK_LIMIT:
        if value > _LARGEST_STACK:
            reason = f"asks for a stack of {value:,} bytes, and the largest is {_LARGEST_STACK:,}"
            raise Failure(Status.INVALID_VALUE, reason)
        context.stack_bytes = value
    if limit == _HEAP_LIMIT:
        if value > min(call.device.spec.dram.size_mib << 20, _LARGEST_HEAP):
            raise Failure(Status.OUT_OF_MEMORY, f"asks for a heap of {value:,} bytes")
        if context.host_calls & {"malloc", "free"}:
            raise Failure(Status.INVALID_VALUE, "comes after a kernel that uses the heap")
        context.resize_heap(value)
    if limit == _PRINTF_LIMIT:
        if "vprintf" in context.host_calls:
            raise Failure(Status.INVALID_VALUE, "comes after a kernel that uses printf")
        context.printf_bytes = value
    call.context.preferences["limit", limit] = value


@exported("cudaDeviceGetLimit")
def get_limit(call: Call, result: int, limit: Int) -> None:
    is_printf = limit == _PRINTF_LIMIT
    default = call.device.spec.limits.printf_bytes if is_printf else _default_limit(limit)
    call.memory.put(result, "Q", call.context.preferences.get(("limit", limit), default))


def _default_limit(limit: int) -> int:
    if limit not in range(len(_DEFAULT_LIMITS)):
        raise Failure(Status.UNSUPPORTED_LIMIT, f"names limit {limit}, which there is not")
    return _DEFAULT_LIMITS[limit]


@exported("cudaSetDeviceFlags")
def set_flags(call: Call, flags: DeviceFlags) -> None:
    call.state.contexts[-1].flags = flags


@exported("cudaGetDeviceFlags")
def get_flags(call: Call, result: int) -> None:
    call.memory.put(result, "I", call.state.contexts[-1].flags)


@exported("cudaDeviceSetCacheConfig")
def set_cache_preference(call: Call, preference: Annotated[Int, range(4)]) -> None:
    call.context.preferences["cudaDeviceGetCacheConfig"] = preference


@exported("cudaDeviceSetSharedMemConfig")
def set_bank_size(call: Call, setting: Annotated[Int, range(3)]) -> None:
    """The banks have a fixed size."""


@exported("cudaDeviceGetSharedMemConfig")
def get_bank_size(call: Call, result: int) -> None:
    call.memory.put(result, "i", _FOUR_BYTE_BANKS + (call.device.spec.shared.bank_bytes == 8))


@exported("cudaDeviceGetCacheConfig")
def get_preference(call: Call, result: int) -> None:
    call.memory.put(result, "i", call.context.preferences.get(call.name, 0))


@exported("cudaProfilerStart", "cudaProfilerStop", "cudaCtxResetPersistingL2Cache")
def take_hint(call: Call) -> None:
    """Every launch is profiled, and no line of L2 persists."""


@exported("cudaPeekAtLastError", survives_faults=True, is_routine=True)
def peek_at_last_error(call: Call) -> int:
    return (call.process.is_fault_known and call.process.fault) or call.state.last_error


@exported("cudaGetLastError", survives_faults=True, is_routine=True)
def get_last_error(call: Call) -> int:
    status, call.state.last_error = peek_at_last_error(call), Status.SUCCESS
    return status


@exported("cudaGetErrorName", survives_faults=True)
def get_error_name(call: Call, status: Int) -> int:
    return call.string(call.error_name(status))


@exported("cudaGetErrorString", survives_faults=True)
def get_error_string(call: Call, status: Int) -> int:
    """NVIDIA's own library knows the texts, and needs no GPU to give them."""
    if status not in list(nvidias_runtime.cudaError_t):
        return call.string(call.error_name(status))
    _, text = nvidias_runtime.cudaGetErrorString(nvidias_runtime.cudaError_t(status))
    return call.string(text.decode())
