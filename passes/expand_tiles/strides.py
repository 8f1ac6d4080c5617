"""Rewrites the transfers whose columns do not follow each other in global memory.

A copy engine moves runs of bytes. So such a window goes through a second buffer, in a shape in
which its runs are rows, and a vector op moves the elements between the two buffers.

| Strides | The second buffer holds | Vector op |
|---|---|---|
| The rows' is 1 | The transposed window | `tile.transpose` |
| The columns' is -1, in a load | The rows in the order of memory | `tile.gather_mask` |
| The columns' is 2 to 4, in a load | Some rows, with the elements in between | `tile.gather_mask` |
| Any other | A part of one row, an element to a block | `tile.transpose` |
"""

from __future__ import annotations

from typing import Any

from tilec.arch import Space
from tilec.dialects import arith, scf, tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import root_of
from tilec.dialects.tile import BufType, Index
from tilec.ir import Builder, Op
from tilec.ir.types import i32
from tilec.passes._tile_lowering.regions import Buffer, Regions
from tilec.passes._tile_lowering.windows import clip, lower_extents, strides_of

#: How many elements of a row are moved at a time, where each takes a block.
_CHUNK = 256
#: The steps for which it pays to load what lies in between, and the bytes that are loaded at a time.
_SHORT_STEPS, _BAND_BYTES = range(2, 5), 8192


def join_columns(function: Func) -> None:
    transfers = [
        op
        for op in function.find(tile.Transfer)
        if op.memref.type.layout and op.buffer.type.space is Space.UB and op.buffer.type.cols > 1
    ]
    if transfers:
        lower_extents(function)
    emit = Regions(function)
    for op in transfers:
        emit.before(op)
        if strides_of(op.memref, emit)[1][-1] != 1:
            Detoured(op, emit).build()
            op.erase()


