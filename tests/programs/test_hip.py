"""HIP's whole programs, and the builds that call hipcc."""

import shutil
from pathlib import Path

import pytest

from warpglass.devices import load_device
from warpglass.hosts.hip.conventions import rocms_conventions

DEMO = Path(__file__).parents[2] / "demos" / "wave_sum.hip"
FAULTS = """
__global__ void touch(char *pages) { pages[threadIdx.x << 16]++; }
int main() {
    char *pages;
    hipMallocManaged(&pages, 64 << 16);
    memset(pages, std::string().size(), 64 << 16);  // <string> comes with HIP's header
    touch<<<1, 64>>>(pages);
    return hipFree(pages);
}
"""


@pytest.fixture
def project(tmp_path, monkeypatch, warpglass):
    shutil.copytree(Path(__file__).parent / "projects" / "hip", tmp_path / "hip")
    monkeypatch.chdir(tmp_path / "hip")


def test_a_sum_for_32_lanes_loses_half_of_a_wavefront_in_all_three_modes(warpglass):
    outcomes = [warpglass(f"{mode} --device mi210 {DEMO}") for mode in ("run", "check", "profile")]
    for outcome in outcomes:
        assert (outcome.status, outcome.out) == (0, "64 lanes: the sum of 1024 ones is 512\n")
    _, checked, profiled = outcomes
    [finding] = checked.data["findings"]
    assert (finding["kind"], finding["locations"][0]["line"]) == ("warp-size", 10)
    assert "these shuffles combine 32 lanes, in a wavefront of 64" in checked.err
    assert "sum" in profiled.err


@pytest.mark.exhaustive
def test_the_same_sum_is_right_on_nvidias_platform(warpglass):
    assert warpglass(f"run {DEMO}").out == "32 lanes: the sum of 1024 ones is 1024\n"


@pytest.mark.exhaustive
def test_the_host_calls_and_companion_headers_give_hips_answers(warpglass):
    outcome = warpglass("check --device mi300x hip_tour.hip")
    assert outcome.out.splitlines() == [
        "gfx942 9.4 9, lanes 64 64, shared 65536 65536, doubles 1, nested 0",
        "18 27, 257.5, -2.5, 288, 126",
        "hipErrorOutOfMemory",
    ]
    assert outcome.found == [("failed-call", "too much")]
    headline, *_, last = outcome.message("too much").splitlines()
    assert headline.startswith("hipMalloc ")
    assert last == "  It gives hipErrorOutOfMemory."


def test_what_cuda_has_no_name_for_gives_hips_answers(warpglass):
    outcome = warpglass("check --device mi210 hip_own_names.hip")
    assert outcome.out.splitlines() == [
        "01010101 02030203 04050607",
        "hipSuccess",
        "managed 1, images 1, gfx 9.0, 100 MHz",
        "doubles 1",
        "null 1111",
        "no ROCm-capable device is detected",
    ]
    assert outcome.message("too far").startswith("hipMemsetD32 ")
    assert "which HIP did not allocate" in outcome.message("not ours")
    assert "It works, but" in outcome.message("pinned")


ROCMS_ANSWERS = [
    "0 visible",
    "priorities 1 -1 -1, versions 30 2",
    "hipErrorInvalidValue hipErrorInvalidConfiguration hipErrorLaunchFailure"
    " hipErrorInvalidConfiguration hipSuccess launches",
]
ANSWERS = {
    "mi210": [*ROCMS_ANSWERS, "16384 8192 8192 256 hipSuccess hipErrorInvalidValue textures"],
    "mi300x": [*ROCMS_ANSWERS, "0 0 0 0 hipErrorNotSupported hipErrorNotSupported textures"],
    "a100": [
        "0 visible",
        "priorities 0 -5 -3, versions 80 80",
        "hipErrorInvalidConfiguration hipErrorInvalidConfiguration hipErrorLaunchOutOfResources"
        " hipSuccess launches",
        "131072 16384 2048 32 hipSuccess hipSuccess textures",
    ],
}
"""AMD's are from the sources of ROCm 6.3's CLR and ROCr."""


