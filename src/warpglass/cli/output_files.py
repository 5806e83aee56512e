"""The files that a command writes."""

import os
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


def write_file(path: str, content: bytes) -> None:
    check_writable(path)
    write_whole(path, content)


def write_json(path: str, text: str) -> None:
    if path == STANDARD_OUTPUT:
        print(text)
    else:
        write_file(path, f"{text}\n".encode())
