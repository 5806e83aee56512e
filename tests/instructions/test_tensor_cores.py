"""`mma`, with each fragment's layout spelt out as PTX's specification has it."""

import math
from fractions import Fraction

import numpy as np
import pytest
from instructions.matrices import (
    A_PLACES,
    B_PLACES,
    BLACKWELL,
    FLOATS,
    Summing,
    bits_of,
    c_place,
    check_mma,
    codes,
    each_sum,
    exponent,
    fragment,
    fused_sum,
    metadata,
    mma_stream,
    packed,
    published_dot,
    published_product,
    random_elements,
    random_floats,
    registers,
    run_mma,
    sparse,
)
from kernels import both_ways, ptx

import warpglass as wg

AMPERE, HOPPER = Summing(8, 24, -132), Summing(16, 25, -133)
ADA_FP8 = Summing(16, 13, -132)


@pytest.mark.parametrize(
    ("device", "types", "k", "summing"),
    [
        ("a100", "f32 f16 f16", 8, AMPERE),
        ("a100", "f32 f16 f16", 16, AMPERE),
        ("a100", "f16 f16 f16", 16, Summing(8, 24, -20)),
        ("a100", "f32 bf16 bf16", 16, AMPERE),
        ("a100", "f32 tf32 tf32", 4, Summing(4, 24, -132)),
        ("a100", "f32 tf32 tf32", 8, Summing(4, 24, -132)),
        ("v100", "f32 f16 f16", 16, Summing(4, 23, -1024)),
        ("v100", "f16 f16 f16", 8, Summing(4, 23, -19)),
        ("h100", "f32 f16 f16", 16, HOPPER),
        ("h100", "f32 bf16 bf16", 16, HOPPER),
        ("rtx4090", "f32 e4m3 e5m2", 32, ADA_FP8),
        ("rtx4090", "f16 e5m2 e5m2", 16, ADA_FP8),
        (BLACKWELL, "f32 e5m2 e4m3", 32, Summing(32, 25, -133)),
    ],
)
def test_floats_accumulate_as_in_the_published_models(device, types, k, summing):
    """Over all exponents; in the last matrices with sums that carry far, and that are not finite."""
    rng, types = np.random.default_rng(k), [*types.split(), types[:3]]

    def matrices(shape, type):
        top = 2 ** (FLOATS[type][0] - 1)
        spans = (
            (-3, 3),
            (-top, -top + 9),
            (-top // 2 - 6, -top // 2),
            (0, top // 2 + 1),
            (-top, top),
        )
        stack = [random_floats(rng, shape, type, span) for span in (*spans, (-3, 3))]
        return np.array([*stack[:-1], np.full(shape, 2 - 2.0 ** -FLOATS[type][1]), stack[-1]])

    a, b, c = map(matrices, ((16, k), (k, 8), (16, 8)), types[1:])
    c[1:3, :8] = a[3, 5] = 0
    infinity = math.nan if types[1] == "e4m3" else math.inf
    a[-1, 1, 0], a[-1, 2, :2], a[-1, 3, -1], c[-1, 4, 0] = infinity, -infinity, math.nan, -math.inf
    check_mma(types, a, b, c, published_product(a, b, c, types, summing), device=device)


# Measured by Khattak and Mikaitis, in north-numerical-computing/MATLAB-tensor-core: a row and a
# column, written as f16, then the bits of C and of D. No D is within two steps of the nearest f32.
@pytest.mark.parametrize(
    ("device", "type", "row", "column", "c", "d"),
    [
        ("v100", "f16", "b571bd62399c3ba4", "351bbd1f9f9abdb0", 0x3A755130, 0x3E811058),
        (
            "a100",
            "f16",
            "b502ba62b93a3b0c33d3b8f3bba2b692",
            "a6d1bf17b2f2be92b8d9b0ea362b3337",
            0x3EC2C9CC,
            0xBC808880,
        ),
        (
            "h100",
            "f16",
            "3c97bb222060385536fbbab6b85f3e2c29fdb2ac2f5bb832b600bc7b345b39b3",
            "b51dbe633b7f3cf4b54939602da8b60030e4bd85abfd3b4437a535fdb972b8c4",
            0x3F7DD992,
            0xBB8B3480,
        ),
        (
            "rtx4090",
            "e4m3",
            "3b803c00b5003d80b98035003c003f003b003a80bc003580278034803c003a80"
            "bc003b801e00bd00b700b3003d003e80a9003300b800b780b980398041003680",
            "3880b90036803480bf803780be00bc802d80b980ba804000a30040803080b500"
            "bb803f80b9003880b680ae80bc003d003e803d80ad80a200be00b60029009e00",
            0x3E93CA5A,
            0x40827800,
        ),
    ],
)
def test_results_from_hardware(device, type, row, column, c, d):
    k = max(len(row) // 4, 16)
    a, b = (np.frombuffer(bytes.fromhex(each.ljust(4 * k, "0")), ">f2") for each in (row, column))
    c, d = (np.full((16, 8), np.uint32(each).view("f4")) for each in (c, d))
    a, b = np.tile(a.astype(float), (16, 1)), np.tile(b.astype(float), (8, 1)).T
    check_mma(("f32", type, type, "f32"), a, b, c, d, device=device)


@pytest.mark.parametrize(("d_type", "k"), [("f32", 32), ("f16", 16)])
def test_hoppers_mma_makes_two_products_of_halves_from_8_bit_floats(d_type, k):
    rng, types = np.random.default_rng(k), (d_type, "e4m3", "e5m2", d_type)
    a, b = (random_floats(rng, *each, (-8, 4)) for each in (((16, k), "e4m3"), ((k, 8), "e5m2")))
    c, order = random_elements(rng, (16, 8), d_type), np.argsort(np.arange(k) & 2, kind="stable")
    summing = HOPPER._replace(terms=k // 2)
    product = published_product(a[:, order], b[order], 0 * c, (d_type, "f16", "f16"), summing)
    check_mma(types, a, b, c, product + c, device="h100")


@pytest.mark.parametrize(
    ("device", "types", "k", "selector", "summing"),
    [
        ("a100", "f32 f16 f16", 16, 3, Summing(16, 24, -132)),
        ("a100", "f16 f16 f16", 32, 1, Summing(16, 24, -20)),
        ("a100", "f32 tf32 tf32", 8, 2, Summing(8, 24, -132)),
        ("a100", "f32 tf32 tf32", 16, 0, Summing(8, 24, -132)),
        ("rtx4090", "f32 e4m3 e5m2", 64, 0, Summing(32, 13, -132)),
        ("a100", "s32 s8 u8", 32, 1, None),
        ("a100", "s32 u4 s4", 64, 1, None),
        ("a100", "s32 s4 s4", 128, 0, None),
    ],
)
def test_a_sparse_a_is_placed_by_its_metadata(device, types, k, selector, summing):
    rng, types = np.random.default_rng(k), [*types.split(), types[:3]]
    stored, b, c = map(random_elements, [rng] * 3, ((16, k // 2), (k, 8), (16, 8)), types[1:])
    a, nibbles = sparse(rng, stored, types[1])
    expected = published_product(a, b, c, types, summing) if summing else a @ b + c
    layouts = c_place, A_PLACES, B_PLACES, c_place
    expected, *operands = map(registers, (expected, stored, b, c), types, layouts)
    operands += metadata(rng, nibbles, types[1], selector), str(selector)
    name = f"mma.sp::ordered_metadata.sync.aligned.m16n8k{k}.row.col.{'.'.join(types)}"
    np.testing.assert_array_equal(run_mma(name, operands, expected.shape[1], device), expected)


def test_what_a_sparse_a_leaves_out_is_not_multiplied():
    b = np.repeat([[1], [2], [math.inf], [math.nan]] * 4, 8, axis=1)
    factors = registers(np.ones((16, 8)), "f16", A_PLACES), registers(b, "f16", B_PLACES)
    operands = *factors, np.zeros((32, 4), "u4"), np.full((32, 1), 0x4444_4444, "u4"), "3"
    sums = run_mma("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", operands, 4)
    assert (sums.view("f4") == 4 * (1 + 2)).all()


def in_bytes(matrix, type, places):
    """Four bits lie in the middle of their byte."""
    return packed(fragment(codes(matrix, type) << 2 * (type == "e2m1"), places[8]), 8)


@pytest.mark.parametrize("types", ["f32 e3m2 e2m1", "f16 e2m1 e2m3"])
def test_floats_of_four_and_six_bits(types):
    rng, types = np.random.default_rng(6), [*types.split(), types[:3]]
    a, b, c = map(random_elements, [rng] * 3, ((16, 32), (32, 8), (16, 8)), types[1:])
    expected = published_product(a, b, c, types, Summing(32, 25, -133))
    expected, c = (registers(each, types[0], c_place) for each in (expected, c))
    operands = *map(in_bytes, (a, b), types[1:3], (A_PLACES, B_PLACES)), c
    name = f"mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.{'.'.join(types)}"
    np.testing.assert_array_equal(run_mma(name, operands, c.shape[1], BLACKWELL), expected)


def scale_operands(rng, scales, type, byte, thread):
    """Row g + 8 * i of A has its scales in lane 4 * g + 2 * thread + i, column g of B in one lane."""
    data, per_quad = rng.integers(256, size=(8, 4, 4), dtype="u1"), len(scales) // 8
    given = np.log2(scales) + 127 if type == "ue8m0" else codes(scales, "e4m3")
    for line, each in enumerate(given):
        data[line % 8, per_quad * thread + line // 8, byte : byte + len(each)] = each
    return data.view("u4").reshape(32, 1), f"{{{byte}, {thread}}}"


@pytest.mark.parametrize(
    ("words", "types", "k", "count", "byte"),
    [
        ("mxf8f6f4.block_scale", "e4m3 e2m1 ue8m0", 32, 1, 3),
        ("mxf8f6f4.block_scale.scale_vec::1X", "e3m2 e5m2 ue8m0", 64, 1, 1),
        ("mxf4.block_scale", "e2m1 e2m1 ue8m0", 64, 2, 2),
        ("mxf4nvf4.block_scale.scale_vec::4X", "e2m1 e2m1 ue4m3", 64, 4, 0),
        ("mxf4nvf4.block_scale.scale_vec::4X", "e2m1 e2m1 ue4m3", 128, 4, 0),
    ],
)
def test_block_scales(words, types, k, count, byte):
    """The sums are those of Microsoft's MMA-Sim. Twice the usual k is the sparse form."""
    rng, (a_type, b_type, scale_type) = np.random.default_rng(k), types.split()
    is_sparse = k == (64 if count == 1 else 128)
    a = stored = random_elements(rng, (16, k >> is_sparse), a_type)
    b, c = random_elements(rng, (k, 8), b_type), random_floats(rng, (16, 8), "f32", (-9, 9))
    scales = 2.0 ** rng.integers(-5, 5, (24, count))
    scales *= rng.integers(8, 16, scales.shape) / 8 if scale_type == "ue4m3" else 1

    def dot(row, column, addend, index):
        pairs = list(zip(scales[index[0]], scales[16 + index[1]], strict=True))
        if count == 1:
            rule = ("f32", a_type, b_type), Summing(k, 25, -133)
            return published_dot(row, column, addend, *rule, math.prod(pairs[0]))
        sums = (np.array(row) * column).reshape(4, -1).sum(axis=1)
        terms = [
            (total * x * y, exponent(x, "f32") + exponent(y, "f32"))
            for total, (x, y) in zip(sums, np.repeat(pairs, 4 // count, axis=0), strict=True)
        ]
        return fused_sum(terms, addend, "f32", Summing(4, 35, -1024))

    factors = map(
        in_bytes if count == 1 else registers, (stored, b), (a_type, b_type), (A_PLACES, B_PLACES)
    )
    operands = [*factors, registers(c, "f32", c_place)]
    if is_sparse:
        a, nibbles = sparse(rng, stored, "e4m3" if count == 1 else a_type)
        operands += metadata(rng, nibbles, a_type, 0), "0"
    operands += scale_operands(rng, scales[:16], scale_type, byte, thread=1)
    operands += scale_operands(rng, scales[16:], scale_type, byte, thread=2)
    name = (
        f"mma{'.sp::ordered_metadata' * is_sparse}.sync.aligned.m16n8k{k}.row.col.kind::{words}"
        f".f32.{a_type}.{b_type}.f32.{scale_type}"
    )
    expected = registers(each_sum(a, b, c, dot), "f32", c_place)
    np.testing.assert_array_equal(run_mma(name, operands, 4, BLACKWELL), expected)


@pytest.mark.parametrize("scale", [-107, -106, -87, -86, -85, -44, -43, 20, 21, 120, 127])
def test_tiny_and_huge_numbers_beside_zeros(scale):
    """Around each limit of the sums in f32. The zeros in A meet B's largest numbers."""
    rng, types = np.random.default_rng(3), ("f32", "bf16", "bf16", "f32")
    shapes = (16, 16), (16, 8), (16, 8)
    a, b, c = map(random_floats, [rng] * 3, shapes, types[1:], [(-1, 1)] * 3)
    a[:, 0], a[5], b[0], c[:4] = 0, 0, 2**20, 0
    a, c = a * 2.0**scale, c * 2.0**scale
    check_mma(types, a, b, c, published_product(a, b, c, types, AMPERE))


def test_tf32_drops_the_low_bits_of_its_factors():
    a, b, c = np.full((16, 4), 1 + 2**-10 - 2**-23), np.ones((4, 8)), np.zeros((16, 8))
    check_mma(("f32", "tf32", "tf32", "f32"), a, b, c, c + 4)


@pytest.mark.parametrize(
    ("m", "k", "mode"), [(8, 4, ""), (16, 4, ".rn"), (16, 8, ""), (16, 16, ""), (8, 4, ".rm")]
)
def test_doubles_are_a_chain_of_fused_multiply_adds(m, k, mode):
    rng = np.random.default_rng(k)
    a, b, c = rng.normal(size=(m, k)), rng.normal(size=(k, 8)), rng.normal(size=(m, 8))
    expected = c.copy()
    for row, column, step in np.ndindex(m, 8, k):
        exact = Fraction(a[row, step]) * Fraction(b[step, column]) + Fraction(expected[row, column])
        is_too_high = mode == ".rm" and float(exact) > exact
        expected[row, column] = math.nextafter(exact, -math.inf) if is_too_high else exact
    check_mma(("f64",) * 4, a, b, c, expected, mode)


@pytest.mark.parametrize(
    ("m", "k", "a_type", "b_type", "modifiers"),
    [
        (8, 16, "s8", "u8", ""),
        (16, 16, "u8", "u8", ".satfinite"),
        (16, 32, "s8", "s8", ".satfinite"),
        (8, 32, "u4", "s4", ".satfinite"),
        (16, 32, "s4", "s4", ""),
        (16, 64, "u4", "u4", ""),
        (8, 128, "b1", "b1", ".xor.popc"),
        (16, 128, "b1", "b1", ".and.popc"),
        (16, 256, "b1", "b1", ".xor.popc"),
    ],
)
def test_integers_wrap_or_saturate(m, k, a_type, b_type, modifiers):
    rng, count = np.random.default_rng(k), 2 ** bits_of(a_type)
    a = rng.integers(count, size=(m, k)) - count // 2 * (a_type[0] == "s")
    b = rng.integers(count, size=(k, 8)) - count // 2 * (b_type[0] == "s")
    c = rng.choice([0, -77, 2**31 - 9, 9 - 2**31], (m, 8))
    expected = c + ((a[:, :, None] ^ b).sum(axis=1) if "xor" in modifiers else a @ b)
    if "satfinite" in modifiers:
        expected = expected.clip(-(2**31), 2**31 - 1)
    check_mma(("s32", a_type, b_type, "s32"), a, b, c, expected, modifiers)


@pytest.mark.parametrize(
    ("layouts", "d_type", "c_type"), [("row.col", "f32", "f32"), ("col.row", "f32", "f16")]
)
def test_voltas_shape_makes_four_products(layouts, d_type, c_type):
    rng = np.random.default_rng(0)
    a, b, c = (rng.integers(-9, 9, (4, *shape)) for shape in ((8, 4), (4, 8), (8, 8)))
    places = {
        "a.row": lambda low, high, i: (low + high, i),
        "a.col": lambda low, high, i: (i + high, low),
        "b.row": lambda low, high, i: (low, i + high),
        "b.col": lambda low, high, i: (i, low + high),
        "f16": lambda low, high, i: (low + high, i),
        "f32": lambda low, high, i: ((low & 1) + (i & 2) + high, (i & 4) + (low & 2) + (i & 1)),
    }

    def deal(matrices, layout):
        def element(lane, i):
            return matrices[lane % 16 // 4][places[layout](lane % 4, 4 * (lane >= 16), i)]

        return np.array([[element(n, i) for i in range(matrices.size // 32)] for n in range(32)])

    layout_names = f"a.{layouts[:3]}", f"b.{layouts[4:]}", c_type, d_type
    types = "f16", "f16", c_type, d_type
    *operands, expected = (
        packed(codes(deal(each, layout), type), bits_of(type))
        for each, layout, type in zip((a, b, c, a @ b + c), layout_names, types, strict=True)
    )
    name = f"mma.sync.aligned.m8n8k4.{layouts}.{d_type}.f16.f16.{c_type}"
    np.testing.assert_array_equal(run_mma(name, operands, expected.shape[1]), expected)


def test_registers_that_come_again_are_read_afresh():
    """The bits of an f16 3 are those of a bf16 32, and 2 is alike in both."""
    steps = [
        ("f16", ""),
        ("bf16", ""),
        ("f16", "setp.eq.u32 %p0, %t, 31; @%p0 mov.b32 %r3, 0x42000000;"),
        ("f16", "@%p0 mov.b32 %r3, 0x7C000000;"),
        ("f16", ""),
    ]
    body = "mov.b32 %r2, 0x42004200; mov.b32 %r3, %r2; mov.b32 %r4, 0x40004000; mov.b32 %f0, 0;"
    body += "mad.wide.u32 %out, %t, 16, %out;"
    for number, (type, change) in enumerate(steps):
        body += f"""{change} mma.sync.aligned.m16n8k8.row.col.f32.{type}.{type}.f32
            {{%f4, %f5, %f6, %f7}}, {{%r2, %r3}}, {{%r4}}, {{%f0, %f0, %f0, %f0}};
            st.global.v4.f32 [%out+{512 * number}], {{%f4, %f5, %f6, %f7}};"""
    out, expected = np.zeros((5, 32, 4), "f4"), np.full((5, 16, 8), 8 * 3 * 2.0)
    expected[1], expected[2, 15], expected[3:, 15] = 8 * 32 * 2, 7 * 3 * 2, math.inf
    both_ways(ptx(body), 1, 32, (out,))
    np.testing.assert_array_equal(out.reshape(-1, 4), fragment(expected, c_place))


def test_a_device_without_tensor_cores_refuses():
    kernel = mma_stream("m16n8k16.row.col.f32.f16.f16.f32", 32, chains=1)
    with pytest.raises(wg.UnsupportedError, match=r"features\.tensor_cores"):
        kernel(1, 32, (np.zeros(1),), device="g80")


FOUR = "{%r0, %r1, %r2, %r3}"


def test_a_generation_refuses_the_types_that_came_after_it():
    kernel = mma_stream("m16n8k32.row.col.f32.e4m3.e4m3.f32", 32, chains=1)
    with pytest.raises(wg.UnsupportedError, match="8-bit floats"):
        kernel(1, 32, (np.zeros(1),), device="a100")


def test_wmma_adds_tf32_four_at_a_time():
    """The first four products cancel, and in one group of eight would have swamped the last."""
    a, b = np.zeros((16, 8), "f4"), np.ones((16, 8), "f4")
    a[:, :2], a[:, 7], d = (2**20, -(2**20)), 2**-10, np.zeros((16, 16), "f4")
    words, sums = "sync.aligned.m16n16k8", f"{{{', '.join(f'%f{n}' for n in range(8))}}}"
    left, right = "{%r2, %r3, %r4, %r5}", "{%r6, %r7, %r8, %r9}"
    body = f"""wmma.load.a.row.{words}.tf32 {left}, [%a]; wmma.load.b.col.{words}.tf32 {right}, [%b];
        wmma.load.c.row.{words}.f32 {sums}, [%d];
        wmma.mma.row.col.{words}.f32.tf32.tf32.f32 {sums}, {left}, {right}, {sums};
        wmma.store.d.row.{words}.f32 [%d], {sums};"""
    ptx(body, ("a", "b", "d"))(1, 32, (a, b, d), device="h100")
    assert (d == 2**-10).all()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", "wrong operands"),
        ("mma.sync.aligned.m16n8k64.row.col.f32.e2m1.e2m1.f32", "wrong operands"),
        ("tcgen05.mma.cta_group::1.kind::f16", "data-centre Blackwell"),
        ("mma.sync.aligned.m16n8k16.row.col.satfinite.f32.f16.f16.f32", "not supported"),
        ("mma.sync.aligned.m16n8k16.col.row.f32.f16.f16.f32", "wrong operands"),
        ("mma.sync.aligned.m16n8k16.row.col.f32.f16.bf16.f32", "wrong operands"),
        ("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", "wrong operands"),
        ("mma.sync.aligned.row.col.f32", "wrong operands"),
        ("wmma.mma.sync.aligned.m16n16k16.row.col.f32.f32", "wrong operands"),
    ],
)
def test_other_forms_are_refused(name, message):
    with pytest.raises(wg.Error, match=message):
        ptx(f"{name} {FOUR}, {FOUR}, {{%r0, %r1}}, {FOUR};").profile(1, 32, (np.zeros(1),))
