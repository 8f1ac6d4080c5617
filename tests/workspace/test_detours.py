"""An op that a target computes through other element types gives the very bits that it means, at
the ends of each type's range and next to the ties of each rounding."""

import ml_dtypes
import numpy as np
import pytest

import tilec
from support.tile_calls import DTYPES, Call, Kernel, is_float, make_call

SHAPE = (3, 21)
TARGETS = ["pto", "ascendc"]
ON_INTEGERS = [
    "add", "sub/scalar", "mul", "mul/scalar", "neg", "abs", "relu", "max", "min/scalar", "fill",
    "iota", "compare/lt", "compare/ge/scalar", "reduce_sum/last", "reduce_max/last/keep",
    "reduce_min/first", "broadcast/vector", "broadcast_mul/1", "select/scalar", "clamp",
    "gather_mask/indices",
]  # fmt: skip


def extremes(dtype, shape, random):
    """Numbers from all over the type's range, many of them at its ends or next to a power of two."""
    bits = 8 * dtype.itemsize
    size = int(np.prod(shape))
    powers = np.uint64(1) << random.integers(0, bits, size, np.uint64)
    near = powers + (powers >> np.uint64(8)) * random.integers(0, 2, size, np.uint64)
    near += random.integers(-1, 2, size).astype(np.uint64)
    anywhere = random.integers(0, 1 << bits, size, np.uint64)
    words = np.choose(random.integers(0, 3, size), [near, ~near, anywhere])
    return words.astype(f"u{dtype.itemsize}").view(dtype).reshape(shape)


def assert_same_as_written(kernel, target, arch):
    wanted = tilec.run(kernel.text, kernel.args)
    for got, want in zip(
        tilec.run(kernel.text, kernel.args, target=target, arch=arch), wanted, strict=True
    ):
        if isinstance(want, np.ndarray):
            wide = np.float64 if want.dtype == ml_dtypes.bfloat16 else want.dtype
            np.testing.assert_array_equal(got.astype(wide), want.astype(wide), kernel.text)


def with_extremes(name, element):
    call, random = make_call(name, element, SHAPE), np.random.default_rng(1)
    is_control = {"select/scalar": 0, "gather_mask/indices": 1}.get(name)
    call.ins = [
        each if number == is_control else extremes(each.dtype, each.shape, random)[()]
        for number, each in enumerate(call.ins)
    ]
    return call


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ON_INTEGERS)
def test_integers_wrap_and_keep_their_order(name, target):
    for element, arch in ("i8", "a2a3"), ("ui8", "a5"), ("ui16", "a2a3"), ("ui32", "a2a3"):
        assert_same_as_written(Kernel(with_extremes(name, element)), target, arch)


@pytest.mark.parametrize(
    "name", ["mul", "abs", "min/scalar", "fill", "compare/lt", "broadcast/column"]
)
def test_64_bit_integers_on_a5(name):
    assert_same_as_written(Kernel(with_extremes(name, "i64"), "slices"), "pto", "a5")


@pytest.mark.parametrize("target", TARGETS)
def test_bytes_are_gathered(target):
    for name, element, arch in ("gather", "i8", "a2a3"), ("gather/operand", "ui8", "a5"):
        assert_same_as_written(Kernel(make_call(name, element, SHAPE), "slices"), target, arch)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["sub", "mul", "div/scalar", "max", "sqrt", "round", "topk"])
def test_bf16_is_rounded_once(name, target):
    for arch in "a2a3", "a5":
        assert_same_as_written(Kernel(make_call(name, "bf16", SHAPE), "in place"), target, arch)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "pair",
    ["i32 bf16", "i64 bf16", "ui32 bf16", "ui32 f32", "ui32 i8", "ui16 f16", "f32 ui16",
     "i32 ui16", "i8 ui32", "f32 ui32", "bf16 ui32", "i64 ui32"],
)  # fmt: skip
def test_casts_round_once_and_saturate(pair, target):
    source, result = pair.split()
    random = np.random.default_rng(2)
    values = extremes(np.dtype(DTYPES["i32" if is_float(source) else source]), (4, 100), random)
    if is_float(source):
        values = (values % 280001 / 4 - 2000).astype(DTYPES[source])
        values[0, :8] = [2**31 - 128, 2**31, 2**31 + 256, 2**32 - 256, 2**32, np.inf, np.nan, -1e10]
    dst = np.zeros(values.shape, DTYPES[result])
    for rounding in "rint", "round", "floor", "trunc":
        call = Call("cast", [values], dst, dst, f'rounding = "{rounding}"')
        assert_same_as_written(Kernel(call), target, "a2a3")
