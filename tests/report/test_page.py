"""The HTML report, in a browser."""

import io
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest
from browsing import edited
from PIL import Image
from sightseeing import branching, strided

import warpglass as wg

AWKWARD = '</script></title><b id="bold">&amp; <!-- \' é'


def test_advice_leads_to_a_line_that_opens_to_instructions_and_pictures(show, tmp_path):
    def advise(data):
        location = {"file": data["lines"][0]["file"], "line": 3}
        words = {"message": "Scattered.", "evidence": "32 sectors.", "remedy": "Swap x and y."}
        data["advice"] = [{"kind": "uncoalesced", "location": location, "gain": 0.4, **words}]

    profile = edited(strided(32), tmp_path / "run.json", advise)
    page = show(profile)
    assert f"{profile.cycles:,} cycles" in page.inner_text(".verdict")
    assert re.search(r"40%.*Scattered.*32 sectors.*Swap", page.inner_text("#advice"), re.S)
    load = page.locator("#source tr", has_text="ld.global")
    assert not load.is_visible()
    page.click("#advice a")
    assert "in[threadIdx.x * stride]" in page.inner_text(".line[open] summary")
    assert page.inner_text(".line[open] .wasteful") == "global load: 32 transactions (ideal 4)"
    load.get_by_role("button").click()
    assert page.locator("#source .fetched").count() == 32
    load.get_by_role("button").click()
    assert page.locator("#source .footprint").count() == 0


@pytest.mark.parametrize(("device", "passes", "banks"), [("a100", 4, 8), ("g80", 8, 4)])
def test_pictures_put_lanes_on_lines_and_banks(show, device, passes, banks):
    page = show(strided(4, device=device))
    lines = 512 // wg.device(device)["load_store.line_bytes"]
    page.click("#accesses button:has-text('global load')")
    assert page.locator("#accesses .picture-row").count() == lines
    assert page.locator("#accesses .fetched").count() == 512 // 32
    page.click("#accesses button:has-text('shared store')")
    assert page.locator("#accesses .picture-row").count() == passes
    columns = page.eval_on_selector_all("#accesses .lane", "all => all.map(e => e.x.baseVal.value)")
    assert (len(columns), len(set(columns))) == (32, banks)


def test_all_64_lanes_and_the_bundles_of_a_vliw_core(show):
    page = show(branching(threads=64, device="hd6970"))
    row = page.locator("#lanes tr", has_text="fma.").first
    lanes = row.locator("i").evaluate_all("all => all.map(lane => lane.className)")
    assert [lane == "working" for lane in lanes] == [lane % 4 == 3 for lane in range(64)]
    sine = page.locator("#bundles tr", has_text="sin.").first
    assert sine.locator(".slot").count() == 4
    assert sine.locator(".filled", has_text="sin.").count() == 3  # Cayman has no t slot
    assert {"fetch clause", "arithmetic clause"} <= set(page.locator(".clause b").all_inner_texts())


