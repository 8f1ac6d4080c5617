"""What insert-sync promises beyond the absence of races: few flags, legal ids, and overlap."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilec
from support import EXAMPLES, corpus
from tilec.dialects.pto.common import Barrier, FlagOp, SetFlag
from tilec.ir import print_ir

TARGETS = ["pto", "ascendc"]
ROW = "!tile.buf<64xf32, ub>"
DATA = "memref<4096xf32>"
X = np.arange(4096, dtype=np.float32)


def kernel(lines, arguments=""):
    constants = [f"%c{n} = arith.constant {n} : index" for n in (0, 1, 64, 128, 1024, 4096)]
    head = f"func.func @f(%x: {DATA}, %y: {DATA}{arguments}) {{"
    return "\n".join([head, *constants, *lines, "return }"])


def same_when_lowered(source, target, *scalars):
    module = tilec.lower(source, target)
    arguments = [X, np.zeros_like(X), *scalars]
    assert_array_equal(tilec.run(module, arguments)[1], tilec.run(source, arguments)[1])
    assert print_ir(tilec.optimize(module, "insert-sync")) == print_ir(module)
    return module


@pytest.mark.parametrize("target", TARGETS)
def test_a_softmax_has_two_flag_pairs(target):
    (entry,) = tilec.explain(EXAMPLES / "tile_softmax.mlir", target)["functions"]
    pairs = [(flag["from"], flag["to"]) for flag in entry["sync"]["flags"]]
    assert pairs == [("PIPE_MTE2", "PIPE_V"), ("PIPE_V", "PIPE_MTE3")]
    assert len(tilec.lower(EXAMPLES / "tile_softmax.mlir", target).find(FlagOp)) == 4


@pytest.mark.parametrize(("target", "limit"), [("pto", 7), ("ascendc", 5)])
@pytest.mark.parametrize("in_a_loop", [False, True])
def test_more_buffers_in_flight_than_there_are_ids(target, limit, in_a_loop):
    names = range(16)
    lines = [f"%b{n} = tile.alloc : {ROW}" for n in names]
    lines.append(
        "scf.for %i = %c0 to %c4096 step %c1024 {"
        if in_a_loop
        else "%i = arith.addi %c0, %c0 : index"
    )
    for n in names:
        lines += [
            f"%k{n} = arith.constant {64 * n} : index",
            f"%at{n} = arith.addi %i, %k{n} : index",
        ]
    lines += [f"tile.load %x[%at{n}], %b{n} : {DATA}, {ROW}" for n in names]
    lines += [f"tile.neg ins(%b{n} : {ROW}) outs(%b{n} : {ROW})" for n in names]
    lines += [f"tile.store %b{n}, %y[%at{n}] : {ROW}, {DATA}" for n in names]
    module = same_when_lowered(kernel([*lines, "}" * in_a_loop]), target)
    assert limit - 1 <= max(op.flag[2] for op in module.find(FlagOp)) <= limit
    assert [op.pipe for op in module.find(Barrier)] == ["PIPE_ALL"]


def double_buffered():
    lines = [f"%{name}{half} = tile.alloc : {ROW}" for name in ("in", "out") for half in (0, 1)]
    lines += ["scf.for %at0 = %c0 to %n step %c128 {", "%at1 = arith.addi %at0, %c64 : index"]
    for half in (0, 1):
        lines += [
            f"tile.load %x[%at{half}], %in{half} : {DATA}, {ROW}",
            f"tile.abs ins(%in{half} : {ROW}) outs(%out{half} : {ROW})",
            f"tile.store %out{half}, %y[%at{half}] : {ROW}, {DATA}",
        ]
    return kernel([*lines, "}"], ", %n: index")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("length", [0, 128, 4096])
def test_a_primed_loop_balances_however_often_it_runs(target, length):
    same_when_lowered(double_buffered(), target, length)


@pytest.mark.parametrize("target", TARGETS)
def test_the_pipes_of_a_double_buffered_loop_overlap(target):
    (entry,) = tilec.explain(double_buffered(), target, args=[X, X, 4096])["functions"]
    assert sum(flag["next_iteration"] for flag in entry["sync"]["flags"]) == 4
    assert entry["sync"]["barriers"] == {"PIPE_ALL": 1}
    assert max(entry["cost"]["pipes"].values()) > 0.85 * entry["cost"]["cycles"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("distance", [0, 64, 128, 32])
def test_a_loop_that_reads_what_it_stored(target, distance):
    lines = [
        f"%a = tile.alloc : {ROW}",
        f"%b = tile.alloc : {ROW}",
        f"%distance = arith.constant {distance} : index",
        f"tile.load %x[64], %b : {DATA}, {ROW}",
        "scf.for %i = %c0 to %c1024 step %c64 {",
        "%ahead = arith.addi %i, %distance : index",
        f"tile.store %b, %y[%ahead] : {ROW}, {DATA}",
        f"tile.load %y[%i], %a : {DATA}, {ROW}",
        "}",
        f"tile.store %a, %y[2048] : {ROW}, {DATA}",
    ]
    same_when_lowered(kernel(lines), target)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("rows", ["64", "?"])
def test_stores_of_neighbouring_columns_need_no_barrier(target, rows):
    buffer, matrix = "!tile.buf<8x64xf32, ub>", f"memref<{rows}x1024xf32>"
    source = f"""func.func @f(%y: {matrix}, %s: f32) {{
      %c0 = arith.constant 0 : index
      %c64 = arith.constant 64 : index
      %c1000 = arith.constant 1024 : index
      %a = tile.alloc : {buffer}
      tile.fill ins(%s : f32) outs(%a : {buffer})
      scf.for %j = %c0 to %c1000 step %c64 {{ tile.store %a, %y[0, %j] : {buffer}, {matrix} }}
      return
    }}"""
    assert [op.pipe for op in tilec.lower(source, target).find(Barrier)] == ["PIPE_ALL"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("trips", [0, 1, 4])
def test_buffers_that_a_loop_swaps(target, trips):
    lines = [
        f"%a = tile.alloc : {ROW}",
        f"%b = tile.alloc : {ROW}",
        f"tile.load %x[0], %a : {DATA}, {ROW}",
        f"%r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%now = %a, %next = %b) -> ({ROW}, {ROW}) {{",
        f"tile.load %x[64], %next : {DATA}, {ROW}",
        f"tile.add ins(%now, %next : {ROW}, {ROW}) outs(%next : {ROW})",
        f"scf.yield %next, %now : {ROW}, {ROW} }}",
        f"tile.store %r#0, %y[0] : {ROW}, {DATA}",
    ]
    same_when_lowered(kernel(lines, ", %n: index"), target, trips)


def test_a_barrier_after_every_op():
    passes = "plan-memory,insert-sync{barrier-after-every-op}"
    module = tilec.optimize(double_buffered(), passes)
    assert not module.find(SetFlag)
    assert len(module.find(Barrier)) == 7
    assert print_ir(tilec.optimize(module, passes)) == print_ir(module)
    assert_array_equal(tilec.run(module, [X, X * 0, 4096])[1], X)


@pytest.mark.parametrize("kind", ["vector", "cube"])
def test_no_model_needs_a_barrier_on_all_pipes_before_its_end(kind):
    paths = sorted((corpus() / "models" / kind).rglob("*.pto"))
    assert paths
    for path in paths:
        module = tilec.lower(path, "pto")
        for op in module.find(Barrier):
            assert op.pipe != "PIPE_ALL" or op.next.terminator, path
        assert len(tilec.optimize(module, "insert-sync").walk()) == len(module.walk()), path
