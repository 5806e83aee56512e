"""From the flags of `warpglass compare` to the profiles that it sets side by side."""

import itertools
import json
from collections.abc import Container, Sequence
from dataclasses import replace

from warpglass.api.comparison import MOST_PROFILES
from warpglass.cli.examples import EXAMPLE_PREFIX
from warpglass.cli.flags import Choices, LaunchFlags, Texts, chosen_device, values_in
from warpglass.cli.launch import prepare
from warpglass.cli.program_flags import SEPARATOR
from warpglass.devices import DEFAULT_DEVICE, device_names, load_device
from warpglass.results import ProfileData
from warpglass.results.profile import Origin
from warpglass.support.errors import Error

_FILE_SUFFIXES = ".cu", ".cuh", ".hip", ".cpp", ".cl", ".ptx", ".py", ".json"


def compared_profiles(
    flags: LaunchFlags,
    saved: dict[str, ProfileData],
    kernels: Texts,
    choices: Choices,
    sample: bool,
) -> tuple[list[str], list[ProfileData]]:
    """The labels and the profiles of what the flags ask to compare."""
    words = [each for each in flags.arguments or () if each != SEPARATOR]
    files = [flags.file, *itertools.takewhile(_is_file, words)]
    flags = replace(flags, arguments=words[len(files) - 1 :] or None)
    if saved.keys() == set(files):
        is_bare = replace(flags, json=None) == LaunchFlags(flags.file) and choices == Choices()
        if kernels or sample or not is_bare:
            raise Error("Saved profiles are compared as they are, so they take no launch.")
        variants = [flags]
    else:
        variants = variants_of(flags, kernels or [None], choices, next(iter(saved.values()), None))
    entries = [
        replace(variant, file=file)
        for file in files
        for variant in (variants[:1] if file in saved else variants)
    ]
    check_entries(entries, saved)
    profiles = [saved.get(each.file) or _profile(each, sample) for each in entries]
    names = [f"{each.launch.kernel} on {each.origin.device}" for each in profiles]
    shown = ["" if each.file.startswith(EXAMPLE_PREFIX) else each.file for each in entries]
    return distinct_labels(names, shown, profiles), profiles


def check_entries(entries: list[LaunchFlags], saved: Container[str]) -> None:
    """A mistake shows before any long run."""
    if len(entries) < 2:
        raise Error(
            "There is nothing to compare it with. Give a second file or saved profile, a second "
            "--kernel, or several values, as in --device t4,a100 or -D TILE=16,32."
        )
    if len(entries) > MOST_PROFILES:
        raise Error(
            f"That makes {len(entries)} profiles, and {MOST_PROFILES} fit side by side. "
            "`warpglass sweep` ranks any number."
        )
    for entry in entries:
        if entry.file not in saved:
            chosen_device(entry.device, entry.settings)


def variants_of(
    flags: LaunchFlags, kernels: Sequence[str | None], choices: Choices, saved: ProfileData | None
) -> list[LaunchFlags]:
    """A kernel that is held against a saved profile runs on the same device, as it was set."""
    devices, kept = values_in(choices.devices) or [DEFAULT_DEVICE], []
    if saved and not choices.devices:
        devices, figures = [_card_of(saved.origin)], saved.origin.device_keys
        kept = [f"{key}={json.dumps(figures.get(key))}" for key in saved.origin.overridden_keys]
    macros, keys = _combinations(choices.macro_values()), _combinations(choices.key_values())
    return [
        replace(
            flags,
            kernel=kernel,
            device=device,
            defines=choices.switches + defines,
            settings=kept + settings,
        )
        for kernel, device, defines, settings in itertools.product(kernels, devices, macros, keys)
    ]


def _card_of(origin: Origin) -> str:
    """A user's file may have a card's name, so the titles must agree too."""
    name, title = origin.device, origin.device_keys.get("title")
    is_retitled = "title" in origin.overridden_keys
    if name in device_names() and (is_retitled or title == load_device(name)["title"]):
        return name
    raise Error(f"The saved profile is of a device file, {name}.toml. Give that with --device.")


def _combinations(lists: dict[str, list[str]]) -> list[list[str]]:
    choices = [[f"{name}={value}" for value in values] for name, values in lists.items()]
    return list(map(list, itertools.product(*choices)))


def _is_file(word: str) -> bool:
    return word.startswith(EXAMPLE_PREFIX) or word.lower().endswith(_FILE_SUFFIXES)


def _profile(flags: LaunchFlags, sample: bool) -> ProfileData:
    launch = prepare(flags)
    timed = launch.kernel.estimate if sample else launch.kernel.profile
    return launch.start(timed, advice=False)._data


def distinct_labels(
    names: list[str], files: list[str], profiles: Sequence[ProfileData | None]
) -> list[str]:
    """Each name, with whatever of its file, options and settings is not common to all."""
    extras = [
        [file] * bool(file) + _settings(each) for file, each in zip(files, profiles, strict=True)
    ]
    common = set(extras[0]).intersection(*extras)
    owns = (" ".join(word for word in words if word not in common) for words in extras)
    return [f"{name} ({own})" if own else name for name, own in zip(names, owns, strict=True)]


def _settings(profile: ProfileData | None) -> list[str]:
    if profile is None:
        return []
    origin = profile.origin
    return [*origin.options, *(f"{k}={origin.device_keys.get(k)}" for k in origin.overridden_keys)]
