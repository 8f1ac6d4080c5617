"""Reduces one tile, without the part that lies past the end of the axis."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from tilec.arch import BLOCK_BYTES
from tilec.dialects import arith, array, tile
from tilec.dialects.array.combiners import ALL, ANY, MAX, MIN, PROD, SUM, Fold
from tilec.dialects.tile import Index
from tilec.ir import Block, CompileError, Op, Value
from tilec.ir.types import IntegerLike, ScalarType, TensorType, f32, i32
from tilec.passes.array_to_tile.elements import (
    I32_MIN,
    carrier,
    is_wide,
    rounded,
    wrapped,
)
from tilec.passes.array_to_tile.elementwise import lower_elementwise
from tilec.passes.array_to_tile.integers import shifted_right
from tilec.passes.array_to_tile.scopes import Form, Position, Scope, Span
from tilec.passes.array_to_tile.space import COLUMN_GRANULE
from tilec.passes.array_to_tile.tiles import (
    Tile,
    as_integers,
    binary,
    constant,
    expand,
    ramp,
    reshaped,
)
from tilec.passes.array_to_tile.wide import Words

#: The folds that the tile level has an op for. Any other is done by halves.
_KINDS: dict[Fold, type[tile.Reduce]] = {
    SUM: tile.ReduceSum,
    MAX: tile.ReduceMax,
    MIN: tile.ReduceMin,
    PROD: tile.ReduceProd,
    ANY: tile.ReduceMax,
    ALL: tile.ReduceMin,
}
#: A tail is masked in at most this many pieces, of which only those that it touches cost time.
_MASK_PIECES = 8
#: A row of up to so many elements is reduced in one call.
_SHORT_ROW = 256


class Reduction:
    """The steps of one reduction. Between `enter` and `leave`, tiles have the type `element`."""

    def __init__(
        self,
        op: array.Reduce | array.Scan,
        fold: Fold,
        type: ScalarType,
        ramps: dict[Form, Value[Any]],
        root: Scope,
    ) -> None:
        self.op, self.fold, self.type = op, fold, type
        self._ramps, self._root = ramps, root
        self._kind = None if fold is PROD and is_wide(type) else _KINDS.get(fold)
        self._identity, self._accumulator = fold.identity_for(type), fold.fields(type)[0].type
        self.element: ScalarType = carrier(op, type if fold in (MAX, MIN) else self._accumulator)
        #: Unsigned elements of 32 bits are shifted into the signed range to be compared.
        is_shifted = isinstance(type, IntegerLike) and type.is_unsigned and type.width == 32
        self._shift = I32_MIN if is_shifted and fold in (MAX, MIN) else 0

    @staticmethod
    def of(
        op: array.Reduce | array.Scan,
        fold: Fold,
        type: ScalarType,
        ramps: dict[Form, Value[Any]],
        root: Scope,
    ) -> Reduction:
        return (WideReduction if is_wide(type) else Reduction)(op, fold, type, ramps, root)

    @property
    def identity(self) -> Tile:
        number = (
            i32.wrap(int(self._identity) + self._shift) if self.element is i32 else self._identity
        )
        return constant(number, self.element, self._root)

    def enter(self, x: Tile) -> Tile:
        return x + self._shift if self._shift else x.cast(self.element)

    def leave(self, x: Tile) -> Tile:
        if isinstance(self.type, IntegerLike):
            x = x + self._shift if self._shift else x
            return wrapped(x, self.type) if self.fold in (SUM, PROD) else x
        return rounded(x, self.type)

    def of_tile(self, x: Tile, position: Position, scope: Scope) -> Tile:
        """Reduces the tile of the source at `position`."""
        axis = self.op.normalised_axis
        if position[axis].size is None:
            return x
        x, is_last = self.masked(x, position, scope), is_last_axis(position, axis)
        return self._by_halves(x, is_last) if self._kind is None else self._at_once(x, is_last)

    def masked(self, x: Tile, position: Position, scope: Scope) -> Tile:
        """A whole tile, with the identity past the end of the axis."""
        axis = self.op.normalised_axis
        x, span, is_last = (
            x.filled(Form.at(position), scope),
            position[axis],
            is_last_axis(position, axis),
        )
        if span.has_tail and scope.emission.for_registers and not x.high:
            x = self._without_tail(x, span, is_last)
        elif span.has_tail:
            mask = self._mask_columns if is_last else self._mask_rows
            for word, identity in zip(x.words, self.identity.words, strict=True):
                mask(word, _valid(span, scope), identity.value)
        return x

    def combined(self, x: Tile, other: Tile) -> Tile:
        """The two, element by element, in a new buffer."""
        assert self._kind is not None
        return binary(self._kind.combine, x, other)

    def _at_once(self, x: Tile, is_last: bool) -> Tile:
        assert self._kind is not None
        return reduce_exactly(self._kind, x, is_last)

    def accumulate(self, total: Tile, part: Tile) -> Tile:
        """The result so far with that of one more tile. It overwrites the first if it can."""
        if self._kind is None:
            return apply(self.fold.op_for(self._accumulator), self._accumulator, total, part)
        more = expand(part, total.form, total.scope)
        total.scope.add(self._kind.combine(total.value, more, dst=total.value))
        return total

    def _by_halves(self, x: Tile, is_last: bool) -> Tile:
        """Combines one half of the axis with the other, until one element of it is left."""
        rows, cols = x.form.rows or 1, x.form.shape[-1]
        kept, odd = Form(None, x.form.rows if is_last else cols), []
        while (count := cols if is_last else rows) > 1:
            step, half = 1 if is_last else cols, count // 2
            if count % 2:
                odd.append(x.picked(kept, (count - 1) * step, 0, cols if is_last else 1))
            form = x.form._replace(cols=half) if is_last else x.form._replace(rows=half)
            x = self.accumulate(*(x.picked(form, first, cols, 1) for first in (0, half * step)))
            rows, cols = x.form.rows or 1, x.form.shape[-1]
        return reduce(self.accumulate, odd, x.picked(kept, 0, 0, 1))

    def _without_tail(self, x: Tile, span: Span, is_last: bool) -> Tile:
        """A selection over the whole tile. In a register loop it is one instruction and a mask."""
        assert span.size is not None
        scope, places = x.scope, ramp(span.size, x.scope)
        valid = scope.emission.value(scope.indices.min(_valid(span, scope), span.size))
        count = Tile(scope.value(arith.IndexCast(valid, result=i32)), scope)
        inside = (places if is_last else places.transposed()).test("lt", count)
        return inside.select(x, self.identity)

    # Masking overwrites its operand, which is harmless: nothing uses the elements past the end.

    def _mask_rows(self, x: Tile, valid: Index, identity: Value[Any]) -> None:
        rows, cols = x.form.shape
        with x.scope.loop(valid, rows, 1, "row") as (body, row):
            body.add(tile.Fill(identity, dst=_part(body, x.value, [row, 0], (cols,))))

    def _mask_columns(self, x: Tile, valid: Index, identity: Value[Any]) -> None:
        *rows, cols = x.form.shape
        widths = range(COLUMN_GRANULE, cols, COLUMN_GRANULE)
        width = next((w for w in widths if cols % w == 0 and cols <= w * _MASK_PIECES), cols)
        form, scope = x.form._replace(cols=width), x.scope
        if form not in self._ramps:
            self._ramps[form] = expand(ramp(width, self._root).cast(f32), form, self._root)
        first = scope.indices.sub(valid, scope.indices.rem(valid, width))
        buffer = x.value
        if self.element is i32:
            buffer = x.bitcast(f32).value
            identity = (
                Tile(expand(Tile(identity, scope), form, scope), scope, form).bitcast(f32).value
            )
        with scope.loop(first, cols, width, "column") as (body, column):
            left = body.value(arith.SubI(scope.emission.value(valid), column))
            left = body.value(
                arith.SIToFP(body.value(arith.IndexCast(left, result=i32)), result=f32)
            )
            part = _part(body, buffer, [*[0] * len(rows), column], form.shape)
            mask = body.value(tile.Alloc(result=tile.mask_type(part.type)), "inside")
            body.add(tile.Compare(self._ramps[form], left, dst=mask, predicate="lt"))
            body.add(tile.Select(mask, part, identity, dst=part))


class WideReduction(Reduction):
    """A reduction of 64-bit integers, whose tiles always have their high words."""

    @property
    def identity(self) -> Tile:
        return Words.number(int(self._identity), constant(0, i32, self._root)).tile

    def enter(self, x: Tile) -> Tile:
        return Words.of(x).tile

    def leave(self, x: Tile) -> Tile:
        return x

    def accumulate(self, total: Tile, part: Tile) -> Tile:
        return apply(self.fold.op_for(self.type), self.type, total, part)

    def combined(self, x: Tile, other: Tile) -> Tile:
        return self.accumulate(x, other)

    def _at_once(self, x: Tile, is_last: bool) -> Tile:
        """Reduces a tile of 64-bit integers along one axis.

        A maximum or minimum first finds the best high word, and then the best low word among the
        elements that have it.
        """
        assert self._kind is not None
        (low, high), fold = x.words, partial(reduce_exactly, self._kind, is_last=is_last)
        if self.fold is SUM:
            return summed_words(x, fold)
        shift = I32_MIN if isinstance(self.type, IntegerLike) and self.type.is_unsigned else 0
        best = fold(high := high + shift if shift else high)
        is_best = high.test("eq", best.transposed() if is_last else best)
        lows = fold(is_best.select(low + I32_MIN, self._kind.combine.identity(i32)))
        return Words(lows + I32_MIN, best + shift if shift else best).tile


def is_last_axis(position: Position, axis: int) -> bool:
    """Whether a tile at that position has its columns along the axis."""
    return not any(each.size for each in position[axis + 1 :])


def summed_words(x: Tile, add_up: Callable[[Tile], Tile]) -> Tile:
    """Sums of 64-bit integers, from sums of i32. Those of the low words' halves fit 32 bits."""
    low, high = x.words
    upper = add_up(shifted_right(low, low.number(16), unsigned=True))
    carry = shifted_right(upper, low.number(16), unsigned=True)
    return (Words(add_up(low & 0xFFFF), add_up(high)) + Words(upper * 0x10000, carry)).tile


