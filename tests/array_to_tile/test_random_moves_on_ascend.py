"""Random programs that move, pick and combine elements give NumPy's values on both targets."""

import numpy as np
import pytest

import tilec
from support.random_moves import Program


@pytest.mark.parametrize("seed", range(14))
def test_on_the_strict_machine(seed):
    program, target = Program(seed, steps=3), ("pto", "ascendc")[seed % 2]
    found = tilec.run(program.text, program.inputs, target=target, blocks=3)
    for number, wanted in program.expected.items():
        np.testing.assert_allclose(found[number], wanted, rtol=1e-6)


@pytest.mark.parametrize(
    ("element", "rows", "cols", "step", "arch"),
    [
        ("f32", 70, 5, 3, "a2a3"),
        ("f16", 37, 100, 2, "a5"),
        ("bf16", 3, 1025, 4, "a2a3"),
        ("i16", 2, 4200, 2, "a2a3"),
        ("i8", 9, 40, 2, "a2a3"),
    ],
)
def test_every_few_columns(element, rows, cols, step, arch):
    """The last column that is kept is the last of the buffer, so nothing after it may be read."""
    whole, part = f"{rows}x{(cols - 1) * step + 2}x{element}", f"{rows}x{cols}x{element}"
    text = f"""func.func @f(%x: memref<{whole}>, %y: memref<{part}>) {{
      %v = mem.load %x : memref<{whole}> -> tensor<{whole}>
      %s = tensor.extract_slice %v[0, 1] [{rows}, {cols}] [1, {step}] : tensor<{whole}> to tensor<{part}>
      mem.store %s, %y : tensor<{part}>, memref<{part}>
      return
    }}"""
    for verdict in tilec.check(text, targets=["pto", "ascendc"], blocks=3, arch=arch):
        assert verdict, f"{verdict.target}: {verdict.error}"
