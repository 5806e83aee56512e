"""From files to an executable, and what is refused on the way."""

import os
import shutil
from importlib import metadata
from pathlib import Path
from textwrap import dedent

import pytest

from warpglass.frontends.executables import toolkit
from warpglass.frontends.executables.ptx_linking import linked_ptx

SPLIT = "split/main.cpp split/first.cu split/second.cu"


@pytest.fixture
def write(warpglass, monkeypatch, tmp_path):
    """Makes a file in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
        os.utime(name, (0, 0))  # so that only its content can show a change

    return write


@pytest.mark.exhaustive
def test_old_code_in_several_files_keeps_their_names_apart(warpglass):
    assert warpglass(f"run {SPLIT}")[:2] == (0, "11 22\n")


@pytest.mark.exhaustive
def test_relocatable_code_calls_across_files(warpglass):
    options = "'-rdc=true -arch sm_35 -o app -lcudart'"  # as a Makefile has them
    assert warpglass(f"run {SPLIT} -DLINKED --build-options {options}")[:2] == (0, "2011 22\n")


def test_a_changed_header_is_seen_in_a_file_saved_on_windows(warpglass, write):
    source = (
        b'\xef\xbb\xbf// caf\xe9\r\n#include "my status.h"\r\nint main() { return STATUS; }\r\n'
    )
    write("my work/app é.cpp", source)
    for status in 3, 4:
        write("my work/my status.h", f"#define STATUS {status}")
        assert warpglass("run 'my work/app é.cpp'").status == status


def test_a_new_header_is_seen_to_hide_the_one_that_was_read(warpglass, write):
    write("app.cpp", '#include "status.h"\nint main() { return STATUS; }')
    for header, status in ("far/status.h", 3), ("status.h", 4):
        write(header, f"#define STATUS {status}")
        assert warpglass("run app.cpp -I far").status == status


def test_a_macro_may_hold_commas_quotes_and_blanks(warpglass, write):
    write("a,b/say.h", "#include <stdio.h>")
    write("app.cpp", '#include "say.h"\nint main() { printf(WORDS); }')
    assert warpglass("""run app.cpp -I a,b '-DWORDS="%d; \\n", 7'""")[:2] == (0, "7; \n")


def test_a_call_that_is_lacking_is_named_when_it_is_made(warpglass, write):
    write(
        "app.cpp",
        """#include <cuda_runtime_api.h>
        #include <stdio.h>
        void never_called() { cudaDestroyExternalMemory(0); }
        int main() { puts("started"); cudaArrayGetPlane(0, 0, 0); puts("went on"); }""",
    )
    status, out, err, _ = warpglass("run app.cpp --build-options=-lcublas")
    assert (status, out) == (2, "started\n")
    assert "app.cpp:4: cudaArrayGetPlane is not supported" in err
    assert "does not have sparse, planar or external arrays" in err


@pytest.mark.parametrize(
    ("name", "text", "words", "message"),
    [
        (
            "a.cpp",
            "#include <hip/hip_ext.h>\nint main() {}",
            "",
            "a.cpp:1: ROCm's hip/hip_ext.h is not",
        ),
        ("a.cpp", "#include <cufft_absent.h>\nint main() {}", "", "does not have cuFFT"),
        ("a.cpp", "int main() { oops; }", "", "a.cpp:1:14: error"),
        ("a.cpp", "int f(); int main() { f(); }", "", "undefined reference to `f()'"),
        ("a.c", "int cufftPlan(); int main() { cufftPlan(); }", "", "cuFFT: cufftPlan"),
        ("a.cpp", "int main() {}", "1024", "own arguments go after --"),
        ("a.cpp", "int main() {}", "b.cpp", "Cannot read b.cpp"),
        ("a.cpp", "int main() {}", "--block 32", "--block is for one kernel"),
        ("a.cpp", "int main() {}", "'-DX=`id`'", "it would expand the `"),
        ("$HOME.cpp", "int main() {}", "", "for the '$' in it"),
    ],
)
def test_bad_input_is_explained(warpglass, write, name, text, words, message):
    write(name, text)
    status, _, err, _ = warpglass(f"run {name} {words}")
    assert status == 2
    assert message in err


@pytest.mark.exhaustive
def test_without_a_system_nvcc_the_packaged_one_builds(warpglass, monkeypatch):
    try:
        version = metadata.version("nvidia-cuda-nvcc")
    except metadata.PackageNotFoundError:
        pytest.skip("needs the extra `programs`")
    find = toolkit.find_nvcc
    monkeypatch.setattr(toolkit, "find_nvcc", lambda path=None: path and find(path))
    compiler = warpglass("profile calls.cu -- launches").data["costliest"]["origin"]["compiler"]
    assert compiler == "nvcc " + version.rpartition(".")[0]


@pytest.mark.parametrize(("tool", "remedy"), [("nvcc", ".[programs]"), ("g++", "Install g++")])
def test_a_missing_compiler_is_named(warpglass, monkeypatch, tool, remedy):
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **k: which(name, **k) if Path(name).name != tool else None
    )
    status, _, err, _ = warpglass("run calls.cu")
    assert status == 2
    assert remedy in err


def test_an_instruction_of_hopper_alone_needs_no_flag(warpglass, write):
    write(
        "hopper.cu",
        """__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }
        int main() { fence<<<1, 128>>>(); cudaDeviceSynchronize(); }""",
    )
    status, _, errors, _ = warpglass("run hopper.cu --device h100")
    assert status == 0, errors


def test_a_build_that_asks_for_the_devices_specific_target_gets_it(warpglass, write):
    write(
        "specific.cu",
        """#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
        #error plain
        #endif
        __global__ void k() {}""",
    )
    status, _, errors, _ = warpglass("run --device h100 -- nvcc -arch=sm_90a -c specific.cu")
    assert status == 0, errors


def test_linking_renames_a_private_function_but_not_the_opcode_of_its_name():
    def unit(suffix):
        return dedent(f"""
            .func sqrt{suffix}(.param .b64 x)
            {{
                sqrt.rn.f64 %fd1, %fd1;
                @%p1 ret;
            }}
            .func ret{suffix}()
            {{
                mov.u64 %rd1, ret{suffix};
                call.uni
                sqrt{suffix},
                (param0);
                ret;
            }}""")

    assert linked_ptx([unit(""), unit("")]) == f"{unit('$0')}\n{unit('$1')}"
