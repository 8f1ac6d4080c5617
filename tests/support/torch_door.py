"""Compares a compiled function with eager: values, strides, the inputs afterwards, and gradients."""

import os

import pytest

import tilec
from support import require_module

try:
    import torch
    from torch.utils._pytree import tree_leaves, tree_map_only

    from tilec.frontends.torch.backend import backend
except ImportError:
    require_module("torch")
    raise

#: With TILEC_TEST_DEVICE=cuda, the same tests run the Triton kernels.
DEVICE = os.environ.get("TILEC_TEST_DEVICE", "cpu")
needs_cpu = pytest.mark.skipif(DEVICE != "cpu", reason="it tests the simulator")


def compiled(function, dynamic=False, **options):
    return torch.compile(
        function, backend=backend, dynamic=dynamic, fullgraph=True, options=options
    )


def _copy(tensor):
    whole = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
    whole.set_(
        tensor.untyped_storage().clone(), tensor.storage_offset(), tensor.shape, tensor.stride()
    )
    return whole.requires_grad_(tensor.requires_grad)


def outcome(function, args, kwargs=None):
    args, kwargs = tree_map_only(torch.Tensor, _copy, (args, kwargs or {}))
    results = tree_leaves(function(*args, **kwargs))
    inputs = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    leaves = [each for each in inputs if each.requires_grad]
    roots = [each for each in results if getattr(each, "requires_grad", False)]
    numbers = torch.Generator().manual_seed(0)
    seeds = [torch.randn(each.shape, generator=numbers, device="cpu").to(each) for each in roots]
    gradients = torch.autograd.grad(roots, leaves, seeds, materialize_grads=True) if roots else ()
    return {"results": results, "inputs": inputs, "gradients": list(gradients)}


def layout(tensor):
    return [step for size, step in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]


def assert_as_eager(function, *args, run=None, eager_ops=(), strides=True, **tolerance):
    """`eager_ops` are those that may fall back, and must."""
    got, expected = outcome(run or compiled(function), args), outcome(function, args)
    torch.testing.assert_close(got, expected, equal_nan=True, **tolerance)
    if strides:
        assert [*map(layout, got["results"])] == [*map(layout, expected["results"])]
    assert {each.op for each in tilec.fallbacks()} == set(eager_ops)
