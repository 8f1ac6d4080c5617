"""Sorts and gathers."""

from __future__ import annotations

import math

from tilec.arch import align_up
from tilec.dialects import asc, tile
from tilec.dialects.tile import SORT_GROUP, geometry
from tilec.ir.types import f32, i32
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, Fields, chunks

#: The elements of f32 that make a record.
_PAIR = asc.RECORD_BYTES // f32.size
_WAYS = 4


def _merge_rounds(count: int) -> list[int]:
    """How many lists each round merges at a time, to make one of `count` records."""
    ways: list[int] = []
    while SORT_GROUP * math.prod(ways) < count:
        ways.append(_WAYS)
    if SORT_GROUP * math.prod(ways[:-1]) > asc.MAX_LIST:
        # By fours, the lists of the last round would be too long for one call.
        ways[1:-1] = [3] * len(ways[1:-1])
    return ways


def _merge(calls: Calls, dst: Buffer, src: Buffer, length: int, ways: int) -> None:
    """One round: each `ways` lists of `length` records become one. The last may be short."""

    def records(buffer: Buffer, start: int, count: int) -> Buffer:
        return calls.part(buffer, cols=(start * _PAIR, count * _PAIR))

    total, group = src.type.count // _PAIR, ways * length
    done = total // group * group if ways == _WAYS else 0
    spans = chunks(done, asc.MAX_REPEAT * group)
    spans += [(done + start, count) for start, count in chunks(total - done, group)]
    for start, count in spans:
        lists = chunks(min(count, group), length)
        later = count - min(count, group)
        if len(lists) == 1:
            calls.copy(records(dst, start, count), records(src, start, count))
            continue
        sources = [records(src, start + first, later + size) for first, size in lists]
        fields: Fields = dict(
            lengths=[size for _, size in lists], repeat=later // group + 1 if later else None
        )
        calls.emit(asc.MrgSort(records(dst, start, count), *sources, **fields))


@LOWERINGS
def sort(op: tile.SortValues, calls: Calls) -> None:
    """Sorts groups of 32, and merges them from one list of records to the other and back. The
    indices and the padded values wait in the list that the first step does not write."""
    count, tmp = align_up(op.sorted, SORT_GROUP), calls.pieces["tmp"]
    nbytes, rounds = count * asc.RECORD_BYTES, _merge_rounds(count)
    other, is_direct = calls.view(tmp, f32, _PAIR * count), tmp.type.nbytes == nbytes
    if is_direct:
        final = calls.flat(op.dst, _PAIR * count)
    else:
        final = calls.view(tmp, f32, _PAIR * count, offset=nbytes)
    current, spare = (other, final) if len(rounds) % 2 else (final, other)

    indices, values = calls.flat(spare, count), calls.flat(op.src, op.sorted)
    zero, one = calls.constant(0, f32), calls.constant(1, f32)
    calls.emit(asc.ArithProgression(indices, zero, one, count=count))
    if op.sorted < count or op.element is not f32:
        padded = calls.part(spare, cols=(count, count))
        if op.sorted < count:
            last_group = calls.part(padded, cols=(count - SORT_GROUP, SORT_GROUP))
            calls.fill(last_group, calls.constant(-math.inf, f32))
        calls.move(calls.flat(padded, op.sorted), values)
        values = padded
    for start, size in chunks(count, asc.MAX_REPEAT * SORT_GROUP):
        lists = calls.part(current, cols=(start * _PAIR, size * _PAIR))
        sources = (calls.part(each, cols=(start, size)) for each in (values, indices))
        calls.emit(asc.Sort32(lists, *sources, repeat=size // SORT_GROUP))

    length = SORT_GROUP
    for ways in rounds:
        _merge(calls, spare, current, length, ways)
        current, spare, length = spare, current, length * ways
    if not is_direct:
        calls.move(calls.flat(op.dst, op.written), calls.flat(final, op.written))


@LOWERINGS
def merge_sort(op: tile.MergeSort, calls: Calls) -> None:
    with calls.result() as dst:
        lengths = [source.type.count // _PAIR for source in op.sources]
        calls.emit(asc.MrgSort(calls.flat(dst, op.written), *op.sources, lengths=lengths))


def _gather(calls: Calls, count: int, offsets: Buffer, base: tile.Index) -> None:
    src = calls.flat(calls.source("src"))
    with calls.result() as dst:
        if offsets.type.cols != dst.type.cols:
            dst, offsets = calls.flat(dst, count), calls.flat(offsets, count)
        for dst_part, offsets_part in calls.prefix(count, dst, offsets):
            calls.gather(dst_part, src, offsets_part, base)


@LOWERINGS
def gather(op: tile.Gather, calls: Calls) -> None:
    _gather(calls, op.written, calls.source("offsets"), op.base)


@LOWERINGS
def gather_mask(op: tile.GatherMask, calls: Calls) -> None:
    if op.pattern is None:
        indices = calls.source("indices")
        offsets = calls.pieces.get("spare", indices)
        if offsets.type.shape != indices.type.shape:
            indices = calls.flat(indices, op.written)
        size = calls.constant(op.element.size, i32)
        calls.lanewise(asc.Muls, offsets, indices, size, viewed_as=i32)
        _gather(calls, op.written, offsets, 0)
        return
    src = calls.source("src")
    with calls.result() as dst:
        if geometry(dst).is_dense:
            calls.pack(calls.flat(dst, op.written), src, op.pattern)
        else:
            rows = calls.part(dst, rows=(0, src.type.rows))
            fields: Fields = dict(pattern=op.pattern, count=src.type.cols, rows=src.type.rows)
            calls.emit(asc.GatherMask(rows, src, **fields))


@LOWERINGS
def bilinear_interpolation(op: tile.BilinearInterpolation, calls: Calls) -> None:
    sources = [calls.flat(calls.source(name)) for name in ("src", "offsets", "weights")]
    fields = {name: getattr(op, name) for name in op.attribute_fields}
    with calls.result() as dst:
        if dst is not op.dst and op.keeps_dst:
            calls.pack(dst, op.dst)
        tmp = calls.pieces.get("tmp")
        calls.emit(asc.BilinearInterpolation(calls.flat(dst), *sources, tmp, **fields))
