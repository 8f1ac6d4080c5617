"""The AscendC calls. Like the library, they see addresses and counts, and no operand's shape.

They overwrite what the library may: all of a chunked call's workspace, what a fixed call's shape
dictates, and the rest of a result's last block.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tilec.arch import A2A3, BLOCK_BYTES, REPEAT_BYTES, Space, align_up
from tilec.dialects import arith, asc, tile
from tilec.ir import Op, Value
from tilec.ir.types import ScalarType, f32, ui8, ui32
from tilec.sim.buffers import as_scalar, operand_window, read_operand, scalar_for
from tilec.sim.dtypes import Array, dtype_of, is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Place, Scatter, Window
from tilec.sim.rounding import convert
from tilec.sim.semantics.tile_compute import (
    FUNCTIONS,
    applied,
    interpolate,
    logistic,
    positions_of,
    shifted,
)

#: The tile op that computes the same function of each element.
_MEANINGS: dict[type[Op], type[Op]] = {
    asc.Duplicate: tile.Fill, asc.Abs: tile.Abs, asc.Exp: tile.Exp, asc.Ln: tile.Log,
    asc.Sqrt: tile.Sqrt, asc.Relu: tile.Relu, asc.Sin: tile.Sin, asc.Cos: tile.Cos,
    asc.Round: tile.Round, asc.Power: tile.Pow, asc.Div: tile.Div,
    asc.Add: tile.Add, asc.Adds: tile.Add, asc.Sub: tile.Sub, asc.Mul: tile.Mul, asc.Muls: tile.Mul,
    asc.Max: tile.Max, asc.Maxs: tile.Max, asc.Min: tile.Min, asc.Mins: tile.Min,
    asc.ReduceSum: tile.Add, asc.ReduceMax: tile.Max, asc.ReduceMin: tile.Min,
}  # fmt: skip


def _runs(
    op: asc.Call, run: Run, name: str, *axes: tuple[int, int], element: ScalarType | None = None
) -> Window:
    """Elements from the start of an operand. The first axis is over the `rows` calls, and `axes`
    are the others, each as its extent and its step in bytes."""
    buffer = getattr(op, name)
    start = operand_window(run, buffer)
    shape, strides = zip((op.rows, op.step_of(buffer)), *axes, strict=True)
    return Window(start.memory, start.address, dtype_of(element or op.element), shape, strides)


def _flat(
    op: asc.Call, run: Run, name: str, count: int, element: ScalarType | None = None
) -> Window:
    return _runs(op, run, name, (count, (element or op.element).size), element=element)


def _lanes(op: asc.Counted, run: Run, name: str, element: ScalarType | None = None) -> Place:
    """The elements of an operand that an elementwise call works on."""
    size = (element or op.element).size
    count = op.count * op.element.size // size
    if not (isinstance(op, asc.Binary) and op.strides):
        return _flat(op, run, name, count, element)
    block_step, repeat_step = op.strides_of(name)
    starts = _runs(op, run, name, (op.repeat, repeat_step), (1, 0), element=element)
    block, byte = np.divmod(np.arange(count) * size, BLOCK_BYTES)
    return Scatter(starts.memory, starts.addresses() + block * block_step + byte, starts.dtype)


def _wide(data: Data) -> Data:
    values, defined = data
    return Data(values.astype(np.float64), defined) if is_float(values.dtype) else data


def _scalar(op: asc.Call, run: Run, scalar: Value[Any]) -> Data:
    values, defined = read_operand(run, scalar)
    return Data(values.astype(dtype_of(op.element)), defined)


def _read(op: asc.Call, run: Run, source: Place, dst: Place) -> Data:
    """Reads a source, which must keep clear of the call's result."""
    if _share_bytes(source, dst) and not (op.in_place and _coincide(source, dst)):
        how = "in part" if op.in_place else "at all"
        raise run.machine.trap(f"has a result that overlaps a source, which it may not do {how}")
    return run.machine.read(source)


def _coincide(one: Place, other: Place) -> bool:
    is_alike = (one.shape, one.dtype.itemsize) == (other.shape, other.dtype.itemsize)
    if is_alike and isinstance(one, Window) and isinstance(other, Window):
        return (one.address, one.strides) == (other.address, other.strides)
    return is_alike and np.array_equal(one.addresses(), other.addresses())


def _share_bytes(one: Place, other: Place) -> bool:
    (start, end), (other_start, other_end) = one.extent(), other.extent()
    if one.memory is not other.memory or end <= other_start or other_end <= start:
        return False
    if _coincide(one, other):
        return True
    marks = np.zeros(max(end, other_end), np.bool_)
    one.put(marks, True)
    return bool(other.take(marks).any())


