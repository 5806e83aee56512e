"""Makes a use of some of a vector's components touch no others.

clang loads the whole vector, and for an assignment stores all of it back. The checker would take
that for a read of a write-only buffer, or for a race with the work-item that owns the others.
"""

import re
from collections import Counter

_FUNCTION = re.compile(r"^define .*?^\}$", re.MULTILINE | re.DOTALL)
_FLOAT_BYTES = {"half": 2, "float": 4, "double": 8}
_VALUE = re.compile(r"%([\w.]+)")
_LOAD = (
    r"^  %(?P<old>[\w.]+) = load (?P<vector><(?P<width>\d+) x (?P<type>i\d+|half|float|double)>), "
    r"(?P<address>(?P<pointer>ptr addrspace\([13]\)) .+?), align (?P<align>\d+)(?P<line>.*)\n"
)
_ASSIGNMENT = re.compile(
    _LOAD + r"(?P<steps>(?:  \S+ = shufflevector .*\n)?  %(?P<new>[\w.]+) = "
    r"(?:shufflevector (?P=vector) %(?P=old), .*<(?P<mask>i32 .*)>"
    r"|insertelement (?P=vector) %(?P=old), .*, (?P<index>i\d+ [^,\s]+)).*\n)"
    r"  store (?P=vector) %(?P=new), (?P=address), align .*\n",
    re.MULTILINE,
)
_READ = re.compile(
    _LOAD + r"(?=  \S+ = (?:shufflevector (?P=vector) %(?P=old), (?P=vector) (?:poison|undef), "
    r"<\d+ x i32> (?P<mask><.*>|zeroinitializer)"
    r"|extractelement (?P=vector) %(?P=old), (?P<index>i\d+ [^,\s]+)))",
    re.MULTILINE,
)


def by_component(llvm_code: str) -> str:
    return _FUNCTION.sub(lambda function: _in_function(function[0]), llvm_code)


def _in_function(code: str) -> str:
    """Built-in functions come optimised, so a load of theirs may have further uses."""
    mentions = Counter(_VALUE.findall(code))
    code = _ASSIGNMENT.sub(lambda m: _stores(m) if mentions[m["old"]] == 2 else m[0], code)
    return _READ.sub(lambda m: _loads(m) if mentions[m["old"]] == 2 else m[0], code)


def _stores(found: re.Match[str]) -> str:
    old, vector, type, new, line = found.group("old", "vector", "type", "new", "line")
    if not (indices := _assigned(found) if found["mask"] else [found["index"]]):
        return found[0]
    text = f"  %{old} = bitcast {vector} zeroinitializer to {vector}\n{found['steps']}"
    for number, index in enumerate(indices):
        value, place = f"%value.{number}.{old}", f"%place.{number}.{old}"
        text += f"  {value} = extractelement {vector} %{new}, {index}{line}\n"
        text += f"  {place} = getelementptr {type}, {found['address']}, {index}{line}\n"
        text += f"  store {type} {value}, {found['pointer']} {place}{_alignment(found)}{line}\n"
    return text


def _loads(found: re.Match[str]) -> str:
    old, vector, type, line = found.group("old", "vector", "type", "line")
    indices = _taken(found) if found["mask"] else [found["index"]]
    if not 0 < len(indices) < int(found["width"]):
        return found[0]
    text, whole = "", "zeroinitializer"
    for number, index in enumerate(indices):
        value, place, part = (f"%{each}.{number}.{old}" for each in ("value", "place", "part"))
        text += f"  {place} = getelementptr {type}, {found['address']}, {index}{line}\n"
        text += f"  {value} = load {type}, {found['pointer']} {place}{_alignment(found)}{line}\n"
        text += f"  {part} = insertelement {vector} {whole}, {type} {value}, {index}{line}\n"
        whole = part
    return f"{text}  %{old} = bitcast {vector} {whole} to {vector}{line}\n"


def _alignment(found: re.Match[str]) -> str:
    """A component's, which in a packed structure is less than its size."""
    size = _FLOAT_BYTES.get(found["type"]) or int(found["type"][1:]) // 8
    return f", align {min(size, int(found['align']))}"


def _indices(found: re.Match[str]) -> list[str]:
    return [f"i32 {index}" for index in range(int(found["width"]))]


def _assigned(found: re.Match[str]) -> list[str]:
    """The components that a shuffle takes from its second vector, if it moves no others."""
    own = _indices(found)
    pairs = zip(own, found["mask"].split(", "), strict=True)
    changed = {place: source for place, source in pairs if place != source}
    return list(changed) if set(own).isdisjoint(changed.values()) else []


def _taken(found: re.Match[str]) -> list[str]:
    sources = found["mask"].replace("zeroinitializer", "i32 0").strip("<>").split(", ")
    return [each for each in _indices(found) if each in sources]
