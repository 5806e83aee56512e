"""The little that HIP's source may know of the device that it is compiled for."""

from typing import NamedTuple

VERSION = 6, 3, 0
"""Of HIP, whose interface the headers follow."""
WALL_CLOCK_KHZ = 100_000
OWN_ATTRIBUTES = dict(
    enumerate(
        """
        AsicRevision CanUseStreamWaitValue CooperativeMultiDeviceLaunch FineGrainSupport
        ImageSupport IsLargeBar VirtualMemoryManagementSupported WallClockRate
        """.split(),
        10_000,
    )
)
"""Those of hipDeviceAttribute_t that CUDA lacks, by numbers that it does not use."""


class Gpu(NamedTuple):
    lanes: int = 32
    processor: str = ""
    """LLVM's name for it, if it is one of AMD's."""

    @property
    def platform(self) -> str:
        """HIP has two. Only AMD's lets a warp have another width than 32."""
        return "amd" if self.processor or self.lanes != 32 else "nvidia"

    @property
    def architecture(self) -> str:
        """Such as gfx90a. LLVM has older names for the first GCN chips."""
        return {"tahiti": "gfx600"}.get(self.processor, self.processor)

    @property
    def generation(self) -> tuple[int, int] | None:
        """The major and minor numbers in its architecture's name."""
        digits = self.architecture.removeprefix("gfx")[:-1]
        return (int(digits[:-1]), int(digits[-1])) if digits[1:] and digits.isdigit() else None
