"""Rewrites LLVM code that LLVM 19's back end cannot compile, or compiles wrongly."""

import re
from collections import Counter

_MASK = re.compile(r"^  %([\w.]+) = ([sz]ext) (?:nneg )?<2 x i1> (\S+) to <2 x (\w+)>", re.M)
_IN_PARTS = r"""  %first.\1 = extractelement <2 x i1> \3, i32 0
  %second.\1 = extractelement <2 x i1> \3, i32 1
  %low.\1 = \2 i1 %first.\1 to \4
  %high.\1 = \2 i1 %second.\1 to \4
  %half.\1 = insertelement <2 x \4> poison, \4 %low.\1, i32 0
  %\1 = insertelement <2 x \4> %half.\1, \4 %high.\1, i32 1"""
_TABLE_OF_TRIPLES = re.compile(r"^@.*<3 x \w+> (?:<|splat).*", re.MULTILINE)
_TRIPLE = re.compile(r"(<3 x (\w+)> <[^<>]*)>")
_STRUCTURE = re.compile(r"%(?:struct|union)\.[\w.$]+")
_STRUCTURE_DEFINITION = re.compile(r"^(%\S+) = type (.*)", re.MULTILINE)
_SYMBOL = re.compile(r"@[\w.$]+")
_FUNCTION = re.compile(r"^define (?!.*_kernel void)[^@]*(@[\w.$]+)(?s:.*?)^\}$", re.MULTILINE)
_ELEMENT_ADDRESS = re.compile(
    r"(= getelementptr (?:inbounds |nusw |nuw )*)(?P<type>.*?)"
    r"(, ptr (?:addrspace\(\d+\) )?(?:[%@][\w.$-]+|(?:getelementptr|addrspacecast) .*\)))"
    r"(?=, .*%)"
)
"""One with an index that varies."""
_LOOSE_BYTES = re.compile(
    r"^  %([\w.]+) = (load (?:volatile )?)<(16|32|64) x i8>(, .*, align [1248]\b.*)", re.MULTILINE
)
_SUBSCRIPT = re.compile(
    r"^  %([\w.]+) = (\w+element) (<\d+ x \w+>) (%[\w.]+)(?=.*, i\d+ %[\w.]+(?:, !|$))",
    re.MULTILINE,
)
"""One whose index varies."""
_OF_A_FROZEN_VECTOR = r"""  %frozen.\1 = freeze \3 \4
  %\1 = \2 \3 %frozen.\1"""


def mended(llvm_code: str) -> str:
    for mend in (
        _without_unused_functions,
        _with_padded_triples,
        _with_bytes_as_words,
        _with_frozen_vectors,
        _with_split_masks,
        _with_distinct_strides,
    ):
        llvm_code = mend(llvm_code)
    return llvm_code


def _with_frozen_vectors(llvm_code: str) -> str:
    """The back end would access `v[i]` alone, and forget which memory `v` is in."""
    return _SUBSCRIPT.sub(_OF_A_FROZEN_VECTOR, llvm_code)


def _with_bytes_as_words(llvm_code: str) -> str:
    """The back end loads 16 bytes at once whatever their alignment. With words, it heeds that."""

    def as_words(found: re.Match[str]) -> str:
        name, load, count, rest = found.groups()
        words = f"<{int(count) // 4} x i32>"
        cast = f"  %{name} = bitcast {words} %words.{name} to <{count} x i8>"
        return f"  %words.{name} = {load}{words}{rest}\n{cast}"

    return _LOOSE_BYTES.sub(as_words, llvm_code)


def _with_distinct_strides(llvm_code: str) -> str:
    """The pass that merges accesses compares indices alone: it takes `p[i]` for `((char4 *)p)[i]`.

    So each type gets an index of its own, which picks a member at offset 0.
    """
    numbers: dict[str, int] = {}

    def numbered(address: re.Match[str]) -> str:
        start, element, pointer = address.groups()
        number = numbers.setdefault(element, len(numbers))
        return f"{start}{{ {'{}, ' * number}[0 x {element}] }}{pointer}, i64 0, i32 {number}"

    return _ELEMENT_ADDRESS.sub(numbered, llvm_code)


def _without_unused_functions(llvm_code: str) -> str:
    """One that has been inlined everywhere may have parameters that the back end fails on."""
    mentions = Counter(_SYMBOL.findall(llvm_code))
    return _FUNCTION.sub(lambda found: found[0] * (mentions[found[1]] > 1), llvm_code)


def _with_padded_triples(llvm_code: str) -> str:
    """A constant of three components takes the room of four, but the back end leaves no gap."""
    structures = dict(_STRUCTURE_DEFINITION.findall(llvm_code))

    def spelled_out(text: str) -> str:
        """So that the members change in this constant alone."""
        return _STRUCTURE.sub(lambda name: spelled_out(structures[name[0]]), text)

    def padded(table: re.Match[str]) -> str:
        text = _TRIPLE.sub(r"\1, \2 zeroinitializer>", spelled_out(table[0]))
        return text.replace("<3 x ", "<4 x ")

    return _TABLE_OF_TRIPLES.sub(padded, llvm_code)


def _with_split_masks(llvm_code: str) -> str:
    """Widens the outcome of comparing pairs one component at a time, as a `short2` needs."""
    return _MASK.sub(_IN_PARTS, llvm_code)
