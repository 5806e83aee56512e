"""Matrices as PTX's specification lays them out, and tensor cores' sums in rational numbers."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from kernels import both_ways, ptx

import warpglass as wg

FLOATS = {
    "f32": (8, 23),
    "tf32": (8, 10),
    "bf16": (8, 7),
    "f16": (5, 10),
    "e5m2": (5, 2),
    "e4m3": (4, 3),
    "e3m2": (3, 2),
    "e2m3": (2, 3),
    "e2m1": (2, 1),
}
"""The bits of the exponent and of the fraction."""
LARGEST = {"e5m2": 57344, "e4m3": 448, "e3m2": 28, "e2m3": 7.5, "e2m1": 6, "f16": 65504}
GPU_NAN = np.uint64(2**63 - 1).view(np.float64)

BLACKWELL = wg.device(
    "rtx4090",
    {
        "chip.compute_capability": 120,
        **{f"pipes.tensor_sums.{key}": 25 for key in ("fraction_bits", "fp8_fraction_bits")},
        "pipes.tensor_sums.terms": 16,
        "pipes.tensor_sums.fp8_terms": 32,
    },
)


class Summing(NamedTuple):
    """As in Khattak and Mikaitis's models."""

    terms: int
    fraction_bits: int
    floor: int


def bits_of(type):
    return 4 if type == "e2m1" else 8 if type[0] == "e" else int(type.lstrip("bftsu"))


