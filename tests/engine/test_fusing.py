"""Fused code against NumPy, and against the faults that the kernels plainly have."""

import numpy as np
import pytest

import warpglass as wg

pytestmark = pytest.mark.usefixtures("always_fused")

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
