"""Rewrites LLVM code that LLVM 19's back end cannot compile."""

import re

_MASK = re.compile(r"^  %([\w.]+) = ([sz]ext) (?:nneg )?<2 x i1> (\S+) to <2 x i16>", re.MULTILINE)
_IN_PARTS = r"""  %first.\1 = extractelement <2 x i1> \3, i32 0
  %second.\1 = extractelement <2 x i1> \3, i32 1
  %low.\1 = \2 i1 %first.\1 to i16
  %high.\1 = \2 i1 %second.\1 to i16
  %half.\1 = insertelement <2 x i16> poison, i16 %low.\1, i32 0
  %\1 = insertelement <2 x i16> %half.\1, i16 %high.\1, i32 1"""


def with_split_masks(llvm_code: str) -> str:
    """Widens the outcome of comparing two `short2` or `half2` one component at a time."""
    return _MASK.sub(_IN_PARTS, llvm_code)
