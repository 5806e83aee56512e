"""Whole kernels as one function, against NumPy and against the same kernels unfused."""

import itertools
import os
import random

import numpy as np
import pytest
from kernels import PTX_HEADER, cuda, ptx

import warpglass as wg
from warpglass.engine import fusing


@pytest.fixture
def fused(always_fused, monkeypatch):
    """The kernels that have been fused whole."""
    kernels, compile = [], fusing.kernel_address
    monkeypatch.setattr(
        fusing, "kernel_address", lambda each: kernels.append(each) or compile(each)
    )
    return kernels


@pytest.mark.parametrize("threads", ["1", "3"])
def test_every_block_of_a_grid_runs_once(fused, monkeypatch, threads):
    monkeypatch.setenv("WARPGLASS_THREADS", threads)
    monkeypatch.setattr("warpglass.engine.parallel._WORTH_SHARING", 0)
    kernel = cuda("""__global__ void k(int *out) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        if (x < 1000) out[(blockIdx.z * 300 + y) * 1000 + x] += x + 1000 * y + 300000 * blockIdx.z;
    }""")
    out = np.zeros(5 * 300 * 1000, np.int32)
    kernel((32, 75, 5), (32, 4), (out,))
    np.testing.assert_array_equal(out, np.arange(out.size))
    assert len(fused) == 1


@pytest.mark.parametrize("type, first", [("s32", 2**31 - 72), ("u32", 2**32 - 72)])
def test_an_index_that_wraps_round_is_not_taken_for_a_row(fused, type, first):
    body = f"""add.u32 %r2, %t, {first}; mad.wide.{type} %rd1, %r2, 4, %out;
        ld.global.u32 %r3, [%rd1+{-4 * first}];"""
    with pytest.raises(wg.KernelFault) as caught:
        ptx(body)(4, 32, (np.zeros(128, np.int32),))
    assert fused and (caught.value.block, caught.value.thread) == ((2, 0, 0), (8, 0, 0))


def test_a_long_chain_of_sums_is_not_written_out_for_each_use(fused):
    doubling = "add.u32 %r2, %r2, %r2;" * 28
    out = np.zeros(1, np.uint32)
    ptx(f"mov.u32 %r2, %ctaid.x; {doubling} red.global.add.u32 [%out], %r2;")(2, 1, (out,))
    assert fused and out[0] == 2**28


@pytest.mark.parametrize(
    "body", ["L: add.u32 %t, %t, 1; setp.lt.u32 %p1, %t, 40; @%p1 bra L;", "bar.sync 0;"]
)
def test_a_kernel_that_loops_or_waits_is_left_to_segments(fused, body):
    out = np.zeros(1, np.uint32)
    ptx(f"{body} red.global.add.u32 [%out], 1;")(2, 32, (out,))
    assert not fused and out[0] == 64


INDEXING = [
    "add.s32 {index}, {index}, {small};",
    "add.s32 {index}, %i, %n;",
    "sub.s32 {index}, {index}, %n;",
    "sub.s32 {index}, %n, %i;",
    "mad.lo.s32 {index}, %y, %n, %x;",
    "mad.lo.s32 {index}, %x, %n, %y;",
    "mul.lo.s32 {index}, %i, 2;",
    "shl.b32 {index}, %x, 1;",
    "shr.u32 {index}, %y, 1;",
    "mov.u32 {index}, %ctaid.x;",
    "xor.b32 {index}, {index}, 1;",
    "and.b32 {index}, {value}, 255;",
]
ADDRESSING = [
    "mad.wide.s32 %p, {index}, 4, {array};",
    "mad.wide.s32 %p, {index}, 4, {array};",
    "cvt.s64.s32 %p, {index}; shl.b64 %p, %p, 2; add.s64 %p, {array}, %p;",
    "mul.wide.u32 %p, %i, 4; add.s64 %p, %p, {array};",
]
ACCESSES = [
    "ld.global.u32 {value}, [%p+8192];",
    "ld.u32 {value}, [%p+8196];",
    "st.global.u32 [%p+8192], {value};",
    "st.u32 [%p+8188], {value};",
    "atom.global.exch.b32 {value}, [%p+8192], {value};",
]
OTHERS = [
    "mad.lo.s32 {value}, {value}, 3, %i;",
    "rem.u32 {value}, {value}, %n;",
    "mad.wide.u32 %p, %i, 8, {array}; st.global.v2.u32 [%p], {{%v0, %v1}};",
    "mad.wide.u32 %p, %i, 1, {array}; st.global.u8 [%p], {value};",
]
CONDITIONS = ["lt.s32 %c, %x, %n", "eq.s32 %c, %y, 1", "gt.s32 %c, {value}, 0", "lt.s32 %c, %x, 3"]


