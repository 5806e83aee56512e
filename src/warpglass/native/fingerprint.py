"""A digest of all that a compiled function's machine code depends on."""

import hashlib
import sys
from collections.abc import Callable, Mapping
from enum import Enum, EnumMeta
from types import FunctionType, ModuleType
from typing import Any, get_type_hints

import numpy as np

_CONSTANTS = (int, float, str, bytes, tuple, Enum, np.generic, np.ndarray)
"""What is frozen into the code when a function names it."""
_DEFINITIONS = (FunctionType, type)


def name_of(definition: Any) -> str:
    """Of a function or a record, in machine code."""
    return f"{definition.__module__}:{definition.__name__}"


def fingerprint(entry: Callable[..., Any], compiled: Mapping[Any, str]) -> str:
    """Covers the functions that `entry` can call, and the records, enums and constants in them.

    `compiled` has the functions that are translated, each with its inlining attribute. It reads
    the loaded bytecode, so comments, docstrings and code that is not reached make no difference.
    """
    facts: list[object] = [sys.implementation.cache_tag]
    seen: set[object] = set()

    def add(value: Any) -> None:
        if isinstance(value, _CONSTANTS):
            facts.append(value.tolist() if isinstance(value, np.ndarray) else value)
        elif isinstance(value, _DEFINITIONS):
            facts.append((value.__module__, value.__name__))  # an array's name has its length
            if value not in seen:
                seen.add(value)
                add_definition(value)

    def add_definition(value: Any) -> None:
        if value is entry or value in compiled:
            code = value.__code__
            constants = [each for each in code.co_consts if each is not value.__doc__]
            facts.append(
                (compiled.get(value), value.__defaults__, value.__annotations__, constants)
            )
            facts.append((code.co_code, code.co_names, code.co_varnames))
            for cell in value.__closure__ or ():
                add(cell.cell_contents)
            add_named(value.__globals__, code.co_names)
        elif isinstance(value, EnumMeta):
            facts.append(value.__members__)
        elif hasattr(value, "_fields_"):
            for name, c_type in value._fields_:
                facts.append(name)
                add(c_type)
        elif hasattr(value, "_type_"):
            add(value._type_)

    def add_named(namespace: Mapping[str, Any], names: tuple[str, ...]) -> None:
        for value in [namespace[name] for name in names if name in namespace]:
            if not isinstance(value, ModuleType):
                add(value)
            elif (value, names) not in seen:
                seen.add((value, names))
                add_named(vars(value), names)

    for each in (entry, *get_type_hints(entry).values()):
        add(each)
    return hashlib.sha256(repr(facts).encode()).hexdigest()
