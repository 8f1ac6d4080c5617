"""Ops that read or add at the positions that a tensor holds."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch

from tilec.dialects.array.builder import Array
from tilec.frontends.torch.importer import Call, example, is_empty, name_of, rule
from tilec.ir.types import i1, i32, i64

aten = torch.ops.aten


def _is_inside(op: Call, indices: Array, size: Any) -> Array:
    inside = (indices >= 0) & (indices < op.builder.scalar(size).to(indices.element))
    op.importer.require(inside, f"'{name_of(op.node)}' has an index that is out of range")
    return inside


def _checked(op: Call, indices: Array, size: Any) -> Array:
    if indices.element not in (i32, i64):
        raise op.refusal("takes a mask as an index")
    _is_inside(op, indices, size)
    return indices


def _ranked(*arrays: Array) -> list[Array]:
    """These ops take a tensor of rank 0 for one of rank 1."""
    return [each if each.rank else each.unsqueeze(0) for each in arrays]


def _cut(x: Array, shape: Sequence[Any], but: int | None = None) -> Array:
    """An index tensor may be smaller than the others, whose far ends are then left out."""
    for axis in range(x.rank):
        x = x if axis == but else x.slice(axis, 0, shape[axis])
    return x


@rule(aten.embedding, cheap=False)
def embedding(op: Call, table: Array, indices: Array, *_: Any) -> Array:
    return table.take(0, _checked(op, indices, table.shape[0]))


@rule(aten.index_select, cheap=False, moves=True)
def index_select(op: Call, x: Array, dim: int, indices: Array) -> Array:
    x, indices = _ranked(x, indices)
    return x.take(dim % x.rank, _checked(op, indices, x.shape[dim])).reshape(op.shape)


@rule(aten.gather, cheap=False, moves=True)
def gather(op: Call, x: Array, dim: int, indices: Array, **_: Any) -> Array:
    x, indices = _ranked(x, indices)
    x = _cut(x, indices.shape, but=dim % x.rank)
    return x.gather(dim % x.rank, _checked(op, indices, x.shape[dim])).reshape(op.shape)


def _merged(op: Call, x: Array, indices: Sequence[Array | None]) -> tuple[list[int], int, Array]:
    """Advanced indexing as one index into merged axes. Gives the order of axes that makes those
    neighbours, the position of the first there, and the index."""
    given = {axis: each for axis, each in enumerate(indices) if each is not None}
    first, rest = min(given), [axis for axis in range(x.rank) if axis not in given]
    first *= max(given) - first + 1 == len(given)
    parts, sizes = [], [op.builder.scalar(x.shape[axis]).to(i64) for axis in given]
    for each, size in zip(given.values(), sizes, strict=True):
        if each.element not in (i32, i64):
            raise op.refusal("takes a mask as an index")
        parts.append((each < 0).where(each.to(i64) + size, each.to(i64)))
    inside = [_is_inside(op, part, x.shape[axis]) for axis, part in zip(given, parts, strict=True)]
    flat = parts[0]
    for part, size in zip(parts[1:], sizes[1:], strict=True):
        flat = flat * size + part
    flat = reduce(operator.and_, inside).where(flat, -1) if parts[1:] else flat
    return [*rest[:first], *given, *rest[first:]], first, flat


def _flattened(x: Array, first: int, count: int) -> Array:
    """With so many axes from `first` on merged into one."""
    size = _product(x.shape[first : first + count])
    return x.reshape([*x.shape[:first], size, *x.shape[first + count :]])


def _product(extents: Sequence[Any]) -> Any:
    return reduce(operator.mul, [each for each in extents if each != 1] or [1])


@rule(aten.index.Tensor, cheap=False, moves=True)
def index(op: Call, x: Array, indices: Sequence[Array | None]) -> Array:
    order, first, flat = _merged(op, x, indices)
    count = len(indices) - list(indices).count(None)
    return _flattened(x.permute(order), first, count).take(first, flat)


def _summands(op: Call, *arrays: Array) -> list[Array]:
    if torch.are_deterministic_algorithms_enabled() and arrays[0].is_float:
        raise op.refusal("adds in no fixed order, and deterministic algorithms are on")
    return [
        op.number(each).to(i32) if op.element is i1 else op.number(each).widened()
        for each in arrays
    ]


@rule(aten.index_put, cheap=False, moves=True)
def index_put(
    op: Call, x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool = False
) -> Array:
    mask = indices[0]
    is_fill = len(indices) == 1 and not accumulate and set(values.shape) <= {1}
    if is_fill and mask is not None and mask.element is i1:
        value = op.number(values).squeeze(*range(values.rank))
        return mask.unsqueeze(*range(mask.rank, x.rank)).where(value, x)
    if not accumulate:
        raise op.refusal("overwrites at indices, and array ops only add there")
    (order, first, flat), (x, values) = _merged(op, x, indices), _summands(op, x, values)
    moved = x.permute(order)
    target = _flattened(moved, first, len(indices) - list(indices).count(None))
    values = values.expand([*target.shape[:first], *flat.shape, *target.shape[first + 1 :]])
    places = _flattened(flat, 0, flat.rank).expand([1] * target.rank, [first])
    total = target.scatter_add(first, places, _flattened(values, first, flat.rank))
    return total.reshape(moved.shape).permute([order.index(axis) for axis in range(x.rank)])


@rule(aten.scatter_add, cheap=False, moves=True)
def scatter_add(op: Call, x: Array, dim: int, indices: Array, updates: Array) -> Array:
    if is_empty(example(op.node.args[2])):
        return x
    x, updates, indices = _ranked(*_summands(op, x, updates), indices)
    return _added(op, x, dim % x.rank, indices, _cut(updates, indices.shape)).reshape(op.shape)


def _added(op: Call, x: Array, axis: int, indices: Array, updates: Array) -> Array:
    for other in range(x.rank):
        if other != axis and indices.shape[other] != x.shape[other]:
            part = _added(op, x.slice(other, 0, indices.shape[other]), axis, indices, updates)
            return x.insert(part, other, 0)
    return x.scatter_add(axis, _checked(op, indices, x.shape[axis]), updates)


@rule(aten.scatter.value, aten.scatter.src, moves=True)
def scatter(op: Call, x: Array, dim: int, indices: Array, source: Any) -> Array:
    """With one index for each row, as for labels, it is a choice by position."""
    if is_empty(example(op.node.args[2])):
        return x
    (x, indices), source = _ranked(x, indices), op.number(source)
    axis = dim % x.rank
    whole, rows = (example(op.node.args[number]).shape for number in (0, 2))
    if any(size != (1 if n == axis else whole[n]) for n, size in enumerate(rows) if whole):
        raise op.refusal("overwrites at indices, and array ops only add there")
    source = _cut(source, indices.shape) if source.rank else source
    positions = op.builder.iota(
        x.shape, axis, i32 if isinstance(x.shape[axis], int) and x.shape[axis] < 1 << 31 else i64
    )
    _is_inside(op, indices, x.shape[axis])
    return positions.eq(indices.to(positions.element)).where(source, x).reshape(op.shape)
