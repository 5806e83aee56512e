"""Making, asking about and freeing arrays and mipmapped arrays."""

from warpglass.driver.allocations import Kind
from warpglass.driver.status import Failure, Status
from warpglass.driver.textures.arrays import Array, Layout, MipmappedArray, Shape
from warpglass.driver.textures.formats import TexelFormat
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.calls.memory import allocate
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.cuda_runtime.resources import texture_limits
from warpglass.hosts.cuda_runtime.structures import Triple
from warpglass.hosts.cuda_runtime.texel_formats import ChannelFormat
from warpglass.hosts.process.signatures import Unsigned, packed
from warpglass.results import FindingKind
from warpglass.support.errors import UnsupportedError

# The flags of both APIs
_LAYERED, _SURFACE, _CUBEMAP, _GATHER = 0x01, 0x02, 0x04, 0x08
_COLOR_ATTACHMENT = 0x20
_LACKING = {0x10: "depth", 0x40: "sparse", 0x80: "deferred-mapping", 0x100: "video"}
_FACES = 6


def create(
    call: Call,
    result: int,
    format: TexelFormat,
    extent: Triple,
    flags: int,
    levels: int | None = None,
) -> None:
    """With `levels`, a mipmapped array."""
    call.memory.put(result, "Q", 0)
    shape = Shape(*extent, has_layers=bool(flags & (_LAYERED | _CUBEMAP)))
    _check_shape(call, shape, flags, is_mipmapped=levels is not None)
    arrays: list[Array] = []
    try:
        for level in range(min(levels or 1, shape.most_levels)):
            layout = Layout(format, shape.at_level(level))
            address = allocate(call, result, layout.size, Kind.DEVICE)
            arrays.append(
                Array(layout, call.process.allocations.live[address], flags, levels is not None)
            )
    except Failure:
        _release(call, arrays)
        raise
    made = arrays[0] if levels is None else MipmappedArray(arrays)
    call.memory.put(result, "Q", call.own(call.process.handle_of(made)))


def _check_shape(call: Call, shape: Shape, flags: int, is_mipmapped: bool) -> None:
    for flag, name in _LACKING.items():
        if flags & flag:
            raise UnsupportedError(f"{call.location}: {name} arrays are not supported.")
    largest, fits = texture_limits(call), call.conventions.fits
    width, height, depth, has_layers = shape
    kind = "3D" if depth and not has_layers else "2D" if height else "1D"
    kind = ("Cubemap" if flags & _CUBEMAP else kind) + "Layered" * bool(flags & _LAYERED)
    limits = [f"{'Surface' if flags & _SURFACE else 'Texture'}{kind}"]
    limits += [f"Texture{kind}Mipmap"] * (is_mipmapped and kind in ("1D", "2D"))
    limits += ["Texture2DGather"] * bool(flags & _GATHER)
    if limits == ["Texture3D"] and fits(shape, "Texture3DAlt"):
        limits = []
    if flags & ~(_LAYERED | _SURFACE | _CUBEMAP | _GATHER | _COLOR_ATTACHMENT):
        reason = f"cannot take the flags {flags:#x}"
    elif not width or (has_layers and not depth) or (kind == "3D" and not height):
        reason = f"cannot make a {kind} array of {shape[:3]}"
    elif flags & _CUBEMAP and (
        width != height or (depth % _FACES if flags & _LAYERED else depth != _FACES)
    ):
        reason = f"is given {shape[:3]}, and a cube has six square faces"
    elif flags & _GATHER and kind != "2D":
        reason = "can gather only from a 2D array"
    elif broken := next((each for each in limits if not fits(shape, each)), None):
        reason = f"is given {shape[:3]}, and max{broken} is {list(largest[broken].values())}"
    else:
        return
    raise Failure(Status.INVALID_VALUE, reason, FindingKind.FAILED_CALL)


@exported("cudaMallocArray")
def malloc(call: Call, result: int, format: int, width: int, height: int, flags: Unsigned) -> None:
    malloc_3d(call, result, format, Triple(width, height, 0), flags)


@exported("cudaMalloc3DArray")
def malloc_3d(call: Call, result: int, format: int, extent: Triple, flags: Unsigned) -> None:
    create(call, result, call.memory.get(ChannelFormat, format).checked(call), extent, flags)


@exported("cudaMallocMipmappedArray")
def malloc_mipmap(
    call: Call, result: int, format: int, extent: Triple, levels: Unsigned, flags: Unsigned
) -> None:
    """The count of levels is clamped to those that there can be."""
    create(
        call, result, call.memory.get(ChannelFormat, format).checked(call), extent, flags, levels
    )


@exported("cudaGetMipmappedArrayLevel")
def get_level(call: Call, result: int, handle: int, level: Unsigned) -> None:
    levels = call.process.behind(handle, MipmappedArray).levels
    if level >= len(levels):
        raise Failure(Status.INVALID_VALUE, f"asks for level {level} of {len(levels)}")
    call.memory.put(result, "Q", call.process.handle_of(levels[level]))


@exported("cudaArrayGetInfo")
def get_info(call: Call, format: int, extent: int, flags: int, handle: int) -> None:
    """A program passes null for what it does not want."""
    array = call.process.behind(handle, Array)
    if format:
        get_format(call, format, handle)
    if extent:
        call.memory.put(extent, "3Q", *array.layout.shape[:3])
    if flags:
        call.memory.put(flags, "I", array.flags)


@exported("cudaGetChannelDesc")
def get_format(call: Call, result: int, handle: int) -> None:
    format = call.process.behind(handle, Array).layout.format
    call.memory.write(result, packed(ChannelFormat.of(format)))


@exported("cudaFreeArray")
def free(call: Call, handle: int) -> None:
    if handle:
        array = call.process.behind(handle, Array)
        if array.is_level:
            reason = "is given a level, which is freed only with its mipmapped array"
            raise Failure(Status.INVALID_VALUE, reason, FindingKind.BAD_FREE)
        _free(call, [array])


@exported("cudaFreeMipmappedArray")
def free_mipmap(call: Call, handle: int) -> None:
    if handle:
        mipmap = call.process.behind(handle, MipmappedArray)
        _free(call, mipmap.levels)
        call.process.drop(mipmap)


def _free(call: Call, arrays: list[Array]) -> None:
    """As cudaFree does, it waits for the GPU."""
    call.process.platform.captures.forbid_for(call.state.capturing)
    call.wait(call.process.streams.mark_all(arrays[0].gpu), then=lambda: _release(call, arrays))


def _release(call: Call, arrays: list[Array]) -> None:
    for array in arrays:
        call.process.drop(array)
        call.process.unfreed.pop(array.allocation, None)
        call.process.allocations.free(array.allocation, str(call.location), call.thread)
