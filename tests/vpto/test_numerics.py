"""Rounding, saturation and the small floats, against ml_dtypes and exact arithmetic."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from tilec.dialects.pto.vpto import f4E1M2x2, f4E2M1x2, hif8
from tilec.ir.types import bf16, f8E4M3FN, f8E5M2, f16, f32, si16, si32, ui8, ui32
from tilec.sim import numerics
from tilec.sim.dtypes import dtype_of
from tilec.sim.numerics import convert

inf, nan = np.inf, np.nan
RANDOM_F32 = np.random.default_rng(0).integers(0, 2**32, 50_000).astype(np.uint32).view(np.float32)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def floats(values):
    return np.asarray(values).astype(np.float64)


@pytest.mark.parametrize("type", [f16, bf16, f8E4M3FN, f8E5M2], ids=str)
def test_nearest_even_without_saturation_is_what_ml_dtypes_does(type):
    got = convert(RANDOM_F32, f32, type, "R", "NOSAT")
    np.testing.assert_array_equal(floats(got), floats(RANDOM_F32.astype(dtype_of(type))))


@pytest.mark.parametrize(
    ("rnd", "expected"),
    [
        ("R", [2048, 2052, -2048, 2050, inf]),
        ("A", [2050, 2052, -2050, 2050, inf]),
        ("F", [2048, 2050, -2050, 2048, 65504]),
        ("C", [2050, 2052, -2048, 2050, inf]),
        ("Z", [2048, 2050, -2048, 2048, 65504]),
        ("O", [2050, 2050, -2050, 2050, 65504]),
    ],
)
def test_rounding_modes(rnd, expected):
    values = np.float32([2049, 2051, -2049, 2049.5, 1e6])
    assert convert(values, f32, f16, rnd, "NOSAT").tolist() == expected


@pytest.mark.parametrize(
    ("type", "saturated", "wrapped"),
    [
        (f8E4M3FN, [448, -448, 0, 448, -2], [nan, nan, nan, nan, -2]),
        (f8E5M2, [57344, -57344, 0, 57344, -2], [inf, -inf, nan, inf, -2]),
        (si16, [32767, -32768, 0, 32767, -2], [32767, -32768, 0, 1, -2]),
        (ui8, [255, 0, 0, 255, 0], [255, 0, 0, 1, 254]),
    ],
    ids=str,
)
def test_saturation(type, saturated, wrapped):
    values = np.float32([inf, -inf, nan, 65537, -2])
    np.testing.assert_array_equal(floats(convert(values, f32, type, "R", "SAT")), saturated)
    np.testing.assert_array_equal(floats(convert(values, f32, type, "R", "NOSAT")), wrapped)


def test_widening_keeps_infinity_and_nan_but_clamps_a_negative_integer():
    np.testing.assert_array_equal(convert(np.float16([inf, nan]), f16, f32), [inf, nan])
    assert convert(np.int16([-5, 5]), si16, ui32).tolist() == [0, 5]
    assert convert(np.int32([2**24 + 1]), si32, f32, "C").tolist() == [2**24 + 2]


def test_every_bf16_becomes_the_e2m1_of_ml_dtypes_with_the_even_lane_low():
    values = np.arange(2**16, dtype=np.uint16).view(ml_dtypes.bfloat16)
    codes = np.where(values != values, 0, values.astype(ml_dtypes.float4_e2m1fn).view(np.uint8))
    np.testing.assert_array_equal(convert(values, bf16, f4E2M1x2), codes[::2] | codes[1::2] << 4)


def test_e1m2_counts_quarters():
    values = np.array([0.125, 0.375, -1.75, 9], ml_dtypes.bfloat16)
    packed = convert(values, bf16, f4E1M2x2)
    assert packed.tolist() == [0x20, 0x7F]
    assert floats(convert(packed, f4E1M2x2, bf16)).tolist() == [0, 0.5, -1.75, 1.75]


def test_hif8_codes():
    codes = np.arange(256, dtype=np.uint8)
    values = convert(codes, hif8, f32)
    np.testing.assert_array_equal(
        values[[0, 1, 8, 0x6E, 0x6F, 0x80, 0x88]], [0, 2**-22, 1, 2**15, inf, nan, -1]
    )
    np.testing.assert_array_equal(convert(values, f32, hif8, "A", "NOSAT"), codes)
    rounded = convert(np.float32([1.0625, 18, 2**-23, 1e9, nan]), f32, hif8, "A")
    assert convert(rounded, hif8, f32).tolist() == [1.125, 20, 2**-22, 2**15, 0]


def test_hybrid_rounding_takes_its_threshold_from_the_low_bits():
    values = (np.float32([17, 17]).view(np.uint32) + np.uint32([0x0800, 0x2000])).view(np.float32)
    assert convert(convert(values, f32, hif8, "H"), hif8, f32).tolist() == [20, 16]


def test_multiply_add_rounds_once():
    """The exact sum lies just past a tie, by less than a double can hold."""
    addend, lhs, rhs = np.float32([[2**-70], [1 + 2**-12], [1 + 2**-12]])
    (got,) = numerics.fused_multiply_add(addend, lhs, rhs)
    assert Fraction(float(got)) == 1 + Fraction(1, 2**11) + Fraction(1, 2**23)


def test_sum_is_a_tree_of_pairs():
    assert numerics.tree_sum(np.float16([2048, 0, 1, 1, 4])) == 2054


def test_zero_is_larger_than_negative_zero_and_nan_wins():
    zeros = np.float32([-0.0, 0.0])
    assert not np.signbit(numerics.LANEWISE["vmax"](zeros, zeros[::-1].copy())).any()
    assert np.signbit(numerics.LANEWISE["vmin"](zeros, zeros[::-1].copy())).all()
    assert numerics.extreme_index(zeros, largest=True) == 1
    assert numerics.extreme_index(np.float32([1, nan, inf]), largest=True) == 1
