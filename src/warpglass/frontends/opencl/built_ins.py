"""OpenCL's built-in functions as bitcode: Warpglass's own, in front of libclc's."""

from pathlib import Path

from warpglass.frontends import clang
from warpglass.frontends.compiler import bundled_files, folder_with
from warpglass.frontends.libclc import Libclc
from warpglass.frontends.opencl.language import LANGUAGE
from warpglass.support import cache
from warpglass.support.errors import CompileError

_FOR_LIBRARY = (
    *("-cl-std=CL3.0", "-Dcl_khr_subgroups=1", "-O2", "-c", "-emit-llvm"),
    # With clang's usual declarations, defining one overload would hide the others.
    *("-cl-no-stdinc", "-include", "opencl-c.h"),
)


def sources() -> dict[str, str]:
    return bundled_files("opencl/library")


def link_flags(library: Libclc, folder: Path, is_debug: bool = False) -> list[str]:
    """Puts ours into the folder. They have no lines, so that the caller's line counts."""
    ours, originals = folder / "ours.bc", folder / "originals.bc"
    names = [name for name in sources() if name.endswith(".cl")]
    ours.write_bytes(_bitcode(library, names, *["-DKEEP_FENCE_FLAGS"] * is_debug))
    originals.write_bytes(_bitcode(library, ["edges.cl"], "-DORIGINALS"))
    return clang.link_flags(ours, originals, *library.files)


def _bitcode(library: Libclc, names: list[str], *macros: str) -> bytes:
    files = sources() | {"main.cl": "".join(f'#include "{name}"\n' for name in names)}
    flags = [*LANGUAGE, *_FOR_LIBRARY, *macros]

    def make() -> bytes:
        with folder_with(files) as folder:
            bitcode, log = library.clang.run(flags, "main.cl", folder)
        if bitcode is None:
            raise CompileError(f"{library.clang.name} rejects Warpglass's OpenCL functions:\n{log}")
        return bitcode

    return cache.cached("opencl", ascii((library.clang, flags, files)), make)
