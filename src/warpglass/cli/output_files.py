"""The files that a command writes."""

import os
from collections.abc import Iterable
from pathlib import Path

from warpglass.errors import Error
from warpglass.saving import write_whole

STANDARD_OUTPUT = "-"


def check_writable(path: str) -> None:
    """Catch a mistyped path before a long run, not after it."""
    try:
        if Path(path).is_dir():
            raise Error(f"Cannot write {path!r}: it is a folder.")
        if not Path(path).parent.is_dir():
            raise Error(f"Cannot write {path}: there is no folder {Path(path).parent}.")
        decisive = Path(path) if Path(path).exists() else Path(path).parent
        if not os.access(decisive, os.W_OK, effective_ids=os.access in os.supports_effective_ids):
            raise Error(f"Cannot write {path}: it or its folder is read-only.")
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.") from None


def check_outputs(outputs: Iterable[str | None], others: Iterable[str | None] = ()) -> None:
    """Each can be written, and would replace no other file that the command names."""
    taken = {os.path.realpath(each) for each in others if each}
    for path in (each for each in outputs if each is not None):
        if path != STANDARD_OUTPUT:
            check_writable(path)
        if (place := os.path.realpath(path)) in taken and place != os.devnull:
            raise Error(f"Cannot write {path}: the command names that file twice.")
        taken.add(place)


def write_file(path: str, content: bytes) -> None:
    check_writable(path)
    write_whole(path, content)


def write_json(path: str, text: str) -> None:
    if path == STANDARD_OUTPUT:
        print(text)
    else:
        write_file(path, f"{text}\n".encode())
