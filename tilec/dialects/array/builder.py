"""Builds array IR from Python expressions, with NumPy's broadcasting.

    builder = ArrayBuilder(function.body)
    x = builder.wrap(function.args[0])
    e = (x - x.reduce(array.Max, [1], keep=True)).apply(math.Exp)
    softmax = (e / e.reduce(array.Sum, [1], keep=True)).tensor()

The IR has no implicit broadcast. So an `Array` holds a tensor of only those axes along which it
varies, and repeats it where an op needs more.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tilec.dialects import arith, array, math
from tilec.dialects.array.combiners import MAX, MIN
from tilec.dialects.shape import MemRefDim, TensorDim
from tilec.ir import UNKNOWN, Block, Builder, CompileError, Location, Op, Value
from tilec.ir.attributes import number_attr
from tilec.ir.types import (
    FloatType,
    IntegerLike,
    IntegerType,
    MemRefType,
    ScalarType,
    TensorType,
    element_of,
    f32,
    i1,
    i64,
    index,
    with_element,
)

_Kind = type[arith.Elementwise]


def _operator(
    floats: _Kind | None, signed: _Kind, unsigned: _Kind | None = None, *, swap: bool = False
) -> Callable[[Array, Array | float], Array]:
    def method(self: Array, other: Array | float) -> Array:
        kind = floats if self.is_float else (self.is_unsigned and unsigned) or signed
        if kind is None:
            raise self.builder.error(f"'{signed.name}' needs integers, not {self.element}")
        return self.builder.apply(kind, *((other, self) if swap else (self, other)))

    return method


def _comparison(relation: str) -> Callable[[Array, Array | float], Array]:
    def method(self: Array, other: Array | float) -> Array:
        if self.is_float:
            predicate = "une" if relation == "ne" else f"o{relation}"
            return self.apply(arith.CmpF, other, predicate=predicate)
        sign = "" if relation in ("eq", "ne") else "u" if self.is_unsigned else "s"
        return self.apply(arith.CmpI, other, predicate=sign + relation)

    return method


@dataclass(frozen=True)
class Array:
    """A tensor that is being built. `==` says whether two are the same; `eq` compares elements."""

    builder: ArrayBuilder
    #: A tensor with one axis for each of `axes`. If there are none, it may be a scalar.
    value: Value[Any]
    shape: Extents = ()
    #: The axes along which the elements vary, in order. None of them has the extent 1.
    axes: tuple[int, ...] = ()

    @property
    def element(self) -> Any:
        return element_of(self.value.type)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, FloatType)

    @property
    def is_unsigned(self) -> bool:
        return not self.is_float and (self.element is i1 or self.element.is_unsigned)

    @property
    def number(self) -> float | None:
        """The value of every element, if it is a constant."""
        return arith.constant_value(self.value)

    __add__ = __radd__ = _operator(arith.AddF, arith.AddI)
    __sub__ = _operator(arith.SubF, arith.SubI)
    __rsub__ = _operator(arith.SubF, arith.SubI, swap=True)
    __mul__ = __rmul__ = _operator(arith.MulF, arith.MulI)
    #: An integer quotient rounds toward zero, and a remainder has the sign of the dividend.
    __truediv__ = _operator(arith.DivF, arith.DivSI, arith.DivUI)
    __rtruediv__ = _operator(arith.DivF, arith.DivSI, arith.DivUI, swap=True)
    __mod__ = _operator(arith.RemF, arith.RemSI, arith.RemUI)
    __rmod__ = _operator(arith.RemF, arith.RemSI, arith.RemUI, swap=True)
    __floordiv__ = _operator(None, arith.FloorDivSI, arith.DivUI)
    __rfloordiv__ = _operator(None, arith.FloorDivSI, arith.DivUI, swap=True)
    __and__ = _operator(None, arith.AndI)
    __or__ = _operator(None, arith.OrI)
    __xor__ = _operator(None, arith.XOrI)
    __lshift__ = _operator(None, arith.ShLI)
    __rshift__ = _operator(None, arith.ShRSI, arith.ShRUI)
    max = _operator(MAX.floats, MAX.integers, MAX.unsigned)
    min = _operator(MIN.floats, MIN.integers, MIN.unsigned)
    eq, ne, __lt__, __le__, __gt__, __ge__ = map(_comparison, arith.RELATIONS)

    def __neg__(self) -> Array:
        return self.apply(arith.NegF) if self.is_float else 0 - self

    def __invert__(self) -> Array:
        return self ^ -1

    def __bool__(self) -> bool:
        raise TypeError("an Array has no value until its kernel runs")

    def abs(self) -> Array:
        return self if self.is_unsigned else self.apply(math.AbsF if self.is_float else math.AbsI)

    def apply(self, kind: _Kind, *others: Array | float, **attrs: Any) -> Array:
        return self.builder.apply(kind, self, *others, **attrs)

    def where(self, then: Array | float, otherwise: Array | float) -> Array:
        """`then` where this condition holds, and `otherwise` elsewhere. One may be a number."""
        return self.apply(arith.Select, then, otherwise)

    def to(self, element: ScalarType) -> Array:
        """Converts by value. Integers wrap, floats round toward zero, and i1 is "not zero"."""
        source = self.element
        if source is element:
            return self
        if element is i1:
            return self.ne(0)
        if index in (source, element) and FloatType in (type(source), type(element)):
            return self.to(i64).to(element)
        wider, cast = element.width > source.width, None
        if index in (source, element):
            cast = arith.IndexCastUI if self.is_unsigned else arith.IndexCast
        elif self.is_float and isinstance(element, IntegerLike):
            cast = arith.FPToUI if element.is_unsigned else arith.FPToSI
        elif self.is_float and element.width == source.width:
            return self.to(f32).to(element)
        elif self.is_float:
            cast = arith.ExtF if wider else arith.TruncF
        elif isinstance(element, FloatType):
            cast = arith.UIToFP if self.is_unsigned else arith.SIToFP
        elif element.width != source.width:
            cast = (arith.ExtUI if self.is_unsigned else arith.ExtSI) if wider else arith.TruncI
        return self.apply(cast or arith.Bitcast, element=element)

    def bits(self, element: ScalarType | None = None) -> Array:
        """The same bits under another type: by default, the integer of the same width."""
        element = element or IntegerType(self.element.width)
        return self if element is self.element else self.apply(arith.Bitcast, element=element)

    def widened(self) -> Array:
        """In f32 if it is a narrower float, which is how those are computed."""
        return self.to(f32) if self.is_float and self.element.width < 32 else self

    def tensor(self, axes: Iterable[int] | None = None) -> Value[Any]:
        """The IR's tensor, repeated to have these axes. By default it has the whole shape."""
        wanted = tuple(range(self.rank) if axes is None else axes)
        if wanted == self.axes and isinstance(self.value.type, TensorType):
            return self.value
        like = self.builder.empty([self.shape[axis] for axis in wanted], self.element)
        added = tuple(n for n, axis in enumerate(wanted) if axis not in self.axes)
        return self.builder.make(
            array.Broadcast, self.value, like, axes=added if self.axes else None
        )

    def expand(self, shape: Sequence[Extent], axes: Sequence[int] | None = None) -> Array:
        """Repeats it to `shape`. Its axes become `axes` there, and by default the last ones."""
        axes = range(len(shape) - self.rank, len(shape)) if axes is None else axes
        own = {axes[axis]: self.shape[axis] for axis in self.axes}
        kept = {axes[axis]: extent for axis, extent in enumerate(self.shape) if extent != 1}
        shape = [kept.get(axis, extent) for axis, extent in enumerate(shape)]
        value, order = self.value, tuple(map(list(own).index, sorted(own)))
        if list(order) != sorted(order):
            value = self.builder.make(array.Transpose, value, permutation=order)
        return replace(self, value=value, shape=tuple(shape), axes=tuple(sorted(own)))

    def unsqueeze(self, *axes: int) -> Array:
        """Adds axes of 1, which have these positions in the result."""
        rank = self.rank + len(axes)
        return self.expand([1] * rank, [axis for axis in range(rank) if axis not in axes])

    def squeeze(self, *axes: int) -> Array:
        """Drops axes along which it does not vary."""
        kept = [axis for axis in range(self.rank) if axis not in axes]
        shape = tuple(self.shape[axis] for axis in kept)
        return replace(self, shape=shape, axes=tuple(map(kept.index, self.axes)))

    def reduce(
        self,
        kind: type[array.Reduce],
        axes: Iterable[int],
        *,
        keep: bool = False,
        at_once: bool = True,
    ) -> Array:
        """Combines the elements along `axes`. With `keep`, those stay as axes of 1. Without `at_once`
        there is an op for each axis."""
        axes = sorted(axes)
        if not at_once and len(axes) > 1 and self.widened() is not self:
            return self.widened().reduce(kind, axes, keep=keep, at_once=False).to(self.element)
        reduced = [axis for axis in axes if self.shape[axis] != 1]
        value, held = self.value, sorted({*self.axes, *reduced})
        value = self.tensor(held) if reduced else value
        if at_once and len(reduced) > 1:
            value = self.builder.make(kind, value, axes=tuple(map(held.index, reduced)))
        for axis in reversed(reduced) if not at_once or len(reduced) == 1 else ():
            value = self.builder.make(kind, value, axis=held.index(axis))
        shape = tuple(1 if axis in axes else extent for axis, extent in enumerate(self.shape))
        result = Array(self.builder, value, shape, tuple(n for n in held if n not in reduced))
        return result if keep else result.squeeze(*axes)


