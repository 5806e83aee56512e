"""Every kernel gives the oracle's scores, and the oracle HMMER's."""

import random
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from opencl_kernels import NEEDS_LIBCLC

import warpglass as wg
from warpglass.examples.viterbi.fasta import read_fasta
from warpglass.examples.viterbi.hmm_file import read_model
from warpglass.examples.viterbi.model import IMPOSSIBLE, in_bits
from warpglass.examples.viterbi.oracle import viterbi
from warpglass.examples.viterbi.search import Search
from warpglass.examples.viterbi.seeded import seeded_model, seeded_records
from warpglass.examples.viterbi.steps import CUDA_STEPS, STEPS

TUTORIAL = Path("/usr/share/doc/hmmer2/examples/tutorial")
NEEDS_HMMER = pytest.mark.skipif(
    not (shutil.which("hmm2search") and TUTORIAL.is_dir()), reason="needs Debian's hmmer2"
)


def encoded(model, records):
    return [model.alphabet.encode(record.letters) for record in records]


def search(step, model, sequences, device="a100"):
    return Search(STEPS[step], model, sequences, wg.device(device))


@pytest.fixture(scope="module")
def case():
    """Nodes that fill no warp, sequences that fill no block, and hits with long gaps."""
    model = seeded_model(1, nodes=45)
    consensus = model.emissions[:, 0, :20].argmax(axis=1).tolist()
    sequences = [sequence[:30] for sequence in encoded(model, seeded_records(model, 120, 1))]
    sequences += [consensus[:4] + consensus[-gap:] for gap in range(1, 40, 3)]
    sequences += [[0], consensus * 3, [*consensus[:20], 20, 21, 22, 23, *consensus[20:]]]
    return model, sequences, [viterbi(model, sequence) for sequence in sequences]


@pytest.mark.parametrize(
    ("step", "device"),
    [
        *((step, "a100") for step in CUDA_STEPS),
        *((step, "g80") for step in CUDA_STEPS if step != "warp"),
        *(pytest.param("opencl", name, marks=NEEDS_LIBCLC) for name in ("hd7970", "mali-g76")),
    ],
)
def test_a_kernel_gives_the_oracles_scores(case, step, device):
    model, sequences, expected = case
    assert search(step, model, sequences, device).scores() == expected


@pytest.mark.parametrize("step", ["coalesced", "warp"])
def test_a_sequence_that_no_path_emits_is_impossible(case, step):
    model, *_ = case
    emissions = model.emissions.copy()
    emissions[:, :, 0] = IMPOSSIBLE
    model, sequences = replace(model, emissions=emissions), [[0] * 50, [0] * 20 + [1] + [0] * 20]
    scores = search(step, model, sequences).scores()
    assert scores == [viterbi(model, sequence) for sequence in sequences]
    assert in_bits(scores[0]) == "-inf"
    assert scores[1] > -1_000_000


def test_g80s_shared_memory_holds_the_emissions_of_85_nodes():
    fits, too_large = seeded_model(0, nodes=85), seeded_model(0, nodes=86)  # of 2 x 24 words each
    assert search("shared", fits, [[1, 2]], "g80").scores() == [viterbi(fits, [1, 2])]
    with pytest.raises(wg.UnsupportedError, match="16,512 bytes of shared memory"):
        search("shared", too_large, [[1, 2]], "g80")


def test_each_step_mends_what_the_tutorial_says():
    model = seeded_model(0, nodes=4)
    sequences = encoded(model, seeded_records(model, 512, 0))
    thread, by_length, coalesced, constant, shared, warp = (
        search(step, model, sequences).profile(every_block=True, advice=False).metrics
        for step in CUDA_STEPS
    )
    assert thread["simd_utilization"] < 0.7 < 0.85 < by_length["simd_utilization"]
    assert coalesced["global_store_transactions"] < by_length["global_store_transactions"] / 6
    # Of a cell's 14 loads, 9 are the node's and 2 its emissions.
    assert constant["global_load_requests"] < 0.45 * coalesced["global_load_requests"]
    assert shared["global_load_requests"] < 0.7 * constant["global_load_requests"]
    assert shared["shared_load_passes"] == shared["shared_load_requests"]
    assert warp["global_store_requests"] == len(sequences)


def hmm2build(folder, alignment, *options):
    path = folder / "built.hmm"
    subprocess.run(["hmm2build", *options, path, alignment], check=True, capture_output=True)
    return path


def assert_agrees_with_hmm2search(model_path, fasta_path, oracle_every):
    command = ["hmm2search", "--null2", "-E", "1e9", "-A", "0", model_path, fasta_path]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    table = output.partition("Scores for complete")[2].partition("\n\n")[0].splitlines()[3:]
    expected = {row.split()[0]: row.split()[-3] for row in table}

    model, records = read_model(model_path), read_fasta(fasta_path)
    sequences = encoded(model, records)
    scores = search("warp", model, sequences).scores()
    assert {r.name: in_bits(s) for r, s in zip(records, scores, strict=True)} == expected
    assert scores[::oracle_every] == [viterbi(model, each) for each in sequences[::oracle_every]]


@NEEDS_HMMER
def test_630_globins_against_the_rna_recognition_motif():
    assert_agrees_with_hmm2search(TUTORIAL / "rrm.hmm", TUTORIAL / "globins630.fa", 60)


@NEEDS_HMMER
@pytest.mark.parametrize("options", [[], ["-f"], ["-s"]], ids=["whole", "fragments", "one-hit"])
def test_630_globins_against_their_family(tmp_path, options):
    model = hmm2build(tmp_path, TUTORIAL / "globins50.msf", *options)
    assert_agrees_with_hmm2search(model, TUTORIAL / "globins630.fa", 100)


@NEEDS_HMMER
@pytest.mark.parametrize(
    ("option", "residues", "others"),
    [("--amino", "ACDEFGHIKLMNPQRSTVWY", "BJOUXZ"), ("--nucleic", "ACGT", "UNRYMKSWHBVDX")],
)
def test_ambiguous_letters_and_repeated_hits(tmp_path, option, residues, others):
    rng = random.Random(0)
    ancestor = rng.choices(residues, k=40)

    def mutant(letters):
        return "".join(rng.choice(letters) if rng.random() < 0.15 else old for old in ancestor)

    family, fasta = tmp_path / "family.sto", tmp_path / "sequences.fa"
    rows = "".join(f"s{n} {mutant(residues + '-')}\n" for n in range(12))
    family.write_text(f"# STOCKHOLM 1.0\n{rows}//\n")
    fasta.write_text("".join(f">s{n}\n{mutant(others) * (1 + n % 3)}\n" for n in range(30)))
    assert_agrees_with_hmm2search(hmm2build(tmp_path, family, option), fasta, 3)
