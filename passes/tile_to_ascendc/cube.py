"""Products, and the transfers of the cube's buffers. The calls are those that pto-isa makes."""

from __future__ import annotations

from typing import Any

from tilec.arch import A5, BLOCK_BYTES, Space
from tilec.dialects import asc, tile
from tilec.dialects.asc.cube import BOX_ROWS
from tilec.dialects.interfaces import root_of
from tilec.dialects.tile import Index
from tilec.passes._tile_lowering import Indices, TransferWindow
from tilec.passes._tile_lowering.cube import CubeLowering, Part
from tilec.passes._tile_lowering.names import named
from tilec.passes._tile_lowering.regions import Buffer


def operands(indices: Indices, **numbers: Index) -> dict[str, Any]:
    for role, number in numbers.items():
        named(number, role)
    return {role: indices.value(number) for role, number in numbers.items()}


class AscCube(CubeLowering):
    def _copied(
        self, op: tile.Transfer, row: Index | None, window: TransferWindow
    ) -> dict[str, Any]:
        shape = dict(rows=window.rows, cols=window.cols, stride=window.stride)
        numbers = operands(self.emit, offset=window.offset(self.emit), row=row or 0, **shape)
        return dict(buffer=op.buffer, memref=root_of(op.memref), **numbers)

    def load(self, op: tile.Transfer, row: Index | None, window: TransferWindow) -> None:
        self.emit.builder.insert(asc.Nd2Nz(**self._copied(op, row, window)))

    def store(self, op: tile.Write, row: Index | None, window: TransferWindow) -> None:
        flags: dict[str, Any] = dict(
            column=self.emit.value(0), relu=op.relu, atomic=isinstance(op, tile.AtomicAdd)
        )
        self.emit.builder.insert(asc.Fixpipe(**self._copied(op, row, window), **flags))

    def fill(self, buffer: Buffer, rows: Index, cols: Index) -> None:
        """Zeroes the rows below those that were loaded, and then the columns of boxes beside them."""
        emit, (height, width) = self.emit, buffer.type.padded
        lanes = BLOCK_BYTES // buffer.type.element.size
        loaded = emit.ceil_div(cols, lanes)
        for _ in emit.when(emit.less(rows, height), emit.less(0, loaded)):
            runs = operands(emit, start=rows, runs=loaded, blocks=emit.sub(height, rows), gap=rows)
            emit.builder.insert(asc.FillBlocks(buffer, **runs))
        for _ in emit.when(emit.less(loaded, width // lanes)):
            start = emit.mul(loaded, height)
            blocks = emit.sub(height * width // lanes, start)
            runs = operands(emit, start=start, runs=1, blocks=blocks, gap=0)
            emit.builder.insert(asc.FillBlocks(buffer, **runs))

    def extract(self, part: Part, dst: Buffer) -> None:
        is_left, is_bytes = dst.type.space is Space.L0A, dst.type.element.size == 1
        rows, cols = (part.across, part.depth)[:: 1 if part.is_deep else -1]
        if self.emit.arch is A5 or (is_left if part.is_deep else not is_bytes):
            call = asc.Load2DV2 if self.emit.arch is A5 else asc.Load3D
            fields: dict[str, Any] = dict(
                row=rows.start, col=cols.start, rows=len(rows), cols=len(cols)
            )
            self.emit.builder.insert(call(dst, part.source, transpose=not part.is_deep, **fields))
        elif part.is_deep:
            self._copy_boxes(part, dst)
        else:
            self._transpose_bytes(part, dst)

    def _copy_boxes(self, part: Part, dst: Buffer) -> None:
        """Copies boxes of an N x K factor to L0B, which wants them in the order that they have in
        L1.
        """
        height, lanes = part.source.type.padded[0] // BOX_ROWS, BLOCK_BYTES // dst.type.element.size
        down, across = len(part.across) // BOX_ROWS, len(part.depth) // lanes
        first = part.depth.start // lanes * height + part.across.start // BOX_ROWS
        calls, repeat = (1, down * across) if down == height else (across, down)
        for number in range(calls):
            fields: dict[str, Any] = dict(
                at=number * down or None, start=first + number * height, repeat=repeat
            )
            self.emit.builder.insert(asc.Load2D(dst, part.source, stride=1, **fields))

    def _transpose_bytes(self, part: Part, dst: Buffer) -> None:
        """One call for each 32 of K, over all the squares across."""
        side = part.source.type.granule
        height = part.source.type.padded[0] // side
        deep, across = len(part.depth) // side, len(part.across) // side
        first = part.across.start // side * height + part.depth.start // side
        is_left = dst.type.space is Space.L0A
        gaps: dict[str, Any] = dict(gap=2 * deep - 1, box_gap=deep - 1) if is_left else dict(gap=1)
        for number in range(deep):
            at = number * (1 if is_left else 2 * across)
            fields: dict[str, Any] = dict(
                at=at or None, start=first + number, repeat=across, stride=height
            )
            self.emit.builder.insert(asc.LoadTransposed(dst, part.source, **fields, **gaps))

    def take_bias(self, source: Buffer, columns: range, dst: Buffer) -> None:
        self.emit.builder.insert(asc.LoadBias(dst, source, start=columns.start or None))

    def multiply(
        self, lhs: Buffer, rhs: Buffer, start: Buffer | None, dst: Buffer, columns: range
    ) -> None:
        bias, column = None if start is dst else start, columns.start or None
        call = asc.Mmad(dst, lhs, rhs, bias, column=column, accumulate=start is dst)
        self.emit.builder.insert(call)
