"""The largest textures and surfaces, as NVIDIA's GPUs have had them since Pascal."""

ADDRESS_ALIGNMENT, ROW_ALIGNMENT = 512, 32
"""Of linear memory under a texture, and of its pitch."""

_OF_BOTH = {
    "2D": {"Width": 131072, "Height": 65536},
    "3D": {"Width": 16384, "Height": 16384, "Depth": 16384},
    "1DLayered": {"Width": 32768, "Layers": 2048},
    "2DLayered": {"Width": 32768, "Height": 32768, "Layers": 2048},
    "Cubemap": {"Width": 32768},
    "CubemapLayered": {"Width": 32768, "Layers": 2046},
}
LIMITS = {
    **{
        f"{usage}{kind}": sizes
        for usage in ("Texture", "Surface")
        for kind, sizes in _OF_BOTH.items()
    },
    "Surface1D": {"Width": 32768},
    "Texture1D": {"Width": 131072},
    "Texture1DMipmap": {"Width": 32768},
    "Texture1DLinear": {"Width": 1 << 28},
    "Texture2DMipmap": {"Width": 32768, "Height": 32768},
    "Texture2DGather": {"Width": 32768, "Height": 32768},
    "Texture2DLinear": {"Width": 131072, "Height": 65000, "Pitch": 2097120},
    "Texture3DAlt": {"Width": 8192, "Height": 8192, "Depth": 32768},
}
"""Each is a member of cudaDeviceProp, whose name starts with "max"."""


def as_properties() -> dict[str, int | tuple[int, ...]]:
    found = {f"max{name}": tuple(sizes.values()) for name, sizes in LIMITS.items()}
    return {name: sizes if len(sizes) > 1 else sizes[0] for name, sizes in found.items()}


def as_attributes() -> dict[str, int]:
    """Under the runtime's names and the driver's."""
    found: dict[str, int] = {}
    for name, sizes in LIMITS.items():
        stem = name.removesuffix("Alt").replace("Mipmap", "Mipmapped")
        ours, drivers = ("Alt", "Alternate") if name.endswith("Alt") else ("", "")
        for axis, size in sizes.items():
            found |= {f"Max{stem}{axis}{ours}": size, f"Maximum{stem}{axis}{drivers}": size}
    return found
