"""Programs: compiling and linking them, their binaries, and loading their kernels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

import msgspec

from warpglass.compiler.variant import Variant
from warpglass.frontends import CompiledKernel, Source, user_files
from warpglass.frontends.kernels import opencl_kernels
from warpglass.frontends.opencl.build import Build, build, required_libclc, undefined_functions
from warpglass.frontends.opencl.options import parse_build_options, split_build_options
from warpglass.frontends.opencl.signatures import Signature
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.capabilities import compiler_options
from warpglass.hosts.opencl.errors import Code, Refusal
from warpglass.hosts.opencl.objects import Member
from warpglass.hosts.opencl.source_files import placed, working_folder
from warpglass.support.errors import CompileError, UnsupportedError

_MAGIC = b"Warpglass's OpenCL program, format 1\n"


class Stage(IntEnum):
    """cl_program_binary_type."""

    NONE = 0
    COMPILED_OBJECT = 1
    LIBRARY = 2
    EXECUTABLE = 4


class BuildStatus(IntEnum):
    SUCCESS = 0
    NONE = -1
    ERROR = -2


class Unit(NamedTuple):
    """All that one compile takes. A binary holds these, so that it can be checked as well."""

    text: str
    options: tuple[str, ...]
    headers: dict[str, str]


class _Compiled(NamedTuple):
    source: Source
    build: Build
    kernels: dict[str, CompiledKernel]


def _compiled(source: Source) -> _Compiled:
    made, user = build(source)
    return _Compiled(source, made, opencl_kernels(source, made, user))


@dataclass(eq=False)
class Executable:
    """All is compiled when the program is built, since its headers may change afterwards."""

    optimized: _Compiled
    debug: _Compiled
    variants: dict[tuple[str, bool], Variant] = field(default_factory=dict)

    @property
    def signatures(self) -> dict[str, Signature]:
        return self.optimized.build.signatures

    def variant(self, call: OpenClCall, name: str, is_debug: bool = False) -> Variant:
        if (name, is_debug) not in self.variants:
            source, _, kernels = self.debug if is_debug else self.optimized
            self.variants[name, is_debug] = call.context.module(self).variant(source, kernels[name])
        return self.variants[name, is_debug]


@dataclass(eq=False)
class Program(Member):
    noun, invalid = "program", Code.INVALID_PROGRAM

    text: str | None = None
    """If it was created from source."""
    units: list[Unit] = field(default_factory=list)
    stage: Stage = Stage.NONE
    status: BuildStatus = BuildStatus.NONE
    options: str = ""
    log: str = ""
    executable: Executable | None = None
    kernel_count: int = 0

    @property
    def kernel_names(self) -> list[str]:
        if not self.executable:
            raise Refusal(Code.INVALID_PROGRAM_EXECUTABLE, "is given a program that is not built")
        return list(self.executable.signatures)

    @property
    def binary(self) -> bytes:
        return _MAGIC + msgspec.msgpack.encode((self.stage, self.units)) if self.stage else b""

    def load(self, binary: bytes) -> None:
        try:
            content = binary.removeprefix(_MAGIC) if binary.startswith(_MAGIC) else b""
            self.stage, self.units = msgspec.msgpack.decode(content, type=tuple[Stage, list[Unit]])
        except (msgspec.DecodeError, UnicodeDecodeError):
            self.units = []
        if not self.units:
            reason = "is given a binary that Warpglass did not make: build the program from source"
            raise Refusal(Code.INVALID_BINARY, reason)

    def unload(self, call: OpenClCall) -> None:
        for address in call.context.unload(self.executable):
            call.process.allocations.drop_variable(address, call.thread)
        self.executable = None

    def make(self, call: OpenClCall, stage: Stage, units: Sequence[Unit], failure: Code) -> None:
        try:
            required_libclc()
        except CompileError as error:
            raise UnsupportedError(str(error)) from None
        self.unload(call)
        try:
            first, *others = sources = [_source(call, each) for each in units]
            made = _compiled(replace(first, linked=tuple(others)))
            if stage is Stage.EXECUTABLE:
                self.executable = _executable(call, made)
        except (CompileError, UnsupportedError) as error:
            self.status, self.log, self.stage = BuildStatus.ERROR, str(error), Stage.NONE
            raise Refusal(failure, f"fails\n{error}") from None
        self.status, self.log, self.stage = BuildStatus.SUCCESS, made.build.warnings, stage
        self.units = list(map(_with_headers, units, sources))

    def parsed_options(self, given: str, code: Code) -> tuple[str, ...]:
        self.options = given
        try:
            parse_build_options(options := split_build_options(given))
        except (CompileError, UnsupportedError) as error:
            self.status, self.log = BuildStatus.ERROR, str(error)
            raise Refusal(code, f"refuses its options\n{error}") from None
        return options


def _executable(call: OpenClCall, made: _Compiled) -> Executable:
    # A built-in function that we lack is refused by name when its kernel is used.
    if names := [each for each in undefined_functions(made.build.ptx) if not each.startswith("_Z")]:
        raise CompileError(f"Nothing defines {', '.join(names)}.")
    wants_debug_code = call.program.observer.wants_debug_code
    return Executable(made, _compiled(_unoptimized(made.source)) if wants_debug_code else made)


def _source(call: OpenClCall, unit: Unit) -> Source:
    """Drivers look for headers in the working folder too."""
    name, text = placed(call, unit.text)
    options = *compiler_options(call.device.spec), *unit.options, "-I."
    return Source(text, name, "opencl", options, working_folder(call), tuple(unit.headers.items()))


def _with_headers(unit: Unit, source: Source) -> Unit:
    """With the files that it includes, except where one name leads to several."""
    user = user_files(source)
    found = {(each.header, each.local_file) for each in user.includes if each.local_file}
    names = [name for name, _ in found]
    texts = {name: user.files[file].text for name, file in sorted(found) if names.count(name) == 1}
    return unit._replace(headers=texts)


def _unoptimized(source: Source) -> Source:
    linked = tuple(map(_unoptimized, source.linked))
    return replace(source, options=(*source.options, "-G"), linked=linked)
