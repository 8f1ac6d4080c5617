"""What the way out of an accumulator makes of its sums. `pto.Copy` describes a scale's bits."""

from __future__ import annotations

import numpy as np

from tilec.ir.types import IntegerType, ScalarType, f32
from tilec.sim import numerics, rounding
from tilec.sim.dtypes import Array, dtype_of

_FACTOR_BITS = np.uint64(0xFFFFE000)


def convert_out(sums: Array, result: ScalarType, relu: bool, scales: Array | None = None) -> Array:
    """The sums as a copy out of L0C delivers them: quantised, after a ReLU, and in the result's
    type.

    `scales` holds 64 bits for each column, or for all of them.
    """
    dtype = dtype_of(result)
    if scales is not None:
        sums = _quantised(sums, result, np.asarray(scales).astype(np.uint64))
    if relu:
        sums = np.maximum(sums, 0)
    if scales is not None and isinstance(result, IntegerType):
        return sums.astype(np.int64).astype(dtype)
    if scales is not None:
        return numerics.convert(sums, f32, result, sat="NOSAT" if result.size > 1 else "SAT")
    return sums.view(dtype) if sums.itemsize == dtype.itemsize else rounding.convert(sums, dtype)


def _quantised(sums: Array, result: ScalarType, scales: Array) -> Array:
    def bits(lowest: int, count: int) -> Array:
        return ((scales >> np.uint64(lowest)) & np.uint64((1 << count) - 1)).astype(np.int64)

    if isinstance(result, IntegerType) and result.size == 2:
        return np.asarray(np.clip(sums >> (bits(32, 4) + 1), -(2**15), 2**15 - 1))
    factors = np.asarray(scales & _FACTOR_BITS).astype(np.uint32).view(np.float32)
    scaled: Array = sums.astype(np.float32) * factors
    if not isinstance(result, IntegerType):
        largest = getattr(result, "largest", np.inf)
        return np.where(np.isinf(sums), scaled, scaled.clip(-largest, largest))
    offsets, lowest = bits(37, 8) - 256 * bits(45, 1), -128 * bits(46, 1)
    nine_bits = np.rint(np.nan_to_num(scaled)).clip(-256, 255)
    return np.asarray(np.clip(nine_bits + offsets, lowest, lowest + 255))
