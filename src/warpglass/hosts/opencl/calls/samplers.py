"""Samplers."""

from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.errors import Code, require
from warpglass.hosts.opencl.images import ADDRESS_MODES, LINEAR, NEAREST, Sampler, require_images
from warpglass.hosts.opencl.objects import Context
from warpglass.hosts.opencl.queries import Room, numbered, uint, ulong
from warpglass.hosts.opencl.table import entry
from warpglass.hosts.process.signatures import Unsigned

_CLAMP = ADDRESS_MODES[2]
_DEFAULTS = dict(enumerate((True, _CLAMP, NEAREST), 0x1152))


@entry("clCreateSampler", makes=True)
def create_sampler(
    call: OpenClCall,
    context: Context,
    is_normalized: Unsigned,
    address_mode: Unsigned,
    filter_mode: Unsigned,
) -> Sampler:
    require_images(call)
    is_known = address_mode in ADDRESS_MODES and filter_mode in (NEAREST, LINEAR)
    require(is_known and is_normalized < 2, "is given an unknown mode")
    return call.opencl.objects.add(Sampler(context, is_normalized, address_mode, filter_mode))


@entry("clCreateSamplerWithProperties", makes=True)
def create_sampler_with_properties(call: OpenClCall, context: Context, address: int) -> Sampler:
    properties, given = call.settings(address, _DEFAULTS, Code.INVALID_VALUE)
    sampler = create_sampler(call, context, *(_DEFAULTS | given).values())
    sampler.properties = properties
    return sampler


@entry("clGetSamplerInfo")
def get_sampler_info(call: OpenClCall, sampler: Sampler, question: Unsigned, room: Room) -> None:
    answers = numbered(
        0x1150,
        REFERENCE_COUNT=uint(sampler.count),
        CONTEXT=ulong(sampler.context.handle),
        NORMALIZED_COORDS=uint(sampler.is_normalized),
        ADDRESSING_MODE=uint(sampler.address_mode),
        FILTER_MODE=uint(sampler.filter_mode),
    )
    room.answer(call, question, answers | numbered(0x1158, PROPERTIES=ulong(*sampler.properties)))
