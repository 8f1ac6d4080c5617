"""Whether two operands of one op share bytes, as far as their definitions tell."""

from __future__ import annotations

from collections import Counter
from enum import IntEnum
from typing import Any

from tilec.dialects import tile
from tilec.dialects.interfaces import Footprint
from tilec.ir import Value


class Overlap(IntEnum):
    NONE = 0
    #: If they share an element, it is at the same position in both.
    EXACT = 1
    PARTIAL = 2


def may_overlap(first: Value[Any], second: Value[Any]) -> bool:
    """Whether two operands could share a byte. A scalar shares none."""
    return overlap(first, second) is not Overlap.NONE


def clashes(op: tile.Compute, tolerated: Overlap = Overlap.NONE) -> bool:
    """Whether writing `dst` could spoil a source that is still to be read."""
    return any(overlap(op.dst, source) > tolerated for source in op.sources)


def overlap(first: Value[Any], second: Value[Any]) -> Overlap:
    """The worst way in which the two can overlap at run time."""
    if not (isinstance(first.type, tile.BufType) and isinstance(second.type, tile.BufType)):
        return Overlap.NONE
    if _is_in_workspace(first) != _is_in_workspace(second):
        return Overlap.NONE  # `inject-tmp-buffer` keeps workspace apart from the call's operands.
    (root, start), (other_root, other_start) = tile.start_of(first), tile.start_of(second)
    one, other = _elements(first), _elements(second)
    alike = one == other and first.type.element.size == second.type.element.size
    distance = other_start.constant - start.constant
    if root is not other_root:
        if not (isinstance(root.owner, tile.Alloc) and isinstance(other_root.owner, tile.Alloc)):
            # One of them came through a loop or a branch, so it may be any whole buffer.
            is_whole = first is root and second is other_root
            return Overlap.EXACT if alike and is_whole else Overlap.PARTIAL
        if root.owner.addr is None or other_root.owner.addr is None:
            return Overlap.NONE
        apart = other_root.owner.addr - root.owner.addr
        if not -other_root.type.nbytes < apart < root.type.nbytes:
            return Overlap.NONE
        distance += apart
    terms = Counter(start.terms)
    terms.subtract(other_start.terms)
    steps = [step for (_, step), times in terms.items() if times]
    if not steps:
        if alike and distance == 0:
            return Overlap.EXACT
        return Overlap.PARTIAL if _intersect(one, other, distance) else Overlap.NONE
    # They lie an unknown number of rows apart, so only their columns can be compared.
    if one.pitch == other.pitch and all(step % one.pitch == 0 for step in steps):
        column = distance % one.pitch
        if one.row_bytes <= column <= one.pitch - other.row_bytes:
            return Overlap.NONE
        if alike and one.rows == 1 and column == 0:
            return Overlap.EXACT
    return Overlap.PARTIAL


def _is_in_workspace(value: Value[Any]) -> bool:
    while not tile.is_workspace(value) and isinstance(value.owner, tile.Slice | tile.View):
        value = value.owner.viewed
    return tile.is_workspace(value)


def _elements(value: Value[tile.BufType]) -> Footprint:
    return Footprint(value.type.rows, value.type.row_bytes, tile.geometry(value).pitch)


def _intersect(one: Footprint, other: Footprint, distance: int) -> bool:
    """Whether they share a byte, if `other` starts `distance` bytes after `one`."""
    if not (one.span and other.span and -other.span < distance < one.span):
        return False
    for start in range(distance, distance + other.span, other.pitch):
        # The last row of `one` that starts before this run ends.
        row = min((start + other.row_bytes - 1) // one.pitch, one.rows - 1)
        if row >= 0 and start < row * one.pitch + one.row_bytes:
            return True
    return False
