"""A suggestion never names other maths."""

import pytest

from tilec.ir.diagnostics import did_you_mean
from tilec.ir.registry import OPS


@pytest.mark.parametrize("word", ["math.tan", "math.atan", "math.atanh", "pto.tgemv", "math.log2"])
def test_a_likeness_is_not_enough(word):
    assert did_you_mean(word, ["math.tanh", "pto.trem", "math.log", "math.log1p"]) == ""


@pytest.mark.parametrize("word", ["math.atn", "math.atnh"])
def test_a_slip_for_an_inverse_is_not_taken_for_the_function(word):
    assert did_you_mean(word, ["math.tan", "math.tanh"]) == ""


def test_no_op_is_offered_for_another():
    """Were any op missing, none would be offered for it but its own form with a scalar."""
    names = [name for name, op in OPS.all().items() if op.__module__.startswith("tilec.")]
    offers = {}
    for name in names:
        others = [each for each in names if each != name and abs(len(each) - len(name)) < 2]
        others = [each for each in others if each.removesuffix("s") != name.removesuffix("s")]
        if hint := did_you_mean(name, others):
            offers[name] = hint
    assert offers == {}
