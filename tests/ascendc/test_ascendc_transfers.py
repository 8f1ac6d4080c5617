"""Loads and stores through `DataCopyPad`, against NumPy."""

import numpy as np
import pytest

import tilec
from tilec.ir.types import parse_type
from tilec.sim.dtypes import dtype_of


def numbers(shape, type="f32", seed=0):
    values = np.random.default_rng(seed).integers(1, 100, shape)
    return values.astype(dtype_of(parse_type(type)))


def run(text, *arguments, **options):
    return tilec.run(text, list(arguments), target="ascendc", **options)


@pytest.mark.parametrize("extents", ["7x45", "?x?", "?x45"])
@pytest.mark.parametrize("type", ["f32", "bf16", "i8"])
@pytest.mark.parametrize("is_region", [False, True])
def test_a_clipped_load_is_padded_and_a_clipped_store_is_cut(extents, type, is_region):
    memref, whole = (
        f"memref<{extents}x{type}>",
        f"!tile.buf<4x{64 if is_region else 37}x{type}, ub>",
    )
    tile, out = (
        f"!tile.buf<4x37x{type}, ub>",
        whole.replace("!tile.buf", "memref").replace(", ub", ""),
    )
    module = tilec.parse(f"""
    func.func @window(%x: {memref}, %y: {memref}, %seen: {out}, %i: index, %j: index) {{
      %whole = tile.alloc : {whole}
      %b = tile.slice %whole[0, 0] : {whole} -> {tile}
      tile.load %seen[0, 0], %whole : {out}, {whole}
      tile.load %x[%i, %j], %b {{pad = {"-1.0" if "f" in type else "-1"} : {type}}} : {memref}, {tile}
      tile.store %whole, %seen[0, 0] : {whole}, {out}
      tile.store %b, %y[%i, %j] : {tile}, {memref}
      return
    }}""")
    x, y = numbers((7, 45), type), numbers((7, 45), type, seed=1)
    seen = numbers((4, 64 if is_region else 37), type, seed=2)
    for i, j in (0, 0), (5, 3), (1, 40), (6, 44), (7, 0), (2, 90):
        window = np.s_[i : i + 4, j : j + 37]
        wanted_y, wanted_seen = y.copy(), seen.copy()
        wanted_y[window] = x[window]
        wanted_seen[:, :37] = np.pad(x, (0, 128), constant_values=-1)[window]
        _, found_y, found_seen, *_ = run(module, x, y, seen, i, j)
        np.testing.assert_array_equal(found_y, wanted_y)
        np.testing.assert_array_equal(found_seen, wanted_seen)


def test_a_one_column_result_is_stored_as_one_run_or_as_a_column():
    text = """
    func.func @maxima(%x: memref<13x100xf32>, %run: memref<13xf32>, %column: memref<13x3xf32>) {
      %a = tile.alloc : !tile.buf<16x100xf32, ub>
      %m = tile.alloc : !tile.buf<16xf32, ub>
      %c = tile.alloc : !tile.buf<16x1xf32, ub>
      tile.load %x[0, 0], %a : memref<13x100xf32>, !tile.buf<16x100xf32, ub>
      tile.reduce_max ins(%a : !tile.buf<16x100xf32, ub>) outs(%m : !tile.buf<16xf32, ub>)
      tile.store %m, %run[0] : !tile.buf<16xf32, ub>, memref<13xf32>
      tile.broadcast ins(%m : !tile.buf<16xf32, ub>) outs(%c : !tile.buf<16x1xf32, ub>) {axis = 1}
      tile.store %c, %column[0, 1] : !tile.buf<16x1xf32, ub>, memref<13x3xf32>
      return
    }"""
    x, maxima, column = run(text, numbers((13, 100)), "zeros", "zeros")
    np.testing.assert_array_equal(maxima, x.max(1))
    np.testing.assert_array_equal(column, np.outer(x.max(1), [0, 1, 0]))


def test_rows_may_run_along_any_axis_and_blocks_add_atomically():
    text = """
    func.func @planes(%x: memref<?x?x?xf32>, %y: memref<?x?xf32>) {
      %plane = tile.block_idx : index
      %b = tile.alloc : !tile.buf<8x16xf32, ub>
      tile.load %x[0, %plane, 0], %b {row_axis = 0} : memref<?x?x?xf32>, !tile.buf<8x16xf32, ub>
      tile.atomic_add %b, %y[0, 0] : !tile.buf<8x16xf32, ub>, memref<?x?xf32>
      return
    }"""
    x, y = numbers((5, 3, 11)), numbers((5, 11), seed=1)
    np.testing.assert_array_equal(run(text, x, y, blocks=3)[1], y + x.sum(1))


@pytest.mark.parametrize("rows", [100, 4095, 4200])
def test_a_buffer_with_more_rows_than_one_copy_takes(rows):
    text = """
    func.func @tall(%x: memref<?x3xf32>, %y: memref<?x3xf32>) {
      %b = tile.alloc : !tile.buf<5000x3xf32, ub>
      tile.load %x[0, 0], %b : memref<?x3xf32>, !tile.buf<5000x3xf32, ub>
      tile.store %b, %y[0, 0] : !tile.buf<5000x3xf32, ub>, memref<?x3xf32>
      return
    }"""
    x, y = run(text, numbers((rows, 3)), f"zeros:{rows}x3")
    np.testing.assert_array_equal(y, x)


def test_an_empty_buffer_moves_nothing():
    text = """
    func.func @empty(%x: memref<?xf32>) {
      %b = tile.alloc : !tile.buf<0xf32, ub>
      tile.load %x[0], %b : memref<?xf32>, !tile.buf<0xf32, ub>
      tile.store %b, %x[0] : !tile.buf<0xf32, ub>, memref<?xf32>
      return
    }"""
    np.testing.assert_array_equal(run(text, numbers(5))[0], numbers(5))


PREFIX_SUMS = """
!all = !tile.buf<6x20xf32, ub>
!row = !tile.buf<1x20xf32, ub>
func.func @prefix_sums(%x: memref<6x20xf32>, %y: memref<4xf32>, %column: index) {
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %b = tile.alloc : !all
  tile.load %x[0, 0], %b : memref<6x20xf32>, !all
  scf.for %i = %c1 to %c6 step %c1 {
    %before = arith.subi %i, %c1 : index
    %above = tile.slice %b[%before, 0] : !all -> !row
    %row = tile.slice %b[%i, 0] : !all -> !row
    tile.add ins(%row, %above : !row, !row) outs(%row : !row)
  }
  %total = tile.slice %b[5, %column] : !all -> !tile.buf<4xf32, ub>
  tile.store %total, %y[0] : !tile.buf<4xf32, ub>, memref<4xf32>
  return
}"""


def test_slices_at_dynamic_offsets():
    x, y, _ = run(PREFIX_SUMS, numbers((6, 20)), "zeros", 8)
    np.testing.assert_array_equal(y, x.sum(0)[8:12])


def test_a_dynamic_offset_inside_a_block_traps():
    with pytest.raises(tilec.CompileError, match=r"asc\.copy_out.*needs 32-byte alignment"):
        run(PREFIX_SUMS, numbers((6, 20)), "zeros", 3)
