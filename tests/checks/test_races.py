import pytest
from checking import check, ints, summary
from kernels import STACK_DEVICE, cuda, ptx

from warpglass.checks.memory_shadows import ARCHIVE_CAPACITY
from warpglass.checks.setup import CheckerState
from warpglass.checks.stamps import LAST_CLOCK
from warpglass.checks.state import SYNC_BUCKETS
from warpglass.results.coverage import Gap

SHARED = "__shared__ int s[256];"
FILL = f"{SHARED} s[t] = t;"


@pytest.mark.parametrize(
    ("between", "neighbour", "is_race"),
    [
        ("", "t ^ 1", True),
        ("", "t", False),
        ("__syncthreads();", "t ^ 32", False),
        ("__syncwarp();", "t ^ 31", False),
        ("__syncwarp();", "t ^ 32", True),
        ("__syncwarp(0xffu << (t & 24));", "t ^ 7", False),
        ("__syncwarp(0xffu << (t & 24));", "t ^ 8", True),
        ("__syncwarp(3u << (t & 30)); __syncwarp(5u << (t & 29));", "t ^ 3", False),
        ("if (t & 1) __syncwarp(); else __syncwarp();", "t ^ 1", False),
        ("__threadfence();", "t ^ 1", True),
        ("t = __shfl_sync(~0u, t, t);", "t ^ 1", True),
        ('asm volatile("bar.sync %0, 64;" :: "r"(1 + t / 64));', "t ^ 32", False),
        ('asm volatile("bar.sync %0, 64;" :: "r"(1 + t / 64));', "t ^ 64", True),
    ],
)
def test_what_orders_shared_accesses(between, neighbour, is_race):
    findings = check(f"{FILL}\n{between}\nout[t] = s[{neighbour}];", block=128)
    assert summary(findings) == [("race", 2, 4)] * is_race


def test_lockstep_orders_a_warp_but_not_one_instruction():
    volatile = "volatile __shared__ int s[64]; s[t] = t;\n"
    assert summary(check(f"{volatile} out[t] = s[t ^ 1];")) == [("race", 2, 3)]
    assert check(f"{volatile} out[t] = s[t ^ 1];", device="g80") == []
    assert summary(check(f"{volatile} out[t] = s[t ^ 32];", device="g80")) == [("race", 2, 3)]
    assert check(f"{volatile} out[t] = s[t ^ 32];", device="hd7970") == []
    assert summary(check("out[0] = t;", block=32, device="g80")) == [("race", 2)]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("out[0]++;", "race"),
        ("out[t / 2] = max(out[t / 2] * 2, 1);", "race"),
        ("volatile __shared__ int s; if (!t) s = 0; __syncthreads(); s += 1;", "race"),
        ("if (!out[0]) out[0] = 1;", "warning"),
        ("out[0] |= 4;", "warning"),
    ],
)
def test_lanes_in_lockstep_lose_equal_updates(body, kind):
    assert summary(check(body, block=32, device="hd7970")) == [(kind, 2)]


def test_a_race_between_blocks_is_found_although_the_numbers_are_right():
    (finding,) = check("if (t == 0) out[5] += 1;", grid=3)
    assert (finding.kind, finding.severity) == ("race", "error")
    assert str(finding).startswith(
        "kernel.cu:2: error: race on out in global memory\n     2 | if (t"
    )
    assert "Thread 0 of block 0 writes out[5] (of 4,096 elements)" in " ".join(
        finding.message.split()
    )


@pytest.mark.parametrize("body", ["out[0] = 7;", "if (t == 0) ((int2 *)out)[0] = make_int2(7, 8);"])
def test_writes_of_the_same_value_are_a_warning(body):
    assert summary(check(body, grid=2)) == [("warning", 2)]


def test_neighbouring_bytes_do_not_race():
    assert check("char *c = (char *)out; c[t] = t; c[t] += 1;") == []
    assert summary(check("((char *)out)[t] = t;\nout[100 + t] = out[t / 4];")) == [("race", 2, 3)]


def test_an_intended_race_is_silenced_by_line():
    body = "out[0] = t; // warpglass: ignore-race\nout[1] = t;"
    assert summary(check(body)) == [("race", 3)]


def test_atomics_race_only_with_plain_accesses():
    assert check("atomicAdd(out, 1); atomicMax(out, t);", grid=4) == []
    assert summary(check("if (t == 0) *out = 0;\natomicAdd(out, 1);")) == [("race", 2, 3)]
    loop = "int old = *out, guess; do { guess = old; old = atomicCAS(out, guess, guess + 3); } while (old != guess);"
    assert check(loop, grid=2) == []


