"""Reductions and broadcasts. A buffer of rank 1 with a value for each row is seen as a column."""

from __future__ import annotations

from tilec.arch import A2A3
from tilec.dialects import tile
from tilec.dialects.pto import tiles as pto
from tilec.dialects.workspace.overlap import Overlap, clashes, may_overlap, overlap
from tilec.dialects.workspace.pto_calls import row_reduce_shape
from tilec.ir import Op
from tilec.ir.types import FloatType
from tilec.passes.tile_to_pto.builder import PtoBuilder, is_ragged, lowers
from tilec.passes.tile_to_pto.elementwise import combine

_MOST_REPEATS = 255
#: The op for each axis.
_BY_AXIS: dict[type[Op], tuple[type[pto.TileOp], type[pto.TileOp]]] = {
    tile.ReduceSum: (pto.TColSum, pto.TRowSum),
    tile.ReduceMax: (pto.TColMax, pto.TRowMax),
    tile.ReduceMin: (pto.TColMin, pto.TRowMin),
    tile.BroadcastAdd: (pto.TColExpandAdd, pto.TRowExpandAdd),
    tile.BroadcastSub: (pto.TColExpandSub, pto.TRowExpandSub),
    tile.BroadcastMul: (pto.TColExpandMul, pto.TRowExpandMul),
    tile.BroadcastDiv: (pto.TColExpandDiv, pto.TRowExpandDiv),
}


@lowers
def reduce(op: tile.Reduce, emit: PtoBuilder) -> None:
    """With `clear = false` it reduces into the piece `output`, and combines that with `dst`."""
    kind, source, tmp = _BY_AXIS[type(op)][op.is_last_axis], emit.subtile(op.src), None
    if op.is_last_axis:
        is_sum, is_plain = isinstance(op, tile.ReduceSum), tile.geometry(op.src).is_dense
        shape = source.rows, source.cols
        extent = row_reduce_shape(op.element, shape, emit.arch, is_sum=is_sum, is_plain=is_plain)
        tmp = emit.piece("tmp", op.element, *extent) if extent else None
    if op.clear:
        output = emit.result(op, clashes(op) or (not op.is_last_axis and is_ragged(op)))
    else:
        output = emit.like("output", op.dst)
    if op.is_last_axis:
        emit.require(op.element, kind.portable_elements(emit.arch))
        emit.call(kind, source, tmp=tmp, dst=output if source.rows == 1 else output.column())
    elif isinstance(op.element, FloatType):
        emit.call(kind, source, dst=output)
    else:
        # pto-isa's CPU simulator lacks the call for integers. On the chip the call is this same
        # loop, so nothing is lost by writing it out.
        emit.copy(output, source.line(0))
        for row in emit.each(1, source.rows, "row"):
            combine(emit, op.combine, output, output, source.line(row))
    if not op.clear:
        combine(emit, op.combine, emit.subtile(op.dst), emit.subtile(op.dst), output)


@lowers
def flat_sum(op: tile.FlatSum | tile.BilinearInterpolation, emit: PtoBuilder) -> None:
    raise emit.unsupported(op, "pto-isa has no such call; it compiles for ascendc")


@lowers
def broadcast(op: tile.Broadcast, emit: PtoBuilder) -> None:
    source, (rows, cols) = emit.subtile(op.src), op.source_shape
    if (rows, cols) == (op.dst.type.rows, op.dst.type.cols):
        if source.rows == rows:
            emit.copy(emit.result(op), source)
        else:
            emit.call(pto.TRowExpand, source.column(), dst=emit.result(op))
        return
    writes_blocks = rows < op.dst.type.rows or op.element.size == 1
    dst = emit.result(op, clashes(op) or (writes_blocks and is_ragged(op)))
    if rows == dst.rows:
        emit.call(pto.TRowExpand, source.column() if source.rows < rows else source, dst=dst)
    elif cols == dst.cols:
        emit.call(pto.TColExpand, source, dst=dst)
    else:
        emit.call(pto.TRowExpand, source, dst=dst.line(0))
        emit.call(pto.TColExpand, dst.line(0), dst=dst.part(1, 0, dst.rows - 1, dst.cols))


@lowers
def broadcast_binary(op: tile.BroadcastBinary, emit: PtoBuilder) -> None:
    """On a2a3, TCOLEXPANDADD and its like make one repeat of each row if `dst` has no padding. They
    keep the number of rows, and the blocks from row to row, in a byte each and check neither."""
    dst = emit.result(op, overlap(op.dst, op.lhs) is Overlap.PARTIAL or may_overlap(op.dst, op.rhs))
    kind, lhs, rhs = _BY_AXIS[type(op)][op.axis], emit.subtile(op.lhs), emit.subtile(op.rhs)
    if op.axis == 1:
        emit.call(kind, lhs, rhs.column(), dst=dst)
    elif emit.arch is not A2A3 or dst.stride != dst.cols:
        emit.call(kind, lhs, rhs, dst=dst)
    elif max(dst.stride, lhs.stride) // dst.lanes > _MOST_REPEATS:
        for row in emit.each(0, dst.rows, "row"):
            combine(emit, op.combine, dst.line(row), lhs.line(row), rhs)
    else:
        for start in range(0, dst.rows, _MOST_REPEATS):
            band = start, 0, min(dst.rows - start, _MOST_REPEATS), dst.cols
            emit.call(kind, lhs.part(*band), rhs, dst=dst.part(*band))