def apply(kind: type[Op], type: ScalarType, *operands: Tile) -> Tile:
    """An elementwise op on tiles that hold elements of that type."""
    stand_ins = Block([TensorType((None,), type)] * len(operands)).args
    op = kind(*stand_ins, loc=operands[0].scope.emission.loc)
    return as_integers(lower_elementwise(op, list(operands)))


@dataclass
class TileLanes:
    """The tile at one position of a reduction's source, as the `Lanes` of a combiner."""

    op: array.Reduce
    position: Position
    scope: Scope
    ramps: dict[Form, Value[Any]]
    #: Whether the tile stands for the whole reduced axis. If so, its position only names that axis.
    is_whole: bool = False

    def beside(self, x: Tile) -> Tile:
        """One number for each row, in the form in which it meets the row's elements."""
        span, *later = self.position[self.op.normalised_axis :]
        return x.transposed() if span.size and not any(each.size for each in later) else x

    def apply(self, kind: type[arith.Elementwise], *operands: Any, **attrs: Any) -> Tile:
        return apply(kind, operands[0].element, *map(operands[0].number, operands))

    def where(self, tested: Tile, equals: float, then: Any, otherwise: Any) -> Tile:
        return (~tested.test("eq", equals)).select(tested.number(otherwise), then)

    def fold(self, fold: Fold, values: Tile) -> Tile:
        *_, root = self.scope.outward()
        reduction = Reduction(self.op, fold, values.element, self.ramps, root)
        return self.beside(reduction.of_tile(values, self.position, self.scope))

    def count(self, like: Tile) -> Tile:
        span, scope = self.position[0 if self.is_whole else self.op.normalised_axis], self.scope
        left = (
            span.extent if self.is_whole else scope.indices.min(_valid(span, scope), span.size or 1)
        )
        if isinstance(left, int):
            return like.number(left)
        whole = scope.value(arith.IndexCast(left, result=i32))
        return Tile(scope.value(arith.SIToFP(whole, result=like.element)), scope)


