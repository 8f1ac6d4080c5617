"""Tiles and plans that keep a GPU busy, and that let many shapes share few compiled kernels."""

import math

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from support.triton_modules import HAS_GPU, call, device, launches, load, load_cast, needs_gpu
from tilec.targets.triton import running

COLUMN_SUMS = """
func.func @f(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %y: memref<?x?xf32>, %sums: memref<?xf32>) {
  %u = mem.load %a : memref<?x?xf32> -> tensor<?x?xf32>
  %v = mem.load %b : memref<?x?xf32> -> tensor<?x?xf32>
  %p = arith.mulf %u, %v : tensor<?x?xf32>
  %sum = array.sum %p {axis = 0} : tensor<?x?xf32> -> tensor<?xf32>
  %all = array.broadcast %sum, %p {axes = [0]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %centred = arith.subf %p, %all : tensor<?x?xf32>
  mem.store WRITTEN, %y : tensor<?x?xf32>, memref<?x?xf32>
  mem.store %sum, %sums : tensor<?xf32>, memref<?xf32>
  return
}"""

UNARY = """
func.func @f(%x: memref<?x?xf32>, %y: memref<?x?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  BODY
  mem.store %r, %y : tensor<?x?xf32>, memref<?x?xf32>
  return
}"""

NORMALISED = UNARY.replace(
    "BODY",
    """%sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  %all = array.broadcast %sum, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %r = arith.divf %v, %all : tensor<?x?xf32>""",
)


def plan(module, sizes, *strides):
    """The steps for operands without data, which are contiguous unless they have `strides`."""
    import torch

    (launch,) = launches(module)
    shapes = [[sizes[axis] for axis in each.axes] for each in launch.operands]
    types = {each.name: each.dtype for each in module._f_signature.buffers}
    tensors = [
        torch.empty(shape, dtype=types[each.name], device="meta")
        for shape, each in zip(shapes, launch.operands, strict=True)
    ]
    tensors[: len(strides)] = (
        torch.empty_strided(shape, each, device="meta")
        for shape, each in zip(shapes, strides, strict=False)
    )
    return module._plan(launch, sizes, tensors)


def check_column_sums(written, shape):
    a, b = np.random.default_rng(0).integers(-3, 4, (2, *shape)).astype(np.float32)
    module = load(COLUMN_SUMS.replace("WRITTEN", written))
    *_, y, sums = call(module.f, [a, b, a, a[0]])
    np.testing.assert_array_equal(sums, (a * b).sum(0))
    np.testing.assert_array_equal(y, a * b - (written == "%centred") * sums)


@pytest.mark.parametrize("written", ["%p", "%centred"])
def test_column_sums_in_one_wave(written):
    check_column_sums(written, (1100, 40))


def test_a_variance_over_chunks_that_end_inside_a_block():
    rows, cols = 40, 1100
    x = np.random.default_rng(0).normal(50, 2, (rows, cols)).astype(np.float32)
    module, ones = load(EXAMPLES / "layernorm.mlir"), np.ones(cols, np.float32)
    module._PROCESSORS = 4  # Each program then takes 288 columns, in blocks of 128.
    y = call(module.layernorm, [x, ones, ones, x, x[:, 0], 0.0], "transposed")[3]
    centred = x - x.mean(1, float, keepdims=True)
    np.testing.assert_allclose(y, centred / centred.std(1, keepdims=True) + 1, atol=1e-4)


@needs_gpu
@pytest.mark.parametrize("written", ["%p", "%centred"])
@pytest.mark.parametrize("shape", [(50177, 64), (20000, 96), (12544, 1024), (3136, 3072)])
def test_column_sums_at_size(written, shape):
    check_column_sums(written, shape)


@pytest.mark.parametrize("written", ["%p", "%centred"])
def test_few_long_columns_fill_the_gpu_in_two_runs(written):
    module = load(COLUMN_SUMS.replace("WRITTEN", written))
    for width in (64, 96, 256, 384, 1024, 1536, 2048, 3072):
        sweep, last = plan(module, (200704, width))
        assert 0.7 < sweep.programs * sweep.warps / (132 * 16) <= 1
        assert last.values["PARTS"] >= last.values["n_parts"]


def test_the_layers_of_a_network_share_two_kernels():
    module = load(COLUMN_SUMS.replace("WRITTEN", "%centred"))
    shapes = (802816, 64), (200704, 256), (12544, 1024), (3136, 512), (3136, 2048)
    steps = [step for shape in shapes for step in plan(module, shape)]
    assert len({(s.warps, *(v for n, v in s.values.items() if n.isupper())) for s in steps}) == 2


def test_rows_that_end_misaligned_are_not_taken_in_vectors():
    module = load(UNARY.replace("BODY", "%r = arith.negf %v : tensor<?x?xf32>"))
    assert plan(module, (64, 50257), (50257, 1), (50264, 1))[0].narrow == {1: 4}
    assert plan(module, (64, 50256), (50256, 1), (50264, 1))[0].narrow == {}


@pytest.mark.parametrize(
    ("source", "cast", "result", "wanted"),
    [("i8", "sitofp", "f16", {0: 8}), ("f16", "fptosi", "i8", {})],
)
def test_bytes_take_the_layout_of_a_wider_store(source, cast, result, wanted):
    module = load_cast(cast, source, result)
    assert plan(module, (1 << 20,))[0].narrow == wanted


