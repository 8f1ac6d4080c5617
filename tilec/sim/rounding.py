"""Conversion between element types, with the rounding modes of the vector unit."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from tilec.sim.dtypes import Array, is_float


def _to_odd(values: Array) -> Array:
    whole = np.trunc(values)
    return np.where((whole != values) & (whole % 2 == 0), whole + np.sign(values), whole)


#: For each mode, the function that rounds float64 values to whole numbers.
ROUNDERS: dict[str, Callable[[Array], Array]] = {
    "rint": np.rint,
    "round": lambda values: np.trunc(values + np.copysign(np.nextafter(0.5, 0), values)),
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "odd": _to_odd,
}


def convert(
    values: Array, dtype: np.dtype[Any], rounding: str = "rint", *, saturate: bool = True
) -> Array:
    """`values` as `dtype`, rounded once. An integer result saturates or wraps, but an infinity always
    saturates. NaN gives 0."""
    if is_float(dtype):
        return _to_float(_widened(values, dtype), dtype, rounding)
    if is_float(values.dtype):
        exact = values.astype(np.float64)
        values = np.nan_to_num(ROUNDERS[rounding](exact))
        if not saturate:
            low_bits = np.fmod(values, 2.0**63).astype(np.int64).astype(dtype)
            return np.where(np.isinf(exact), convert(values, dtype), low_bits)
    elif not saturate:
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    result = np.asarray(values.astype(dtype))
    result[values <= limits.min] = limits.min
    result[values >= limits.max] = limits.max
    return result


def _widened(values: Array, dtype: np.dtype[Any]) -> Array:
    """Float64 values that round to `dtype` as `values` do.

    An integer past 2^53 would be rounded twice, so its low bits are folded into the one above them.
    """
    wide = values.astype(np.float64)
    if values.dtype.kind not in "iu" or values.itemsize < 8 or dtype.itemsize == 8:
        return wide
    low = values.dtype.type(0x7FF)
    return np.where(np.abs(wide) < 2.0**53, wide, (values | ((values & low) + low)) & ~low)


def round_mantissa(values: Array, bits: int, lowest_exponent: int, rounding: str) -> Array:
    """Rounds float64 values to `bits` bits after the leading one, with no limit on their size."""
    last_place = np.maximum(np.frexp(values)[1] - 1, lowest_exponent) - bits
    return np.asarray(np.ldexp(ROUNDERS[rounding](np.ldexp(values, -last_place)), last_place))


def _to_float(values: Array, dtype: np.dtype[Any], rounding: str) -> Array:
    if rounding == "rint" and dtype.kind == "f":
        return values.astype(dtype)
    facts = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    rounded = round_mantissa(values, facts.nmant, facts.minexp, rounding)
    largest = float(facts.max)
    highest = largest if rounding in ("floor", "trunc", "odd") else np.inf
    lowest = -largest if rounding in ("ceil", "trunc", "odd") else -np.inf
    return np.where(np.isinf(values), values, np.clip(rounded, lowest, highest)).astype(dtype)
