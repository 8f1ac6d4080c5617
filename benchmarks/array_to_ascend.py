"""Prints what array kernels cost on Ascend in the cost model. These are model figures, not times.

python benchmarks/array_to_ascend.py [--qwen3 path/to/rmsnorm/kernel.pto]

The Qwen3 kernel defaults to the one in the corpus that TILEC_CORPUS names.
"""

import argparse
import os
from pathlib import Path

import tilec

HERE = Path(__file__).parent
TARGETS = ("pto", "ascendc")


def cost(program, target, args):
    (function,) = tilec.explain(program, target, args=args, blocks=1)["functions"]
    return function["cost"]


def report(name, target, figures):
    pipe, busy = max(figures["pipes"].items(), key=lambda item: item[1])
    share = busy / figures["cycles"]
    print(f"| {name} | {target} | {figures['cycles']:,} | {pipe} | {share:.1%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    corpus = os.environ.get("TILEC_CORPUS")
    default = corpus and Path(corpus, "qwen3", "rmsnorm", "kernel.pto")
    parser.add_argument("--qwen3", type=Path, default=default)
    qwen3 = parser.parse_args().qwen3

    print("Model figures for one block of a2a3. Nothing here ran on an NPU.\n")
    print("| Kernel | Target | Model cycles | Busiest pipe | Its share of the time |")
    print("|---|---|---:|---|---:|")
    args = ["rand:16x8192", "zeros:16x8192", "rand:8192"]
    if qwen3:
        report("RMSNorm 16x8192, the Qwen3 kernel", "pto", cost(qwen3, "pto", args))
    static = (HERE / "kernels" / "rmsnorm_bf16.mlir").read_text()
    dynamic = static.replace("<16x", "<?x").replace("8192x", "?x")
    for name, text in ("static", static), ("dynamic", dynamic):
        for target in TARGETS:
            report(f"RMSNorm 16x8192, {name} shape", target, cost(text, target, args))
    softmax = HERE.parent / "examples" / "softmax.mlir"
    for target in TARGETS:
        figures = cost(softmax, target, ["rand:4096x1024", "zeros:4096x1024"])
        report("Softmax 4096x1024, f16, dynamic shape", target, figures)
    if not qwen3:
        print("\nThe Qwen3 kernel is left out: give --qwen3, or set TILEC_CORPUS.")


if __name__ == "__main__":
    main()
