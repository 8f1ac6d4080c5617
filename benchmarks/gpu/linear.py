"""Times gelu(x @ w^T + b) in bf16 on a GPU, beside torch and torch.compile.

The shapes are the first layer of an MLP in six language models. They are timed as `speed.py` times
its cases, with inputs of their own for each call, once the result has been checked against float64.
"""

from __future__ import annotations

import statistics
from pathlib import Path
from typing import Any

import torch
import triton
from speed import microseconds
from torch.nn import functional

import tilec
from tilec.targets.triton.running import load_source

PROGRAM = Path(__file__).parents[1] / "kernels" / "linear_gelu.mlir"
#: Tokens, inputs and outputs.
SHAPES = {
    "BERT-large": (8192, 1024, 4096),
    "GPT-2 XL": (4096, 1600, 6400),
    "Phi-2": (2048, 2560, 10240),
    "GPT-J 6B": (2048, 4096, 16384),
    "Falcon 7B": (512, 4544, 18176),
    "GPT-NeoX 20B, decoding": (16, 6144, 24576),
}


def eager(inputs: list[torch.Tensor], _: object = None) -> torch.Tensor:
    return functional.gelu(functional.linear(*inputs))


def rotation_of(tokens: int, inputs: int, outputs: int) -> list[Any]:
    def normal(*shape: int) -> torch.Tensor:
        return torch.randn(shape, device="cuda", dtype=torch.bfloat16)

    x, w, y = (tokens, inputs), (outputs, inputs), (tokens, outputs)
    return [
        ([normal(*x), normal(*w) / inputs**0.5, normal(outputs)], [normal(*y)]) for _ in range(8)
    ]


def contestants(module: Any) -> dict[str, Any]:
    def ours(inputs: list[torch.Tensor], outputs: list[torch.Tensor]) -> torch.Tensor:
        module.linear_gelu(*inputs, *outputs)
        return outputs[0]

    compiled = torch.compile(eager, dynamic=False)
    return {"tilec": ours, "eager": eager, "compile": lambda inputs, _: compiled(inputs)}


def checked_time(run: Any, rotation: list[Any]) -> float:
    inputs, outputs = rotation[0]
    outputs[0].fill_(torch.nan)
    exact = eager([each.double() for each in inputs])
    error = (run(inputs, outputs).double() - exact).norm() / exact.norm()
    assert error < 5e-3, error
    return float(microseconds(run, rotation))


def main() -> None:
    print(torch.cuda.get_device_name(), "torch", torch.__version__, "triton", triton.__version__)
    runs, ratios = contestants(load_source(tilec.compile(PROGRAM, "triton"))), []
    for name, shape in SHAPES.items():
        with torch.cuda.stream(torch.cuda.Stream()):
            rotation = rotation_of(*shape)
            times = {who: checked_time(run, rotation) for who, run in runs.items()}
        ratios.append(min(times["eager"], times["compile"]) / times["tilec"])
        listed = "  ".join(f"{who} {time:6.1f} us" for who, time in times.items())
        print(f"{name:24}{shape!s:22}{listed}  {ratios[-1]:.2f}x", flush=True)
    print(f"geomean {statistics.geometric_mean(ratios):.3f}x the faster of eager and compile")


if __name__ == "__main__":
    main()
