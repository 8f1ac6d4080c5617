"""The C++ for tile kernels, run on pto-isa's CPU simulator and checked against its A2/A3 code."""

import re

import numpy as np
import pytest

from support import EXAMPLES, chips, pto_isa
from support.tile_calls import APIS, PLAIN, Kernel, make_call
from support.tile_transfers import PADDED_LOADS


def _kernels():
    """Each call in f32 or its nearest, on padded rows; and some in other types and layouts."""
    for name in APIS | PLAIN:
        if not re.search("experiment|bilinear|cast/(ui16|ui32|bf16)", name):
            element = {"bitwise": "i16", "iota": "i32"}.get(name.partition("_")[0], "f32")
            yield name, element, (3, 100), "whole"
    for name in APIS:
        if re.match("reduce_sum/|broadcast/|sort|topk|gather|select|sigmoid|sin|clamp$", name):
            yield name, "f16", (9, 21), "dynamic"
    for name in ("reduce_sum/last", "reduce_max/first", "select", "bitwise_xor", "pow", "abs"):
        yield name, "i32", (3, 100), "slices"
    for name in ("copy", "fill", "broadcast/vector", "bitwise_xor"):
        yield name, "i8", (3, 33), "slices"
    yield from [("sort", "f32", (1, count), "whole") for count in (32, 256, 1000)]
    yield from [
        ("reduce_sum/last", "f32", shape, "whole") for shape in ((8, 1024), (1, 9000), (2, 9000))
    ]
    for name in ("compare/lt/scalar", "compare/ge", "select/scalar", "round", "add"):
        yield name, "i32" if "compare" in name else "f32", (3, 100), "slices"
        yield name, "f32", (3, 100), "in place"


KERNELS = {
    f"{name}/{element}/{shape[0]}x{shape[1]}/{layout}": Kernel(
        make_call(name, element, shape), layout
    )
    for name, element, shape, layout in _kernels()
}
LOADS = {
    name: load for name, load in PADDED_LOADS.items() if load.static is None or load.pad == 1.5
}
EXAMPLE_KERNELS = {name: EXAMPLES / f"{name}.mlir" for name in ("arena", "tile_softmax")}
PING_PONG = """
!rows = !tile.buf<4x20xf32, ub>
!sums = !tile.buf<4xf32, ub>
func.func @ping_pong(%x: memref<4x20xf32>, %y: memref<4xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tile.alloc : !rows
  %a = tile.alloc : !sums
  %b = tile.alloc : !sums
  tile.load %x[0, 0], %rows : memref<4x20xf32>, !rows
  tile.load %y[0], %a : memref<4xf32>, !sums
  %last:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %a, %q = %b) -> (!sums, !sums) {
    tile.reduce_sum ins(%rows : !rows) outs(%q : !sums)
    tile.sub ins(%q, %p : !sums, !sums) outs(%q : !sums)
    scf.yield %q, %p : !sums, !sums
  }
  tile.store %last#0, %y[0] : !sums, memref<4xf32>
  return
}
"""
PROGRAMS = (
    {"ping_pong": PING_PONG}
    | {name: each.text for name, each in (KERNELS | LOADS).items()}
    | EXAMPLE_KERNELS
)


@pytest.fixture(scope="module")
def program():
    return pto_isa.build(PROGRAMS)


def test_every_call_gives_numpys_values(program):
    for name, kernel in KERNELS.items():
        try:
            kernel.check(program.run(name, kernel.args))
        except AssertionError as error:
            error.add_note(f"in {name}")
            raise


def test_clipped_loads_and_stores(program):
    for name, load in LOADS.items():
        load.check(lambda args, name=name: program.run(name, args))


def test_a_view_of_a_buffer_that_comes_through_a_loop(program):
    x, y = np.ones((4, 20), np.float32), np.arange(4, dtype=np.float32)
    np.testing.assert_array_equal(program.run("ping_pong", [x, y, 3])[1], 20 - y)


def test_the_examples(program):
    a, b = np.random.default_rng(0).normal(size=(2, 32, 256)).astype(np.float32)
    sums = program.run("arena", [a, b, np.zeros(32, np.float32)])[2]
    np.testing.assert_allclose(sums, a.sum(1) + b.sum(1), atol=1e-4)
    x = np.concatenate([a, b])
    y = program.run("tile_softmax", [x, np.zeros_like(x)])[1]
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


def test_everything_instantiates_the_a2a3_templates():
    chips.type_check(PROGRAMS, "a2a3")
