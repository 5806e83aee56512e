"""What the platform and its device say of themselves."""

import functools
import struct
from collections.abc import Iterable
from importlib import metadata

from warpglass.devices.schema import Spec
from warpglass.engine.address_map import WINDOW_BYTES
from warpglass.frontends.opencl.language import FEATURES, IMAGE_FEATURES
from warpglass.frontends.opencl.options import DIALECTS
from warpglass.hosts.opencl.queries import numbered, text, uint, ulong

NAME = "Warpglass"
GPU = 1 << 2
OUT_OF_ORDER, PROFILING = 1, 2
"""The properties that a queue can have."""
SUB_BUFFER_ALIGNMENT = 128
"""That of the largest type, which is the least that the specification allows."""
LONGEST_SIDE, LONGEST_3D_SIDE, MOST_LAYERS, LONGEST_BUFFER_IMAGE = 16384, 2048, 2048, 1 << 27
"""Of an image. Device files do not state them."""

_VERSION, _PROFILE = f"OpenCL 3.0 {NAME}", "FULL_PROFILE"
_PARAMETER_BYTES = 4096
_DENORMALS, _INFINITIES, _NEAREST, _FUSED, _EXACT_DIVISION = 1, 2, 4, 32, 128
_DIRECTED_ROUNDING = 8 | 16
_ALL_ORDERS, _WORK_ITEM, _WORK_GROUP, _DEVICE = 7, 8, 16, 32
_READ_WRITE_CACHE = 2
_DEDICATED, _IN_GLOBAL_MEMORY = 1, 2


def has_sub_groups(spec: Spec) -> bool:
    return spec.features.sub_groups or spec.features.shuffles


def largest_buffer(spec: Spec) -> int:
    return min(spec.dram.size_mib << 20, WINDOW_BYTES)


def local_bytes(spec: Spec) -> int:
    return spec.shared.per_block_bytes * spec.features.shared_memory


def compiler_options(spec: Spec) -> tuple[str, ...]:
    """With them, a source sees the macros and types of this device alone."""
    switches = (f"{'-+'[has]}{name}" for name, has in _optional(spec).items())
    return (
        f"-cl-ext={','.join(switches)}",
        *("-U__OPENCL_VERSION__", "-D__OPENCL_VERSION__=300"),
        "-Dcl_khr_subgroups=1" if has_sub_groups(spec) else "-U__opencl_subgroup_builtins",
        *["-U__IMAGE_SUPPORT__"] * (not spec.features.images),
    )


def _optional(spec: Spec) -> dict[str, bool]:
    """Extensions, and features of OpenCL C 3.0."""
    widths = "global_int32", "local_int32", "int64"
    atomics = (f"cl_khr_{each}_{kind}_atomics" for each in widths for kind in ("base", "extended"))
    return {
        "cl_khr_byte_addressable_store": True,
        "cl_khr_fp16": True,
        **dict.fromkeys(atomics, spec.features.atomics),
        **dict.fromkeys(("cl_khr_fp64", "__opencl_c_fp64"), spec.features.fp64),
        **dict.fromkeys(("cl_khr_subgroups", "__opencl_c_subgroups"), has_sub_groups(spec)),
        **dict.fromkeys(IMAGE_FEATURES, spec.features.images),
        **dict.fromkeys(FEATURES, True),
    }


def _having(spec: Spec, prefix: str) -> list[str]:
    return [name for name, has in _optional(spec).items() if has and name.startswith(prefix)]


def _number(major: int, minor: int = 0) -> int:
    return major << 22 | minor << 12


def _with_version(names: Iterable[str], *version: int) -> bytes:
    return b"".join(struct.pack("I64s", _number(*version), each.encode()) for each in names)


def platform_answers() -> dict[int, bytes]:
    return numbered(
        0x900,
        PROFILE=text(_PROFILE),
        VERSION=text(_VERSION),
        NAME=text(NAME),
        VENDOR=text(NAME),
        EXTENSIONS=text("cl_khr_icd"),
        HOST_TIMER_RESOLUTION=ulong(0),
        NUMERIC_VERSION=uint(_number(3)),
        EXTENSIONS_WITH_VERSION=_with_version(["cl_khr_icd"], 1),
    ) | numbered(0x920, ICD_SUFFIX_KHR=text(NAME.upper()))


@functools.cache
def device_answers(spec: Spec, platform: int) -> dict[int, bytes]:
    return _since_1_0(spec, platform) | _since_1_1(spec) | _since_2_0(spec)


