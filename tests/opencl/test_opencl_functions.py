"""The built-in functions that Warpglass supplies, against NumPy and the specification's bounds."""

import numpy as np
import pytest
from kernels import DEBUG_OR_NOT
from opencl_kernels import NEEDS_LIBCLC, opencl

from warpglass.frontends.libclc import find_libclc

pytestmark = NEEDS_LIBCLC

FP16 = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"


def applied(expressions, type, x, y):
    """A row for each expression of the vectors x and y, which have four components."""
    stores = "".join(
        f"vstore4({each}, {row} * get_global_size(0) + i, out);"
        for row, each in enumerate(expressions)
    )
    kernel = opencl(f"""{FP16}kernel void k(global {type} *xs, global {type} *ys, global {type} *out) {{
        size_t i = get_global_id(0); {type}4 x = vload4(i, xs), y = vload4(i, ys); {stores} }}""")
    out = np.zeros((len(expressions), x.size), x.dtype)
    kernel(1, x.size // 4, (x, y, out))
    return dict(zip(expressions, out, strict=True))


@pytest.fixture
def reals():
    return np.random.default_rng(1).uniform(0.1, 1.4, (2, 256))


def test_native_functions(reals):
    x, y = reals.astype(np.float32)
    unary = {"exp": np.exp, "exp2": np.exp2, "log": np.log, "log2": np.log2, "log10": np.log10}
    unary |= {"sin": np.sin, "cos": np.cos, "tan": np.tan, "sqrt": np.sqrt, "recip": np.reciprocal}
    expected = {f"native_{name}(x)": function(x) for name, function in unary.items()}
    expected |= {"native_exp10(x)": 10**x, "native_rsqrt(x)": x**-0.5}
    expected |= {"native_divide(x, y)": x / y, "native_powr(x, y)": x**y}
    for expression, found in applied(expected, "float", x, y).items():
        np.testing.assert_allclose(found, expected[expression], 1e-5, 1e-6, err_msg=expression)


@pytest.mark.parametrize(("type", "dtype"), [("half", "f2"), ("float", "f4"), ("double", "f8")])
def test_functions_keep_to_their_ulps(type, dtype, reals):
    x, y = reals.astype(dtype)
    a, b = x.astype(np.longdouble), y.astype(np.longdouble)
    expected = {"exp(x)": (np.exp(a), 3), "log(x)": (np.log(a), 3), "rsqrt(x)": (a**-0.5, 2)}
    expected |= {"fma(x, y, x)": (a * b + a, 0.5), "fmax(x, y)": (np.fmax(a, b), 0)}
    for expression, found in applied(expected, type, x, y).items():
        exact, ulps = expected[expression]
        assert (abs(found - exact) <= ulps * np.spacing(abs(found))).all(), expression


def test_the_sine_of_a_large_double():
    x = np.array([1e10, -3e15, 1e22, 1e300])
    np.testing.assert_allclose(applied(["sin(x)"], "double", x, x)["sin(x)"], np.sin(x), 1e-15)


def test_integer_multiplications():
    x, y = np.random.default_rng(2).integers(-(2**23), 2**23, (2, 64))
    expected = {
        "mul24(x, y)": x * y,
        "mad24(x, y, x)": x * y + x,
        "mad_hi(x, y, y)": (x * y >> 32) + y,
    }
    for expression, found in applied(expected, "int", np.int32(x), np.int32(y)).items():
        np.testing.assert_array_equal(found, expected[expression].astype(np.int32), expression)


def test_mad24_is_one_instruction():
    def instructions(body):
        kernel = opencl(f"kernel void k(global int *v) {{ int x = v[get_local_id(0)]; {body}; }}")
        profile = kernel.profile(1, 8, (np.ones(8, np.int32),), device="mali-g76", advice=False)
        return profile.metrics["warp_instructions"]

    assert instructions("*v = mad24(x, x, x)") == instructions("*v = x") + 1


def test_half_loads_and_stores_round_as_told():
    kernel = opencl("""kernel void k(global const half *in, global half *out) {
        float x = vload_half(1, in) + 0x1p-12f;
        vstore_half(x, 0, out); vstore_half_rtp(x, 1, out); vstore_half2_rtn((float2)(x, -x), 1, out);
    }""")
    out = np.zeros(4, np.float16)
    kernel(1, 1, (np.float16([0, 1]), out))
    assert out.tolist() == [1, 1 + 2**-10, 1, -1 - 2**-10]


def test_flushing_subnormals_spares_halves():
    code = FP16 + "kernel void k(global half *h, global float *f) { h[0] += h[1]; f[0] += f[1]; }"
    halves, floats = np.float16([2**-24] * 2), np.float32([2**-149] * 2)
    opencl(code, options="-cl-denorms-are-zero")(1, 1, (halves, floats))
    assert (halves[0], floats[0]) == (2**-23, 0)


def test_sixteen_bytes_load_from_any_address():
    kernel = opencl("kernel void k(global uchar *p) { vstore16(vload16(1, p + 3), 0, p + 1); }")
    data = np.arange(64, dtype=np.uint8)
    kernel(1, 1, (data,))
    assert data[:18].tolist() == [0, *range(19, 35), 17]


@pytest.mark.parametrize(("prefix", "type", "dtype"), [("atomic", "int", "i4"), ("atom", "long", "i8")])  # fmt: skip
def test_atomics(prefix, type, dtype):
    kernel = opencl(f"""kernel void k(global {type} *out) {{
        local {type} count;
        {type} t = get_global_id(0);
        if (get_local_id(0) == 0) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        {prefix}_inc(&count);
        barrier(CLK_LOCAL_MEM_FENCE);
        {prefix}_add(out, count); {prefix}_sub(out + 1, t); {prefix}_min(out + 2, -t);
        {prefix}_max((global u{type} *)out + 3, (u{type})-t); {prefix}_or(out + 4, t);
        if ({prefix}_cmpxchg(out + 5, ({type})0, ({type})7) == 0) {prefix}_dec(out + 6);
    }}""")
    for launch in kernel, kernel.check:
        out = np.zeros(7, dtype)
        assert not launch(2, 64, (out,))
        assert out.tolist() == [128 * 64, -sum(range(128)), -127, -1, 127, 7, -1]


@DEBUG_OR_NOT
def test_printf(options, capsys):
    if find_libclc().clang.version < (19,):
        pytest.skip("needs clang 19 or later")
    code = r"""kernel void k(float x) {
        printf("%s %d %.1f %lu|", "item", (int)get_global_id(0), x, 1ul << 40);
        printf("%2.2v4hlf %#v4hhx %v3hd %v2lg %c\n", (float4)(1, 2, 3, 4), (uchar4)(0xFA, 0xFB, 0xFC, 0xFD),
               (short3)(-1, 2, 3), (double2)(0.5, 8), '.');
    }"""
    opencl(code, options=options)(1, 1, (1.5,))
    assert capsys.readouterr().out == (
        f"item 0 1.5 {2**40}|1.00,2.00,3.00,4.00 0xfa,0xfb,0xfc,0xfd -1,2,3 0.5,8 .\n"
    )


def test_printf_reads_no_fourth_component_of_a_vector_of_three():
    if find_libclc().clang.version < (19,):
        pytest.skip("needs clang 19 or later")
    kernel = opencl('kernel void k() { printf("%v3hlf", (float3)(1, 2, 3)); }')
    assert kernel.check(1, 1, ()) == []
