"""What `tilec run` and `tilec check` show and save."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilec.cli import terminal
from tilec.cli.display import progress, show
from tilec.driver import npy
from tilec.driver.checking import Status, Verdict, check
from tilec.driver.explain.topic import Section
from tilec.driver.launch import Outcome
from tilec.ir import UNKNOWN, CompileError, Source
from tilec.ir.diagnostics import count
from tilec.ir.types import ScalarType
from tilec.sim.dtypes import dtype_of


def save_buffers(outcome: Outcome, given: Sequence[str], folder: str) -> None:
    arrays = {}
    for number, value in enumerate(outcome):
        if isinstance(value, np.ndarray):
            is_raw = number < len(given) and given[number].lower().endswith(".bin")
            arrays[os.path.join(folder, f"arg{number}.{'bin' if is_raw else 'npy'}")] = value
    types = outcome.kernel.function_type.outputs
    for number, value in enumerate(outcome.returned):
        type = types[number] if number < len(types) else None
        array = np.asarray(value, dtype_of(type) if isinstance(type, ScalarType) else None)
        if array.dtype != object:
            arrays[os.path.join(folder, f"result{number}.npy")] = array
    inputs = [each for each in given if os.path.isfile(each)]
    for path in filter(os.path.exists, arrays):
        if any(os.path.samefile(path, each) for each in inputs):
            raise CompileError(
                UNKNOWN, f"--save would overwrite the input '{path}'; name another folder"
            )
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as problem:
        raise CompileError(
            UNKNOWN, f"cannot make the folder '{folder}': {problem.strerror}"
        ) from None
    for path, array in arrays.items():
        terminal.write_output(path, array.tobytes() if path.endswith(".bin") else npy.encode(array))


def _preview(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return str(value)
    shown = [f"{float(each):.5g}" for each in value.reshape(-1)[:4].astype(np.float64)]
    return f"[{', '.join(shown + ['...'] * (value.size > 4))}]"


def show_outcome(outcome: Outcome, output: str) -> None:
    rows = [
        [number, argument, argument.type, origin, _preview(value)]
        for number, (argument, origin, value) in enumerate(
            zip(outcome.kernel.args, outcome.origins, outcome, strict=False)
        )
    ]
    lines = [f"returned {', '.join(map(_preview, outcome.returned))}"] if outcome.returned else []
    columns = ["arg", "name", "type", "given", "afterwards"] if rows else []
    show([Section(f"@{outcome.kernel.sym_name} ran", lines, columns, rows)], output)


def _check_file(file: str, typed: Source | None, options: dict[str, Any]) -> list[Verdict]:
    with terminal.reporting_warnings():
        try:
            verdicts = check(typed or terminal.read_input(file), **options)
        except CompileError as error:
            verdicts = [Verdict("", "", Status.ERROR, "does not parse or verify", error)]
    for verdict in verdicts:
        terminal.report(verdict.error.diagnostics if verdict.error else ())
    return verdicts


def check_files(files: Sequence[str], output: str, **options: Any) -> int:
    """Checks each file, whatever becomes of the others, and returns the exit status."""
    results: list[tuple[str, Verdict]] = []
    # Standard input is read first, so that no bar is drawn over what is being typed.
    typed = terminal.read_input("-") if "-" in files and sys.stdin.isatty() else None
    with progress("Checking", len(files) if len(files) > 1 else None) as start:
        for file in files:
            start(file)
            results += (
                (file, verdict)
                for verdict in _check_file(file, typed if file == "-" else None, options)
            )
    sections = []
    if len(files) == 1 and not options["args"]:
        chosen = {each.kernel: each.arguments for _, each in results if each.arguments}
        sections += [Section(f"Arguments of @{kernel}", lines) for kernel, lines in chosen.items()]
    rows = [[file, each.kernel, each.target, each.status, each.detail] for file, each in results]
    totals = Counter(each.status for _, each in results)
    summary = ", ".join(f"{number} {status}" for status, number in totals.items())
    sections.append(Section("", (), ["file", "kernel", "target", "result", "detail"], rows))
    sections.append(Section("", [f"{count(len(files), 'file')}: {summary}"]))
    passed = all(verdict for _, verdict in results)
    show(sections, output if passed else "-")  # A failed run leaves the output file alone.
    return int(not passed)
