"""Reductions and broadcasts. A buffer of rank 1 with a value for each row is seen as a column."""

from __future__ import annotations

from tilec.dialects import tile
from tilec.dialects.pto import tiles as pto
from tilec.ir import Op
from tilec.ir.types import FloatType
from tilec.passes.tile_to_pto.elementwise import combine
from tilec.passes.tile_to_pto.emitter import Call, Emitter, lowers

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
def reduce(op: tile.Reduce, emit: Emitter, call: Call) -> None:
    kind, source = _BY_AXIS[type(op)][op.is_last_axis], emit.patch(op.src)
    output = call.workspace.get("output", call.dst)
    if op.is_last_axis:
        column = output if source.rows == 1 else output.column()
        emit.call(kind, source, tmp=call.workspace.get("tmp"), dst=column)
    elif isinstance(op.element, FloatType):
        emit.call(kind, source, dst=output)
    else:
        # The CPU simulator lacks the call for integers. On the chip, it is this same loop.
        emit.copy(output, source.line(0))
        for row in emit.each(1, source.rows, "row"):
            combine(emit, op.combine, output, output, source.line(row))
    if not op.clear:
        combine(emit, op.combine, call.dst, call.dst, output)


@lowers
def broadcast(op: tile.Broadcast, emit: Emitter, call: Call) -> None:
    source, dst = emit.patch(op.src), call.dst
    rows, cols = op.source_shape
    if (rows, cols) == (dst.rows, dst.cols):
        if source.rows == rows:
            emit.copy(dst, source)
        else:
            emit.call(pto.TRowExpand, source.column(), dst=dst)
    elif rows == dst.rows:
        emit.call(pto.TRowExpand, source.column() if source.rows < rows else source, dst=dst)
    elif cols == dst.cols:
        emit.call(pto.TColExpand, source, dst=dst)
    else:
        emit.call(pto.TRowExpand, source, dst=dst.line(0))
        emit.call(pto.TColExpand, dst.line(0), dst=dst.part(1, 0, dst.rows - 1, dst.cols))


@lowers
def broadcast_binary(op: tile.BroadcastBinary, emit: Emitter, call: Call) -> None:
    rhs = emit.patch(op.rhs)
    repeated = rhs.column() if op.axis == 1 else rhs
    emit.call(_BY_AXIS[type(op)][op.axis], emit.patch(op.lhs), repeated, dst=call.dst)
