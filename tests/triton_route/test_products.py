"""Matrix products, with the factors fetched by plain loads and by TMA."""

import numpy as np
import pytest

from support.triton_modules import call, load

PRODUCT = """func.func @k(%a: memref<{0}?x?xf16>, %b: memref<{0}?x?xf16>, %c: memref<{0}?x?xf32>) {{
  %x = mem.load %a : memref<{0}?x?xf16> -> tensor<{0}?x?xf16>
  %y = mem.load %b : memref<{0}?x?xf16> -> tensor<{0}?x?xf16>
  %z = array.matmul %x, %y : tensor<{0}?x?xf16>, tensor<{0}?x?xf16> -> tensor<{0}?x?xf32>
  mem.store %z, %c : tensor<{0}?x?xf32>, memref<{0}?x?xf32>
  return
}}"""


@pytest.mark.parametrize(
    ("batch", "layout", "tma"),
    [
        ((), "dense", 1),
        ((), "transposed", 2),
        ((), "padded", 0),
        ((1,), "dense", 1),
        ((2,), "dense", 0),
    ],
)
@pytest.mark.parametrize("cols", [328, 504])
def test_ragged_tiles_are_exact(batch, layout, tma, cols):
    module, steps = load(PRODUCT.format("?x" * len(batch))), []
    module._PROCESSORS = 2  # So that a program takes several tiles.
    prepare = module._Call._prepare
    module._Call._prepare = lambda *given: steps.append(given[2]) or prepare(*given)
    numbers = np.random.default_rng(0)
    a, b = (
        numbers.integers(-4, 5, (*batch, *shape)).astype(np.float16)
        for shape in ((360, 520), (520, cols))
    )
    c = call(module.k, [a, b, np.full((*batch, 360, cols), np.nan, np.float32)], layout)[2]
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32))
    (step,) = steps
    assert step.values["LHS_TMA"] == step.values["RHS_TMA"] == tma
    assert (step.programs < step.values["n_tiles"] * step.values["n_parts"]) == bool(tma)
