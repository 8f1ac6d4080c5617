import copy
import re

import pytest

import tilec
from support import ROOT
from support.torch_door import DEVICE, assert_as_eager, backend, compiled, needs_cpu, torch

nn, F = torch.nn, torch.nn.functional


def randn(*shape, dtype=torch.float32, grad=False):
    return torch.randn(shape, dtype=dtype, requires_grad=grad)


@needs_cpu
def test_the_manuals_python_runs_and_finds_the_back_end_by_name(monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs" / "torch.md").read_text())
    exec("\n".join(blocks), {})
    assert torch._dynamo.lookup_backend("tilec") is backend


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.norm = nn.Embedding(29, 16), nn.RMSNorm(16)
        self.layer = nn.TransformerEncoderLayer(16, 2, 24, 0.0, "gelu", batch_first=True)

    def forward(self, tokens):
        logits = self.norm(self.layer(self.tokens(tokens))) @ self.tokens.weight.T
        labels = F.pad(tokens, (0, 1), value=-100)[:, 1:]
        return F.cross_entropy(logits.flatten(0, 1), labels.flatten())


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.head = nn.Conv2d(3, 8, 3, padding=1), nn.Linear(32, 5)
        self.block = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8))

    def forward(self, images):
        features = (x := self.stem(images)) + self.block(x)
        pooled = features.relu().view(-1, 32, 9).mean(-1)
        return self.head(pooled).square().mean(), features


def train(model, run, batch):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(2):
        optimizer.zero_grad()
        results = run(batch)
        (results[0] if isinstance(results, tuple) else results).backward()
        optimizer.step()
    return results, model.state_dict(), [each.grad for each in model.parameters()]


def assert_trains_as_eager(model, batch):
    twin = copy.deepcopy(model)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        got, expected = (
            train(model, compiled(model, fallback=False), batch),
            train(twin, twin, batch),
        )
    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-5)
    return got[0], expected[0]


def test_a_language_model_trains_as_in_eager():
    assert_trains_as_eager(Decoder(), torch.randint(29, (3, 7)))


def test_a_convolutional_model_trains_as_in_eager_with_channels_last_inside(monkeypatch):
    from tilec.frontends.torch import library

    monkeypatch.setattr(library, "TUNED_DEVICE", DEVICE)
    got, expected = assert_trains_as_eager(Residual(), randn(4, 3, 6, 6))
    assert got[1].stride() == expected[1].stride()


def test_a_padded_product_gives_eagers_values_and_strides(monkeypatch):
    from tilec.frontends.torch import library

    monkeypatch.setattr(library, "TUNED_DEVICE", DEVICE)
    monkeypatch.setattr(library, "_WORTH_PADDING", 1)
    args = [
        randn(*shape, dtype=torch.bfloat16, grad=True) for shape in ((2, 3, 10), (13, 10), (13,))
    ]
    assert_as_eager(F.linear, *args, rtol=0.02, atol=0.02)


def test_one_dynamic_graph_serves_every_size():
    def function(x, w):
        rows = F.layer_norm(x, x.shape[-1:], w).flatten(0, 1)
        return torch.cat([rows[1:], rows[:1]]).softmax(-1) / x.shape[0]

    run = compiled(function, dynamic=True, fallback=False)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for a, b, c in (3, 4, 5), (6, 2, 9):
            assert_as_eager(function, randn(a, b, c, grad=True), randn(c, grad=True), run=run)


def swap(a, b):
    old = a.clone()
    a.copy_(b * 2)
    b.copy_(old + 1)
    return a + b


def update_through_views(a, b):
    a[1:].add_(a[:-1].clone())
    b.t()[0].mul_(3)
    return a.sum(0)


def read_before_update(a, b):
    early = a * 2
    product = b @ b
    a.add_(1)
    return early + product


def transpose_in_place(a, b):
    return a.copy_(a.t() + b)


@pytest.mark.parametrize(
    "function", [swap, update_through_views, read_before_update, transpose_in_place]
)
def test_mutation_is_eagers(function):
    assert_as_eager(function, randn(4, 4), randn(4, 4))


def test_aliasing_is_eagers():
    def function(x):
        y = x.exp()
        return x.t(), x.clone(), y, y[1], y.clone()

    def sharing(tensors):
        starts = [each.untyped_storage().data_ptr() for each in tensors]
        return [starts.index(each) for each in starts]

    x = randn(3, 4)
    assert sharing([x, *compiled(function)(x)]) == sharing([x, *function(x)])
    assert x._version == 0
    compiled(lambda x: x.add_(1))(x)
    assert x._version > 0


def test_strides_are_eagers():
    def function(x, y):
        return (
            x + 1,
            y * x,
            x.softmax(1),
            x[:, ::2].clone(),
            x.sum(0),
            F.layer_norm(x, x.shape[-1:]),
        )

    x = randn(2, 6, 4, 3).contiguous(memory_format=torch.channels_last)
    assert_as_eager(function, x, randn(3, 4).t())


