"""What every host tells a program of the device, under the names of cudaDeviceProp."""

import hashlib
import uuid
from typing import Any

from warpglass.devices import Device
from warpglass.devices.schema import Spec
from warpglass.driver.textures import limits as texture_limits
from warpglass.frontends.compiler import OLDEST_CAPABILITY

PITCH_ALIGNMENT = 512

_SHARED_BYTES_WITHOUT_ASKING = 48 << 10
_LARGEST_INT = LARGEST_PITCH = 2**31 - 1
_PERSISTING_CAPABILITY = 80
_HOPPER_CAPABILITY = 90
_LARGEST_ACCESS_WINDOW = (128 << 20) - 4096
_BITS_PER_CHANNEL = 64
_FEATURES = """
    canMapHostMemory deviceOverlap unifiedAddressing managedMemory
    concurrentManagedAccess cooperativeLaunch streamPrioritiesSupported hostRegisterSupported
    memoryPoolsSupported ipcEventSupported computePreemptionSupported
    memoryPoolSupportedHandleTypes hostMemoryPoolsSupported hostNumaMemoryPoolsSupported
    virtualMemoryManagementSupported handleTypePosixFileDescriptorSupported canTex2DGather
""".split()
# The attributes that are not named as their properties are.
_ATTRIBUTE_NAMES = {
    "MaxSharedMemoryPerBlock": "sharedMemPerBlock",
    "MaxSharedMemoryPerBlockOptin": "sharedMemPerBlockOptin",
    "MaxSharedMemoryPerMultiprocessor": "sharedMemPerMultiprocessor",
    "ReservedSharedMemoryPerBlock": "reservedSharedMemPerBlock",
    "MaxRegistersPerBlock": "regsPerBlock",
    "MaxRegistersPerMultiprocessor": "regsPerMultiprocessor",
    "MaxBlocksPerMultiprocessor": "maxBlocksPerMultiProcessor",
    "TotalConstantMemory": "totalConstMem",
    "MaxPersistingL2CacheSize": "persistingL2CacheMaxSize",
    "MaxAccessPolicyWindowSize": "accessPolicyMaxWindowSize",
    "MaxPitch": "memPitch",
    "GpuOverlap": "deviceOverlap",
    "GlobalMemoryBusWidth": "memoryBusWidth",
    "ComputeCapabilityMajor": "major",
    "ComputeCapabilityMinor": "minor",
    "IpcEventSupport": "ipcEventSupported",
    "MempoolSupportedHandleTypes": "memoryPoolSupportedHandleTypes",
}


def properties(device: Device, gpu: int = 0) -> dict[str, Any]:
    """Of the machine's GPU with that number. Those that are absent are 0."""
    spec = device.spec
    chip, limits, shared, dram = spec.chip, spec.limits, spec.shared, spec.dram
    major, minor = divmod(chip.compute_capability or OLDEST_CAPABILITY, 10)
    # A device states only its bandwidth, which programs take to be 2 x clock x width.
    bus_bits = dram.bus_bits or dram.channels * _BITS_PER_CHANNEL
    memory_khz = round(dram.bandwidth_gb_per_s * 1e6 * 4 / bus_bits)
    can_persist = chip.compute_capability >= _PERSISTING_CAPABILITY
    is_hopper = int(chip.compute_capability >= _HOPPER_CAPABILITY)
    return {
        **dict.fromkeys(_FEATURES, 1),
        "name": spec.title.encode()[:255],
        # Letters and digits, since a zero byte would end it in a C structure.
        "uuid": hashlib.sha256(f"{spec.title} {gpu}".encode()).hexdigest()[:16].encode(),
        "pciBusID": gpu + 1,
        "major": major,
        "minor": minor,
        "multiProcessorCount": chip.cores,
        "clockRate": min(round(chip.clock_mhz * 1000), _LARGEST_INT),
        "warpSize": spec.core.warp_size,
        "maxThreadsPerBlock": limits.threads_per_block,
        "maxThreadsDim": tuple(limits.block_shape),
        "maxGridSize": tuple(limits.grid_shape),
        "maxThreadsPerMultiProcessor": limits.warps_per_core * spec.core.warp_size,
        "maxBlocksPerMultiProcessor": limits.blocks_per_core,
        "regsPerBlock": spec.registers.per_block,
        "regsPerMultiprocessor": spec.registers.per_core,
        "sharedMemPerBlock": shared_bytes_without_asking(spec),
        "sharedMemPerBlockOptin": shared.per_block_bytes,
        "sharedMemPerMultiprocessor": shared.capacities_kib[-1] << 10,
        "reservedSharedMemPerBlock": shared.reserved_bytes,
        "totalConstMem": limits.constant_bytes,
        "totalGlobalMem": dram.size_mib << 20,
        "memoryBusWidth": bus_bits,
        "memoryClockRate": min(memory_khz, _LARGEST_INT),
        "l2CacheSize": spec.l2.size_kib << 10,
        "globalL1CacheSupported": int(spec.l1.size_kib > 0),
        "localL1CacheSupported": int(spec.l1.size_kib > 0),
        "singleToDoublePrecisionPerfRatio": int(spec.pipes.fp32.lanes / spec.pipes.fp64.lanes),
        "concurrentKernels": int(chip.concurrent_kernels > 1),
        "asyncEngineCount": spec.links.copy_engines,
        "clusterLaunch": is_hopper,
        "tensorMapAccessSupported": is_hopper,
        "memPitch": LARGEST_PITCH,
        "ECCEnabled": int(dram.has_ecc),
        # As on an A100. No line persists here, whatever a program asks for.
        "persistingL2CacheMaxSize": can_persist * (spec.l2.size_kib << 10) * 3 // 4,
        "accessPolicyMaxWindowSize": can_persist * _LARGEST_ACCESS_WINDOW,
        "textureAlignment": texture_limits.ADDRESS_ALIGNMENT,
        "surfaceAlignment": texture_limits.ADDRESS_ALIGNMENT,
        "texturePitchAlignment": texture_limits.ROW_ALIGNMENT,
        **texture_limits.as_properties(),
    }


def shared_bytes_without_asking(spec: Spec) -> int:
    """A block must ask for more only where that is taken from a cache."""
    most, is_separate = spec.shared.per_block_bytes, spec.shared.placement == "separate"
    return most if is_separate else min(most, _SHARED_BYTES_WITHOUT_ASKING)


def gpu_uuid(device: Device, gpu: int) -> str:
    return f"GPU-{uuid.UUID(bytes=properties(device, gpu)['uuid'])}"


def pci_bus_id(device: Device, gpu: int) -> str:
    return f"0000:{properties(device, gpu)['pciBusID']:02X}:00.0"


def attribute(device: Device, name: str, gpu: int = 0) -> int | None:
    return attribute_among(properties(device, gpu), name)


def attribute_among(known: dict[str, Any], name: str) -> int | None:
    """By the runtime's spelling, as in MaxBlockDimX, or the driver's, as in MAX_BLOCK_DIM_X."""
    values = texture_limits.as_attributes()
    values |= {key: value for key, value in known.items() if isinstance(value, int)}
    values |= {attribute: known[key] for attribute, key in _ATTRIBUTE_NAMES.items()}
    for axis, block, grid in zip("XYZ", known["maxThreadsDim"], known["maxGridSize"], strict=True):
        values |= {f"MaxBlockDim{axis}": block, f"MaxGridDim{axis}": grid}
    wanted = name.replace("_", "").lower()
    return next((min(n, _LARGEST_INT) for key, n in values.items() if key.lower() == wanted), None)
