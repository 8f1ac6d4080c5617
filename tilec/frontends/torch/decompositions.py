"""Which ops torch rewrites in terms of others, before tilec sees a graph."""

from __future__ import annotations

from functools import cache
from itertools import pairwise
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from tilec.frontends.torch import library, rules  # noqa: F401
from tilec.frontends.torch.importer import rule_for

aten = torch.ops.aten

#: Beyond core ATen. Softmax is here so that the backward pass can compute it again, not save it.
_MORE = [
    aten._softmax, aten._log_softmax, aten.native_group_norm, aten.repeat,
    aten._batch_norm_with_update_functional, aten._batch_norm_no_update, aten.batch_norm_backward,
]  # fmt: skip
#: Products stay whole, and the rest are faster in eager than as many small ops.
_KEPT = {
    aten.baddbmm, aten.addmv, aten.mv, aten.dot, aten.empty_like, aten.avg_pool2d_backward,
    aten._embedding_bag, aten.upsample_nearest2d_backward,
}  # fmt: skip


def _split(x: Any, sizes: Any, dim: int = 0) -> list[Any]:
    """Torch's own uses `as_strided`, which needs its operand in memory."""
    starts = [sum(sizes[:number]) for number in range(len(sizes) + 1)]
    return [aten.slice(x, dim, start, end) for start, end in pairwise(starts)]


def _batch_norm_gradient(grad: Any, x: Any, weight: Any, mean: Any, var: Any, *rest: Any) -> Any:
    """In training it does not read the running statistics, so they need not be saved."""
    if mean is None or not rest[2]:
        return NotImplemented
    return aten.native_batch_norm_backward(grad, x, weight, None, None, *rest)


def _convolution(x: Any, weight: Any, bias: Any, *rest: Any) -> Any:
    """cuDNN adds the bias in a kernel of its own, and here the addition can join its neighbours."""
    if bias is None or x.device.type != library.TUNED_DEVICE:
        return NotImplemented
    return aten.convolution(x, weight, None, *rest) + bias.view(-1, *[1] * (x.ndim - 2))


def _convolution_gradient(grad: Any, *rest: Any) -> Any:
    *others, wanted = rest
    if not wanted[2] or grad.device.type != library.TUNED_DEVICE:
        return NotImplemented
    of_x, of_weight, _ = aten.convolution_backward(grad, *others, [*wanted[:2], False])
    return of_x, of_weight, grad.sum([0, *range(2, grad.ndim)])


@cache
def decompositions() -> dict[Any, Any]:
    """An op with a rule stays whole. So must attention: torch decomposes only its forward pass on
    the CPU, and the gradients are then wrong."""
    table = {
        op: function
        for op, function in {**core_aten_decompositions(), **get_decompositions(_MORE)}.items()
        if not (rule_for(op) or op.overloadpacket in _KEPT or "attention" in op.name())
    }
    return table | {
        aten.convolution.default: _convolution,
        aten.convolution_backward.default: _convolution_gradient,
        aten.split_with_sizes.default: _split,
        aten.native_batch_norm_backward.default: _batch_norm_gradient,
    }
