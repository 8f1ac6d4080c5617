"""The `pto.t*` ops that name memory, pad it, or touch single elements."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tilec.dialects.pto import tiles as pto
from tilec.ir import Value
from tilec.sim.buffers import allocate, as_scalar, scalar_for
from tilec.sim.dtypes import dtype_of
from tilec.sim.interpreter import UNDEFINED, Run, executes
from tilec.sim.memory import Pointer, Window
from tilec.sim.tiles import (
    TensorWindow,
    Tile,
    check_limits,
    check_overlap,
    pad_blocks,
    pad_value,
    read,
    spell,
    tile_of,
    write,
)


def _extents(run: Run, values: tuple[Value[Any], ...], noun: str) -> tuple[int, ...]:
    numbers = tuple(run[value] for value in values)
    if min(numbers) < 0:
        raise run.machine.trap(f"has negative {noun}: {list(numbers)}")
    return numbers


@executes
def tensor_view(op: pto.MakeTensorView, run: Run) -> TensorWindow:
    dtype, shape = dtype_of(op.result.type.element), _extents(run, op.shape, "extents")
    strides = tuple(step * dtype.itemsize for step in _extents(run, op.strides, "strides"))
    memory, address = run[op.pointer]
    return TensorWindow(Window(memory, address, dtype, shape, strides), (0,) * len(shape), shape)


@executes
def partition(op: pto.PartitionView, run: Run) -> TensorWindow:
    elements, origin, bounds = run[op.source]
    offsets, sizes = (tuple(run[value] for value in group) for group in (op.offsets, op.sizes))
    origin = tuple(map(sum, zip(origin, offsets, strict=True)))
    return TensorWindow(elements.part(offsets, sizes), origin, bounds)


@executes
def view_address(op: pto.TensorViewAddr, run: Run) -> Pointer:
    return Pointer(run[op.view].elements.memory, run[op.view].elements.address)


def _set_valid(run: Run, tile: Tile, rows: Value[Any] | None, cols: Value[Any] | None) -> Tile:
    valid = run[rows] if rows else tile.valid[0], run[cols] if cols else tile.valid[1]
    if not (0 <= valid[0] <= tile.shape[0] and 0 <= valid[1] <= tile.shape[1]):
        raise run.machine.trap(
            f"asks for the valid shape {spell(valid)}, but the tile is {spell(tile.shape)}"
        )
    tile.valid = valid
    return tile


@executes
def alloc_tile(op: pto.TileAllocation, run: Run) -> Tile:
    """The value of a multi-buffer tile is the first of its tiles."""
    address = run[op.addr] if op.addr else None
    if address is not None and address < 0:
        raise run.machine.trap(f"has the negative address {address}")
    tile = Tile.whole(allocate(run, op.result, address), op.tile_type.on(run.machine.arch).stored)
    return _set_valid(run, tile, op.valid_row, op.valid_col)


@executes
def slot(op: pto.MultiTileGet, run: Run) -> Tile:
    first, number, count = run[op.source], run[op.slot], op.source.type.count
    if not 0 <= number < count:
        raise run.machine.trap(f"takes slot {number} of {count}")
    tile: Tile = replace(first, address=first.address + number * op.source.type.stride)
    return tile


@executes
def set_valid_shape(op: pto.SetValidShape, run: Run) -> None:
    _set_valid(run, run[op.tile], op.valid_row, op.valid_col)


@executes
def subview(op: pto.Subview, run: Run) -> Tile:
    parent: Tile = run[op.source]
    type, storage, origin = op.result.type, parent.storage, (run[op.row], run[op.col])
    if any(start % step for start, step in zip(origin, storage.granule, strict=True)):
        raise run.machine.trap(f"starts at {list(origin)}, inside a {spell(storage.box)} box")
    valid = [n if v is None else v for v, n in zip(type.valid, type.shape, strict=True)]
    for axis, given in enumerate((op.valid_row, op.valid_col)):
        if given and type.valid[axis] is None:
            valid[axis] = min(valid[axis], *_extents(run, (given,), "valid extents"))
    # `sizes` may overhang the parent, as long as the valid part does not.
    room = [whole - start for whole, start in zip(parent.shape, origin, strict=True)]
    if 0 not in valid and (min(origin) < 0 or valid[0] > room[0] or valid[1] > room[1]):
        raise run.machine.trap(
            f"takes {spell(tuple(valid))} elements at {list(origin)} "
            f"of a tile that is {spell(parent.shape)}"
        )
    rows, cols = (max(min(n, left), v) for n, left, v in zip(type.shape, room, valid, strict=True))
    address = parent.address + storage.index(*origin) * type.element.size
    return Tile(parent.memory, address, storage, (rows, cols), (valid[0], valid[1]))


@executes
def reinterpret(op: pto.Reinterpretation, run: Run) -> Tile:
    source: Tile = run[op.source]
    tile = Tile.whole(Pointer(source.memory, source.address), pto.storage_of(op.result))
    if isinstance(op, pto.Bitcast):
        tile.valid = source.valid
    return tile


@executes
def concatenate(op: pto.TConcat, run: Run) -> None:
    rows = run[op.dst].valid[0]
    parts = [read(run, each, (rows, run[each].valid[1])) for each in (op.lhs, op.rhs)]
    values, defined = map(np.hstack, zip(*parts, strict=True))
    check_overlap(op, run, values.shape)
    write(run, op.dst, values.shape, values, defined)
    pad_blocks(run, op.dst, values.shape)


@executes
def fill_pad(op: pto.TFillPad, run: Run) -> None:
    check_limits(op, run)
    dst, (rows, cols) = run[op.dst], run[op.src].valid
    is_in_place = (run[op.src].memory, run[op.src].address) == (dst.memory, dst.address)
    if op.dst.type.loc is pto.Loc.MAT and not is_in_place:
        raise run.machine.trap(f"pads in place, so {op.src} must be the bytes of {op.dst}")
    kept = read(run, op.src, (rows, cols))
    values = np.full(dst.shape, pad_value(op.dst.type), dst.dtype)
    defined = np.ones(dst.shape, np.bool_)
    tile_of(run, op.dst, (rows, cols))
    values[:rows, :cols], defined[:rows, :cols] = kept
    write(run, op.dst, dst.shape, values, defined)


def _pointee(op: pto.LoadScalar | pto.StoreScalar, run: Run) -> Window:
    (memory, address), dtype = run[op.pointer], dtype_of(op.pointer.type.element)
    return Window(memory, address + run[op.offset] * dtype.itemsize, dtype, (), ())


@executes
def load_scalar(op: pto.LoadScalar, run: Run) -> Any:
    return as_scalar(run.machine.read(_pointee(op, run)))


@executes
def store_scalar(op: pto.StoreScalar, run: Run) -> None:
    run.machine.write(_pointee(op, run), *scalar_for(run, op.value, op.pointer))


def _stored_element(run: Run, operand: Value[Any], position: int) -> Window:
    tile: Tile = run[operand]
    if not 0 <= position < tile.capacity:
        raise run.machine.trap(f"uses element {position} of {operand}, which has {tile.capacity}")
    return tile.element(position)


@executes
def get_value(op: pto.TGetVal, run: Run) -> Any:
    return as_scalar(run.machine.read(_stored_element(run, op.src, run[op.offset])))


@executes
def set_value(op: pto.TSetVal, run: Run) -> None:
    place = _stored_element(run, op.dst, run[op.offset])
    run.machine.write(place, *scalar_for(run, op.value, op.dst))


@executes
def local_array(op: pto.DeclareLocalArray, run: Run) -> dict[tuple[int, ...], Any]:
    return {}


@executes
def local_element(op: pto.LocalArrayAccess, run: Run) -> Any:
    position, shape = tuple(run[each] for each in op.indices), op.array.type.shape
    if not all(0 <= at < (size or 0) for at, size in zip(position, shape, strict=True)):
        raise run.machine.trap(f"uses element {list(position)} of {op.array.type}")
    if isinstance(op, pto.LocalArraySet):
        run[op.array][position] = run.values[op.value]
    return run[op.array].get(position, UNDEFINED)
