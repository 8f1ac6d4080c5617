"""Sorts and gathers."""

from __future__ import annotations

import math
from typing import Any

from tilec.arch import MASK_PATTERNS
from tilec.dialects import tile
from tilec.dialects.pto import tiles as pto
from tilec.dialects.workspace.pto import Merge, gathered_shape, indices_of, merge_rounds
from tilec.ir import Value
from tilec.ir.types import f32, i32, ui8, ui32
from tilec.passes.tile_to_pto.elementwise import count_up
from tilec.passes.tile_to_pto.emitter import Call, Emitter, lowers
from tilec.passes.tile_to_pto.patches import Patch

#: An index goes through the sort as 2 ** 23 + i. The chip keeps its bits and one release of the CPU
#: simulator converts it to f32, but either way the low 23 bits are i.
_INDEX_BITS = 23
_ODD_BITS = 0xAAAA


@lowers
def sort(op: tile.SortValues, emit: Emitter, call: Call) -> None:
    records, spare = call.workspace["records"], call.workspace["spare"]
    count = records.cols // 2
    values, indices = spare.span(0, count), spare.span(count, count).viewed(ui32)
    source = emit.patch(op.src).span(0, op.sorted)
    if op.sorted < count:
        emit.fill(values.span(count - tile.SORT_GROUP, tile.SORT_GROUP), -math.inf)
    if op.element is not f32:
        emit.convert(values.span(0, op.sorted), source)
    elif op.sorted < count:
        emit.copy(values.span(0, op.sorted), source)
    else:
        values = source
    count_up(emit, indices, emit.scalar(1 << _INDEX_BITS, i32))
    emit.call(pto.TSort32, values, indices, dst=records)
    for merges in merge_rounds(count):
        for merge in merges:
            _merge(emit, merge, spare, records, call.workspace.get("merged"))
        records, spare = spare, records
    _write_pairs(emit, call, records.span(0, op.written), spare.span(0, op.written))


def _merge(emit: Emitter, merge: Merge, dst: Patch, src: Patch, tmp: Patch | None) -> None:
    """A record is two elements."""
    dst, src = (patch.span(2 * merge.start, 2 * merge.records) for patch in (dst, src))
    length = 2 * merge.lists[0]
    if merge.is_even:
        emit.call(pto.TMrgSort, [src.tile()], block_len=emit.scalar(length, i32), dst=dst)
    elif len(merge.lists) == 1:
        emit.copy(dst, src)
    else:
        assert tmp is not None
        lists = [src.span(number * length, 2 * each) for number, each in enumerate(merge.lists)]
        _merge_lists(emit, dst, lists, tmp.span(0, dst.cols))


def _merge_lists(emit: Emitter, dst: Patch, lists: list[Patch], tmp: Patch) -> None:
    sources = [each.tile() for each in lists]
    emit.call(pto.TMrgSort, sources, dst=dst, tmp=tmp, counts=pto.merge_counts(emit.builder))


def _write_pairs(emit: Emitter, call: Call, records: Patch, spare: Patch) -> None:
    """Turns every element into an index as a float, and keeps that at the odd positions."""
    unused_bits = 32 - _INDEX_BITS
    emit.map(pto.TShlS, spare.viewed(i32), records.viewed(i32), unused_bits)
    emit.convert(spare, spare.viewed(i32))
    emit.map(pto.TMulS, spare, spare, 2.0**-unused_bits)
    odd, dst = call.workspace["odd"], call.dst.span(0, records.cols)
    emit.fill(odd, _ODD_BITS)
    pairs = dst if dst.element is f32 else spare
    emit.call(pto.TSel, odd.viewed(ui8), spare, records, tmp=call.workspace.get("tmp"), dst=pairs)
    if pairs is not dst:
        emit.convert(dst, pairs)


@lowers
def merge_sort(op: tile.MergeSort, emit: Emitter, call: Call) -> None:
    lists = [emit.patch(source) for source in op.sources]
    _merge_lists(emit, call.dst.span(0, op.written), lists, call.workspace["tmp"])


