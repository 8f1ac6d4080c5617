"""CUDA graphs: those that torch records for `mode="reduce-overhead"`, and a user's own."""

import copy

import pytest

import tilec
from support import EXAMPLES
from support.torch_door import backend, compiled, torch
from support.triton_modules import needs_gpu

nn = torch.nn


def network():
    layers = (
        nn.Linear(24, 300),
        nn.BatchNorm1d(300),
        nn.GELU(),
        nn.LayerNorm(300),
        nn.Linear(300, 8),
    )
    return nn.Sequential(*layers).cuda()


def assert_alike(model, reference):
    states = (each.state_dict() for each in (model, reference))
    torch.testing.assert_close(*states, rtol=1e-4, atol=1e-4)


def train(model, run, x):
    (loss := run(x).square().mean()).backward()
    with torch.no_grad():
        for each in model.parameters():
            each -= 0.1 * each.grad
            each.grad = None
    return loss.detach().clone()


@needs_gpu
@pytest.mark.parametrize("dynamic", [False, True])
def test_reduce_overhead_trains_as_eager_does(dynamic):
    from torch._inductor.cudagraph_trees import get_manager

    reference = copy.deepcopy(model := network())
    run = torch.compile(model, backend=backend, mode="reduce-overhead", dynamic=dynamic)
    for step in range(8):
        x = torch.randn(2000 + 8 * (step % 2) * dynamic, 24, device="cuda")
        torch.testing.assert_close(train(model, run, x), train(reference, reference, x))
    assert_alike(model, reference)
    assert get_manager(0).new_graph_id().id == (4 if dynamic else 2)


@needs_gpu
def test_reduce_overhead_draws_new_masks():
    run = torch.compile(nn.Dropout(0.5), backend=backend, mode="reduce-overhead")
    masks = [run(torch.ones(4096, device="cuda")).bool() for _ in range(5)]
    assert len({tuple(each.tolist()) for each in masks}) == 5
    assert all(1900 < each.sum() < 2200 for each in masks)


def captured(step):
    """A graph of the second call of `step`, and what that call returns."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        return graph, step()


@needs_gpu
def test_a_training_step_can_be_captured():
    reference = copy.deepcopy(model := network())
    run, x = compiled(model), torch.randn(2000, 24, device="cuda")
    graph, loss = captured(lambda: train(model, run, x))
    train(reference, reference, x)
    for _ in range(3):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(loss, train(reference, reference, x))
    assert_alike(model, reference)


@needs_gpu
def test_a_loaded_kernel_can_be_captured():
    kernels = tilec.load(EXAMPLES / "row_norm.mlir")
    x, result = torch.randn(3, 256, device="cuda"), torch.empty(3, device="cuda")
    graph, _ = captured(lambda: kernels.row_norm(x, result))
    x.normal_()
    graph.replay()
    torch.testing.assert_close(result, x.norm(dim=1))
