"""The trigonometric functions of `math`, in f32, for arguments of any size."""

from __future__ import annotations

import math

from tilec.dialects import tile
from tilec.ir.types import ScalarType, f16, f32, i32
from tilec.passes.array_to_tile.exact import copysign, polynomial
from tilec.passes.array_to_tile.integers import shifted_right
from tilec.passes.array_to_tile.tiles import Tile, emit, expand

#: The first 192 bits of 1 / (2 pi) after the point.
_TURNS_PER_RADIAN = 0x28BE60DB_9391054A_7F09D5F4_7D4D3770_36D8A566_4F10E410
#: From this exponent field on, which is that of 2^15, an angle is reduced first.
_FIRST_EXPONENT = 142
_ATAN_SERIES = [(-1) ** n / (2 * n + 1) for n in range(9)]


def _looked_up(numbers: list[float], element: ScalarType, indices: Tile) -> Tile:
    *_, root = indices.scope.outward()
    table, emission = root.alloc((len(numbers),), element), root.emission
    for at, number in enumerate(numbers):
        root.add(tile.ElementStore(emission.constant(number, element), table, [emission.value(at)]))
    positions = expand(indices, indices.form, indices.scope)
    return emit(tile.GatherMask, indices.scope, indices.form, element, table, positions)


def _reduced(x: Tile) -> Tile:
    """An angle that the tile ops take, and that differs from `x` by whole turns.

    A large x is m * 256^k for an i32 m. A table has the fraction of a turn that 256^k radians are, in
    units of 2^-32, so the product wraps just as the angle does. This is Payne and Hanek's method.
    """
    if x.narrow is not None and x.narrow.element is f16:
        return x
    bits = x.bitcast(i32)
    exponent = (shifted_right(bits, bits.number(23), unsigned=False) & 0xFF) - _FIRST_EXPONENT
    entry = shifted_right(exponent.max(0), bits.number(3), unsigned=False)
    whole = (bits - (entry - 1) * (1 << 26)).bitcast(f32)
    fractions = [_TURNS_PER_RADIAN >> (128 - 8 * k) for k in range(-1, 14)]
    coarse = _looked_up([i32.wrap(each >> 32) for each in fractions], i32, entry)
    fine = _looked_up([each % 2**32 / 2**32 for each in fractions], f32, entry)
    turns = whole.cast(i32) * coarse + (whole * fine).cast(i32)
    angle = turns.cast(f32) * (math.tau / 2**32) + x * 0
    return x.apply(tile.Abs).test("lt", 2.0**15).select(x, angle)


def sin(x: Tile) -> Tile:
    return _reduced(x).apply(tile.Sin)


def cos(x: Tile) -> Tile:
    return _reduced(x).apply(tile.Cos)


def tan(x: Tile) -> Tile:
    angle = _reduced(x)
    return angle.apply(tile.Sin) / angle.apply(tile.Cos)


def atan2(y: Tile, x: Tile) -> Tile:
    """The angle within an eighth of a turn comes from a series, and the rest by symmetry."""
    across, up = x.apply(tile.Abs), y.apply(tile.Abs)
    least, most = across.min(up), across.max(up)
    ratio = least.test("eq", most).select(least.test("gt", 0).indicator(), least / most)
    is_steep = ratio.test("gt", math.tan(math.pi / 8))
    t = is_steep.select((ratio - 1) / (ratio + 1), ratio)
    angle = t * polynomial(t * t, _ATAN_SERIES) + is_steep.select(t.number(math.pi / 4), 0)
    angle = up.test("gt", across).select(-angle + math.pi / 2, angle)
    angle = copysign(x.number(1), x).test("lt", 0).select(-angle + math.pi, angle)
    return copysign(angle, y)


def atan(x: Tile) -> Tile:
    return atan2(x, x.number(1))


def _other_side(x: Tile) -> Tile:
    return ((-x + 1) * (x + 1)).apply(tile.Sqrt)


def asin(x: Tile) -> Tile:
    return atan2(x, _other_side(x))


def acos(x: Tile) -> Tile:
    return atan2(_other_side(x), x)