def _vector_widths(spec: Spec) -> dict[str, bytes]:
    """A lane works on one number at a time."""
    widths = dict.fromkeys(("CHAR", "SHORT", "INT", "LONG", "FLOAT"), uint(1))
    return widths | {"DOUBLE": uint(spec.features.fp64)}


def _since_1_0(spec: Spec, platform: int) -> dict[int, bytes]:
    limits, rounding = spec.limits, _INFINITIES | _NEAREST | _DIRECTED_ROUNDING | _FUSED
    cache_bytes = (spec.l2.size_kib or spec.l1.size_kib) << 10
    has_images = spec.features.images
    is_dedicated = spec.shared.placement != "in-memory"
    return numbered(
        0x1000,
        TYPE=ulong(GPU),
        VENDOR_ID=uint(0),
        MAX_COMPUTE_UNITS=uint(spec.chip.cores),
        MAX_WORK_ITEM_DIMENSIONS=uint(3),
        MAX_WORK_GROUP_SIZE=ulong(limits.threads_per_block),
        MAX_WORK_ITEM_SIZES=ulong(*limits.block_shape),
        **{f"PREFERRED_VECTOR_WIDTH_{name}": each for name, each in _vector_widths(spec).items()},
        MAX_CLOCK_FREQUENCY=uint(round(spec.chip.clock_mhz)),
        ADDRESS_BITS=uint(64),
        MAX_READ_IMAGE_ARGS=uint(128 * has_images),
        MAX_WRITE_IMAGE_ARGS=uint(64 * has_images),
        MAX_MEM_ALLOC_SIZE=ulong(largest_buffer(spec)),
        IMAGE2D_MAX_WIDTH=ulong(LONGEST_SIDE * has_images),
        IMAGE2D_MAX_HEIGHT=ulong(LONGEST_SIDE * has_images),
        IMAGE3D_MAX_WIDTH=ulong(LONGEST_3D_SIDE * has_images),
        IMAGE3D_MAX_HEIGHT=ulong(LONGEST_3D_SIDE * has_images),
        IMAGE3D_MAX_DEPTH=ulong(LONGEST_3D_SIDE * has_images),
        IMAGE_SUPPORT=uint(has_images),
        MAX_PARAMETER_SIZE=ulong(_PARAMETER_BYTES),
        MAX_SAMPLERS=uint(16 * has_images),
        MEM_BASE_ADDR_ALIGN=uint(8 * SUB_BUFFER_ALIGNMENT),
        MIN_DATA_TYPE_ALIGN_SIZE=uint(SUB_BUFFER_ALIGNMENT),
        SINGLE_FP_CONFIG=ulong(rounding | _EXACT_DIVISION),
        GLOBAL_MEM_CACHE_TYPE=uint(_READ_WRITE_CACHE if cache_bytes else 0),
        GLOBAL_MEM_CACHELINE_SIZE=uint(spec.load_store.line_bytes if cache_bytes else 0),
        GLOBAL_MEM_CACHE_SIZE=ulong(cache_bytes),
        GLOBAL_MEM_SIZE=ulong(spec.dram.size_mib << 20),
        MAX_CONSTANT_BUFFER_SIZE=ulong(limits.constant_bytes),
        MAX_CONSTANT_ARGS=uint(8),
        LOCAL_MEM_TYPE=uint(_DEDICATED if is_dedicated else _IN_GLOBAL_MEMORY),
        LOCAL_MEM_SIZE=ulong(local_bytes(spec)),
        ERROR_CORRECTION_SUPPORT=uint(spec.dram.has_ecc),
        PROFILING_TIMER_RESOLUTION=ulong(1),
        ENDIAN_LITTLE=uint(True),
        AVAILABLE=uint(True),
        COMPILER_AVAILABLE=uint(True),
        EXECUTION_CAPABILITIES=ulong(1),  # kernels, and no native functions
        QUEUE_PROPERTIES=ulong(OUT_OF_ORDER | PROFILING),
        NAME=text(spec.title),
        VENDOR=text(NAME),
        DRIVER_VERSION=text(metadata.version("warpglass")),
        PROFILE=text(_PROFILE),
        VERSION=text(_VERSION),
        EXTENSIONS=text(" ".join(_having(spec, "cl_"))),
        PLATFORM=ulong(platform),
        DOUBLE_FP_CONFIG=ulong((rounding | _DENORMALS) * spec.features.fp64),
        HALF_FP_CONFIG=ulong(_INFINITIES | _NEAREST),
    )


