"""The rows for `pto.t*` ops: what each pto-isa call writes to its `tmp` tile.

A call that has a `tmp` parameter and leaves it untouched needs nothing, and neither does one that
falls back on the scratch at the top of UB. The figures follow pto-isa's a2a3 and a5 headers.
"""

from __future__ import annotations

from tilec.arch import A2A3, BLOCK_BYTES, REPEAT_BYTES, Arch, align_up
from tilec.dialects.pto import tiles as pto
from tilec.dialects.tile import BufType
from tilec.dialects.workspace.table import Piece, Rule
from tilec.ir import OpTable
from tilec.ir.types import FloatType, ScalarType, f16, f32, ui32

Shape = tuple[int, int]

RULES: OpTable[Rule] = OpTable()

#: The f32 shapes that a2a3 reduces by a path of its own, when the tile is fully valid and the
#: result is column-major.
_FAST_SHAPES = ((64, 128), (32, 256), (16, 512), (8, 1024))
_FAST_BYTES = 4096
#: `TSEL` keeps the address of a row's mask there.
SELECT_PIECE = Piece("tmp", ui32, (1, BLOCK_BYTES // ui32.size))


def tile_type(buffer: BufType) -> pto.TileType:
    """The tile that stands for a whole buffer: its rows are padded, and its valid shape is not."""
    width = align_up(buffer.row_bytes) // buffer.element.size
    valid = buffer.rows, buffer.cols
    return pto.TileType.of(max(buffer.rows, 1), width or BLOCK_BYTES, buffer.element, valid)


def row_reduce_shape(
    element: ScalarType, shape: Shape, arch: Arch, *, is_sum: bool, is_plain: bool
) -> Shape | None:
    """`is_plain`: the source is statically the whole of its tile, and the result column-major."""
    rows, cols = shape
    lanes = REPEAT_BYTES // element.size
    if arch is not A2A3:
        return None
    if not isinstance(element, FloatType):
        return 1, BLOCK_BYTES // element.size
    if is_plain and element is f32 and shape in _FAST_SHAPES:
        return 1, _FAST_BYTES // element.size
    if cols <= lanes:
        return None
    return rows, lanes * max(1, cols // (2 * lanes)) if is_sum else lanes


def tmp_extent(op: pto.HasTmp, arch: Arch, valid: Shape) -> Shape | None:
    """The rows and columns of `tmp` that the call writes, if `shaped_by(op)` has that valid shape.
    One row may run on through the rows of the tile."""
    rows, cols = valid
    element = shaped_by(op).type.element
    block, lanes = BLOCK_BYTES // element.size, REPEAT_BYTES // element.size
    match op:
        case pto.TRowProd() | pto.Search() if arch is not A2A3:
            return None
        case pto.TRowProd():
            return 1, block
        case pto.RowSearch():  # For each repeat of a row: a value and its index, then the value.
            found = -(-cols // lanes)
            return (
                (rows, align_up(2 * found, block) + align_up(found, block)) if found > 1 else None
            )
        case pto.ColumnSearch():  # A repeat each of the row's number and the best value so far.
            return 1, min(align_up(cols, block), lanes) * (3 if element is f16 else 2)
        case pto.RowReduction():
            source = pto.storage_of(op.src)
            is_plain = op.src.type.valid == source.shape and op.dst.type.is_col_major
            is_sum = isinstance(op, pto.TRowSum)
            return row_reduce_shape(element, valid, arch, is_sum=is_sum, is_plain=is_plain)
        case pto.TColSum() if op.is_binary:
            return -(-rows // 2), cols
        case pto.TMrgSort() if op.block_len is None:
            return 1, sum(source.type.cols for source in op.srcs)
        case pto.TSort32() if cols % pto.SORT_GROUP:
            return 1, align_up(cols, pto.SORT_GROUP)
        case _ if arch is not A2A3:
            return None
        case pto.TSel() | pto.TSelS():
            return 1, BLOCK_BYTES // tmp_element(op).size
        case pto.TGather() if op.indices and element.size == 2:
            return rows, cols
        case pto.TXor() | pto.TXorS():
            return rows, cols
        case pto.TPow() | pto.TPowS() if isinstance(element, FloatType):
            return rows, cols
        case pto.TRem():  # A row of quotients, then a mask that takes at least a repeat.
            pitch = pto.library_type(op.dst).cols
            return 1, pitch + max(lanes, 2 * -(-pitch // lanes))
        case pto.TRemS():
            return 1, cols
        case pto.TTrans():
            height = 32 if element.size == 1 else 16
            if pto.library_type(op.dst).cols % height:
                return None  # It falls back on a scalar loop.
            return 1, align_up(cols, block) * align_up(rows, height)
    size = _optional_bytes(op, valid) if op.tmp else 0
    return (1, -(-size // element.size)) if size else None


def broadcast_bytes(rows: int) -> int:
    """What `trowexpand<op>` takes on a2a3 to hold a block of each row's value."""
    return min(align_up(rows, 8), 256) * BLOCK_BYTES


def _optional_bytes(op: pto.HasTmp, valid: Shape) -> int:
    """For the a2a3 calls that have another way without `tmp`: what they write to one."""
    match op:
        case pto.RowBroadcast():
            return broadcast_bytes(valid[0])
        case pto.TRsqrt():
            return BLOCK_BYTES
        case pto.TCi():
            return 768 if op.dst.type.element.size == 4 else 1792
        case pto.TCvt() if op.wraps(A2A3) and op.src.type.element is f16:
            return REPEAT_BYTES
        case pto.TCvt() if op.wraps(A2A3) and op.src.type.element is f32:
            (rows, cols), pitch = valid, pto.storage_of(op.src).cols * f32.size
            repeats, tail = divmod(cols, REPEAT_BYTES // f32.size)
            tails = (min(rows, 255) - 1) * pitch + align_up(tail * f32.size) if tail else 0
            return max(min(repeats, 255) * REPEAT_BYTES, tails)
    return 0


def shaped_by(op: pto.HasTmp) -> pto.Tile:
    """The operand whose valid shape the call works on."""
    reads_more = isinstance(op, pto.Reduction | pto.TSort32 | pto.TTrans)
    tile: pto.Tile = getattr(op, "src" if reads_more else "dst")
    return tile


def tmp_element(op: pto.HasTmp) -> ScalarType:
    if isinstance(op, pto.TGather) and op.indices:
        return op.indices.type.element
    return SELECT_PIECE.element if isinstance(op, pto.TSel) else shaped_by(op).type.element


@RULES
def library_call(op: pto.HasTmp, arch: Arch) -> list[Piece]:
    """An extent that is known only at run time counts as the whole tile's."""
    tile = shaped_by(op)
    rows, cols = pto.KnownShapes()[tile]
    if cols is None and isinstance(op, pto.TSort32):
        return [Piece("tmp", tmp_element(op), (1, align_up(tile.type.cols, pto.SORT_GROUP)))]
    valid = tile.type.rows if rows is None else rows, tile.type.cols if cols is None else cols
    extent = tmp_extent(op, arch, valid)
    if extent and isinstance(op, pto.TGather):
        extent = extent[0], pto.storage_of(op.dst).cols  # It steps through tmp by the rows of dst.
    return [Piece("tmp", tmp_element(op), extent)] if extent else []
