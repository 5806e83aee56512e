"""What holds for all arithmetic: bad forms are refused, and any warp width or processor will do."""

import ctypes
import os
import platform
import random
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest
from kernels import ptx

import warpglass as wg
from warpglass.engine.forms import IMMEDIATE, Form, Malformed, NotImplementedForm
from warpglass.engine.handlers import handler_address
from warpglass.engine.instructions.table import families, handler_ir
from warpglass.ir.types import TYPES

MODULES = "integers bits floats approximations comparisons conversions video atomics"


@pytest.mark.parametrize(
    "line",
    [
        "add.sat.u32 %r2, %r3, %r4",
        "add.rz.f16 %h2, %h3, %h4",
        "add.ftz.f64 %fd2, %fd3, %fd4",
        "add.rn.rz.f32 %f2, %f3, %f4",
        "add.f32.s32 %f2, %f3, %f4",
        "add.s32 %r2, %r3",
        "mul.s32 %r2, %r3, %r4",
        "mul.wide.u64 %rd2, %rd3, %rd4",
        "fma.f32 %f2, %f3, %f4, %f5",
        "div.f32 %f2, %f3, %f4",
        "div.approx.rn.f32 %f2, %f3, %f4",
        "sin.approx.f64 %fd2, %fd3",
        "min.abs.f32 %f2, %f3, %f4",
        "setp.ltu.s32 %p1, %r2, %r3",
        "setp.lo.f32 %p1, %f2, %f3",
        "setp.lt.ftz.f64 %p1, %fd2, %fd3",
        "setp.lt.s32 %r1, %r2, %r3",
        "cvt.s32.f32 %r2, %f2",
        "cvt.f32.f64 %f2, %fd2",
        "cvt.rn.s32.s16 %r2, %h2",
        "cvt.rni.f32.s32 %f2, %r2",
        "cvt.rn.e4m3x2.f32 %h2, %f2, %f3",
        "cvt.rs.f16x2.f32 %r2, %f2, %f3, %r3",
        "atom.global.xor.f32 %f2, [%out], %f3",
    ],
)
def test_illegal_forms_are_refused_by_name(line):
    with pytest.raises((wg.CompileError, wg.UnsupportedError), match=line.split(".")[0]):
        ptx(f"{line};")


def random_form(family, rng):
    def sizes(count, *others):
        return tuple(rng.choice((32, 32, 32, 64, 16, 8, 128, 1, *others)) for _ in range(count))

    return Form(
        rng.choice(family.opcodes),
        tuple(
            rng.sample(family.modifiers, min(len(family.modifiers), rng.choice((0, 1, 1, 2, 3))))
        ),
        tuple(TYPES[rng.choice(family.types)] for _ in range(rng.choice((0, 1, 1, 1, 2, 2, 3)))),
        sizes(rng.choice((0, 1, 1, 1, 1, 2)), 0),
        sizes(rng.choice((0, 1, 1, 2, 2, 3, 3, 4, 5)), IMMEDIATE, "%ctaid.x"),
        rng.choice((1, 8, 32, 64)),
    )


@pytest.mark.parametrize("module", MODULES.split())
def test_any_form_is_refused_or_gives_valid_code(module):
    rng = random.Random(6)
    declared = [each for each in families() if each.emit.__module__.endswith(f".{module}")]
    valid = 0
    for _ in range(1200):
        try:
            code = handler_ir(random_form(rng.choice(declared), rng))
        except (Malformed, NotImplementedForm):
            continue
        llvm.parse_assembly(code).verify()
        valid += 1
    assert valid


@pytest.mark.parametrize("width", [1, 8, 64])
@pytest.mark.parametrize(
    ("opcode", "modifiers", "type", "dtype", "oracle"),
    [
        ("div", (), "u32", np.uint32, np.floor_divide),
        ("div", ("rn",), "f64", np.float64, np.divide),
        ("mul", ("rz",), "f32", np.float32, np.multiply),
        ("add", (), "f16", np.float16, np.add),
    ],
)
def test_other_warp_widths(opcode, modifiers, type, dtype, oracle, width):
    registers = np.random.default_rng(7).integers(1, 999, (3, width)).astype(dtype)
    lanes = 0xB6DB_6DB6_DB6D_B6DB % 2**width
    is_active = [lanes >> lane & 1 for lane in range(width)]
    expected = np.where(is_active, oracle(registers[1], registers[2]), registers[0])
    bits = TYPES[type].bits
    form = Form(opcode, modifiers, (TYPES[type],), (bits,), (bits, bits), width)
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 5, ctypes.c_uint64)
    offsets = np.arange(3, dtype=np.uint64) * registers[0].nbytes
    handler = signature(handler_address(form))
    handler(None, None, registers.ctypes.data, offsets.ctypes.data, None, lanes)
    np.testing.assert_array_equal(registers[0], expected)


@pytest.mark.exhaustive
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86-64 host")
@pytest.mark.parametrize("model, needs", [("x86-64", "sse2"), ("x86-64-v3", "avx2")])
def test_on_lesser_processors(model, needs):
    if not llvm.get_host_cpu_features()[needs]:
        pytest.skip(f"the host lacks {needs}")
    sample = [
        "../engine/test_fusing.py::test_any_addresses_in_any_lanes[float4-16-a100]",
        "../engine/test_fusing.py::test_random_arithmetic_is_the_same_as_unfused[0]",
        "../engine/test_fused_kernels.py::test_a_random_kernel_does_the_same_as_unfused[0]",
        *["../test_examples.py::test_stencil"] * (model == "x86-64"),  # the timing model too
        *["test_tensor_cores.py::test_tiny_and_huge_numbers_beside_zeros[21]"]
        * (model == "x86-64"),
        *[
            "test_tensor_cores.py::test_floats_accumulate_as_in_the_published_models[a100-f32 f16 f16-8-summing0]"
        ]
        * (model == "x86-64-v3"),
        "test_floats.py::test_rounding_modes[fma-rn-f32]",
        "test_floats.py::test_rounding_modes[fma-rm-f64]",
        "test_floats.py::test_rounding_modes[div-rp-f32]",
        "test_floats.py::test_halves[fma.rn-bf16]",
        "test_conversions.py::test_between_floats[rn.f16.f64]",
        "test_conversions.py::test_integer_to_float[rz-f32-u64]",
        "test_conversions.py::test_to_whole_floats[rn-f32]",
        "test_integers.py::test_two_operands[rem-u32]",
        "test_bits.py::test_counting_and_reversing[64]",
        "test_approximations.py::test_powers_of_two_are_exact",
    ]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *sample],
        cwd=Path(__file__).parent,
        env=os.environ | {"WARPGLASS_CPU": model},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
