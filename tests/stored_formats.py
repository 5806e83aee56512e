"""Scripts read our JSON, so an answer keeps every member that a release has written. A release has
a folder of samples, with one for each answer that it added or changed."""

import json
from pathlib import Path

SAMPLES = Path(__file__).with_name("formats")


def assert_keeps_members(name, text):
    samples = [json.loads(path.read_text()) for path in SAMPLES.glob(f"*/{name}")]
    written = json.loads(text)
    assert written["format"] == max(each["format"] for each in samples)
    for stored in samples:
        assert members(stored) - members(written) == set()


def members(value, path=""):
    """The way to each value, and its kind."""
    if isinstance(value, dict):
        return {each for key in value for each in members(value[key], f"{path}/{key}")}
    if isinstance(value, list):
        return {each for item in value for each in members(item, f"{path}[]")}
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}
