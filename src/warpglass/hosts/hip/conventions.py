"""Where ROCm 6.3's runtime answers otherwise than CUDA's, by the sources of its CLR and ROCr."""

from warpglass.devices import Device
from warpglass.driver.conventions import Conventions, Getenv, Visible
from warpglass.driver.properties import properties
from warpglass.driver.status import Status
from warpglass.driver.textures.limits import LIMITS

_SIDE, _DEPTH = 16384, 8192
_LARGEST = {"Width": _SIDE, "Height": _SIDE, "Depth": _DEPTH, "Layers": _DEPTH, "Pitch": 2**32}
_LONGEST_LINE = 2**31 - 1
_ALIGNMENT = 256
_UNREPORTED = "Cubemap", "Gather", "Alt", "2DLinear", "2DMipmap"
"""The limits whose names have these are 0 among the properties."""


def rocms_conventions(device: Device) -> Conventions:
    limits = {name: {axis: _LARGEST[axis] for axis in axes} for name, axes in LIMITS.items()}
    limits["Texture1DLinear"] = {"Width": _LONGEST_LINE}
    return Conventions(
        visible=_visible,
        least_priority=1,
        greatest_priority=-1,
        block_too_large=Status.INVALID_VALUE,
        past_launch_bounds=Status.LAUNCH_FAILURE,
        threads_per_axis=2**32 - 1,
        texture_limits=limits if device.spec.features.images else {},
        texture_alignment=_ALIGNMENT,
        texture_pitch_alignment=_ALIGNMENT,
    )


def reported_limits(conventions: Conventions) -> dict[str, dict[str, int]]:
    """Those of textures, as the properties give them."""
    reported = {name: dict.fromkeys(axes, 0) for name, axes in LIMITS.items()}
    if limits := conventions.texture_limits:
        reported |= {key: limits[key] for key in limits if not any(s in key for s in _UNREPORTED)}
        reported["Texture1DMipmap"] = limits["Texture1DLinear"]
    return reported


def _visible(device: Device, count: int, getenv: Getenv) -> Visible:
    """HIP's variable, or else CUDA's, chooses among the GPUs that ROCr's has left."""
    seen = Visible(list(range(count)), "")
    if (setting := getenv(variable := "ROCR_VISIBLE_DEVICES")) is not None:
        gpus = _named(device, seen.gpus, setting.replace(" ", ""))
        repeat = next((at for at, gpu in enumerate(gpus) if gpu in gpus[:at]), None)
        seen = Visible(gpus[:repeat], variable)
    for variable in ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES") if seen.gpus else ():
        if (setting := getenv(variable)) is not None:
            return Visible(list(dict.fromkeys(_named(device, seen.gpus, setting))), variable)
    return seen


def _named(device: Device, gpus: list[int], setting: str) -> list[int]:
    """By their places in `gpus`, or the starts of their UUIDs, up to an entry that names none."""
    uuids = [f"GPU-{properties(device, gpu)['uuid'].decode()}" for gpu in gpus]
    found: list[int] = []
    for entry in setting.split(","):
        named = [
            gpu
            for place, (gpu, uuid) in enumerate(zip(gpus, uuids, strict=True))
            if entry == str(place) or (entry.startswith("GPU-") and uuid.startswith(entry))
        ]
        if len(named) != 1:
            break
        found += named
    return found
