"""64-bit integers, as two tiles of i32 words, because the vector unit has no arithmetic for them.

A tile of such a type holds the low words, and its `high` tile the others. Without one, the numbers
are known to fit an i32, as an iota's do. Ops whose result then fits too cost no more than in i32.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tilec.dialects import arith, math, tile
from tilec.ir import Op, OpTable, Value
from tilec.ir.types import (
    FloatType,
    IntegerLike,
    IntegerType,
    ScalarType,
    bf16,
    element_of,
    f32,
    i32,
    i64,
    ui32,
)
from tilec.passes._tile_lowering.scalars import bits_of
from tilec.passes.array_to_tile import integers
from tilec.passes.array_to_tile.elements import I32_MIN, is_wide, rounded, wrapped
from tilec.passes.array_to_tile.integers import shifted_left, shifted_right
from tilec.passes.array_to_tile.scopes import Form, Scope
from tilec.passes.array_to_tile.tiles import (
    Condition,
    Tile,
    as_integers,
    emit,
    expand,
    meeting,
    ramp,
    reshaped,
)


def _is_nonzero(x: Tile) -> Tile:
    sign = x.clamp(-1, 1)
    return sign * sign


def _is_below(a: Tile, b: Tile) -> Tile:
    """1 where a < b as unsigned words, and else 0."""
    a = a + I32_MIN
    return _is_nonzero(a.max(b + I32_MIN) - a)


def _as_pairs(form: Form) -> Form:
    """The form of the words in a buffer of 64-bit elements."""
    *rows, cols = form.shape
    return Form(rows[0] if rows else None, 2 * cols)


@dataclass(frozen=True)
class Words:
    """The numbers `high * 2^32 + low`, where `low` is unsigned. Arithmetic wraps."""

    low: Tile
    high: Tile

    @classmethod
    def of(cls, x: Tile) -> Words:
        return cls(replace(x, high=None), x.high or x.clamp(-1, 0))

    @classmethod
    def number(cls, number: int, like: Tile) -> Words:
        return cls(*(like.number(i32.wrap(word), i32) for word in (number, number >> 32)))

    @classmethod
    def split(cls, longs: Tile) -> Words:
        """The words of a buffer of 64-bit elements."""
        scope, form = longs.scope, longs.form
        pairs = reshaped(longs, _as_pairs(form), i32).value
        return cls(
            *(emit(tile.GatherMask, scope, form, i32, pairs, pattern=p) for p in ("P0101", "P1010"))
        )

    @classmethod
    def nearest(cls, x: Tile, rounding: str = "rint") -> Words:
        return cls.split(x.cast(f32).cast(i64, rounding))

    @property
    def tile(self) -> Tile:
        return replace(self.low, narrow=None, high=self.high)

    def joined(self, form: Form, scope: Scope) -> Tile:
        """Interleaves the low and the high words into a buffer of i64.

        Widening puts each word at an even position, and a gather moves the high words to the odd
        ones.
        """
        *rows, cols = form.shape
        pairs, (*_, root) = _as_pairs(form), scope.outward()
        low, high = (
            reshaped(Tile(expand(each, form, scope), scope, form).cast(i64), pairs, i32)
            for each in (self.low, self.high)
        )
        places = ramp(2 * cols, root)
        offsets = (places & -2) * i32.size
        if rows:
            offsets += (ramp(rows[0], root) * (cols * i64.size)).transposed()
        moved = emit(tile.Gather, scope, pairs, i32, high.value, offsets.bitcast(ui32).value)
        return reshaped((places & 1).test("eq", 0).select(low, moved), form, i64)

    def to_float(self, type: ScalarType = f32) -> Tile:
        """The nearest value of `type` to the signed number, in its carrier."""
        longs = self.joined(*meeting(self.low, self.high))
        return longs.cast(bf16).cast(f32) if type is bf16 else rounded(longs.cast(f32), type)

    @property
    def sign(self) -> Tile:
        return (self.high.clamp(-1, 1) * 2 + _is_nonzero(self.low)).clamp(-1, 1)

    def each(self, function: Callable[[Tile, Tile], Tile], other: Words) -> Words:
        return Words(function(self.low, other.low), function(self.high, other.high))

    def __add__(self, other: Words) -> Words:
        low = self.low + other.low
        return Words(low, self.high + other.high + _is_below(low, other.low))

    def __sub__(self, other: Words) -> Words:
        return Words(self.low - other.low, self.high - other.high - _is_below(self.low, other.low))

    def __mul__(self, other: Words) -> Words:
        """The product modulo 2^64.

        The carry out of the low words' product is computed from their 16-bit halves, whose products
        fit 32 bits.
        """

        def upper(x: Tile) -> Tile:
            return shifted_right(x, x.number(16), unsigned=True)

        (a0, a1), (b0, b1) = ((x & 0xFFFF, upper(x)) for x in (self.low, other.low))
        middle = a1 * b0 + upper(a0 * b0)
        carry = a1 * b1 + upper(middle) + upper(a0 * b1 + (middle & 0xFFFF))
        return Words(self.low * other.low, carry + self.low * other.high + self.high * other.low)

    def shifted(self, count: Tile, *, left: bool = False, unsigned: bool = False) -> Words:
        """Shifts by `count` modulo 32, and then by a whole word if the count has that bit."""
        bits, is_near = count & 31, (count & 32).test("eq", 0)
        rest = -bits + 31
        if left:
            low = shifted_left(self.low, bits)
            crossing = shifted_right(self.low, bits.number(1), unsigned=True)
            high = shifted_left(self.high, bits) | shifted_right(crossing, rest, unsigned=False)
            return Words(is_near.select(low, 0), is_near.select(high, low))
        high = shifted_right(self.high, bits, unsigned=unsigned)
        low = shifted_right(self.low, bits, unsigned=True) | shifted_left(self.high * 2, rest)
        fill = high.number(0) if unsigned else self.high.clamp(-1, 0)
        return Words(is_near.select(low, high), is_near.select(high, fill))

    def compare(self, predicate: str, other: Words) -> Condition:
        """The low words decide where the high ones are equal."""
        if predicate in ("eq", "ne"):
            differences = (self.low - other.low) | (self.high - other.high)
            return integers.order(predicate, differences, differences.number(0))
        is_tied, shift = self.high.test("eq", other.high), I32_MIN * predicate.startswith("u")
        keys = (is_tied.select(each.low + I32_MIN, each.high + shift) for each in (self, other))
        return integers.order(predicate[-2:], *keys)

    def divided(self, other: Words, rounding: str) -> Words:
        """A signed quotient. Each division in f32 gives at least 21 more bits of it."""
        divisor, rest, parts = other.to_float(), self, []
        for _ in range(3):
            parts.append(Words.nearest(rest.to_float() / divisor))
            rest -= parts[-1] * other
        correction = integers.correction(rounding, self.sign, other.sign, rest.sign)
        return sum(parts, Words.of(correction))

    def divided_unsigned(self, other: Words) -> Words:
        """The unsigned quotient, by way of a signed division.

        Half of the dividend is a valid signed number. Twice its quotient is at most 1 too small,
        which a comparison of the remainder repairs.
        """
        half = self.shifted(self.low.number(1), unsigned=True).divided(other, "floor")
        zero = Words.number(0, self.low)
        short = (half + half).each(other.high.clamp(-1, 0).test("eq", 0).select, zero)
        return short + Words.of(as_integers((self - short * other).compare("uge", other)))


def from_scalar(x: Tile) -> Tile:
    """The words of a 64-bit scalar."""
    if x.constant is not None:
        number = i64.wrap(int(x.constant))
        return x.number(number, i32) if i32.wrap(number) == number else Words.number(number, x).tile
    scope, is_index = x.scope, not isinstance(x.element, IntegerType)
    bits = (
        scope.value(arith.IndexCast(x.value, result=i64))
        if is_index
        else bits_of(x.value, scope.indices)
    )
    upper = scope.value(arith.ShRSI(bits, x.number(32, i64).value))
    return Words(
        *(Tile(scope.value(arith.TruncI(v, result=i32)), scope) for v in (bits, upper))
    ).tile


def to_buffer(x: Tile, form: Form, scope: Scope, element: ScalarType) -> Value[Any]:
    return Words.of(x).joined(form, scope).bitcast(element).value


#: Each gives the tile of an op on 64-bit integers, or None if the recipe for i32 is right for it.
RECIPES: OpTable[Callable[..., Tile | Condition | None]] = OpTable()

_ROUNDINGS: dict[type[Op], str] = {arith.FloorDivSI: "floor", arith.CeilDivSI: "ceil"}
_KEEP_FITTING = arith.ShRSI | arith.RemSI | arith.MaxSI | arith.MinSI | arith.MaxUI | arith.MinUI


def is_involved(op: Op) -> bool:
    return any(is_wide(element_of(each.type)) for each in (*op.operands, *op.results))


@RECIPES
def _arithmetic(op: arith.IntBinary, x: Tile, y: Tile) -> Tile | None:
    kind, fits = type(op), not (x.high or y.high)
    if fits and isinstance(op, arith.ShRSI):
        return shifted_right(x, y.min(31), unsigned=False)
    if fits and (kind in integers.BITWISE or isinstance(op, _KEEP_FITTING)):
        return None
    a, b = Words.of(x), Words.of(y)
    if kind in integers.BITWISE:
        return a.each(integers.BITWISE[kind], b).tile
    if isinstance(op, arith.Shift):
        return a.shifted(b.low, left=kind is arith.ShLI, unsigned=op.unsigned).tile
    if isinstance(op, arith.Division):
        return _division(op, a, b).tile
    if isinstance(op, arith.AddI | arith.SubI | arith.MulI):
        result: Words = kind.function(a, b)
        return result.tile
    wins = a.compare("su"[op.unsigned] + ("ge" if kind.function is max else "le"), b)
    return a.each(wins.select, b).tile


def _division(op: arith.Division, a: Words, b: Words) -> Words:
    rounding = _ROUNDINGS.get(type(op), "trunc")
    quotient = a.divided_unsigned(b) if op.unsigned else a.divided(b, rounding)
    if isinstance(op, arith.CeilDivUI):
        return quotient + Words.of(_is_nonzero((a - quotient * b).sign))
    return a - quotient * b if isinstance(op, arith.RemSI | arith.RemUI) else quotient


@RECIPES
def _compare(op: arith.CmpI, x: Tile, y: Tile) -> Condition | None:
    return Words.of(x).compare(op.predicate, Words.of(y)) if x.high or y.high else None


@RECIPES
def _magnitude(op: math.AbsI, x: Tile) -> Tile:
    a = Words.of(x)
    return a.each(a.high.clamp(-1, 0).test("eq", 0).select, Words.number(0, x) - a).tile


@RECIPES
def _cast(op: arith.Cast, x: Tile) -> Tile | None:
    source, result = op.elements
    if isinstance(source, FloatType):
        if op.unsigned:
            x = x.cast(f32).test("ge", 2.0**63).select(x.cast(f32) - 2.0**64, x.cast(f32))
        return Words.nearest(x, "trunc").tile
    if isinstance(result, FloatType) and op.unsigned:
        # Halving keeps the last bit as a sticky one, so that the number is still rounded once.
        a = Words.of(x)
        half = a.shifted(a.low.number(1), unsigned=True)
        far = replace(half, low=half.low | (a.low & 1)).to_float(result) * 2
        return a.high.clamp(-1, 0).test("eq", 0).select(a.to_float(result), far)
    if isinstance(result, FloatType):
        return Words.of(x).to_float(result) if x.high else None
    assert isinstance(result, IntegerLike)
    if is_wide(source):
        return x if is_wide(result) else wrapped(replace(x, high=None), result)
    if op.unsigned and source.width == 32:
        return replace(x, high=x.number(0))
    return None
