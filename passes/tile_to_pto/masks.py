"""What reads the mask of a comparison, which decides how much of it must be written.

`tile.compare` makes the spare bits in the last byte of a row 0, and the library does not. Clearing
them takes the scalar unit, so it is left out where the mask goes only to selects of the comparison's
own width. On a5 a mask of two buffers is computed in the workspace, and a select that follows at
once reads it there, which saves a copy.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from tilec.analysis.liveness import Liveness
from tilec.arch import A5
from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.dialects.module import arch_of
from tilec.dialects.pto import tiles as pto
from tilec.dialects.workspace.overlap import Overlap, clashes, may_overlap
from tilec.ir import READ, Op, Value
from tilec.ir.types import ui8
from tilec.passes.tile_to_pto.fusion import is_read_later, next_work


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
        pairs = {op: select for op in ops if (select := _select_after(op))}
        liveness = Liveness(function) if pairs else None
        #: For a comparison, the select that alone reads its mask, and needs no workspace to do so.
        self.only_readers = {
            op: select
            for op, select in pairs.items()
            if liveness and not is_read_later(select.mask, select, liveness)
        }

    def may_see_spare_bits(self, op: tile.Compare) -> bool:
        return self._reads_bytes or bool(self._widths[self._home(op.dst)] - {op.lhs.type.cols})

    def _home(self, mask: Value[Any]) -> Value[Any] | None:
        """The buffer that holds a mask, or None if its bits may be seen through another buffer too."""
        root, _ = tile.start_of(mask)
        is_private = isinstance(root.owner, tile.Alloc) and root.owner.addr is None
        return root if is_private and not self._moves_bits else None


def _select_after(op: Op) -> tile.Select | None:
    if not (isinstance(op, tile.Compare) and op.tmp and arch_of(op) is A5):
        return None
    select = next_work(op)
    if not (isinstance(select, tile.Select) and select.mask is op.dst):
        return None
    is_hidden = tile.is_workspace(tile.start_of(op.tmp[0])[0])
    is_one_call = all(kind.takes(select.element, A5) for kind in (pto.TSel, pto.TSelS))
    is_apart = not (clashes(select, Overlap.EXACT) or may_overlap(op.dst, select.dst))
    is_only_mask = not any(may_overlap(op.dst, each) for each in select.ins[1:])
    is_alike = select.dst.type.cols == op.lhs.type.cols
    return select if is_hidden and is_one_call and is_apart and is_only_mask and is_alike else None


def _reads_bytes(op: Op) -> bool:
    """Whether an op may read whole bytes of a mask, and so see the spare bits.

    Passing a mask through a loop or a branch counts too, because this analysis does not follow it
    there.
    """
    if isinstance(op, tile.Select) and op.element.size == 8:
        return True  # A 64-bit select runs on the scalar unit, which reads bytes.
    if isinstance(op, tile.Select | tile.Bitwise | tile.Slice | tile.Discard):
        return False
    reads = [v for v, e in op.effects() if e & READ] if op.has_effects else op.operands
    return not any(map(tile.is_workspace, op.results)) and any(
        isinstance(value.type, tile.BufType)
        and value.type.element is ui8
        and not tile.is_workspace(value)
        for value in reads
    )
