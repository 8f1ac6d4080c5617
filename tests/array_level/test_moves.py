"""Random programs over the ops that move elements agree with NumPy, as written and on every target."""

import numpy as np
import pytest

import tilec
from support.random_moves import Program
from support.triton_modules import require_triton


def disagreements(program, source=None, **options):
    outcome = tilec.run(source or program.text, program.inputs, **options)
    return [n for n, each in program.expected.items() if not np.allclose(outcome[n], each, 1e-6, 0)]


def test_as_written_and_once_the_indices_are_composed():
    for seed in range(80):
        program = Program(seed)
        composed = tilec.optimize(program.text, "expand-ops,compose-indices")
        assert not disagreements(program) + disagreements(program, str(composed)), program.text


@pytest.mark.parametrize("seed", range(200, 224))
def test_on_a_target(seed):
    program, target = Program(seed, steps=3), ("pto", "ascendc", "triton")[seed % 3]
    if target == "triton":
        require_triton()
    assert not disagreements(program, target=target), program.text


def test_a_wrong_op_is_caught():
    """Every step reaches an output, so a mistake in any of them shows nine times in ten."""
    caught = [bool(disagreements(Program(seed, wrong=seed % 5))) for seed in range(200)]
    assert np.mean(caught) >= 0.9
