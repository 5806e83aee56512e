"""Texture objects and surface objects."""

from typing import NamedTuple

from warpglass.driver.status import Failure, Status
from warpglass.driver.textures.descriptors import Sampler
from warpglass.engine.textures import Usage
from warpglass.hosts.cuda_runtime import resources
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.cuda_runtime.texel_formats import ChannelFormat
from warpglass.hosts.cuda_runtime.texture_settings import (
    ImageObject,
    Resource,
    ResourceKind,
    Sampling,
    View,
)
from warpglass.hosts.process.signatures import Int, packed
from warpglass.results import FindingKind

IN_MEMORY = ResourceKind.LINEAR, ResourceKind.PITCHED


class ResourceDescription(NamedTuple):
    """cudaResourceDesc. An array has only the first two, and linear memory no height or pitch."""

    kind: Int
    start: int
    format: ChannelFormat
    width: int
    height: int
    pitch: int


def _resource_at(call: Call, address: int) -> Resource:
    kind, start, format, width, height, pitch = call.memory.get(ResourceDescription, address)
    if kind == ResourceKind.PITCHED:
        return Resource(kind, start, format.checked(call), width, height, pitch)
    return (
        Resource(kind, start, format.checked(call), width)
        if kind in IN_MEMORY
        else Resource(kind, start)
    )


def create_texture(
    call: Call, result: int, resource: Resource, sampling: Sampling, view: int
) -> None:
    call.memory.put(result, "Q", 0)
    image, part = resources.image_of(call, resource), call.memory.get(View, view) if view else None
    image = resources.viewed(call, image, part) if part else image
    made = ImageObject(Usage.TEXTURE, call.context.gpu, resource, sampling, part)
    parts = resources.texture_parts(call, image, sampling, resource.kind == ResourceKind.LINEAR)
    handle = resources.new_handle(call, *parts, made.usage)
    call.process.image_objects[handle] = made
    call.memory.put(result, "Q", handle)


@exported("cudaCreateTextureObject")
def create(call: Call, result: int, resource: int, sampling: int, view: int) -> None:
    asked = _resource_at(call, resource), call.memory.get(Sampling, sampling)
    create_texture(call, result, *asked, view)


@exported("cudaCreateSurfaceObject")
def create_surface(call: Call, result: int, resource: int) -> None:
    """As on a GPU, the array need not have been made with the flag for surfaces."""
    call.memory.put(result, "Q", 0)
    kind, start = call.memory.take(resource, "iQ")
    if kind != ResourceKind.ARRAY:
        raise resources.invalid("can take only an array")
    made = ImageObject(Usage.SURFACE, call.context.gpu, Resource(kind, start))
    image = resources.image_of(call, made.resource)
    handle = resources.new_handle(call, image, Sampler(), made.usage)
    call.process.image_objects[handle] = made
    call.memory.put(result, "Q", handle)


def object_at(call: Call, handle: int) -> ImageObject:
    """Of the kind that the call's name says."""
    usage = Usage.SURFACE if "Surf" in call.name else Usage.TEXTURE
    found = call.process.image_objects.get(handle)
    if not found or found.usage != usage:
        reason = (
            f"is given no {str(usage.name).lower()} object: it was never created, or is destroyed"
        )
        raise Failure(Status.INVALID_VALUE, reason, FindingKind.BAD_HANDLE)
    return found


@exported("cudaDestroyTextureObject", "cudaDestroySurfaceObject")
def destroy(call: Call, handle: int) -> None:
    """The kernels that were launched before, and have yet to run, still have it."""
    if not handle:
        return
    process, gpu, place = call.process, object_at(call, handle).gpu, str(call.location)
    del process.image_objects[handle]
    if process.streams.has_work and not (mark := process.streams.mark_all(gpu)).ended:
        mark.on_end.append(lambda: process.platform.textures.destroy(handle, place))
    else:
        process.platform.textures.destroy(handle, place)


@exported("cudaGetTextureObjectResourceDesc", "cudaGetSurfaceObjectResourceDesc")
def get_resource(call: Call, result: int, handle: int) -> None:
    kind, start, format, *sizes = object_at(call, handle).resource
    described = ChannelFormat.of(format) if format else ChannelFormat(0, 0, 0, 0, 0)
    call.memory.write(result, packed(ResourceDescription(kind, start, described, *sizes)))


@exported("cudaGetTextureObjectTextureDesc")
def get_sampling(call: Call, result: int, handle: int) -> None:
    sampling = object_at(call, handle).sampling
    assert sampling
    call.memory.write(result, packed(sampling))


@exported("cudaGetTextureObjectResourceViewDesc")
def get_view(call: Call, result: int, handle: int) -> None:
    if (view := object_at(call, handle).view) is None:
        raise Failure(Status.INVALID_VALUE, "is given a texture object that was made with no view")
    call.memory.write(result, packed(view))


@exported("cudaDeviceGetTexture1DLinearMaxWidth", survives_faults=True)
def get_widest(call: Call, result: int, format: int, ordinal: Int) -> None:
    call.process.platform.gpu(ordinal)
    call.memory.get(ChannelFormat, format).checked(call)
    call.memory.put(result, "Q", resources.texture_limits(call)["Texture1DLinear"]["Width"])
