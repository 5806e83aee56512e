"""The library with HIP's own calls."""

from warpglass.frontends.executables.hipcc import LINK_NAME
from warpglass.hosts.cuda_runtime.exports import EXPORTS
from warpglass.hosts.hip import calls  # noqa: F401 (it fills the table of exports)
from warpglass.hosts.process.forwarder import Library, definition
from warpglass.hosts.process.threads import FIRST_CALL

LINKER_SCRIPT = f"EXTERN(__hipStart) INPUT(-l{LINK_NAME} -lcudart)\n"
"""It stands for libamdhip64.so."""


def hip_library() -> Library:
    source = "".join(
        definition(number, [export.name], list(export.types.values()))
        for number, export in enumerate(EXPORTS, FIRST_CALL)
        if export.name.startswith("__hip") and not export.is_per_thread
    )
    return Library(f"lib{LINK_NAME}.so", source)
