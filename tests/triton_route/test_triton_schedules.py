"""The printed kernels of lit_tests/nests_to_blocks/schedules.mlir, in each variant and layout."""

import numpy as np
import pytest

import tilec
from support import ROOT
from support.triton_modules import VARIANTS, call, force, load, needs_gpu

SCHEDULES = ROOT / "lit_tests" / "nests_to_blocks" / "schedules.mlir"


def whole(*shape):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(np.float32)


def labels(rows, cols):
    """Those outside the row pick nothing, even if their low bits are inside it."""
    odd = [-100, -1, cols, (1 << 32) + 1, 0, cols - 1]
    return np.array([*odd, *np.arange(rows) * 7 % max(cols, 1)][:rows], np.int64)


ARGUMENTS = {
    "rows_and_columns": lambda m, n: [whole(m, n), whole(n), whole(m, n), whole(n), whole(n)],
    "written_in_the_sweep": lambda m, n: [whole(m, n), whole(m, n), whole(n)],
    "a_label_is_one_load": lambda m, n: [whole(m, n), labels(m, n), whole(m, n), whole(m)],
    "two_sweeps_and_columns": lambda m, n: [whole(m, n), whole(m), whole(n)],
    "few_long_scans": lambda m, n: [whole(m, n), whole(m, n), whole(m, n)],
    "chains": lambda m, n: [whole(3, m, n), whole(3, m), whole(3, m, n), whole(m)],
}


def check(module, name, values, layout="dense"):
    wanted = tilec.run(SCHEDULES, values, entry=name)
    for got, each in zip(call(getattr(module, name), values, layout), wanted, strict=True):
        peak = np.abs(each.astype(float)).max(initial=0)  # Past 2^24, an f32 sum rounds.
        rounds = each.dtype == np.float32 and peak > 2**24
        np.testing.assert_allclose(got, each, rtol=0, atol=rounds * peak * 2**-21)


@pytest.mark.parametrize("variant", [*VARIANTS, "PERSISTENT"])
def test_each_variant(variant):
    module = load(SCHEDULES)
    assert force(module, variant)
    for name, arguments in ARGUMENTS.items():
        check(module, name, arguments(19, 37))
        check(module, name, arguments(7, 20), "transposed")


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 0), (1, 1)])
def test_empty_rows_and_columns(shape):
    module = load(SCHEDULES)
    for name, arguments in ARGUMENTS.items():
        check(module, name, arguments(*shape))


@needs_gpu
@pytest.mark.parametrize("layout", ["dense", "transposed", "padded"])
@pytest.mark.parametrize("shape", [(3000, 768), (500, 4097), (300, 16384), (40, 70001), (9001, 24)])
def test_the_rules_own_choices_at_size(shape, layout):
    module = load(SCHEDULES)
    for name, arguments in ARGUMENTS.items():
        check(module, name, arguments(*shape), layout)


def test_quantising_rounds_ties_to_even_and_clamps():
    row = [0.5, 1.5, 2.5, -0.5, -1.5, 126.5, 127.5, -128.5, 1e30, np.inf, -np.inf, np.nan, 0]
    scales = np.array([1, 3, -7, 1e-40, 2e36, 0, np.inf], np.float32)
    with np.errstate(all="ignore"):
        x = np.array(row, np.float32) * np.nan_to_num(scales, posinf=1)[:, None]
        values = [x, scales, np.zeros(x.shape, np.int8)]
        check(load(SCHEDULES), "quantised", values)
