"""Folds a broadcast into the arithmetic that follows it.

On a2a3, TROWEXPAND is a loop on the scalar unit, whereas TROWEXPANDSUB and its like are one vector
op. The repeated operand then needs no buffer either.

    tile.broadcast ins(%max) outs(%spread) {axis = 1}
    tile.sub ins(%x, %spread) outs(%x)             ->   tile.broadcast_sub ins(%x, %max) outs(%x)
"""

from __future__ import annotations

from tilec.analysis.liveness import Liveness
from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.dialects.workspace import Overlap, may_overlap, overlap
from tilec.ir import Builder, Op, Value
from tilec.ir.types import f16, f32

_FUSED = {kind.combine: kind for kind in tile.BroadcastBinary.__subclasses__()}


def fuse_broadcasts(function: Func) -> None:
    pairs = [(op, user) for op in function.find(tile.Broadcast) if (user := _fusable_user(op))]
    liveness = Liveness(function) if pairs else None
    for broadcast, user in pairs:
        assert liveness is not None
        if user.dst is broadcast.dst or not is_read_later(broadcast.dst, user, liveness):
            whole = user.rhs if user.lhs is broadcast.dst else user.lhs
            axis = int(broadcast.source_shape[1] == 1)
            fused = _FUSED[type(user)](whole, broadcast.src, dst=user.dst, axis=axis)
            Builder.before(user).insert(fused)
            user.erase()
            broadcast.erase()


def _fusable_user(broadcast: tile.Broadcast) -> tile.Binary | None:
    """The op after a broadcast, if the two can be one `BroadcastBinary` that needs no workspace."""
    user, source, spread = next_work(broadcast), broadcast.src, broadcast.dst
    if not (isinstance(user, tile.Binary) and type(user) in _FUSED and user.element in (f16, f32)):
        return None
    commutes = isinstance(user, tile.Add | tile.Mul)
    whole = (
        user.lhs if user.rhs is spread else user.rhs if commutes and user.lhs is spread else None
    )
    if whole not in user.sources or whole is None or user.tmp or broadcast.tmp:
        return None
    rows, cols = spread.type.rows, spread.type.cols
    is_vector = source.type.rank == 1 and broadcast.source_shape in ((rows, 1), (1, cols))
    if not (is_vector and rows > 1 and cols > 1):
        return None
    is_apart = not may_overlap(whole, spread) and not may_overlap(user.dst, source)
    return user if is_apart and overlap(user.dst, whole) is not Overlap.PARTIAL else None


def next_work(op: Op) -> Op | None:
    """The first op after `op` that does more than name or compute a value."""
    following = op.next
    while following is not None and (following.pure or following.removable):
        following = following.next
    return following


def is_read_later(buffer: Value[tile.BufType], user: Op, liveness: Liveness) -> bool:
    """Whether anything after `user` may read what `buffer` then holds."""
    return any(
        liveness.blocks_at(extent.memory, liveness.time[user] + 1) & extent.blocks
        for extent, _ in liveness.effects.extents(buffer)
    )
