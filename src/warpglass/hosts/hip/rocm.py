"""A folder that is laid out as ROCm's: headers, tools, and packages for CMake."""

import re
from pathlib import Path

from warpglass.frontends import nvrtc
from warpglass.frontends.compiler import bundled_files
from warpglass.frontends.executables.adapting import OWN_HEADERS
from warpglass.frontends.executables.toolkit import Toolkit
from warpglass.frontends.hip.gpu import Gpu
from warpglass.frontends.hip.headers import PREFIX, as_cuda, headers
from warpglass.frontends.hip.names import types_for_c
from warpglass.hosts.hip.library import LINKER_SCRIPT
from warpglass.hosts.hip.tools import HOME_VARIABLE, VERSION_TEXT
from warpglass.support import cache

_PACKAGE = f"""\
get_filename_component(_rocm "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)
set(hip_INCLUDE_DIRS "${{_rocm}}/include")
set(hip_LIBRARIES hip::host hip::device)
set(HIP_INCLUDE_DIRS "${{hip_INCLUDE_DIRS}}")
set(HIP_HIPCC_EXECUTABLE "${{_rocm}}/bin/hipcc")
set(HIP_VERSION {VERSION_TEXT})
foreach(_name hip::host hip::device hip::amdhip64 hip-lang::device)
  if(NOT TARGET ${{_name}})
    add_library(${{_name}} INTERFACE IMPORTED GLOBAL)
    target_include_directories(${{_name}} INTERFACE "${{hip_INCLUDE_DIRS}}")
    target_link_libraries(${{_name}} INTERFACE amdhip64)
  endif()
endforeach()
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
"""
_PACKAGE_VERSION = f"""\
set(PACKAGE_VERSION {VERSION_TEXT})
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
"""
_ROCMS_VARIABLES = "ROCM_PATH", "HIP_PATH", "hip_ROOT", "hip_DIR", "HIP_DIR"
"""CMake looks first at hip_ROOT, but ignores it in a project for a version before 3.12."""
_ENUMERATOR = "bin/rocm_agent_enumerator"
_LINKS = {"bin/hipcc": "hipcc", "bin/hipconfig": "hipconfig", "llvm/bin/clang++": "hipcc"}
_THRUSTS_HIP = """\
THRUST_NAMESPACE_BEGIN
namespace cuda_cub {}
namespace hip = cuda_cub;
THRUST_NAMESPACE_END
"""
_MARK_OF_CUDA_13 = "cccl/cuda/version"
"""Where the header of legacy names finds it, it puts back the members that cudaDeviceProp lost."""
_CUDAS_HEADER = re.compile(r'^# \d+ "(.*)/cuda_runtime_api\.h"', re.MULTILINE)


def rocm_home(toolkit: Toolkit, gpu: Gpu, tools: Path, spare_folder: Path) -> Path:
    """`tools` is the folder that has hipcc and hipconfig."""

    def fill(home: Path) -> None:
        for name, text in _files(toolkit, gpu).items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text, encoding="utf-8")
        (home / _ENUMERATOR).chmod(0o755)
        for name, tool in _LINKS.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).symlink_to(tools / tool)

    code = cache.source_digest("warpglass.frontends.hip"), cache.files_digest([Path(__file__)])
    key = toolkit, gpu, tools, nvrtc.identity(), code, bundled_files("hip/include")
    return cache.folder("rocm", ascii(key), fill, spare_folder)


def rocm_variables(home: Path, gpu: Gpu) -> dict[str, str]:
    """ROCm's own are set only for AMD's platform, or a portable build would turn to HIP."""
    of_rocm = _ROCMS_VARIABLES if gpu.platform == "amd" else ()
    return dict.fromkeys((HOME_VARIABLE, *of_rocm), str(home))


def _files(toolkit: Toolkit, gpu: Gpu) -> dict[str, str]:
    files = {f"include/{name}": text for name, text in _headers(toolkit, gpu).items()}
    for name in "hip", "hip-lang":
        files[f"lib/cmake/{name}/{name}-config.cmake"] = _PACKAGE
        files[f"lib/cmake/{name}/{name}-config-version.cmake"] = _PACKAGE_VERSION
    files["lib/libamdhip64.so"] = LINKER_SCRIPT
    files[_ENUMERATOR] = f"#!/bin/sh\necho {gpu.architecture or 'gfx000'}\n"
    return files


def _headers(toolkit: Toolkit, gpu: Gpu) -> dict[str, str]:
    """With what leads the host's own compiler to CUDA's, and with Thrust's as ROCm has them."""
    found = _CUDAS_HEADER.search(toolkit.preprocessed("cuda_runtime_api.h"))
    assert found, "the preprocessor names each file that it reads"
    cudas = OWN_HEADERS / "warpglass_legacy_names.h", Path(found[1], "cuda_runtime.h")
    thrusts = sorted(nvrtc.toolkit_folders()[1].glob("thrust/*.h"))
    mark = Path(found[1], _MARK_OF_CUDA_13)
    return {
        **headers(gpu),
        **({_MARK_OF_CUDA_13: f'#include "{mark}"\n'} if mark.is_file() else {}),
        f"{PREFIX}toolkit.h": "".join(f'#include "{each}"\n' for each in cudas),
        f"{PREFIX}types_for_c.h": types_for_c(Path(found[1])),
        **{f"thrust/{e.name}": as_cuda(f"#include_next <thrust/{e.name}>") for e in thrusts},
        "thrust/execution_policy.h": as_cuda("#include_next <thrust/execution_policy.h>")
        + _THRUSTS_HIP,
        "thrust/system/hip/execution_policy.h": "#include <thrust/execution_policy.h>\n",
    }
