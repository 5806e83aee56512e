"""The answers that a vendor's runtime chooses, whatever the device. These are CUDA's."""

import re
from collections.abc import Callable
from typing import NamedTuple

from warpglass.devices import Device
from warpglass.driver.properties import gpu_uuid
from warpglass.driver.status import Status
from warpglass.driver.textures import limits
from warpglass.driver.textures.arrays import Shape

Getenv = Callable[[str], str | None]


class Visible(NamedTuple):
    gpus: list[int]
    """The machine's number for each one that the process sees."""
    variable: str
    """The last that has narrowed them."""


def _visible_to_cuda(device: Device, count: int, getenv: Getenv) -> Visible:
    """The variable's list ends at the first entry that names no GPU."""
    variable = "CUDA_VISIBLE_DEVICES"
    if (setting := getenv(variable)) is None:
        return Visible(list(range(count)), variable)
    gpus: list[int] = []
    for entry in map(str.strip, setting.split(",")):
        if number := re.match(r"[0-9]{1,9}", entry):
            named = [gpu for gpu in range(count) if gpu == int(number[0])]
        else:
            named = [gpu for gpu in range(count) if gpu_uuid(device, gpu).startswith(entry)]
        if len(named) != 1 or not (number or entry.startswith("GPU-")):
            break
        gpus += named
    return Visible(gpus if len(set(gpus)) == len(gpus) else [], variable)


class Conventions(NamedTuple):
    visible: Callable[[Device, int, Getenv], Visible] = _visible_to_cuda
    """Given how many GPUs the machine has."""
    least_priority: int = 0
    greatest_priority: int = -5
    block_too_large: Status = Status.INVALID_CONFIGURATION
    past_launch_bounds: Status = Status.OUT_OF_RESOURCES
    threads_per_axis: int = 2**64
    """Of a whole grid."""
    texture_limits: dict[str, dict[str, int]] = limits.LIMITS
    """Empty where there are no arrays or textures."""
    texture_alignment: int = limits.ADDRESS_ALIGNMENT
    texture_pitch_alignment: int = limits.ROW_ALIGNMENT

    def fits(self, shape: Shape, limit: str) -> bool:
        width, height, depth, _ = shape
        sizes = {"Width": width, "Height": height, "Depth": depth, "Layers": depth}
        return all(sizes.get(axis, 0) <= most for axis, most in self.texture_limits[limit].items())
