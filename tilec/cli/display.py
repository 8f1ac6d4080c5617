"""Tables and progress: drawn by rich on a terminal, and as plain text anywhere else."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from threading import Timer

from tilec.cli.terminal import write_output
from tilec.driver.explain.topic import Section
from tilec.ir.diagnostics import printable

#: The seconds that work may take without a progress bar.
_PATIENCE = 0.5


def show(sections: Iterable[Section], output: str = "-") -> None:
    sections = map(_printable, sections)
    if output == "-" and sys.stdout.isatty():
        _draw(sections)
    else:
        write_output(output, "\n".join(map(_plain, sections)))


def _printable(section: Section) -> Section:
    """`section` without the characters that a terminal would not draw, which a name in the IR may
    hold."""
    rows = [[printable(str(cell)) for cell in row] for row in section.rows]
    return Section(printable(section.title), section.lines, section.columns, rows)


def _plain(section: Section) -> str:
    lines = [*section.lines]
    if section.columns:
        rows = [[str(cell) for cell in row] for row in (section.columns, *section.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if section.title:
        lines = [section.title, *(f"  {line}".rstrip() for line in lines)]
    return "".join(f"{line}\n" for line in lines)


def _draw(sections: Iterable[Section]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Everything goes in as Text, so that a name from the IR is never read as markup.
    console = Console(highlight=False)
    for section in sections:
        if section.title:
            console.print(Text(section.title, "bold"))
        for line in section.lines:
            console.print(Text(f"  {line}" if section.title else line), soft_wrap=True)
        if section.columns:
            table = Table(*section.columns, box=box.SIMPLE_HEAD, show_edge=False)
            for row in section.rows:
                table.add_row(*(Text(str(cell)) for cell in row))
            console.print(table)
        console.print()


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[str], None]]:
    """Shows a bar on a terminal, once the work has taken a while. It gives a function to call with
    the name of each of the `total` items as it starts. With no total, the bar only shows activity."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    counter = [MofNCompleteColumn()] if total else []
    columns = [TextColumn(description), BarColumn(), *counter, TimeElapsedColumn()]
    columns.append(TextColumn("{task.description}", markup=False))
    console = Console(stderr=True, soft_wrap=True)
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task, started = bar.add_task("", total=total), count()
    delay = Timer(_PATIENCE, bar.start)
    delay.start()
    try:
        yield lambda name: bar.update(task, description=printable(name), completed=next(started))
    finally:
        delay.cancel()
        delay.join()
        if bar.live.is_started:
            bar.stop()
