"""Puts into clang's PTX what OpenCL asks for and LLVM's back end does not give."""

import re
from collections.abc import Collection, Mapping

from warpglass.frontends.opencl.signatures import Signature

_CALL = re.compile(r"\bcall(?:\.uni)?\s+([\w$]+)")
_DEFINITION = re.compile(r"\.entry ([\w$]+)(\([^)]*\))([^;{]*\{.*?\n\})", re.DOTALL)
_TWO_BYTES = re.compile(r"\.param \.align \d+ \.b8 ([\w$]+_param_\d+)\[2\]")
_WORD_LOAD = re.compile(r"ld\.param\.[bu]32\s+(%\w+), \[([\w$]+)\];")
_SECOND_LOAD = re.compile(r"ld\.param\.([bsu])\d+\s+(%\w+), \[([\w$]+)\+2\];")
_WIDENING_LOAD = re.compile(r"\bld\.[\w.]+\.b16\s+\{(%f[^}]*)\}, \[.*\];")


def fix_up(ptx: str, signatures: Mapping[str, Signature]) -> str:
    ptx = ptx.replace(".ftz.f16", ".f16")  # -cl-denorms-are-zero does not concern halves
    ptx = _with_callable_kernels(_with_byte_pairs(_with_widened_halves(ptx)), signatures)
    return _with_required_sizes(ptx, signatures)


def _with_widened_halves(ptx: str) -> str:
    """LLVM 19 loads a `half16` into floats or doubles, and forgets to convert it."""

    def converted(load: re.Match[str]) -> str:
        wide = "f64" if load[1].startswith("%fd") else "f32"
        return load[0] + "".join(f"\n\tcvt.{wide}.f16 {r}, {r};" for r in load[1].split(", "))

    return _WIDENING_LOAD.sub(converted, ptx)


def _with_byte_pairs(ptx: str) -> str:
    """LLVM 19 loads a `char2` parameter as if each of its bytes took two, as in a register."""
    pairs = set(_TWO_BYTES.findall(ptx))

    def spread(load: re.Match[str]) -> str:
        word, name = load.groups()
        if name not in pairs:
            return load[0]
        return f"ld.param.u16 {word}, [{name}];\n\tprmt.b32 {word}, {word}, 0, 0x4140;"

    def second(load: re.Match[str]) -> str:
        sign, register, name = load.groups()
        return f"ld.param.{sign}8 {register}, [{name}+1];" if name in pairs else load[0]

    return _SECOND_LOAD.sub(second, _WORD_LOAD.sub(spread, ptx))


def _with_callable_kernels(ptx: str, kernels: Collection[str]) -> str:
    """Redirects each call of a kernel, which OpenCL allows and PTX does not, to a copy."""
    called = {name for name in _CALL.findall(ptx) if name in kernels}
    ptx = _CALL.sub(lambda call: call[0] + "$called" * (call[1] in called), ptx)
    return ptx + "".join(
        f"\n.func {name}$called{parameters}{body}\n"
        for name, parameters, body in _DEFINITION.findall(ptx)
        if name in called
    )


def _with_required_sizes(ptx: str, signatures: Mapping[str, Signature]) -> str:
    def with_directive(kernel: re.Match[str]) -> str:
        name, parameters, body = kernel.groups()
        size = ", ".join(map(str, signatures[name].required_size))
        return f".entry {name}{parameters}\n.reqntid {size}{body}" if size else kernel[0]

    return _DEFINITION.sub(with_directive, ptx)
