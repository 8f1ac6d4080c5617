"""Computes both regions of a branch, and selects between their results.

    %r = scf.if %c {                 %a = math.exp %v
      scf.yield (math.exp %v)   ->   %r = arith.select %c, %a, %v
    } else { scf.yield %v }

That costs arithmetic, but any part of `%r` can then be computed where it is needed, with no trip
through memory. The target's policy says which branches are worth it. What a region does besides
computing, such as a store, stays under its condition.
"""

from __future__ import annotations

from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Shapes
from tilec.dialects import arith, array, cf, scf
from tilec.dialects.array.nest import Nest
from tilec.dialects.func import Func
from tilec.ir import Builder, Op, Value, function_pass
from tilec.ir.types import element_of, i1
from tilec.passes.form_nests.policy import Policy, policy_of


@function_pass("flatten-branches")
def flatten_branches(function: Func) -> None:
    """Turns each branch that the target's nests cannot hold into its two regions and a select."""
    flatten(function, policy_of(function))


def flatten(function: Func, policy: Policy) -> None:
    branches = [op for op in function.find(scf.If) if op.results and not op.enclosing(Nest)]
    if not branches:
        return
    shapes = Shapes(function)
    for op in reversed(branches):
        if policy.flattens(op, shapes):
            builder = Builder.before(op)
            negated = builder.value(arith.XOrI(op.condition, arith.constant(builder, 1, i1)))
            for region, is_taken in zip(op.regions, (op.condition, negated), strict=True):
                for nested in list(region)[:-1]:
                    _disarm(builder.insert(nested), is_taken)
            pairs = zip(*map(scf.yielded, op.regions), strict=True)
            selects = [builder.insert(arith.Select(op.condition, *pair)) for pair in pairs]
            for select in selects:
                shapes.include(select)
            op.replace_with(*(select.result for select in selects))


def _disarm(op: Op, is_taken: Value[Any]) -> None:
    """Makes an op safe to run when its branch is not taken, by selecting harmless operands then."""
    builder = Builder.before(op)

    def unless_taken(value: Value[Any], harmless: Value[Any] | int) -> Value[Any]:
        if isinstance(harmless, int):
            element: Any = element_of(value.type)
            harmless = arith.constant(builder, harmless, element)
            if is_tensor(value):
                harmless = builder.value(array.Broadcast(harmless, value))
        return builder.value(arith.Select(is_taken, value, harmless))

    match op:
        case array.Sink() | cf.Assert():
            Builder.at_end(builder.insert(scf.If.build(is_taken)).then).insert(op)
        case scf.For():
            op.upper, op.step = unless_taken(op.upper, op.lower), unless_taken(op.step, 1)
        case scf.If():
            # What is left has only scalars, or only effects.
            op.condition = unless_taken(op.condition, 0)
            for nested in list(op.otherwise)[:-1]:
                _disarm(nested, is_taken)
        case arith.IntBinary() if op.may_trap and not has_safe_constant(op):
            op.rhs = unless_taken(op.rhs, 1)


def has_safe_constant(op: arith.IntBinary) -> bool:
    """Whether a division or a shift is by a constant at which it cannot trap."""
    rhs: Value[Any] = op.rhs
    while isinstance(rhs.owner, array.Move):
        rhs = rhs.owner.source
    if (number := arith.constant_int(rhs)) is None:
        return False
    return 0 <= number < rhs.type.width if isinstance(op, arith.Shift) else number != 0
