"""Rewrites LLVM code that LLVM 19's back end cannot compile, or compiles wrongly."""

import re
from collections import Counter

_NAME = r"[\w.$-]+"


def mended(llvm_code: str) -> str:
    for mend in (
        _without_unused_functions,
        _with_padded_triples,
        _with_bytes_as_words,
        _with_frozen_vectors,
        _with_split_masks,
        _with_negative_truths,
        _with_distinct_strides,
    ):
        llvm_code = mend(llvm_code)
    return llvm_code


def _without_unused_functions(llvm_code: str) -> str:
    """One that has been inlined everywhere may have parameters that the back end fails on."""
    mentions = Counter(re.findall(f"@{_NAME}", llvm_code))
    function = rf"(?m)^define (?!.*_kernel void)[^@\n]*(@{_NAME})(?s:.*?)^\}}$"
    return re.sub(function, lambda found: found[0] * (mentions[found[1]] > 1), llvm_code)


def _with_padded_triples(llvm_code: str) -> str:
    """A constant of three components takes the room of four, but the back end leaves no gap."""
    structures = dict(re.findall(r"(?m)^(%\S+) = type (.*)", llvm_code))

    def spelled_out(text: str) -> str:
        """So that the members change in this constant alone."""
        structure = rf"%(?:struct|union)\.{_NAME}"
        return re.sub(structure, lambda name: spelled_out(structures[name[0]]), text)

    def padded(table: re.Match[str]) -> str:
        text = re.sub(r"(<3 x (\w+)> <[^<>]*)>", r"\1, \2 zeroinitializer>", spelled_out(table[0]))
        return text.replace("<3 x ", "<4 x ")

    return re.sub(r"(?m)^@.*<3 x \w+> (?:<|splat).*", padded, llvm_code)


def _with_bytes_as_words(llvm_code: str) -> str:
    """The back end loads 16 bytes at once whatever their alignment. With words, it heeds that."""

    def as_words(found: re.Match[str]) -> str:
        name, load, count, rest = found.groups()
        words = f"<{int(count) // 4} x i32>"
        cast = f"%{name} = bitcast {words} %words.{name} to <{count} x i8>"
        return f"  %words.{name} = {load}{words}{rest}\n  {cast}"

    loose = rf"(?m)^  %({_NAME}) = (load (?:volatile )?)<(16|32|64) x i8>(, .*, align [1248]\b.*)"
    return re.sub(loose, as_words, llvm_code)


def _with_frozen_vectors(llvm_code: str) -> str:
    """The back end would access `v[i]` alone, and forget which memory `v` is in."""
    varying_index = rf"(?=.*, i\d+ %{_NAME}(?:, !|\n))"
    subscript = rf"(?m)^  %({_NAME}) = (\w+element) (<\d+ x \w+>) (%{_NAME}){varying_index}"
    return re.sub(subscript, r"  %frozen.\1 = freeze \3 \4\n  %\1 = \2 \3 %frozen.\1", llvm_code)


def _with_split_masks(llvm_code: str) -> str:
    """Widens the outcome of comparing pairs one component at a time, as a `short2` needs."""
    mask = rf"(?m)^  %({_NAME}) = ([sz]ext) (?:nneg )?<2 x i1> (\S+) to <2 x (\w+)>"
    in_parts = r"""  %first.\1 = extractelement <2 x i1> \3, i32 0
        %second.\1 = extractelement <2 x i1> \3, i32 1
        %low.\1 = \2 i1 %first.\1 to \4
        %high.\1 = \2 i1 %second.\1 to \4
        %half.\1 = insertelement <2 x \4> poison, \4 %low.\1, i32 0
        %\1 = insertelement <2 x \4> %half.\1, \4 %high.\1, i32 1"""
    return re.sub(mask, in_parts, llvm_code)


def _with_negative_truths(llvm_code: str) -> str:
    """A true component of a vector is -1, and the back end would convert it to the float 1."""

    def selected(found: re.Match[str]) -> str:
        result, condition, type, width, element = found.groups()
        true = f"<{', '.join([f'{element} -1.0'] * int(width))}>" if width else "-1.0"
        return f"{result} = select {condition}, {type} {true}, {type} zeroinitializer"

    conversion = rf"(?m)(^  \S+) = sitofp ((?:<\d+ x i1>|i1) %{_NAME}) to (<(\d+) x (\w+)>|\w+)"
    return re.sub(conversion, selected, llvm_code)


def _with_distinct_strides(llvm_code: str) -> str:
    """The pass that merges accesses compares indices alone: it takes `p[i]` for `((char4 *)p)[i]`.

    So each type gets an index of its own, which picks a member at offset 0.
    """
    numbers: dict[str, int] = {}

    def numbered(address: re.Match[str]) -> str:
        start, element, pointer = address.groups()
        number = numbers.setdefault(element, len(numbers))
        return f"{start}{{ {'{}, ' * number}[0 x {element}] }}{pointer}, i64 0, i32 {number}"

    start, varying_index = r"^  \S+ = getelementptr (?:inbounds |nusw |nuw )*", "(?=, .*%)"
    base = rf"ptr (?:addrspace\(\d+\) )?(?:[%@]{_NAME}|(?:getelementptr|addrspacecast) .*\))"
    return re.sub(f"(?m)({start})(.*?)(, {base}){varying_index}", numbered, llvm_code)
