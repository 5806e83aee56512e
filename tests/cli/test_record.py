"""The recorder, with a stand-in for CuPy that Warpglass itself backs, and one for Nsight Compute."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from instructions import hardware
from instructions.harness import execute

import warpglass as wg
from warpglass.validation import nsight, real_gpu, record
from warpglass.validation.recorded_workloads import checked_workloads
from warpglass.validation.suites import caches

RECORDS = Path(__file__).parent.parent / "records"
SAMPLE = Path(__file__).with_name("record-format-1.json")
NCU = f"""#!{sys.executable}
print("==PROF== Connected")
print('"ID",' + ",".join('"%s"' % name for name in {list(nsight.COUNTERS.values())}))
print('""' + ',"unit"' * {len(nsight.COUNTERS)})
print('"0"' + ',"1,234,567"' * {len(nsight.COUNTERS)})
"""


class RawModule:
    def __init__(self, name_expressions=(), **source):
        self.module = wg.Module(**source)

    def get_function(self, name):
        return self.module.get_function(name)


@pytest.fixture
def cupy(monkeypatch):
    runtime = SimpleNamespace(
        getDeviceProperties=lambda _: {"name": b"Stand-in"}, driverGetVersion=lambda: 1
    )
    event = SimpleNamespace(record=lambda: None, synchronize=lambda: None)
    cuda = SimpleNamespace(runtime=runtime, Event=lambda: event, get_elapsed_time=lambda *_: 0.25)
    fake = SimpleNamespace(
        __version__="0",
        RawModule=RawModule,
        cuda=cuda,
        array=np.array,
        asnumpy=np.array,
        zeros=np.zeros,
    )
    monkeypatch.setitem(sys.modules, "cupy", fake)
    monkeypatch.setattr(real_gpu, "_FLUSHED_BYTES", 1)
    timed = {"stride 8": caches.strided("float", 8, 0, 1024, trips=4)}
    checked = {"reduction modulo": checked_workloads()["reduction modulo"]}
    monkeypatch.setattr(record, "timed_workloads", lambda: timed)
    monkeypatch.setattr(record, "checked_workloads", lambda: checked)
    return fake


def with_ncu(script, folder, monkeypatch):
    (folder / "ncu").write_text(script)
    (folder / "ncu").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_a_record_is_made_and_compared(warpglass, cupy, tmp_path, monkeypatch):
    with_ncu(NCU, tmp_path, monkeypatch)
    assert warpglass("record gpu.json").status == 0
    saved = json.loads((tmp_path / "gpu.json").read_text())
    assert saved["timings"]["stride 8"] == {
        "seconds": 250e-6,
        "counters": dict.fromkeys(nsight.COUNTERS, 1234567),
    }
    outcome = warpglass("validate gpu.json --device a100")
    assert outcome.status == 0 and "differ" not in outcome.err  # it may warn of a newer compiler
    assert "Recorded warp_instructions" in outcome.out

    saved["outputs"]["reduction modulo"] = "other"
    (tmp_path / "gpu.json").write_text(json.dumps(saved))
    assert "reduction modulo differ" in warpglass("validate gpu.json --device a100").err


def test_times_are_kept_if_counters_are_refused(warpglass, cupy, tmp_path, monkeypatch):
    with_ncu("#!/bin/sh\necho ERR_NVGPUCTRPERM; exit 1", tmp_path, monkeypatch)
    outcome = warpglass("record gpu.json")
    assert outcome.status == 2
    assert "ERR_NVGPUCTRPERM" in outcome.err
    assert record.load(tmp_path / "gpu.json").timings["stride 8"].seconds == 250e-6


def test_without_cupy_it_says_what_to_install(warpglass, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    outcome = warpglass("record gpu.json")
    assert outcome.status == 2
    assert "CuPy" in outcome.err


def test_recorded_instructions_become_tests(cupy, tmp_path, monkeypatch):
    def add():
        return execute("add.u32", (32,), (32, 32), [(1, 2)])

    monkeypatch.setenv("WARPGLASS_RECORD", str(tmp_path / "gpu.jsonl"))
    cupy.asnumpy = lambda table: table + 1  # a GPU that disagrees
    assert add() == [3]
    monkeypatch.delenv("WARPGLASS_RECORD")
    monkeypatch.setattr(hardware, "RECORDS", tmp_path)
    with pytest.raises(AssertionError, match="Stand-in"):
        add()


@pytest.mark.parametrize("path", [SAMPLE, *RECORDS.glob("*.json")], ids=lambda path: path.name)
def test_stored_records_open_and_their_outputs_are_ours(path):
    stored = record.load(path)
    assert len(list(record.jobs(stored, "h100"))) == len(stored.timings) > 0
    assert record.differing_outputs(stored, wg.device("h100")) == []
