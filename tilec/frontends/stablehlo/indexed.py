"""The ops that read or write windows whose starts are data.

StableHLO describes them with six lists of axes. Here each axis of the operand gets one `Span`
instead. The axes that data indexes are merged into one, since the array ops index along one axis.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tilec.dialects import array
from tilec.dialects.array.builder import Array, Extent, static
from tilec.frontends.stablehlo import ops
from tilec.frontends.stablehlo.importer import (
    Importer,
    checked_axes,
    fits,
    require_each_axis,
    rule,
    spell,
)
from tilec.frontends.stablehlo.moves import part
from tilec.frontends.stablehlo.reductions import known_reduction
from tilec.ir import Op
from tilec.ir.types import IntegerLike, i1, i32, i64


class Span(NamedTuple):
    """What the windows cover of one axis of the operand."""

    size: Extent
    #: The axis of the gathered result, or of the updates, that runs along it, if one does.
    along: int | None
    #: Where each window starts, in the shape of that result, or as a scalar. None stands for 0.
    start: Array | None = None


def _index(op: Op, number: Array) -> Array:
    """An index in a signed type that any extent fits."""
    if not isinstance(number.element, IntegerLike) or number.element is i1:
        raise op.error(f"needs integers as indices, not {spell(number)}")
    if number.element.width < 32:
        return number.to(i32)
    return number.min(2**31 - 1).to(i32) if number.is_unsigned else number


def _last_start(x: Array, axis: int, span: Span, like: Array) -> Array:
    return x.builder.scalar(x.shape[axis] - span.size).to(like.element)


def _clamped(x: Array, axis: int, span: Span, start: Array) -> Array:
    return start.min(_last_start(x, axis, span, start)).max(0)


def _require_inside(op: Op, x: Array, sizes: Sequence[Extent]) -> None:
    require_each_axis(op, x.rank, sizes)
    for size, extent in zip(static(sizes), static(x.shape), strict=True):
        if size is not None and not 0 <= size <= (size if extent is None else extent):
            raise op.error(f"has a window of {size} elements, which does not fit in {spell(x)}")


def _spans(
    op: Op,
    importer: Importer,
    indices: Array,
    sizes: Sequence[Extent],
    numbers: Sequence[Sequence[int]],
) -> tuple[list[Span], list[Extent]]:
    """Reads the dimension numbers of a gather or a scatter, in their order in the attribute. It
    gives the spans, and the shape of the result or the updates. `sizes` are those of a window."""
    windows, collapsed, batched, batched_indices, mapped, vector = numbers
    (vector_axis,) = checked_axes(op, vector[:1] or [0], indices.rank + 1)
    if vector_axis == indices.rank:
        indices = indices.unsqueeze(vector_axis)
    outer = [axis for axis in range(indices.rank) if axis != vector_axis]
    rank, absent = len(outer) + len(windows), checked_axes(op, [*collapsed, *batched], len(sizes))
    checked_axes(op, [*mapped, *batched], len(sizes))
    checked_axes(op, [*batched_indices, vector_axis], indices.rank)
    kept = [axis for axis in range(len(sizes)) if axis not in absent]
    lengths = len(kept), len(batched), len(mapped)
    if lengths != (len(windows), len(batched_indices), indices.shape[vector_axis]) or any(
        sizes[axis] != 1 for axis in collapsed
    ):
        raise op.error("has dimension numbers that do not fit its operands")
    along = dict(zip(kept, checked_axes(op, windows, rank), strict=True))
    others = [axis for axis in range(rank) if axis not in windows]
    extents = {to: sizes[axis] for axis, to in along.items()}
    extents |= {to: indices.shape[axis] for axis, to in zip(outer, others, strict=True)}
    shape = [extents[axis] for axis in range(rank)]
    spans = [Span(size, along.get(axis)) for axis, size in enumerate(sizes)]
    for axis, partner in zip(batched, batched_indices, strict=True):
        spans[axis] = Span(indices.shape[partner], others[outer.index(partner)])
    for number, axis in enumerate(mapped):
        start = part(importer, indices, vector_axis, number, 1).squeeze(vector_axis)
        spans[axis] = spans[axis]._replace(start=_index(op, start.expand(shape, others)))
    return spans, shape


def _positions(
    x: Array, spans: Sequence[Span], axes: Sequence[int], shape: Sequence[Extent]
) -> Array:
    """For each element of the windows, its place among those `axes` of x, counted row by row."""
    builder, total = x.builder, None
    starts = [span.start for span in spans if span.start is not None]
    is_large = math.prod(static(x.shape)[axis] or 1 for axis in axes) >= 2**31
    type = i64 if is_large or any(each.element is i64 for each in starts) else i32
    for axis in axes:
        span = spans[axis]
        at = (
            builder.constant(0, type)
            if span.start is None
            else _clamped(x, axis, span, span.start).to(type)
        )
        if span.along is not None and span.size != 1:
            at = at + builder.iota(shape, span.along, type)
        total = at if total is None else total * builder.scalar(x.shape[axis]).to(type) + at
    assert total is not None
    return total.expand(shape)


def _merged(
    importer: Importer, x: Array, passing: Sequence[int], place: int
) -> tuple[Array, list[int]]:
    """x with the `passing` axes in that order, and all the others as one, which is axis `place`.
    It also gives the order of the axes before they were merged."""
    others = [axis for axis in range(x.rank) if axis not in passing]
    order = [*passing[:place], *others, *passing[place:]]
    shape = [x.shape[axis] for axis in passing]
    shape.insert(place, importer.builder.extent(math.prod(x.shape[axis] for axis in others)))
    return x.permute(order).reshape(shape), order


def _read(
    op: Op, importer: Importer, x: Array, spans: list[Span], shape: Sequence[Extent]
) -> Array:
    builder, indexed = importer.builder, []
    if 0 in shape:
        return builder.full(shape, 0, x.element)
    if 0 in x.shape:
        raise op.error(f"picks from {spell(x)}, which is empty")
    for axis, span in enumerate(spans):
        if span.start is None or span.size == x.shape[axis]:
            x = part(importer, x, axis, 0, span.size)
        elif builder.is_known(span.start):
            x = part(
                importer, x, axis, builder.extent(_clamped(x, axis, span, span.start)), span.size
            )
        else:
            indexed.append(axis)
    places = {
        axis: s.along for axis, s in enumerate(spans) if axis not in indexed and s.along is not None
    }
    if not indexed:
        return x.reshape([x.shape[axis] for axis in places]).expand(shape, list(places.values()))
    positions, axes = _positions(x, spans, indexed, shape), list(places.values())
    free = [axis for axis in range(len(shape)) if axis not in axes]
    place = sum(axis < indexed[0] for axis in places)
    source, _ = _merged(importer, x, list(places), place)
    if not set(positions.axes) & set(axes):
        taken = source.take(place, positions.squeeze(*axes))
        return taken.expand(shape, [*axes[:place], *free, *axes[place:]])
    # The indices differ from batch to batch. An added axis of 1 is free if no other is.
    along, positions = next(iter(free), len(shape)), positions.unsqueeze(len(shape))
    spread = [source.shape[place] if n == along else each for n, each in enumerate(positions.shape)]
    source = source.expand(spread, [*axes[:place], along, *axes[place:]])
    return source.gather(along, positions).squeeze(len(shape))


@rule
def gather(op: ops.Gathering, importer: Importer, x: Array, indices: Array, *given: Array) -> Array:
    sizes = op.slice_sizes if isinstance(op, ops.Gather) else importer.extents(op, given[0], x.rank)
    _require_inside(op, x, sizes)
    spans, shape = _spans(op, importer, indices, sizes, list(op.dimension_numbers.values()))
    _require_inside(op, x, [each.size for each in spans])
    return _read(op, importer, x, spans, shape)


def _one_window(op: Op, x: Array, sizes: Sequence[Extent], starts: Sequence[Array]) -> list[Span]:
    _require_inside(op, x, sizes)
    if len(starts) != x.rank or any(each.rank for each in starts):
        raise op.error(f"needs a start of rank 0 for each axis of {spell(x)}")
    return [Span(sizes[axis], axis, _index(op, start)) for axis, start in enumerate(starts)]


@rule
def dynamic_slice(op: ops.DynamicSlice, importer: Importer, x: Array, *starts: Array) -> Array:
    return _read(op, importer, x, _one_window(op, x, op.slice_sizes, starts), op.slice_sizes)


def _placed(
    importer: Importer, x: Array, spans: Sequence[Span], window: Array
) -> tuple[Array, Array]:
    """One window at its place in the shape of x, and which elements it covers."""
    builder = importer.builder
    is_covered = builder.constant(0 not in window.shape, i1)
    if 0 in window.shape:
        return x, is_covered
    for axis, span in enumerate(spans):
        if span.size == x.shape[axis]:
            continue
        start = builder.constant(0, i32) if span.start is None else span.start
        start = _clamped(x, axis, span, start.reshape([]))
        offsets = builder.iota(x.shape, axis, start.element) - start
        size = builder.scalar(span.size).to(start.element)
        inside = offsets.eq(0) if span.size == 1 else (offsets >= 0) & (offsets < size)
        is_covered = inside if is_covered.number else is_covered & inside
        shape = [*window.shape[:axis], x.shape[axis], *window.shape[axis + 1 :]]
        if axis not in window.axes:
            window = window.slice(axis, 0, 1).expand(shape)
        elif builder.is_known(start):
            low = builder.extent(start)
            window = window.pad(axis, low, builder.extent(x.shape[axis] - span.size - low), 0)
        else:
            at = builder.iota([x.shape[axis]], 0, start.element) - start
            window = window.take(axis, at.min(size - 1).max(0))
    return window, is_covered


@rule
def dynamic_update_slice(
    op: ops.DynamicUpdateSlice, importer: Importer, x: Array, update: Array, *starts: Array
) -> Array:
    if update.element is not x.element:
        raise op.error(f"cannot put {spell(update)} into {spell(x)}")
    window, is_covered = _placed(importer, x, _one_window(op, x, update.shape, starts), update)
    return window if is_covered.number else is_covered.where(window, x)


@rule
def scatter(op: ops.Scatter, importer: Importer, *operands: Array) -> Array:
    if len(operands) != 3:
        raise op.error("needs one input, its indices and one tensor of updates")
    (x, indices, updates), builder = operands, importer.builder
    numbers = list(op.scatter_dimension_numbers.values())
    absent = checked_axes(op, [*numbers[1], *numbers[2]], x.rank)
    widths = [updates.shape[axis] for axis in checked_axes(op, numbers[0], updates.rank)]
    require_each_axis(op, x.rank, [*absent, *widths])
    sizes = [1 if axis in absent else widths.pop(0) for axis in range(x.rank)]
    spans, shape = _spans(op, importer, indices, sizes, numbers)
    if updates.element is not x.element or not fits(shape, static(updates.shape)):
        raise op.error(f"cannot put {spell(updates)} into {spell(x)} with these indices")
    if 0 in (*x.shape, *shape):
        return x
    _require_inside(op, x, [each.size for each in spans])
    is_inside = builder.constant(1, i1)
    for axis, span in enumerate(spans):
        if span.start is not None:
            fit = (span.start >= 0) & (span.start <= _last_start(x, axis, span, span.start))
            is_inside = fit if is_inside.number else is_inside & fit
    if all(extent == 1 for axis, extent in enumerate(shape) if axis not in numbers[0]):
        window, is_covered = _placed(importer, x, spans, updates.reshape(sizes))
        is_covered = is_covered & is_inside.reshape([])
        return is_covered.where(importer.combine(op, op.body, [x], [window])[0], x)
    places = {
        axis: span.along
        for axis, span in enumerate(spans)
        if span.along is not None
        and span.start is None
        and (axis in absent or span.size == x.shape[axis])
    }
    indexed = [axis for axis in range(x.rank) if axis not in places]
    positions = _positions(x, spans, indexed, shape) if indexed else builder.full(shape, 0, i32)
    place = sum(axis < min(indexed, default=0) for axis in places)
    target, order = _merged(importer, x, list(places), place)
    merged = (
        _merged(importer, each.expand(shape), list(places.values()), place)[0]
        for each in (positions, is_inside, updates)
    )
    result = _combined(op, importer, target, place, *merged)
    return result.reshape([x.shape[axis] for axis in order]).permute(
        [order.index(n) for n in range(x.rank)]
    )


def _combined(
    op: ops.Scatter,
    importer: Importer,
    x: Array,
    axis: int,
    positions: Array,
    is_inside: Array,
    updates: Array,
) -> Array:
    """Scatters along one axis. The array level can only add, so the other bodies first find out
    which updates belong to each element."""
    builder, kind, end = importer.builder, known_reduction(op.body), op.body.last
    is_typed = [each.type.element for each in op.body.args] == [x.element] * 2
    if kind is array.Sum and is_typed:
        return x.scatter_add(axis, positions, is_inside.where(updates, 0))
    numbers = is_inside.where(builder.iota(updates.shape, axis, i32) + 1, 0)
    if op.unique_indices:
        chosen = builder.full(x.shape, 0, i32).scatter_add(axis, positions, numbers)
    else:
        # Each update is compared with each place, along a new axis.
        places = builder.iota(
            [*x.shape[: axis + 1], 1, *x.shape[axis + 1 :]], axis, positions.element
        )
        is_match = positions.unsqueeze(axis).eq(places)
        if kind is not None and is_typed:
            identity = kind.combiner.identity_for(x.element)
            own = is_match.where(is_inside.where(updates, identity).unsqueeze(axis), identity)
            return importer.combine(op, op.body, [x], [own.reduce(kind, [axis + 1])])[0]
        if end is None or list(end.operands) != op.body.args[1:]:
            raise op.error(
                "needs unique indices, or a body that sets, adds, multiplies or takes a max or min"
            )
        chosen = is_match.where(numbers.unsqueeze(axis), 0).reduce(array.Max, [axis + 1])
    picked = updates.gather(axis, (chosen - 1).max(0).expand(x.shape))
    return (chosen > 0).where(importer.combine(op, op.body, [x], [picked])[0], x)
