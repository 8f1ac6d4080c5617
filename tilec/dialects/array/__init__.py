"""The `array` and `mem` ops: whole tensors, and the buffers that they come from and go to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from tilec.dialects.array.combiners import MAX, MIN, SUM
from tilec.dialects.array.combiners import Fold as Fold
from tilec.dialects.array.expressions import given as given
from tilec.dialects.array.expressions import loops as loops
from tilec.dialects.array.expressions import size as size
from tilec.dialects.array.indexing import ArrayOp as ArrayOp
from tilec.dialects.array.indexing import Indexing as Indexing
from tilec.dialects.array.indexing import aligned, rank_of
from tilec.dialects.func import Func
from tilec.dialects.shape import Dim
from tilec.ir import (
    READ,
    UPDATE,
    WRITE,
    Attribute,
    Block,
    IntegersAttribute,
    Op,
    Operand,
    Operands,
    Result,
    Type,
    Value,
)
from tilec.ir.diagnostics import count
from tilec.ir.types import (
    IntegerLike,
    MemRefType,
    ScalarType,
    Shape,
    ShapedType,
    TensorType,
    element_of,
    i1,
    index,
)


def may_be_equal(first: Shape, second: Shape) -> bool:
    """Whether some choice of the `?` extents makes two shapes the same."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a is None or b is None or a == b for a, b in pairs)


def axis_of(op: Op, axis: int, type: ShapedType) -> int:
    """An axis of `type` counted from the start. One that is negative counts from the end."""
    if not -type.rank <= axis < type.rank:
        raise op.error(f"has axis {axis}, which is out of range for {type}")
    return axis % type.rank


def _require_fit(op: Op, tensor: Value[TensorType], buffer: Value[MemRefType]) -> None:
    if tensor.type.element is not buffer.type.element:
        raise op.error(f"needs one element type, but has {tensor.type} and {buffer.type}")
    if not may_be_equal(tensor.type.shape, buffer.type.shape):
        raise op.error(f"needs one shape, but has {tensor.type} and {buffer.type}")


class Sized(ArrayOp):
    """An op whose result takes its shape from numbers: one operand for each `?`."""

    extents = Operands(index)
    result = Result(ShapedType)
    syntax = "($extents) attr-dict : type($result)"

    def verify(self) -> None:
        if len(self.extents) != (wanted := self.result.type.shape.count(None)):
            raise self.error(f"needs {count(wanted, 'extent')} for {self.result.type}")

    def indexing(self) -> Indexing:
        shape = self.result.type.shape
        dynamic = (axis for axis, extent in enumerate(shape) if extent is None)
        extents = dict(zip(dynamic, map(given, self.extents), strict=True))
        return Indexing(loops(len(shape)), [()] * len(extents), range(len(extents)), extents)


class Alloc(Sized, name="mem.alloc"):
    """A temporary buffer, with one operand for each `?`. Store to it before you load from it."""

    result = Result(MemRefType)
    removable = True


class Empty(Sized, name="tensor.empty"):
    """A shape with no elements, with one operand for each `?`. It serves as the `like` of an op."""

    result = Result(TensorType)
    pure = True

    def verify(self) -> None:
        super().verify()
        for user in self.result.users:
            if not _uses_only_shape(user, self.result):
                error = user.error(f"reads the elements of {self.result}, which has only a shape")
                raise error.note(self.loc, "it is defined here")


def _uses_only_shape(user: Op, value: Value) -> bool:
    if not isinstance(user, ArrayOp):
        return isinstance(user, Dim)
    user.verify()
    unread = user.indexing().shape_only
    return all(each is not value or number in unread for number, each in enumerate(user.operands))


def is_fixed(buffer: Value) -> bool:
    """Whether a buffer is an argument or an allocation, and so not chosen at run time."""
    owner = buffer.owner
    return isinstance(owner.parent, Func) if isinstance(owner, Block) else isinstance(owner, Alloc)


class Load(ArrayOp, name="mem.load"):
    """The whole of a buffer, as it is now. A later store does not change the result."""

    buffer = Operand(MemRefType, READ)
    result = Result(TensorType)
    syntax = "$buffer attr-dict : type($buffer) -> type($result)"
    removable = True

    def infer_result_types(self) -> Sequence[Type]:
        return [TensorType(self.buffer.type.shape, self.buffer.type.element)]

    def verify(self) -> None:
        _require_fit(self, self.result, self.buffer)

    def indexing(self) -> Indexing:
        return aligned(self.buffer.type.rank)


class Sink(ArrayOp):
    """An op through which a tensor reaches a buffer of its shape."""

    value = Operand(TensorType)
    buffer = Operand(MemRefType, WRITE)
    syntax = "$value, $buffer attr-dict : type($value), type($buffer)"

    def verify(self) -> None:
        _require_fit(self, self.value, self.buffer)

    def indexing(self) -> Indexing:
        return aligned(*map(rank_of, self.operands))


