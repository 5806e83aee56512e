"""Work-items, arguments and reports. Expected values are those of the OpenCL 1.2 specification."""

import numpy as np
import pytest
from checking import ints, summary
from kernels import DEBUG_OR_NOT, both_ways, cuda
from opencl_kernels import NEEDS_LIBCLC, opencl

import warpglass as wg

pytestmark = NEEDS_LIBCLC

WHERE = """kernel void k(global ulong *out) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    out += (y * get_global_size(0) + x) * 32;
    for (uint d = 0; d < 4; d++, out += 8)
        vstore8((ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d),
                         get_local_size(d), get_num_groups(d), get_global_offset(d), get_work_dim()), 0, out);
}"""
REDUCE = """__kernel void k(__global const float *in, __global float *sums,
                __local float *partial, __local int *visits) {
    __local float total;
    int t = get_local_id(0);
    partial[t] = in[get_global_id(0)];
    visits[t] = 1;
    for (int half_size = get_local_size(0) / 2; half_size; half_size /= 2) {
        BARRIER;
        if (t < half_size) partial[t] += partial[t + half_size];
    }
    if (t == 0) total = partial[0] * visits[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 1) sums[get_group_id(0)] = total;
}"""


def reduction(barrier="barrier(CLK_LOCAL_MEM_FENCE)"):
    return opencl(REDUCE, options=[f"-DBARRIER={barrier}"])


def reduction_args(partial=256, visits=256):
    data = np.arange(192, dtype=np.float32)
    return data, np.zeros(3, np.float32), wg.LocalMemory(partial), wg.LocalMemory(visits)