def test_type_promotion_is_eagers():
    def function(half, whole, byte, flag, single):
        sums = (
            half + whole,
            whole / 3,
            byte - 7,
            byte * whole,
            flag + flag,
            half * single,
            flag.sum(),
        )
        return *sums, half > 0.3, whole == 2.5, (half * 99).to(torch.uint8), whole // -2, whole % -3

    half, whole = (
        randn(9, dtype=torch.bfloat16).abs(),
        torch.randint(-9, 9, (9,), dtype=torch.int32),
    )
    half[0] = 0.3
    byte = torch.randint(256, (9,), dtype=torch.uint8)
    assert_as_eager(function, half, whole, byte, whole > 0, randn(dtype=torch.float64))


def test_the_gradient_of_cross_entropy_with_weights_and_ignored_labels():
    def loss(logits, labels, weights):
        return F.cross_entropy(logits, labels, weights, ignore_index=1)

    assert_as_eager(loss, randn(6, 7, grad=True), torch.tensor([0, 1, 6, 3, 1, 3]), randn(7).abs())


def test_the_gradient_of_cross_entropy_in_16_bits():
    logits, labels = (
        randn(6, 7, dtype=torch.float16, grad=True),
        torch.tensor([0, -100, 6, 3, 1, 3]),
    )
    assert_as_eager(F.cross_entropy, logits, labels, rtol=0.01, atol=1e-3)


@needs_cpu
def test_special_functions_reach_f64():
    def function(x):
        special = torch.special
        gammas = x.lgamma(), x.digamma(), special.zeta(x.abs() + 1.5, x.abs())
        bessels = x.i0(), special.i1e(x * 9), special.modified_bessel_k1(x.abs())
        return *gammas, *bessels, special.erfcx(x), special.ndtri(x.sigmoid()), (x / 30).erfinv()

    assert_as_eager(function, randn(50, dtype=torch.float64) * 4, rtol=1e-10, atol=1e-12)


def sorts(x):
    return (x * 2).sort().values + 1


def test_an_op_that_tilec_lacks_runs_in_eager_and_is_listed():
    assert_as_eager(sorts, randn(3, 5), eager_ops=["aten.sort.default"])
    (listed,) = tilec.fallbacks()
    assert listed.location == f"{__file__}:{sorts.__code__.co_firstlineno + 1}:5"


def test_without_fallbacks_it_is_an_error():
    with pytest.raises(RuntimeError, match=re.escape("error: 'aten.sort.default' has no array op")):
        compiled(sorts, fallback=False)(randn(3, 5))


def test_a_region_that_the_compiler_refuses_runs_in_eager(monkeypatch):
    from tilec.frontends.torch import graphs, kernels

    def refuse(module, *_, **__):
        raise tilec.CompileError(module.loc, "no")

    monkeypatch.setattr(graphs, "_KERNELS", {})
    monkeypatch.setattr(kernels, "compile", refuse)
    assert_as_eager(
        lambda x: x.t().tan().sum(1),
        randn(3, 5),
        eager_ops=["aten.tan.default", "aten.sum.dim_IntList"],
    )


def test_complex_numbers_and_sizes_that_depend_on_data_run_in_eager():
    def function(x):
        return torch.view_as_real(torch.complex(x, x * 2) * 3).sum(), (x[x > 0] + 1).sum()

    x = randn(8)
    torch.testing.assert_close(compiled(function)(x), function(x))
    assert "aten.mul.Tensor" in {each.op for each in tilec.fallbacks()}


@pytest.mark.parametrize("options", [{"fallbacks": False}, {"fallback": "no"}])
def test_a_bad_option_is_named(options):
    with pytest.raises(RuntimeError, match="'fallback'"):
        compiled(sorts, **options)(randn(3, 5))


@needs_cpu
@pytest.mark.parametrize(
    "function",
    [
        lambda i, x: F.embedding(i, x),
        lambda i, x: x[i, i - 9],
        lambda i, x: x.scatter(1, i[:, None], 1.0),
    ],
)
def test_an_index_out_of_range_is_an_error(function):
    with pytest.raises(RuntimeError, match="out of range"):
        compiled(function)(torch.tensor([0, 4, 1]), randn(3, 4))


def test_dropout_follows_the_seed_and_its_gradient_follows_the_mask():
    run, x = (
        compiled(lambda x: F.dropout(x, 0.25), fallback=False),
        torch.ones(100, 100, requires_grad=True),
    )
    first, second = run(x), run(x)
    torch.manual_seed(0)
    assert torch.equal(run(x), first) and not torch.equal(first, second)
    assert abs(float((first == 0).float().mean()) - 0.25) < 0.02
    torch.testing.assert_close(torch.autograd.grad(first.sum(), x)[0], first)


def test_dropout_can_be_left_to_eager():
    x = randn(50)
    torch.manual_seed(1)
    got = compiled(lambda x: F.dropout(x, 0.25) + 1, eager_random=True)(x)
    torch.manual_seed(1)
    torch.testing.assert_close(got, F.dropout(x, 0.25) + 1)


