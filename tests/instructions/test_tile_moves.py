"""`ldmatrix`, `stmatrix` and `movmatrix`, with each layout as PTX's specification has it."""

import numpy as np
import pytest
from instructions.matrices import BLACKWELL
from kernels import both_ways, ptx

import warpglass as wg


def tile_kernel(body):
    """Shared memory starts and ends in `data`. %r2 is a lane's address, %r4 on its tiles."""
    return ptx(
        f""".shared .align 16 .b8 memory[4096]; mov.u32 %r1, memory;
        mad.wide.u32 %rd0, %t, 4, %offsets; ld.global.u32 %r2, [%rd0]; add.u32 %r2, %r2, %r1;
        mad.lo.u32 %r1, %t, 128, %r1; mad.wide.u32 %data, %t, 128, %data;
        mad.wide.u32 %tiles, %t, 16, %tiles;
        {"".join(f"ld.u64 %rd1, [%data+{i}]; st.shared.u64 [%r1+{i}], %rd1;" for i in WORDS)}
        ld.global.v4.b32 {{%r4, %r5, %r6, %r7}}, [%tiles]; bar.sync 0;
        {body}
        bar.sync 0; st.global.v4.b32 [%tiles], {{%r4, %r5, %r6, %r7}};
        {"".join(f"ld.shared.u64 %rd1, [%r1+{i}]; st.u64 [%data+{i}], %rd1;" for i in WORDS)}""",
        ("data", "offsets", "tiles"),
    )


WORDS = range(0, 128, 8)
TILES = {1: "{%r4}", 2: "{%r4, %r5}", 4: "{%r4, %r5, %r6, %r7}"}


def tile_arguments(lines):
    rng = np.random.default_rng(0)
    data, tiles = (rng.integers(2**16, size=shape, dtype="u2") for shape in ((256, 8), (32, 4, 2)))
    return data, 16 * np.asarray(lines, np.uint32), tiles


def as_tiles(lanes, count, trans):
    """Four neighbouring lanes hold a row."""
    tiles = lanes.transpose(1, 0, 2).reshape(4, 8, 8)[:count]
    return tiles.transpose(0, 2, 1) if trans else tiles


@pytest.mark.parametrize(("count", "trans"), [(1, ""), (2, ".trans"), (4, ""), (4, ".trans")])
@pytest.mark.parametrize("action", ["ld", "st"])
def test_tiles_move_between_registers_and_the_lines_that_lanes_name(action, count, trans):
    lines = np.random.default_rng(count).permutation(256)[:32]
    lines[8 * count :] = 10**6  # the other lanes' addresses do not matter
    data, _, tiles = arguments = tile_arguments(lines)
    data_before, tiles_before = data.copy(), tiles.copy()
    operands = f"{TILES[count]}, [%r2]" if action == "ld" else f"[%r2], {TILES[count]}"
    move = f"{action}matrix.sync.aligned.m8n8.x{count}{trans}.shared.b16 {operands};"
    both_ways(tile_kernel(move), 1, 32, arguments)
    used = lines[: 8 * count]
    assert np.array_equal(as_tiles(tiles, count, trans), data[used].reshape(count, 8, 8))
    assert np.array_equal(np.delete(data, used, 0), np.delete(data_before, used, 0))
    assert np.array_equal(*((data, data_before) if action == "ld" else (tiles, tiles_before)))


def move_bytes(instruction):
    """The lines that the lanes name, and each lane's four registers, as bytes afterwards."""
    lines = np.random.default_rng(8).permutation(256)[:32]
    data, _, tiles = arguments = tile_arguments(lines)
    both_ways(tile_kernel(instruction), 1, 32, arguments, device=BLACKWELL)
    return data[lines].view("u1"), tiles.view("u1")


def widened(lines, bits):
    stream = np.unpackbits(lines, axis=1, bitorder="little")[:, : 16 * bits]
    return stream.reshape(-1, 16, bits) @ 2 ** np.arange(bits)


# These layouts are CUTLASS's, since PTX gives them only as pictures.
@pytest.mark.parametrize(("type", "bits"), [("b8", 8), ("b8x16.b6x16_p32", 6)])
def test_matrices_of_16_by_16_bytes_are_loaded_transposed(type, bits):
    name = f"ldmatrix.sync.aligned.m16n16.x2.trans.shared.{type}"
    lines, held = move_bytes(f"{name} {TILES[4]}, [%r2];")
    g, t, r, i = np.indices((8, 4, 4, 4)).reshape(4, *held.shape)
    assert np.array_equal(held, widened(lines, bits)[16 * (r // 2) + 4 * t + i, g + 8 * (r % 2)])


def test_packed_elements_are_loaded_into_bytes():
    lines, held = move_bytes(
        f"ldmatrix.sync.aligned.m8n16.x4.shared.b8x16.b4x16_p64 {TILES[4]}, [%r2];"
    )
    g, t, r, i = np.indices((8, 4, 4, 4)).reshape(4, *held.shape)
    assert np.array_equal(held, widened(lines, 4)[8 * r + g, 4 * t + i])


def test_accumulators_of_bytes_are_stored_transposed():
    lines, held = move_bytes(f"stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [%r2], {TILES[4]};")
    g, t, r, i = np.indices((8, 4, 4, 4)).reshape(4, *held.shape)
    assert np.array_equal(held, lines[8 * r + 2 * t + i % 2, g + 8 * (i // 2)])


def test_lanes_that_come_by_different_paths_meet_at_a_matrix_instruction():
    # The branch that is never taken leaves the two halves of the warp without a join.
    kernel = tile_kernel("""
        setp.lt.u32 %p0, %t, 16; setp.gt.u32 %p1, %t, 99; @%p0 bra MEET; @%p1 bra PAST;
        not.b32 %r4, %r4;
        MEET: movmatrix.sync.aligned.m8n8.trans.b16 %r4, %r4; PAST:""")
    *_, tiles = arguments = tile_arguments(range(32))
    expected = tiles.copy()
    expected[16:] = ~expected[16:]
    both_ways(kernel, 1, 32, arguments)
    assert np.array_equal(as_tiles(tiles, 1, ""), as_tiles(expected, 1, ".trans"))


@pytest.mark.parametrize(
    ("count", "stride", "passes"), [(4, 1, 4), (4, 8, 32), (2, 2, 4), (1, 5, 1)]
)
def test_a_tile_takes_a_pass_unless_its_lines_share_banks(count, stride, passes):
    arguments = tile_arguments(np.arange(32) * stride)
    words = f"sync.aligned.m8n8.x{count}"
    moves = f"""cvt.u64.u32 %rd2, %r2; cvta.shared.u64 %rd2, %rd2;
        ldmatrix.{words}.b16 {TILES[count]}, [%rd2];
        stmatrix.{words}.shared::cta.b16 [%r2], {TILES[count]};"""
    before, after = (tile_kernel(each).profile(1, 32, arguments).metrics for each in ("", moves))
    for name in ("shared_load_passes", "shared_store_passes"):
        assert after[name] - before[name] == passes


@pytest.mark.parametrize(("offset", "kind"), [(4096, "out-of-bounds"), (8, "misaligned")])
def test_a_bad_line_is_a_fault_of_the_lane_that_named_it(offset, kind):
    _, offsets, _ = arguments = tile_arguments(range(32))
    offsets[5] = offset
    with pytest.raises(wg.KernelFault) as fault:
        tile_kernel("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r4}, [%r2];")(1, 32, arguments)
    assert (fault.value.kind, fault.value.thread) == (kind, (5, 0, 0))
