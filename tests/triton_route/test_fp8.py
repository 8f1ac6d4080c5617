"""FP8 on Triton gives ml_dtypes' bits, at every value and at every boundary between two."""

import ml_dtypes
import numpy as np
import pytest

from support.triton_modules import call, load_cast

TYPES = {"f8E4M3FN": ml_dtypes.float8_e4m3fn, "f8E5M2": ml_dtypes.float8_e5m2}


def converted(op, source, result, values, dtype):
    return call(load_cast(op, source, result).f, [values, np.zeros(values.shape, dtype)])[1]


@pytest.mark.parametrize("name", TYPES)
def test_conversions(name):
    every = np.arange(256, dtype=np.uint8).view(TYPES[name])
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    with np.errstate(all="ignore"):
        wide = np.concatenate([halves, np.nextafter(halves, np.inf), np.nextafter(halves, -np.inf)])
        pairs = [
            (converted("extf", name, "f32", every, np.float32), every.astype(np.float32)),
            (converted("truncf", "f32", name, wide, TYPES[name]), wide.astype(TYPES[name])),
        ]
    for got, wanted in ([each.astype(np.float32) for each in pair] for pair in pairs):
        np.testing.assert_array_equal(got, wanted)
        assert (np.signbit(got) == np.signbit(wanted))[wanted == wanted].all()
