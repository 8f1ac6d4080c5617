"""Common subexpression elimination.

Afterwards no pure op repeats one that dominates it, and no op is dead.

    %a = arith.muli %i, %n            %a = arith.muli %i, %n
    %b = arith.muli %n, %i     ->     use(%a, %a)
    use(%a, %b)
"""

from __future__ import annotations

from collections.abc import Hashable

from tilec.dialects.arith import Elementwise
from tilec.dialects.func import Func
from tilec.ir import Block, Op, erase_dead_ops, function_pass
from tilec.ir.attributes import spell_dictionary


@function_pass("cse")
def cse(function: Func) -> None:
    """Merges pure ops that compute the same value."""
    _merge(function.body, {})
    erase_dead_ops(function.body)


def _merge(block: Block, known: dict[Hashable, Op]) -> None:
    for op in block:
        for region in op.regions:
            visible = {} if op.isolated else known
            outside = len(visible)
            _merge(region, visible)
            while len(visible) > outside:  # The region's own ops came last, and end with it.
                visible.popitem()
        is_mergeable = op.pure and not op.regions
        if is_mergeable and (earlier := known.setdefault(_identity(op), op)) is not op:
            op.replace_with(*earlier.results)


def _identity(op: Op) -> Hashable:
    commutes = isinstance(op, Elementwise) and op.commutative
    return (
        op.name,
        frozenset(op.operands) if commutes else (op.operands, op.bounds),
        # As text, because 0.0 == -0.0 and 1 == True, though the attributes differ.
        spell_dictionary(op.attrs) if op.attrs else "",
        *[result.type for result in op.results],
    )
