"""Reductions along an axis, and sums of a run of elements."""

from __future__ import annotations

from tilec.arch import A5, BLOCK_BYTES, align_up
from tilec.dialects import asc, tile
from tilec.dialects.asc import needs
from tilec.dialects.tile import geometry
from tilec.dialects.workspace.overlap import clashes
from tilec.ir.types import IntegerType, ScalarType, f16, f32, signless
from tilec.passes._tile_lowering.composed import halves
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, Fields, chunks
from tilec.passes.tile_to_ascendc.elementwise import combine, dtypes_of

_REDUCE: dict[type[tile.Reduce], type[asc.Reduce]] = {
    tile.ReduceSum: asc.ReduceSum,
    tile.ReduceMax: asc.ReduceMax,
    tile.ReduceMin: asc.ReduceMin,
}


def _padded(op: tile.Reduce, calls: Calls, element: ScalarType) -> Buffer:
    """A copy of the source whose rows are filled up to whole blocks with the identity."""
    source = op.src.type
    cols = align_up(source.cols, BLOCK_BYTES // element.size)
    padded = calls.piece("padded", element, source.rows, cols)
    if cols > source.cols:
        calls.fill(padded, calls.constant(op.combine.identity(element), element))
    calls.move(calls.part(padded, cols=(0, source.cols)), op.src)
    return padded


@LOWERINGS
def reduce(op: tile.Reduce, calls: Calls) -> None:
    """Lowers a reduction along an axis.

    The library has no such sum for f16, so that one is taken in f32. On a5 the call reads a row's
    padding as part of the row, so the padding must hold the identity.
    """
    call, source = _REDUCE[type(op)], op.src.type
    folded = [e for e in dtypes_of(op.combine, calls) if e in asc.WORDS or not op.is_last_axis]
    calls.require(
        [f16, *call.dtypes_on(calls.arch), *(e for e in folded if isinstance(e, IntegerType))]
    )
    is_sum = call is asc.ReduceSum
    is_widened = is_sum and op.element is f16
    element = f32 if is_widened else op.element
    if signless(element) not in call.dtypes_on(calls.arch):
        total = _fold_rows(op, calls) if op.is_last_axis else _fold_columns(op, calls)
        if op.clear:
            calls.copy(op.dst, total)
        else:
            combine(calls, op.combine, op.dst, op.dst, total)
        return

    rows, cols = (
        source.rows,
        align_up(source.cols, BLOCK_BYTES // element.size if calls.arch is A5 else 1),
    )
    tmp = calls.tmp(needs.reduce(is_sum, op.is_last_axis, (rows, cols), element, calls.arch))
    if op.is_last_axis and cols > source.cols:
        src = _padded(op, calls, element)
    elif is_widened or not geometry(op.src).is_packed:
        src = calls.converted("src", element)
    else:
        src = op.src
    is_direct = op.clear and not is_widened and not clashes(op) and geometry(op.dst).owns_padding
    dst = op.dst if is_direct else calls.like("dst", op.dst, element)

    fields: Fields = dict(tmp=tmp, pattern="AR" if op.is_last_axis else "RA")
    most = asc.ReduceSum.most_rows(cols, calls.arch) if is_sum and op.is_last_axis else rows
    if rows <= most:
        calls.emit(call(dst, src, shape=(rows, cols), **fields))
    else:
        for part in chunks(rows, most - most % asc.REPEAT_BLOCKS):
            operands = calls.part(dst, cols=part), calls.part(src, rows=part)
            calls.emit(call(*operands, shape=(part[1], cols), **fields))

    if op.clear:
        calls.move(op.dst, dst)
        return
    if is_widened:
        wide, dst = dst, calls.like("spare", op.dst)
        calls.cast(dst, wide)
    combine(calls, op.combine, op.dst, op.dst, dst)


def _fold_columns(op: tile.Reduce, calls: Calls) -> Buffer:
    """The result for each column, of an integer type that the library does not reduce."""
    work = calls.converted("src", op.element)
    for height, start in halves(work.type.rows):
        upper = calls.part(work, rows=(0, height))
        combine(calls, op.combine, upper, upper, calls.part(work, rows=(start, height)))
    return calls.part(work, rows=(0, 1))


def _fold_rows(op: tile.Reduce, calls: Calls) -> Buffer:
    """Reduces each row, for an integer type that the library does not reduce.

    A row is first folded to one block, and then neighbouring elements are combined.
    """
    work, lanes = _padded(op, calls, op.element), BLOCK_BYTES // op.element.size
    for width, start in halves(work.type.cols // lanes):
        left, right = (calls.part(work, cols=(at * lanes, width * lanes)) for at in (0, start))
        combine(calls, op.combine, left, left, right)
    partial = calls.part(work, cols=(0, lanes))
    even, odd = (calls.piece(n, op.element, partial.type.count // 2) for n in ("even", "odd"))
    while (count := partial.type.count // 2) >= work.type.rows:
        calls.pack(even, partial, "P0101")
        calls.pack(odd, partial, "P1010")
        partial = calls.flat(work, count)
        combine(calls, op.combine, partial, calls.flat(even, count), calls.flat(odd, count))
    return partial


@LOWERINGS
def flat_sum(op: tile.ReduceSumExperiment | tile.ReduceSumMaskExperiment, calls: Calls) -> None:
    calls.require(asc.FLOATS)
    if isinstance(op, tile.ReduceSumExperiment):
        runs: Fields = dict(count=op.summed)
        need = needs.flat_sum(op.summed, op.element, calls.arch)
    elif op.repeat > asc.MAX_RUNS:
        raise calls.unsupported(op, f"'repeat' is at most {asc.MAX_RUNS}")
    else:
        runs = dict(count=op.mask, repeat=op.repeat, stride=op.stride)
        need = needs.sum_of_runs(op.repeat, op.element)
    partial_sums = need.one_pass // op.element.size
    tmp = calls.piece("tmp", op.element, partial_sums) if partial_sums else None
    src = calls.packed("src")
    if clashes(op):
        calls.emit(asc.FlatSum(total := calls.piece("dst", op.element, 1), src, tmp, **runs))
        calls.deliver(total)
    else:
        calls.emit(asc.FlatSum(calls.part(op.dst, (0, 1), (0, 1)), src, tmp, **runs))
