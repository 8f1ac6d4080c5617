"""Whether anything can see the spare bits in the last byte of a mask's row.

`tile.compare` makes them 0 and the library does not. Clearing them takes the scalar unit, so it is
left out where the mask goes only to selects of the comparison's own width.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.ir import READ, Op, Value
from tilec.ir.types import ui8


class MaskReaders:
    def __init__(self, function: Func) -> None:
        ops = list(function.walk())
        self._reads_bytes = any(map(_reads_bytes, ops))
        self._moves_bits = any(isinstance(op, tile.Bitwise) and op.element is ui8 for op in ops)
        self._widths: dict[Value[Any] | None, set[int]] = defaultdict(set)
        for op in ops:
            if isinstance(op, tile.Select):
                for home in {self._home(op.mask), None}:
                    self._widths[home].add(op.dst.type.cols)

    def may_see_spare_bits(self, op: tile.Compare) -> bool:
        return self._reads_bytes or bool(self._widths[self._home(op.dst)] - {op.lhs.type.cols})

    def _home(self, mask: Value[Any]) -> Value[Any] | None:
        """The buffer that its bits stay in, or None if another may hold them too."""
        root, _ = tile.start_of(mask)
        is_private = isinstance(root.owner, tile.Alloc) and root.owner.addr is None
        return root if is_private and not self._moves_bits else None


def _reads_bytes(op: Op) -> bool:
    """Passing a mask through a loop or a branch counts too, because that loses sight of it."""
    if isinstance(op, tile.Select | tile.Bitwise | tile.Slice | tile.Discard):
        return False
    reads = [v for v, e in op.effects() if e & READ] if op.has_effects else op.operands
    return not any(map(tile.is_workspace, op.results)) and any(
        isinstance(value.type, tile.BufType)
        and value.type.element is ui8
        and not tile.is_workspace(value)
        for value in reads
    )
