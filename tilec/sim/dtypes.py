"""NumPy's dtype for each element type."""

from __future__ import annotations

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from tilec.ir.types import FloatType, IntegerLike, ScalarType, i1

Array = NDArray[Any]

_SMALL_FLOATS = {
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
}


@cache
def dtype_of(type: ScalarType) -> np.dtype[Any]:
    """Signless integers are signed. A type that NumPy lacks is held as its raw bits."""
    if type is i1:
        return np.dtype(np.bool_)
    if isinstance(type, FloatType):
        dtype: np.dtype[Any] = np.dtype(_SMALL_FLOATS.get(type.name, f"f{type.size}"))
        return dtype
    is_signed = isinstance(type, IntegerLike) and not type.is_unsigned
    return np.dtype(f"{'i' if is_signed else 'u'}{type.size}")


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind not in "biu"
