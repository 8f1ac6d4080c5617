"""Reductions, and the normalisations that are made of them.

Torch can decompose the normalisations, but tracing that takes longer than compiling their kernels.
"""

from __future__ import annotations

import math as real
import operator
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import torch

from tilec.dialects import array, math
from tilec.dialects.array.builder import Array
from tilec.frontends.torch.importer import Call, axes_of, rule
from tilec.frontends.torch.rules.pointwise import power, rsqrt, sqrt
from tilec.ir.types import i1, i32, i64

aten = torch.ops.aten

_Dims = int | Sequence[int] | None
reduction = partial(rule, cheap=False)


def _sum(x: Array, axes: Sequence[int], keep: bool = True) -> Array:
    return x.reduce(array.Sum, axes, keep=keep)


def _count(x: Array, axes: Sequence[int]) -> Array:
    extents = [x.shape[axis] for axis in axes] or [1]
    return x.builder.scalar(reduce(operator.mul, extents)).to(x.element)


def _mean(x: Array, axes: Sequence[int], keep: bool = True) -> Array:
    return _sum(x, axes, keep) / _count(x, axes)


def _spread(x: Array, axes: Sequence[int]) -> tuple[Array, Array]:
    """The mean, and the sum of squares about it."""
    gap = x - (mean := _mean(x, axes))
    return mean, _sum(gap * gap, axes)


def _fold(
    kind: type[array.Reduce], op: Call, x: Array, dim: _Dims = None, keepdim: bool = False, **_: Any
) -> Array:
    x = op.number(x).widened()
    return (x.to(i32) if x.element is i1 else x).reduce(kind, axes_of(x, dim), keep=keepdim)


reduction(aten.prod)(partial(_fold, array.Prod))
reduction(aten.amax, aten.max.default)(partial(_fold, array.Max))
reduction(aten.amin, aten.min.default)(partial(_fold, array.Min))


@reduction(aten.sum)
def sum_(op: Call, x: Array, dim: _Dims = None, keepdim: bool = False, **_: Any) -> Array:
    """sum(one_hot(labels) * weights) along the classes is `weights`. Cross-entropy's gradient has
    this sum, which would cost a sweep over the whole vocabulary."""
    product, axes, values = op.node.args[0], axes_of(x, dim), op.importer.values
    if product.target is aten._to_copy.default and x.is_float and x.element is op.element:
        product = product.args[0]
    if keepdim and product.target is aten.mul.Tensor and {product, *product.args} <= values.keys():
        hot, weights = product.args
        if hot.target is aten.scatter.value and hot.args[0] in values and hot.args[2] in values:
            zeros, scale = values[hot.args[0]], values[weights].expand(x.shape)
            is_one_hot = zeros.number == 0 and axes == axes_of(zeros, hot.args[1])
            if is_one_hot and zeros.shape == x.shape and set(axes).isdisjoint(scale.axes):
                narrow = values[product].element
                term = op.operand(values[weights], narrow) * op.operand(hot.args[3], narrow)
                return term.to(narrow)
    if (
        len(axes) == 1
        and isinstance(count := x.shape[axes[0]], int)
        and 1 < count < 5
        and op.element is not i1
    ):
        # So few terms are cheaper to add up one by one, where the sum is used.
        terms = [op.operand(x).slice(axes[0], number, 1) for number in range(count)]
        total = reduce(operator.add, terms)
        return total if keepdim else total.squeeze(*axes)
    return _fold(array.Sum, op, x, dim, keepdim)


def _scan(kind: type[array.Scan], op: Call, x: Array, dim: int, **_: Any) -> Array:
    x = op.number(x).widened()
    return (x.to(i32) if x.element is i1 else x).scan(kind, dim % x.rank) if x.rank else x


reduction(aten.cumsum)(partial(_scan, array.CumSum))
reduction(aten.cumprod)(partial(_scan, array.CumProd))


@reduction(aten.any)
def any_(op: Call, x: Array, dim: _Dims = None, keepdim: bool = False) -> Array:
    axes = [] if dim == [] else axes_of(x, dim)
    return x.to(i1).to(i32).reduce(array.Max, axes, keep=keepdim) > 0


@reduction(aten.mean)
def mean(op: Call, x: Array, dim: _Dims = None, keepdim: bool = False, **_: Any) -> Array:
    return _mean(op.operand(x), axes_of(x, dim), keepdim)


@reduction(aten.var_mean.correction)
def variance_and_mean(
    op: Call, x: Array, dim: _Dims = None, *, correction: Any = None, keepdim: bool = False
) -> list[Array]:
    x, axes = op.operand(x), axes_of(x, dim)
    mean, spread = _spread(x, axes)
    freedom = (_count(x, axes) - op.operand(1 if correction is None else correction)).max(0)
    return [each if keepdim else each.squeeze(*axes) for each in (spread / freedom, mean)]


reduction(aten.var.correction)(lambda *args, **kwargs: variance_and_mean(*args, **kwargs)[0])


def _extreme(
    kind: type[array.Reduce], op: Call, x: Array, dim: _Dims = None, keepdim: bool = False
) -> list[Array]:
    """The largest or smallest element, and its first position. A NaN beats every number."""
    x, axes = x.to(i32) if x.element is i1 else x.widened(), axes_of(x, dim)
    best = x.reduce(kind, axes, keep=True)
    is_short = all(isinstance(n, int) for n in x.shape) and real.prod(x.shape) < 1 << 31
    element = i32 if is_short else i64
    position = op.builder.constant(0, element)
    for axis in axes:
        earlier = (
            position * op.builder.scalar(x.shape[axis]).to(element) if axis > axes[0] else None
        )
        position = op.builder.iota(x.shape, axis, element)
        position = position if earlier is None else earlier + position
    hits = (x.eq(best) | x.ne(x)).where(position, (1 << element.width - 1) - 1)
    return [best if keepdim else best.squeeze(*axes), hits.reduce(array.Min, axes, keep=keepdim)]


