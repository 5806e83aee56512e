"""HIP's kernels, whose warps are as wide as the device's."""

import numpy as np
import pytest

import warpglass
from warpglass import CompileError, UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore::warpglass.CompileWarning")

WIDTHS = {"mi210": 64, "rx6900xt": 32, "a100": 32}
EXCHANGES = """
#include <hip/hip_fp16.h>
__global__ void exchanges(long long (*out)[128]) {
    int t = threadIdx.x;
    out[0][t] = warpSize * 1000 + __lane_id();
    out[1][t] = __shfl(t, warpSize - 1);
    out[2][t] = int(__shfl_up(__half(t), 20));
    out[3][t] = __shfl_down(t + (1ll << 40), 20);
    out[4][t] = __shfl_xor(double(t), warpSize / 2);
    out[5][t] = __shfl_down(t, 3, 8);
    out[6][t] = __ballot(t % 3 == 0);
    out[7][t] = __any(t == 40) + 2 * __all(t != 100);
    out[8][t] = __match_any_sync(~0ull, t % 3);
    if (t % 3 == 0) out[9][t] = __activemask();
    auto all = __ballot(1);
    out[10][t] = __reduce_add_sync(all, t) + 10000 * __reduce_max_sync(all, t);
}
"""
GROUPS = """
#include <hip/hip_cooperative_groups.h>
namespace cg = cooperative_groups;
__global__ void groups(int (*out)[128]) {
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<64> wavefront = cg::tiled_partition<64>(block);
    auto tile = cg::tiled_partition<16>(wavefront);
    cg::thread_block_tile<8, cg::thread_block> eight = cg::tiled_partition<8>(block);
    int t = block.thread_rank(), sum = t;
    for (int by = wavefront.size() / 2; by; by /= 2) sum += wavefront.shfl_xor(sum, by);
    out[0][t] = sum;
    out[1][t] = tile.shfl(t, 5) + 1000 * tile.meta_group_rank();
    out[2][t] = tile.ballot(t % 32 < 3);
    cg::coalesced_group side = cg::binary_partition(eight, t % 8 < 3);
    out[4][t] = side.shfl(t, 0) + 1000 * side.size() * cg::this_thread().size();
    out[5][t] = eight.match_all(t == 70, out[6][t]);
    if (t % 4 == 1) {
        cg::coalesced_group some = cg::coalesced_threads();
        out[3][t] = some.shfl_down(t, 1) + 1000 * some.ballot(t % 64 > 56);
    }
}
"""


def kernel(body, device="mi210"):
    code = f"__global__ void k(int *out) {{\n    int t = threadIdx.x, v = t;\n{body}\n}}"
    return warpglass.Module(code=code, language="hip", device=device).get_function("k")


def masks(names, width):
    """For each thread, the lanes of its warp that its row names."""
    rows = (row[n - n % width :][:width] for n, row in enumerate(names.tolist()))
    return [sum(bit << lane for lane, bit in enumerate(row)) for row in rows]


