"""The arithmetic of the Ascend vector unit, on arrays whose dtypes are those of `dtype_of`.

Logical and physical vector ops both compute here, so they agree bit for bit.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from tilec.dialects.pto.packed import f4E1M2x2, f4E2M1x2, f8E8M0, hif8
from tilec.ir.types import FloatType, IntegerLike, ScalarType
from tilec.sim import rounding
from tilec.sim.dtypes import Array, dtype_of, is_float

_MODES = {"R": "rint", "A": "round", "F": "floor", "C": "ceil", "Z": "trunc", "O": "odd"}
#: The magnitude of each code. The fourth bit is the sign.
_FP4: dict[ScalarType, Array] = {
    f4E2M1x2: np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6]),
    f4E1M2x2: np.arange(8) / 4,
}
_HIF8_INFINITY, _HIF8_NAN = 0x6F, 0x80


def round_to_whole(values: Array, rnd: str) -> Array:
    """Whole numbers of the same float dtype."""
    return rounding.ROUNDERS[_MODES[rnd]](values.astype(np.float64)).astype(values.dtype)


def convert(
    values: Array, source: ScalarType, result: ScalarType, rnd: str = "R", sat: str = "SAT"
) -> Array:
    """Converts as `pto.vcvt` does, between any two types. Signless integers are signed.

    A float that widens is never saturated. FP4 holds two numbers in each byte, so it doubles or
    halves the last axis.
    """
    saturate = sat == "SAT"
    with np.errstate(all="ignore"):
        exact = decode(values, source)
        if isinstance(result, IntegerLike):
            numbers = values if isinstance(source, IntegerLike) else exact
            return rounding.convert(numbers, dtype_of(result), _MODES[rnd], saturate=saturate)
        if result in _FP4:
            return _to_fp4(exact, result, rnd)
        if result is hif8:
            return _to_hif8(exact, _hybrid_threshold(values) if rnd == "H" else None, saturate)
        assert isinstance(result, FloatType)
        if source.width == 64 and result.width == 32 and isinstance(source, IntegerLike):
            return rounding.convert(values, dtype_of(result), _MODES[rnd])  # f64 would round first.
        if saturate and (isinstance(source, IntegerLike) or result.width <= source.width):
            exact = np.where(np.isnan(exact), 0, exact.clip(-result.largest, result.largest))
        return rounding.convert(exact, dtype_of(result), _MODES[rnd])


def decode(values: Array, type: ScalarType) -> Array:
    """The numbers in float64. FP4 doubles the last axis."""
    if type is f8E8M0:
        return np.where(values == 255, np.nan, np.ldexp(1.0, values.astype(np.int32) - 127))
    if type in _FP4:
        codes = np.stack([values & 15, values >> 4], axis=-1).reshape(*values.shape[:-1], -1)
        return np.asarray(np.where(codes & 8, -1, 1) * _FP4[type][codes & 7])
    if type is hif8:
        codes = values & 0x7F
        magnitudes = np.where(codes == _HIF8_INFINITY, np.inf, _hif8_magnitudes()[codes])
        return np.where(values == _HIF8_NAN, np.nan, np.where(values >> 7, -1, 1) * magnitudes)
    return values.astype(np.float64)


def _to_fp4(exact: Array, type: ScalarType, rnd: str) -> Array:
    exact = np.where(np.isnan(exact), 0, exact)
    rounded = rounding.round_mantissa(exact, 1 if type is f4E2M1x2 else 2, 0, _MODES[rnd])
    codes = np.searchsorted(_FP4[type][:-1], np.abs(rounded)) | np.signbit(exact) << 3
    return np.asarray(codes[..., 0::2] | codes[..., 1::2] << 4, np.uint8)


@cache
def _hif8_magnitudes() -> Array:
    """The magnitude of each HiFloat8 code.

    A code's prefix says how many bits the exponent has, and the mantissa gets the rest.
    """
    magnitudes = [0.0, *(2.0 ** (code - 23) for code in range(1, 8))]
    for exponent_bits, mantissa_bits in ((0, 3), (1, 3), (2, 3), (3, 2), (4, 1)):
        sizes = range(1 << exponent_bits >> 1, 1 << exponent_bits)
        for exponent in [*sizes, *(-size for size in sizes if size)]:
            steps = 1 << mantissa_bits
            magnitudes += [(1 + step / steps) * 2.0**exponent for step in range(steps)]
    return np.array(magnitudes)


def _hybrid_threshold(values: Array) -> Array:
    """The fraction from which hybrid rounding goes up. The source's own lowest bits give it."""
    bits = values.view(f"u{values.itemsize}")
    return np.asarray((bits & 0x3FFF) / 0x4000 if values.itemsize == 4 else (bits & 1) / 2 + 0.25)


