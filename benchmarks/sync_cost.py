"""Compares insert-sync with a barrier after every op on the vector and cube models, in model cycles.

python benchmarks/sync_cost.py [--corpus DIR] [--every N]
"""

import argparse
import os
import statistics
from collections import Counter
from pathlib import Path

import tilec
from tilec.dialects.func import Return
from tilec.dialects.pto.common import Barrier, SetFlag
from tilec.driver.explain.cost import timeline_of
from tilec.driver.invention import invent
from tilec.driver.running import find_kernel
from tilec.ir.diagnostics import collect_warnings

SYNCS = "insert-sync", "insert-sync{barrier-after-every-op}"


def count_sync(kernel):
    counts = Counter({"flag pairs": len(kernel.find(SetFlag))})
    for op in kernel.find(Barrier):
        counts[f"{op.pipe} at the end" if isinstance(op.next, Return) else op.pipe] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=os.environ.get("TILEC_CORPUS"))
    parser.add_argument("--every", type=int, default=1, help="take only every Nth model")
    options = parser.parse_args()
    if options.corpus is None:
        parser.error("give --corpus, or set TILEC_CORPUS")
    print("| Models | Timed | insert-sync | Barriers | Ratio: geomean | median | most | least |")
    print("|---|---:|---:|---:|---:|---:|---:|---:|")
    counts, untimed = Counter({"PIPE_ALL": 0}), []
    for kind in "vector", "cube":
        paths = sorted((options.corpus / "models" / kind).rglob("*.pto"))[:: options.every]
        cycles = []
        for path in paths:
            written = tilec.parse(path)
            planned = tilec.optimize(written, "inject-tmp-buffer,plan-memory")
            kernels = [find_kernel(tilec.optimize(planned, sync), None) for sync in SYNCS]
            counts.update(count_sync(kernels[0]))
            try:
                launch = invent(find_kernel(written, None))
            except tilec.CompileError as error:
                untimed.append(f"{path.parent.name}/{path.name}: {error.diagnostics[0].message}")
                continue
            # On the strict machine, so a race ends the benchmark.
            cycles.append([timeline_of(launch, kernel).cycles for kernel in kernels])
        ratios = [slow / fast for fast, slow in cycles if fast]
        totals = " | ".join(f"{sum(column):,.0f}" for column in zip(*cycles, strict=True))
        figures = statistics.geometric_mean, statistics.median, max, min
        summary = " | ".join(f"{figure(ratios):.2f}" for figure in figures)
        print(f"| {kind} | {len(ratios)} of {len(paths)} | {totals} | {summary} |", flush=True)
    print(
        "\nInserted: " + ", ".join(f"{number:,} {name}" for name, number in sorted(counts.items()))
    )
    for line in untimed:
        print("Did not run:", line)


if __name__ == "__main__":
    with collect_warnings():
        main()
