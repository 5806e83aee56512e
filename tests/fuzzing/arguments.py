"""Arguments and formulas as they might be mistyped, through to a launch."""

import functools

from kernels import cuda

from fuzzing.text import ODDITIES, damaged
from warpglass.cli.arguments import kernel_arguments, variable_values
from warpglass.cli.formulas import Formula

_TYPES = "int uint64 int64 uint8 char half float double bool"
_NUMBERS = [*ODDITIES, *"-0.0 2 255 -128 65504 7e4 1e38 -1e308 1e308 inf -inf true -0x80".split()]
_NUMBERS += ["1" + "0" * 400]
_SHAPES = f"0 1 5 2x3 0x{10**17} {10**17}x{10**17} {'1x' * 70}1 4x -1 ".split(" ")
_FORMS = (
    "N T:N N,N T:N,N, zeros:S ones:T:S fill=N:S fill=N:T:S range=N:S range=N:T:S random:T:S "
    "random=N..N:S random=N..N:T:S local:S local:T:S N.npy"
)
_PARAMETERS = "float*", "void*", "unsigned long long*", "int", "float", "double", "bool", "int2"
_SOURCE = "".join(f"__global__ void k{n}({each} x) {{}}" for n, each in enumerate(_PARAMETERS))
_FORMULAS = ["a*(b+N)//N%N<=N", "not -a.b/N==N or a>N and N", "N*N"]


def trial(rng):
    text = _filled(rng, rng.choice(_FORMS.split()))
    if rng.random() < 0.2:
        variable_values([f"x={text}"], seed=0)
    kernel = _kernel(rng.randrange(len(_PARAMETERS)))
    kernel(1, 1, kernel_arguments(kernel, [text], seed=0))


def formula_trial(rng):
    text = rng.choice(_FORMULAS)
    text = damaged(rng, text, ["None", "'s'", "1j", "**"]) if rng.random() < 0.5 else text
    text = text * rng.choice([1, 1, 1, 100]) if rng.random() < 0.9 else "-" * 400 + "a+" * 400 + "1"
    Formula(_filled(rng, text), "--where").whole_value({"a": 2, "b": "word", "a.b": 0.5})


@functools.cache
def _kernel(number):
    return cuda(_SOURCE, f"k{number}")


def _filled(rng, form):
    choices = {"N": _NUMBERS, "T": _TYPES.split(), "S": _SHAPES}
    return "".join(rng.choice(choices.get(letter, [letter])) for letter in form)
