"""How an op indexes its tensors. Shapes, data flow, fusion and tiling all follow from this.

An op is a nest of loops, and each operand and the result has an index made of their counters. A
loop that the result's index lacks is reduced:

    i, j = loops(2)
    Indexing(result=(i,), operands=[(i, j)])        # a reduction of each row
    Indexing(result=(j, i), operands=[(i, j)])      # a transpose
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from tilec.dialects.arith import Elementwise
from tilec.dialects.array.expressions import Expr, loops
from tilec.dialects.module import Level
from tilec.ir import Op, Value
from tilec.ir.types import ShapedType

#: An expression for each axis of a tensor. A scalar has none.
IndexMap = Sequence[Expr]


class Indexing(NamedTuple):
    #: The index of the result, or of the buffer that the op writes. Each entry is a loop's counter.
    result: IndexMap
    #: The index of each operand. An axis whose index is just a counter is as long as that loop.
    operands: Sequence[IndexMap]
    #: The positions of the operands whose elements are not read.
    shape_only: Collection[int] = ()
    #: The length of each loop that no operand's axis gives.
    extents: Mapping[int, Expr] = {}

    @property
    def reduced(self) -> tuple[int, ...]:
        """The loops along which elements are combined into one."""
        used = {each.loop for index in self.operands for each in index if each.loop is not None}
        return tuple(sorted(used.difference(each.loop for each in self.result)))

    def sources(self, position: int = 0) -> tuple[int | None, ...]:
        """For each axis of an operand, the axis of the result that has the same loop, if any."""
        axes = {each.loop: axis for axis, each in enumerate(self.result)}
        return tuple(axes.get(each.loop) for each in self.operands[position])

    def repeated(self, position: int = 0) -> tuple[int, ...]:
        """The axes of the result along which an operand stays the same."""
        used = {each for index in self.operands[position] for each in index.unknowns()}
        return tuple(axis for axis, each in enumerate(self.result) if each.unknown not in used)


class ArrayOp(Op):
    """An op on whole tensors."""

    level = Level.ARRAY

    def indexing(self) -> Indexing:
        raise self.error("does not say how it indexes its tensors: define its 'indexing' method")


def rank_of(value: Value) -> int:
    return value.type.rank if isinstance(value.type, ShapedType) else 0


@cache
def aligned(*ranks: int) -> Indexing:
    """The indexing of an op whose tensors all have one shape, from the ranks of its operands."""
    return Indexing(loops(max(ranks)), [loops(rank) for rank in ranks])


def indexing_of(op: object) -> Indexing | None:
    """None for what is no loop nest: control flow, calls, and the ops of other levels."""
    if isinstance(op, Elementwise):
        return aligned(*map(rank_of, op.operands))
    return op.indexing() if isinstance(op, ArrayOp) else None