class Store(Sink, name="mem.store"):
    """Overwrites the whole of a buffer."""


class AtomicAdd(Sink, name="mem.atomic_add"):
    """Adds each element to the same element of a buffer, atomically. Integers wrap."""

    buffer = Operand(MemRefType, UPDATE)

    def verify(self) -> None:
        super().verify()
        if self.value.type.element is i1:
            raise self.error("cannot add i1 elements")


class Reduce(ArrayOp):
    """Combines the elements along `axis`, which counts from the end if it is negative."""

    source = Operand(TensorType)
    axis = Attribute(int)
    result = Result(TensorType)
    syntax = "$source attr-dict : type($source) -> type($result)"
    pure = True
    combiner: ClassVar[Fold]
    #: The combiner's name. A subclass may give "sum", "max" or "min" here in place of a combiner.
    kind: ClassVar[str]

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__(name)
        if "combiner" in vars(cls):
            cls.kind = cls.combiner.name
        elif known := {each.name: each for each in (SUM, MAX, MIN)}.get(vars(cls).get("kind", "")):
            cls.combiner = known

    @property
    def normalised_axis(self) -> int:
        """The axis, counted from the start."""
        return axis_of(self, self.axis, self.source.type)

    @property
    def accumulator(self) -> ScalarType:
        """The type that it computes in, before it rounds once to the result's."""
        return self.combiner.fields(self.source.type.element)[0].type

    @property
    def identity(self) -> float:
        """The result over no elements."""
        return self.combiner.identity_for(self.source.type.element)

    def indexing(self) -> Indexing:
        if not hasattr(self, "combiner"):
            raise self.error("does not say how it combines elements: give its class a 'combiner'")
        every, axis = loops(self.source.type.rank), self.normalised_axis
        return Indexing(every[:axis] + every[axis + 1 :], [every])

    def infer_result_types(self) -> Sequence[Type]:
        shape, axis = self.source.type.shape, self.normalised_axis
        return [TensorType(shape[:axis] + shape[axis + 1 :], self.source.type.element)]

    def verify(self) -> None:
        (wanted,) = self.infer_result_types()
        if self.result.type is not wanted:
            raise self.error(f"must give {wanted} along axis {self.axis}, not {self.result.type}")


class Sum(Reduce, name="array.sum"):
    """The sum along one axis. Floats of 16 bits or fewer accumulate in f32, and integers wrap."""

    combiner = SUM

    def verify(self) -> None:
        super().verify()
        if self.source.type.element is i1:
            raise self.error("cannot add i1 elements; widen them with arith.extui to count them")


class Max(Reduce, name="array.max"):
    """The largest element along one axis: NaN if any is, and the lowest value if there are none."""

    combiner = MAX


class Min(Reduce, name="array.min"):
    """The smallest element along one axis: NaN if any is, and the highest value if there are none."""

    combiner = MIN


class Move(ArrayOp):
    """An op that only moves elements: its indexing says which of `source` each result element is."""

    source: Operand[Any] = Operand(TensorType)
    result = Result(TensorType)
    syntax = "$source attr-dict : type($source) -> type($result)"
    pure = True


class Broadcast(Move, name="array.broadcast"):
    """`source` repeated to the shape of `like`, whose elements are not read.

    `axes` are the axes of the result that the source lacks. A scalar or a rank-0 source needs none.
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
        every = loops(self.like.type.rank)
        return Indexing(every, [[every[axis] for axis in self.kept_axes], every], shape_only=[1])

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
        if not may_be_equal(kept, self.source_shape):
            raise self.error(f"cannot make {wanted} of {self.source.type} by adding {list(added)}")


class Iota(ArrayOp, name="array.iota"):
    """A tensor of the shape of `like`, in which each element is its own index along `axis`."""

    like = Operand(TensorType)
    axis = Attribute(int)
    result = Result(TensorType)
    syntax = "$like attr-dict : type($like) -> type($result)"
    pure = True

    @property
    def normalised_axis(self) -> int:
        """The axis, counted from the start."""
        return axis_of(self, self.axis, self.like.type)

    def indexing(self) -> Indexing:
        return aligned(self.like.type.rank)._replace(shape_only=[0])

    def verify(self) -> None:
        axis_of(self, self.axis, self.like.type)
        type = self.result.type
        if type.shape != self.like.type.shape:
            raise self.error(f"must give the shape of {self.like.type}, not {type}")
        if not isinstance(type.element, IntegerLike) or type.element is i1:
            raise self.error(f"must give integers or indices, not {type.element}")
