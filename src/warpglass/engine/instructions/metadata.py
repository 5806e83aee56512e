"""What a few lanes hold for a factor: the places of a sparse A's elements, and block scales."""

from warpglass.engine.instructions.factors import Factor
from warpglass.engine.instructions.operands import unpack
from warpglass.engine.instructions.values import Value, concatenated
from warpglass.ir.fragments import LANES, LANES_PER_LINE
from warpglass.ir.types import Type, integer


def expanded(stored: Factor, metadata: Value, selector: Value) -> tuple[Factor, Factor]:
    """A sparse A with its zeros, and the like matrix that is nonzero where an element was stored.

    Each two bits of the metadata place a piece of A among four: a byte, or 16 bits of wider types.
    """
    piece = 16 if stored.element_bits >= 16 else 8
    pieces = [each for word in stored.words for each in unpack(word, 32 // piece)]
    indices = _metadata_of_rows(metadata, selector, len(pieces), piece)

    def placed(pieces: list[Value]) -> Factor:
        chunks = [
            each.to(integer(4 * piece)) << (index * piece).to(integer(4 * piece))
            for each, index in zip(pieces, indices, strict=True)
        ]
        pairs = zip(chunks[::2], chunks[1::2], strict=True)
        words = [word for low, high in pairs for word in unpack(low | high, piece // 8)]
        return Factor(words, stored.type, stored.element_bits)

    return placed(pieces), placed([each.like(-1) for each in pieces])


def _metadata_of_rows(metadata: Value, selector: Value, count: int, piece: int) -> list[Value]:
    """For each piece of a row, its index. Four lanes serve two rows, with as many as they need."""
    lanes_in_use = count // 8
    first = selector * lanes_in_use
    held = [_of_each_four(metadata, first + index) for index in range(lanes_in_use)]
    if piece == 16:  # a lane has half a word for each of its rows
        fields = [concatenated(unpack(each, 2)) for each in held]
    else:
        fields = [concatenated(held[index : index + 2]) for index in range(0, lanes_in_use, 2)]
    return [each >> at & 3 for each in fields for at in range(0, each.type.bits, 2)]


def scales_of(
    register: Value, byte: Value, selector: Value, lines: int, count: int, type: Type
) -> Factor:
    """Each line's scales, from this byte on. Four lanes serve one column, or two rows."""
    lanes_in_use = lines * LANES_PER_LINE // LANES
    held = [_of_each_four(register, selector * lanes_in_use + at) for at in range(lanes_in_use)]
    codes = concatenated(held) >> (byte & 3) * 8
    return Factor([codes >> 8 * index & 255 for index in range(count)], type, 32)


def _of_each_four(register: Value, member: Value) -> Value:
    """From each four lanes that share a line, the value of one."""
    chosen, *others = (
        register.shuffled(range(at, LANES, LANES_PER_LINE)) for at in range(LANES_PER_LINE)
    )
    for index, other in enumerate(others, 1):
        chosen = (member % LANES_PER_LINE).equals(index).select(other, chosen)
    return chosen
