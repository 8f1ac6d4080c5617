"""Computes a nest's values over the blocks of columns that a kernel holds at one time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

from tilec.analysis.dataflow import canonical, is_tensor, slice_of
from tilec.dialects import arith, array, block, math, scf
from tilec.dialects.array.combiners import Fold
from tilec.dialects.block import BlockType, kernel_type
from tilec.ir import Block, Op, OpTable, Value
from tilec.ir.attributes import number_attr
from tilec.ir.types import (
    FloatType,
    IntegerLike,
    MemRefType,
    ScalarType,
    bf16,
    element_of,
    f32,
    i1,
    i32,
    i64,
    index,
)
from tilec.passes.nests_to_blocks.emitter import Emitter, Number
from tilec.passes.nests_to_blocks.streams import PlacedBuffer, Reducer, Streams, repeated_number


@dataclass(frozen=True, eq=False)
class Piece:
    """A block of columns. It is also the `Lanes` that combiners are written against."""

    emitter: Emitter
    #: The column of each lane, and whether that is inside the row.
    cols: Number
    inside: Number
    #: Gives how many lanes are inside.
    size: Callable[[], Number]
    #: The parameter that is its width, unless that is 1, and what the names of its values end in.
    width: str = "BLOCK"
    suffix: str = ""
    #: If it lies in the aligned body of a row: the columns from the start of that.
    lanes: Number | None = None
    #: Whether the kernel has only one row, so that a row's value is a scalar.
    is_flat: bool = False
    #: If several loops run along a row: each lane's position along each, by the loop's name.
    positions: Mapping[str, Number] | None = None
    #: Then also the piece of every RUN-th column.
    runs: Piece | None = None

    def apply(self, kind: type[arith.Elementwise], *operands: Any, **attrs: Any) -> Number:
        return self.emitter.apply(kind, *operands, **attrs)

    def where(self, tested: Number, equals: float, then: Any, otherwise: Any) -> Number:
        holds = self.apply(arith.CmpF, tested, equals, predicate="oeq")
        return holds.select(then, self.emitter.number(otherwise, tested.element))

    def masked(self, fold: Fold, values: Number) -> Number:
        """Puts the fold's identity in the lanes past the end of the row, which hold anything."""
        return self.inside.select(values, fold.identity_for(values.element))

    def fold(self, fold: Fold, values: Number) -> Number:
        return self.reduce(fold, self.masked(fold, values))

    def reduce(self, fold: Fold, values: Number) -> Number:
        type = values.element if self.is_flat else values.value.type
        by = fold.op_for(values.element).name
        return self.emitter.add(block.Reduce(values.value, by=by, result=type))

    def count(self, like: Number) -> Number:
        return (
            self.size()
            .cast(arith.IndexCast, kernel_type(self.cols.element))
            .cast(arith.SIToFP, like.element)
        )


def converted(number: Number, element: ScalarType) -> Number:
    """Widens a number to what it is combined in, or narrows a result again."""
    is_wider = element.width > number.element.width
    if isinstance(element, FloatType):
        return number.cast(arith.ExtF if is_wider else arith.TruncF, element)
    is_unsigned = number.element.is_unsigned or number.element is i1
    return number.cast(
        (arith.ExtUI if is_unsigned else arith.ExtSI) if is_wider else arith.TruncI, element
    )


def stem(value: Value[Any]) -> str:
    """What a value is called in a kernel. Every value of the nest gets a variable there."""
    name = value.name or value.hint or ""
    return name if name[:1].isalpha() else f"v{name}"


