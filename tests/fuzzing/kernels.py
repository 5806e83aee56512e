"""Damaged PTX, through parsing, linking and lowering to every kind of launch."""

import contextlib
from pathlib import Path

import numpy as np
from kernels import ptx_text

import warpglass as wg
from fuzzing.text import damaged, tokens_of

STATEMENTS = Path(__file__).with_name("statements.ptx").read_text().splitlines()
OUTSIDE = """
.file 1 "lost.cu"
.const .align 4 .u32 taps[2][2] = {{1}, {2, 3}};
.global .u8 text[] = {37, 42, 100, 0};
.global .u64 where = generic(taps) + 4;
.extern .shared .align 16 .b8 dynamic[];
.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
.extern .func (.param .b64 r) malloc(.param .b64 a);
.extern .func free(.param .b64 a);
.func (.reg .b32 r) down(.reg .b32 a) {
    .reg .pred q; mov.u32 r, a; setp.gt.u32 q, a, 60; sub.u32 a, a, -31; @!q call (r), down, (a);
}
.func smash(.reg .b32 a) {
    .reg .pred q; .reg .b64 at; setp.gt.u32 q, a, 40; add.u32 a, a, 9;
    cvt.u64.u32 at, a; and.b64 at, at, 0xF8; st.local.u64 [at], 1; @!q call smash, (a);
}"""
START = """.shared .align 16 .b8 tile[512]; .local .align 8 .b32 own[2];
.loc 1 2 3
setp.lt.u32 %p1, %t, 5; cvt.rn.f32.u32 %f1, %t; mov.f64 %fd1, 1.5; mov.u64 %rd1, %out;
mov.u32 %r2, 0;
"""
END = "st.global.v2.b32 [%out], {%r2, %r3}; st.global.v2.f32 [%out+8], {%f2, %f3};"
VOCABULARY = tokens_of(" ".join(STATEMENTS) + " _ %laneid %ntid.x %ctaid.y .b128 .pred .v8 .param")

_ABLE = {f"features.{name}": True for name in ("atomics", "fp64", "votes", "shuffles")}
_REGROUPING = wg.device("a100", {"core.divergence": "regroup-freely"})
DEVICES = ["a100", "h100", wg.device("g80", _ABLE), _REGROUPING, "hd7970", "hd6970", "mali-g76"]

_GUARD = 0x5A


def trial(rng, devices=DEVICES, statements=STATEMENTS, vocabulary=VOCABULARY):
    chosen = [rng.choice(statements) for _ in range(rng.randint(1, 4))]
    if is_outside := rng.random() < 0.2:
        code = damaged(rng, kernel_around(chosen), vocabulary)
    else:
        chosen[0] = damaged(rng, chosen[0], vocabulary)
        rng.shuffle(chosen)
    launch_every_way(code if is_outside else kernel_around(chosen), rng.choice(devices))


def kernel_around(statements):
    return ptx_text(
        START + "".join(f"{{ {each} }}\n" for each in statements) + END, outside=OUTSIDE
    )


def launch_every_way(code, device):
    kernel = wg.Module(code=code, language="ptx", device=device).get_function("k")
    memory = np.full((3, 256), _GUARD, np.uint8)
    launch = {"shared_mem": 16, "max_instructions": 3000}
    for method in (kernel, kernel.check, kernel.profile):
        with contextlib.suppress(wg.Error):
            method(1, 64, (memory[1],), **launch)
        assert (memory[::2] == _GUARD).all()
