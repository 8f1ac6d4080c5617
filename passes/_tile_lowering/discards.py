"""Keeps what liveness knows at the tile level, where one op replaces a whole buffer.

Lowered, that op may be several partial writes, after which the old contents would seem to live on.
"""

from __future__ import annotations

from tilec.analysis.effects import Effects
from tilec.arch import Space
from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import root_of
from tilec.dialects.module import arch_of
from tilec.ir import READ, WRITE, Builder, Value


def mark_discards(function: Func) -> None:
    """Puts a `tile.discard` ahead of each op that replaces a buffer, or uses the hidden workspace.

    A function whose buffers fill under half of UB gets none, since they need not share bytes.
    """
    allocations = function.find(tile.Alloc)
    capacity = arch_of(function).memories[Space.UB].safe_size
    if sum(each.result.type.nbytes for each in allocations) <= capacity // 2:
        return
    for op, accesses in Effects(function).accesses.items():
        read = {each for a in accesses if READ in a.effect for each in a.extent.overlapping}
        replaced: dict[Value, None] = {}
        for extent, effect, operand, _ in accesses:
            if operand and WRITE in effect and extent not in read:
                root = root_of(operand)
                if isinstance(root.owner, tile.Alloc) and (
                    root is operand or tile.is_workspace(root)
                ):
                    replaced[root] = None
        for buffer in replaced:
            Builder.before(op).insert(tile.Discard(buffer))