LOCKED = """if (t % 8) return; int *lock = out + {lock}; while (atomicCAS(lock, 0, 1)) {{}} {fence}
out[9] += 1;
{fence} atomicExch(lock, 0);"""


@pytest.mark.parametrize(
    ("lock", "fence", "is_race"),
    [
        ("0", "__threadfence();", False),
        ("0", "", True),
        ("0", "__threadfence_block();", True),
        ("blockIdx.x", "__threadfence();", True),
    ],
)
def test_a_lock_needs_its_fence_and_to_be_the_same_lock(lock, fence, is_race):
    assert summary(check(LOCKED.format(lock=lock, fence=fence), grid=4)) == [("race", 3)] * is_race


def test_lanes_that_have_met_go_on_while_another_spins():
    body = """volatile int *flags = out; if (t == 32) flags[0] = 1;
    if (t == 0) while (!flags[1]); if (t == 2) while (!flags[0]);
    if (t == 1 || t == 2) __syncwarp(6); if (t == 2) flags[1] = 1;"""
    assert check(body) == []


def test_groups_of_one_warp_take_turns_at_a_lock():
    body = """unsigned group = 0xffu << (t & 24);
    if (t % 8 == 0) { while (atomicCAS(out, 0, 1)); __threadfence(); }
    __syncwarp(group); out[1 + t % 8] += 1; __threadfence(); __syncwarp(group);
    if (t % 8 == 0) { __threadfence(); atomicExch(out, 0); }"""
    assert check(body) == []
    out = ints(9)
    cuda(f"__global__ void k(int *out) {{ int t = threadIdx.x; {body} }}")(1, 64, (out,))
    assert out.tolist() == [0] + [8] * 8


LAST_BLOCK = """__shared__ bool is_last;
if (t == 5) out[1 + blockIdx.x] = 1;
__syncthreads(); if (t == 0) {{ {fence} is_last = atomicInc((unsigned *)out, 999) == gridDim.x - 1; {fence} }}
__syncthreads(); if (is_last) for (int i = t; i < gridDim.x; i += 64) atomicAdd(out + 2000, out[1 + i]);"""


@pytest.mark.parametrize("fence", ["__threadfence();", ""])
def test_last_block_reduction(fence):
    assert summary(check(LAST_BLOCK.format(fence=fence), grid=700)) == [("race", 3, 5)] * (
        not fence
    )


@pytest.mark.parametrize("device", ["a100", STACK_DEVICE], ids=["a100", "stack"])
def test_a_volatile_flag_after_a_fence_hands_data_over(device):
    body = """volatile int *flag = out; if (t) return;
    if (blockIdx.x) { out[1] = 5; __threadfence(); *flag = 1; } else { while (!*flag) {} __threadfence(); out[2] = out[1]; }"""
    assert check(body, grid=2, device=device) == []


@pytest.mark.parametrize(("order", "is_race"), [("release", False), ("relaxed", True)])
def test_release_and_acquire(order, is_race):
    body = f"""if (t == 0) {{ out[1] = 5; asm volatile("st.{order}.gpu.u32 [%0], 1;" :: "l"(out) : "memory"); }}
    if (t == 32) {{ int f; do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(f) : "l"(out) : "memory"); while (!f); out[2] = out[1]; }}"""
    assert summary(check(body)) == [("race", 2, 3)] * is_race


@pytest.mark.exhaustive(every=4)
@pytest.mark.parametrize(
    ("waits", "neighbour", "is_race"),
    [
        ("__pipeline_commit(); __pipeline_wait_prior(0);", "t", False),
        ("__pipeline_commit(); __pipeline_wait_prior(0); __syncthreads();", "t ^ 32", False),
        ("__pipeline_commit(); __pipeline_commit(); __pipeline_wait_prior(1);", "t", False),
        ("__pipeline_commit(); __pipeline_wait_prior(1);", "t", True),
        ("__pipeline_commit(); __syncthreads();", "t", True),
        ("__pipeline_commit(); __pipeline_wait_prior(0);", "t ^ 1", True),
    ],
)
def test_an_asynchronous_copy_needs_its_wait(waits, neighbour, is_race):
    body = f"{SHARED} __pipeline_memcpy_async(s + t, out + t, 4);\n{waits}\nout[100 + t] = s[{neighbour}];"
    findings = check(body, before="#include <cuda_pipeline.h>\n#line 1\n")
    assert summary(findings) == [("race", 2, 4)] * is_race


