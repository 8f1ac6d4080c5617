"""The printed module as a user meets it: its text, names, checks, tuning and launch plans."""

import ast
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import tilec
from support import EXAMPLES, ROOT
from support.triton_modules import call, device, launches, load, needs_gpu

SOFTMAX = EXAMPLES / "softmax.mlir"


def source(program=SOFTMAX, **options):
    return tilec.compile(program, target="triton", **options)


def kernels_in(text):
    return re.findall(r"^def _softmax_(\w+)\(", text, re.MULTILINE)


def test_it_imports_only_torch_triton_and_the_standard_library():
    nodes = list(ast.walk(ast.parse(source(EXAMPLES / "layernorm.mlir"))))
    modules = {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == {"torch", "triton"}


@pytest.mark.parametrize(
    ("shape", "wanted"),
    [
        ("?x?", ["two_pieces", "resident", "split", "looped"]),
        ("?x1024", ["resident"]),
        ("?x781", ["two_pieces", "resident"]),
        ("?x100000", ["split", "looped"]),
        ("70000x100000", ["looped"]),
    ],
)
def test_only_the_variants_that_the_types_allow(shape, wanted):
    rows = shape.partition("x")[0]
    text = source(SOFTMAX.read_text().replace("?x?", shape).replace("<?xf32", f"<{rows}xf32"))
    assert kernels_in(text) == wanted
    assert ("_split_tiling" in text) == ("split" in wanted)
    assert "triton.autotune(" not in text


def test_row_vector_is_one_program_and_one_vector_for_each_row():
    text = source(EXAMPLES / "layernorm.mlir", schedule="row-vector")
    kernel = text[text.index("def _layernorm_row_vector") : text.index("def layernorm(")]
    assert (
        kernel.count("tl.arange") == 1
        and kernel.count("tl.sum") == 2
        and "range(" not in kernel.replace("arange", "")
    )
    assert "tl.store(row_mean_ptr + row_mean_row, mean)" in kernel
    assert "tl.store(y_ptr + y_row + cols * y_col_stride, out, inside)" in kernel


def warps_of(module, *tensors):
    module.softmax(*tensors)
    (call,) = module._softmax_signature._calls.values()
    return {step.warps for plan in call._plans.values() for step, _ in plan}


@pytest.fixture
def torch():
    device()
    import torch

    return torch


@pytest.fixture
def x(torch):
    return torch.randn(2, 40, dtype=torch.float16, device=device())


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, [4, 8, 1]),
        ({"max_num_configs": 1}, [4]),
        ({"max_num_configs": 2}, [4, 8]),
        ({"num_warps": 2}, [2]),
        ({"num_warps": 16, "max_num_configs": 1}, [16]),
    ],
)
def test_row_vector_candidates(x, options, wanted):
    module = load(SOFTMAX, schedule="row-vector", **options)
    configs = module._softmax_row_vector.configs
    assert [(each.num_warps, each.num_stages) for each in configs] == [(n, 1) for n in wanted]
    assert warps_of(module, x, x.clone()) <= set(wanted)


def test_num_warps_overrides_the_rules(x):
    assert warps_of(load(SOFTMAX, num_warps=16), x, x.clone()) == {16}


def test_tuning_disturbs_no_output():
    """Without a GPU a stand-in for the clock runs each candidate, as the autotuner would."""
    ones, runs = np.ones((10, 4), np.float16), []

    def bench(kernel_call, quantiles):
        runs.append(kernel_call())
        return [1.0 / len(runs)] * len(quantiles)

    def tuned(name):
        module = load(EXAMPLES / f"{name}.mlir", schedule="row-vector")
        if device() == "cpu":
            module._can_tune = lambda tensor: True
            getattr(module, f"_{name}_row_vector").do_bench = bench
        return getattr(module, name)

    assert (call(tuned("column_sum"), [ones.astype("f4"), np.ones(4, "f4")])[1] == 11).all()
    assert (call(tuned("add_rmsnorm"), [ones, ones, ones[0], ones, 0.0])[1] == 2).all()
    assert len(runs) == (6 if device() == "cpu" else 0)


def test_the_checks_of_a_call(torch, x):
    softmax = load(SOFTMAX).softmax
    for y, kind, message in (
        (x.float(), TypeError, "softmax: y must have dtype torch.float16, not torch.float32"),
        (x.tolist(), TypeError, "every buffer must be a torch tensor"),
        (x[0].clone(), ValueError, "y must have rank 2, not 1"),
        (x[:, :5].clone(), ValueError, r"y must have the shape \(2, 40\), not \(2, 5\)"),
        (x.to("meta"), ValueError, "y is on meta, but x on"),
        (x[:1].clone().expand(2, 40), ValueError, "its elements must not share memory"),
        (x.view(40, 2).t(), ValueError, "it must not share memory with x"),
    ):
        with pytest.raises(kind, match=message):
            softmax(x, y)


def test_an_output_may_be_its_input(torch, x):
    wanted = x.float().softmax(1).half()
    load(SOFTMAX).softmax(x, x)
    torch.testing.assert_close(x, wanted)


