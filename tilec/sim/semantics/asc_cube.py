"""The AscendC calls of the cube core, which lay matrices out in boxes as the chip does."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tilec.arch import A2A3, BLOCK_BYTES, Space, align_up
from tilec.dialects import asc
from tilec.dialects.asc.cube import BOX_BYTES, BOX_ROWS
from tilec.ir import Value
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Window
from tilec.sim.semantics.tile_cube import multiply, store_sums


def _numbers(op: asc.CubeCall, run: Run) -> dict[str, int]:
    given = {name: getattr(op, name) for name in op.limits()}
    numbers = {k: v if isinstance(v, int) else int(run[v]) for k, v in given.items()}
    if problem := op.problem(numbers):
        raise run.machine.trap(problem)
    return numbers


def _at(run: Run, buffer: Value[Any], offset: int, *axes: tuple[int, int]) -> Window:
    """Elements from so many bytes into a buffer. Each axis is its extent and its step in bytes."""
    start: Window = run[buffer]
    shape, strides = zip(*axes, strict=True)
    window = replace(start, address=start.address + offset, shape=shape, strides=strides)
    if window.extent()[1] > start.address + buffer.type.nbytes:
        raise run.machine.trap(f"goes past the {buffer.type.nbytes} bytes of {buffer}")
    return window


def _columns(
    run: Run, buffer: Value[Any], height: int, origin: tuple[int, int], shape: tuple[int, int]
) -> Window:
    """A part of a matrix of `height` rows that is stored one column of boxes after the other. The
    window's axes are the row, the box and the column in it."""
    size = buffer.type.element.size
    width = BOX_ROWS if buffer.type.space is Space.L0C else BLOCK_BYTES // size
    line = width * size
    offset = (origin[1] // width * height + origin[0]) * line
    boxes = -(-shape[1] // width)
    return _at(run, buffer, offset, (shape[0], line), (boxes, height * line), (width, size))


def _factor(run: Run, buffer: Value[Any], shape: tuple[int, int]) -> Window:
    """A matrix in L0A, or the transpose of one in L0B: in both, K runs along the rows."""
    if buffer.type.space is Space.L0B or run.machine.arch is not A2A3:
        return _columns(run, buffer, shape[0], (0, 0), shape)
    size = buffer.type.element.size
    boxes = shape[1] * size // BLOCK_BYTES
    down = (shape[0] // BOX_ROWS, boxes * BOX_BYTES), (BOX_ROWS, BLOCK_BYTES)
    return _at(run, buffer, 0, *down, (boxes, BOX_BYTES), (BLOCK_BYTES // size, size))


def _read(run: Run, window: Window, rows: int) -> Data:
    return Data(*(each.reshape(rows, -1) for each in run.machine.read(window)))


def _write(run: Run, window: Window, data: Data) -> None:
    run.machine.write(window, *(each.reshape(window.shape) for each in data))


def _transposed(data: Data) -> Data:
    return Data(*(each.swapaxes(-1, -2) for each in data))


def _global(op: asc.MatrixCopy, run: Run, numbers: dict[str, int]) -> Window:
    memref: Window = run[op.memref]
    size, shape = memref.dtype.itemsize, (numbers["rows"], numbers["cols"])
    start, strides = memref.address + run[op.offset] * size, (numbers["stride"] * size, size)
    return replace(memref, address=start, shape=shape, strides=strides)


@executes
def into_boxes(op: asc.Nd2Nz, run: Run) -> None:
    numbers = _numbers(op, run)
    source = _global(op, run, numbers)
    rows, cols = source.shape
    spare = align_up(cols * source.dtype.itemsize) // source.dtype.itemsize - cols
    values, defined = run.machine.read(source)
    if spare:
        values = np.hstack([values, np.zeros((rows, spare), values.dtype)])
        defined = np.hstack([defined, np.ones((rows, spare), np.bool_)])
    place = _columns(run, op.buffer, op.buffer.type.padded[0], (numbers["row"], 0), (rows, cols))
    _write(run, place, Data(values, defined))


@executes
def out_of_boxes(op: asc.Fixpipe, run: Run) -> None:
    numbers = _numbers(op, run)
    destination = _global(op, run, numbers)
    (rows, cols), origin = destination.shape, (numbers["row"], numbers["column"])
    data = _read(
        run, _columns(run, op.buffer, op.buffer.type.padded[0], origin, (rows, cols)), rows
    )
    store_sums(run, destination, Data(*(each[:, :cols] for each in data)), op.relu, op.atomic)


@executes
def fill_blocks(op: asc.FillBlocks, run: Run) -> None:
    start, runs, blocks, gap = _numbers(op, run).values()
    size = op.buffer.type.element.size
    axes = (runs, (blocks + gap) * BLOCK_BYTES), (blocks * BLOCK_BYTES // size, size)
    run.machine.write(_at(run, op.buffer, start * BLOCK_BYTES, *axes), 0)


@executes
def copy_boxes(op: asc.Load2D, run: Run) -> None:
    size = op.src.type.element.size
    box = BOX_BYTES // size, size
    source = _at(run, op.src, op.start * BOX_BYTES, (op.repeat, op.stride * BOX_BYTES), box)
    place = _at(run, op.dst, op.at * BOX_BYTES, (op.repeat, BOX_BYTES), box)
    _write(run, place, run.machine.read(source))


@executes
def transpose_squares(op: asc.LoadTransposed, run: Run) -> None:
    unit, line = 2 * BOX_BYTES, (BLOCK_BYTES, 1)
    units, rows = (op.repeat, op.stride * unit), (2 * BOX_ROWS, BLOCK_BYTES)
    squares = run.machine.read(_at(run, op.src, op.start * unit, units, rows, line))
    boxes = (op.repeat, (op.gap + 1) * BOX_BYTES), (2, (op.box_gap + 1) * BOX_BYTES)
    place = _at(run, op.dst, op.at * BOX_BYTES, *boxes, (BOX_ROWS, BLOCK_BYTES), line)
    _write(run, place, _transposed(squares))


@executes
def copy_part(op: asc.PartCopy, run: Run) -> None:
    source = _columns(run, op.src, op.src.type.padded[0], (op.row, op.col), (op.rows, op.cols))
    data = _read(run, source, op.rows)
    data = _transposed(data) if op.transpose else data
    _write(run, _factor(run, op.dst, data.values.shape), data)


@executes
def load_bias(op: asc.LoadBias, run: Run) -> None:
    size = op.src.type.element.size
    row = op.dst.type.padded[1], size
    _write(run, _at(run, op.dst, 0, row), run.machine.read(_at(run, op.src, op.start * size, row)))


@executes
def mmad(op: asc.Mmad, run: Run) -> None:
    m, n, k = op.extents
    lhs, rhs = (
        _read(run, _factor(run, op.lhs, (m, k)), m),
        _read(run, _factor(run, op.rhs, (n, k)), n),
    )
    sums = _columns(run, op.dst, m, (0, op.column), (m, n))
    start = _read(run, sums, m) if op.accumulate else None
    if op.bias:
        start = _read(run, _at(run, op.bias, 0, (n, op.bias.type.element.size)), 1)
    _write(run, sums, multiply(lhs, _transposed(rhs), start))
