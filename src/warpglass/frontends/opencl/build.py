"""One compile of an OpenCL C source."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from warpglass.frontends import clang, diagnostics, ptx_text
from warpglass.frontends.compile_cache import (
    DEPFILE_FLAGS,
    Dependencies,
    cached_compile,
    external_dependencies,
)
from warpglass.frontends.compiler import Compilation, CompilerInput, folder_with
from warpglass.frontends.compiler_input import opencl_input
from warpglass.frontends.includes import UserFiles, user_files
from warpglass.frontends.libclc import Libclc, find_libclc
from warpglass.frontends.llvm_fixups import mended
from warpglass.frontends.opencl import built_ins
from warpglass.frontends.opencl.components import by_component
from warpglass.frontends.opencl.language import LANGUAGE
from warpglass.frontends.opencl.options import clang_flags
from warpglass.frontends.opencl.ptx_fixups import fix_up
from warpglass.frontends.opencl.signatures import Signature, read_signatures
from warpglass.frontends.source import Source
from warpglass.support import progress
from warpglass.support.errors import CompileError

_WITH_INLINE_FUNCTIONS = "-fgnu89-inline"
"""Gives each of them code of its own, which C99 does not. For a header of many, that is slow."""
_FOR_SIGNATURES = (*clang.TO_LLVM_CODE, "-O0", "-g0", "-cl-kernel-arg-info")
_AS_BITCODE = ("-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
_WITH_UNSEEN_DOUBLES = (
    *("-Xclang", "-cl-ext=+cl_khr_fp64,+__opencl_c_fp64", "-Ucl_khr_fp64", "-U__opencl_c_fp64"),
    "-cl-single-precision-constant",
)
"""For a source that has compiled without doubles. printf needs its floats as those all the same."""
_PASSES_AWKWARD_VECTORS = re.compile(
    r"^(define (?!.*_kernel void)|%\S+ = type ).*<(2 x i8|3 x half)>", re.MULTILINE
)
_ALL_INLINED = """#define noinline always_inline
#define __noinline__ always_inline
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
{}
#pragma clang attribute pop
"""
"""For a source that may pass a `char2` or a `half3` in a call, which LLVM 19 cannot compile."""
_MAIN = "main.cl"
_UNDEFINED = re.compile(r"\.extern \.func\s+(?:\([^)]*\)\s*)?(?!vprintf\b)(\w+)")


@dataclass(frozen=True)
class Build(Compilation):
    signatures: dict[str, Signature]


class _Unit(NamedTuple):
    name: str
    program: CompilerInput

    def with_text(self, text: str) -> "_Unit":
        return _Unit(self.name, replace(self.program, main=text))


def build(source: Source) -> tuple[Build, UserFiles]:
    sources, library = (source, *source.linked), required_libclc()
    user, *others = users = list(map(user_files, sources))
    units = [
        _Unit(each.name, opencl_input(files, clang_flags(each.parse_options())))
        for each, files in zip(sources, users, strict=True)
    ]
    for each in others:
        user.files |= each.files
        user.is_complete &= each.is_complete

    def make() -> tuple[Build, Dependencies]:
        with progress.step(f"Compiling {Path(source.name).name}"):
            return _compile(units, user, library)

    return cached_compile((units, library, built_ins.sources()), Build, make), user


def undefined_functions(ptx: str) -> list[str]:
    return _UNDEFINED.findall(ptx)


def required_libclc() -> Libclc:
    if library := find_libclc():
        return library
    lack = f"the PATH lacks {clang.WANTED}"
    if compiler := next(clang.installed(), None):
        lack = f"no libclc that {compiler.name} can read was found"
    raise CompileError(f"OpenCL C needs clang and libclc, and {lack}. {clang.INSTALL}")


def _compile(units: list[_Unit], user: UserFiles, library: Libclc) -> tuple[Build, Dependencies]:
    """The first unit becomes PTX, with the others linked in as bitcode."""
    with folder_with({}) as folder:

        def run(unit: _Unit, *flags: str) -> tuple[bytes, str]:
            for name, text in (unit.program.headers | {_MAIN: unit.program.main}).items():
                (folder / name).write_text(text, encoding="utf-8")
            all_flags = [*LANGUAGE, *unit.program.flags, *flags]
            output, log = library.clang.run(all_flags, _MAIN, folder)
            if output is None:
                raise CompileError(f"{unit.name} does not compile:\n{diagnostics.errors(log)}")
            return output, log

        signatures: dict[str, Signature] = {}
        messages, dependencies, all_code = [], [], ""
        for unit in units:
            output, log = run(unit, *_FOR_SIGNATURES, _WITH_INLINE_FUNCTIONS, *DEPFILE_FLAGS)
            signatures |= read_signatures(llvm_code := output.decode(errors="replace"))
            all_code += llvm_code
            messages += diagnostics.messages(log)
            dependencies += external_dependencies(folder)
        if _PASSES_AWKWARD_VECTORS.search(all_code):
            units = [each.with_text(_ALL_INLINED.format(each.program.main)) for each in units]
        # Under libclc's name for the target, earlier back ends fail on a `__local` argument.
        flags = ["-w", *["-target", "nvptx64-unknown-nvcl"] * (library.clang.version < (19,))]
        if any("-cl_khr_fp64" in each for each in units[0].program.flags):
            flags += _WITH_UNSEEN_DOUBLES
        is_debug = "-g" in units[0].program.flags
        libraries = built_ins.link_flags(library, folder, is_debug)

        def linked(*flags: str) -> str:
            links = []
            for number, unit in enumerate(units[1:]):
                (folder / f"{number}.bc").write_bytes(run(unit, *flags, *_AS_BITCODE)[0])
                links += ["-Xclang", "-mlink-bitcode-file", "-Xclang", f"{number}.bc"]
            llvm_code = run(units[0], *clang.TO_LLVM_CODE, *flags, *links, *libraries)[0].decode()
            llvm_code = by_component(llvm_code) if is_debug else llvm_code
            unit = units[0].with_text(mended(llvm_code))
            return clang.as_ptx(run(unit, *flags, *clang.FROM_LLVM_CODE)[0])

        ptx = linked(*flags)
        if undefined_functions(ptx) or any(f".entry {name}(" not in ptx for name in signatures):
            ptx = linked(*flags, _WITH_INLINE_FUNCTIONS)
    ptx, names = ptx_text.with_file_names(fix_up(ptx, signatures), folder, user.files)
    warnings = diagnostics.joined(messages)
    # clang has fused what OpenCL allows, and libclc counts on the rest being left alone.
    compiled = Build(library.clang.name, ptx, warnings, names, False, frozenset(), signatures)
    return compiled, dependencies if user.is_complete else None
