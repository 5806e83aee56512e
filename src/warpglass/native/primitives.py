"""Single machine instructions, each in Python and in LLVM's language."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from warpglass.native.kinds import ELEMENT, alias_tag

WORDS_AT_ONCE = 8
TIMES_AT_ONCE = 16
LARGEST_WORD = 2**63 - 1
DELAY_SHIFT, LONGEST_DELAY = 48, 255

Function = TypeVar("Function", bound=Callable[..., Any])

BODIES: dict[Callable[..., Any], str] = {}

_WORD = 2**64 - 1
_WORDS, _TIMES = f"<{WORDS_AT_ONCE} x i64>", f"<{TIMES_AT_ONCE} x i64>"


def _primitive(*instructions: str) -> Callable[[Function], Function]:
    """Gives a function the body that it has in compiled code. `name.at` is a parameter as a
    pointer."""

    def register(function: Function) -> Function:
        code, body = function.__code__, "\n".join(instructions)
        pointers = (
            f"%{name}.at = inttoptr i64 %{name} to ptr\n"
            for name in code.co_varnames[: code.co_argcount]
        )
        BODIES[function] = "".join(pointers) + body
        return function

    return register


def _spread(name: str, count: int) -> str:
    """Makes `name.all`, a vector with the word in each place."""
    vector = f"<{count} x i64>"
    return (
        f"%{name}.one = insertelement {vector} poison, i64 %{name}, i64 0\n"
        f"%{name}.all = shufflevector {vector} %{name}.one, {vector} poison, "
        f"<{count} x i32> zeroinitializer"
    )


def _choose(if_set: str, if_clear: str) -> str:
    """Makes `chosen` from two vectors of times, by the low bits of `mask`."""
    flags = f"<{TIMES_AT_ONCE} x i1>"
    return (
        f"%bits = trunc i64 %mask to i{TIMES_AT_ONCE}\n"
        f"%flags = bitcast i{TIMES_AT_ONCE} %bits to {flags}\n"
        f"%chosen = select {flags} %flags, {_TIMES} {if_set}, {_TIMES} {if_clear}"
    )


def _larger(first: str, second: str) -> str:
    return f"call {_TIMES} @llvm.smax({_TIMES} {first}, {_TIMES} {second})"


def _as_mask(flags: str, count: int) -> str:
    """Returns a vector of flags as the bits of a word."""
    return (
        f"%flags = {flags}\n%bits = bitcast <{count} x i1> %flags to i{count}\n"
        f"%mask = zext i{count} %bits to i64\nret i64 %mask"
    )


@_primitive("%count = call i64 @llvm.ctpop(i64 %mask)", "ret i64 %count")
def count_bits(mask: int) -> int:
    return (mask & _WORD).bit_count()


@_primitive("%position = call i64 @llvm.cttz(i64 %mask, i1 false)", "ret i64 %position")
def lowest_bit(mask: int) -> int:
    """The position of the lowest set bit; 64 when there is none."""
    return (mask & -mask).bit_length() - 1 if mask else 64


def set_bits(mask: int) -> Iterator[int]:
    """The position of each set bit, lowest first."""
    return (position for position in range(64) if mask >> position & 1)


def call(function: int, *words: int) -> int:
    """Call the C function at an address."""
    return int(ctypes.CFUNCTYPE(*[ctypes.c_int64] * (1 + len(words)))(function)(*words))


@_primitive(
    "call void @llvm.memmove(ptr %destination.at, ptr %source.at, i64 %count, i1 false)", "ret void"
)
def copy_bytes(destination: int, source: int, count: int) -> None:
    ctypes.memmove(destination, source, count)


@_primitive(
    "%count = sub i64 %end, %start",
    "call void @llvm.memset(ptr %start.at, i8 0, i64 %count, i1 false)",
    "ret void",
)
def clear_bytes(start: int, end: int) -> None:
    ctypes.memset(start, 0, end - start)


@_primitive("store i64 %word, ptr %address.at", "ret void")
def store_word(address: int, word: int) -> None:
    ctypes.c_int64.from_address(address).value = word


@_primitive("%old = atomicrmw add ptr %address.at, i64 %amount seq_cst", "ret i64 %old")
def fetch_and_add(address: int, amount: int) -> int:
    """Add to the word at an address, and return its old value. It is atomic once compiled."""
    store_word(address, (old := load_word(address)) + amount)
    return old


@_primitive(
    f"%words = load {_WORDS}, ptr %source.at, align 1",
    _spread("addend", WORDS_AT_ONCE),
    f"%sums = add {_WORDS} %words, %addend.all",
    f"store {_WORDS} %sums, ptr %target.at, align 1",
    f"%bits = call i64 @llvm.vector.reduce.or({_WORDS} %sums)",
    "ret i64 %bits",
)
def add_to_words(target: int, source: int, addend: int) -> int:
    """Store the sums for the words at `source`, and return the bits that are set in any."""
    bits = 0
    for offset in range(0, 8 * WORDS_AT_ONCE, 8):
        store_word(target + offset, load_word(source + offset) + addend)
        bits |= load_word(target + offset)
    return bits


@_primitive(
    f"%these = load {_WORDS}, ptr %first.at, align 1",
    f"%those = load {_WORDS}, ptr %second.at, align 1",
    _as_mask(f"icmp ne {_WORDS} %these, %those", WORDS_AT_ONCE),
)
def differing_words(first: int, second: int) -> int:
    """A mask of the words at one address that are not those at the other."""
    return sum(
        (load_word(first + 8 * index) != load_word(second + 8 * index)) << index
        for index in range(WORDS_AT_ONCE)
    )


@_primitive("call void @llvm.prefetch(ptr %address.at, i32 0, i32 3, i32 1)", "ret void")
def prefetch(address: int) -> None:
    """Ask the processor to cache an address, which need not be valid."""


@_primitive(
    f"%words = load {_WORDS}, ptr %address.at, align 1",
    *(_spread(each, WORDS_AT_ONCE) for each in ("start", "span", "step")),
    f"%steps = mul {_WORDS} %step.all, <{', '.join(f'i64 {n}' for n in range(WORDS_AT_ONCE))}>",
    f"%starts = add {_WORDS} %start.all, %steps",
    f"%offsets = sub {_WORDS} %words, %starts",
    _as_mask(f"icmp ult {_WORDS} %offsets, %span.all", WORDS_AT_ONCE),
)
def words_within(address: int, start: int, span: int, step: int) -> int:
    """A mask of the words at `address` that lie in the `span` from `start + index * step`."""
    return sum(
        (0 <= load_word(address + 8 * index) - start - index * step < span) << index
        for index in range(WORDS_AT_ONCE)
    )


@_primitive(
    f"%words = load {_TIMES}, ptr %address.at, align 1",
    _spread("limit", TIMES_AT_ONCE),
    _as_mask(f"icmp sle {_TIMES} %words, %limit.all", TIMES_AT_ONCE),
)
def words_up_to(address: int, limit: int) -> int:
    """A mask of the words at `address` that are at most `limit`."""
    return sum((load_word(address + 8 * index) <= limit) << index for index in range(TIMES_AT_ONCE))


@_primitive(
    f"%words = load {_TIMES}, ptr %address.at, align 1",
    _choose("%words", f"splat (i64 {LARGEST_WORD})"),
    f"%least = call i64 @llvm.vector.reduce.smin({_TIMES} %chosen)",
    "ret i64 %least",
)
def least_word(address: int, mask: int) -> int:
    """Of those at `address` that the low bits of `mask` choose."""
    chosen = set_bits(mask & (1 << TIMES_AT_ONCE) - 1)
    return min((load_word(address + 8 * index) for index in chosen), default=LARGEST_WORD)


@_primitive(
    f"%words = load {_TIMES}, ptr %address.at, align 1",
    f"%risen = load {_TIMES}, ptr %rises.at, align 1",
    *(_spread(each, TIMES_AT_ONCE) for each in ("since", "floor")),
    f"%raised = {_larger('%words', '%floor.all')}",
    _choose("%raised", "%words"),
    f"%after = {_larger('%chosen', '%since.all')}",
    f"%before = {_larger('%words', '%since.all')}",
    f"%gains = sub {_TIMES} %after, %before",
    f"%sums = add {_TIMES} %risen, %gains",
    f"store {_TIMES} %sums, ptr %rises.at, align 1, {alias_tag(ELEMENT)}",
    f"store {_TIMES} %chosen, ptr %address.at, align 1, {alias_tag(ELEMENT)}",
    "ret void",
)
def raise_words(address: int, rises: int, mask: int, since: int, floor: int) -> None:
    """Raise the chosen words to `floor`, and add to `rises` what each gains above `since`."""
    for index in set_bits(mask & (1 << TIMES_AT_ONCE) - 1):
        word, risen = load_word(address + 8 * index), load_word(rises + 8 * index)
        store_word(rises + 8 * index, risen + max(floor - max(word, since), 0))
        store_word(address + 8 * index, max(word, floor))


@_primitive(
    f"%words = load {_TIMES}, ptr %address.at, align 1",
    f"%lows = load {_TIMES}, ptr %ranks.at, align 1",
    _spread("now", TIMES_AT_ONCE),
    f"%after = sub {_TIMES} %words, %now.all",
    f"%late = {_larger('%after', 'zeroinitializer')}",
    f"%delays = call {_TIMES} @llvm.smin({_TIMES} %late, {_TIMES} splat (i64 {LONGEST_DELAY}))",
    f"%highs = shl {_TIMES} %delays, splat (i64 {DELAY_SHIFT})",
    f"%keys = or {_TIMES} %highs, %lows",
    _choose("%keys", f"splat (i64 {LARGEST_WORD})"),
    f"%least = call i64 @llvm.vector.reduce.smin({_TIMES} %chosen)",
    "ret i64 %least",
)
def least_delay(address: int, ranks: int, mask: int, now: int) -> int:
    """Of the chosen times at `address`: the least delay after `now`, above the bits of a rank.

    The least of the `ranks` settles a tie.
    """

    def key(offset: int) -> int:
        delay = min(max(load_word(address + offset) - now, 0), LONGEST_DELAY)
        return delay << DELAY_SHIFT | load_word(ranks + offset)

    chosen = set_bits(mask & (1 << TIMES_AT_ONCE) - 1)
    return min((key(8 * index) for index in chosen), default=LARGEST_WORD)


@_primitive("%word = load i64, ptr %address.at", "ret i64 %word")
def load_word(address: int) -> int:
    return ctypes.c_int64.from_address(address).value


@_primitive("store atomic i64 %word, ptr %address.at release, align 8", "ret void")
def publish_word(address: int, word: int) -> None:
    """A thread that observes it also sees all that this one stored before."""
    store_word(address, word)


@_primitive("%word = load atomic i64, ptr %address.at acquire, align 8", "ret i64 %word")
def observe_word(address: int) -> int:
    return load_word(address)
