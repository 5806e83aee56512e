"""A kernel that is loaded into a context, and what a host can ask about it."""

import bisect
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from warpglass.compiler.variant import Variant
from warpglass.devices import Device, occupancy
from warpglass.devices.schema import Spec
from warpglass.driver.context import Context


class Function(NamedTuple):
    variant_for: Callable[[Spec, bool], Variant]
    """For a device. The flag asks for unoptimised code."""
    options: tuple[str, ...]
    """The compiler's."""
    context: Context

    def variant(self, device: Device, is_debug: bool = False) -> Variant:
        with self.context.lock:
            return self.variant_for(device.spec, is_debug)


class FunctionAttributes:
    """What a kernel needs of a device. Making this refuses a kernel that is not supported."""

    def __init__(self, variant: Variant, device: Device) -> None:
        self._device, spec = device, device.spec
        linked, resources = variant.program(spec, is_timed=False).linked, variant.compiled.resources
        self.static_shared_bytes = linked.dynamic_shared_offset
        self.constant_bytes = linked.constant_bytes
        self.local_bytes = resources.stack_bytes if resources else linked.stack_bytes
        compiled = variant.compiled_registers(spec)
        self.registers = compiled or variant.estimated_registers(spec)
        self.is_estimate = compiled is None
        """Whether no assembler has counted the registers. An estimate refuses no launch."""
        bound = math.prod(variant.function.directives.get("maxntid", spec.limits.block_shape))
        self.launch_bound = min(bound, spec.limits.threads_per_block)

    @functools.cached_property
    def most_fitting_threads(self) -> int:
        """Per block, given the registers and the launch bounds."""
        sizes = range(1, self.launch_bound + 1)
        return bisect.bisect(sizes, False, key=lambda size: not self._fit(size, 0))

    @property
    def most_threads(self) -> int:
        """Per block, that a launch may have."""
        return self.launch_bound if self.is_estimate else self.most_fitting_threads

    def blocks_per_core(self, threads: int, dynamic_shared_bytes: int) -> int:
        if threads > self.most_threads:
            return 0
        shared_bytes = self.static_shared_bytes + dynamic_shared_bytes
        return max(self._fit(threads, shared_bytes), int(self.is_estimate))

    def _fit(self, threads: int, shared_bytes: int) -> int:
        return occupancy(
            self._device, threads=threads, registers=self.registers, shared_mem=shared_bytes
        ).blocks_per_core
