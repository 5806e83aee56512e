"""Texture fetches, by the formulas in the appendix of the CUDA C++ Programming Guide.

Each lane is served by itself, since each can name another texture. A filter reads only the texels
that have some weight, sums them exactly, and rounds once.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from warpglass.engine.forms import require
from warpglass.engine.instructions.addressing import event_row
from warpglass.engine.instructions.emitter import Emitter
from warpglass.engine.instructions.formats import FORMATS, encode
from warpglass.engine.instructions.operands import pack
from warpglass.engine.instructions.table import instruction
from warpglass.engine.instructions.texels import Image, geometry_of
from warpglass.engine.instructions.values import Value
from warpglass.engine.instructions.variables import Record
from warpglass.engine.textures import (
    FRACTION_BITS,
    SAMPLER_ADDRESS_MODE,
    SAMPLER_LINEAR,
    SAMPLER_NORMALIZED,
    SIZE_SHIFT,
    TILE_BYTES,
    TILE_ROWS,
    AddressMode,
    Usage,
)
from warpglass.ir.effects import texels_per_lane
from warpglass.ir.types import Type

_ONE = 1 << FRACTION_BITS
_FARTHEST = 2.0**40
"""Coordinates are held within this, so that they fit a word in fixed point."""
_SIZES = "width", "height", "depth"
_OPTIONS = "sampler offset tiled"
_GATHERED_CORNERS = 0b10, 0b11, 0b01, 0b00
"""Anticlockwise from the lower left. A corner has a bit for each axis, from x up."""


@instruction(
    "tex", "u32 s32 f16 f16x2 f32", f"1d 2d 3d a1d a2d cube acube base level grad v2 v4 {_OPTIONS}"
)
def fetch(e: Emitter) -> None:
    with _each_fetch(e) as fetch:
        total, last = e.cell(e.number(0, Type.F64).spread(4)), e.cell(fetch.border)
        count = e.cell(e.number(0))
        with fetch.each_level() as (level, share):
            axes = fetch.axes(level, fetch.is_linear)
            with e.each_lane(_corners_with_weight(e, axes)) as corner:
                last.value = fetch.texel(level, axes, corner)
                weights = (axis.weight(corner >> number & 1) for number, axis in enumerate(axes))
                weight = math.prod(weights, start=share).to(Type.F64) / _ONE ** (1 + len(axes))
                total.value += last.value.view(Type.F32).to(Type.F64) * weight
                count.value += 1
        blend = encode(total.value.to(Type.F32), FORMATS[Type.F32])
        fetch.deliver((count.value > 1).select(blend, last.value))


@instruction("tld4", "u32 s32 f32", f"r g b a 2d a2d cube acube v4 {_OPTIONS}")
def gather(e: Emitter) -> None:
    require(e.types[-1:] == (Type.F32,))
    component = "rgba".index(e.choice(*"rgba"))
    with _each_fetch(e) as fetch:
        level, found = fetch.image.level(0), e.temporary(fetch.border)
        axes = fetch.axes(level, e.number(True, Type.PRED))
        with e.each_below(4) as corner:
            e.store(fetch.texel(level, axes, corner).at(component), found + corner * 4)
        fetch.deliver(e.load(found, Type.U32, 4).shuffled(_GATHERED_CORNERS))


class _Axis(NamedTuple):
    """The two texels that a coordinate lies between."""

    first: Value
    """Before the address mode is applied."""
    fraction: Value
    """The second's weight, in fixed point."""
    size: Value
    mode: Value

    def weight(self, step: Value) -> Value:
        return step.equals(0).select(_ONE - self.fraction, self.fraction)

    def place(self, step: Value) -> tuple[Value, Value]:
        """Of the first texel or the second, and whether that is in the border."""
        index, size = self.first + step.view(Type.S64), self.size
        is_beyond = index.bits >= size.bits
        wrapped = (index < 0).select(index + size, index - size)
        index = (is_beyond & self.mode.equals(AddressMode.WRAP)).select(wrapped, index)
        is_border = is_beyond & self.mode.equals(AddressMode.BORDER)
        return index.minimum(size - 1).maximum(0).bits, is_border


def _corners_with_weight(e: Emitter, axes: list[_Axis]) -> Value:
    corners = e.number(1)
    for number, axis in enumerate(axes):
        corners |= axis.fraction.equals(0).select(0, corners << (1 << number))
    return corners


@contextmanager
def _each_fetch(e: Emitter) -> Iterator["_Fetch"]:
    require(len(e.types) == 2 and e.types[1] in (Type.S32, Type.F32))
    with e.when(e.machine["trace.is_on"].view(Type.PRED)):
        for row in range(texels_per_lane(e.form.modifiers, e.types)):
            e.store(e.number(0).spread(e.width), event_row(e, row))
    with e.each_lane() as lane:
        yield _Fetch(e, lane)


