"""The extents of a function's tensors and buffers: which are equal, and which follow from others.

Each op's indexing ties together the axes that one of its loops runs along, and may give a loop's
length as an expression. That cuts the axes into classes, each of which is one number at run time:

    shapes = Shapes(softmax)
    shapes.of(x) == shapes.of(y)                  # True
    [each.sources for each in shapes.extents]     # [((0, 0), (1, 0)), ((0, 1), (1, 1))]

Both regions of an `scf.if`, and every iteration of an `scf.for`, are taken to yield one shape.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tilec.analysis.partition import Partition
from tilec.dialects import arith, cf, scf
from tilec.dialects.array.expressions import OPERATIONS, Expr, Given, Size, combine
from tilec.dialects.array.indexing import Precondition, indexing_of, rank_of
from tilec.dialects.func import Call, Func
from tilec.dialects.shape import Dim
from tilec.ir import Op, Value
from tilec.ir.types import index

#: One axis of a tensor or a buffer.
TensorAxis = tuple[Value[Any], int]
#: What stands for a class of equal axes: their length if it is known, and else one of them.
_Root = TensorAxis | int


@dataclass(frozen=True)
class Extent:
    """A class of axes of one length. Two axes are known to agree if their extents are `==`."""

    #: Tells the classes of a function apart.
    number: int
    #: The length, if it is known.
    size: int | None
    #: The (argument number, axis) pairs in the class.
    sources: tuple[tuple[int, int], ...]

    def __str__(self) -> str:
        return f"n{self.number}" if self.size is None else str(self.size)


class Requirement(NamedTuple):
    """What an op needs to hold at run time, in terms of extents and integer values."""

    op: Op
    condition: Precondition


def spell_extents(shape: Iterable[Extent]) -> str:
    return f"[{', '.join(map(str, shape))}]"


def axes_of(value: Value) -> list[TensorAxis]:
    return [(value, axis) for axis in range(rank_of(value))]


def flows_of(op: scf.If | scf.For) -> Iterator[Sequence[Value]]:
    """For each result: the result, then every value that may become it."""
    if isinstance(op, scf.If):
        return zip(op.results, scf.yielded(op.then), scf.yielded(op.otherwise), strict=True)
    return zip(op.results, op.inits, op.carried, scf.yielded(op.body), strict=True)


def is_agreement(op: Op) -> bool:
    """Whether the op always runs, and asserts that an argument's extent equals another or a number."""
    if not (isinstance(op, cf.Assert) and isinstance(op.parent_op, Func)):
        return False
    test = op.condition.owner
    if not (isinstance(test, arith.CmpI) and test.predicate == "eq"):
        return False
    measured = [
        isinstance(each.owner, Dim) and each.owner.source.owner is op.parent
        for each in test.operands
    ]
    return measured[0] and (measured[1] or (arith.constant_int(test.rhs) or 0) > 0)