def random_kernel(rng):
    """Its threads race all the time, so that any change in their order shows."""
    labels = (f"L{number}" for number in itertools.count())

    def line(choices):
        return rng.choice(choices).format(
            index=f"%j{rng.randrange(2)}",
            value=f"%v{rng.randrange(2)}",
            array=rng.choice(["%a", "%b"]),
            small=rng.randrange(-3, 4),
        )

    def guard():
        return f"setp.{line(CONDITIONS)}; @{rng.choice(['', '!'])}%c"

    def statements(depth):
        return "\n".join(statement(depth) for _ in range(rng.randint(1, 2)))

    def statement(depth):
        kind = rng.randrange(8 if depth else 5)
        if kind < 3:
            return f"{line(INDEXING)} {line(ADDRESSING)} {guard() * (kind == 0)} {line(ACCESSES)}"
        if kind < 5:
            return f"{guard()} ret;" if rng.random() < 0.2 else line(OTHERS)
        other, end = next(labels), next(labels)
        tests = "".join(f"{guard()} bra {other};" for _ in range(1 + (kind == 7)))
        first, second = statements(depth - 1), statements(depth - 1)
        return f"{tests} {first} {'ret' if kind == 6 else f'bra {end}'}; {other}: {second} {end}:"

    return f"""{PTX_HEADER} .visible .entry k(.param .u64 a, .param .u64 b, .param .u32 n) {{
        .reg .b64 %a, %b, %p; .reg .b32 %n, %x, %y, %i, %j<2>, %v<2>; .reg .pred %c;
        ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u32 %n, [n];
        mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %i, %ctaid.x;
        mad.lo.s32 %x, %i, 24, %x; mad.lo.s32 %i, %y, 200, %x;
        mov.u32 %j0, %i; mov.u32 %j1, %x; mov.u32 %v0, %i; mov.u32 %v1, %y;
        {statement(2)} {statement(1)} {statement(0)}
        mad.wide.u32 %p, %i, 4, %b; xor.b32 %v0, %v0, %v1; st.global.u32 [%p], %v0;
        ret; }}"""


@pytest.mark.exhaustive(every=3)
@pytest.mark.parametrize("seed", range(9 * int(os.environ.get("WARPGLASS_TEST_BATCHES", 2))))
def test_a_random_kernel_does_the_same_as_unfused(seed, monkeypatch):
    rng = random.Random(seed)
    code, device = random_kernel(rng), rng.choice(["a100", "a100", "hd7970"])
    block = rng.choice([64, 50, (32, 3), (16, 3), (12, 4)])
    launches = [
        (words, rng.choice([1, 40, 100]), limit)
        for words in (8000, 2300, 2150)
        for limit in (None, None, rng.randrange(100, 800))
    ]

    def outcomes(hot):
        monkeypatch.setattr(fusing, "HOT", hot)
        kernel = wg.Module(code=code, language="ptx").get_function("k")
        for words, n, limit in launches:
            a, b = np.random.default_rng(seed).integers(-99, 99, (2, words), np.int32)
            try:
                message = kernel((4, 2), block, (a, b, n), device=device, max_instructions=limit)
            except wg.KernelFault as fault:
                message = str(fault)
            yield message, a.tobytes(), b.tobytes()

    assert list(outcomes(0)) == list(outcomes(10**6))
