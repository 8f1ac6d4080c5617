"""PyTorch's own operator samples against eager. TILEC_OPINFO=all takes every op, not a seeded few."""

import os
import random

import pytest

import tilec
from support import require_module
from support.torch_door import DEVICE, compiled, outcome, torch

require_module("expecttest")
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402

CLASSES = ("UnaryUfuncInfo", "BinaryUfuncInfo", "ReductionOpInfo", "ShapeFuncInfo")
NAMED = """cat constant_pad_nd cumsum gather index_add index_select max native_batch_norm roll scatter_add
    slice_scatter tril var_mean nn.functional.group_norm nn.functional.nll_loss""".split()
#: For GPUs only, random, or with complex results.
LEFT_OUT = ("jiterator", "nn.functional.rrelu", "cfloat", "cdouble", "chalf", "complex", "polar")

FAMILIES = [op for op in op_db if type(op).__name__ in CLASSES and not op.name.startswith(LEFT_OUT)]
CHOSEN = (
    FAMILIES if os.environ.get("TILEC_OPINFO") == "all" else random.Random(0).sample(FAMILIES, 24)
)
OPS = [
    op
    for op in CHOSEN + [op for op in op_db if op.name in NAMED]
    if torch.float32 in op.supported_dtypes(DEVICE)
]


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.full_name)
def test_a_sample_and_its_gradients(op):
    samples = list(op.sample_inputs(DEVICE, torch.float32, requires_grad=op.supports_autograd))
    sample = random.Random(op.full_name).choice([s for s in samples if _is_large(s)] or samples)
    target, arguments = op.get_op(), ((sample.input, *sample.args), sample.kwargs)

    def call(*args, **kwargs):
        return target(*args, **kwargs)

    got, expected = outcome(compiled(call), *arguments), outcome(call, *arguments)
    torch.testing.assert_close(got, expected, equal_nan=True, rtol=1e-4, atol=1e-5)
    assert [
        each for each in tilec.fallbacks() if "refuses" in each.reason or op.name in NAMED
    ] == []


def _is_large(sample):
    return isinstance(sample.input, torch.Tensor) and sample.input.numel() > 1