reduction(aten.max.dim)(partial(_extreme, array.Max))
reduction(aten.min.dim)(partial(_extreme, array.Min))
reduction(aten.argmax)(lambda *args, **kwargs: _extreme(array.Max, *args, **kwargs)[1])
reduction(aten.argmin)(lambda *args, **kwargs: _extreme(array.Min, *args, **kwargs)[1])


@reduction(aten.linalg_vector_norm)
def norm(
    op: Call, x: Array, ord: Any = 2, dim: _Dims = None, keepdim: bool = False, **_: Any
) -> Array:
    x, axes = op.operand(x), axes_of(x, dim)
    if isinstance(ord, Array):
        raise op.refusal("has a symbolic order")
    if real.isinf(ord):
        return x.abs().reduce(array.Max if ord > 0 else array.Min, axes, keep=keepdim)
    if ord in (0, 1):
        return _sum(x.abs() if ord else x.ne(0).to(x.element), axes, keepdim)
    if ord == 2:
        return sqrt(_sum(x * x, axes, keepdim))
    return _sum(power(op, x.abs(), ord), axes, keepdim).apply(math.PowF, 1 / ord)


def _affine(x: Array, weight: Array | None, bias: Array | None) -> Array:
    x = x if weight is None else x * weight.to(x.element)
    return x if bias is None else x + bias.to(x.element)


@reduction(aten.native_layer_norm)
def layer_norm(
    op: Call, x: Array, shape: Sequence[Any], weight: Array | None, bias: Array | None, eps: Any
) -> list[Array]:
    x, axes = op.operand(x), range(x.rank - len(shape), x.rank)
    mean, spread = _spread(x, axes)
    scale = rsqrt(spread / _count(x, axes) + op.operand(eps))
    return [_affine((x - mean) * scale, weight, bias), mean, scale]


@reduction(aten.native_layer_norm_backward)
def layer_norm_gradient(
    op: Call, grad: Array, x: Array, shape: Sequence[Any], *rest: Any
) -> list[Array]:
    grad, x, mean, scale = (each.widened() for each in (grad, x, *rest[:2]))
    rows, axes = range(x.rank - len(shape)), range(x.rank - len(shape), x.rank)
    if set(shape) == {1}:
        raise op.refusal("has rows of one element, for which eager gives its own rounding error")
    normal, weighted = (x - mean) * scale, _affine(grad, rest[2], None)
    centred = weighted - _mean(weighted, axes) - normal * _mean(weighted * normal, axes)
    return [centred * scale, _sum(grad * normal, rows, False), _sum(grad, rows, False)]


def _channels(x: Array, *vectors: Array | None) -> list[Any]:
    """Vectors with an element for each channel, lined up with axis 1 of `x`."""
    return [v if v is None else v.to(x.element).expand([1] * x.rank, [1]) for v in vectors]


def _other_axes(x: Array) -> list[int]:
    return [0, *range(2, x.rank)]


@reduction(aten._native_batch_norm_legit_functional, aten.native_batch_norm)
def batch_norm(op: Call, x: Array, *rest: Any) -> list[Array | None]:
    """The result, the batch's mean and scale, and then the new running statistics."""
    x, axes, (training, momentum, eps) = op.operand(x), _other_axes(x), rest[4:]
    weight, bias, *running = _channels(x, *rest[:4])
    (mean, variance), updated = running, running
    if training:
        mean, spread = _spread(x, axes)
        variance, share = spread / (count := _count(x, axes)), op.operand(momentum)
        if running[0] is not None:
            pairs = zip(running, (mean, spread / (count - 1)), strict=True)
            updated = [share * new + (1 - share) * old for old, new in pairs]
    scale = rsqrt(variance + op.operand(eps))
    vectors = [v if v is None else v.squeeze(*axes) for v in (mean, scale, *updated)]
    return [_affine((x - mean) * scale, weight, bias), *vectors][: len(op.results)]


@reduction(aten._native_batch_norm_legit.no_stats)
def batch_norm_alone(op: Call, x: Array, weight: Any, bias: Any, *rest: Any) -> list[Array | None]:
    return batch_norm(op, x, weight, bias, None, None, *rest)


@reduction(aten._native_batch_norm_legit_no_training)
def frozen_batch_norm(op: Call, x: Array, *rest: Any) -> list[Array | None]:
    return batch_norm(op, x, *rest[:4], False, *rest[4:])


@reduction(aten.native_batch_norm_backward)
def batch_norm_gradient(op: Call, grad: Array, x: Array, *rest: Any) -> list[Array]:
    grad, x, axes, (training, eps, _) = grad.widened(), x.widened(), _other_axes(x), rest[5:]
    weight, mean, scale = _channels(x, rest[0], *(rest[3:5] if training else rest[1:3]))
    scale = scale if training else rsqrt(scale + op.number(eps, x.element))
    total, moment = _sum(grad, axes), _sum(grad * (x - mean), axes) * scale
    if training:
        count = _count(x, axes)
        grad = grad - total / count - (x - mean) * (moment * scale / count)
    return [grad * _affine(scale, weight, None), moment.squeeze(*axes), total.squeeze(*axes)]