class Shapes:
    """The extents in one function. Building it fails where two static ones would have to agree."""

    def __init__(self, function: Func, callees: dict[Func, Shapes | None] | None = None) -> None:
        self._function = function
        self._tied: Partition[TensorAxis] = Partition()
        self._equal: Partition[_Root] = Partition()
        #: The lengths that ops give as expressions, and the one that defines each class.
        self._stated: list[tuple[Op, TensorAxis, Expr]] = []
        self._definitions: dict[_Root, Expr] = {}
        self._required: list[tuple[Op, Precondition]] = []
        self._callees = {} if callees is None else callees
        self._callees[function] = None
        for op in function.body.walk():
            self.include(op)
        while self._define():
            pass
        sources: dict[_Root, list[tuple[int, int]]] = {}
        for number, argument in enumerate(function.args):
            for axis in axes_of(argument):
                sources.setdefault(self._find(axis), []).append((number, axis[1]))
        self._extents: dict[_Root, Extent] = {}
        self._roots: dict[Extent, _Root] = {}
        #: The extents of the arguments, in the order in which they first occur there.
        self.extents = [self._extent(root, tuple(pairs)) for root, pairs in sources.items()]
        self._callees[function] = self

    def include(self, op: Op) -> None:
        """Takes in an op. A pass calls this for a new one whose operands' shapes are known."""
        if isinstance(op, Call):
            for first, second in self._call_axes(op):
                self._require_equal(op, first, second)
        elif isinstance(op, scf.If | scf.For):
            for flow in flows_of(op):
                for axes in zip(*map(axes_of, flow), strict=True):
                    self._tie(op, axes)
        elif indexing := indexing_of(op):
            along: dict[int | None, list[TensorAxis]] = {}
            maps = [*indexing.operands, *[indexing.result] * len(op.results)]
            for number, (value, indices) in enumerate(
                zip([*op.operands, *op.results], maps, strict=True)
            ):
                if len(indices) != rank_of(value):
                    raise op.error(f"indexes {value}, a {value.type}, with {len(indices)} indices")
                for axis, each in enumerate(indices):
                    if each.loop not in indexing.extents or number >= len(op.operands):
                        along.setdefault(each.loop, []).append((value, axis))
            along.pop(None, None)
            for tied in along.values():
                self._tie(op, tied)
            for loop, extent in indexing.extents.items():
                self._stated.append((op, along[loop][0], extent.substitute(self._computed)))
            for needed in indexing.requires:
                lhs, rhs = (side.substitute(self._computed) for side in (needed.lhs, needed.rhs))
                self._required.append((op, needed._replace(lhs=lhs, rhs=rhs)))
        elif is_agreement(op) and isinstance(test := op.operands[0].owner, Op):
            sides: list[_Root] = [
                (dim.source, dim.axis)
                if isinstance(dim := each.owner, Dim)
                else arith.constant_int(each) or 0
                for each in test.operands
            ]
            self._require_equal(op, *sides)

    def equate(self, new: Value, like: Value) -> None:
        """Takes in a value that a pass has just made with the shape of another."""
        for first, second in zip(axes_of(like), axes_of(new), strict=True):
            self._equal.join(self._find(first), self._find(second))

    def of(self, value: Value) -> tuple[Extent, ...]:
        """The extent of each axis. A scalar has none."""
        return tuple(self._extent(self._find(axis)) for axis in axes_of(value))

    def ties(self, value: Value) -> tuple[TensorAxis, ...]:
        """For each axis of `value`, a representative of all the axes that share a loop with it."""
        return tuple(map(self._tied.find, axes_of(value)))

    def definition(self, extent: Extent) -> Expr | None:
        """The extent in terms of other extents and of integer values, if an op gives it so."""
        known = self._definitions.get(self._roots[extent])
        return None if known is None else self.resolve(known)

    def resolve(self, expression: Expr) -> Expr:
        """An expression of an op's indexing, with an `Extent` for each axis that it measures."""
        return self._expand(expression.substitute(self._computed)).substitute(
            lambda each: Expr.of(self.of(each.value)[each.axis] if isinstance(each, Size) else each)
        )

    def requirements(self) -> list[Requirement]:
        """What only the run can show to hold, other than that arguments' axes are equal."""
        every = [
            Requirement(op, each._replace(lhs=self.resolve(each.lhs), rhs=self.resolve(each.rhs)))
            for op, each in self._required
        ]
        for op, axis, stated in self._stated:
            extent, rhs = self._extent(self._find(axis)), self.resolve(stated)
            lhs = Expr.of(extent if extent.size is None else extent.size)
            if extent.sources or self.definition(extent) != rhs:
                every.append(Requirement(op, Precondition(lhs, "==", rhs, "two extents to agree")))
        found: dict[object, Requirement] = {}
        for each in every:
            gap = each.condition.rhs - each.condition.lhs
            if each.condition.holds is False:
                raise each.op.error(f"needs {each.condition}")
            if gap != 0 and not (each.condition.relation == "<=" and gap.is_nonnegative):
                found.setdefault((gap, each.condition.relation), each)
        return list(found.values())

    def _extent(self, root: _Root, sources: tuple[tuple[int, int], ...] = ()) -> Extent:
        if root not in self._extents:
            size = root if isinstance(root, int) else None
            self._extents[root] = Extent(len(self._extents), size, sources)
            self._roots[self._extents[root]] = root
        return self._extents[root]

    def _find(self, axis: _Root) -> _Root:
        if isinstance(axis, int):
            return axis
        size: int | None = axis[0].type.shape[axis[1]]
        return self._equal.find(axis) if size is None else size

    def _tie(self, op: Op, axes: Sequence[TensorAxis]) -> None:
        for axis in axes[1:]:
            self._tied.join(axes[0], axis)
            self._require_equal(op, axes[0], axis)

    def _require_equal(self, op: Op, first: _Root, second: _Root) -> bool:
        """Records that two extents are equal, and returns whether that was news."""
        first, second = self._find(first), self._find(second)
        if isinstance(second, int):
            if isinstance(first, int) and first != second:
                raise op.error(f"needs two extents to agree, but they are {first} and {second}")
            first, second = second, first
        self._equal.join(first, second)
        return first != second

    def _define(self) -> bool:
        """Gives classes their definitions, and merges those that are one. Returns whether any were."""
        self._definitions, merged = {}, False
        defined: dict[Expr, _Root] = {}
        for op, axis, stated in self._stated:
            expression, root = self._expand(stated), self._find(axis)
            if (known := expression.constant) is not None:
                if known < 0:
                    raise op.error(f"would give an axis the extent {known}")
                merged |= self._require_equal(op, known, axis)
            elif isinstance(same := expression.unknown, Size):
                merged |= self._require_equal(op, (same.value, same.axis), axis)
            else:
                merged |= self._require_equal(op, defined.setdefault(expression, axis), axis)
                if not isinstance(root, int) and Size(*root) not in set(expression.unknowns()):
                    self._definitions.setdefault(root, expression)
        return merged

    def _expand(self, expression: Expr) -> Expr:
        """The expression in terms of the classes that have no definition."""
        return expression.substitute(self._meaning)

    def _meaning(self, unknown: Any) -> Expr:
        if isinstance(unknown, Size):
            root = self._find((unknown.value, unknown.axis))
            if root in self._definitions:
                return self._expand(self._definitions[root])
            return Expr.of(root if isinstance(root, int) else Size(*root))
        return Expr.of(unknown)

    def _computed(self, unknown: Any) -> Expr:
        """An index value as the arithmetic on extents that gives it, as far as that can be seen."""
        if isinstance(unknown, Given) and unknown.value.type is index:
            value, function = unknown.value, self._function
            if (known := arith.constant_int(value)) is not None:
                return Expr.of(known)
            if isinstance(op := value.owner, Dim):
                return Expr.of(Size(op.source, op.axis))
            if isinstance(op, arith.IntBinary) and type(op) in OPERATIONS:
                return combine(type(op), *(self._computed(Given(each)) for each in op.operands))
            if isinstance(op, arith.DivSI | arith.DivUI):
                lhs, rhs = (self._computed(Given(each)) for each in op.operands)
                if lhs.is_nonnegative and rhs.is_nonnegative:
                    return lhs // rhs
            for number, axis in (
                function.extents_held_by(value.index) if op is function.body else ()
            ):
                return Expr.of(Size(function.args[number], axis))
        return Expr.of(unknown)

    def _call_axes(self, call: Call) -> Iterator[tuple[_Root, TensorAxis]]:
        """Yields the pairs of a call's axes that the callee requires to be equal.

        A recursive call, or one to a function with no body, requires nothing.
        """
        callee = call.function
        if callee.body.last is None:
            return
        inner = self._callees[callee] if callee in self._callees else Shapes(callee, self._callees)
        if inner is None:
            return
        first: dict[Extent, TensorAxis] = {}
        formal = [*callee.args, *callee.body.last.operands]
        for inside, outside in zip(formal, [*call.operands, *call.results], strict=True):
            for extent, axis in zip(inner.of(inside), axes_of(outside), strict=True):
                yield first.setdefault(extent, axis) if extent.size is None else extent.size, axis