class Detoured:
    """Builds what replaces one transfer."""

    def __init__(self, op: tile.Transfer, emit: Regions) -> None:
        self.op, self.emit, self.buffer = op, emit, op.buffer
        window = clip(op, emit, any_step=True)
        self.start, self.rows, self.cols = window.offset(emit), window.rows, window.cols
        self.row_stride, self.col_stride = window.stride, strides_of(op.memref, emit)[1][-1]
        self.is_plain_load = isinstance(op, tile.Load) and op.pad is None

    def build(self) -> None:
        emit, step = self.emit, self.col_stride
        if self.row_stride == 1 and self.buffer.type.rows > 1:
            self.transposed(self.buffer, self.start, (self.cols, self.rows), step)
        elif step == -1 and self.is_plain_load:
            self.reversed()
        elif isinstance(step, int) and step in _SHORT_STEPS and self._can_thin():
            self.thinned(step)
        elif isinstance(step, int):
            self.by_elements()
        else:
            is_run = arith.CmpI(step, emit.constant(1), predicate="eq")
            branch = scf.If.build(emit.builder.value(is_run, "is_contiguous"), with_else=True)
            emit.builder.insert(branch)
            self.emit = emit.at(Builder.at_end(branch.then, self.op.loc))
            self.move(self.buffer, self.start, (self.rows, self.cols), self.row_stride)
            self.emit = emit.at(Builder.at_end(branch.otherwise, self.op.loc))
            self.by_elements()

    def add(self, op: Op) -> None:
        self.emit.builder.insert(op)

    def fresh(self, type: BufType, name: str) -> Buffer:
        return self.emit.builder.value(tile.Alloc(result=type), name)

    def move(self, buffer: Buffer, start: Index, sizes: tuple[Index, Index], stride: Index) -> None:
        """The op, between a buffer and runs that are `stride` apart."""
        memref = root_of(self.op.memref)
        matrix = tile.Matrix(memref, *map(self.emit.value, (start, *sizes, stride, 1)))
        fields: dict[str, Any] = {"pad": self.op.pad} if isinstance(self.op, tile.Load) else {}
        view = self.emit.builder.value(matrix, memref.name)
        self.add(type(self.op).at([0, 0], memref=view, buffer=buffer, **fields))

    def transposed(
        self, part: Buffer, start: Index, sizes: tuple[Index, Index], stride: Index
    ) -> None:
        """Moves runs that are the columns of `part`."""
        turned = self.fresh(BufType((part.type.cols, part.type.rows), part.type.element), "turned")
        if isinstance(self.op, tile.Write):
            self.add(tile.Transpose(part, dst=turned))
        self.move(turned, start, sizes, stride)
        if isinstance(self.op, tile.Load):
            self.add(tile.Transpose(turned, dst=part))

    def by_elements(self) -> None:
        emit, type = self.emit, self.buffer.type
        whole, rest = divmod(type.cols, _CHUNK)
        for row in emit.each(0, type.rows, "row", unroll=False):
            exists = emit.min(emit.sub(self.rows, row), 1)
            for first, end, width in (0, whole, _CHUNK), (whole, whole + (rest > 0), rest):
                for chunk in emit.each(first, end, "chunk", unroll=False):
                    col = emit.mul(chunk, _CHUNK)
                    start = emit.add(emit.mul(row, self.row_stride), emit.mul(col, self.col_stride))
                    part, left = (
                        emit.part(self.buffer, (row, 1), (col, width)),
                        emit.sub(self.cols, col),
                    )
                    self.transposed(
                        part, emit.add(self.start, start), (left, exists), self.col_stride
                    )

    def _can_thin(self) -> bool:
        type = self.buffer.type
        is_even = type.cols <= _CHUNK or type.cols % _CHUNK == 0
        return self.is_plain_load and is_even and type.element.size in (2, 4)

    def thinned(self, step: int) -> None:
        """Loads whole runs, a band of rows at a time, and keeps every `step`th element."""
        emit, type = self.emit, self.buffer.type
        width = min(type.cols, _CHUNK)
        most = _BAND_BYTES // (width * step * type.element.size)
        height = max(n for n in range(1, most + 1) if type.rows % n == 0)
        indices = self.fresh(BufType((width,), i32), "indices")
        self.add(tile.Iota(emit.constant(0, i32), dst=indices))
        self.add(tile.Mul(indices, emit.constant(step, i32), dst=indices))
        for band in emit.each(0, type.rows // height, "band", unroll=False):
            for chunk in emit.each(0, type.cols // width, "chunk", unroll=False):
                top, col = emit.mul(band, height), emit.mul(chunk, width)
                start = emit.add(emit.mul(top, self.row_stride), emit.mul(col, step))
                length = emit.sub(emit.mul(emit.sub(self.cols, col), step), step - 1)
                runs = self.fresh(BufType((height, width * step), type.element), "runs")
                sizes = emit.sub(self.rows, top), length
                self.move(runs, emit.add(self.start, start), sizes, self.row_stride)
                for row in emit.each(0, height, "row", unroll=False):
                    kept = emit.part(self.buffer, (emit.add(top, row), 1), (col, width))
                    self.add(tile.GatherMask(emit.part(runs, rows=(row, 1)), indices, dst=kept))

    def reversed(self) -> None:
        """Loads rows whose column stride is -1: it loads them forwards, then gathers them
        backwards.

        Column j is element `cols - 1 - j` of the run in memory, which starts at the last column.
        """
        emit, type = self.emit, self.buffer.type
        forward, last = self.fresh(type, "forward"), emit.sub(self.cols, 1)
        self.move(forward, emit.sub(self.start, last), (self.rows, self.cols), self.row_stride)
        indices = self.fresh(BufType((type.cols,), i32), "indices")
        first = emit.builder.value(arith.IndexCast(emit.value(emit.sub(0, last)), result=i32))
        self.add(tile.Iota(first, dst=indices))
        self.add(tile.Neg(indices, dst=indices))
        self.add(tile.Relu(indices, dst=indices))
        for row in emit.each(0, type.rows, "row", unroll=False):
            source, result = (emit.part(each, rows=(row, 1)) for each in (forward, self.buffer))
            self.add(tile.GatherMask(source, indices, dst=result))
