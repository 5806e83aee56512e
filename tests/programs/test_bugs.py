"""Faulty programs. A finding is known by the comment on its line of bugs.cu."""

import signal

import pytest

BAD_CALLS = [
    ("bad-copy", "too long", "writes 32 bytes of d_a, which has 16"),
    ("bad-copy", "wrong way", "writes host memory, but its direction is cudaMemcpyHostToDevice"),
    ("bad-pointer", "null", "reads through a null pointer"),
    ("bad-pointer", "read-only", "cudaMemcpy writes at 0x"),
    ("bad-copy", "before the start", "from byte -4 of d_a"),
    ("bad-copy", "negative size", f"writes {2**64 - 1:,} bytes"),
    ("bad-pointer", "negative on the host", "which the host cannot read"),
    ("bad-copy", "past a variable", "8 bytes from byte 12 of table, which has 16"),
    ("bad-pointer", "quoted", "without & or quotes"),
    ("bad-copy", "pitch", "2 rows of 8 bytes, with a pitch of 4"),
    ("bad-free", "middle", "byte 4 of d_a"),
    ("bad-free", "host", "CUDA did not allocate"),
    ("bad-free", "pinned", "needs cudaFreeHost"),
    ("double-free", "twice", "frees d_b twice: it was freed at bugs.cu:"),
    ("use-after-free", "freed", "reads d_b, which was freed at bugs.cu:"),
    ("bad-handle", "destroyed", "no stream"),
    ("bad-launch", "large block", "2048 threads per block"),
    ("bad-launch", "past its bounds", "the kernel's __launch_bounds__ allow 64"),
    ("bad-launch", "shared", "may have 49,152"),
    ("bad-launch", "cooperative", f"holds {108 * 32:,}"),
    ("failed-call", "huge", "cudaErrorMemoryAllocation"),
]


@pytest.mark.parametrize(("command", "status"), [("run", 0), ("check", 1)])
def test_a_bad_call_gives_its_error_code_and_is_explained(warpglass, command, status):
    outcome = warpglass(f"{command} bugs.cu -- bad_calls")
    assert (outcome.status, outcome.out) == (status, "done\n")
    assert outcome.found == [(kind, comment) for kind, comment, _ in BAD_CALLS]
    for _, comment, words in BAD_CALLS:
        assert words in outcome.message(comment)
        assert words in outcome.err


@pytest.mark.parametrize("command", ["run", "profile", "profile --sample"])
def test_a_fault_shows_at_the_next_wait_and_sticks(warpglass, command):
    outcome = warpglass(f"{command} bugs.cu -- overrun")
    assert (outcome.status, outcome.out) == (0, "sticky\ndone\n")
    assert outcome.found == [("out-of-bounds", "store")]
    assert "byte 16 of d_x" in outcome.err


def test_a_check_reports_a_bug_once_and_lets_the_program_go_on(warpglass):
    outcome = warpglass("check bugs.cu -- overrun")
    assert (outcome.status, outcome.out, outcome.data["status"]) == (1, "done\n", 0)
    assert outcome.found == [("out-of-bounds", "store")]
    assert "d_x[4] (of 4 elements)" in outcome.err
    assert outcome.err.endswith("bugs.cu, 3 launches: 1 error, 1 warning.\n")  # a leak


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize(
    ("scenario", "kind", "words"),
    [
        ("stale", "use-after-free", "was freed at bugs.cu:"),
        ("host_pointer", "out-of-bounds", "Argument 1 points to host memory"),
    ],
)
def test_a_kernels_bad_pointer_is_explained(warpglass, command, scenario, kind, words):
    outcome = warpglass(f"{command} bugs.cu -- {scenario}")
    assert outcome.found == [(kind, "store")]
    assert words in outcome.message("store")


def test_a_check_follows_memory_from_launch_to_launch(warpglass):
    outcome = warpglass("check bugs.cu -- kernel_bugs")
    assert outcome.out == "done\n"
    assert outcome.found == [
        ("uninitialized", "sum"),
        ("uninitialized", "never cleared"),
        ("race", "race"),
        ("assertion", "assertion"),
    ]
    assert "d_unset[2]" in outcome.message("sum")


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("-- deadlock", "deadlock"),
        ("--timeout 0.2 -- endless", "timeout"),
        ("--max-instructions 1 -- kernel_bugs", "max-instructions"),
    ],
)
def test_a_program_that_cannot_end_is_stopped(warpglass, words, kind):
    outcome = warpglass(f"run bugs.cu {words}")
    assert outcome.status == 1
    assert outcome.out == {"deadlock": "waiting\n"}.get(kind, "")  # what it had printed is kept
    assert [each for each, _ in outcome.found] == [kind]


def test_a_program_sets_the_size_of_printfs_buffer(warpglass):
    outcome = warpglass("run bugs.cu -- flood")
    assert outcome.out == "hello\nhello\ndone\n"
    assert "30 calls" in outcome.err


def test_text_that_a_gpu_would_lose_is_printed_with_a_warning(warpglass):
    outcome = warpglass("run bugs.cu -- impatient")
    assert (outcome.out, outcome.found) == ("done\nhello\n", [("lost-output", None)])


@pytest.mark.parametrize(
    ("scenario", "number", "found", "words"),
    [
        ("device_pointer", signal.SIGSEGV, ("host-crash", "dereference"), "d_x, which is device"),
        (
            "freed_managed",
            signal.SIGSEGV,
            ("use-after-free", "freed managed"),
            "x, which was freed",
        ),
        ("aborts", signal.SIGABRT, ("host-crash", "abort"), "the host code aborted"),
    ],
)
def test_a_crash_of_the_host_code_is_reported_as_such(warpglass, scenario, number, found, words):
    outcome = warpglass(f"run bugs.cu -- {scenario}")
    assert (outcome.status, outcome.found) == (128 + number, [found])
    assert words in outcome.err


def test_a_check_finds_what_the_debug_build_hides(warpglass):
    outcome = warpglass("check bugs.cu -- misaligned")
    assert outcome.found == [("misaligned", "vector")]
