"""Proves that two accesses to one memory are apart, though their offsets are not constants."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from tilec.analysis.affine import ZERO, Affine, Arithmetic, Unknown
from tilec.analysis.effects import SOMEWHERE, Effects
from tilec.dialects.arith import MulI
from tilec.dialects.interfaces import (
    Allocation,
    Box,
    BufferType,
    PipeOp,
    View,
    bindings_of,
    root_of,
)
from tilec.dialects.pto.common import AddPtr, PtrType
from tilec.dialects.scf import For
from tilec.ir import Value
from tilec.ir.types import MemRefType

#: How many values of one unknown the search tries before it assumes an overlap.
_MAX_CANDIDATES = 3


class Axis(NamedTuple):
    """The coordinates `start + sum(stride * index)`, with each index below its count."""

    start: Affine
    #: Pairs of stride and count.
    steps: tuple[tuple[int, int], ...]


class Window(NamedTuple):
    """The points whose coordinates lie on every axis. Only windows of one `frame` compare."""

    frame: Hashable
    axes: tuple[Axis, ...]


def window_of(effects: Effects, op: PipeOp, operand: Value[Any]) -> Window | None:
    """Where in its memory an operand of `op` lies, if that can be said in affine terms."""
    if isinstance(operand.type, BufferType):
        return _on_chip(effects, operand)
    root, box, arithmetic = root_of(operand), op.box(), effects.arithmetic
    if root.owner is not effects.function.body or not isinstance(root.type, MemRefType | PtrType):
        return None
    if isinstance(root.type, MemRefType) and box and box.strides is None:
        return _by_axis(arithmetic, operand, box) if operand is root else None
    size = root.type.element.size
    row = None if box else _one_row(arithmetic, operand)
    return (
        row
        or _flat(arithmetic, operand, box, size)
        or (None if box else _dense(arithmetic, operand))
    )


def _by_axis(arithmetic: Arithmetic, frame: Hashable, box: Box) -> Window:
    pairs = zip(map(arithmetic.of, box.offsets), _counts(arithmetic, box), strict=True)
    return Window(frame, tuple(Axis(start, ((1, count),)) for start, count in pairs))


def _counts(arithmetic: Arithmetic, box: Box) -> list[int]:
    return [arithmetic.of(size).bounds[1] for size in box.sizes]


def _flat(arithmetic: Arithmetic, value: Value[Any], box: Box | None, size: int) -> Window | None:
    """The window that `value` views, in bytes from the argument's start. It needs constant strides."""
    steps: list[View | Box] = [box] if box else []
    while isinstance(value.owner, View):
        steps.append(value.owner)
        value = value.owner.viewed
    start, strides, reach = ZERO, [Affine(size, {})], None
    for step in reversed(steps):
        if isinstance(step, View) and (axes := step.axes()) is not None:
            strides, reach = [arithmetic.sum(0, [(stride, size)]) for _, stride in axes], None
        elif part := step if isinstance(step, Box) else step.box():
            if part.strides is not None:
                strides = [arithmetic.sum(*stride) for stride in part.strides]
            if len(part.offsets) != len(strides):
                return None
            reach = [(1, size)] if part.strides is None else []
            for offset, stride, count in zip(
                map(arithmetic.of, part.offsets), strides, _counts(arithmetic, part), strict=True
            ):
                if stride.terms and (offset != ZERO or count > 1):
                    return None
                start = start.plus(offset, stride.constant)
                reach.append((stride.constant, count))
        elif isinstance(step, View) and (moved := step.offset()) is not None:
            start = start.plus(arithmetic.sum(*moved))
        else:
            return None
    return None if reach is None else Window(value, (Axis(start, tuple(reach)),))


def _matrix_of(value: Value[Any]) -> tuple[Value[Any], Box, Sequence[Any]] | None:
    """For a window of a matrix: the matrix's start, the window's box, and each axis's size and step."""
    window = value.owner
    if not isinstance(window, View) or not isinstance(matrix := window.viewed.owner, View):
        return None
    box, axes = window.box(), matrix.axes()
    return (matrix.viewed, box, axes) if box and axes and len(axes) == 2 else None


def _dense(arithmetic: Arithmetic, value: Value[Any]) -> Window | None:
    """A window of a matrix whose rows follow each other, however long they are."""
    match _matrix_of(value):
        case start, box, [(_, pitch), (width, unit)] if start is root_of(value):
            has_runs = arithmetic.of(unit) == arithmetic.of(1)
            if has_runs and arithmetic.of(pitch) == arithmetic.of(width):
                return _by_axis(arithmetic, (start, width), box)
    return None


