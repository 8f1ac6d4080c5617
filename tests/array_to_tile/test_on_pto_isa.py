"""The C++ that array kernels compile to, on pto-isa's CPU simulator and against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import EXAMPLES, chips, pto_isa

NAMES = ["softmax", "layernorm", "rmsnorm", "cumsum", "moe_gating"]
PROGRAMS = {name: EXAMPLES / f"{name}.mlir" for name in NAMES}
#: Each version of a dynamic kernel, with tails in both directions.
SHAPES = [(1, 1), (70, 37), (13, 781), (2, 70001)]


@pytest.fixture(scope="module")
def compiled():
    return pto_isa.build(PROGRAMS)


def normal(shape, dtype, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_softmax(compiled, shape):
    x = normal(shape, np.float16)
    _, y = compiled.run("softmax", [x, np.zeros_like(x)], blocks=3)
    grown = np.exp(x.astype(np.float64))
    assert_allclose(y, grown / grown.sum(1, keepdims=True), rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_layernorm(compiled, shape):
    x, (weight, bias) = normal(shape, np.float32), normal((2, shape[1]), np.float32, 1)
    args = [x, weight, bias, np.zeros_like(x), np.zeros_like(x[:, 0]), 1e-5]
    *_, y, mean, _ = compiled.run("layernorm", args, blocks=3)
    wide = x.astype(np.float64)
    normed = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 1e-5)
    assert_allclose(y, normed * weight + bias, rtol=1e-4, atol=1e-5)
    assert_allclose(mean, wide.mean(1), atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_rmsnorm(compiled, shape):
    x, weight = normal(shape, np.float16), normal(shape[1], np.float16, 1)
    _, _, y, _ = compiled.run("rmsnorm", [x, weight, np.zeros_like(x), 1e-6], blocks=3)
    wide = x.astype(np.float64)
    wanted = wide / np.sqrt((wide**2).mean(1, keepdims=True) + 1e-6) * weight
    assert_allclose(y, wanted, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_cumsum(compiled, shape):
    x = normal(shape, np.float32).round()
    _, y = compiled.run("cumsum", [x, np.zeros_like(x)], blocks=3)
    assert_allclose(y, x.cumsum(1))


def test_moe_gating(compiled):
    logits, weights = normal((37, 64), np.float32), np.zeros((37, 8), np.float32)
    *_, experts = compiled.run("moe_gating", [logits, weights, weights.astype(np.int32)], blocks=3)
    assert_allclose(experts, np.argsort(-logits, 1)[:, :8])


def test_the_chips_own_templates_accept_them():
    chips.type_check(PROGRAMS, "a2a3")