class Body:
    """A value that varies along the columns is computed once for each piece, and any other once."""

    #: For each row: whether it exists. A kernel with only one row has None.
    live: Number | None
    #: Where the aligned body of each row starts, if the kernel has one.
    head: Number

    def __init__(self, streams: Streams, emitter: Emitter) -> None:
        self.streams, self.emitter = streams, emitter
        self.pieces: Sequence[Piece] = ()
        #: When the columns of a long row that the kernel touches now should leave the cache.
        self.evict: str | None = None
        #: Whether the cache is asked to keep the buffers that many programs read.
        self.keeps_tables = False
        self.buffers = [
            emitter.body.add_argument(
                MemRefType((None,), kernel_type(each.buffer.type.element)), each.name
            )
            for each in streams.operands
        ]
        #: By stream: the offset of each row, and of the aligned body of each row.
        self.rows: dict[int, Number] = {}
        self.bodies: dict[int, Number] = {}
        #: For each scan: the total of the columns before those at hand.
        self.carries: dict[Op, Number] = {}
        self.known: dict[tuple[Value[Any], Piece | None], Number] = {}

    @contextmanager
    def over(self, *pieces: Piece) -> Iterator[None]:
        """Makes these the current pieces, and afterwards forgets the values that were computed.

        That lets the caller emit into a loop or a branch, whose values later code cannot use.
        """
        before, count, self.pieces = self.pieces, len(self.known), pieces or self.pieces
        yield
        self.pieces = before
        while len(self.known) > count:
            self.known.popitem()

    def pieces_of(self, value: Value[Any]) -> Sequence[Piece | None]:
        return self.pieces if value in self.streams.varying else [None]

    def get(self, value: Value[Any], piece: Piece | None = None) -> Number:
        value = canonical(value)
        return self.known[value, piece if value in self.streams.varying else None]

    def define(self, value: Value[Any], number: Number, piece: Piece | None = None) -> None:
        self.known[value, piece] = number.named(stem(value) + (piece.suffix if piece else ""))

    def is_known(self, value: Value[Any]) -> bool:
        pieces = self.pieces_of(value)
        return bool(pieces) and all((value, piece) in self.known for piece in pieces)

    def compute_shared(self, roots: Iterable[Value[Any]]) -> None:
        """Computes what the roots need that is the same in every column, ahead of a loop."""
        self.compute(
            value
            for value in slice_of(roots, self.is_known)
            if value not in self.streams.varying
            and isinstance(value.owner, Op)
            and (
                value.owner.parent_op is self.streams.nest or value.owner not in self.streams.order
            )
        )

    def compute(self, roots: Iterable[Value[Any]]) -> None:
        roots = list(roots)
        # A loop that runs again for one result must carry afresh the others that it uses.
        rerun: set[Op | Block] = set()

        def is_at_hand(value: Value[Any]) -> bool:
            return value.owner not in rerun and self.is_known(value)

        while True:
            needed = slice_of(roots, is_at_hand)
            loops = {value.owner for value in needed if isinstance(value.owner, scf.For)}
            if loops <= rerun:
                break
            rerun |= loops
        ops = dict.fromkeys(value.owner for value in needed if isinstance(value.owner, Op))
        blocks: dict[Block | None, list[Op]] = {}
        for op in sorted(ops, key=lambda op: self.streams.order.get(op, -1)):
            blocks.setdefault(op.parent if op.parent_op in ops else None, []).append(op)

        def emit_block(region: Block | None) -> None:
            for op in blocks.get(region, ()):
                self.emitter.builder.loc = op.loc
                if isinstance(op, scf.If | scf.For):
                    self._control(op, [each for each in op.results if each in needed], emit_block)
                    continue
                rule = _rules.find(op)
                if rule is None:
                    raise op.error("has no Triton form")
                for piece in self.pieces_of(op.results[0]):
                    self.define(op.results[0], rule(op, self, piece), piece)

        emit_block(None)

    def _control(
        self, op: scf.If | scf.For, results: Sequence[Value[Any]], emit: Callable[[Block], None]
    ) -> None:
        """Emits a branch or a loop that gives just these of its results."""
        slots = [(result, piece) for result in results for piece in self.pieces_of(result)]

        def handed_over(values: Sequence[Value[Any]]) -> list[Number]:
            return [self._settled(self.get(values[each.index], p), each, p) for each, p in slots]

        def region(inner: Block, known: Iterable[tuple[Any, Number]] = ()) -> list[Number]:
            with self.over():
                shadowed = {key: self.known.get(key) for key, _ in known}
                self.known.update(known)
                emit(inner)
                yielded = handed_over(scf.yielded(inner))
            self.known.update({key: old for key, old in shadowed.items() if old})
            return yielded

        def iteration(counter: Number, carried: list[Number]) -> list[Number]:
            assert isinstance(op, scf.For)
            counter.named(stem(op.induction))
            return region(
                op.body, [((op.induction, None), counter), *zip(slots, carried, strict=True)]
            )

        if isinstance(op, scf.If):
            condition = self.get(op.condition)
            numbers = self.emitter.branch(
                condition, lambda: region(op.then), lambda: region(op.otherwise)
            )
        else:
            bounds = [self.get(each) for each in op.operands[:3]]
            _, numbers = self.emitter.loop(bounds, handed_over(op.inits), iteration)
        for (result, piece), number in zip(slots, numbers, strict=True):
            number.value.hint = None
            self.define(result, number, piece)

    def _settled(self, number: Number, result: Value[Any], piece: Piece | None) -> Number:
        """Broadcasts a number to the shape that `result` must have in every region of its op."""
        if not is_tensor(result):
            return number
        emitter = self.emitter
        by_row = self.streams.spans(self.streams.placements[result])[0]
        shape: list[Number | int] = [emitter[piece.width] if piece.width else 1] if piece else []
        if self.live is not None:
            shape = [emitter["ROWS"] if by_row else 1, *(shape or [1])]
        return emitter.broadcast(number, shape) if shape else number

    def steps(self, stream: int, piece: Piece) -> list[Number]:
        """The terms of each lane's offset along a row of a stream."""
        positions = piece.positions or {"col": piece.lanes or piece.cols}
        return [each * self.emitter[f"{stream}.{loop}"] for loop, each in positions.items()]

    def column_at(self, value: Value[Any]) -> Number:
        """An integer of each row as a column, which has fewer bits: -1 or n_cols if it is none."""
        number, emitter = self.get(value), self.emitter
        wide = number.cast(arith.ExtSI, i64)
        end = emitter["n_cols"].cast(arith.IndexCast, i64)
        return emitter.apply(arith.MaxSI, wide, -1).min(end).cast(arith.IndexCast, index)

    def access(self, operand: PlacedBuffer, piece: Piece | None) -> dict[str, Any]:
        """The fields of an op that loads or stores an operand's elements."""
        number, emitter = operand.number, self.emitter
        offsets = [self.rows[number]] if operand.by_row else []
        mask = self.live if operand.by_row else None
        if piece is not None:
            if piece.lanes is not None:
                # With the head in the base, each lane's offset is a constant of the instruction.
                shared = not operand.by_row
                offsets = [self.head * emitter[f"{number}.head"] if shared else self.bodies[number]]
            offsets += self.steps(number, piece)
            mask = piece.inside if mask is None else mask & piece.inside
        return {
            "buffer": self.buffers[number],
            "offsets": [each.value for each in offsets],
            "mask": mask and mask.value,
            "evict": self._eviction(operand),
        }

    def _eviction(self, operand: PlacedBuffer) -> str | None:
        if self.keeps_tables and self.streams.is_table(operand):
            return "last"
        return self.evict if self.streams.is_full(operand) else None

    def indexed_access(
        self, op: array.Fetch | array.ScatterAdd, piece: Piece | None
    ) -> dict[str, Any]:
        """As `access`, with an offset for each index. A lane whose index is out of range is masked."""
        operand, emitter = self.streams.operand(op), self.emitter
        fields = self.access(operand, piece and replace(piece, lanes=None))
        tests = [Number(emitter, fields["mask"])] if fields["mask"] else []
        for axis, indices in zip(operand.indexed, op.indices, strict=True):
            at, size = self.get(indices, piece), emitter[f"{operand.number}.size{axis}"]
            if at.element is i64:  # Compare a 64-bit index with the size before it is narrowed.
                size = size.cast(arith.IndexCast, i64)
            else:
                at = at.cast(arith.IndexCast, index)
            exists = (at >= 0) & (at < size)
            if indices not in self.streams.varying:  # It may be a scalar: see `_row_comparison`.
                exists = exists.select(emitter.number(1, i1), 0)
            tests.append(exists.named(f"{operand.name}_exists"))
            step = emitter[f"{operand.number}.axis{axis}"]
            fields["offsets"].append((at.cast(arith.IndexCast, index) * step).value)
        return fields | {"evict": None, "mask": reduce(Number.__and__, tests).value}

    def write(self, sinks: Sequence[array.Sink]) -> None:
        """Computes every value before it writes any, because a buffer may be updated in place."""
        self.compute(each for sink in sinks for each in sink.tensors)
        builder, operands = self.emitter.builder, [self.streams.operand(sink) for sink in sinks]
        if any(each.is_loaded and not (each.by_col and each.by_row) for each in operands):
            barrier = builder.insert(block.Barrier())
            block.COMMENT.set(barrier.attrs, "Every warp must have read the old value.")
        for sink, operand in zip(sinks, operands, strict=True):
            builder.loc, element = sink.loc, sink.value.type.element
            kind = block.Store if isinstance(sink, array.Store) else block.AtomicAdd
            if kind is block.AtomicAdd and element.width < (
                32 if isinstance(element, IntegerLike) else 16
            ):
                raise sink.error(
                    f"cannot be compiled for Triton: a GPU has no atomic add of {element}"
                )
            for piece in self.pieces if operand.by_col else [None]:
                if isinstance(sink, array.ScatterAdd):
                    fields = self.indexed_access(sink, piece)
                else:
                    fields = self.access(operand, piece)
                builder.insert(kind(value=self.get(sink.value, piece).value, **fields))