#: The length of an axis: a number, or a scalar of type index.
Extent = int | Array
Extents = tuple[Extent, ...]


def _long_axes(shape: Sequence[Extent]) -> tuple[int, ...]:
    return tuple(axis for axis, extent in enumerate(shape) if extent != 1)


def static(shape: Iterable[Extent]) -> tuple[int | None, ...]:
    """A shape as a type spells it."""
    return tuple(extent if isinstance(extent, int) else None for extent in shape)


class ArrayBuilder(Builder):
    """Inserts ops in order at one place, and makes each pure op only once."""

    #: Whether float arithmetic on scalars gives a scalar, and not a tensor of rank 0.
    keeps_scalars = False

    def __init__(self, block: Block, anchor: Op | None = None, loc: Location = UNKNOWN) -> None:
        super().__init__(block, anchor, loc)
        self._made: dict[object, Value[Any]] = {}

    def error(self, message: str) -> CompileError:
        return CompileError(self.loc, message)

    def make(self, kind: type[Op], *operands: Any, **fields: Any) -> Value[Any]:
        """The result of a pure op. A group of operands is given as a tuple."""
        key = kind, operands, repr(fields), *(getattr(v, "type", None) for v in fields.values())
        if key not in self._made:
            self._made[key] = self.value(kind(*operands, loc=self.loc, **fields))
        return self._made[key]

    def constant(self, number: float, element: ScalarType = index) -> Array:
        return Array(self, self.make(arith.Constant, value=number_attr(number, element)))

    def full(self, shape: Sequence[Extent], number: float, element: ScalarType) -> Array:
        return self.constant(number, element).expand(shape)

    def scalar(self, extent: Extent) -> Array:
        return self.constant(extent) if isinstance(extent, int) else extent

    def dim(self, value: Value[Any], axis: int) -> Extent:
        """The extent of a tensor or a buffer."""
        size: int | None = value.type.shape[axis]
        if size is not None:
            return size
        kind = MemRefDim if isinstance(value.type, MemRefType) else TensorDim
        return Array(self, self.make(kind, value, self.constant(axis).value))

    def empty(self, shape: Sequence[Extent], element: ScalarType) -> Value[Any]:
        """A tensor that has only a shape."""
        extents = tuple(each.value for each in shape if isinstance(each, Array))
        return self.make(array.Empty, extents, result=TensorType(static(shape), element))

    def wrap(self, value: Value[Any], shape: Sequence[Extent] | None = None) -> Array:
        """A scalar or a tensor of the IR. `shape` gives its extents, if the caller knows them."""
        if not isinstance(value.type, TensorType):
            return Array(self, value)
        if shape is None:
            shape = [self.dim(value, axis) for axis in range(value.type.rank)]
        axes = _long_axes(shape)
        if len(axes) < len(shape):
            kept = [shape[axis] for axis in axes]
            extents = tuple(each.value for each in kept if isinstance(each, Array))
            type = TensorType(static(kept), value.type.element)
            value = self.make(array.Reshape, value, extents, result=type)
        return Array(self, value, tuple(shape), axes)

    def iota(self, shape: Sequence[Extent], axis: int, element: ScalarType) -> Array:
        """Each element's index along an axis."""
        if shape[axis] == 1:
            return self.full(shape, 0, element)
        like = self.empty([shape[axis]], element)
        value = self.make(array.Iota, like, axis=0, result=like.type)
        return Array(self, value, tuple(shape), (axis,))

    def broadcast(self, *arrays: Array) -> list[Array]:
        """The arrays in one shape, by NumPy's rule. Only an extent that is known to be 1 stretches."""
        rank = max(each.rank for each in arrays)
        columns = zip(*((1,) * (rank - each.rank) + each.shape for each in arrays), strict=True)
        shape = [next((each for each in column if each != 1), 1) for column in columns]
        return [each.expand(shape) for each in arrays]

    def apply(
        self, kind: _Kind, *operands: Array | float, element: ScalarType | None = None, **attrs: Any
    ) -> Array:
        """An elementwise op. A number takes the type of the last array. A cast needs `element`."""
        like = next(each for each in reversed(operands) if isinstance(each, Array)).element
        arrays = self.broadcast(
            *(each if isinstance(each, Array) else self.constant(each, like) for each in operands)
        )
        axes = tuple(sorted({axis for each in arrays for axis in each.axes}))
        values = [each.value for each in arrays]
        if element and arrays[0].number is not None:
            cast = kind(values[0], result=element)
            folded = cast.fold()
            cast.set_operands([])
            if isinstance(folded, int | float):
                return self.full(arrays[0].shape, folded, element)
        # Float arithmetic is done on tensors, since no target has all of it for scalars.
        if not all(
            isinstance(each.type, ScalarType if element or self.keeps_scalars else IntegerLike)
            for each in values
        ):
            values = [each.tensor(axes) for each in arrays]
        if element:
            attrs["result"] = with_element(values[0].type, element)
        return Array(self, self.make(kind, *values, **attrs), arrays[0].shape, axes)
