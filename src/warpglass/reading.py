"""Reading a user's file, which may be huge or, like /dev/zero, have no end."""

import errno
import re
from itertools import islice
from pathlib import Path

from warpglass.errors import Error

LARGEST_SOURCE_MIB = 64
_MIB = 1 << 20


def read_whole(path: Path, most_mib: int) -> bytes:
    """Whatever goes wrong is an OSError, whose `strerror` says why."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size <= most_mib * _MIB:  # a pipe's size is not known
                pieces = list(islice(iter(lambda: file.read(_MIB), b""), most_mib))
                if len(pieces) < most_mib or not file.read(1):
                    return b"".join(pieces)
    except ValueError as error:
        raise OSError(errno.EINVAL, str(error)) from None
    except MemoryError:
        raise OSError(errno.ENOMEM, "it does not fit in memory") from None
    raise OSError(errno.EFBIG, f"it is too large, since the limit is {most_mib} MiB")


def check_name(name: str, refusal: type[Error]) -> None:
    """For a name that reports will show. Python spells bytes that are not UTF-8 as surrogates."""
    if re.search(r"[\ud800-\udfff]", name):
        raise refusal(f"The name {name!a} is not in UTF-8. Rename the file or its folder.")
