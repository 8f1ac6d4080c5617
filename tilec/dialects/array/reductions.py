"""The ops that combine the elements along an axis: reductions and scans."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import ClassVar

from tilec.dialects.array.combiners import ALL, ANY, MAX, MIN, PROD, SUM, Fold
from tilec.dialects.array.expressions import Expr, loops, size
from tilec.dialects.array.indexing import (
    ArrayOp,
    Indexing,
    Precondition,
    aligned,
    axes_in,
    axis_of,
)
from tilec.ir import (
    Attribute,
    FlagAttribute,
    IntegersAttribute,
    Operand,
    Result,
    Type,
)
from tilec.ir.types import (
    FloatType,
    ScalarType,
    TensorType,
    i1,
    i32,
    i64,
    index,
)


@cache
def _reducing(rank: int, axes: tuple[int, ...]) -> Indexing:
    return Indexing([loops(rank)[axis] for axis in range(rank) if axis not in axes], [loops(rank)])


def _require_combinable(op: Combining) -> None:
    element = op.source.type.element
    if op.combiner is SUM and element is i1:
        raise op.error("cannot add i1 elements; widen them with arith.extui to count them")
    if op.combiner is PROD and element is i1:
        raise op.error("cannot multiply i1 elements; use array.all")
    if (op.combiner in (ANY, ALL) and element is not i1) or (
        op.combiner.floats is None and isinstance(element, FloatType)
    ):
        raise op.error(f"cannot combine {element} elements; compare them first")


class Combining(ArrayOp):
    """An op that combines the elements of `source` with a fold."""

    source: Operand[TensorType]
    result: Result[TensorType]
    combiner: ClassVar[Fold]

    @property
    def accumulator(self) -> ScalarType:
        """The type that it computes in, before it rounds once to the result's."""
        return self.combiner.fields(self.source.type.element)[0].type

    @property
    def identity(self) -> float:
        """The result over no elements."""
        return self.combiner.identity_for(self.source.type.element)


class Reduce(Combining):
    """Combines the elements along `axis`, along all of `axes`, or with neither along every axis.
    An axis counts from the end if it is negative."""

    source = Operand(TensorType)
    axis = Attribute(int, None)
    axes = IntegersAttribute(None)
    result = Result(TensorType)
    syntax = "$source attr-dict : type($source) -> type($result)"
    pure = True
    #: The combiner's name. A subclass may give "sum", "max" or "min" here in place of a combiner.
    kind: ClassVar[str]

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__(name)
        if "combiner" in vars(cls):
            cls.kind = cls.combiner.name
        elif known := {each.name: each for each in (SUM, MAX, MIN)}.get(vars(cls).get("kind", "")):
            cls.combiner = known

    @property
    def normalised_axes(self) -> tuple[int, ...]:
        """The axes, counted from the start and in order."""
        named = self.axes if self.axis is None else [self.axis]
        return axes_in(
            self, range(self.source.type.rank) if named is None else named, self.source.type
        )

    @property
    def normalised_axis(self) -> int:
        """The last of the axes."""
        return self.normalised_axes[-1]

    def indexing(self) -> Indexing:
        if not hasattr(self, "combiner"):
            raise self.error("does not say how it combines elements: give its class a 'combiner'")
        return _reducing(self.source.type.rank, self.normalised_axes)

    def infer_result_types(self) -> Sequence[Type]:
        type, axes = self.source.type, self.normalised_axes
        kept = tuple(extent for axis, extent in enumerate(type.shape) if axis not in axes)
        return [TensorType(kept, type.element)]

    def verify(self) -> None:
        if self.axis is not None and self.axes is not None:
            raise self.error("takes 'axis' or 'axes', not both")
        if not self.normalised_axes:
            raise self.error(f"has no axis of {self.source.type} to reduce")
        (wanted,) = self.infer_result_types()
        if self.result.type is not wanted:
            where = (
                f"axes {list(self.normalised_axes)}" if self.axis is None else f"axis {self.axis}"
            )
            raise self.error(f"must give {wanted} along {where}, not {self.result.type}")
        if hasattr(self, "combiner"):
            _require_combinable(self)


class Sum(Reduce, name="array.sum"):
    """The sum. Floats of 16 bits or fewer accumulate in f32, and integers wrap."""

    combiner = SUM


class Max(Reduce, name="array.max"):
    """The largest element: NaN if any is, and the lowest value if there are none."""

    combiner = MAX


class Min(Reduce, name="array.min"):
    """The smallest element: NaN if any is, and the highest value if there are none."""

    combiner = MIN


class Prod(Reduce, name="array.prod"):
    """The product. Floats of 16 bits or fewer accumulate in f32, and integers wrap."""

    combiner = PROD


class AnyOf(Reduce, name="array.any"):
    """Whether any element of an i1 tensor is true."""

    combiner = ANY


class AllOf(Reduce, name="array.all"):
    """Whether every element of an i1 tensor is true."""

    combiner = ALL


class AlongAxis(ArrayOp):
    source = Operand(TensorType)
    axis = Attribute(int)
    result = Result(TensorType)
    syntax = "$source attr-dict : type($source) -> type($result)"
    pure = True

    @property
    def normalised_axis(self) -> int:
        return axis_of(self, self.axis, self.source.type)


class ArgReduce(AlongAxis):
    """Gives a position along `axis`, as i32, i64 or index. That axis may not be empty."""

    #: The reduction whose result stands at that position.
    extreme: ClassVar[type[Reduce]]

    def indexing(self) -> Indexing:
        axis = self.normalised_axis
        some = Precondition(Expr.of(1), "<=", size(self.source, axis), "an element to choose")
        return _reducing(self.source.type.rank, (axis,))._replace(requires=[some])

    def verify(self) -> None:
        if self.result.type.element not in (i32, i64, index):
            raise self.error(f"must give i32, i64 or index, not {self.result.type.element}")
        self.verify_indexing()


class ArgMax(ArgReduce, name="array.argmax"):
    """Where along `axis` the first NaN is, or with none the first largest element."""

    extreme = Max


class ArgMin(ArgReduce, name="array.argmin"):
    """Where along `axis` the first NaN is, or with none the first smallest element."""

    extreme = Min


class Scan(AlongAxis, Combining):
    """Each element combined with all before it along `axis`, or with `reverse` all after it."""

    reverse = FlagAttribute()
    result = Result(TensorType, like="source")

    def indexing(self) -> Indexing:
        return aligned(self.source.type.rank)._replace(scanned=(self.normalised_axis,))

    def verify(self) -> None:
        axis_of(self, self.axis, self.source.type)
        if self.result.type is not self.source.type:
            raise self.error(f"must give {self.source.type}, not {self.result.type}")
        _require_combinable(self)


class CumSum(Scan, name="array.cumsum"):
    """The running sum along `axis`. Floats of 16 bits or fewer accumulate in f32."""

    combiner = SUM


class CumProd(Scan, name="array.cumprod"):
    """The running product along `axis`. Floats of 16 bits or fewer accumulate in f32."""

    combiner = PROD


class CumMax(Scan, name="array.cummax"):
    """The largest element so far along `axis`, which is NaN from the first NaN on."""

    combiner = MAX


class CumMin(Scan, name="array.cummin"):
    """The smallest element so far along `axis`, which is NaN from the first NaN on."""

    combiner = MIN
