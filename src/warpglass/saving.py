"""The one way that a file is written."""

import os
import shutil
from pathlib import Path

from warpglass.errors import Error


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Readers find all of the new file or the old one, even after a kill or on a full disk."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # /dev/null or a pipe must not be replaced
            target.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(target)), content)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.") from None


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".{os.urandom(16).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                target.open("ab").close()  # renaming alone would get past a write protection
                shutil.copymode(target, draft)
            file.write(content)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
