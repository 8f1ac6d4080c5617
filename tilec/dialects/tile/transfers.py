"""The ops that move data between global memory and the chip, and that say which block is running."""

from __future__ import annotations

from typing import Any

from tilec.arch import Pipe, Space
from tilec.dialects import interfaces
from tilec.dialects.interfaces import Box, PipeOp
from tilec.dialects.module import Level
from tilec.dialects.tile.buffers import Indexed, largest_shape, require_usable
from tilec.dialects.tile.types import BufType
from tilec.ir import (
    READ,
    UPDATE,
    WRITE,
    Attribute,
    Effect,
    FlagAttribute,
    FloatAttr,
    IntAttr,
    NumberAttribute,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Result,
    Type,
    Value,
)
from tilec.ir.attributes import spell_attribute
from tilec.ir.types import (
    IntegerLike,
    MemRefType,
    ScalarType,
    Strided,
    bf16,
    f16,
    f32,
    f64,
    i64,
    index,
)


class BlockQuery(Op):
    result = Result(index)
    syntax = "attr-dict : type($result)"
    level = Level.TILE
    pure = True


class BlockIdx(BlockQuery, name="tile.block_idx"):
    """The number of the block that is running, from 0."""


class BlockNum(BlockQuery, name="tile.block_num"):
    """How many blocks were launched."""


class Matrix(interfaces.View, name="tile.matrix"):
    """A matrix that is laid over the storage of a memref argument. Its element (i, j) is stored
    `start + i * row_stride + j * col_stride` elements after the argument's first. A stride may be
    zero or negative. Transfers are clipped to `rows` and `cols`, which count as 0 if negative."""

    source = Operand(MemRefType)
    start = Operand(index)
    rows = Operand(index)
    cols = Operand(index)
    row_stride = Operand(index)
    col_stride = Operand(index)
    result = Result(MemRefType)
    syntax = (
        "$source[$start] sizes($rows, $cols) strides($row_stride, $col_stride) attr-dict"
        " : type($source)"
    )
    level = Level.TILE
    pure = True

    def infer_result_types(self) -> list[Type]:
        element = getattr(self.source.type, "element", index)
        return [MemRefType((None, None), element, Strided((None, None), None))]

    def verify(self) -> None:
        if [self.result.type] != self.infer_result_types():
            raise self.error(f"must give {self.infer_result_types()[0]}")
        if isinstance(self.source.owner, Matrix):
            raise self.error(f"needs an argument of the kernel, not the matrix {self.source}")


def can_store(buffer: BufType, element: ScalarType) -> bool:
    """Whether a transfer can pair them. The way out of L0C can round f32 to 16 bits."""
    is_rounded = buffer.space is Space.L0C and buffer.element is f32 and element in (f16, bf16)
    return is_rounded or element is buffer.element


class Transfer(Indexed, PipeOp):
    """Moves the window of the buffer's shape that starts at the offsets, one per memref axis.

    The columns run along the memref's last axis, and the rows along `row_axis`, which defaults to
    the axis before it. The window is 1 wide on the other axes. It is clipped at the memref's
    upper bounds, possibly to nothing. An offset is never negative. A second list, as in
    `%x[%i, 0] [%rows, %cols]`, has a size for each axis of the buffer, and clips it to that too.
    """

    memref: Operand[MemRefType]
    buffer: Operand[BufType]
    row_axis = Attribute(int, None)

    @property
    def rows_along(self) -> int | None:
        """The memref axis of the buffer's rows. None if the memref has rank 0 or 1."""
        rank = self.memref.type.rank
        return self.row_axis if self.row_axis is not None else rank - 2 if rank >= 2 else None

    @property
    def window(self) -> list[int]:
        """The extent of the window along each axis of the memref, before it is clipped."""
        return self.window_of(*(1, *largest_shape(self.buffer))[-2:])

    def window_of(self, rows: int, cols: int) -> list[int]:
        extents = [1] * self.memref.type.rank
        if extents:
            extents[-1] = cols
        if self.rows_along is not None:
            extents[self.rows_along] = rows
        return extents

    def box(self) -> Box:
        return Box(self.offsets, self.window)

    def verify(self) -> None:
        memref, buffer = self.memref.type, self.buffer.type
        self._verify_offsets(self.memref)
        if len(self.sizes) not in (0, buffer.rank):
            raise self.error(f"needs a size for each axis of {buffer}, but has {len(self.sizes)}")
        rows, cols = (1, *largest_shape(self.buffer))[-2:]
        if not can_store(buffer, memref.element):
            raise self.error(f"converts nothing, but is given {memref} and {buffer}")
        if self.row_axis is not None and not 0 <= self.row_axis < memref.rank - 1:
            raise self.error(f"needs a 'row_axis' of {memref} before the last, not {self.row_axis}")
        if (memref.rank < 2 and rows > 1) or (memref.rank == 0 and cols > 1):
            raise self.error(f"cannot fit a window of {buffer} to the axes of {memref}")
        if buffer.rank == 1 and cols > 1 and memref.rank > 1 and memref.shape[-1] == 1:
            raise self.error(
                f"would move one element, because {buffer} is a row and {memref} has one column; "
                f"use a memref of rank 1, or a {cols}x1 buffer"
            )
        require_usable(self, self.buffer, "buffer", may_be_open=True)


