"""The page of a whole program, in a browser. The programs are made up, so their times are known."""

import html
import re

import numpy as np
import pytest
from browsing import address, cycles_shown, is_in_window, label_faults, press, slide, tab_to
from msgspec.structs import replace
from sightseeing import branching, strided
from stored_formats import SAMPLES

from warpglass import report
from warpglass.api.profile import read_saved
from warpglass.results import Location
from warpglass.results.breakdown import Use, breakdown
from warpglass.results.profile_json import profile_from_json, program_to_json
from warpglass.results.program import (
    Activity,
    KernelSummary,
    ProgramData,
    Span,
    TimedLaunch,
    Timeline,
)
from warpglass.support.errors import Error

AWKWARD = '</script><b id="bold">é'
PLACE = Location("app.cu", 7)


def span(activity, start_us, end_us, **more):
    return Span(activity, start_us / 1e6, end_us / 1e6, location=PLACE, **more)


def program(spans, length_us, profiles):
    kernels = [KernelSummary(name, "", 1, 1, 1e-5, 1, data) for name, data in profiles.items()]
    shapes = (1, 1, 1), (32, 1, 1)
    launches = [
        TimedLaunch(each.name, PLACE, *shapes, 1, 1e-5, False, {}, {}, index + 1, index)
        for index, each in enumerate(kernels)
    ]
    timeline = Timeline(length_us / 1e6, spans)
    about = {"program": AWKWARD, "device": "a100", "status": 0, "findings": [], "transfers": {}}
    return ProgramData(**about, launches=launches, kernels=kernels, timeline=timeline)


@pytest.fixture(scope="module")
def pipeline():
    """A second of host code, then a copy that overlaps the first of two kernels."""
    spans = [
        span(Activity.TO_DEVICE, 1e6, 1e6 + 40, stream=1, bytes=10**6, is_pageable=True),
        span(Activity.KERNEL, 1e6 + 30, 1e6 + 60, stream=2, launch=1),
        span(Activity.KERNEL, 1e6 + 60, 1e6 + 100, stream=2, launch=2, kernel_index=1),
        span(Activity.WAIT, 1e6 + 5, 1e6 + 100),
    ]
    return program(spans, 1e6 + 100, {AWKWARD: strided(32)._data, "second": branching()._data})


def test_each_moment_goes_to_one_use(pipeline):
    expected = {Use.TRANSFERS: 30e-6, Use.OVERLAP: 10e-6, Use.KERNELS: 60e-6, Use.HOST: 1}
    assert breakdown(pipeline.timeline) == pytest.approx(expected | {Use.LIBRARIES: 0})


def test_keys_alone_lead_along_the_timeline_into_a_kernel_and_back(show, pipeline):
    page = show(report.as_html(pipeline))
    tab_to(page, page.locator("canvas"))
    press(page, "n")
    assert re.search(r"to the device: 40 us\s+1 MB.*pageable", page.inner_text(".tooltip"), re.S)
    press(page, "ArrowDown", "n", "z")
    assert "second: 40 us" in page.inner_text(".tooltip")
    press(page, "Enter")
    inner = page.frame_locator("iframe")
    assert (
        f"{pipeline.kernels[1].profile.cycles:,} cycles" in inner.locator(".verdict").inner_text()
    )
    inner.locator("#lanes .mask").first.wait_for()  # which its own script draws
    press(page, "Escape")
    page.wait_for_selector("dialog", state="hidden")
    assert page.evaluate("document.activeElement.tagName") == "CANVAS"


def test_idle_time_is_shortened_until_that_is_turned_off(show, pipeline):
    page = show(report.as_html(pipeline))
    on_first_kernel = {"x": 650, "y": 24 + 2 * 30 + 15}
    page.hover("canvas", position=on_first_kernel)
    assert f"{AWKWARD}: 30 us" in page.inner_text(".tooltip")
    page.click("button[data-cuts]")
    page.hover("canvas", position=on_first_kernel)
    assert page.is_hidden(".tooltip")

    page.click("#kernels a")
    page.wait_for_selector("dialog")
    assert AWKWARD in page.inner_text("dialog b")
    page.go_back()
    page.wait_for_selector("dialog", state="hidden")
    assert page.locator("#bold").count() == 0
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_back_returns_step_by_step_from_a_line_of_a_kernel(show, pipeline):
    page = show(report.as_html(pipeline))
    page.focus("canvas")
    press(page, "n", "ArrowDown", "z")
    outer_view, inner = page.inner_text("output"), page.frame_locator("iframe")
    press(page, "Enter")
    inner.locator("[data-zoom=in]").click()
    inner_view = cycles_shown(inner)
    press(page, "Tab", "Tab", "Tab", "n", "Enter")
    line = inner.locator(".line[open]:focus-within").get_attribute("id")
    assert address(page) == f"#kernel-0/{line}"

    page.go_back()
    inner.locator("canvas:focus").wait_for()
    assert (address(page), cycles_shown(inner)) == ("#kernel-0", inner_view)
    page.go_back()
    page.wait_for_selector("canvas:focus")
    assert page.inner_text("output") == outer_view
    page.go_forward()
    page.wait_for_selector("dialog")
    assert cycles_shown(inner) == inner_view


