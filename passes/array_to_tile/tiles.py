"""Tiles as immutable values: each function here emits ops that fill a new buffer.

A tile is repeated along an axis only when an op cannot take it as it is, and is computed in the
innermost scope of its operands. So what does not change in a loop is computed before it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tilec.dialects import arith, scf, tile
from tilec.ir import Value
from tilec.ir.types import FloatType, ScalarType, f32, i32, ui32
from tilec.passes.array_to_tile.scopes import Form, Scope, deepest

_FOLDED: dict[type[tile.Compute], type[tile.BroadcastBinary]] = {
    kind.combine: kind
    for kind in (tile.BroadcastAdd, tile.BroadcastSub, tile.BroadcastMul, tile.BroadcastDiv)
}
#: The form of one element.
_SINGLE = Form()
_COMMUTATIVE = (tile.Add, tile.Mul, tile.Max, tile.Min)
_ON_CONSTANTS: dict[type[tile.Compute], Callable[[Any, Any], int]] = {
    tile.Add: operator.add, tile.Sub: operator.sub, tile.Mul: operator.mul, tile.Max: max,
    tile.Min: min, tile.BitwiseAnd: operator.and_, tile.BitwiseOr: operator.or_,
    tile.ShiftRight: operator.rshift,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Tile:
    #: A buffer of the form's shape, or a scalar.
    value: Value[Any]
    scope: Scope
    form: Form = _SINGLE
    #: The tile that this one was widened from, which narrowing it again would give.
    narrow: Tile | None = None
    #: For 64-bit integers: their high words, unless they are known to fit the low ones. See `wide`.
    high: Tile | None = None

    @property
    def element(self) -> ScalarType:
        return tile.element_type(self.value)

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.value.type, ScalarType)

    @property
    def constant(self) -> float | None:
        return arith.constant_value(self.value) if self.is_scalar else None

    @property
    def words(self) -> list[Tile]:
        """Itself, and its high words if it has any, each as a tile by itself."""
        return [replace(self, high=None), self.high] if self.high else [self]

    def number(self, number: Operand, element: ScalarType | None = None) -> Tile:
        """A number as a scalar, by default of this tile's element type."""
        if isinstance(number, Tile):
            return number
        *_, root = self.scope.outward()
        return Tile(root.emission.constant(number, element or self.element), root)

    def named(self, hint: str) -> Tile:
        if not self.is_scalar:
            self.value.hint = self.value.hint or hint
        return self

    def transposed(self) -> Tile:
        """This tile with its rows and columns swapped.

        That is free for a single row or column, since both are held in the same kind of buffer.
        """
        rows, cols = self.form
        high = self.high and self.high.transposed()
        if rows and cols:
            return replace(replace(self, high=None).picked(Form(cols, rows), 0, 1, cols), high=high)
        narrow = self.narrow and self.narrow.transposed()
        return replace(self, form=Form(cols, rows), narrow=narrow, high=high)

    def picked(self, form: Form, first: int, row_step: int, col_step: int) -> Tile:
        """A tile whose element (i, j) is number `first + i * row_step + j * col_step` of this one."""
        *_, root = self.scope.outward()
        size, element = self.element.size, _movable(self.element)
        offsets = ramp(form.cols or 1, root) * (col_step * size) + first * size
        if form.rows:
            offsets += (ramp(form.rows, root) * (row_step * size)).transposed()
        source = _as(self.scope, self.value, element)
        moved = emit(tile.Gather, self.scope, form, element, source, offsets.bitcast(ui32).value)
        high = self.high and self.high.picked(form, first, row_step, col_step)
        return Tile(_as(self.scope, moved.value, self.element), self.scope, form, high=high)

    def in_scope(self, scope: Scope) -> Tile:
        """The same tile, marked so that the ops which use it are built in `scope` or inside it."""
        return replace(self, scope=scope, high=self.high and self.high.in_scope(scope))

    def filled(self, form: Form, scope: Scope) -> Tile:
        """The same elements in a buffer of that form, copied only if they are not in one."""
        high = self.high and self.high.filled(form, scope)
        return Tile(expand(self, form, scope), scope, form, high=high)

    def __add__(self, other: Operand) -> Tile:
        return binary(tile.Add, self, other)

    def __sub__(self, other: Operand) -> Tile:
        return binary(tile.Sub, self, other)

    def __mul__(self, other: Operand) -> Tile:
        return binary(tile.Mul, self, other)

    def __truediv__(self, other: Operand) -> Tile:
        return binary(tile.Div, self, other)

    def __and__(self, other: Operand) -> Tile:
        return binary(tile.BitwiseAnd, self, other)

    def __or__(self, other: Operand) -> Tile:
        return binary(tile.BitwiseOr, self, other)

    def __neg__(self) -> Tile:
        return self * -1

    def max(self, other: Operand) -> Tile:
        return binary(tile.Max, self, other)

    def min(self, other: Operand) -> Tile:
        return binary(tile.Min, self, other)

    def clamp(self, low: float, high: float) -> Tile:
        return self.max(low).min(high)

    def test(self, predicate: str, other: Operand) -> Condition:
        return Condition(predicate, self, self.number(other))

    def apply(self, kind: type[tile.Unary]) -> Tile:
        return emit(kind, self.scope, self.form, self.element, expand(self, self.form, self.scope))

    def cast(self, element: ScalarType, rounding: str = "rint") -> Tile:
        """One conversion that the vector unit has."""
        if element is self.element:
            return self
        if self.narrow is not None and self.narrow.element is element:
            return self.narrow
        if self.constant is not None and isinstance(element, FloatType):
            return self.number(float(self.constant), element)
        source = expand(self, self.form, self.scope)
        mode = None if rounding == "rint" else rounding
        result = emit(tile.Cast, self.scope, self.form, element, source, rounding=mode)
        keeps_fraction = isinstance(element, FloatType) or not isinstance(self.element, FloatType)
        is_exact = keeps_fraction and element.width > self.element.width
        return replace(result, narrow=self) if is_exact else result

    def bitcast(self, element: ScalarType) -> Tile:
        buffer = _as(self.scope, expand(self, self.form, self.scope), element)
        return Tile(buffer, self.scope, self.form)


