"""The tile level as written, against NumPy. Both lowerings are checked against these meanings."""

import re

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilec
from support import EXAMPLES

NAMES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "int32": "i32", "int8": "i8"}
NAMES |= {"int16": "i16", "uint8": "ui8", "uint32": "ui32"}
X = np.random.default_rng(0).normal(size=(5, 100)).astype(np.float32)
Y = np.random.default_rng(1).normal(size=(5, 100)).astype(np.float32)
ROW = X[0]


def f32(*values):
    return np.array(values, np.float32)


def i32(*values):
    return np.array(values, np.int32)


def spell(array):
    return "".join(f"{extent}x" for extent in array.shape) + NAMES[array.dtype.name]


def run(body, **arrays):
    """Runs ops in which `<8xf32>` is short for a buffer type. Each array is an argument."""
    body = re.sub(r"(?<!memref)<(\d[\dx]*\w+)>", r"!tile.buf<\1, ub>", body)
    arguments = ", ".join(f"%{name}: memref<{spell(array)}>" for name, array in arrays.items())
    return tilec.run(f"func.func @f({arguments}) {{\n{body}\nreturn\n}}", list(arrays.values()))


def apply(op, ins, dst, attributes=""):
    """What `dst` holds after one op."""
    lines, arrays, types = [], {}, []
    for number, operand in enumerate([*ins, dst]):
        if np.ndim(operand) == 0:
            types.append(NAMES[operand.dtype.name])
            lines.append(f"%v{number} = arith.constant {operand} : {types[-1]}")
            continue
        arrays[f"m{number}"] = operand
        types.append(f"<{spell(operand)}>")
        window = f"%m{number}[{', '.join('0' * operand.ndim)}]"
        lines.append(f"%v{number} = tile.alloc : {types[-1]}")
        lines.append(f"tile.load {window}, %v{number} : memref{types[-1]}, {types[-1]}")
    names = ", ".join(f"%v{number}" for number in range(len(ins)))
    out = f"%v{len(ins)}"
    lines.append(
        f"tile.{op} ins({names} : {', '.join(types[:-1])}) outs({out} : {types[-1]}) {attributes}"
    )
    lines.append(f"tile.store {out}, {window} : {types[-1]}, memref{types[-1]}")
    return run("\n".join(lines), **arrays)[-1]


def pairs(values):
    order = np.argsort(-values, kind="stable")
    return np.stack([values[order], order.astype(values.dtype)], 1).reshape(-1)


