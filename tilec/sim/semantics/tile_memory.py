"""The buffers, regions and transfers of the tile level."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tilec.arch import Space
from tilec.dialects import tile
from tilec.ir import Value
from tilec.sim.buffers import (
    BUFFER_VALUES,
    allocate,
    as_scalar,
    operand_window,
    scalar_for,
    tile_window,
)
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Pointer, Window
from tilec.sim.semantics.tile_cube import store_sums


def number(run: Run, offset: tile.Index) -> int:
    return offset if isinstance(offset, int) else int(run[offset])


def clobber_padding(run: Run, buffer: Value[Any]) -> None:
    """Makes the padding of a buffer's rows undefined, since whatever writes the buffer may write it."""
    window: Window = run[buffer]
    used, owned = buffer.type.row_bytes, tile.geometry(buffer).footprint.row_bytes
    if owned > used:
        shape, strides = (window.shape[0], owned - used), (window.strides[0], 1)
        start = window.address + used
        run.machine.clobber(Window(window.memory, start, np.dtype(np.uint8), shape, strides))


@executes
def block_index(op: tile.BlockIdx, run: Run) -> int:
    return run.block_index


@executes
def block_count(op: tile.BlockNum, run: Run) -> int:
    return run.block_count


@executes
def alloc(op: tile.Alloc, run: Run) -> Window:
    return tile_window(allocate(run, op.result, op.addr), op.result.type)


@executes
def discard(op: tile.Discard, run: Run) -> None:
    start = run[op.buffer]
    size = op.buffer.type.nbytes
    run.machine.clobber(Window.dense(start.memory, start.address, np.uint8, (size,)))


@executes
def region(op: tile.Slice, run: Run) -> Window:
    source: Window = run[op.source]
    origin = tuple(number(run, offset) for offset in op.origin)
    shape = tuple(number(run, extent) for extent in op.extents)
    for noun, start, extent, limit in zip(
        ("rows", "columns"), origin, shape, source.shape, strict=True
    ):
        if not 0 <= start <= start + extent <= limit:
            raise run.machine.trap(
                f"is out of bounds: it takes {noun} {start} to {start + extent} of {op.source.type}"
            )
    return source.part(origin, shape)


@executes
def view(op: tile.View, run: Run) -> Any:
    source = run[op.source]
    start = Pointer(source.memory, source.address + op.byte_offset)
    return BUFFER_VALUES[type(op.result.type)](start, op.result.type)


@executes
def matrix(op: tile.Matrix, run: Run) -> Window:
    source: Window = run[op.source]
    size, shape = source.dtype.itemsize, (max(run[op.rows], 0), max(run[op.cols], 0))
    strides = run[op.row_stride] * size, run[op.col_stride] * size
    return Window(
        source.memory, source.address + run[op.start] * size, source.dtype, shape, strides
    )


def _clipped(op: tile.Transfer, run: Run) -> Window:
    """The part of the window that lies inside the memref, as rows x columns."""
    memref: Window = run[op.memref]
    offsets = tuple(number(run, offset) for offset in op.offsets)
    if min(offsets, default=0) < 0:
        raise run.machine.trap(f"is out of bounds: the offset {min(offsets)} is negative")
    held = run[op.buffer].shape
    sizes = map(min, held, (1, *(run[size] for size in op.sizes))[-2:]) if op.sizes else held
    height, width = sizes
    extents = [
        min(extent, limit - offset)
        for extent, limit, offset in zip(
            op.window_of(height, width), memref.shape, offsets, strict=True
        )
    ]
    if min(height, width, *extents) <= 0:
        return replace(memref, shape=(0, 0), strides=(0, 0))
    axis = op.rows_along
    rows, pitch = (1, 0) if axis is None else (extents[axis], memref.strides[axis])
    shape = rows, extents[-1] if extents else 1
    step = memref.strides[-1] if extents else memref.dtype.itemsize
    return replace(memref.part(offsets, shape), strides=(pitch, step))


@executes
def load(op: tile.Load, run: Run) -> None:
    buffer, source = operand_window(run, op.buffer), _clipped(op, run)
    if source.shape != buffer.shape:
        is_zero = op.buffer.type.space is Space.L1 and (
            op.fill_axis is None or source.shape[op.fill_axis] < buffer.shape[op.fill_axis]
        )
        run.machine.write(buffer, 0 if op.pad is None else op.pad, is_zero or op.pad is not None)
    run.machine.write(buffer.part((0, 0), source.shape), run.machine.read(source).values)
    clobber_padding(run, op.buffer)


@executes
def store(op: tile.Write, run: Run) -> None:
    buffer, destination = operand_window(run, op.buffer), _clipped(op, run)
    data = run.machine.read(buffer.part((0, 0), destination.shape))
    store_sums(run, destination, data, op.relu, isinstance(op, tile.AtomicAdd))


def _element(op: tile.ElementAccess, run: Run) -> Window:
    whole: Window = run[op.memory]
    position = tuple(run[each] for each in op.indices)
    shape = whole.shape[len(whole.shape) - len(position) :]
    if not all(0 <= at < extent for at, extent in zip(position, shape, strict=True)):
        raise run.machine.trap(
            f"is out of bounds: it takes element {list(position)} of {list(shape)}"
        )
    start = whole.part((0,) * (len(whole.shape) - len(position)) + position, ())
    return replace(start, strides=())


@executes
def load_element(op: tile.ElementLoad, run: Run) -> Any:
    return as_scalar(run.machine.read(_element(op, run)))


@executes
def store_element(op: tile.ElementStore, run: Run) -> None:
    run.machine.write(_element(op, run), *scalar_for(run, op.value, op.memory))
