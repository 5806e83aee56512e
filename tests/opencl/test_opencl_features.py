"""Sub-groups, images and OpenCL C 3.0, against the specification's definitions in NumPy."""

import numpy as np
import pytest
from opencl_kernels import NEEDS_LIBCLC, opencl

import warpglass as wg

pytestmark = NEEDS_LIBCLC

COLLECTIVES = """
kernel void k(global const long *in, global long *out, local long *shared) {
    uint i = get_local_linear_id(), lane = get_sub_group_local_id(), size = get_sub_group_size();
    long x = shared[i] = in[i];
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    long results[] = {
        get_sub_group_id(), get_num_sub_groups(), shared[i - lane + size - 1 - lane],
        sub_group_broadcast(x, size - 1), sub_group_reduce_add(x), sub_group_scan_inclusive_min(x),
        sub_group_scan_exclusive_add((float)lane), sub_group_any(i == 70), sub_group_all(i != 70)};
    for (int r = 0; r < 9; r++) out[9 * i + r] = results[r];
}"""


@pytest.mark.parametrize(("device", "lanes"), [("mali-g76", 8), ("a100", 32), ("hd7970", 64)])
def test_a_sub_group_is_the_devices_own_warp(device, lanes):
    values = np.random.default_rng(1).integers(-(2**40), 2**40, 100)
    groups = np.split(np.arange(100), range(lanes, 100, lanes))
    expected = []
    for number, items in enumerate(groups):
        x, lane = values[items], items - items[0]
        columns = number, len(groups), x[::-1], x[-1], x.sum(), np.minimum.accumulate(x)
        votes = 70 in items, 70 not in items
        expected += zip(*np.broadcast_arrays(*columns, lane.cumsum() - lane, *votes), strict=True)
    kernel = opencl(COLLECTIVES, options="-cl-std=CL3.0", device=device)
    for launch in kernel, kernel.check, kernel.profile:
        out = np.zeros((100, 9), np.int64)
        outcome = launch(1, (10, 10), (values, out, wg.LocalMemory(800)))
        assert (out == expected).all()
        assert launch != kernel.check or outcome == []


def test_a_device_without_sub_groups_says_so():
    kernel = opencl("kernel void k(global int *x) { *x = sub_group_any(1); }", device="hd6970")
    with pytest.raises(wg.Error, match="sub-groups"):
        kernel(1, 1, (np.zeros(1, np.int32),))


def test_the_atomics_of_3_0_hand_data_over():
    code = """
    kernel void k(global atomic_int *lock, global int *sum, global atomic_uint *most) {
        int expected = 0;
        while (!atomic_compare_exchange_weak(lock, &expected, 1)) expected = 0;
        *sum += ctz((int)get_global_linear_id() + 1);
        atomic_store_explicit(lock, 0, memory_order_release, memory_scope_device);
        atomic_fetch_max_explicit(most, (uint)get_group_id(0), memory_order_relaxed);
    }"""
    args = [np.zeros(1, np.int32) for _ in range(3)]
    assert opencl(code, options="-cl-std=CL3.0").check(8, 1, args) == []
    assert np.concatenate(args).tolist() == [0, 0 + 1 + 0 + 2 + 0 + 1 + 0 + 3, 7]