def _input(op: asc.Counted, run: Run, name: str, dst: Place) -> Data:
    operand = getattr(op, name)
    if isinstance(operand.type, tile.BufType):
        return _read(op, run, _lanes(op, run, name), dst)
    return _scalar(op, run, operand)


def _spoil(op: asc.Call, run: Run) -> None:
    """Overwrites the workspace. It comes before the reads, as it does inside the library."""
    machine = run.machine
    if isinstance(op, asc.Consumer) and op.tmp is not None:
        need, start = op.need(machine.arch), operand_window(run, op.tmp)
        nbytes = need.floor if need.floor == need.one_pass else op.tmp_bytes
        machine.clobber(Window.dense(start.memory, start.address, np.uint8, (nbytes,)))
    if op.uses_library_scratch() and machine.arch is A2A3:
        reserved = A2A3.memories[Space.UB].safe_size
        machine.clobber(Window.dense(machine.memory(Space.UB), reserved, np.uint8, (REPEAT_BYTES,)))


def _require_inside(op: asc.Call, run: Run) -> None:
    if overrun := op.overrun():
        raise run.machine.trap(overrun)


def _write_blocks(run: Run, place: Window, values: Any, defined: Any) -> None:
    """Writes runs of elements, and overwrites the rest of the last block of each."""
    run.machine.write(place, values, defined)
    used = place.shape[-1] * place.dtype.itemsize
    shape, strides = (*place.shape[:-1], align_up(used) - used), (*place.strides[:-1], 1)
    run.machine.clobber(
        Window(place.memory, place.address + used, np.dtype(np.uint8), shape, strides)
    )


@executes
def elementwise(op: asc.Duplicate | asc.Unary | asc.Binary | asc.Chunked, run: Run) -> None:
    _spoil(op, run)
    dst = _lanes(op, run, "dst")
    inputs = [_wide(_input(op, run, name, dst)) for name in list(op.data)[1:]]
    if isinstance(op, asc.Sigmoid):
        run.machine.write(dst, logistic(inputs[0].values, dst.dtype), inputs[0].defined)
    else:
        run.machine.write(dst, *applied(_MEANINGS[type(op)], *inputs))


@executes
def shift(op: asc.ShiftLeft | asc.ShiftRight, run: Run) -> None:
    dst = _lanes(op, run, "dst")
    source, count = _input(op, run, "src", dst), _scalar(op, run, op.scalar)
    run.machine.write(dst, *shifted(source, count, isinstance(op, asc.ShiftLeft)))


def _value(op: asc.ValueAccess, run: Run) -> Window:
    start, offset, type = run[op.tensor], run[op.offset], op.tensor.type
    nbytes = offset * type.element.size
    if isinstance(type, tile.BufType) and not 0 <= nbytes < tile.geometry(op.tensor).reach:
        raise run.machine.trap(f"is out of bounds: {type} has no element at {offset}")
    return Window(start.memory, start.address + nbytes, start.dtype, (), ())


@executes
def get_value(op: asc.GetValue, run: Run) -> Any:
    return as_scalar(run.machine.read(_value(op, run)))


@executes
def set_value(op: asc.SetValue, run: Run) -> None:
    run.machine.write(_value(op, run), *scalar_for(run, op.value, op.tensor))


@executes
def bitwise(op: asc.And | asc.Or | asc.Xor, run: Run) -> None:
    """One defined bit can settle an `and` or an `or`, which is how spare mask bits are cleared."""
    _spoil(op, run)
    dst, *sources = (_lanes(op, run, name, ui8) for name in ("dst", "lhs", "rhs"))
    for source in sources:
        _read(op, run, source, dst)
    (lhs, lhs_known), (rhs, rhs_known) = map(run.machine.read_bits, sources)
    bits, known = lhs ^ rhs, lhs_known & rhs_known
    if not isinstance(op, asc.Xor):
        settles = isinstance(op, asc.Or)
        bits = lhs | rhs if settles else lhs & rhs
        known |= lhs_known & (lhs == settles) | rhs_known & (rhs == settles)
    run.machine.write_bits(dst, bits, known)


@executes
def invert(op: asc.Not, run: Run) -> None:
    dst, src = (_lanes(op, run, name, ui8) for name in ("dst", "src"))
    _read(op, run, src, dst)
    bits, known = run.machine.read_bits(src)
    run.machine.write_bits(dst, ~bits, known)


@executes
def cast(op: asc.Cast, run: Run) -> None:
    source, dst = op.src.type.element, _flat(op, run, "dst", op.count)
    values, defined = _read(op, run, _flat(op, run, "src", op.count, source), dst)
    rounding = op.rounding or "rint"
    if source is op.element is f32:
        is_small = np.abs(values) < 1 << f32.mantissa_bits
        whole = convert(values, np.dtype(np.int32), rounding).astype(np.float32)
        values = np.where(is_small, np.copysign(whole, values), values)
    run.machine.write(dst, convert(values, dst.dtype, rounding), defined)


