"""What the commands share: input, output, diagnostics and exit status."""

from __future__ import annotations

import gc
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar

import click

from tilec.arch import ARCHES
from tilec.dialects.module import TARGETS
from tilec.driver.loading import read_file, read_source
from tilec.driver.plugins import load_plugin
from tilec.ir import UNKNOWN, CompileError, Diagnostic, Source
from tilec.ir.diagnostics import blaming, collect_warnings, did_you_mean, one_of

F = TypeVar("F", bound=Callable[..., Any])

SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}

_COLOURS = {"error": "red", "warning": "magenta", "note": "cyan", "remark": "blue"}


class Choice(click.Choice[str]):
    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        hint = did_you_mean(str(value), self.choices)
        return f"'{value}' is not {one_of(self.choices)}{hint}"


file_argument = click.argument("file", default="-", type=click.Path(allow_dash=True))
output_option = click.option(
    "-o", "--output", default="-", type=click.Path(allow_dash=True), help="Write the result here."
)
arch_option = click.option(
    "--arch", type=Choice(list(ARCHES)), help="The Ascend chip. Default: the module's, or a2a3."
)


def _load(_: click.Context, __: click.Parameter, plugins: tuple[str, ...]) -> None:
    for plugin in plugins:
        load_plugin(plugin)


load_option = click.option(
    "--load",
    multiple=True,
    metavar="FILE.py",
    callback=_load,
    expose_value=False,
    is_eager=True,
    help="Import a Python file or module that defines passes or ops.",
)


def target_option(help: str, **settings: Any) -> Callable[[F], F]:
    return click.option("--target", type=Choice(TARGETS), help=help, **settings)


def read_input(path: str) -> Source:
    return read_source(sys.stdin.buffer, "<stdin>") if path == "-" else read_file(path)


def write_output(path: str, content: str | bytes) -> None:
    """Writes a file whole or not at all. `-` is standard output."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    real = os.path.realpath(path)
    is_replaceable = os.path.isfile(real) or not os.path.exists(path)
    staged = f"{real}.{os.getpid()}.tmp" if is_replaceable else path
    try:
        with open(staged, "wb") as file:
            file.write(data)
        if is_replaceable:
            if os.path.exists(real):
                os.chmod(staged, os.stat(real).st_mode)
            os.replace(staged, real)
    except BrokenPipeError:
        raise
    except OSError as problem:
        if is_replaceable and os.path.exists(staged):
            os.unlink(staged)
        raise CompileError(UNKNOWN, f"cannot write '{path}': {problem.strerror}") from None


def report(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        text = str(diagnostic)
        if sys.stderr.isatty() and not os.environ.get("NO_COLOR"):
            text = re.sub(r"(?m)^(.*?: )(error|warning|note|remark):(.*)$", _coloured, text)
            text = re.sub(r"(?m)(?<=\s)\^$", click.style("^", "green", bold=True), text)
        click.echo(text, err=True)


def _coloured(line: re.Match[str]) -> str:
    severity = click.style(line[2] + ":", _COLOURS[line[2]], bold=True)
    return click.style(line[1], bold=True) + severity + click.style(line[3], bold=True)


@contextmanager
def reporting_warnings() -> Iterator[None]:
    with collect_warnings() as warnings:
        try:
            yield
        finally:
            report(warnings)


def launch(command: click.Command, name: str, arguments: Callable[[], list[str]]) -> NoReturn:
    """Runs a command and exits with status 0 or 1, whatever went wrong."""
    gc.set_threshold(100_000, 50, 100)  # The IR is large and long-lived, so scan it rarely.
    status = 1
    try:
        with reporting_warnings(), blaming("internal error"):
            try:
                status = command.main(arguments(), name, standalone_mode=False) or 0
            except click.exceptions.NoArgsIsHelpError as error:
                error.show()
            except click.ClickException as error:
                raise CompileError(UNKNOWN, error.format_message()) from None
            except click.Abort:
                click.echo(f"{name}: interrupted", err=True)
        sys.stdout.flush()
    except CompileError as error:
        report(error.diagnostics)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemoryError:
        click.echo(f"{name}: error: out of memory", err=True)
    if "triton" not in sys.modules:  # Its bindings report whatever is not freed as a leak.
        gc.freeze()  # Spares the interpreter a last scan of the IR on its way out.
    sys.exit(status)
