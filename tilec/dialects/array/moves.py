"""The ops that only move elements, or pick them by index."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from tilec.dialects import arith
from tilec.dialects.array.buffers import INDICES
from tilec.dialects.array.expressions import Expr, given, loops, product, size
from tilec.dialects.array.indexing import (
    ArrayOp,
    Indexing,
    Precondition,
    aligned,
    axes_in,
    axis_of,
    may_be_equal,
    rank_of,
)
from tilec.ir import (
    Attribute,
    DenseIntegersAttribute,
    IntegersAttribute,
    Operand,
    Operands,
    Result,
    Type,
    Value,
)
from tilec.ir.diagnostics import count
from tilec.ir.fields import mixed
from tilec.ir.types import (
    ScalarType,
    Shape,
    ShapedType,
    TensorType,
    element_of,
    i1,
    index,
)


class Move(ArrayOp):
    """An op that only moves elements: its indexing says which of `source` each result element is."""

    source: Operand[Any] = Operand(TensorType)
    result = Result(TensorType)
    syntax = "$source attr-dict : type($source) -> type($result)"
    pure = True

    def infer_result_types(self) -> Sequence[Type]:
        return [TensorType(self.result_shape(), self.source.type.element)]

    def verify(self) -> None:
        if self.result.type.element is not element_of(self.source.type):
            raise self.error(f"cannot give {self.result.type} of {self.source.type}")
        self.verify_indexing()

    def _reading(
        self, at: Sequence[Expr], extents: Mapping[int, Expr], *requires: Precondition
    ) -> Indexing:
        """For an op whose other operands are numbers, and that gives the length of every loop."""
        others = [()] * (len(self.operands) - 1)
        return Indexing(loops(len(extents)), [at, *others], extents=extents, requires=requires)


class Broadcast(Move, name="array.broadcast"):
    """`source` repeated to the shape of `like`, whose elements are not read.

    `axes` are the axes of the result that the source lacks. A scalar or a rank-0 source needs none.
    An axis whose extent is 1 in the source's type is stretched.
    """

    source = Operand((TensorType, ScalarType))
    like = Operand(TensorType)
    axes = IntegersAttribute(())
    syntax = "$source, $like attr-dict : type($source), type($like) -> type($result)"

    @property
    def source_shape(self) -> Shape:
        return self.source.type.shape if isinstance(self.source.type, TensorType) else ()

    @property
    def added_axes(self) -> tuple[int, ...]:
        """The axes of the result that the source lacks, counted from the start and in order."""
        if not self.axes and not self.source_shape:
            return tuple(range(self.like.type.rank))
        return tuple(sorted(axis_of(self, axis, self.like.type) for axis in self.axes))

    @property
    def kept_axes(self) -> tuple[int, ...]:
        """For each axis of the source, the axis of the result that it becomes."""
        added = self.added_axes
        return tuple(axis for axis in range(self.like.type.rank) if axis not in added)

    def indexing(self) -> Indexing:
        every, shape = loops(self.like.type.rank), self.like.type.shape
        at = [
            Expr() if extent == 1 and shape[axis] != 1 else every[axis]
            for axis, extent in zip(self.kept_axes, self.source_shape, strict=True)
        ]
        return Indexing(every, [at, every], shape_only=[1])

    def infer_result_types(self) -> Sequence[Type]:
        element = element_of(self.source.type)
        assert isinstance(element, ScalarType)
        return [TensorType(self.like.type.shape, element)]

    def verify(self) -> None:
        (wanted,) = self.infer_result_types()
        if self.result.type is not wanted:
            raise self.error(f"must give {wanted}, not {self.result.type}")
        added, missing = self.added_axes, self.like.type.rank - len(self.source_shape)
        if len(set(added)) != len(added):
            raise self.error(f"names an axis twice in {list(self.axes)}")
        if missing < 0:
            raise self.error(f"cannot lower the rank of {self.source.type} to that of {wanted}")
        if len(added) != missing:
            entries = count(missing, "number")
            raise self.error(f"needs {entries} in 'axes' to make {wanted} of {self.source.type}")
        kept = tuple(self.like.type.shape[axis] for axis in self.kept_axes)
        if not may_be_equal(kept, tuple(None if n == 1 else n for n in self.source_shape)):
            raise self.error(f"cannot make {wanted} of {self.source.type} by adding {list(added)}")


class Cast(Move, name="tensor.cast"):
    """The same tensor, with more or fewer of its extents in its type."""

    syntax = "$source attr-dict : type($source) to type($result)"

    def indexing(self) -> Indexing:
        return aligned(self.source.type.rank)


class Transpose(Move, name="array.transpose"):
    """Axis k of the result is axis `permutation[k]` of the source. By default they are reversed."""

    permutation = IntegersAttribute(None)

    @property
    def order(self) -> list[int]:
        type, named = self.source.type, self.permutation
        if named is not None and len(axes_in(self, named, type)) != type.rank:
            raise self.error(f"needs each axis of {type} in its 'permutation'")
        return [axis % type.rank for axis in named or reversed(range(type.rank))]

    def indexing(self) -> Indexing:
        every = loops(self.source.type.rank)
        return Indexing([every[axis] for axis in self.order], [every])


class Reverse(Move, name="array.reverse"):
    """The elements in the opposite order along each of `axes`."""

    axes = IntegersAttribute()

    def indexing(self) -> Indexing:
        flipped, extents = (
            axes_in(self, self.axes, self.source.type),
            dict(enumerate(shape_of(self.source))),
        )
        at = [extents[n] - 1 - i if n in flipped else i for n, i in enumerate(loops(len(extents)))]
        return self._reading(at, extents)


def shape_of(value: Value[Any]) -> list[Expr]:
    return [size(value, axis) for axis in range(value.type.rank)]


def flattened(at: Sequence[Expr], extents: Sequence[Expr]) -> Expr:
    """The number of the element at an index, counted row by row."""
    return sum((each * product(extents[n + 1 :]) for n, each in enumerate(at)), Expr())


def unflattened(number: Expr, extents: Sequence[Expr]) -> list[Expr]:
    """The index of the element with that number."""
    at = [number // product(extents[n + 1 :]) for n in range(len(extents))]
    return [each % extents[n] if n else each for n, each in enumerate(at)]


class Reshaping(Move):
    """The same elements, row by row, in another shape."""

    @property
    def new_shape(self) -> Sequence[Expr]:
        raise NotImplementedError

    @property
    def groups(self) -> Sequence[tuple[Sequence[int], Sequence[int]]]:
        """Axes of the source, each with the axes of the result that hold the same elements."""
        return [(range(self.source.type.rank), range(len(self.new_shape)))]

    def indexing(self) -> Indexing:
        old, new = shape_of(self.source), self.new_shape
        at, requires = [], [Precondition(Expr(), "<=", each, "no negative extent") for each in new]
        for ours, theirs in self.groups:
            before, after = [old[n] for n in ours], [new[n] for n in theirs]
            at += unflattened(flattened([loops(len(new))[n] for n in theirs], after), before)
            requires.append(
                Precondition(product(before), "==", product(after), "the same number of elements")
            )
        indexing = self._reading(at, dict(enumerate(new)), *requires)
        unread = [loops(0) if not rank_of(each) else [Expr()] for each in self.operands[1:]]
        return indexing._replace(operands=[at, *unread], shape_only=range(1, len(self.operands)))


class Reshape(Reshaping, name="array.reshape"):
    """The same elements, row by row, in the result's shape, with one operand for each `?` there.
    One `?` may have none if it is the only one: it is what the others leave."""

    extents = Operands(index)
    syntax = "$source{($extents)} attr-dict : type($source) -> type($result)"

    @property
    def new_shape(self) -> Sequence[Expr]:
        shape, extents = self.result.type.shape, list(map(given, self.extents))
        if shape.count(None) == 1 and not extents and 0 not in shape:
            extents = [product(shape_of(self.source)) // math.prod(n for n in shape if n)]
        if len(extents) != shape.count(None):
            raise self.error(f"needs {count(shape.count(None), 'extent')} for {self.result.type}")
        return [extents.pop(0) if each is None else Expr.of(each) for each in shape]


class FromElements(ArrayOp, name="tensor.from_elements"):
    """A tensor of these scalars, row by row."""

    elements = Operands(ScalarType)
    result = Result(TensorType)
    syntax = "$elements attr-dict : type($result)"
    pure = True

    def verify(self) -> None:
        type = self.result.type
        if None in type.shape or len(self.elements) != math.prod(n or 0 for n in type.shape):
            raise self.error(f"cannot make {type} of {count(len(self.elements), 'element')}")
        for each in (each for each in self.elements if each.type is not type.element):
            raise self.error(f"cannot put {each}, of type {each.type}, into {type}")

    def indexing(self) -> Indexing:
        return Indexing(loops(self.result.type.rank), [()] * len(self.elements))


class ReshapeTo(Reshaping, name="tensor.reshape"):
    """As `array.reshape`, to a shape that `tensor.from_elements` or `arith.constant` gives."""

    shape: Operand[TensorType] = Operand(INDICES)
    syntax = "$source($shape) attr-dict : (type($source), type($shape)) -> type($result)"

    @property
    def new_shape(self) -> Sequence[Expr]:
        op = self.shape.owner
        if self.shape.type.shape != (self.result.type.rank,):
            raise self.error(f"needs an extent for each axis of {self.result.type}")
        if isinstance(op, arith.Constant):
            numbers = op.value.numbers() * (self.result.type.rank if op.value.is_splat else 1)
            return [Expr.of(int(each)) for each in numbers]
        if not isinstance(op, FromElements):
            raise self.error("needs a shape from tensor.from_elements or arith.constant")
        return list(map(given, op.elements))


class _Regrouping(Reshaping):
    reassociation = Attribute(tuple)

    def _runs(self, many: ShapedType, few: ShapedType) -> Sequence[Sequence[int]]:
        runs = self.reassociation
        is_nested = all(isinstance(each, tuple) and each for each in runs)
        if (
            not is_nested
            or len(runs) != few.rank
            or (runs and sum(runs, ()) != (*range(many.rank),))
        ):
            raise self.error(f"needs the axes of {many}, in order, in {count(few.rank, 'list')}")
        return runs


class ExpandShape(_Regrouping, name="tensor.expand_shape"):
    """Splits each axis into the axes of one list of `reassociation`."""

    output_shape, static_output_shape = Operands(index), DenseIntegersAttribute()
    syntax = (
        "$source $reassociation output_shape [mixed($output_shape)] attr-dict"
        " : type($source) into type($result)"
    )

    @property
    def new_shape(self) -> Sequence[Expr]:
        if len(shape := mixed(self, "output_shape")) != self.result.type.rank:
            raise self.error(f"needs an extent for each axis of {self.result.type}")
        return list(map(given, shape))

    @property
    def groups(self) -> Sequence[tuple[Sequence[int], Sequence[int]]]:
        runs = self._runs(self.result.type, self.source.type)
        return [([axis], run) for axis, run in enumerate(runs)] or super().groups


class CollapseShape(_Regrouping, name="tensor.collapse_shape"):
    """Merges the axes of each list of `reassociation` into one."""

    syntax = "$source $reassociation attr-dict : type($source) into type($result)"

    @property
    def new_shape(self) -> Sequence[Expr]:
        runs = self._runs(self.source.type, self.result.type)
        return [product(size(self.source, axis) for axis in run) for run in runs]

    @property
    def groups(self) -> Sequence[tuple[Sequence[int], Sequence[int]]]:
        return [(run, [axis]) for axis, run in enumerate(self.reassociation)] or super().groups


class _Gathering(Move):
    """An index out of range traps in the simulator, and gives 0 on a device. A negative one is out
    of range."""

    indices: Operand[TensorType] = Operand(INDICES)
    axis = Attribute(int, 0)
    syntax = "$source, $indices attr-dict : type($source), type($indices) -> type($result)"

    @property
    def normalised_axis(self) -> int:
        return axis_of(self, self.axis, self.source.type)


class Gather(_Gathering, name="array.gather"):
    """Picks along `axis`, as NumPy's `take_along_axis` does: for axis 1, `source[i, indices[i, j]]`.
    The result has the shape of `indices`, whose other axes agree with the source's. An index that is
    negative or too large traps in the simulator, and gives 0 on a device."""

    def indexing(self) -> Indexing:
        if self.indices.type.rank != self.source.type.rank:
            raise self.error(f"needs indices of the rank of {self.source.type}; see array.take")
        at = list(every := loops(self.source.type.rank))
        at[self.normalised_axis] = given(self.indices)
        return Indexing(every, [at, every])


class Take(_Gathering, name="array.take"):
    """Picks whole slices, as NumPy's `take` does: the axes of `indices` replace `axis`. An index
    that is negative or too large traps in the simulator, and gives 0 on a device."""

    def indexing(self) -> Indexing:
        axis, rank = self.normalised_axis, self.indices.type.rank
        every = loops(self.source.type.rank - 1 + rank)
        at = [*every[:axis], given(self.indices), *every[axis + rank :]]
        return Indexing(every, [at, every[axis : axis + rank]])


class Scatter(ArrayOp, name="array.scatter_add"):
    """`target`, with each of `updates` added where `array.gather` would have picked it from. The
    indices have the updates' shape, or only one axis, which then runs along `axis`. The sums are in
    no fixed order. An index out of range traps in the simulator, and is left out on a device."""

    target = Operand(TensorType)
    indices: Operand[TensorType] = Operand(INDICES)
    updates = Operand(TensorType)
    axis = Attribute(int, 0)
    result = Result(TensorType, like="target")
    syntax = "$target, $indices, $updates attr-dict : type($result), type($indices), type($updates)"
    pure = True

    @property
    def normalised_axis(self) -> int:
        return axis_of(self, self.axis, self.target.type)

    def indexing(self) -> Indexing:
        (*every, added), axis = loops(self.target.type.rank + 1), self.normalised_axis
        at = [added if n == axis else each for n, each in enumerate(every)]
        return Indexing(every, [every, at if self.indices.type.rank > 1 else [added], at])

    def verify(self) -> None:
        target, updates = self.target.type, self.updates.type
        if updates.element is not target.element or target.element is i1:
            raise self.error(f"cannot add {updates} to {target}")
        if updates.rank != target.rank or self.indices.type.rank not in (1, target.rank):
            raise self.error(
                f"needs updates of the rank of {target}, and indices of that rank or 1"
            )
        self.verify_indexing()
