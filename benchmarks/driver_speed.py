"""Times parse + verify + print as whole processes: tilec-opt beside xdsl-opt and mlir-opt.

python benchmarks/driver_speed.py [--ops 100 10000 100000]
"""

import argparse
import compileall
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from synthetic import module, scalar_function

import tilec
from tilec.ir import print_ir


def seconds(command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return usage.ru_utime + usage.ru_stime


def measure(commands, repeats):
    """The least CPU seconds of each command. They take turns, so a slow spell hits all alike."""
    rounds = [[seconds(command) for command in commands] for _ in range(repeats)]
    return [min(column) for column in zip(*rounds, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, nargs="+", default=[100, 10_000, 100_000])
    # As pip does when it installs a package, whatever PYTHONDONTWRITEBYTECODE says.
    for folder in ("", "grammar", "passes", "targets"):
        compileall.compile_dir(Path(tilec.__file__).parent / folder, quiet=1)
    mlir_opt = shutil.which("mlir-opt-19") or shutil.which("mlir-opt")
    print("| Ops | Form | tilec-opt | xdsl-opt | mlir-opt | xdsl-opt / tilec-opt |")
    print("|---:|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.mlir")
        for ops in parser.parse_args().ops:
            parsed = tilec.parse(module(scalar_function, ops, 1000))
            repeats = 25 if ops < 1000 else 7 if ops < 50_000 else 3
            for generic in (False, True):
                path.write_text(print_ir(parsed, generic=generic))
                flag = ["--mlir-print-op-generic"] * generic
                commands = [
                    ["tilec-opt", path, *flag],
                    ["xdsl-opt", path, *["--print-op-generic"] * generic],
                    *([[mlir_opt, path, "--mlir-disable-threading", *flag]] if mlir_opt else []),
                ]
                ours, xdsl, *others = measure(commands, repeats)
                mlir = f"{others[0]:.3f} s" if others else "-"
                form = "generic" if generic else "custom"
                row = f"| {ops:,} | {form} | {ours:.3f} s | {xdsl:.3f} s | {mlir} | {xdsl / ours:.1f}x |"
                print(row, flush=True)


if __name__ == "__main__":
    main()
