import json
import re
from collections import Counter
from pathlib import Path

import pytest
from stored_formats import SAMPLES, members

import warpglass as wg
from warpglass.api.profile import read_saved
from warpglass.results.profile_json import program_to_json

LAUNCH = "profile example:saxpy --grid 1 --block 64 64 2 ones:64 ones:64"
WITHOUT_DETAIL = Path(__file__).parent.parent / "api" / "profiles" / "format-1.json"
OLD_PROGRAM = SAMPLES / "0.1.0/saved-program.json"


def test_a_saved_profile_gives_the_same_views_as_the_run(warpglass):
    ran = warpglass(f"{LAUNCH} --json run.json --html ran.html --perfetto ran.trace")
    read = warpglass("report run.json --html 'read é.html' --perfetto 'read é.trace'")
    assert (read.status, read.out) == (0, ran.out)
    for suffix in (".html", ".trace"):
        wg.Profile.load("run.json").save(f"saved{suffix}")
        assert len({Path(name + suffix).read_bytes() for name in ("ran", "read é", "saved")}) == 1


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*/saved-program.json")))
def test_a_program_that_a_release_saved_opens_whole(warpglass, path):
    stored = json.loads(path.read_text())
    outcome = warpglass(f"report '{path}' --require 'cycles>0 and program.copies==2'")
    assert outcome.status == 0
    for number, each in enumerate(stored["launches"], start=1):
        place, time = f"pipeline.cu:{each['location']['line']}", f"{each['seconds'] * 1e6:.3g} us"
        assert re.search(rf"^{number} +{each['kernel']} +{place} .* {time}", outcome.out, re.M)
    assert re.search(r"copy to the device +1 +4 B.*\ncopy to the host +1 +4 B", outcome.out)
    assert f"{stored['costliest']['cycles']:,} cycles" in outcome.out
    assert stored["costliest"]["advice"][0]["message"] in outcome.out
    with pytest.raises(wg.Error, match="a whole program"):
        wg.Profile.load(path)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*/saved-program.json")))
def test_reading_a_saved_program_drops_no_member(path):
    written = json.loads(program_to_json(read_saved(path)))
    assert members(json.loads(path.read_text())) <= members(written)


def test_an_old_programs_trace_is_that_of_its_one_recorded_launch(warpglass):
    Path("one.json").write_text(json.dumps(json.loads(OLD_PROGRAM.read_text())["costliest"]))
    assert warpglass(f"report '{OLD_PROGRAM}' --perfetto whole.trace").status == 0
    assert warpglass("report one.json --perfetto one.trace").status == 0
    assert Path("whole.trace").read_bytes() == Path("one.trace").read_bytes()


def test_only_an_old_programs_first_launch_is_known_to_start_cold(warpglass):
    assert "which start cold" in " ".join(warpglass(f"report '{OLD_PROGRAM}'").out.split())
    stored = json.loads(OLD_PROGRAM.read_text())
    stored["launches"].reverse()
    Path("later.json").write_text(json.dumps(stored))
    assert "L2 may start as earlier" in " ".join(warpglass("report later.json").out.split())


def test_the_trace_nests_states_in_warps_and_sums_to_the_stalls(warpglass):
    warpglass(f"{LAUNCH} --json run.json --perfetto run.trace")
    events = json.loads(Path("run.trace").read_text())["traceEvents"]
    named = {(each["pid"], each["tid"]) for each in events if each["name"] == "thread_name"}
    cycles, warps = Counter(), {}
    for each in (each for each in events if each["ph"] == "X"):
        thread, start, end = (each["pid"], each["tid"]), each["ts"], each["ts"] + each["dur"]
        if each["cat"] == "warp":
            warps[thread] = start, end
        else:
            assert warps[thread][0] <= start < end <= warps[thread][1]
            assert "saxpy.cu:" in each["args"]["line"]
            cycles[each["name"]] += each["dur"]
    assert set(warps) == named and len(named) == 2
    assert cycles == +Counter(wg.Profile.load("run.json").stalls)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report none.json", "Cannot read none.json"),
        ("report old.json --html old.json", "names that file twice"),
        ("report old.json --html a --perfetto ./a", "names that file twice"),
        ("report old.json --perfetto old.trace", "has no timeline"),
        (f"{LAUNCH} --html -", "the name of a file"),
        ("profile none.cu --grid 1 --html none/run.html", "there is no folder none"),
    ],
)
def test_bad_requests_are_refused_and_lose_nothing(warpglass, line, message):
    Path("old.json").write_bytes(WITHOUT_DETAIL.read_bytes())
    outcome = warpglass(line)
    assert (outcome.status, message in outcome.err) == (2, True)
    assert [path.read_bytes() for path in Path().iterdir()] == [WITHOUT_DETAIL.read_bytes()]


@pytest.mark.parametrize("column", ["cycles", "states", "instructions"])
def test_a_damaged_timeline_is_refused(warpglass, column):
    data = json.loads(warpglass(f"{LAUNCH} --json -").out)
    data["detail"]["timeline"]["tracks"][0][column][0] = -1 if column == "cycles" else 9999
    Path("run.json").write_text(json.dumps(data))
    outcome = warpglass("report run.json --html run.html")
    assert (outcome.status, "not a Warpglass profile" in outcome.err) == (2, True)
