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
    """In `body`, !t is the type of %v, which is loaded from %x; !row has an element for each row,
    !col for each column. It stores to %y. `spread_rows(%r)` and the like are broadcasts."""
    rows, cols = shape.split("x")
    body = re.sub(
        r"spread_rows\((%[\w#]+)\)", r"array.broadcast \1, %v {axes = [1]} : !row, !t -> !t", body
    )
    body = re.sub(
        r"spread_cols\((%[\w#]+)\)", r"array.broadcast \1, %v {axes = [0]} : !col, !t -> !t", body
    )
    body = re.sub(r"splat\((%[\w#]+)\)", r"array.broadcast \1, %v : f32, !t -> !t", body)
    return f"""!t = tensor<{shape}xf32>
!m = memref<{shape}xf32>
!row = tensor<{rows}xf32>
!col = tensor<{cols}xf32>
func.func @f(%x: !m, %y: !m{arguments}) {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c3 = arith.constant 3 : index
%half = arith.constant 0.5 : f32
%v = mem.load %x : !m -> !t
{body}
return
}}"""


def normalised(source, result):
    return f"""%{result}_abs = math.absf %{source} : !t
    %{result}_top = array.max %{result}_abs {{axis = 1}} : !t -> !row
    %{result}_tops = spread_rows(%{result}_top)
    %{result}_part = arith.divf %{source}, %{result}_tops : !t
    %{result} = arith.addf %{result}_part, %v : !t"""


def iterated(upper):
    return f"""%r = scf.for %i = %c0 to {upper} step %c1 iter_args(%a = %v) -> (!t) {{
      {normalised("a", "next")}
      scf.yield %next : !t
    }}
    mem.store %r, %y : !t, !m"""


BOTH_AXES = """%rows = array.max %v {axis = 1} : !t -> !row
    %cols = array.min %v {axis = 0} : !t -> !col
    %a = spread_rows(%rows)
    %b = spread_cols(%cols)
    %c = arith.subf %v, %a : !t
    %r = arith.mulf %c, %b : !t
    mem.store %r, %y : !t, !m"""
#: Each may use the scalar %n, which is 2.
PROGRAMS = {
    "in_place": normalised("v", "r") + "\nmem.store %r, %x : !t, !m",
    "swap": """%w = mem.load %y : !m -> !t
        mem.store %v, %y : !t, !m
        mem.store %w, %x : !t, !m""",
    "load_after_store": normalised("v", "r")
    + """
        mem.store %r, %y : !t, !m
        %w = mem.load %y : !m -> !t
        """
    + normalised("w", "s")
    + "\nmem.atomic_add %s, %y : !t, !m",
    "both_axes": BOTH_AXES,
    "both_axes_in_place": BOTH_AXES.replace("%r, %y", "%r, %x"),
    "carried_row_with_no_free_output": iterated("%n").replace("%r, %y", "%r, %x"),
    "whole_sum": """%squares = arith.mulf %v, %v : !t
        %rows = array.sum %squares {axis = 1} : !t -> !row
        %all = array.sum %rows {axis = 0} : !row -> tensor<f32>
        %alls = array.broadcast %all, %v : tensor<f32>, !t -> !t
        %r = arith.divf %v, %alls : !t
        mem.atomic_add %r, %y : !t, !m""",
    "carried_row_in_a_constant_loop": iterated("%c3"),
    "carried_row_in_a_dynamic_loop": iterated("%n"),
    "carried_statistic_and_scalar": """%top = array.max %v {axis = 1} : !t -> !row
        %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%t = %top, %s = %half) -> (!row, f32) {
          %ts = spread_rows(%t)
          %ss = splat(%s)
          %d = arith.subf %ts, %v : !t
          %e = arith.mulf %d, %ss : !t
          %next = array.max %e {axis = 1} : !t -> !row
          %less = arith.mulf %s, %half : f32
          scf.yield %next, %less : !row, f32
        }
        %a = spread_rows(%r#0)
        %b = splat(%r#1)
        %c = arith.addf %a, %b : !t
        mem.store %c, %y : !t, !m""",
    "carried_values_that_swap": """%w = math.absf %v : !t
        %a, %b = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %v, %q = %w) -> (!t, !t) {
          %sum = arith.addf %p, %q : !t
          mem.atomic_add %sum, %y : !t, !m
          scf.yield %q, %p : !t, !t
        }
        mem.store %a, %x : !t, !m""",
    "stores_in_a_loop": """scf.for %i = %c0 to %n step %c1 {
          %w = mem.load %y : !m -> !t
          """
    + normalised("w", "r")
    + """
          mem.store %r, %y : !t, !m
        }""",
    "branches": """%taken = arith.cmpi sgt, %n, %c1 : index
        %r = scf.if %taken -> (!t) {
          """
    + normalised("v", "s")
    + """
          scf.yield %s : !t
        } else {
          %never = arith.subi %n, %n : index
          %fault = arith.divsi %c3, %never : index
          %whole = arith.index_cast %fault : index to i32
          %number = arith.sitofp %whole : i32 to f32
          %w = splat(%number)
          mem.store %w, %y : !t, !m
          scf.yield %w : !t
        }
        mem.store %r, %x : !t, !m
        scf.if %taken {
          mem.atomic_add %r, %y : !t, !m
        }""",
    "argmax": """%top = array.max %v {axis = 1} : !t -> !row
        %tops = spread_rows(%top)
        %is_top = arith.cmpf oeq, %v, %tops : !t
        %column = array.iota %v {axis = 1} : !t -> tensor<SHAPExi64>
        %far = arith.constant 1000000 : i64
        %fars = array.broadcast %far, %v : i64, !t -> tensor<SHAPExi64>
        %hits = arith.select %is_top, %column, %fars : tensor<SHAPExi1>, tensor<SHAPExi64>
        %first = array.min %hits {axis = 1} : tensor<SHAPExi64> -> tensor<ROWSxi64>
        %number = arith.sitofp %first : tensor<ROWSxi64> to !row
        %r = spread_rows(%number)
        mem.store %r, %y : !t, !m""",
}


