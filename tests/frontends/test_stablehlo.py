"""The lit cases of `stablehlo-to-array` give the values that StableHLO and XLA define."""

import numpy as np
import pytest

import tilec
from support import EXAMPLES, ROOT
from support.commands import command

FOLDER = ROOT / "lit_tests" / "stablehlo_to_array"
LOWEST, HIGHEST = -(2**31), 2**31 - 1
random = np.random.default_rng(0)


def real(*shape):
    return random.standard_normal(shape).astype(np.float32)


def whole(*numbers):
    return np.array(numbers, np.int32)


def changed(array, at, value):
    copy = array.copy()
    copy[at] = value
    return copy


x, y, m, u, cube = real(8), real(8), real(4, 6), real(3, 6), real(2, 16, 32)
a, b = whole(7, -7, 7, LOWEST, 5, -5, 1, 0), whole(2, 2, 0, -1, 32, 40, 31, -2)
odd = np.float32([np.nan, np.inf, -np.inf, 3e9, -200.7, 126.9, -0.0, 1e-7])
tied = changed(changed(m, (0, [2, 4]), 9), (1, [3, 5]), np.nan)
bits, rows = whole(*range(1, 13)).reshape(4, 3), whole(2, 4, 2)[:, None]
top = m.round() + 0.0  # It has ties, and no -0, which would rank below 0.
spread = changed(np.full((4, 12), 9, np.float32), np.s_[:3, 1::2], m[1:])

#: For each function of each file: its arguments and its results.
CASES = {
    "elementwise": {
        "floats": ([x, y], [x * x / (1 + np.exp(-y)) + np.arange(1, 9)]),
        "compare_select_clamp": ([x, y], [np.where(x < y, x.clip(-0.5, 0.5), y)]),
        "total_order": ([odd, np.zeros(8, "f")], [[0, 0, 1, 0, 1, 0, 1, 0]]),
        "division_is_guarded": (
            [a, b],
            [[3, -3, -1, LOWEST, 0, 0, 0, 0], [1, -1, 7, 0, 5, -5, 1, 0]],
        ),
        "a_constant_divisor_needs_no_guard": ([a], [np.trunc(a / 3)]),
        "shifts_are_guarded": (
            [a, b],
            [[28, -28, 7, 0, 0, 0, LOWEST, 0], [1, -2, 7, -1, 0, -1, 0, 0]],
        ),
        "conversions_saturate": (
            [odd],
            [[0, 127, -128, 127, -128, 126, 0, 0], [0, HIGHEST, LOWEST, HIGHEST, -200, 126, 0, 0]],
        ),
        "bitcast_to_parts": ([a], [a.view(np.int16).reshape(8, 2)]),
        "reduce_precision": ([odd], [[np.nan, np.inf, -np.inf, np.inf, -200.75, 126.875, 0, 0]]),
    },
    "moves": {
        "a_kept_axis_costs_one_broadcast": ([x[:4]], [np.tile(x[:4, None], 6)]),
        "leading_axes_and_iota": ([x[:6]], [x[:6] + np.arange(4)[:, None]]),
        "reshape_transpose_reverse": ([m], [m.T[::-1].reshape(3, 8)]),
        "slice_and_concatenate": ([m], [np.hstack([m[:, 1::2], m[:, ::2]])]),
        "pad_between_and_cut": ([m], [spread]),
    },
    "reductions": {
        "a_sum_from_zero": ([m], [m.sum(1)]),
        "an_initial_value_that_counts": ([m, np.array(50, "f")], [50]),
        "argmax": ([tied], [tied.argmax(1)]),
        "another_body_halves_the_row": ([bits], [np.bitwise_xor.reduce(bits, 1)]),
        "a_cumulative_window_is_a_scan": ([m], [m[:, ::-1].cumsum(1)[:, ::-1]]),
        "a_sliding_window_is_slices": ([m], [m.reshape(4, 3, 2).max(2)]),
        "top_k": ([top], [-np.sort(-top)[:, :2], np.argsort(-top, kind="stable")[:, :2]]),
        "batched_matrices": ([cube, cube + 1], [cube @ (cube + 1).mT]),
        "a_matrix_by_a_vector_is_a_sum": ([m, x[:6]], [m @ x[:6]]),
    },
    "indexed": {
        "whole_rows_are_a_take": ([m, whole(2, 9, -1)[:, None]], [m[[2, 3, 0]]]),
        "a_label_for_each_row": ([m, whole(5, 0, 8, 1)[:, None]], [m[range(4), [5, 0, 5, 1]]]),
        "a_window_at_a_given_column": ([m, np.array(4, "i")], [m[2:, 3:]]),
        "one_row_is_replaced": ([m, u[:1], np.array(6, "i")], [changed(m, 3, u[0])]),
        "two_rows_are_filled": ([m, np.array(1, "i")], [changed(m, [1, 2], 1)]),
        "scatter_add": ([m, rows, u], [changed(m, 2, m[2] + u[0] + u[2])]),
        "scatter_max": ([m, rows, u], [changed(m, 2, np.max([m[2], u[0], u[2]], 0))]),
        "scatter_set": ([m, rows, u], [changed(m, 2, u[2])]),
        "scatter_unique": (
            [m, whole(3, -1, 0)[:, None], u],
            [changed(m, [3, 0], m[[3, 0]] - u[::2])],
        ),
    },
    "control": {
        "calls_composites_and_barriers": ([x], [4 * x]),
        "every_branch_is_computed": ([x, np.array(0, "i")], [-x]),
        "a_short_loop_is_unrolled": ([x], [4 * x]),
        "a_long_loop_stays_a_loop": ([x], [4096 * x]),
    },
    "dynamic": {
        "shapes_become_extents": ([x], [x[:, None] + [0, 1]]),
        "arithmetic_on_extents_cancels": ([x], [np.diff(x, prepend=5)]),
        "an_assertion_is_kept": ([x, y], [x + y]),
    },
}


