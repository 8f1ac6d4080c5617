"""Makes an op work in place, where one of its sources dies as its result begins.

    %c = pto.alloc_tile
    pto.tadd ins(%a, %b) outs(%c)   ->   pto.tadd ins(%a, %b) outs(%a)

It asks only `PipeOp.may_overwrite` and `Liveness`, so it serves `tile`, `asc` and `pto.t*` ops.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from tilec.analysis.liveness import Liveness, Period, is_private
from tilec.dialects.interfaces import Allocation, PipeOp, root_of, users_of
from tilec.dialects.tile import Discard
from tilec.ir import READ, UPDATE, WRITE, Op, Value

#: Says whether an op's source and its result should become one buffer, given that they may.
Policy = Callable[[PipeOp, Value[Any], Value[Any]], bool]


def merge_in_place(liveness: Liveness, is_wanted: Policy) -> bool:
    """Returns whether any two buffers became one, in which case `liveness` is out of date."""
    lives: dict[Value[Any], Period] = {
        buffer: life
        for op in liveness.effects.allocations
        if is_private(buffer := op.results[0]) and (life := liveness.lifetime(buffer))
    }
    #: For each buffer that is merged away, the one that takes its place.
    heirs: dict[Value[Any], Value[Any]] = {}
    #: The buffer that stands for each whole chain of merged ones, by the chain's latest member.
    chains: dict[Value[Any], Value[Any]] = {}
    for op in liveness.effects.accesses:
        now = liveness.time[op]
        for source, dst in _pairs(op, liveness):
            meet = source in lives and dst in lives and lives[source][1] == now == lives[dst][0]
            if meet and is_wanted(op, source, dst):
                _erase_discards(source, dst, now, liveness)
                # Both are allocated on every path to the op, so the earlier serves all users.
                pair = chains.get(source, source), dst
                kept, dropped = sorted(pair, key=lambda each: liveness.time[_allocation(each)])
                heirs[dropped] = chains[dst] = kept
                break
    for dropped in reversed(heirs):
        kept = heirs[dropped] = heirs.get(heirs[dropped], heirs[dropped])
        dropped.replace_uses_with(kept)
        _allocation(dropped).erase()
    return bool(heirs)


def _allocation(buffer: Value[Any]) -> Op:
    assert isinstance(buffer.owner, Allocation)
    return buffer.owner


def _pairs(op: PipeOp, liveness: Liveness) -> Iterator[tuple[Value[Any], Value[Any]]]:
    """Each source that the op's one result could replace, with that result."""
    effects = op.effects()
    results = [value for value, effect in effects if effect in (WRITE, UPDATE)]
    for dst in results if len(results) == 1 else ():
        for source, effect in effects:
            if (
                effect is READ
                and _are_alike(source, dst)
                and op.may_overwrite(source, liveness.effects.arch)
                # The op must only read the source directly. Through a view, or as its workspace, it
                # might use the elements in another order than it writes them.
                and all(
                    value is source and how is READ
                    for value, how in effects
                    if root_of(value) is source
                )
                and sum(root_of(value) is dst for value, _ in effects) == 1
            ):
                yield source, dst


def _are_alike(source: Value[Any], dst: Value[Any]) -> bool:
    """Whether they are two allocations of one type and one valid shape."""
    first, second = source.owner, dst.owner
    return (
        source.type is dst.type
        and first is not second
        and isinstance(first, Allocation)
        and isinstance(second, Allocation)
        and first.operands == second.operands
    )


def _erase_discards(source: Value[Any], dst: Value[Any], now: int, liveness: Liveness) -> None:
    """Erases the hints that one buffer is dead, where the other's contents will be in its bytes."""
    for buffer in source, dst:
        for user in users_of(buffer):
            if isinstance(user, Discard) and (liveness.time[user] > now) == (buffer is source):
                user.erase()
