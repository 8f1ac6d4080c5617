"""Sorts, gathers and the transpose."""

from __future__ import annotations

import math

from tilec.arch import A5, BLOCK_BYTES, MASK_PATTERNS, align_up
from tilec.dialects import asc, tile
from tilec.dialects.tile import SORT_GROUP, geometry
from tilec.dialects.workspace.overlap import clashes
from tilec.ir.types import f32, i32, signless, ui8
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, Fields, chunks
from tilec.passes.tile_to_ascendc.masks import compare_into

#: The elements of f32 that make a record.
_PAIR = asc.RECORD_BYTES // f32.size
_WAYS = 4
#: The longest sort whose last merge still has lists that `MrgSort` takes.
_MAX_SORTED = 13824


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
    indices and the padded values wait in the list that the first step does not write. `dst` is one
    of the two lists where it can be."""
    calls.require(asc.FLOATS)
    if op.sorted > _MAX_SORTED:
        raise calls.unsupported(op, f"it sorts at most {_MAX_SORTED} elements")
    count = align_up(op.sorted, SORT_GROUP)
    nbytes, rounds = count * asc.RECORD_BYTES, _merge_rounds(count)
    is_direct = op.element is f32 and op.written * f32.size == nbytes and not clashes(op)
    tmp = calls.piece("tmp", op.element, (1 if is_direct else 2) * nbytes // op.element.size)
    other = calls.view(tmp, f32, _PAIR * count)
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
    calls.require(asc.MrgSort.dtypes)
    lengths = [source.type.count // _PAIR for source in op.sources]
    if max(lengths) > asc.MAX_LIST:
        raise calls.unsupported(op, f"a list has at most {asc.MAX_LIST} pairs")
    with calls.dense_result(clashes(op), op.written) as dst:
        calls.emit(asc.MrgSort(calls.flat(dst, op.written), *op.sources, lengths=lengths))


def _gather(op: tile.Gather | tile.GatherMask, calls: Calls, name: str, base: tile.Index) -> None:
    """Gathers by the operand `name`: row by row if that has the columns of `dst`, and else as one
    run. The call takes byte offsets, so indices are first scaled."""
    calls.require(asc.WORDS)
    src, given = calls.flat(calls.packed("src")), getattr(op, name)
    is_by_row = given.type.cols == op.dst.type.cols
    offsets = given if is_by_row else calls.packed(name)
    limit = asc.Gather.offset_limit(op.element, calls.arch)
    is_far = src.type.row_bytes > limit
    # On a5 an offset cannot be negative, even where its sum with the base is not.
    may_go_back = calls.arch is A5 and signless(given.type.element) is i32
    adds_base = tile.known(base) != 0 and (is_far or may_go_back)
    staged = clashes(op)
    with calls.result(staged) if is_by_row else calls.dense_result(staged, op.written) as dst:
        if isinstance(op, tile.GatherMask) or adds_base:
            numbers = offsets
            if offsets is given:
                shape = given.type.shape if is_by_row else (op.written,)
                offsets = calls.piece("spare", given.type.element, *shape)
                numbers = given if shape == given.type.shape else calls.flat(given, op.written)
            if adds_base:
                calls.lanewise(asc.Adds, offsets, numbers, calls.as_i32(base), viewed_as=i32)
                base = 0
            else:
                size = calls.constant(op.element.size, i32)
                calls.lanewise(asc.Muls, offsets, numbers, size, viewed_as=i32)
        if offsets.type.cols != dst.type.cols:
            dst, offsets = calls.flat(dst, op.written), calls.flat(offsets, op.written)
        for dst_part, offsets_part in calls.prefix(op.written, dst, offsets):
            if is_far:
                _gather_far(calls, dst_part, src, offsets_part, limit)
            else:
                calls.gather(dst_part, src, offsets_part, base)


def _gather_far(calls: Calls, dst: Buffer, src: Buffer, offsets: Buffer, limit: int) -> None:
    """Gathers from the first `limit` bytes of a source and from the rest, and selects."""
    size, rows, cols = dst.type.element.size, dst.type.rows, dst.type.cols
    near, far = (calls.part(src, cols=part) for part in chunks(src.type.cols, limit // size))
    moved, others = calls.like("moved", offsets, i32), calls.like("far", dst)
    is_near = calls.piece("near", ui8, rows, -(-cols // 8))
    calls.lanewise(asc.Mins, moved, offsets, calls.constant(limit - size, i32), viewed_as=i32)
    calls.gather(dst, near, moved, 0)
    calls.lanewise(asc.Adds, moved, offsets, calls.constant(-limit, i32), viewed_as=i32)
    compare_into(calls, is_near, moved, calls.constant(0, i32), "lt")
    calls.lanewise(asc.Maxs, moved, moved, calls.constant(0, i32))
    calls.gather(others, far, moved, 0)
    calls.lanewise(asc.Select, dst, is_near, dst, others)


@LOWERINGS
def transpose(op: tile.Transpose, calls: Calls) -> None:
    """Each row of the result gathers a column of the source."""
    calls.require(asc.WORDS)
    place, size = geometry(op.src), op.element.size
    if place.reach > asc.Gather.offset_limit(op.element, calls.arch):
        raise calls.unsupported(op, f"it cannot gather from all of {op.src.type}")
    offsets = calls.piece("offsets", i32, place.type.rows)
    first, step = calls.constant(0, i32), calls.constant(place.pitch, i32)
    calls.emit(asc.ArithProgression(offsets, first, step, count=place.type.rows))
    with calls.result(clashes(op)) as dst:
        calls.gather(dst, calls.view(op.src, op.element, place.reach // size), offsets, 0, size)


@LOWERINGS
def gather(op: tile.Gather, calls: Calls) -> None:
    _gather(op, calls, "offsets", op.base)


@LOWERINGS
def gather_mask(op: tile.GatherMask, calls: Calls) -> None:
    if op.pattern is None:
        _gather(op, calls, "indices", 0)
        return
    calls.require(asc.WORDS)
    source, result, (_, step) = op.src.type, geometry(op.dst), MASK_PATTERNS[op.pattern]
    if source.cols == step * result.type.cols and result.owns_padding and not clashes(op):
        if result.is_dense:
            calls.pack(calls.flat(op.dst, op.written), op.src, op.pattern)
        else:
            fields: Fields = dict(pattern=op.pattern, count=source.cols, rows=source.rows)
            calls.emit(asc.GatherMask(calls.part(op.dst, rows=(0, source.rows)), op.src, **fields))
        return
    src = calls.packed("src") if source.cols % step else op.src
    # The call overwrites the rest of the last block that it writes.
    ends_a_block = op.written * op.element.size % BLOCK_BYTES == 0
    may_spill = not (ends_a_block or (result.owns_padding and not op.keeps_dst))
    with calls.dense_result(clashes(op) or may_spill, op.written) as dst:
        calls.pack(calls.flat(dst, op.written), src, op.pattern)


@LOWERINGS
def bilinear_interpolation(op: tile.BilinearInterpolation, calls: Calls) -> None:
    calls.require(asc.BilinearInterpolation.dtypes)
    if limit := asc.interpolation_limit(op, calls.arch):
        raise calls.unsupported(op, limit)
    tmp = calls.tmp(asc.interpolation_need(op, calls.arch))
    sources = [calls.flat(calls.packed(name)) for name in ("src", "offsets", "weights")]
    fields = {name: getattr(op, name) for name in op.attribute_fields}
    with calls.dense_result(clashes(op), op.dst.type.count) as dst:
        if dst is not op.dst and op.keeps_dst:
            calls.pack(dst, op.dst)
        calls.emit(asc.BilinearInterpolation(calls.flat(dst), *sources, tmp, **fields))