@pytest.mark.parametrize(
    ("file", "entry"), [(file, entry) for file in CASES for entry in CASES[file]]
)
def test_values(file, entry):
    arguments, expected = CASES[file][entry]
    returned = tilec.run(FOLDER / f"{file}.mlir", arguments, entry=entry).returned
    for got, wanted in zip(returned, expected, strict=True):
        assert got.shape == np.shape(wanted)
        tolerance = 1e-5 if got.dtype.kind == "f" else 0
        np.testing.assert_allclose(got.astype(float), wanted, tolerance, tolerance)


def test_shapes_that_break_an_assertion_are_refused():
    with pytest.raises(tilec.CompileError, match="y differs from x"):
        tilec.run(FOLDER / "dynamic.mlir", [x, y[:5]], entry="an_assertion_is_kept")


@pytest.mark.parametrize("target", [[], ["--target=ascendc"]], ids=["as written", "lowered"])
def test_save_writes_the_results(target, tmp_path):
    np.save(tmp_path / "x.npy", m)
    program = EXAMPLES / "jax" / "softmax.mlir"
    done = command("tilec", "run", program, *target, "--arg=x.npy", "--save=out", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    expected = np.exp(m) / np.exp(m).sum(1, keepdims=True)
    np.testing.assert_allclose(np.load(tmp_path / "out" / "result0.npy"), expected, 1e-5)


@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_a_padded_tensor_that_is_read_in_many_places_is_saved(target):
    program = """func.func @pool(%x: tensor<5x8xf32>) -> tensor<5x8xf32> {
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %y = "stablehlo.reduce_window"(%x, %zero) <{
          padding = dense<1> : tensor<2x2xi64>, window_dimensions = array<i64: 3, 3>}> ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %sum = stablehlo.add %a, %b : tensor<f32>
        stablehlo.return %sum : tensor<f32>
      }) : (tensor<5x8xf32>, tensor<f32>) -> tensor<5x8xf32>
      return %y : tensor<5x8xf32>
    }"""
    image = real(5, 8)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1), (3, 3))
    (got,) = tilec.run(program, [image], target=target).returned
    np.testing.assert_allclose(got, windows.sum((2, 3)), 1e-5, 1e-5)
