"""A saved profile beside Nsight Compute's export. The measurements are made up."""

import csv
import io
import json
import re
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from stored_formats import SAMPLES, assert_keeps_members

import warpglass as wg
from warpglass.devices import accuracy
from warpglass.report.trust import trust_notes
from warpglass.report.vocabulary import Vocabulary
from warpglass.results import Location
from warpglass.results.program import KernelSummary, ProgramData, TimedLaunch

CODE = """
namespace {
template <int STEP, bool UP> __global__ void count(int *n) { atomicAdd(n + threadIdx.x, STEP); }
}
__global__ void twice(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
"""
IDENTITY = "ID", "Process ID", "Kernel Name", "Block Size", "Grid Size", "CC"
COUNT = "void <unnamed>::count<(int)4, (bool)1>(int *)"
# The kernel and its blocks; the microseconds that were predicted, and those that were measured
LAUNCHES = [("twice(float *)", 8, 1000, 1250), (COUNT, 1, 6, 2), ("twice(float *)", 8, 1500, 1250)]
REQUESTS = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"


@pytest.fixture(scope="module")
def profiles():
    module = wg.Module(code=CODE, device=wg.device("a100-sxm", {"chip.clock_mhz": "base"}))
    twice = module.get_function("twice").profile(8, 32, [np.zeros(256, "f4")], advice=False)
    count = module.get_function("count<4, true>").profile(1, 32, [np.zeros(32, "i4")], advice=False)
    # A program knows its kernels by their symbols, which have no names of parameters.
    launch = replace(twice._data.launch, signature="twice(float*)")
    return replace(twice._data, launch=launch), count._data


@pytest.fixture
def save(profiles, tmp_path):
    def save(name="app.json", **changes):
        own = [replace(each, **changes) for each in profiles]
        launches = []
        for number, (kernel, _, microseconds, _) in enumerate(LAUNCHES, 1):
            config, metrics = (each := own[kernel == COUNT]).launch, each.metrics
            launch = config.kernel, Location("app.cu", 1), config.grid, config.block
            figures = 1, microseconds * 1e-6, False, metrics, {}, number, int(kernel == COUNT)
            launches.append(TimedLaunch(*launch, *figures))
        program = ProgramData(
            program="app.cu",
            device="a100-sxm",
            status=0,
            findings=[],
            launches=launches,
            transfers={},
            kernels=[KernelSummary(each.launch.kernel, "app.cu", 2, 2, 1, 1, each) for each in own],
        )
        (tmp_path / name).write_bytes(msgspec.json.encode(program))

    save()
    return save


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"quoting": csv.QUOTE_ALL, "lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def identities():
    for number, (kernel, blocks, _, microseconds) in enumerate(LAUNCHES):
        identity = number, 77, kernel, "(32, 1, 1)", f"({blocks}, 1, 1)", "8.0"
        yield identity, microseconds, 16 * (kernel != COUNT)


def details(write="{:,.2f}".format, hertz="1.09", **dialect):
    rows = [(*IDENTITY, "Section Name", "Metric Name", "Metric Unit", "Metric Value", "Rule Name")]
    for identity, microseconds, requests in identities():
        unit, scale = ("usecond", 1) if microseconds > 9 else ("nsecond", 1000)
        rows += [
            (*identity, "Speed Of Light", "SM Frequency", "cycle/nsecond", write(float(hertz))),
            (*identity, "Speed Of Light", "Duration", unit, write(scale * microseconds)),
            (*identity, "Command line profiler metrics", REQUESTS, "request", requests),
            (*identity, "Command line profiler metrics", "dram__bytes_read.sum", "", "n/a"),
            (*identity, "SpeedOfLight", "", "", "", "SOLBottleneck"),
        ]
    return as_csv(rows, **dialect)


def raw():
    rows = [(*IDENTITY, "gpu__time_duration.sum", REQUESTS), (*[""] * 6, "ns", "request")]
    return as_csv(rows + [(*each, f"{1000 * time:,}", count) for each, time, count in identities()])


