"""The `tilec-opt` command."""

from __future__ import annotations

import sys

import click

from tilec.cli import terminal
from tilec.driver.loading import parse
from tilec.ir import CompileError, print_ir
from tilec.ir.pass_manager import run_pipeline
from tilec.passes import parse_pipeline


@click.command()
@terminal.file_argument
@terminal.output_option
@click.option("--pass", "passes", multiple=True)
@terminal.target_option("The target")
@terminal.arch_option
@click.option("--split-input-file", is_flag=True)
@click.option("--verify-diagnostics", is_flag=True)
@click.option("--mlir-print-op-generic", is_flag=True)
def opt(
    file: str,
    output: str,
    passes: tuple[str, ...],
    target: str | None,
    arch: str | None,
    split_input_file: bool,
    verify_diagnostics: bool,
    mlir_print_op_generic: bool,
) -> int:
    from tilec.driver.expectations import unmet_expectations
    from tilec.driver.splitting import MARKER, split
    from tilec.ir.diagnostics import collect_warnings

    steps = parse_pipeline(",".join(passes))
    whole = terminal.read_input(file)
    texts, failed = [], False
    for source in split(whole) if split_input_file else [whole]:
        with collect_warnings() as found:
            try:
                module = parse(source, target=target, arch=arch)
                run_pipeline(module, steps)
                texts.append(print_ir(module, generic=mlir_print_op_generic))
            except CompileError as error:
                found += error.diagnostics
                texts.append("")
        if verify_diagnostics:
            found = unmet_expectations(source, found)
        terminal.report(found)
        failed |= any(each.severity == "error" for each in found)
    if not failed or output == "-":
        terminal.write_output(output, f"{MARKER}\n".join(texts))
    return int(failed)


def main() -> None:
    terminal.launch(opt, "tilec-opt", sys.argv[1:])
