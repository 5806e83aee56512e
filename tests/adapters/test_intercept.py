import gc
import json
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import warpglass as wg
from warpglass.api import profile_store
from warpglass.cli.app import run_command

pytest.importorskip("numba_cuda", reason='needs the extra: pip install ".[numba]"')
triton = pytest.importorskip("triton", reason='needs the extra: pip install ".[triton]"')

from numba import cuda  # noqa: E402

# As the manual of release 0.1.0 gave it, before there was a plugin.
RECIPE = """\
import contextlib

import pytest

import warpglass as wg


def pytest_configure(config):  # for what modules do while they are imported
    stack = contextlib.ExitStack()
    stack.enter_context(wg.intercept())
    config.add_cleanup(stack.close)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with wg.intercept(mode="check") as launches:
        try:
            return (yield)
        finally:
            findings = [each for launch in launches for each in launch.findings]
            if errors := [str(each) for each in findings if each.severity == "error"]:
                pytest.fail("\\n".join(errors), pytrace=False)
"""

SCRIPT = """\
import sys
import numpy as np
from numba import cuda

@cuda.jit
def fill(out):
    out[cuda.grid(1)] = 7  # größer

def filled(threads):
    out = cuda.device_array(32, np.int32)
    fill[1, threads](out)
    return out.copy_to_host()

if __name__ == "__main__":
    print(filled(int(sys.argv[1])).sum())
    sys.exit(int(sys.argv[2]))
"""


@cuda.jit
def increment(values):
    values[cuda.grid(1)] += 1


@pytest.mark.exhaustive
def test_the_conftest_recipe_fails_only_the_test_with_a_bug(tmp_path):
    (tmp_path / "conftest.py").write_text(RECIPE)
    (tmp_path / "library.py").write_text(SCRIPT.replace("@cuda.jit", "@cuda.jit('int32[::1],')"))
    (tmp_path / "test_library.py").write_text(
        "from library import filled\n"
        "def test_right(): assert (filled(32) == 7).all()\n"
        "def test_overrun(): assert (filled(33) == 7).all()\n"
    )
    command = [sys.executable, "-m", "pytest", "-q"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in output
    assert "FAILED test_library.py::test_overrun" in output
    assert "library.py:7: error: out-of-bounds access to out" in output


def test_the_innermost_intercept_captures_and_threads_share_it():
    arrays = np.zeros((4, 32), np.int32)
    with wg.intercept() as outer:
        with wg.intercept(mode="check") as inner, ThreadPoolExecutor(4) as pool:
            list(pool.map(increment[1, 32], arrays))
        increment[1, 32](arrays[0])
    assert arrays.sum(1).tolist() == [64, 32, 32, 32]
    assert [(each.findings, each.profile) for each in inner] == [([], None)] * 4
    assert [(each.findings, each.profile) for each in outer] == [(None, None)]


def test_an_estimate_samples_a_large_launch_and_still_gives_its_results():
    values = np.zeros(1 << 21, np.int32)
    with wg.intercept(mode="estimate") as launches:
        increment[values.size // 256, 256](values)
        increment[1, 32](values)
    large, small = (each.profile for each in launches)
    assert (large.sampled, small.sampled) == (True, False)
    assert large.metrics["global_store_transactions"] == pytest.approx(values.nbytes / 32, rel=0.01)
    assert (values[:32] == 2).all() and (values[32:] == 1).all()


def test_the_frameworks_are_left_as_they_were_even_after_a_fault():
    def state():
        drivers = vars(triton.runtime.driver), vars(cuda.cudadrv.driver.driver)
        return (
            [dict(each) for each in drivers],
            type(increment).call,
            triton.KernelInterface.__getitem__,
        )

    before = state()
    with pytest.raises(wg.KernelFault), wg.intercept():
        increment[1, 33](np.zeros(32, np.int32))
    assert state() == before


def test_limits_apply_to_each_launch():
    with pytest.raises(wg.KernelFault) as fault, wg.intercept(max_instructions=5):
        increment[4000, 32](np.zeros(128_000, np.int32))
    assert fault.value.kind == "max-instructions"


def test_a_wrong_mode_an_emulator_and_a_missing_extra_are_named(monkeypatch):
    with pytest.raises(wg.LaunchError, match="Did you mean 'check'"), wg.intercept(mode="chek"):
        pass
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    with pytest.raises(wg.UnsupportedError, match="TRITON_INTERPRET is set"), wg.intercept():
        pass
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with pytest.raises(wg.UnsupportedError, match=r"pip install \"\.\[numba\]\""):
        wg.from_numba(increment)


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    """Runs a script that was saved with a byte-order mark and CRLF, under a name with a space."""
    monkeypatch.chdir(tmp_path)
    Path("my app.py").write_text(SCRIPT, "utf-8-sig", newline="\r\n")
    return lambda verb, *rest: (run_command([verb, "my app.py", *rest]), *capsys.readouterr())


def test_a_script_keeps_its_arguments_output_and_status(command):
    assert command("run", "--", "32", "5")[:2] == (5, "224\n")
    status, _, errors = command("run", "--", "many")
    assert status == 1
    assert errors.startswith('Traceback (most recent call last):\n  File "my app.py", line 15')


def test_check_of_a_script_quotes_the_line(command):
    status, output, errors = command("check", "--", "33", "0")
    assert (status, output) == (1, "224\n")
    assert "my app.py:7: error: out-of-bounds access to out" in errors
    assert "out[cuda.grid(1)] = 7  # größer\n" in errors


def test_check_of_a_script_warns_of_a_copy_of_unwritten_elements(command):
    status, _, errors = command("check", "--", "31", "0")
    assert status == 0 and "my app.py:12: warning: a copy to the host reads" in errors
    assert "The first is byte 124" in errors
    assert command("check", "--", "32", "0")[2].endswith("nothing found in this run.\n")


def test_a_new_device_array_is_unwritten():
    with wg.intercept(mode="check") as launches:
        for array in cuda.device_array(32, np.int32), cuda.to_device(np.zeros(32, np.int32)):
            increment[1, 32](array)
    assert [[each.kind for each in launch.findings] for launch in launches] == [
        ["uninitialized"],
        [],
    ]


def test_profile_of_a_script_lists_its_launches(command):
    status, output, _ = command("profile", "--json", "-", "--", "32", "0")
    (launch,) = json.loads(output)["launches"]
    assert (status, launch["location"]) == (0, {"file": "my app.py", "line": 11})
    assert launch["metrics"]["global_store_transactions"] == 4


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["32"], "go after --"),
        (["--grid", "1"], "launches its own"),
        (["--expect", "out=ones:32"], "checks its own results"),
    ],
)
def test_a_script_refuses_a_kernels_flags(command, flags, words):
    status, _, errors = command("run", *flags)
    assert status == 2
    assert words in errors