#: Each gives an op's result in one piece, or for whole rows if that is None.
_rules: OpTable[Callable[[Any, Body, Piece | None], Number]] = OpTable()


@_rules
def _constant(op: arith.Constant, body: Body, piece: Piece | None) -> Number:
    value = number_attr(op.attrs["value"], kernel_type(op.result.type))
    return body.emitter.add(arith.Constant(value=value))


@_rules
def _elementwise(op: arith.Elementwise, body: Body, piece: Piece | None) -> Number:
    emitter, operands = body.emitter, [body.get(each, piece) for each in op.operands]
    is_block = any(each.is_block for each in operands)
    element = kernel_type(element_of(op.results[0].type))
    values = [emitter.block_of(each) if is_block else each.value for each in operands]
    return emitter.add(
        op.create(values, [BlockType.of(element) if is_block else element], dict(op.attrs))
    )


@_rules
def _index_cast(op: arith.IndexCast | arith.IndexCastUI, body: Body, piece: Piece | None) -> Number:
    source, result = body.get(op.source, piece), kernel_type(op.elements[1])
    widen = arith.ExtUI if op.unsigned else arith.ExtSI
    gain = result.width - source.element.width
    return source.cast(widen if gain > 0 else arith.TruncI if gain else arith.Bitcast, result)


