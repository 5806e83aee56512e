"""What an OpenCL launch tells its work-items beyond the grid and the block."""

import math

from warpglass.devices.schema import Spec
from warpglass.driver.arguments import as_shape, lengths_in
from warpglass.results import Shape
from warpglass.support.errors import LaunchError

_LARGEST_CHOSEN_GROUP = 256
_MOST_WORK_ITEMS = 2**32
"""In one dimension. As with NVIDIA's driver, their numbers are worked out in 32 bits."""


def dimension_count(grid: object, block: object) -> int:
    return max(_length_count(grid), _length_count(block))


def _length_count(shape: object) -> int:
    if type(shape) is int:
        return 1
    return len(shape if isinstance(shape, tuple) else lengths_in(shape))


def chosen_group(whole: tuple[int, ...], spec: Spec) -> tuple[int, ...]:
    """As long as it can be in each dimension in turn, as a driver would choose it."""
    limits = spec.limits
    group: tuple[int, ...] = ()
    for total, longest in zip(whole, limits.block_shape, strict=False):
        room = min(limits.threads_per_block, _LARGEST_CHOSEN_GROUP) // math.prod(group)
        group += (max(size for size in range(1, min(room, longest) + 1) if total % size == 0),)
    return group + (1,) * (len(whole) - len(group))


def as_offset(given: object, grid: Shape, block: Shape, language: str) -> Shape:
    offset = (0, 0, 0) if given is None else as_shape("global_offset", given, missing=0)
    if language != "opencl":
        if any(offset):
            raise LaunchError("Only OpenCL kernels take a global offset.")
        return offset
    if min(offset) < 0:
        raise LaunchError(f"global_offset must not be negative, and is {given!r}.")
    ends = (first + groups * size for first, groups, size in zip(offset, grid, block, strict=True))
    if (end := max(ends)) >= _MOST_WORK_ITEMS:
        raise LaunchError(
            f"The global size and offset add up to {end:,}, and must stay below 2**32."
        )
    return offset
