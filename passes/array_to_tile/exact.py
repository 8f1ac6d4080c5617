"""Float results that must be rounded once or not at all, from f32 and i32 tile ops.

Most of them rest on rounding to odd: an inexact value becomes the neighbour whose last bit is 1.
Such a value is never a tie of a type with two bits fewer, so rounding it again does no harm.
"""

from __future__ import annotations

import math as real
from collections.abc import Sequence

from tilec.dialects import tile
from tilec.ir.types import ScalarType, f16, f32, i32
from tilec.passes.array_to_tile.elements import I32_MAX, I32_MIN
from tilec.passes.array_to_tile.tiles import Tile

#: The bits of an f32 that hold its exponent, and what one step of the exponent adds to them.
_EXPONENT_BITS, _EXPONENT_STEP = 0x7F800000, 2.0**23
_LEAST_F32 = 2.0**-149


def _abs(x: Tile) -> Tile:
    return x.apply(tile.Abs)


def copysign(size: Tile, sign: Tile) -> Tile:
    return ((size.bitcast(i32) & I32_MAX) | (sign.bitcast(i32) & I32_MIN)).bitcast(f32)


def polynomial(x: Tile, coefficients: Sequence[float]) -> Tile:
    """The coefficients start with the constant one."""
    *rest, second_highest, highest = coefficients
    total = x * highest + second_highest
    for coefficient in reversed(rest):
        total = total * x + coefficient
    return total


def power_of_two(n: Tile) -> Tile:
    """2^n, for whole floats from -126 to 127."""
    return ((n + 127) * _EXPONENT_STEP).cast(i32).bitcast(f32)


def scaled(x: Tile, n: Tile) -> Tile:
    """x * 2^n, for whole floats from -252 to 252."""
    half = (n * 0.5).apply(tile.Round)
    return x * power_of_two(half) * power_of_two(n - half)


def _sum_and_error(a: Tile, b: Tile) -> tuple[Tile, Tile]:
    """The rounded sum, and exactly what it lacks (Knuth's two-sum)."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def _product_and_error(a: Tile, b: Tile) -> tuple[Tile, Tile]:
    """The rounded product, and exactly what it lacks (Dekker's). Halves of 12 bits multiply exactly."""
    a_high, b_high = ((each.bitcast(i32) & -(1 << 12)).bitcast(f32) for each in (a, b))
    a_low, b_low, product = a - a_high, b - b_high, a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _to_odd(nearest: Tile, error: Tile) -> Tile:
    """nearest + error, rounded to odd. An error that is NaN counts as none."""
    bits = nearest.bitcast(i32)
    is_too_far = (error * copysign(nearest.number(1), nearest)).test("lt", 0)
    odd = is_too_far.select(bits - 1, bits) | 1
    return _abs(error).test("gt", 0).select(odd.bitcast(f32), nearest)


def fused_multiply_add(a: Tile, b: Tile, c: Tile, type: ScalarType) -> Tile:
    """a * b + c as an f32 that is, or that rounds to, the nearest value of `type`.

    This is Boldo and Melquiond's emulation, on operands that are scaled so that no step overflows
    or underflows.
    """
    if type is f16:  # The product is exact, and f32 has range to spare.
        return _to_odd(*_sum_and_error(a * b, c))
    up, down = _scale_factors(a, b, c)
    product, product_error = _product_and_error(a * up, b * up)
    # An addend that scaling would flush must still break a tie.
    addend = c * up * up
    addend = _abs(addend).test("lt", 2.0**-100).select(c.clamp(-(2.0**-100), 2.0**-100), addend)
    head, head_error = _sum_and_error(addend, product)
    tail = _to_odd(*_sum_and_error(head_error, product_error))
    total, error = _sum_and_error(head, tail)
    # With no tail, the head has the right sign of zero. The tail is NaN if the head is infinite.
    total = _abs(tail).test("gt", 0).select(total, head)
    result = total * down * down
    lost = total - result * up * up
    if type is not f32:
        return _to_odd(result, lost + error)
    # A subnormal result was rounded twice. That is wrong only if it lost half a step, which is 1.0
    # when scaled up, and the first rounding went the same way.
    beyond = error.test("eq", 0).select(error, lost * copysign(error.number(1), error))
    return beyond.test("eq", 1).select((total + lost) * down * down, result)


def _scale_factors(a: Tile, b: Tile, c: Tile) -> tuple[Tile, Tile]:
    """A power of two by which to scale both `a` and `b`, and its reciprocal.

    Scaling keeps the steps of a multiply-add in range. The power is 1 unless the product is above
    2^100, or is below 2^-98 while `c` is below 2^-50.
    """
    a, b = _abs(a).max(_LEAST_F32), _abs(b).max(_LEAST_F32)
    is_huge = ((a * 2.0**-65) * (b * 2.0**-65)).test("gt", 2.0**-30)
    is_tiny = (a * b).max(_abs(c) * 2.0**-48).test("lt", 2.0**-98)
    exponent = is_huge.select(a.number(-65), is_tiny.select(a.number(75), 0))
    return power_of_two(exponent), power_of_two(-exponent)


def remainder(a: Tile, b: Tile) -> Tile:
    """C's fmod. With a = m * 2^i and b = n * 2^j for whole m and n, it is (m * 2^(i - j) mod n) * 2^j.

    Repeated squaring gives the power modulo n, so the work does not depend on i - j.
    """
    a_size, b_size = _abs(a), _abs(b)
    (m, i), (n, j) = _whole_and_exponent(a_size), _whole_and_exponent(b_size)
    modulus = n.cast(i32)

    def reduced(x: Tile, estimate: Tile) -> Tile:
        """Subtracts a multiple of n from x. The float `estimate` of x picks it, as x may wrap."""
        return x - (estimate / n).cast(i32) * modulus

    def times(x: Tile, y: Tile) -> Tile:
        """x * y modulo n, between -n/2 and n/2. The second step repairs the first's estimate."""
        rough = reduced(x.cast(i32) * y.cast(i32), x * y)
        return reduced(rough, rough.cast(f32)).cast(f32)

    gap = (i - j).max(0)
    sixteens = ((gap - 7.5) * (1 / 16)).apply(tile.Round)
    power = power_of_two(sixteens)
    power = reduced(power.cast(i32), power).cast(f32)
    for _ in range(4):
        power = times(power, power)
    rest = times(times(power, power_of_two(gap - sixteens * 16)), m)
    rest = scaled(rest.test("lt", 0).select(rest + n, rest), j) + a_size * 0
    rest = b_size.test("gt", 0).select(copysign(rest, a), real.nan)
    return a_size.test("lt", b_size).select(a, rest)


def _whole_and_exponent(x: Tile) -> tuple[Tile, Tile]:
    """Floats m and i with x = m * 2^i, where m is whole and below 2^24."""
    field = (x.bitcast(i32) & _EXPONENT_BITS).cast(f32) * (1 / _EXPONENT_STEP)
    exponent = field.max(1) - 150
    return scaled(x, -exponent), exponent
