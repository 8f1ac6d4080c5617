"""Functions that no array op computes, written in those that exist. Operands are f32 or f64.

They use series, Newton's method and the trapezoid rule, which need no tables of coefficients and
reach either precision by taking more terms.
"""

from __future__ import annotations

import math as real
from collections.abc import Sequence

from tilec.dialects import array, math
from tilec.dialects.array.builder import Array
from tilec.ir.types import i32

#: The Bernoulli numbers B2, B4, ...
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)


def _exp(x: Array) -> Array:
    return x.apply(math.Exp)


def _log(x: Array) -> Array:
    return x.apply(math.Log)


def _sqrt(x: Array) -> Array:
    return x.apply(math.Sqrt)


def _by_width(x: Array, single: int, double: int) -> int:
    return double if x.element.width == 64 else single


def _polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """The lowest power comes first."""
    total = x.builder.constant(coefficients[-1], x.element)
    for each in reversed(coefficients[:-1]):
        total = total * x + each
    return total


def _steps(x: Array, count: int) -> Array:
    """0, 1, 2, ... along a new first axis, which `_total` sums away."""
    return x.builder.iota([count, *[1] * x.rank], 0, i32).to(x.element)


def _total(terms: Array) -> Array:
    return terms.reduce(array.Sum, [0])


def whole_power(x: Array, exponent: int) -> Array:
    """For an exponent that is not negative."""
    if exponent < 2:
        return x if exponent else x.builder.full(x.shape, 1, x.element)
    half = whole_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def hypot(a: Array, b: Array) -> Array:
    """sqrt(a^2 + b^2), with no overflow on the way."""
    a, b = a.abs(), b.abs()
    ratio = a.min(b) / (large := a.max(b))
    length = large.eq(0).where(0, large * _sqrt(1 + ratio * ratio))
    return (a.eq(real.inf) | b.eq(real.inf)).where(real.inf, length)


def sinc(x: Array) -> Array:
    """sin(x) / x"""
    return x.eq(0).where(1, x.abs().eq(real.inf).where(0, x.apply(math.Sin) / x))


def next_after(x: Array, toward: Array) -> Array:
    """The neighbour of `x` on the side of `toward`. Any float type will do."""
    bits, sign = x.bits(), -(1 << x.element.width - 1)
    moved = ((x < toward) ^ (bits < 0)).where(bits + 1, bits - 1)
    moved = x.eq(0).where(toward.bits() & sign | 1, moved).bits(x.element)
    return (x.ne(x) | toward.ne(toward)).where(real.nan, x.eq(toward).where(toward, moved))


def _is_whole(x: Array) -> Array:
    return x.eq(x.apply(math.Floor))


def _angle(x: Array) -> Array:
    """pi * x, less a multiple of pi."""
    return (x - x.apply(math.RoundEven)) * real.pi


def _series(x: Array) -> tuple[int, list[tuple[int, float]]]:
    """From where on a series in the Bernoulli numbers is exact, and its (n, Bn)."""
    terms = _BERNOULLI[: _by_width(x, 4, 8)]
    return _by_width(x, 4, 10), [(2 * k + 2, each) for k, each in enumerate(terms)]


def lgamma(x: Array) -> Array:
    """Stirling's series, after a recurrence for small arguments and a reflection for negative ones."""
    (start, terms), y = _series(x), x.abs()
    product = small = y.min(start)
    for step in range(1, start):
        product = product * (small + step)
    z = (y < start).where(y + start, y)
    tail = _polynomial(1 / (z * z), [b / (n * (n - 1)) for n, b in terms]) / z
    value = (z - 0.5) * (_log(z) - 1) + (real.log(2 * real.pi) - 1) / 2 + tail
    value = (y.eq(1) | y.eq(2)).where(0, (y < start).where(value - _log(product), value))
    mirrored = real.log(real.pi) - _log(_angle(x).apply(math.Sin).abs()) - _log(y) - value
    return y.eq(real.inf).where(real.inf, (x < 0).where(mirrored, value))


def digamma(x: Array) -> Array:
    (start, terms), y = _series(x), (x < 0).where(1 - x, x)
    value = _log(z := y + start) - 0.5 / z
    value -= _polynomial(1 / (z * z), [0, *(b / n for n, b in terms)])
    for step in reversed(range(start)):
        value -= 1 / (y + step if step else y)
    mirrored = value - real.pi * _angle(x).apply(math.Cos) / _angle(x).apply(math.Sin)
    return (x < 0).where(_is_whole(x).where(real.nan, mirrored), value)


