"""`tilec check` passes what is right, fails what is wrong, and says which pass is at fault."""

import subprocess
import sys

import pytest

import tilec
from support import EXAMPLES, corpus
from support.commands import command, environment
from tilec.dialects import scf, tile
from tilec.dialects.interfaces import Allocation, SyncOp
from tilec.driver.comparing import first_difference
from tilec.ir.pass_manager import PASSES
from tilec.passes import find_pass

SOFTMAX = EXAMPLES / "tile_softmax.mlir"


def spoil(monkeypatch, name, damage):
    """Makes a pass damage its own output."""
    real = find_pass(name)

    def spoiled(root):
        real.function(root)
        damage(root)

    monkeypatch.setitem(PASSES, name, real._replace(function=spoiled))


def swap_a_subtraction(root):
    for op in root.find(tile.Sub):
        op.lhs, op.rhs = op.rhs, op.lhs


def stack_all_buffers(root):
    for op in root.find(Allocation):
        op.place(0)


def drop_the_flags(root):
    for op in root.find(SyncOp):
        if "flag" in op.name:
            op.erase()


def drop_all_sync(root):
    for op in root.find(SyncOp):
        op.erase()


@pytest.mark.parametrize("target", ["pto", "ascendc"])
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("inject-tmp-buffer", swap_a_subtraction),
        ("plan-memory", stack_all_buffers),
        ("insert-sync", drop_the_flags),
        ("insert-sync", drop_all_sync),
    ],
)
def test_the_first_pass_at_fault_is_named(target, name, damage, monkeypatch):
    spoil(monkeypatch, name, damage)
    written, lowered = tilec.check(SOFTMAX, targets=[target])
    assert written
    assert not lowered
    assert lowered.culprit == name
    assert f"the first pass at fault is '{name}'" in str(lowered.error)


def test_many_files_give_a_table_and_one_bad_file_does_not_stop_the_rest(tmp_path):
    (broken := tmp_path / "broken.mlir").write_text("func.func @f(")
    (unloaded := tmp_path / "unloaded.mlir").write_text(
        SOFTMAX.read_text().replace("tile.load", "//")
    )
    done = command("tilec", "check", broken, unloaded, SOFTMAX)
    assert done.returncode == 1
    assert "'tile.store' op writes undefined data to argument 1 (%y)" in done.stderr
    assert done.stdout.endswith("3 files: 1 error, 1 trap, 3 ok\n")


LOOKUP = """func.func @lookup(%table: !pto.ptr<f32>, %indices: !pto.ptr<i32>, %out: !pto.ptr<f32>,
    %n: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %far = arith.constant 5000 : index
  %bias = arith.constant BIAS : index
  %view = pto.make_tensor_view %table, shape = [%c2], strides = [%c1] : !pto.tensor_view<?xf32>
  scf.for %i = %c2 to %n step %c1 {
    %raw = pto.load_scalar %indices[%i] : !pto.ptr<i32> -> i32
    %index = arith.index_cast %raw : i32 to index
    %at = arith.addi %index, %bias : index
    %value = pto.load_scalar %table[%at] : !pto.ptr<f32> -> f32
    %to = arith.addi %i, %far : index
    pto.store_scalar %value, %out[%to] : !pto.ptr<f32>, f32
  }
  return
}"""


def test_made_up_arguments_are_in_range_and_make_the_kernel_work():
    table, indices, out, n = tilec.run(LOOKUP.replace("BIAS", "0"))
    assert table.shape == (2,)
    assert n > 2
    assert out[5002 : 5000 + n].tolist() == table[indices[2:n]].tolist()


def test_where_no_value_fits_the_argument_is_named():
    (verdict,) = tilec.check(LOOKUP.replace("BIAS", "100000"))
    assert verdict.status == "needs --arg"
    assert "argument 1 (%indices)" in str(verdict.error)


def test_a_sample_of_the_model_kernels_checks_unaided():
    files = sorted(corpus().glob("models/vector/*/*.pto"))[::12]
    passed = [all(tilec.check(file)) for file in files if file.stat().st_size < 100_000]
    assert sum(passed) >= 0.9 * len(passed) > 15


@pytest.mark.parametrize("flags", [[], ["--target", "pto"]])
def test_the_golden_qwen3_cases_pass_through_the_commands(flags):
    runner = corpus().parent / "tools" / "run_cases.py"
    if not runner.exists():
        pytest.skip("the corpus comes without its runner")
    words = [sys.executable, runner, *flags, corpus() / "qwen3"]
    done = subprocess.run(words, capture_output=True, text=True, env=environment())
    assert done.stdout == "3 passed, 0 failed\n"


TWO_PRECISIONS = """func.func @k(%x: memref<64xf32>, %exact: memref<64xf32>, %rough: memref<64xbf16>) {
  %v = mem.load %x : memref<64xf32> -> tensor<64xf32>
  %h = arith.truncf %v : tensor<64xf32> to tensor<64xbf16>
  mem.store %v, %exact : tensor<64xf32>, memref<64xf32>
  mem.store %h, %rough : tensor<64xbf16>, memref<64xbf16>
  return
}"""


def test_each_output_is_judged_by_what_flows_into_it():
    x, exact, rough = wanted = tilec.run(TWO_PRECISIONS)
    off = (rough.astype("f4") * 1.01).astype(rough.dtype)
    assert first_difference(wanted.kernel, wanted, [x, exact, off]) is None
    assert "(%exact) differ" in first_difference(wanted.kernel, wanted, [x, exact * 1.001, rough])


@pytest.mark.parametrize("version", range(3))
def test_a_fault_in_any_one_tiling_is_found(version, monkeypatch):
    def spoil_one_version(root):
        branch = next(op for op in root.find(scf.If) if op.otherwise.first)
        inner = next(op for op in branch.otherwise if isinstance(op, scf.If))
        for op in (branch.then, inner.then, inner.otherwise)[version].walk():
            if isinstance(op, tile.Store):
                op.erase()

    spoil(monkeypatch, "array-to-tile", spoil_one_version)
    _, lowered = tilec.check(EXAMPLES / "softmax.mlir", targets=["ascendc"])
    assert lowered.culprit == "array-to-tile"
