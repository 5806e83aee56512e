"""Arguments and types that libclc or LLVM get wrong, against Python's own arithmetic."""

import itertools
import math

import numpy as np
import pytest
from kernels import DEBUG_OR_NOT
from opencl_kernels import NEEDS_LIBCLC, opencl

pytestmark = NEEDS_LIBCLC

FP16 = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
TYPES = {"f2": "half", "f4": "float", "f8": "double", "i4": "int", "i8": "long", "u8": "ulong"}


def computed(expression, dtype, *columns):
    """The expression of x, y and z, for each row. It may use `own` and `n` for second results."""
    type = TYPES[columns[0].dtype.str[1:]]
    kernel = opencl(f"""{FP16}kernel void k(global {type} *in, global {TYPES[dtype]} *out) {{
        int i = get_global_id(0), count = get_global_size(0), n;
        {type} x = in[i], y = in[count + i], z = in[2 * count + i], own;
        out[i] = ({expression}); }}""")
    out = np.zeros(len(columns[0]), dtype)
    kernel(len(out), 1, (np.concatenate(columns * 3), out))
    return out.tolist()


@pytest.mark.parametrize(("source", "target"), [("f4", "i8"), ("f8", "i4"), ("f8", "u8")])
def test_saturation_makes_a_nan_zero(source, target):
    x, limits = np.array([np.nan, -np.inf, 1e30, 2.5], source), np.iinfo(target)
    found = computed(f"convert_{TYPES[target]}_sat_rtp(x)", target, x)
    assert found == [0, limits.min, limits.max, 3]


def test_the_largest_integer_rounds_down():
    assert computed("convert_float_rtz(x)", "f4", np.int32([2**31 - 1])) == [2**31 - 2**7]
    assert computed("convert_double_rtn(x)", "f8", np.uint64([2**64 - 1])) == [2**64 - 2**11]