def _hurwitz(s: Array, q: Array) -> Array:
    """The sum of (q + k)^-s for q > 0: its first terms, and Euler and Maclaurin's formula."""
    s, q = s.builder.broadcast(s, q)
    start, terms = 12, _series(q)[1]
    z = q + start
    factor = s / z
    tail = z / (s - 1) + 0.5
    for n, b in terms:
        tail += factor * (b / real.factorial(n))
        factor *= (s + (n - 1)) * (s + n) / (z * z)
    last = z.apply(math.PowF, -s)
    return _total((q + _steps(q, start)).apply(math.PowF, -s)) + last.eq(0).where(0, last * tail)


def zeta(s: Array, q: Array) -> Array:
    """Hurwitz's zeta function. For q < 0 it needs a whole s, and the terms below 0 are mirrored."""
    part = (q < 0).where(q - q.apply(math.Floor), q)
    below = _hurwitz(s, 1 - part) - _hurwitz(s, 1 - q)
    value = _hurwitz(s, part)
    value = (q < 0).where(_is_whole(s).where(value + (1 - 2 * (s % 2)) * below, real.nan), value)
    value = ((q <= 0) & _is_whole(q)).where(real.inf, value)
    return s.eq(1).where(real.inf, (s < 1).where(real.nan, value))


def polygamma(order: int, x: Array) -> Array:
    if order == 0:
        return digamma(x)
    s = x.builder.constant(order + 1, x.element)
    if order > 1:
        return zeta(s, x) * (real.gamma(order + 1) * (1 if order % 2 else -1))
    value, wave = _hurwitz(s, x.max(1 - x)), real.pi / (x * real.pi).apply(math.Sin)
    return (x < 0.5).where(wave * wave - value, value)


def erfcx(x: Array) -> Array:
    """exp(x^2) * erfc(x). From 4 on it is Laplace's continued fraction."""
    fraction = x
    for k in range(_by_width(x, 8, 28), 0, -1):
        fraction = x + (k / 2) / fraction
    return (x < 4).where(_exp(x * x) * x.apply(math.Erfc), real.pi**-0.5 / fraction)


def _inverse_erf(y: Array, rest: Array) -> Array:
    """The x >= 0 with erf(x) = y and erfc(x) = rest, of which the smaller is the exact one."""
    # Winitzki's approximation is good to three digits, and each step of Newton's doubles them.
    logarithm, shape = (y < 0.5).where((-y * y).apply(math.Log1p), _log(rest * (1 + y))), 0.147
    middle = 2 / (real.pi * shape) + logarithm / 2
    x = _sqrt(_sqrt(middle * middle - logarithm / shape) - middle)
    x = (y < 0.05).where(y * (slope := real.sqrt(real.pi) / 2), x)
    for _ in range(_by_width(y, 2, 3)):
        scaled = erfcx(x)
        near = (y - x.apply(math.Erf)) * _exp(x * x)
        x += (y < 0.5).where(near, (_log(scaled) - x * x - _log(rest)) * scaled) * slope
    return rest.eq(0).where(real.inf, x)


def erfinv(x: Array) -> Array:
    return _inverse_erf(x.abs(), 1 - x.abs()).apply(math.CopySign, x)


def ndtri(p: Array) -> Array:
    """The quantile of the standard normal distribution."""
    x = _inverse_erf((2 * p - 1).abs(), 2 * p.min(1 - p))
    return x.apply(math.CopySign, p - 0.5) * real.sqrt(2)


def bessel_i(x: Array, order: int, scaled: bool = False) -> Array:
    """I0 or I1, and if `scaled` times exp(-|x|). In has x^n / pi times the integral over [0, pi] of
    exp(x cos t) sin(t)^2n, which is taken only as far as it is not negligible."""
    y, count = x.abs(), 32
    step = (15 / _sqrt(y)).min(real.pi) / count
    t = (_steps(y, count) + 0.5) * step
    half, whole = (t / 2).apply(math.Sin), t.apply(math.Sin)
    terms = _exp(-2 * (y * half * half))
    value = _total(terms * (x * whole * whole) if order else terms) * step / real.pi
    return y.eq(real.inf).where(0, value) if scaled else value * _exp(y)


def bessel_k(x: Array, order: int, scaled: bool = False) -> Array:
    """K0 or K1, and if `scaled` times exp(x). Kn is the integral of exp(-x cosh t) cosh(n t)."""
    count = _by_width(x, 128, 2048)
    step = 2 * (real.sqrt(20) / _sqrt(x)).apply(math.Asinh) / count
    half = ((_steps(x, count) + 0.5) * step / 2).apply(math.Sinh)
    terms = _exp(-2 * (x * half * half)) * step
    value = _total(terms + 2 * terms * half * half if order else terms)
    value = x.eq(0).where(real.inf, x.eq(real.inf).where(0, value))
    return value if scaled else value * _exp(-x)
