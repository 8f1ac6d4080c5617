"""What the tiling achieves in the cost model, which is deterministic."""

import json

import ml_dtypes
import numpy as np
import pytest

import tilec
from support import EXAMPLES, ROOT, corpus

RMSNORM = ROOT / "benchmarks" / "kernels" / "rmsnorm_bf16.mlir"


def explained(program, target, args):
    (function,) = tilec.explain(program, target, args=args, blocks=1)["functions"]
    return function


@pytest.mark.parametrize("divides", [False, True], ids=["times_rsqrt", "over_sqrt"])
@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_rmsnorm_gives_the_qwen3_kernels_values_in_no_more_cycles(target, divides):
    text = RMSNORM.read_text()
    if divides:
        text = text.replace("math.rsqrt", "math.sqrt").replace("mulf %v, %rstds", "divf %v, %rstds")
    folder = corpus() / "qwen3" / "rmsnorm"
    args = [folder / f"arg{number}.bin" for number in range(3)]
    wanted = np.fromfile(folder / "expected1.bin", ml_dtypes.bfloat16).astype(np.float32)
    got = tilec.run(text, args, target=target)[1].astype(np.float32)
    np.testing.assert_allclose(got.reshape(-1), wanted, rtol=2**-7)
    theirs = explained(folder / "kernel.pto", "pto", args)["cost"]["cycles"]
    assert explained(text, target, args)["cost"]["cycles"] <= theirs


@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_softmax_keeps_the_vector_unit_busy(target):
    entry = explained(EXAMPLES / "softmax.mlir", target, ["rand:256x1024", "zeros:256x1024"])
    assert entry["cost"]["pipes"]["PIPE_V"] >= 0.95 * entry["cost"]["cycles"]
    versions = json.loads(json.dumps(entry["tiling"]))["versions"]
    assert [version["axes"][1].get("at_most") for version in versions] == [128, 1024, None, None]


def test_few_long_rows_are_shared_among_the_blocks():
    def cycles(blocks):
        args = ["rand:16x4096", "zeros:16x4096"]
        (entry,) = tilec.explain(EXAMPLES / "softmax.mlir", "pto", args=args, blocks=blocks)[
            "functions"
        ]
        return entry["cost"]["cycles"]

    assert cycles(40) < cycles(1) / 5


def test_the_fallback_for_distant_rows_costs_near_ones_no_flag():
    """The residual is updated in place, and its next columns are loaded while these are stored."""
    text = tilec.compile(EXAMPLES / "add_rmsnorm.mlir", "pto", emit="ir")
    walking = text[text.index("%rows_are_near") :]
    assert "set_flag[<PIPE_MTE3>, <PIPE_MTE2>" not in walking
