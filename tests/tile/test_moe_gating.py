"""The example gives NumPy's values, for a number of tokens that is no multiple of its tile."""

from pathlib import Path

import numpy as np
import pytest

import tilec

EXAMPLE = Path(__file__).parents[2] / "examples" / "moe_gating.mlir"


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_moe_gating(target, arch):
    logits = np.random.default_rng(0).standard_normal((37, 64), np.float32)
    arguments = [logits, np.zeros((37, 8), np.float32), np.zeros((37, 8), np.int32)]
    module = tilec.parse(EXAMPLE.read_text(), arch=arch)
    _, weights, experts = tilec.run(module, arguments, target=target, blocks=2)
    best = np.argsort(-logits, axis=1)[:, :8]
    powers = np.exp(np.take_along_axis(logits, best, 1))
    np.testing.assert_array_equal(experts, best)
    np.testing.assert_allclose(weights, powers / powers.sum(1, keepdims=True), 1e-5)
