"""Synthetic programs of a chosen size."""

import random

_FLOAT_OPS = ["arith.addf", "arith.mulf", "arith.subf", "arith.maximumf"]
_INDEX_OPS = ["arith.addi", "arith.muli", "arith.subi", "arith.maxsi"]


def scalar_function(name, ops):
    """A function of about `ops` func, arith, math and scf ops, which any MLIR tool can read."""
    pick = random.Random(name).choice
    floats, indices = ["%x"], ["%n"]
    lines = [f"func.func @{name}(%x: f32, %n: index) -> (f32, index) {{"]
    for k in range(max(1, ops // 14)):
        a, b, i, j = floats[-1], pick(floats[-8:]), indices[-1], pick(indices[-8:])
        lines.append(f"""\
  %c{k} = arith.constant {k % 97 + 1} : index
  %f{k} = arith.constant {k % 13}.5 : f32
  %i{k} = {pick(_INDEX_OPS)} {i}, %c{k} : index
  %a{k} = {pick(_FLOAT_OPS)} {a}, %f{k} : f32
  %e{k} = math.exp %a{k} : f32
  %p{k} = arith.cmpi slt, %i{k}, {j} : index
  %s{k} = arith.select %p{k}, %e{k}, {b} : f32
  %r{k} = scf.for %t = {j} to %i{k} step %c{k} iter_args(%sum = %s{k}) -> (f32) {{
    %w = arith.index_cast %t : index to i32
    %g = arith.sitofp %w : i32 to f32
    %h = arith.mulf %e{k}, %f{k} : f32
    %m = arith.mulf %g, %h : f32
    %next = {pick(_FLOAT_OPS)} %sum, %m : f32
    scf.yield %next : f32
  }}""")
        floats.append(f"%r{k}")
        indices.append(f"%i{k}")
    lines.append(f"  return {floats[-1]}, {indices[-1]} : f32, index\n}}\n")
    return "\n".join(lines)


def module(function, ops, per_function):
    """`ops` ops in all, in functions of `per_function` each."""
    count = max(1, ops // per_function)
    return "".join(function(f"f{n}", ops // count) for n in range(count))
