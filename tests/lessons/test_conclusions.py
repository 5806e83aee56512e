"""Each lesson's tables obey closed forms, and its sentences follow its tables."""

import pytest
from learning import learn
from pytest import approx


@pytest.mark.exhaustive(every=2)
@pytest.mark.parametrize("latency", [24, 4])
def test_threads_hide_latency_and_spare_ones_fill_a_bigger_chip(latency):
    waiting, plenty = learn("threads", "g80", {"pipes.fp32.latency_cycles": latency})
    threads, one_chain, four_chains = waiting.columns
    assert one_chain == approx([min(n / latency, 8) for n in threads], rel=0.05)  # the loop
    assert four_chains == approx([min(4 * n / latency, 8) for n in threads], rel=0.05)
    assert ("With 192 threads" in waiting.text) == (latency == 24)
    assert ("one warp does as well as many" in waiting.text) == (latency == 4)

    threads, here, bigger = plenty.columns
    assert threads[0] == 128 and threads[-1] > 10_000
    assert here[0] > 4 * here[-1] and here[-1] < 1.15 * min(here)
    assert bigger[0] == approx(here[0], rel=0.02) and bigger[-1] < here[-1] / 1.4
    assert "Spare threads" in plenty.text and "8 to a core is too few" in plenty.text


def test_blocks_stay_put_and_many_even_out_the_load():
    staying, sharing = learn("blocks")
    _, first, last, _, _ = staying.columns
    assert first == last and first[:3] == [0, 1, 15]
    assert "none changed core" in staying.text
    blocks, used, idle, clocks = sharing.columns
    assert used == [min(count, 16) for count in blocks]
    assert "With 8 blocks, only 8 of the 16 cores can work" in sharing.text
    assert idle[1] == approx(1 - 4.5 / 8, abs=0.03)  # the mean block against the hardest
    assert idle[-1] < idle[1] / 2 and clocks[-1] < clocks[1] / 1.2


def test_cores_that_wait_for_a_block_are_idle():
    _, sharing = learn("blocks", "g80", {"chip.cores": 4, "chip.dispatch_cycles": 100_000})
    _, _, idle, _ = sharing.columns
    assert idle[-1] > 3 / 4  # each block ends before the next starts, so one core works at most
    assert "It can be overdone" in sharing.text


def test_shared_memory_costs_instructions_and_passes_but_can_be_indexed():
    tables, banks = learn("shared-memory")
    _, _, instructions, clocks = tables.columns
    assert instructions[:2] == approx([1, 3], abs=0.1)  # a load and a store on top
    assert clocks[0] < clocks[1] and clocks[3] < clocks[2]
    assert "moved the private table out" in tables.text
    gaps, passes, _ = banks.columns
    assert dict(zip(gaps, passes, strict=True)) == {1: 2, 2: 4, 4: 8, 8: 16, 16: 32, 17: 2}
    assert "16 times as many turns" in banks.text


def test_a_branch_is_cheap_when_lanes_agree_and_unused_code_takes_registers():
    fork, huge = learn("branches")
    straight, nobody, by_warp, by_thread, one_lane = fork.columns[1]
    assert nobody == approx(by_warp, abs=2) and 0 < nobody - straight < 15
    assert by_thread == one_lane == approx(nobody + 200, abs=5)
    _, registers, warps, clocks = huge.columns
    assert registers[0] <= 32 and registers[1] >= 56
    assert warps[0] == 64 and warps[1] <= 65_536 / (32 * 56)
    assert clocks[1] > 1.3 * clocks[0] and "the registers are not" in huge.text
    assert warps[2] == warps[1] and clocks[2] == approx(clocks[1], rel=0.02)  # the control


def test_with_registers_to_spare_a_huge_kernel_is_free():
    _, huge = learn("branches", "a100", {"registers.per_core": 262_144})
    assert huge.columns[2] == [64, 64, 64]
    assert "no warp is lost, and the same job takes about as long" in huge.text


@pytest.mark.parametrize(("device", "lanes"), [("textbook", 64), ("hd7970", 64), ("g80", 32)])
def test_67_in_256_means_one_positive_per_warp_and_nothing_about_the_rest(device, lanes):
    tested, others = learn("simd-utilization", device)
    worst = (lanes + 3) / (4 * lanes)
    packed, pairs = (lanes + 3) / (1.75 * lanes), (lanes + 6) / (4 * lanes)
    assert tested.columns[3] == approx([1, worst, worst, packed, pairs, 1])
    assert others.columns[3] == approx([worst] * 4)
    assert f"So {lanes + 3}/{4 * lanes} overall" in tested.text


def test_regrouping_helps_arithmetic_and_scatters_reads():
    calculating, reading = learn("regrouping")
    _, used, clocks = calculating.columns
    assert used[0] == approx(1 / 4, abs=0.05) and used == sorted(used)
    assert clocks[0] > clocks[1] > clocks[2]
    _, per_read, trips, clocks = reading.columns
    assert per_read[0] == approx(2, abs=0.05)  # one for each half-warp
    assert trips[2] > 3 * trips[0] and clocks[2] > clocks[0]
    assert "can do harm" in reading.text


