"""Builds `asc` ops on regions of buffers: the moves and the loops that every lowering uses."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from tilec.arch import BLOCK_BYTES, Arch, align_up
from tilec.dialects import arith, asc, tile
from tilec.dialects.func import Func
from tilec.dialects.tile import BufType, geometry
from tilec.dialects.workspace import Overlap, overlap
from tilec.ir import Op, OpTable, Value
from tilec.ir.diagnostics import one_of
from tilec.ir.types import FloatType, IntegerType, ScalarType, f16, i16, i32, signless, ui8
from tilec.passes._tile_lowering import Lowering
from tilec.passes._tile_lowering.regions import Buffer as Buffer
from tilec.passes._tile_lowering.scalars import bits_of, widened

#: Operands and attributes of an op, by name.
Fields = dict[str, Any]

#: `@LOWERINGS` registers `def f(op: SomeOp, calls: Calls)`, which builds what replaces the op.
LOWERINGS: OpTable[Callable[[Any, Calls], None]] = OpTable()


def chunks(total: int, most: int) -> list[tuple[int, int]]:
    """The start and the length of each part of `total`."""
    return [(start, min(most, total - start)) for start in range(0, total, most)]


def is_buffer(value: Value[Any]) -> bool:
    return isinstance(value.type, BufType)


class Calls(Lowering, target="ascendc"):
    """Inserts library calls in place of one op at a time."""

    def __init__(self, function: Func, arch: Arch) -> None:
        super().__init__(function, arch)
        #: The op that a rule is running for.
        self.op: Op = function
        #: While `replace` runs: the buffers that stand in for pieces of workspace.
        self._own: dict[tuple[str, BufType], Buffer] | None = None

    def apply(self, op: Op) -> None:
        lower = LOWERINGS.find(op)
        if lower is None:
            raise self.unsupported(op, "the library has no such call")
        outer, self.op = self.op, op
        lower(op, self)
        self.op = outer

    def replace(self, op: Op) -> None:
        """Lowers an op that has no workspace. Each piece that it asks for is a buffer of its own."""
        self.before(op)
        self._own = {}
        self.apply(op)
        self._own = None
        op.erase()

    def emit(self, call: Op) -> None:
        self.builder.insert(call)

    def require(self, allowed: Collection[ScalarType], element: ScalarType | None = None) -> None:
        """Refuses the op unless an element type, by default that of its result, is allowed."""
        element = signless(element or self._compute.element)
        if element not in allowed:
            known = one_of(map(str, dict.fromkeys(allowed)))
            raise self.unsupported(self.op, f"it takes {known} there, not {element}")

    @property
    def _compute(self) -> tile.Compute:
        assert isinstance(self.op, tile.Compute)
        return self.op

    # Workspace.

    def scratch(
        self, name: str, type: BufType, *, minimum: int | None = None, last: bool = False
    ) -> Buffer:
        if self._own is None:
            return super().scratch(name, type, minimum=minimum, last=last)
        if (name, type) not in self._own:
            self._own[name, type] = self.builder.value(tile.Alloc(result=type), name)
        return self._own[name, type]

    def piece(self, name: str, element: ScalarType, *shape: int) -> Buffer:
        return self.scratch(name, BufType(shape, element))

    def like(self, name: str, buffer: Buffer, element: ScalarType | None = None) -> Buffer:
        """A piece with the shape of a buffer, and by default its element type."""
        return self.piece(name, element or buffer.type.element, *buffer.type.shape)

    def tmp(self, need: asc.needs.Need) -> Buffer | None:
        """The workspace of a library call, if it needs any."""
        if not need.one_pass:
            return None
        minimum = None if need.minimum == need.one_pass else need.minimum
        return self.scratch("tmp", BufType((need.one_pass,), ui8), minimum=minimum)

    # Scalars.

    def scalar(self, op: Op) -> Value[Any]:
        return self.builder.value(op)

    def negated(self, scalar: Value[Any]) -> Value[Any]:
        if (number := arith.constant_value(scalar)) is not None:
            return self.constant(-number, scalar.type)
        if isinstance(scalar.type, FloatType):
            return self.scalar(arith.NegF(scalar))
        scalar = bits_of(scalar, self)
        return self.scalar(arith.SubI(self.constant(0, scalar.type), scalar))

    def as_i32(self, number: tile.Index) -> Value[Any]:
        if (constant := tile.known(number)) is not None:
            return self.constant(constant, i32)
        value = self.value(number)
        if not isinstance(value.type, IntegerType):
            return self.scalar(arith.IndexCast(value, result=i32))
        if value.type.width == i32.width:
            return value
        extend = arith.ExtUI if value.type.is_unsigned else arith.ExtSI
        resize = extend if value.type.width < i32.width else arith.TruncI
        return self.scalar(resize(bits_of(value, self), result=i32))

    def _as_word(self, scalar: Value[Any]) -> Value[Any]:
        """A scalar of 16 or 32 bits that fills memory with the same bytes as this one of 8 or 64.

        `Duplicate` takes only those widths.
        """
        bits = bits_of(scalar, self)
        if (number := arith.constant_int(bits)) is not None:
            if bits.type.size == 1:
                return self.constant(number % 256 * 0x0101, i16)
            if i32.wrap(number) == number >> 32:
                return self.constant(number >> 32, i32)
        elif bits.type.size == 1:
            byte = self.scalar(arith.ExtUI(bits, result=i16))
            return self.scalar(arith.MulI(byte, self.constant(0x0101, i16)))
        self.require(asc.Duplicate.dtypes_on(self.arch), bits.type)
        return bits

    # Regions.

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
        """Spreads a scalar over `dst`. An odd row of bytes is filled one byte past its end."""
        if scalar.type.size in (2, 4):
            self.lanewise(asc.Duplicate, dst, scalar)
        else:
            word = self._as_word(scalar)
            self.lanewise(asc.Duplicate, dst, word, viewed_as=word.type)

    def cast(self, dst: Buffer, src: Buffer, rounding: str = "rint") -> None:
        modes = asc.casts_on(self.arch)[signless(src.type.element), signless(dst.type.element)]
        self.lanewise(asc.Cast, dst, src, rounding=rounding if modes else None)

    def copy(self, dst: Buffer, src: Buffer) -> None:
        """Copies without writing a neighbour of `dst`. The two coincide, or do not overlap."""
        place, element = geometry(dst), dst.type.element
        if dst is src:
            return
        if wide := self.wide_for(dst):
            self.require(asc.BYTES, element)
            self.cast(wide, src)
            self.cast(dst, wide)
        elif place.owns_padding and overlap(dst, src) is Overlap.NONE:
            self._copy_blocks(dst, src)
        elif element.size == 1:
            self.lanewise(asc.Or, dst, src, src, viewed_as=i16)
        else:
            # Adding 0 copies. It is done on integers, so that no bit changes.
            word = i16 if element.size == 2 else i32
            self.lanewise(asc.Adds, dst, src, self.constant(0, word), viewed_as=word)

    def wide_for(self, dst: Buffer) -> Buffer | None:
        """The f16 workspace through which bytes are copied to `dst`, or None if none is needed.

        It is needed if a row of `dst` ends in a block that holds other data, because only a cast
        can write a part of a block of bytes.
        """
        is_shared = dst.type.element.size == 1 and not geometry(dst).owns_padding
        return self.like("wide", dst, f16) if is_shared else None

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
        ramp, size, base = self.piece("ramp", i32, dst.type.cols), dst.type.element.size, 0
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
        """Gathers without reading the padding of `offsets`, which could lead anywhere."""
        if base_step is None and geometry(dst).is_dense and geometry(offsets).is_dense:
            dst, offsets = self.flat(dst), self.flat(offsets)
        rows: Fields = dict(rows=dst.type.rows, base_step=base_step) if dst.type.rows > 1 else {}
        for cols in chunks(dst.type.cols, asc.Gather.most(dst.type.element)):
            parts = self.part(dst, cols=cols), src, self.part(offsets, cols=cols)
            self.emit(asc.Gather(*parts, self.value(base), count=cols[1], **rows))

    # The operands of the tile op.

    def converted(self, name: str, element: ScalarType) -> Value[Any]:
        """An operand as a wider type: a scalar, or a piece of the operand's name."""
        operand: Value[Any] = getattr(self.op, name)
        if not is_buffer(operand):
            return widened(operand, element, self)
        piece = self.like(name, operand, element)
        self.move(piece, operand)
        return piece

    def packed(self, name: str) -> Buffer:
        """An operand without padding, for a call that sees one run of elements."""
        operand: Buffer = getattr(self.op, name)
        if geometry(operand).is_dense:
            return operand
        piece = self.piece(name, operand.type.element, operand.type.count)
        self.pack(piece, operand)
        return piece

    @contextmanager
    def result(self, is_staged: bool, element: ScalarType | None = None) -> Iterator[Buffer]:
        """Where to compute the result: in `dst`, or in a piece that is moved there afterwards."""
        dst = self._compute.dst
        if not is_staged:
            yield dst
            return
        piece = self.like("dst", dst, element)
        if piece.type is dst.type:
            self.wide_for(dst)
        yield piece
        self.deliver(piece)

    @contextmanager
    def dense_result(self, is_staged: bool, count: int) -> Iterator[Buffer]:
        """Like `result`, for a call that writes `count` elements in one run with no padding."""
        op = self._compute
        is_dense = geometry(op.dst).is_dense
        if is_dense and not is_staged:
            yield op.dst
            return
        piece = self.piece("dst", op.element, count)
        if not is_dense:
            self.piece("ramp", i32, op.dst.type.cols)
        yield piece
        if count in (op.dst.type.cols, 1):
            self.deliver(piece)
        else:
            self._unpack(op.dst, piece, op.written)

    def deliver(self, piece: Buffer) -> None:
        """Moves the elements that the op writes from a piece to `dst`."""
        for parts in self.prefix(self._compute.written, self._compute.dst, piece):
            self.move(*parts)