HALF = np.float32(0.5)
MASK = np.packbits(X < Y, axis=1, bitorder="little")
PICKS = np.array([499, 0, 100, 101], np.uint32)
CASES = [
    ("fill", [HALF], "", np.full((3, 5), HALF)),
    ("iota", [np.int32(-2)], "", i32(-2, -1, 0, 1)),
    ("copy", [X], "", X),
    ("neg", [X], "", -X),
    ("abs", [X], "", abs(X)),
    ("relu", [X], "", np.maximum(X, 0)),
    ("exp", [X], "", np.exp(X)),
    ("log", [abs(X)], "", np.log(abs(X))),
    ("sqrt", [abs(X)], "", np.sqrt(abs(X))),
    ("rsqrt", [abs(X)], "", abs(X) ** -HALF),
    ("sigmoid", [X], "", 1 / (1 + np.exp(-X))),
    ("sin", [X], "", np.sin(X)),
    ("cos", [X], "", np.cos(X)),
    ("add", [X, Y], "", X + Y),
    ("add", [i32(2**31 - 1), np.int32(1)], "", i32(-(2**31))),
    ("sub", [X, HALF], "", X - HALF),
    ("mul", [X, Y], "", X * Y),
    ("div", [X, Y], "", X / Y),
    ("max", [f32(1, np.nan, 0), HALF], "", f32(1, np.nan, 0.5)),
    ("min", [X, Y], "", np.minimum(X, Y)),
    ("pow", [f32(-2, 0, 4, -2), f32(3, 0, 0.5, 0.5)], "", f32(-8, 1, 2, np.nan)),
    ("pow", [i32(-3, 2, -1, 1), i32(3, -1, -3, -2)], "", i32(-27, 0, -1, 1)),
    ("bitwise_and", [i32(12), i32(10)], "", i32(8)),
    ("bitwise_or", [i32(12), i32(10)], "", i32(14)),
    ("bitwise_xor", [i32(12), i32(10)], "", i32(6)),
    ("clamp", [X, -HALF, HALF], "", X.clip(-0.5, 0.5)),
    ("clamp_max", [X, HALF], "", X.clip(None, 0.5)),
    ("clamp_min", [X, HALF], "", X.clip(0.5, None)),
    ("round", [f32(2.5, 3.5, -0.6)], "", f32(2, 4, -1)),
    ("cast", [X], "", X.astype(ml_dtypes.bfloat16)),
    ("cast", [f32(2.5, 300, -300, np.nan)], "", np.array([2, 127, -128, 0], np.int8)),
    ("cast", [f32(2.5, -2.5, 3e9)], '{rounding = "round"}', i32(3, -3, 2**31 - 1)),
    ("cast", [f32(2049, -2049, 1e6)], '{rounding = "floor"}', np.float16([2048, -2050, 65504])),
    ("compare", [X, Y], '{predicate = "lt"}', MASK),
    ("select", [MASK, X, Y], "", np.minimum(X, Y)),
    ("select", [MASK, X, HALF], "", np.where(X < Y, X, HALF)),
    ("reduce_sum", [X], "", X.sum(1)),
    ("reduce_max", [X], "{axis = 0}", X.max(0)),
    ("reduce_min", [ROW], "{axis = 0}", ROW.min(keepdims=True)),
    ("reduce_sum_experiment", [X], "{count = 150}", X.reshape(-1)[:150].sum(keepdims=True)),
    ("reduce_sum_mask_experiment", [ROW], "{mask = 3, repeat = 2, stride = 2}",
     ROW[[0, 1, 2, 16, 17, 18]].sum(keepdims=True)),
    ("broadcast", [f32(1, 2)], "{axis = 1}", f32([1, 1], [2, 2])),
    ("broadcast", [f32(1, 2)], "{axis = 0}", f32([1, 2], [1, 2])),
    ("broadcast", [f32([1], [2])], "", f32([1, 1, 1], [2, 2, 2])),
    ("broadcast", [f32(7)], "", f32([7, 7], [7, 7])),
    ("broadcast_sub", [X, ROW], "{axis = 0}", X - ROW),
    ("broadcast_div", [X, ROW[:5]], "{axis = 1}", X / ROW[:5, None]),
    ("sort", [f32(3, 9, 5, 9)], "", f32(9, 1, 9, 3, 5, 2, 3, 0)),
    ("sort", [f32(3, 9, 5)], "{n = 2}", f32(9, 1, 3, 0, -np.inf, 2)),
    ("topk", [ROW], "{k = 3}", pairs(ROW)[:6]),
    ("topk", [ROW], "{K = 3, count = 9}", pairs(ROW[:9])[:6]),
    ("merge_sort", [f32(9, 0, 1, 1), f32(9, 7, 5, 8)], "", f32(9, 0, 9, 7, 5, 8, 1, 1)),
    ("gather_mask", [X], '{pattern = "P1010"}', X[:, 1::2]),
    ("gather_mask", [X, PICKS], "", X.reshape(-1)[PICKS]),
    ("gather", [X, PICKS[1:] * 4, np.int32(8)], "", X.reshape(-1)[PICKS[1:] + 2]),
]  # fmt: skip


@pytest.mark.parametrize(("op", "ins", "attributes", "wanted"), CASES, ids=[c[0] for c in CASES])
def test_op_matches_numpy(op, ins, attributes, wanted):
    got = apply(op, ins, np.zeros_like(wanted), attributes)
    assert_allclose(got.astype(np.float64), wanted.astype(np.float64), rtol=1e-5)


def test_an_op_leaves_the_rest_of_its_destination():
    counted = apply("round", [X], Y, "{count = 150}").reshape(-1)
    assert_array_equal(counted, [*np.rint(X).reshape(-1)[:150], *Y.reshape(-1)[150:]])
    assert_array_equal(apply("topk", [ROW], ROW, "{k = 1}"), [ROW.max(), ROW.argmax(), *ROW[2:]])


def test_a_reduce_without_clear_combines():
    got = apply("reduce_max", [X], f32(9, -9, 9, -9, 9), "{clear = false}")
    assert_array_equal(got, np.maximum(X.max(1), [9, -9, 9, -9, 9]))


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("mode", ["false", "true"])
def test_bilinear_interpolation(mode):
    source, weights = np.arange(512).astype(np.float16) % 23, np.arange(32).astype(np.float16) % 5
    blocks = np.random.default_rng(0).permutation(32).astype(np.uint32)
    got = apply(
        "bilinear_interpolation",
        [source, blocks * 32, weights],
        np.zeros(256, np.float16),
        f"{{h = 2, v = 2, mode = {mode}}}",
    )
    factors = weights.reshape(2, 2, 8, 1) if mode == "true" else weights[:4].reshape(2, 2, 1, 1)
    wanted = (source.reshape(32, 16)[blocks].reshape(2, 2, 8, 16) * factors).sum(1)
    assert_array_equal(got, wanted.reshape(-1))


def test_a_window_is_clipped_and_padded():
    _, y = run(
        """%b = tile.alloc : <4x8xf32>
        tile.load %x[3, 97], %b {pad = 7.0 : f32} : memref<5x100xf32>, <4x8xf32>
        tile.store %b, %y[0, 0] : <4x8xf32>, memref<3x5xf32>
        tile.store %b, %y[9, 0] : <4x8xf32>, memref<3x5xf32>""",
        x=X,
        y=np.zeros((3, 5), np.float32),
    )
    assert_array_equal(y, np.pad(X[3:, 97:], ((0, 1), (0, 2)), constant_values=7))