def test_machines_differ_in_program_counters_and_in_how_they_keep_busy():
    counters, simd, busy, _ = learn("machines")
    assert counters.columns[1:3] == [[4, 1280], [4, 1280 * 64]]
    cpu, gpu = counters.columns[3]
    assert cpu / gpu == approx(64, rel=0.1)
    _, agreeing, differing = simd.columns
    assert agreeing[0] == differing[0] == approx(differing[1], rel=0.05)
    assert agreeing[1] == approx(agreeing[0] - 200, abs=15)
    _, _, bookmarks, calculations, reads = busy.columns
    assert bookmarks == [1, 1, 2, 2, 40]
    assert calculations[:2] == approx([1, 1 / 2], rel=0.1)
    assert reads[:3] == approx([200, 200, 100], rel=0.05)
    assert reads[3] == approx(200 / 16, rel=0.15)  # 16 lines can be on their way
    assert reads[4] < 1


def test_a_window_gets_past_a_look_up_that_stops_a_decoupled_core():
    *_, ahead = learn("machines")
    _, array, table, chain = ahead.columns
    assert array == approx([200, 200 / 16, 200 / 16], rel=0.15)  # 16 lines can be on their way
    assert table[:2] == approx([400, 200], rel=0.05) and 2 * 200 / 16 <= table[2] < 200 / 4
    assert chain == approx([200] * 3, rel=0.05) and "That is the difference" in ahead.text


@pytest.mark.exhaustive
def test_a_window_of_one_instruction_is_given_no_credit():
    *_, ahead = learn("machines", "cpu-smt", {"core.reorder_window": 1})
    assert ahead.columns[2][2] >= 400 and "That is the difference" not in ahead.text


def test_since_volta_each_thread_has_a_program_counter():
    counters, _, busy, _ = learn("machines", "h100")
    assert counters.columns[1] == [4, 132 * 2048]
    assert "it is a thread too" in counters.text and "a whole warp" not in counters.text
    assert busy.columns[2][-1] == 2048


def test_a_decoupled_thread_has_two_program_counters():
    counters, *_ = learn(
        "machines", "cpu-smt", {"core.decoupled": True, "core.hardware_threads": 3}
    )
    assert counters.columns[1:3] == [[12, 1280], [6, 1280 * 64]]
    assert "2 x 3 x 2 = 12 counters" in counters.text


def test_gcn_overlaps_four_wavefronts_and_vliw_needs_its_bundles_filled():
    vliw, gcn, filling, rdna = learn("cadence")
    counts, _, rates = gcn.columns
    assert rates == approx([min(count / 4, 1) for count in counts], rel=0.03)
    assert "With 4 wavefronts, the core finishes a step every clock" in gcn.text
    counts, _, rates = vliw.columns
    assert rates == approx([min(count / 8, 1 / 4) for count in counts], rel=0.07)
    assert filling.columns[1] == approx([1, 1, 1], rel=0.03)
    assert filling.columns[2] == approx([1 / 4, 1 / 2, 1], rel=0.03)
    chains, older, newer = rdna.columns
    assert older == approx([1] * 4, rel=0.03)
    assert newer == approx([min(count / 5, 1) for count in chains], rel=0.04)


def test_the_firestreams_numbers_fit_together():
    cores, quads, clauses = learn("firestream")
    chains, busy = cores.columns
    assert chains[-1] == 5 and busy == approx([64 * count for count in chains], rel=0.04)
    assert quads.columns[1:] == [[1, 4, 16], approx([8] * 3, rel=0.07)]
    _, on_chip, pure, reading = clauses.columns
    assert on_chip[1] == 8 and "4 x 2 = 8" in clauses.text and "SIMD engine" in clauses.text
    assert pure[1] == approx(2 * pure[0], rel=0.02) and 0.95 < pure[-1] <= 1
    assert reading[-1] > 2 * reading[1]
    (assumed,) = clauses.provenance  # no document describes this chip's own clauses
    assert assumed.startswith("Assumed: ") and "vliw.clause_switch_cycles=40" in assumed


def test_malis_quads_run_together_and_locality_is_by_warp_and_across_warps():
    quads, engines, locality = learn("mali")
    assert quads.columns[1] == approx([1, 1], rel=0.03) and quads.text.startswith("Yes")
    warps, pure, reading = engines.columns
    assert pure == approx([24 * min(count / 8, 1) for count in warps], rel=0.03)
    assert (
        max(reading) < 4 and "3 x 8 = 24. It is real" in engines.text
    )  # 16 bytes reach a core per clock
    _, look_ups, fetched, new, again = locality.columns
    assert (look_ups, fetched) == ([1, 1, 2, 8, 8], [32, 32, 32, 32, 8 * 64])
    assert new[4] > 2 * new[3] and again[0] < again[2] < again[3] == approx(8, rel=0.05)


def test_valhalls_warp_is_four_quads():
    quads, engines, locality = learn("mali", "mali-g77")
    assert quads.columns[0] == [1, 4] and quads.columns[1] == approx([1, 1], rel=0.03)
    assert "2 x 16 = 32. It is real" in engines.text
    assert locality.columns[1] == [1, 1, 4, 16, 16]


def test_a_narrower_mali_gets_other_answers():
    settings = {"pipes.fp32.lanes": 12, "load_store.group_lanes": 4}
    quads, _, locality = learn("mali", "mali-g76", settings)
    assert quads.columns[1] == approx([2, 2], rel=0.03) and quads.text.startswith("Not here")
    assert locality.columns[1][0] == 2 and "only each quad need stay together" in locality.text
