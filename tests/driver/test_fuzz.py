"""A quick, seeded run of the fuzzer. `make fuzz` is the long one."""

import pytest

from support import EXAMPLES
from support.fuzzing import case, exercise, samples


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_mutated_examples_get_a_result_or_a_diagnostic(first):
    texts = samples(sorted(EXAMPLES.glob("*.mlir")))
    outcomes = {exercise(*case(seed, texts)) for seed in range(first, first + 100)}
    assert {"compiled", "refused by the parser or verifier"} <= outcomes
