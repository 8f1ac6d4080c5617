"""The compute ops of the tile level. These meanings are what each lowering is checked against.

An op reads all its sources, then spoils its workspace, then writes its result. A result element is
undefined exactly when an element that it depends on is.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce, wraps
from itertools import accumulate
from typing import Any

import numpy as np

from tilec.arch import BLOCK_BYTES, MASK_PATTERNS, align_up
from tilec.dialects import arith, asc, tile
from tilec.ir import Op, Value
from tilec.sim.buffers import operand_window, read_operand
from tilec.sim.dtypes import Array, dtype_of, is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Scatter
from tilec.sim.numerics import maximum, minimum, power
from tilec.sim.rounding import convert
from tilec.sim.semantics.tile_memory import clobber_padding, number

#: Each gets floats as float64, and its result is rounded once.
FUNCTIONS: dict[type[Op], Callable[..., Any]] = {
    tile.Fill: lambda x: x,
    tile.Neg: np.negative,
    tile.Abs: np.abs,
    tile.Relu: lambda x: maximum(x, 0),
    tile.Exp: np.exp,
    tile.Log: np.log,
    tile.Sqrt: np.sqrt,
    tile.Rsqrt: lambda x: 1 / np.sqrt(x),
    tile.Sin: np.sin,
    tile.Cos: np.cos,
    tile.Add: np.add,
    tile.Sub: np.subtract,
    tile.Mul: np.multiply,
    tile.Div: np.divide,
    tile.Max: maximum,
    tile.Min: minimum,
    tile.Pow: power,
    tile.BitwiseAnd: np.bitwise_and,
    tile.BitwiseOr: np.bitwise_or,
    tile.BitwiseXor: np.bitwise_xor,
    tile.Clamp: lambda x, low, high: minimum(maximum(x, low), high),
    tile.ClampMax: minimum,
    tile.ClampMin: maximum,
    tile.Round: np.rint,
}


def _wide(run: Run, operand: Value[Any]) -> Data:
    values, defined = read_operand(run, operand)
    return Data(values.astype(np.float64) if is_float(values.dtype) else values, defined)


def _flat(data: Data) -> Data:
    return Data(data.values.reshape(-1), data.defined.reshape(-1))


def _spoil(op: tile.Compute, run: Run) -> None:
    for workspace in op.tmp:
        run.machine.clobber(operand_window(run, workspace))
    clobber_padding(run, op.dst)


def _require_one_extent(op: tile.Compute, run: Run) -> None:
    """Traps if the run-time extents of its operands do not agree."""
    seen: dict[str, tuple[int, Value[Any]]] = {}
    spans = [span for pair in tile.spans_of(op).values() for span in pair if span.letter != "."]
    for buffer, axis, letter in sorted(spans, key=lambda span: span.letter):
        extent = run[buffer].shape[axis]
        if letter == tile.MASK_LETTER:
            wanted, other = -(-seen["c"][0] // 8), seen["c"][1]
        else:
            wanted, other = seen.setdefault(letter, (extent, buffer))
        if extent != wanted:
            raise run.machine.trap(
                f"needs an extent of {wanted} in {buffer}, to fit {other}, not {extent}"
            )


def _finish(op: tile.Compute, run: Run, values: Any, defined: Any) -> None:
    """Writes a result that has the shape of `dst`, or that broadcasts to it."""
    _spoil(op, run)
    run.machine.write(operand_window(run, op.dst), values, defined)


def _finish_at(op: tile.Compute, run: Run, positions: Array, values: Any, defined: Any) -> None:
    """Writes the elements of `dst` with those row-major numbers."""
    dst = operand_window(run, op.dst)
    _spoil(op, run)
    place = Scatter(dst.memory, dst.addresses().reshape(-1)[positions], dst.dtype)
    run.machine.write(place, values, defined)


def _finish_prefix(op: tile.Compute, run: Run, values: Any, defined: Any) -> None:
    """Writes the first `op.written` elements of a result."""
    count = op.written
    defined = np.broadcast_to(defined, np.shape(values)).reshape(-1)
    _finish_at(op, run, np.arange(count), np.reshape(values, -1)[:count], defined[:count])


def applied(kind: type[Op], *operands: Data) -> Data:
    values = FUNCTIONS[kind](*(operand.values for operand in operands))
    defined = reduce(np.logical_and, (operand.defined for operand in operands))
    if kind in (tile.Sin, tile.Cos):
        size = np.abs(operands[0].values)
        defined = defined & ~((size > tile.LARGEST_ANGLE) & np.isfinite(size))
    return Data(values, defined)


def _computes(meaning: Callable[[Any, Run], None]) -> Callable[[Any, Run], None]:
    """`executes`, for an op that may have slices with run-time extents."""

    @wraps(meaning)
    def checked(op: tile.Compute, run: Run) -> None:
        if any(map(tile.is_open, op.operands)):
            _require_one_extent(op, run)
        meaning(op, run)

    return executes(checked)


def shifted(source: Data, count: Data, is_left: bool) -> Data:
    is_valid = (count.values >= 0) & (count.values < 8 * source.values.itemsize)
    values = (np.left_shift if is_left else np.right_shift)(source.values, count.values)
    return Data(values, source.defined & count.defined & is_valid)


@_computes
def shift(op: tile.Shift, run: Run) -> None:
    lhs, rhs = read_operand(run, op.lhs), read_operand(run, op.rhs)
    _finish(op, run, *shifted(lhs, rhs, isinstance(op, tile.ShiftLeft)))


@_computes
def elementwise(op: tile.Elementwise, run: Run) -> None:
    if type(op) not in FUNCTIONS:
        raise op.error("cannot be executed by the simulator")
    result = applied(type(op), *(_wide(run, operand) for operand in op.ins))
    (_finish_prefix if op.keeps_dst else _finish)(op, run, *result)


@_computes
def copy(op: tile.Copy, run: Run) -> None:
    _finish(op, run, *read_operand(run, op.src))


@_computes
def cast(op: tile.Cast, run: Run) -> None:
    values, defined = read_operand(run, op.src)
    _finish(op, run, convert(values, dtype_of(op.element), op.rounding), defined)


def logistic(values: Array, dtype: np.dtype[Any]) -> Array:
    """The sigmoid of float64 values, with each step rounded to `dtype`."""

    def rounded(step: Array) -> Array:
        return step.astype(dtype).astype(np.float64)

    return 1 / rounded(1 + rounded(np.exp(-values)))


@_computes
def sigmoid(op: tile.Sigmoid, run: Run) -> None:
    values, defined = _wide(run, op.src)
    _finish(op, run, logistic(values, dtype_of(op.element)), defined)


@_computes
def iota(op: tile.Iota, run: Run) -> None:
    start = read_operand(run, op.start).values
    _finish(op, run, start + np.arange(run[op.dst].shape[1]).astype(start.dtype), True)


@_computes
def compare(op: tile.Compare, run: Run) -> None:
    lhs, rhs = _wide(run, op.lhs), _wide(run, op.rhs)
    bits: Any = arith.RELATIONS[op.predicate](lhs.values, rhs.values)
    _spoil(op, run)
    run.machine.write_bits(operand_window(run, op.dst), bits, lhs.defined & rhs.defined)


@_computes
def select(op: tile.Select, run: Run) -> None:
    mask = run.machine.read_bits(operand_window(run, op.mask))
    bits, known = (each[:, : run[op.dst].shape[1]] for each in mask)
    on_true, on_false = read_operand(run, op.on_true), read_operand(run, op.on_false)
    values = np.where(bits, on_true.values, on_false.values)
    _finish(op, run, values, known & np.where(bits, on_true.defined, on_false.defined))


@_computes
def reduction(op: tile.Reduce, run: Run) -> None:
    values, defined = _wide(run, op.src)
    axis = int(op.is_last_axis)
    combine: Any = FUNCTIONS[op.combine]
    if not values.shape[axis]:
        _finish(
            op,
            run,
            *((op.combine.identity(op.element), True) if op.clear else _wide(run, op.dst)),
        )
        return
    result = Data(combine.reduce(values, axis, values.dtype), np.asarray(defined.all(axis)))
    if not op.clear:
        rounded = result.values.astype(dtype_of(op.element)).astype(values.dtype)
        result = applied(op.combine, _wide(run, op.dst), Data(rounded, result.defined))
    _finish(op, run, *result)


@_computes
def search(op: tile.Search, run: Run) -> None:
    (values, defined), axis = _wide(run, op.src), int(op.is_last_axis)
    find = np.argmax if isinstance(op, tile.ArgMax) else np.argmin
    _finish(op, run, find(values, axis) if values.shape[axis] else 0, defined.all(axis))


@_computes
def scan(op: tile.Scan, run: Run) -> None:
    def running(array: Array, combine: Any) -> Array:
        lines = (array if op.is_last_axis else array.T)[:, :: -1 if op.reverse else 1]
        lines = np.array(list(accumulate(lines.T, combine)), array.dtype).T.reshape(lines.shape)
        lines = lines[:, :: -1 if op.reverse else 1]
        return lines if op.is_last_axis else lines.T

    values, defined = _wide(run, op.src)
    _finish(op, run, running(values, FUNCTIONS[op.combine]), running(defined, np.logical_and))


@_computes
def transpose(op: tile.Transpose, run: Run) -> None:
    _finish(op, run, *(each.T for each in read_operand(run, op.src)))


def _sum_at(op: tile.FlatSum, run: Run, positions: Array) -> None:
    values, defined = _flat(_wide(run, op.src))
    _finish_prefix(op, run, values[positions].sum(), defined[positions].all())


@executes
def sum_prefix(op: tile.ReduceSumExperiment, run: Run) -> None:
    _sum_at(op, run, np.arange(op.summed))


@executes
def sum_runs(op: tile.ReduceSumMaskExperiment, run: Run) -> None:
    step = op.stride * BLOCK_BYTES // op.element.size
    _sum_at(op, run, np.arange(op.repeat)[:, None] * step + np.arange(op.mask))


@_computes
def broadcast(op: tile.Broadcast, run: Run) -> None:
    source = read_operand(run, op.src)
    if any(map(tile.is_open, op.operands)):
        _finish(op, run, *(each.T if op.spans()["src"] == ".r" else each for each in source))
    else:
        _finish(op, run, *(each.reshape(op.source_shape) for each in source))


@_computes
def broadcast_binary(op: tile.BroadcastBinary, run: Run) -> None:
    rhs = Data(*(each.T if op.axis == 1 else each for each in _wide(run, op.rhs)))
    _finish(op, run, *applied(op.combine, _wide(run, op.lhs), rhs))


def descending(pairs: Array) -> Array:
    return pairs[np.argsort(-pairs[:, 0], kind="stable")]


@_computes
def sort(op: tile.SortValues, run: Run) -> None:
    values, defined = (each[:, : op.n] for each in _wide(run, op.src))
    rows, count = values.shape
    padded = np.full((rows, align_up(max(count, op.written // 2), tile.SORT_GROUP)), -np.inf)
    padded[:, :count] = values
    order = np.argsort(-padded, axis=1, kind="stable")
    pairs = np.stack([np.take_along_axis(padded, order, 1), order], axis=2)
    pairs = pairs.reshape(rows, 2 * padded.shape[1])[:, : op.written]
    _spoil(op, run)
    dst = operand_window(run, op.dst).part((0, 0), pairs.shape)
    run.machine.write(dst, pairs, defined.all(axis=1, keepdims=True))


@executes
def merge_sort(op: tile.MergeSort, run: Run) -> None:
    lists = [_flat(_wide(run, source)) for source in op.sources]
    pairs = np.concatenate([each.values for each in lists]).reshape(-1, 2)
    _finish_prefix(op, run, descending(pairs), all(each.defined.all() for each in lists))


def positions_of(
    run: Run, offsets: Data, unit: int, source: Value[Any], what: str, span: int = 1
) -> Array:
    """The elements of `source` at which runs of `span` start, from offsets of which `unit` make an
    element. An undefined offset gives 0."""
    numbers = np.where(offsets.defined, offsets.values.astype(np.int64), 0)
    for wrong, why in (
        (numbers % (unit * span) != 0, f"is no multiple of {unit * span}"),
        ((numbers < 0) | (numbers // unit + span > source.type.count), f"is outside {source.type}"),
    ):
        if wrong.any():
            raise run.machine.trap(f"has the {what} {numbers[wrong][0]}, which {why}")
    return numbers // unit


def _gather(op: tile.Gather | tile.GatherMask, run: Run, positions: Array, known: Any) -> None:
    values, defined = _flat(read_operand(run, op.src))
    _finish_prefix(op, run, values[positions], defined[positions] & known)


def _first(run: Run, buffer: Value[Any], count: int) -> Data:
    return Data(*(each[:count] for each in _flat(_wide(run, buffer))))


@executes
def gather_mask(op: tile.GatherMask, run: Run) -> None:
    if op.indices is None:
        first, step = MASK_PATTERNS[op.pattern or ""]
        _gather(op, run, np.arange(first, op.src.type.count, step), True)
    else:
        indices = _first(run, op.indices, op.written)
        _gather(op, run, positions_of(run, indices, 1, op.src, "index"), indices.defined)


@executes
def gather(op: tile.Gather, run: Run) -> None:
    offsets, known = _first(run, op.offsets, op.written)
    moved = Data(offsets.astype(np.int64) + number(run, op.base), known)
    _gather(op, run, positions_of(run, moved, op.element.size, op.src, "byte offset"), known)


def interpolate(
    op: tile.BilinearInterpolation | asc.BilinearInterpolation, run: Run
) -> tuple[Array, Array, Array]:
    """The positions that it writes, their values, and whether those are defined."""
    size, shape = op.element.size, (op.v, op.h, -1, 1)
    lanes, steps = BLOCK_BYTES // size, op.v * op.h
    block, lane = np.divmod(np.arange(op.mask), lanes)

    def per_element(array: Array) -> Array:
        """From an entry for each block or each step, to v x h x mask entries."""
        return np.broadcast_to(array.reshape(shape), (op.v, op.h, 8, 1))[:, :, block, 0]

    offsets = Data(*map(per_element, _first(run, op.offsets, 8 * steps)))
    weights = Data(*map(per_element, _first(run, op.weights, 8 * steps if op.mode else steps)))
    positions = positions_of(run, offsets, size, op.src, "byte offset", lanes) + lane
    values, defined = _flat(_wide(run, op.src))
    products = (values[positions] * weights.values).astype(dtype_of(op.element))
    known = defined[positions] & weights.defined & offsets.defined
    written = np.arange(op.v)[:, None] * op.v_offset + block * op.block_stride * lanes + lane
    return written, reduce(np.add, products.swapaxes(0, 1)), np.asarray(known.all(axis=1))


@executes
def bilinear_interpolation(op: tile.BilinearInterpolation, run: Run) -> None:
    _finish_at(op, run, *interpolate(op, run))
