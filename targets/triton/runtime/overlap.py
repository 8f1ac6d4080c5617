"""Decides from sizes and strides whether tensors share bytes. Views that interleave share none."""

import math
from functools import lru_cache

import torch

#: For each axis of a tensor, the bytes between neighbours and the last index, by rising step.
_Axes = tuple[tuple[int, int], ...]


def _axes(tensor: torch.Tensor) -> _Axes:
    steps = zip(tensor.stride(), tensor.shape, strict=True)
    return tuple(sorted((step * tensor.element_size(), n - 1) for step, n in steps if n > 1))


def _last_offset(axes: _Axes) -> int:
    return sum(step * last for step, last in axes)


@lru_cache(4096)
def _has_offset(axes: _Axes, low: int, high: int) -> bool:
    """Whether some index has an offset in [low, high]. A search that takes too long says yes."""
    merged: _Axes = ()
    for step, last in sorted(each for each in axes if all(each)):
        inner, count = merged[-1] if merged else (1, -1)
        if step % inner == 0 and step // inner <= count + 1:  # Together they leave no gaps.
            merged, step, last = merged[:-1], inner, count + step // inner * last
        merged += ((step, last),)
    pending, budget = [(merged, low, high)], 1 << 17
    while pending:
        rest, low, high = pending.pop()
        if not rest and low <= 0 <= high:
            return True
        if rest and high % math.gcd(*(step for step, _ in rest)) <= high - low:
            rest, (step, last) = rest[:-1], rest[-1]
            first = max(0, -((_last_offset(rest) - low) // step))
            indices = range(first, min(last, high // step) + 1)
            if (budget := budget - len(indices)) < 0:
                return True
            pending += [(rest, low - step * n, high - step * n) for n in indices]
    return False


def _overlaps_itself(axes: _Axes) -> bool:
    """Whether steps forward along one axis can be undone along the axes with smaller steps."""
    for n, (step, last) in enumerate(axes):
        rest = _last_offset(axes[:n]) - step
        if _has_offset((*axes[:n], *axes[:n], (step, last - 1)), rest, rest):
            return True
    return False
