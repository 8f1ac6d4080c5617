"""The executor's array semantics, the analyses' Python interface, and what the route refuses."""

import dataclasses

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from tilec.analysis.reductions import reduction_domains
from tilec.analysis.shapes import Shapes
from tilec.dialects.func import functions

SOFTMAX = EXAMPLES / "softmax.mlir"


def test_the_executor_gives_numpys_softmax():
    x = np.random.default_rng(0).standard_normal((3, 9)).astype(np.float16)
    exp = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(tilec.run(SOFTMAX, [x, x])[1], exp / exp.sum(1)[:, None], 1e-3)


def test_the_executor_traps_on_shapes_that_differ():
    with pytest.raises(tilec.CompileError, match="writes 2x3 elements to %y, which has 2x4"):
        tilec.run(SOFTMAX, ["rand:2x3", "zeros:2x4"])
    with pytest.raises(tilec.CompileError, match="cannot repeat 4 elements to 2x3"):
        tilec.run(EXAMPLES / "rmsnorm.mlir", ["rand:2x3", "rand:4", "zeros:2x3", 0.1])


def test_the_executor_traps_on_a_temporary_that_nothing_wrote():
    program = """func.func @f(%y: memref<2xf32>) {
      %t = mem.alloc() : memref<2xf32>
      %v = mem.load %t : memref<2xf32> -> tensor<2xf32>
      mem.store %v, %y : tensor<2xf32>, memref<2xf32>
      return
    }"""
    with pytest.raises(tilec.CompileError, match="reads %t before anything is stored to it"):
        tilec.run(program, ["zeros"])


def test_equal_extents_of_arguments():
    (function,) = functions(tilec.parse(EXAMPLES / "layernorm.mlir"))
    assert [each.sources for each in Shapes(function).extents] == [
        ((0, 0), (3, 0), (4, 0)),
        ((0, 1), (1, 0), (2, 0), (3, 1)),
    ]


def test_a_domain_is_immutable_and_names_its_ops():
    (function,) = functions(tilec.parse(SOFTMAX))
    top, total = reduction_domains(function)
    assert (top.operand.name, top.result.name, top.kind, top.axis) == ("v", "max", "max", 1)
    assert top.peers == (total.op,) and [op.result.name for op in top.broadcasts] == ["maxes"]
    assert top.input_shape == (*top.parallel_shape, top.extent) and top.is_row_vector_legal
    with pytest.raises(dataclasses.FrozenInstanceError):
        top.axis = 0


@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_a_triton_schedule_changes_no_other_target(target):
    text = SOFTMAX.read_text().replace("?x?", "?x64")
    scheduled = tilec.optimize(text, "schedule-reductions{schedule=row-vector}")
    assert tilec.compile(scheduled, target) == tilec.compile(text, target, schedule="row-vector")
    assert tilec.compile(scheduled, target) == tilec.compile(text, target)


def test_explain_gives_the_domain_the_schedule_and_the_reasons():
    text = SOFTMAX.read_text().replace("%sum, %v {axes = [1]}", "%sum, %v {axes = [0]}")
    (entry,) = tilec.explain(text, "triton")["functions"]
    assert [each["rejection"] for each in entry["domains"]] == ["broadcast"] * 2
    assert "%sum is broadcast along the wrong axes" in entry["domains"][0]["reason"]
    assert entry["schedule"] == "auto" and len(entry["launches"]) == 2
    (entry,) = tilec.explain(SOFTMAX.read_text().replace("?x?", "?x64"), "triton")["functions"]
    assert entry["launches"][0]["variants"] == ["resident"]
    assert entry["launches"][0]["rejected"]["looped"] == "a row of 64 always fits the registers"


@pytest.mark.parametrize("target", ["triton", "pto"])
def test_explain_takes_a_returned_tensor_for_an_output(target):
    text = """func.func @f(%x: tensor<4x64xf32>) -> tensor<4xf32> {
      %sum = array.sum %x {axis = 1} : tensor<4x64xf32> -> tensor<4xf32>
      return %sum : tensor<4xf32>
    }"""
    (entry,) = tilec.explain(text, target)["functions"]
    (domain,) = entry["domains"]
    assert "reason" not in domain and domain["outputs"] == [["mem.store", [4]]]
    assert target == "triton" or entry["tiling"]["scratch"] == []


LOAD = "%v = mem.load %x : memref<4xT> -> tensor<4xT>"
STORE = "mem.store %v, %x : tensor<4xT>, memref<4xT>"


@pytest.mark.parametrize(
    ("element", "more", "body", "message"),
    [
        ("f8E5M2", "", f"{LOAD} {STORE.replace('store', 'atomic_add')}", "no atomic add of f8E5M2"),
        ("i8", "", f"{LOAD} {STORE.replace('store', 'atomic_add')}", "no atomic add of i8"),
        ("f32", ", %t: vector<4xT>", f"{LOAD} {STORE}", "which is no memref or scalar"),
        ("f32", "", f"{LOAD} {STORE} func.call @g() : () -> ()", "'func.call' op has no Triton"),
        (
            "f32",
            ", %z: memref<4xT>, %c: i1",
            f"{LOAD} %y = arith.select %c, %x, %z : memref<4xT> {STORE.replace('%x', '%y')}",
            "uses %y, a buffer that is chosen at run time",
        ),
        (
            "f32",
            ", %s: f32, %n: i32",
            f"{LOAD} %k = arith.bitcast %s : f32 to i32 scf.for %i = %n to %k step %n : i32 {{ {STORE} }}",
            "steers a loop or branch on the host",
        ),
    ],
)
def test_what_cannot_be_guaranteed_is_an_error(element, more, body, message):
    program = f"func.func private @g() func.func @f(%x: memref<4xT>{more}) {{ {body} return }}"
    with pytest.raises(tilec.CompileError, match=message):
        tilec.compile(program.replace("T>", f"{element}>"), target="triton")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schedule": "rows"}, "the schedule must be auto, row-vector or scalar"),
        ({"num_warps": 3}, "num-warps must be 1, 2, 4, 8, 16 or 32, not 3"),
        ({"max_num_configs": 0}, "max-num-configs must be at least 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tilec.CompileError, match=message):
        tilec.compile(SOFTMAX, target="triton", **options)
