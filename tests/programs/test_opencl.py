"""OpenCL's hosts, in C and with PyOpenCL, through the system's loader."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from opencl_kernels import NEEDS_LIBCLC
from stored_formats import SAMPLES

from warpglass.devices import load_device
from warpglass.hosts.commands.scripts import as_command
from warpglass.hosts.opencl.allocating import variable_in
from warpglass.hosts.settings import Settings

pytestmark = [
    NEEDS_LIBCLC,
    pytest.mark.skipif(not Path("/usr/include/CL/cl.h").exists(), reason="needs OpenCL's headers"),
]

SOURCES = Path(__file__).parent / "sources" / "opencl"
MODES = "run", "check", "profile"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opencl")
    for name in "host", "refusals", "mistakes", "registers":
        command = ["gcc", "-g", "-w", SOURCES / f"{name}.c", "-lOpenCL", "-o", folder / name]
        subprocess.run(command, check=True)
    return folder


@pytest.fixture
def script(monkeypatch, tmp_path):
    pytest.importorskip("pyopencl")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PYOPENCL_NO_CACHE", "1")
    return "opencl/script.py"


@pytest.mark.parametrize("mode", MODES)
def test_a_host_in_c(warpglass, built, mode):
    outcome = warpglass(f"{mode} --device mali-g76 --timeout 300 -- {built}/host")
    assert outcome.status == 0, outcome.err
    assert outcome.data["findings"] == []
    described, nanoseconds, *_ = outcome.out.splitlines()
    assert described == "Arm Mali-G76 MP10 (Kirin 980): 10 384 8 32768 0"
    assert ("predicts nothing" in outcome.err) == (mode != "profile")
    if mode == "profile":
        add = next(each for each in outcome.data["kernels"] if each["name"] == "add")
        mali = load_device("mali-g76")
        fixed = 1e3 * mali["chip.launch_cycles"] / mali["chip.clock_mhz"]
        assert int(nanoseconds) == pytest.approx(add["seconds"] * 1e9 - fixed, abs=1)


@pytest.mark.parametrize("mode", MODES)
def test_a_host_in_python(warpglass, script, mode):
    outcome = warpglass(f"{mode} --device mali-g76 {script}")
    assert (outcome.status, outcome.out.splitlines()[0]) == (0, "right"), outcome.err
    assert not re.search(r"cuda|-cl-ext|A script's launches", outcome.out)
    assert outcome.data["findings"] == []


def test_a_kernel_in_a_string_has_the_lines_of_its_script(warpglass, script):
    outcome = warpglass(f"check --device mali-g76 {script} -- overrun")
    assert outcome.found[0] == ("out-of-bounds", "the sum")
    assert "sums" in outcome.message("the sum")


def test_a_device_without_images_says_so(warpglass, script):
    outcome = warpglass("run --device mi300x opencl/no_images.py")
    assert outcome.out.split() == ["-59", "-59"], outcome.err  # CL_INVALID_OPERATION


def test_a_stored_binary_builds(warpglass, script):
    outcome = warpglass(f"run opencl/stored.py -- {SAMPLES}/0.2.0/opencl-program.bin")
    assert outcome.out == "[0 3 6 9]\n", outcome.err


def test_python_leaks_nothing_even_where_its_line_is_unknown(warpglass):
    outcome = warpglass(f"check --device mali-g76 -- {sys.executable} opencl/threaded.py")
    assert (outcome.status, outcome.data["findings"]) == (0, []), outcome.err


def test_bad_calls_give_the_codes_of_the_specification(warpglass, built):
    outcome = warpglass(f"run --device mali-g76 -- {built}/refusals")
    assert outcome.out == "all as specified\n", outcome.err
    assert "Did you mean 'count'?" in outcome.message("misspelt")
    assert outcome.found.count(("out-of-bounds", "the store")) == 1


@pytest.mark.exhaustive
def test_a_group_larger_than_the_kernel_says_it_can_be_is_refused(warpglass, built):
    outcome = warpglass(f"run --device mi210 -- {built}/registers")
    assert outcome.out == "as it says\n", outcome.err
    assert outcome.found == [("bad-launch", "too large")]


def test_check_finds_the_hosts_mistakes(warpglass, built):
    outcome = warpglass(f"check --device mali-g76 -- {built}/mistakes")
    assert outcome.found == [
        ("race", "too early"),
        ("race", "after the change"),
        ("race", "no event"),
        ("read-only", "only for reading"),
        ("race", "still mapped"),
        ("use-after-free", "no longer mapped"),
        ("read-only", "read-only"),
        ("out-of-bounds", "past the part"),
        ("out-of-bounds", "the store"),
        ("bad-copy", "small and never awaited"),
        ("race", "small and never awaited"),
    ]
    assert outcome.leaks == ["never released"]
    assert "cuda" not in outcome.err
    assert outcome.out == "0.25 of 4 bytes\n"  # without doubles, a constant is a float


@pytest.mark.parametrize(
    "line", ["import numpy as np, pyopencl as cl", "import os; from pyopencl.array import dot"]
)
def test_a_script_gets_the_platform_however_it_imports_pyopencl(tmp_path, line):
    (path := tmp_path / "script.py").write_text(f"{line}\r\n")
    assert as_command(Settings((str(path),), (), (), load_device("a100")))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("cl_mem s->x[i] = clCreateSubBuffer(whole, 0, kind, &region, NULL);", "s->x[i]"),
        ("cl::ImageFormat grey(CL_R, CL_FLOAT); cl::Image2D x(context, 0, grey, 4, 4);", "x"),
        ("x = cl.create_image(context, 0, cl.ImageFormat(order, type), size)", "x"),
        ("x, y = cl.Buffer(context, 0, 4), cl.Buffer(context, 0, 8)", ""),
        ("k = clCreateKernel(program, name, NULL); use(clCreateBuffer(c, 0, 4, 0, 0));", ""),
    ],
)
def test_a_buffer_is_named_only_after_its_own_variable(line, name):
    assert variable_in(line) == name


def test_other_programs_do_not_load_its_calls():
    code = "import sys, warpglass.hosts.commands.running; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {each for each in modules if each.startswith("warpglass.hosts.opencl.")}
    assert ours == {"warpglass.hosts.opencl.library", "warpglass.hosts.opencl.table"}