def reduce_exactly(kind: type[tile.Reduce], x: Tile, is_last: bool) -> Tile:
    if x.element is not i32 or _has_integer_reduce(kind, x, is_last):
        return _reduce(kind, x, is_last)
    return _sum_bytes(x, is_last) if kind is tile.ReduceSum else _extreme_halves(kind, x, is_last)


def _has_integer_reduce(kind: type[tile.Reduce], x: Tile, is_last: bool) -> bool:
    probe = _reduce_once(kind, replace(x, scope=x.scope.nested()), is_last)
    (op,) = probe.value.users
    try:
        x.scope.emission.need(op)
    except CompileError:
        return False
    finally:
        op.erase()
    return True


def _extreme_halves(kind: type[tile.Reduce], x: Tile, is_last: bool) -> Tile:
    """The maximum or minimum of i32 elements, computed in f32.

    An f32 holds each half of an i32 exactly. The best high half is found first, and the low halves
    decide among the elements that have it.
    """
    low = x & 0xFFFF
    high = (x - low).cast(f32)
    best = _reduce(kind, high, is_last)
    is_best = high.test("eq", best.transposed() if is_last else best)
    lows = is_best.select(low.cast(f32), 0 if kind is tile.ReduceMax else 0xFFFF)
    return best.cast(i32) + _reduce(kind, lows, is_last).cast(i32)