def _since_1_1(spec: Spec) -> dict[int, bytes]:
    return numbered(
        0x1034,
        PREFERRED_VECTOR_WIDTH_HALF=uint(2),
        HOST_UNIFIED_MEMORY=uint(spec.links.shares_host_memory),
        **{f"NATIVE_VECTOR_WIDTH_{name}": each for name, each in _vector_widths(spec).items()},
        NATIVE_VECTOR_WIDTH_HALF=uint(2),
        OPENCL_C_VERSION=text(f"OpenCL C 1.2 {NAME}"),
        LINKER_AVAILABLE=uint(True),
        BUILT_IN_KERNELS=text(""),
        IMAGE_MAX_BUFFER_SIZE=ulong(LONGEST_BUFFER_IMAGE * spec.features.images),
        IMAGE_MAX_ARRAY_SIZE=ulong(MOST_LAYERS * spec.features.images),
        PARENT_DEVICE=ulong(0),
        PARTITION_MAX_SUB_DEVICES=uint(0),
        PARTITION_PROPERTIES=ulong(0),
        PARTITION_AFFINITY_DOMAIN=ulong(0),
        PARTITION_TYPE=ulong(0),
        REFERENCE_COUNT=uint(1),
        PREFERRED_INTEROP_USER_SYNC=uint(True),
        PRINTF_BUFFER_SIZE=ulong(spec.limits.printf_bytes),
    )


def _since_2_0(spec: Spec) -> dict[int, bytes]:
    warps = -(-spec.limits.threads_per_block // spec.core.warp_size)
    scopes = _WORK_GROUP | _DEVICE
    return {
        **numbered(
            0x104A,
            IMAGE_PITCH_ALIGNMENT=uint(0),
            IMAGE_BASE_ADDRESS_ALIGNMENT=uint(0),
            MAX_READ_WRITE_IMAGE_ARGS=uint(0),
            MAX_GLOBAL_VARIABLE_SIZE=ulong(0),
            QUEUE_ON_DEVICE_PROPERTIES=ulong(0),
            QUEUE_ON_DEVICE_PREFERRED_SIZE=uint(0),
            QUEUE_ON_DEVICE_MAX_SIZE=uint(0),
            MAX_ON_DEVICE_QUEUES=uint(0),
            MAX_ON_DEVICE_EVENTS=uint(0),
            SVM_CAPABILITIES=ulong(0),
            GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE=ulong(0),
            MAX_PIPE_ARGS=uint(0),
            PIPE_MAX_ACTIVE_RESERVATIONS=uint(0),
            PIPE_MAX_PACKET_SIZE=uint(0),
            PREFERRED_PLATFORM_ATOMIC_ALIGNMENT=uint(0),
            PREFERRED_GLOBAL_ATOMIC_ALIGNMENT=uint(0),
            PREFERRED_LOCAL_ATOMIC_ALIGNMENT=uint(0),
            IL_VERSION=text(""),
            MAX_NUM_SUB_GROUPS=uint(warps * has_sub_groups(spec)),
            SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS=uint(has_sub_groups(spec)),
            NUMERIC_VERSION=uint(_number(3)),
        ),
        **numbered(
            0x1060,
            EXTENSIONS_WITH_VERSION=_with_version(_having(spec, "cl_"), 1),
            ILS_WITH_VERSION=b"",
            BUILT_IN_KERNELS_WITH_VERSION=b"",
            ATOMIC_MEMORY_CAPABILITIES=ulong((_ALL_ORDERS | scopes) * spec.features.atomics),
            ATOMIC_FENCE_CAPABILITIES=ulong(_ALL_ORDERS | _WORK_ITEM | scopes),
            NON_UNIFORM_WORK_GROUP_SUPPORT=uint(False),
            OPENCL_C_ALL_VERSIONS=b"".join(_with_version(["OpenCL C"], *each) for each in DIALECTS),
            PREFERRED_WORK_GROUP_SIZE_MULTIPLE=ulong(spec.core.warp_size),
            WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT=uint(False),
            GENERIC_ADDRESS_SPACE_SUPPORT=uint(False),
        ),
        **numbered(
            0x106F,
            OPENCL_C_FEATURES=_with_version(_having(spec, "__opencl_c_"), 3),
            DEVICE_ENQUEUE_CAPABILITIES=ulong(0),
            PIPE_SUPPORT=uint(False),
            LATEST_CONFORMANCE_VERSION_PASSED=text("v0000-01-01-00"),  # which stands for none
        ),
    }
