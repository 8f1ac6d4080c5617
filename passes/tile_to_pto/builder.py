"""Emits `pto.t*` ops on subtiles."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from tilec.arch import BLOCK_BYTES, Arch
from tilec.dialects import arith, tile
from tilec.dialects.func import Func
from tilec.dialects.pto import tiles as pto
from tilec.dialects.tile import Index
from tilec.dialects.workspace.overlap import Overlap, clashes
from tilec.ir import Op, OpTable, Value
from tilec.ir.diagnostics import one_of
from tilec.ir.types import IntegerType, ScalarType, i16, signless
from tilec.passes._tile_lowering import Lowering
from tilec.passes._tile_lowering.scalars import bits_of
from tilec.passes.tile_to_pto.masks import MaskReaders
from tilec.passes.tile_to_pto.subtiles import Subtile

#: A subtile, a scalar value, or a number of the element type.
Source = Subtile | Value[Any] | float


def is_ragged(op: tile.Compute) -> bool:
    """Whether what the op writes ends inside a 32-byte block that holds other elements."""
    rest = op.written % op.dst.type.cols * op.element.size
    return rest % BLOCK_BYTES != 0 or not tile.geometry(op.dst).owns_padding


class PtoBuilder(Lowering, target="pto"):
    def __init__(self, function: Func, arch: Arch, readers: MaskReaders | None = None) -> None:
        super().__init__(function, arch)
        self.mask_readers = readers or MaskReaders(function)
        self._op: Op = function
        self._staged: Subtile | None = None
        #: For a select that reads its mask straight from the comparison's workspace: that mask.
        self.passed_masks: dict[tile.Select, Subtile] = {}

    def apply(self, op: tile.Compute) -> None:
        rule = lowers.find(op)
        if rule is None:
            raise self.unsupported(op, "there is no rule that lowers it")
        self._op, self._staged = op, None
        rule(op, self)
        if self._staged:
            self.copy_in_order(self.subtile(op.dst), self._staged, op.written)

    def piece(self, name: str, element: ScalarType, *shape: int) -> Subtile:
        """A piece of the op's workspace."""
        return self.subtile(self.scratch(name, tile.BufType(shape, element)))

    def like(self, name: str, buffer: Value[tile.BufType]) -> Subtile:
        """A piece of the op's workspace that has the type of `buffer`."""
        return self.subtile(self.scratch(name, buffer.type))

    def result(
        self,
        op: tile.Compute,
        is_staged: bool | None = None,
        shape: tuple[int, ...] = (),
        cols: int = 0,
    ) -> Subtile:
        """Where the rule computes its result: in `dst`, or in a piece that is copied there after it.

        A result is staged if writing `dst` would spoil a source that is still to be read, or the
        elements next to `dst`. The default suits calls that work in place and write nothing more.
        The piece may have another `shape`, of which only the first `cols` columns then count.
        """
        if not (clashes(op, Overlap.EXACT) if is_staged is None else is_staged):
            return self.subtile(op.dst)
        type = tile.BufType(shape or op.dst.type.shape, op.element)
        staged = self.subtile(self.scratch("result", type, last=True))
        self._staged = staged.span(0, cols) if cols else staged
        return staged

    def pass_mask(self, select: tile.Select) -> None:
        """Leaves the staged result where it is, for the select that alone reads it."""
        assert self._staged is not None
        self.passed_masks[select], self._staged = self._staged, None

    def require(self, element: ScalarType, allowed: Collection[ScalarType]) -> None:
        if signless(element) not in allowed:
            raise self.unsupported(self._op, f"it takes {one_of(allowed)} there, not {element}")

    def subtile(self, value: Value[tile.BufType]) -> Subtile:
        return Subtile.of(value, self)

    def source(self, value: Value[Any]) -> Source:
        return self.subtile(value) if isinstance(value.type, tile.BufType) else value

    def scalar(self, number: float, element: ScalarType) -> Value[Any]:
        """A constant for an op on such elements. An integer is signless, as MLIR's constants must
        be."""
        if isinstance(element, IntegerType):
            signless = IntegerType(element.width)
            return self.constant(signless.wrap(int(number)), signless)
        return self.constant(number, element)

    def call(self, kind: type[pto.TileOp], *ins: Any, **fields: Any) -> None:
        """Emits one op, or refuses its element type. A subtile among its operands stands for its tile."""
        data = ins[0] if kind in (pto.TCmp, pto.TCmpS) else fields["dst"]
        if isinstance(data, Subtile) and kind is not pto.TCvt:
            self.require(data.element, kind.portable_elements(self.arch))
        tile_of = cache(Subtile.tile)

        def operand(each: Any) -> Any:
            return tile_of(each) if isinstance(each, Subtile) else each

        operands = list(map(operand, ins))
        self.builder.insert(kind(*operands, **{k: operand(v) for k, v in fields.items()}))

    def map(self, kind: type[pto.TileOp], dst: Subtile, *ins: Source, **fields: Any) -> None:
        """Emits an elementwise op, which writes exactly the elements of `dst`."""
        sources = [self.scalar(x, dst.element) if isinstance(x, int | float) else x for x in ins]
        self.call(kind, *sources, dst=dst, **fields)

    def convert(self, dst: Subtile, src: Subtile, rounding: str = "rint") -> None:
        if not pto.TCvt.converts(src.element, dst.element, self.arch):
            raise self.unsupported(
                self._op, f"it cannot convert {src.element} to {dst.element} there"
            )
        saturates = isinstance(dst.element, IntegerType)
        self.map(pto.TCvt, dst, src, rmode=rounding.upper(), satmode="ON" if saturates else None)

    def fill(self, dst: Subtile, value: Value[Any] | float) -> None:
        scalar = value if isinstance(value, Value) else self.scalar(value, dst.element)
        if dst.element.size == 1 or isinstance(dst.element, IntegerType):
            dst, scalar = dst.bits(), bits_of(scalar, self)
        if dst.owns_padding:
            dst = dst.widened()
        elif dst.element.size == 1 and dst.cols % 2:
            for row in self.each(0, dst.rows, "row"):
                self.set_element(dst.tile(), self.element_at(dst, row, dst.cols - 1), scalar)
            if dst.cols == 1:
                return
            dst = dst.span(0, dst.cols - 1)
        if dst.element.size == 1:
            dst, scalar = dst.words(), self._twice(scalar)
        self.call(pto.TExpandS, scalar, dst=dst)

    def _twice(self, byte: Value[Any]) -> Value[Any]:
        """A byte in both halves of a 16-bit word, because bytes are filled in pairs."""
        if (number := arith.constant_int(byte)) is not None:
            return self.scalar(number % 256 * 0x0101, i16)
        low = self.builder.value(arith.ExtUI(byte, result=i16))
        return self.builder.value(arith.MulI(low, self.scalar(0x0101, i16)), "pair")

    def copy(self, dst: Subtile, src: Subtile) -> None:
        """Copies the bits of a subtile to one of its shape, and changes no element besides."""
        if (
            dst.owns_padding
            and dst.is_packed
            and src.is_packed
            and pto.TMov.takes(dst.element, self.arch)
        ):
            self.call(pto.TMov, src, dst=dst)
        elif dst.element.size > 1:
            self.map(pto.TAddS, dst.words(), src.words(), 0)
        elif dst.owns_padding or dst.cols % 2 == 0:
            self.map(pto.TOr, dst.words(), src.words(), src.words())
        else:
            last = dst.cols - 1
            if last:
                self.copy(dst.span(0, last), src.span(0, last))
            for row in self.each(0, dst.rows, "row"):
                byte = self.get_element(src.tile(), self.element_at(src, row, last))
                self.set_element(dst.tile(), self.element_at(dst, row, last), byte)

    def copy_in_order(self, dst: Subtile, src: Subtile, count: int) -> None:
        """Copies the first `count` elements in row-major order, whatever the two shapes are."""
        if dst.cols != src.cols and dst.is_dense and src.is_dense:
            dst, src = dst.flat().span(0, count), src.flat().span(0, count)
        if dst.cols != src.cols:
            self.pick(dst, src, range(count), lambda number: number)
            return
        for part, source in zip(dst.prefix(count), src.prefix(count), strict=True):
            self.copy(part, source)

    def pick(
        self, dst: Subtile, src: Subtile, numbers: range, which: Callable[[Index], Index]
    ) -> None:
        """dst[i] = src[which(i)] in row-major order, one element at a time on the scalar unit."""

        def stored_at(subtile: Subtile, number: Index) -> Index:
            if subtile.is_dense:
                return number
            row, col = self.div(number, subtile.cols), self.rem(number, subtile.cols)
            return self.element_at(subtile, row, col)

        source, result = src.tile(), dst.tile()
        for number in self.each(numbers.start, numbers.stop):
            value = self.get_element(source, stored_at(src, which(number)))
            self.set_element(result, stored_at(dst, number), value)

    def element_at(self, subtile: Subtile, row: Index, col: Index) -> Index:
        """How many elements after the subtile's first that one is stored."""
        return self.add(self.mul(row, subtile.stride), col)

    def get_element(self, source: pto.Tile, offset: Index) -> Value[Any]:
        element = source.type.element
        return self.builder.value(
            pto.TGetVal(source, self.value(offset), result=element), "element"
        )

    def set_element(self, result: pto.Tile, offset: Index, value: Value[Any]) -> None:
        self.builder.insert(pto.TSetVal(dst=result, offset=self.value(offset), value=value))

    def as_integer(self, value: Value[Any], type: IntegerType) -> Value[Any]:
        """A number that is not negative and fits, as another type."""
        if value.type is type:
            return value
        if not isinstance(value.type, IntegerType):
            return self.builder.value(arith.IndexCast(value, result=type))
        kind = arith.TruncI if value.type.width > type.width else arith.ExtUI
        return (
            value
            if value.type.width == type.width
            else self.builder.value(kind(value, result=type))
        )


#: `@lowers` registers the rule `def f(op: SomeComputeOp, emit: PtoBuilder)`.
lowers: OpTable[Callable[[Any, PtoBuilder], None]] = OpTable()
