"""The float functions of `arith` and `math`, from the ones that the vector unit has."""

from __future__ import annotations

import math as real
from collections.abc import Callable
from functools import partial

from tilec.dialects import arith, math, tile
from tilec.ir import Op
from tilec.passes.array_to_tile import angles
from tilec.passes.array_to_tile.exact import copysign, polynomial, remainder, scaled
from tilec.passes.array_to_tile.tiles import Condition, Tile, binary

#: Abramowitz and Stegun, 7.1.26.
_ERF_SCALE = 0.3275911
_ERF_TAIL = (0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)
_ERF_SERIES = [
    2 / real.sqrt(real.pi) * (-1) ** n / (real.factorial(n) * (2 * n + 1)) for n in range(6)
]
#: log(erfc(x) / t) + x^2 as a polynomial in t = 1 / (1 + x / 2), to 1.2e-7. Numerical Recipes, 6.2.
_ERFC_EXPONENT = (
    -1.26551223, 1.00002368, 0.37409196, 0.09678418, -0.18628806,
    0.27886807, -1.13520398, 1.48851587, -0.82215223, 0.17087277,
)  # fmt: skip
_EXPM1_SERIES = [1 / real.factorial(n) for n in range(1, 8)]


def _exp(x: Tile) -> Tile:
    return x.apply(tile.Exp)


def _log(x: Tile) -> Tile:
    return x.apply(tile.Log)


def _exp2(x: Tile) -> Tile:
    """The whole part goes straight into the exponent, so that powers of two are exact."""
    whole = x.clamp(-200, 200).apply(tile.Round)
    return scaled(_exp((x - whole) * real.log(2)), whole)


def _log2(x: Tile) -> Tile:
    """log2(x). The nearest power of two is divided out first, so that powers of two are exact."""
    whole = (_log(x) * real.log2(real.e)).clamp(-200, 200).apply(tile.Round)
    return _log(scaled(x, -whole)) * real.log2(real.e) + whole


def _expm1(x: Tile) -> Tile:
    is_small = x.apply(tile.Abs).test("lt", 0.25)
    return is_small.select(x * polynomial(x, _EXPM1_SERIES), _exp(x) - 1)


def _log1p(x: Tile) -> Tile:
    """log(u) * x / (u - 1) for u = 1 + x: the quotient undoes the rounding of u."""
    near = x.min(1e30)
    u = near + 1
    return u.test("eq", 1).select(x, _log(x + 1) * (near / (u - 1)))


def _tanh(x: Tile) -> Tile:
    grown = _expm1(x.clamp(-10, 10) * 2)
    return grown / (grown + 2)


def _erf(x: Tile) -> Tile:
    size, square = x.apply(tile.Abs), x * x
    t = x.number(1) / (size * _ERF_SCALE + 1)
    far = -(t * polynomial(t, _ERF_TAIL) * _exp(-square)) + 1
    return size.test("lt", 0.5).select(x * polynomial(square, _ERF_SERIES), copysign(far, x))


def _erfc(x: Tile) -> Tile:
    """The square is split, so that the exponential does not magnify its rounding."""
    size = x.apply(tile.Abs).min(11)
    t, rough = x.number(1) / (size * 0.5 + 1), (size * 64).apply(tile.Round) * (1 / 64)
    tail = (
        t
        * _exp((rough - size) * (rough + size) + polynomial(t, _ERFC_EXPONENT))
        * _exp(-(rough * rough))
    )
    return x.test("lt", 0).select(-tail + 2, tail)


def _half_exp(size: Tile) -> Tile:
    """exp(size) / 2, computed so that it is still finite where exp(size) has just overflowed."""
    root = _exp(size * 0.5)
    return root * 0.5 * root


def _sinh(x: Tile) -> Tile:
    size = x.apply(tile.Abs)
    grown = _expm1(size.min(20))
    return copysign(
        size.test("lt", 20).select((grown + grown / (grown + 1)) * 0.5, _half_exp(size)), x
    )


def _cosh(x: Tile) -> Tile:
    half = _half_exp(x.apply(tile.Abs))
    return half + x.number(0.25) / half


def _log_of_sum(size: Tile, term: Tile) -> Tile:
    """log(1 + term), for a term that approaches 2 * size - 1 as `size` grows.

    The term may overflow, so for a large size the result is log(size) + log(2).
    """
    return size.test("gt", 2.0**14).select(_log(size) + real.log(2), _log1p(term))


def _asinh(x: Tile) -> Tile:
    size, square = x.apply(tile.Abs), x * x
    return copysign(_log_of_sum(size, size + square / ((square + 1).apply(tile.Sqrt) + 1)), x)


def _acosh(x: Tile) -> Tile:
    return _log_of_sum(x, (x - 1) + (x - 1).apply(tile.Sqrt) * (x + 1).apply(tile.Sqrt))


