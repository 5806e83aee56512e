"""Machine code is cached under a key that changes when, and only when, the code would."""

import importlib
import itertools
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from warpglass.native import compiled
from warpglass.native.fingerprint import fingerprint
from warpglass.native.translation import translate
from warpglass.support import cache
from warpglass.support.errors import UnsupportedError

FILES = {
    "entry.py": """
from PACKAGE.inner import helper
from PACKAGE.inner.helper import Outer

def entry(state: Outer) -> int:
    return helper.scaled(state.rows[0].value) + 1
""",
    "inner/helper.py": '''
from enum import IntEnum
from warpglass.native.compiled import compiled, compiled_apart
from warpglass.native.structs import I32, I64, Array, Struct

FACTOR, UNUSED = 3, 10

class Kind(IntEnum):
    FIRST = 5

class Inner(Struct):
    before: I32
    value: I32

class Outer(Struct):
    rows: Array[Inner]

@compiled
def offset(amount=7):
    return amount + Kind.FIRST

@compiled # outermost
def scaled(value):
    """A docstring."""
    return value * FACTOR + offset()

@compiled
def unreached():
    return 11
''',
}
NUMBERS = itertools.count()


@pytest.fixture
def key_after(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(compiled, "functions", {})
    package = f"edited{next(NUMBERS)}"

    def key(old="", new=""):
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            path = tmp_path / package / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace(old, new).replace("PACKAGE", package))
        for name in [name for name in sys.modules if name.split(".")[0] == package]:
            del sys.modules[name]
        importlib.invalidate_caches()
        return fingerprint(importlib.import_module(f"{package}.entry").entry, compiled.functions)

    return key


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ 1", "+ 2"),
        ("value * FACTOR", "value - FACTOR"),
        ("= 3, 10", "= 4, 10"),
        ("FIRST = 5", "FIRST = 6"),
        ("amount=7", "amount=8"),
        ("before: I32", "before: I64"),
        ("scaled(value)", "scaled(value: float)"),
        ("@compiled # outermost", "@compiled_apart"),
    ],
)
def test_whatever_an_entry_point_reaches_is_in_its_key(key_after, old, new):
    assert key_after(old, new) != key_after()


@pytest.mark.parametrize(
    ("old", "new"),
    [("A docstring.", "Other\nwords."), ("= 3, 10", "= 3, 20"), ("return 11", "return 12")],
)
def test_nothing_else_is(key_after, old, new):
    assert key_after(old, new) == key_after()


def test_code_is_not_cached_under_the_key_of_other_source(tmp_path):
    (path := tmp_path / "edited.py").write_text("def entry() -> int:\n    return 1\n")
    entry = runpy.run_path(str(path))["entry"]
    assert "ret i64 1" in translate(entry, {})
    path.write_text(path.read_text().replace("1", "2"))
    with pytest.raises(RuntimeError, match="has changed"):
        translate(entry, {})


def test_bytecode_that_was_saved_without_columns_still_matches_its_source(tmp_path):
    (path := tmp_path / "bare.py").write_text("def entry() -> int:\n    return 1\n")
    script = "import py_compile; py_compile.compile('" + path.as_posix() + "', 'bare.pyc')"
    subprocess.run([sys.executable, "-Xno_debug_ranges", "-c", script], cwd=tmp_path, check=True)
    entry = runpy.run_path(str(tmp_path / "bare.pyc"))["entry"]
    assert "ret i64 1" in translate(entry, {})
    path.unlink()
    with pytest.raises(UnsupportedError, match=r"bare\.py is missing.*with its \.py files"):
        translate(entry, {})


@pytest.mark.parametrize("package", ["warpglass.engine.instructions", "warpglass.frontends"])
def test_a_package_digest_covers_every_module_that_python_loads_for_it(package):
    root = Path(cache.__file__).parents[1]
    script = f"""
import importlib, pkgutil, sys, types
sys.modules["warpglass"] = bare = types.ModuleType("warpglass")  # without the public names
bare.__path__ = [{str(root)!r}]
for each in pkgutil.walk_packages(importlib.import_module("{package}").__path__, "{package}."):
    importlib.import_module(each.name)
for name, module in sys.modules.items():
    if name.startswith("warpglass.") and not hasattr(module, "__path__"):
        print(module.__file__)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert len(loaded) > 20
    assert set(map(Path, loaded)) <= cache.source_files(package)
    assert root / "timing" / "core.py" not in cache.source_files(package)


@pytest.mark.exhaustive
def test_a_repeated_run_translates_nothing_and_no_run_imports_numba():
    script = """
import sys, warpglass as wg
from warpglass.native.compiled import EntryPoint
if sys.argv[1:]:
    EntryPoint._translate = None
wg.Module(code="__global__ void idle() {}").get_function("idle")(1, 1, ())
print("numba" in sys.modules)
"""
    for again in [], ["again"]:
        printed = subprocess.check_output([sys.executable, "-c", script, *again], text=True)
        assert printed == "False\n"
