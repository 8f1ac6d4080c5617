"""Seeded random array programs against the executor. A GPU takes more seeds and larger shapes."""

import pytest

import tilec
from support.array_programs import array_program
from support.triton_modules import VARIANTS, call, force, load, needs_gpu
from tilec.ir import print_ir

LAYOUTS = ("dense", "transposed", "dense", "padded", "stepped")


def check(program, variants):
    values, layout = program.arguments(), LAYOUTS[program.seed % len(LAYOUTS)]
    wanted = tilec.run(program.text, values)
    program.assert_close(call(load(program.text).random, values, layout), wanted)
    for variant in variants:
        if force(printed := load(program.text), variant):
            program.assert_close(call(printed.random, values, layout), wanted)
    if max(program.sizes.values()) > 8192:  # As one vector, such a row takes minutes to compile.
        return
    try:
        printed = load(program.text, schedule="row-vector", max_num_configs=1)
    except tilec.CompileError as error:
        assert "the scalar fallback needs one output domain" in str(error)
    else:
        program.assert_close(call(printed.random, values, layout), wanted)


@pytest.mark.parametrize("seed", range(40))
def test_each_legal_schedule(seed):
    program = array_program(seed, sizes=(1, 2, 3, 5, 9, 19), max_elements=120, steps=5)
    check(program, [VARIANTS[seed % len(VARIANTS)]])


@needs_gpu
@pytest.mark.parametrize("seed", range(1000, 1160))
def test_larger_programs(seed):
    sizes = (1, 3, 16, 37, 100, 257, 781, 2048, 5000, 40001)
    program = array_program(seed, sizes=sizes, max_elements=400_000)
    check(program, [VARIANTS[seed % len(VARIANTS)]] * (max(program.sizes.values()) < 1000))


@pytest.mark.parametrize("schedule", ["auto", "scalar"])
def test_the_passes_keep_the_meaning_and_reach_a_fixed_point(schedule):
    passes = [f"schedule-reductions{{schedule={schedule}}}", "form-launches"]
    for seed in range(100, 130):
        program = array_program(seed, max_elements=60)
        once = print_ir(tilec.optimize(program.text, passes))
        assert print_ir(tilec.optimize(once, "form-launches")) == once
        scheduled = print_ir(tilec.optimize(program.text, passes[0]))
        assert print_ir(tilec.optimize(scheduled, passes[0])) == scheduled
        values = program.arguments()
        for got, wanted in zip(
            tilec.run(once, values), tilec.run(program.text, values), strict=True
        ):
            assert got.tobytes() == wanted.tobytes() if hasattr(got, "tobytes") else got == wanted
