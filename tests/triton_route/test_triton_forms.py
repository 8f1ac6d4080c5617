"""Programs whose form, and not whose arithmetic, is the point."""

import numpy as np
import pytest

import tilec
from support.triton_modules import call, load

ALIASES = {
    "!M": "memref<?x?xf32>",
    "!T": "tensor<?x?xf32>",
    "!R": "memref<?xf32>",
    "!V": "tensor<?xf32>",
}

#: Each takes buffers of these shapes, and maybe scalars.
PROGRAMS = {
    "a bias and no reduction": (
        """(%x: !M, %b: !R, %y: !M) {
        %v = mem.load %x : !M -> !T
        %w = mem.load %b : !R -> !V
        %ws = array.broadcast %w, %v {axes = [0]} : !V, !T -> !T
        %sum = arith.addf %v, %ws : !T
        mem.store %sum, %y : !T, !M""",
        [(3, 5), (5,), (3, 5)],
    ),
    "an outer product": (
        """(%x: !R, %y: !M) {
        %like = mem.load %y : !M -> !T
        %v = mem.load %x : !R -> !V
        %e = math.exp %v : !V
        %down = array.broadcast %e, %like {axes = [1]} : !V, !T -> !T
        %along = array.broadcast %e, %like {axes = [0]} : !V, !T -> !T
        %product = arith.subf %down, %along : !T
        mem.store %product, %y : !T, !M""",
        [(4,), (4, 4)],
    ),
    "a kept axis of one": (
        """(%x: !M, %y: memref<?x1xf32>) {
        %v = mem.load %x : !M -> !T
        %like = mem.load %y : memref<?x1xf32> -> tensor<?x1xf32>
        %max = array.max %v {axis = 1} : !T -> !V
        %kept = array.broadcast %max, %like {axes = [1]} : !V, tensor<?x1xf32> -> tensor<?x1xf32>
        mem.store %kept, %y : tensor<?x1xf32>, memref<?x1xf32>""",
        [(3, 5), (3, 1)],
    ),
    "a reduced axis of one": (
        """(%x: memref<?x1xf32>, %y: memref<?x1xf32>) {
        %v = mem.load %x : memref<?x1xf32> -> tensor<?x1xf32>
        %sum = array.sum %v {axis = 1} : tensor<?x1xf32> -> !V
        %sums = array.broadcast %sum, %v {axes = [1]} : !V, tensor<?x1xf32> -> tensor<?x1xf32>
        %out = arith.mulf %v, %sums : tensor<?x1xf32>
        mem.store %out, %y : tensor<?x1xf32>, memref<?x1xf32>""",
        [(3, 1), (3, 1)],
    ),
    "a sum of what no buffer holds": (
        """(%x: !M, %y: !R) {
        %like = mem.load %x : !M -> !T
        %i = array.iota %like {axis = 1} : !T -> tensor<?x?xi32>
        %v = arith.sitofp %i : tensor<?x?xi32> to !T
        %sum = array.sum %v {axis = 1} : !T -> !V
        mem.store %sum, %y : !V, !R""",
        [(3, 5), (3,)],
    ),
    "a column's result along the rows, in place": (
        """(%x: !M) {
        %v = mem.load %x : !M -> !T
        %max = array.max %v {axis = 0} : !T -> !V
        %maxes = array.broadcast %max, %v {axes = [1]} : !V, !T -> !T
        %out = arith.subf %v, %maxes : !T
        mem.store %out, %x : !T, !M""",
        [(4, 4)],
    ),
    "a swap": (
        """(%x: !R, %y: !R, %k: index) {
        %c1 = arith.constant 1 : index
        scf.for %i = %c1 to %k step %c1 {
          %a = mem.load %x : !R -> !V
          %b = mem.load %y : !R -> !V
          mem.store %b, %x : !V, !R
          mem.store %a, %y : !V, !R
        }""",
        [(5,), (5,), 4],
    ),
    "sinkhorn": (
        """(%x: !M, %k: index) {
        %c1 = arith.constant 1 : index
        %v = mem.load %x : !M -> !T
        %r = scf.for %i = %c1 to %k step %c1 iter_args(%a = %v) -> (!T) {
          %rows = array.sum %a {axis = 1} : !T -> !V
          %by_row = array.broadcast %rows, %a {axes = [1]} : !V, !T -> !T
          %b = arith.divf %a, %by_row : !T
          %cols = array.sum %b {axis = 0} : !T -> !V
          %by_col = array.broadcast %cols, %a {axes = [0]} : !V, !T -> !T
          %c = arith.divf %b, %by_col : !T
          scf.yield %c : !T
        }
        mem.store %r, %x : !T, !M""",
        [(3, 5), 4],
    ),
    "an extent that only the other types fix": (
        """(%x: memref<3x?xf32>, %y: !R) {
        %v = mem.load %x : memref<3x?xf32> -> tensor<3x?xf32>
        %sum = array.sum %v {axis = 1} : tensor<3x?xf32> -> tensor<3xf32>
        mem.atomic_add %sum, %y : tensor<3xf32>, !R""",
        [(3, 5), (3,)],
    ),
    "a test of a row, and of each element": (
        """(%x: !M, %limit: f32) {
        %v = mem.load %x : !M -> !T
        %sum = array.sum %v {axis = 1} : !T -> !V
        %limits = array.broadcast %limit, %sum : f32, !V -> !V
        %is_heavy = arith.cmpf ogt, %sum, %limits : !V
        %heavy = array.broadcast %is_heavy, %v {axes = [1]} : tensor<?xi1>, !T -> tensor<?x?xi1>
        %square = arith.mulf %v, %v : !T
        %small = arith.cmpf ult, %square, %v : !T
        %either = arith.xori %heavy, %small : tensor<?x?xi1>
        %out = arith.select %either, %square, %v : tensor<?x?xi1>, !T
        mem.store %out, %x : !T, !M""",
        [(4, 5), 2],
    ),
    "nothing": ("(%x: !R, %k: index) {", [(2,), 1]),
}


@pytest.mark.parametrize("schedule", ["auto", "row-vector"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_it_matches_the_executor(name, schedule):
    text, arguments = PROGRAMS[name]
    for alias, type in ALIASES.items():
        text = text.replace(alias, type)
    program = f"func.func @f{text}\nreturn }}"
    rng = np.random.default_rng(0)
    values = [each if isinstance(each, int) else rng.random(each, np.float32) for each in arguments]
    function = load(program, schedule=schedule, max_num_configs=1).f
    for layout in ("dense", "transposed"):
        results = zip(call(function, values, layout), tilec.run(program, values), strict=True)
        for got, wanted in results:
            np.testing.assert_allclose(got, wanted, 1e-5, 1e-6)
