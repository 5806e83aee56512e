"""Stands in for hipcc, whose command line is clang's, and has nvcc do its work."""

import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from warpglass.frontends.compiler import Target, folder_with
from warpglass.frontends.executables.adapting import AdaptedNvcc, Finished
from warpglass.frontends.executables.command_line import CommandLine
from warpglass.frontends.hip.headers import MACROS, RUNTIME
from warpglass.frontends.hip.refusals import ABSENT_LIBRARY
from warpglass.frontends.includes import gather
from warpglass.frontends.options import Options
from warpglass.frontends.source import read_source
from warpglass.support.errors import UnsupportedError

LINK_NAME = "warpglass_hip"

_TRANSLATED = {
    "-ffast-math|-Ofast": "--use_fast_math",
    "-fgpu-rdc": "-rdc=true",
    "--emit-static-lib": "-lib",
    "-ffp-contract=off": "--fmad=false",
    "-f(gpu|cuda)-flush-denormals-to-zero": "--ftz=true",
    "-fno-hip-fp32-correctly-rounded-divide-sqrt": "--prec-div=false --prec-sqrt=false",
    "-fgpu-default-stream=per-thread": "--default-stream=per-thread",
    "-mwavefrontsize64": "-D__warpglass_needs_64_lanes",
    "-mno-wavefrontsize64": "",
    "-fopenmp(=.*)?": "-Xcompiler=-fopenmp",
    "-O[gsz]?": "-O2",
    "-g(gdb|dwarf|line).*|-g[1-3]": "-g",
    r"--?std=(c|gnu)\+\+(98|03|0x|1.)": "-std=c++17",
    r"--?std=(c|gnu)\+\+2.": "-std=c++20",
    # These choose AMD's GPU or tools, or clang's warnings. The code that nvcc makes for the host
    # would draw warnings of its own.
    "--(offload|amdgpu|rocm|hip|gpu|cuda|gcc)-.*|-f(no-)?(gpu|hip|offload)-.*": "",
    "-m(no-)?(unsafe-fp-atomics|cumode|code-object-.*)|-ffp-contract=.*": "",
    "-W(?![lpa],).*|-pedantic.*|-R.*|-v|--?save-temps.*|-f(no-)?color-diagnostics": "",
    "-ferror-limit=.*|-f(no-)?(slp-)?vectorize|--?(rtlib|unwindlib)=.*|-stdlib=libstdc..": "",
    "-fuse-ld=lld": "",
    f"-lamdhip64|{ABSENT_LIBRARY}": "",
}
_FOR_CLANG_ALONE = "-mllvm", "-Xclang", "--offload-arch"
"""Each takes the next word."""
_FOR_CODE_OBJECTS = "--genco", "--cuda-device-only", "--offload-device-only"
_LEVELS = "O0", "O1", "O2", "O3"
_CPP_SUFFIXES = ".cpp", ".cc", ".cxx", ".c++", ".C"
_DEVICE_WORDS = {"__global__", "__device__", "__host__", "__HIPCC__", "__HIP__"}


@dataclass(frozen=True)
class Hipcc(AdaptedNvcc):
    headers: Path

    def spelt(self, options: Iterable[str]) -> Iterable[str]:
        return options

    def run(self, words: Sequence[str], stdout: int | None = None) -> Finished:
        """nvcc's -x holds for all inputs, so each source has a run of its own."""
        line = CommandLine(_translated(words))
        # Not to the linker as well: the host's compiler drives that, and ld refuses -pthread.
        options = ["-forward-unknown-to-host-compiler", "-isystem", str(self.headers)]
        # The last level holds, and nvcc would warn of the others.
        levels = [each.name for each in line.arguments if each.name in _LEVELS]
        options.append(f"-{levels[-1] if levels else 'O3'}")
        options += super().spelt(line.without("x", "o", *_LEVELS, inputs=True))
        output = ["-o", name] if (name := line.value("o")) else []
        links, log = not line.has("c", "E", "M", "MM"), ""
        with folder_with({}) as folder:
            inputs = dict(enumerate(line.inputs))
            for number, file in inputs.items():
                if language := self._language(file, line):
                    inputs[number] = str(folder / f"{number}.o")
                    made = ["-c", "-o", inputs[number]] if links else output
                    finished = super().run([*options, *language, *made, file], stdout)
                    finished.stderr = log = log + finished.stderr
                    if finished.returncode:
                        return finished
            if links or not inputs:  # for nvcc to say so
                options += [f"-l{LINK_NAME}", *["-nodlink"] * (not line.is_relocatable)]
                finished = super().run([*inputs.values(), *options, *output], stdout)
                return subprocess.CompletedProcess(
                    words, finished.returncode, finished.stdout, log + finished.stderr
                )
        return subprocess.CompletedProcess(words, 0, "", log)

    def _language(self, file: str, line: CommandLine) -> list[str]:
        """The options for a source, and none for what is only linked."""
        suffix, named = Path(file).suffix, line.value("x")
        if suffix in (".o", ".obj", ".a") or ".so" in Path(file).suffixes:
            return []
        if Path(file).stem == "CMakeHIPCompilerId":  # or CMake would give it nvcc's options
            return ["-x", "c++", "-D__HIP__", "-U__NVCC__"]
        if named in ("c", "c++") or (suffix == ".c" and not named):
            return ["-x", named or "c"]
        if suffix in _CPP_SUFFIXES and not named and not _has_device_code(file, line):
            return ["-x", "c++", "-include", MACROS]
        return ["-x", "cu", "-include", RUNTIME, "-Wno-deprecated-declarations"]

    def _architecture(self, target: Target, line: CommandLine) -> list[str]:
        """NVIDIA's assembler would refuse over 48 KiB of shared variables, which AMD allows."""
        if target.has_assembler or line.is_relocatable or not line.has("x"):
            return super()._architecture(target, line)
        return [f"-arch=compute_{target}"]


def _translated(words: Sequence[str]) -> Iterator[str]:
    remaining = iter(words)
    for word in remaining:
        if word in _FOR_CLANG_ALONE:
            next(remaining, "")
        elif word in _FOR_CODE_OBJECTS:
            raise UnsupportedError(f"hipcc {word} is not supported: it makes AMD's machine code.")
        elif word.startswith("@") and Path(word[1:]).is_file():
            yield from _translated(CommandLine([f"-optf={word[1:]}"]).without())
        elif word.startswith("-Wl,"):  # nvcc hands it to a shell, which would expand $ORIGIN
            yield word.replace("$", r"\$")
        elif joined := re.fullmatch(r"-(x|isystem)([^=].*)", word):
            yield from (f"-{joined[1]}", joined[2])
        else:
            found = (new.split() for old, new in _TRANSLATED.items() if re.fullmatch(old, word))
            yield from next(found, [word])


def _has_device_code(file: str, line: CommandLine) -> bool:
    """Plain C++ is spared CUDA's headers, which take seconds and claim names such as float3."""
    if not Path(file).is_file():
        return False
    folders = [each.value for each in line.arguments if each.name in ("I", "isystem")]
    folders += [word[2:] for word in line.without("I") if word.startswith("-I")]
    options = Options(tuple(("include-path", folder) for folder in folders))
    user = gather(read_source(file, "hip"), options)
    return (
        line.has("include")
        or not user.is_complete
        or any(each.header.startswith(("hip/", "thrust/")) for each in user.includes)
        or any(each.words & _DEVICE_WORDS for each in user.files.values())
    )