@_rules
def _row_comparison(op: arith.Compare, body: Body, piece: Piece | None) -> Number:
    """c  ->  select(c, true, false), for whole rows

    Triton's interpreter would repeat the comparison of two scalars in the type of its operands.
    """
    position = body.streams.column_test(op)
    if piece and position is not None and kernel_type(element_of(op.lhs.type)) is i64:
        assert isinstance(op, arith.CmpI)
        operands = [piece.cols, piece.cols]  # Columns compare in 32 bits, if they fit.
        operands[position] = body.column_at(op.operands[position])
        return body.emitter.apply(arith.CmpI, *operands, predicate=op.predicate)
    holds = _elementwise(op, body, piece)
    return holds if piece else holds.select(body.emitter.number(1, i1), 0)


@_rules
def _multiply_by_reciprocal(op: arith.DivF, body: Body, piece: Piece | None) -> Number:
    """x / d  ->  x * (1 / d), where `relax-numerics` allows it"""
    divisor = body.get(op.rhs, piece)
    if "arcp" not in op.fastmath:
        return _elementwise(op, body, piece)
    if "afn" not in op.fastmath:  # The corrected form pays only for a divisor of a whole row.
        pays = piece is not None and canonical(op.rhs) not in body.streams.varying
        flags = {"fastmath": "arcp"} if pays else {}
        return body.emitter.apply(arith.DivF, body.get(op.lhs, piece), divisor, **flags)
    return body.get(op.lhs, piece) * (body.emitter.number(1, divisor.element) / divisor)


@_rules
def _round_by_adding(op: arith.FloatToInt, body: Body, piece: Piece | None) -> Number:
    """fptosi(roundeven(x))  ->  the low bits of x + 1.5 * 2^23, for an integer of up to 16 bits

    A GPU adds eight times as fast as it converts. The minimum keeps NaN at 0, as converting does.
    """

    def unrounded(value: Value[Any]) -> Number | None:
        """What rounds to a value. Clamping to a whole number may come before the rounding."""
        if isinstance(owner := value.owner, math.RoundEven):
            return body.get(owner.operands[0], piece)
        if isinstance(owner, arith.MaximumF | arith.MinimumF | arith.MaxNumF | arith.MinNumF):
            for own, other in (owner.operands, owner.operands[::-1]):
                bound = repeated_number(other)
                if bound is not None and bound % 1 == 0 and (inner := unrounded(own)):
                    return body.emitter.apply(type(owner), inner, bound)
        return None

    source, result = op.elements
    if source is not f32 or not 1 < result.width <= 16 or not (number := unrounded(op.source)):
        return _elementwise(op, body, piece)
    bits = (number + 1.5 * 2**23).cast(arith.Bitcast, i32)
    return bits.min(0x7F000000).cast(arith.TruncI, result)


