"""The table of calls."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from warpglass.hosts.process.signatures import restrictions, unpacker

Handler = TypeVar("Handler", bound=Callable[..., Any])

# CUDA's headers add these to a name for a newer version, or for a default stream per thread.
_SUFFIXES = {False: ("", "_v2"), True: ("_ptsz", "_ptds", "_v2_ptsz", "_v2_ptds")}


@dataclass(eq=False)
class Export:
    name: str
    handler: Callable[..., Any]
    types: dict[str, Any]
    """By the parameter's name."""
    survives_faults: bool
    is_routine: bool
    """Whether it leaves alone all that decides if another call succeeds."""
    is_per_thread: bool
    """Whether the null stream means the thread's own."""

    @functools.cached_property
    def unpack(self) -> Callable[[bytes], Sequence[Any]]:
        return unpacker(tuple(self.types.values()))

    @functools.cached_property
    def restricted(self) -> list[tuple[int, str, Any]]:
        """The position, name and type of each parameter that takes only some values."""
        numbered = enumerate(self.types.items())
        return [(at, name, kind) for at, (name, kind) in numbered if restrictions(kind)]


EXPORTS: list[Export] = []


def exported(
    *names: str, survives_faults: bool = False, is_routine: bool = False
) -> Callable[[Handler], Handler]:
    """Makes a function of a `Call` the handler of the calls with these names.

    Its other parameters are the first of the call's. Those with a default are passed only by the
    names that hold "Async" or "With". It returns the call's result, or None for cudaSuccess.
    """

    def register(handler: Handler) -> Handler:
        for name in names:
            types = parameter_types(handler, with_defaults="Async" in name or "With" in name)
            export(name, handler, types, survives_faults, is_routine)
        return handler

    return register


def export(
    name: str,
    handler: Callable[..., Any],
    types: dict[str, Any],
    survives_faults: bool = False,
    is_routine: bool = False,
) -> None:
    EXPORTS.extend(
        Export(name, handler, types, survives_faults, is_routine, each) for each in _SUFFIXES
    )


def parameter_types(handler: Callable[..., Any], with_defaults: bool = False) -> dict[str, Any]:
    hints = get_type_hints(handler, include_extras=True)
    _, *parameters = inspect.signature(handler).parameters.values()
    named = (each for each in parameters if each.kind is not each.VAR_POSITIONAL)
    return {
        each.name: hints[each.name] for each in named if with_defaults or each.default is each.empty
    }


def signatures() -> Iterator[tuple[list[str], list[Any]]]:
    """Each call's names and types, for the forwarder."""
    names = {each.name for each in EXPORTS}
    for each in EXPORTS:
        own_v2, known = f"{each.name}_v2" in names, _SUFFIXES[each.is_per_thread]
        suffixes = (suffix for suffix in known if not (own_v2 and suffix.startswith("_v2")))
        yield [each.name + suffix for suffix in suffixes], list(each.types.values())
