"""The run-time values of `pto.t*` kernels: tiles, and windows of global memory."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tilec.arch import BLOCK_BYTES
from tilec.dialects.pto.tiles import Limit, Loc, Pad, TileOp, TileType
from tilec.ir import READ, Value
from tilec.ir.types import FloatType
from tilec.sim.buffers import BUFFER_VALUES
from tilec.sim.dtypes import dtype_of
from tilec.sim.interpreter import Run
from tilec.sim.memory import Data, Memory, Place, Pointer, Scatter, Window

Extents = tuple[int, int]


@dataclass(eq=False)
class Tile:
    """A `pto` tile in a simulated memory.

    `storage` gives the strides and `shape` the bounds. They differ for a subview.
    """

    memory: Memory
    address: int
    storage: TileType
    shape: Extents
    valid: Extents

    @classmethod
    def whole(cls, start: Pointer, type: TileType) -> Tile:
        rows, cols = (n if v is None else v for v, n in zip(type.valid, type.shape, strict=True))
        return cls(*start, type, type.shape, (rows, cols))

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self.storage.element)

    @property
    def pitch(self) -> int:
        """The bytes from one row to the next, or column if it is column-major. 0 if it has one."""
        is_single = self.valid[self.storage.is_transposed] == 1
        return 0 if is_single else max(self.storage.strides) * self.dtype.itemsize

    def place(self, shape: Extents, origin: Extents = (0, 0)) -> Place:
        """A rectangle of elements. Whole boxes have four axes, which reshape to the rectangle."""
        type, dtype, (rows, cols) = self.storage, self.dtype, shape
        size, (height, width) = dtype.itemsize, type.granule
        start = self.address + type.index(*origin) * size
        if not type.is_boxed:
            down, across = type.strides
            return Window(self.memory, start, dtype, shape, (down * size, across * size))
        if rows % height or cols % width or origin[0] % height or origin[1] % width:
            row, col = np.ix_(np.arange(rows) + origin[0], np.arange(cols) + origin[1])
            return Scatter(self.memory, self.address + type.index(row, col) * size, dtype)
        steps = (height, 0), (1, 0), (0, width), (0, 1)
        strides = tuple(type.index(*step) * size for step in steps)
        boxes = rows // height, height, cols // width, width
        return Window(self.memory, start, dtype, boxes, strides)

    def element(self, position: int) -> Window:
        """The element that is stored so many elements from the start."""
        address = self.address + position * self.dtype.itemsize
        return Window(self.memory, address, self.dtype, (), ())

    @property
    def capacity(self) -> int:
        """How many elements are stored from its first to its last."""
        return self.storage.footprint(*self.shape).span // self.dtype.itemsize


BUFFER_VALUES[TileType] = Tile.whole


class TensorWindow(NamedTuple):
    """A window of global memory, which starts at `origin` in a tensor of the shape `bounds`."""

    elements: Window
    origin: tuple[int, ...]
    bounds: tuple[int, ...]


def window_inside(run: Run, view: Value[Any]) -> Window:
    """The elements of a view of global memory, which must lie inside its tensor."""
    window: TensorWindow = run[view]
    elements, origin, bounds = window
    if min(elements.shape) < 0:
        raise run.machine.trap(f"has a window of the negative shape {list(elements.shape)}")
    if 0 not in elements.shape:
        for axis, (start, size) in enumerate(zip(origin, elements.shape, strict=True)):
            if start < 0 or start + size > bounds[axis]:
                raise run.machine.trap(
                    f"uses elements {start}..{start + size} along axis {axis} "
                    f"of a tensor that is {spell(bounds)}"
                )
    return elements


def tile_of(run: Run, operand: Value[Any], shape: Extents, origin: Extents = (0, 0)) -> Tile:
    """The value of a tile that an instruction uses a rectangle of."""
    tile: Tile = run[operand]
    if tile.address % BLOCK_BYTES and 0 not in shape:
        run.machine.require_aligned(tile.address, BLOCK_BYTES, str(operand))
    ends = origin[0] + shape[0], origin[1] + shape[1]
    if min(origin) < 0 or ends[0] > tile.shape[0] or ends[1] > tile.shape[1]:
        raise run.machine.trap(
            f"uses rows {origin[0]}..{ends[0]} and columns {origin[1]}..{ends[1]} of {operand}, "
            f"which is {spell(tile.shape)}"
        )
    return tile


def read(run: Run, operand: Value[Any], shape: Extents, origin: Extents = (0, 0)) -> Data:
    values, defined = run.machine.read(tile_of(run, operand, shape, origin).place(shape, origin))
    return Data(values.reshape(shape), defined.reshape(shape))


def write(
    run: Run,
    operand: Value[Any],
    shape: Extents,
    values: Any,
    defined: Any = True,
    origin: Extents = (0, 0),
) -> None:
    """Writes a rectangle of a tile. `values` and `defined` broadcast to `shape`."""
    place = tile_of(run, operand, shape, origin).place(shape, origin)
    if place.shape != shape:
        values, defined = (
            np.broadcast_to(each, shape).reshape(place.shape) for each in (values, defined)
        )
    run.machine.write(place, values, defined)


def flat(run: Run, operand: Value[Any], count: int, dtype: Any = None) -> Window:
    """So many elements from the start of a tile, in the order of its bytes."""
    tile = tile_of(run, operand, (1, 1))
    place = Window.dense(tile.memory, tile.address, dtype or tile.dtype, (count,))
    needed, size = count * place.dtype.itemsize, tile.capacity * tile.dtype.itemsize
    if needed > size:
        raise run.machine.trap(f"uses {needed} bytes of {operand}, which has {size}")
    return place


def pad_blocks(run: Run, operand: Value[TileType], shape: Extents, pad: Pad = Pad.NULL) -> None:
    """What a copy does to the rest of the last 32-byte block of each row."""
    tile, type, (rows, cols) = run[operand], operand.type, shape
    spare = -shape[type.is_row_major] % (BLOCK_BYTES // type.element.size)
    if spare and type.loc is Loc.VEC and not type.is_boxed:
        rest = ((rows, spare), (0, cols)) if type.is_row_major else ((spare, cols), (rows, 0))
        if pad is Pad.NULL:
            run.machine.clobber(tile.place(*rest))
        else:
            run.machine.write(tile.place(*rest), pad_value(type))


def valid_place(tile: Tile) -> Place:
    return tile.place(tile.valid)


def shares_bytes(first: Place, second: Place) -> bool:
    if first.memory is not second.memory or 0 in first.shape or 0 in second.shape:
        return False
    (start, end), (other_start, other_end) = first.extent(), second.extent()
    if end <= other_start or other_end <= start or max(end, other_end) > first.memory.size:
        return False
    marks = np.zeros(first.memory.size, np.bool_)
    first.put(marks, True)
    return bool(second.take(marks).any())


def check_overlap(op: Any, run: Run, shape: Extents, origin: Extents = (0, 0)) -> None:
    """Traps if writing that much of `op.dst` could change a source before it is read. The vector
    unit works upward, so an op that may work in place can also write behind where it reads."""
    dst: Tile = run[op.dst]
    for operand, effect in op.effects():
        src: Tile = run[operand]
        if (
            effect is not READ
            or not -src.storage.nbytes < src.address - dst.address < dst.storage.nbytes
        ):
            continue
        is_narrower = dst.pitch <= src.pitch and dst.dtype.itemsize <= src.dtype.itemsize
        if (
            dst.address <= src.address
            and is_narrower
            and op.may_overwrite(operand, run.machine.arch)
        ):
            continue
        if shares_bytes(dst.place(shape, origin), valid_place(src)):
            raise run.machine.trap(
                f"writes {op.dst} over bytes of {operand} that it has yet to read"
            )


def check_limits(op: TileOp, run: Run, more: Iterable[Limit] = ()) -> None:
    """Traps if the library would cut one of the call's numbers short."""
    arch = run.machine.arch
    for limit in (*op.limits(arch, lambda tile: run[tile].valid), *more):
        if fault := limit.fault(arch):
            raise run.machine.trap(fault)


def pad_value(type: TileType) -> float:
    element, is_max = type.element, type.pad is Pad.MAX
    if type.pad in (Pad.NULL, Pad.ZERO):
        return 0
    if not isinstance(element, FloatType):
        limits = np.iinfo(dtype_of(element))
        return limits.max if is_max else limits.min
    largest = math.inf if element.has_infinity else element.largest
    return largest if is_max else -largest


def spell(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))
