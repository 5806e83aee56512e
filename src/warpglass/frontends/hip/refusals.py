"""Names what a failed build needs of AMD's compiler or of ROCm."""

import re

from warpglass.support.errors import UnsupportedError

_LIBRARY = r"(?:hip|roc)(?:blaslt|blas|cub|fft|prim|rand|solver|sparse|tensor|wmma|rtc|tx|tracer)"
ABSENT_LIBRARY = rf"-l({_LIBRARY}\w*|rccl|MIOpen|amd_comgr|hsa-runtime64)"
"""Builds name some that they never call."""

_HEADER = rf"(?:{_LIBRARY}|rccl|miopen|hsa|hip/)[\w/.]*\.h(?:pp)?"
_MNEMONIC = r"(?:[vs]|ds|buffer|global|flat|scratch)_\w+"
_STATEMENT = re.compile(rf"^[ \t]*({_MNEMONIC})\b(?!\s*[:,(])", re.MULTILINE)
_ASSEMBLY = "AMD's inline assembly (here {})"
_BUILT_INS = "|".join(
    """
    __builtin_amdgcn_ __oc[km]l_ __hip_atomic_ __hip_ds_ __hip_move_dpp __mbcnt_ __fns[36]
    __lastbit_ amd_mixed_dot
    """.split()
)
# How the names start in the parts of HIP that follow CUDA's driver, or are AMD's alone.
_ABSENT_NAMES = "|".join(
    """
    Module Ctx Ext Drv TexRef TexObject Function_ FuncGetAttribute Pointer[GS]etAttribute
    MipmappedArray[CDG] Mem(?:set|cpy)[A-Z] Mem(?:Address|Alloc|Create|Generic|Get|Map|Ptr|Unmap)
    Mem(?:Release|SetAccess) MemAdvise(?:Set|Unset)Coarse Device(?:Attribute|GetUuid|Malloc|Primary)
    Stream(?:WaitValue|WriteValue|BatchMemOp) Launch(?:Params|CooperativeKernelMultiDevice)
    Array[3CDG] KernelNameRef GetProcAddress GetStreamDeviceId
    """.split()
)
_REFUSALS = {
    r'"__warpglass_no_(ext_vector_type)" is undefined': "clang's attribute {}",
    r'"(_Float16|__fp16|__bf16)" is undefined': "clang's type {}",
    r'"(unsupported float variant)': "_Float16 or __bf16 in a kernel (nvcc: {})",
    r'"(__builtin_amdgcn_s?(?:mfma|wmma)\w*)" is undefined': "AMD's matrix built-in {}",
    rf'"((?:{_BUILT_INS})\w*)" is undefined': "AMD's built-in {}",
    r"asm constraint letter '([vsa])'": "AMD's inline assembly (here with the constraint '{}')",
    rf"(?:instruction:|near) '({_MNEMONIC})'": _ASSEMBLY,
    rf"\b({_HEADER})\W+(?:No such file|$)": "ROCm's {}",
    rf'"(hip(?:{_ABSENT_NAMES})\w*)" is undefined': "HIP's {}",
}
_PLACE = re.compile(r"^(\S[^\n(:]*)(?:\((\d+)\)|:(\d+)(?::\d+)?): ")


def refuse_assembly(file: str, ptx: str) -> None:
    """The compiler copies it into the PTX unread, if it has no operands of AMD's."""
    if found := _STATEMENT.search(ptx):
        raise UnsupportedError(f"{file}: {_ASSEMBLY.format(found[1])} is not supported.")


def refuse_what_is_amds(file: str, log: str) -> None:
    for line in log.splitlines():
        for pattern, what in _REFUSALS.items():
            if "error" in line.lower() and (found := re.search(pattern, line)):
                at = _PLACE.match(line)
                place = f"{at[1]}:{at[2] or at[3]}" if at else file
                raise UnsupportedError(f"{place}: {what.format(found[1])} is not supported.")