@executes
def progression(op: asc.ArithProgression, run: Run) -> None:
    first, step = (_wide(_scalar(op, run, each)).values for each in (op.first, op.step))
    if step < 0:
        raise run.machine.trap(f"cannot count down, but its step is {step}")
    values = first + step * np.arange(op.count).astype(first.dtype)
    _write_blocks(run, _flat(op, run, "dst", op.count), values, True)


@executes
def compare(op: asc.Comparison, run: Run) -> None:
    _require_inside(op, run)
    dst = _flat(op, run, "dst", op.count // 8, ui8)
    lhs = _read(op, run, _flat(op, run, "lhs", op.lanes), dst)
    if isinstance(op, asc.Compare):
        rhs = _read(op, run, _flat(op, run, "rhs", op.lanes), dst)
    else:
        rhs = _scalar(op, run, op.rhs)
    bits, known = np.zeros((2, op.rows, op.count), np.bool_)
    bits[:, : op.lanes] = arith.RELATIONS[op.predicate](lhs.values, rhs.values)
    if run.machine.arch is A2A3:
        bits[:, : op.lanes] &= ~(np.isnan(lhs.values) | np.isnan(rhs.values))
    known[:, : op.lanes] = lhs.defined & rhs.defined
    run.machine.write_bits(dst, bits, known)


@executes
def select(op: asc.Select, run: Run) -> None:
    _spoil(op, run)
    dst, mask = _lanes(op, run, "dst"), _flat(op, run, "mask", op.extents()["mask"], ui8)
    _read(op, run, mask, dst)
    bits, known = (each[:, : op.count] for each in run.machine.read_bits(mask))
    on_true, on_false = (_input(op, run, name, dst) for name in ("on_true", "on_false"))
    values = np.where(bits, on_true.values, on_false.values)
    run.machine.write(dst, values, known & np.where(bits, on_true.defined, on_false.defined))


@executes
def fill_blocks(op: asc.Brcb, run: Run) -> None:
    blocks, size = op.repeat * asc.REPEAT_BLOCKS, op.element.size
    dst = _runs(op, run, "dst", (blocks, BLOCK_BYTES), (BLOCK_BYTES // size, size))
    run.machine.write(dst, *_read(op, run, _runs(op, run, "src", (blocks, size), (1, 0)), dst))


@executes
def broadcast(op: asc.Broadcast, run: Run) -> None:
    _require_inside(op, run)
    _spoil(op, run)
    size = op.element.size
    dst, src = (
        _runs(op, run, name, (rows, cols * size), (cols, size))
        for name, (rows, cols) in (("dst", op.shape), ("src", op.src_shape))
    )
    run.machine.write(dst, *_read(op, run, src, dst))


@executes
def reduction(op: asc.Reduce, run: Run) -> None:
    _spoil(op, run)
    (rows, cols), size = op.shape, op.element.size
    dst = _flat(op, run, "dst", op.shape[1 - op.axis])
    src = _runs(op, run, "src", (rows, align_up(cols * size)), (cols, size))
    values, defined = _wide(_read(op, run, src, dst))
    combine: Any = FUNCTIONS[_MEANINGS[type(op)]]
    axis = op.axis + 1
    _write_blocks(run, dst, combine.reduce(values, axis, values.dtype), defined.all(axis))


@executes
def flat_sum(op: asc.FlatSum, run: Run) -> None:
    _spoil(op, run)
    dst, runs = _flat(op, run, "dst", 1), (op.repeat or 1, op.stride * BLOCK_BYTES)
    src = _runs(op, run, "src", runs, (op.count, op.element.size))
    values, defined = _wide(_read(op, run, src, dst))
    run.machine.write(
        dst, values.sum(2).sum(1, keepdims=True), np.all(defined, (1, 2)).reshape(-1, 1)
    )


@executes
def bilinear_interpolation(op: asc.BilinearInterpolation, run: Run) -> None:
    _spoil(op, run)
    positions, values, defined = interpolate(op, run)
    dst = operand_window(run, op.dst)
    place = Scatter(dst.memory, dst.address + positions * op.element.size, dst.dtype)
    run.machine.write(place, values, defined)


@executes
def copy(op: asc.DataCopy, run: Run) -> None:
    nbytes = op.blocks * BLOCK_BYTES
    dst, src = (
        _runs(op, run, name, (op.runs, nbytes + gap * BLOCK_BYTES), (nbytes, 1), element=ui8)
        for name, gap in (("dst", op.dst_gap), ("src", op.src_gap))
    )
    run.machine.write(dst, *_read(op, run, src, dst))


@executes
def gather(op: asc.Gather, run: Run) -> None:
    dst, size = _flat(op, run, "dst", op.count), op.element.size
    offsets, known = _read(op, run, _flat(op, run, "offsets", op.count, ui32), dst)
    limit = op.offset_limit(op.element, run.machine.arch)
    if (beyond := offsets[known & (offsets.astype(np.int64) >= limit)]).size:
        raise run.machine.trap(f"has the byte offset {beyond[0]}, but reaches only {limit} bytes")
    bases = run[op.base] + op.base_step * np.arange(op.rows)[:, None]
    moved = Data((offsets.astype(np.int64) + bases) % (1 << 32), known)
    positions = positions_of(run, moved, size, op.src, "byte offset")
    values, defined = _read(op, run, _flat(op, run, "src", op.src.type.cols), dst)
    run.machine.write(dst, values[0, positions], defined[0, positions] & known)


@executes
def gather_mask(op: asc.GatherMask, run: Run) -> None:
    dst = _flat(op, run, "dst", op.repeat * len(op.kept))
    src = _runs(op, run, "src", (op.repeat, op.stride * BLOCK_BYTES), (op.count, op.element.size))
    kept = (each[..., op.kept].reshape(dst.shape) for each in _read(op, run, src, dst))
    _write_blocks(run, dst, *kept)


def _records(op: asc.Call, run: Run, name: str, lists: int, step: int, length: int) -> Window:
    """Lists of records that start `step` records apart, each record as two words."""
    axes = (lists, step * asc.RECORD_BYTES), (length, asc.RECORD_BYTES), (2, ui32.size)
    return _runs(op, run, name, *axes, element=ui32)


def _write_sorted(run: Run, dst: Window, records: Array, defined: Array) -> None:
    order = np.argsort(-records[..., :1].view(np.float32), axis=-2, kind="stable")
    whole_list = defined.all((-2, -1), keepdims=True)
    run.machine.write(dst, np.take_along_axis(records, order, axis=-2), whole_list)


@executes
def sort_groups(op: asc.Sort32, run: Run) -> None:
    group = tile.SORT_GROUP
    dst = _records(op, run, "dst", op.repeat, group, group)
    axes = (op.repeat, group * ui32.size), (group, ui32.size)
    halves = [
        _read(op, run, _runs(op, run, n, *axes, element=ui32), dst) for n in ("src", "indices")
    ]
    _write_sorted(run, dst, *(np.stack(parts, -1) for parts in zip(*halves, strict=True)))


@executes
def merge(op: asc.MrgSort, run: Run) -> None:
    total = sum(op.lengths)
    dst = _records(op, run, "dst", op.repeat, total, total)
    places = (_records(op, run, name, op.repeat, total, n) for name, n in op.lists.items())
    lists = [_read(op, run, place, dst) for place in places]
    _write_sorted(run, dst, *(np.concatenate(parts, -2) for parts in zip(*lists, strict=True)))


def _transfer(op: asc.DataCopyPad, run: Run) -> tuple[Window, Window]:
    """The runs in UB and in global memory. Those in UB include the padding that is asked for."""
    numbers = {name: int(run[getattr(op, name)]) for name in op.limits()}
    if problem := op.problem(numbers):
        raise run.machine.trap(problem)
    buffer, memref = operand_window(run, op.buffer), run[op.memref]
    size, rows, row_bytes = buffer.dtype.itemsize, numbers["rows"], numbers["row_bytes"]
    padded, pitch = op.layout(numbers)
    start, strides = memref.address + run[op.offset] * size, (row_bytes + numbers["gm_gap"], size)
    return (
        replace(buffer, shape=(rows, padded // size), strides=(pitch, size)),
        replace(memref, address=start, shape=(rows, row_bytes // size), strides=strides),
    )


@executes
def copy_in(op: asc.CopyIn, run: Run) -> None:
    buffer, memory = _transfer(op, run)
    values = np.zeros(buffer.shape, buffer.dtype)
    if op.pad is not None:
        values.view(dtype_of(op.pad.type))[:] = run[op.pad]
    defined = np.ones(buffer.shape, np.bool_)
    values[:, : memory.shape[1]], defined[:, : memory.shape[1]] = run.machine.read(memory)
    _write_blocks(run, buffer, values, defined)


@executes
def copy_out(op: asc.CopyOut, run: Run) -> None:
    buffer, memory = _transfer(op, run)
    write = run.machine.accumulate if op.atomic else run.machine.write
    write(memory, *run.machine.read(buffer))
