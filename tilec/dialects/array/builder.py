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
from tilec.ir.dense import Dense
from tilec.ir.fields import unmixed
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
        wider = element.width > source.width
        cast: _Kind | None = None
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

    def permute(self, order: Sequence[int]) -> Array:
        """Axis `n` of the result is axis `order[n]` of this."""
        return self.expand([1] * self.rank, [list(order).index(n) for n in range(self.rank)])

    def unsqueeze(self, *axes: int) -> Array:
        """Adds axes of 1, which have these positions in the result."""
        rank = self.rank + len(axes)
        return self.expand([1] * rank, [axis for axis in range(rank) if axis not in axes])

    def squeeze(self, *axes: int) -> Array:
        """Drops axes along which it does not vary."""
        kept = [axis for axis in range(self.rank) if axis not in axes]
        shape = tuple(self.shape[axis] for axis in kept)
        return replace(self, shape=shape, axes=tuple(map(kept.index, self.axes)))

    def reshape(self, shape: Sequence[Extent]) -> Array:
        """The same elements in row-major order."""
        old, new = _long_axes(self.shape), _long_axes(shape)
        if not self.axes:
            return replace(self, shape=tuple(shape))
        if [self.shape[axis] for axis in old] == [shape[axis] for axis in new]:
            axes = tuple(new[old.index(axis)] for axis in self.axes)
            return replace(self, shape=tuple(shape), axes=axes)
        return self.builder.reshaped(self.tensor(old), shape)

    def slice(self, axis: int, start: Extent, size: Extent, step: Extent = 1) -> Array:
        """`size` elements along an axis from `start` on, `step` apart."""
        shape = _replaced(self.shape, axis, size)
        if axis not in self.axes or (start, size, step) == (0, self.shape[axis], 1):
            return replace(self, shape=shape)
        axes = tuple(each for each in self.axes if shape[each] != 1)
        type = TensorType(static(shape[each] for each in axes), self.element)
        window = _window(self.axes, shape, axis, start, step)
        value = self.builder.make(array.Slice, self.value, result=type, **window)
        return Array(self.builder, value, shape, axes)

    def insert(self, part: Array, axis: int, start: Extent, step: Extent = 1) -> Array:
        """This, with `part` where `slice` would take it from."""
        if (start, part.shape[axis], step) == (0, self.shape[axis], 1):
            return part
        axes = _long_axes(self.shape, axis)
        window = _window(axes, _replaced(self.shape, axis, part.shape[axis]), axis, start, step)
        value = self.builder.make(array.Insert, part.tensor(axes), self.tensor(axes), **window)
        return self._along(value, axes, self.shape)

    def pad(self, axis: int, low: Extent, high: Extent, fill: Array | float) -> Array:
        """With so many more elements before and after along an axis. A negative count cuts."""
        if low == 0 and high == 0:
            return self
        fill = fill if isinstance(fill, Array) else self.builder.constant(fill, self.element)
        shape = _replaced(self.shape, axis, self.shape[axis] + low + high)
        if isinstance(fill.value.type, TensorType):
            inside = self.builder.full([self.shape[axis]], 1, i1).expand([1] * self.rank, [axis])
            return inside.pad(axis, low, high, 0).where(self.pad(axis, low, high, 0), fill)
        axes = sorted({*self.axes, axis})
        before, after = ([_mixed(n) if each == axis else 0 for each in axes] for n in (low, high))
        value = self.builder.value(array.Pad.build(self.tensor(axes), before, after, fill.value))
        return self._along(value, axes, shape)

    def reverse(self, axes: Iterable[int]) -> Array:
        inner = tuple(self.axes.index(axis) for axis in axes if axis in self.axes)
        value = self.builder.make(array.Reverse, self.value, axes=inner) if inner else self.value
        return replace(self, value=value)

    def take(self, axis: int, indices: Array) -> Array:
        """Whole slices, as NumPy's `take` gives: the axes of `indices` replace `axis`."""
        held = sorted({*self.axes, axis})
        sources = self.tensor(held), indices.tensor(indices.axes)
        value = self.builder.make(array.Take, *sources, axis=held.index(axis))
        shape = (*self.shape[:axis], *indices.shape, *self.shape[axis + 1 :])
        others = [n if n < axis else n + indices.rank - 1 for n in held if n != axis]
        return Array(
            self.builder, value, shape, tuple(sorted([*others, *(axis + n for n in indices.axes)]))
        )

    def gather(self, axis: int, indices: Array) -> Array:
        """As NumPy's `take_along_axis`. Along the other axes the two have the same extents."""
        axes = sorted({*self.axes, *indices.axes, axis})
        sources = self.tensor(axes), indices.tensor(axes)
        value = self.builder.make(array.Gather, *sources, axis=axes.index(axis))
        return self._along(value, axes, indices.shape)

    def scatter_add(self, axis: int, indices: Array, updates: Array) -> Array:
        """This, with each update added where `gather` would pick it. `indices` broadcast to them."""
        axes, indices = _long_axes(self.shape, axis), indices.expand(updates.shape)
        places = indices.tensor([axis] if set(indices.axes) <= {axis} else axes)
        operands = self.tensor(axes), places, updates.tensor(axes)
        value = self.builder.make(array.Scatter, *operands, axis=axes.index(axis))
        return self._along(value, axes, self.shape)

    def scan(self, kind: type[array.Scan], axis: int, *, reverse: bool = False) -> Array:
        if self.shape[axis] == 1:
            return self
        axes = sorted({*self.axes, axis})
        value = self.builder.make(kind, self.tensor(axes), axis=axes.index(axis), reverse=reverse)
        return replace(self, value=value, axes=tuple(axes))

    def _along(self, value: Value[Any], axes: Sequence[int], shape: Extents) -> Array:
        """The array of that shape in which `value` lies along `axes`."""
        return self.builder.wrap(value, [shape[axis] for axis in axes]).expand(shape, axes)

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


