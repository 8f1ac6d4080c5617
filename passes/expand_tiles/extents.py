"""Rewrites the ops on slices with run-time extents to ops on static buffers.

An op works on its operands' hulls: the static regions that the slices lie in, however large they
turn out. What it makes of the elements outside a slice is thrown away, unless nothing else can read
them. Where it combines elements, those outside are first replaced by its identity.

    %v = tile.slice %a[0] [%n] -> ?xf32       tile.fill ins(%zero) outs(%inside)
    tile.reduce_sum ins(%v) outs(%s)     ->   tile.compare ins(%columns, %n) outs(%mask)
                                              tile.select ins(%mask, %a, %inside) outs(%inside)
                                              tile.reduce_sum ins(%inside) outs(%s)
"""

from __future__ import annotations

from typing import Any, NamedTuple

from tilec.dialects import arith, tile
from tilec.dialects.func import Func
from tilec.dialects.tile import BufType, Index
from tilec.ir import READ, Builder, Op, Value
from tilec.ir.types import i32
from tilec.passes._tile_lowering.regions import Buffer, Regions


class Rectangle(NamedTuple):
    """`rows` x `cols` elements from (`row`, `col`) of a static buffer. They fit in `hull`."""

    grid: Buffer
    row: Index
    col: Index
    rows: Index
    cols: Index
    hull: BufType

    @property
    def is_anchored(self) -> bool:
        """Whether its hull is sure to lie inside the buffer."""
        axes = (self.row, self.rows), (self.col, self.cols)
        return all(isinstance(start, int) or isinstance(size, int) for start, size in axes)

    def within(self, buffer: Buffer) -> Rectangle:
        """As many elements from the start of another buffer."""
        return self._replace(grid=buffer, row=0, col=0)


def close_extents(function: Func) -> None:
    slices = [piece for piece in function.find(tile.Slice) if piece.sizes]
    emit = Expansion(function, {piece.result for piece in slices if _is_private(piece)})
    for op in function.walk():
        if not any(map(tile.is_open, op.operands)):
            continue
        emit.before(op)
        if isinstance(op, tile.Compute):
            emit.compute(op)
        elif isinstance(op, tile.Transfer):
            emit.transfer(op)
        elif isinstance(op, tile.ElementAccess):
            op.memory, *position = emit.unsliced(op.memory, *tile.row_and_column(op.indices))
            op.indices = [emit.value(each) for each in position[-op.memory.type.rank :]]
        elif isinstance(op, tile.Slice) and not op.sizes:
            op.replace_with(emit.hull(emit.rectangle(op.result, op.result.type)))
    for piece in reversed(slices):
        if not piece.result.users:
            piece.erase()


def _is_private(piece: tile.Slice) -> bool:
    """Whether nothing can read the elements of its buffer that lie outside it."""
    allocation = piece.source.owner
    if not (isinstance(allocation, tile.Alloc) and allocation.addr is None):
        return False

    def is_fixed(value: Value[Any]) -> bool:
        """Whether it has one value for as long as the buffer lives."""
        scope = value.block.parent if value.block else None
        return scope is not None and scope.contains(allocation)

    def looks_outside(user: Op) -> bool:
        if isinstance(user, tile.Slice):
            return (user.origin, user.extents) != (piece.origin, piece.extents)
        return not user.has_effects or any(
            v is piece.source and READ in e for v, e in user.effects()
        )

    return all(map(is_fixed, piece.dynamic_offsets)) and not any(
        map(looks_outside, piece.source.users)
    )


