"""The `tilec` command."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

import click

import tilec
from tilec.cli import terminal


@click.group()
def cli() -> None:
    """Compile, run and check tile kernels."""


@cli.command()
@terminal.file_argument
@terminal.output_option
@terminal.target_option("The target")
@terminal.arch_option
@click.option("--emit", default="source")
@click.option("--schedule", default="auto")
@click.option("--num-warps", type=int)
@click.option("--max-num-configs", type=int)
@click.option("--launcher", is_flag=True)
@click.option("--newer-syntax", is_flag=True)
def compile(file: str, output: str, **options: Any) -> None:
    terminal.write_output(output, tilec.compile(terminal.read_input(file), **options))


@cli.command()
@terminal.file_argument
@terminal.target_option("The target")
@terminal.arch_option
@click.option("--arg", "args", multiple=True)
@click.option("--entry")
@click.option("--blocks", type=int)
@click.option("--save")
def run(file: str, args: tuple[str, ...], save: str | None, **options: Any) -> None:
    import numpy as np

    outcome = tilec.run(terminal.read_input(file), args or None, **options)
    if save:
        os.makedirs(save, exist_ok=True)
        for number, value in enumerate(outcome):
            if isinstance(value, np.ndarray):
                if args and args[number].endswith(".bin"):
                    terminal.write_output(f"{save}/arg{number}.bin", value.tobytes())
                else:
                    buffer = io.BytesIO()
                    np.save(buffer, value)
                    terminal.write_output(f"{save}/arg{number}.npy", buffer.getvalue())


def main() -> None:
    terminal.launch(cli, "tilec", sys.argv[1:])