def _to_hif8(exact: Array, threshold: Array | None, saturate: bool) -> Array:
    order = np.argsort(_hif8_magnitudes())
    grid = _hif8_magnitudes()[order]  # The code of infinity is last, where 1.5 * 2**15 would be.
    size = np.abs(np.where(np.isnan(exact), 0, exact))
    below = np.searchsorted(grid[:-1], size, side="right") - 1
    fraction = (size - grid[below]) / (grid[below + 1] - grid[below])
    is_coarse = (size >= 16) | ((size < 0.125) & (size >= 2.0**-23))
    rank = below + (fraction >= (0.5 if threshold is None else np.where(is_coarse, threshold, 0.5)))
    codes = order[np.minimum(rank, grid.size - 1 - saturate)]
    codes |= (np.signbit(exact) & (codes > 0)) << 7
    return np.where(np.isnan(exact), 0 if saturate else _HIF8_NAN, codes).astype(np.uint8)


def tree_sum(values: Array) -> Array:
    """Adds neighbours along the last axis, in the values' dtype, until one is left."""
    while (count := values.shape[-1]) > 1:
        pairs = values[..., 0 : count - 1 : 2] + values[..., 1::2]
        values = np.concatenate([pairs, values[..., count - count % 2 :]], axis=-1)
    return values[..., 0]


def extreme(values: Array, *, largest: bool) -> Array:
    """The largest or smallest along the last axis. NaN wins, and 0 is larger than -0."""
    chosen = np.take_along_axis(values, extreme_index(values, largest=largest)[..., None], axis=-1)
    return chosen[..., 0]


def extreme_index(values: Array, *, largest: bool) -> Array:
    """Where `extreme` first occurs."""
    keys = values.astype(np.float64)
    keys = np.where(keys == 0, np.copysign(np.finfo(np.float64).tiny, keys), keys)
    return np.asarray(keys.argmax(axis=-1) if largest else keys.argmin(axis=-1))


def extreme_identity(dtype: np.dtype[Any], *, largest: bool) -> Any:
    """What an inactive lane counts as."""
    if is_float(dtype):
        return dtype.type(-np.inf if largest else np.inf)
    return dtype.type(np.iinfo(dtype).min if largest else np.iinfo(dtype).max)


def fused_multiply_add(accumulator: Array, lhs: Array, rhs: Array) -> Array:
    """`accumulator + lhs * rhs`, rounded once."""
    if not is_float(accumulator.dtype):
        return np.asarray(accumulator + lhs * rhs)
    if accumulator.dtype == np.float64:
        return np.asarray(np.vectorize(_fused_in_f64, [np.float64])(accumulator, lhs, rhs))
    addend, product = accumulator.astype(np.float64), lhs.astype(np.float64) * np.float64(rhs)
    total = addend + product
    share = total - addend
    error = (addend - (total - share)) + (product - share)
    return rounding.convert(_make_odd(total, error), accumulator.dtype)


def _fused_in_f64(addend: float, lhs: float, rhs: float) -> float:
    """addend + lhs * rhs, rounded once. No wider float holds the product, so it uses fractions."""
    if not (math.isfinite(lhs) and math.isfinite(rhs) and lhs and rhs):
        return addend + lhs * rhs
    if not math.isfinite(addend):
        return addend
    exact = Fraction(addend) + Fraction(lhs) * Fraction(rhs)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def _make_odd(rounded: Array, error: Array) -> Array:
    """Turns an inexact result into the neighbour with an odd last bit, which may be rounded again."""
    moves = (np.abs(error) > 0) & (rounded.view(f"u{rounded.itemsize}") & 1 == 0)
    return np.where(
        moves, np.nextafter(rounded, np.copysign(np.inf, error).astype(rounded.dtype)), rounded
    )


