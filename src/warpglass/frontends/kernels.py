"""From a source to its module and kernels."""

import contextlib
import re
from pathlib import Path

from warpglass.frontends import ptx_text, signatures
from warpglass.frontends.build import Build, Builder
from warpglass.frontends.compiled import CompiledKernel, CompiledModule, SourceFile
from warpglass.frontends.compiler import Compilation
from warpglass.frontends.cpp.demangle import demangle
from warpglass.frontends.includes import UserFiles
from warpglass.frontends.naming import ANY_ARGUMENTS, KernelIndex, base_name, matching_names
from warpglass.frontends.opencl import build as opencl
from warpglass.frontends.ptx_text import Entry
from warpglass.frontends.source import Source, read_text
from warpglass.support.errors import CompileError

_TEMPLATE_INSTANCE = re.compile(r"[\w: ]+<[^;#{}\"\\\n]*>")


def kernel_names(source: Source, capability: int) -> list[str]:
    """The names of a source's kernels. A template without instances is listed as `sum<...>`."""
    if source.language == "ptx":
        return KernelIndex(source.name, ptx_text.entries(source.text)).names
    if source.language == "opencl":
        return list(opencl.build(source)[0].signatures)
    return _kernels(source, Builder(source, capability)).names


def compile_module(source: Source, capability: int) -> CompiledModule:
    if source.language == "ptx":
        return _ptx_module(source)
    if source.language == "opencl":
        return _module(source, *opencl.build(source))
    builder = Builder(source, capability)
    return _module(source, builder.module, builder.user)


def compile_kernel(source: Source, name: str, capability: int) -> CompiledKernel:
    name = " ".join(name.split())
    if source.language == "ptx":
        symbol = KernelIndex(source.name, ptx_text.entries(source.text)).find(name).symbol
        return CompiledKernel(_ptx_module(source), symbol, demangle(symbol).name, None, "", None)
    if source.language == "opencl":
        kernels = opencl_kernels(source, *opencl.build(source))
        entries = [Entry(symbol, None) for symbol in kernels]
        return kernels[KernelIndex(source.name, entries).find(name).symbol]
    builder = Builder(source, capability)
    instance = _instance(source, builder, name)
    build, entry = instance or (builder.module, _kernels(source, builder).find(name))
    readable = demangle(entry.symbol).name
    probed = next((p for p in build.probe_results.values() if p.symbol == entry.symbol), None)
    if probed is None and demangle(entry.symbol).parameters is None:  # a macro made the kernel
        probed = builder.build([readable]).probe_results.get(readable)
    parameters, signature = signatures.describe(entry, probed, builder.heads)
    module = _module(source, build, builder.user)
    resources = build.resources.get(entry.symbol)
    return CompiledKernel(module, entry.symbol, readable, parameters, signature, resources)


def _templates(builder: Builder) -> list[str]:
    return [head.name for head in builder.heads if head.name and head.is_template]


def _kernels(source: Source, builder: Builder) -> KernelIndex:
    return KernelIndex(source.name, ptx_text.entries(builder.module.ptx), _templates(builder))


def _instance(source: Source, builder: Builder, name: str) -> tuple[Build, Entry] | None:
    """Instantiates the template that `name` gives arguments to, if it does."""
    if not _TEMPLATE_INSTANCE.fullmatch(name) or name.endswith(ANY_ARGUMENTS):
        return None
    if name.count("(") != name.count(")"):  # it would swallow the end of its probe
        return None
    if matching_names(name, _kernels(source, builder).names):  # the source instantiates it itself
        return None
    templates = matching_names(base_name(name), _templates(builder))
    qualified = templates[0] + name[name.index("<") :] if len(templates) == 1 else name
    build = builder.build([qualified])
    probed = build.probe_results.get(qualified)
    for entry in ptx_text.entries(build.ptx):
        if probed and entry.symbol == probed.symbol:
            return build, entry
    if len(templates) == 1 and qualified in build.probe_errors:
        head = next(head for head in builder.heads if head.name == templates[0])
        line = head.lines[0]
        declared = builder.user.files[head.file].text.split("\n")[line - 1].strip()
        reason = build.probe_errors[qualified]
        if "instance of" in reason or re.search(r"\bauto\b", reason):  # it speaks of the probe
            reason = "the arguments fit no template of that name, or several"
        place = f"{head.file}({line}): {declared}"
        raise CompileError(f"Cannot instantiate {name!r}: {reason}.\n{place}")
    return None


def opencl_kernels(
    source: Source, build: opencl.Build, user: UserFiles
) -> dict[str, CompiledKernel]:
    module = _module(source, build, user)
    return {
        name: CompiledKernel(module, name, name, each.parameters, each.text(name), resources=None)
        for name, each in build.signatures.items()
    }


def _module(source: Source, build: Compilation, user: UserFiles) -> CompiledModule:
    files = {
        spelling: SourceFile(name, user.files[name].text, is_user=True)
        if name in user.files
        else file_on_disk(name, source.working_folder)
        for spelling, name in build.file_names.items()
    }
    return CompiledModule(
        build.ptx, build.compiler, build.warnings, files, build.contract, build.unset_reads
    )


def _ptx_module(source: Source) -> CompiledModule:
    folder = (source.working_folder / source.name).parent
    paths = ptx_text.file_paths(source.text)
    files = {spelling: file_on_disk(path, folder) for spelling, path in paths.items()}
    return CompiledModule(source.text, "none", "", files, source.parse_options().contract)


def file_on_disk(name: str, folder: Path) -> SourceFile:
    if ptx_text.is_library_path(name):
        return SourceFile(name, None, is_user=False)
    with contextlib.suppress(CompileError, OSError):  # PTX often comes without its source
        if (folder / name).is_file():
            return SourceFile(name, read_text(folder / name, name), is_user=True)
    return SourceFile(name, None, is_user=True)