@pytest.mark.exhaustive(every=2)
@pytest.mark.parametrize("waits", [True, False])
def test_mbarrier_orders_arrivals_before_the_wait(waits):
    body = f"""{SHARED} __shared__ cuda::barrier<cuda::thread_scope_block> gate; if (t == 0) init(&gate, 64); __syncthreads();
    s[t] = t; cuda::memcpy_async(s + 64 + t, out + t, cuda::aligned_size_t<4>(4), gate); auto token = gate.arrive();
    {"gate.wait(cuda::std::move(token));" * waits} out[100 + t] = s[63 - t] + s[127 - t];"""
    findings = check(body, before="#include <cuda/barrier>\n#line 1\n")
    assert summary(findings) == [("race", 3, 4)] * (not waits)


@pytest.mark.parametrize(
    ("use", "kinds"), [("selp.b32 %r4, %r3, 0, %p1;", []), ("add.u32 %r4, %r3, 0;", ["race"])]
)
def test_a_load_that_was_moved_out_of_its_guard_is_no_race(use, kinds):
    kernel = ptx(
        f""".shared .b32 s; setp.eq.u32 %p1, %t, 0; @%p1 st.shared.u32 [s], 5;
        ld.shared.u32 %r3, [s]; {use} mad.wide.u32 %rd1, %t, 4, %out; st.global.u32 [%rd1], %r4;"""
    )
    assert [each.kind for each in kernel.check(1, 64, (ints(),))] == kinds


def test_four_threads_that_write_the_bytes_of_a_word_are_all_remembered():
    body = "char *c = (char *)out; c[t] = t;\nif (t % 4 == 3) out[100 + t] = c[t - 1];"
    assert summary(check(body)) == [("race", 2, 3)]


ONE_IS_LATE = """if (t) return; bool is_late = blockIdx.x == {late};
for (int turn = 0; turn < 2; turn++) {{ if (turn == is_late) {use}
    if (turn == 0) {{ __threadfence(); t = atomicAdd(out, 1); __threadfence(); }} }}
if (t == gridDim.x - 1) {last}"""


@pytest.mark.parametrize("late", [-1, 300])
@pytest.mark.parametrize(
    ("use", "last"),
    [
        ("out[2 + blockIdx.x] = out[1];", "out[1] = 5;"),
        ("atomicAdd(out + 1, 1);", "out[2] = out[1];"),
    ],
    ids=["reads", "atomics"],
)
def test_one_block_of_many_takes_its_ticket_too_early(use, last, late):
    findings = check(ONE_IS_LATE.format(late=late, use=use, last=last), grid=700)
    assert summary(findings) == [("race", 3, 5)] * (late >= 0)
    assert not findings.coverage.gaps


def test_a_release_does_not_reach_a_flag_with_the_same_hash():
    body = f"""if (t) return; int *other = flags + {SYNC_BUCKETS};
    if (blockIdx.x == 0) {{ *out = 1; __threadfence(); atomicExch(flags, 1); }}
    else {{ atomicAdd(other, 0); __threadfence(); out[1] = *out; }}"""
    findings = check(body, grid=2, before=f"__device__ int flags[{SYNC_BUCKETS + 1}];")
    assert summary(findings) == [("race", 3, 4)]


@pytest.mark.exhaustive
def test_accesses_that_the_archive_has_lost_are_a_gap():
    body = f"""out[1 + t] = *out; __threadfence();
    for (int i = t; i < {2 * ARCHIVE_CAPACITY}; i += 1024) out[1 + t] += out[2000 + i / 1024 % 2000];
    __syncthreads(); if (t == 0) *out = 1;"""
    findings = check(body, block=1024)
    assert (findings, findings.coverage.gaps) == ([], {Gap.BUSY_WORDS})


def test_a_block_whose_clock_runs_out_is_a_gap_and_gives_no_false_alarm(monkeypatch):
    def late_slice(state, run_slice=CheckerState.run_slice):
        block = state.checker.blocks[0]
        block.clock = block.clock and max(block.clock, LAST_CLOCK - 10)
        return run_slice(state)

    monkeypatch.setattr(CheckerState, "run_slice", late_slice)
    turn = "s[t] = i; __syncthreads(); out[t] = s[63 - t]; __syncthreads();"
    findings = check(f"{SHARED} for (int i = 0; i < 3000; i++) {{ {turn} }}")
    assert (findings, findings.coverage.gaps) == ([], {Gap.LONG_BLOCK})
