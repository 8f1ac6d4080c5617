"""Lines and expressions of Python."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations, pairwise
from typing import Self

WIDTH = 100
_INDENT = "    "
#: How tightly each operator binds, from the loosest.
_LEVELS = {
    sign: level
    for level, signs in enumerate(
        ["if else", "== != < <= > >=", "|", "^", "&", "<< >>", "+ -", "* / // %"]
    )
    for sign in signs.split()
}
_UNARY, _ATOM = 8, 9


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
        self.line(f"# {_escaped(text)}")

    def docstring(self, summary: str, more: Sequence[str] = ()) -> None:
        if not more:
            self.line(f'"""{_escaped(summary)}"""')
            return
        for each in (f'"""{summary}', "", *map(_escaped, more), '"""'):
            self.line(each)

    def statement(self, text: str) -> None:
        """One line, or if that is too long and ends in a call, the call's arguments on their own."""
        if len(_INDENT) * self.depth + len(text) <= WIDTH or not text.endswith(")"):
            self.line(text)
            return
        start = _outline(text).rindex("(") + 1
        inner = text[start:-1]
        cuts = [-2, *(match.start() for match in re.finditer(", ", _outline(inner))), len(inner)]
        if (
            text[start - 2] in " (" or len(cuts) == 2
        ):  # A comma after a lone item could make a tuple.
            self.line(text[:start])
            self.line(_INDENT + inner)
            self.line(")")
        else:
            self.listed(text[:start], [inner[a + 2 : b] for a, b in pairwise(cuts)], ")")

    def assignment(self, names: Sequence[str], values: Sequence[str]) -> None:
        """Assigns all at once. Where no value needs a name that is assigned before it, in turn."""
        uses = [set(re.findall(r"\w+", each)) for each in values]
        for order in (range(len(names)), range(len(names))[::-1]):
            if not any(names[first] in uses[later] for first, later in combinations(order, 2)):
                for number in order:
                    self.statement(f"{names[number]} = {values[number]}")
                return
        self.line(f"{', '.join(names)} = {', '.join(values)}")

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


def _escaped(text: str) -> str:
    return text.encode("unicode_escape").decode().replace('"', '\\"')


def _outline(text: str) -> str:
    """The text with all that brackets enclose blanked out."""
    parts, depth = [], 0
    for part in re.split(r"([()\[\]])", text):
        depth -= part in (")", "]")
        parts.append("_" * len(part) if depth else part)
        depth += part in ("(", "[")
    return "".join(parts)


def _level(text: str) -> int:
    if " " not in text:
        return _UNARY if text[0] == "-" else _ATOM
    return min(
        _LEVELS.get(word, _UNARY if word[0] == "-" else _ATOM) for word in _outline(text).split()
    )


def bound(text: str, level: int = _ATOM) -> str:
    """`text` in brackets, unless it binds at least so tightly. By default a method call may follow."""
    return text if _level(text) >= level else f"({text})"


def binary(lhs: str, sign: str, rhs: str) -> str:
    level = _LEVELS[sign]
    return f"{bound(lhs, level + (level == _LEVELS['==']))} {sign} {bound(rhs, level + 1)}"


def fill(template: str, *operands: str) -> str:
    """A template that is one operator or one call, with brackets where the operands need them."""
    if template in _LEVELS:
        return binary(operands[0], template, operands[1])
    return template.format(*operands)


def spell_number(number: float) -> str:
    if isinstance(number, int):
        return str(int(number))
    return repr(float(number)) if math.isfinite(number) else f'float("{float(number)}")'


def spell_string(text: str) -> str:
    return f'"{text}"' if text.isascii() and text.isidentifier() else ascii(str(text))


def spell_tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"
