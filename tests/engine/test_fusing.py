"""Fused segments against NumPy, and against the handlers, which other tests hold to the specification."""

import os
import random
import re
import time

import numpy as np
import pytest
from kernels import ptx

import warpglass as wg
from warpglass.engine import fusing
from warpglass.engine.instructions.fused_segments import segment_ir


@pytest.fixture(autouse=True)
def in_segments(always_fused, monkeypatch):
    monkeypatch.setattr(fusing, "whole_kernel", lambda *arguments: None)


COPY = """
template <class T>
__global__ void copy(const int *from, const int *to, const T *in, T *out) {
    int t = threadIdx.x, source = from[t], target = to[t];
    if (source >= 0) out[target] = in[source];
}"""
LANES = np.arange(128)
PATTERNS = {
    "in a row": LANES + 3,
    "all alike": np.full(128, 7),
    "two rows": LANES % 16 + LANES // 16 * 32,
    "alike by halves": LANES // 16,
    "the first two alike": np.maximum(LANES, 1),
    "a stray": np.where(LANES % 32 == 21, 200, LANES),
    "reversed": LANES[::-1],
    "up to the end": LANES + 128,
}
IDLE = {
    "none": LANES < 0,
    "the first": LANES % 32 == 0,
    "the second": LANES % 32 == 1,
    "a half": LANES % 32 >= 16,
    "the other half": LANES % 32 < 16,
}


@pytest.fixture(scope="module")
def copies():
    return wg.Module(code=COPY)


@pytest.mark.parametrize(
    "name, size, device",
    [("char", 1, "a100"), ("int", 4, "a100"), ("float4", 16, "a100"), ("double", 8, "hd7970")],
)
def test_any_addresses_in_any_lanes(copies, name, size, device):
    kernel = copies.get_function(f"copy<{name}>")
    content = np.random.default_rng(0).integers(0, 256, (256, size), np.uint8)
    view = {"int": np.int32, "double": np.float64}.get(name, np.uint8)
    for source in PATTERNS.values():
        for target in (PATTERNS[each] for each in ("in a row", "two rows", "reversed")):
            for is_idle in IDLE.values():
                out, expected = np.zeros_like(content), np.zeros_like(content)
                expected[target[~is_idle]] = content[source[~is_idle]]
                indices = np.where(is_idle, -1, source).astype(np.int32), target.astype(np.int32)
                kernel(1, 128, (*indices, content.view(view), out.view(view)), device=device)
                np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("verb", ["reads", "writes"])
@pytest.mark.parametrize("indices, thread", [(LANES + 129, 127), (LANES * 0 + 256, 0)])
def test_a_fault_names_its_thread_and_line(copies, verb, indices, thread):
    pair = [each.astype(np.int32) for each in (indices, LANES)][:: 1 if verb == "reads" else -1]
    arrays = np.zeros((2, 300), np.int32)
    with pytest.raises(wg.KernelFault, match=verb) as caught:
        copies.get_function("copy<int>")(1, 128, (*pair, arrays[0, :256] + 1, arrays[1, :256]))
    assert (caught.value.thread, caught.value.line) == ((thread, 0, 0), 5)
    assert not arrays[1, 256:].any()


def test_a_chain_of_float_operations_ends_in_the_canonical_nan():
    kernel = wg.Module(
        code="""__global__ void k(const float *x, float *y) {
            float first = x[threadIdx.x] * 3, second = __fadd_rn(first, 1);
            y[threadIdx.x] = second * second;
            y[32 + threadIdx.x] = copysignf(1, second);
        }"""
    ).get_function("k")
    x, y = np.full(32, 0xFFC01234, np.uint32), np.zeros(64, np.float32)
    kernel(1, 32, (x.view(np.float32), y))
    assert (y[:32].view(np.uint32) == 0x7FFFFFFF).all() and (y[32:] == 1).all()


def test_a_limit_stops_it_at_the_same_instruction(monkeypatch):
    def counts():
        code = "__global__ void k(int *n) { for (;;) { n[threadIdx.x] = 3 * n[threadIdx.x ^ 1] + 1; n += 32; } }"
        n = np.zeros(100_000, np.int32)
        with pytest.raises(wg.KernelFault, match="more than 5,000"):
            wg.Module(code=code).get_function("k")(1, 32, (n,), max_instructions=5000)
        return n

    fused = counts()
    monkeypatch.undo()
    assert fused.any() and (fused == counts()).all()


def test_a_timeout_does_not_wait_for_every_segment_to_be_compiled(monkeypatch):
    compiled = []

    def compile_slowly(segment):
        compiled.append(segment)
        time.sleep(0.02)
        return 0

    monkeypatch.setattr(fusing, "segment_address", compile_slowly)
    work = "add.u32 %r2, %r2, 1; st.volatile.global.u32 [%out], %r2;" * 50
    with pytest.raises(wg.KernelFault, match="still running"):
        ptx(f"LOOP: {work} bra LOOP;")(1, 32, (np.zeros(1, np.int32),), timeout=0.01)
    assert len(compiled) <= 1


