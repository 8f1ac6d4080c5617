"""How many passes over a row its reductions need, when the row is too long to hold.

A reduction that uses another's result must wait for the next sweep, unless one combiner can compute
both. Such a sum is said to run online:

    rescale     sum(exp(a - m))    with m = max(a)
    recentre    sum((a - c)^2)     with c = sum(a) / k
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from tilec.analysis.dataflow import inputs_of, is_tensor
from tilec.dialects import arith, array, math
from tilec.ir import Op, Value


class Online(NamedTuple):
    rule: Literal["rescale", "recentre"]
    #: The reduction in whose sweep the sum runs.
    partner: array.Reduce
    #: `a` in the table above.
    values: Value[Any]
    #: What is subtracted from it.
    centre: Value


def _unwidened(value: Value) -> Value:
    while isinstance(value.owner, arith.ExtF):
        value = value.owner.source
    return value


def _repeated(value: Value, axes: Sequence[int]) -> Value:
    """What `value` repeats along the axes, or everywhere."""
    value = _unwidened(value)
    op = value.owner
    if isinstance(op, array.Move):
        sources = op.indexing().sources()
        others = [each for each in range(op.result.type.rank) if each not in axes]
        if not sources or [each for each in sources if each not in axes] == others:
            return _repeated(op.source, [n for n, each in enumerate(sources) if each in axes])
    return value


def _is_along(op: array.Reduce, axes: Sequence[int]) -> bool:
    return op.indexing().reduced == axes


def online_form(op: array.Reduce) -> Online | None:
    """The rule that lets a sum share the sweep of a reduction that it depends on."""
    # In a narrower type each step rounds visibly, and the rules would round differently.
    if not isinstance(op, array.Sum) or op.source.type.element.width < 32:
        return None
    axes, term = op.indexing().reduced, op.source.owner
    is_square = isinstance(term, arith.MulF) and term.lhs is term.rhs
    if not isinstance(term, arith.MulF if is_square else math.Exp):
        return None
    difference = term.operands[0].owner
    if not isinstance(difference, arith.SubF):
        return None
    values, centre = difference.operands
    partner = _repeated(centre, axes).owner
    if is_square:
        if not isinstance(partner, arith.DivF | arith.MulF):
            return None
        factors = [_repeated(operand, axes) for operand in partner.operands]
        tensors = [factor for factor in factors if is_tensor(factor)]
        total = tensors[0].owner if len(tensors) == 1 else None
        if isinstance(total, array.Sum) and total.source is values and _is_along(total, axes):
            return Online("recentre", total, values, centre)
        return None
    if not isinstance(partner, array.Max) or not _is_along(partner, axes):
        return None
    is_own = _unwidened(partner.source) is _unwidened(values)
    return Online("rescale", partner, values, centre) if is_own else None


def sweep_numbers(ops: Sequence[Op], rules: Collection[str]) -> dict[array.Reduce, int]:
    """The sweep of each reduction among ops in the order of the text, with those online rules."""
    numbers: dict[array.Reduce, int] = {}
    #: How many sweeps must be over before a value is known.
    waits: dict[Value, int] = {}
    for op in ops:
        for result in filter(is_tensor, op.results):
            inputs = [use.value for use in inputs_of(result)]
            inputs += [each for inner in op.walk()[1:] for each in inner.operands]
            waits[result] = max((waits.get(each, 0) for each in inputs), default=0)
        if isinstance(op, array.Reduce):
            form = online_form(op)
            numbers[op] = numbers[form.partner] if form and form.rule in rules else waits[op.result]
            waits[op.result] = numbers[op] + 1
    return numbers
