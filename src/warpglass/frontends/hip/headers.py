"""HIP's headers for one device: ours, and those that are generated."""

import functools
from collections.abc import Iterator

from warpglass.frontends import nvrtc
from warpglass.frontends.compiler import bundled_files
from warpglass.frontends.hip import names
from warpglass.frontends.hip.gpu import VERSION, WALL_CLOCK_KHZ, Gpu
from warpglass.frontends.library_headers import OWN_PREFIX
from warpglass.support.errors import UnsupportedError

PREFIX = f"{OWN_PREFIX}hip_"
RUNTIME = f"{PREFIX}runtime.h"
"""Every file of HIP gets it first."""
MACROS = f"{PREFIX}device.h"

# Which of ours each of the headers in hip/ includes.
_PUBLIC = {
    "hip_runtime hip_vector_types math_functions device_functions": "runtime",
    "hip_runtime_api hip_common hip_version driver_types texture_types": "runtime_api",
    "hip_texture_types surface_types channel_descriptor": "runtime_api",
    "hip_bf16 hip_bfloat16": "bf16",
    "hip_cooperative_groups": "cooperative_groups",
}
_OF_CUDA = {"hip_fp16": "cuda_fp16.h", "hip_complex": "cuComplex.h"}
_VERSION_MACROS = "HIP_VERSION_MAJOR", "HIP_VERSION_MINOR", "HIP_VERSION_PATCH"
_WIDTH_MACROS = "__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"
_WIDE_FUNCTIONS = "shfl shfl_up shfl_down shfl_xor ballot any all match_any match_all".split()
_REDUCTIONS = [f"reduce_{name}" for name in "add min max and or xor".split()]
_WIDE_NAMES = {
    **{f"__{name}": f"__wavefront_{name}" for name in (*_WIDE_FUNCTIONS, "activemask", "syncwarp")},
    **{f"__{name}_sync": f"__wavefront_{name}_sync" for name in _WIDE_FUNCTIONS + _REDUCTIONS},
    "warpSize": "__warpSize",
}
"""The names that CUDA's compilers have taken for 32 lanes."""


@functools.cache
def headers(gpu: Gpu) -> dict[str, str]:
    """By the name that a program includes."""
    if not nvrtc.is_installed():
        raise UnsupportedError(
            "HIP needs NVIDIA's compiler, which exists only for Linux and Windows."
        )
    own = {
        **bundled_files("hip/include"),
        "names.h": f"#pragma once\n{names.definitions()}",
        "device.h": "\n".join(["#pragma once", *_macros(gpu), ""]),
        "toolkit.h": "#include <cuda_runtime.h>\n",
        **_switches(gpu),
    }
    return {
        **{PREFIX + name: text for name, text in own.items()},
        **{f"hip/{name}.h": as_cuda(f"#include <{each}>") for name, each in _OF_CUDA.items()},
        "hip/hip_math_constants.h": f"#include <math_constants.h>\n{names.math_constants()}",
        **{
            f"hip/{name}.h": f"#include <{PREFIX}{included}.h>\n"
            for row, included in _PUBLIC.items()
            for name in row.split()
        },
    }


def as_cuda(directive: str) -> str:
    """A header in which one of NVIDIA's keeps the warps of 32 that it was written for."""
    before, after = (f"#include <{PREFIX}as_{each}.h>" for each in ("cuda", "hip"))
    return f"#include <{RUNTIME}>\n{before}\n{directive}\n{after}\n"


def _switches(gpu: Gpu) -> dict[str, str]:
    """The headers that give the wide names their meaning in HIP, and put it aside for a while."""
    wide = _WIDE_NAMES if gpu.platform == "amd" else {}
    defined = "".join(f"#define {old} {new}\n" for old, new in wide.items())
    restored = "".join(f'#pragma pop_macro("{name}")\n' for name in wide)
    return {
        "wide_names.h": defined,
        "as_cuda.h": "".join(f'#pragma push_macro("{name}")\n#undef {name}\n' for name in wide),
        # NVRTC ignores those pragmas.
        "as_hip.h": f"#ifdef __CUDACC_RTC__\n{defined}#else\n{restored}#endif\n",
    }


def _macros(gpu: Gpu) -> Iterator[str]:
    always: dict[str, int | str] = dict(zip(_VERSION_MACROS, VERSION, strict=True))
    always |= {f"__HIP_PLATFORM_{gpu.platform.upper()}__": 1, f"{OWN_PREFIX}{gpu.platform}": 1}
    always[f"{OWN_PREFIX}lanes"] = gpu.lanes
    always[f"{OWN_PREFIX}wall_clock_khz"] = WALL_CLOCK_KHZ
    always[f"{OWN_PREFIX}features"] = ", ".join(each.member for each in gpu.features)
    features = {each.macro: int(each.is_present) for each in gpu.features}
    always |= dict.fromkeys(features, 0)
    in_hipcc, in_kernels = {"__HIPCC__": 1}, {"__HIP_DEVICE_COMPILE__": 1, **features}
    if gpu.platform == "amd":
        in_hipcc |= {"__HIP__": 1, **dict.fromkeys(_WIDTH_MACROS, gpu.lanes)}
    if generation := gpu.generation:
        families = "AMDGCN", "AMDGPU", gpu.architecture, f"GFX{generation[0]}"
        in_kernels |= {f"__{name}__": 1 for name in families}
    if gpu.platform == "amd" and "images" in gpu.lacks:
        in_kernels |= {"__HIP_NO_IMAGE_SUPPORT": 1, "__HIP_NO_IMAGE_SUPPORT__": 1}
    groups = (
        ("#if 1", always),
        ("#ifdef __CUDACC__", in_hipcc),
        ("#ifdef __CUDA_ARCH__", in_kernels),
    )
    for condition, macros in groups:
        definitions = (f"#undef {name}\n#define {name} {value}" for name, value in macros.items())
        yield from (condition, *definitions, "#endif")
