"""Files, options and errors; the command; the conformance command."""

import importlib
import shlex
from pathlib import Path

import numpy as np
import pytest
from checking import ints
from kernels import DEBUG_OR_NOT
from opencl_kernels import NEEDS_LIBCLC, opencl

import warpglass as wg
from warpglass.cli.app import run_command
from warpglass.frontends import Source, clang, compile_module, libclc

pytestmark = NEEDS_LIBCLC

STORE = "kernel void k(global int *out) { *out = VALUE; }"
SCALE = """kernel void scale(global float2 *v, float2 by, local float2 *room) {
    int t = get_local_id(0);
    room[t] = by;
    v[get_global_id(0)] *= room[t] + EXTRA;
}"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(kernel):
    out = ints(1)
    kernel(1, 1, (out,))
    return out[0]


def test_a_file_as_people_save_it_and_an_edit_to_its_header():
    folder = Path("mes noyaux")
    folder.mkdir()
    text = f'// caf\xe9\r\n#include "value.h"\r\n{STORE}\r\n'
    (folder / "été.cl").write_bytes(b"\xef\xbb\xbf" + text.encode("latin-1"))
    for value in 12, 34:
        (folder / "value.h").write_text(f"#define VALUE {value}")
        kernel = wg.Module(path=folder / "été.cl").get_function("k")
        assert stored(kernel) == value
    with pytest.raises(wg.KernelFault) as fault:
        kernel(1, 1, (ints(0),))
    assert (fault.value.file, fault.value.line) == (str(folder / "été.cl"), 3)


@DEBUG_OR_NOT
def test_inline_functions_and_a_kernel_that_calls_another(options):
    code = """inline int twice(int x) { return 2 * x; }
    __kernel void inner(global int *out) { *out = twice(21); }
    kernel void k(global int *out) { inner(out); }"""
    assert stored(opencl(code, options=options)) == 42


def test_an_inline_function_has_code_only_if_it_needs_it():
    unused = f"inline float rare(float x) {{ return tgamma(x); }}\n{STORE}"
    source = Source(unused, "k.cl", "opencl", ("-DVALUE=1",), Path())
    assert "rare" not in compile_module(source, 80).ptx
    kept = f"inline __attribute__((noinline)) int own(int x) {{ return x + 1; }}\n{STORE}"
    assert stored(opencl(kept, options="-DVALUE=own(*out+6)")) == 7
    assert stored(opencl(f"inline {STORE}", options="-DVALUE=5")) == 5


def test_options_as_one_string_and_the_predefined_macros():
    code = f"#if defined __CUDA_ARCH__ || !defined __FAST_RELAXED_MATH__\n#error\n#endif\n{STORE}"
    options = '-D "VALUE=__OPENCL_VERSION__ + 3" -cl-fast-relaxed-math -cl-std=CL1.1'
    assert stored(opencl(code, options=options)) == 123


def test_fusing_can_be_turned_off():
    code = "kernel void k(global float *v) { v[0] = v[0] * v[0] - v[1]; }"
    for options, expected in ((), 2.0**-26), (["--fmad=false"], 0):
        values = np.float32([1 + 2**-13, 1 + 2**-12])
        opencl(code, options=options)(1, 1, (values,))
        assert values[0] == expected


@pytest.mark.parametrize(
    ("code", "options", "error", "words"),
    [
        ("\nkernel void k() { x = 1; }", (), wg.CompileError, r"kernel\.cl:2:\d+: error.*'x'"),
        ("kernel void kk() {}", (), wg.CompileError, "Did you mean 'kk'"),
        ("void f(void);\nkernel void k() { f(); }", (), wg.UnsupportedError, r"cl:2: f is called"),
        ("", "-cl-std=CL2.0", wg.UnsupportedError, "CL2.0 is not supported"),
        ("", "-cl-mad-enabel", wg.CompileError, "Did you mean '-cl-mad-enable'"),
        ("", '-D "A', wg.CompileError, "cannot be read"),
    ],
)
def test_what_is_wrong_is_named(code, options, error, words):
    with pytest.raises(error, match=words):
        opencl(code, options=options)


def test_warnings_are_shown():
    code = f"#warning mind\n#define VALUE 5\n{STORE}\n"
    with pytest.warns(wg.CompileWarning, match=r"kernel\.cl:1:\d+: warning: mind"):
        assert stored(opencl(code)) == 5


def test_a_missing_tool_is_named_with_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(libclc, "_FILE", "absent.bc")
    with pytest.raises(wg.CompileError, match=r"no libclc that clang.*apt-get install"):
        opencl(STORE)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(clang, "_HOMEBREW", ())
    with pytest.raises(wg.CompileError, match=r"PATH lacks a clang.*apt-get install"):
        opencl(STORE)


def test_a_clang_without_the_back_end_is_passed_over(monkeypatch, tmp_path):
    real = libclc.find_libclc().clang.path
    (tmp_path / "clang").write_text("#!/bin/sh\necho 19.0.0 aarch64 x86\n")
    (tmp_path / "clang").chmod(0o755)
    (tmp_path / "clang-99").symlink_to(real)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(clang, "_HOMEBREW", ())
    assert [each.path for each in clang.installed()] == [real]


@pytest.mark.parametrize(
    ("shape", "status", "words"),
    [
        ("--global 4 --local 2", 0, "v = [ 3. -2.  3. -2.  3. -2.  3. -2.]"),
        ("--global 2 --local 2 --global-offset 1", 0, "v = [ 1.  1.  3. -2.  3. -2.  1.  1.]"),
        ("--grid 1 --block 1", 0, "v = [ 3. -2.  1."),
        ("--global 2", 0, "a work-group is 2"),
        ("--global 5 --local 2", 2, "no multiple"),
        ("--global 4 --local 0", 2, "no multiple"),
        ("--global 4x1 --local 2", 2, "2 dimensions"),
        ("--global 4 --grid 2", 2, "either --grid"),
        ("--local 2", 2, "--global and"),
    ],
)
def test_the_command(shape, status, words, capsys):
    Path("scale.cl").write_text(SCALE)
    line = (
        f"run scale.cl {shape} --build-options '-D EXTRA=1 -w' ones:8 2,-3 local:float:4 --print v"
    )
    assert run_command(shlex.split(line)) == status
    assert words in "".join(capsys.readouterr())


@pytest.mark.parametrize(("command", "status", "words"), [("check", 1, "scale.cl:3: error"), ("profile", 0, "room[t] + EXTRA")])  # fmt: skip
def test_reports_name_the_lines(command, status, words, capsys):
    Path("scale.cl").write_text(SCALE)
    room = "local:8" if command == "check" else "local:16"
    line = f"{command} scale.cl --global 4 --local 2 -DEXTRA=1 ones:8 2,3 {room} --device hd7970"
    assert run_command(line.split()) == status
    assert words in capsys.readouterr().out


def test_the_conformance_command_tells_right_from_wrong(monkeypatch, capsys):
    cases = {
        "right": "float2[2] 1.5 2 \\ # continued\n 0x1.8p1 4",
        "near": "float[4] 1.5 2 3 4.0000005 tolerance 1 ulp",
        "far": "float[4] 1.5 2 3 4.000001 tolerance 1 ulp",
        "unwritten": "float[5] 1.5 2 3 4 0",
        "short": "float[3] 1.5 2 3",
    }
    for name, expected in cases.items():
        Path(f"{name}.cl").write_text(f"""/*!
            [config]
            kernel_name: k
            global_size: 4 0 0
            [test]
            arg_in: 1 buffer int[4] repeat 3 4 6 010
            arg_out: 0 buffer {expected}
            !*/
            kernel void k(global float *y, global int *x) {{ int i = get_global_id(0); y[i] = x[i] / 2.f; }}""")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "conformance")
    piglit = importlib.import_module("piglit")
    assert (piglit.main([".", "--at-least", "2"]), piglit.main(["."])) == (0, 1)
    *lines, total = capsys.readouterr().out.splitlines()[:4]
    assert [line.split()[:2] for line in lines] == [
        ["fail", "far.cl:"],
        ["overrun", "short.cl:"],
        ["fail", "unwritten.cl:"],
    ]
    assert total == "2 of 5 files pass, and 1 more would with slack."
