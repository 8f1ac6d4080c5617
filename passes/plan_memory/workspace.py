"""Splits the hidden workspace into one allocation per call, for when no one place suits all."""

from __future__ import annotations

from bisect import bisect_right

from tilec.analysis.liveness import Liveness
from tilec.arch import Space, align_up
from tilec.dialects.interfaces import Allocation, View
from tilec.dialects.tile import WORKSPACE
from tilec.ir import Builder, Op, Value
from tilec.passes.plan_memory.packing import Period, merged


def split_workspace(liveness: Liveness, space: Space) -> bool:
    """Returns whether there was anything to split."""
    outcomes = [
        _split(op, liveness)
        for op in liveness.effects.allocations
        if WORKSPACE.get(op.attrs) and not op.is_pinned and op.results[0].type.space is space
    ]
    return any(outcomes)


def _split(allocation: Allocation, liveness: Liveness) -> bool:
    """Views whose uses lie in one stretch of the workspace's life stay together."""
    (hidden,) = allocation.results
    views = [user for user in hidden.users if isinstance(user, View)]
    if len(views) != len(hidden.users):
        return False
    used = {view: period for view in views if (period := _period_of(view.results[0], liveness))}
    stretches = merged([*used.values(), *(span[:2] for span in liveness.spans(hidden))])
    groups: dict[int, list[View]] = {}
    for view, (start, _) in used.items():
        groups.setdefault(bisect_right(stretches, start, key=lambda p: p[0]), []).append(view)
    if len(groups) < 2:
        return False
    for _, group in sorted(groups.items()):
        size = max(_end_of(view) for view in group)
        part = type(allocation).create(
            result_types=[hidden.type.raw(align_up(size))],
            attrs=dict(allocation.attrs),
            loc=group[0].loc,
            bounds=(0,) * len(allocation.bounds),
        )
        buffer = Builder.before(allocation).value(part, hidden.name or hidden.hint)
        for view in group:
            view.set_operands([buffer, *view.operands[1:]])
    if not hidden.users:
        allocation.erase()
    return True


def _period_of(value: Value, liveness: Liveness) -> Period | None:
    """From the first use of a value or of a view of it, to the last."""
    times: list[int] = []
    pending: list[Op] = list(value.users)
    while pending:
        op = pending.pop()
        if isinstance(op, View):
            pending += op.results[0].users
        else:
            times.append(liveness.time[op])
    return (min(times), max(times)) if times else None


def _end_of(view: View) -> int:
    offset, footprint = view.offset(), view.footprint()
    if offset is None or offset.terms or footprint is None:
        return int(view.viewed.type.nbytes)
    return offset.constant + footprint.span
