"""`pto.mgather` and `pto.mscatter`."""

from __future__ import annotations

import math

import numpy as np

from tilec.arch import Pipe
from tilec.dialects.pto import tiles as pto
from tilec.sim.dtypes import Array
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Scatter, Window
from tilec.sim.tiles import (
    Tile,
    flat,
    pad_blocks,
    read,
    window_inside,
    write,
)


def _indices(op: pto.TableCopy, run: Run) -> Array:
    """They are unsigned. There is a column of them by row, or else one for each element."""
    rows, cols = run[op.tile].valid
    if not isinstance(op.indices.type, pto.TileType):
        window = window_inside(run, op.indices)
        values = run.machine.read(window).values.reshape(-1, window.shape[-1])
        values = values.reshape(-1, 1)[:rows] if op.by_row else values[:rows, :cols]
        if values.shape != (rows, 1 if op.by_row else cols):
            raise run.machine.trap(f"has too few indices in {op.indices}")
        return values.view(np.uint32).astype(np.int64)
    if op.by_row:
        values, known = (each[:, None] for each in run.machine.read(flat(run, op.indices, rows)))
    else:
        values, known = read(run, op.indices, (rows, cols))
    if not known.all():
        raise run.machine.trap(f"would reach anywhere, because {op.indices} is partly undefined")
    return values.view(np.uint32).astype(np.int64)


def _elements(op: pto.MGather | pto.MScatter, run: Run) -> tuple[Scatter, Array]:
    """The elements of the table that the tile's go with, and which of the tile's have one."""
    table, (rows, cols) = window_inside(run, op.table), run[op.tile].valid
    size = table.dtype.itemsize
    axes = [(n, step // size) for n, step in zip(table.shape, table.strides, strict=True)]
    if fault := op.table_fault(axes, cols):
        raise run.machine.trap(fault)
    indices, count = _indices(op, run), math.prod(table.shape[: -1 if op.by_row else None])
    if count and op.outside in ("clamp", "wrap"):
        indices = np.minimum(indices, count - 1) if op.outside == "clamp" else indices % count
    is_inside = np.broadcast_to(indices < count, (rows, cols))
    if not is_inside.all() and op.outside not in ("zero", "skip"):
        noun = "row" if op.by_row else "element"
        raise run.machine.trap(f"uses {noun} {indices.max()} of {op.table}, which has {count}")
    if op.by_row:
        pitch = next((step for n, step in reversed(axes[:-1]) if n != 1), 0)
        indices = indices * pitch + np.arange(cols)
    return Scatter(table.memory, table.address + indices[is_inside] * size, table.dtype), is_inside


@executes
def gather(op: pto.MGather, run: Run) -> None:
    dst: Tile = run[op.dst]
    place, is_inside = _elements(op, run)
    values = np.zeros(dst.valid, dst.dtype)
    values[is_inside] = run.machine.read(place).values.view(dst.dtype)
    if op.staging or (op.outside == "zero" and op.dst.type.loc is pto.Loc.MAT):
        write(run, op.dst, dst.shape, 0)
    write(run, op.dst, dst.valid, values)
    if op.by_row and op.runs_on() is Pipe.MTE2:
        pad_blocks(run, op.dst, dst.valid)
    if op.staging:
        staging, count = window_inside(run, op.staging), math.prod(dst.shape)
        if math.prod(staging.shape) < count:
            raise run.machine.trap(f"needs {count} elements in {op.staging}")
        stored = run.machine.read(flat(run, op.dst, count)).values
        run.machine.write(
            Window.dense(staging.memory, staging.address, dst.dtype, (count,)), stored
        )


@executes
def scatter(op: pto.MScatter, run: Run) -> None:
    place, is_inside = _elements(op, run)
    values, defined = (each[is_inside] for each in read(run, op.src, run[op.src].valid))
    starts, position = np.unique(place.starts, return_inverse=True)
    if op.conflict == "default" and op.atomic == "none" and len(starts) < len(position):
        raise run.machine.trap(f"writes an element of {op.dst} twice, in no fixed order")
    place, known = Scatter(place.memory, starts, values.dtype), np.ones(len(starts), np.bool_)
    results = np.zeros(len(starts), values.dtype)
    if op.atomic == "none":
        results[position], known[position] = values, defined
    else:
        if op.atomic != "add":
            results = run.machine.read(place).values
        {"add": np.add, "max": np.maximum, "min": np.minimum}[op.atomic].at(
            results, position, values
        )
        np.logical_and.at(known, position, defined)
    (run.machine.accumulate if op.atomic == "add" else run.machine.write)(place, results, known)