def test_a_line_of_a_kernel_can_be_shared(show, pipeline):
    inner = show(report.as_html(pipeline), "#kernel-1/line-6").frame_locator("iframe")
    line = inner.locator(".line[open] > summary:focus")
    assert "__sinf" in line.inner_text()
    assert is_in_window(line)


def test_the_host_line_of_a_launch_leads_to_its_source_even_in_a_notebook(show, pipeline):
    (file,) = pipeline.kernels[0].profile.sources
    places = Location(file, 2), Location("not saved.cu", 2)
    launches = [replace(a, location=b) for a, b in zip(pipeline.launches, places, strict=True)]
    timeline = Timeline(2, [Span(Activity.TO_HOST, 0, 2, location=Location(file, 5))])
    text = html.escape(report.as_html(replace(pipeline, launches=launches, timeline=timeline)))
    page = show(f'<iframe sandbox="allow-scripts" width=1000 height=600 srcdoc="{text}"></iframe>')
    outer = page.frame_locator("iframe")
    outer.locator("#timed-launches a").click()
    assert "__shared__" in outer.frame_locator("iframe").locator(".row:focus").inner_text()
    press(page, "Escape")
    outer.locator("#timed-launches a:focus").wait_for()
    outer.locator("canvas").press("n")
    outer.locator(".tooltip a").click()
    outer.frame_locator("iframe").locator("#line-5:focus-within").wait_for()


def test_a_phone_reads_a_command_before_it_opens_its_report(show, pipeline):
    page = show(report.as_html(pipeline), on_phone=True)
    assert label_faults(page) == []
    on_second_kernel = {"x": 300, "y": 24 + 2 * 30 + 15}
    page.tap("canvas", position=on_second_kernel)
    page.wait_for_selector(".tooltip:has-text('second: 40 us')")
    assert is_in_window(page.locator(".tooltip"))
    assert page.is_hidden("dialog")

    whole, y = page.inner_text("output"), page.locator("canvas").bounding_box()["y"] + 10
    slide(page, [(280, y), (320, y)], [(240, y), (360, y)])
    assert page.inner_text("output") != whole
    page.tap(".tooltip a:text('report')")
    assert "__sinf" in page.frame_locator("iframe").locator("#source").inner_text()
    page.tap("dialog button")
    page.wait_for_selector("dialog", state="hidden")


def test_a_huge_program_fits_in_5_mb_and_loses_no_command(show, pipeline, monkeypatch):
    monkeypatch.setattr(report.web.program_timeline, "_MOST_BARS", 8_000)
    count, noise = 20_000, np.random.default_rng(0)
    spans = [span(Activity.KERNEL, 3 * i, 3 * i + 2, stream=i, launch=1) for i in range(count)]
    profile = pipeline.kernels[0].profile
    keys = profile.origin.device_keys | {"validation": noise.bytes(400_000).hex()}
    bulky = replace(profile, origin=replace(profile.origin, device_keys=keys))
    kernels = {"first": profile} | {f"k{number}": bulky for number in range(10)}
    text = report.as_html(program(spans, 3 * count, kernels))
    assert len(text.encode()) <= 5_000_000
    page = show(text)
    assert "the cheapest kernels have no report" in page.inner_text("#kernels")
    _, streams = page.evaluate("JSON.parse(document.getElementById('data').textContent).tracks")
    assert sum(streams["counts"]) == count
    page.focus("canvas")
    press(page, "n")
    assert "commands within" in page.inner_text(".tooltip")


def test_a_program_of_the_last_release_makes_a_page(show):
    page = show(report.as_html(read_saved(SAMPLES / "0.1.0/saved-program.json")))
    assert re.search(r"scattered\s+3.*packed\s+3", page.inner_text("#kernels"), re.S)
    assert page.locator("#timed-launches tbody tr").count() == 6
    assert page.locator("#copies-and-memsets tbody tr").count() == 2
    page.click("#kernels a")
    assert page.frame_locator("iframe").locator("h1").inner_text() == "scattered on a100"


@pytest.mark.parametrize("damage", [{"kernel_index": 9}, {"end": 0.0}, {"start": -1.0}])
def test_a_damaged_timeline_is_refused(pipeline, damage):
    timeline = Timeline(2, [replace(pipeline.timeline.spans[1], **damage)])
    with pytest.raises(Error, match="not a Warpglass profile"):
        profile_from_json(program_to_json(replace(pipeline, timeline=timeline)).decode(), "run")