def _long_axes(shape: Sequence[Extent], also: int | None = None) -> tuple[int, ...]:
    return tuple(axis for axis, extent in enumerate(shape) if extent != 1 or axis == also)


def _replaced(shape: Extents, axis: int, extent: Extent) -> Extents:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _mixed(extent: Extent) -> int | Value[Any]:
    return extent if isinstance(extent, int) else extent.value


def _window(axes: Sequence[int], shape: Extents, axis: int, start: Extent, step: Extent) -> Any:
    """The fields of a slice that is whole along all axes but one."""
    return unmixed(
        offsets=[_mixed(start) if each == axis else 0 for each in axes],
        sizes=[_mixed(shape[each]) for each in axes],
        strides=[_mixed(step) if each == axis else 1 for each in axes],
    )


def _key(field: Any) -> object:
    """A key under which equal fields meet.

    Unlike `==`, it tells 0.0 from -0.0, and numbers of different types from each other.
    """
    if isinstance(field, int | float):
        return repr(field), getattr(field, "type", None)
    return tuple(field) if isinstance(field, list) else field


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
        key = kind, operands, *((name, _key(each)) for name, each in fields.items())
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
        if 1 in shape:
            return self.reshaped(value, shape)
        return Array(self, value, tuple(shape), tuple(range(len(shape))))

    def reshaped(self, value: Value[Any], shape: Sequence[Extent]) -> Array:
        type = TensorType(static(each for each in shape if each != 1), value.type.element)
        extents = tuple(each.value for each in shape if isinstance(each, Array))
        value = self.make(array.Reshape, value, extents, result=type)
        return Array(self, value, tuple(shape), _long_axes(shape))

    def table(self, data: bytes, shape: Sequence[int], element: ScalarType) -> Array:
        """A constant tensor, from the bytes of its elements in row-major order."""
        type = TensorType(tuple(each for each in shape if each != 1), element)
        if (dense := Dense.of_bytes(type, data)).is_splat and data:
            return self.full(shape, dense.numbers()[0], element)
        return Array(self, self.make(arith.Constant, value=dense), tuple(shape), _long_axes(shape))

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        first, *rest = parts
        if not rest:
            return first
        axes = sorted({axis, *(each for part in parts for each in part.axes)})
        tensors = tuple(part.tensor(axes) for part in parts)
        value = self.make(array.Concat, tensors, dim=axes.index(axis))
        total = sum((part.shape[axis] for part in rest), first.shape[axis])
        return first._along(value, axes, _replaced(first.shape, axis, total))

    def random(self, seed: Array, shape: Sequence[Extent], element: ScalarType) -> Array:
        """Random bits, or floats in [0, 1)."""
        like = self.empty([each for each in shape if each != 1], element)
        value = self.make(array.Random, seed.value, like, result=like.type)
        return Array(self, value, tuple(shape), _long_axes(shape))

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
