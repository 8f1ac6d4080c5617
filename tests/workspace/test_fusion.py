"""A broadcast is folded into the arithmetic after it only where that changes no value."""

import numpy as np
import pytest

import tilec

KERNEL = """
!tile = !tile.buf<20x20xf32, ub>
!vector = !tile.buf<20xf32, ub>
func.func @f(%m: memref<20x20xf32>, %n: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = tile.alloc : !tile
  %spread = tile.alloc : !tile
  %v = tile.alloc : !vector
  %row_of_x = tile.slice %x[3, 0] : !tile -> !vector
  tile.load %m[0, 0], %x : memref<20x20xf32>, !tile
  tile.load %m[0, 0], %spread : memref<20x20xf32>, !tile
  tile.load %m[1, 0], %v : memref<20x20xf32>, !vector
  scf.for %i = %c0 to %n step %c1 {{
    {before}
    tile.broadcast ins({source} : !vector) outs(%spread : !tile) {{axis = {axis}}}
    tile.{op} ins({ins} : !tile, !tile) outs({dst} : !tile)
  }}
  tile.store {dst}, %m[0, 0] : !tile, memref<20x20xf32>
  return
}}
"""
PLAIN = {"before": "", "source": "%v", "op": "sub", "ins": "%x, %spread", "dst": "%x"}
READS_SPREAD = "tile.max ins(%x, %spread : !tile, !tile) outs(%x : !tile)"


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    ("changes", "is_folded"),
    [
        ({}, True),
        ({"op": "div", "dst": "%spread"}, True),
        ({"op": "mul", "ins": "%spread, %x"}, True),
        ({"ins": "%spread, %x"}, False),
        ({"op": "add", "ins": "%spread, %spread"}, False),
        ({"source": "%row_of_x"}, False),
        ({"before": READS_SPREAD}, False),
    ],
)
def test_folding(changes, is_folded, axis):
    text = KERNEL.format(axis=axis, **PLAIN | changes)
    assert ("expand ins(" not in tilec.compile(text, "pto", emit="ir")) == is_folded
    args = [np.random.default_rng(0).uniform(1, 2, (20, 20)).astype(np.float32), 3]
    np.testing.assert_array_equal(tilec.run(text, args, target="pto")[0], tilec.run(text, args)[0])
