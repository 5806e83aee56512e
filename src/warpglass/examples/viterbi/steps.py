"""The steps from slow to fast: each one's kernel, and what it needs of a device."""

from typing import NamedTuple

import warpglass as wg
from warpglass.examples.viterbi.model import Model

_THREADS = "thread_per_sequence.cu"


class Step(NamedTuple):
    file: str
    kernel: str
    is_sorted: bool = True
    is_interleaved: bool = True
    nodes_in_constant: bool = False
    emissions_in_shared: bool = False
    warp_per_sequence: bool = False

    def obstacle(self, model: Model, device: wg.Device) -> str | None:
        """What keeps this step from running the model on the device."""
        if self.warp_per_sequence and not device["features.shuffles"]:
            return f"{device.name} has no shuffles"
        if self.emissions_in_shared and not device["features.shared_memory"]:
            return f"{device.name} has no shared memory"
        node_bytes = 4 * len(model.nodes) * len(model.nodes[0])
        for is_used, memory, needed, key in (
            (self.nodes_in_constant, "constant", node_bytes, "limits.constant_bytes"),
            (self.emissions_in_shared, "shared", model.emissions.nbytes, "shared.per_block_bytes"),
        ):
            if is_used and needed > device[key]:
                return (
                    f"the model needs {needed:,} bytes of {memory} memory, "
                    f"and {device.name} has {device[key]:,}"
                )
        return None


CUDA_STEPS = {
    "thread": Step(_THREADS, "model_in_global<1>", is_sorted=False, is_interleaved=False),
    "sorted": Step(_THREADS, "model_in_global<1>", is_interleaved=False),
    "coalesced": Step(_THREADS, "model_in_global<GROUP>"),
    "constant": Step(_THREADS, "nodes_in_constant", nodes_in_constant=True),
    "shared": Step(
        _THREADS, "emissions_in_shared", nodes_in_constant=True, emissions_in_shared=True
    ),
    "warp": Step(
        "warp_per_sequence.cu", "warp_per_sequence", is_interleaved=False, warp_per_sequence=True
    ),
}
STEPS = CUDA_STEPS | {"opencl": Step("work_item_per_sequence.cl", "work_item_per_sequence")}