class _Fetch:
    """One lane's operands, and how its texture is sampled."""

    def __init__(self, e: Emitter, lane: Value) -> None:
        self.e, self.lane, self.geometry = e, lane, geometry_of(e)
        self.image = Image(e, lane, Usage.TEXTURE)
        self._sources = iter(range(1, len(e.form.sources)))
        self._texels_read = e.cell(e.number(0))
        self._read_sampler()
        geometry, type = self.geometry, e.types[1]
        self._layer = self._next(Type.U32).to(Type.U64) if geometry.is_layered else e.number(0)
        self._coordinates = [self._next(type) for _ in range(geometry.axes)]
        self._detail = self._next(type).to(Type.F64) if e.has("level") else None
        self._gradients = [
            [self._next(Type.F32) for _ in range(geometry.axes)] for _ in range(2 * e.has("grad"))
        ]
        self._offsets = [
            self._next(Type.S32) if e.has("offset") else e.number(0, Type.S32)
            for _ in range(geometry.axes)
        ]
        if geometry.is_cube:
            require(type is Type.F32)
            self._project_onto_face()

    def _next(self, type: Type) -> Value:
        index = next(self._sources, None)
        require(index is not None)
        return self.e.read(index or 0, type, self.lane)

    def _read_sampler(self) -> None:
        e, record, has_floats = self.e, self.image.record, self.e.types[1] is Type.F32
        self.border = self.image.components("border")
        if e.has("sampler"):
            flags = self._next(Type.U64)
            self._modes = [flags & SAMPLER_ADDRESS_MODE] * 3
            normalized, linear = flags & SAMPLER_NORMALIZED, flags & SAMPLER_LINEAR
        elif has_floats:
            self._modes = [record[f"mode_{axis}"] for axis in "xyz"]
            normalized, linear = record["is_normalized"], record["is_linear"]
        else:  # beyond the edge there are zeros, whatever the texture's settings
            self._modes, self.border = [e.number(AddressMode.BORDER)] * 3, self.border.like(0)
            normalized = linear = e.number(0)
        self._is_normalized = normalized.differs(0) | self.geometry.is_cube
        self.is_linear = linear.differs(0) & has_floats

    def _project_onto_face(self) -> None:
        """The longest axis picks the face. A tie goes to z, and then to y."""
        x, y, z = map(abs, self._coordinates)
        on_z = (z >= x) & (z >= y)
        on_y = ~on_z & (y >= x)

        def pick(for_x: Value, for_y: Value, for_z: Value) -> Value:
            return on_z.select(for_z, on_y.select(for_y, for_x))

        is_back = pick(*self._coordinates) < 0
        sign = is_back.select(-1, 1, Type.F32)

        def turned(x: Value, y: Value, z: Value) -> tuple[Value, Value, Value]:
            return pick(-z * sign, x, x * sign), pick(-y, z * sign, -y), pick(x, y, z) * sign

        *minor, major = turned(*self._coordinates)
        self._coordinates = [(each / major + 1) / 2 for each in minor]
        self._gradients = [
            [(across[axis] - minor[axis] * outward / major) / (major * 2) for axis in range(2)]
            for *across, outward in (turned(*each) for each in self._gradients)
        ]
        face = pick(*map(self.e.number, (0, 2, 4))) + is_back.to(Type.U64)
        last_cube = self.image.level(0)["depth"].maximum(6) / 6 - 1
        self._layer = self._layer.minimum(last_cube) * 6 + face
        if self.e.opcode == "tex":
            self._modes = [self.is_linear.select(each, AddressMode.CLAMP) for each in self._modes]

    @contextmanager
    def each_level(self) -> Iterator[tuple[Record, Value]]:
        """The one or two levels of the mipmap to read, each with its weight in fixed point."""
        e, record = self.e, self.image.record
        detail = self._detail_from_gradients() if self._gradients else self._detail
        if detail is None:
            yield self.image.level(0), e.number(_ONE)
            return
        bias, lowest, highest = (
            record[name].view(Type.S64) for name in ("level_bias", "lowest_level", "highest_level")
        )
        fixed = (_bounded(detail) * _ONE).to(Type.S64) + bias
        fixed = fixed.minimum(highest).maximum(lowest).maximum(0).bits
        fixed = fixed.minimum(record["last_level"] * _ONE)
        blends = record["blends_levels"].differs(0) & (e.types[1] is Type.F32)
        fixed = blends.select(fixed, fixed + _ONE // 2 & -_ONE)
        fraction = fixed & _ONE - 1
        with e.each_below(fraction.differs(0).to(Type.U64) + 1) as step:
            share = step.equals(0).select(_ONE - fraction, fraction)
            yield self.image.level((fixed >> FRACTION_BITS) + step), share

    def _detail_from_gradients(self) -> Value:
        """The logarithm of the longer gradient's length in texels, as Direct3D defines it."""
        base, squares = self.image.level(0), []
        for gradient in self._gradients:
            first, *others = (
                self._in_texels(each, base[name]).to(Type.F64)
                for each, name in zip(gradient, _SIZES, strict=False)
            )
            squares.append(sum((each * each for each in others), start=first * first))
        return squares[0].maximum(squares[1]).call("log2") / 2

    def _in_texels(self, coordinate: Value, size: Value) -> Value:
        return self._is_normalized.select(coordinate * size.to(Type.F32), coordinate)

    def axes(self, level: Record, is_linear: Value) -> list[_Axis]:
        rows = zip(self._coordinates, self._offsets, _SIZES, self._modes, strict=False)
        return [
            self._axis(coordinate, offset, level[name].view(Type.S64), mode, is_linear)
            for coordinate, offset, name, mode in rows
        ]

    def _axis(
        self, coordinate: Value, offset: Value, size: Value, mode: Value, is_linear: Value
    ) -> _Axis:
        e = self.e
        if coordinate.type is Type.S32:
            return _Axis(coordinate.to(Type.S64) + offset.to(Type.S64), e.number(0), size, mode)
        at = e.cell(_bounded(self._in_texels(coordinate, size).to(Type.F64)) + offset.to(Type.F64))
        length = size.maximum(1).to(Type.F64)
        with e.when(mode.equals(AddressMode.WRAP)):
            at.value -= (at.value / length).call("floor") * length
        with e.when(mode.equals(AddressMode.MIRROR)):
            at.value = abs(at.value - (at.value / (length * 2)).call("rint") * length * 2)
        # A filter counts from the texels' centres, and rounds its fraction to the nearest.
        shift = is_linear.select(0.5 - _ONE / 2, 0, Type.F64)
        fixed = (at.value * _ONE + shift).call("floor").to(Type.S64)
        return _Axis(fixed >> FRACTION_BITS, is_linear.select(fixed.bits & _ONE - 1, 0), size, mode)

    def texel(self, level: Record, axes: list[_Axis], corner: Value) -> Value:
        """The bits of the components at one corner of the footprint."""
        e = self.e
        found = [axis.place(corner >> number & 1) for number, axis in enumerate(axes)]
        x, y, z, *_ = [*(index for index, _ in found), e.number(0), e.number(0)]
        if len(axes) < 3:
            z = self._layer.minimum(level["depth"] - 1)
        is_border = e.number(False, Type.PRED)
        for _, is_beyond in found:
            is_border |= is_beyond
        result = e.cell(self.border)
        with e.when(~is_border, likely=True):
            start, row_bytes = level["address"] + z * level["slice_bytes"], level["row_bytes"]
            x *= self.image.texel_bytes
            result.value = self.image.texel_at(start + y * row_bytes + x)
            with e.when(e.machine["trace.is_on"].view(Type.PRED)):
                self._publish(start, x, y, row_bytes)
        return result.value

    def _publish(self, start: Value, x: Value, y: Value, row_bytes: Value) -> None:
        """Only a timed run sees tiles. The bytes themselves lie in rows."""
        e, offset = self.e, y * row_bytes + x
        if e.has("tiled"):
            is_tiled = self.image.record["is_tiled"].differs(0)
            offset = is_tiled.select(_tiled_offset(x, y, row_bytes), offset)
        place = event_row(e, 0) + (self._texels_read.value * e.width + self.lane) * 8
        e.store(start + offset | self.image.texel_bytes << SIZE_SHIFT, place)
        self._texels_read.value += 1

    def deliver(self, components: Value) -> None:
        e, type = self.e, self.e.types[0]
        if type in (Type.F16, Type.F16X2):
            components = encode(components.view(Type.F32), FORMATS[type])
        parts = [components.at(each) for each in range(4)]
        results = [pack(parts[:2]), pack(parts[2:])] if type is Type.F16X2 else parts
        if len(e.form.destinations) > len(results):  # every texel is resident
            results.append(e.number(True, Type.PRED))
        for index, result in enumerate(results):
            e.write(result, index, self.lane)


def _bounded(number: Value) -> Value:
    """A NaN counts as 0."""
    return number.is_nan.select(0, number).minimum(_FARTHEST).maximum(-_FARTHEST)


def _tiled_offset(x: Value, y: Value, row_bytes: Value) -> Value:
    """NVIDIA's groups of bytes: a sector is 16 bytes by 2 rows, and a line 32 bytes by 4 rows."""
    tile = (y & -TILE_ROWS) * row_bytes + (x & -TILE_BYTES) * TILE_ROWS
    return tile + ((x & 32) << 3 | (y & 6) << 5 | (x & 16) << 1 | (y & 1) << 4 | x & 15)
