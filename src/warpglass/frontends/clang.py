"""Finds a clang that can make PTX, and runs it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from warpglass.frontends.compiler import file_identity, run_tool
from warpglass.support import cache

_PREFERRED, _OLDEST = 19, 16
WANTED = f"a clang of version {_OLDEST} or later that can make PTX"
INSTALL = (
    "On Debian and Ubuntu: apt-get install clang-19 libclc-19. On macOS: brew install llvm libclc."
)

_HOMEBREW = ("/opt/homebrew/opt", "/usr/local/opt")  # which keeps its clang off the PATH
_ALWAYS = (
    "-nogpulib -fdebug-compilation-dir=. -fno-dwarf-directory-asm -fno-crash-diagnostics "
    "-fno-verbose-asm -ferror-limit=0 -fshow-overloads=best -fmacro-backtrace-limit=1"
).split()

TO_LLVM_CODE = "-S", "-emit-llvm"
FROM_LLVM_CODE = "-x", "ir", "-S", "-Xclang", "-disable-llvm-passes"
"""The halves of a compile, between which `llvm_fixups` works."""

FAST_DIVISION = "--prec-div=approximate"
"""What --prec-div=false means beside --use_fast_math."""

# By the spellings that `Options.flags` gives. Its other options concern NVIDIA's tools alone.
_FLAGS = {
    "--generate-line-info": "-O3 -gline-directives-only",
    "--device-debug": "-O0 -g",
    "--disable-warnings": "-w",
    "--fmad=false": "-Xclang -ffp-contract=off",
    "--ftz=true": "-Xclang -fdenormal-fp-math-f32=preserve-sign",
    "--prec-div=false": "-mllvm -nvptx-prec-divf32=1",
    FAST_DIVISION: "-mllvm -nvptx-prec-divf32=0",
    "--prec-sqrt=false": "-mllvm -nvptx-prec-sqrtf32=0",
}


@dataclass(frozen=True)
class Clang:
    """An installed clang. Its fields are part of the cache's keys."""

    path: Path
    version: tuple[int, ...]
    identity: str

    @property
    def name(self) -> str:
        return "clang " + ".".join(map(str, self.version))

    def run(self, flags: Iterable[str], main: str, folder: Path) -> tuple[bytes | None, str]:
        """Compiles the file `main`. Returns the output, or None on failure, and the log."""
        output = folder / "output"
        command = [str(self.path), *_ALWAYS, *flags]
        succeeded, log = run_tool([*command, "-o", output.name, main], folder)
        if "PLEASE submit a bug report" in log:
            reason = re.search(r"(?:error in backend|LLVM ERROR): (.*)", log)
            log = f"error: {self.name} fails on this source" + (f": {reason[1]}" if reason else "")
        return output.read_bytes() if succeeded else None, log


def as_ptx(output: bytes) -> str:
    ptx = output.decode(errors="replace")
    # libclc reads up to 34 bytes past its digits of pi, for the sine of a large double.
    ptx = ptx.replace(" PIBITS_TBL[158] =", " PIBITS_TBL[192] =")
    # Labels for a debugger, some of which stand inside an instruction.
    return re.sub(r"(?m)^\$?L__tmp\d+:\n", "", ptx)


def installed() -> Iterator[Clang]:
    """The usable clangs: first the version that is tested most, then the newest."""
    folders = [Path(each) for each in os.get_exec_path() if each]
    folders += [each for root in _HOMEBREW for each in Path(root).glob("llvm*/bin")]
    paths = dict.fromkeys(
        path.resolve()
        for folder in folders
        for path in sorted(folder.glob("clang*"))
        if re.fullmatch(r"clang(-\d+)?(\.exe)?", path.name) and os.access(path, os.X_OK)
    )
    usable = [clang for clang in map(_identify, paths) if clang.version >= (_OLDEST,)]
    yield from sorted(usable, key=lambda each: (each.version[0] != _PREFERRED, -each.version[0]))


def from_nvcc_flags(nvcc_flags: Iterable[str]) -> list[str]:
    return [
        word
        for flag in nvcc_flags
        for word in ([flag] if flag[:2] in ("-D", "-U", "-I") else _FLAGS.get(flag, "").split())
    ]


def link_flags(*libraries: Path) -> list[str]:
    """Flags that link bitcode. A function comes from the first library that has it, and is
    hidden from those that follow."""
    flags = [("-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(each)) for each in libraries]
    return ["-Wno-linker-warnings", *(flag for each in flags for flag in each)]


def cached_if_successful(key: str, attempt: Callable[[], bytes]) -> bytes:
    """An empty result is a failure. That is not cached, as the user may fix the installation."""
    answer = cache.load("clang", key) or b""
    if not answer and (answer := attempt()):
        cache.store("clang", key, answer)
    return answer


def _identify(path: Path) -> Clang:
    """The clang at a path. Its version is empty if it cannot make PTX, as Apple's cannot."""

    def version() -> bytes:
        if "nvptx64" not in run_tool([str(path), "--print-targets"])[1]:
            return b""
        return run_tool([str(path), "-dumpversion"])[1].encode()

    identity = file_identity(path)
    numbers = re.findall(rb"\d+", cached_if_successful(identity, version))
    return Clang(path, tuple(map(int, numbers[:2])), identity)
