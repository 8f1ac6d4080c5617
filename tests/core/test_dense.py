"""Tensor constants have the values that their text spells."""

import numpy as np
import pytest

import tilec
from tilec.ir.dense import Dense
from tilec.ir.types import TensorType, bf16, f32, i1, i8, ui64


@pytest.mark.parametrize(
    ("literal", "type", "expected"),
    [
        ('"0x0000803F00000040"', "2xf32", [1, 2]),
        ('"0x803F"', "3xbf16", [1, 1, 1]),
        ("0xFF800000", "2xf32", [-np.inf, -np.inf]),
        ("[[255, 0], [7, -128]]", "2x2xi8", [[-1, 0], [7, -128]]),
        ('"0x0501"', "9xi1", [1, 0, 1, 0, 0, 0, 0, 0, 1]),
        ('"0x010001"', "3xi1", [1, 0, 1]),
        ("5.0e-01", "f16", 0.5),
        ("", "0x3xf32", np.zeros((0, 3))),
    ],
)
def test_values(literal, type, expected):
    program = f"""func.func @f(%y: memref<{type}>) {{
      %c = arith.constant dense<{literal}> : tensor<{type}>
      mem.store %c, %y : tensor<{type}>, memref<{type}>
      return
    }}"""
    (result,) = tilec.run(program, ["zeros"])
    np.testing.assert_array_equal(result.astype(float), expected)


@pytest.mark.parametrize("element", [f32, bf16, i8, ui64, i1], ids=str)
@pytest.mark.parametrize("shape", [(), (2, 3), (2, 1, 70), (0,)], ids=str)
def test_what_is_printed_reads_back(shape, element):
    numbers = [n % 2 if element is i1 else n % 100 for n in range(int(np.prod(shape)))]
    dense = Dense.of(TensorType(shape, element), numbers)
    assert Dense.read(dense.attribute()).numbers() == numbers
