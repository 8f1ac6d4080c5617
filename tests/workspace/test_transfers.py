"""Loads and stores that are clipped, padded, or reach into a memref of higher rank."""

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from support.tile_transfers import PADDED_LOADS

TARGETS = ["pto", "ascendc"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", PADDED_LOADS)
def test_a_clipped_window_is_padded_and_spares_its_neighbours(name, target):
    load = PADDED_LOADS[name]
    load.check(lambda args: tilec.run(load.text, args, target=target))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("middle", [0, 2, 3])
def test_rows_along_an_outer_axis(middle, target):
    text = """
    !rows = !tile.buf<8x16xf32, ub>
    func.func @plane(%x: memref<?x3x?xf32>, %y: memref<8x16xf32>, %k: index) {
      %b = tile.alloc : !rows
      tile.load %x[1, %k, 0], %b {row_axis = 0, pad = -1.0 : f32} : memref<?x3x?xf32>, !rows
      tile.atomic_add %b, %y[0, 0] : !rows, memref<8x16xf32>
      return
    }"""
    x, y = np.arange(6 * 3 * 10, dtype=np.float32).reshape(6, 3, 10), np.ones((8, 16), np.float32)
    wanted = np.zeros_like(y)
    if middle < 3:
        wanted[:5, :10] = x[1:, middle] + 1
    np.testing.assert_array_equal(tilec.run(text, [x, y, middle], target=target)[1], wanted)


@pytest.mark.parametrize("target", TARGETS)
def test_an_empty_buffer_moves_nothing(target):
    text = """
    func.func @nothing(%x: memref<4x8xf32>) {
      %b = tile.alloc : !tile.buf<0x8xf32, ub>
      tile.store %b, %x[0, 0] : !tile.buf<0x8xf32, ub>, memref<4x8xf32>
      return
    }"""
    np.testing.assert_array_equal(
        tilec.run(text, [np.ones((4, 8), np.float32)], target=target)[0], 1
    )


@pytest.mark.parametrize("target", TARGETS)
def test_more_rows_than_one_dma_takes(target):
    text = """
    !tall = !tile.buf<5000x1xf32, ub>
    func.func @tall(%x: memref<?x1xf32>, %y: memref<?x1xf32>) {
      %b = tile.alloc : !tall
      tile.load %x[0, 0], %b : memref<?x1xf32>, !tall
      tile.store %b, %y[0, 0] : !tall, memref<?x1xf32>
      return
    }"""
    for rows in (100, 4500):
        x = np.arange(rows, dtype=np.float32)[:, None]
        np.testing.assert_array_equal(tilec.run(text, [x, x * 0], target=target)[1], x)


@pytest.mark.parametrize("target", TARGETS)
def test_a_launch_with_more_blocks_than_stated_is_still_clipped(target):
    x = np.ones((32, 256), np.float32)
    assert "scf.if" not in tilec.compile(EXAMPLES / "arena.mlir", target, emit="ir")
    outcome = tilec.run(EXAMPLES / "arena.mlir", [x, x, "zeros"], target=target, blocks=6)
    np.testing.assert_array_equal(outcome[2], np.full(32, 512))


@pytest.mark.parametrize("target", TARGETS)
def test_buffers_that_swap_round_a_loop_and_go_through_a_call(target):
    text = """
    !row = !tile.buf<20xf32, ub>
    func.func private @step(%from: !row, %to: !row, %y: memref<?x20xf32>, %i: index) {
      tile.add ins(%from, %from : !row, !row) outs(%to : !row)
      tile.store %to, %y[%i, 0] : !row, memref<?x20xf32>
      return
    }
    func.func @double(%x: memref<20xf32>, %y: memref<?x20xf32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = memref.dim %y, %c0 : memref<?x20xf32>
      %a = tile.alloc : !row
      %b = tile.alloc : !row
      tile.load %x[0], %a : memref<20xf32>, !row
      %last:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %a, %q = %b) -> (!row, !row) {
        func.call @step(%p, %q, %y, %i) : (!row, !row, memref<?x20xf32>, index) -> ()
        scf.yield %q, %p : !row, !row
      }
      tile.store %last#0, %x[0] : !row, memref<20xf32>
      return
    }"""
    x = np.arange(20, dtype=np.float32)
    last, y = tilec.run(text, [x, "zeros:3x20"], target=target)
    np.testing.assert_array_equal(y, [2 * x, 4 * x, 8 * x])
    np.testing.assert_array_equal(last, 8 * x)
