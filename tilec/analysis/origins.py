"""Follows a value back through the ops that only pass values on."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from tilec.dialects.arith import Select
from tilec.dialects.interfaces import root_of
from tilec.dialects.scf import For, If, While, yielded
from tilec.ir import Op, Value


def alternatives(value: Value[Any]) -> tuple[Value[Any], ...]:
    """The values that control flow or a select may pass on as this one."""
    owner = value.owner
    if isinstance(owner, Select):
        return owner.if_true, owner.if_false
    if isinstance(owner, If):
        return yielded(owner.then)[value.index], yielded(owner.otherwise)[value.index]
    loop, number = (owner, 0) if isinstance(owner, Op) else (owner.parent, -1)
    if isinstance(loop, While):
        if owner is loop.before:
            return loop.inits[value.index], yielded(loop.after)[value.index]
        return (loop.passed[value.index],)
    if isinstance(loop, For) and value is not loop.induction:
        number += value.index
        return loop.inits[number], yielded(loop.body)[number]
    return ()


def origins(
    value: Value[Any], settled: Container[Value[Any]] = ()
) -> list[tuple[Value[Any], bool]]:
    """The values that `value` may be, which are not themselves passed on, or are in `settled`.

    A view of a value that is passed on may move a little with each iteration of a loop. Its root
    is followed in its place, and what that leads to is marked False: `value` lies somewhere in it.
    """
    found, seen, pending = [], {(value, True)}, [(value, True)]
    while pending:
        current, is_direct = pending.pop()
        root = root_of(current)
        sources: tuple[Value[Any], ...]
        if root is not current and (not is_direct or alternatives(root)):
            sources, is_direct = (root,), False
        elif is_direct and current is not value and current in settled:
            sources = ()
        else:
            sources = alternatives(current)
        if not sources:
            found.append((current, is_direct))
        fresh = [(each, is_direct) for each in sources if (each, is_direct) not in seen]
        seen.update(fresh)
        pending += fresh
    return found
