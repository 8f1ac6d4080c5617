"""Computes on 64-bit integers with the scalar unit, one element at a time.

a2a3 has no vector instructions for them, and on a5 pto-isa has them only in some releases. No
narrower type can stand in, so this slow way is the only one that every toolchain takes. It also gathers
single bytes, which no vector call does by byte offset.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

from tilec.dialects import arith, tile
from tilec.dialects.tile import Index
from tilec.dialects.workspace.overlap import Overlap, clashes
from tilec.ir import Op, OpTable, Value
from tilec.ir.types import IntegerType, ScalarType, i8, index
from tilec.passes._tile_lowering.regions import Buffer
from tilec.passes._tile_lowering.scalars import bits_of

if TYPE_CHECKING:
    from tilec.passes._tile_lowering.lowering import Lowering

Scalar = Value[Any]

#: The scalar op for signed and for unsigned integers.
_ON_SCALARS: dict[type[Op], tuple[type[arith.IntBinary], type[arith.IntBinary]]] = {
    tile.Add: (arith.AddI, arith.AddI),
    tile.Sub: (arith.SubI, arith.SubI),
    tile.Mul: (arith.MulI, arith.MulI),
    tile.Max: (arith.MaxSI, arith.MaxUI),
    tile.Min: (arith.MinSI, arith.MinUI),
    tile.ShiftLeft: (arith.ShLI, arith.ShLI),
    tile.ShiftRight: (arith.ShRSI, arith.ShRUI),
}

#: For each op that has a scalar form: `f(op, elements, row, col)`, the element of its result there.
_ELEMENTS: OpTable[Callable[[Any, Elements, Index, Index], Scalar]] = OpTable()


class Elements:
    """Reads the operands of one op as signless integers, and computes on them."""

    def __init__(self, op: tile.Compute, emit: Lowering) -> None:
        self.emit = emit
        self._views = {source: emit.bits(source) for source in op.sources}
        data = op.lhs.type.element if isinstance(op, tile.Compare) else op.element
        self.type = IntegerType(data.width)
        self.is_unsigned = isinstance(data, IntegerType) and data.is_unsigned

    def of(self, operand: Value[Any], row: Index, col: Index) -> Scalar:
        if isinstance(operand.type, ScalarType):
            return bits_of(operand, self.emit)
        return self.emit.read(self._views[operand], row, col)

    def numbered(self, buffer: Buffer, number: Index) -> Scalar:
        """The element with that number in row-major order."""
        cols = buffer.type.cols
        if buffer.type.rows == 1:
            return self.of(buffer, 0, number)
        return self.of(buffer, self.emit.div(number, cols), self.emit.rem(number, cols))

    def number(self, number: float) -> Scalar:
        return self.emit.constant(self.type.wrap(int(number)), self.type)

    def make(self, op: Op) -> Scalar:
        return self.emit.builder.value(op)

    def combine(self, kind: type[Op], lhs: Scalar, rhs: Scalar) -> Scalar:
        if issubclass(kind, tile.Shift):
            rhs = self.make(arith.AndI(rhs, self.number(self.type.width - 1)))
        return self.make(_ON_SCALARS[kind][self.is_unsigned](lhs, rhs))

    def as_index(self, number: Scalar) -> Scalar:
        return self.make(arith.IndexCastUI(number, result=index))


def has_scalar_form(op: tile.Compute) -> bool:
    is_pattern = isinstance(op, tile.GatherMask) and op.indices is None
    return isinstance(op, tile.Reduce | tile.Compare) or bool(_ELEMENTS.find(op) and not is_pattern)


def by_element(op: tile.Compute, emit: Lowering) -> None:
    reads_in_step = isinstance(op, tile.Elementwise | tile.Scan)
    is_staged = clashes(op, Overlap.EXACT if reads_in_step else Overlap.NONE)
    result = emit.scratch("result", op.dst.type) if is_staged else op.dst
    if is_staged and op.keeps_dst:
        emit.compute(tile.Copy(op.dst, dst=result))
    elements, dst = Elements(op, emit), emit.bits(result)
    if isinstance(op, tile.Reduce):
        _reduce(op, elements, dst)
    elif isinstance(op, tile.Scan):
        _scan(op, elements, dst)
    elif isinstance(op, tile.Compare):
        _compare(op, elements, dst)
    else:
        rule, (full, rest) = _ELEMENTS.find(op), divmod(op.written, dst.type.cols)
        assert rule is not None
        for first, end, width in (0, full, dst.type.cols), (full, full + (rest > 0), rest):
            for row in emit.each(first, end, "row", unroll=False):
                for col in emit.each(0, width, "col", unroll=False):
                    emit.write(dst, row, col, rule(op, elements, row, col))
    if is_staged:
        emit.compute(tile.Copy(result, dst=op.dst))


def _reduce(op: tile.Reduce, elements: Elements, dst: Buffer) -> None:
    emit, source = elements.emit, op.src.type
    for at in emit.each(0, dst.type.cols, "line", unroll=False):
        if op.clear:
            emit.write(dst, 0, at, elements.number(op.combine.identity(op.element)))
        for step in emit.each(0, source.cols if op.is_last_axis else source.rows, unroll=False):
            element = elements.of(op.src, *((at, step) if op.is_last_axis else (step, at)))
            emit.write(dst, 0, at, elements.combine(op.combine, emit.read(dst, 0, at), element))


def _scan(op: tile.Scan, elements: Elements, dst: Buffer) -> None:
    """Combines each element with the result before it: one step each, where vectors take log2."""
    emit, source = elements.emit, op.src.type
    lines, length = (source.rows, source.cols)[:: 1 if op.is_last_axis else -1]

    def place(line: Index, step: Index) -> tuple[Index, Index]:
        step = emit.sub(length - 1, step) if op.reverse else step
        return (line, step) if op.is_last_axis else (step, line)

    for line in emit.each(0, lines, "line", unroll=False):
        emit.write(dst, *place(line, 0), elements.of(op.src, *place(line, 0)))
        for step in emit.each(1, length, unroll=False):
            here, before = place(line, step), emit.read(dst, *place(line, emit.sub(step, 1)))
            emit.write(dst, *here, elements.combine(op.combine, before, elements.of(op.src, *here)))


def _compare(op: tile.Compare, elements: Elements, dst: Buffer) -> None:
    """Compares the elements one by one, and stores each eight results as one byte of the mask.

    Writing whole bytes saves reading a byte back to set one bit of it.
    """
    emit, (full, rest) = elements.emit, divmod(op.lhs.type.cols, 8)
    predicate = "su"[elements.is_unsigned] * (op.predicate not in ("eq", "ne")) + op.predicate

    def bit(row: Index, byte: Index, number: int) -> Scalar:
        col = emit.add(emit.mul(byte, 8), number)
        holds = arith.CmpI(*(elements.of(each, row, col) for each in op.ins), predicate=predicate)
        bits = (emit.constant(i8.wrap(each), i8) for each in (1 << number, 0))
        return elements.make(arith.Select(elements.make(holds), *bits))

    for row in emit.each(0, dst.type.rows, "row", unroll=False):
        for first, end, count in (0, full, 8), (full, full + (rest > 0), rest):
            for byte in emit.each(first, end, "byte", unroll=False):
                bits = (bit(row, byte, number) for number in range(count))
                emit.write(
                    dst, row, byte, reduce(lambda a, b: elements.make(arith.OrI(a, b)), bits)
                )


@_ELEMENTS
def _binary(op: tile.Binary, elements: Elements, row: Index, col: Index) -> Scalar:
    return elements.combine(type(op), *(elements.of(each, row, col) for each in op.ins))


@_ELEMENTS
def _signs(
    op: tile.Neg | tile.Abs | tile.Relu, elements: Elements, row: Index, col: Index
) -> Scalar:
    value, other = elements.of(op.src, row, col), elements.number(0)
    if not isinstance(op, tile.Relu):
        other = elements.combine(tile.Sub, other, value)
    return other if isinstance(op, tile.Neg) else elements.combine(tile.Max, value, other)


@_ELEMENTS
def _clamp(
    op: tile.Clamp | tile.ClampMax | tile.ClampMin, elements: Elements, row: Index, col: Index
) -> Scalar:
    value, *bounds = (elements.of(each, row, col) for each in op.ins)
    if not isinstance(op, tile.ClampMax):
        value = elements.combine(tile.Max, value, bounds[0])
    return value if isinstance(op, tile.ClampMin) else elements.combine(tile.Min, value, bounds[-1])


@_ELEMENTS
def _iota(op: tile.Iota, elements: Elements, row: Index, col: Index) -> Scalar:
    step = elements.make(arith.IndexCast(elements.emit.value(col), result=elements.type))
    return elements.combine(tile.Add, elements.of(op.start, row, col), step)


@_ELEMENTS
def _select(op: tile.Select, elements: Elements, row: Index, col: Index) -> Scalar:
    emit = elements.emit
    byte = elements.as_index(elements.of(op.mask, row, emit.div(col, 8)))
    moved = elements.make(arith.ShRUI(byte, emit.value(emit.rem(col, 8))))
    is_set = emit.less(0, emit.rem(moved, 2))
    choices = (elements.of(each, row, col) for each in (op.on_true, op.on_false))
    return elements.make(arith.Select(is_set, *choices))


@_ELEMENTS
def _broadcast(op: tile.Broadcast, elements: Elements, row: Index, col: Index) -> Scalar:
    rows, cols = op.source_shape
    row, col = row if rows > 1 else 0, col if cols > 1 else 0
    return elements.of(op.src, *((row, col) if op.src.type.rows == rows else (0, row)))


@_ELEMENTS
def _repeating(op: tile.BroadcastBinary, elements: Elements, row: Index, col: Index) -> Scalar:
    rhs = elements.of(op.rhs, 0, row if op.axis == 1 else col)
    return elements.combine(op.combine, elements.of(op.lhs, row, col), rhs)


@_ELEMENTS
def _transpose(op: tile.Transpose, elements: Elements, row: Index, col: Index) -> Scalar:
    return elements.of(op.src, col, row)


@_ELEMENTS
def _gather(
    op: tile.Gather | tile.GatherMask, elements: Elements, row: Index, col: Index
) -> Scalar:
    emit = elements.emit
    number = emit.add(emit.mul(row, op.dst.type.cols), col)
    number = elements.as_index(elements.numbered(op.sources[1], number))
    if isinstance(op, tile.Gather):
        base = op.base
        if isinstance(base, Value) and base.type is not index:
            base = elements.as_index(bits_of(base, emit))
        number = emit.div(emit.add(number, base), op.element.size)
    return elements.numbered(op.src, number)
