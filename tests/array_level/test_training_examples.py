"""The examples from a training step give NumPy's values on every target."""

import numpy as np
import pytest

import tilec
from support import EXAMPLES, TRAINING_EXAMPLES
from support.random_moves import random_bits
from support.triton_modules import require_triton

RANDOM = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def rope():
    x, cos, sin = normal(2, 3, 5, 36, dtype=np.float16), normal(5, 36), normal(5, 36)
    y = x * cos + np.concatenate([-x[..., 18:], x[..., :18]], -1) * sin
    return [x, cos, sin, x * 0], {3: y}


def embedding():
    table, ids = normal(11, 70, dtype=np.float16), RANDOM.integers(0, 11, 19)
    return [table, ids, np.zeros((19, 70), np.float16)], {2: table[ids]}


def embedding_backward():
    dy, ids, sums = normal(19, 70, dtype=np.float16), RANDOM.integers(0, 11, 19), np.zeros((11, 70))
    np.add.at(sums, ids, dy)
    return [dy, ids, normal(11, 70)], {2: sums}


def cross_entropy():
    x, labels = normal(5, 300, dtype=np.float16), np.array([299, -100, 0, 7, 7])
    p = np.exp(x.astype(float)) / np.exp(x.astype(float)).sum(1, keepdims=True)
    hit = np.arange(300) == labels[:, None]
    wanted = {2: -(np.log(p) * hit).sum(1), 3: (p - hit) * (labels >= 0)[:, None]}
    return [x, labels, normal(5), x * 0], wanted


def layernorm_backward():
    x, dy, w = normal(37, 70), normal(37, 70), normal(70)
    mean, rstd = x.mean(1), 1 / x.std(1)
    unit, g = (x - mean[:, None]) * rstd[:, None], dy * w
    dx = (g - g.mean(1)[:, None] - unit * (g * unit).mean(1)[:, None]) * rstd[:, None]
    return [x, dy, w, mean, rstd, x * 0, w * 0, w * 0], {5: dx, 6: (dy * unit).sum(0), 7: dy.sum(0)}


def batchnorm():
    x, w, b = normal(4, 5, 49), normal(5), normal(5)
    mean, variance = x.mean((0, 2)), x.var((0, 2))
    y = (x - mean[:, None]) * (w / np.sqrt(variance + 1e-5))[:, None] + b[:, None]
    return [x, w, b, x * 0, w * 0, w * 0, 1e-5], {3: y, 4: mean, 5: variance}


def cumsum():
    x = RANDOM.integers(-9, 9, (3, 5000)).astype(np.float32)
    return [x, x * 0], {1: x.cumsum(1)}


def dropout():
    x, seed = normal(7, 90, dtype=np.float16), 2**40 + 5
    stays = (random_bits(seed, x.shape).view(np.uint32) >> 8) / 2**24 >= 0.25
    return [x, x * 0, seed, 0.25], {1: x * stays / 0.75}


@pytest.mark.parametrize("target", ["pto", "ascendc", "triton"])
@pytest.mark.parametrize("name", [*TRAINING_EXAMPLES, "embedding_backward"])
def test_example(name, target):
    if target == "triton":
        require_triton()
    values, wanted = globals()[name]()
    path = EXAMPLES / f"{name if name in TRAINING_EXAMPLES else 'embedding'}.mlir"
    outcome = tilec.run(path, values, entry=name, target=target)
    for number, each in wanted.items():
        error = 2e-3 if outcome[number].dtype == np.float16 else 2e-5
        np.testing.assert_allclose(outcome[number], each, error, error)


def test_random_numbers_are_even_and_unrelated():
    """Neighbouring elements and neighbouring seeds share no more bits than chance gives."""
    text = """func.func @f(%seed: i64) -> tensor<65536xi32> {
      %like = tensor.empty() : tensor<65536xi32>
      %r = array.random %seed, %like : i64, tensor<65536xi32> -> tensor<65536xi32>
      return %r : tensor<65536xi32>
    }"""
    first, second, far = (tilec.run(text, [seed]).returned[0] for seed in (0, 1, 1 << 32))
    for words in first, first ^ np.roll(first, 1), first ^ second, first ^ far:
        shares = np.unpackbits(words.view(np.uint8)).reshape(-1, 32).mean(0)
        assert np.abs(shares - 0.5).max() < 5 * 0.5 / 256


@pytest.mark.parametrize("runtime", ["inline", "none"])
def test_sizes_that_cannot_agree_raise_in_the_printed_function(runtime):
    require_triton()
    x = normal(1, 1, 2, 7, dtype=np.float16)
    with pytest.raises(tilec.CompileError, match=r"'tensor.concat' at line 21 needs two extents"):
        tilec.run(
            EXAMPLES / "rope.mlir",
            [x, normal(2, 7), normal(2, 7), x],
            target="triton",
            runtime=runtime,
        )


@pytest.mark.parametrize("target", ["pto", "ascendc", "triton"])
def test_a_device_reads_0_and_writes_nothing_out_of_range(target):
    if target == "triton":
        require_triton()
    rows, ids, path = (
        normal(3, 8, dtype=np.float16),
        np.array([-1, 2, 2**32]),
        EXAMPLES / "embedding.mlir",
    )
    taken = tilec.run(path, [rows, ids, rows + 1], entry="embedding", target=target)[2]
    np.testing.assert_array_equal(taken, [[0] * 8, rows[2], [0] * 8])
    sums = tilec.run(path, [rows, ids, normal(3, 8)], entry="embedding_backward", target=target)[2]
    np.testing.assert_array_equal(sums, [[0] * 8, [0] * 8, rows[1]])
    with pytest.raises(tilec.CompileError, match="has the index -1, which is out of range for 3"):
        tilec.run(path, [rows, ids, rows], entry="embedding")
