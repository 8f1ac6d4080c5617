"""Ops that make tensors of nothing, or only move elements."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from tilec.dialects.array.builder import Array, Extent, static
from tilec.dialects.array.matmul import Matmul
from tilec.dialects.interfaces import SUM_OF
from tilec.frontends.torch.importer import Call, axes_of, example, expression, is_empty, rule
from tilec.ir.types import TensorType, f32, f64, i1, i32, i64

aten, prims = torch.ops.aten, torch.ops.prims

movement = partial(rule, moves=True)

rule(aten.alias, aten.expand)(lambda op, x, *_, **__: x)
rule(aten.t)(lambda op, x: x.permute(range(x.rank)[::-1]))
rule(aten.permute)(lambda op, x, dims: x.permute([each % x.rank for each in dims]))
rule(aten.squeeze, aten.unsqueeze)(lambda op, x, *_: x.reshape(op.shape))
movement(aten.view.default, aten._unsafe_view)(lambda op, x, _: x.reshape(op.shape))
movement(aten.flip)(lambda op, x, dims: x.reverse(axes_of(x, dims) if dims else []))

rule(aten.full, aten.full_like)(lambda op, _, fill, **__: op.number(fill))
rule(aten.scalar_tensor)(lambda op, fill, **_: op.number(fill))


@rule(aten.arange.start_step)
def arange(op: Call, start: Any, _end: Any, step: Any = 1, **_: Any) -> Array:
    """As in eager, floats are counted in a wider type where it matters."""
    is_whole = not isinstance(start, float) and not isinstance(step, float)
    numbers = op.builder.iota(
        op.shape, 0, i64 if op.element is i64 or start != 0 or step != 1 else i32
    )
    numbers = numbers if is_whole else numbers.to(f64)
    numbers = numbers if step == 1 else numbers * op.number(step, numbers.element)
    return numbers if start == 0 else numbers + op.number(start, numbers.element)


@rule(prims.iota)
def iota(op: Call, _length: Any, *, start: Any, step: Any, **_: Any) -> Array:
    return arange(op, start, None, step)


def _start(op: Call, number: int, size: Any) -> Extent:
    """The argument of that number as a position in [0, size], counted from the end if negative."""
    args = op.node.args
    start = (example(args[number]) if number < len(args) else None) or 0
    start = start + size if start < 0 else start
    return op.importer.extent(expression(0 if start < 0 else size if start > size else start))


@movement(aten.slice.Tensor)
def slice_(
    op: Call, x: Array, dim: int = 0, _start_: Any = 0, _end: Any = 0, step: Any = 1
) -> Array:
    start = _start(op, 2, example(op.node.args[0]).shape[dim])
    return x.slice(dim % x.rank, start, op.shape[dim], step)


@movement(aten.select.int)
def select(op: Call, x: Array, dim: int, _position: Any) -> Array:
    start = _start(op, 2, example(op.node.args[0]).shape[dim])
    return x.slice(dim % x.rank, start, 1).squeeze(dim % x.rank)


@movement(aten.slice_scatter)
def slice_scatter(
    op: Call, x: Array, part: Array, dim: int = 0, _start_: Any = 0, _end: Any = 0, step: Any = 1
) -> Array:
    if is_empty(example(op.node.args[1])):
        return x
    return x.insert(op.number(part), dim % x.rank, _start(op, 3, op.result.shape[dim]), step)


@movement(aten.cat)
def concatenate(op: Call, parts: Sequence[Array], dim: int = 0) -> Array:
    pairs = zip(parts, op.node.args[0], strict=True)
    kept = [op.number(part) for part, node in pairs if not is_empty(example(node))]
    return op.builder.concat(kept, dim % op.result.ndim)


@movement(aten.constant_pad_nd)
def pad(op: Call, x: Array, widths: Sequence[Extent], fill: Any = 0) -> Array:
    """The widths come in pairs, from the last axis on."""
    if is_empty(example(op.node.args[0])):
        return op.number(fill)
    for number in range(len(widths) // 2):
        x = x.pad(x.rank - 1 - number, widths[2 * number], widths[2 * number + 1], op.number(fill))
    return x


@rule(aten.native_dropout, cheap=False)
def dropout(op: Call, x: Array, rate: Any, train: bool | None) -> list[Array]:
    """Its numbers are not eager's: they come from one draw of torch's generator."""
    if train is False:
        return [x, op.number(True, i1)]
    x = op.operand(x)
    kept = op.builder.random(op.importer.seed(), x.shape, f32) >= op.number(rate, f32)
    if isinstance(rate, Array):
        raise op.refusal("has a symbolic rate")
    return [x * kept.to(x.element) * (0 if rate == 1 else 1 / (1 - rate)), kept]


@rule(aten._efficientzerotensor)
def zeros(op: Call, *_: Any, **__: Any) -> Array:
    return op.number(0)


@rule(aten.mm, aten.bmm, cheap=False)
def product(op: Call, a: Array, b: Array) -> Array:
    """Only `from_torch` gets here: the back end leaves products to the library."""
    if a.element not in SUM_OF:
        raise op.refusal(f"multiplies {a.element}, which array.matmul does not take")
    type = TensorType(static(op.shape), SUM_OF[a.element])
    return op.builder.wrap(op.builder.make(Matmul, a.tensor(), b.tensor(), result=type), op.shape)


@rule(aten.addmm, aten.baddbmm, cheap=False)
def add_product(op: Call, bias: Array, a: Array, b: Array, beta: Any = 1, alpha: Any = 1) -> Array:
    total = product(op, a, b)
    total = total if alpha == 1 else total * op.number(alpha, total.element)
    bias = bias.to(total.element)
    return (
        total
        if beta == 0
        else total + (bias if beta == 1 else bias * op.number(beta, bias.element))
    )
