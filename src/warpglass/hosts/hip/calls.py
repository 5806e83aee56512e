"""The few calls of HIP whose answers are not CUDA's."""

import re
import struct
from typing import Any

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
from warpglass.hosts.cuda_runtime.calls.device import get_error_string, put_attribute
from warpglass.hosts.cuda_runtime.calls.kernels import VERSIONS_OFFSET, get_attributes
from warpglass.hosts.cuda_runtime.calls.memory import free
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.cuda_runtime.transfers import Fill
from warpglass.hosts.hip.conventions import reported_limits, rocms_conventions
from warpglass.hosts.process.signatures import Int
from warpglass.results import Finding, FindingKind
from warpglass.support.errors import UnsupportedError

_OWN_PROPERTIES = struct.Struct(f"256sQii{len(Gpu().features)}Iii")
"""The members that runtime_api.h adds to make hipDeviceProp_t."""
_OWN_ANSWERS = {"FineGrainSupport": 1, "WallClockRate": WALL_CLOCK_KHZ}
"""The other attributes that CUDA lacks are 0, but for ImageSupport."""
_ROCMS_GRID = 2**31 - 1, 65536, 65536
"""As it reports that. What it enforces is the threads along each axis."""
_ROCMS_VERSIONS = 30, 2
"""Every kernel's ptxVersion, and its binaryVersion, which numbers the ABI."""


@exported("__hipStart", survives_faults=True)
def start(call: Call, lanes: Int) -> None:
    """Each file that uses HIP calls this before main, with no lanes if it can have no kernels."""
    call.program.observer.reword = _in_hips_words
    if _is_amds(call.device):
        call.process.platform.conventions = rocms_conventions(call.device)
    if lanes and lanes != (width := call.device.spec.core.warp_size):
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
    known = properties(call.device, call.process.platform.gpu(ordinal)) | _rocms_answers(call)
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
        answers = {**_OWN_ANSWERS, "ImageSupport": bool(call.conventions.texture_limits)}
        call.memory.put(result, "i", answers.get(OWN_ATTRIBUTES[number], 0))
        return
    put_attribute(call, result, number, ordinal, _rocms_answers(call))


@exported("__hipFuncGetAttributes")
def get_kernel_attributes(call: Call, result: int, stub: int) -> None:
    """Thrust still gets CUDA's versions, by CUDA's call, and chooses its algorithms by them."""
    get_attributes(call, result, stub)
    if _is_amds(call.device):
        call.memory.put(result + VERSIONS_OFFSET, "2i", *_ROCMS_VERSIONS)


def _is_amds(device: Device) -> bool:
    return gpu_of(device.spec).platform == "amd"


def _rocms_answers(call: Call) -> dict[str, Any]:
    """The properties and attributes that differ from CUDA's, such as the architecture's numbers."""
    if not _is_amds(call.device):
        return {}
    conventions, spec = call.conventions, call.device.spec
    has_textures = bool(conventions.texture_limits)
    alignment = conventions.texture_alignment * has_textures
    limits = reported_limits(conventions)
    sizes = {name: tuple(axes.values()) for name, axes in limits.items()}
    return {
        **dict(zip(("major", "minor"), gpu_of(spec).generation or (), strict=False)),
        **{f"max{name}": each if each[1:] else each[0] for name, each in sizes.items()},
        **{f"Max{name}{axis}": most for name in limits for axis, most in limits[name].items()},
        **dict.fromkeys(("textureAlignment", "surfaceAlignment"), alignment),
        "texturePitchAlignment": conventions.texture_pitch_alignment * has_textures,
        "maxGridSize": tuple(map(min, spec.limits.grid_shape, _ROCMS_GRID)),
    }
