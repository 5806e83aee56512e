"""The throughput and latency of `mma`."""

import numpy as np
import pytest
from instructions.matrices import mma_stream

import warpglass as wg

F32_SUMS = "m16n8k16.row.col.f32.f16.f16.f32", 16 * 8 * 16
F16_SUMS = "m16n8k16.row.col.f16.f16.f16.f16", 16 * 8 * 16
TF32 = "m16n8k8.row.col.f32.tf32.tf32.f32", 16 * 8 * 8
INT8 = "m16n8k32.row.col.satfinite.s32.s8.s8.s32", 16 * 8 * 32


# NVIDIA's white papers and data sheets: tera-operations a second, two to a multiply-add
@pytest.mark.parametrize(
    ("card", "words", "multiply_adds", "peak"),
    [
        ("a100", *F32_SUMS, 312),
        ("a100", *F16_SUMS, 312),
        ("a100", *TF32, 156),
        ("a100", *INT8, 624),
        ("a100", "m8n8k4.row.col.f64.f64.f64.f64", 8 * 8 * 4, 19.5),
        ("rtx4090", *F32_SUMS, 165.2),
        ("rtx4090", *F16_SUMS, 330.3),
        ("rtx4090", *TF32, 82.6),
        ("rtx4090", *INT8, 660.6),
        ("rtx4090", "m16n8k32.row.col.f32.e4m3.e4m3.f32", 16 * 8 * 32, 330.3),
        ("rtx3090", *F16_SUMS, 142.3),
        ("l40", *INT8, 362.1),
    ],
)
def test_independent_instructions_reach_the_peak(card, words, multiply_adds, peak):
    device = wg.device(card, {"chip.launch_cycles": 0, "core.block_start_cycles": 0})
    kernel = mma_stream(words, 64 if "f64" in words else 32, chains=8)
    profile = kernel.profile(1, 512, (np.zeros(1),), device=device)
    per_core = 2 * multiply_adds * 8 * 100 * 16 / profile.seconds / 1e12
    assert 0.98 * peak < per_core * device["chip.cores"] <= peak


def test_a_chain_of_instructions_waits_for_each_result():
    kernel = mma_stream("m16n8k16.row.col.f32.f16.f16.f32", 32, chains=1)
    devices = (wg.device("a100", {"pipes.tensor.latency_cycles": each}) for each in (100, 200))
    quick, slow = (kernel.profile(1, 32, (np.zeros(1),), device=each).cycles for each in devices)
    assert slow - quick == pytest.approx(100 * 100, rel=0.02)
