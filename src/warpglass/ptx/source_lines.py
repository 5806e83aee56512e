"""Follows the `.loc` directives of one function."""

import re

from warpglass.ir.instructions import Position

_PLACE = re.compile(r"(?:\.loc|inlined_at)\s+(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})")
_DEEPEST_INLINING = 256
"""The most inlined calls that a position keeps: the outermost."""


class SourceLines:
    def __init__(self, files: dict[int, str]) -> None:
        self.files = files
        self.own_line: Position | None = None
        self.inlined_into: dict[tuple[str, ...], tuple[Position, ...]] = {}

    def follow(self, directive: str) -> tuple[Position, ...]:
        """An `inlined_at` names an earlier `.loc`, which may be inlined in turn."""
        places = _PLACE.findall(directive)
        positions = tuple(Position(self.files.get(int(f), ""), int(line)) for f, line, _ in places)
        if len(places) > 1:
            positions += self.inlined_into.get(places[-1], ())
        if places:
            self.inlined_into[places[0]] = positions[1:][-_DEEPEST_INLINING:]
        return self._with_fallback_line(positions)

    def _with_fallback_line(self, positions: tuple[Position, ...]) -> tuple[Position, ...]:
        """Appends the function's last own line for code that has no line, or is from another file.

        -G gives inlined code no `inlined_at`.
        """
        outermost = positions[-1] if positions and positions[-1].line else None
        if self.own_line and (outermost is None or outermost.file != self.own_line.file):
            return (*positions, self.own_line)
        self.own_line = outermost
        return positions
