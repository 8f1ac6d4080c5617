"""`tilec.from_torch` and `tilec.load`."""

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from support.torch_door import backend, needs_cpu, torch

F = torch.nn.functional


def norm(x, weight):
    return F.gelu(F.layer_norm(x, x.shape[-1:], weight))


def arrays(*tensors):
    return [each.detach().cpu().numpy() for each in tensors]


@pytest.mark.parametrize("target", [None, "pto", "ascendc"])
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_function_becomes_a_kernel(target, dynamic):
    module = tilec.from_torch(norm, torch.empty(8, 8), torch.empty(8), dynamic=dynamic)
    args = (torch.randn(5, 24), torch.randn(24)) if dynamic else (torch.randn(8, 8), torch.randn(8))
    (got,) = tilec.run(module, arrays(*args), target=target).returned
    np.testing.assert_allclose(got, *arrays(norm(*args)), rtol=1e-4, atol=1e-5)


def test_parameters_and_numbers_become_constants():
    layer, x = torch.nn.Linear(4, 3), torch.randn(2, 5, 4)
    module = tilec.from_torch(lambda x, scale: (layer(x) * scale, x.sum()), x, 2.5)
    got = tilec.run(str(module), arrays(x)).returned
    for ours, theirs in zip(got, arrays(layer(x) * 2.5, x.sum()), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)


def test_an_argument_that_is_changed_becomes_a_buffer():
    def step(weight, grad):
        weight[1:].sub_(grad[1:], alpha=0.5)

    weight, grad = torch.randn(6), torch.randn(6)
    got, _ = tilec.run(tilec.from_torch(step, weight, grad), arrays(weight, grad))
    step(weight, grad)
    np.testing.assert_allclose(got, *arrays(weight))


def sorts(x):
    y = x + 1
    return y.sort().values


def branches_on_data(x):
    y = x + 1
    return y if x.sum() > 0 else x


def branches_on_size(x):
    y = x + 1
    return y if x.shape[0] > 4 else x


def doubles(x):
    y = x + 1
    return (y.double() * 2).float()


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (sorts, "no array op"),
        (branches_on_data, "torch.where"),
        (branches_on_size, "a size"),
        (doubles, "f64"),
    ],
)
def test_an_error_is_at_the_python_line(function, cause):
    with pytest.raises(tilec.CompileError, match=cause) as error:
        tilec.compile(tilec.from_torch(function, torch.ones(8), dynamic=True), "pto")
    assert str(error.value).startswith(
        f"{__file__}:{function.__code__.co_firstlineno + 2}:5: error:"
    )
    assert "    return " in str(error.value)


@pytest.mark.parametrize("chosen", ["eager", "aot_eager", backend])
def test_loaded_kernels_are_operators_of_a_full_graph(chosen):
    written = tilec.load(EXAMPLES / "row_norm.mlir")
    returned = tilec.load(tilec.from_torch(norm, torch.empty(3, 4), torch.empty(4), dynamic=True))

    def function(x, weight):
        lengths = x.new_empty(x.shape[0])
        written.row_norm(returned.norm(x + 1, weight), lengths)
        return lengths * 2

    x, weight = torch.randn(256, 5).t(), torch.randn(256)
    expected = norm(x + 1, weight).norm(dim=1) * 2
    torch.testing.assert_close(function(x, weight), expected)
    run = torch.compile(function, backend=chosen, fullgraph=True, dynamic=True)
    torch.testing.assert_close(run(x, weight), expected)
    assert tilec.fallbacks() == []


def test_a_loaded_kernel_passes_torchs_checks_of_an_operator():
    kernel = tilec.load(EXAMPLES / "row_norm.mlir").row_norm
    x, y = torch.randn(3, 256), torch.zeros(3)
    checks = torch.library.opcheck(kernel, (x, y), test_utils=["test_schema", "test_faketensor"])
    assert set(checks.values()) == {"SUCCESS"}
    kernel(x, y)
    assert (x._version, y._version > 0) == (0, True)


@needs_cpu
def test_a_loaded_kernel_refuses_a_wrong_tensor():
    with pytest.raises(tilec.CompileError, match="argument 0"):
        tilec.load(EXAMPLES / "row_norm.mlir").row_norm(torch.ones(3, 5), torch.ones(3))


def test_a_stablehlo_program_is_loaded():
    x = torch.randn(4, 6)
    torch.testing.assert_close(tilec.load(EXAMPLES / "jax" / "softmax.mlir").main(x), x.softmax(1))
