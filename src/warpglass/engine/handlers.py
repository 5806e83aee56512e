"""The machine code of a form's handler, of a fused segment, and of a fused kernel.

The emitters are slow to import, and not needed once their output is on disk.
"""

from collections.abc import Callable

from warpglass.engine.forms import Form, Segment, WholeKernel
from warpglass.native import loader
from warpglass.support import cache


def handler_address(form: Form) -> int:
    """Raises `NotImplementedForm` or `Malformed`."""

    def write_ir() -> str:
        from warpglass.engine.instructions.table import handler_ir

        return handler_ir(form)

    return _load(form, write_ir)


def segment_address(segment: Segment) -> int:
    def write_ir() -> str:
        from warpglass.engine.instructions.fused_segments import segment_ir

        return segment_ir(segment)

    return _load(segment, write_ir)


def kernel_address(kernel: WholeKernel) -> int:
    def write_ir() -> str:
        from warpglass.engine.instructions.fused_kernels import kernel_ir

        return kernel_ir(kernel)

    return _load(kernel, write_ir)


def _load(description: Form | Segment | WholeKernel, write_ir: Callable[[], str]) -> int:
    digest = cache.source_digest("warpglass.engine.instructions")
    return loader.load("handler", f"{description} {digest}", write_ir)
