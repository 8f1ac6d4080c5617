"""The cube unit accumulates in place, so the two accumulators of a product must be one tile."""

from __future__ import annotations

from tilec.dialects.pto.tiles import AllocTile, Tile, TileOp, TMatmulAcc
from tilec.ir import Op


def join_accumulators(ops: list[Op]) -> bool:
    """Where a product is the last to use its `acc` and the first to use its `dst`, makes the two
    one tile. Says whether it found any."""
    products = [op for op in ops if isinstance(op, TMatmulAcc) and op.acc is not op.dst]
    if not products:
        return False
    position = {op: number for number, op in enumerate(ops)}

    def uses(tile: Tile) -> list[int]:
        return [position[user] for user in tile.users]

    joined = [
        op
        for op in products
        if _are_interchangeable(op) and max(uses(op.acc)) == position[op] == min(uses(op.dst))
    ]
    for op in joined:
        allocation = op.dst.owner
        assert isinstance(allocation, AllocTile)
        op.dst.replace_uses_with(op.acc)
        allocation.erase()
    return bool(joined)


def _are_interchangeable(op: TMatmulAcc) -> bool:
    """Both are unpinned and alike, last no longer than the op's block, and have no other names."""
    first, second = op.acc.owner, op.dst.owner
    return (
        isinstance(first, AllocTile)
        and isinstance(second, AllocTile)
        and first.parent is op.parent is second.parent
        and not first.is_pinned
        and op.acc.type is op.dst.type
        and list(first.operands) == list(second.operands)
        and all(isinstance(user, TileOp) for tile in (op.acc, op.dst) for user in tile.users)
    )
