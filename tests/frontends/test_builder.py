import numpy as np
import pytest

import tilec
from tilec.dialects import array, math
from tilec.dialects.array.builder import ArrayBuilder
from tilec.dialects.func import Func, Return
from tilec.ir import Module
from tilec.ir.types import FunctionType, IntegerType, TensorType, f16, f32, i1, i32, ui8

ELEMENTS = {
    "float32": f32,
    "float16": f16,
    "int32": i32,
    "uint8": ui8,
    "int8": IntegerType(8),
    "bool": i1,
}
X = np.random.default_rng(0).standard_normal((3, 1, 5)).astype(np.float32)


def computed(build, *arrays, dynamic=False):
    function = Func(sym_name="f", function_type=FunctionType((), ()))
    builder = ArrayBuilder(function.body)
    shapes = [tuple(None if dynamic and n > 1 else n for n in each.shape) for each in arrays]
    types = [
        TensorType(s, ELEMENTS[each.dtype.name]) for s, each in zip(shapes, arrays, strict=True)
    ]
    result = build(*(builder.wrap(function.add_argument(each)) for each in types))
    builder.insert(Return([result.tensor()]))
    function.update_type()
    (module := Module()).body.insert(function)
    return tilec.run(module, arrays).returned[0]


@pytest.mark.parametrize("dynamic", [False, True])
def test_axes_of_one_stretch(dynamic):
    def softmax(x, y):
        e = (x + y - (x + y).reduce(array.Max, [0, 2], keep=True)).apply(math.Exp)
        return e / e.reduce(array.Sum, [0, 2], keep=True)

    y = np.arange(4, dtype=np.float32).reshape(4, 1)
    e = np.exp(X + y)
    expected = e / e.sum((0, 2), keepdims=True)
    np.testing.assert_allclose(computed(softmax, X, y, dynamic=dynamic), expected, rtol=1e-5)


def test_a_sum_counts_repeated_elements():
    total = computed(lambda x: x.expand([3, 4, 5]).reduce(array.Sum, [1]), X)
    np.testing.assert_array_equal(total, X[:, 0] * 4)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_the_type_decides_the_sign(dtype):
    x = np.array([200, 3, 129], np.uint8).view(dtype)
    got = computed(lambda x: (x > 5).where(x >> 1, x.max(4)).to(f32), x)
    np.testing.assert_array_equal(got, np.where(x > 5, x >> 1, np.maximum(x, 4)))


@pytest.mark.parametrize("source", ELEMENTS)
@pytest.mark.parametrize("result", ELEMENTS)
def test_conversions(source, result):
    x = np.array([0, 0.5, 2, 100]).astype(source)
    got = computed(lambda x: x.to(ELEMENTS[result]), x)
    np.testing.assert_array_equal(got, x.astype(result), strict=True)


MOVES = {
    "slice": (lambda x: x.slice(2, 1, 2, 2), lambda x: x[:, :, 1::2]),
    "permute": (lambda x: x.permute([2, 0, 1]), lambda x: x.transpose(2, 0, 1)),
    "reshape": (
        lambda x: x.expand([3, 2, 5]).reshape([1, 6, 5]),
        lambda x: x.repeat(2, 1).reshape(1, 6, 5),
    ),
    "pad": (
        lambda x: x.pad(1, 1, 2, 7),
        lambda x: np.pad(x, [(0, 0), (1, 2), (0, 0)], constant_values=7),
    ),
    "concat": (lambda x: x.builder.concat([x, -x], 1), lambda x: np.concatenate([x, -x], 1)),
    "reverse": (lambda x: x.reverse([0, 1]), lambda x: x[::-1]),
    "take": (
        lambda x: x.take(2, x.builder.iota([2, 4], 0, i32)),
        lambda x: x[..., [[0] * 4, [1] * 4]],
    ),
    "unsqueeze": (lambda x: x.expand([3, 2, 5]).unsqueeze(0), lambda x: x.repeat(2, 1)[None]),
}


@pytest.mark.parametrize("name", MOVES)
def test_moves(name):
    ours, theirs = MOVES[name]
    np.testing.assert_array_equal(computed(ours, X), theirs(X), strict=True)
