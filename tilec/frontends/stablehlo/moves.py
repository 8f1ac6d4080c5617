"""The ops that move elements by a pattern that their shapes fix."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilec.dialects.array.builder import Array, Extent, static
from tilec.frontends.stablehlo import ops
from tilec.frontends.stablehlo.importer import (
    MAX_LISTED,
    Importer,
    checked_axes,
    fits,
    require_each_axis,
    require_scalar,
    rule,
    spell,
)
from tilec.ir import Op
from tilec.ir.types import IntegerLike, i1, i32, spell_shape


@rule
def iota(op: ops.Iota, importer: Importer, *given: Array) -> Array:
    shape, element = importer.result_shape(op, *given), op.result.type.element
    (axis,) = checked_axes(op, [op.iota_dimension], len(shape))
    counter = element if isinstance(element, IntegerLike) and element is not i1 else i32
    return importer.builder.iota(shape, axis, counter).to(element)


@rule
def dimension(op: ops.GetDimensionSize, importer: Importer, x: Array) -> Array:
    (axis,) = checked_axes(op, [op.dimension], x.rank)
    return importer.builder.scalar(x.shape[axis]).to(i32)


@rule
def broadcast(op: ops.Broadcast, importer: Importer, x: Array) -> Array:
    if min(op.broadcast_sizes, default=0) < 0:
        raise op.error("has a negative extent")
    return x.expand([*op.broadcast_sizes, *x.shape])


@rule
def broadcast_in_dim(op: ops.BroadcastInDim, importer: Importer, x: Array, *given: Array) -> Array:
    shape = importer.result_shape(op, *given)
    axes = checked_axes(op, op.broadcast_dimensions, len(shape))
    require_each_axis(op, x.rank, axes)
    if not fits(
        [shape[to] for to, n in zip(axes, x.shape, strict=True) if n != 1],
        static(n for n in x.shape if n != 1),
    ):
        raise op.error(f"cannot repeat {spell(x)} to {op.result.type} with dims = {axes}")
    return (
        _keeping_elements(importer, x, x.expand(shape, axes))
        if axes == sorted(axes)
        else x.expand(shape, axes)
    )


def _size(shape: Sequence[Extent]) -> int | None:
    sizes = static(shape)
    return None if None in sizes else math.prod(each or 0 for each in sizes)


def _keeping_elements(importer: Importer, source: Array, result: Array) -> Array:
    if source in importer.listed and _size(source.shape) == _size(result.shape):
        importer.listed[result] = importer.listed[source]
    return result


@rule
def reshape(op: ops.Reshape, importer: Importer, x: Array, *given: Array) -> Array:
    shape = importer.result_shape(op, *given)
    if len({_size(shape), _size(x.shape)} - {None}) > 1:
        raise op.error(f"cannot make {spell_shape(static(shape), x.element)} of {spell(x)}")
    return _keeping_elements(importer, x, x.reshape(shape))


@rule
def transpose(op: ops.Transpose, importer: Importer, x: Array) -> Array:
    require_each_axis(op, x.rank, op.permutation)
    return x.permute(checked_axes(op, op.permutation, x.rank))


@rule
def reverse(op: ops.Reverse, importer: Importer, x: Array) -> Array:
    return x.reverse(checked_axes(op, op.dimensions, x.rank))


@rule
def concatenate(op: ops.Concatenate, importer: Importer, *parts: Array) -> Array:
    if not parts:
        raise op.error("needs an operand")
    first, builder = parts[0], importer.builder
    (axis,) = checked_axes(op, [op.dimension], first.rank)
    others = [None if n == axis else each for n, each in enumerate(static(first.shape))]
    for each in parts:
        if each.element is not first.element or not fits(each.shape, others):
            raise op.error(f"cannot join {spell(first)} and {spell(each)} along axis {axis}")
    lists = [importer.elements(each) for each in parts]
    elements = [element for each in lists for element in each or ()]
    if axis or None in lists or not 0 < len(elements) <= MAX_LISTED:
        return builder.concat(parts, axis)
    shape = [sum(each.shape[0] for each in parts), *first.shape[1:]]
    return importer.of_elements(elements, shape, lambda: builder.concat(parts, 0))


def sliced(op: Op, importer: Importer, x: Array, *bounds: Sequence[Extent]) -> Array:
    """A slice of `x`. `bounds` are the starts, the limits and the strides."""
    require_each_axis(op, x.rank, *bounds)
    for axis, (start, limit, stride) in enumerate(zip(*bounds, strict=True)):
        if not isinstance(stride, int) or stride < 1:
            raise op.error("needs strides that are constants, and at least 1")
        known = [each for each in (0, start, limit, x.shape[axis]) if isinstance(each, int)]
        if known != sorted(known):
            raise op.error(f"has bounds that lie outside axis {axis} of {spell(x)}")
        size = importer.builder.extent((limit - start + (stride - 1)) // stride)
        x = part(importer, x, axis, start, size, stride)
    return x


def part(
    importer: Importer, x: Array, axis: int, start: Extent, size: Extent, step: int = 1
) -> Array:
    """`size` elements along an axis."""
    if x in importer.listed and x.rank == 1 and isinstance(start, int) and isinstance(size, int):
        elements = importer.listed[x][start::step][:size]
        return importer.of_elements(elements, [size], lambda: x.slice(0, start, size, step))
    return x if start == 0 and size == x.shape[axis] else x.slice(axis, start, size, step)


@rule
def slice_(op: ops.Slice, importer: Importer, x: Array) -> Array:
    return sliced(op, importer, x, op.start_indices, op.limit_indices, op.strides)


@rule
def real_dynamic_slice(
    op: ops.RealDynamicSlice, importer: Importer, x: Array, *bounds: Array
) -> Array:
    return sliced(op, importer, x, *(importer.extents(op, each, x.rank) for each in bounds))


def padded(op: Op, importer: Importer, x: Array, value: Array, *amounts: Sequence[Extent]) -> Array:
    """`x` padded with `value`. `amounts` are those below, above and between the elements."""
    require_each_axis(op, x.rank, *amounts)
    require_scalar(op, value, x)
    builder = importer.builder
    for axis, (low, high, between) in enumerate(zip(*amounts, strict=True)):
        if not isinstance(between, int) or between < 0:
            raise op.error("needs interior padding that is a constant, and not negative")
        if between and x.shape[axis] != 0:
            # Each element gets its padding behind it, so the last has that much too many.
            shape = list(x.shape)
            shape[axis] = builder.extent(shape[axis] * (between + 1))
            x = x.unsqueeze(axis + 1).pad(axis + 1, 0, between, value).reshape(shape)
            high = builder.extent(high - between)
        size = builder.extent(x.shape[axis] + low + high)
        if isinstance(size, int) and size < 0:
            raise op.error(f"cuts more than there is of axis {axis}")
        x = x.pad(axis, low, high, value)
    return x


@rule
def pad(op: ops.Pad, importer: Importer, x: Array, value: Array) -> Array:
    return padded(
        op, importer, x, value, op.edge_padding_low, op.edge_padding_high, op.interior_padding
    )


@rule
def dynamic_pad(
    op: ops.DynamicPad, importer: Importer, x: Array, value: Array, *amounts: Array
) -> Array:
    if len(amounts) != 3:
        raise op.error("needs low, high and interior amounts")
    return padded(op, importer, x, value, *(importer.extents(op, each, x.rank) for each in amounts))
