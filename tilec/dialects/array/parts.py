"""The ops that take a part of a tensor, or put one together from parts. They are MLIR's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from tilec.dialects import arith
from tilec.dialects.array.expressions import Expr, given, loops, size
from tilec.dialects.array.indexing import (
    ArrayOp,
    Indexing,
    Precondition,
    axis_of,
)
from tilec.dialects.array.moves import Move, shape_of
from tilec.dialects.module import Level
from tilec.ir import (
    Attribute,
    Block,
    DenseIntegersAttribute,
    Op,
    Operand,
    Operands,
    Region,
    Result,
    Type,
    Value,
)
from tilec.ir.fields import Mixed, mixed, unmixed
from tilec.ir.types import (
    ScalarType,
    TensorType,
    index,
)


class _Window(ArrayOp):
    """Along each axis of a tensor: `sizes` elements from `offsets` on, `strides` apart."""

    offsets: Operands[Any]
    sizes: Operands[Any]
    strides: Operands[Any]
    static_offsets = DenseIntegersAttribute()
    static_sizes = DenseIntegersAttribute()
    static_strides = DenseIntegersAttribute()
    pure = True

    @classmethod
    def at(cls, offsets: Mixed, sizes: Mixed, strides: Mixed, **fields: Any) -> Self:
        return cls(**unmixed(offsets=offsets, sizes=sizes, strides=strides), **fields)

    @property
    def window(self) -> list[tuple[Expr, Expr, Expr]]:
        """The offset, the size and the stride along each axis."""
        lists = (map(given, mixed(self, name)) for name in ("offsets", "sizes", "strides"))
        return list(zip(*lists, strict=True))

    def _inside(self, tensor: Value[TensorType]) -> list[Precondition]:
        lengths = {
            len(each) for each in (self.static_offsets, self.static_sizes, self.static_strides)
        }
        if lengths != {tensor.type.rank}:
            raise self.error(f"needs an offset, a size and a stride for each axis of {tensor.type}")
        return [
            condition
            for axis, (offset, length, step) in enumerate(self.window)
            for meaning in [f"its part of axis {axis} to be in range"]
            for condition in (
                Precondition(Expr.of(1), "<=", step, "strides of at least 1"),
                Precondition(Expr(), "<=", length, "no negative size"),
                Precondition(Expr(), "<=", offset, meaning),
                Precondition(offset + (length - 1) * step + 1, "<=", size(tensor, axis), meaning),
            )
        ]

    def kept_axes(self, part: TensorType) -> list[int]:
        """The axes that the part has. It may lack some whose size is 1."""
        kept: list[int] = []
        for axis, length in enumerate(self.static_sizes):
            has_spare = len(self.static_sizes) - axis > part.rank - len(kept)
            if not (length == 1 and has_spare and part.shape[len(kept) :][:1] != (1,)):
                kept.append(axis)
        if len(kept) != part.rank:
            raise self.error(f"has sizes that do not fit {part}")
        return kept


class Slice(_Window, Move, name="tensor.extract_slice"):
    """Along each axis, `sizes` elements from `offsets` on, `strides` apart. The result may leave out
    axes whose size is 1."""

    offsets, sizes, strides = Operands(index), Operands(index), Operands(index)
    syntax = (
        "$source[mixed($offsets)] [mixed($sizes)] [mixed($strides)] attr-dict"
        " : type($source) to type($result)"
    )

    def infer_result_types(self) -> Sequence[Type]:
        shape = tuple(length.constant for _, length, _ in self.window)
        return [TensorType(shape, self.source.type.element)]

    def indexing(self) -> Indexing:
        requires, window, kept = (
            self._inside(self.source),
            self.window,
            self.kept_axes(self.result.type),
        )
        counters = dict(zip(kept, loops(len(kept)), strict=True))
        at = [offset + step * counters.get(n, 0) for n, (offset, _, step) in enumerate(window)]
        return self._reading(at, {n: window[axis][1] for n, axis in enumerate(kept)}, *requires)


class Span(NamedTuple):
    """The positions along one axis of a result that an operand fills."""

    axis: int
    start: Expr
    length: Expr
    step: Expr = Expr.of(1)


class Join(ArrayOp):
    """Each element of the result comes from the first operand whose spans it lies in."""

    result = Result(TensorType)
    pure = True

    def spans(self, position: int) -> list[Span]:
        raise NotImplementedError

    def verify(self) -> None:
        for each in (each for each in self.operands if isinstance(each.type, TensorType)):
            if each.type.element is not self.result.type.element:
                raise self.error(f"cannot put {each.type} into {self.result.type}")
        self.verify_indexing()

    def infer_result_types(self) -> Sequence[Type]:
        return [TensorType(self.result_shape(), self.operands[0].type.element)]


class Insert(_Window, Join, name="tensor.insert_slice"):
    """`dest`, with `source` in place of the part that `tensor.extract_slice` would take."""

    source = Operand(TensorType)
    dest = Operand(TensorType)
    offsets, sizes, strides = Operands(index), Operands(index), Operands(index)
    syntax = (
        "$source into $dest[mixed($offsets)] [mixed($sizes)] [mixed($strides)] attr-dict"
        " : type($source) into type($dest)"
    )

    def infer_result_types(self) -> Sequence[Type]:
        return [self.dest.type]

    def spans(self, position: int) -> list[Span]:
        return [] if position else [Span(axis, *each) for axis, each in enumerate(self.window)]

    def indexing(self) -> Indexing:
        requires, window, every = self._inside(self.dest), self.window, loops(self.dest.type.rank)
        at = []
        for number, axis in enumerate(self.kept_axes(self.source.type)):
            offset, length, step = window[axis]
            at.append((every[axis] - offset) // step)
            requires.append(
                Precondition(size(self.source, number), "==", length, "a source of its sizes")
            )
        numbers, extents = [()] * (len(self.operands) - 2), dict(enumerate(shape_of(self.dest)))
        return Indexing(every, [at, every, *numbers], extents=extents, requires=requires)


class Concat(Join, name="tensor.concat"):
    """The operands one after another along the axis `dim`."""

    inputs = Operands(TensorType)
    dim = Attribute(int)
    syntax = "dim($dim) $inputs attr-dict : signature($inputs, $result)"

    def spans(self, position: int) -> list[Span]:
        axis = self.dim % self.result.type.rank
        *before, own = (size(each, axis) for each in self.inputs[: position + 1])
        return [Span(axis, sum(before, Expr()), own)]

    def indexing(self) -> Indexing:
        if len({each.type.rank for each in self.inputs}) != 1:
            raise self.error("needs one or more tensors of one rank")
        axis, every = axis_of(self, self.dim, self.inputs[0].type), loops(self.inputs[0].type.rank)
        operands, start = [], Expr()
        for each in self.inputs:
            operands.append([*every[:axis], every[axis] - start, *every[axis + 1 :]])
            start += size(each, axis)
        return Indexing(every, operands, extents={axis: start})


class Yield(Op, name="tensor.yield"):
    """Gives the number that a `tensor.pad` fills with."""

    level = Level.ARRAY
    value = Operand(ScalarType)
    syntax = "$value attr-dict : type($value)"
    terminator = True

    def verify(self) -> None:
        if not isinstance(self.parent_op, Pad):
            raise self.error("must end the region of a 'tensor.pad'")


class Pad(Join, name="tensor.pad"):
    """`source`, with `low` and `high` more elements before and after it along each axis. A negative
    count cuts. The region yields the number to fill with, which is the same everywhere."""

    source = Operand(TensorType)
    low, static_low = Operands(index), DenseIntegersAttribute()
    high, static_high = Operands(index), DenseIntegersAttribute()
    body = Region()
    syntax = "$source low[mixed($low)] high[mixed($high)] $body attr-dict : type($source) to type($result)"

    @classmethod
    def build(cls, source: Value[Any], low: Mixed, high: Mixed, fill: Value[Any]) -> Self:
        body = Block([index] * source.type.rank)
        body.insert(Yield(fill))
        return cls(source, body=body, **unmixed(low=low, high=high))

    @property
    def fill(self) -> Value[Any]:
        *before, end = [*self.body] or [None]
        is_fixed = all(isinstance(op, arith.Constant) for op in before)
        if not (isinstance(end, Yield) and is_fixed and end.value.type is self.source.type.element):
            raise self.error(
                f"needs a region that does nothing but yield an {self.source.type.element}"
            )
        if end.value.owner is self.body:
            raise self.error("cannot fill with a position; use array.iota and arith.select")
        return end.value

    def verify(self) -> None:
        super().verify()
        if [each.type for each in self.body.args] != [index] * self.source.type.rank:
            raise self.error("needs a region with an index argument for each axis")
        assert self.fill

    def spans(self, position: int) -> list[Span]:
        low = map(given, mixed(self, "low"))
        return [Span(axis, start, size(self.source, axis)) for axis, start in enumerate(low)]

    def indexing(self) -> Indexing:
        (low, high), shape = (
            ([*map(given, mixed(self, n))] for n in ("low", "high")),
            shape_of(self.source),
        )
        if not len(low) == len(high) == len(shape):
            raise self.error(f"needs a low and a high count for each axis of {self.source.type}")
        every, extents = (
            loops(len(shape)),
            {n: low[n] + each + high[n] for n, each in enumerate(shape)},
        )
        at = [each - low[n] for n, each in enumerate(every)]
        requires = [
            Precondition(Expr(), "<=", each, "no negative extent") for each in extents.values()
        ]
        return Indexing(
            every, [at, *[()] * (len(self.operands) - 1)], extents=extents, requires=requires
        )
