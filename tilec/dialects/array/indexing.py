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
from typing import Literal, NamedTuple

from tilec.dialects.arith import Elementwise
from tilec.dialects.array.expressions import Expr, loops
from tilec.dialects.module import Level
from tilec.ir import Op, Value
from tilec.ir.types import Shape, ShapedType, TensorType

#: An expression for each axis of a tensor. A scalar has none.
IndexMap = Sequence[Expr]


class Precondition(NamedTuple):
    """`lhs == rhs` or `lhs <= rhs`, of extents and integer operands."""

    lhs: Expr
    relation: Literal["==", "<="]
    rhs: Expr
    #: What it asks for, in words that follow "needs".
    meaning: str

    @property
    def holds(self) -> bool | None:
        """Whether the condition is true, or None if only the run can tell."""
        difference = self.rhs - self.lhs
        if self.relation == "==" and difference.is_never_zero:
            return False
        gap = difference.constant
        return None if gap is None else gap == 0 if self.relation == "==" else gap >= 0

    def __str__(self) -> str:
        return f"{self.meaning} ({self.lhs} {self.relation} {self.rhs})"


class Indexing(NamedTuple):
    #: The index of the result, or of the buffer that the op writes. Each entry is a loop's counter.
    result: IndexMap
    #: The index of each operand. An axis whose index is just a counter is as long as that loop.
    operands: Sequence[IndexMap]
    #: The positions of the operands whose elements are not read.
    shape_only: Collection[int] = ()
    #: The length of each loop that no operand's axis gives. Such a loop may cover part of an axis.
    extents: Mapping[int, Expr] = {}
    requires: Sequence[Precondition] = ()
    #: The loops along which each element of the result depends on the others.
    scanned: tuple[int, ...] = ()

    @property
    def is_aligned(self) -> bool:
        """Whether each axis of each operand is one whole loop. A nest holds only such ops."""
        loops = (each.loop for index in self.operands for each in index)
        return all(loop is not None and loop not in self.extents for loop in loops)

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

    def verify_indexing(self) -> None:
        """Holds the result's type, and what is known of the operands, to what the indexing says."""
        indexing, type = self.indexing(), self.results[0].type
        for condition in indexing.requires:
            if condition.holds is False:
                raise self.error(f"needs {condition}")
        if not may_be_equal(wanted := self.result_shape(), type.shape):
            raise self.error(f"must give {TensorType(wanted, type.element)}, not {type}")

    def result_shape(self) -> Shape:
        """The result's shape, with None for each extent that the operands' types leave open."""
        indexing, known = self.indexing(), dict[int, int]()
        for operand, indices in zip(self.operands, indexing.operands, strict=True):
            for axis, each in enumerate(indices):
                extent = operand.type.shape[axis]
                if each.loop is None or each.loop in indexing.extents or extent is None:
                    continue
                if (other := known.setdefault(each.loop, extent)) != extent:
                    raise self.error(
                        f"needs two extents to agree, but they are {other} and {extent}"
                    )
        lengths = known | {loop: each.constant for loop, each in indexing.extents.items()}
        for length in (each for each in lengths.values() if each is not None and each < 0):
            raise self.error(f"would give an axis the extent {length}")
        return tuple(lengths.get(each.loop or 0) for each in indexing.result)


def rank_of(value: Value) -> int:
    return value.type.rank if isinstance(value.type, ShapedType) else 0


@cache
def aligned(*ranks: int) -> Indexing:
    """The indexing of an op whose tensors all have one shape, from the ranks of its operands."""
    return Indexing(loops(max(ranks)), [loops(rank) for rank in ranks])


def indexing_of(op: object) -> Indexing | None:
    """How `op` indexes its tensors, or None for control flow, calls and the ops of other levels."""
    if isinstance(op, Elementwise):
        return aligned(*map(rank_of, op.operands))
    return op.indexing() if isinstance(op, ArrayOp) else None


def may_be_equal(first: Shape, second: Shape) -> bool:
    """Whether some choice of the `?` extents makes two shapes the same."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a is None or b is None or a == b for a, b in pairs)


def axis_of(op: Op, axis: int, type: ShapedType) -> int:
    """An axis of `type` counted from the start. One that is negative counts from the end."""
    if not -type.rank <= axis < type.rank:
        raise op.error(f"has axis {axis}, which is out of range for {type}")
    return axis % type.rank


def axes_in(op: Op, axes: Sequence[int], type: ShapedType) -> tuple[int, ...]:
    """Several axes of `type`, counted from the start and in order."""
    found = sorted(axis_of(op, axis, type) for axis in axes)
    if len(set(found)) != len(found):
        raise op.error(f"names an axis twice in {list(axes)}")
    return tuple(found)
