"""Profiles as they are stored: of one launch, or of a whole program."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from warpglass.results.profile import PROFILE_FORMAT, ProfileData
from warpglass.results.program import KernelSummary, ProgramData
from warpglass.support.errors import Error

_SMALLEST, _LARGEST = 1e-40, 1e40
"""Of a profile's figures: far beyond any run's, yet no view's arithmetic overflows."""
_SEVERITIES = "error", "warning"


class _Header(Struct):
    format: int
    program: str | None = None
    error: str | None = None
    launches: msgspec.Raw = msgspec.Raw()


class _Costliest(Struct):
    costliest: ProfileData | None


def profile_to_json(profile: ProfileData) -> bytes:
    return msgspec.json.encode(profile)


def program_to_json(program: ProgramData) -> bytes:
    members = {name: value for name, value in asdict(program).items() if value is not None}
    return msgspec.json.encode(members | {"costliest": program.costliest})


def profile_from_json(text: str, origin: str) -> ProfileData | ProgramData:
    with _refusing(origin):
        header = msgspec.json.decode(text, type=_Header)
        if not 1 <= header.format <= PROFILE_FORMAT:
            raise Error(
                f"{origin} has profile format {header.format}, and this Warpglass reads formats "
                f"1 to {PROFILE_FORMAT}. Upgrade Warpglass to open it."
            )
        if header.program is None:
            return _checked(msgspec.json.decode(text, type=ProfileData))
        if not header.launches:
            raise Error(f"{origin} holds no times. Save it with `warpglass profile --json`.")
        program = msgspec.json.decode(text, type=ProgramData)
        if header.format == 1 and not program.kernels:
            program = _with_kernels(program, msgspec.json.decode(text, type=_Costliest).costliest)
        return _checked_program(program)


@contextmanager
def _refusing(origin: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise Error(f"{origin} is not a Warpglass profile: {error}") from None


def _with_kernels(program: ProgramData, costliest: ProfileData | None) -> ProgramData:
    """For format 1, which timed every launch and kept the profile of one."""
    names = dict.fromkeys(each.kernel for each in program.launches)
    indices = {name: index for index, name in enumerate(names)}
    kernels, launches = list(map(KernelSummary, names)), []
    for number, launch in enumerate(program.launches, start=1):
        launches.append(replace(launch, number=number, kernel_index=indices[launch.kernel]))
        kernel = kernels[indices[launch.kernel]]
        kernel.launch_count = kernel.timed_count = kernel.launch_count + 1
        kernel.seconds += launch.seconds
        if costliest is None or kernel.profile:
            continue
        if (costliest.launch.kernel, costliest.cycles) == (launch.kernel, launch.cycles):
            is_cold = number == 1 or launch.sampled
            kernel.profile = replace(costliest, starts_warm=False if is_cold else None)
            kernel.longest_launch, launches[-1].spread = number, costliest.spread
    sample = any(each.sampled for each in launches)
    return replace(program, kernels=kernels, launches=launches, sample=sample)


def _checked(profile: ProfileData) -> ProfileData:
    _check_figures(profile, "profile")
    if profile.detail and not profile.detail.is_consistent(len(profile.lines)):
        raise msgspec.ValidationError("its detail refers to things that it lacks")
    return profile


def _checked_program(program: ProgramData) -> ProgramData:
    kernels, spans = program.kernels, program.timeline.spans if program.timeline else []
    bare_kernels = [replace(each, profile=None) for each in kernels]
    _check_figures(replace(program, status=0, kernels=bare_kernels), "program")
    for kernel in kernels:
        if kernel.profile:
            _checked(kernel.profile)
    indices = [each.kernel_index for each in program.launches]
    indices += [each.kernel_index for each in spans if each.launch]
    if max(indices, default=-1) >= len(kernels) or program.untimed_count < 0:
        raise msgspec.ValidationError("it refers to kernels or launches that it lacks")
    if not all(each.locations and each.severity in _SEVERITIES for each in program.findings):
        raise msgspec.ValidationError("a finding lacks its location or severity")
    if any(each.end < each.start for each in spans):
        raise msgspec.ValidationError("a span of its timeline ends before it starts")
    return program


def _check_figures(value: object, name: str) -> None:
    if isinstance(value, int | float):
        if value and not _SMALLEST <= value <= _LARGEST:
            raise msgspec.ValidationError(f"a figure under {name!r} is out of range")
    elif isinstance(value, list | tuple):
        for each in value:
            _check_figures(each, name)
    elif isinstance(value, dict | Struct):
        for key, each in (value if isinstance(value, dict) else asdict(value)).items():
            _check_figures(each, key)
