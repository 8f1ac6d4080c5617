"""The code for nested short loops and branches grows in step with their depth."""

import numpy as np
import pytest

import tilec

T = "tensor<?x?xf32>"


def nest(kinds):
    """A loop of two trips for each "l", and a branch for each "b", around a row's centring."""
    opening, closing, depth = [], [], len(kinds)
    for i, kind in enumerate(kinds):
        end = f"scf.yield %r{i + 1} : {T} }}"
        if kind == "l":
            head = f"scf.for %i{i} = %c0 to %c2 step %c1 iter_args(%v{i + 1} = %v{i})"
            opening.append(f"%r{i} = {head} -> ({T}) {{")
        else:
            opening.append(f"%v{i + 1} = arith.negf %v{i} : {T} %r{i} = scf.if %p -> ({T}) {{")
            end += f" else {{ scf.yield %v{i} : {T} }}"
        closing.insert(0, end)
    return f"""func.func @k(%x: memref<?x?xf32>, %y: memref<?x?xf32>, %p: i1) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %v0 = mem.load %x : memref<?x?xf32> -> {T}
      {" ".join(opening)}
      %s = array.max %v{depth} {{axis = 1}} : {T} -> tensor<?xf32>
      %b = array.broadcast %s, %v0 {{axes = [1]}} : tensor<?xf32>, {T} -> {T}
      %r{depth} = arith.addf %v{depth}, %b : {T}
      {" ".join(closing)}
      mem.store %r0, %y : {T}, memref<?x?xf32>
      return
    }}"""


@pytest.mark.parametrize("pattern", ["ll", "lb"])
def test_twice_the_depth_is_at_most_twice_the_code(pattern):
    shallow, deep = (len(tilec.optimize(nest(pattern * n), "array-to-tile").walk()) for n in (4, 8))
    assert deep <= 2 * shallow


def test_a_nest_that_is_not_written_out_runs_every_trip():
    x = wanted = np.arange(3000, dtype=np.float32).reshape(2, 1500) % 7
    for _ in range(16):
        wanted = wanted + wanted.max(axis=1, keepdims=True)
    y = tilec.run(nest("llll"), [x, x * 0, 1], target="pto")[1]
    np.testing.assert_array_equal(y, wanted)
