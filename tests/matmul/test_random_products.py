"""Seeded programs with products, each on one target and arch. Their results must be exact."""

import numpy as np
import pytest

import tilec
from support.mixed_programs import array_program, mixed_program, product_program


def lowered(program, seed, blocks=1):
    target, arch = ("pto", "ascendc")[seed % 2], ("a2a3", "a5")[seed // 2 % 2]
    return tilec.run(program.text, program.arguments, target=target, arch=arch, blocks=blocks)


@pytest.mark.parametrize("seed", range(40))
def test_a_product_of_any_form(seed):
    program = product_program(seed)
    for outcome in tilec.run(program.text, program.arguments), lowered(program, seed):
        np.testing.assert_array_equal(outcome[-1], program.expected)


#: Seeds that give a loop which is pipelined, as few do.
PIPELINED = [33, 48, 58, 67, 100, 102, 103, 114]


@pytest.mark.parametrize("seed", [*range(16), *PIPELINED])
def test_splitting_keeps_the_values(seed):
    program = mixed_program(seed)
    split = tilec.optimize(program.text, "split-cores")
    sequential = tilec.run(program.text, program.arguments)
    for outcome in tilec.run(split, program.arguments), lowered(program, seed):
        np.testing.assert_equal(list(outcome), list(sequential))


@pytest.mark.parametrize("seed", range(16))
def test_an_array_product_with_its_epilogue(seed):
    program = array_program(seed)
    np.testing.assert_equal(
        lowered(program, seed, 2)[-1], tilec.run(program.text, program.arguments)[-1]
    )
