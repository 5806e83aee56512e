"""Device printf: C's formats, with the arguments packed in device memory."""

import math
import re
import struct
from collections.abc import Callable

from warpglass.ir.module import align

_DIRECTIVE = re.compile(
    rb"%(?P<flags>[-+ #0]*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?"
    rb"(?:v(?P<components>2|3|4|8|16))?(?P<length>hh|hl|h|ll|l|z|j|t|L)?(?P<conversion>[diouxXcspeEfFgGaA%])"
)
_INTEGER_BITS = {"hh": 8, "h": 16, "hl": 32, "": 32}
_WIDEST_FIELD = 4096
_COMPONENT_CODES = {"hh": "Be", "h": "He", "hl": "If", "": "If"}
"""The sizes of an OpenCL vector's integers and floats, by length modifier. None is promoted."""


def format_printf(
    template: bytes,
    read_arguments: Callable[[int, int], bytes],
    read_string: Callable[[int], bytes],
) -> tuple[bytes, int]:
    """The text, and how many arguments it took. `read_arguments` takes an offset and a size."""
    offset = count = 0

    def take_all(code: str) -> tuple[int | float, ...]:
        nonlocal offset, count
        size = struct.calcsize(code)
        room = 1 << (size - 1).bit_length()  # a vector of three takes that of four
        offset, count = align(offset, room) + room, count + 1
        return struct.unpack(code, read_arguments(offset - room, size))

    def take(code: str) -> int | float:
        return take_all(code)[0]

    def expand_vector(directive: re.Match[bytes]) -> bytes:
        if not directive["components"]:
            return expand(directive, take)
        wanted = int(directive["components"])
        codes = _COMPONENT_CODES.get((directive["length"] or b"").decode(), "Qd")
        code = codes[directive["conversion"] in b"eEfFgGaA"]
        values = iter(take_all(f"<{wanted}{code}"))
        return b",".join(expand(directive, lambda _: next(values, 0)) for _ in range(wanted))

    def expand(directive: re.Match[bytes], take: Callable[[str], int | float]) -> bytes:
        flags, width_text, *_, length, conversion = (x.decode() for x in directive.groups(b""))
        if conversion == "%":
            return b"%"
        width = int(take("<i") if width_text == "*" else width_text[:9] or 0)
        precision = -1
        if (text := directive["precision"]) is not None:
            precision = min(int(take("<i") if text == b"*" else text[:9] or 0), _WIDEST_FIELD)
        sign = prefix = ""
        if conversion in "sc":
            body = _text(conversion, int(take("<Q" if conversion == "s" else "<i")), read_string)
            body = body[:precision] if conversion == "s" and precision >= 0 else body
            flags = flags.replace("0", "")
        elif conversion in "diouxXp":
            bits = 64 if conversion == "p" else _INTEGER_BITS.get(length, 64)
            number = int(take("<Q" if bits == 64 else "<I")) % 2**bits
            if conversion in "di":
                number -= (number >> bits - 1) * 2**bits
                sign = _sign(number < 0, flags)
            prefix, digits = _integer(conversion, abs(number), precision, "#" in flags)
            body, flags = digits.encode(), flags.replace("0", "") if precision >= 0 else flags
        else:
            real = take("<d")
            sign = _sign(math.copysign(1, real) < 0, flags)
            body = _real(conversion, abs(real), precision, "#" in flags).encode()
            if conversion in "aA" and math.isfinite(real):
                prefix, body = body[:2].decode(), body[2:]
            flags = flags if math.isfinite(real) else flags.replace("0", "")
        return _padded((sign + prefix).encode(), body, width, flags)

    return _DIRECTIVE.sub(expand_vector, template), count


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _text(conversion: str, value: int, read_string: Callable[[int], bytes]) -> bytes:
    if conversion == "c":
        return bytes([value % 256])
    return read_string(value) if value else b"(null)"


def _integer(conversion: str, number: int, precision: int, is_marked: bool) -> tuple[str, str]:
    if conversion == "p":
        return ("0x", f"{number:x}") if number else ("", "(nil)")
    digits = format(number, conversion if conversion in "oxX" else "d")
    digits = "" if number == precision == 0 else digits.zfill(precision)
    if is_marked and conversion == "o" and not digits.startswith("0"):
        return "", "0" + digits
    return ("0" + conversion if is_marked and number and conversion in "xX" else ""), digits


def _real(conversion: str, value: float, precision: int, is_marked: bool) -> str:
    if conversion not in "aA":
        return f"%{'#' * is_marked}.{precision if precision >= 0 else 6}{conversion}" % value
    text = _hexadecimal(value, precision) if math.isfinite(value) else str(value)
    return text.upper() if conversion == "A" else text


def _hexadecimal(value: float, precision: int) -> str:
    mantissa, exponent = value.hex().removeprefix("0x").split("p")
    digits = mantissa.replace(".", "").ljust(14, "0")
    if precision < 0:
        digits = digits[0] + digits[1:].rstrip("0")
    elif precision < 13:
        digits = f"{round(int(digits, 16) / 16 ** (13 - precision)):x}".zfill(precision + 1)
    fraction = digits[1:].ljust(precision, "0")
    return f"0x{digits[0]}{'.' * bool(fraction)}{fraction}p{exponent}"


def _padded(lead: bytes, body: bytes, width: int, flags: str) -> bytes:
    room = min(abs(width), _WIDEST_FIELD)
    if "-" in flags or width < 0:
        return (lead + body).ljust(room)
    return lead + body.rjust(room - len(lead), b"0") if "0" in flags else (lead + body).rjust(room)
