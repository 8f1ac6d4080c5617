"""Each register instruction against what NumPy computes."""

import numpy as np
import pytest

from support.vector import memory_of, run_vector
from support.vector_cases import CASES, operands


def as_bytes(expected):
    if expected.dtype == bool:
        expected = expected.astype(f"u{256 // expected.size}")
    return np.ascontiguousarray(expected).view(np.uint8)


@pytest.mark.parametrize("name", [name for name, each in CASES.items() if each[2]])
def test_instruction_gives_what_numpy_gives(name):
    short, body, expected = CASES[name]
    a, b, c, m = operands(short)
    memory = run_vector(body, memory_of(a, b, c, m.astype(f"u{a.itemsize}"), size=2048))
    with np.errstate(all="ignore"):
        wanted = expected(a, b, c, m)
    for number, each in enumerate(wanted if isinstance(wanted, list) else [wanted]):
        got = memory[1024 + 256 * number :][:256]
        if name.startswith(("vln", "vsqrt")):  # The sign of NaN is open.
            np.testing.assert_array_equal(got.view(each.dtype), each)
        else:
            np.testing.assert_array_equal(got, as_bytes(each))
