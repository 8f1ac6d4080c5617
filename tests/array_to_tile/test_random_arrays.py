"""Seeded random array programs give the same values as written and lowered."""

import pytest

import tilec
from support.array_programs import array_program


@pytest.mark.parametrize("seed", range(24))
def test_on_the_strict_machine(seed):
    program = array_program(seed, steps=5)
    values, target = program.arguments(), ("pto", "ascendc")[seed % 2]
    got = tilec.run(program.text, values, target=target, blocks=3)
    program.assert_close(got, tilec.run(program.text, values))


@pytest.mark.parametrize("seed", range(100, 140))
def test_with_little_ub(seed):
    """Small tiles reach the loops, the tails and the scratch buffers with small data."""
    program = array_program(seed, sizes=(1, 3, 17, 70, 150), max_elements=3000)
    values = program.arguments()
    tiled = tilec.optimize(program.text, "array-to-tile{ub-bytes=16384}")
    text = str(tiled)
    assert str(tilec.optimize(text, "array-to-tile")) == text
    program.assert_close(tilec.run(tiled, values, blocks=3), tilec.run(program.text, values))
