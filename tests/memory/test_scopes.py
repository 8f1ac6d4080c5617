"""Seeded programs of tile ops and vector scopes give NumPy's values on the strict machine."""

import random

import numpy as np
import pytest

import tilec

ROWS, COLS = 3, 128
HEAD = """
!tile = !pto.tile_buf<vec, 1x128xf32>
!ub = !pto.ptr<f32, ub>
!v = !pto.vreg<64xf32>
!l = !pto.vmi.vreg<128xf32>
!m = !pto.mask<b32>
!rows = !pto.tensor_view<?x?xf32>
!row = !pto.partition_tensor_view<1x128xf32>
module attributes {pto.target_arch = "a5"} {
func.func @k(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %rows: index, %cols: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %xs = pto.make_tensor_view %x, shape = [%rows, %c128], strides = [%c128, %c1] : !rows
  %ys = pto.make_tensor_view %y, shape = [%rows, %c128], strides = [%c128, %c1] : !rows
"""
LOOP = """
  scf.for %i = %c0 to %rows step %c1 {
  %in = pto.partition_view %xs, offsets = [%i, %c0], sizes = [%c1, %c128] : !rows
  %out = pto.partition_view %ys, offsets = [%i, %c0], sizes = [%c1, %c128] : !rows
"""
#: Ways to compute `d = a + b`.
SUMS = [
    "pto.tadd ins(%t{a}, %t{b} : !tile, !tile) outs(%t{d} : !tile)",
    """pto.vecscope {{
      %all = pto.pset_b32 "PAT_ALL" : !m
      scf.for %j = %c0 to {end} step %c64 {{
        %u = pto.vlds %p{a}[%j] : !ub -> !v
        %v = pto.vlds %p{b}[%j] : !ub -> !v
        %w = pto.vadd %u, %v, %all : !v, !v, !m -> !v
        pto.vsts %w, %p{d}[%j], %all : !v, !ub, !m
      }}
    }}""",
    """pto.vecscope {{
      %u = pto.vmi.load %p{a}[%c0] : !ub -> !l
      %v = pto.vmi.load %p{b}[%c0] : !ub -> !l
      %w = pto.vmi.addf %u, %v : !l, !l -> !l
      pto.vmi.store %w, %p{d}[%c0] : !l, !ub
    }}""",
]


def program(seed):
    """The source, and the multiple of x that it stores."""
    rng = random.Random(seed)
    outside, inside, multiples = [], [], []
    for d in range(6):
        rng.choice([outside, inside]).append(
            f"%t{d} = pto.alloc_tile : !tile\n%p{d} = pto.tile_buf_addr %t{d} : !tile -> !ub"
        )
        if d == 0 or (d < 5 and rng.random() < 0.25):
            inside.append(f"pto.tload ins(%in : !row) outs(%t{d} : !tile)")
            multiples.append(1)
        else:
            a, b, end = d - 1, rng.randrange(d), rng.choice(["%c128", "%cols"])
            inside.append(rng.choice(SUMS).format(a=a, b=b, d=d, end=end))
            multiples.append(multiples[a] + multiples[b])
    inside.append("pto.tstore ins(%t5 : !tile) outs(%out : !row)")
    return "\n".join([HEAD, *outside, LOOP, *inside, "}\nreturn\n}}"]), multiples[-1]


@pytest.mark.parametrize("seed", range(12))
def test_tile_ops_and_scopes_in_one_loop(seed):
    source, multiple = program(seed)
    module = tilec.optimize(source, "double-buffer" if seed % 2 else "")
    x = np.arange(ROWS * COLS, dtype=np.float32)
    y = tilec.run(module, [x, x * 0, ROWS, COLS], target="pto")[1]
    np.testing.assert_array_equal(y, x * multiple)
    assert "PIPE_ALL" not in tilec.compile(module, "pto")
