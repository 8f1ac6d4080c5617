"""Sorts, gathers and the transpose."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tilec.arch import A2A3, MASK_PATTERNS, align_up
from tilec.dialects import tile
from tilec.dialects.pto import tiles as pto
from tilec.dialects.workspace.overlap import clashes
from tilec.ir import Value
from tilec.ir.types import f16, f32, i16, i32, ui8, ui16, ui32
from tilec.passes.tile_to_pto.builder import PtoBuilder, is_ragged, lowers
from tilec.passes.tile_to_pto.elementwise import choose, count_up
from tilec.passes.tile_to_pto.subtiles import Subtile

#: An index goes through the sort as 2 ** 23 + i. The chip keeps its bits and one release of the CPU
#: simulator converts it to f32, but either way the low 23 bits are i.
_INDEX_BITS = 23
_ODD_BITS = 0xAAAA
#: The rows that TTRANS takes at a time.
_SQUARE = 16
#: The most records in one list of a merge.
_LONGEST_LIST = 4095


class Merge(NamedTuple):
    """Makes one sorted list of each `len(lists)` that follow each other. It counts records."""

    start: int
    lists: Sequence[int]
    times: int = 1

    @property
    def records(self) -> int:
        return sum(self.lists) * self.times

    @property
    def is_even(self) -> bool:
        """Whether it is of four equal lists, which the library merges without a `tmp`."""
        return list(self.lists) == [self.lists[0]] * 4


def merge_rounds(count: int) -> Iterator[list[Merge]]:
    """The rounds that make one list of `count` records, which are sorted in groups of 32."""
    run = tile.SORT_GROUP
    while run < count:
        times, rest = divmod(count, 4 * run)
        merges = [Merge(0, [run] * 4, times)] if times else []
        if rest == 2 * run and run > tile.SORT_GROUP:
            # The halves of a sorted list are sorted lists too.
            merges.append(Merge(count - rest, [run // 2] * 4))
        elif rest:
            merges.append(Merge(count - rest, [min(run, rest - at) for at in range(0, rest, run)]))
        yield merges
        run *= 4


@lowers
def sort(op: tile.SortValues, emit: PtoBuilder) -> None:
    """The records go back and forth between the pieces `records` and `spare`."""
    emit.require(op.element, (f16, f32))
    count = align_up(op.sorted, tile.SORT_GROUP)
    rounds = list(merge_rounds(count))
    every = [merge for merges in rounds for merge in merges]
    if any(merge.lists[0] > _LONGEST_LIST for merge in every):
        raise emit.unsupported(op, f"it sorts at most 8192 elements there, not {op.sorted}")
    records, spare = (emit.piece(name, f32, 2 * count) for name in ("records", "spare"))
    uneven = [merge.records for merge in every if len(merge.lists) > 1 and not merge.is_even]
    merged = emit.piece("merged", f32, 2 * max(uneven)) if uneven else None
    values, indices = spare.span(0, count), spare.span(count, count).viewed(ui32)
    source = emit.subtile(op.src).span(0, op.sorted)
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
    for merges in rounds:
        for merge in merges:
            _merge(emit, merge, spare, records, merged)
        records, spare = spare, records
    _write_pairs(emit, emit.subtile(op.dst), records.span(0, op.written), spare.span(0, op.written))


def _merge(emit: PtoBuilder, merge: Merge, dst: Subtile, src: Subtile, tmp: Subtile | None) -> None:
    """Emits one merge of sorted lists. Each record takes two elements."""
    dst, src = (subtile.span(2 * merge.start, 2 * merge.records) for subtile in (dst, src))
    length = 2 * merge.lists[0]
    if merge.is_even:
        emit.call(pto.TMrgSort, [src.tile()], block_len=emit.scalar(length, i32), dst=dst)
    elif len(merge.lists) == 1:
        emit.copy(dst, src)
    else:
        assert tmp is not None
        lists = [src.span(number * length, 2 * each) for number, each in enumerate(merge.lists)]
        _merge_lists(emit, dst, lists, tmp.span(0, dst.cols))


def _merge_lists(emit: PtoBuilder, dst: Subtile, lists: list[Subtile], tmp: Subtile) -> None:
    sources = [each.tile() for each in lists]
    emit.call(pto.TMrgSort, sources, dst=dst, tmp=tmp, counts=pto.merge_counts(emit.builder))


def _write_pairs(emit: PtoBuilder, dst: Subtile, records: Subtile, spare: Subtile) -> None:
    """Turns every element into an index as a float, and keeps that at the odd positions."""
    unused_bits = 32 - _INDEX_BITS
    emit.map(pto.TShlS, spare.viewed(i32), records.viewed(i32), unused_bits)
    emit.convert(spare, spare.viewed(i32))
    emit.map(pto.TMulS, spare, spare, 2.0**-unused_bits)
    odd, dst = emit.piece("odd", i16, -(-records.cols // 16)), dst.span(0, records.cols)
    emit.fill(odd, _ODD_BITS)
    pairs = dst if dst.element is f32 else spare
    choose(emit, pairs, odd.viewed(ui8), spare, records)
    if pairs is not dst:
        emit.convert(dst, pairs)


@lowers
def merge_sort(op: tile.MergeSort, emit: PtoBuilder) -> None:
    emit.require(op.element, (f32,))
    for source in op.sources:
        if source.type.count > 2 * _LONGEST_LIST:
            raise emit.unsupported(
                op, f"a list has at most {_LONGEST_LIST} pairs there, but {source} is {source.type}"
            )
    tmp = emit.piece("tmp", f32, sum(source.type.nbytes for source in op.sources) // f32.size)
    dst = emit.result(op, clashes(op) or is_ragged(op)).span(0, op.written)
    _merge_lists(emit, dst, [emit.subtile(source) for source in op.sources], tmp)


@lowers
def transpose(op: tile.Transpose, emit: PtoBuilder) -> None:
    """TTRANS is a scalar loop unless the source has whole squares of 16 rows, so one that has not is
    first copied to a taller piece."""
    emit.require(op.element, (f16, f32, i16, ui16, i32, ui32))
    source = emit.subtile(op.src)
    height, width = align_up(source.rows, _SQUARE), source.width
    is_whole = (height, width) == (source.rows, source.cols)
    if not (is_whole and source.is_packed):
        given, source = source, emit.piece("src", op.element, height, width)
        emit.copy(source.part(0, 0, given.rows, given.cols), given)
    tmp = emit.piece("tmp", op.element, width, height)
    is_direct = is_whole and tile.geometry(op.dst).is_whole and not clashes(op)
    dst = emit.result(op, not is_direct, (width, height), op.dst.type.cols)
    emit.call(pto.TTrans, source, tmp=tmp, dst=dst)


def indices_of(op: tile.Gather | tile.GatherMask) -> Value[tile.BufType] | None:
    return op.offsets if isinstance(op, tile.Gather) else op.indices


def gathered_shape(op: tile.Gather | tile.GatherMask) -> tuple[int, int]:
    """The rows and columns that a gather by index works on."""
    indices, result = indices_of(op), op.dst.type
    assert indices is not None
    if indices.type.cols == result.cols:
        return op.written // result.cols, result.cols
    return 1, op.written


@lowers
def gather(op: tile.Gather | tile.GatherMask, emit: PtoBuilder) -> None:
    """TGATHER writes whole blocks, and takes element indices that count the source's padding. The
    piece `indices` holds those, unless the op's own will do."""
    emit.require(op.element, (f16, f32, i16, ui16, i32, ui32))
    source, given = emit.subtile(op.src), indices_of(op)
    if given is None:
        assert isinstance(op, tile.GatherMask) and op.pattern
        _gather_pattern(emit, emit.result(op, clashes(op)), source, op.pattern, op.written)
        return
    rows, cols = shape = gathered_shape(op)
    width = align_up(cols, source.lanes)

    def fits(buffer: Value[tile.BufType]) -> bool:
        layout = tile.geometry(buffer)
        return layout.is_dense if rows == 1 else layout.is_whole

    indices = emit.subtile(given).viewed(i32)
    if source.is_dense and isinstance(op, tile.GatherMask) and fits(given) and width == cols:
        indices = _first(indices, shape)
    else:
        staged = emit.piece("indices", i32, rows, width)
        if width > cols:
            emit.fill(staged, 0)
        _stage_indices(op, emit, staged.span(0, cols), indices)
        if not source.is_dense:
            _skip_padding(emit, staged, emit.piece("rows", i32, rows, width), source)
        indices = staged
    has_tmp = emit.arch is A2A3 and op.element.size == 2
    tmp = emit.piece("tmp", i32, rows, width) if has_tmp else None
    dst = emit.result(op, not fits(op.dst) or is_ragged(op) or clashes(op), shape)
    emit.call(pto.TGather, source, dst=_first(dst, shape).widened(), indices=indices, tmp=tmp)


