"""Scripts read our JSON, so a version of a format keeps every member that it has had."""

import json
from pathlib import Path

SAMPLES = Path(__file__).with_name("formats")


def assert_keeps_members(sample, text):
    stored, written = json.loads((SAMPLES / sample).read_text()), json.loads(text)
    assert written["format"] == stored["format"]
    assert members(stored) - members(written) == set()


def members(value, path=""):
    """The way to each value, and its kind."""
    if isinstance(value, dict):
        return {each for key in value for each in members(value[key], f"{path}/{key}")}
    if isinstance(value, list):
        return {each for item in value for each in members(item, f"{path}[]")}
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}