@pytest.mark.parametrize(
    "place",
    [
        "engine.plain_run.run.prepare",
        "hosts.python.binary.Binary.__init__",
        "hosts.python.spans.extent",
    ],
    ids=["running", "loading", "converting"],
)
def test_our_own_failure_counts_though_the_script_catches_it(command, monkeypatch, place):
    def fail(*args, **keywords):
        raise MemoryError

    Path("my app.py").write_text(
        SCRIPT.replace("print(filled", "try: print(filled").replace(
            "    sys.exit", "    except Exception: sys.exit"
        )
    )
    monkeypatch.setattr(f"warpglass.{place}", fail)
    status, output, _ = command("run", "--json", "-", "--", "32", "0")
    assert status == 2
    assert "too little memory" in json.loads(output)["error"]


def test_a_wrong_argument_is_the_scripts_own_error(command):
    Path("my app.py").write_text(
        "from numba import cuda\n"
        "@cuda.jit('int32,')\ndef kernel(n): pass\n"
        "try: kernel[1, 1]('many')\n"
        "except ValueError: print('caught')"
    )
    assert command("run") == (0, "caught\n", "")


def test_the_profiles_of_an_intercept_do_not_stay_in_memory(monkeypatch):
    monkeypatch.setattr(profile_store, "_BYTES_IN_MEMORY", 1)
    values = np.zeros(1024, np.int32)
    with wg.intercept(mode="profile") as launches:
        increment[1, 1024](values)
        tracemalloc.start()
        for _ in range(10):
            increment[1, 1024](values)
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert kept < 10 * 25_000
    assert len({each.profile.cycles for each in launches}) == 1


def test_timed_launches_can_be_pickled_for_another_process():
    with wg.intercept(mode="profile") as launches:
        increment[1, 32](np.zeros(32, np.int32))
    (launch,) = pickle.loads(pickle.dumps(launches))
    assert launch.profile.metrics["global_store_transactions"] == 32 * 4 // 32


def test_a_script_is_stopped_once_enough_are_timed(command):
    status, output, errors = command("profile", "--launch-count", "1", "--kill", "--", "32", "5")
    assert (status, output, "was stopped" in errors) == (0, "", True)


def test_scripts_that_are_compared_each_get_their_own_modules(command, capsys):
    for folder, threads in ("old", 8), ("new", 32):
        Path(folder).mkdir()
        Path(folder, "own_kernels.py").write_text(f"{SCRIPT}THREADS = {threads}\n")
        Path(folder, "main.py").write_text(
            "from own_kernels import *\nfilled(THREADS)\nprint(THREADS)"
        )
    assert run_command(["compare", "old/main.py", "new/main.py", "--json", "both.json"]) == 0
    assert capsys.readouterr().err.split()[-2:] == ["8", "32"]
