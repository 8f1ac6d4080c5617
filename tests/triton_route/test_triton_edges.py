"""Values and sizes at which a schedule could go wrong."""

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from support.triton_modules import VARIANTS, call, device, force, load, needs_gpu

MODES = ["row-vector", "scalar", *VARIANTS]


def printed(program, mode):
    module = load(program, schedule=mode if mode.islower() else "auto")
    assert mode.islower() or force(module, mode)
    return module


def agree(program, function, values, tolerance=1e-3):
    for got, wanted in zip(call(function, values), tilec.run(program, values), strict=True):
        np.testing.assert_allclose(got, wanted, tolerance, tolerance / 100)


def hostile_rows(dtype):
    x = np.random.default_rng(0).standard_normal((7, 35)).astype(dtype)
    x[0], x[1, :20], x[2, 17:], x[3, 34], x[4, 3] = -np.inf, -np.inf, -np.inf, np.nan, np.inf
    x[5] -= 60000
    return x


@pytest.mark.parametrize("mode", MODES)
def test_infinities_and_nan(mode):
    for name, dtype, shape in (("softmax", np.float16, (7, 35)), ("logsumexp", np.float32, 7)):
        program = EXAMPLES / f"{name}.mlir"
        function = getattr(printed(program, mode), name)
        agree(program, function, [hostile_rows(dtype), np.zeros(shape, dtype)])


EXTREMES = """
func.func @f(%x: memref<?x?xf32>, %y: memref<?xf32>, %z: memref<?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %max = array.max %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  %min = array.min %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  mem.store %max, %y : tensor<?xf32>, memref<?xf32>
  mem.store %min, %z : tensor<?xf32>, memref<?xf32>
  return
}"""


@pytest.mark.parametrize("mode", MODES)
def test_nan_reaches_max_and_min(mode):
    x, y = hostile_rows(np.float32), np.zeros(7, np.float32)
    _, top, bottom = call(printed(EXTREMES, mode).f, [x, y, y])
    np.testing.assert_array_equal([top, bottom], [x.max(1), x.min(1)])


@pytest.mark.parametrize("mode", ["LOOPED", "SPLIT"])
def test_the_online_variance_survives_a_large_mean(mode):
    program = EXAMPLES / "layernorm.mlir"
    x = (np.random.default_rng(0).standard_normal((2, 45)) + 3000).astype(np.float32)
    values = [x, np.ones(45, np.float32), np.zeros(45, np.float32), x, x[:, 0].copy(), 1e-5]
    y = call(printed(program, mode).layernorm, values)[3]
    np.testing.assert_allclose(y.std(1), 1, 1e-3)


@pytest.mark.parametrize("schedule", ["auto", "row-vector", "scalar"])
@pytest.mark.parametrize(("rows", "cols"), [(0, 5), (3, 0), (0, 0), (1, 1)])
def test_extents_of_0_and_1(schedule, rows, cols):
    x, row, col = (np.ones(shape, np.float32) for shape in ((rows, cols), rows, cols))
    for name, values in (
        ("layernorm", [x, col, col, x, row, 1e-5]),
        ("logsumexp", [x, row]),
        ("column_sum", [x, col]),
    ):
        program = EXAMPLES / f"{name}.mlir"
        agree(program, getattr(load(program, schedule=schedule), name), values)


def reduction(kind, shape, axis, element="f32"):
    def spell(extents):
        return f"<{''.join(f'{each}x' for each in extents)}{element}>"

    full, reduced = spell(shape), spell([n for k, n in enumerate(shape) if k != axis % len(shape)])
    return f"""
    func.func @f(%x: memref{full}, %y: memref{reduced}) {{
      %v = mem.load %x : memref{full} -> tensor{full}
      %r = array.{kind} %v {{axis = {axis}}} : tensor{full} -> tensor{reduced}
      mem.store %r, %y : tensor{reduced}, memref{reduced}
      return
    }}"""


@pytest.mark.parametrize("schedule", ["auto", "row-vector"])
@pytest.mark.parametrize(("rank", "axis"), [(1, 0), (3, 0), (3, 1), (3, -1), (5, 2)])
def test_any_rank_and_axis(rank, axis, schedule):
    x = np.random.default_rng(0).standard_normal((3, 2, 5, 1, 2)[:rank]).astype(np.float32)
    function = load(reduction("sum", "?" * rank, axis), schedule=schedule).f
    for layout in ("dense", "transposed", "padded"):
        got = call(function, [x, np.asarray(x.sum(axis) * 0)], layout)[1]
        np.testing.assert_allclose(got, x.sum(axis), 1e-5, 1e-6)


def test_f16_sums_accumulate_in_f32():
    x = np.repeat(np.array([[32, -32]], np.float16), 4096, 1)
    assert call(load(reduction("sum", "??", 1, "f16")).f, [x, np.ones(1, np.float16)])[1] == 0