@lowers
def gather(op: tile.Gather | tile.GatherMask, emit: Emitter, call: Call) -> None:
    source, given = emit.patch(op.src), indices_of(op)
    if given is None:
        assert isinstance(op, tile.GatherMask) and op.pattern
        _gather_pattern(emit, call.dst, source, op.pattern, op.written)
        return
    shape = gathered_shape(op)
    indices = emit.patch(given).viewed(i32)
    if staged := call.workspace.get("indices"):
        if staged.cols > shape[1]:
            emit.fill(staged, 0)
        _stage_indices(op, emit, staged.span(0, shape[1]), indices)
        if rows := call.workspace.get("rows"):
            _skip_padding(emit, staged, rows, source)
    dst = _first(call.dst, shape).widened()
    tmp = call.workspace.get("tmp")
    emit.call(pto.TGather, source, dst=dst, indices=staged or _first(indices, shape), tmp=tmp)


def _first(patch: Patch, shape: tuple[int, int]) -> Patch:
    """Its first elements, in a shape that they have in memory."""
    return (patch if patch.cols == shape[1] else patch.flat()).part(0, 0, *shape)


def _stage_indices(
    op: tile.Gather | tile.GatherMask, emit: Emitter, staged: Patch, given: Patch
) -> None:
    if isinstance(op, tile.GatherMask) or not (given.is_dense or given.cols == staged.cols):
        emit.copy_in_order(staged, given, op.written)
        given = staged
    if isinstance(op, tile.Gather):
        given = _first(given, (staged.rows, staged.cols))
        base: Value[Any] | int | None = tile.known(op.base)
        if base is None and isinstance(op.base, Value):
            base = emit.as_integer(op.base, i32)
        if base:
            emit.map(pto.TAddS, staged, given, base)
        emit.map(pto.TShrS, staged, staged if base else given, op.element.size.bit_length() - 1)


def _skip_padding(emit: Emitter, indices: Patch, rows: Patch, source: Patch) -> None:
    """Adds the gap between two rows of the source, times the row floor((index + 1/2) / cols)."""
    floats = rows.viewed(f32)
    emit.convert(floats, indices)
    emit.map(pto.TAddS, floats, floats, 0.5)
    emit.map(pto.TMulS, floats, floats, 1 / source.cols)
    emit.convert(rows, floats, "floor")
    emit.map(pto.TMulS, rows, rows, source.stride - source.cols)
    emit.map(pto.TAdd, indices, indices, rows)


def _gather_pattern(emit: Emitter, dst: Patch, src: Patch, pattern: str, count: int) -> None:
    """TGATHER takes the whole blocks of the result, and the scalar unit what is left."""
    first, step = MASK_PATTERNS[pattern]

    def gather_rows(dst: Patch, src: Patch, count: int) -> None:
        """Each row of `dst` gets `count` elements from that row of `src`."""
        blocks = min(count, src.cols // step) // dst.lanes * dst.lanes
        if dst.rows > 1 and (blocks, dst.stride) != (count, count):
            for row in emit.each(0, dst.rows, "row"):
                gather_rows(dst.line(row), src.line(row), count)
            return
        if blocks:
            emit.call(
                pto.TGather, src.span(0, blocks * step), dst=dst.span(0, blocks), pattern=pattern
            )
        pick(dst, src, range(blocks, count))

    def pick(dst: Patch, src: Patch, numbers: range) -> None:
        if numbers:
            emit.pick(dst, src, numbers, lambda number: emit.add(emit.mul(number, step), first))

    if step == 1:
        emit.copy_in_order(dst, src, count)
    elif src.is_dense and dst.is_dense:
        gather_rows(dst.flat(), src.flat(), count)
    elif src.cols == dst.cols * step:
        gather_rows(dst.part(0, 0, src.rows, dst.cols), src, dst.cols)
    else:
        pick(dst, src, range(count))
