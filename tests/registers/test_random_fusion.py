"""Seeded random programs give the same values as written and with `registers=True`."""

import pytest
from numpy.testing import assert_array_equal

import tilec
from support.array_programs import array_program
from support.fusable_programs import fusable_program
from support.tile_programs import SCALARS, arguments, tile_program

TARGETS = ("pto", "ascendc")


def assert_same(program, written, values, target):
    got = tilec.run(program, values, target=target, arch="a5", registers=True)
    for have, want in zip(got, tilec.run(written, values), strict=True):
        assert_array_equal(have, want, written)


@pytest.mark.parametrize("seed", range(40))
def test_runs_of_tile_ops(seed):
    text, values = fusable_program(seed)
    assert_same(text, text, values, TARGETS[seed % 2])


@pytest.mark.parametrize("seed", range(100, 115))
def test_runs_of_pto_ops_at_planned_addresses(seed):
    text, values = fusable_program(seed)
    planned = tilec.optimize(text, "inject-tmp-buffer,tile-to-pto,plan-memory", arch="a5")
    got = tilec.run(planned, [each.ravel() for each in values], registers=True)
    for have, want in zip(got, tilec.run(text, values), strict=True):
        assert_array_equal(have, want.ravel(), text)


@pytest.mark.parametrize("seed", range(6))
def test_tile_ops_in_loops_and_branches(seed):
    text = tile_program(seed, size=8)
    assert_same(text, text, arguments(seed, *SCALARS[2 + seed % 2]), TARGETS[seed % 2])


@pytest.mark.parametrize("seed", range(8))
def test_array_programs(seed):
    program = array_program(seed, steps=4, integers=False, max_elements=1500)
    values = program.arguments()
    got = tilec.run(program.text, values, target=TARGETS[seed % 2], arch="a5", registers=True)
    program.assert_close(got, tilec.run(program.text, values))


@pytest.mark.parametrize("seed", range(200, 205))
def test_the_output_parses_and_a_second_run_changes_nothing(seed):
    text = str(tilec.optimize(fusable_program(seed)[0], "tile-to-vmi", arch="a5"))
    assert "pto.vecscope" in text
    assert str(tilec.optimize(text, "tile-to-vmi")) == text
