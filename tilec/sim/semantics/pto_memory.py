"""The `pto.t*` ops that name memory or copy it."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tilec.arch import A2A3, BLOCK_BYTES, align_up
from tilec.dialects.pto import tiles as pto
from tilec.ir import Value
from tilec.sim.buffers import allocate, as_scalar, scalar_for
from tilec.sim.dtypes import dtype_of
from tilec.sim.interpreter import UNDEFINED, Run, executes
from tilec.sim.memory import Data, Pointer, Window
from tilec.sim.rounding import convert
from tilec.sim.tiles import (
    Extents,
    TensorWindow,
    Tile,
    check_limits,
    check_overlap,
    pad_blocks,
    pad_value,
    read,
    spell,
    tile_of,
    window_inside,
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


def _set_valid(run: Run, tile: Tile, rows: Value[Any] | None, cols: Value[Any] | None) -> Tile:
    valid = run[rows] if rows else tile.valid[0], run[cols] if cols else tile.valid[1]
    if not (0 <= valid[0] <= tile.shape[0] and 0 <= valid[1] <= tile.shape[1]):
        raise run.machine.trap(
            f"asks for the valid shape {spell(valid)}, but the tile is {spell(tile.shape)}"
        )
    tile.valid = valid
    return tile


@executes
def alloc_tile(op: pto.AllocTile, run: Run) -> Tile:
    address = run[op.addr] if op.addr else None
    if address is not None and address < 0:
        raise run.machine.trap(f"has the negative address {address}")
    tile = Tile.whole(allocate(run, op.result, address), pto.storage_of(op.result))
    return _set_valid(run, tile, op.valid_row, op.valid_col)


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


def _global_rows(op: pto.GlobalCopy, run: Run) -> Window:
    """The elements of a window in the order of the tile's rows, or its columns if transposed."""
    tile, elements = op.tile, window_inside(run, op.window)
    shape, strides, valid = elements.shape, elements.strides, run[tile].valid
    steps = (each // elements.dtype.itemsize for each in strides)
    check_limits(op, run, op.window_limits(run.machine.arch, list(zip(shape, steps, strict=True))))
    if tile.type.is_transposed:
        valid = valid[::-1]
        if len(shape) > 1:
            shape, strides = ((*each[:-2], each[-1], each[-2]) for each in (shape, strides))
    if (math.prod(shape[:-1]), shape[-1]) != valid and not (0 in shape and 0 in valid):
        raise run.machine.trap(
            f"has a window of {spell(elements.shape)}, "
            f"but the valid shape of {tile} is {spell(run[tile].valid)}"
        )
    if shape[-1] > 1 and strides[-1] != elements.dtype.itemsize:
        noun = "columns" if tile.type.is_transposed else "rows"
        raise run.machine.trap(f"needs a window with contiguous {noun}, as {tile} has")
    return replace(elements, shape=shape, strides=strides)


@executes
def load(op: pto.TLoad, run: Run) -> None:
    tile: Tile = run[op.dst]
    values = run.machine.read(_global_rows(op, run)).values.view(tile.dtype)
    is_transposed = op.dst.type.is_transposed
    values = values.reshape(tile.valid[::-1]).T if is_transposed else values.reshape(tile.valid)
    write(run, op.dst, tile.valid, values)
    pad_blocks(run, op.dst, tile.valid, op.dst.type.pad)


def _copied(
    op: pto.TStore | pto.Transfer, run: Run, shape: Extents, origin: Extents = (0, 0)
) -> Data:
    """The bits of the source, or what the way out of an accumulator makes of them."""
    values, defined = read(run, op.src, shape, origin)
    if op.relu != "no_relu":
        values = np.maximum(values, 0)
    dtype = dtype_of(op.dst.type.element)
    is_alike = values.itemsize == dtype.itemsize
    return Data(values.view(dtype) if is_alike else convert(values, dtype), defined)


@executes
def store(op: pto.TStore, run: Run) -> None:
    window = _global_rows(op, run)
    values, defined = _copied(op, run, run[op.src].valid)
    if op.src.type.is_transposed:
        values, defined = values.T, defined.T
    put = run.machine.accumulate if op.atomic == "atomic_add" else run.machine.write
    put(window, values.reshape(window.shape), defined.reshape(window.shape))


@executes
def move(op: pto.TMov, run: Run) -> None:
    src, dst = run[op.src], run[op.dst]
    # The cube unit's operands are copied whole.
    ours, theirs = (
        (src.shape, dst.shape) if op.src.type.loc is pto.Loc.MAT else (src.valid, dst.valid)
    )
    shape = min(ours[0], theirs[0]), min(ours[1], theirs[1])
    write(run, op.dst, shape, *_copied(op, run, shape))
    if (src.memory, src.address) != (dst.memory, dst.address):
        check_overlap(op, run, shape)
        pad_blocks(run, op.dst, shape)


def _origin(op: pto.TExtract | pto.TInsert, run: Run, whole: pto.Tile, part: pto.Tile) -> Extents:
    """Where the part lies in the whole. On a2a3 that is at a box or a block, but for one element."""
    check_limits(op, run)
    origin, type = (run[op.row], run[op.col]), whole.type
    if run.machine.arch is not A2A3:
        return origin
    is_inside = any(start % step for start, step in zip(origin, type.box, strict=True))
    if is_inside and type.loc is pto.Loc.MAT:
        raise run.machine.trap(f"starts at {list(origin)}, inside a {spell(type.box)} box")
    if type.loc is pto.Loc.VEC and part.type.valid != (1, 1):
        start = run[whole].address + origin[1] * type.element.size
        run.machine.require_aligned(start, BLOCK_BYTES, "the start of a row")
    return origin


@executes
def extract(op: pto.TExtract, run: Run) -> None:
    shape = run[op.dst].valid
    write(run, op.dst, shape, *_copied(op, run, shape, _origin(op, run, op.src, op.dst)))


@executes
def insert(op: pto.TInsert, run: Run) -> None:
    origin, shape = _origin(op, run, op.dst, op.src), run[op.src].valid
    if op.src.type.loc is pto.Loc.ACC:
        brought = op.src.type.rows, align_up(shape[1], op.dst.type.box[1])
        write(run, op.dst, brought, 0, False, origin)
    write(run, op.dst, shape, *_copied(op, run, shape), origin)
    check_overlap(op, run, shape, origin)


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
