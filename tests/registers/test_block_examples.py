"""The block examples against NumPy and ml_dtypes, bit for bit."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn

import tilec
from support import EXAMPLES

ROUTES = [
    {"target": target, "registers": on} for target in ("pto", "ascendc") for on in (True, False)
]
BLOCKS = 139


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_dequantize(route):
    rng = np.random.default_rng(0)
    codes = (np.arange(BLOCKS * 32) % 0x7F | rng.integers(0, 2, BLOCKS * 32) << 7).astype(np.uint8)
    q = codes.view(float8_e4m3fn).reshape(BLOCKS, 32)
    scales = np.ldexp(rng.normal(size=BLOCKS), rng.integers(-130, 125, BLOCKS)).astype(bfloat16)
    arguments = [q, scales, np.zeros(q.shape, bfloat16)]
    y = tilec.run(EXAMPLES / "block_dequantize.mlir", arguments, **route)[2]
    with np.errstate(over="ignore"):
        assert y.tobytes() == (q.astype(bfloat16) * scales[:, None]).tobytes()


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_quantize(route):
    x = np.random.default_rng(0).normal(size=(BLOCKS, 32)).astype(bfloat16)
    x[5] = 0
    wide = x.astype(np.float32)
    scales = (np.maximum(abs(wide).max(1), np.float32(1e-10)) / np.float32(448)).astype(bfloat16)
    q = (wide / scales.astype(np.float32)[:, None]).astype(float8_e4m3fn)
    arguments = [x, np.zeros_like(q), np.zeros_like(scales)]
    got = tilec.run(EXAMPLES / "block_quantize.mlir", arguments, **route)
    assert (got[1].tobytes(), got[2].tobytes()) == (q.tobytes(), scales.tobytes())