def test_a_plan_is_made_once_for_each_layout(x):
    module = load(SOFTMAX)
    for y in (x.clone(), x.clone(), x.t().contiguous().t()):
        module.softmax(x, y)
    assert len(module._softmax_signature._calls) == 2


@needs_gpu
def test_new_sizes_reuse_compiled_kernels(torch):
    module = load(SOFTMAX)
    for rows, cols in ((1000, 1601), (1003, 1777), (5000, 1999)):
        x = torch.randn(rows, cols, dtype=torch.float16, device="cuda")
        module.softmax(x, torch.empty_like(x))
    assert len(module._COMPILED) == 1


@pytest.mark.parametrize(
    "name", ["sum", "max", "torch", "lambda", "_plan", "kernel", '"a.b\\0A\\22"']
)
def test_names_that_python_or_the_launcher_has_taken(name):
    text = (EXAMPLES / "layernorm.mlir").read_text().replace("@layernorm", f"@{name}")
    for old, new in (("x", "tl"), ("weight", "range"), ("bias", "tl_ptr"), ("eps", "options")):
        text = re.sub(rf"%{old}\b", f"%{new}", text)
    text = text.replace("%mean ", "%class ").replace("%mean,", "%class,").replace("%y", "%call")
    x = np.array([[1, 3]], np.float32)
    values = [x, x[0], x[0], x, x[:, 0].copy(), 0.0]
    np.testing.assert_allclose(tilec.run(text, values, target="triton")[3], [[0, 6]], atol=1e-6)


@pytest.mark.parametrize("name", ["softmax", "layernorm", "add_rmsnorm", "logsumexp"])
def test_every_plan_covers_its_rows_exactly(torch, name):
    """What the kernels assume of the rules, over more sizes than any test could run."""
    text = (EXAMPLES / f"{name}.mlir").read_text()
    module = load(text.replace("f32", "f16") if name == "layernorm" else text)
    (launch,) = launches(module)
    dtypes = {each.name: each.dtype for each in getattr(module, f"_{name}_signature").buffers}
    widths = {
        n + d for k in range(22) for n in (1 << k, 3 << k, 7 << k) for d in (-9, -1, 0, 1, 4, 8)
    }
    for rows, transposed in ((1, False), (150, False), (70000, False), (3, True), (5000, True)):
        for cols in sorted(each for each in widths if each >= 0):
            sizes = rows, cols
            tensors = [
                torch.empty([sizes[a] for a in each.axes], dtype=dtypes[each.name], device="meta")
                for each in launch.operands
            ]
            if transposed:
                tensors = [t.new_empty(cols, rows).t() if t.ndim == 2 else t for t in tensors]
            for step in module._plan(launch, sizes, tensors):
                v, kind = step.values, step.kernel.fn.__name__
                assert all(
                    n.bit_count() == 1 for n in (v["ROWS"], v["BLOCK"], v["PEEL"], step.warps)
                )
                assert step.warps <= 32 and v["ROWS"] * v["BLOCK"] <= 32768
                assert v["n_tiles"] * v["ROWS"] >= rows
                if kind.endswith("resident"):
                    assert v["BLOCK"] >= cols and v["PEEL"] == 1
                elif kind.endswith("two_pieces"):
                    assert v["BLOCK"] + v["REST"] >= cols
                    assert v["REST"] >= 2 * v["PEEL"] - 2 if v["PEEL"] > 1 else v["BLOCK"] <= cols
                elif kind.endswith("split"):
                    assert v["n_parts"] * v["chunk"] >= cols > (v["n_parts"] - 1) * v["chunk"]
                    assert v["ROWS"] * v["PARTS"] <= 8192
                    is_merged = v["STAGE"] == 0 or (v["PARTS"] == 1 and v["ROWS"] > 1)
                    assert is_merged or v["PARTS"] >= v["n_parts"]
                else:
                    assert cols > 0 and (v["PEEL"] == 1 or v["REST"] >= 2 * v["PEEL"] - 2)


def test_shifted_copies_of_what_rows_share():
    program = EXAMPLES / "rmsnorm.mlir"
    module = load(program)
    rule = module._Rule(lambda p: True, lambda p: module._Tiling(1, 16, 1, 16, p.peel, copies=True))
    module._rmsnorm_launch.kernels = [(rule, module._rmsnorm_looped)]
    rng = np.random.default_rng(0)
    values = [*(rng.standard_normal(s).astype(np.float16) for s in ((8, 29), 29, (8, 29))), 0.1]
    np.testing.assert_allclose(call(module.rmsnorm, values)[2], tilec.run(program, values)[2], 2e-3)


def test_every_example_compiles_for_sm_90_without_a_gpu(tmp_path):
    """In a process of its own, because this one may have switched Triton to its interpreter."""
    device()
    environment = {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"}
    environment |= {"CUDA_VISIBLE_DEVICES": "", "TRITON_CACHE_DIR": str(tmp_path)}
    environment["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(ROOT / "tests"), *sys.path])
    command = [sys.executable, "-m", "support.ahead_of_time"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("sm_90") == 9 * 5
