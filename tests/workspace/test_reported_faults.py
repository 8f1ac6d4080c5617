"""Kinds of silent fault that users of other Ascend compilers have reported."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilec

TYPES = """
!tile = !tile.buf<8x256xf32, ub>
!sums = !tile.buf<8xf32, ub>
!arena = !tile.buf<2048xf32, ub>
"""
X = np.random.default_rng(0).normal(size=(32, 256)).astype(np.float32)


@pytest.fixture(params=["pto-a2a3", "pto-a5", "ascendc-a2a3", "ascendc-a5"])
def run(request):
    target, arch = request.param.split("-")
    return lambda text, *args: tilec.run(TYPES + text, args, target=target, arch=arch)


def assert_sums(actual, wanted):
    assert_allclose(actual, wanted, atol=1e-4)


def test_a_wider_select_finds_the_spare_bits_of_a_mask_clear(run):
    _, kept = run(
        """
    !wide = !tile.buf<2x16xf32, ub>
    !part = !tile.buf<2x13xf32, ub>
    !mask = !tile.buf<2x2xui8, ub>
    func.func @f(%x: memref<32x256xf32>, %y: memref<2x16xf32>) {
      %low = arith.constant -9.0 : f32
      %a = tile.alloc : !wide
      %mask = tile.alloc : !mask
      %part = tile.slice %a[0, 0] : !wide -> !part
      tile.load %x[0, 0], %a : memref<32x256xf32>, !wide
      tile.compare ins(%part, %low : !part, f32) outs(%mask : !mask) {predicate = "gt"}
      tile.select ins(%mask, %a, %low : !mask, !wide, f32) outs(%a : !wide)
      tile.store %a, %y[0, 0] : !wide, memref<2x16xf32>
      return
    }""",
        *(X, "zeros"),
    )
    assert_array_equal(kept, np.where(np.arange(16) < 13, X[:2, :16], -9))


def test_hidden_workspace_beside_pinned_buffers(run):
    _, copy, sums = run(
        """
    func.func @f(%x: memref<32x256xf32>, %copy: memref<8x256xf32>, %y: memref<8xf32>) {
      %first = tile.alloc {addr = 0} : !tile
      %s = tile.alloc {addr = 8192} : !sums
      %second = tile.alloc {addr = 8224} : !tile
      tile.load %x[0, 0], %first : memref<32x256xf32>, !tile
      tile.load %x[8, 0], %second : memref<32x256xf32>, !tile
      tile.reduce_max ins(%second : !tile) outs(%s : !sums)
      tile.reduce_sum ins(%second : !tile) outs(%s : !sums) {clear = false}
      tile.store %first, %copy[0, 0] : !tile, memref<8x256xf32>
      tile.store %s, %y[0] : !sums, memref<8xf32>
      return
    }""",
        *(X, "zeros", "zeros"),
    )
    assert_array_equal(copy, X[:8])
    assert_sums(sums, X[8:16].max(1) + X[8:16].sum(1))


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


def test_a_buffer_that_is_live_round_a_loop(run):
    """`%previous` is written last in the body and read first, so the workspace must not take it."""
    _, y = run(
        """
    func.func @f(%x: memref<32x256xf32>, %y: memref<32xf32>) {
      %c0 = arith.constant 0 : index
      %c8 = arith.constant 8 : index
      %c32 = arith.constant 32 : index
      %one = arith.constant 1.0 : f32
      %previous = tile.alloc : !tile
      tile.fill ins(%one : f32) outs(%previous : !tile)
      scf.for %i = %c0 to %c32 step %c8 {
        %rows = tile.alloc : !tile
        %s = tile.alloc : !sums
        tile.reduce_max ins(%previous : !tile) outs(%s : !sums)
        tile.load %x[%i, 0], %previous : memref<32x256xf32>, !tile
        tile.neg ins(%previous : !tile) outs(%rows : !tile)
        tile.reduce_sum ins(%rows : !tile) outs(%s : !sums) {clear = false}
        tile.store %s, %y[%i] : !sums, memref<32xf32>
      }
      return
    }""",
        *(X, "zeros"),
    )
    assert_sums(y, np.append(np.ones(8), X[:24].max(1)) - X.sum(1))


def test_a_dma_into_an_arena_that_a_call_still_uses(run):
    flat, _, copy, sums = run(
        """
    func.func @f(%flat: memref<2048xf32>, %x: memref<32x256xf32>, %copy: memref<2048xf32>,
                 %y: memref<8xf32>) {
      %rows = tile.alloc : !tile
      %s = tile.alloc : !sums
      %arena = tile.alloc : !arena
      tile.load %x[0, 0], %rows : memref<32x256xf32>, !tile
      tile.load %y[0], %s : memref<8xf32>, !sums
      tile.reduce_sum ins(%rows : !tile) outs(%s : !sums) tmp(%arena : !arena) {clear = false}
      tile.load %flat[0], %arena : memref<2048xf32>, !arena
      tile.store %arena, %copy[0] : !arena, memref<2048xf32>
      tile.store %s, %y[0] : !sums, memref<8xf32>
      return
    }""",
        *("rand", X, "zeros", "zeros"),
    )
    assert_array_equal(copy, flat)
    assert_sums(sums, X[:8].sum(1))


def test_a_workspace_over_bytes_that_a_store_still_reads(run):
    _, threes, sums = run(
        """
    func.func @f(%x: memref<32x256xf32>, %threes: memref<2048xf32>, %y: memref<8xf32>) {
      %three = arith.constant 3.0 : f32
      %rows = tile.alloc : !tile
      %s = tile.alloc : !sums
      %arena = tile.alloc : !arena
      tile.load %x[0, 0], %rows : memref<32x256xf32>, !tile
      tile.load %y[0], %s : memref<8xf32>, !sums
      tile.fill ins(%three : f32) outs(%arena : !arena)
      tile.store %arena, %threes[0] : !arena, memref<2048xf32>
      tile.reduce_sum ins(%rows : !tile) outs(%s : !sums) tmp(%arena : !arena) {clear = false}
      tile.store %s, %y[0] : !sums, memref<8xf32>
      return
    }""",
        *(X, "zeros", "zeros"),
    )
    assert_array_equal(threes, 3)
    assert_sums(sums, X[:8].sum(1))


@pytest.mark.parametrize("reloads", [False, True])
def test_a_dependency_across_a_branch(run, reloads):
    _, y, _ = run(
        """
    func.func @f(%x: memref<32x256xf32>, %y: memref<8xf32>, %reloads: i1) {
      %rows = tile.alloc : !tile
      %s = tile.alloc : !sums
      tile.load %x[0, 0], %rows : memref<32x256xf32>, !tile
      tile.reduce_min ins(%rows : !tile) outs(%s : !sums)
      scf.if %reloads {
        tile.load %x[8, 0], %rows : memref<32x256xf32>, !tile
      } else {
        tile.store %s, %y[0] : !sums, memref<8xf32>
      }
      tile.reduce_sum ins(%rows : !tile) outs(%s : !sums) {clear = false}
      tile.store %s, %y[0] : !sums, memref<8xf32>
      return
    }""",
        *(X, "zeros", int(reloads)),
    )
    assert_sums(y, X[:8].min(1) + (X[8:16] if reloads else X[:8]).sum(1))


@pytest.mark.parametrize("rows", ["27", "?"])
def test_an_odd_width_and_a_last_block_that_is_cut_short(run, rows):
    x = X[:27, :101].copy()
    _, y = run(
        f"""
    !odd = !tile.buf<8x101xf32, ub>
    func.func @f(%x: memref<{rows}x101xf32>, %y: memref<{rows}x101xf32>) attributes {{tile.blocks = 4}} {{
      %c8 = arith.constant 8 : index
      %block = tile.block_idx : index
      %row = arith.muli %block, %c8 : index
      %rows = tile.alloc : !odd
      %spread = tile.alloc : !odd
      %s = tile.alloc : !sums
      tile.load %x[%row, 0], %rows : memref<{rows}x101xf32>, !odd
      tile.reduce_max ins(%rows : !odd) outs(%s : !sums)
      tile.broadcast ins(%s : !sums) outs(%spread : !odd) {{axis = 1}}
      tile.sub ins(%rows, %spread : !odd, !odd) outs(%rows : !odd)
      tile.store %rows, %y[%row, 0] : !odd, memref<{rows}x101xf32>
      return
    }}""",
        *(x, np.zeros_like(x)),
    )
    assert_array_equal(y, x - x.max(1, keepdims=True))


def test_storing_a_one_column_result(run):
    _, column, table = run(
        """
    !column = !tile.buf<8x1xf32, ub>
    func.func @f(%x: memref<32x256xf32>, %y: memref<8x1xf32>, %table: memref<8x5xf32>) {
      %rows = tile.alloc : !tile
      %s = tile.alloc : !sums
      %c = tile.alloc : !column
      tile.load %x[0, 0], %rows : memref<32x256xf32>, !tile
      tile.reduce_max ins(%rows : !tile) outs(%s : !sums)
      tile.broadcast ins(%s : !sums) outs(%c : !column) {axis = 1}
      tile.store %c, %y[0, 0] : !column, memref<8x1xf32>
      tile.store %c, %table[0, 3] : !column, memref<8x5xf32>
      return
    }""",
        *(X, "zeros", "zeros"),
    )
    assert_array_equal(column[:, 0], X[:8].max(1))
    assert_array_equal(table, np.pad(column, [(0, 0), (3, 1)]))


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