@pytest.mark.parametrize("type", ["int", "double"])
def test_atomic_loads_and_stores_never_race(type):
    code = """
    kernel void k(global ATOMIC *far, local ATOMIC *near, global T *out) {
        T own = get_global_id(0) + 1;
        atomic_store_explicit(far, own, memory_order_relaxed);
        atomic_store_explicit(near, own, memory_order_relaxed, memory_scope_work_group);
        atomic_store(far, atomic_load(far) + 1);
        out[get_global_id(0)] = atomic_load_explicit(near, memory_order_relaxed);
    }"""
    options = f"-cl-std=CL3.0 -DT={type} -DATOMIC=atomic_{type}"
    far, out = (np.zeros(size, {"int": "i4", "double": "f8"}[type]) for size in (1, 128))
    assert opencl(code, options=options).check(2, 64, (far, wg.LocalMemory(8), out)) == []
    assert ((out - 1) // 64 == np.arange(128) // 64).all()  # some store of its own group


@pytest.mark.parametrize("choice", ["is_set ? tile[i] : (int4)1", "~is_set ? (int4)1 : tile[i]"])
@pytest.mark.parametrize(("used", "kinds"), [(32, []), (33, ["uninitialized"])])
def test_a_choice_between_vectors_uses_only_the_chosen_one(choice, used, kinds):
    code = """
    kernel void k(global int4 *out, int used) {
        local int4 tile[64];
        int i = get_local_id(0);
        if (i < 32) tile[i] = i;
        int4 is_set = (int4)i < used;
        out[i] = CHOICE;
    }""".replace("CHOICE", choice)
    findings = opencl(code).check(1, 64, (np.zeros(256, np.int32), np.int32(used)))
    assert [each.kind for each in findings] == kinds


@pytest.mark.parametrize(("type", "dtype"), [("uchar", "u1"), ("float", "f4"), ("long", "i8")])
def test_a_use_of_some_components_touches_no_others(type, dtype):
    code = """
    kernel void k(global T4 *out) {
        local T4 tile;
        int i = get_local_id(0);
        if (i == 0) tile.wx = (T2)(4, 1);
        if (i == 1) tile.y = 2;
        if (i == 2) tile[i] = 3;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i == 0) { tile = tile.wzyx; out[0].xyz = tile.xyz; out[1].odd += tile.hi; }
        if (i == 1) { out[0].w = 9; out[1].even = 7; }
    }""".replace("T4", f"{type}4").replace("T2", f"{type}2")
    out = np.full(8, 10, dtype)
    assert opencl(code).check(1, 3, (out,)) == []
    assert out.tolist() == [4, 3, 2, 9, 7, 12, 7, 11]


def test_components_in_a_packed_structure():
    code = """typedef struct __attribute__((packed)) { char tag; int3 v; } Packed;
    kernel void k(global Packed *p) { p->v.y = p->v.x + 1; }"""
    packed = np.array([(0, [5, 0, 0, 0])], [("tag", "i1"), ("v", "i4", 4)])
    assert opencl(code).check(1, 1, (packed,)) == []
    assert packed["v"].tolist() == [[5, 6, 0, 0]]


def test_images_with_samplers_from_the_source_and_from_an_argument():
    code = """
    constant sampler_t mirror = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;
    kernel void k(image2d_t flat, image2d_array_t layers, sampler_t given, write_only image1d_t out) {
        write_imagef(out, 0, read_imagef(flat, mirror, (float2)(1.4f, 0.75f)));
        write_imagef(out, 1, read_imagef(flat, given, (float2)(0.75f, 0.5f)));
        write_imagef(out, 2, read_imagef(layers, given, (float4)(1.5f, 0.5f, 0.6f, 0)));
        write_imagef(out, 3, (float4)(convert_float2(get_image_dim(flat)), get_image_width(out),
                                      get_image_channel_order(flat) == CLK_R));
    }"""
    texels, out = np.arange(12, dtype=np.float32).reshape(2, 2, 3), np.zeros((4, 4), np.float32)
    images, linear_with_edges = map(wg.TextureObject, (texels[0], texels)), 0x22
    args = [*images, linear_with_edges, wg.SurfaceObject(out, channels=4)]
    opencl(code)(1, 1, args)
    assert out.tolist() == [[4, 0, 0, 1], [0.25, 0, 0, 1], [7, 0, 0, 1], [3, 2, 4, 1]]
    with pytest.raises(wg.LaunchError, match="is an image, which takes a TextureObject"):
        opencl(code)(1, 1, [texels, *args[1:]])


@pytest.mark.parametrize(
    ("addressing", "beyond"), [(2, "edge"), (4, "constant"), (6, "wrap"), (8, "symmetric")]
)
def test_a_linear_filter_is_the_specifications_within_its_steps(addressing, beyond):
    code = """
    kernel void k(image2d_t image, sampler_t sampler, global float2 *at, global float *out) {
        out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)]).x;
    }"""
    random, normalized_and_linear = np.random.default_rng(2), 0x21
    texels, at = random.random((4, 8), np.float32), random.random((256, 2), np.float32) * 3 - 1
    (i, j), (a, b) = np.divmod((at * (8, 4)).T - 0.5 + 16, 1)
    padded, i, j = np.pad(texels, 16, beyond), i.astype(int), j.astype(int)
    upper, lower = ((1 - a) * padded[row, i] + a * padded[row, i + 1] for row in (j, j + 1))
    out = np.zeros(256, np.float32)
    opencl(code)(1, 256, (wg.TextureObject(texels), normalized_and_linear | addressing, at, out))
    assert out == pytest.approx((1 - b) * upper + b * lower, abs=2 * 2**-9)  # half a step each way
