"""Times compiling the vector and cube models to PTO-ISA C++ against parsing them, in one process.

python benchmarks/compile_speed.py [--corpus DIR] [--repeats 3]
"""

import argparse
import os
import statistics
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import tilec
from tilec.driver.compiling import lower_in_place
from tilec.ir.diagnostics import collect_warnings
from tilec.targets import Options


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def stages(texts):
    """The CPU seconds of each pass and of the printer."""
    spent = Counter()

    @contextmanager
    def timed(step, _):
        start = time.process_time()
        yield
        spent[str(step)] += time.process_time() - start

    for text in texts:
        module = tilec.parse(text)
        route = lower_in_place(module, Options(), [timed])
        spent["the printer"] += seconds(route.print, module, Options())
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=os.environ.get("TILEC_CORPUS"))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if options.corpus is None:
        parser.error("give --corpus, or set TILEC_CORPUS")
    models = options.corpus / "models"
    paths = sorted(path for kind in ("vector", "cube") for path in (models / kind).rglob("*.pto"))
    texts = [path.read_text() for path in paths]
    ops = [len(tilec.parse(text).walk()) for text in texts]
    tilec.compile(texts[0], "pto")  # The passes and the printer are imported on first use.
    parsing, compiling = [], []
    for text in texts:
        repeats = range(options.repeats)
        parsing.append(min(seconds(tilec.parse, text) for _ in repeats))
        compiling.append(min(seconds(tilec.compile, text, "pto") for _ in repeats))
    per_op = [each / count * 1e6 for each, count in zip(compiling, ops, strict=True)]
    largest, median = ops.index(max(ops)), statistics.median(per_op)
    print(f"{len(texts)} files, {sum(ops):,} ops; CPU time, the least of {options.repeats} runs\n")
    print("| What | Time | Against parsing |\n|---|---:|---:|")
    rows = {"parse and verify": sum(parsing), "compile, parsing included": sum(compiling)}
    rows |= {f"of which {name}": each for name, each in stages(texts).items()}
    for name, each in rows.items():
        print(f"| {name} | {each:.2f} s | {each / sum(parsing):.2f}x |")
    print(f"\nmedian file: {median:.0f} us per op")
    print(
        f"largest file ({ops[largest]:,} ops): {per_op[largest]:.0f} us per op, "
        f"{per_op[largest] / median:.2f}x the median"
    )


if __name__ == "__main__":
    with collect_warnings():
        main()
