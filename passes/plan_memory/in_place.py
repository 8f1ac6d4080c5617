"""Makes an op work in place, where it is the last to use a source and the first to use its result.

%c = pto.alloc_tile
pto.tadd ins(%a, %b) outs(%c)   ->   pto.tadd ins(%a, %b) outs(%a)
"""

from __future__ import annotations

from collections.abc import Sequence

from tilec.analysis.liveness import Liveness
from tilec.arch import Space
from tilec.dialects.module import arch_of
from tilec.dialects.pto import tiles as pto
from tilec.ir import READ, Op

_Lanewise = pto.Elementwise | pto.RowBroadcast | pto.ColumnBroadcast


def join_accumulators(ops: list[Op]) -> bool:
    """The cube unit accumulates only in place. Says whether any two tiles became one."""
    return _join(ops, [(op, op.acc, op.dst) for op in ops if isinstance(op, pto.TMatmulAcc)])


def join_sources(liveness: Liveness, space: Space) -> bool:
    """For when memory is short. Says whether any two tiles became one."""
    function = liveness.effects.function
    ops, arch = function.walk(), arch_of(function)
    candidates = [
        (op, source, op.dst)
        for op in ops
        if isinstance(op, _Lanewise) and op.dst.type.space is space
        for source, effect in op.effects()
        if effect is READ and op.may_overwrite(source, arch)
    ]
    return _join(ops, candidates)


def _join(ops: list[Op], candidates: Sequence[tuple[Op, pto.Tile, pto.Tile]]) -> bool:
    if all(source is dst for _, source, dst in candidates):
        return False
    position = {op: number for number, op in enumerate(ops)}

    def uses(tile: pto.Tile) -> list[int]:
        return [position[user] for user in tile.users]

    sources = {
        dst: source
        for op, source, dst in candidates
        if _are_interchangeable(op, source, dst)
        and max(uses(source)) == position[op] == min(uses(dst))
    }
    for dst, source in reversed(sources.items()):  # A chain is joined from its end.
        allocation = dst.owner
        assert isinstance(allocation, pto.AllocTile)
        dst.replace_uses_with(source)
        allocation.erase()
    return bool(sources)


def _are_interchangeable(op: Op, source: pto.Tile, dst: pto.Tile) -> bool:
    """Both are unpinned and alike, last no longer than the op's block, and have no other names."""
    first, second = source.owner, dst.owner
    return (
        first is not second
        and isinstance(first, pto.AllocTile)
        and isinstance(second, pto.AllocTile)
        and first.parent is op.parent is second.parent
        and not first.is_pinned
        and source.type is dst.type
        and list(first.operands) == list(second.operands)
        and all(isinstance(user, pto.TileOp) for tile in (source, dst) for user in tile.users)
    )
