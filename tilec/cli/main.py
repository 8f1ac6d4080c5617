"""The `tilec` command. Each subcommand imports what it needs, so that none pays for another."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

import click

import tilec
from tilec.cli import terminal
from tilec.cli.terminal import F


def _together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _route_options() -> Callable[[F], F]:
    return _together(
        terminal.arch_option,
        click.option(
            "--registers", is_flag=True, help="a5: compute tile ops in fused register loops."
        ),
        click.option(
            "--fusion/--no-fusion", default=True, help="With --registers: join ops into one loop."
        ),
        click.option(
            "--schedule",
            type=terminal.Choice(["auto", "row-vector"]),
            default="auto",
            help="Triton: how reductions map to programs.",
        ),
        click.option("--num-warps", type=click.IntRange(1), help="Triton: use this many warps."),
        click.option(
            "--max-num-configs",
            type=click.IntRange(1),
            help="Triton: tune row-vector over at most this many warp counts.",
        ),
        click.option(
            "--runtime",
            type=terminal.Choice(["inline", "shared", "none"]),
            default="inline",
            help="Triton: print the launcher, import it from tilec_runtime.py, or do without.",
        ),
        terminal.load_option,
    )


def _launch_options() -> Callable[[F], F]:
    return _together(
        click.option(
            "--arg",
            "args",
            multiple=True,
            metavar="VALUE",
            help="One per kernel argument: FILE.npy, FILE.bin, a number, zeros or rand[:8x256].",
        ),
        click.option("--entry", metavar="NAME", help="The kernel, if the file has several."),
        click.option("--blocks", type=click.IntRange(1), help="Default: the kernel's tile.blocks."),
        click.option("--seed", type=click.IntRange(0), default=0, help="For random data."),
        click.option("--max-steps", type=click.IntRange(1), help="The limit on executed ops."),
    )


@click.group(context_settings=terminal.SETTINGS)
@click.version_option(tilec.__version__, prog_name="tilec")
def cli() -> None:
    """Compile, run, check and explain tile kernels. `tilec-opt` runs single passes."""


@cli.command()
@terminal.file_argument
@terminal.output_option
@terminal.target_option("What to print. Default: the module's tile.target, or pto.")
@click.option(
    "--emit",
    type=terminal.Choice(["source", "ir", "python"]),
    default="source",
    help="`ir` stops before the printer. `python` wraps source and launcher for torch_npu.",
)
@click.option(
    "--launcher",
    is_flag=True,
    help="Ascend: add a host function per kernel. With =python, or -o FILE.py, as --emit=python.",
)
@_route_options()
def compile(
    file: str, output: str, target: str | None, arch: str | None, emit: str, **options: Any
) -> None:
    """Compile FILE for a target."""
    from tilec.cli.crashes import leaving_reproducer
    from tilec.dialects import is_foreign
    from tilec.dialects.module import target_of
    from tilec.driver.compiling import prepare
    from tilec.passes import parse_pipeline
    from tilec.targets import Options

    source = terminal.read_input(file)
    if options["launcher"] and emit == "source" and output.endswith(".py"):
        emit = "python"

    def recreate() -> Any:
        module = tilec.parse(source, target=target, arch=arch)
        steps = prepare(module, Options(**options))[1]
        return module, parse_pipeline("stablehlo-to-array" * is_foreign(module.walk())) + steps

    with leaving_reproducer(recreate):
        text = tilec.compile(source, target, arch=arch, emit=emit, **options)
    if options["runtime"] == "shared" and emit != "ir" and target_of(recreate()[0]) == "triton":
        _write_runtime(output)
    terminal.write_output(output, text)


def _write_runtime(output: str) -> None:
    from tilec.ir.diagnostics import UNKNOWN, CompileError, warn
    from tilec.targets.triton.library import SHARED_MODULE, shared_runtime

    name = f"{SHARED_MODULE}.py"
    if os.path.basename(output) == name:
        raise CompileError(UNKNOWN, f"--runtime=shared writes {name} itself; name another output")
    if output == "-":
        warn(
            UNKNOWN, f"the module imports {name}, which is written only beside a file given with -o"
        )
    else:
        terminal.write_output(os.path.join(os.path.dirname(output), name), shared_runtime())


@cli.command()
@terminal.file_argument
@terminal.output_option
@terminal.target_option("Lower for this target first. Default: run the file as written.")
@_launch_options()
@click.option(
    "--save", metavar="DIR", type=click.Path(), help="Write DIR/argN.npy and DIR/resultN.npy."
)
@_route_options()
def run(file: str, output: str, args: tuple[str, ...], save: str | None, **options: Any) -> None:
    """Execute a kernel. With no --arg, the data is made up."""
    from tilec.cli.display import progress
    from tilec.cli.outcomes import save_buffers, show_outcome

    source = terminal.read_input(file)
    with progress("Running"):
        outcome = tilec.run(source, args or None, **options)
    if save is not None:
        save_buffers(outcome, args, save)
    show_outcome(outcome, output)


@cli.command()
@click.argument("files", nargs=-1, type=click.Path(allow_dash=True))
@terminal.output_option
@terminal.target_option("Check this target. Default: each one that applies.", multiple=True)
@_launch_options()
@_route_options()
def check(
    files: tuple[str, ...],
    output: str,
    target: tuple[str, ...],
    args: tuple[str, ...],
    **options: Any,
) -> int:
    """Run FILES as written and lowered, on random data, and compare."""
    from tilec.cli.outcomes import check_files

    return check_files(
        files or ("-",), output, targets=target or None, args=args or None, **options
    )


@cli.command()
@terminal.file_argument
@terminal.output_option
@terminal.target_option("Default: the module's tile.target, or pto.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--svg", metavar="FILE", type=click.Path(), help="Draw the UB map into this file.")
@click.option("--timeline-svg", metavar="FILE", type=click.Path(), help="Draw the timeline.")
@click.option("--trace", metavar="FILE", type=click.Path(), help="Write a timeline for Perfetto.")
@_launch_options()
@_route_options()
def explain(
    file: str,
    output: str,
    as_json: bool,
    svg: str | None,
    timeline_svg: str | None,
    trace: str | None,
    args: tuple[str, ...],
    **options: Any,
) -> None:
    """Show what the compiler decides for FILE, and why."""
    from tilec.cli.explanation import explain_file

    files = svg, timeline_svg, trace
    explain_file(terminal.read_input(file), output, as_json, *files, args=args or None, **options)


def _arguments() -> list[str]:
    """Click would take `-o=FILE` for a file whose name starts with `=`, and gives a flag no value."""
    arguments: list[str] = []
    for each in sys.argv[1:]:
        if each == "python" and arguments[-1:] == ["--launcher"]:
            each = f"{arguments.pop()}={each}"
        if each.startswith("-o="):
            each = f"--output{each[2:]}"
        arguments.append("--emit=python" if each == "--launcher=python" else each)
    return arguments


def main() -> None:
    terminal.launch(cli, "tilec", _arguments)