def _first(subtile: Subtile, shape: tuple[int, int]) -> Subtile:
    """The first elements of a subtile, as a part of this shape."""
    return (subtile if subtile.cols == shape[1] else subtile.flat()).part(0, 0, *shape)


def _stage_indices(
    op: tile.Gather | tile.GatherMask, emit: PtoBuilder, staged: Subtile, given: Subtile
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


def _skip_padding(emit: PtoBuilder, indices: Subtile, rows: Subtile, source: Subtile) -> None:
    """Turns indices that count a source's elements into ones that count its padding too.

    Each gets the gap between two rows added, times its row, which is floor((index + 1/2) / cols).
    """
    floats = rows.viewed(f32)
    emit.convert(floats, indices)
    emit.map(pto.TAddS, floats, floats, 0.5)
    emit.map(pto.TMulS, floats, floats, 1 / source.cols)
    emit.convert(rows, floats, "floor")
    emit.map(pto.TMulS, rows, rows, source.stride - source.cols)
    emit.map(pto.TAdd, indices, indices, rows)


def _gather_pattern(emit: PtoBuilder, dst: Subtile, src: Subtile, pattern: str, count: int) -> None:
    """Gathers by a pattern: TGATHER writes the result's whole blocks, and the scalar unit the rest."""
    first, step = MASK_PATTERNS[pattern]

    def gather_rows(dst: Subtile, src: Subtile, count: int) -> None:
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

    def pick(dst: Subtile, src: Subtile, numbers: range) -> None:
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
