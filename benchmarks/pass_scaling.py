"""What ten times the ops costs each pass, in CPU time and in peak memory.

    python benchmarks/pass_scaling.py [--ops 300] [PASS ...]

The collector is off while a pass is timed, since its cost follows the size of the whole heap.
"""

import argparse
import gc
import time
import tracemalloc

from synthetic import (
    array_function,
    calling_function,
    module,
    register_function,
    scalar_function,
    tile_function,
    vector_function,
)

import tilec
from tilec.passes import parse_pipeline

SHORT_FUNCTION = 50
#: A quick pass is timed again and again for this long, and its least time counts.
SECONDS = 1

#: Each pass, with the programs that it gets, their target, and the passes that come before it.
CASES = {
    "canonicalize": (scalar_function, "pto", ""),
    "cse": (scalar_function, "pto", ""),
    "licm": (scalar_function, "pto", ""),
    "inline": (calling_function, "pto", ""),
    "schedule-reductions": (array_function, "triton", ""),
    "form-launches": (array_function, "triton", "schedule-reductions"),
    "nests-to-blocks": (array_function, "triton", "schedule-reductions,form-launches"),
    "array-to-tile": (array_function, "pto", ""),
    "inject-tmp-buffer": (tile_function, "pto", ""),
    "tile-to-pto": (tile_function, "pto", "inject-tmp-buffer"),
    "tile-to-ascendc": (tile_function, "ascendc", "inject-tmp-buffer"),
    "plan-memory": (tile_function, "pto", "inject-tmp-buffer,tile-to-pto"),
    "insert-sync": (tile_function, "pto", "inject-tmp-buffer,tile-to-pto,plan-memory"),
    "vmi-to-vpto": (vector_function, "pto", ""),
    "order-copies": (register_function, "pto", ""),
    "form-vecscopes": (register_function, "pto", ""),
}


def seconds(step, program, copies):
    """The time for one copy. Every copy stays alive, so that both sizes fill the caches alike."""
    clones = [program.clone() for _ in range(copies)]
    gc.collect()
    start = time.process_time()
    for each in clones:
        step.run(each)
    return (time.process_time() - start) / copies


def peak_bytes(step, program):
    """The IR itself, and the most that the pass holds beside it."""
    gc.collect()
    gc.enable()
    tracemalloc.start()
    step.run(program.clone())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    gc.disable()
    return peak


def measure(name, ops, per_function):
    function, target, before = CASES[name]
    (step,) = parse_pipeline(name)
    small, large = (
        tilec.optimize(module(function, size, per_function or size), before, target=target)
        for size in (ops, 10 * ops)
    )
    runs, start = [], time.process_time()
    while len(runs) < 3 or time.process_time() - start < SECONDS:
        runs.append((seconds(step, small, 10), seconds(step, large, 1)))
    quick, slow = map(min, zip(*runs, strict=True))
    growth = peak_bytes(step, large) / peak_bytes(step, small)
    return f"{slow / ops / 10 * 1e6:.1f} | {slow / quick:.1f}x | {growth:.1f}x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=300)
    parser.add_argument("passes", nargs="*", default=sorted(CASES))
    options = parser.parse_args()
    gc.disable()
    print("| Pass | One function: us/op | time | memory | Many functions: us/op | time | memory |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for name in options.passes:
        cells = [measure(name, options.ops, each) for each in (None, SHORT_FUNCTION)]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