def test_the_cache_is_used_and_damage_is_repaired(monkeypatch, tmp_path):
    from tilec.frontends.torch import cache

    monkeypatch.setenv("TILEC_CACHE_DIR", str(tmp_path))
    assert cache.cached("a", lambda: "first") == cache.cached("a", lambda: "other") == "first"
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for damaged in b"", whole[:-1], whole.replace(b"first", b"worst"), b"\xff" * 99:
        path.write_bytes(damaged)
        assert cache.cached("a", lambda: "first") == "first"
        assert path.read_bytes() == whole
    monkeypatch.setenv("TILEC_CACHE_DIR", str(path))
    with pytest.warns(UserWarning, match=re.escape(f"cannot cache kernels in {path}")):
        assert cache.cached("a", lambda: "again") == "again"


def _assigned(positions):
    mask = positions[:, None] >= positions
    mask[0] = True
    return mask


def _filled_through_a_view(positions):
    mask = positions[:, None] >= positions
    mask[0].fill_(True)
    return mask


@pytest.mark.parametrize(
    ("mask_of", "kept", "is_causal"),
    [
        (lambda n: (n[:, None] >= 0).expand(2, 1, 4, 4), False, False),
        (lambda n: n[:, None] >= n, False, True),
        (lambda n: n[:, None] <= n, True, False),
        (lambda n: (n[:, None] >= n) * 1.0, True, False),
        (lambda n: (n[:, None] * 1.0).expand(4, 4), True, False),
        (_assigned, True, False),
        (_filled_through_a_view, True, False),
    ],
)
def test_attention_gets_no_mask_that_it_can_do_without(monkeypatch, mask_of, kept, is_causal):
    from tilec.frontends.torch import attention, library

    def function(q):
        return F.scaled_dot_product_attention(q, q, q, mask_of(torch.arange(4, device=q.device)))

    def spy(module, _):
        attention.simplify_masks(module)
        (call,) = (each for each in module.graph.nodes if "dot_product" in str(each.target))
        assert (call.kwargs["attn_mask"] is not None) == kept
        assert call.kwargs.get("is_causal", False) == is_causal
        return module.forward

    monkeypatch.setattr(library, "TUNED_DEVICE", DEVICE)
    run = torch.compile(function, backend=spy, fullgraph=True)
    assert_as_eager(function, randn(2, 3, 4, 8, grad=True), run=run)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_attention_without_its_mask_keeps_eagers_strides(monkeypatch, dtype):
    from tilec.frontends.torch import library

    def function(q):
        n = torch.arange(8, device=q.device)
        plain = F.scaled_dot_product_attention(q, q, q, (n[:, None] >= 0).expand(8, 8))
        return plain, F.scaled_dot_product_attention(q, q, q, n[:, None] >= n)

    monkeypatch.setattr(library, "TUNED_DEVICE", DEVICE)
    for q in randn(2, 3, 8, 16, dtype=dtype), randn(2, 8, 3, 16, dtype=dtype).transpose(1, 2):
        assert_as_eager(function, q, rtol=2e-2, atol=2e-2)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_attention_with_a_constant_mask_can_be_mapped(monkeypatch):
    from tilec.frontends.torch import library

    def function(q):
        n = torch.arange(8, device=q.device)
        return F.scaled_dot_product_attention(q, q, q, n[:, None] >= n)

    monkeypatch.setattr(library, "TUNED_DEVICE", DEVICE)
    assert_as_eager(torch.vmap(function), randn(2, 2, 3, 8, 16), rtol=1e-3, atol=1e-3)


def test_an_optimisers_step_on_lists_of_tensors_is_compiled():
    def steps(wrap):
        torch.manual_seed(0)
        weights = [randn(3, 4, grad=True), randn(5, grad=True)]
        step = wrap(torch.optim.AdamW(weights, lr=0.1, foreach=True).step)
        for _ in range(2):
            for each in weights:
                each.grad = torch.randn_like(each)
            step()
        return weights

    got = steps(lambda step: torch.compile(step, backend=backend, options={"fallback": False}))
    torch.testing.assert_close(got, steps(lambda step: step), rtol=1e-4, atol=1e-5)


def test_global_pooling_with_channels_last_needs_no_fallback():
    x = randn(2, 4, 3, 3).contiguous(memory_format=torch.channels_last).requires_grad_()
    assert_as_eager(lambda x: F.adaptive_avg_pool2d(x * 2, 1).sin(), x)


def test_a_checkpoint_under_autocast_has_the_gradient_of_its_own_dropout():
    def block(x):
        return F.dropout(x @ torch.eye(16, device=x.device), 0.5).square()

    def function(x):
        with torch.autocast(DEVICE, torch.bfloat16):
            return torch.utils.checkpoint.checkpoint(block, x, use_reentrant=False).float()

    x = torch.ones(16, 16, requires_grad=True)
    (y := compiled(function)(x)).sum().backward()
    assert set(y.flatten().tolist()) == {0, 4}
    torch.testing.assert_close(x.grad, 2 * y)
