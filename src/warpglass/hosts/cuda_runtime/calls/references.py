"""Texture and surface references, which CUDA had until version 12.

A reference is a variable of its module that holds a handle. A program sets a texture's fields
directly, before or after it binds it, so each launch looks at them again.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpglass.driver.commands import Command, Stream
from warpglass.driver.status import Failure, Status
from warpglass.driver.textures.descriptors import Image, Sampler
from warpglass.driver.textures.formats import TexelFormat
from warpglass.engine.textures import Usage
from warpglass.hosts.cuda_runtime import resources
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.cuda_runtime.images import Reference, Symbol
from warpglass.hosts.cuda_runtime.texel_formats import ChannelFormat
from warpglass.hosts.cuda_runtime.texture_settings import (
    AddressModes,
    Binding,
    Colour,
    Mipmapping,
    Resource,
    ResourceKind,
    Sampling,
)
from warpglass.hosts.process.signatures import Int
from warpglass.results import FindingKind

_ALL_OF_IT = 2**32 - 1
"""The size that cudaBindTexture has by default."""


class TextureFields(NamedTuple):
    """textureReference."""

    is_normalized: Int
    filter_mode: Int
    address_modes: AddressModes
    format: ChannelFormat
    is_srgb: Int
    mipmapping: Mipmapping


@exported("__cudaRegisterTexture", survives_faults=True)
def register_texture(call: Call, module: int, shadow: int, name: int, read_mode: Int) -> None:
    symbol = Symbol(module, call.memory.string(name))
    call.process.image.references[shadow] = Reference(symbol, Usage.TEXTURE, read_mode)


@exported("__cudaRegisterSurface", survives_faults=True)
def register_surface(call: Call, module: int, shadow: int, name: int) -> None:
    symbol = Symbol(module, call.memory.string(name))
    call.process.image.references[shadow] = Reference(symbol, Usage.SURFACE)


@exported("cudaGetTextureReference", "cudaGetSurfaceReference")
def get_reference(call: Call, result: int, shadow: int) -> None:
    _reference(call, shadow)
    call.memory.put(result, "Q", shadow)


@exported("cudaBindTexture")
def bind(call: Call, offset: int, shadow: int, address: int, format: int, size: int) -> None:
    texels, allocation = _format(call, format), resources.allocation_at(call, address)
    skipped = _skipped_bytes(call, offset, address)
    if size == _ALL_OF_IT:
        most = resources.texture_limits(call)["Texture1DLinear"]["Width"] * texels.bytes - skipped
        size = min(allocation.address + allocation.size - address, most)
    resource = Resource(ResourceKind.LINEAR, address - skipped, texels, size + skipped)
    _bind(call, shadow, Binding(resources.image_of(call, resource), True, skipped))


@exported("cudaBindTexture2D")
def bind_2d(
    call: Call,
    offset: int,
    shadow: int,
    address: int,
    format: int,
    width: int,
    height: int,
    pitch: int,
) -> None:
    texels, skipped = _format(call, format), _skipped_bytes(call, offset, address)
    width += min(skipped, max(pitch - width * texels.bytes, 0)) // texels.bytes
    resource = Resource(ResourceKind.PITCHED, address - skipped, texels, width, height, pitch)
    _bind(call, shadow, Binding(resources.image_of(call, resource), offset=skipped))


@exported("cudaBindTextureToArray", "cudaBindTextureToMipmappedArray", "cudaBindSurfaceToArray")
def bind_array(call: Call, shadow: int, array: int) -> None:
    """The reference takes the array's own format."""
    kind = ResourceKind.MIPMAP if "Mipmapped" in call.name else ResourceKind.ARRAY
    _bind(call, shadow, Binding(resources.image_of(call, Resource(kind, array))))


@exported("cudaUnbindTexture")
def unbind(call: Call, shadow: int) -> None:
    _bind(call, shadow, Binding())


@exported("cudaGetTextureAlignmentOffset")
def get_offset(call: Call, result: int, shadow: int) -> None:
    _reference(call, shadow)
    binding = call.process.bindings.get((shadow, call.context.gpu))
    if not (binding and binding.image):
        raise Failure(Status.INVALID_BINDING)  # a program may ask just to find out
    call.memory.put(result, "Q", binding.offset)


def _format(call: Call, address: int) -> TexelFormat:
    return call.memory.get(ChannelFormat, address).checked(call)


def _skipped_bytes(call: Call, result: int, address: int) -> int:
    """A texture starts at an aligned address, and the kernel must add what lies between."""
    start = resources.allocation_at(call, address).address
    skipped = (address - start) % call.conventions.texture_alignment
    if not result:
        return 0  # an address that is not aligned is then refused
    call.memory.put(result, "Q", skipped)
    return skipped


def _reference(call: Call, shadow: int) -> Reference:
    usage = Usage.SURFACE if "Surface" in call.name else Usage.TEXTURE
    found = call.process.image.references.get(shadow)
    if not found or found.usage != usage:
        reason = f"is given no {str(usage.name).lower()} reference: pass the variable, not its name"
        status = Status.INVALID_SURFACE if usage is Usage.SURFACE else Status.INVALID_TEXTURE
        raise Failure(status, reason, FindingKind.BAD_HANDLE)
    return found


def _bind(call: Call, shadow: int, binding: Binding) -> None:
    reference = _reference(call, shadow)
    if binding.image and (sampling := _sampling(call, shadow, reference)):
        resources.texture_parts(call, binding.image, sampling, binding.is_linear_memory)
    call.process.bindings[shadow, call.context.gpu] = binding


def _sampling(call: Call, shadow: int, reference: Reference) -> Sampling | None:
    if reference.usage is Usage.SURFACE:
        return None
    fields = call.memory.get(TextureFields, shadow)
    modes = fields.address_modes, fields.filter_mode, reference.read_mode
    return Sampling(*modes, fields.is_srgb, Colour(), fields.is_normalized, fields.mipmapping)


def update_references(call: Call, stream: Stream) -> None:
    """Before a launch. The stream's earlier kernels keep what was bound when they were launched."""
    process = call.process
    for (shadow, gpu), binding in process.bindings.items():
        reference = process.image.references[shadow]
        sampling = _sampling(call, shadow, reference)
        if gpu != stream.gpu or (sampling == binding.sampling and not binding.is_new):
            continue
        handle = _new_handle(call, binding.image, sampling, binding.is_linear_memory)
        binding.sampling, binding.is_new = sampling, False
        module, name = reference.symbol
        variable = call.context.module(module).reference(name)
        update = functools.partial(_replace_handle, call, variable, handle)
        if process.streams.has_work and stream not in process.platform.captures.positions:
            (command := Command()).on_end.append(update)
            process.streams.submit(stream, command)
        else:
            update()


def _new_handle(call: Call, image: Image | None, sampling: Sampling | None, is_flat: bool) -> int:
    if not image:
        return 0
    if not sampling:
        return resources.new_handle(call, image, Sampler(), Usage.SURFACE)
    parts = resources.texture_parts(call, image, sampling, is_flat)
    return resources.new_handle(call, *parts, Usage.TEXTURE)


def _replace_handle(call: Call, variable: NDArray[np.uint64], handle: int) -> None:
    if old := int(variable[0]):
        call.process.platform.textures.destroy(old, str(call.location))
    variable[0] = handle
