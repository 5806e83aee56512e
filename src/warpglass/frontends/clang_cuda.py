"""Plain CUDA through clang, where NVIDIA's compiler is absent."""

from dataclasses import dataclass, field

from warpglass.frontends import clang, probes
from warpglass.frontends.clang import Clang
from warpglass.frontends.compile_cache import DEPFILE_FLAGS, external_dependencies
from warpglass.frontends.compiler import (
    OLDEST_CAPABILITY,
    CompilerInput,
    CompilerOutput,
    Target,
    folder_with,
)
from warpglass.frontends.libclc import Libclc, find_libclc
from warpglass.frontends.library_headers import CLANG_HEADERS
from warpglass.frontends.llvm_fixups import mended
from warpglass.frontends.opencl import built_ins
from warpglass.support.errors import CompileError

LIMITS = (
    "NVRTC is not installed, so clang compiled this file. It has CUDA's built-in variables, "
    "atomics, warp functions and mathematics, but none of NVIDIA's headers."
)

_NEWEST_CAPABILITY = 90
_PTX_VERSION = "--cuda-feature=+ptx78"
_LANGUAGE = (
    f"-x cuda --cuda-device-only {_PTX_VERSION} -nocudainc -nocudalib -nostdlibinc "
    "-fno-exceptions -fno-rtti -fno-sized-deallocation -Wno-inline-new-delete "
    "-Wno-unknown-cuda-version -std=c++17 "
    "--target=x86_64-unknown-linux-gnu "  # the same sizes and macros on every computer
    "-Xclang -ffp-contract=fast-honor-pragmas "  # which spares libclc's exact steps
    "-Wno-c++11-narrowing -Wno-register"  # NVIDIA's compilers accept both
).split()
_BACK_END = "-w", "--target=nvptx64-nvidia-cuda", _PTX_VERSION
_FAST_MATH = {"--ftz": "true", "--prec-div": "false", "--prec-sqrt": "false"}


@dataclass(frozen=True)
class ClangCuda:
    """clang with the math library, if there is one. Its fields are part of the cache's keys."""

    clang: Clang
    libclc: Libclc | None
    corrections: dict[str, str] = field(default_factory=built_ins.sources)

    def compile_program(self, program: CompilerInput, target: Target) -> CompilerOutput:
        architecture = min(max(target.capability, OLDEST_CAPABILITY), _NEWEST_CAPABILITY)
        own = _flags(program.flags)
        flags = [*_LANGUAGE, f"--cuda-gpu-arch=sm_{architecture}", *own, *clang.TO_LLVM_CODE]
        flags += ["-isystem", str(CLANG_HEADERS), "-include", "cuda_runtime.h"]
        with folder_with(program.headers | {"main.cu": program.main}) as folder:
            if self.libclc:
                flags += ["-D__warpglass_has_libclc", *built_ins.link_flags(self.libclc, folder)]
            output, log = self.clang.run([*flags, *DEPFILE_FLAGS], "main.cu", folder)
            dependencies = []
            if output is not None:
                dependencies = external_dependencies(folder)
                (folder / "main.ll").write_text(mended(output.decode()), encoding="utf-8")
                flags = [*_BACK_END, f"-march=sm_{architecture}", *own, *clang.FROM_LLVM_CODE]
                output, failure = self.clang.run(flags, "main.ll", folder)
                log += failure
        ptx = None if output is None else clang.as_ptx(output)
        symbols = probes.kernel_symbols(ptx or "", program.kernels)
        return CompilerOutput(self.clang.name, ptx, log, symbols, folder, dependencies)


def find_clang_cuda() -> ClangCuda:
    libclc = find_libclc()
    compiler = libclc.clang if libclc else next(clang.installed(), None)
    if compiler is None:
        raise CompileError(
            "CUDA C++ needs NVIDIA's compiler NVRTC, which exists for Linux and Windows only, or "
            f"else {clang.WANTED}. {clang.INSTALL}"
        )
    return ClangCuda(compiler, libclc)


def _flags(given: list[str]) -> list[str]:
    """clang's flags for nvcc's. An explicit option outranks --use_fast_math, in any order."""
    flags = [flag for flag in given if flag.startswith("--std=")]
    if "--use_fast_math" in given:
        named = {flag.partition("=")[0] for flag in given}
        implied = [f"{name}={value}" for name, value in _FAST_MATH.items() if name not in named]
        given = [each.replace("--prec-div=false", clang.FAST_DIVISION) for each in implied + given]
        flags.append("-D__USE_FAST_MATH__")
    return [*flags, *clang.from_nvcc_flags(given), *["-D__CUDA_FTZ"] * ("--ftz=true" in given)]