def graphical():
    names = "ID", "Function Name", "Block Size [block]", "Grid Size"
    rows = [(*names, "gpu__time_duration.sum [ms]", f"{REQUESTS} [request]")]
    for (number, _, kernel, *shapes, _), time, count in identities():
        name = "count" if kernel == COUNT else "twice"
        rows.append((number, name, *(f"  {each[1:-1]}" for each in shapes), time / 1000, count))
    return as_csv(rows)


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


EXPORTS = {
    "details": details().encode(),
    "raw": raw().encode(),
    "graphical": graphical().encode("utf-8-sig"),
    "among-output": f'==PROF== Connected\nsum, "of\n{raw()}PASS, 3\n==PROF== Done\n'.encode(),
    "pandas": re.sub(r'(?m)^"(\d)"', r"\1.0", raw()).encode(),
    "numba": raw().replace("twice(", "cudapy::__main__::twice[abi:v1,abi:cw51](").encode(),
    "powershell": details(lineterminator="\r\n").encode("utf-16"),
    "german": details(german).encode(),
    "spreadsheet": details(german, delimiter=";", quoting=csv.QUOTE_MINIMAL).encode("cp1252"),
}


@pytest.mark.parametrize("form", EXPORTS)
def test_errors_by_kernel_and_class(warpglass, save, form):
    Path("ncu.csv").write_bytes(EXPORTS[form])
    status, out, err = warpglass("validate app.json ncu.csv --json -")
    assert_keeps_members("validate-profiles.json", out)
    found = json.loads(out)
    assert (status, err, found["unmatched"]) == (0, "", [])
    count, twice = found["kernels"]
    assert (count["error"], twice["error"]) == pytest.approx((2, 0))
    assert (count["classes"], count["disagreements"]) == (["atomics", "short"], [])
    assert (twice["classes"], twice["launches"]) == (["regular"], 2)
    assert twice["disagreements"] == [
        {"counter": "global_load_requests", "measured": 16, "predicted": 8}
    ]
    assert found["groups"][0] == {
        "group": "all",
        "kernels": 2,
        "mean_error": pytest.approx(1),
        "median_error": pytest.approx(1),
        "within_20_percent": 0.5,
        "off_by_over_2_times": 0.5,
    }


def test_the_table_names_what_only_one_side_has(warpglass, save):
    Path("ncu.csv").write_text(raw().replace("(int)4", "(int)8"))
    status, out, _ = warpglass("validate ncu.csv app.json --plot plot.svg")
    text = " ".join(out.split())
    assert status == 0
    assert "twice 1.25 ms 1.25 ms +0% 2 launches of <<<8, 32>>>; regular" in text
    assert "global_load_requests 16 8 -50%" in text
    assert "count<4, true> 1 launch of <<<1, 32>>> only simulated" in text
    assert "count<(int)8, (bool)1> 1 launch of <<<1, 32>>> only measured" in text
    assert "Kernel time" in Path("plot.svg").read_text()


def test_an_unfair_comparison_is_warned_of(warpglass, save):
    save(starts_warm=True)
    Path("ncu.csv").write_text(details(hertz="1.41").replace('"8.0"', '"8.6"'))
    err = warpglass("validate app.json ncu.csv").err
    assert all(each in err for each in ("sm_86", "--cold-caches", "chip.clock_mhz=1410"))


def test_what_an_old_programs_profile_lacks_is_warned_of(warpglass):
    stored = json.loads((SAMPLES / "0.1.0/saved-program.json").read_text())
    stored["launches"].reverse()
    Path("app.json").write_text(json.dumps(stored))
    Path("ncu.csv").write_text(
        as_csv([(*IDENTITY, "gpu__time_duration.sum"), (*[""] * 6, "ns")])
        + as_csv([(0, 77, "scattered(float *, int)", "(256, 1, 1)", "(1, 1, 1)", "8.0", 3000)])
    )
    err = " ".join(warpglass("validate app.json ncu.csv").err.split())
    assert "no report on the kernels of 3 of its timed launches" in err
    assert "may have warm caches" in err


