"""LLVM IR to a callable address, through the disk cache."""

import functools
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from warpglass.support import cache

_libraries: dict[str, Any] = {}  # holding a library keeps its code mapped
_lock = threading.Lock()


def load(
    symbol: str,
    key: str,
    write_ir: Callable[[], str],
    while_compiling: AbstractContextManager[Any] | None = None,
) -> int:
    """The address of `symbol` in the IR that `key` identifies. The IR is written only if needed."""

    def compile_object() -> bytes:
        with while_compiling or nullcontext():
            return _object_code(write_ir(), symbol)

    with _lock:
        if key not in _libraries:
            identity = f"{key} {_toolchain()} {_processor()}"
            builder = llvm.JITLibraryBuilder().add_current_process().export_symbol(symbol)
            builder.add_object_img(cache.cached("machine-code", identity, compile_object))
            # Linking raises on a symbol that nothing defines, before any code can run.
            _libraries[key] = builder.link(_jit(), os.urandom(8).hex())
        return int(_libraries[key][symbol])


def has_feature(name: str) -> bool:
    """Whether code may use an extension of the processor, given by LLVM's name for it."""
    return f"+{name}" in _processor()[2].split(",")


@functools.cache
def _toolchain() -> str:
    """LLVM's version and this package's own files, which take part in every compile."""
    return f"{llvmlite.__version__} {cache.files_digest(Path(__file__).parent.rglob('*.py'))}"


@functools.cache
def _processor() -> tuple[str, str, str]:
    """The host's triple, model and features. WARPGLASS_CPU names a lesser model, to test that."""
    model = os.environ.get("WARPGLASS_CPU")
    features = "" if model else llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), model or llvm.get_host_cpu_name(), features


@functools.cache
def _target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, model, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=model, features=features, opt=2, reloc="pic", codemodel="small", jit=True
    )


@functools.cache
def _jit() -> Any:
    _target_machine()
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


def _object_code(ir: str, symbol: str) -> bytes:
    machine = _target_machine()
    module = llvm.parse_assembly(ir)
    module.triple = machine.triple
    module.data_layout = str(machine.target_data)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration:
            value.linkage = "external" if value.name == symbol else "internal"
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    # The loops here are short and irregular, and the vector code is already written as such.
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))
