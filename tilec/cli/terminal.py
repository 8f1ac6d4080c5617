"""What the commands share: input, output, diagnostics and exit status."""

from __future__ import annotations

import gc
import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from traceback import walk_tb
from typing import Any, NoReturn, TextIO, TypeVar

import click

from tilec.arch import ARCHES
from tilec.cli import stop_at_once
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
        hint = did_you_mean(str(value), self.choices, loosely=True)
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
    if path != "-":
        return read_file(path)
    try:
        return read_source(sys.stdin.buffer, "<stdin>")
    except OSError as problem:
        raise CompileError(UNKNOWN, f"cannot read standard input: {problem.strerror}") from None


@contextmanager
def _writing_standard_output() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except OSError as problem:
        _discard(sys.stdout)
        if isinstance(problem, BrokenPipeError):
            raise
        raise CompileError(UNKNOWN, f"cannot write standard output: {problem.strerror}") from None


def _discard(stream: TextIO) -> None:
    """Sends a broken stream nowhere, or Python would report it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: object) -> None:
    """Writes a line to standard error. If that fails there is nowhere to say so, and work goes on."""
    try:
        click.echo(text, sys.stderr)
    except OSError:
        _discard(sys.stderr)


def write_output(path: str, content: str | bytes) -> None:
    """Writes a file whole or not at all. `-` is standard output."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    if path == "-":
        with _writing_standard_output():
            sys.stdout.flush()
            rest = memoryview(data)
            while rest:  # An unbuffered stream may take only a part.
                rest = rest[sys.stdout.buffer.write(rest) :]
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
        raise CompileError(UNKNOWN, f"cannot write '{path}': {problem.strerror}") from None
    finally:
        if is_replaceable:
            with suppress(OSError):
                os.unlink(staged)


def report(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        text = str(diagnostic)
        if sys.stderr.isatty() and not os.environ.get("NO_COLOR"):
            text = re.sub(r"(?m)^(.*?: )(error|warning|note|remark):(.*)$", _coloured, text)
            text = re.sub(r"(?m)(?<=\s)\^$", click.style("^", "green", bold=True), text)
        say(text)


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
    _replace_closed_streams()
    status = 1
    try:
        with _interruptible(), reporting_warnings(), blaming("internal error"):
            status = _run(command, name, arguments())
    except CompileError as error:
        report(error.diagnostics)
    except BrokenPipeError:
        pass  # The reader has all that it wants.
    except KeyboardInterrupt:
        say(f"{name}: interrupted")
    except MemoryError:
        say(f"{name}: error: out of memory")
    if "triton" not in sys.modules:  # Its bindings report whatever is not freed as a leak.
        gc.freeze()  # Spares the interpreter a last scan of the IR on its way out.
    sys.exit(status)


def _run(command: click.Command, name: str, arguments: list[str]) -> int:
    try:
        return command.main(arguments, name, standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        say(error.format_message())
        return 1
    except click.ClickException as error:
        raise CompileError(UNKNOWN, error.format_message()) from None
    except click.Abort:
        raise KeyboardInterrupt from None
    except OSError as problem:
        # Click prints the help and the version itself.
        if any(frame.f_code is click.echo.__code__ for frame, _ in walk_tb(problem.__traceback__)):
            with _writing_standard_output():
                raise
        raise
    finally:
        with _writing_standard_output():
            pass  # It flushes what a plugin has printed.


@contextmanager
def _interruptible() -> Iterator[None]:
    """Lets Ctrl-C unwind the work, so that temporary files go and the terminal is restored."""
    if signal.getsignal(signal.SIGINT) is not stop_at_once:
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, stop_at_once)


def _replace_closed_streams() -> None:
    """Gives each closed standard stream, which Python leaves as None, a file that fails when used."""
    for name, mode, flags in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_RDONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))