@pytest.mark.parametrize("schedule", ["auto", "row-vector"])
@pytest.mark.parametrize("axis", [0, 1])
def test_offsets_past_32_bits(schedule, axis):
    where = device()
    import torch

    # Only the pages that hold the three rows are ever touched.
    x = torch.empty(2**31 + 64, dtype=torch.int8, device=where).as_strided((3, 3), (2**30 + 1, 1))
    x.copy_(torch.arange(9).view(3, 3))
    y = x.new_zeros(3)
    load(reduction("sum", "??", axis, "i8"), schedule=schedule).f(x, y)
    assert y.tolist() == x.sum(axis).tolist()


@needs_gpu
@pytest.mark.parametrize(
    "shape", [(40000, 65536), (1, 2**31 + 12345), (2**28 + 3, 9), (2**19 + 1, 4097)]
)
@pytest.mark.parametrize("axis", [0, 1])
def test_more_than_2_to_the_31_elements(shape, axis):
    import torch

    x = torch.randint(-100, 100, shape, dtype=torch.int8, device="cuda")
    x[-1, -1] = 127
    y = x.new_empty(shape[1 - axis])
    load(reduction("max", "??", axis, "i8")).f(x, y)
    assert torch.equal(y, x.amax(axis))


@needs_gpu
@pytest.mark.parametrize("schedule", ["auto", "row-vector"])
def test_a_softmax_of_more_than_2_to_the_31_elements(schedule):
    import torch

    x = torch.randn(2**19 + 9, 4097, dtype=torch.float16, device="cuda")
    y = torch.zeros_like(x)
    load(EXAMPLES / "softmax.mlir", schedule=schedule, max_num_configs=1).softmax(x, y)
    for rows in (slice(0, 64), slice(-300, None)):
        torch.testing.assert_close(y[rows], x[rows].float().softmax(1).half())


RUNNING_MEAN = """
func.func @f(%x: memref<?x?xf32>, %total: memref<?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %old = mem.load %total : memref<?xf32> -> tensor<?xf32>
  %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  %new = arith.addf %old, %sum : tensor<?xf32>
  mem.store %new, %total : tensor<?xf32>, memref<?xf32>
  %news = array.broadcast %new, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %out = arith.subf %v, %news : tensor<?x?xf32>
  mem.store %out, %x : tensor<?x?xf32>, memref<?x?xf32>
  return
}"""


@pytest.mark.parametrize("mode", [each for each in MODES if each != "SPLIT"])
def test_updates_in_place(mode):
    values = [np.arange(74, dtype=np.float32).reshape(2, 37), np.array([5, -9], np.float32)]
    agree(RUNNING_MEAN, printed(RUNNING_MEAN, mode).f, values)


def test_a_long_chain_is_cut_into_launches():
    lines = ["%v0 = mem.load %x : memref<?x?xf32> -> T"]
    for n in range(20):
        lines += [
            f"%m{n} = array.max %v{n} {{axis = {n // 12}}} : T -> tensor<?xf32>",
            f"%b{n} = array.broadcast %m{n}, %v0 {{axes = [{n // 12}]}} : tensor<?xf32>, T -> T",
            f"%v{n + 1} = arith.subf %b{n}, %v{n} : T",
        ]
    body = "\n".join([*lines, "mem.store %v20, %x : T, memref<?x?xf32>"])
    program = (
        f"func.func @f(%x: memref<?x?xf32>) {{ {body.replace(' T', ' tensor<?x?xf32>')} return }}"
    )
    agree(program, load(program).f, [np.random.default_rng(0).random((3, 5), np.float32)])


MIXED_WIDTHS = """
func.func @f(%x: memref<?x?xf32>, %n: memref<?x?xi64>, %y: memref<?xf32>, %z: memref<?xi64>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %k = mem.load %n : memref<?x?xi64> -> tensor<?x?xi64>
  %wide = arith.sitofp %k : tensor<?x?xi64> to tensor<?x?xf32>
  %both = arith.addf %v, %wide : tensor<?x?xf32>
  %max = array.max %both {axis = 0} : tensor<?x?xf32> -> tensor<?xf32>
  %sum = array.sum %k {axis = 0} : tensor<?x?xi64> -> tensor<?xi64>
  mem.store %max, %y : tensor<?xf32>, memref<?xf32>
  mem.store %sum, %z : tensor<?xi64>, memref<?xi64>
  return
}"""


def test_partial_results_of_two_widths_share_a_buffer():
    rng = np.random.default_rng(0)
    x, n = rng.random((1100, 32), np.float32), rng.integers(-9, 9, (1100, 32))
    agree(MIXED_WIDTHS, load(MIXED_WIDTHS).f, [x, n, x[0], n[0]])