@pytest.mark.exhaustive(every=3)
@pytest.mark.parametrize("device", ANSWERS)
def test_each_platform_gives_its_own_runtimes_answers(warpglass, device):
    outcome = warpglass(f"run --device {device} hip_conventions.hip")
    assert outcome.out.splitlines() == ANSWERS[device]


@pytest.mark.parametrize(
    ("variables", "gpus"),
    [
        ({}, [0, 1, 2, 3]),
        ({"CUDA": "2"}, [2]),
        ({"HIP": "3,1", "CUDA": "2"}, [3, 1]),
        ({"HIP": "", "CUDA": "2"}, []),
        ({"HIP": "1,1,0,7,2"}, [1, 0]),
        ({"ROCR": "1, 3,1,0"}, [1, 3]),
        ({"ROCR": "3,2", "HIP": "1,2,0"}, [2]),
        ({"ROCR": ""}, []),
    ],
)
def test_rocms_variables_choose_the_gpus(variables, gpus):
    device = load_device("mi210")
    environment = {f"{name}_VISIBLE_DEVICES": value for name, value in variables.items()}
    assert rocms_conventions(device).visible(device, 4, environment.get).gpus == gpus


@pytest.mark.exhaustive
def test_a_program_that_only_gcc_has_built_follows_hips_variable(warpglass, project):
    Path("count.c").write_text(
        "#include <hip/hip_runtime_api.h>\nint main() { int n; hipGetDeviceCount(&n); return n; }"
    )
    script = (
        "gcc -Wl,--as-needed $(hipconfig -C) count.c -lamdhip64"
        " && HIP_VISIBLE_DEVICES=2,0 ./a.out; echo $?"
    )
    assert warpglass(f"run --device mi210 --gpus 3 -- sh -c '{script}'").out == "2\n"


@pytest.mark.exhaustive
def test_advice_on_a_program_names_hips_calls(warpglass, tmp_path):
    (tmp_path / "faults.hip").write_text(FAULTS)
    err = warpglass(f"profile {tmp_path}/faults.hip").err
    assert "Move it beforehand with hipMemPrefetchAsync" in err


@pytest.mark.exhaustive
def test_float16_in_a_kernel_is_refused_by_name(warpglass, tmp_path):
    (tmp_path / "half.hip").write_text(
        "__global__ void k(_Float16 *h) { *h *= *h; }\nint main() {}"
    )
    status, _, err, _ = warpglass(f"run --device mi210 {tmp_path}/half.hip")
    assert status == 2
    assert "_Float16" in err
    assert "is not supported" in err


@pytest.mark.exhaustive
def test_hipcc_makes_a_static_library_and_refuses_a_code_object(warpglass, project):
    script = (
        "hipcc -O3 -O1 -DPAIR=1,2 --emit-static-lib kernel.cpp -o libvote.a"
        " && hipcc main.cpp -L. -lvote && ./a.out && hipcc --genco kernel.cpp"
    )
    _, out, err, _ = warpglass(f"run --device mi210 -- sh -c '{script}'")
    assert "64 voted" in out
    assert "nvcc warning" not in err
    assert "hipcc --genco is not supported" in err


@pytest.mark.exhaustive
def test_a_makefile_builds_for_the_device_and_another_width_is_refused(warpglass, project):
    out = warpglass("run --device mi210 -- make").out
    assert "gfx90a has 64 lanes, and 64 voted\n1700 MHz" in out
    assert "C: gfx90a, 64 lanes, 7, hipSuccess" in out
    assert b"$ORIGIN/lib:$ORIGIN/more" in Path("lanes").read_bytes()
    status, _, err, _ = warpglass("run --device rx6900xt ./lanes")
    assert status == 2
    assert "built for a warpSize of 64, and this device's is 32" in err


@pytest.mark.exhaustive
def test_cmake_takes_hipcc_for_cpp_and_hip_as_a_language(warpglass, project):
    script = "cmake -B build -DCMAKE_CXX_COMPILER=hipcc && cmake --build build && build/lanes"
    status, out, err, _ = warpglass(f"run --device rx7900xtx -- sh -c '{script}'")
    assert status == 0, out + err
    assert "gfx1100 has 32 lanes, and 32 voted" in out
