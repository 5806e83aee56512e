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


class Feature(NamedTuple):
    member: str
    """Of hipDeviceProp_t's `arch`."""
    macro: str
    is_present: bool


class Gpu(NamedTuple):
    lanes: int = 32
    processor: str = ""
    """LLVM's name for it, if it is one of AMD's."""
    lacks: tuple[str, ...] = ()
    """The keys among its device file's features that are false."""

    @property
    def features(self) -> list[Feature]:
        """In the order of the members."""
        atomics, is_nvidias = "atomics" not in self.lacks, self.platform == "nvidia"
        votes, shuffles = "votes" not in self.lacks, "shuffles" not in self.lacks
        if not is_nvidias:  # wavefronts.h makes both of the instructions for sub-groups
            votes = shuffles = shuffles or "sub_groups" not in self.lacks
        rows = (
            ("GlobalInt32Atomics", "GLOBAL_INT32_ATOMICS", atomics),
            ("GlobalFloatAtomicExch", "GLOBAL_FLOAT_ATOMIC_EXCH", atomics),
            ("SharedInt32Atomics", "SHARED_INT32_ATOMICS", atomics),
            ("SharedFloatAtomicExch", "SHARED_FLOAT_ATOMIC_EXCH", atomics),
            ("FloatAtomicAdd", "FLOAT_ATOMIC_ADD", atomics),
            ("GlobalInt64Atomics", "GLOBAL_INT64_ATOMICS", atomics),
            ("SharedInt64Atomics", "SHARED_INT64_ATOMICS", atomics),
            ("Doubles", "DOUBLES", "fp64" not in self.lacks),
            ("WarpVote", "WARP_VOTE", votes),
            ("WarpBallot", "WARP_BALLOT", votes),
            ("WarpShuffle", "WARP_SHUFFLE", shuffles),
            ("FunnelShift", "WARP_FUNNEL_SHIFT", is_nvidias),
            ("ThreadFenceSystem", "THREAD_FENCE_SYSTEM", True),
            ("SyncThreadsExt", "SYNC_THREAD_EXT", is_nvidias),
            ("SurfaceFuncs", "SURFACE_FUNCS", is_nvidias),
            ("3dGrid", "3DGRID", True),
            ("DynamicParallelism", "DYNAMIC_PARALLEL", False),
        )
        return [Feature(f"has{stem}", f"__HIP_ARCH_HAS_{name}__", has) for stem, name, has in rows]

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
