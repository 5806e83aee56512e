"""Which emitter handles which instructions. Whatever is not declared here is refused."""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from warpglass.engine import instructions
from warpglass.engine.forms import Form, Malformed, NotImplementedForm
from warpglass.engine.instructions.emitter import Emitter

Emit = Callable[[Emitter], None]

SIGNED = "s16 s32 s64"
UNSIGNED = "u16 u32 u64"
INTEGERS = f"{UNSIGNED} {SIGNED}"
BITS = "b16 b32 b64"

LEFT_OUT = {
    "multisample textures": ("2dms", "a2dms"),
    "the tensor cores of data-centre Blackwell": ("tcgen05",),
    "im2col copies": ("im2col", "im2col_no_offs"),
    "gathering and scattering copies": ("tile::gather4", "tile::scatter4"),
    "accesses to several GPUs at once": ("multimem",),
}


class Family(NamedTuple):
    opcodes: list[str]
    types: list[str]
    modifiers: list[str]
    emit: Emit

    def covers(self, form: Form) -> bool:
        return (
            form.opcode in self.opcodes
            and all(type.suffix in self.types for type in form.types)
            and all(map(self._allows, form.modifiers))
        )

    def _allows(self, modifier: str) -> bool:
        return any(fnmatchcase(modifier, pattern) for pattern in self.modifiers)


_families: list[Family] = []


def instruction(opcodes: str, types: str = "", modifiers: str = "") -> Callable[[Emit], Emit]:
    """Declare an emitter, with the words that its instructions may carry, in any order.

    A `*` in a modifier stands for any text, which the emitter must then check.
    """

    def declare(emit: Emit) -> Emit:
        _families.append(Family(opcodes.split(), types.split(), modifiers.split(), emit))
        return emit

    return declare


@functools.cache
def families() -> list[Family]:
    for module in pkgutil.iter_modules(instructions.__path__):
        importlib.import_module(f"{instructions.__name__}.{module.name}")
    return _families


def emitter_of(form: Form) -> Emit:
    family = next((each for each in families() if each.covers(form)), None)
    if family is None:
        words = {*form.opcode.split("."), *form.modifiers, *(each.suffix for each in form.types)}
        raise NotImplementedForm(*(name for name, marks in LEFT_OUT.items() if words & set(marks)))
    return family.emit


def handler_ir(form: Form) -> str:
    emit, emitter = emitter_of(form), Emitter(form.warp_size)
    emitter.begin(form)
    try:
        emit(emitter)
    except ValueError as error:  # too many or too few operands or types to unpack
        raise Malformed from error
    return emitter.finish()
