"""Shares the vector work between a block's two vector cores, its lanes, by rows.

A buffer that comes from the cube or goes to it is halved: each lane holds half of its rows. That
spreads to every buffer that an op ties to it row by row, such as a maximum for each row. Both lanes
hold and compute any other buffer whole. If some op needs the whole of a halved buffer, as a sum of
each column does, nothing is halved, and the first lane does all the work.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tilec.analysis.partition import Partition
from tilec.arch import Space
from tilec.dialects import arith, scf, tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import BufferType
from tilec.ir import Builder, Op, Value
from tilec.ir.types import ui8
from tilec.passes._tile_lowering import Indices
from tilec.passes.split_cores.sides import (
    VECTOR,
    Buffer,
    leaves_accumulator,
    names_are_distinct,
    side_of,
)


@dataclass(frozen=True)
class Cut:
    """How `rows` rows are shared: each lane has room for `half`, and the first lane's come first."""

    rows: int
    half: int

    @cached_property
    def counts(self) -> tuple[int, int]:
        """How many rows each lane really has."""
        return min(self.rows, self.half), max(self.rows - self.half, 0)


class Halves(dict[Value[Any], Cut]):
    """The cut of each UB buffer that is halved."""

    @classmethod
    def of(cls, function: Func) -> Halves | None:
        """Works out which buffers to halve. It returns None if the first lane must do all the work."""
        if not names_are_distinct(function):
            return None
        classes: Partition[Value[Any]] = Partition()
        whole: list[Value[Any]] = []
        ops = [op for op in function.body.walk() if side_of(op) == VECTOR]
        for op in ops:
            buffers = [each for each in (*op.operands, *op.results) if _is_in_ub(each)]
            if not buffers:
                return None  # A scalar in global memory, which the lanes' caches would not share.
            tied = _row_by_row(op, buffers)
            whole += [each for each in buffers if each not in tied]
            for each in tied[1:]:
                classes.join(tied[0], each)
        cuts: dict[Value[Any], Cut] = {}
        for buffer in _crossing(ops):
            type = buffer.type
            boxed = tile.BufType(type.shape, type.element, Space.L1)
            cut = Cut(type.rows, boxed.padded[0] // 2)
            if cuts.setdefault(classes.find(buffer), cut) != cut or cut.rows == 1:
                return None
        every = (each for op in ops for each in op.results if _is_in_ub(each))
        halves = cls({each: cuts[root] for each in every if (root := classes.find(each)) in cuts})
        is_possible = all(halves._can_halve(each) for each in halves)
        return halves if is_possible and not any(each in halves for each in whole) else None

    def _can_halve(self, buffer: Buffer) -> bool:
        """Whether each lane can hold half of this buffer.

        A mask with a bit for each row is shorter than the rows, and can be halved only if it never
        leaves the chip.
        """
        type = buffer.type
        is_mask = type.rank == 1 and type.element is ui8
        leaves = any(isinstance(user, tile.Transfer | tile.Iota) for user in buffer.users)
        return type.shape[0] == self[buffer].rows or (is_mask and not leaves)

    def halve(self, ops: list[Op], lane: Value[Any], indices: Indices) -> None:
        """Rewrites the vector cores' ops for the one lane that runs them."""
        for op in ops:
            if isinstance(op, tile.Broadcast) and op.dst.type.rank == 2 and op.axis is None:
                op.axis = int(op.source_shape[0] == op.dst.type.rows)
        for buffer, cut in self.items():
            first, *others = buffer.type.shape
            first = cut.half if first == cut.rows else cut.half // 8
            buffer.type = tile.BufType((first, *others), buffer.type.element)
        for op in ops:
            indices.before(op)
            if isinstance(op, tile.Iota) and op.dst in self:
                self._shift_start(op, lane, indices)
            elif isinstance(op, tile.Transfer) and op.buffer in self:
                self._transfer_own_rows(op, lane, indices)
            elif isinstance(op, tile.Write):
                for _ in indices.when(indices.less(lane, 1)):
                    indices.builder.insert(op)

    def _shift_start(self, op: tile.Iota, lane: Value[Any], indices: Indices) -> None:
        first = indices.value(indices.mul(lane, self[op.dst].half))
        shift = indices.builder.value(arith.IndexCast(first, result=op.start.type))
        op.start = indices.builder.value(arith.AddI(op.start, shift), "first_row")

    def _transfer_own_rows(self, op: tile.Transfer, lane: Value[Any], indices: Indices) -> None:
        cut, axis = self[op.buffer], row_axis(op)
        offsets = op.offsets
        offsets[axis] = indices.add(offsets[axis], indices.mul(lane, cut.half))
        sizes = list(op.sizes)
        if sizes:
            sizes[0] = indices.value(indices.sub(sizes[0], indices.mul(lane, cut.half)))
        attrs = {key: value for key, value in op.attrs.items() if key != "static_offsets"}
        for rows in own_rows(cut, lane, indices):
            part = first_rows(indices.builder, op.buffer, rows)
            twin = indices.builder.insert(
                type(op).at(offsets, sizes, memref=op.memref, buffer=part)
            )
            twin.attrs |= attrs
        op.erase()


def row_axis(op: tile.Transfer) -> int:
    """The axis of the memref along which the lanes share a halved buffer."""
    along = op.rows_along if op.buffer.type.rank == 2 else None
    return op.memref.type.rank - 1 if along is None else along


def own_rows(cut: Cut, lane: Value[Any], indices: Indices) -> Iterator[int]:
    """What `for rows in own_rows(...)` builds runs on each lane that has so many rows, if any."""
    first, second = cut.counts
    if first == second:
        yield first
        return
    is_first = indices.less(lane, 1)
    assert isinstance(is_first, Value)
    branch = indices.builder.insert(scf.If.build(is_first, with_else=second > 0))
    for rows, region in zip(filter(None, cut.counts), branch.regions, strict=False):
        with indices.inside(region):
            yield rows


def first_rows(builder: Builder, buffer: Buffer, rows: int, cols: range | None = None) -> Buffer:
    """The first rows of a buffer, or so many elements if it has rank 1, and those columns."""
    type = buffer.type
    shape = (rows, *type.shape[1:]) if cols is None else (rows, len(cols))
    if shape == type.shape:
        return buffer
    origin = [0, cols.start if cols else 0][: type.rank]
    part = tile.Slice.at(origin, source=buffer, result=tile.BufType(shape, type.element))
    return builder.value(part, f"{buffer.name or buffer.hint or 'tile'}_part")


def _is_in_ub(value: Value[Any]) -> bool:
    return isinstance(value.type, BufferType) and value.type.space is Space.UB


def _crossing(ops: list[Op]) -> Iterator[Buffer]:
    for op in ops:
        if isinstance(op, tile.Send):
            yield op.buffer
        elif isinstance(op, tile.Compute) and leaves_accumulator(op):
            yield op.dst


def _row_by_row(op: Op, buffers: list[Buffer]) -> list[Buffer]:
    """The buffers that an op uses row by row, and that can thus be halved together.

    The op needs the whole of any other buffer.
    """
    if isinstance(op, tile.Alloc | tile.Send | tile.Transfer | tile.Iota):
        is_row = isinstance(op, tile.Iota) and op.dst.type.rank == 2
        return [] if is_row else buffers
    if isinstance(op, tile.View):
        source, view = (each.type for each in buffers)
        return buffers if (source.shape, source.nbytes) == (view.shape, view.nbytes) else []
    if isinstance(op, tile.Slice):
        source, part = op.source.type, op.result.type
        return buffers if source.rank == part.rank == 2 and source.rows == part.rows else []
    if isinstance(op, tile.Sort | tile.TopK):
        return [op.dst, op.src] if op.src.type.rank == op.dst.type.rank == 2 else []
    if not isinstance(op, tile.Compute) or op.written != op.dst.type.count:
        return []
    if isinstance(op, tile.Elementwise | tile.Compare | tile.Select):
        tied = [op.dst, *filter(_is_in_ub, op.sources)]
        is_counted = isinstance(op, tile.Counted) and op.count is not None
        return [] if is_counted or len({each.type.rank for each in tied}) > 1 else tied
    if isinstance(op, tile.Reduce | tile.Search | tile.Scan):
        return [op.dst, op.src] if op.is_last_axis and op.src.type.rank == 2 else []
    if isinstance(op, tile.BroadcastBinary):
        return (
            [op.dst, op.lhs, op.rhs] if op.axis == 1 else [op.dst, op.lhs] * (op.lhs.type.rank == 2)
        )
    if isinstance(op, tile.Broadcast):
        is_tied = op.source_shape[0] == op.dst.type.rows > 1 or op.src.type is op.dst.type
        is_spread = op.dst.type.rank == 2 or op.src.type.count == 1
        return [op.dst, op.src] if is_tied else [op.dst] * is_spread
    return []
