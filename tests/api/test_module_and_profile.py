import gc
import json
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from kernels import cuda
from stored_formats import members

import warpglass as wg

FILL = "__global__ void k(int *out, int value) { out[threadIdx.x] = value; }"


@pytest.fixture(scope="module")
def profile():
    return cuda(FILL).profile(3, 32, (np.zeros(32, np.int32), 1))


def test_saved_profile_opens_whole(profile, tmp_path):
    profile.save(tmp_path / "run.json")
    loaded = wg.Profile.load(tmp_path / "run.json")
    assert (loaded.to_json(), str(loaded)) == (profile.to_json(), str(profile))
    assert loaded.seconds == pytest.approx(loaded.cycles / 1410e6)
    assert (len(loaded.blocks), loaded.sampled, loaded.advice) == (3, False, [])


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("profiles").glob("*.json")))
def test_each_stored_format_opens_whole(path):
    stored, loaded = json.loads(path.read_text()), wg.Profile.load(path)
    assert (loaded.cycles, loaded.metrics) == (stored["cycles"], stored["metrics"])
    assert [line.stalls for line in loaded.lines] == [line["stalls"] for line in stored["lines"]]
    assert stored["launch"]["kernel"] in str(loaded)
    assert members(stored) <= members(json.loads(loaded.to_json()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-9], "not a Warpglass profile"),
        (lambda text: text.replace('"cycles"', '"cycle"'), "missing required field `cycles`"),
        (lambda text: text.replace('"chip.cores"', '"cores"'), "chip.cores"),
        (lambda text: text.replace('"chip.cores":108', '"chip.cores":0'), "chip.cores cannot be 0"),
        (lambda text: text.replace('"cycles":', '"cycles":-', 1), "'cycles' is out of range"),
        (lambda text: text.replace('"cycles":', '"cycles":' + "9" * 400, 1), "out of range"),
        (lambda text: text.replace('"line":', '"line":' + "9" * 30), "line"),
        (lambda text: text.replace('"format":2', '"format":99'), "Upgrade Warpglass"),
    ],
)
def test_damaged_profile_is_refused(profile, tmp_path, damage, message):
    (tmp_path / "run.json").write_text(damage(profile.to_json()))
    with pytest.raises(wg.Error, match=message):
        wg.Profile.load(tmp_path / "run.json")


def test_files_that_cannot_be_used(profile, tmp_path):
    with pytest.raises(wg.Error, match="Cannot read"):
        wg.Profile.load(tmp_path / "none.json")
    with pytest.raises(wg.Error, match="Cannot write"):
        profile.save(tmp_path / "none" / "run.json")
    with pytest.raises(wg.UnsupportedError, match=r"\.json"):
        profile.save(tmp_path / "run.txt")


def test_report_says_what_was_overridden():
    device = wg.device("a100", {"dram.latency_cycles": 800})
    profile = cuda(FILL).profile(1, 1, (np.zeros(1, np.int32), 1), device=device)
    assert "dram.latency_cycles = 800" in str(profile)


def test_compiler_warnings_are_shown_once():
    module = wg.Module(code="__global__ void k() { int idle; } __global__ void j() {}")
    with pytest.warns(wg.CompileWarning, match="idle") as shown:
        module.get_function("k"), module.get_function("j")
    assert len(shown) == 1


def test_unknown_names_suggest_the_nearest():
    module = wg.Module(code="__device__ char counter[3]; __global__ void blur() { counter[0]++; }")
    with pytest.raises(wg.CompileError, match="blur"):
        module.get_function("blurr")
    with pytest.raises(wg.CompileError, match="Did you mean 'counter'"):
        module.get_global("countr", np.int8)
    with pytest.raises(wg.LaunchError, match="3 bytes"):
        module.get_global("counter", np.int32)
    with pytest.raises(wg.DeviceError, match="Did you mean 'a100'"):
        module.get_function("blur")(1, 1, (), device="a1000")
    with pytest.raises(wg.CompileError, match="either code"):
        wg.Module()


