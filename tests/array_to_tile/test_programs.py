"""Whole array programs on the strict machine, at sizes that reach every kind of tiling."""

import re

import numpy as np
import pytest

import tilec
from support import EXAMPLES, TRAINING_EXAMPLES
from tilec.dialects.func import kernels
from tilec.dialects.module import TILING, Level
from tilec.ir.types import MemRefType
from tilec.targets import level_of

TARGETS = ["pto", "ascendc"]
ARRAY_EXAMPLES = [
    path
    for path in sorted(EXAMPLES.glob("*.mlir"))
    if level_of(tilec.parse(path)) is Level.ARRAY and not path.stem.startswith(("block_", "linear"))
    if path.stem not in TRAINING_EXAMPLES
]


def passes(text, args=None, blocks=3, **options):
    for verdict in tilec.check(text, args, targets=TARGETS, blocks=blocks, **options):
        assert verdict, f"{verdict.target}: {verdict.error}"


def spell(shape):
    return "x".join(map(str, shape))


def example_arguments(path, shape):
    """A vector is as long as a row, unless its name says that it has an element for each row."""
    (kernel,) = kernels(tilec.parse(path))
    args = []
    for argument in kernel.args:
        type = argument.type
        if isinstance(type, MemRefType):
            vector = (shape[not re.match("row_|y", argument.name)],)
            wanted = (2, *shape)[-type.rank :] if type.rank > 1 else vector
            args.append(f"rand:{spell(a or b for a, b in zip(type.shape, wanted, strict=True))}")
        else:
            args.append(0.125)
    return args


@pytest.mark.parametrize("shape", [(1, 1), (13, 781), (35, 1025)], ids=spell)
@pytest.mark.parametrize("path", ARRAY_EXAMPLES, ids=lambda path: path.stem)
def test_examples(path, shape):
    passes(path, example_arguments(path, shape))


def program(body, shape="?x?", arguments=""):
    """In `body`, !t is the type of %v, which is loaded from %x, and !row has an element for each
    row. The body stores to %y."""
    rows, _ = shape.split("x")
    return f"""!t = tensor<{shape}xf32>
!m = memref<{shape}xf32>
!row = tensor<{rows}xf32>
func.func @f(%x: !m, %y: !m{arguments}) {{
%c1 = arith.constant 1 : index
%half = arith.constant 0.5 : f32
%v = mem.load %x : !m -> !t
{body}
return
}}"""


def normalised(source, result):
    return f"""%{result}_abs = math.absf %{source} : !t
    %{result}_top = array.max %{result}_abs {{axis = 1}} : !t -> !row
    %{result}_tops = array.broadcast %{result}_top, %v {{axes = [1]}} : !row, !t -> !t
    %{result}_part = arith.divf %{source}, %{result}_tops : !t
    %{result} = arith.addf %{result}_part, %v : !t"""


def softmax(shape, axis):
    type = f"tensor<{spell(shape)}xf32>"
    reduced = f"tensor<{spell([*shape[:axis], *shape[axis + 1 :], 'f32'])}>"
    memref = type.replace("tensor", "memref")
    return f"""func.func @f(%x: {memref}, %y: {memref}, %sums: {reduced.replace("tensor", "memref")}) {{
      %v = mem.load %x : {memref} -> {type}
      %top = array.max %v {{axis = {axis}}} : {type} -> {reduced}
      %tops = array.broadcast %top, %v {{axes = [{axis}]}} : {reduced}, {type} -> {type}
      %shifted = arith.subf %v, %tops : {type}
      %e = math.exp %shifted : {type}
      %sum = array.sum %e {{axis = {axis}}} : {type} -> {reduced}
      %each = array.broadcast %sum, %v {{axes = [{axis}]}} : {reduced}, {type} -> {type}
      %p = arith.divf %e, %each : {type}
      mem.store %p, %y : {type}, {memref}
      mem.atomic_add %sum, %sums : {reduced}, {reduced.replace("tensor", "memref")}
      return
    }}"""


SHAPES = [(1, 1), (13, 781), (2, 70001), (3, 37, 5), (5000,), (2, 3, 4, 5)]


@pytest.mark.parametrize("is_static", [True, False], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    ("shape", "axis"), [(shape, axis) for shape in SHAPES for axis in range(len(shape))], ids=str
)
def test_each_axis(shape, axis, is_static):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    text = softmax(shape if is_static else "?" * len(shape), axis)
    passes(text, [x, np.zeros_like(x), np.ones_like(x.sum(axis))])


@pytest.mark.parametrize("shape", [(0, 5), (5, 0)], ids=spell)
def test_empty_tensors(shape):
    x = np.zeros(shape, np.float32)
    for extents in shape, "??":
        passes(softmax(extents, 1), [x, x, np.ones(shape[0], np.float32)])