def _atanh(x: Tile) -> Tile:
    size = x.apply(tile.Abs)
    return copysign(_log1p(size * 2 / (-size + 1)) * 0.5, x)


def _cbrt(x: Tile) -> Tile:
    """The cube root: an estimate from exp and log, refined by one step of Newton's method.

    The step gives NaN for 0 and for infinity, so there the result is x itself.
    """
    size = x.apply(tile.Abs)
    rough = _exp(_log(size) * (1 / 3))
    root = rough - (rough - size / (rough * rough)) * (1 / 3)
    return root.test("eq", root).select(copysign(root, x), x)


def _floor(x: Tile) -> Tile:
    nearest = x.apply(tile.Round)
    return nearest.test("gt", x).select(nearest - 1, nearest)


def _round(x: Tile) -> Tile:
    """Rounds halves away from zero.

    It adds the float just below 0.5, because 0.5 itself would round 0.49999997 up to 1.
    """
    return copysign(_floor(x.apply(tile.Abs) + (0.5 - 2.0**-25)), x)


def _ignoring_nan(kind: type[tile.Binary], a: Tile, b: Tile) -> Tile:
    def or_else(x: Tile, other: Tile) -> Tile:
        is_number = x.constant is not None and not real.isnan(x.constant)
        return x if is_number else x.test("eq", x).select(x, other)

    return binary(kind, or_else(a, b), or_else(b, a))


def _native(kind: type[tile.Unary]) -> Callable[[Tile], Tile]:
    return lambda x: x.apply(kind)


#: The functions that are computed in f16 on f16 elements. The vector unit's own maximum and
#: minimum propagate NaN and order -0.0 below 0.0, as `arith` asks.
NATIVE: dict[type[Op], Callable[..., Tile]] = {
    arith.AddF: partial(binary, tile.Add),
    arith.SubF: partial(binary, tile.Sub),
    arith.MulF: partial(binary, tile.Mul),
    arith.MaximumF: partial(binary, tile.Max),
    arith.MinimumF: partial(binary, tile.Min),
    arith.MaxNumF: partial(_ignoring_nan, tile.Max),
    arith.MinNumF: partial(_ignoring_nan, tile.Min),
    arith.NegF: lambda x: -x,
    math.AbsF: _native(tile.Abs),
    math.Exp: _exp,
    math.Log: _log,
    math.Sqrt: _native(tile.Sqrt),
}
#: The functions that are computed in f32, and rounded once.
IN_F32: dict[type[Op], Callable[..., Tile]] = {
    math.Rsqrt: _native(tile.Rsqrt),
    math.Sin: angles.sin,
    math.Cos: angles.cos,
    math.PowF: partial(binary, tile.Pow),
    math.Exp2: _exp2,
    math.ExpM1: _expm1,
    math.Log2: _log2,
    math.Log10: lambda x: _log(x) / real.log(10),
    math.Log1p: _log1p,
    math.Tanh: _tanh,
    math.Erf: _erf,
    math.Erfc: _erfc,
    math.Sinh: _sinh,
    math.Cosh: _cosh,
    math.Asinh: _asinh,
    math.Acosh: _acosh,
    math.Atanh: _atanh,
    math.Cbrt: _cbrt,
    math.Tan: angles.tan,
    math.Asin: angles.asin,
    math.Acos: angles.acos,
    math.Atan: angles.atan,
    math.Atan2: angles.atan2,
    math.Trunc: lambda x: copysign(_floor(x.apply(tile.Abs)), x),
    math.Round: _round,
    math.CopySign: copysign,
    arith.RemF: remainder,
}
#: The roundings to whole numbers, in f32. The vector unit's rounding turns -0.0 into 0.0, so a
#: result that is zero may lack its sign.
ROUNDINGS: dict[type[Op], Callable[[Tile], Tile]] = {
    math.RoundEven: _native(tile.Round),
    math.Floor: _floor,
    math.Ceil: lambda x: -_floor(-x),
}

#: An unordered comparison holds where the opposite ordered one does not.
_OPPOSITES = {
    "ueq": "one", "une": "oeq", "ugt": "ole", "uge": "olt", "ult": "oge", "ule": "ogt",
    "uno": "ord", "true": "false",
}  # fmt: skip


def compare(predicate: str, a: Tile, b: Tile) -> Condition:
    if predicate in _OPPOSITES:
        return ~compare(_OPPOSITES[predicate], a, b)
    if predicate == "false":
        return a.test("lt", a)
    if predicate in ("one", "ord"):
        below = a.test("lt" if predicate == "one" else "le", b)
        return (below.indicator() + a.test("gt", b).indicator()).test("gt", 0)
    return a.test(predicate[1:], b)
