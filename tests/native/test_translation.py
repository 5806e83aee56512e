"""Compiled code does what Python does with the same function."""

import ctypes
import itertools
import math
import random
import runpy
from enum import IntEnum
from typing import Annotated

import pytest

from warpglass.native import primitives
from warpglass.native.compiled import EntryPoint, compiled, compiled_rare, functions
from warpglass.native.primitives import set_bits
from warpglass.native.structs import (
    F64,
    I16,
    I32,
    I64,
    U8,
    Array,
    Bool,
    Inline,
    Ref,
    Struct,
    address_of,
    rest,
)
from warpglass.native.translation import translate

INTEGERS = [0, 1, -1, 2, 3, -3, 7, -8, 64, 255, -1000, 2**31, -(2**40) - 1, 2**62 + 5]
FLOATS = [0.0, -0.0, 0.5, -2.5, 3.0, 1e9 + 0.25]
MIXER = 0x2545F4914F6CDD1D


class Colour(IntEnum):
    RED = 4
    BLUE = 9


class Pair(Struct):
    first: I32
    second: F64


class Case(Struct):
    a: I64
    b: I64
    x: F64
    byte: U8
    short: I16
    flag: Bool
    pair: Pair
    pairs: Annotated[Array[Pair], Inline(3)]
    other: Ref[Pair]
    count: I64
    words: Annotated[Array[I64], Inline(64)]
    reals: Annotated[Array[F64], Inline(16)]


@compiled
def keep(case: Case, word: int) -> int:
    """It also shows what is evaluated, and in which order."""
    case.words[case.count] = word
    case.count += 1
    return word


