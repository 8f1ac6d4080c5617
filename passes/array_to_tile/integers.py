"""The integer ops of `arith`, exactly, from what the vector unit has for i32: add, subtract,
multiply, min, max, and, or, and a test for equality."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tilec.dialects import arith, tile
from tilec.ir import Op
from tilec.ir.types import IntegerLike, element_of, f32, i32
from tilec.passes.array_to_tile.elements import (
    I32_MIN,
    is_unsigned,
    read_as,
    too_wide,
    unsupported,
    wrapped,
)
from tilec.passes.array_to_tile.tiles import Condition, Tile, binary


def _sign(x: Tile) -> Tile:
    return x.clamp(-1, 1)


def _nearest_quotient(a: Tile, b: Tile) -> tuple[Tile, Tile]:
    """q and r with a = q * b + r and |r| < |b|. A second f32 division repairs the first."""
    divisor = b.cast(f32)
    rough = (a.cast(f32) / divisor).cast(i32)
    rest = a - rough * b
    fine = (rest.cast(f32) / divisor).cast(i32)
    return rough + fine, rest - fine * b


def _quotient(rounding: str, a: Tile, b: Tile) -> Tile:
    quotient, rest = _nearest_quotient(a, b)
    # 1 if the true quotient is greater, and -1 if it is less.
    excess = _sign(rest) * _sign(b)
    if rounding == "trunc":
        return quotient - excess * (_sign(rest) * _sign(a)).min(0)
    return quotient + (excess.min(0) if rounding == "floor" else excess.max(0))


def _remainder(a: Tile, b: Tile) -> Tile:
    return a - _quotient("trunc", a, b) * b


def _shift_right(a: Tile, count: int, *, unsigned: bool) -> Tile:
    if count == 0:
        return a
    shifted = a.clamp(-1, 0) if count == 31 else _quotient("floor", a, a.number(1 << count))
    return shifted & ((1 << (32 - count)) - 1) if unsigned else shifted


#: The ops whose low bits follow from the low bits of their operands.
_MODULAR: dict[type[Op], Callable[[Tile, Tile], Tile]] = {
    arith.AddI: partial(binary, tile.Add),
    arith.SubI: partial(binary, tile.Sub),
    arith.MulI: partial(binary, tile.Mul),
}
#: The ops whose result is in the range of their type without wrapping.
_BITWISE: dict[type[Op], Callable[[Tile, Tile], Tile]] = {
    arith.AndI: lambda a, b: a & b,
    arith.OrI: lambda a, b: a | b,
    arith.XOrI: lambda a, b: (a | b) - (a & b),
}
_EXTREMES: dict[type[Op], type[tile.Binary]] = {
    arith.MaxSI: tile.Max,
    arith.MaxUI: tile.Max,
    arith.MinSI: tile.Min,
    arith.MinUI: tile.Min,
}
_DIVISIONS: dict[type[Op], Callable[[Tile, Tile], Tile]] = {
    arith.DivSI: partial(_quotient, "trunc"),
    arith.DivUI: partial(_quotient, "floor"),
    arith.FloorDivSI: partial(_quotient, "floor"),
    arith.CeilDivSI: partial(_quotient, "ceil"),
    arith.CeilDivUI: partial(_quotient, "ceil"),
    arith.RemSI: _remainder,
    arith.RemUI: _remainder,
}


def _in_order(x: Tile, type: IntegerLike, *, unsigned: bool) -> Tile:
    """Signed numbers that are in the order in which an op sees the elements."""
    if type.width < 32:
        return read_as(x, type, unsigned=unsigned)
    return x + I32_MIN if unsigned else x


def arithmetic(op: arith.IntBinary, a: Tile, b: Tile) -> Tile:
    type, kind, unsigned = element_of(op.result.type), op.__class__, op.unsigned
    assert isinstance(type, IntegerLike)
    if kind in _BITWISE:
        return _BITWISE[kind](a, b)
    if kind in _EXTREMES:
        a, b = (_in_order(each, type, unsigned=unsigned) for each in (a, b))
        result = binary(_EXTREMES[kind], a, b)
        if type.width >= 32:
            return _in_order(result, type, unsigned=unsigned)
        return result if unsigned == is_unsigned(type) else wrapped(result, type)
    if type.width > 32:
        raise too_wide(op, type)
    if kind in _MODULAR:
        return wrapped(_MODULAR[kind](a, b), type)
    a = read_as(a, type, unsigned=unsigned)
    if isinstance(op, arith.Shift):
        if b.constant is None or not 0 <= b.constant < type.width:
            raise unsupported(op, "a shift needs a constant count within the width")
        if kind is arith.ShLI:
            return wrapped(a * i32.wrap(1 << int(b.constant)), type)
        return wrapped(_shift_right(a, int(b.constant), unsigned=unsigned), type)
    if unsigned and type.width == 32:
        raise unsupported(op, "the vector unit cannot divide unsigned 32-bit integers")
    return wrapped(_DIVISIONS[kind](a, read_as(b, type, unsigned=unsigned)), type)


def compare(op: arith.CmpI, a: Tile, b: Tile) -> Condition:
    type, relation = element_of(op.lhs.type), op.predicate[-2:]
    assert isinstance(type, IntegerLike)
    if relation in ("eq", "ne"):
        return a.test("eq", b) if relation == "eq" else ~a.test("eq", b)
    unsigned = op.predicate[0] == "u"
    a, b = (_in_order(each, type, unsigned=unsigned) for each in (a, b))
    # a <= b exactly if max(a, b) is b, and a >= b exactly if min(a, b) is b.
    holds = (a.max(b) if relation in ("le", "gt") else a.min(b)).test("eq", b)
    return holds if relation in ("le", "ge") else ~holds


def to_float(x: Tile, type: IntegerLike, *, unsigned: bool) -> Tile:
    """The nearest f32."""
    if not unsigned or type.width < 32:
        return read_as(x, type, unsigned=unsigned).cast(f32)
    low = x & 0xFFFF
    high = (x - low).cast(f32)
    return high.test("lt", 0).select(high + 2.0**type.width, high) + low.cast(f32)


def from_float(x: Tile, type: IntegerLike, *, unsigned: bool) -> Tile:
    """Rounds toward zero. The result of a value that does not fit is not specified."""
    if unsigned and type.width == 32:
        x = x.cast(f32)
        x = x.test("ge", 2.0**31).select(x - 2.0**32, x)
    whole = x.cast(i32, "trunc")
    return whole if unsigned == is_unsigned(type) else wrapped(whole, type)
