"""Builds `asc` ops on regions of buffers: the moves and the loops that every lowering uses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tilec.arch import BLOCK_BYTES, Arch, align_up
from tilec.dialects import arith, asc, tile
from tilec.dialects.tile import BufType, geometry
from tilec.dialects.workspace import Overlap, overlap
from tilec.ir import Op, OpTable, Value
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.types import FloatType, IntegerType, ScalarType, i16, i32, signless
from tilec.passes._tile_lowering import Indices

Buffer = Value[BufType]
#: Operands and attributes of an op, by name.
Fields = dict[str, Any]

#: `@LOWERINGS` registers `def f(op: SomeTileOp, calls: Calls)`, which builds what replaces the op.
LOWERINGS: OpTable[Callable[[Any, Calls], None]] = OpTable()


def chunks(total: int, most: int) -> list[tuple[int, int]]:
    """The start and the length of each part of `total`."""
    return [(start, min(most, total - start)) for start in range(0, total, most)]


def is_buffer(value: Value[Any]) -> bool:
    return isinstance(value.type, BufType)


class Calls:
    """Inserts in place of one tile op, whose workspace views are `pieces`."""

    def __init__(self, op: Op, arch: Arch, indices: Indices, pieces: dict[str, Buffer]) -> None:
        self.op = op
        self.arch = arch
        self.indices = indices
        self.pieces = pieces

    def emit(self, call: Op) -> None:
        self.indices.builder.insert(call)

    # Scalars.

    def constant(self, number: float, type: ScalarType) -> Value[Any]:
        return self.indices.constant(number, type)

    def scalar(self, op: Op) -> Value[Any]:
        return self.indices.builder.value(op)

    def widened(self, scalar: Value[Any], type: ScalarType) -> Value[Any]:
        """The same number as a float type that holds it."""
        if (number := arith.constant_value(scalar)) is not None:
            return self.constant(number, type)
        if isinstance(scalar.type, FloatType):
            return self.scalar(arith.ExtF(scalar, result=type))
        convert = arith.UIToFP if scalar.type.is_unsigned else arith.SIToFP
        return self.scalar(convert(self._signless(scalar), result=type))

    def negated(self, scalar: Value[Any]) -> Value[Any]:
        if (number := arith.constant_value(scalar)) is not None:
            return self.constant(-number, scalar.type)
        if isinstance(scalar.type, FloatType):
            return self.scalar(arith.NegF(scalar))
        scalar = self._signless(scalar)
        return self.scalar(arith.SubI(self.constant(0, scalar.type), scalar))

    def _signless(self, scalar: Value[Any]) -> Value[Any]:
        type = IntegerType(scalar.type.width)
        if scalar.type is type:
            return scalar
        if isinstance(scalar.type, FloatType):
            return self.scalar(arith.Bitcast(scalar, result=type))
        return self.scalar(UnrealizedCast([scalar], outputs=[type]))

    def _as_word(self, scalar: Value[Any]) -> Value[Any]:
        """The 16 or 32 bits that repeat as a scalar of 8 or 64 bits does."""
        type, number = scalar.type, arith.constant_value(scalar)
        if number is not None:
            bits = type.to_bits(number) if isinstance(type, FloatType) else type.unsigned(number)
            if type.size == 1:
                return self.constant(bits * 0x0101, i16)
            if bits >> 32 == bits % (1 << 32):
                return self.constant(bits, i32)
        elif type.size == 1:
            byte = self.scalar(arith.ExtUI(self._signless(scalar), result=i16))
            return self.scalar(arith.MulI(byte, self.constant(0x0101, i16)))
        raise self.op.error(f"is not supported by ascendc: it fills {type} only with 0 or -1")

    # Regions.

    def part(
        self,
        buffer: Buffer,
        rows: tuple[int, int] | None = None,
        cols: tuple[int, int] | None = None,
    ) -> Buffer:
        """The rows and the columns with that start and length, by default all."""
        type = buffer.type
        (row, height), (column, width) = rows or (0, type.rows), cols or (0, type.cols)
        if (height, width) == (type.rows, type.cols):
            return buffer
        result = BufType((height, width)[-type.rank :], type.element)
        region = tile.Slice.at([row, column][-type.rank :], source=buffer, result=result)
        return self._named(region, buffer, "part")

    def view(self, buffer: Buffer, element: ScalarType, *shape: int, offset: int = 0) -> Buffer:
        type = BufType(shape, element)
        if type is buffer.type and not offset:
            return buffer
        view = tile.View(buffer, result=type, byte_offset=offset or None)
        return self._named(view, buffer, "flat" if element is buffer.type.element else element)

    def _named(self, region: Op, buffer: Buffer, suffix: object) -> Buffer:
        stem = buffer.name or buffer.hint
        return self.indices.builder.value(region, stem and f"{stem}_{suffix}")

    def flat(self, buffer: Buffer, count: int | None = None) -> Buffer:
        """The first elements of a dense buffer, by default all, as one row."""
        type = buffer.type
        if type.rows > 1:
            buffer = self.view(buffer, type.element, type.count)
        return self.part(buffer, cols=(0, count or type.count))

    def prefix(self, count: int, *buffers: Buffer) -> Iterator[list[Buffer]]:
        """The first elements of buffers with the same columns: their whole rows, then the rest."""
        rows, rest = divmod(count, buffers[0].type.cols)
        if rows:
            yield [self.part(each, rows=(0, rows)) for each in buffers]
        if rest:
            yield [self.part(each, (rows, 1), (0, rest)) for each in buffers]

    # Calls.

    def lanewise(
        self,
        call: type[asc.Counted],
        dst: Buffer,
        *inputs: Value[Any],
        viewed_as: ScalarType | None = None,
        reads_padding: bool = True,
        **fields: Any,
    ) -> None:
        """Applies a call to each element. A source of one row serves every row of `dst`. One call
        does for all the rows if they lie alike, and it may then run over their padding."""
        type, viewed_as = dst.type, None if viewed_as is dst.type.element else viewed_as

        def stride(buffer: Buffer) -> int:
            """The elements from one of its rows to the next, if only padding lies between."""
            place, is_mask = geometry(buffer), call is asc.Select and buffer is inputs[0]
            bits = 1 if is_mask else (viewed_as or buffer.type.element).width
            return place.pitch * 8 // bits if place.is_packed and place.type.rows > 1 else 0

        count = -(-type.row_bytes // (viewed_as or type.element).size)
        is_flat = geometry(dst).is_whole and (reads_padding or count == stride(dst))
        if is_flat and all(stride(each) == stride(dst) for each in filter(is_buffer, inputs)):
            count += (type.rows - 1) * stride(dst)
        elif type.rows > 1:
            fields["rows"] = type.rows
        self.emit(call(dst, *inputs, count=count, viewed_as=viewed_as, **fields))

    def fill(self, dst: Buffer, scalar: Value[Any]) -> None:
        """An odd row of bytes is filled one byte past its end."""
        if scalar.type.size in (2, 4):
            self.lanewise(asc.Duplicate, dst, scalar)
        else:
            word = self._as_word(scalar)
            self.lanewise(asc.Duplicate, dst, word, viewed_as=word.type)

    def cast(self, dst: Buffer, src: Buffer, rounding: str = "rint") -> None:
        rounds = asc.CASTS[signless(src.type.element), signless(dst.type.element)]
        self.lanewise(asc.Cast, dst, src, rounding=rounding if rounds else None)

    def copy(self, dst: Buffer, src: Buffer) -> None:
        """Writes no neighbour of `dst`. The two coincide, or do not overlap."""
        place, element = geometry(dst), dst.type.element
        if dst is src:
            return
        if element.size == 1 and not place.owns_padding:
            self.cast(self.pieces["wide"], src)
            self.cast(dst, self.pieces["wide"])
        elif place.owns_padding and overlap(dst, src) is Overlap.NONE:
            self._copy_blocks(dst, src)
        elif element.size == 1:
            self.lanewise(asc.Or, dst, src, src, viewed_as=i16)
        else:
            # As integers, so that no bit changes.
            word = i16 if element.size == 2 else i32
            self.lanewise(asc.Adds, dst, src, self.constant(0, word), viewed_as=word)

    def _copy_blocks(self, dst: Buffer, src: Buffer) -> None:
        blocks = align_up(dst.type.row_bytes) // BLOCK_BYTES
        dst_gap, src_gap = (geometry(each).pitch // BLOCK_BYTES - blocks for each in (dst, src))
        viewed_as = None if dst.type.element is src.type.element else dst.type.element
        if dst.type.rows == 1 or dst_gap == src_gap == 0:
            self.emit(asc.DataCopy(dst, src, blocks=dst.type.rows * blocks, viewed_as=viewed_as))
            return
        for rows in chunks(dst.type.rows, asc.MAX_COPY_ROWS):
            layout: Fields = dict(runs=rows[1], blocks=blocks, src_gap=src_gap, dst_gap=dst_gap)
            parts = self.part(dst, rows), self.part(src, rows)
            self.emit(asc.DataCopy(*parts, viewed_as=viewed_as, **layout))

    def move(self, dst: Buffer, src: Buffer) -> None:
        """Copies, or converts if the element types differ."""
        is_copy = signless(dst.type.element) is signless(src.type.element)
        (self.copy if is_copy else self.cast)(dst, src)

    def pack(self, dst: Buffer, src: Buffer, pattern: str = "P1111") -> None:
        """Puts the elements that a pattern keeps of each row of `src` into one run."""
        type, pitch, _ = place = geometry(src)
        runs: Fields = dict(count=type.count)
        if not place.is_dense:
            runs = dict(count=type.cols, repeat=type.rows, stride=pitch // BLOCK_BYTES)
        self.emit(asc.GatherMask(dst, src, pattern=pattern, **runs))

    def _unpack(self, dst: Buffer, src: Buffer, count: int) -> None:
        """Puts one run into the first elements of `dst`."""
        if geometry(dst).is_dense:
            self.move(self.flat(dst, count), self.flat(src, count))
            return
        ramp, size, base = self.pieces["ramp"], dst.type.element.size, 0
        first, step = self.constant(0, i32), self.constant(size, i32)
        self.emit(asc.ArithProgression(ramp, first, step, count=ramp.type.count))
        for (part,) in self.prefix(count, dst):
            offsets, row_bytes = self.flat(ramp, part.type.cols), part.type.row_bytes
            self.gather(part, src, offsets, base, base_step=row_bytes)
            base += part.type.count * size

    def gather(
        self,
        dst: Buffer,
        src: Buffer,
        offsets: Buffer,
        base: tile.Index,
        base_step: int | None = None,
    ) -> None:
        """It never reads the padding of `offsets`, which could lead anywhere."""
        if base_step is None and geometry(dst).is_dense and geometry(offsets).is_dense:
            dst, offsets = self.flat(dst), self.flat(offsets)
        rows: Fields = dict(rows=dst.type.rows, base_step=base_step) if dst.type.rows > 1 else {}
        for cols in chunks(dst.type.cols, asc.Gather.most(dst.type.element)):
            parts = self.part(dst, cols=cols), src, self.part(offsets, cols=cols)
            self.emit(asc.Gather(*parts, self.indices.value(base), count=cols[1], **rows))

    # The operands of the tile op.

    def source(self, name: str) -> Value[Any]:
        """An operand, which is first moved to the piece of its name if there is one."""
        operand: Value[Any] = getattr(self.op, name)
        piece = self.pieces.get(name)
        if piece is None:
            return operand
        if piece.type.rows == operand.type.rows:
            self.move(piece, operand)
            return piece
        if piece.type.element is not operand.type.element:
            self.cast(self.pieces["wide"], operand)
            operand = self.pieces["wide"]
        self.pack(piece, operand)
        return piece

    @contextmanager
    def result(self, piece: Buffer | None = None) -> Iterator[Buffer]:
        """Where to compute the result. If that is a piece, `dst` gets it afterwards."""
        op = self.op
        assert isinstance(op, tile.Compute)
        piece = piece or self.pieces.get("dst")
        yield piece or op.dst
        if piece is None:
            return
        if piece.type.cols in (op.dst.type.cols, 1):
            for parts in self.prefix(op.written, op.dst, piece):
                self.move(*parts)
        else:
            self._unpack(op.dst, piece, op.written)
