"""How slow instructions add up to a fast core, along AMD's line: VLIW, GCN and RDNA."""

import warpglass as wg
from warpglass.lessons import bench
from warpglass.lessons.bundles import bundle_clocks, bundle_lanes, require_bundles
from warpglass.lessons.lesson import Column, Experiment, Lesson
from warpglass.lessons.needs import require_warps
from warpglass.lessons.parameters import figures
from warpglass.lessons.wording import clocks, exceeds, times
from warpglass.report.units import counted


def _wavefront_counts(device: wg.Device) -> list[int]:
    """Numbers of wavefronts for one core, from one to plenty."""
    return bench.that_fit(device, (1, 2, 3, 4, 8, max(16, 8 * device["core.schedulers"])))


def _pace(device: wg.Device) -> tuple[list[int], list[float], list[Column]]:
    """Numbers of wavefronts, the steps that a core finishes per clock with each, and a table."""
    counts = _wavefront_counts(device)
    rates = [bench.core_rate(device, count) / device["core.warp_size"] for count in counts]
    waits = [count / rate for count, rate in zip(counts, rates, strict=True)]
    table = [
        Column("wavefronts", counts),
        Column("clocks per step, for each", waits, ".1f"),
        Column("steps per clock, for the core", rates, ".2f", is_charted=True),
    ]
    return counts, rates, table


def _alternating(device: wg.Device) -> Experiment:
    slots, lanes = device["vliw.slots"], bundle_lanes(device)
    counts, rates, table = _pace(device)
    pauses = ", with the pauses between runs of bundles" * bool(device["vliw.clause_switch_cycles"])
    return Experiment(
        f"How long does an instruction take on a VLIW chip, {device.name}?",
        f"A wavefront, or warp, is a team of {device['core.warp_size']} threads that do each "
        "instruction together. Ours do a chain of multiply-adds (x * a + b), where each step needs "
        "the result of the one before. We put more and more wavefronts on one core. "
        f"VLIW means very long instruction word. Each instruction is a bundle with {slots} slots, "
        "for operations that one thread does at the same time. Each of the core's "
        f"{lanes:g} lanes has a calculator for every slot.",
        table,
        [
            f"A bundle takes {clocks(device['core.warp_size'] / lanes)} to enter the lanes, and "
            f"the same wavefront's next can follow after {clocks(bundle_clocks(device))}. A lone "
            f"wavefront does a step every {clocks(1 / rates[0])}{pauses}.",
            f"Wavefronts take turns on the same lanes, up to {device['vliw.running_warps']} at a "
            f"time. At best the core finishes a bundle every {clocks(1 / max(rates))}, and it "
            f"comes near that with {bench.enough(counts, rates)} of them. But a single chain "
            "fills just one slot of each bundle.",
        ],
        figures(
            device, "pipes.fp32.latency_cycles", "vliw.running_warps", "vliw.clause_switch_cycles"
        ),
    )


def _overlapping(device: wg.Device) -> Experiment:
    counts, rates, table = _pace(device)
    size, groups = device["core.warp_size"], device["core.schedulers"]
    lanes = _simd_lanes(device)
    needed = bench.enough(counts, rates)
    findings = [
        f"The core has {counted(groups, 'SIMD')}. A SIMD is a group of {lanes:g} calculators. "
        f"A wavefront stays with one, which needs {size} / {lanes:g} = {clocks(size / lanes)} "
        f"to take in all its threads. Alone, it does a step every {clocks(1 / rates[0])}."
    ]
    if needed > 1:
        pace = clocks(1 / rates[counts.index(needed)]).removeprefix("1 ")
        overlap = (
            f"With {needed} wavefronts, the core finishes a step every {pace}. No step got "
            "faster: they overlap."
        )
        if groups > 1:
            overlap += (
                " Each SIMD works on a different wavefront. It is like a launderette, where a wash "
                "takes an hour, but with four machines one is done every quarter of an hour."
            )
        if needed > groups:
            overlap += " Within a SIMD, one wavefront goes in while another awaits its result."
        findings.append(overlap)
    else:
        findings.append("More wavefronts add nothing here: one takes every turn that there is.")
    return Experiment(
        f"And without bundles, on {device.name}?",
        f"AMD left VLIW for GCN in 2012. Here an instruction is one operation, for {size} threads. "
        f"We run the same chain on one core, which its maker calls a {device['words.core']}.",
        table,
        findings,
        figures(device, "core.schedulers", "pipes.fp32.lanes", "pipes.fp32.latency_cycles"),
    )


