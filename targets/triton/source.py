"""Indented lines of Python."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

WIDTH = 100
_INDENT = "    "


class Lines:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.depth = 0

    def line(self, text: str = "") -> None:
        self.lines.append(_INDENT * self.depth + text if text else "")

    def gap(self) -> Self:
        """Sets off what comes next at the top level."""
        self.lines += ["", ""]
        return self

    def comment(self, text: str) -> None:
        """Starts a paragraph."""
        if self.lines and self.lines[-1]:
            self.line()
        self.line(f"# {text}")

    def listed(self, opening: str, items: Sequence[str], closing: str) -> None:
        """Items between brackets, on as few lines as hold them."""
        room = WIDTH - len(_INDENT) * self.depth
        if len(whole := f"{opening}{', '.join(items)}{closing}") <= room:
            self.line(whole)
            return
        self.line(opening)
        rows = [""]
        for item in items:
            if rows[-1] and len(f"{_INDENT}{rows[-1]} {item},") > room:
                rows.append("")
            rows[-1] += f" {item}," if rows[-1] else f"{item},"
        for row in rows:
            self.line(_INDENT + row)
        self.line(closing)

    @contextmanager
    def indented(self, header: str = "") -> Iterator[None]:
        if header:
            self.line(header)
        start = len(self.lines)
        self.depth += 1
        yield
        if len(self.lines) == start:
            self.line("pass")
        self.depth -= 1

    def __str__(self) -> str:
        return "\n".join(self.lines)


def spell_number(number: float) -> str:
    if isinstance(number, int):
        return str(int(number))
    return repr(float(number)) if math.isfinite(number) else f'float("{float(number)}")'


def spell_string(text: str) -> str:
    return f'"{text}"' if text.isascii() and text.isidentifier() else ascii(str(text))


def spell_tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"