def test_the_positions_of_a_channels_last_tensor_are_one_loop():
    text = UNARY.replace("?x?", "?x?x?x?").replace(
        "BODY", "%r = arith.negf %v : tensor<?x?x?x?xf32>"
    )
    strides = 14 * 14 * 104, 1, 14 * 104, 104
    (step,) = plan(load(text), (8, 96, 14, 14), strides, strides)
    assert (step.values["n_rows"], step.values["n_cols"]) == (96, 8 * 14 * 14)


def check_rope(module, shape, heads_last):
    """With `heads_last`, the heads of one position are neighbours in memory."""
    import torch

    batch, heads, positions, _ = shape
    generator = torch.Generator().manual_seed(0)
    x, cos, sin = (
        torch.randint(-8, 9, each, generator=generator).float().to(device())
        for each in (shape, shape[2:], shape[2:])
    )
    x = x.half().transpose(1, 2).contiguous().transpose(1, 2) if heads_last else x.half()
    with running.quietly():
        module.rope(x, cos, sin, y := torch.full_like(x, torch.nan))
    low, high = x.chunk(2, -1)
    assert torch.equal(y.float(), x * cos + torch.cat([-high, low], -1) * sin)
    ((step, _),) = [*module._rope_signature._calls.values()][-1]._plans.popitem()[1]
    assert step.values["WRAP"] == (heads if heads_last else batch * heads)
    assert step.programs == math.ceil(batch * heads * positions / step.values["ROWS"])


@pytest.mark.parametrize("heads_last", [False, True])
@pytest.mark.parametrize("positions", [7, 32])
def test_a_tile_is_filled_from_several_short_loops(heads_last, positions):
    module = load(EXAMPLES / "rope.mlir")
    module._LARGE = 0
    check_rope(module, (5, 3, positions, 16), heads_last)


@needs_gpu
@pytest.mark.parametrize("heads_last", [False, True])
@pytest.mark.parametrize("positions", [1309, 1312])
def test_short_loops_at_size(heads_last, positions):
    check_rope(load(EXAMPLES / "rope.mlir"), (5, 12, positions, 64), heads_last)


def test_only_dense_long_rows_are_prefetched():
    module = load(NORMALISED)
    assert plan(module, (4096, 7168))[0].values["AHEAD"] == 264
    assert plan(module, (4096, 1024))[0].values["AHEAD"] == 0
    assert plan(module, (4096, 7168), (2 * 7168, 1))[0].values["AHEAD"] == 0
    assert plan(module, (4096, 7168), (1, 0))[0].values["AHEAD"] == 0


@pytest.mark.skipif(HAS_GPU, reason="it watches the interpreter")
def test_a_prefetch_covers_whole_tiles_inside_the_buffer():
    import torch

    module, asked = load(NORMALISED), []
    x = torch.ones(11, 36)[:, :32]

    def record(start, count):
        count = getattr(count, "handle", None) and count.handle.data.item()
        asked.extend([((start.handle.data.item() - x.data_ptr()) // 4, count)] if count else [])

    module._prefetch = record
    module._supported = lambda step: step._replace(values=step.values | {"OVERLAP": 0})
    (launch,) = launches(module)
    rule = module._Rule(lambda p: True, lambda p: module._Tiling(2, 32, 1, ahead=4))
    launch.kernels = [(rule, module._f_resident)]
    with running.quietly():
        module.f(x, y := torch.empty(11, 32))
    assert asked == [(36 * row, 36 + 32) for row in (4, 6, 8)] and (y == 1 / 32).all()


@needs_gpu
@pytest.mark.parametrize("shape", [(700, 4099), (533, 7168), (300, 12288)])
def test_prefetched_rows_at_size(shape):
    x = np.random.default_rng(0).uniform(1, 2, shape).astype(np.float32)
    module = load(NORMALISED)
    assert 0 < plan(module, shape)[0].values["AHEAD"] < len(x)
    np.testing.assert_allclose(call(module.f, [x, x])[1], x / x.sum(1, keepdims=True), rtol=1e-5)


def test_the_fast_erf_keeps_its_bounds():
    text = UNARY.replace("BODY", "%r = math.erf %v fastmath<afn> : tensor<?x?xf32>")
    program = tilec.optimize(text, "nests-to-blocks")  # No later pass takes the flag away.
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 2000), np.linspace(0, 5, 4000), [np.inf]])
    x = np.array([[*sizes, np.nan], [*-sizes, np.nan]], np.float32)
    got, wanted = call(load(program).f, [x, x])[1], np.vectorize(math.erf)(x.astype(float))
    np.testing.assert_allclose(got, wanted, rtol=3e-5)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=3e-7)
    assert np.signbit(got[1, :-1]).all() and not np.signbit(got[0, :-1]).any()


def test_a_round_trip_through_bf16_rounds_ties_to_even():
    body = """%half = arith.truncf %v : tensor<?x?xf32> to tensor<?x?xbf16>
      %r = arith.extf %half : tensor<?x?xbf16> to tensor<?x?xf32>"""
    text = UNARY.replace("BODY", body)
    x = np.array([[1 + 2**-8, 1 + 3 * 2**-8, -0.0, 2e-38, 3.4e38, -np.inf, np.nan]], np.float32)
    np.testing.assert_array_equal(call(load(text).f, [x, x])[1], tilec.run(text, [x, x.copy()])[1])
