"""Every op on operands of awkward shapes and places. Sources and neighbours must stay intact."""

import numpy as np
import pytest

import tilec
from support.tile_calls import APIS, PLAIN, Call, Data, Kernel, make_call

LAYOUTS = [((3, 100), "whole"), ((1, 1), "slices"), ((10, 33), "dynamic"), ((5, 68), "in place")]


def elements_for(name, target):
    if name.startswith("bitwise"):
        return ["i16", "i8", "i32"] if target == "pto" else ["i16"]
    if name.startswith(("copy", "fill", "broadcast/", "cast")):
        return ["f32", "i8"]
    if name.startswith(("compare", "abs", "relu", "pow")):
        return ["f32", "i32"]
    if name.startswith(("sort", "topk", "gather", "select", "sin", "reduce_sum/")):
        return ["f32", "f16"]
    return {"iota": ["i32", "i16"], "bilinear_interpolation": ["f16"]}.get(name, ["f32"])


def cases():
    for name in APIS | PLAIN:
        if name not in ("cast/ui16", "cast/ui32"):
            yield name, "ascendc"
            if "experiment" not in name and "bilinear" not in name:
                yield name, "pto"


@pytest.mark.parametrize(("name", "target"), list(cases()))
def test_awkward_operands(name, target):
    for element in elements_for(name, target):
        for shape, layout in LAYOUTS:
            Kernel(make_call(name, element, shape), layout).run(target)


@pytest.mark.parametrize("count", [1, 31, 32, 64, 96, 128, 160, 256, 1000, 2048, 2080, 4096])
def test_sorts_of_every_pattern_of_merges(count):
    Kernel(make_call("sort", "f32", (1, count))).run("pto")


def test_the_longest_sort():
    Kernel(make_call("topk", "f32", (1, 8192))).run("pto")
    with pytest.raises(tilec.CompileError, match="sorts at most 8192 elements there, not 8221"):
        Kernel(make_call("topk", "f32", (1, 8224))).run("pto")


@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_round_is_exact_for_every_kind_of_float(target):
    x = [0.5, -0.5, -0.25, 1.5, 2.5, -2.5, 0.49999997, -0.0, 1e-45, 2**22 + 0.5, 2**23 + 1]
    x = np.array([*x, -(2**24) - 2, 2**31, -(2**31), 3e38, -3e38, np.inf, -np.inf], np.float32)
    kernel = Kernel(Data("f32", "round").call("round", [x], np.rint(x)))
    assert tilec.run(kernel.text, kernel.args, target=target)[1].tobytes() == np.rint(x).tobytes()


@pytest.mark.parametrize(("name", "limit"), [("sin", 3e-7), ("cos", 1.2e-6)])
def test_sines_on_pto_are_accurate_over_their_whole_range(name, limit):
    x = np.random.default_rng(0).uniform(-65504, 65504, (8, 1000)).astype(np.float32)
    kernel = Kernel(Call(name, [x], x * 0, x))
    _, y = tilec.run(kernel.text, kernel.args, target="pto")
    assert np.abs(y - getattr(np, name)(x.astype(np.float64))).max() < limit


@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_a_source_that_partly_overlaps_the_result_is_read_first(target):
    text = """
    func.func @shift(%x: memref<256xf32>) {
      %b = tile.alloc : !tile.buf<256xf32, ub>
      %low = tile.slice %b[0] : !tile.buf<256xf32, ub> -> !tile.buf<200xf32, ub>
      %high = tile.slice %b[8] : !tile.buf<256xf32, ub> -> !tile.buf<200xf32, ub>
      tile.load %x[0], %b : memref<256xf32>, !tile.buf<256xf32, ub>
      tile.neg ins(%low : !tile.buf<200xf32, ub>) outs(%high : !tile.buf<200xf32, ub>)
      tile.store %b, %x[0] : !tile.buf<256xf32, ub>, memref<256xf32>
      return
    }"""
    x = np.arange(256, dtype=np.float32)
    assert [size.minimum for size in tilec.get_tmp_buffer_size(text, target)] == [800]
    (y,) = tilec.run(text, [x], target=target)
    np.testing.assert_array_equal(y, np.concatenate([x[:8], -x[:200], x[208:]]))
