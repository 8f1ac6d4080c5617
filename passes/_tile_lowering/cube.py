"""What both targets do on the cube core: the steps of a product, and the parts of a transfer.

The cube multiplies only what lies in L0A and L0B. So a product is cut into steps that each fit half
of those, and the halves take turns: one is filled from L1 while the other is multiplied. Every step
is whole boxes, which is right because the part of a box outside its buffer holds zeros.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, pairwise
from typing import NamedTuple

from tilec.arch import A2A3, Space
from tilec.dialects import scf, tile
from tilec.dialects.tile import BufType, Index
from tilec.ir import Op
from tilec.passes._tile_lowering.lowering import Lowering
from tilec.passes._tile_lowering.names import name_of, named
from tilec.passes._tile_lowering.regions import Buffer
from tilec.passes._tile_lowering.windows import TransferWindow, clip, reachable_rows, strides_of

#: The copy into L1 keeps the distance between two rows in 16 bits on a2a3.
_LONGEST_STRIDE_A2A3, _LONGEST_STRIDE = (1 << 16) - 1, (1 << 31) - 1


class Part(NamedTuple):
    """What one step takes of a factor: `depth` along K, and `across` along M or N."""

    source: Buffer
    across: range
    depth: range
    #: Whether K runs along the rows of `source`, so that a box's elements are neighbours in K.
    is_deep: bool


def is_on_cube(op: Op) -> bool:
    """Whether it is a product, or a transfer to or from one of the cube's memories."""
    is_moved = isinstance(op, tile.Transfer | tile.Move) and any(
        isinstance(each.type, BufType) and each.type.space is not Space.UB for each in op.operands
    )
    return is_moved or isinstance(op, tile.Matmul)