class Load(Transfer, name="tile.load"):
    """Copies a window of global memory into a buffer. The elements that are clipped hold `pad`;
    without it they are undefined. In L1 they are 0. With `fill_axis`, that holds only if the window is
    clipped along that axis of the buffer, since a product needs zeros only along K."""

    memref = Operand(MemRefType, READ)
    dynamic_offsets = Operands(index)
    buffer = Operand(BufType, WRITE)
    pad = NumberAttribute(None)
    fill_axis = Attribute(int, None, choices=(0, 1))
    pipe = Pipe.MTE2
    spaces = {"buffer": (Space.UB, Space.L1)}

    def verify(self) -> None:
        super().verify()
        pad, element = self.pad, self.buffer.type.element
        is_factor = self.buffer.type.space is Space.L1
        if is_factor and pad is not None:
            raise self.error("takes no 'pad' for a buffer in L1, which is padded with 0")
        if self.fill_axis is not None and not (is_factor and self.buffer.type.rank == 2):
            raise self.error("takes 'fill_axis' only for a matrix in L1")
        if pad is None:
            return
        fits = not isinstance(pad, IntAttr | FloatAttr) or pad.type in (element, i64, f64)
        if isinstance(element, IntegerLike):
            fits = fits and isinstance(pad, int) and element.wrap(pad) == pad
        if not fits:
            raise self.error(f"needs a 'pad' of type {element}, not {spell_attribute(pad)}")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        memref, offsets = parser.operand(), cls._parse_offsets(parser)
        parser.expect(",")
        buffer, attrs = parser.operand(), parser.optional_dictionary()
        parser.expect(":")
        parser.types_of([memref, buffer])
        return cls._parsed(parser, offsets, attrs, memref=memref, buffer=buffer)

    def print(self, printer: Printer) -> str:
        window = printer.value(self.memref) + self._spell_offsets(printer)
        operands = f"{window}, {printer.value(self.buffer)}"
        return f" {operands}{self._spell_attrs(printer)} : {self.memref.type}, {self.buffer.type}"


class Write(Transfer):
    """A transfer to global memory.

    From L0C it can apply a `relu`, and then round f32 to the memref's f16 or bf16.
    """

    buffer = Operand(BufType, READ)
    memref = Operand(MemRefType, WRITE)
    dynamic_offsets = Operands(index)
    relu = FlagAttribute()
    pipe = Pipe.MTE3
    spaces = {"buffer": (Space.UB, Space.L0C)}

    def runs_on(self) -> Pipe:
        return Pipe.FIX if self.buffer.type.space is Space.L0C else self.pipe

    def verify(self) -> None:
        super().verify()
        if self.relu and self.runs_on() is not Pipe.FIX:
            raise self.error("takes 'relu' only for a buffer in L0C")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        buffer = parser.operand()
        parser.expect(",")
        memref, offsets = parser.operand(), cls._parse_offsets(parser)
        attrs = parser.optional_dictionary()
        parser.expect(":")
        parser.types_of([buffer, memref])
        return cls._parsed(parser, offsets, attrs, memref=memref, buffer=buffer)

    def print(self, printer: Printer) -> str:
        window = printer.value(self.memref) + self._spell_offsets(printer)
        operands = f"{printer.value(self.buffer)}, {window}"
        return f" {operands}{self._spell_attrs(printer)} : {self.buffer.type}, {self.memref.type}"


class Store(Write, name="tile.store"):
    """Copies a buffer into a window of global memory, without the elements that are clipped."""


class AtomicAdd(Write, name="tile.atomic_add"):
    """Adds a buffer to a window of global memory, without the elements that are clipped. Several
    blocks may add to one element."""

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        return [(self.buffer, READ), (self.memref, UPDATE)]
