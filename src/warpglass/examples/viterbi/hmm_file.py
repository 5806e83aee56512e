"""Reads a model in HMMER2's text format, which holds log-odds in thousandths of a bit."""

import re
from pathlib import Path

import numpy as np

from warpglass.examples.viterbi.alphabets import AMINO, NUCLEIC
from warpglass.examples.viterbi.lines import Line, read_lines
from warpglass.examples.viterbi.model import PER_BIT, Floats, Model
from warpglass.examples.viterbi.probabilities import Probabilities, model_of

_ALPHABETS = {"amino": AMINO, "nucleic": NUCLEIC}
_NEEDED = ("LENG", "ALPH", "XT", "NULT", "NULE")
_SCORE = re.compile(r"\*|[-+]?[0-9]{1,5}")
_LINES_PER_NODE = 3


def read_model(path: Path) -> Model:
    header, table = _sections(read_lines(path))
    alphabet = _ALPHABETS.get(_value(header["ALPH"]))
    if alphabet is None:
        raise header["ALPH"].error("the alphabet must be Amino or Nucleic.")
    size = len(alphabet.residues)
    background = _odds(header["NULE"], size, may_be_impossible=False) / size
    has_map = "MAP" in header and _value(header["MAP"]) == "yes"

    _titles, start, *body, end = table
    match, insert, moves = [], [], []
    for node, first in enumerate(range(0, len(body), _LINES_PER_NODE), start=1):
        # Where lines are missing, the closing one stands in and is refused.
        matches, inserts, transitions, *_ = *body[first : first + _LINES_PER_NODE], end, end
        if matches.words[0] != str(node):
            raise matches.error(f"expected node {node}.")
        if has_map:  # the alignment's column follows, and in converted files further notes
            matches = matches._replace(text=" ".join(matches.words[: size + 2][:-1]))
        match.append(_odds(matches, size) * background)
        insert.append(_odds(inserts, size) * background)
        moves.append(_odds(transitions, 9))
    if _value(header["LENG"]) != str(len(match)) or not match:
        raise header["LENG"].error(f"LENG must count the nodes, of which there are {len(match)}.")

    to_match, _, to_delete = _odds(start, 3, labels=0)
    if not to_match + to_delete:
        raise start.error("the model cannot be entered.")
    return model_of(
        Probabilities(
            alphabet,
            background,
            null=_odds(header["NULT"], 2, may_be_impossible=False),
            flanks=_odds(header["XT"], 8).reshape(4, 2),
            first_delete=to_delete / (to_match + to_delete),
            match=np.array(match),
            insert=np.array(insert),
            moves=np.array(moves),
        )
    )


def _sections(lines: list[Line]) -> tuple[dict[str, Line], list[Line]]:
    """The header by tag, and the lines from the one after `HMM` to the closing `//`."""
    tags = [line.words[0] for line in lines]
    if tags[0].startswith("HMMER3"):
        raise lines[0].error("this is a HMMER3 model. `hmmconvert -2` makes a HMMER2 one of it.")
    if tags[0].startswith(">"):
        raise lines[0].error("this looks like FASTA. Name the model first, and then the sequences.")
    if not tags[0].startswith("HMMER2"):
        raise lines[0].error(
            "expected 'HMMER2.0'. A model is plain, uncompressed UTF-8 text, which "
            "`hmm2convert -a` makes of a binary one."
        )
    if "//" not in tags:
        raise lines[-1].error("the file ends before the model's closing '//'.")
    end = tags.index("//")
    if lines[end + 1 :]:
        raise lines[end + 1].error("more follows the first model. `hmm2fetch` extracts one.")
    if "HMM" not in tags[: end - 2]:
        raise lines[end].error("the model ends without a table of scores, which starts at 'HMM'.")
    start = tags.index("HMM")
    header = dict(zip(tags[:start], lines, strict=False))
    for tag in _NEEDED:
        if tag not in header:
            raise lines[start].error(f"the header ends without a line for {tag}.")
    return header, lines[start + 1 :]


def _value(line: Line) -> str:
    return " ".join(line.words[1:]).lower()


def _odds(line: Line, count: int, labels: int = 1, may_be_impossible: bool = True) -> Floats:
    words = line.words[labels:]
    if len(words) != count:
        raise line.error(f"expected {count} scores, not {len(words)}.")
    for word in words:
        if not _SCORE.fullmatch(word):
            raise line.error(f"{word!r} is not a score: a whole number of up to 5 digits, or *.")
    if "*" in words and not may_be_impossible:
        raise line.error("nothing in the null model can be impossible (*).")
    return np.array([0.0 if word == "*" else 2 ** (int(word) / PER_BIT) for word in words])