def test_template_instances_share_the_modules_variables():
    module = wg.Module(
        code="__device__ int total; template <int N> __global__ void add() { total += N; }"
    )
    for name in ("add<1>", "add<20>"):
        module.get_function(name)(1, 1, ())
    assert module.get_global("total", np.int32)[0] == 21


def test_threads_can_share_a_kernel():
    kernel, rows = cuda(FILL), np.zeros((16, 32), np.int32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: kernel(2000, 32, (rows[value], value)), range(16)))
    assert (np.arange(16) == rows.T).all()


def test_a_repeated_run_imports_no_numba(profile):
    program = (
        "import sys, numpy as np, warpglass as wg;"
        f"wg.Module(code={FILL!r}).get_function('k').profile(1, 1, (np.zeros(1, np.int32), 1));"
        "print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"code": "kernels/blur.cu"}, "Name a file with path='kernels/blur.cu'"),
        ({"path": "__global__ void k() {\n}"}, "Give the source itself as code="),
        ({"code": "__kernel void k(__global int *x) {}"}, 'language="opencl"'),
    ],
)
def test_a_source_given_the_wrong_way_is_told_the_right_one(source, message):
    with pytest.raises(wg.CompileError, match=message):
        wg.Module(**source).get_function("k")


def test_dynamic_shared_memory_that_was_given_no_size_is_named_as_the_cause():
    code = "__global__ void k(int n) { extern __shared__ volatile int s[]; s[n] = 1; }"
    kernel = wg.Module(code=code).get_function("k")
    for shared_mem, is_cause in (0, True), (4, False):
        with pytest.raises(wg.KernelFault) as fault:
            kernel(1, 1, (1,), shared_mem=shared_mem)
        (finding,) = kernel.check(1, 1, (1,), shared_mem=shared_mem)
        assert ["--shared-mem" in str(each) for each in (fault.value, finding)] == [is_cause] * 2


@pytest.mark.parametrize("method", ["__call__", "check", "profile", "estimate"])
def test_a_launch_lets_go_of_its_arrays_without_the_collector(method):
    code = "__global__ void k(float *x) { x[blockIdx.x * 32 + threadIdx.x] += 1; }"
    kernel, array = wg.Module(code=code).get_function("k"), np.zeros(64, np.float32)
    reference = weakref.ref(array)
    gc.disable()
    try:
        getattr(kernel, method)(2, 32, (array,))
        del array
        assert reference() is None
    finally:
        gc.enable()


def test_launches_that_take_turns_each_find_their_own_parameters():
    code = """
    struct Table { int values[4]; };
    __global__ void k(int *seen, Table table) { seen[threadIdx.x] = table.values[threadIdx.x]; }"""
    kernel = wg.Module(code=code).get_function("k")
    for turn, threads in enumerate([2, 4, 2, 2, 4]):
        table = np.array((np.arange(4) + 10 * turn,), [("values", np.int32, 4)])[()]
        kernel(1, threads, (seen := np.zeros(threads, np.int32), table))
        assert (seen == table["values"][:threads]).all()


@pytest.mark.parametrize(("blocks", "threads"), [(1, 1), (2000, 1), (2000, 2)])
def test_a_launch_finds_nothing_that_an_equal_one_has_left(blocks, threads, monkeypatch):
    monkeypatch.setenv("WARPGLASS_THREADS", str(threads))
    monkeypatch.setattr("warpglass.engine.parallel._WORTH_SHARING", 0)
    code = """
    __constant__ int step;
    __global__ void k(int *seen, int value) {
        __shared__ volatile int shared[32];
        volatile int local[8];
        int found = shared[threadIdx.x] + local[threadIdx.x % 8] + value + step;
        if (blockIdx.x == 0) seen[threadIdx.x] = found;
        shared[threadIdx.x] = local[threadIdx.x % 8] = 1000;
    }"""
    module = wg.Module(code=code)
    kernel, step = module.get_function("k"), module.get_global("step", np.int32)
    for value in range(3):
        step[0] = 10 * value
        kernel(blocks, 32, (seen := np.zeros(32, np.int32), value))
        assert (seen == 11 * value).all()