@pytest.mark.parametrize(
    "line",
    [
        "fma.rn.f16x2 %r2, %r2, %r3, %r2;",
        "fma.rz.f32 %f2, %f2, %f3, %f2;",
        "fma.rn.f64 %fd2, %fd2, %fd3, %fd2;",
        "cvt.rn.f16x2.f32 %r2, %f2, %f3;",
        "ld.global.v4.u32 {%r2, %r3, %r4, %r5}, [%rd1];",
    ],
)
def test_a_long_row_of_costly_instructions_is_not_compiled_at_once(line, monkeypatch):
    """Of the first, 128 in one function would take LLVM a minute."""
    segments = []
    monkeypatch.setattr(fusing, "segment_address", lambda each: segments.append(each) or 0)
    ptx("mad.wide.u32 %rd1, %t, 16, %out;" + line * 128)(1, 32, (np.zeros(128, np.int32),))
    assert max(segment_ir(each).count("\n") for each in segments[:2]) < 6000


# A destination, then sources: r and d are 32 and 64 bits, f and g floats of those, p predicates.
FORMS = """add.s32 rrr; mad.lo.s32 rrrr; mul.hi.u32 rrr; mul.wide.s32 drr; mul.hi.s64 ddd;
    shl.b32 rrr; shr.s32 rrr; shr.u64 ddr; shl.b64 ddr; shf.l.clamp.b32 rrrr; bfe.s32 rrrr;
    bfi.b32 rrrrr; prmt.b32 rrrr; clz.b32 rr; bfind.s32 rr; bmsk.clamp.b32 rrr; abs.s32 rr;
    szext.clamp.s32 rrr; min.u64 ddd; xor.b32 rrr; mul24.hi.s32 rrr; selp.b32 rrrp;
    setp.lt.s32 prr; setp.gtu.f32 pff; setp.eq.u64 pdd; xor.pred ppp; add.rn.f32 fff;
    mul.rn.f32 fff; fma.rn.f32 ffff; fma.rz.f32 ffff; add.rm.ftz.f32 fff; mul.sat.f32 fff;
    min.f32 fff; max.xorsign.abs.f32 fff; neg.f32 ff; copysign.f32 fff; mov.b32 rf; mov.b32 fr;
    add.rn.f64 ggg; fma.rp.f64 gggg; mul.rn.f64 ggg; mov.b64 dg; cvt.rzi.s32.f32 rf;
    cvt.rni.u64.f64 dg; cvt.rz.f32.s64 fd; cvt.f64.f32 gf; cvt.rn.f32.f64 fg; cvt.u32.u64 rd;
    cvt.sat.u32.s64 rd; cvt.rn.f16x2.f32 rff; div.s32 rrr""".split(";")
REGISTERS = {"r": "%r", "d": "%rd", "f": "%f", "g": "%fd", "p": "%p"}
EDGES = [0, 1, 31, 32, 64, 2**31, 2**32 - 1, 0x3F800000, 0x7F800000, 0xFF800001, 0x4F000000]


def random_line(rng):
    def operand(kind, may_be_constant):
        if kind == "p" or not may_be_constant or rng.random() < 0.7:
            return f"{REGISTERS[kind]}{rng.randrange(4, 7)}"
        edge = rng.choice(EDGES)
        return {"f": f"0f{edge:08X}", "g": f"0d{edge:08X}00000000"}.get(kind, str(edge))

    name, kinds = rng.choice(FORMS).split()
    guard = rng.choice(["", "", "", "@", "@!"])
    is_typed = not re.match("mov|cvt", name)
    operands = [operand(kind, index and is_typed) for index, kind in enumerate(kinds)]
    return f"{guard and guard + operand('p', False)} {name} {', '.join(operands)};"


@pytest.mark.exhaustive(every=3)
@pytest.mark.parametrize("seed", range(3 * int(os.environ.get("WARPGLASS_TEST_BATCHES", 2))))
def test_random_arithmetic_is_the_same_as_unfused(seed, monkeypatch):
    """With constants in sight, LLVM would make the most of anything left undefined."""
    rng = random.Random(seed)
    cells = [
        (f"{REGISTERS[kind]}{n}", 32 + 32 * (kind in "dg")) for kind in "rdfg" for n in (4, 5, 6)
    ]
    loads = [f"ld.global.b{bits} {name}, [%rd0+{8 * at}];" for at, (name, bits) in enumerate(cells)]
    stores = [
        f"st.global.b{bits} [%rd0+{8 * at}], {name};" for at, (name, bits) in enumerate(cells)
    ]
    body = ["mad.wide.u32 %rd0, %t, 96, %out;", *loads]
    body += [f"setp.gt.s32 %p{n}, %r{n}, 31;" for n in (4, 5, 6)]
    body += ["@%p6 bra END;", *(random_line(rng) for _ in range(12)), "END:"]
    body += [*(random_line(rng) for _ in range(12)), *stores]
    words = [rng.choice([*EDGES, rng.getrandbits(32)]) for _ in range(256 * 24)]
    fused, unfused = np.array([words, words], np.uint32)
    ptx("\n".join(body))(2, 128, (fused,))
    monkeypatch.undo()
    ptx("\n".join(body))(2, 128, (unfused,))
    np.testing.assert_array_equal(fused, unfused)


@pytest.mark.parametrize("type, first", [("s32", 2**31 - 8), ("u32", 2**32 - 8)])
def test_an_index_that_wraps_round_is_not_taken_for_a_row(type, first):
    # The offset brings lanes 0 to 7 back to the first elements.
    body = f"""add.u32 %r2, %t, {first}; mad.wide.{type} %rd1, %r2, 4, %out;
        ld.global.u32 %r3, [%rd1+{-4 * first}];"""
    with pytest.raises(wg.KernelFault) as caught:
        ptx(body)(1, 32, (np.zeros(64, np.int32),))
    assert caught.value.thread == (8, 0, 0)