@_rules
def _round_in_place(op: arith.ExtF, body: Body, piece: Piece | None) -> Number:
    """extf(truncf(x))  ->  round_as_bf16(x), from f32 to bf16 and back, which is one instruction"""
    narrowing = body.get(op.source, piece).value.owner
    is_back = piece is not None and op.elements == (bf16, f32)
    if (
        is_back
        and isinstance(narrowing, arith.TruncF)
        and narrowing.source.type is BlockType.of(f32)
    ):
        return body.emitter.add(block.RoundAsBF16(narrowing.source))
    return _elementwise(op, body, piece)


@_rules
def _move(op: array.Move, body: Body, piece: Piece | None) -> Number:
    """Its source lies along the same loops, so there is nothing to do."""
    return body.get(op.source, piece)


@_rules
def _load(op: array.Load, body: Body, piece: Piece | None) -> Number:
    operand, element = body.streams.operand(op), kernel_type(op.result.type.element)
    if piece and piece.runs and body.streams.columns[-1] not in operand.placement:
        firsts = _load(op, body, piece.runs).named(f"{stem(op.result)}_runs")
        return body.emitter.add(block.Repeat(firsts.value, body.emitter["RUN"].value))
    fields = body.access(operand, piece)
    is_block = any(isinstance(each.type, BlockType) for each in fields["offsets"])
    return body.emitter.add(
        block.Load(result=BlockType.of(element) if is_block else element, **fields)
    )


@_rules
def _fetch(op: array.Fetch, body: Body, piece: Piece | None) -> Number:
    fields, element = body.indexed_access(op, piece), kernel_type(op.result.type.element)
    is_block = any(isinstance(each.type, BlockType) for each in fields["offsets"])
    type = BlockType.of(element) if is_block else element
    return body.emitter.add(block.Load(result=type, zeros=True, **fields))


@_rules
def _scan(op: array.Scan, body: Body, piece: Piece | None) -> Number:
    """Scans one block, and moves the scan's carry past it."""
    if piece is None:  # The scanned axis has one element, so the scan changes nothing.
        return body.get(op.source)
    reducer, emitter = Reducer.plain(op), body.emitter
    fold, type = reducer.combiner, reducer.fields[0].type
    assert isinstance(fold, Fold)
    values = piece.masked(fold, converted(body.get(op.source, piece), type))
    step, before = fold.op_for(type), body.carries[op]
    within = emitter.add(
        block.Scan(values.named(f"{stem(op.result)}_terms").value, by=step.name, reverse=op.reverse)
    )
    body.carries[op] = emitter.apply(step, before, piece.reduce(fold, values))
    return converted(emitter.apply(step, before, within), kernel_type(op.result.type.element))


@_rules
def _iota(op: array.Iota, body: Body, piece: Piece | None) -> Number:
    streams, element = body.streams, kernel_type(op.result.type.element)
    if (loop := streams.loop_of(op)) is None:
        return body.emitter.add(arith.Constant(value=number_attr(0, element)))
    stream = len(streams.operands) + streams.indices.index(loop)
    if piece is None:
        counter = body.rows[stream]
    elif piece.positions:
        head = [body.head * body.emitter[f"{stream}.head"]] if piece.lanes else []
        counter = reduce(add, head + body.steps(stream, piece))
    else:
        counter = piece.cols
    return counter.cast(arith.IndexCast, element)


@_rules
def _reduce(op: array.Reduce, body: Body, piece: Piece | None) -> Number:
    """Reduces rows that are held whole."""
    if not body.pieces:
        raise op.error("needs its whole row, but its kernel walks along the row")
    reducer = Reducer.plain(op)
    fold, type = reducer.combiner, reducer.fields[0].type
    assert isinstance(fold, Fold)
    first, *others = body.pieces
    total = first.fold(fold, converted(body.get(op.source, first), type))
    for other in others:
        total.named(stem(op.result))
        (total,) = fold.combine(other, [total], converted(body.get(op.source, other), type))
    return converted(total, kernel_type(op.result.type.element))
