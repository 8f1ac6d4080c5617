"""A printed function among torch's own ops: autograd, lazy views and tensors that share memory."""

import random

import pytest

from support import EXAMPLES
from support.triton_modules import device, load


@pytest.fixture(scope="module")
def module():
    return load(EXAMPLES / "softmax.mlir")


@pytest.fixture
def torch(module):
    import torch

    return torch


@pytest.fixture
def x(torch):
    return torch.randn(4, 8, dtype=torch.float16, device=device())


def test_backward_notices_that_a_saved_tensor_was_overwritten(module, torch, x):
    y, weight = torch.ones_like(x), torch.ones_like(x, requires_grad=True)
    module.softmax(x, y)
    reads_input, reads_output = (weight * x).sum(), (weight * y).sum()
    module.softmax(x, y)
    reads_input.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        reads_output.backward()


def test_only_inputs_may_require_grad_in_grad_mode(module, torch, x):
    y = torch.empty_like(x)
    module.softmax(x.requires_grad_(), y)
    assert not y.requires_grad
    with pytest.raises(ValueError, match="y is written, so it must not require grad"):
        module.softmax(y, x * 2)
    with torch.no_grad():
        module.softmax(x, x)
    assert torch.equal(x, y)


def test_inference_tensors_have_no_counter_to_advance(module, torch, x):
    with torch.inference_mode():
        y = torch.empty_like(x)
        module.softmax(x, y)
    torch.testing.assert_close(y, x.float().softmax(1).half())


def test_a_lazily_negated_view_is_refused_though_its_layout_is_known(module, torch, x):
    y = torch.empty_like(x)
    module.softmax(x, y)
    for given in ((torch._neg_view(x), y), (x, torch._neg_view(y))):
        with pytest.raises(ValueError, match="is a lazily negated view"):
            module.softmax(*given)


def test_views_may_interleave_but_not_overlap(module, torch, x):
    for source, output in ((x[:, :4], x[:, 4:]), (x[:, 1::2], x[:, ::2]), (x[::2], x[1::2])):
        wanted = source.float().softmax(1).half()
        module.softmax(source, output)
        torch.testing.assert_close(output, wanted)
    for source, output in ((x[:, :4], x[:, 3:7]), (x[1:], x[:3])):
        with pytest.raises(ValueError, match="y is written, so it must not share memory with x"):
            module.softmax(source, output)


def test_overlap_is_decided_exactly(module, torch):
    """Random views of one storage, of mixed element sizes, against a list of their bytes."""
    rng, storage = random.Random(0), torch.empty(1024, dtype=torch.uint8, device=device())

    def view():
        dtype = rng.choice([torch.uint8, torch.int16, torch.int32])
        shape = [rng.randint(1, 4) for _ in range(rng.randint(0, 3))]
        layout = shape, [rng.randint(0, 14) for _ in shape], rng.randint(0, 12)
        offsets = torch.arange(1024).view(-1, dtype.itemsize)
        places = offsets[torch.arange(256).as_strided(*layout).flatten()].flatten().tolist()
        return storage.view(dtype).as_strided(*layout), places

    for _ in range(2000):
        (a, read), (b, written) = view(), view()
        signature = module._Signature(
            "f", module._Buffer("a", a.dtype, a.shape), module._Buffer("b", b.dtype, b.shape, True)
        )
        if len(set(written) - set(read)) == len(written):
            signature.bind(a, b)
        else:
            with pytest.raises(ValueError, match="must not share memory"):
                signature.bind(a, b)


def test_huge_interleaved_views_are_told_apart_without_a_long_search(module):
    rows = 1 << 30
    halves, every_other_row = ((1, 7), (16, rows)), ((1, 7), (32, rows))
    assert not module._has_offset(halves + every_other_row, 16 * rows + 15, 16 * rows + 15)
    assert not module._has_offset(((4, rows), (6, rows)), rows + 1, rows + 1)