def test_exchanges_span_the_warp_of_each_device_that_a_launch_names():
    function, t = warpglass.Module(code=EXCHANGES).get_function("exchanges"), np.arange(128)
    for device, width in WIDTHS.items():
        out = np.zeros((11, 128), np.int64)
        function(1, 128, (out,), device=device)
        lane, warp = t % width, t // width
        thirds = masks(t[:, None] * 0 == t % 3, width)
        assert out.view(np.uint64).tolist() == [
            list(each)
            for each in (
                width * 1000 + lane,
                t - lane + width - 1,
                np.where(lane >= 20, t - 20, t),
                np.where(lane + 20 < width, t + 20, t) + 2**40,
                t ^ width // 2,
                np.where(t % 8 < 5, t + 3, t),
                thirds,
                (warp == 40 // width) + 2 * (warp != 100 // width),
                masks(t[:, None] % 3 == t % 3, width),
                [each * (n % 3 == 0) for n, each in enumerate(thirds)],
                width * (t - lane) + sum(range(width)) + 10000 * (t - lane + width - 1),
            )
        ], device


def test_cooperative_groups_reach_64_lanes():
    out, t = np.zeros((7, 128), np.int32), np.arange(128)
    function = warpglass.Module(code=GROUPS, device="mi210").get_function("groups")
    assert function.check(1, 128, (out,)) == []
    function(1, 128, (out,))
    assert (out[0] == np.repeat(t.reshape(2, 64).sum(axis=1), 64)).all()
    assert (out[1] == t // 16 * 16 + 5 + 1000 * (t % 64 // 16)).all()
    assert (out[2] == np.where(t % 32 < 16, 0b111, 0)).all()
    assert (out[3, 1::4] == (np.where(t % 64 < 60, t + 4, t) + 1000 * (0b11 << 14))[1::4]).all()
    assert (out[4] == t // 8 * 8 + np.where(t % 8 < 3, 3000, 5003)).all()
    assert (out[5:] == np.outer([0xFF, 1], t // 8 != 70 // 8)).all()


@pytest.mark.parametrize(
    ("body", "severity", "headline"),
    [
        ("unsigned votes = __ballot(t & 1); out[t] = votes;", "warning", "is cut to 32 bits"),
        ("out[t] = __popc(__ballot(t & 1));", "warning", "is cut to 32 bits"),
        (
            "for (int d = 1; d < 32; d *= 2) v += __shfl_xor(v, d); out[t] = v;",
            "warning",
            "shuffles combine 32 lanes",
        ),
        ("if (t % 32 == 0) v = out[t]; out[t] = __shfl(v, 0);", "warning", "numbered modulo 32"),
        ("out[t] = __shfl_sync(0xffffffffull, v, 0);", "error", "a mask of 32 lanes"),
    ],
)
def test_check_names_an_assumption_of_32_lanes(body, severity, headline):
    [finding] = kernel(body).check(1, 64, (np.zeros(64, np.int32),))
    assert (finding.kind, finding.severity) == ("warp-size", severity)
    assert headline in finding.message
    assert finding.locations[0].line == 3


@pytest.mark.parametrize(
    ("device", "body"),
    [
        ("rx6900xt", "out[t] = __popc(__ballot(t & 1)) + __shfl_sync(0xffffffffull, v, t % 32);"),
        (
            "mi210",
            """for (int d = warpSize / 2; d; d /= 2) v += __shfl_down_sync(~0ull, v, d);
            unsigned long long votes = __ballot(t & 1);
            out[t] = __shfl(v, 0) + t % warpSize + __popc(votes) + __popc(votes >> 32);""",
        ),
        ("mi210", "out[t] = __shfl(v, 0) + sinf(t * 1e6f) + (t * 2654435761u >> 20 & 31);"),
        (
            "mi210",
            """for (int d = 16; d; d /= 2) v += __shfl_xor(v, d, 32);
            out[t] = __shfl(v, 0, 32) + t % 32 + __popcll(__ballot(t & 1));""",
        ),
    ],
)
def test_code_that_follows_the_device_is_clean(device, body):
    assert kernel(body, device).check(1, 64, (np.zeros(64, np.int32),)) == []


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ('asm("v_mov_b32 %0, 1" : "=v"(v));', UnsupportedError, "kernel.hip:3: AMD's inline assem"),
        ('asm volatile("s_waitcnt vmcnt(0)");', UnsupportedError, "AMD's inline assembly"),
        ('asm volatile("s_barrier");', UnsupportedError, "AMD's inline assembly"),
        (
            "v = __builtin_amdgcn_mfma_f32_4x4x1f32(1, 2, 3, 0, 0, 0);",
            UnsupportedError,
            "kernel.hip:3: AMD's matrix built-ins are not supported .here __builtin_amdgcn_mfma_f32",
        ),
        ("#include <rocwmma/rocwmma.hpp>", UnsupportedError, "ROCm's rocwmma/rocwmma.hpp is not"),
        ("_Float16 half = v;", UnsupportedError, "clang's type _Float16 is not"),
        ("v = __hip_ds_swizzle(v, 31);", UnsupportedError, "__hip_ds_swizzle is none of AMD's"),
        ("v = hipMemcpyHtoA(0);", UnsupportedError, "HIP's hipMemcpyHtoA is not"),
        ("v = hipModuleLoad(0);", UnsupportedError, "hipModule calls are not .*hipModuleLoad"),
        ("#include <hip/hip_fp8.h>", UnsupportedError, "ROCm's hip/hip_fp8.h is not"),
        (
            "typedef int four __attribute__((ext_vector_type(4))); *out = sizeof(four);",
            UnsupportedError,
            "kernel.hip:3: clang's attribute ext_vector_type is not",
        ),
        ("v = __shfl_sync(0xffffffff, v, 0);", CompileError, "a mask has 64 bits"),
    ],
)
def test_what_only_amds_compiler_has_is_refused_by_name(body, error, message):
    with pytest.raises(error, match=message):
        kernel(body)(1, 64, (np.zeros(64, np.int32),))


@pytest.mark.parametrize(
    "typo",
    [
        "v = hipMemcpyHostToDevise;",
        "v = hipDeviceAttributeWarpSise;",
        "v = hipExtents;",
        "#include <hip/hip_runtim.h>",
        '#include "hipblas_helpers.h"',
    ],
)
def test_a_typo_gets_the_compilers_own_error(typo):
    with pytest.raises(CompileError, match=r"is undefined|open source file"):
        kernel(typo)


def test_bit_fields_vectors_and_the_macros_of_features_are_hips():
    out = np.zeros(9, np.int32)
    body = """
    #include <hip/hip_math_constants.h>
    out[0] = __bitextract_u32(0xABCD + t, 8, 4), out[1] = __bitextract_u64(0xABCDull << 32, 36, 8);
    out[2] = __bitinsert_u32(0xABCD, 0x12, 4, 4), out[3] = __bitinsert_u64(0, 7, 40, 2) >> 32;
    out[4] = 10 * __HIP_ARCH_HAS_WARP_SHUFFLE__ + __HIP_ARCH_HAS_DYNAMIC_PARALLEL__;
    out[5] = 100 * HIP_PI_F;
    int2 pair = ~make_int2(1, 5);
    out[6] = (pair++).x, out[7] = (++pair).y;
    out[8] = __bitextract_u32(5, 31, 3);  // past the end, as in AMD's own test
    """
    kernel(body)(1, 1, (out,))
    assert out.tolist() == [0xB, 0xBC, 0xAB2D, 0x300, 10, 314, ~1, ~5 + 2, 0b010]


@pytest.mark.parametrize(
    ("device", "doubles_atomics_shuffles"), [("mi210", 111), ("hd6970", 110), ("g80", 0)]
)
def test_the_macros_of_features_follow_the_device(device, doubles_atomics_shuffles):
    out = np.full(1, -1, np.int32)
    body = """*out = 100 * __HIP_ARCH_HAS_DOUBLES__ + 10 * __HIP_ARCH_HAS_GLOBAL_INT32_ATOMICS__
        + __HIP_ARCH_HAS_WARP_SHUFFLE__;"""
    kernel(body, device)(1, 1, (out,))
    assert out[0] == doubles_atomics_shuffles


def test_a_shuffle_from_an_absent_lane_gives_0_and_only_a_warning():
    function, out = kernel("out[t] = __shfl_xor(t + 1, 32);"), np.ones(40, np.int32)
    [finding] = function.check(1, 40, (out,))
    assert (finding.kind, finding.severity) == ("warp-mask", "warning")
    function(1, 40, (out,))
    assert out.tolist() == [(t ^ 32) + 1 if t ^ 32 < 40 else 0 for t in range(40)]


def test_such_a_value_is_not_taken_for_padding_when_a_struct_is_copied():
    function = kernel("""int4 four = {__shfl_xor(t, 32), 0, 0, 0};
        [](int4 *to, int4 *from) { *to = *from; }((int4 *)out + t, &four);""")
    [finding] = function.check(1, 32, (np.zeros(128, np.int32),))
    assert finding.kind == "warp-mask"


@pytest.mark.parametrize(("skew", "severity"), [(4, "warning"), (3, "error")])
def test_loads_and_stores_may_be_misaligned_where_the_device_allows_it(skew, severity):
    function = kernel(f"""char *bytes = (char *)out + {skew};
        *(long long *)(bytes + 512 + 8 * t) = *(long long *)(bytes + 8 * t);""")
    start = np.arange(260, dtype=np.int32) * 0x01020305
    expected = start.copy()
    expected.view(np.uint8)[skew + 512 :][:512] = start.view(np.uint8)[skew:][:512]
    for launch in function, function.profile:
        launch(1, 64, (out := start.copy(),))
        assert (out == expected).all()
    found = function.check(1, 64, (start.copy(),))
    assert [(each.kind, each.severity) for each in found] == [("misaligned", severity)]
    with pytest.raises(warpglass.KernelFault, match="not a multiple of 8"):
        function(1, 64, (start.copy(),), device="a100")
    with pytest.raises(warpglass.KernelFault, match="which has 256 elements"):
        function(1, 64, (start[:256].copy(),))


def test_a_misaligned_atomic_is_a_fault_all_the_same():
    with pytest.raises(warpglass.KernelFault, match="not a multiple of 8"):
        kernel("atomicAdd((unsigned long long *)(out + 1), 1);")(1, 1, (np.zeros(4, np.int32),))


def test_a_check_follows_a_vector_through_an_array_of_floats_on_the_stack():
    function = kernel("""float before[1] = {1}, four[4];
        auto copy = [](void *to, void *from) { *(uint4 *)to = *(uint4 *)from; };
        copy(four, out + 4 * t);
        if (four[3] + before[0] != 1) abort();""")
    found = function.check(1, 4, (np.zeros(16, np.int32),))
    assert [(each.kind, each.severity) for each in found] == [("misaligned", "warning")]


def test_constants_may_take_more_than_64_kib_on_amds_recent_cards():
    code = """__constant__ int table[1 << 15] = {7};
    __global__ void k(int *out) { *out = table[threadIdx.x] + table[threadIdx.x + 30000]; }"""
    out = np.zeros(1, np.int32)
    warpglass.Module(code=code, language="hip", device="mi210").get_function("k")(1, 1, (out,))
    assert out[0] == 7


def test_abort_ends_a_kernel():
    with pytest.raises(warpglass.KernelFault):
        kernel("if (t == 5) abort();")(1, 64, (np.zeros(64, np.int32),))


def test_atomics_take_all_of_hips_types():
    code = """
    __global__ void k(unsigned long *whole, double *real) {
        unsigned long t = threadIdx.x;
        atomicSub(whole, t), atomicMin(whole + 1, t + 5), atomicMax(whole + 2, t << 40);
        atomicOr(whole + 3, 1ul << t), atomicCAS(whole + 4, 3000ul, 7ul);
        unsafeAtomicMax(real, t), atomicCAS(real + 1, 0.5, 2.5), atomicExch(real + 2, -1.0);
        atomicAdd_system(whole + 5, t), atomicMin_system(real + 3, -1.0 * t);
    }"""
    whole, real = np.full(6, 3000, np.uint64), np.full(4, 0.5)
    module = warpglass.Module(code=code, language="hip", device="mi210")
    module.get_function("k")(1, 64, (whole, real))
    assert whole.tolist() == [3000 - 63 * 32, 5, 63 << 40, 2**64 - 1, 7, 3000 + 63 * 32]
    assert real.tolist() == [63, 2.5, -1, -63]


def test_reading_a_lane_takes_an_int_as_clangs_built_ins_do():
    out = np.zeros(64, np.int32)
    kernel("out[t] = 2 * __builtin_amdgcn_readlane(t + 0.5f, 40);")(1, 64, (out,))
    assert (out == 80).all()


@pytest.mark.parametrize("call", ["tiled_partition<4>(some)", "tiled_partition(some, 4)"])
def test_a_tile_of_a_coalesced_group_is_refused(call):
    code = GROUPS.replace("some.shfl_down(t, 1)", f"cg::{call}.thread_rank()")
    with pytest.raises((CompileError, UnsupportedError), match="tile of a coalesced group"):
        warpglass.Module(code=code, language="hip", device="mi210").get_function("groups")
