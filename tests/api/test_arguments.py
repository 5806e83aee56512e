import numpy as np
import pytest
from kernels import PTX_HEADER, cuda

import warpglass as wg

SAXPY = """__global__ void k(int n, float a, const float *x, float *y) {
    int i = threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""
SIGNATURE = "k(int n, float a, const float* x, float* y)"


def floats(count=4):
    return np.ones(count, np.float32)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((4, 2, floats()), "takes 4 arguments, not 3"),
        (floats(), "tuple or a list"),
        (
            (4, 2, np.ones(4), floats()),
            r"Argument 3 \(x\) holds float64, but const float\* needs float32",
        ),
        ((4, 2, np.ones(4, np.int32), floats()), "holds int32"),
        ((4, 2, [1.0] * 4, floats()), "must be a NumPy array"),
        ((4, 2, 5, floats()), "must be a NumPy array"),
        ((4.5, 2, floats(), floats()), "whole number"),
        ((np.float32(4), 2, floats(), floats()), "whole number"),
        ((2**32, 2, floats(), floats()), "does not fit in int"),
        ((np.int64(-(2**31) - 1), 2, floats(), floats()), "does not fit in int"),
        ((4, 1e39, floats(), floats()), "does not fit in float"),
        ((4, 10**400, floats(), floats()), "does not fit in float"),
        ((4, "2", floats(), floats()), "is a str"),
        ((4, 2j, floats(), floats()), "is a complex"),
        ((floats(), 2, floats(), floats()), "is an array, but the kernel takes int"),
        ((4, 2, floats(8)[::2], floats()), "not contiguous"),
        ((4, 2, np.ones((2, 2), np.float32).T, floats()), "not contiguous"),
        ((4, 2, np.ones(4, ">f4"), floats()), "big-endian"),
        ((4, 2, np.ones(4, object), floats()), "Python objects"),
        ((4, 2, np.zeros(4, "V0"), floats()), "elements of 0 bytes"),
    ],
)
def test_wrong_arguments_show_the_signature(args, message):
    with pytest.raises(wg.LaunchError, match=message) as error:
        cuda(SAXPY)(1, 4, args)
    assert SIGNATURE in str(error.value)


@pytest.mark.parametrize(
    ("n", "a"),
    [(4, 2), (np.uint32(4), np.float64(2)), (np.int64(4), np.int8(2)), (np.array(4), 2.0)],
)
def test_numbers_are_converted_to_the_parameters_types(n, a):
    y = floats()
    cuda(SAXPY)(np.int64(1), [4, 1], [n, a, floats(), y])
    assert y.tolist() == [3] * 4


def test_every_scalar_type_arrives_whole():
    kernel = cuda(
        """__global__ void k(bool a, char b, double c, short d, unsigned long long e, double *out) {
            out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e;
        }"""
    )
    out = np.zeros(5)
    kernel(1, 1, (True, -5, 0.1, -300, 2**63, out))
    assert out.tolist() == [1, -5, 0.1, -300, 2**63]


def test_overlapping_arrays_share_memory():
    kernel = cuda(
        "__global__ void k(int *a, int *b, int *gap) { a[3] = 7; *gap = b[1] + 100 * (b - a); }"
    )
    whole, gap = np.zeros(8, np.int32), np.zeros(1, np.int32)
    kernel(1, 1, (whole[:5], whole[2:], gap))
    assert gap[0] == 207


def test_an_empty_view_has_no_room_although_its_array_has():
    whole = floats()
    cuda(SAXPY)(1, 4, (0, 2, whole, whole[:0]))
    with pytest.raises(wg.KernelFault, match="which has 0 elements"):
        cuda(SAXPY)(1, 4, (4, 2, whole, whole[:0]))


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.ma.array(floats(), mask=[0, 1, 0, 0]),
        lambda: np.frombuffer(bytearray(b"?" + floats().tobytes()), np.float32, offset=1),
        lambda: floats().reshape(4, 1).T,
    ],
    ids=["masked", "at an odd address", "a transposed column"],
)
def test_unusual_arrays_change_in_place(make):
    x, y = make(), make()
    x.flags.writeable = False
    cuda(SAXPY).profile(1, 4, (4, 2, x, y))
    assert np.asarray(y).ravel().tolist() == [3] * 4


@pytest.mark.parametrize("members", [">i4,2<f4", "<i4,2>f4"])
def test_a_big_endian_member_is_refused_wherever_a_structure_goes(members):
    module = wg.Module(
        code="struct S { int a; float b[2]; }; __device__ S s; __global__ void k(S a, S *b) {}"
    )
    good, bad = np.zeros(1, "<i4,2<f4"), np.zeros(1, members)
    module.get_function("k")(1, 1, (good[0], good))
    for args in (bad[0], good), (good[0], bad):
        with pytest.raises(wg.LaunchError, match="big-endian"):
            module.get_function("k")(1, 1, args)
    with pytest.raises(wg.LaunchError, match="big-endian"):
        module.get_global("s", members)


def test_addresses_are_aligned_and_the_same_in_every_run():
    kernel = cuda("__global__ void k(char *a, size_t *out) { *out = (size_t)a; }")
    out = np.zeros((2, 1), np.uint64)
    for row, skip in zip(out, (1, 2), strict=True):
        kernel(1, 1, (np.zeros(9, np.uint8)[skip:], row))
    assert out[0] == out[1]
    assert out[0] % 256 == 0


def test_dlpack_tensors_change_in_place():
    class Tensor:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    y = floats()
    cuda(SAXPY)(1, 4, (4, 2, Tensor(floats()), Tensor(y)))
    assert y.tolist() == [3] * 4


def test_a_float_is_not_passed_as_its_bits_to_an_integer_in_ptx():
    code = f"{PTX_HEADER} .entry k(.param .u32 n) {{}}"
    with pytest.raises(wg.LaunchError, match="takes a whole number"):
        wg.Module(code=code, language="ptx").get_function("k")(1, 1, (1000.0,))


def test_bare_ptx_is_checked_by_size():
    code = f"""{PTX_HEADER} .entry k(.param .u32 n, .param .f32 x, .param .u64 out) {{
        .reg .b32 a, b; .reg .b64 p;
        ld.param.u32 a, [n]; ld.param.b32 b, [x]; ld.param.u64 p, [out]; st.v2.b32 [p], {{a, b}};
    }}"""
    kernel, out = wg.Module(code=code, language="ptx").get_function("k"), np.zeros(2, np.int32)
    kernel(1, 1, (-3, 2, out))
    assert (out[0], out.view(np.float32)[1]) == (-3, 2)
    with pytest.raises(wg.LaunchError, match=r"has 8 bytes.*\n  k\(.u32, .f32, .u64\)"):
        kernel(1, 1, (np.int64(3), 2, out))


@pytest.mark.parametrize(
    ("launch", "keywords", "message"),
    [
        ((1, 2048), {}, "limits.threads_per_block"),
        ((1, 1024), {"device": "g80"}, "g80 allows 512"),
        (((1, 70000), 32), {}, "limits.grid_shape"),
        ((0, 32), {}, "at least 1"),
        ((1.5, 32), {}, "grid must be a whole number"),
        ((1, (1, 1, 1, 1)), {}, "block must be"),
        ((1, 32), {"shared_mem": 2**20}, "shared.per_block_bytes"),
        ((1, 32), {"shared_mem": -1}, "shared_mem must be"),
        ((1, 1024), {"registers": 200}, "registers.per_block"),
        ((1, 32), {"max_blocks_per_core": 0}, "max_blocks_per_core must be"),
        ((1, 32), {"timeout": "soon"}, "timeout must be"),
    ],
)
def test_a_launch_that_does_not_fit_names_the_limit(launch, keywords, message):
    with pytest.raises(wg.LaunchError, match=message):
        cuda(SAXPY).profile(*launch, (4, 2, floats(), floats()), **keywords)


def test_launch_bounds_are_kept():
    with pytest.raises(wg.LaunchError, match="allows 64"):
        cuda("__global__ void __launch_bounds__(64) k() {}")(1, 65, ())
    kernel = wg.Module(
        code=f"{PTX_HEADER} .entry k() .reqntid 8, 2 {{}}", language="ptx"
    ).get_function("k")
    kernel(1, (8, 2), ())
    with pytest.raises(wg.LaunchError, match=r"blocks of \(8, 2, 1\)"):
        kernel(1, 16, ())


def test_constants_must_fit_the_device():
    kernel = cuda("__constant__ int c[5000]; __global__ void k(int *out) { *out = c[*out]; }")
    with pytest.raises(wg.LaunchError, match=r"limits\.constant_bytes"):
        kernel(
            1,
            1,
            (np.zeros(1, np.int32),),
            device=wg.device("a100", {"limits.constant_bytes": 16384}),
        )