def integers(case: Case) -> int:
    a, b, out = case.a, case.b, case.words
    out[0], out[1], out[2], out[3], out[4] = a + b, a - b, a * b, -a, ~a
    out[5], out[6], out[7], out[8], out[9] = a & b, a | b, a ^ b, a << (b & 63), a >> (b & 63)
    out[10], out[11], out[12], out[13], out[14] = a // 8, a % 8, a // 7, a % -7, a // -(2**2)
    if b:
        out[15], out[16] = a // b, a % b
    out[17], out[18], out[19] = min(a, b), max(a, b, 2), abs(a)
    out[20] = (a & 0xFFFFFFFF) * MIXER >> 33 & 0x3FFFFFFF  # the product overflows
    out[21] = (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * (a >= b) + 32 * (a > b)
    out[22], out[23], out[24] = (a > 0) & (b > 0), -(a > 0), (a > 0) > (b > 0)
    return +a


def floats(case: Case) -> int:
    a, x, out = case.a % 1000, case.x, case.reals
    out[0], out[1], out[2], out[3], out[4] = a + x, x - a, x * (a > 5), -x, a / 7
    out[5], out[6], out[7], out[8] = min(x, a + 1), max(x, 0.25), abs(x), float(a)
    out[9], out[10] = x if a > 3 else a, x or 2
    out[11] += x / 3
    case.words[0], case.words[1], case.words[2] = int(x), math.ceil(x), math.floor(x)
    return (x < a) + 2 * (x == a) + 4 * (x != a) + 8 * bool(x) + 16 * (not x)


def logic(case: Case) -> int:
    a, b = case.a, case.b
    keep(case, keep(case, a) and keep(case, b) and 5)
    keep(case, keep(case, a) or keep(case, b > 0) or 6)
    keep(case, keep(case, 0) <= keep(case, a) < keep(case, b))
    keep(case, keep(case, 1) if not (a > 1 or (b and a != b)) else keep(case, 2))
    case.count += keep(case, 2)
    case.words[keep(case, 40)] = keep(case, 41)
    case.words[keep(case, 42)] += keep(case, 43)
    if a < 0:
        return 1
    if not b:
        return Colour.RED.value
    return Colour.BLUE


def loops(case: Case) -> int:
    a, b, last = case.a % 9, case.b % 9 - 4, -1
    for last in range(a):
        if last == 2:
            continue
        for inner in range(last, 9):
            if inner > b:
                break
            case.words[63] += inner
    for index in range(a, 3, b or 1):
        keep(case, index)
        index, a = index + 100, a - 1  # neither changes the loop's course
    for bit in set_bits(case.a):
        case.words[62] = 3 * case.words[62] % 1009 + bit
    while a > b:
        a -= 2
        if a == 1:
            return 77
    return last


@compiled_rare
def halves(word: int, shift: int = 4) -> tuple[int, float]:
    return word >> shift, word & 15


def records(case: Case) -> int:
    case.byte = case.short = case.pair.first = case.a
    case.flag, case.pair.second = case.b > 0, case.b
    keep(case, case.byte + case.short + case.pair.first + case.flag)
    case.pairs[1] = case.pair
    case.pair.first += 1
    view = rest(case.pairs, 1)[case.flag]
    view.first, view.second = halves(case.b) if case.flag else halves(case.b, 1)
    case.a, case.b = (case.b, case.a) if case.flag else (1, 0)
    case.other = view
    case.other.second *= 2
    case.other = case.pair
    return address_of(view) - address_of(case)


def vectors(case: Case) -> int:
    row, out, a, b = address_of(case.words), rest(case.words, 48), case.a, case.b
    out[0], out[1] = primitives.count_bits(a), primitives.lowest_bit(a)
    out[2], out[3] = primitives.words_up_to(row, b), primitives.least_word(row, a)
    out[4] = primitives.words_within(row, a % 8, b % 64, a % 3)
    out[5] = primitives.differing_words(row, row + 8)
    out[6] = primitives.add_to_words(row + 320, row, b)
    out[7] = primitives.fetch_and_add(row + 256, b) + primitives.load_word(row + 256)
    out[8] = primitives.least_delay(row, row + 128, a, b % 600 - 300)
    primitives.prefetch(a)
    primitives.raise_words(row, row + 128, a, b % 8, a % 16)
    primitives.copy_bytes(row + 3, row, a % 40)
    primitives.clear_bytes(row + 130, row + 130 + b % 40)
    primitives.store_word(row + 264, a)
    primitives.publish_word(row + 272, primitives.observe_word(row + 8))
    return 0


@pytest.mark.parametrize("function", [integers, floats, logic, loops, records, vectors])
def test_machine_code_agrees_with_python(function):
    entry, rng = EntryPoint(function, "a test"), random.Random(0)
    for a, b in itertools.product(INTEGERS, repeat=2):
        case = Case(a=a, b=b, x=rng.choice(FLOATS))
        case.words[:32] = rng.choices(range(-4, 12), k=32)
        before = bytes(case)
        expected = function(case), bytes(case)
        ctypes.memmove(address_of(case), before, len(before))
        assert (entry(case), bytes(case)) == expected, (a, b)


def random_expression(rng, depth):
    """It stays within 64 bits, though its products may not."""
    if not depth:
        return rng.choice(["case.a", "case.b", "n", "case.short", str(rng.choice(INTEGERS))])
    a, b, c = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    forms = [
        *(f"{a} {each} {b} & {2**62 - 1}" for each in "+-*"),
        *(f"{a} {each} {b}" for each in "& | ^ < <= == != and or".split()),
        *(f"{a} {each} ({b} or 8)" for each in ("//", "%")),
        f"{a} >> ({b} & 63)",
        f"{a} * {MIXER} >> 33 & {2**30 - 1}",
        f"{a} if {b} else {c}",
        f"not {a} < {b} <= {c}",
        f"{rng.choice(['min', 'max'])}({a}, {b})",
        f"int({a} % 1000 * case.x / 3)",
    ]
    return f"({rng.choice(forms)})"


@pytest.mark.parametrize("seed", range(4))
def test_random_functions_agree_with_python(seed, tmp_path):
    rng, lines = random.Random(seed), ["def entry(case: Case) -> int:", "    n = 0"]
    for index in range(40):
        head = rng.choice(["if {}:", "for _ in range({} & 3):", "for n in set_bits({} & 0x111):"])
        target = rng.choice(["n =", "case.short =", f"case.words[{index}] ^="])
        lines.append(f"    {head.format(random_expression(rng, 2))}")
        lines.append(f"        {target} {random_expression(rng, 4)}")
    (path := tmp_path / "generated.py").write_text("\n".join([*lines, "    return n\n"]))
    test_machine_code_agrees_with_python(runpy.run_path(str(path), globals())["entry"])


def test_every_primitive_is_held_against_its_python():
    assert {each.__name__ for each in primitives.BODIES} <= set(vectors.__code__.co_names)


def by_zero(case: Case) -> int:
    return case.a // case.b + case.a % case.b


def test_dividing_by_zero_does_not_end_the_process():
    assert EntryPoint(by_zero, "a test")(Case(a=7)) == 0


def narrows(case: Case) -> int:
    return case.x


def changes_kind(case: Case) -> None:
    total = 0
    total += case.x


def allocates(case: Case) -> None:
    case.a = [1, 2][case.b]


def calls_python(case: Case) -> int:
    return by_zero(case)


def raises(case: Case) -> None:
    raise ValueError


def misspells(case: Case) -> None:
    case.c = 1


@pytest.mark.parametrize(
    "function", [narrows, changes_kind, allocates, calls_python, raises, misspells]
)
def test_what_compiled_code_lacks_is_refused_with_its_line(function):
    line = max(number for _, _, number in function.__code__.co_lines())
    with pytest.raises(TypeError, match=f"test_translation.py:{line}: in compiled code"):
        translate(function, functions)
