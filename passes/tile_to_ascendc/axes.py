"""Reductions and broadcasts."""

from __future__ import annotations

import math

from tilec.arch import BLOCK_BYTES, REPEAT_BYTES, align_up
from tilec.dialects import asc, tile
from tilec.dialects.tile import geometry
from tilec.dialects.workspace.ascendc import EXPANDED_ROWS, reduced_shape
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, Fields, chunks
from tilec.passes.tile_to_ascendc.elementwise import BINARY, arithmetic, as_signed

_REDUCE: dict[type[tile.Reduce], type[asc.Reduce]] = {
    tile.ReduceSum: asc.ReduceSum,
    tile.ReduceMax: asc.ReduceMax,
    tile.ReduceMin: asc.ReduceMin,
}
_IDENTITIES = {tile.ReduceSum: 0, tile.ReduceMax: -math.inf, tile.ReduceMin: math.inf}
#: A call that repeats down the rows takes 256 bytes of each. Past this many of them, it is shorter
#: to repeat along each row.
_MOST_COLUMN_CALLS = 4


@LOWERINGS
def reduce(op: tile.Reduce, calls: Calls) -> None:
    src = calls.source("src")
    if (padded := calls.pieces.get("padded")) is not None:
        calls.fill(padded, calls.constant(_IDENTITIES[type(op)], padded.type.element))
        calls.move(calls.part(padded, cols=(0, src.type.cols)), src)
        src = padded
    shape = reduced_shape(src.type, src.type.element, calls.arch)
    pattern = "AR" if op.is_last_axis else "RA"
    fields: Fields = dict(tmp=calls.pieces.get("tmp"), shape=shape, pattern=pattern)
    if op.clear:
        with calls.result() as dst:
            calls.emit(_REDUCE[type(op)](dst, src, **fields))
        return
    partial = calls.pieces["dst"]
    calls.emit(_REDUCE[type(op)](partial, src, **fields))
    if (narrow := calls.pieces.get("spare")) is not None:
        calls.cast(narrow, partial)
    combine, signed = BINARY[op.combine], as_signed(op.element)
    calls.lanewise(combine, op.dst, op.dst, narrow or partial, viewed_as=signed)


@LOWERINGS
def flat_sum(op: tile.ReduceSumExperiment | tile.ReduceSumMaskExperiment, calls: Calls) -> None:
    if isinstance(op, tile.ReduceSumExperiment):
        runs: Fields = dict(count=op.summed)
    else:
        runs = dict(count=op.mask, repeat=op.repeat, stride=op.stride)
    src = calls.source("src")
    with calls.result() as dst:
        first = calls.part(dst, (0, 1), (0, 1))
        calls.emit(asc.FlatSum(first, src, calls.pieces.get("tmp"), **runs))


@LOWERINGS
def broadcast(op: tile.Broadcast, calls: Calls) -> None:
    src = calls.source("src")
    with calls.result() as dst:
        type = dst.type
        if (op.src.type.rows, op.src.type.cols) == (type.rows, type.cols):
            calls.copy(dst, src)
            return
        padded = align_up(type.row_bytes) // type.element.size
        rows, cols = op.source_shape
        shapes: Fields = dict(
            shape=(type.rows, padded), src_shape=(rows, padded if cols > 1 else 1)
        )
        calls.emit(asc.Broadcast(dst, src, calls.pieces.get("tmp"), **shapes))


@LOWERINGS
def broadcast_binary(op: tile.BroadcastBinary, calls: Calls) -> None:
    call, signed = BINARY[op.combine], as_signed(op.element)
    with arithmetic(op, calls) as (dst, lhs, rhs):
        if op.axis == 0:
            calls.lanewise(call, dst, lhs, rhs, viewed_as=signed)
            return
        for start, height in chunks(dst.type.rows, EXPANDED_ROWS):
            filled = align_up(height, asc.REPEAT_BLOCKS)
            blocks = calls.part(calls.pieces["spare"], rows=(0, filled))
            column = calls.part(rhs, cols=(start, height))
            calls.emit(asc.Brcb(blocks, column, repeat=filled // asc.REPEAT_BLOCKS))
            parts = [calls.part(each, rows=(start, height)) for each in (dst, lhs)]
            for cols, fields in _repeats(parts):
                operands = (calls.part(each, cols=cols) for each in parts)
                calls.emit(call(*operands, blocks, viewed_as=signed, **fields))


def _repeats(buffers: list[Buffer]) -> list[tuple[tuple[int, int], Fields]]:
    """The calls that combine each row with one block: the columns of each, and its attributes."""
    type = buffers[0].type
    lanes = REPEAT_BYTES // type.element.size
    pitches = [geometry(each).pitch // BLOCK_BYTES for each in buffers]
    if type.cols <= _MOST_COLUMN_CALLS * lanes and max(pitches) <= asc.MAX_REPEAT:
        down = dict(repeat=type.rows, strides=(1, 1, 0, *pitches, 1))
        return [(cols, dict(count=cols[1], **down)) for cols in chunks(type.cols, lanes)]
    step, rest = asc.REPEAT_BLOCKS, type.cols % lanes
    along = dict(rows=type.rows, strides=(1, 1, 0, step, step, 0))
    whole = chunks(type.cols - rest, asc.MAX_REPEAT * lanes)
    repeats = [(cols, dict(count=lanes, repeat=cols[1] // lanes, **along)) for cols in whole]
    return repeats + [((type.cols - rest, rest), dict(count=rest, **along))] * (rest > 0)
