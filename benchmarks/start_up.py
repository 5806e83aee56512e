"""Times the command from start to end, beside `python -c "import numba"`, by the wall clock.

It needs the extra `numba`, and our bytecode, as pip or `python -m compileall src` leaves it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

REPEATS = 5
SMALL_PROFILE = "profile example:saxpy --grid 4 --block 256 1024 2 range:1024 ones:1024"


def seconds(arguments: list[str], cache: str) -> float:
    start = time.perf_counter()
    environment = os.environ | {"WARPGLASS_CACHE": cache}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:

        def best(*arguments: str, repeats: int = REPEATS) -> float:
            return min(seconds(list(arguments), cache) for _ in range(repeats))

        peer = best("-c", "import numba")
        print(f"{'import numba':20}{peer:7.2f} s")
        for title, command, repeats in (
            ("first profile", SMALL_PROFILE, 1),
            ("repeated profile", SMALL_PROFILE, REPEATS),
            ("devices", "devices", REPEATS),
            ("--help", "--help", REPEATS),
        ):
            ours = best("-m", "warpglass", *command.split(), repeats=repeats)
            print(f"{title:20}{ours:7.2f} s{ours / peer:8.1f}x")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    main()
