"""Which ops torch rewrites in terms of others, before tilec sees a graph."""

from __future__ import annotations

import math
from functools import cache, partial
from itertools import pairwise
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._prims_common import make_contiguous_strides_for
from torch.fx.experimental.symbolic_shapes import has_free_symbols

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

#: The ops on lists of tensors that optimisers use, with the overloads that work item by item.
_ON_LISTS = {
    **dict.fromkeys(("abs", "neg", "reciprocal", "sign", "sqrt"), ("default",)),
    **dict.fromkeys(("add", "sub", "mul", "div", "lerp"), ("List", "Scalar")),
    **dict.fromkeys(("addcmul", "addcdiv"), ("Scalar",)),
    "maximum": ("List",),
    "pow": ("Scalar", "ScalarAndTensor"),
}


def _item_by_item(name: str, *args: Any, **kwargs: Any) -> list[Any]:
    """So that an optimiser's step is one kernel for each parameter."""
    if name.startswith("addc") and args[3:]:
        args, kwargs = args[:3], {"value": args[-1]}
    count = next(len(each) for each in args if isinstance(each, list | tuple))
    columns = [each if isinstance(each, list | tuple) else [each] * count for each in args]
    return [getattr(aten, name)(*row, **kwargs) for row in zip(*columns, strict=True)]


def _split(x: Any, sizes: Any, dim: int = 0) -> list[Any]:
    """Torch's own uses `as_strided`, which needs its operand in memory."""
    starts = [sum(sizes[:number]) for number in range(len(sizes) + 1)]
    return [aten.slice(x, dim, start, end) for start, end in pairwise(starts)]


def _is_reshape(x: Any, shape: Any, strides: Any, offset: Any) -> bool:
    """Whether `as_strided` gives all of a tensor in order, as in the gradient of a global pooling."""
    if has_free_symbols([x, *shape, *strides, offset or 0]) or not x.is_contiguous():
        return False
    is_whole = math.prod(shape) == x.numel() and not offset and not x.storage_offset()
    return is_whole and tuple(strides) == make_contiguous_strides_for(shape)


def _as_strided(x: Any, shape: Any, strides: Any, offset: Any = None) -> Any:
    return x.view(shape) if _is_reshape(x, shape, strides, offset) else NotImplemented


def _as_strided_scatter(x: Any, part: Any, shape: Any, strides: Any, offset: Any = None) -> Any:
    if not _is_reshape(x, shape, strides, offset) or part.dtype != x.dtype:
        return NotImplemented
    return part.clone(memory_format=torch.contiguous_format).view(x.shape)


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
    for name, overloads in _ON_LISTS.items():
        ops = (getattr(getattr(aten, f"_foreach_{name}"), each) for each in overloads)
        table |= dict.fromkeys(ops, partial(_item_by_item, name))
    return table | {
        aten.convolution.default: _convolution,
        aten.convolution_backward.default: _convolution_gradient,
        aten.as_strided.default: _as_strided,
        aten.as_strided_scatter.default: _as_strided_scatter,
        aten.split_with_sizes.default: _split,
        aten.native_batch_norm_backward.default: _batch_norm_gradient,
    }
