"""Proves that two accesses to one memory are apart, though their offsets are not constants."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import NamedTuple

from tilec.analysis.affine import Affine, Unknown
from tilec.dialects.scf import For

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
    """Asks whether `later - earlier` can be zero."""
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