def _sum_bytes(x: Tile, is_last: bool) -> Tile:
    """The sum of i32 elements, computed in f32 one byte at a time.

    For any tile that fits UB, an f32 holds the sum of one byte of each element exactly.
    """

    def byte_sum(weight: int) -> Tile:
        total = _reduce(tile.ReduceSum, (x & i32.wrap(0xFF * weight)).cast(f32), is_last)
        return (total / weight).cast(i32) * weight

    return byte_sum(1) + byte_sum(1 << 8) + byte_sum(1 << 16) + byte_sum(1 << 24)


def _reduce(kind: type[tile.Reduce], x: Tile, is_last: bool) -> Tile:
    """The libraries walk along the reduced axis with a barrier at each step, and work across the
    other in parallel. So a long axis is shortened first."""
    if x.scope.emission.for_registers:
        return _reduce_once(kind, x, is_last)
    return _reduce_once(kind, _fold_columns(kind, x) if is_last else _fold_rows(kind, x), is_last)


def _fold_columns(kind: type[tile.Reduce], x: Tile) -> Tile:
    """Shortens a few long rows to one block each, by reducing them as many short rows."""
    rows, cols, pieces = x.form.rows or 1, x.form.shape[-1], BLOCK_BYTES // x.element.size
    if rows >= pieces or cols % pieces**2 or cols <= _SHORT_ROW:
        return x
    short = reshaped(x, Form(rows * pieces, cols // pieces))
    return reshaped(_reduce_once(kind, short, is_last=True), x.form._replace(cols=pieces))


def _fold_rows(kind: type[tile.Reduce], x: Tile) -> Tile:
    """Combines the upper half of the rows with the lower, for as long as there are halves."""
    rows, cols = x.form.shape
    dst = None
    while rows % 2 == 0 and rows > 2:
        rows //= 2
        upper, lower = (_part(x.scope, x.value, [row, 0], (rows, cols)) for row in (0, rows))
        dst = x.scope.alloc((rows, cols), x.element) if dst is None else upper
        x.scope.add(kind.combine(upper, lower, dst=dst))
        x = Tile(dst, x.scope, Form(rows, cols))
    return x


def _reduce_once(kind: type[tile.Reduce], x: Tile, is_last: bool) -> Tile:
    form = Form(None, x.form.rows if is_last else x.form.cols)
    dst = x.scope.alloc(form.shape, x.element)
    x.scope.add(kind(x.value, dst=dst, axis=-1 if is_last else 0))
    return Tile(dst, x.scope, form)


def _valid(span: Span, scope: Scope) -> Index:
    """How many elements of the axis there are from the tile's start on."""
    return scope.indices.sub(span.extent, span.start)


def _part(scope: Scope, buffer: Value[Any], at: list[Index], shape: tuple[int, ...]) -> Value[Any]:
    type = tile.BufType(shape, buffer.type.element)
    return scope.value(tile.Slice.at(at, source=buffer, result=type), "part")
