"""The one way that Python becomes machine code here.

A `@compiled` function stays an ordinary function, which a test can call on ordinary records. An
`EntryPoint` compiles one with all that it calls, and its machine code is kept on disk.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from warpglass.native import loader
from warpglass.native.fingerprint import fingerprint, name_of
from warpglass.native.structs import Struct
from warpglass.support import progress

Function = TypeVar("Function", bound=Callable[..., Any])
State = TypeVar("State", bound=Struct)

_NativeFunction = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)

functions: dict[Callable[..., Any], str] = {}
"""Every compiled function, with its attribute for LLVM's inliner if it has one."""


def compiled(function: Function) -> Function:
    """Mark a function as callable from compiled code. It must neither allocate nor raise."""
    functions[function] = ""
    return function


def compiled_inline(function: Function) -> Function:
    """As `compiled`, and always inlined: for a step of a hot loop that LLVM thinks too large."""
    functions[function] = "alwaysinline"
    return function


def compiled_apart(function: Function) -> Function:
    """As `compiled`, and never inlined: for a long step that would crowd a hot loop's registers."""
    functions[function] = "noinline"
    return function


def compiled_rare(function: Function) -> Function:
    """As `compiled_apart`, for a step so rare that its callers are laid out for going without."""
    functions[function] = "noinline cold"
    return function


class EntryPoint(Generic[State]):
    """A compiled function from one record to an integer, callable from Python."""

    def __init__(self, function: Callable[[State], int], title: str) -> None:
        self._function, self._title = function, title
        self._name = name_of(function)

    def prepare(self) -> None:
        """Compile now, so that the first call is as quick as any."""
        _ = self._native

    def __call__(self, state: State) -> int:
        return self._native(ctypes.addressof(state))  # type: ignore[arg-type]

    @functools.cached_property
    def address(self) -> int:
        """Of its machine code."""
        key = fingerprint(self._function, functions)
        announcement = progress.step(f"Compiling {self._title} (once)")
        return loader.load(self._name, key, self._translate, announcement)

    @functools.cached_property
    def _native(self) -> Callable[..., int]:
        return _NativeFunction(self.address)

    def _translate(self) -> str:
        from warpglass.native.translation import translate  # a later run has no need of it

        return translate(self._function, functions)
