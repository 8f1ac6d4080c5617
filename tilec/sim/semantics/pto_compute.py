"""The `pto.t*` ops that compute.

An op reads all its sources, then spoils its workspace, then writes its result. A result element is
undefined exactly when an element that it depends on is.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from tilec.arch import A2A3, MASK_PATTERNS, REPEAT_BYTES, Space, align_up
from tilec.dialects.pto import tiles as pto
from tilec.ir import SCRATCH, Op, OpTable, Value
from tilec.ir.types import FloatType
from tilec.sim.buffers import scalar_for
from tilec.sim.dtypes import Array, dtype_of, is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Scatter, Window
from tilec.sim.numerics import LANEWISE, compare, maximum, minimum, power
from tilec.sim.rounding import ROUNDERS, convert
from tilec.sim.tiles import (
    Extents,
    Tile,
    check_limits,
    check_overlap,
    pad_blocks,
    read,
    shares_bytes,
    spell,
    tile_of,
    valid_place,
    write,
)

_EXACT_IN_F32 = 2**24


def _precisely(function: Callable[..., Array]) -> Callable[..., Array]:
    """Computes floats in f64, so that they are rounded once, when they are written."""
    return lambda *all: function(*(x.astype(np.float64) if is_float(x.dtype) else x for x in all))


def _exp_of_difference(lhs: Array, rhs: Array) -> Array:
    return LANEWISE["vexp"](lhs - rhs)


_MEANINGS: dict[Callable[..., Array], tuple[type[Op], ...]] = {
    np.abs: (pto.TAbs,),
    np.negative: (pto.TNeg,),
    np.invert: (pto.TNot,),
    LANEWISE["vexp"]: (pto.TExp,),
    _precisely(np.log): (pto.TLog,),
    np.sqrt: (pto.TSqrt,),
    _precisely(lambda x: 1 / np.sqrt(x)): (pto.TRsqrt,),
    lambda x: LANEWISE["vdiv"](np.ones_like(x), x): (pto.TRecip,),
    lambda x: maximum(x, 0): (pto.TRelu,),
    np.add: (pto.TAdd, pto.TAddS, pto.TRowExpandAdd, pto.TColExpandAdd, pto.TPartAdd),
    np.subtract: (pto.TSub, pto.TSubS, pto.TRowExpandSub, pto.TColExpandSub),
    np.multiply: (pto.TMul, pto.TMulS, pto.TRowExpandMul, pto.TColExpandMul, pto.TPartMul),
    LANEWISE["vdiv"]: (pto.TDiv, pto.TDivS, pto.TRowExpandDiv, pto.TColExpandDiv),
    maximum: (pto.TMax, pto.TMaxS, pto.TRowExpandMax, pto.TColExpandMax, pto.TPartMax),
    minimum: (pto.TMin, pto.TMinS, pto.TRowExpandMin, pto.TColExpandMin, pto.TPartMin),
    _exp_of_difference: (pto.TRowExpandExpDif, pto.TColExpandExpDif),
    np.bitwise_and: (pto.TAnd, pto.TAndS),
    np.bitwise_or: (pto.TOr, pto.TOrS),
    np.bitwise_xor: (pto.TXor, pto.TXorS),
    np.left_shift: (pto.TShl, pto.TShlS),
    np.right_shift: (pto.TShr, pto.TShrS),
    _precisely(power): (pto.TPow, pto.TPowS),
    np.remainder: (pto.TRem, pto.TRemS),
    np.fmod: (pto.TFmod, pto.TFmodS),
    LANEWISE["vlrelu"]: (pto.TLRelu,),
    np.sum: (pto.TRowSum, pto.TColSum),
    np.max: (pto.TRowMax, pto.TColMax),
    np.min: (pto.TRowMin, pto.TColMin),
    np.prod: (pto.TRowProd, pto.TColProd),
    np.argmax: (pto.TRowArgMax, pto.TColArgMax),
    np.argmin: (pto.TRowArgMin, pto.TColArgMin),
}
_FUNCTIONS = OpTable.of({kind: each for each, kinds in _MEANINGS.items() for kind in kinds})


def _meaning(op: Op) -> Callable[..., Array]:
    return _FUNCTIONS.require(op, "cannot be executed by the simulator")


def _finish(op: Any, run: Run, shape: Extents, values: Any, defined: Any) -> None:
    check_limits(op, run)
    check_overlap(op, run, shape)
    if isinstance(op, pto.HasTmp):
        _spoil_workspace(op, run)
    write(run, op.dst, shape, values, defined)
    if isinstance(op, pto.TColExpand | pto.ColumnReduction | pto.TMrgSort | pto.TTrans):
        pad_blocks(run, op.dst, shape)  # These copy whole blocks.


def _spoil_workspace(op: Any, run: Run) -> None:
    machine, valid = run.machine, run[op.shaped_by].valid
    if 0 in valid:
        return
    if machine.arch is A2A3 and op.uses_library_scratch():
        start, size = machine.arch.memories[Space.UB].safe_size, op.scratch_bytes(valid[0])
        machine.clobber(Window.dense(machine.memory(Space.UB), start, np.uint8, (size,)))
    if op.tmp and (extent := op.tmp_extent(machine.arch, valid)):
        tmp, dtype = tile_of(run, op.tmp, (1, 1)), dtype_of(op.tmp_element)
        pitch = tmp.storage.cols * tmp.dtype.itemsize
        if extent[0] > 1 and extent[1] * dtype.itemsize > pitch:
            raise machine.trap(f"needs {op.tmp} to have rows of {extent[1] * dtype.itemsize} bytes")
        place = Window(tmp.memory, tmp.address, dtype, extent, (pitch, dtype.itemsize))
        for operand, effect in op.effects():
            if effect is not SCRATCH and shares_bytes(place, valid_place(run[operand])):
                raise machine.trap(f"uses {op.tmp} as workspace, but that overlaps {operand}")
        machine.clobber(place)


def _apply(op: Any, run: Run, *operands: Data) -> None:
    values = _meaning(op)(*(operand.values for operand in operands))
    defined = reduce(np.logical_and, (operand.defined for operand in operands))
    _finish(op, run, run[op.dst].valid, values, defined)


def _operand(op: Any, run: Run, operand: Value[Any], shape: Extents) -> Data:
    if isinstance(operand.type, pto.TileType):
        return read(run, operand, shape)
    return scalar_for(run, operand, op.dst)


@executes
def elementwise(op: pto.Elementwise, run: Run) -> None:
    ins = op.operands[: 1 if isinstance(op, pto.Unary) else 2]
    _apply(op, run, *(_operand(op, run, each, run[op.dst].valid) for each in ins))


@executes
def remainder(op: pto.TRem | pto.TRemS, run: Run) -> None:
    lhs, rhs = (_operand(op, run, each, run[op.dst].valid) for each in op.operands[:2])
    if op.goes_through_floats():
        sizes = [np.abs(each.values.astype(np.int64)) * each.defined for each in (lhs, rhs)]
        if (largest := np.max(sizes[0] + sizes[1], initial=0)) > _EXACT_IN_F32:
            raise run.machine.trap(
                f"divides i32 as f32 on a2a3, so needs |dividend| + |divisor| to be at most "
                f"{_EXACT_IN_F32}, not {largest}"
            )
        for operand, data in zip(op.operands[:2], (lhs, rhs), strict=True):
            if isinstance(operand.type, pto.TileType):
                write(run, operand, run[op.dst].valid, *data)
    _apply(op, run, lhs, rhs)


@executes
def partial(op: pto.Partial, run: Run) -> None:
    dst: Tile = run[op.dst]
    if 0 in dst.valid:
        return
    if fault := op.shape_fault(run[op.lhs].valid, run[op.rhs].valid, dst.valid):
        raise run.machine.trap(fault)
    small, large = sorted((op.lhs, op.rhs), key=lambda each: run[each].valid == dst.valid)
    rows, cols = run[small].valid
    if cols < dst.valid[1] and shares_bytes(valid_place(dst), valid_place(run[small])):
        raise run.machine.trap(f"writes {op.dst} over bytes of {small} that it has yet to read")
    part = read(run, small, (rows, cols))
    values, defined = map(np.array, read(run, large, dst.valid))
    values[:rows, :cols] = _meaning(op)(values[:rows, :cols], part.values)
    defined[:rows, :cols] &= part.defined
    if (rows, cols) != dst.valid:  # The copy may take whole rows.
        spare = dst.valid[0], dst.shape[1] - dst.valid[1]
        run.machine.clobber(dst.place(spare, (0, dst.valid[1])))
    _finish(op, run, dst.valid, values, defined)


@executes
def fill(op: pto.TExpandS, run: Run) -> None:
    write(run, op.dst, run[op.dst].valid, *scalar_for(run, op.scalar, op.dst))


@executes
def cast(op: pto.TCvt, run: Run) -> None:
    dst: Tile = run[op.dst]
    values, defined = read(run, op.src, dst.valid)
    rounding = op.rmode.lower() if op.rmode.lower() in ROUNDERS else "rint"
    if is_float(dst.dtype) and values.dtype == dst.dtype:
        values = ROUNDERS[rounding](values.astype(np.float64))
    elif is_float(dst.dtype) and is_float(values.dtype) and values.itemsize < dst.dtype.itemsize:
        pass  # Widening is exact.
    else:
        if op.satmode == "ON" and isinstance(element := op.dst.type.element, FloatType):
            values = values.astype(np.float64).clip(-element.largest, element.largest)
        values = convert(values, dst.dtype, rounding, saturate=not op.wraps(run.machine.arch))
    _finish(op, run, dst.valid, values, defined)


def _mask_bytes(run: Run, mask: Value[Any], rows: int, count: int) -> Window:
    """The first `count` bytes of each row of a mask."""
    tile = tile_of(run, mask, (rows, -(-count // mask.type.element.size)))
    pitch = tile.storage.cols * tile.dtype.itemsize
    return Window(tile.memory, tile.address, np.dtype(np.uint8), (rows, count), (pitch, 1))


@executes
def comparison(op: pto.Comparison, run: Run) -> None:
    src, other, dst = op.operands
    rows, cols = shape = run[src].valid
    lhs = read(run, src, shape)
    is_tile = isinstance(other.type, pto.TileType)
    rhs = read(run, other, shape) if is_tile else scalar_for(run, other, src)
    # The vector unit writes the bits of whole repeats.
    whole_repeats = align_up(cols, REPEAT_BYTES // lhs.values.itemsize) // 8
    run.machine.clobber(_mask_bytes(run, dst, rows, whole_repeats))
    bits, defined = np.ones((2, rows, align_up(cols, 8)), np.bool_)
    bits[:, :cols] = compare(op.mode, lhs.values, rhs.values)
    defined[:, :cols] = lhs.defined & rhs.defined
    run.machine.write_bits(_mask_bytes(run, dst, rows, -(-cols // 8)), bits, defined)


@executes
def bitwise(op: pto.TAnd | pto.TOr | pto.TXor | pto.TNot, run: Run) -> None:
    """They also work on masks and on pairs of bytes, so each bit is defined or not by itself."""
    rows, cols = run[op.dst].valid
    count = cols * op.dst.type.element.size
    ins = op.operands[: 1 if isinstance(op, pto.Unary) else 2]
    operands = [run.machine.read_bits(_mask_bytes(run, each, rows, count)) for each in ins]
    bits = _meaning(op)(*(operand.values for operand in operands))
    _finish(op, run, (rows, cols), 0, False)
    defined = reduce(np.logical_and, (operand.defined for operand in operands))
    run.machine.write_bits(_mask_bytes(run, op.dst, rows, count), bits, defined)


@executes
def select(op: pto.TSel | pto.TSelS, run: Run) -> None:
    rows, cols = shape = run[op.dst].valid
    mask = run.machine.read_bits(_mask_bytes(run, op.mask, rows, -(-cols // 8)))
    bits, known = (each[:, :cols] for each in mask)
    choices = (op.lhs, op.rhs) if isinstance(op, pto.TSel) else (op.src, op.scalar)
    first, second = (_operand(op, run, each, shape) for each in choices)
    values = np.where(bits, first.values, second.values)
    _finish(op, run, shape, values, known & np.where(bits, first.defined, second.defined))


@executes
def reduction(op: pto.Reduction, run: Run) -> None:
    axis, shape = int(isinstance(op, pto.RowReduction)), run[op.src].valid
    if 0 in shape:
        if shape[1 - axis]:
            raise run.machine.trap(
                f"reduces nothing: the valid shape of {op.src} is {spell(shape)}"
            )
        return
    values, defined = read(run, op.src, shape)
    wide = np.float64 if is_float(values.dtype) else values.dtype
    result = _meaning(op)(values.astype(wide), axis, keepdims=True)
    _finish(op, run, result.shape, result, defined.all(axis, keepdims=True))


@executes
def expand(op: pto.TRowExpand | pto.TColExpand, run: Run) -> None:
    rows, cols = shape = run[op.dst].valid
    line = (rows, 1) if isinstance(op, pto.TRowExpand) else (1, cols)
    _finish(op, run, shape, *read(run, op.src, line))


@executes
def row_broadcast(op: pto.RowBroadcast, run: Run) -> None:
    rows, cols = shape = run[op.dst].valid
    if op.rhs.type.is_col_major:
        rhs = read(run, op.rhs, (rows, 1))
    else:
        block = read(run, op.rhs, (rows, op.block_elements))
        rhs = Data(*(each[:, np.arange(cols) % op.block_elements] for each in block))
    _apply(op, run, read(run, op.lhs, shape), rhs)


@executes
def column_broadcast(op: pto.ColumnBroadcast, run: Run) -> None:
    shape = run[op.dst].valid
    _apply(op, run, read(run, op.lhs, shape), read(run, op.rhs, (1, shape[1])))


@executes
def transpose(op: pto.TTrans, run: Run) -> None:
    values, defined = read(run, op.src, run[op.src].valid)
    _finish(op, run, values.T.shape, values.T, defined.T)


@executes
def count_up(op: pto.TCi, run: Run) -> None:
    start, cols = scalar_for(run, op.start, op.dst), run[op.dst].valid[1]
    steps = np.arange(cols) * (-1 if op.descending else 1)
    _finish(op, run, (1, cols), start.values + steps, start.defined)


@executes
def gather(op: pto.TGather, run: Run) -> None:
    dst: Tile = run[op.dst]
    if op.indices is None:
        first, step = MASK_PATTERNS[op.pattern]
        values, defined = (each[:, first::step] for each in read(run, op.src, run[op.src].valid))
        if len(values) > 1 and values.shape[1] != dst.storage.cols:
            raise run.machine.trap(
                f"packs rows of {values.shape[1]} elements, so {op.dst} must be exactly that wide"
            )
        _finish(op, run, values.shape, values.view(dst.dtype), defined)
        return
    indices, known = read(run, op.indices, dst.valid)
    src = tile_of(run, op.src, run[op.src].valid)
    known &= (indices >= 0) & (indices < src.capacity)
    starts = src.address + indices[known].astype(np.int64) * src.dtype.itemsize
    values, defined = np.zeros(dst.valid, dst.dtype), np.zeros(dst.valid, np.bool_)
    values[known], defined[known] = run.machine.read(Scatter(src.memory, starts, src.dtype))
    _finish(op, run, dst.valid, values, defined)


@executes
def scatter(op: pto.TScatter, run: Run) -> None:
    """a5 scatters many elements at once, so one that is named twice is undefined."""
    dst, shape = run[op.dst], run[op.indices].valid
    (indices, known), src = read(run, op.indices, shape), read(run, op.src, shape)
    if not known.all():
        raise run.machine.trap(f"would write anywhere, because {op.indices} is partly undefined")
    values, defined = np.zeros(dst.shape, dst.dtype), np.ones(dst.shape, np.bool_)
    if (outside := indices[(indices < 0) | (indices >= values.size)]).size:
        raise run.machine.trap(f"writes element {outside[0]} of {op.dst}, which has {values.size}")
    values.put(indices, src.values)
    defined.put(indices, src.defined)
    if run.machine.arch is not A2A3:
        named, counts = np.unique(indices, return_counts=True)
        defined.put(named[counts > 1], False)
    _finish(op, run, dst.shape, values, defined)


def _sorted_records(records: Data) -> Data:
    """Sorts along the last axis but one. The last holds a record's elements, the value first."""
    values, defined = records
    order = np.argsort(-values[..., 0].astype(np.float32), axis=-1, kind="stable")[..., None]
    # One unknown value could take any place.
    known = defined[..., :1].all(axis=-2, keepdims=True)
    moved = [np.take_along_axis(each, order, -2) for each in records]
    return Data(moved[0], moved[1] & known)