class CubeLowering:
    """A target defines the methods that build one instruction each."""

    def __init__(self, emit: Lowering) -> None:
        self.emit = emit
        self._turns = cycle((0, 1))

    def load(self, op: tile.Transfer, row: Index | None, window: TransferWindow) -> None:
        """Copies a window to the top left of an L1 buffer, or to that one row of it."""
        raise NotImplementedError

    def fill(self, buffer: Buffer, rows: Index, cols: Index) -> None:
        """Zeroes the boxes of an L1 buffer outside the rows and columns that have been loaded."""
        raise NotImplementedError

    def store(self, op: tile.Write, row: Index | None, window: TransferWindow) -> None:
        raise NotImplementedError

    def extract(self, part: Part, dst: Buffer) -> None:
        """Copies a part of a factor to L0A, as M x K, or to L0B, as K x N."""
        raise NotImplementedError

    def take_bias(self, source: Buffer, columns: range, dst: Buffer) -> None:
        raise NotImplementedError

    def multiply(
        self, lhs: Buffer, rhs: Buffer, start: Buffer | None, dst: Buffer, columns: range
    ) -> None:
        """Those columns of `dst` = `start` + lhs @ rhs. The start is `dst`, a bias, or 0."""
        raise NotImplementedError

    def lower(self, op: Op) -> None:
        for each in op.operands:
            if isinstance(each.type, BufType) and not isinstance(each.owner, tile.Alloc):
                error = op.error(f"needs {each} to come straight from a 'tile.alloc'")
                raise error.note(each.loc, "it is defined here")
            if isinstance(each.type, BufType) and each.type.space is Space.UB:
                raise op.error(f"has {each} in UB; run 'split-cores' first")
        self.emit.before(op)
        if isinstance(op, tile.Matmul):
            self._product(op)
        elif isinstance(op, tile.Load):
            self._load(op)
        elif isinstance(op, tile.Write):
            for row, part in self._parts(op, self._clip(op), _LONGEST_STRIDE):
                self.store(op, row, part)
        op.erase()

    def _clip(self, op: tile.Transfer) -> TransferWindow:
        if op.buffer.type.cols > 1 and strides_of(op.memref, self.emit)[1][-1] != 1:
            raise op.error(f"needs a last stride of 1 in {op.memref}, since the cube copies runs")
        return clip(op, self.emit)

    def _parts(
        self, op: tile.Transfer, window: TransferWindow, longest: int
    ) -> Iterator[tuple[Index | None, TransferWindow]]:
        height = op.buffer.type.rows
        for _ in self.emit.when(*window.conditions):
            for row, part in reachable_rows(window, height, longest, self.emit):
                # The stride of a single row means nothing, and may be too large for the
                # instruction, so it is replaced.
                if height == 1:
                    start = part.offset(self.emit)
                    part = TransferWindow(
                        start, (1, part.cols), part.cols, (0, 0), 1, part.cols, ()
                    )
                yield row, part

    def _load(self, op: tile.Load) -> None:
        emit, type = self.emit, op.buffer.type
        window = self._clip(op)
        longest = _LONGEST_STRIDE_A2A3 if emit.arch is A2A3 else _LONGEST_STRIDE
        for row, part in self._parts(op, window, longest):
            self.load(op, row, part)
        rows, cols = type.padded
        loaded, whole = [window.rows, window.cols], [rows, cols]
        if op.fill_axis is not None:
            # Along the other axis it only matters that anything is loaded.
            other = 1 - op.fill_axis
            loaded[other], whole[other] = emit.min(loaded[other], 1), 1
        is_short = emit.less(emit.mul(*loaded), whole[0] * whole[1])
        named(is_short, name_of(op.buffer), "is_short")
        for _ in emit.when(is_short):
            self.fill(op.buffer, window.rows, window.cols)

    def _product(self, op: tile.Matmul) -> None:
        memories, factor = self.emit.arch.memories, op.lhs.type
        (rows, cols), granule = op.dst.type.padded, factor.granule
        depth = factor.padded[not op.transpose_a]
        half = memories[Space.L0A].size // 2
        most = half // (granule * factor.element.size)
        if rows > 2 * most:
            raise op.error(
                f"has a tile that does not fit: L0A holds {2 * most} rows of {factor.element}, "
                f"not {rows}"
            )
        table = memories[Space.BIAS].size // op.dst.type.element.size
        for columns in _cut(cols, min(most, table) if op.bias else most, granule):
            deepest = max(half // (max(rows, len(columns)) * factor.element.size), granule)
            for inner in _cut(depth, deepest, granule, evenly=True):
                address = next(self._turns) * half
                lhs = self._pinned(op.lhs, (rows, len(inner)), Space.L0A, address * (rows <= most))
                rhs = self._pinned(op.rhs, (len(inner), len(columns)), Space.L0B, address)
                self.extract(Part(op.lhs, range(rows), inner, not op.transpose_a), lhs)
                self.extract(Part(op.rhs, columns, inner, op.transpose_b), rhs)
                for adds in self._choices(op) if inner.start == 0 else [True]:
                    start = op.dst if adds else op.bias and self._bias(op.bias, columns)
                    self.multiply(lhs, rhs, start, op.dst, columns)

    def _choices(self, op: tile.Matmul) -> Iterator[bool]:
        """Yields whether the first step adds to the destination, for the caller to build that step.

        If a run-time condition decides, it yields both answers, each inside its arm of a branch.
        """
        if op.condition is None:
            yield op.accumulate
            return
        branch = self.emit.builder.insert(scf.If.build(op.condition, with_else=True))
        for adds, region in zip((True, False), branch.regions, strict=True):
            with self.emit.inside(region):
                yield adds

    def _bias(self, source: Buffer, columns: range) -> Buffer:
        table = self._pinned(source, (len(columns),), Space.BIAS, 0)
        self.take_bias(source, columns, table)
        return table

    def _pinned(self, like: Buffer, shape: tuple[int, ...], space: Space, address: int) -> Buffer:
        allocation = tile.Alloc(result=BufType(shape, like.type.element, space), addr=address)
        return self.emit.builder.value(allocation, f"{name_of(like) or 'factor'}_{space}")


def _cut(total: int, most: int, granule: int, evenly: bool = False) -> list[range]:
    """Cuts `total` into ranges of about equal length, each a multiple of `granule` up to `most`.

    With `evenly` their number is even where possible. A product in a loop then starts in the half
    of L0 that the previous product did not end in, and need not wait for it.
    """
    units = total // granule
    count = -(-units // (most // granule))
    count += evenly and count % 2 == 1 and count < units
    ends = [units * number // count * granule for number in range(count + 1)]
    return [range(start, end) for start, end in pairwise(ends)]
