"""The build options of OpenCL, and those of nvcc that mean something for it."""

import shlex
from dataclasses import replace

from warpglass.frontends import clang
from warpglass.frontends.options import Options, parse_options
from warpglass.support.errors import CompileError, UnsupportedError, suggestion

DIALECTS = (1, 0), (1, 1), (1, 2), (3, 0)

_FOR_CLANG = (
    "-Werror",
    *(f"-cl-std=CL{major}.{minor}" for major, minor in DIALECTS),
    "-cl-uniform-work-group-size",
    "-cl-single-precision-constant",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-kernel-arg-info",
    "-cl-strict-aliasing",
)
_SYNONYMS = {"-cl-opt-disable": "-G", "-cl-denorms-are-zero": "--ftz=true"}


def clang_flags(options: Options) -> list[str]:
    fast_math = ["-cl-fast-relaxed-math"] * len(options.values("use_fast_math"))
    own = []
    for each in options.opencl:
        own += ["-Xclang", each] if each.startswith("-cl-ext=") else [each]
    return [*own, *fast_math, *clang.from_nvcc_flags(options.flags())]


def split_build_options(text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise CompileError(f"The compiler options {text!r} cannot be read: {error}.") from None


def parse_build_options(given: tuple[str, ...]) -> Options:
    own, shared = [], []
    for option in (str(each).strip() for each in given):
        if option in _FOR_CLANG or option.startswith("-cl-ext="):
            own.append(option)
        elif option == "-cl-no-subgroup-ifp":  # it only gives a permission
            continue
        elif option.startswith("-cl-std="):
            raise UnsupportedError(f"{option} is not supported: only CL1.0 to CL1.2 and CL3.0 are.")
        elif option.startswith("-cl-") and option not in _SYNONYMS:
            hint = suggestion(option, (*_FOR_CLANG, *_SYNONYMS))
            raise CompileError(f"Unknown compiler option {option!r}.{hint}")
        else:
            shared.append(_SYNONYMS.get(option, option))
    return replace(parse_options(tuple(shared)), opencl=tuple(own))
