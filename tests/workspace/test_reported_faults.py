"""Kinds of silent fault that users of other Ascend compilers have reported.

Those that are one fixed program are in lit_tests/insert_sync/reported_faults.mlir.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilec

X = np.random.default_rng(0).normal(size=(32, 256)).astype(np.float32)


@pytest.fixture(params=["pto-a2a3", "pto-a5", "ascendc-a2a3", "ascendc-a5"])
def run(request):
    target, arch = request.param.split("-")
    return lambda text, *args: tilec.run(text, args, target=target, arch=arch)


def assert_sums(actual, wanted):
    assert_allclose(actual, wanted, atol=1e-4)


@pytest.mark.parametrize("target", ["pto", "ascendc"])
@pytest.mark.parametrize("pinned", ["", "{addr = 0}"])
def test_a_kernel_that_fits_only_if_workspace_reuses_dead_bytes(pinned, target):
    text = f"""
    !big = !tile.buf<88x256xf32, ub>
    func.func @f(%x: memref<88x256xf32>, %y: memref<88xf32>) {{
      %a = tile.alloc {pinned} : !big
      %b = tile.alloc : !big
      %s = tile.alloc : !tile.buf<88xf32, ub>
      tile.load %x[0, 0], %a : memref<88x256xf32>, !big
      tile.abs ins(%a : !big) outs(%b : !big)
      tile.add ins(%a, %b : !big, !big) outs(%b : !big)
      tile.reduce_sum ins(%b : !big) outs(%s : !tile.buf<88xf32, ub>)
      tile.store %s, %y[0] : !tile.buf<88xf32, ub>, memref<88xf32>
      return
    }}"""
    (entry,) = tilec.explain(text, target)["functions"]
    assert 2 * 88 * 1024 + entry["workspace_bytes"] > 184 * 1024 >= entry["ub_bytes"]
    x = np.resize(X, (88, 256))
    assert_sums(tilec.run(text, [x, "zeros"], target=target)[1], (x + abs(x)).sum(1))


def twice(run, op, first, second=None):
    """The results of making the same call twice, and its sources afterwards."""
    sources = [np.array(first, np.float32), *([] if second is None else [second])]
    arrays = [*sources, np.zeros(8, np.float32), np.zeros(8, np.float32)]
    types = [f"8x{'f32' if array.dtype == np.float32 else 'ui32'}" for array in arrays]
    buffers = [f"!tile.buf<{type}, ub>" for type in types]
    ins = f"{', '.join(['%b0', '%b1'][: len(sources)])} : {', '.join(buffers[: len(sources)])}"
    lines = []
    for n, (type, buffer) in enumerate(zip(types, buffers, strict=True)):
        lines.append(f"%b{n} = tile.alloc : {buffer}")
        if n < len(sources):
            lines.append(f"tile.load %m{n}[0], %b{n} : memref<{type}>, {buffer}")
        else:
            lines.append(f"tile.{op} ins({ins}) outs(%b{n} : {buffer})")
    lines += [
        f"tile.store %b{n}, %m{n}[0] : {buffers[n]}, memref<{t}>" for n, t in enumerate(types)
    ]
    parameters = ", ".join(f"%m{n}: memref<{type}>" for n, type in enumerate(types))
    *after, result, again = run(
        f"func.func @f({parameters}) {{ {' '.join(lines)} return }}", *arrays
    )
    for source, kept in zip(sources, after, strict=True):
        assert_array_equal(kept, source)
    assert_array_equal(again, result)
    return result


def test_round_takes_ties_to_even(run):
    x = [2.5, 3.5, 0.5, 1.5, -0.5, -2.5, 2.4999, 2.5001]
    assert_array_equal(twice(run, "round", x), [2, 4, 0, 2, 0, -2, 2, 3])


def test_pow_of_a_negative_base(run):
    exponents = np.array([2, 3, -1, 0, 0, 0.5, 2, 5], np.float32)
    result = twice(run, "pow", [-2, -2, -4, -3, 0, -4, 0, -1], exponents)
    assert_allclose(result, [4, -8, -0.25, 1, 1, np.nan, 0, -1], rtol=1e-6)


def test_a_source_or_index_buffer_is_read_again(run):
    x, indices = np.arange(8.0), np.array([7, 0, 3, 3, 1, 6, 2, 5], np.uint32)
    assert_allclose(twice(run, "sigmoid", x), 1 / (1 + np.exp(-x)), rtol=1e-6)
    assert_array_equal(twice(run, "gather_mask", x, indices), indices)
    assert_array_equal(twice(run, "gather", x, 4 * indices), indices)
