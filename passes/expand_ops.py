"""Writes the array ops that no target has in terms of those that all have."""

from __future__ import annotations

import math as real
from collections.abc import Callable
from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.dialects import arith, array, cf, math
from tilec.dialects.array.builder import Array, ArrayBuilder
from tilec.dialects.func import Func
from tilec.ir import Builder, Op, OpTable, Value, function_pass
from tilec.ir.types import FloatType, MemRefType, TensorType, f32, f64, i32, i64, index
from tilec.passes.form_nests.policy import policy_of

#: Each gives its op's result, or None if it leaves the op alone or has replaced it itself.
_expansions: OpTable[Callable[[Any, ArrayBuilder], Array | Value[Any] | None]] = OpTable()


@function_pass("expand-ops")
def expand_ops(function: Func) -> None:
    """Expands argmax, random numbers, scatter, dense constants and the derived `math` ops."""
    # A reshape reads its shape operand's definition, so it goes before that.
    for op in sorted(function.body.walk(), key=lambda op: not isinstance(op, array.ReshapeTo)):
        if expansion := _expansions.find(op):
            assert op.parent is not None
            builder = ArrayBuilder(op.parent, op, op.loc)
            builder.keeps_scalars = not is_tensor(op.results[0])
            if (result := expansion(op, builder)) is not None:
                op.replace_with(_as_result(op, result, builder))


def _as_result(op: Op, result: Array | Value[Any], builder: ArrayBuilder) -> Value[Any]:
    wanted = op.results[0]
    if isinstance(result, Array):
        result = result.tensor() if is_tensor(wanted) else result.value
    is_same = result.type is wanted.type
    result = result if is_same else builder.value(array.Cast(result, result=wanted.type))
    result.hint = result.hint or wanted.name
    return result


def _function_of(op: Op) -> Func:
    function = op.enclosing(Func)
    assert function is not None
    return function


def _shape(value: Value[Any], builder: ArrayBuilder) -> tuple[int | Array, ...]:
    return tuple(builder.dim(value, axis) for axis in range(array.rank_of(value)))


def _array(value: Value[Any], builder: ArrayBuilder) -> Array:
    shape = _shape(value, builder)
    return Array(builder, value, shape, tuple(range(len(shape))))


def _numbers(shape: tuple[int | Array, ...], builder: ArrayBuilder) -> Array:
    """The number of each element, counted row by row, modulo 2^32."""
    number = builder.iota(shape, 0, i32) if shape else builder.constant(0, i32)
    for axis in range(1, len(shape)):
        number = number * builder.scalar(shape[axis]).to(i32) + builder.iota(shape, axis, i32)
    return number


@_expansions
def _dense_constant(op: arith.Constant, builder: ArrayBuilder) -> Array | Value[Any] | None:
    if not is_tensor(op.result):
        return None
    if len(numbers := op.value.numbers()) < 2:
        return builder.full(op.value.shape, numbers[0] if numbers else 0, op.value.type.element)
    table = Builder.at_start(_function_of(op).body).value(
        array.Table(value=op.value, loc=op.loc), "table"
    )
    return builder.value(array.Load(table))


@_expansions
def _splat(op: array.Splat, builder: ArrayBuilder) -> Value[Any]:
    like = builder.value(array.Empty(op.extents, result=op.result.type))
    return builder.value(array.Broadcast(op.source, like))


@_expansions
def _from_elements(op: array.FromElements, builder: ArrayBuilder) -> Array:
    shape = _shape(op.result, builder)
    number, result = _numbers(shape, builder), builder.full(shape, 0, op.result.type.element)
    for place, each in enumerate(op.elements):
        result = number.eq(place).where(Array(builder, each), result)
    return result


@_expansions
def _reshape_to(op: array.ReshapeTo, builder: ArrayBuilder) -> Value[Any]:
    extents = [
        builder.constant(each.constant or 0)
        if each.unknown is None
        else Array(builder, each.unknown.value)
        for each in op.new_shape
    ]
    type = TensorType((None,) * len(extents), op.result.type.element)
    return builder.value(
        array.Reshape(op.source, [n.to(index).value for n in extents], result=type)
    )


@_expansions
def _find_extreme(op: array.ArgReduce, builder: ArrayBuilder) -> Array:
    """The least position at which the element is the extreme, or is NaN."""
    x, axis = _array(op.source, builder), op.normalised_axis
    if x.shape[axis] == 1:
        return builder.full(x.shape, 0, op.result.type.element).squeeze(axis)
    if isinstance(length := x.shape[axis], Array):
        message = f"'{op.name}' at line {op.loc.line} needs an element to choose"
        builder.insert(cf.Assert((length > 0).value, msg=message))
    is_there = x.eq(x.reduce(op.extreme, [axis], keep=True))
    is_there = is_there | x.ne(x) if x.is_float else is_there
    is_short = op.result.type.element is i32 or (isinstance(length, int) and length < 1 << 31)
    element = i32 if is_short or policy_of(_function_of(op)).has_narrow_indices else i64
    positions = is_there.where(builder.iota(x.shape, axis, element), (1 << element.width - 1) - 1)
    return positions.reduce(array.Min, [axis]).to(op.result.type.element)