# The row and column of element i, for lane 4 * g + t.
def c_place(g, t, i):
    return g + 8 * (i & 2 > 0), 2 * t + (i & 1) + 8 * (i // 4)


A_PLACES = {
    64: lambda g, t, i: (g + 8 * (i % 2), t + 2 * (i - i % 2)),
    32: lambda g, t, i: (g + 8 * (i in (1, 3)), t + 4 * (i >= 2)),
    16: lambda g, t, i: (g + 8 * (i in (2, 3, 6, 7)), 2 * t + (i & 1) + 8 * (i >= 4)),
    8: lambda g, t, i: (g + 8 * (4 <= i < 8 or i >= 12), 4 * t + (i & 3) + 16 * (i >= 8)),
    4: lambda g, t, i: (g + 8 * (8 <= i < 16 or i >= 24), 8 * t + (i & 7) + 32 * (i >= 16)),
    1: lambda g, t, i: (g + 8 * (32 <= i < 64 or i >= 96), 32 * t + (i & 31) + 128 * (i >= 64)),
}
B_PLACES = {
    64: lambda g, t, i: (t + 4 * i, g),
    32: lambda g, t, i: (t + 4 * i, g),
    16: lambda g, t, i: (2 * t + (i & 1) + 8 * (i // 2), g),
    8: lambda g, t, i: (4 * t + (i & 3) + 16 * (i // 4), g),
    4: lambda g, t, i: (8 * t + (i & 7) + 32 * (i // 8), g),
    1: lambda g, t, i: (32 * t + (i & 31) + 128 * (i >= 32), g),
}


def codes(numbers, type):
    """The bits of numbers that the type holds exactly."""
    numbers = np.asarray(numbers)
    if type in ("f16", "tf32", "f32", "f64"):
        size = bits_of(type) // 8
        return np.ascontiguousarray(numbers, f"f{size}").view(f"u{size}").astype(np.uint64)
    if type == "bf16":
        return codes(numbers, "f32") >> 16
    if type not in FLOATS:
        return (numbers.astype(np.int64) % 2 ** bits_of(type)).astype(np.uint64)
    exponent_bits, fraction_bits = FLOATS[type]
    sign = 2 ** (exponent_bits + fraction_bits)
    field, fraction = np.divmod(np.arange(sign), 2**fraction_bits)
    scale = 2.0 ** (np.maximum(field, 1) + least_exponent(type) - 1)
    rising = ((field > 0) + fraction / 2**fraction_bits) * scale
    found = np.searchsorted(rising, np.minimum(abs(numbers), LARGEST[type] + 1))
    return (np.where(np.isnan(numbers), sign - 1, found + sign * np.signbit(numbers))).astype("u8")


def fragment(matrix, place):
    """A row of elements for each lane, of a matrix or of each in a stack."""
    count = matrix.shape[-2] * matrix.shape[-1] // 32
    places = np.array([[place(*divmod(lane, 4), i) for i in range(count)] for lane in range(32)])
    return matrix[..., places[..., 0], places[..., 1]].reshape(-1, count)


def packed(elements, bits):
    """The registers of each row of codes."""
    if bits == 64:
        return elements
    fields = elements.reshape(len(elements), -1, 32 // bits)
    return (fields << np.arange(0, 32, bits, np.uint64)).sum(axis=2).astype(np.uint32)


def registers(matrix, type, places):
    """`places` is the layout of an accumulator, or a table of them by size."""
    place = places if callable(places) else places[bits_of(type)]
    return packed(fragment(codes(matrix, type), place), bits_of(type))


def run_mma(name, operands, result_count, device="a100"):
    """The result's registers. An operand is its text, or its registers in each thread."""
    given = np.hstack([each for each in operands if not isinstance(each, str)])
    size, names = given.itemsize, (f"x{number}" for number in range(99))
    lists = [
        each if isinstance(each, str) else f"{{{', '.join(next(names) for _ in each.T)}}}"
        for each in operands
    ]
    results, word = [next(names) for _ in range(result_count)], f"b{8 * size}"
    loads = (f"ld.global.{word} x{n}, [%in+{n * size}];" for n in range(given.shape[1]))
    stores = (f"st.global.{word} [%out+{i * size}], {each};" for i, each in enumerate(results))
    kernel = ptx(
        f""".reg .{word} x<32>;
        mad.wide.u32 %in, %t, {given[0].nbytes}, %in;
        mad.wide.u32 %out, %t, {result_count * size}, %out;
        {"".join(loads)} {name} {{{", ".join(results)}}}, {", ".join(lists)}; {"".join(stores)}""",
        ("out", "in"),
    )
    out = np.zeros((len(given), result_count), given.dtype)
    both_ways(kernel, len(given) // 32, 32, (out, np.ascontiguousarray(given)), device=device)
    return out


def check_mma(types, a, b, c, expected, modifiers="", device="a100"):
    """`types` are those of D, A, B and C. The matrices may be stacks."""
    m, k = a.shape[-2:]
    layouts = c_place, A_PLACES, B_PLACES, c_place
    expected, *operands = map(registers, (expected, a, b, c), types, layouts)
    name = f"mma.sync.aligned.m{m}n8k{k}.row.col{modifiers}.{'.'.join(types)}"
    np.testing.assert_array_equal(run_mma(name, operands, expected.shape[1], device), expected)


def mma_stream(words, bits, chains):
    """`chains` accumulators, each updated once in each of 100 rounds."""
    factors = "{x0}, {x1}" if "m8" in words else "{x0, x1, x2, x3}, {x4, x5}"
    width = 2 if "m8" in words or words.endswith("f16") else 4
    sums = [", ".join(f"x{8 + 4 * n + i}" for i in range(width)) for n in range(chains)]
    steps = "".join(f"mma.sync.aligned.{words} {{{each}}}, {factors}, {{{each}}};" for each in sums)
    return ptx(f""".reg .b{bits} x<40>; mov.u32 %r2, 0;
        AGAIN: {steps} add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 100; @%p0 bra AGAIN;""")


def least_exponent(type):
    return 2 - 2 ** (FLOATS[type][0] - 1)


def exponent(number, type):
    return max(math.frexp(number)[1] - 1, least_exponent(type))


def rounded(total, type, fraction_bits=23):
    """An f16 to nearest, and an f32 towards zero."""
    last_place = Fraction(2) ** (exponent(total, type) - min(FLOATS[type][1], fraction_bits))
    number = float((round if type == "f16" else math.trunc)(total / last_place) * last_place)
    return number * math.inf if abs(number) >= 2 ** (2 - least_exponent(type)) else number


def fused_sum(terms, c, type, summing):
    """`terms` are pairs of an exact number and its exponent."""
    if not math.isfinite(rough := sum(number for number, _ in terms) + c):
        return rough
    terms = [*terms, (c, exponent(c, type))] if c else terms
    largest = max([summing.floor, *(scale for _, scale in terms)])
    unit = Fraction(2) ** (largest - summing.fraction_bits)
    total = sum(math.trunc(Fraction(number) / unit) for number, _ in terms) * unit
    return rounded(total, type, summing.fraction_bits)


def published_dot(a, b, c, types, summing, scale=1.0):
    d_type, a_type, b_type, *_ = types
    for start in range(0, len(a), summing.terms):
        pairs = list(zip(a, b, strict=True))[start:][: summing.terms]
        terms = [
            (x * y * scale, exponent(x, a_type) + exponent(y, b_type) + math.frexp(scale)[1] - 1)
            for x, y in pairs
            if x * y * scale
        ]
        c = fused_sum(terms, c, d_type, summing)
    return c


def each_sum(a, b, c, dot):
    """`dot(row of A, column of B, addend, index)` at every index of C, with the GPU's NaNs."""
    sums = np.zeros(c.shape)
    for *stack, i, j in np.ndindex(c.shape):
        row, column = a[*stack, i].tolist(), b[*stack, :, j].tolist()
        sums[*stack, i, j] = dot(row, column, float(c[*stack, i, j]), (i, j))
    return np.where(np.isnan(sums), GPU_NAN, sums)


def published_product(a, b, c, types, summing):
    return each_sum(a, b, c, lambda *operands: published_dot(*operands[:3], types, summing))


def random_floats(rng, shape, type, exponents):
    fraction_bits = FLOATS[type][1]
    scale = np.maximum(rng.integers(*exponents, shape), least_exponent(type))
    digits = rng.integers(1 - 2 ** (fraction_bits + 1), 2 ** (fraction_bits + 1), shape)
    numbers = digits * (rng.random(shape) > 0.1) * 2.0 ** (scale - fraction_bits)
    return numbers.clip(-LARGEST.get(type, math.inf), LARGEST.get(type, math.inf))


def random_elements(rng, shape, type):
    """Of any type: usual floats, or integers from the whole range."""
    if type in FLOATS:
        return random_floats(rng, shape, type, (-3, 3))
    count = 2 ** bits_of(type)
    return rng.integers(count, size=shape) - count // 2 * (type[0] == "s")


def sparse(rng, stored, type):
    """The whole A around these stored elements, and the nibble of metadata for each chunk."""
    rows, run = len(stored), 2 if bits_of(type) == 4 else 1
    if type == "tf32":
        kept = rng.integers(2, size=(rows, stored.shape[1], 1))
        nibbles, chunk = np.where(kept[..., 0], 0b1110, 0b0100), 2
    else:
        order = rng.random((rows, stored.shape[1] // 2 // run, 4)).argsort()
        kept, chunk = np.sort(order[..., :2]), 4
        nibbles = kept[..., 0] + 4 * kept[..., 1]
    whole = np.zeros((*nibbles.shape, chunk, run), stored.dtype)
    np.put_along_axis(whole, kept[..., None], stored.reshape(*kept.shape, run), axis=2)
    return whole.reshape(rows, -1), nibbles


def metadata(rng, nibbles, type, selector):
    """Each thread's register, as CUTLASS's layouts have it. Lanes that are not asked hold noise."""
    words = rng.integers(2**32, size=(len(nibbles) // 16, 8, 4), dtype=np.uint32)
    lanes = nibbles.shape[1] // 4
    for warp, g, t in np.ndindex(len(words), 8, lanes):
        rows = nibbles[16 * warp + g], nibbles[16 * warp + g + 8]
        if bits_of(type) >= 16:
            own = [*rows[0][4 * t :][:4], *rows[1][4 * t :][:4]]
        else:
            own = rows[t % 2][8 * (t // 2) :][:8]
        words[warp, g, selector * lanes + t] = sum(int(each) << 4 * i for i, each in enumerate(own))
    return words.reshape(-1, 1)
