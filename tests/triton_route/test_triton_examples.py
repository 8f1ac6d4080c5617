"""The examples against torch, under each schedule, variant and layout."""

from functools import cache

import numpy as np
import pytest

import tilec
from support import EXAMPLES, triton_modules
from support.triton_modules import VARIANTS, call, force, load, needs_gpu

EPS = 1e-5


def normal(*shape, dtype=np.float16, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def example(name, rows, cols):
    """An example's arguments, and what torch gives in float64 for each one that it writes."""
    triton_modules.device()
    import torch
    import torch.nn.functional as F

    def exact(array):
        return torch.from_numpy(array.astype(np.float64))

    dtype = np.float32 if name in ("layernorm", "logsumexp", "column_sum") else np.float16
    x, other = (normal(rows, cols, dtype=dtype, seed=seed) for seed in (0, 1))
    weight, bias = (normal(cols, dtype=dtype, seed=seed) for seed in (2, 3))
    y, per_row = np.full_like(x, np.nan), np.full(rows, np.nan, np.float32)
    match name:
        case "softmax" | "log_softmax":
            return [x, y], {1: getattr(torch, name)(exact(x), -1)}
        case "causal_softmax":
            scores = np.stack([x, other])
            hidden = torch.ones(rows, cols).triu(1).bool()
            wanted = (exact(scores) * 0.5).masked_fill(hidden, -torch.inf).softmax(-1)
            return [scores, np.stack([y, y]), 0.5], {1: wanted}
        case "layernorm":
            wanted = F.layer_norm(exact(x + 5), [cols], exact(weight), exact(bias), EPS)
            return [x + 5, weight, bias, y, per_row, EPS], {3: wanted, 4: exact(x + 5).mean(1)}
        case "rmsnorm":
            return [x, weight, y, EPS], {2: F.rms_norm(exact(x), [cols], exact(weight), EPS)}
        case "add_rmsnorm":
            wanted = F.rms_norm(exact(x + other), [cols], exact(weight), EPS)
            return [x, other, weight, y, EPS], {1: exact(x + other), 3: wanted}
        case "logsumexp":
            return [x, per_row], {1: exact(x).logsumexp(1)}
        case "quantize_int8":
            scale = torch.from_numpy(np.abs(x).max(1).astype(np.float32) / np.float32(127))
            wanted = torch.round(torch.from_numpy(x).float() / scale[:, None])
            return [x, np.zeros(x.shape, np.int8), per_row], {1: wanted, 2: scale}
    return [x, bias], {1: exact(bias) + exact(x).sum(0)}


NAMES = (
    "softmax log_softmax causal_softmax layernorm rmsnorm add_rmsnorm logsumexp quantize_int8 "
    "column_sum"
).split()


@cache
def module(name, schedule="auto"):
    return load(EXAMPLES / f"{name}.mlir", schedule=schedule)


def check(printed, name, rows, cols, layout="dense"):
    values, wanted = example(name, rows, cols)
    got = call(getattr(printed, name), values, layout)
    for number, before in enumerate(values):
        if number in wanted:
            rtol, atol = {"float16": (1e-3, 1e-5), "float32": (1e-4, 1e-4), "int8": (0, 0)}[
                before.dtype.name
            ]
            np.testing.assert_allclose(got[number], wanted[number].numpy(), rtol, atol)
        else:
            np.testing.assert_array_equal(got[number], before)


@pytest.mark.parametrize("schedule", ["auto", "row-vector", "scalar"])
@pytest.mark.parametrize("name", NAMES)
def test_each_schedule(name, schedule):
    check(module(name, schedule), name, 3, 11)
    check(module(name, schedule), name, 2, 1, "stepped")


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", NAMES)
def test_each_variant(name, variant):
    printed = load(EXAMPLES / f"{name}.mlir")
    assert force(printed, variant)
    check(printed, name, 5, 37)


@pytest.mark.parametrize("layout", ["transposed", "padded", "stepped"])
@pytest.mark.parametrize("name", ["causal_softmax", "layernorm", "add_rmsnorm", "column_sum"])
def test_any_strides(name, layout):
    check(module(name), name, 3, 21, layout)
    check(module(name, "row-vector"), name, 2, 5, layout)


WIDTHS = (128, 256, 512, 1024, 2048, 4096, 127, 781, 1127, 4097)


@pytest.mark.parametrize("schedule", ["auto", "row-vector"])
@pytest.mark.parametrize("name", ["softmax", "layernorm"])
def test_standard_widths(name, schedule):
    rows = 2 if triton_modules.device() == "cpu" else 4096
    for cols in WIDTHS:
        check(module(name, schedule), name, rows, cols)


@pytest.mark.parametrize("name", ["softmax", "layernorm"])
def test_a_row_too_long_to_hold(name):
    check(module(name), name, 1, 33001)


@needs_gpu
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "shape", [(300, 50257), (3, 300001), (50000, 80), (2000, 3333), (2000, 1500), (700, 20001)]
)
def test_the_rules_own_choices_at_size(name, shape):
    check(module(name), name, *shape)
    check(module(name), name, *shape, "transposed")


def test_run_executes_the_printed_module():
    triton_modules.device()
    values, wanted = example("rmsnorm", 3, 10)
    outcome = tilec.run(EXAMPLES / "rmsnorm.mlir", values, target="triton")
    np.testing.assert_allclose(outcome[2], wanted[2].numpy(), 1e-3, 1e-5)


def test_run_says_what_to_install(monkeypatch):
    monkeypatch.setattr(triton_modules.running, "find_spec", lambda name: None)
    with pytest.raises(
        tilec.CompileError, match=r"softmax.mlir:2:1: error: .*needs torch and triton"
    ):
        tilec.run(EXAMPLES / "softmax.mlir", target="triton")
