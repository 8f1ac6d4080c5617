"""The proofs about offsets, against trying every value."""

import random
from itertools import product

import pytest

import tilec
from tilec.analysis.affine import Affine, Arithmetic, Unknown
from tilec.analysis.windows import Axis, Window, may_meet
from tilec.dialects.func import functions
from tilec.dialects.scf import For


def points(axis, values):
    start = axis.start.constant + sum(n * values[each] for each, n in axis.start.terms.items())
    offsets = product(*(range(0, stride * count, stride) for stride, count in axis.steps))
    return {start + sum(each) for each in offsets}


@pytest.mark.parametrize("carried", [False, True])
def test_windows_are_apart_only_if_no_values_make_them_meet(carried):
    rng, loop, proofs, misses = random.Random(0), For.__new__(For), 0, 0
    fixed, count, varying = Unknown(0, 2, None), Unknown(0, 4, loop, True), Unknown(-1, 1, loop)

    def axis(step):
        terms = {fixed: rng.choice((0, 0, 64)), count: step, varying: rng.choice((0, 0, 0, 3))}
        start = Affine(rng.randrange(0, 80, 4), terms)
        return Axis(start, ((32, rng.randint(1, 3)), (1, rng.choice((3, 4, 8)))))

    for _ in range(400):
        step = rng.choice((0, 4, 8, 64, -8))
        earlier, later = axis(step), axis(rng.choice((step, step, 4)))
        meet = any(
            points(earlier, {fixed: f, count: i, varying: u})
            & points(later, {fixed: f, count: j, varying: v})
            for f, i, j, u, v in product(range(3), range(5), range(5), (-1, 0, 1), (-1, 0, 1))
            if (i < j if carried else (i, u) == (j, v))
        )
        claimed = may_meet(Window(0, (earlier,)), Window(0, (later,)), loop, carried=carried)
        assert claimed or not meet
        proofs += not claimed
        misses += claimed and not meet
    assert proofs > 5 * misses


OPS = "addi subi muli maxsi minsi remsi remui divsi divui floordivsi andi xori".split()


@pytest.mark.parametrize("type", ["i8", "i64"])
def test_every_value_lies_within_its_bounds(type):
    rng = random.Random(1)
    for _ in range(30):
        lines = [
            f"%c{n} = arith.constant {rng.randint(low, 12)} : {type}"
            for n, low in enumerate((1, -9))
        ]
        lines.append(
            f"%v0 = arith.{'extsi %x : i8 to i64' if type == 'i64' else 'addi %x, %x : i8'}"
        )
        for n in range(1, 8):
            op, lhs = rng.choice(OPS), f"%v{rng.randrange(n)}"
            rhs = "%c0" if "div" in op or "rem" in op else rng.choice(("%c0", "%c1", "%v0"))
            lines.append(f"%v{n} = arith.{op} {lhs}, {rhs} : {type}")
        names, types = ", ".join(f"%v{n}" for n in range(8)), ", ".join([type] * 8)
        module = tilec.parse(
            f"func.func @f(%x: i8) -> ({types}) {{ {' '.join(lines)} return {names} : {types} }}"
        )
        arithmetic = Arithmetic()
        bounds = [arithmetic.of(each).bounds for each in functions(module)[0].body.last.operands]
        for x in (-128, -7, 0, 5, 127):
            for value, (low, high) in zip(tilec.run(module, [x]).returned, bounds, strict=True):
                assert low <= value <= high, lines
