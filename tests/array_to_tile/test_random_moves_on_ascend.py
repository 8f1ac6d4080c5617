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