def _precisely(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda values: rounding.convert(function(values.astype(np.float64)), values.dtype)


def _on_bits(function: Callable[..., Array]) -> Callable[..., Array]:
    def apply(*operands: Array) -> Array:
        first = operands[0]
        return function(*(each.view(f"u{first.itemsize}") for each in operands)).view(first.dtype)

    return apply


@dataclass(frozen=True)
class Extremum:
    """A maximum or minimum in which NaN wins and -0 is less than 0, to be used like its ufunc.

    The vector unit and `arith` both order the zeros so, while NumPy gives either.
    """

    ufunc: np.ufunc
    #: From the sign bits of the candidates, the sign bit of a result that is zero.
    sign: np.ufunc

    def __call__(self, lhs: Any, rhs: Any) -> Array:
        return self._signed(self.ufunc(lhs, rhs), lambda: self.sign(*map(np.signbit, (lhs, rhs))))

    def reduce(self, values: Array, axis: int, dtype: Any = None, **options: Any) -> Array:
        result = self.ufunc.reduce(values, axis, dtype, **options)
        keepdims = options.get("keepdims", False)
        return self._signed(
            result, lambda: self.sign.reduce(np.signbit(values), axis, keepdims=keepdims)
        )

    @staticmethod
    def _signed(result: Any, is_negative: Callable[[], Any]) -> Array:
        if not is_float(result.dtype) or not (is_zero := result == 0).any():
            return np.asarray(result)
        zeros = np.where(is_negative(), -0.0, 0.0).astype(result.dtype)
        return np.where(is_zero, zeros, result)


maximum, minimum = Extremum(np.maximum, np.logical_and), Extremum(np.minimum, np.logical_or)


def _divide(lhs: Array, rhs: Array) -> Array:
    return np.asarray(lhs / rhs if is_float(lhs.dtype) else (lhs - np.fmod(lhs, rhs)) // rhs)


def _shift(function: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    def apply(values: Array, counts: Array) -> Array:
        wide = function(values.astype(np.int64), np.asarray(counts, np.int64).clip(0, 32))
        return wide.astype(values.dtype)

    return apply


def _leaky(values: Array, slopes: Array) -> Array:
    return np.where(values > 0, values, values * slopes)


def _exp_of_difference(lhs: Array, rhs: Array) -> Array:
    return LANEWISE["vexp"](lhs.astype(np.float32) - rhs.astype(np.float32))


#: The function of each instruction, by mnemonic. A scalar operand is an array of the lanes' dtype.
LANEWISE: dict[str, Callable[..., Array]] = {
    "vabs": np.abs,
    "vneg": np.negative,
    "vexp": _precisely(np.exp),
    "vln": _precisely(np.log),
    "vsqrt": _precisely(np.sqrt),
    "vrelu": lambda values: maximum(values, np.zeros_like(values)),
    "vnot": _on_bits(operator.invert),
    "vadd": np.add,
    "vsub": np.subtract,
    "vmul": np.multiply,
    "vdiv": _divide,
    "vmax": maximum,
    "vmin": minimum,
    "vand": _on_bits(operator.and_),
    "vor": _on_bits(operator.or_),
    "vxor": _on_bits(operator.xor),
    "vshl": _shift(operator.lshift),
    "vshr": _shift(operator.rshift),
    "vprelu": _leaky,
    "vlrelu": _leaky,
    "vmula": fused_multiply_add,
    "vmadd": lambda factor, other, addend: fused_multiply_add(addend, factor, other),
    "vaxpy": lambda source, addend, scalar: fused_multiply_add(addend, source, scalar),
    "vexpdif": _exp_of_difference,
}
LANEWISE |= {
    f"{name}s": LANEWISE[name] for name in ("vadd", "vmul", "vmax", "vmin", "vshl", "vshr")
}


def has_meaning(mnemonic: str, rhs: Array) -> Array | bool:
    """False in the lanes that the chip leaves open: a negative shift, or an integer over 0."""
    if mnemonic.startswith("vsh"):
        return rhs >= 0
    return mnemonic != "vdiv" or is_float(rhs.dtype) or rhs != 0


def compare(mode: str, lhs: Array, rhs: Array) -> Array:
    """Compares lane by lane. `mode` is eq, ne, lt, le, gt or ge."""
    return np.asarray(getattr(operator, mode)(lhs, rhs))


def power(base: Array, exponent: Array) -> Array:
    if is_float(base.dtype):
        return np.asarray(np.power(base, exponent))
    # Of the reciprocals of whole numbers, only those of 1 and -1 are whole.
    reciprocal = np.where(np.abs(base) == 1, np.power(base, exponent & 1), 0)
    return np.where(exponent < 0, reciprocal, np.power(base, np.maximum(exponent, 0)))
