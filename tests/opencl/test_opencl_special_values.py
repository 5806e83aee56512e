"""Every mathematical function at zeros, infinities, NaN and the ends of its type's range.

The values are those of the C library, and for OpenCL's own functions those of its specification's
"Edge Case Behavior".
"""

import ctypes
import ctypes.util
import itertools
import math
from fractions import Fraction
from math import copysign, inf, isfinite, isinf, isnan, nan, pi

import numpy as np
import pytest
from opencl_kernels import NEEDS_LIBCLC, opencl

LIBM = ctypes.util.find_library("m")
pytestmark = [NEEDS_LIBCLC, pytest.mark.skipif(not LIBM, reason="needs the C library's libm")]

OF_X = """
    acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma
    log log2 log10 log1p logb rint round sin sinh sqrt tan tanh tgamma trunc
""".split()
OF_X_AND_Y = "atan2 copysign fdim fmod hypot pow remainder".split()


def c(name):
    function = getattr(ctypes.CDLL(LIBM), name)
    function.restype = ctypes.c_double
    return lambda *values: function(*map(ctypes.c_double, values))


def sinpi(x, phase=Fraction(0)):
    if not isfinite(x):
        return nan
    angle = Fraction(x) + phase
    turns = round(angle)
    if angle == turns:
        return 0.0 if phase else copysign(0, x)
    return math.sin(pi * float(angle - turns)) * (-1 if turns % 2 else 1)


def cospi(x):
    return sinpi(x, Fraction(1, 2))


def rootn(x, n):
    if n == 0 or (x < 0 and n % 2 == 0):
        return nan
    return copysign(c("pow")(abs(x), 1 / n), x if n % 2 else 1)


def powr(x, y):
    is_nan = isnan(x) or isnan(y) or x < 0 or (y == 0 and x in (0, inf)) or (x == 1 and isinf(y))
    return nan if is_nan else c("pow")(abs(x), y)


def sign_of_gamma(x):
    return 1 if x > 0 else 0 if not isfinite(x) or x % 1 == 0 else -1 if x // 1 % 2 else 1


def definitions(dtype):
    """For each expression, its value from x, from x and y, or from x and the integer m."""
    of_x = {f"{name}(x)": c(name) for name in OF_X} | {
        **{f"{name}pi(x)": lambda x, f=name: c(f)(x) / pi for name in ("acos", "asin", "atan")},
        "sinpi(x)": sinpi,
        "cospi(x)": cospi,
        "tanpi(x)": lambda x: np.divide(sinpi(x), cospi(x)),
        "exp10(x)": lambda x: c("pow")(10, x),
        "sincos(x, &own)": c("sin"),
        "sincos(x, &own), own": c("cos"),
        "modf(x, &own)": lambda x: math.modf(x)[0],
        "fract(x, &own)": lambda x: x % 1 if x and isfinite(x) else math.modf(x)[0],
        "fract(x, &own), own": c("floor"),
        "frexp(x, &n)": lambda x: math.frexp(x)[0],
        "lgamma_r(x, &n)": c("lgamma"),
        "lgamma_r(x, &n), n": sign_of_gamma,
    }
    return {
        **{call: lambda x, y, m, f=f: f(x) for call, f in of_x.items()},
        **{f"{name}(x, y)": lambda x, y, m, f=name: c(f)(x, y) for name in OF_X_AND_Y},
        "atan2pi(x, y)": lambda x, y, m: math.atan2(x, y) / pi,
        "nextafter(x, y) - x": lambda x, y, m: np.nextafter(dtype(x), dtype(y)) - dtype(x),
        "powr(x, y)": lambda x, y, m: powr(x, y),
        "pown(x, m)": lambda x, y, m: c("pow")(x, m),
        "rootn(x, m)": lambda x, y, m: rootn(x, m),
        "ldexp(x, m)": lambda x, y, m: np.ldexp(x, m),
    }


@pytest.mark.parametrize("width", ["", pytest.param("2", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(("type", "dtype"), [("float", np.float32), ("double", np.float64)])
@np.errstate(all="ignore")
def test_special_values(type, dtype, width):
    limits, expected = np.finfo(dtype), definitions(dtype)
    sizes = np.array([0, limits.tiny, 1e-21, 0.5, 1, 1.5, 2, 3, 1e10, limits.max, inf], dtype)
    values = [*sizes.tolist(), *(-sizes).tolist(), nan]
    rows = [(x, y, i % 5 - 2) for x in values for i, y in enumerate(values)]
    stores = "".join(f"*out++ = last(({call}));" for call in expected)
    code = f"""#define last(value) (({type}2)convert_{type}{width}(value)).y
    kernel void k(global {type} *in, global {type} *out) {{
        in += 3 * get_global_id(0), out += {len(expected)} * get_global_id(0);
        {type}{width} x = in[0], y = in[1], own; int{width} m = (int)in[2], n;
        {stores} }}"""
    out = np.zeros((len(rows), len(expected)), dtype)
    opencl(code)(len(rows), 1, (np.array(rows, dtype), out))

    wrong = []
    cases = itertools.product(rows, expected.items())
    for found, (row, (call, definition)) in zip(out.flat, cases, strict=True):
        value = dtype(definition(*row))
        if 0 < abs(value) < limits.tiny and dtype is np.float32 and found == 0:
            continue  # the device says that it may flush these
        is_near = abs(found - value) <= 300 * limits.eps * abs(value) < inf
        if str(found) != str(value) and not (value and is_near):
            wrong.append((call, row, found, value))
    assert not wrong
