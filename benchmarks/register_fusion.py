"""Prints what fusion saves with --registers, in the cost model. These are model figures, not times.

python benchmarks/register_fusion.py [--target=ascendc]

Each kernel gets static shapes. A dynamic one masks its tails, which flatters fusion.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean

import tilec

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
_MATRIX, _BLOCKS = {"?x?x": "32x1024x", "<?x": "<32x"}, {"<?x": "<1024x"}
#: Each kernel's file, and what replaces its dynamic extents.
KERNELS = {
    "Softmax, 32x1024": (EXAMPLES / "softmax.mlir", _MATRIX),
    "RMSNorm, 16x8192": (HERE / "kernels" / "rmsnorm_bf16.mlir", {}),
    "SwiGLU, 32x1024": (HERE / "kernels" / "swiglu.mlir", _MATRIX),
    "Block dequantise, 1024x32": (EXAMPLES / "block_dequantize.mlir", _BLOCKS),
    "Block quantise, 1024x32": (EXAMPLES / "block_quantize.mlir", _BLOCKS),
}


def figures(text, target, fusion):
    """The UB loads and stores that are executed, the cycles, and those of the vector pipe."""
    options = {"arch": "a5", "blocks": 1, "registers": True, "fusion": fusion}
    cost = tilec.explain(text, target, **options)["functions"][0]["cost"]
    return cost["register_loads"] + cost["register_stores"], cost["cycles"], cost["pipes"]["PIPE_V"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="pto", choices=("pto", "ascendc"))
    target = parser.parse_args().target
    print(
        "Model figures for one block of a5, with fusion off and on. Nothing here ran on an NPU.\n"
    )
    print("| Kernel | UB loads and stores | Share | Model cycles | Of those, vector pipe |")
    print("|---|---:|---:|---:|---:|")
    shares = []
    for name, (path, extents) in KERNELS.items():
        text = path.read_text()
        for old, new in extents.items():
            text = text.replace(old, new)
        off, on = figures(text, target, False), figures(text, target, True)
        accesses, cycles, busy = (f"{a:,} to {b:,}" for a, b in zip(off, on, strict=True))
        shares.append(on[0] / off[0])
        print(f"| {name} | {accesses} | {shares[-1]:.0%} | {cycles} | {busy} |")
    print(f"| Geometric mean | | {geometric_mean(shares):.0%} | | |")


if __name__ == "__main__":
    main()