class Expansion(Regions):
    def __init__(self, function: Func, private: set[Buffer]) -> None:
        super().__init__(function)
        #: The slices whose whole hull may be overwritten.
        self.private = private

    def add_op(self, op: Op) -> None:
        self.builder.insert(op)

    def fresh(self, type: BufType, name: str) -> Buffer:
        return self.builder.value(tile.Alloc(result=type), name)

    def rectangle(self, buffer: Buffer, hull: BufType) -> Rectangle:
        extents = (
            buffer.owner.extents if isinstance(buffer.owner, tile.Slice) else (hull.rows, hull.cols)
        )
        return Rectangle(*self.unsliced(buffer), *extents, hull)

    def hull(self, place: Rectangle) -> Buffer:
        if place.hull is place.grid.type:
            return place.grid
        origin = [place.row, place.col][-place.grid.type.rank :]
        region = tile.Slice.at(origin, source=place.grid, result=place.hull)
        return self.builder.value(region, place.grid.name or place.grid.hint)

    def columns_before(self, end: Index, type: BufType) -> Buffer:
        """A mask for a buffer of that type, whose bits are set in the columns before `end`."""
        numbers = self.fresh(BufType((type.cols,), i32), "columns")
        line = self.fresh(tile.mask_type(numbers.type), "is_inside")
        self.add_op(tile.Iota(self.constant(0, i32), dst=numbers))
        bound = self.builder.value(arith.IndexCast(self.value(end), result=i32), "end")
        self.add_op(tile.Compare(numbers, bound, dst=line, predicate="lt"))
        if type.rows == 1:
            return line
        mask = self.fresh(tile.mask_type(type), "is_inside")
        self.add_op(tile.Broadcast(line, dst=mask, axis=0))
        return mask

    def copy(self, dst: Rectangle, src: Rectangle) -> None:
        """Copies exactly the elements of one rectangle to another of its size."""
        rows, hull = self.min(dst.rows, dst.hull.rows), dst.hull
        is_masked = not isinstance(dst.cols, int)
        if is_masked and not (isinstance(dst.col, int) and isinstance(src.col, int)):
            for row in self.each(0, rows, "row", unroll=False):
                for col in self.each(0, self.min(dst.cols, hull.cols), "col"):
                    element = self.read(src.grid, self.add(src.row, row), self.add(src.col, col))
                    self.write(dst.grid, self.add(dst.row, row), self.add(dst.col, col), element)
            return
        is_at_once = isinstance(dst.rows, int)
        band = hull if is_at_once else BufType((hull.cols,), hull.element)
        mask = self.columns_before(dst.cols, band) if is_masked else None
        for row in self.each(0, 1 if is_at_once else rows, "row", unroll=False):
            to, given = (
                self.hull(each._replace(row=self.add(each.row, row), hull=band))
                for each in (dst, src)
            )
            self.add_op(tile.Select(mask, given, to, dst=to) if mask else tile.Copy(given, dst=to))

    def readable(self, place: Rectangle, identity: float | None = None) -> Buffer:
        """A static buffer with the rectangle at its start, and `identity`, if given, around it."""
        if place.is_anchored and identity is None:
            return self.hull(place)
        inside = self.fresh(place.hull, "inside")
        if identity is not None:
            self.add_op(tile.Fill(self.constant(identity, place.hull.element), dst=inside))
        self.copy(place.within(inside), place)
        return inside

    def writable(self, op: Op, name: str, hull: BufType, *, is_read: bool = False) -> Buffer:
        """A static buffer for the result in the operand `name`, which is copied there after `op`."""
        place = self.rectangle(given := getattr(op, name), hull)
        if given in self.private and place.is_anchored:
            return self.hull(place)
        result = self.fresh(hull, "result")
        if is_read:
            self.copy(place.within(result), place)
        self.at(Builder.after(op)).copy(place, place.within(result))
        return result

    def transfer(self, op: tile.Transfer) -> None:
        type = op.buffer.type
        place = self.rectangle(op.buffer, BufType(tile.largest_shape(op.buffer), type.element))
        sizes = [place.rows, place.cols][-type.rank :]
        sizes = [self.min(*pair) for pair in zip(sizes, op.sizes or sizes, strict=True)]
        offsets = [each for each in op.offsets if isinstance(each, Value)]
        op.dynamic_offsets = [*offsets, *map(self.value, sizes)]
        is_load = isinstance(op, tile.Load)
        op.buffer = self.writable(op, "buffer", place.hull) if is_load else self.readable(place)

    def compute(self, op: tile.Compute) -> None:
        spans, hulls = tile.spans_of(op), tile.hulls_of(op)
        places = {name: self.rectangle(getattr(op, name), hull) for name, hull in hulls.items()}
        static = {}
        for name in (name for name in hulls if name != "dst" and tile.is_open(getattr(op, name))):
            static[name] = self.readable(places[name], _identity(op, spans[name]))
        if tile.is_open(op.dst):
            static["dst"] = self.writable(op, "dst", hulls["dst"], is_read=op.keeps_dst)
        for name, buffer in static.items():
            setattr(op, name, buffer)
        ends = [place.cols for place in places.values() if not isinstance(place.cols, int)]
        if isinstance(op, tile.Compare) and ends:
            # The bits after the last column must be 0.
            mask = self.columns_before(places["lhs"].cols, op.lhs.type)
            Builder.after(op).insert(tile.BitwiseAnd(op.dst, mask, dst=op.dst))


def _identity(op: tile.Compute, spans: list[tile.Span]) -> float | None:
    """The value with which to pad a source, or None if what lies outside the slice has no effect.

    Padding is needed if the op combines elements along an axis whose length is known only at run
    time.
    """
    if isinstance(op, tile.TopK):
        return tile.Max.identity(op.element) if spans[1].is_open else None
    if not (isinstance(op, tile.AlongAxis) and spans[op.is_last_axis].is_open):
        return None
    is_prefix = isinstance(op, tile.Scan) and not op.reverse
    return None if is_prefix else op.combine.identity(op.src.type.element)
