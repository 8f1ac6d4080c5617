"""The integer ops of `arith`, exactly, from what the vector unit has for i32: add, subtract,
multiply, min, max, and, or, shifts and a test for equality."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tilec.dialects import arith, tile
from tilec.ir import Op
from tilec.ir.types import FloatType, IntegerLike, bf16, element_of, f32, i32
from tilec.passes.array_to_tile.elements import (
    I32_MIN,
    is_unsigned,
    read_as,
    rounded,
    unsupported,
    wrapped,
)
from tilec.passes.array_to_tile.exact import power_of_two
from tilec.passes.array_to_tile.tiles import Condition, Tile, as_integers, binary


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
    return quotient + correction(rounding, _sign(a), _sign(b), _sign(rest))


def correction(rounding: str, a: Tile, b: Tile, rest: Tile) -> Tile:
    """What rounds q as asked, from the signs in a = q * b + rest, where |rest| < |b|."""
    direction = rest * b  # 1 if the true quotient is greater, and -1 if it is less.
    if rounding == "trunc":
        return direction * (-(rest * a)).max(0)
    return direction.min(0) if rounding == "floor" else direction.max(0)


def _remainder(a: Tile, b: Tile) -> Tile:
    return a - _quotient("trunc", a, b) * b


def _two_to_the(count: Tile) -> Tile:
    """1 << count, by way of a float's exponent. It is negated on the way, so that 2^31 fits."""
    if count.constant is not None:
        return count.number(i32.wrap(1 << int(count.constant)))
    return -(-power_of_two(count.cast(f32))).cast(i32)


def shifted_left(a: Tile, count: Tile) -> Tile:
    return a * _two_to_the(count)


def shifted_right(a: Tile, count: Tile, *, unsigned: bool) -> Tile:
    """a >> count. The count is taken modulo 32, so that no element is undefined."""
    count = count & 31
    if count.constant == 0:
        return a
    shifted = binary(tile.ShiftRight, a, count)
    return shifted & (_two_to_the(-count + 31) * 2 - 1) if unsigned else shifted


def _divide_unsigned(op: arith.IntBinary, a: Tile, b: Tile) -> Tile:
    """Divides all 32 bits. Half of `a` is a signed number, and twice its quotient is at most 1 short."""
    half = shifted_right(a, a.number(1), unsigned=True)
    short = _quotient("floor", half, b) * ((b.clamp(-1, 0) + 1) * 2)  # 0 if b is 2^31 or more.
    rest, divisor = a - short * b + I32_MIN, b + I32_MIN
    quotient = short + as_integers(rest.min(divisor).test("eq", divisor))
    if isinstance(op, arith.DivUI):
        return quotient
    rest = a - quotient * b
    return rest if isinstance(op, arith.RemUI) else quotient + as_integers(~rest.test("eq", 0))


#: The ops whose low bits follow from the low bits of their operands.
_MODULAR: dict[type[Op], Callable[[Tile, Tile], Tile]] = {
    arith.AddI: partial(binary, tile.Add),
    arith.SubI: partial(binary, tile.Sub),
    arith.MulI: partial(binary, tile.Mul),
}
#: The ops whose result is in the range of their type without wrapping.
BITWISE: dict[type[Op], Callable[[Tile, Tile], Tile]] = {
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
    if kind in BITWISE:
        return BITWISE[kind](a, b)
    if kind in _EXTREMES:
        a, b = (_in_order(each, type, unsigned=unsigned) for each in (a, b))
        result = binary(_EXTREMES[kind], a, b)
        if type.width >= 32:
            return _in_order(result, type, unsigned=unsigned)
        return result if unsigned == is_unsigned(type) else wrapped(result, type)
    if kind in _MODULAR:
        return wrapped(_MODULAR[kind](a, b), type)
    a = read_as(a, type, unsigned=unsigned)
    if isinstance(op, arith.Shift) and not 0 <= (b.constant or 0) < type.width:
        raise unsupported(op, f"a shift needs a count from 0 to {type.width - 1}")
    if kind is arith.ShLI:
        return wrapped(shifted_left(a, b), type)
    if isinstance(op, arith.Shift):
        return wrapped(shifted_right(a, b, unsigned=unsigned), type)
    if unsigned and type.width == 32:
        return _divide_unsigned(op, a, b)
    return wrapped(_DIVISIONS[kind](a, read_as(b, type, unsigned=unsigned)), type)


def compare(op: arith.CmpI, a: Tile, b: Tile) -> Condition:
    type, relation = element_of(op.lhs.type), op.predicate[-2:]
    assert isinstance(type, IntegerLike)
    if relation not in ("eq", "ne"):
        a, b = (_in_order(each, type, unsigned=op.predicate[0] == "u") for each in (a, b))
    return order(relation, a, b)


def order(relation: str, a: Tile, b: Tile) -> Condition:
    """Compares i32s. a <= b exactly if max(a, b) is b, and a >= b exactly if min(a, b) is b."""
    if relation in ("eq", "ne"):
        return a.test("eq", b) if relation == "eq" else ~a.test("eq", b)
    holds = (a.max(b) if relation in ("le", "gt") else a.min(b)).test("eq", b)
    return holds if relation in ("le", "ge") else ~holds


def to_float(x: Tile, type: IntegerLike, result: FloatType, *, unsigned: bool) -> Tile:
    """The nearest value of `result`, in its carrier."""
    nearest = _to_f32(x, type, unsigned=unsigned)
    if result is bf16 and type.width >= 32:
        # From 2^24 on, f32 would round too. So the low byte is first folded into the bit above it,
        # which keeps the number off the ties of bf16. In f16 such a number is infinite anyway.
        odd = _to_f32((x | ((x & 0xFF) + 0xFF)) & ~0xFF, type, unsigned=unsigned)
        nearest = nearest.apply(tile.Abs).test("lt", 2.0**24).select(nearest, odd)
    return rounded(nearest, result)


def _to_f32(x: Tile, type: IntegerLike, *, unsigned: bool) -> Tile:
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