@_expansions
def _scatter(op: array.Scatter, builder: ArrayBuilder) -> Array | None:
    """Stores the target, and adds to it in memory: in 32 bits or more, so that it rounds once."""
    target, indices, updates = (_array(each, builder) for each in op.operands)
    axis, element, users = op.normalised_axis, target.element, list(op.result.users)
    wide = element if element.width >= 32 else f32 if target.is_float else i32
    indices = indices.expand(updates.shape, None if indices.rank > 1 else [axis])
    values = [each.tensor() for each in (target.to(wide), updates.to(wide), indices)]
    store = (
        users[0] if len(users) == 1 and type(users[0]) is array.Store and wide is element else None
    )
    if store is None:
        extents = [each.value for each in target.shape if isinstance(each, Array)]
        type_ = MemRefType(op.target.type.shape, wide)
        buffer = builder.value(array.Alloc(extents, result=type_), "sums")
    else:
        assert store.parent is not None
        buffer, builder = store.operands[1], ArrayBuilder(store.parent, store, op.loc)
    builder.insert(array.Store(values[0], buffer))
    along = [-1 if each == axis else each for each in range(target.rank)]
    builder.insert(array.ScatterAdd(values[1], buffer, values[2:], along=along))
    if store is None:
        return _array(builder.value(array.Load(buffer)), builder).to(element)
    store.erase()
    op.erase()
    return None


def _shifted(bits: Array, count: int) -> Array:
    return bits.apply(arith.ShRUI, count)


def _mixed_bits(bits: Array) -> Array:
    """The finaliser of MurmurHash3."""
    for count, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35):
        bits = (bits ^ _shifted(bits, count)) * i32.wrap(factor)
    return bits ^ _shifted(bits, 16)


@_expansions
def _random(op: array.Random, builder: ArrayBuilder) -> Array:
    """Two rounds of a hash of the element's number, each with a key that comes from the seed."""
    seed, element = _array(op.seed, builder), op.result.type.element
    high = _shifted(seed, 32).to(i32) if seed.element is i64 else seed >> 31
    first = _mixed_bits(seed.to(i32) + i32.wrap(0x9E3779B9))
    numbers = _numbers(_shape(op.like, builder), builder)
    bits = _mixed_bits(_mixed_bits(numbers + first) ^ _mixed_bits(high + first))
    if element is i32:
        return bits
    count = array.RANDOM_BITS[element]
    whole = (
        bits.apply(arith.UIToFP, element=f64)
        if element is f64
        else _shifted(bits, 32 - count).to(f32)
    )
    return (whole * 2.0**-count).to(element)


@_expansions
def _classify(op: math.Classify, builder: ArrayBuilder) -> Array:
    x = _array(op.source, builder)
    if isinstance(op, math.IsNaN):
        return x.ne(x)
    size, element = x.widened().abs(), x.element
    assert isinstance(element, FloatType)
    if isinstance(op, math.IsNormal):
        return (size < real.inf) & (size >= element.smallest_normal)
    return size.eq(real.inf) if isinstance(op, math.IsInf) else size < real.inf


@_expansions
def _count_bits(op: math.CountBits, builder: ArrayBuilder) -> Array:
    """Sets just the bits that are to be counted, and adds neighbouring groups of them."""
    x = _array(op.source, builder)
    width, distances = x.element.width, [1 << n for n in range(x.element.width.bit_length() - 1)]
    if isinstance(op, math.CtLz):
        for distance in distances:
            x |= _shifted(x, distance)
    x = ~x if isinstance(op, math.CtLz) else ~x & (x - 1) if isinstance(op, math.CtTz) else x
    for distance in distances:
        mask = ((1 << width) - 1) // ((1 << distance) + 1)
        x = (x & mask) + (_shifted(x, distance) & mask)
    return x


@_expansions
def _integer_power(op: math.IPowI, builder: ArrayBuilder) -> Array:
    """Squares and multiplies, once for each bit of the power."""
    base, power = (_array(each, builder) for each in op.operands)
    is_whole = (power >= 0) | base.eq(1) | base.eq(-1)
    result = builder.full(base.shape, 1, base.element)
    for bit in range(base.element.width - 1):
        result, base = (power & 1 << bit).ne(0).where(result * base, result), base * base
    return is_whole.where(result, 0)


@_expansions
def _float_power(op: math.FPowI, builder: ArrayBuilder) -> Array:
    """The sign comes from the integer, which as a float may have lost its last bit."""
    base, power = (_array(each, builder) for each in op.operands)
    wide = base.widened()
    size = wide.abs().apply(math.PowF, power.to(wide.element))
    return (power & 1).ne(0).where(size.apply(math.CopySign, wide), size).to(base.element)
