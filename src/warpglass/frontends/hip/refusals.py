"""Names what a failed build needs of AMD's compiler or of ROCm."""

import re

from warpglass.support.errors import UnsupportedError

_LIBRARY = r"(?:hip|roc)(?:blaslt|blas|cub|fft|prim|rand|solver|sparse|tensor|wmma|rtc|tx|tracer)"
ABSENT_LIBRARY = rf"-l({_LIBRARY}\w*|rccl|MIOpen|amd_comgr|hsa-runtime64)"
"""Builds name some that they never call."""

_HEADER = (
    rf"(?:(?:{_LIBRARY}|rccl|miopen|hsa)(?:/[\w/.-]+|_kernel)?|hip/(?:amd|nvidia)_detail/\w+"
    r"|hip/(?:hiprtc|library_types|hip_(?:deprecated|ext|fp8|gl_interop|hcc|profile)))\.h(?:pp)?"
)
_MNEMONIC = r"(?:[vs]|ds|buffer|global|flat|scratch)_\w+"
_STATEMENT = re.compile(rf"^[ \t]*({_MNEMONIC})\b(?!\s*[:,(])", re.MULTILINE)
_ASSEMBLY = "AMD's inline assembly (here {}) is not supported"
_BUILT_INS = "|".join(
    """
    __builtin_amdgcn_ __oc[km]l_ __hip_atomic_ __hip_ds_ __hip_move_dpp __mbcnt_ __fns[36]
    __lastbit_ amd_mixed_dot
    """.split()
)
# Nothing that starts so is here, so a name need not be known to be refused.
_ABSENT_PARTS = "Module|Ctx|DevicePrimaryCtx|Drv|Ext|TexRef|TexObject|JitOption|StreamMemOp"
# The rest of what HIP has and these headers lack. Each is whole, so that a typo matches none.
_ABSENT_NAMES = "|".join(
    """
    Array(?:3D)?(?:Create|GetDescriptor) Array(?:Destroy|MapInfo|_Format) ConfigureCall
    MipmappedArray(?:Create|Destroy|GetLevel) SetupArgument LaunchByPtr KernelNameRef(?:ByPtr)?
    Memcpy(?:[AHD]toA|Ato[DH]|Param2D)(?:Async)? MemcpyDeviceToDeviceNoCU MallocSignalMemory
    Mem(?:AddressFree|AddressReserve|AllocHost|AllocPitch|Create|Map|MapArrayAsync|Unmap|Release)
    Mem(?:[GS]etAccess|GetAddressRange|PtrGetInfo|RetainAllocationHandle|GenericAllocationHandle_t)
    MemAllocation(?:Prop|Granularity(?:Minimum|Recommended|_flags))
    MemGetAllocation(?:Granularity|PropertiesFromHandle) Mem(?:ExportTo|ImportFrom)ShareableHandle
    MemRangeAttributeCoherencyMode MemRangeCoherencyMode(?:CoarseGrain|FineGrain|Indeterminate)?
    MemoryType(?:Array|Unified) DeviceMalloc(?:Contiguous|Default|Finegrained|Uncached)
    Function(?:_attribute|LaunchParams) FuncGetAttribute Pointer(?:[GS]etAttribute|_attribute)
    Stream(?:Wait|Write)Value(?:32|64) StreamBatchMemOp(?:Params)? StreamGetCaptureInfo_v2
    Launch(?:Params|CooperativeKernelMultiDevice) GetProcAddress GetStreamDeviceId DeviceGetUuid
    DeviceAttribute(?:Hdp(?:Mem|Reg)FlushCntl|Luid(?:DeviceNodeMask)?|MaxThreadsDim|TotalGlobalMem)
    DeviceAttributeMax(?:Surface(?:[23]D|Cubemap)|(?:Surface|Texture)(?:[12]D|Cubemap)Layered)
    DeviceAttributeMaxTexture(?:[12]DMipmap|2DGather|2DLinear|3DAlt) DataType ApiName
    DeviceAttributeCooperativeMultiDeviceUnmatched(?:BlockDim|Func|GridDim|SharedMem)
    DeviceAttributePhysicalMultiProcessorCount MemAdvise(?:Set|Unset)CoarseGrain
    """.split()
)
_UNDEFINED = '"({})" is undefined'
_REFUSALS = {
    r'"__warpglass_no_(ext_vector_type)" is undefined': "clang's attribute {} is not supported",
    _UNDEFINED.format("_Float16|__fp16|__bf16"): "clang's type {} is not supported",
    r'"(unsupported float variant)': "_Float16 or __bf16 in a kernel (nvcc: {}) is not supported",
    _UNDEFINED.format(r"__builtin_amdgcn_s?(?:mfma|wmma)\w*"): (
        "AMD's matrix built-ins are not supported (here {})"
    ),
    _UNDEFINED.format(rf"(?:{_BUILT_INS})\w*"): "{} is none of AMD's built-ins that are supported",
    r"asm constraint letter '([vsa])'": _ASSEMBLY.format("with the constraint '{}'"),
    rf"(?:instruction:|near) '({_MNEMONIC})'": _ASSEMBLY,
    rf"(?<![\w/])({_HEADER})\W+(?:No such file|$)": "ROCm's {} is not supported",
    rf'"(hip(?:{_ABSENT_PARTS}))([A-Z_]\w*)" is undefined': (
        "HIP's {0} calls are not supported (here {0}{1})"
    ),
    _UNDEFINED.format(f"hip(?:{_ABSENT_NAMES})"): "HIP's {} is not supported",
}
_PLACE = re.compile(r"^(\S[^\n(:]*)(?:\((\d+)\)|:(\d+)(?::\d+)?): ")


def refuse_assembly(file: str, ptx: str) -> None:
    """The compiler copies it into the PTX unread, if it has no operands of AMD's."""
    if found := _STATEMENT.search(ptx):
        raise UnsupportedError(f"{file}: {_ASSEMBLY.format(found[1])}.")


def refuse_what_is_amds(file: str, log: str) -> None:
    for line in log.splitlines():
        for pattern, what in _REFUSALS.items():
            if "error" in line.lower() and (found := re.search(pattern, line)):
                at = _PLACE.match(line)
                place = f"{at[1]}:{at[2] or at[3]}" if at else file
                raise UnsupportedError(f"{place}: {what.format(*found.groups())}.")