def _use(device: wg.Device, chains: int) -> float:
    """The share of a core's calculators that plenty of wavefronts keep busy."""
    rate = bench.core_rate(device, _wavefront_counts(device)[-1], chains)
    return float(rate / device["pipes.fp32.lanes"])


def _filling(plain: wg.Device, vliw: wg.Device) -> Experiment:
    chains = sorted({1, 2, vliw["vliw.slots"]})
    plain_use, vliw_use = ([_use(device, count) for count in chains] for device in (plain, vliw))
    findings = [
        f"With {chains[-1]} chains instead of one, the VLIW core gets "
        f"{times(vliw_use[-1], vliw_use[0], 'much')} done. {plain.name} is {plain_use[0]:.0%} "
        f"busy with one chain, and {plain_use[-1]:.0%} with {chains[-1]}."
    ]
    if exceeds(vliw_use[-1] / vliw_use[0], plain_use[-1] / plain_use[0]):
        findings.append(
            "That is the difference. VLIW needs the compiler to find separate work inside each "
            "thread, or its slots stay empty. The other design fills its calculators from "
            "different wavefronts instead."
        )
    return Experiment(
        "Which is easier to keep busy?",
        "Both cores get plenty of wavefronts. Now each thread has several chains, which need "
        "nothing from each other. The table shows the share of calculators that are busy.",
        [
            Column("chains per thread", chains),
            Column(plain.name, plain_use, ".0%"),
            Column(f"{vliw.name} (VLIW)", vliw_use, ".0%", is_charted=True),
        ],
        findings,
        figures(vliw, "vliw.slots"),
    )


def _widening(older: wg.Device, newer: wg.Device) -> Experiment:
    """One SIMD of each, with a lone wavefront that has more and more chains."""
    chains = [1, 2, 4, 8]
    old, new = (
        [bench.core_rate(device, 1, count) / _simd_lanes(device) for count in chains]
        for device in (older, newer)
    )
    size, lanes = newer["core.warp_size"], _simd_lanes(newer)
    findings = [
        f"A SIMD of {newer.name} has {lanes:g} calculators for a wavefront of {size} threads, so "
        f"it can start an instruction every {clocks(size / lanes).removeprefix('1 ')}. A lone "
        f"chain does a step every {clocks(size / lanes / new[0])}, and keeps it {new[0]:.0%} busy."
    ]
    if exceeds(new[-1], new[0]):
        findings.append(
            f"With {chains[-1]} chains it is {new[-1]:.0%} busy. So separate work inside a thread "
            "pays again, as on VLIW. But nothing has to be packed: where a thread has none, other "
            "wavefronts fill the gaps."
        )
    return Experiment(
        f"What changed with RDNA, as on {newer.name}?",
        "RDNA followed GCN in 2019. Its SIMDs are twice as wide, and its wavefronts can be half "
        "the size. Here one SIMD gets a single wavefront, whose threads have more and more "
        "chains. The table shows the share of that SIMD's calculators that are busy.",
        [
            Column("chains per thread", chains),
            Column(older.name, old, ".0%"),
            Column(f"{newer.name} (RDNA)", new, ".0%", is_charted=True),
        ],
        findings,
        figures(newer, "core.warp_size", "core.issue_cycles", "pipes.fp32.latency_cycles"),
    )


def _simd_lanes(device: wg.Device) -> float:
    return float(device["pipes.fp32.lanes"] / device["core.schedulers"])


def _experiments(device: wg.Device) -> list[Experiment]:
    """The experiments, with `device` in place of the default device of its own kind."""
    require_warps(device)
    if device["vliw.slots"]:
        plain, vliw = wg.device(LESSON.device), device
    else:
        plain, vliw = device, wg.device("hd6970")
    require_bundles(vliw)
    newest = _widening(wg.device(LESSON.device), wg.device("rx6900xt"))
    return [_alternating(vliw), _overlapping(plain), _filling(plain, vliw), newest]


LESSON = Lesson(
    "cadence",
    "If an instruction takes 4 clocks on AMD's GCN, how does one finish every clock?",
    "hd7970",
    ["chains.cu"],
    _experiments,
    [
        ("What if results took 8 clocks on GCN too?", "--set pipes.fp32.latency_cycles=8"),
        ("How many wavefronts does RDNA need?", "--device rx6900xt"),
        ("What if a bundle had five slots?", "--device firestream9170"),
    ],
)
