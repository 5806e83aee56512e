"""Devices, for the layers above. Importing this loads no compiler."""

from warpglass.devices import (
    DEFAULT_DEVICE,
    ESTIMATE,
    Device,
    DeviceLike,
    device_names,
    load_device,
    occupancy,
    parse_toml,
    telling_keys,
)

__all__ = [
    "DEFAULT_DEVICE",
    "ESTIMATE",
    "Device",
    "DeviceLike",
    "device_names",
    "load_device",
    "occupancy",
    "parse_toml",
    "telling_keys",
]