def _one_row(arithmetic: Arithmetic, value: Value[Any]) -> Window | None:
    """As `_dense`, for a matrix of one row that starts at `row * width` of such a matrix."""
    match _matrix_of(value):
        case start, box, [(height, _), (width, unit)] if isinstance(step := start.owner, AddPtr):
            product, one = step.elements.owner, arithmetic.of(1)
            if (
                arithmetic.of(height) == arithmetic.of(unit) == one
                and arithmetic.of(width).terms
                and step.pointer is root_of(value)
                and isinstance(product, MulI)
                and product.rhs is width
            ):
                moved = box._replace(offsets=(product.lhs, box.offsets[1]))
                return _by_axis(arithmetic, (step.pointer, width), moved)
    return None


def _on_chip(effects: Effects, value: Value[Any]) -> Window | None:
    place, *others = effects.placements(value)
    if others or place.footprint is SOMEWHERE:
        return None
    start, arithmetic = ZERO, effects.arithmetic
    while isinstance(view := value.owner, View):
        if (offset := view.offset()) is None:
            return None
        start, value = start.plus(arithmetic.sum(*offset)), view.viewed
    if not isinstance(allocation := value.owner, Allocation) or bindings_of(value):
        return None
    start = start.plus(arithmetic.of(allocation.address_operand or allocation.address or 0))
    rows, row_bytes, pitch = place.footprint
    return Window(place.memory, (Axis(start, ((pitch, rows), (1, row_bytes))),))


def may_meet(earlier: Window, later: Window, loop: For | None, *, carried: bool) -> bool:
    """Whether two accesses may share a point.

    `loop` is the innermost loop around both. They happen in the same iteration of it, or with
    `carried` in different ones, and in the same iteration of the loops around that.
    """
    if earlier.frame != later.frame:
        return True
    pairs = zip(earlier.axes, later.axes, strict=True)
    return all(_axes_meet(first, second, loop, carried) for first, second in pairs)


def _axes_meet(earlier: Axis, later: Axis, loop: For | None, carried: bool) -> bool:
    """Whether two accesses may share a coordinate of this axis: can `later - earlier` be zero?"""
    ranges: dict[int, tuple[int, int]] = {}

    def add(factor: int, low: int, high: int) -> None:
        if factor < 0:
            factor, low, high = -factor, -high, -low
        if factor:
            least, most = ranges.get(factor, (0, 0))
            ranges[factor] = least + low, most + high

    def is_shared(unknown: Unknown) -> bool:
        if unknown.loop is None or unknown.loop is loop:
            return unknown.loop is None or not carried
        return unknown.loop.contains(loop)

    before, after = earlier.start.terms, later.start.terms
    for unknown in before | after:
        old, new = before.get(unknown, 0), after.get(unknown, 0)
        if is_shared(unknown):
            add(new - old, unknown.low, unknown.high)
        elif unknown.counts and unknown.loop is loop:
            add(new - old, unknown.low, unknown.high)
            add(new, 1, max(1, unknown.high - unknown.low))
        else:
            add(-old, unknown.low, unknown.high)
            add(new, unknown.low, unknown.high)
    for sign, axis in (-1, earlier), (1, later):
        for stride, count in axis.steps:
            if count <= 0:
                return False
            add(sign * stride, 0, count - 1)
    terms = sorted(((factor, *span) for factor, span in ranges.items()), reverse=True)
    return _may_sum_to(earlier.start.constant - later.start.constant, terms)


def _may_sum_to(total: int, terms: list[tuple[int, int, int]]) -> bool:
    """Whether some `sum(factor * x)`, with `low <= x <= high`, may be `total`.

    The factors are positive and descend. False is a proof; True is not.
    """
    if not terms:
        return total == 0
    (factor, low, high), *rest = terms
    least = sum(each * bound for each, bound, _ in rest)
    most = sum(each * bound for each, _, bound in rest)
    first, last = max(low, -((most - total) // factor)), min(high, (total - least) // factor)
    if last - first < _MAX_CANDIDATES:
        return any(_may_sum_to(total - factor * x, rest) for x in range(first, last + 1))
    if not rest:
        return True
    # Too many to try: the first two terms together give only multiples of their common divisor.
    (other, other_low, other_high), *rest = rest
    unit = math.gcd(factor, other)
    low, high = factor * first + other * other_low, factor * last + other * other_high
    return _may_sum_to(total, sorted([(unit, low // unit, high // unit), *rest], reverse=True))