def named_program(name, shape):
    body = PROGRAMS[name].replace("SHAPE", shape).replace("ROWS", shape.split("x")[0])
    return program(body, shape, ", %n: index")


@pytest.mark.parametrize("shape", ["?x?", "19x300"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name, shape):
    size = shape.replace("?x?", "19x1100")
    passes(named_program(name, shape), [f"rand:{size}", f"rand:{size}", 2])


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


def test_a_square_tensor_against_its_own_columns():
    body = """%cols = array.sum %v {axis = 0} : !t -> !col
        %across = spread_rows(%cols)
        %r = arith.addf %v, %across : !t
        mem.store %r, %y : !t, !m"""
    for shape, size in ("?x?", "150x150"), ("40x40", "40x40"):
        passes(program(body, shape), [f"rand:{size}", f"zeros:{size}"])


def test_outputs_with_no_axis_in_common_are_each_dealt_out():
    """No block may read back %y, of which it wrote only some rows."""
    body = """%e = math.exp %v : !t
        mem.store %e, %y : !t, !m
        %rows = array.max %e {axis = 1} : !t -> !row
        %cols = array.max %e {axis = 0} : !t -> !col
        mem.store %rows, %r : !row, memref<?xf32>
        mem.store %cols, %c : !col, memref<?xf32>"""
    text = program(body, arguments=", %r: memref<?xf32>, %c: memref<?xf32>")
    passes(text, ["rand:40x600", "zeros:40x600", "zeros:40", "zeros:600"])


def test_a_kernel_that_stores_nothing():
    passes(program(""))


def test_a_scalar_from_a_loop_whose_tensor_is_unused():
    body = """%taken = arith.cmpi sgt, %c3, %c1 : index
        %s = scf.if %taken -> (f32) {
          %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %v, %b = %half) -> (!t, f32) {
            %next = math.exp %a : !t
            %more = arith.addf %b, %half : f32
            scf.yield %next, %more : !t, f32
          }
          scf.yield %r#1 : f32
        } else {
          scf.yield %half : f32
        }
        %w = splat(%s)
        mem.store %w, %y : !t, !m"""
    passes(program(body, "3x5"))


def test_a_long_chain_of_reductions_is_cut():
    links = [normalised(f"a{n}", f"a{n + 1}") for n in range(24)]
    text = program(
        "\n".join(["%a0 = arith.negf %v : !t", *links, "mem.store %a24, %y : !t, !m"]), "1x2100"
    )
    tiled = tilec.optimize(text, "array-to-tile{ub-bytes=16384}")
    assert len(tiled.walk()) < 100 * len(links) * 4
    args = ["rand", "zeros"]
    np.testing.assert_allclose(tilec.run(tiled, args)[1], tilec.run(text, args)[1], atol=1e-5)


def test_narrow_rows_do_not_go_through_the_scratch_that_wide_ones_need():
    text = named_program("carried_row_with_no_free_output", "?x?")
    (kernel,) = kernels(tilec.optimize(text, "array-to-tile"))
    narrow, wide = next(op for op in kernel.body if op.regions).regions
    (scratch,) = [each for each in kernel.args if kernel.scratch_shape(each.index)]
    assert set(scratch.users).isdisjoint(narrow.walk())
    assert not set(scratch.users).isdisjoint(wide.walk())
    passes(text, ["rand:9x70", "zeros:9x70", 2])


def test_a_free_output_spares_the_scratch():
    text = named_program("carried_row_in_a_dynamic_loop", "?x?")
    (kernel,) = kernels(tilec.optimize(text, "array-to-tile"))
    assert not any(kernel.scratch_shape(each.index) for each in kernel.args)


def test_a_divisor_whose_reciprocal_overflows_still_divides():
    body = """%top = array.max %v {axis = 1} : !t -> !row
        %tops = spread_rows(%top)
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
        %halves = splat(%half)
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