@pytest.mark.parametrize("blocks", [1, 2, 7, 48])
def test_any_number_of_blocks(blocks):
    passes(EXAMPLES / "column_sum.mlir", ["rand:40x3000", "rand:3000"], blocks)


def test_a_long_chain_of_reductions_is_cut():
    links = [normalised(f"a{n}", f"a{n + 1}") for n in range(24)]
    text = program(
        "\n".join(["%a0 = arith.negf %v : !t", *links, "mem.store %a24, %y : !t, !m"]), "1x2100"
    )
    tiled = tilec.optimize(text, "array-to-tile{ub-bytes=16384}")
    assert len(tiled.walk()) < 100 * len(links) * 4
    args = ["rand", "zeros"]
    np.testing.assert_allclose(tilec.run(tiled, args)[1], tilec.run(text, args)[1], atol=1e-5)


def test_a_divisor_whose_reciprocal_overflows_still_divides():
    body = """%top = array.max %v {axis = 1} : !t -> !row
        %tops = array.broadcast %top, %v {axes = [1]} : !row, !t -> !t
        %r = arith.divf %v, %tops : !t
        mem.store %r, %y : !t, !m"""
    x = np.full((2, 8), 1e-40, np.float32)
    assert (tilec.run(program(body, "2x8"), [x, x], target="pto")[1] == 1).all()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("sentinel", ["9223372036854775807", "2147483647", "extent"])
def test_the_extremes_of_i64_are_exact(sentinel, target):
    far = "index_cast %cols : index to" if sentinel == "extent" else f"constant {sentinel} :"
    body = f"""%cols = tensor.dim %v, %c1 : !t
        %far = arith.{far} i64
        %fars = array.broadcast %far, %v : i64, !t -> tensor<3x?xi64>
        %halves = array.broadcast %half, %v : f32, !t -> !t
        %is_hit = arith.cmpf ogt, %v, %halves : !t
        %column = array.iota %v {{axis = 1}} : !t -> tensor<3x?xi64>
        %hits = arith.select %is_hit, %column, %fars : tensor<3x?xi1>, tensor<3x?xi64>
        %first = array.min %hits {{axis = 1}} : tensor<3x?xi64> -> tensor<3xi64>
        %last = array.max %column {{axis = 1}} : tensor<3x?xi64> -> tensor<3xi64>
        %is_found = arith.cmpi sle, %first, %last : tensor<3xi64>
        %either = arith.select %is_found, %first, %last : tensor<3xi1>, tensor<3xi64>
        %number = arith.sitofp %first : tensor<3xi64> to !row
        mem.store %first, %a : tensor<3xi64>, memref<3xi64>
        mem.store %either, %b : tensor<3xi64>, memref<3xi64>
        mem.store %number, %c : !row, memref<3xf32>"""
    text = program(body, "3x?", ", %a: memref<3xi64>, %b: memref<3xi64>, %c: memref<3xf32>")
    for cols in 0, 5:
        x = np.eye(3, cols, 3, np.float32)
        args = [x, x, "zeros", "zeros", "zeros"]
        for got, wanted in zip(
            tilec.run(text, args, target=target), tilec.run(text, args), strict=True
        ):
            np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("element", ["i64", "ui32", "ui8"])
def test_types_without_an_atomic_add(element):
    tensor, memref = f"tensor<?x40x{element}>", f"memref<?x40x{element}>"
    text = f"""func.func @f(%x: {memref}, %y: {memref}) {{
      %v = mem.load %x : {memref} -> {tensor}
      mem.atomic_add %v, %y : {tensor}, {memref}
      mem.atomic_add %v, %y : {tensor}, {memref}
      return
    }}"""
    passes(text, ["rand:300x40"] * 2)


def test_a5():
    passes(EXAMPLES / "layernorm.mlir", arch="a5")


def tiling(text, options=""):
    (kernel,) = kernels(tilec.optimize(text, f"array-to-tile{{{options}}}"))
    return TILING.get(kernel.attrs)


def test_a_smaller_budget_loops_over_the_row():
    text = softmax((64, 4096), 1)
    roomy, tight = tiling(text)[-1], tiling(text, "ub-bytes=16384")[-1]
    assert [axis["walk"] for axis in roomy["axes"]] == ["spread", "held"]
    assert tight["axes"][1]["walk"] == "looped"
    assert tight["buffer_bytes"] + tight["workspace_bytes"] <= 16384


def test_a_long_chain_of_ops_needs_no_recursion_and_no_more_buffers():
    chain = "\n".join(f"%v{n + 1} = math.absf %v{n} : !t" for n in range(1500))
    body = f"%v0 = arith.negf %v : !t\n{chain}\nmem.store %v1500, %y : !t, !m"
    (version,) = tiling(program(body, "8x64"))
    assert version["buffer_bytes"] == 8 * 64 * 4
