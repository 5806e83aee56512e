"""The few calls of HIP whose answers are not CUDA's."""

import re
import struct

from msgspec import structs

from warpglass.compiler.variant import gpu_of
from warpglass.devices import Device
from warpglass.driver.allocations import Allocation, Kind
from warpglass.driver.pools import Pool
from warpglass.driver.properties import properties
from warpglass.driver.status import Status
from warpglass.frontends.hip.gpu import OWN_ATTRIBUTES, WALL_CLOCK_KHZ, Gpu
from warpglass.frontends.hip.names import hip_name, in_hips_words
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.calls.copies import issue_fill
from warpglass.hosts.cuda_runtime.calls.device import get_attribute, get_error_string
from warpglass.hosts.cuda_runtime.calls.memory import free
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.cuda_runtime.transfers import Fill
from warpglass.hosts.process.signatures import Int
from warpglass.results import Finding, FindingKind
from warpglass.support.errors import UnsupportedError

_OWN_PROPERTIES = struct.Struct(f"256sQii{len(Gpu().features)}Iii")
"""The members that runtime_api.h adds to make hipDeviceProp_t."""
_OWN_ANSWERS = {"FineGrainSupport": 1, "ImageSupport": 1, "WallClockRate": WALL_CLOCK_KHZ}
"""The other attributes that CUDA lacks are 0."""


@exported("__hipStart", survives_faults=True)
def start(call: Call, lanes: Int) -> None:
    """Each file that hipcc has compiled calls this before main."""
    call.program.observer.reword = _in_hips_words
    if lanes != (width := call.device.spec.core.warp_size):
        raise UnsupportedError(
            f"{call.process.name} was built for a warpSize of {lanes}, and this device's is "
            f"{width}. Rebuild it for the device, as with make -B."
        )


def _in_hips_words(finding: Finding) -> Finding:
    return structs.replace(finding, message=in_hips_words(finding.message))


@exported("__hipGetErrorName", survives_faults=True)
def get_error_name(call: Call, status: Int) -> int:
    return call.string(hip_name(call.error_name(status)))


@exported("__hipGetErrorString", survives_faults=True)
def get_error_text(call: Call, status: Int) -> int:
    """Of the errors that a program can get, this one alone has a text that names CUDA."""
    if status == Status.NO_DEVICE and _is_amds(call.device):
        return call.string("no ROCm-capable device is detected")
    return get_error_string(call, status)


@exported("__hipFree")
def free_any_kind(call: Call, address: int) -> None:
    """ROCm frees pinned memory too, though its manual says otherwise."""
    found = call.process.allocations.around(address)
    call.name = "cudaFree"  # by which `free` knows what kind to expect
    if found and _is_amds(call.device) and _is_pinned_block(found, address):
        headline = f"hipFree is given {found.name}, pinned host memory that needs hipHostFree"
        details = "\n  It works, but HIP does not promise that."
        call.report(FindingKind.BAD_FREE, "warning", headline, details)
        call.name = "cudaFreeHost"
    free(call, address)


def _is_pinned_block(allocation: Allocation, address: int) -> bool:
    is_pinned = allocation.kind is Kind.PINNED and not isinstance(allocation.owner, Pool)
    return is_pinned and allocation.address == address and not allocation.freed_at


@exported(*(f"__hipMemsetD{bits}{end}" for bits in (8, 16, 32) for end in ("", "Async")))
def fill(call: Call, target: int, value: Int, count: int, stream: int = 0) -> None:
    bits = int(re.findall(r"\d+", call.name)[0])
    size = bits // 8
    issue_fill(call, Fill(target, count * size, value % 2**bits, size, count, 1), stream)


@exported("__hipGetDeviceProperties", survives_faults=True)
def get_properties(call: Call, cudas: int, hips: int, ordinal: Int) -> None:
    known = properties(call.device, call.process.platform.gpu(ordinal)) | _generation(call.device)
    structure = call.program.declarations.device_properties(call.version[0])
    call.memory.write(cudas, bytes(structure(**known)))
    gpu = gpu_of(call.device.spec)
    own = _OWN_PROPERTIES.pack(
        gpu.architecture.encode()[:255],
        *(known[key] for key in ("sharedMemPerMultiprocessor", "clockRate", "warpSize")),
        *(each.is_present for each in gpu.features),
        *(0, 0),  # the host cannot reach the device's memory, and the chip has no revisions
    )
    call.memory.write(hips, own)


@exported("__hipDeviceGetAttribute", survives_faults=True)
def get_device_attribute(call: Call, result: int, number: Int, ordinal: Int) -> None:
    if number in OWN_ATTRIBUTES:
        call.process.platform.gpu(ordinal)
        call.memory.put(result, "i", _OWN_ANSWERS.get(OWN_ATTRIBUTES[number], 0))
        return
    get_attribute(call, result, number, ordinal)
    name = call.program.declarations.names("cudaDeviceAttr")[number]
    key = name.removeprefix("cudaDevAttrComputeCapability").lower()
    if key in (generation := _generation(call.device)):
        call.memory.put(result, "i", generation[key])


def _is_amds(device: Device) -> bool:
    return gpu_of(device.spec).platform == "amd"


def _generation(device: Device) -> dict[str, int]:
    """AMD's own numbers, in place of the compute capability that its PTX is made for."""
    return dict(zip(("major", "minor"), gpu_of(device.spec).generation or (), strict=False))
