"""The `tilec-opt` command."""

from __future__ import annotations

import sys
from collections.abc import Callable
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import click

import tilec
from tilec.cli import terminal
from tilec.cli.crashes import leaving_reproducer
from tilec.cli.instruments import Dumps, Statistics, Timer
from tilec.cli.llvm_flags import for_click
from tilec.driver.loading import parse
from tilec.driver.plugins import load_plugin
from tilec.driver.splitting import MARKER, split
from tilec.ir import UNKNOWN, CompileError, Module, Source, print_ir
from tilec.ir.diagnostics import collect_warnings, did_you_mean
from tilec.ir.pass_manager import Instrument, Step, run_pipeline
from tilec.ir.registry import load_plugins
from tilec.passes import find_pass, is_pass, parse_pipeline, pass_names


def _flag(name: str, help: str) -> Callable[[terminal.F], terminal.F]:
    return click.option(name, is_flag=True, help=help)


def _complete_pass(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    return [name for name in pass_names() if name.startswith(start)]


def _passes(*names: str, help: str) -> Callable[[terminal.F], terminal.F]:
    return click.option(
        *names, multiple=True, metavar="NAME", shell_complete=_complete_pass, help=help
    )


@click.command(context_settings=terminal.SETTINGS)
@terminal.file_argument
@terminal.output_option
@_passes("--pass", "passes", help="Run a pass: NAME or NAME{key=value ...}. --NAME does the same.")
@click.option("--pass-pipeline", metavar="TEXT", help="Run 'builtin.module(func.func(a,b))'.")
@_flag("--list-passes", "List the passes and their options.")
@terminal.target_option("Whose policies the passes follow. Default: the module's, or pto.")
@terminal.arch_option
@terminal.load_option
@_flag("--split-input-file", f"Treat the pieces between '{MARKER}' lines as separate inputs.")
@_flag("--verify-diagnostics", "Match diagnostics against expected-error comments.")
@_flag("--allow-unregistered-dialect", "Accept unknown ops and types in the generic form.")
@click.option("--verify-each/--no-verify-each", default=True, help="Verify after every pass.")
@_flag("--verify-roundtrip", "Check that the output reads back as the same IR.")
@_flag("--mlir-print-op-generic", "Print the generic form.")
@_flag("--mlir-print-debuginfo", "Print each op's location.")
@_flag("--newer-syntax", "Print vector loads and stores in PTOAS's newer syntax.")
@_passes("--mlir-print-ir-before", help="Show the IR before these passes.")
@_passes("--mlir-print-ir-after", help="Show the IR after these passes.")
@_flag("--mlir-print-ir-before-all", "Show the IR before every pass.")
@_flag("--mlir-print-ir-after-all", "Show the IR after every pass.")
@_flag("--mlir-print-ir-after-change", "Show it only after a pass that changed it.")
@_flag("--mlir-print-ir-after-failure", "Show it only after a pass that failed.")
@_flag("--mlir-timing", "Report the time of each pass.")
@_flag("--mlir-pass-statistics", "Report the number of ops before and after each pass.")
@click.option(
    "--mlir-generate-reproducer", metavar="FILE", help="Write the input and pipeline here."
)
@click.option("--mlir-pass-pipeline-crash-reproducer", metavar="FILE", help="The same, on failure.")
@_flag("--run-reproducer", "Run the pipeline that the input records.")
@click.version_option(tilec.__version__, prog_name="tilec-opt")
def opt(**given: Any) -> int:
    """Parse and verify FILE, run the passes in order, and print the IR."""
    flags = SimpleNamespace(**given)
    if flags.list_passes:
        terminal.write_output(flags.output, _pass_list())
        return 0
    if sum(map(bool, (flags.passes, flags.pass_pipeline, flags.run_reproducer))) > 1:
        raise click.UsageError(
            "give only one of --pass-pipeline, --run-reproducer and single passes"
        )
    steps = parse_pipeline(flags.pass_pipeline or ",".join(flags.passes))
    whole = terminal.read_input(flags.file)
    if flags.run_reproducer:
        from tilec.driver.reproducer import recorded_pipeline

        steps = recorded_pipeline(whole)
    return _Job(flags, steps).run(whole)


def _pass_list() -> str:
    load_plugins()
    lines = []
    for definition in map(find_pass, pass_names()):
        lines.append(f"{definition.name:<22}{definition.summary}")
        lines += [f"{'':<24}{key} (default: {value})" for key, value in definition.options.items()]
    return "\n".join(lines) + "\n"


class _Job:
    def __init__(self, flags: SimpleNamespace, steps: list[Step]) -> None:
        self.flags = flags
        self.steps = steps
        self.timer, self.statistics = Timer(), Statistics()
        after_all = flags.mlir_print_ir_after_all or (
            flags.mlir_print_ir_after_change and not flags.mlir_print_ir_after
        )
        dumps = Dumps(
            self.spell,
            self._named(flags.mlir_print_ir_before, flags.mlir_print_ir_before_all),
            self._named(flags.mlir_print_ir_after, after_all),
            flags.mlir_print_ir_after_change,
            flags.mlir_print_ir_after_failure,
        )
        self.instruments: list[Instrument] = [dumps, self.timer]
        if flags.mlir_pass_statistics:
            self.instruments.insert(0, self.statistics)

    def _named(self, names: tuple[str, ...], everything: bool) -> list[str]:
        steps = self.steps if everything else parse_pipeline(",".join(names))
        return [step.definition.name for step in steps]

    def spell(self, module: Module) -> str:
        generic, locations = self.flags.mlir_print_op_generic, self.flags.mlir_print_debuginfo
        if self.flags.newer_syntax:
            from tilec.dialects.pto.vmi.newer import print_newer

            return print_newer(module, generic=generic, locations=locations)
        return print_ir(module, generic=generic, locations=locations)

    def parse(self, source: Source) -> Module:
        flags, unregistered = self.flags, self.flags.allow_unregistered_dialect
        return parse(source, target=flags.target, arch=flags.arch, allow_unregistered=unregistered)

    def run(self, whole: Source) -> int:
        flags, texts, failed = self.flags, [], False
        for source in split(whole) if flags.split_input_file else [whole]:
            with collect_warnings() as diagnostics:
                try:
                    texts.append(self.transform(source))
                except CompileError as error:
                    texts.append("")
                    diagnostics += error.diagnostics
            if flags.verify_diagnostics:
                from tilec.driver.expectations import unmet_expectations

                diagnostics = unmet_expectations(source, diagnostics)
            terminal.report(diagnostics)
            failed |= any(each.severity == "error" for each in diagnostics)
        if not failed or flags.output == "-":
            terminal.write_output(flags.output, f"{MARKER}\n".join(texts))
        if flags.mlir_timing:
            terminal.say(self.timer)
        if flags.mlir_pass_statistics:
            terminal.say(self.statistics)
        return int(failed)

    def transform(self, source: Source) -> str:
        flags = self.flags
        with self.timer.phase("Parser"):
            module = self.parse(source)
        if flags.mlir_generate_reproducer:
            from tilec.driver.reproducer import reproducer

            terminal.write_output(flags.mlir_generate_reproducer, reproducer(module, self.steps))
        path = flags.mlir_pass_pipeline_crash_reproducer
        with leaving_reproducer(lambda: (self.parse(source), self.steps), path):
            run_pipeline(
                module, self.steps, verify_each=flags.verify_each, instruments=self.instruments
            )
        if flags.verify_roundtrip:
            for generic in (False, True):
                text = print_ir(module, generic=generic)
                if print_ir(self.parse(Source("<output>", text)), generic=generic) != text:
                    raise module.error("does not read back as the IR that was printed")
        with self.timer.phase("Output"):
            return self.spell(module)


def as_click_arguments(arguments: list[str]) -> list[str]:
    _load_plugins_first(arguments)
    return for_click(opt, arguments, _pass_as_flag)


def _pass_as_flag(argument: str, pending: list[str]) -> list[str]:
    """Turns `--NAME` into `--pass NAME`, so that a pass can be given as a flag, as to mlir-opt."""
    name, _, value = argument.partition("=")
    bare = name.lstrip("-")
    if not is_pass(bare.partition("{")[0]):
        known = [
            *(name for each in opt.params for name in each.opts),
            *map("--".__add__, pass_names()),
        ]
        raise CompileError(UNKNOWN, f"unknown option '{name}'{did_you_mean(name, known)}")
    return ["--pass", argument.lstrip("-") if "{" in bare else f"{bare}{{{value}}}"]


def _load_plugins_first(arguments: list[str]) -> None:
    """Loads each `--load` before the flags are read, since a plugin's pass may be one of them."""
    for argument, following in pairwise([*arguments, ""]):
        name, equals, value = argument.partition("=")
        if name in ("--load", "-load") and (plugin := value if equals else following):
            load_plugin(plugin)


def main() -> None:
    terminal.launch(opt, "tilec-opt", lambda: as_click_arguments(sys.argv[1:]))
