"""Buffers of either tile dialect, seen as rows and columns of elements in UB."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from tilec.analysis.effects import Effects
from tilec.arch import Space
from tilec.dialects import tile
from tilec.dialects.arith import constant_int
from tilec.dialects.interfaces import Allocation, PipeOp, View
from tilec.dialects.pto import tiles as pto
from tilec.ir import Op, Value
from tilec.ir.types import ScalarType

ROWS, COLUMNS = AXES = (0, 1)


class StaysACall(Exception):
    """The op has no register form, so it is left to the library."""


class Length(NamedTuple):
    """How far an op works along one axis: `most` elements, or `value` if that is fewer."""

    most: int
    value: Value[Any] | None = None

    def __str__(self) -> str:
        return "?" if self.value else str(self.most)


ONE = Length(1)
Lengths = tuple[Length, Length]


@dataclass(frozen=True)
class Grid:
    """Element [i, j] lies `i * strides[0] + j * strides[1]` elements from the start of `buffer`.

    A stride of 0 repeats the elements along that axis, which is how a broadcast is read.
    """

    buffer: Value[Any]
    element: ScalarType
    strides: tuple[int, int]
    #: The rows and columns that the buffer has room for.
    room: tuple[int, int]
    #: Grids with one `origin` start `offset` bytes from the same address.
    origin: Hashable
    offset: int
    #: Whether each column is one bit of a packed mask. The row stride then counts bytes.
    is_mask: bool = False

    @property
    def axes(self) -> frozenset[int]:
        """The axes along which its elements differ."""
        return frozenset(axis for axis in AXES if self.strides[axis])

    @property
    def key(self) -> Hashable:
        """Two grids with one key have each element in the same bytes."""
        return self.origin, self.offset, self.element.size, self.strides, self.is_mask

    def transposed(self) -> Self:
        return replace(self, strides=self.strides[::-1], room=self.room[::-1])

    def repeated(self, *axes: int) -> Self:
        """Its first row, column or element, at each step along those axes."""
        down, across = (0 if axis in axes else self.strides[axis] for axis in AXES)
        return replace(self, strides=(down, across))

    def as_mask(self) -> Self:
        size, (rows, cols) = self.element.size, self.room
        strides = self.strides[ROWS] * size, 1
        return replace(self, strides=strides, room=(rows, 8 * size * cols), is_mask=True)

    def trails(self, source: Grid) -> bool:
        """Whether writing it row by row never reaches an element of `source` that is yet to come."""
        pairs = zip(self.strides, source.strides, strict=True)
        return (
            self.origin == source.origin
            and self.offset <= source.offset
            and self.element.size <= source.element.size
            and not source.is_mask
            and all(a * self.element.size <= b * source.element.size for a, b in pairs)
        )


def grid_of(buffer: Value[Any], effects: Effects) -> Grid:
    type = buffer.type
    if type.space is not Space.UB or type.element.width not in (8, 16, 32):
        raise StaysACall
    if isinstance(type, tile.BufType):
        if tile.is_open(buffer):
            raise StaysACall  # `expand-tiles` turns ops on such slices into ones that can be fused.
        strides = tile.geometry(buffer).stride, 1
    elif type.is_boxed:
        raise StaysACall
    else:
        strides = pto.storage_of(buffer).strides
    return Grid(buffer, type.element, strides, (type.rows, type.cols), *_start(buffer, effects))


def _start(buffer: Value[Any], effects: Effects) -> tuple[Hashable, int]:
    """The origin of a buffer's address, and its constant offset in bytes from there.

    All pinned tiles count from address 0, so tiles that overlap are recognised even though no view
    connects them.
    """
    arithmetic = effects.arithmetic
    start = arithmetic.of(0)
    while isinstance(view := buffer.owner, View) and (offset := view.offset()) is not None:
        start, buffer = start.plus(arithmetic.sum(*offset)), view.viewed
    base: Hashable = buffer
    if isinstance(owner := buffer.owner, Allocation) and owner.is_pinned:
        base, start = None, start.plus(arithmetic.of(owner.address_operand or owner.address or 0))
    return (base, frozenset(start.terms.items())), start.constant


def lengths_of(buffer: Value[Any], user: Op) -> Lengths:
    """The part of a buffer that `user` works on: all of a `!tile.buf`, or a tile's valid shape."""
    type = buffer.type
    if tile.is_open(buffer):
        raise StaysACall
    if isinstance(type, tile.BufType):
        return Length(type.rows), Length(type.cols)

    def length(most: int, stated: int | None, given: Value[Any] | None) -> Length:
        if stated is not None or given is None:
            return Length(most if stated is None else stated)
        known = constant_int(given)
        return Length(most, given) if known is None else Length(min(known, most))

    rows, cols = _valid_operands(buffer, user) if None in type.valid else (None, None)
    return length(type.rows, type.valid[0], rows), length(type.cols, type.valid[1], cols)


def _valid_operands(buffer: Value[Any], user: Op) -> tuple[Value[Any] | None, Value[Any] | None]:
    """The operands that last set a tile's valid shape, where the text alone tells which did."""
    setter: Any = buffer.owner
    if not isinstance(setter, pto.AllocTile | pto.Subview | pto.TReshape):
        raise StaysACall
    setters = {each for each in buffer.users if isinstance(each, pto.SetValidShape)}
    escapes = any(each.level is None and not isinstance(each, PipeOp) for each in buffer.users)
    if escapes or any(each.parent is not buffer.block for each in setters):
        raise StaysACall
    following: Op | None = setter
    while setters and following is not None and not following.contains(user):
        setter, following = following if following in setters else setter, following.next
    return (
        (None, None) if isinstance(setter, pto.TReshape) else (setter.valid_row, setter.valid_col)
    )
