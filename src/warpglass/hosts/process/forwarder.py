"""The shared libraries that a program loads in place of a vendor's, and that send us its calls."""

from collections.abc import Iterable, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from warpglass.frontends.compiler import run_tool
from warpglass.hosts.process.signatures import c_type
from warpglass.support.errors import UnsupportedError


class Library(NamedTuple):
    soname: str
    source: str
    """In C. It can use what forwarder.h declares."""
    has_versioned_symbols: bool = False
    """Whether programs ask for each symbol in the version that is named after the library."""


def c_file(name: str, package: str = __package__) -> str:
    return resources.files(package).joinpath(name).read_text(encoding="utf-8")


_CORE_FILES = "python_line.c", "looks.c", "clocks.c", "deferred.c", "forwarder.c", "guards.c"
CORE = Library("libwarpglass.so", "".join(map(c_file, _CORE_FILES)))


def definition(
    number: int, names: Sequence[str], types: Sequence[Any], version: int = 0, first: str = ""
) -> str:
    """The C of one call, given its names and its parameters' annotations.

    The statement `first` may change `arguments`, or return without forwarding them.
    """
    positions = range(len(types))
    typedefs = "".join(f"typedef {c_type(types[i])} t{number}_{i};\n" for i in positions)
    declared = [f"t{number}_{i} a{i}" for i in positions]
    aliases = "".join(
        f'__attribute__((alias("call{number}"))) typeof(call{number}) {name};\n' for name in names
    )
    return f"""
{typedefs}static uint64_t call{number}({", ".join(declared) or "void"}) {{
    struct {{ {"".join(f"{each}; " for each in declared)}}} arguments;
    __builtin_memset(&arguments, 0, sizeof arguments);  // so that equal calls have equal bytes
    {"".join(f"arguments.a{i} = a{i}; " for i in positions)}
    {first}
    return warpglass_forward({version << 32 | number}, &arguments, sizeof arguments);
}}
{aliases}"""


def lacking(names: Iterable[str]) -> str:
    """The C of calls that only say that they are not supported."""
    return "".join(
        f'uint64_t {name}(void) {{ return warpglass_lack("{name}"); }}\n' for name in names
    )


def build_library(library: Library, folder: Path) -> None:
    """Any other than CORE needs that in the folder."""
    flags = ["-shared", "-fPIC", "-pthread", "-ldl", f"-Wl,-soname,{library.soname}"]
    if library.has_versioned_symbols:
        (folder / "versions").write_text(f"{library.soname} {{ global: *; }};")
        flags.append("-Wl,--version-script,versions")
    if library is not CORE:
        flags += ["-Wl,--as-needed", CORE.soname, "-Wl,-rpath,$ORIGIN"]
    (folder / "forwarder.h").write_text(c_file("forwarder.h"), encoding="utf-8")
    source = f'#define _GNU_SOURCE\n#include "forwarder.h"\n{library.source}'
    compile_c(source, folder / library.soname, flags)


def compile_c(source: str, output: Path, flags: Sequence[str] = ()) -> None:
    file = output.with_name(f"{output.name}.c")
    file.write_text(source, encoding="utf-8")
    succeeded, log = run_tool(["gcc", "-w", file.name, "-o", output.name, *flags], output.parent)
    file.unlink()
    if not succeeded:
        raise UnsupportedError(f"gcc cannot build Warpglass's {output.name}:\n{log}")