def test_the_roofline_of_saxpy(show):
    n = 1 << 16
    code = "__global__ void k(float a, float *x, float *y) { int i = blockIdx.x * 256 + threadIdx.x; y[i] += a * x[i]; }"
    arrays = np.ones(n, np.float32), np.ones(n, np.float32)
    page = show(wg.Module(code=code).get_function("k").profile(n // 256, 256, (2, *arrays)))
    roofline = page.text_content("#limits figure")
    assert "0.25 FLOPs per byte" in roofline  # the stores stay in L2
    assert "FP32: 19,492" in roofline and "DRAM: 1,555 GB/s" in roofline  # NVIDIA's data sheet
    assert page.locator("#occupancy circle").count() == 3


def contrast(*colours):
    """As WCAG 2 defines it."""
    channels = np.array([re.findall(r"\d+", colour)[:3] for colour in colours], float) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    luminances = linear @ (0.2126, 0.7152, 0.0722) + 0.05
    return luminances.max() / luminances.min()


def test_it_is_legible_in_light_and_dark_and_fits_a_phone(show):
    page, backgrounds = show(strided(32)), set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        card = page.eval_on_selector("section", "e => getComputedStyle(e).backgroundColor")
        backgrounds.add(card)
        for text in ("h2", ".note", "#source .wasteful", "section a"):
            assert (
                contrast(page.eval_on_selector(text, "e => getComputedStyle(e).color"), card) > 4.5
            )
    assert len(backgrounds) == 2
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.eval_on_selector(".listing", "e => e.scrollWidth == e.clientWidth")


def test_a_kernel_without_advice_is_told_why_once(show, tmp_path):
    profile = edited(strided(1), tmp_path / "run.json", lambda data: data.update(advice=[]))
    (reason,) = show(profile).locator("#advice p").all_inner_texts()
    assert " ".join(str(profile).split()).count(reason) == 1


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_hues_of_states_stay_apart_in_chromiums_colour_blindness(show, scheme):
    page = show(strided(1))
    page.emulate_media(color_scheme=scheme)
    states = "selected not_selected long_scoreboard lg_throttle short_scoreboard wait".split()
    states += ["barrier", "gmma"]
    swatches = "".join(f'<div class="state is-{each}" style="height:1px"></div>' for each in states)
    page.evaluate("html => document.body.innerHTML = html", swatches)
    tools = page.context.new_cdp_session(page)
    for kind in ("protanopia", "deuteranopia", "tritanopia"):
        tools.send("Emulation.setEmulatedVisionDeficiency", {"type": kind})
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": 1, "height": len(states)})
        seen = dict(zip(states, np.array(Image.open(io.BytesIO(shot)), float)[:, 0], strict=True))
        for one, other in itertools.combinations(states, 2):
            assert np.linalg.norm(seen[one] - seen[other]) > 40, (kind, one, other)


def test_text_stays_text_in_a_file_and_in_a_notebook(show, tmp_path):
    def rename(data):
        data["launch"]["kernel"] = data["origin"]["device_keys"]["words.warp"] = AWKWARD
        for each in data["detail"]["instructions"]:
            each["text"] = AWKWARD

    code = f"__global__ void k(int *out) {{ out[threadIdx.x] = 1; }} // {AWKWARD}"
    profile = wg.Module(code=code).get_function("k").profile(1, 32, (np.zeros(32, np.int32),))
    profile = edited(profile, tmp_path / "run.json", rename)
    notebook = show(f"<meta charset=utf-8><h1>Notebook</h1>{profile._repr_html_()}")
    assert notebook.locator("h1").all_inner_texts() == ["Notebook"]
    for page in (show(profile), notebook.frame_locator("iframe")):
        assert page.locator("h1").inner_text() == f"{AWKWARD} on a100"
        assert page.locator("#accesses .quote code").all_inner_texts() == [code, AWKWARD]
        page.locator("#accesses a").click()
        assert code in page.locator(".line[open] summary").inner_text()
        assert page.locator("#bold").count() == 0


def test_a_huge_kernel_fits_in_5_mb_and_keeps_its_costliest_line(tmp_path):
    count = 4000

    def inflate(data):
        (file,), instructions = data["sources"], data["detail"]["instructions"]
        quiet = data["lines"][0] | {"stalls": {}, "caused_stalls": {}}
        access = next(each for each in instructions if each.get("footprints"))
        data["sources"][file] += f"\n{'<&>' * 100}" * count
        data["lines"] += [quiet | {"line": 8 + number} for number in range(count)]
        instructions += [
            access | {"line": len(data["lines"]) - 1 - number, "spent": 0, "caused": 0}
            for number in range(count)
        ]

    profile = edited(strided(32), tmp_path / "run.json", inflate)
    profile.save(tmp_path / "run.html")
    page = (tmp_path / "run.html").read_bytes()
    assert len(page) <= 5_000_000
    assert b"global load: 32 transactions (ideal 4)" in page
    assert b"To keep this file small" in page


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.parent.glob("api/profiles/*.json")))
def test_each_stored_format_makes_a_page(show, path):
    stored, page = json.loads(path.read_text()), show(wg.Profile.load(path))
    assert stored["launch"]["kernel"] in page.inner_text("h1")
    assert page.locator("canvas").count() == bool(stored.get("detail"))
