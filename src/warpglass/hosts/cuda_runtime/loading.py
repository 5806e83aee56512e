"""A program's kernel, as it is loaded onto one GPU."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from warpglass.driver.functions import Function, FunctionAttributes
from warpglass.driver.program_context import ProgramContext
from warpglass.driver.properties import shared_bytes_without_asking
from warpglass.frontends.executables.device_code import DeviceCode
from warpglass.hosts.cuda_runtime.images import Symbol
from warpglass.hosts.settings import Settings
from warpglass.ir.module import Variable, align

_BARE_PTX = "Only optimised code is known of {}, and some bugs do not show in that."
_NOT_BUILT_FOR_A_CHECK = (
    "{} was not built under warpglass check, so its optimised code is used, in which some bugs "
    "and variables do not show. Rebuild it, as in: warpglass check -- make -B"
)


@dataclass
class LoadedKernel:
    name: str
    function: Function
    attributes: FunctionAttributes
    parameters: list[tuple[int, int]]
    """The offset and size of each."""
    pointer_positions: list[int]
    most_dynamic_shared_bytes: int
    can_print: bool = True

    def blocks_per_core(self, threads: int, dynamic_shared_bytes: int) -> int:
        if dynamic_shared_bytes > self.most_dynamic_shared_bytes:
            return 0
        return self.attributes.blocks_per_core(threads, dynamic_shared_bytes)


def load_kernel(
    code: DeviceCode,
    symbol: Symbol,
    context: ProgramContext,
    settings: Settings,
    wants_debug_code: bool,
) -> LoadedKernel:
    module = context.module(symbol.module)
    checked = variant = module.variant(code.source, code.kernel(symbol.name))
    if wants_debug_code:
        if code.debug and symbol.name in code.debug.module.ptx:
            checked = module.variant(code.source, code.debug.kernel(symbol.name))
        elif code.is_optimized:
            text = _BARE_PTX if code.source.language == "ptx" else _NOT_BUILT_FOR_A_CHECK
            warnings.warn(text.format(code.source.name), stacklevel=1)
    attributes = FunctionAttributes(variant, settings.device)
    allowed = shared_bytes_without_asking(settings.device.spec)
    return LoadedKernel(
        variant.compiled.name,
        Function(lambda _, is_debug: checked if is_debug else variant, settings.options, context),
        attributes,
        list(_laid_out(variant.function.parameters)),
        code.pointer_positions(symbol.name),
        max(allowed - attributes.static_shared_bytes, 0),
        checked is not variant
        or "vprintf" in variant.program(settings.device.spec, is_timed=False).host_calls,
    )


def _laid_out(parameters: Iterable[Variable]) -> Iterator[tuple[int, int]]:
    end = 0
    for each in parameters:
        yield (start := align(end, each.alignment)), each.size
        end = start + each.size