def test_halves_round_as_told():
    assert computed("convert_half_rtz(x)", "f2", np.int32([2051, -99999])) == [2050, -65504]
    stored = "vstore_half_rtp(x, 0, (half *)&n), vload_half(0, (half *)&n)"
    assert computed(stored, "f4", np.float32([1e-30, -1e-30])) == [2**-24, 0]


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_saturated_arithmetic(dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    rows = list(itertools.product([least, -3, 0, 2, most], repeat=3))
    for call, exact in [
        ("sub_sat(x, y)", [x - y for x, y, _ in rows]),
        ("mad_sat(x, y, z)", [x * y + z for x, y, z in rows]),
    ]:
        found = computed(call, dtype, *np.array(rows, dtype).T)
        assert found == [min(max(each, least), most) for each in exact]


@pytest.mark.parametrize(("dtype", "largest"), [("f4", 33), ("f8", 168)])
def test_tgamma_keeps_to_sixteen_ulps(dtype, largest):
    x = (np.random.default_rng(1).uniform(-1, 1, 200) ** 3 * largest).astype(dtype)
    exact = np.array(list(map(math.gamma, x.tolist())))
    assert (abs(computed("tgamma(x)", dtype, x) - exact) <= 16 * np.spacing(abs(exact).astype(dtype))).all()  # fmt: skip
    edges = np.array([-0.0, -2, -1000.5, 1000, np.nan], dtype)
    np.testing.assert_equal(np.add(computed("tgamma(x)", dtype, edges), 0), [-np.inf, np.nan, 0, np.inf, np.nan])  # fmt: skip


def test_the_exponents_of_doubles():
    x = np.array([np.nan, -np.inf, 0, 3 * 2.0**-1074, -1.5, 1e308])
    np.testing.assert_equal(computed("frexp(x, &n)", "f8", x), np.frexp(x)[0])
    assert computed("frexp(x, &n), n", "i4", x) == np.frexp(x)[1].tolist()
    np.testing.assert_equal(computed("ldexp(x, -1074)", "f8", x), np.ldexp(x, -1074))
    assert math.isnan(computed("acospi(x)", "f8", x)[0])


def test_a_scalar_is_normalized_to_its_sign():
    x = np.float32([np.nan, -np.inf, -0.0, 1e-30])
    np.testing.assert_equal(computed("normalize(x)", "f4", x), [np.nan, -1, -0.0, 1])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_step_to_zero_keeps_its_sign(dtype):
    x = np.array([-1, 1], dtype) * np.finfo(dtype).smallest_subnormal
    np.testing.assert_equal(computed("nextafter(x, -x)", dtype, x), [-0.0, 0.0])


def test_functions_on_halves():
    values = np.float16([-2.75, -(2.0**-24), 0, 1, 1000.5])
    x, y = values.repeat(5), np.tile(values, 5)
    for call, expected in {
        "nextafter(x, y)": np.nextafter(x, y),
        "isless(x, y) - isless((half2)x, (half2)y).y": 2 * (x < y),
        "isnormal(x)": abs(x) >= 2.0**-14,
        "fract(x, &own)": np.minimum(x - np.floor(x), 1 - 2.0**-11),
        "modf(x, &own), own": np.trunc(x),
    }.items():
        assert computed(call, "f2", x, y) == expected.tolist(), call


@DEBUG_OR_NOT
def test_sixteen_halves_widen(options):
    code = """kernel void k(global half16 *in, global float16 *floats, global double16 *doubles) {
        *floats = convert_float16(in[0]); *doubles = convert_double16(in[1]); }"""
    halves, floats, doubles = np.arange(32, dtype="f2"), np.zeros(16, "f4"), np.zeros(16)
    opencl(FP16 + code, options=options)(1, 1, (halves, floats, doubles))
    assert [*floats, *doubles] == list(range(32))


@DEBUG_OR_NOT
def test_pairs_of_bytes_pass_by_value(options):
    code = """typedef struct { char2 value; int unused; } Held;
    __attribute__((noinline)) char2 less(char2 x, char2 y) { return x - y; }
    Held lessened(Held x, char2 y) { return (Held){less(x.value, y)}; }
    kernel void k(char2 x, char2 y, global int2 *out) {
        *out = convert_int2(lessened((Held){x}, y).value); }"""
    kernel, out = opencl(code, options=options), np.zeros(2, np.int32)
    assert not kernel.check(1, 1, ((-1, 20), (3, -4), out))
    assert out.tolist() == [-4, 24]


@DEBUG_OR_NOT
def test_pairs_of_two_bytes_compare(options):
    code = """kernel void k(global short2 *shorts, global half2 *halves, global int *ints) {
        shorts[0] = shorts[0] > shorts[1]; shorts[1] = halves[0] == halves[1];
        shorts[2] = convert_short2(*(global int2 *)ints < vload2(1, ints)); }"""
    shorts = np.int16([5, -5, 1, 1, 7, 7])
    opencl(FP16 + code, options=options)(
        1, 1, (shorts, np.float16([1, 2, 3, 2]), np.int32([1, 4, 2, 3]))
    )
    assert shorts.tolist() == [-1, 0, 0, -1, -1, 0]


@DEBUG_OR_NOT
def test_constants_of_three_components_take_the_room_of_four(options):
    code = """typedef struct { uchar3 colour; constant char *name; } Paint;
    typedef struct { float3 centre; int radius; Paint paint; } Ball;
    constant Ball balls[] = {{{1, 2, 3}, 4, {{5, 6, 7}, "a"}}, {{8, 9, 10}, 11, {{12, 13, 14}, "b"}}};
    constant int3 axes[] = {{0, 0, 0}, {15, 16, 17}};
    kernel void k(global int *out, int i) {
        float3 own[] = {{18, 19, 20}, {21, 22, 23}};
        Ball ball = balls[i];
        vstore4((int4)(ball.centre.x, ball.radius, ball.paint.colour.z, *ball.paint.name), 0, out);
        vstore2((int2)(axes[i].x, own[i].x), 2, out); }"""
    out = np.zeros(6, np.int32)
    opencl(code, options=options)(1, 1, (out, 1))
    assert out.tolist() == [8, 11, 14, ord("b"), 15, 21]


@DEBUG_OR_NOT
def test_sixteen_bytes_load_from_any_address(options):
    code = """kernel void k(global uchar *in, global uchar16 *out) {
        out[0] += vload16(0, in + 3); out[1] += as_uchar16(vload4(0, (global int *)in + 1)); }"""
    out = np.zeros(32, np.uint8)
    opencl(code, options=options)(1, 1, (np.arange(32, dtype=np.uint8), out))
    assert out.tolist() == [*range(3, 19), *range(4, 20)]


def test_the_second_of_two_bytes_is_an_argument():
    out = np.zeros(4, np.int8)
    opencl("kernel void k(global char4 *out, char2 x) { *out = x.yyyy; }")(1, 1, (out, (1, -2)))
    assert out.tolist() == [-2] * 4


@DEBUG_OR_NOT
def test_a_vector_in_local_memory_takes_any_subscript(options):
    code = """int8 first(local int8 *all) { return *all; }
    kernel void k(global int *out) {
        local int8 v; int i = get_local_id(0);
        if (i == 0) v = (int8)(1, 2, 3, 4, 5, 6, 7, 8);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i == 2) v[out[i]] = 9;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = first(&v)[i]; }"""
    out = np.zeros(4, np.int32)
    opencl(code, options=options)(1, 4, (out,))
    assert out.tolist() == [9, 2, 3, 4]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_true_components_convert_to_minus_one(dtype):
    type, x, y = TYPES[dtype], np.int64([0, 0, 3, 3]), np.int64([0, 4, 0, 4])
    assert computed(f"convert_{type}2((long2)x && (long2)y).y", dtype, x, y) == [0, 0, 0, -1]


def test_three_halves_pass_by_value():
    code = """__attribute__((noinline)) half3 less(half3 x, half3 y) { return x - y; }
    kernel void k(global half3 *v) { *v = less(*v, (half3)(1, 2, 3)); }"""
    values = np.float16([9, 9, 9, 0])
    opencl(FP16 + code)(1, 1, (values,))
    assert values[:3].tolist() == [8, 7, 6]


def test_one_index_into_two_types_gives_two_addresses():
    code = """kernel void k(global char *in, global int *out) {
        int i = *out; out[0] = 100 * ((global char4 *)in)[i].x + in[i + 1], out[1] = i + 1; }"""
    out = np.full(2, 2, np.int32)
    opencl(code)(1, 1, (np.arange(16, dtype=np.int8), out))
    assert out.tolist() == [803, 3]


def test_sub_groups_may_be_told_not_to_progress_by_themselves():
    opencl("kernel void k() {}", options="-cl-no-subgroup-ifp")(1, 1, ())


@pytest.mark.exhaustive(every=5)
@DEBUG_OR_NOT
@pytest.mark.parametrize(("type", "dtype"), [("char", "i1"), ("short", "i2"), ("half", "f2"), ("float", "f4"), ("long", "i8")])  # fmt: skip
def test_vectors_move_through_each_memory_at_odd_addresses(type, dtype, options):
    steps = "".join(
        f"""vstore{n}(vload{n}(0, table + {n}) + vload{n}(0, v + 1), 0, tile + 1);
            vstore{n}(vload{n}(0, tile + 1), 0, own + one);
            vstore{n}(vload{n}(0, own + 1), 0, v + 1);"""
        for n in (2, 3, 4, 8, 16)
    )
    code = f"""{FP16}kernel void k(global {type} *v, constant {type} *table, int one) {{
        local {type} tile[17]; {type} own[17]; {steps} }}"""
    table = np.random.default_rng(0).integers(-9, 9, 32).astype(dtype)
    values, expected = np.zeros(18, dtype), np.zeros(18, dtype)
    for n in 2, 3, 4, 8, 16:
        expected[1 : n + 1] += table[n : 2 * n]
    opencl(code, options=options)(1, 1, (values, table, 1))
    assert values.tolist() == expected.tolist()
