"""Which extents of a function's tensors and buffers are equal.

Every op says which of its operands' and results' axes must agree. Together they cut the axes into
classes, each of which is one number at run time:

    shapes = Shapes(softmax)
    shapes.of(x) == shapes.of(y)                  # True
    [each.sources for each in shapes.extents]     # [((0, 0), (1, 0)), ((0, 1), (1, 1))]

Both regions of an `scf.if`, and every iteration of an `scf.for`, are taken to yield one shape.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tilec.analysis.partition import Partition
from tilec.dialects import array, scf
from tilec.dialects.arith import Elementwise
from tilec.dialects.func import Call, Func
from tilec.dialects.shape import Dim
from tilec.ir import Op, Value
from tilec.ir.types import ShapedType

#: One axis of a tensor or a buffer.
Axis = tuple[Value, int]


class Extent(NamedTuple):
    """A class of axes of one length. Two axes are known to agree if their extents are `==`."""

    #: Tells the classes of a function apart.
    number: int
    #: The length, if the type of any axis in the class gives it.
    size: int | None
    #: The (argument number, axis) pairs in the class.
    sources: tuple[tuple[int, int], ...]

    def __str__(self) -> str:
        return f"n{self.number}" if self.size is None else str(self.size)


def spell_extents(shape: Iterable[Extent]) -> str:
    return f"[{', '.join(map(str, shape))}]"


def axes_of(value: Value) -> list[Axis]:
    rank = value.type.rank if isinstance(value.type, ShapedType) else 0
    return [(value, axis) for axis in range(rank)]


def _alike(values: Iterable[Value]) -> Iterator[tuple[Axis, Axis]]:
    first, *others = [axes for value in values if (axes := axes_of(value))] or [[]]
    for other in others:
        yield from zip(first, other, strict=True)


def flows_of(op: scf.If | scf.For) -> Iterator[Sequence[Value]]:
    """For each result: the result, then every value that may become it."""
    if isinstance(op, scf.If):
        return zip(op.results, scf.yielded(op.then), scf.yielded(op.otherwise), strict=True)
    return zip(op.results, op.inits, op.carried, scf.yielded(op.body), strict=True)


def matching_axes(op: Op) -> Iterator[tuple[Axis, Axis]]:
    """The pairs of axes that `op` requires to be of one length."""
    match op:
        case Elementwise() | array.Load() | array.Sink() | array.Iota():
            yield from _alike([*op.operands, *op.results])
        case array.Reduce():
            kept = axes_of(op.source)
            del kept[op.normalised_axis]
            yield from zip(kept, axes_of(op.result), strict=True)
        case array.Broadcast():
            yield from _alike([op.like, op.result])
            kept = [(op.result, axis) for axis in op.kept_axes]
            yield from zip(kept, axes_of(op.source), strict=True)
        case array.Alloc():
            dynamic = [axis for axis, size in enumerate(op.result.type.shape) if size is None]
            for axis, extent in zip(dynamic, op.extents, strict=True):
                if isinstance(extent.owner, Dim):
                    yield (extent.owner.source, extent.owner.axis), (op.result, axis)
        case scf.If() | scf.For():
            for flow in flows_of(op):
                yield from _alike(flow)


class Shapes:
    """The extents in one function. Building it fails where two static ones would have to agree."""

    def __init__(self, function: Func, callees: dict[Func, Shapes | None] | None = None) -> None:
        #: A static extent is the representative of its class.
        self._classes: Partition[Axis | int] = Partition()
        self._callees = {} if callees is None else callees
        self._callees[function] = None
        for op in function.body.walk():
            self.include(op)
        sources: dict[Axis | int, list[tuple[int, int]]] = {}
        for number, argument in enumerate(function.args):
            for axis in axes_of(argument):
                sources.setdefault(self._find(axis), []).append((number, axis[1]))
        self._extents: dict[Axis | int, Extent] = {}
        #: The extents of the arguments, in the order in which they first occur there.
        self.extents = [self._extent(root, tuple(pairs)) for root, pairs in sources.items()]
        self._callees[function] = self

    def include(self, op: Op) -> None:
        """Takes in an op. A pass calls this for a new one whose first operand's shape is known."""
        for first, second in self._call_axes(op) if isinstance(op, Call) else matching_axes(op):
            self._require_equal(op, first, second)

    def of(self, value: Value) -> tuple[Extent, ...]:
        """The extent of each axis. A scalar has none."""
        return tuple(self._extent(self._find(axis)) for axis in axes_of(value))

    def _extent(self, root: Axis | int, sources: tuple[tuple[int, int], ...] = ()) -> Extent:
        if root not in self._extents:
            size = root if isinstance(root, int) else None
            self._extents[root] = Extent(len(self._extents), size, sources)
        return self._extents[root]

    def _find(self, axis: Axis | int) -> Axis | int:
        if not isinstance(axis, int):
            value, number = axis
            assert isinstance(value.type, ShapedType)
            size = value.type.shape[number]
            return self._classes.find(axis) if size is None else size
        return axis

    def _require_equal(self, op: Op, first: Axis | int, second: Axis | int) -> None:
        first, second = self._find(first), self._find(second)
        if isinstance(second, int):
            if isinstance(first, int) and first != second:
                raise op.error(f"needs two extents to agree, but they are {first} and {second}")
            first, second = second, first
        self._classes.join(first, second)

    def _call_axes(self, call: Call) -> Iterator[tuple[Axis | int, Axis]]:
        """What the callee requires. A recursive call, or one with no body, requires nothing."""
        callee = call.function
        if callee.body.last is None:
            return
        inner = self._callees[callee] if callee in self._callees else Shapes(callee, self._callees)
        if inner is None:
            return
        first: dict[Extent, Axis] = {}
        formal = [*callee.args, *callee.body.last.operands]
        for inside, outside in zip(formal, [*call.operands, *call.results], strict=True):
            for extent, axis in zip(inner.of(inside), axes_of(outside), strict=True):
                yield first.setdefault(extent, axis) if extent.size is None else extent.size, axis
