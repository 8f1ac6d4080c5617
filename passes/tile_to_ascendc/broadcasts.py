"""Broadcasts, and the binary ops that repeat their second operand."""

from __future__ import annotations

from tilec.arch import A5, BLOCK_BYTES, REPEAT_BYTES, Space, align_up
from tilec.dialects import asc, tile
from tilec.dialects.asc import needs
from tilec.dialects.func import Func
from tilec.dialects.tile import geometry
from tilec.dialects.workspace.overlap import clashes
from tilec.ir.types import f16, i16, i32
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, Fields, chunks
from tilec.passes.tile_to_ascendc.elementwise import (
    BINARY,
    arithmetic,
    combine,
    dtypes_of,
    pass_through,
    view_for,
)

#: The rows that one `Brcb` and the call after it take: whole blocks of any source.
_EXPANDED_ROWS = 240
#: A call that repeats down the rows takes 256 bytes of each. Past this many of them, it is shorter
#: to repeat along each row.
_MOST_COLUMN_CALLS = 4


@LOWERINGS
def broadcast(op: tile.Broadcast, calls: Calls) -> None:
    """Lowers a broadcast to the library's `Broadcast`, or row by row where that does not suit.

    The call writes dense rows, so it is asked for rows as wide as the padded ones. Bytes go through
    f16 where the call lacks them, and where they would have to be packed or copied.
    """
    result, src, size = op.dst.type, op.src, op.element.size
    if op.source_shape == (result.rows, result.cols) == (src.type.rows, src.type.cols):
        pass_through(op, calls)
        return
    calls.require([*asc.FLOATS, *asc.BYTES, *asc.LONGS])
    is_column, is_staged = src.type.rows > 1, clashes(op) or not geometry(op.dst).is_whole
    is_long_row = op.source_shape[1] > 1 and align_up(result.row_bytes) > size * asc.MAX_EXTENT
    if size == 8 or is_long_row:
        with calls.result(is_staged) as dst:
            _repeat_by_rows(calls, dst, src, op.source_shape)
        return
    is_widened = size == 1 and (calls.arch is not A5 or is_column or is_staged)
    element = f16 if is_widened else op.element
    tmp = calls.tmp(needs.broadcast(op.source_shape, result.rows, element, calls.arch))
    if is_widened:
        src = calls.like("wide", src, f16) if is_column else calls.piece("src", f16, src.type.count)
        calls.cast(src, op.src)
    if is_column:
        column, src = src, calls.piece("src", element, src.type.count)
        calls.pack(src, column)
    (rows, cols), lanes = op.source_shape, BLOCK_BYTES // element.size
    height, width = result.rows, align_up(result.cols, lanes)
    # The source is one element, so the result can be seen as more and shorter rows.
    if width > asc.MAX_EXTENT:
        height, width = height * width // lanes, lanes
    shapes: Fields = dict(shape=(height, width), src_shape=(rows, width if cols > 1 else 1))
    with calls.result(is_staged or is_widened, element) as dst:
        calls.emit(asc.Broadcast(dst, src, tmp, **shapes))


def _repeat_by_rows(calls: Calls, dst: Buffer, src: Buffer, source_shape: tuple[int, ...]) -> None:
    """A broadcast without `Broadcast`, with one call for each row of `dst`, which is whole.

    A row is copied. An element is gathered, with offsets that all lead to it.
    """
    if source_shape[1] > 1:
        calls.lanewise(asc.Or, dst, src, src, viewed_as=i16)
        return
    place, element = geometry(src), dst.type.element
    step = 0 if source_shape[0] == 1 else place.pitch if src.type.rows > 1 else element.size
    elements = calls.view(src, element, place.reach // element.size)
    if element.size == 8:
        # A 64-bit element is gathered as two words, at the offsets 0, 4, 0, 4 and so on.
        rows, words = dst.type.rows, 2 * dst.type.cols
        dst, elements = calls.view(dst, i32, rows, words), calls.view(src, i32, place.reach // 4)
        offsets, fours = (calls.piece(name, i32, words) for name in ("offsets", "spare"))
        zero, four = calls.constant(0, i32), calls.constant(4, i32)
        calls.emit(asc.ArithProgression(offsets, zero, four, count=words))
        calls.fill(fours, four)
        calls.lanewise(asc.And, offsets, offsets, fours, viewed_as=i16)
    else:
        offsets = calls.piece("offsets", i32, dst.type.cols)
        calls.fill(offsets, calls.constant(0, i32))
    calls.gather(dst, elements, offsets, 0, base_step=step)


def without_stack(kernel: Func) -> list[asc.Broadcast]:
    """The calls that need free UB above the kernel's buffers, which the plan may not leave."""
    short = [op for op in kernel.find(asc.Broadcast) if op.stack_bytes]
    unplaced = sum(op.result.type.nbytes for op in kernel.find(tile.Alloc) if op.addr is None)
    free = A5.memories[Space.UB].safe_size - asc.end_of_buffers(kernel) - unplaced
    return [op for op in short if op.stack_bytes > free]


@LOWERINGS
def short_broadcast(call: asc.Broadcast, calls: Calls) -> None:
    """Replaces one of the calls that `without_stack` finds."""
    count = call.src_shape[0] * call.src_shape[1]
    dst = calls.view(call.dst, call.element, *call.shape)
    _repeat_by_rows(calls, dst, calls.view(call.src, call.element, count), call.src_shape)


@LOWERINGS
def broadcast_binary(op: tile.BroadcastBinary, calls: Calls) -> None:
    """Lowers a binary op whose second operand is one row or one column.

    For a column, `Brcb` first spreads each element over a block, which a stride of 0 then repeats
    along the row.
    """
    allowed = [each for each in dtypes_of(op.combine, calls) if op.axis == 0 or each in asc.WORDS]
    with arithmetic(op, calls, allowed) as (dst, lhs, rhs):
        if op.axis == 0:
            combine(calls, op.combine, dst, lhs, rhs)
            return
        element, call = dst.type.element, BINARY[op.combine]
        most = min(align_up(dst.type.rows, asc.REPEAT_BLOCKS), _EXPANDED_ROWS)
        spare = calls.piece("spare", element, most, BLOCK_BYTES // element.size)
        for start, height in chunks(dst.type.rows, _EXPANDED_ROWS):
            filled = align_up(height, asc.REPEAT_BLOCKS)
            blocks, column = (
                calls.part(spare, rows=(0, filled)),
                calls.part(rhs, cols=(start, height)),
            )
            calls.emit(asc.Brcb(blocks, column, repeat=filled // asc.REPEAT_BLOCKS))
            parts = [calls.part(each, rows=(start, height)) for each in (dst, lhs)]
            for cols, fields in _repeats(parts):
                operands = (calls.part(each, cols=cols) for each in parts)
                calls.emit(
                    call(*operands, blocks, viewed_as=view_for(op.combine, element), **fields)
                )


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