Operand = Tile | float


class Condition(NamedTuple):
    """A comparison that is not yet made: a mask cannot be repeated, but its operands can."""

    predicate: str
    lhs: Tile
    rhs: Tile
    is_negated: bool = False

    def __invert__(self) -> Condition:
        return self._replace(is_negated=not self.is_negated)

    def transposed(self) -> Condition:
        return self._replace(lhs=self.lhs.transposed(), rhs=self.rhs.transposed())

    def select(self, on_true: Tile, on_false: Operand) -> Tile:
        chosen = [on_true, on_true.number(on_false)]
        on_true, on_false = reversed(chosen) if self.is_negated else chosen
        if self.lhs.constant is not None and self.rhs.constant is not None:
            holds = arith.RELATIONS[self.predicate](self.lhs.constant, self.rhs.constant)
            return on_true if holds else on_false
        operands = self.lhs, self.rhs, on_true, on_false
        form, scope = meeting(*operands)
        mask = scope.value(tile.Alloc(result=tile.mask_type(tile.BufType(form.shape, f32))))
        rhs = self.rhs.value if self.rhs.is_scalar else expand(self.rhs, form, scope)
        lhs = expand(self.lhs, form, scope)
        scope.add(tile.Compare(lhs, rhs, dst=mask, predicate=self.predicate))
        element = _movable(on_true.element)
        first = _as(scope, expand(on_true, form, scope), element)
        is_direct = on_false.is_scalar and on_false.element is element
        second = on_false.value if is_direct else _as(scope, expand(on_false, form, scope), element)
        result = emit(tile.Select, scope, form, element, mask, first, second)
        return Tile(_as(scope, result.value, on_true.element), scope, form)

    def indicator(self) -> Tile:
        """1.0 where it holds, and else 0.0, in f32."""
        return self.select(self.lhs.number(1.0, f32), 0.0)


def as_integers(value: Tile | Condition) -> Tile:
    """A tile as it is, and a condition as ones and zeros."""
    return value.indicator().cast(i32) if isinstance(value, Condition) else value


def meeting(*tiles: Tile) -> tuple[Form, Scope]:
    return Form.joining(each.form for each in tiles), deepest(each.scope for each in tiles)


def emit(
    kind: type[tile.Compute], scope: Scope, form: Form, element: ScalarType, *ins: Any, **attrs: Any
) -> Tile:
    dst = scope.alloc(form.shape, element)
    scope.add(kind(*ins, dst=dst, **attrs))
    return Tile(dst, scope, form)


