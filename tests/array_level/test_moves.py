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


def chain(step, length):
    steps = "\n".join(step.replace("#", str(n)).replace("@", str(n + 1)) for n in range(length))
    return (
        f"!t = tensor<35x12xf32>\nfunc.func @k(%v0: !t) -> !t {{{steps}\nreturn %v{length} : !t}}"
    )


@pytest.mark.parametrize(
    "step",
    [
        """%t# = array.transpose %v# : !t -> tensor<12x35xf32>
           %v@ = array.reshape %t# : tensor<12x35xf32> -> !t""",
        """%a# = tensor.extract_slice %v#[0, 0] [3, 12] [1, 1] : !t to tensor<3x12xf32>
           %b# = tensor.insert_slice %a# into %v#[@, 0] [3, 12] [1, 1] : tensor<3x12xf32> into !t
           %v@ = arith.addf %b#, %v# : !t""",
    ],
    ids=["shuffles", "stencils"],
)
def test_a_chain_of_moves_grows_in_step_with_its_length(step):
    short, long = (
        tilec.optimize(chain(step, n), "results-to-buffers,compose-indices") for n in (8, 16)
    )
    assert len(long.walk()) <= 2.5 * len(short.walk())
    x = np.arange(420, dtype=np.float32).reshape(35, 12)
    np.testing.assert_array_equal(
        *(tilec.run(each, [x]).returned[0] for each in (short, chain(step, 8)))
    )


def test_a_wrong_op_is_caught():
    """Every step reaches an output, so a mistake in any of them shows nine times in ten."""
    caught = [bool(disagreements(Program(seed, wrong=seed % 5))) for seed in range(200)]
    assert np.mean(caught) >= 0.9
