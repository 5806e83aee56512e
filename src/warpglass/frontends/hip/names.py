"""HIP's names for CUDA's. Most differ only in their prefix, so they come from CUDA's headers."""

import functools
import re
from pathlib import Path

from warpglass.frontends import nvrtc
from warpglass.frontends.compiler import bundled_files
from warpglass.frontends.hip.gpu import OWN_ATTRIBUTES

_RUNTIME_HEADERS = """
    cuda_runtime.h cuda_runtime_api.h driver_types.h driver_functions.h channel_descriptor.h
    texture_types.h surface_types.h cuComplex.h
""".split()
_TYPE_HEADERS = "driver_types.h", "texture_types.h", "surface_types.h"
_TYPE = re.compile(r"^(enum|struct) __device_builtin__ +(cuda\w+)\s*{([^}]*)", re.MULTILINE)
_EXTENDED = "cudaDeviceProp", "cudaPointerAttributes"
_NAME = re.compile(r"\b(make_)?cu(?:da(?=[A-Z])|(?=C[a-z]+\b|(?:Float|Double)?Complex))(\w+)")
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_CONSTANT = re.compile(r"^#define[ \t]+(cuda[A-Z]\w*)[ \t]+([(\d].*)", re.MULTILINE)
_DEFINED_BY_US = re.compile(r"(?:#define |inline hipError_t |_extension\()(hip\w+)")

# HIP's name, and then CUDA's, without their prefixes.
_IRREGULAR = """
    HostFree:FreeHost HostMallocDefault:HostAllocDefault HostMallocMapped:HostAllocMapped
    HostMallocPortable:HostAllocPortable HostMallocWriteCombined:HostAllocWriteCombined
    DeviceAttribute_t:DeviceAttr FuncCache_t:FuncCache Limit_t:Limit UUID:UUID_t
    ErrorOutOfMemory:ErrorMemoryAllocation
    ErrorNotInitialized:ErrorInitializationError ErrorDeinitialized:ErrorCudartUnloading
    ErrorInvalidHandle:ErrorInvalidResourceHandle ErrorInvalidImage:ErrorInvalidKernelImage
    ErrorInvalidContext:ErrorDeviceUninitialized ErrorNoBinaryForGpu:ErrorNoKernelImageForDevice
    ErrorNotFound:ErrorSymbolNotFound ErrorLaunchTimeOut:ErrorLaunchTimeout
    ErrorECCNotCorrectable:ErrorECCUncorrectable ErrorMapFailed:ErrorMapBufferObjectFailed
    ErrorUnmapFailed:ErrorUnmapBufferObjectFailed ErrorContextAlreadyInUse:ErrorDeviceAlreadyInUse
    BindTexture:BindTexture BindTexture2D:BindTexture2D BindTextureToArray:BindTextureToArray
    UnbindTexture:UnbindTexture
"""
_IRREGULAR_ATTRIBUTES = """
    MultiprocessorCount:MultiProcessorCount MemoryBusWidth:GlobalMemoryBusWidth
    DeviceOverlap:GpuOverlap PciDomainID:PciDomainId ClockInstructionRate:ClockRate
    MaxBlocksPerMultiProcessor:MaxBlocksPerMultiprocessor
    SharedMemPerBlockOptin:MaxSharedMemoryPerBlockOptin
    SharedMemPerMultiprocessor:MaxSharedMemoryPerMultiprocessor
    ReservedSharedMemPerBlock:ReservedSharedMemoryPerBlock
    PersistingL2CacheMaxSize:MaxPersistingL2CacheSize
    AccessPolicyMaxWindowSize:MaxAccessPolicyWindowSize MaxSurface1D:MaxSurface1DWidth
    MaxTexture1DLinear:MaxTexture1DLinearWidth MaxTextureCubemap:MaxTextureCubemapWidth
"""
_RENAMED = {
    f"{cuda}{pair.split(':')[1]}": f"{hip}{pair.split(':')[0]}"
    for pairs, hip, cuda in (
        (_IRREGULAR, "hip", "cuda"),
        (_IRREGULAR_ATTRIBUTES, "hipDeviceAttribute", "cudaDevAttr"),
    )
    for pair in pairs.split()
}
_IN_A_MESSAGE = re.compile(r"^ *\d+ \| .*|\b(cuda|__hip)([A-Z]\w*)|(?<= )CUDA(?= )", re.MULTILINE)


def hip_name(cuda_name: str) -> str:
    return _RENAMED.get(cuda_name) or _regular(cuda_name)


def in_hips_words(message: str) -> str:
    """The lines of source that it quotes stay as they are, and so do a program's own names."""

    def translated(found: re.Match[str]) -> str:
        word, prefix, stem = found.group(0, 1, 2)
        if prefix == "__hip":
            return f"hip{stem}"
        if word == "CUDA":
            return "HIP"
        return hip_name(word) if word in _cuda_names() else word

    return _IN_A_MESSAGE.sub(translated, message)


def definitions() -> str:
    """A macro for each name. A constant gets its value, since portable programs define CUDA's
    name as HIP's, and the two macros would then lead nowhere."""
    pairs = {_regular(name): name for name in sorted(_cuda_names())}
    pairs |= {hip: cuda for cuda, hip in _RENAMED.items()}
    for name in _DEFINED_BY_US.findall(bundled_files("hip/include")["runtime_api.h"]):
        pairs.pop(name, None)
    values = dict(_CONSTANT.findall(_declarations()))
    for number, name in OWN_ATTRIBUTES.items():
        pairs[f"hipDeviceAttribute{name}"] = f"((enum cudaDeviceAttr){number})"
    for axis in "xyz":
        for variable in "threadIdx", "blockIdx", "blockDim", "gridDim":
            pairs[f"hip{variable[0].upper()}{variable[1:]}_{axis}"] = f"{variable}.{axis}"
    return "".join(f"#define {hip} {values.get(cuda, cuda)}\n" for hip, cuda in pairs.items())


def math_constants() -> str:
    """A macro for each, such as HIP_PI_F."""
    cudas = (nvrtc.toolkit_folders()[0] / "math_constants.h").read_text("utf-8", "replace")
    constants = re.findall(r"^#define CUDART_(\w+)", cudas, re.MULTILINE)
    return "".join(f"#define HIP_{name} CUDART_{name}\n" for name in constants)


def types_for_c(folder: Path) -> str:
    """What C needs of the types in a toolkit's headers: names without `enum` or `struct`, as HIP
    has them, and the members of each structure, to extend it with."""
    texts = ((folder / name).read_text("utf-8", "replace") for name in _TYPE_HEADERS)
    lines = ["#pragma once"]
    for kind, name, members in _TYPE.findall(_COMMENT.sub("", "".join(texts))):
        lines.append(f"typedef {kind} {name} {name};")
        if name in _EXTENDED:
            lines.append(f"#define __warpglass_members_of_{name} {' '.join(members.split())}")
    return "\n".join([*lines, ""])


def _regular(cuda_name: str) -> str:
    name = _NAME.sub(r"\1hip\2", cuda_name)
    return name.replace("hipDevAttr", "hipDeviceAttribute")


@functools.cache
def _cuda_names() -> frozenset[str]:
    return frozenset(each[0] for each in _NAME.finditer(_declarations()))


@functools.cache
def _declarations() -> str:
    folder = nvrtc.toolkit_folders()[0]
    texts = ((folder / name).read_text("utf-8", "replace") for name in _RUNTIME_HEADERS)
    return _COMMENT.sub("", "".join(texts))