@DEBUG_OR_NOT
def test_work_item_functions(options):
    out = np.zeros((6, 8, 4, 8), np.uint64)
    opencl(WHERE, options=options)((2, 3), (4, 2), (out,), global_offset=(100, 7))
    for y, x in np.ndindex(6, 8):
        assert out[y, x].tolist() == [
            [100 + x, x % 4, x // 4, 8, 4, 2, 100, 2],
            [7 + y, y % 2, y // 2, 6, 2, 3, 7, 2],
            [0, 0, 0, 1, 1, 1, 0, 2],
            [0, 0, 0, 1, 1, 1, 0, 2],
        ]


def test_the_shapes_give_the_number_of_dimensions():
    out = np.zeros(32, np.uint64)
    for shape, dimensions in (1, 1), ((1, 1), 2), ((1, 1, 1), 3):
        opencl(WHERE)(shape, shape, (out,))
        assert out[7] == dimensions


@pytest.mark.parametrize(("offset", "words"), [(-1, "negative"), (2**32 - 1, "below 2"), ("x", "whole")])  # fmt: skip
def test_a_bad_offset(offset, words):
    with pytest.raises(wg.LaunchError, match=words):
        opencl(WHERE)(1, 1, (np.zeros(32, np.uint64),), global_offset=offset)


def test_cuda_takes_no_offset():
    with pytest.raises(wg.LaunchError, match="Only OpenCL"):
        cuda("__global__ void k() {}")(1, 1, (), global_offset=4)


@pytest.mark.exhaustive(every=3)
@pytest.mark.parametrize("device", ["a100", "g80", "hd6970", "hd7970", "mali-g76"])
def test_local_arguments_on_each_kind_of_device(device):
    args = reduction_args()
    both_ways(reduction(), 3, 64, args, device=device)
    np.testing.assert_array_equal(args[1], args[0].reshape(3, 64).sum(axis=1))
    assert reduction().check(3, 64, args, device=device) == []


def test_local_arguments_take_room():
    kernel = reduction()
    profile = kernel.estimate(3, 64, reduction_args(16000, 16000), device="hd7970")
    assert profile.metrics["theoretical_occupancy"] == 2 / 40  # wavefronts, in 64 KiB
    with pytest.raises(wg.LaunchError, match="bytes of shared memory"):
        kernel(3, 64, reduction_args(2**20))


def test_each_local_argument_has_its_own_bounds():
    first, *_ = reduction().check(3, 64, reduction_args(partial=252))
    assert (first.kind, first.locations[0].line) == ("out-of-bounds", 5)
    assert "partial[63] (of 63 elements)" in " ".join(first.message.split())


def test_a_race_is_told_in_opencls_words():
    (finding,) = reduction(barrier="").check(3, 64, reduction_args())[:1]
    assert finding.kind == "race"
    assert "race on partial in local memory" in finding.message
    assert "barrier(CLK_LOCAL_MEM_FENCE)" in finding.message


@pytest.mark.parametrize(
    ("body", "expected", "words"),
    [
        ("if (t < 16) barrier(CLK_LOCAL_MEM_FENCE);\nout[t] = 1;", ("barrier-divergence", 2, 3), ""),
        ("int sum; sum += t;\nout[t] = sum;", ("uninitialized", 3), "sum is used before"),
        ("local int tile[64]; if (t) tile[t] = 1;\nout[t] = tile[t];", ("uninitialized", 3), "tile[0]"),
        ("int own[4], *p = own;\np[t % 5] = 1;", ("out-of-bounds", 3), "own[4]"),
        ("vstore4(0, t + 1, out);", ("out-of-bounds", 2), "of 256 elements"),
        ("int3 v;\n((global int3 *)out)[t] = v * 2;", ("uninitialized", 3), ""),
        ("atomic_inc(out + 256);", ("out-of-bounds", 2), "out[256]"),
    ],
)  # fmt: skip
def test_bugs_are_found_at_their_lines(body, expected, words):
    kernel = opencl(f"kernel void k(global int *out) {{ int t = get_local_id(0);\n{body}\n}}")
    findings = kernel.check(1, 64, (ints(),))
    assert summary(findings) == [expected]
    assert words in " ".join(findings[0].message.split())


@pytest.mark.exhaustive(every=3)
@pytest.mark.parametrize(
    "body",
    [
        "((global int3 *)out)[t] = (int3)(t, 1, 2);",
        "int3 v; v.x = t; v.yz = 1; ((global int3 *)out)[t] = v * 2;",
        "if (t < 32) ((global double3 *)out)[t] = (double3)(t, 1, 2) + 1;",
        "float3 v = (float3)(t, 1, 2); ((global float3 *)out)[t] = normalize(v);",
        "int4 v; v.xy = t; out[t] = v.x + v.y;",
        "char c = -t; ushort u = c; bool b = t & 1; out[t] = c + u + b;",
        "struct { char c; int i; } a, b; a.c = a.i = t; b = a; out[t] = b.i;",
        "local int s[64]; event_t e = async_work_group_copy(s, out + 64, 64, 0); wait_group_events(1, &e); out[t] = s[63 - t];",
    ],
)
def test_correct_code_checks_clean_with_the_same_results(body):
    kernel = opencl(f"kernel void k(global int *out) {{ int t = get_local_id(0);\n{body}\n}}")
    ran, checked = np.tile(np.arange(256, dtype=np.int32), (2, 1))
    kernel(1, 64, (ran,))
    assert kernel.check(1, 64, (checked,)) == []
    words = 8 if "double3" in body else 4
    defined = np.arange(256) % words < (words * 3 // 4 if "3 *" in body else words)
    np.testing.assert_array_equal(ran[defined], checked[defined])


def test_a_profile_charges_library_code_to_the_calling_line():
    kernel = opencl("""kernel void k(global const float *in, global float *out) {
        size_t i = get_global_id(0);
        float x = in[8 * i];
        out[i] = exp(x);
    }""")
    profile = kernel.profile(1, 32, (np.zeros(256, np.float32), np.zeros(32, np.float32)))
    lines = {line.line: line.metrics for line in profile.lines}
    assert {line.file for line in profile.lines} == {"kernel.cl"}
    assert lines[3]["global_load_transactions"] == 32
    assert lines[4]["global_store_transactions"] == 4
    assert 0 not in lines


ARGUMENTS = """typedef struct { char tag; float weight; } item;
typedef float real;
constant int primes[] = {2, 3, 5};
kernel void k(global real *out, constant short *table, item one, float3 v, uchar small, local float4 *room) {
    room[0].xyz = v;
    out[0] = table[1] * primes[small] + one.weight + room[0].z;
}"""
ITEM = np.array((1, 0.5), np.dtype([("tag", "i1"), ("weight", "f4")], align=True))[()]


def arguments(**changes):
    given = {"out": np.zeros(1, np.float32), "table": np.int16([1, 10]), "one": ITEM}
    given |= {"v": (1, 2, 0.25), "small": 2, "room": wg.LocalMemory(16)}
    return list((given | changes).values())


def test_every_kind_of_argument():
    kernel, args = opencl(ARGUMENTS), arguments()
    assert kernel.signature == (
        "k(__global real* out, __constant short* table, item one, float3 v, uchar small, "
        "__local float4* room)"
    )
    kernel(1, 1, args)
    assert args[0][0] == 50.75


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"out": np.zeros(1)}, "holds float64"),
        ({"out": wg.LocalMemory(4)}, "must be a NumPy array"),
        ({"room": np.zeros(4, np.float32)}, "takes LocalMemory"),
        ({"v": (1, 2)}, "must be 3 numbers"),
        ({"v": 1.0}, "must be 3 numbers"),
        ({"v": (1, 2, 1e300)}, "does not fit"),
        ({"small": 256}, "does not fit"),
    ],
)
def test_arguments_that_do_not_fit(changes, words):
    with pytest.raises(wg.LaunchError, match=words):
        opencl(ARGUMENTS)(1, 1, arguments(**changes))


@pytest.mark.parametrize("nbytes", [0, -4, 2.5, "4"])
def test_local_memory_needs_a_size(nbytes):
    with pytest.raises(wg.LaunchError, match="whole number of bytes"):
        wg.LocalMemory(nbytes)


def test_a_required_work_group_size():
    kernel = opencl("kernel __attribute__((reqd_work_group_size(8, 2, 1))) void k() {}")
    kernel(1, (8, 2), ())
    with pytest.raises(wg.LaunchError, match=r"blocks of \(8, 2, 1\)"):
        kernel(1, 16, ())


def test_a_local_argument_is_aligned_as_its_elements_are():
    code = """kernel void k(global ulong *out, local char *a, local long16 *b, local float8 *c) {
        a[0] = 1, out[0] = (size_t)b, out[1] = (size_t)c;
    }"""
    out = np.ones(2, np.uint64)
    opencl(code)(1, 1, (out, *map(wg.LocalMemory, (3, 144, 32))))
    assert (out % np.uint64([128, 32])).tolist() == [0, 0]
