"""Marks a folder of submissions into one CSV, on standard output. See marking.md.

python mark.py FOLDER FLAG... where the flags are those of `warpglass profile`.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def mark(submission: Path, flags: list[str]) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "profile.json")
        command = [sys.executable, "-m", "warpglass", "profile", submission.absolute(), *flags]
        process = subprocess.run(
            [*command, "--json", answer], capture_output=True, text=True, errors="replace"
        )
        name = re.sub(r"^(?=[-+=@])", "'", submission.name)  # a spreadsheet would run it
        row: dict[str, object] = {"submission": name, "passed": not process.returncode}
        if not answer.exists():  # it did not compile, faulted or ran too long
            return row | {"remarks": process.stderr.strip()}
        profile = json.loads(answer.read_bytes())
    verdicts = profile.get("verdicts", [])
    remarks = "; ".join(each["evidence"] for each in verdicts if not each["passed"])
    row |= {"cycles": profile["cycles"], "remarks": remarks}
    return row | {each["subject"]: each["passed"] for each in verdicts}


def main(folder: str, *flags: str) -> None:
    submissions = sorted(path for path in Path(folder).iterdir() if path.suffix in (".cu", ".cl"))
    rows = [mark(submission, list(flags)) for submission in submissions]
    own = [name for row in rows for name in row if name != "remarks"]
    names = dict.fromkeys(["submission", "passed", "cycles", *own, "remarks"])
    writer = csv.DictWriter(sys.stdout, list(names), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
