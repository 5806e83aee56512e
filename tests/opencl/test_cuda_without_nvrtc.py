"""Plain CUDA through clang, as on macOS."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from checking import check, ints, summary
from kernels import DEBUG_OR_NOT, cuda
from opencl_kernels import NEEDS_LIBCLC

import warpglass as wg
from warpglass.frontends import clang, libclc, nvrtc

pytestmark = NEEDS_LIBCLC


@pytest.fixture(autouse=True)
def only_clang(monkeypatch, tmp_path):
    (tmp_path / "clang").symlink_to(libclc.find_libclc().clang.path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(nvrtc, "is_installed", lambda: False)


@pytest.mark.exhaustive
def test_the_examples_in_an_installation_without_nvidias_packages(tmp_path):
    packages, without = Path(sysconfig.get_path("purelib")), tmp_path / "packages"
    without.mkdir()
    for each in packages.iterdir():
        if not each.name.startswith(("nvidia", "cuda")):
            (without / each.name).symlink_to(each)
    folders = [without, *(each for each in sys.path if each != str(packages))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}

    def python(*arguments):
        command = [sys.executable, "-S", "-m", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert ", clang " in python("warpglass", "profile", "example:saxpy")
    examples = Path(__file__).parents[1] / "test_examples.py"
    assert " passed" in python(
        "pytest", "-q", "-p", "no:cacheprovider", examples, "-k", "run and a100"
    )


@DEBUG_OR_NOT
def test_a_course_program(options, capsys):
    module = wg.Module(
        options=options,
        code=r"""#include <cuda_runtime.h>
        #include <cfloat>
        #include <vector>
        __constant__ float scale;
        template <class T> __global__ void total(const T *in, T *out, int n) {
            assert(n < INT_MAX && warpSize == 32);
            T v = min(threadIdx.x, n) < n ? scale * log(expf(in[threadIdx.x])) : 0;
            for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
            if (threadIdx.x % 32 == 0) atomicAdd(out, v);
            if (threadIdx.x == 0) printf("%d of %u\n", n, dim3(blockDim).x);
        }
        int main() { std::vector<float> v(9); total<float><<<1, 64>>>(0, 0, 0); }""",
    )
    module.get_global("scale", np.float32)[:] = 2
    for type, dtype in ("float", np.float32), ("double", np.float64):
        kernel, out = module.get_function(f"total<{type}>"), np.zeros(1, dtype)
        assert kernel.signature == f"total<{type}>(const {type}* in, {type}* out, int n)"
        kernel(1, 64, (np.arange(50, dtype=dtype), out, 50))
        assert out[0] == pytest.approx(49 * 50, rel=1e-6)
        assert capsys.readouterr().out == "50 of 64\n"


def test_a_vector_moves_in_one_access():
    kernel = cuda("__global__ void k(float4 *v) { v[32 + threadIdx.x] = v[threadIdx.x]; }")
    metrics = kernel.profile(1, 32, (np.zeros(256, np.float32),)).metrics
    assert (metrics["global_load_requests"], metrics["global_load_transactions"]) == (1, 16)


def test_one_index_into_two_types_gives_two_addresses():
    kernel = cuda("""__global__ void k(char *in, int *out) {
        int i = *out; out[0] = 100 * ((char4 *)in)[i].x + in[i + 1], out[1] = i + 1; }""")
    out = ints(2, 2)
    kernel(1, 1, (np.arange(16, dtype=np.int8), out))
    assert out.tolist() == [803, 3]


def test_special_values_are_those_of_c():
    kernel = cuda(
        "__global__ void k(double *v) { v[0] = sin(v[0]), v[1] = cosh(v[1]), v[2] = lgammaf(v[2]); }"
    )
    values = np.array([-0.0, np.nan, -np.inf])
    kernel(1, 1, (values,))
    np.testing.assert_equal(values.tolist(), [-0.0, np.nan, np.inf])


def test_intrinsics_round_as_told():
    kernel = cuda(
        """__global__ void k(float *v) {
            v[0] = __fadd_rd(1, -1); v[1] = __fadd_ru(1, 0x1p-30f); v[2] = expf(v[2]); }""",
        options=["--use_fast_math"],
    )
    values = np.ones(3, np.float32)
    kernel(1, 1, (values,))
    assert values.view(np.uint32)[:2].tolist() == [0x80000000, 0x3F800001]
    assert values[2] == pytest.approx(np.e, rel=1e-6)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if (t < 16) __syncthreads();\nout[t] = 1;", ("barrier-divergence", 2, 3)),
        ("__shared__ int s[64]; s[t] = t;\nout[t] = s[63 - t];", ("race", 2, 3)),
        ("out[t] = __shfl_sync(1u << t % 32, t, 0);", ("warp-mask", 2)),
        ("int *p = new int; delete p;\n*p = 1;", ("out-of-bounds", 3)),
    ],
)
def test_bugs_are_found_at_their_lines(body, expected):
    assert summary(check(body))[0] == expected


def test_what_is_lacking_is_named(monkeypatch, tmp_path):
    with pytest.raises(wg.CompileError, match=r"(?s)cuda_fp16\.h.*none of NVIDIA's headers"):
        cuda("#include <cuda_fp16.h>\n__global__ void k() {}")
    monkeypatch.setattr(libclc, "_FILE", "absent.bc")
    out = ints(1, 9)
    cuda("__global__ void k(int *v) { *v = sqrtf(*v); }")(1, 1, (out,))
    assert out[0] == 3
    with pytest.raises(wg.CompileError, match=r"sin\(float\).*libclc"):
        cuda("__global__ void k(float *v) { *v = sinf(*v); }")
    (tmp_path / "clang").unlink()
    monkeypatch.setattr(clang, "_HOMEBREW", ())
    with pytest.raises(wg.CompileError, match=r"NVRTC.*brew install llvm"):
        cuda("__global__ void k() {}")