@executes
def sort_groups(op: pto.TSort32, run: Run) -> None:
    dst: Tile = run[op.dst]
    rows, cols = dst.valid[0], run[op.src].valid[1]
    if cols % pto.SORT_GROUP and op.tmp is None:
        raise run.machine.trap(f"needs tmp for {cols} valid columns, which is no multiple of 32")
    width, padded = pto.RECORD_BYTES // dst.dtype.itemsize, align_up(cols, pto.SORT_GROUP)
    index_rows = 1 if run[op.indices].valid[0] == 1 else rows
    keys, indices = read(run, op.src, (rows, cols)), read(run, op.indices, (index_rows, cols))
    values = np.zeros((rows, padded, width), dst.dtype)
    defined = np.zeros(values.shape, np.bool_)
    values[..., 0], defined[..., : width // 2] = -np.inf, True
    values[:, :cols, 0], defined[:, :cols, 0] = keys
    values[:, :cols, width // 2 :] = indices.values[..., None].view(dst.dtype)
    defined[:, :cols, width // 2 :] = indices.defined[..., None]
    groups = (rows, padded // pto.SORT_GROUP, pto.SORT_GROUP, width)
    result = _sorted_records(Data(values.reshape(groups), defined.reshape(groups)))
    shape = rows, padded * width
    _finish(op, run, shape, *(each.reshape(shape) for each in result))


@executes
def merge(op: pto.TMrgSort, run: Run) -> None:
    width = pto.RECORD_BYTES // op.dst.type.element.size
    lists = [read(run, each, (1, run[each].valid[1] // width * width)) for each in op.srcs]
    values, defined = map(np.hstack, zip(*lists, strict=True))
    merged = kept = values.size
    if op.block_len is None:
        kept = min(kept, run[op.dst].valid[1])
    else:
        merged = 4 * run[op.block_len]
        if merged <= 0 or merged % 256 or kept % merged or not 0 < kept // merged < 256:
            raise run.machine.trap(
                f"needs 1 to 255 groups of four lists, each a multiple of 64 elements, "
                f"but has {kept} elements in lists of {merged // 4}"
            )
    if kept:
        groups = (-1, merged // width, width)
        result = _sorted_records(Data(values.reshape(groups), defined.reshape(groups)))
        _finish(op, run, (1, kept), *(each.reshape(1, -1)[:, :kept] for each in result))


@executes
def matmul(op: pto.Product, run: Run) -> None:
    check_limits(op, run)
    dst: Tile = run[op.dst]
    (m, k), n = run[op.lhs].valid, run[op.rhs].valid[1]
    lhs, rhs = read(run, op.lhs, (m, k)), read(run, op.rhs, (k, n))
    # f64 holds every sum of i8 products exactly, and NumPy multiplies it fastest.
    values = lhs.values.astype(np.float64) @ rhs.values.astype(np.float64)
    defined = lhs.defined.all(1, keepdims=True) & rhs.defined.all(0, keepdims=True)
    start = None
    if isinstance(op, pto.TMatmulAcc):
        acc: Tile = run[op.acc]
        # A tile with no address has a memory of its own, until `plan-memory` joins the two.
        if acc.memory is dst.memory and acc.address != dst.address:
            raise run.machine.trap(
                f"accumulates in place, so {op.acc} must be the bytes of {op.dst}"
            )
        start = read(run, op.acc, (m, n))
    elif isinstance(op, pto.TMatmulBias):
        start = read(run, op.bias, (1, n))
    if start is not None:
        values, defined = values + start.values, defined & start.defined
    write(run, op.dst, (m, n), values if is_float(dst.dtype) else values.astype(np.int64), defined)