def flopbench(*rows):
    header = "source model_type device kernel_symbol block_size grid_size exe_args xtime_ns"
    rows = [(name, "cuda", card, symbol, "(32, 1, 1)", "(8, 1, 1)", "NaN", f"{time}.0")
            for name, card, symbol, time in rows]  # fmt: skip
    Path("table.csv").write_text(as_csv([header.split(), *rows], quoting=csv.QUOTE_MINIMAL))


def test_flopbench_has_first_launches_by_program_card_and_overload(warpglass, save):
    flopbench(
        ("one-cuda", "H100", "_Z5twicePf", 1),
        ("one-cuda", "A100", "_Z5twicePd", 2),
        ("one-cuda", "A100", "_Z5twicePf", 800_000),
        ("two-cuda", "A100", "_Z5twicePf", 3),
    )
    assert "one-cuda, two-cuda" in warpglass("validate app.json table.csv").err
    save("one-cuda.json")
    (kernel,) = json.loads(warpglass("validate one-cuda.json table.csv --json -").out)["kernels"]
    assert (kernel["program"], kernel["error"]) == ("one-cuda", pytest.approx(0.25))


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("a,b\n1,2", "app.json ncu.csv", "holds no launch with a duration"),
        (raw().replace('"ns"', '""'), "app.json ncu.csv", "a duration and its unit"),
        (raw().replace("(32,", "(64,"), "app.json ncu.csv", "No timed launch has the kernel"),
        (raw(), "app.json app.json ncu.csv", "give one profile"),
        (raw(), "app.json app.json", "one table"),
        (raw(), "ncu.csv", "Give the saved profile"),
        (raw(), "app.json", "give Nsight Compute's CSV"),
        (raw(), "app.json absent.csv", "Cannot read absent.csv"),
        (raw(), "app.json ncu.csv --device t4", "compared as they are"),
        (raw(), "app.json ncu.csv --json app.json", "names that file twice"),
    ],
    ids=lambda each: each[:30],
)
def test_what_cannot_be_compared(warpglass, save, content, line, message):
    Path("ncu.csv").write_text(content)
    status, _, err = warpglass(f"validate {line}")
    assert status == 2
    assert message in " ".join(err.split())


def test_notes_on_trust_come_from_what_validate_wrote(warpglass, save, profiles, monkeypatch):
    Path("ncu.csv").write_text(raw())
    assert warpglass("validate app.json ncu.csv --accuracy errors.json").status == 0
    written = accuracy.decode_accuracies(Path("errors.json").read_bytes())
    monkeypatch.setattr(accuracy, "_shipped", lambda: written)
    monkeypatch.setattr(accuracy, "_FEWEST_OF_A_CLASS", 1)

    def note(profile, general, **origin):
        keys = profile.origin.device_keys | {"validation": general}
        changed = replace(profile, origin=replace(profile.origin, device_keys=keys, **origin))
        return dict(trust_notes(changed, Vocabulary(keys)))["Validation"]

    own, related = (accuracy.statement(name, "ampere") for name in ("a100-sxm", "a100"))
    assert own.startswith("Of 2 kernels measured on this card, half are predicted within 1%")
    assert "with atomics measured on a100-sxm, a card of this family" in note(profiles[1], related)
    assert note(profiles[1], "What an older version said.") == "What an older version said."
    assert note(profiles[0], own, overridden_keys=("chip.cores",)).endswith("without the changes.")
    textured = replace(profiles[0], metrics=profiles[0].metrics | {"texture_requests": 1})
    assert "Hardly any use tensor cores or textures" in note(textured, own)
    assert accuracy.statement("t4", "turing") is accuracy.statement("a100", None) is None
