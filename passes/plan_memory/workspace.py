"""Splits the hidden workspace into one allocation per call, for when no one place suits all."""

from __future__ import annotations

from bisect import bisect_right
from typing import Any

from tilec.analysis.liveness import Liveness, Period
from tilec.arch import Space, align_up
from tilec.dialects.interfaces import Allocation, PipeOp, View, root_of, users_of, views_of
from tilec.dialects.tile import WORKSPACE, Discard
from tilec.ir import Builder, Op, Value
from tilec.passes.plan_memory.packing import merged


def split_workspace(liveness: Liveness, space: Space) -> bool:
    """Returns whether there was anything to split."""
    outcomes = [
        _split(op, liveness)
        for op in liveness.effects.allocations
        if WORKSPACE.get(op.attrs) and not op.is_pinned and op.results[0].type.space is space
    ]
    return any(outcomes)


def _split(allocation: Allocation, liveness: Liveness) -> bool:
    (hidden,) = allocation.results
    views = views_of(hidden)
    users = [op for op in users_of(hidden) if not isinstance(op, Discard)]
    if any(not isinstance(op, PipeOp) or hidden in op.operands for op in users):
        return False
    stretches = _stretches(hidden, liveness)
    calls: dict[int, list[Op]] = {}
    for op in sorted(users, key=liveness.time.__getitem__):
        stretch = bisect_right(stretches, liveness.time[op], key=lambda period: period[0])
        calls.setdefault(stretch, []).append(op)
    if len(calls) < 2:
        return False
    for ops in calls.values():
        _give_own(allocation, ops, liveness)
    for op in [*sorted(views, key=liveness.time.__getitem__, reverse=True), *list(hidden.users)]:
        if op.parent is not None:
            op.erase()
    allocation.erase()
    return True


def _stretches(hidden: Value[Any], liveness: Liveness) -> list[Period]:
    """Splits the hidden workspace's life into periods that pass no data to each other.

    If data enters or leaves a region of a branch or a loop, the whole of that op is in one period,
    since control flow may skip a part of its text.
    """
    periods = [span[:2] for span in liveness.spans(hidden)]
    for op, end in liveness.end_time.items():
        borders = [end, *(liveness.time[each.first] - 1 for each in op.regions if each.first)]
        if any(liveness.blocks_at(hidden, time) for time in borders):
            periods.append((liveness.time[op], end))
    return merged(periods)


def _give_own(allocation: Allocation, ops: list[Op], liveness: Liveness) -> None:
    """Moves these ops to copies of their views, on an allocation of the size that they need."""
    (hidden,) = allocation.results
    chains = {
        (op, operand): _chain(operand)
        for op in ops
        for operand in op.operands
        if root_of(operand) is hidden
    }
    size = max(
        extent.end
        for chain in chains.values()
        for extent, _ in liveness.effects.extents(chain[0].results[0])
    )
    own = type(allocation).create(
        result_types=[hidden.type.raw(min(align_up(size), hidden.type.nbytes))],
        attrs=dict(allocation.attrs),
        bounds=(0,) * len(allocation.bounds),
        loc=ops[0].loc,
    )
    twins = {hidden: Builder.before(allocation).value(own, hidden.name or hidden.hint)}
    for (op, operand), chain in chains.items():
        for view in chain:
            if view.results[0] not in twins:
                Builder.before(view).insert(view.clone(twins))
        op.set_operands([twins[each] if each is operand else each for each in op.operands])
    # The first of these ops may write only a part, and nothing before it matters.
    first = ops[0]
    while first.parent_op is not None and not first.parent_op.contains(ops[-1]):
        first = first.parent_op
    if not liveness.blocks_at(hidden, liveness.time[first] - 1):
        Builder.before(first).insert(Discard(twins[hidden]))


def _chain(value: Value[Any]) -> list[View]:
    """The views from the root to `value`."""
    views = []
    while isinstance(value.owner, View):
        views.append(value.owner)
        value = value.owner.viewed
    return views[::-1]