def _movable(element: ScalarType) -> ScalarType:
    """The type as which every target selects and repeats such elements, bit for bit."""
    return f32 if element is i32 else element


def _as(scope: Scope, buffer: Value[Any], element: ScalarType) -> Value[Any]:
    if buffer.type.element is element:
        return buffer
    return scope.value(tile.View(buffer, result=tile.BufType(buffer.type.shape, element)))


def reshaped(x: Tile, form: Form, element: ScalarType | None = None) -> Tile:
    """The same bytes, in another form."""
    view = tile.View(x.value, result=tile.BufType(form.shape, element or x.element))
    return Tile(x.scope.value(view), x.scope, form)


def expand(source: Tile, form: Form, scope: Scope) -> Value[Any]:
    """A buffer that holds `source` repeated to `form`. A new one is filled in `scope`."""
    if source.is_scalar:
        return emit(tile.Fill, scope, form, source.element, source.value).value
    if source.form == form:
        return source.value
    element = _movable(source.element)
    axis = None if source.form == _SINGLE else int(source.form.cols is None)
    moved = emit(tile.Broadcast, scope, form, element, _as(scope, source.value, element), axis=axis)
    return _as(scope, moved.value, source.element)


def copy_into(dst: Value[Any], source: Tile, form: Form, scope: Scope) -> None:
    if source.is_scalar:
        scope.add(tile.Fill(source.value, dst=dst))
    else:
        scope.add(tile.Copy(expand(source, form, scope), dst=dst))


def variable(start: Tile, form: Form, outer: Scope, body: Scope) -> Tile:
    """New buffers that are set to `start` in `outer`, for a loop with that body to update."""
    buffer = outer.alloc(form.shape, start.element)
    copy_into(buffer, start, form, outer)
    return Tile(buffer, body, form, high=start.high and variable(start.high, form, outer, body))


def assign(kept: Tile, following: Tile) -> None:
    """Updates a `variable`."""
    for old, new in zip(kept.words, following.words, strict=True):
        if new.value is not old.value:
            copy_into(old.value, new, old.form, old.scope)


def binary(kind: type[tile.Binary | tile.BufferBinary], lhs: Tile, other: Operand) -> Tile:
    rhs = lhs.number(other)
    if lhs.element is i32 and kind in _ON_CONSTANTS and None not in (lhs.constant, rhs.constant):
        return lhs.number(i32.wrap(_ON_CONSTANTS[kind](lhs.constant, rhs.constant)))
    form, scope = meeting(lhs, rhs)
    if kind in _COMMUTATIVE and (lhs.is_scalar or (rhs.form == form and lhs.form != form)):
        lhs, rhs = rhs, lhs
    first = expand(lhs, form, scope)
    if rhs.is_scalar and issubclass(kind, tile.Binary):
        return emit(kind, scope, form, lhs.element, first, rhs.value)
    if all(form) and rhs.form != form and kind in _FOLDED and isinstance(lhs.element, FloatType):
        axis = 0 if rhs.form.cols else 1
        vector = expand(rhs, Form(form.rows, None) if axis else rhs.form, scope)
        return emit(_FOLDED[kind], scope, form, lhs.element, first, vector, axis=axis)
    return emit(kind, scope, form, lhs.element, first, expand(rhs, form, scope))


def choose(condition: Tile, on_true: Tile, on_false: Tile) -> Tile:
    """One of two tiles, by a scalar of type i1."""
    form, scope = meeting(condition, on_true, on_false)
    if on_true.is_scalar and on_false.is_scalar:
        return Tile(
            scope.value(arith.Select(condition.value, on_true.value, on_false.value)), scope
        )
    dst, branches = scope.alloc(form.shape, on_true.element), []
    for source in on_true, on_false:
        copy_into(dst, source, form, branch := scope.nested())
        branches.append(branch.close())
    scope.add(scf.If(condition.value, then=branches[0], otherwise=branches[1]))
    return Tile(dst, scope, form)


def constant(number: float, element: ScalarType, root: Scope) -> Tile:
    return Tile(root.emission.constant(number, element), root)


def ramp(size: int, scope: Scope) -> Tile:
    """0, 1, 2, ... as a row of i32."""
    return emit(tile.Iota, scope, Form(None, size), i32, scope.emission.constant(0, i32))
