"""The workspace of `pto.t*` ops, which each op's class states."""

from __future__ import annotations

from tilec.arch import BLOCK_BYTES, Arch, align_up
from tilec.dialects.pto import tiles as pto
from tilec.dialects.tile import BufType
from tilec.dialects.workspace.table import Piece, Rule
from tilec.ir import OpTable

row_reduce_shape = pto.row_reduce_shape
RULES: OpTable[Rule] = OpTable()


def tile_type(buffer: BufType) -> pto.TileType:
    """The tile that stands for a whole buffer: its rows are padded, and its valid shape is not."""
    width = align_up(buffer.row_bytes) // buffer.element.size
    valid = buffer.rows, buffer.cols
    return pto.TileType.of(max(buffer.rows, 1), width or BLOCK_BYTES, buffer.element, valid)


@RULES
def library_call(op: pto.HasTmp, arch: Arch) -> list[Piece]:
    shape = op.tmp_shape(arch, pto.KnownShapes()[op.shaped_by])
    return [Piece("tmp", op.tmp_element, shape)] if shape else []