def test_rows_may_run_along_an_outer_axis():
    x = X.reshape(5, 10, 10)
    _, y = run(
        """%b = tile.alloc : <5x10xf32>
        tile.load %x[0, 3, 0], %b {row_axis = 0} : memref<5x10x10xf32>, <5x10xf32>
        tile.atomic_add %b, %y[0, 0] : <5x10xf32>, memref<5x10xf32>""",
        x=x,
        y=np.ones((5, 10), np.float32),
    )
    assert_array_equal(y, x[:, 3] + 1)


def test_a_slice_keeps_the_pitch_and_the_neighbours():
    (got,) = run(
        """%b = tile.alloc : <5x100xf32>
        %part = tile.slice %b[1, 8] : <5x100xf32> -> <2x3xf32>
        tile.load %x[0, 0], %b : memref<5x100xf32>, <5x100xf32>
        tile.neg ins(%part : <2x3xf32>) outs(%part : <2x3xf32>)
        tile.store %b, %x[0, 0] : <5x100xf32>, memref<5x100xf32>""",
        x=X,
    )
    wanted = X.copy()
    wanted[1:3, 8:11] *= -1
    assert_array_equal(got, wanted)


CLIPPED = """%b = tile.alloc : <8x104xf32>
tile.load %x[0, 0], %b : memref<5x100xf32>, <8x104xf32>
"""


def test_undefined_data_spreads_per_element_even_through_a_mask():
    (got,) = run(
        CLIPPED
        + """%zero = arith.constant 0.0 : f32
        %m = tile.alloc : <8x13xui8>
        tile.compare ins(%b, %zero : <8x104xf32>, f32) outs(%m : <8x13xui8>) {predicate = "gt"}
        tile.select ins(%m, %b, %zero : <8x13xui8>, <8x104xf32>, f32) outs(%b : <8x104xf32>)
        tile.store %b, %x[0, 0] : <8x104xf32>, memref<5x100xf32>""",
        x=X,
    )
    assert_array_equal(got, np.maximum(X, 0))


def test_undefined_data_spreads_per_row_through_a_reduce():
    body = (
        CLIPPED
        + """%valid = tile.slice %b[0, 0] : <8x104xf32> -> <8xCOLUMNSxf32>
        %r = tile.alloc : <8xf32>
        tile.reduce_max ins(%valid : <8xCOLUMNSxf32>) outs(%r : <8xf32>)
        tile.store %r, %y[0] : <8xf32>, memref<5xf32>"""
    )
    assert_array_equal(run(body.replace("COLUMNS", "100"), x=X, y=ROW[:5])[1], X.max(1))
    with pytest.raises(tilec.CompileError, match="undefined data"):
        run(body.replace("COLUMNS", "101"), x=X, y=ROW[:5])


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        ("%c = tile.alloc : <100xf32>\n"
         "tile.sin ins(%c : <100xf32>) outs(%c : <100xf32>) tmp(%b : <100xf32>)", "undefined data"),
        ("%wide = tile.view %b : <100xf32> -> <104xf32>\n"
         "%end = tile.slice %wide[96] : <104xf32> -> <8xf32>\n"
         "tile.store %end, %x[0] : <8xf32>, memref<100xf32>", "undefined data"),
        ("%s = tile.slice %b[%one] : <100xf32> -> <8xf32>\n"
         "tile.neg ins(%s : <8xf32>) outs(%s : <8xf32>)", "32-byte alignment"),
        ("%s = tile.slice %b[%one] : <100xf32> -> <100xf32>", "out of bounds"),
        ("%i = tile.alloc : <8xi32>\n%far = arith.constant 100 : i32\n"
         "tile.fill ins(%far : i32) outs(%i : <8xi32>)\n"
         "tile.gather_mask ins(%b, %i : <100xf32>, <8xi32>) outs(%b : <100xf32>)", "index 100"),
    ],
    ids=["workspace", "padding", "misaligned", "slice", "index"],
)  # fmt: skip
def test_faults_trap(ops, message):
    body = f"""%one = tile.block_num : index
        %b = tile.alloc : <100xf32>
        tile.load %x[0], %b : memref<100xf32>, <100xf32>
        {ops}
        tile.store %b, %x[0] : <100xf32>, memref<100xf32>"""
    with pytest.raises(tilec.CompileError, match=message):
        run(body, x=ROW)


def test_the_softmax_example():
    x, y = tilec.run(EXAMPLES / "tile_softmax.mlir", ["rand", "zeros"])
    assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


def test_the_arena_example():
    a, b, y = tilec.run(EXAMPLES / "arena.mlir", ["rand", "rand", "zeros"])
    assert_allclose(y, a.sum(1) + b.sum(1), atol=1e-4)
