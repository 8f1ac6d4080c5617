"""The `pto.t*` ops that compute.

An op reads all its sources, then spoils its workspace, then writes its result. A result element is
undefined exactly when an element that it depends on is.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from tilec.arch import A2A3, REPEAT_BYTES, Space, align_up
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.packed import FP4, hif8
from tilec.ir import SCRATCH, Op, OpTable, Value
from tilec.ir.types import FloatType
from tilec.sim import numerics
from tilec.sim.buffers import scalar_for
from tilec.sim.dtypes import Array, dtype_of, is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Window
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
_ROUNDING_LETTERS = {"ROUND": "A", "FLOOR": "F", "CEIL": "C", "TRUNC": "Z"}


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
    LANEWISE["vlrelu"]: (pto.TLRelu, pto.TPRelu),
    np.sum: (pto.TRowSum, pto.TColSum),
    maximum.reduce: (pto.TRowMax, pto.TColMax),
    minimum.reduce: (pto.TRowMin, pto.TColMin),
    np.prod: (pto.TRowProd, pto.TColProd),
    np.argmax: (pto.TRowArgMax, pto.TColArgMax),
    np.argmin: (pto.TRowArgMin, pto.TColArgMin),
}
_FUNCTIONS = OpTable.of({kind: each for each, kinds in _MEANINGS.items() for kind in kinds})


def _meaning(op: Op) -> Callable[..., Array]:
    return _FUNCTIONS.require(op, "cannot be executed by the simulator")


def finish(op: Any, run: Run, shape: Extents, values: Any, defined: Any) -> None:
    """Checks the call, spoils its workspace and writes that much of `dst`."""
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
    finish(op, run, run[op.dst].valid, values, defined)


def _operand(op: Any, run: Run, operand: Value[Any], shape: Extents) -> Data:
    if isinstance(operand.type, pto.TileType):
        return read(run, operand, shape)
    return scalar_for(run, operand, op.dst)


@executes
def elementwise(op: pto.Elementwise, run: Run) -> None:
    ins = op.operands[: 1 if isinstance(op, pto.Unary) else 2]
    _apply(op, run, *(_operand(op, run, each, run[op.dst].valid) for each in ins))


@executes
def two_steps(op: pto.TwoSteps, run: Run) -> None:
    ins = [_operand(op, run, each, run[op.dst].valid) for each in op.operands[:-1]]
    first, second = (_meaning(step.__new__(step)) for step in op.steps_of)
    values = second(first(ins[0].values, ins[1].values), ins[2].values if ins[2:] else 0)
    defined = reduce(np.logical_and, (each.defined for each in ins))
    finish(op, run, run[op.dst].valid, values, defined)


@executes
def add_multiple(op: pto.TAxpy, run: Run) -> None:
    """a5 rounds once. a2a3 rounds the product first."""
    shape, scalar = run[op.dst].valid, scalar_for(run, op.scalar, op.src)
    src, dst = read(run, op.src, shape), read(run, op.dst, shape)
    product = src.values.astype(np.float64) * scalar.values
    if run.machine.arch is A2A3:
        product = product.astype(dst.values.dtype)
    finish(op, run, shape, product + dst.values, src.defined & dst.defined & scalar.defined)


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
    if isinstance(op, pto.PartialSearch):
        _partial_search(op, run, (rows, cols), "lhs" if large is op.lhs else "rhs")
        return
    part = read(run, small, (rows, cols))
    values, defined = map(np.array, read(run, large, dst.valid))
    values[:rows, :cols] = _meaning(op)(values[:rows, :cols], part.values)
    defined[:rows, :cols] &= part.defined
    if (rows, cols) != dst.valid:  # The copy may take whole rows.
        spare = dst.valid[0], dst.shape[1] - dst.valid[1]
        run.machine.clobber(dst.place(spare, (0, dst.valid[1])))
    finish(op, run, dst.valid, values, defined)


def _partial_search(op: pto.PartialSearch, run: Run, both: Extents, larger: str) -> None:
    shape, corner = run[op.dst].valid, np.s_[: both[0], : both[1]]
    lhs, rhs = (read(run, each, both) for each in (op.lhs, op.rhs))
    takes_rhs = (np.greater if isinstance(op, pto.TPartArgMax) else np.less)(rhs.values, lhs.values)
    for suffix in ("_indices", ""):
        values, defined = map(np.array, read(run, getattr(op, larger + suffix), shape))
        ours, theirs = (read(run, getattr(op, name + suffix), both) for name in ("lhs", "rhs"))
        values[corner] = np.where(takes_rhs, theirs.values, ours.values)
        defined[corner] = np.where(takes_rhs, theirs.defined, ours.defined)
        defined[corner] &= lhs.defined & rhs.defined
        write(run, getattr(op, "dst" + suffix), shape, values, defined)
    check_overlap(op, run, shape)


@executes
def fill(op: pto.TExpandS, run: Run) -> None:
    write(run, op.dst, run[op.dst].valid, *scalar_for(run, op.scalar, op.dst))


@executes
def cast(op: pto.TCvt, run: Run) -> None:
    dst: Tile = run[op.dst]
    if any(each in pto.PACKED for each in op.pair):
        _cast_packed(op, run)
        return
    values, defined = read(run, op.src, dst.valid)
    rounding = op.rmode.lower() if op.rmode.lower() in ROUNDERS else "rint"
    if is_float(dst.dtype) and values.dtype == dst.dtype:
        values = ROUNDERS[rounding](values.astype(np.float64))
    elif is_float(dst.dtype) and is_float(values.dtype) and values.itemsize < dst.dtype.itemsize:
        pass  # Widening is exact.
    else:
        if op.satmode == "ON" and isinstance(element := op.dst.type.element, FloatType):
            values = values.astype(np.float64).clip(-element.largest, element.largest)
        arch = run.machine.arch
        if op.wraps_through_i32:
            values = convert(values, np.dtype(np.int32), rounding, saturate=arch is A2A3)
        values = convert(values, dst.dtype, rounding, saturate=not op.wraps(arch))
    finish(op, run, dst.valid, values, defined)


def _cast_packed(op: pto.TCvt, run: Run) -> None:
    (given, wanted), (rows, cols) = op.pair, run[op.dst].valid
    ours, theirs = (2 if each in FP4 else 1 for each in op.pair)
    values, defined = read(run, op.src, (rows, -(-cols * theirs // ours)))
    mode = "A" if wanted is hif8 else _ROUNDING_LETTERS.get(op.rmode, "R")
    values = numerics.convert(values, given, wanted, mode, "SAT" if op.satmode == "ON" else "NOSAT")
    known = defined.repeat(ours, 1)[:, : cols * theirs].reshape(rows, cols, theirs).all(2)
    finish(op, run, (rows, cols), values[:, :cols], known)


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
    finish(op, run, (rows, cols), 0, False)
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
    finish(op, run, shape, values, known & np.where(bits, first.defined, second.defined))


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
    finish(op, run, result.shape, result, defined.all(axis, keepdims=True))


@executes
def expand(op: pto.TRowExpand | pto.TColExpand, run: Run) -> None:
    rows, cols = shape = run[op.dst].valid
    line = (rows, 1) if isinstance(op, pto.TRowExpand) else (1, cols)
    finish(op, run, shape, *read(run, op.src, line))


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
    finish(op, run, values.T.shape, values.T, defined.T)
