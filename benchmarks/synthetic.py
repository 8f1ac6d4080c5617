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


def tile_function(name, ops):
    """Loads, computes and stores, with fresh buffers each time and a loop now and then."""
    tile, column = "!tile.buf<8x128xf32, ub>", "!tile.buf<8xf32, ub>"
    steps = max(1, ops // 12)
    x, y = f"memref<{8 * steps}x128xf32>", f"memref<{8 * steps}xf32>"
    lines = [f"func.func @{name}(%x: {x}, %y: {y}, %n: index) {{"]
    lines.append("  %c0 = arith.constant 0 : index\n  %c1 = arith.constant 1 : index")
    for k in range(steps):
        lines.append(f"""\
  %a{k} = tile.alloc : {tile}
  %b{k} = tile.alloc : {tile}
  %s{k} = tile.alloc : {column}
  tile.load %x[{8 * k}, 0], %a{k} : {x}, {tile}
  tile.exp ins(%a{k} : {tile}) outs(%b{k} : {tile})
  scf.for %i = %c0 to %n step %c1 {{
    tile.load %x[%i, 0], %a{k} : {x}, {tile}
    tile.add ins(%a{k}, %b{k} : {tile}, {tile}) outs(%b{k} : {tile})
  }}
  tile.reduce_sum ins(%b{k} : {tile}) outs(%s{k} : {column}) {{axis = -1}}
  tile.store %s{k}, %y[{8 * k}] : {column}, {y}""")
    return "\n".join([*lines, "  return\n}\n"])


def array_function(name, ops):
    """A chain of row normalisations."""
    full, rows = "tensor<?x512xf32>", "tensor<?xf32>"
    lines = [f"func.func @{name}(%x: memref<?x512xf32>, %y: memref<?x512xf32>) {{"]
    lines.append(f"  %v0 = mem.load %x : memref<?x512xf32> -> {full}")
    steps = max(1, ops // 6)
    for k in range(steps):
        lines.append(f"""\
  %e{k} = math.absf %v{k} : {full}
  %q{k} = arith.mulf %e{k}, %e{k} : {full}
  %s{k} = array.sum %q{k} {{axis = -1}} : {full} -> {rows}
  %r{k} = math.rsqrt %s{k} : {rows}
  %b{k} = array.broadcast %r{k}, %v{k} {{axes = [1]}} : {rows}, {full} -> {full}
  %v{k + 1} = arith.mulf %v{k}, %b{k} : {full}""")
    lines.append(f"  mem.store %v{steps}, %y : {full}, memref<?x512xf32>")
    return "\n".join([*lines, "  return\n}\n"])


def vector_function(name, ops):
    """Scales, widens and narrows logical vectors, each read from where the last was stored."""
    half, wide, ub = "!pto.vmi.vreg<256xbf16>", "!pto.vmi.vreg<256xf32>", "!pto.ptr<bf16, ub>"
    lines = [
        f"func.func @{name}() {{",
        "  %zero = arith.constant 0 : i64",
        "  %c1 = arith.constant 1 : index",
        f"  %p = pto.castptr %zero : i64 -> {ub}",
        "  pto.vecscope {",
    ]
    for k in range(max(1, ops // 9)):
        lines.append(f"""\
    %from{k} = arith.constant {k % 256 * 256} : index
    %to{k} = arith.constant {(k + 1) % 256 * 256} : index
    %s{k} = pto.vmi.vload %p[%from{k}], %c1 {{dist_mode = "brc", group = 8}} : {ub} -> {half}
    %v{k} = pto.vmi.vload %p[%from{k}] : {ub} -> {half}
    %m{k} = pto.vmi.vmul %v{k}, %s{k} : {half}, {half} -> {half}
    %w{k} = pto.vmi.vcvt %m{k} : {half} -> {wide}
    %d{k} = pto.vmi.vadd %w{k}, %w{k} : {wide}, {wide} -> {wide}
    %n{k} = pto.vmi.vcvt %d{k} : {wide} -> {half}
    pto.vmi.vstore %n{k}, %p[%to{k}] : {half}, {ub}""")
    return "\n".join([*lines, "  }\n  return\n}\n"])


def calling_function(name, ops):
    """A chain of calls to one small helper."""
    lines = [
        f"""\
func.func private @{name}_step(%a: f32) -> f32 {{
  %b = arith.mulf %a, %a : f32
  %c = math.sqrt %b : f32
  return %c : f32
}}
func.func @{name}(%v0: f32) -> f32 {{"""
    ]
    lines += [f"  %v{k + 1} = call @{name}_step(%v{k}) : (f32) -> f32" for k in range(ops)]
    return "\n".join([*lines, f"  return %v{ops} : f32\n}}\n"])


def register_function(name, ops):
    """Register instructions between copies, with no vector scope and no sync."""
    gm, ub, vreg = "!pto.ptr<f32, gm>", "!pto.ptr<f32, ub>", "!pto.vreg<64xf32>"
    lines = [
        f"func.func @{name}(%g: {gm}, %p: {ub}, %o: index, %n: i64) {{",
        '  %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>',
    ]
    for k in range(max(1, ops // 5)):
        lines.append(f"""\
  pto.mte_gm_ub %g, %p, %n, %n nburst(%n, %n, %n) : {gm}, {ub}, i64, i64, i64, i64, i64
  %v{k} = pto.vlds %p[%o] : {ub} -> {vreg}
  %e{k} = pto.vexp %v{k}, %all : {vreg}, !pto.mask<b32> -> {vreg}
  pto.vsts %e{k}, %p[%o], %all : {vreg}, {ub}, !pto.mask<b32>
  pto.mte_ub_gm %p, %g, %n nburst(%n, %n, %n) : {ub}, {gm}, i64, i64, i64, i64""")
    return "\n".join([*lines, "  return\n}\n"])
