"""Source locations, and the errors and warnings that point at them."""

from __future__ import annotations

import re
import unicodedata
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Literal, NamedTuple, Self

Severity = Literal["error", "warning", "note", "remark"]

MAX_ERRORS = 20

_EXCERPT_WIDTH = 240


class Source:
    """A named text. `first_line` numbers a text that was cut from a larger file."""

    def __init__(self, name: str, text: str, first_line: int = 1) -> None:
        self.name = name
        self.text = text
        self.first_line = first_line

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of a character, both counted from 1."""
        index = bisect_right(self._line_starts, offset) - 1
        return index + self.first_line, offset - self._line_starts[index] + 1

    def excerpt(self, offset: int) -> str:
        """The line that holds `offset`, over a caret that points at it."""
        start = max(self.text.rfind("\n", 0, offset) + 1, offset - _EXCERPT_WIDTH // 2)
        line = self.text[start : start + _EXCERPT_WIDTH].partition("\n")[0]
        line = printable(line)
        return f"{line.rstrip()}\n{''.join(map(_blank, line[: offset - start]))}^"


def printable(text: str) -> str:
    """`text` on one line, with a space for each character that a terminal would not draw."""
    return "".join(c if c.isprintable() or c == "\t" else " " for c in text)


def _blank(character: str) -> str:
    """White space that a terminal draws as wide as `character`."""
    if character == "\t":
        return character
    return "  " if unicodedata.east_asian_width(character) in "WF" else " "


class Location(NamedTuple):
    """A character of a source. `origin` is the text of the `loc(...)` written there, if any."""

    source: Source | None = None
    offset: int = 0
    origin: str | None = None

    @property
    def line(self) -> int:
        return self.source.position(self.offset)[0] if self.source else 0

    @property
    def generator(self) -> str | None:
        """The `file:line:column` that `origin` names: where a front end's user wrote this op. An op
        that could not be read has no `origin` yet, so the rest of its line is searched."""
        text = self.origin
        if text is None and self.source:
            line = self.source.text[self.offset : self.offset + 10_000].partition("\n")[0]
            text = line.partition(" loc(")[2]
        found = re.search(r'"([^"]*)":(\d+):(\d+)', text or "")
        return printable(":".join(found.groups())) if found else None

    def __str__(self) -> str:
        if self.source is None:
            return "<unknown>:0:0"
        line, column = self.source.position(self.offset)
        return f"{self.source.name}:{line}:{column}"


UNKNOWN = Location()


class Diagnostic:
    """One message at one place, with notes at whatever else is involved."""

    def __init__(self, severity: Severity, loc: Location, message: str) -> None:
        self.severity = severity
        self.loc = loc
        self.message = message
        self.notes: list[Diagnostic] = []

    def note(self, loc: Location, message: str) -> Self:
        self.notes.append(Diagnostic("note", loc, message))
        return self

    def __str__(self) -> str:
        source = self.loc.source
        lines = [f"{self.loc if source else 'tilec'}: {self.severity}: {self.message}"]
        if generator := self.loc.generator:
            lines[0] += f" (from {generator})"
        if source and source.text:
            lines.append(source.excerpt(self.loc.offset))
        return "\n".join([*lines, *map(str, self.notes)])


class CompileError(Exception):
    """Input that tilec refuses. `diagnostics` holds each error that was found."""

    def __init__(self, loc: Location, message: str) -> None:
        super().__init__(loc, message)
        self.diagnostics = [Diagnostic("error", loc, message)]

    def note(self, loc: Location, message: str) -> Self:
        self.diagnostics[-1].note(loc, message)
        return self

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def raise_together(errors: list[CompileError]) -> None:
    """Raises one error that holds the diagnostics of all, unless there are none."""
    if errors:
        errors[0].diagnostics = [each for error in errors for each in error.diagnostics]
        del errors[0].diagnostics[MAX_ERRORS:]
        raise errors[0]


class Crash(CompileError):
    """A fault in tilec or in a plugin, and not in the input. `__cause__` is the exception."""


@contextmanager
def blaming(what: str, loc: Location = UNKNOWN) -> Iterator[None]:
    """Turns an exception that is no diagnostic into a `Crash` that says what was being done."""
    try:
        yield
    except (CompileError, MemoryError, BrokenPipeError):
        raise
    except Exception as cause:  # The one place where a bug becomes a diagnostic.
        raise Crash(loc, f"{what}: {type(cause).__name__}: {cause}") from cause


class CompileWarning(UserWarning):
    """How a warning reaches Python callers who are not inside `collect_warnings`."""


_collected: ContextVar[list[Diagnostic] | None] = ContextVar("warnings", default=None)


def warn(loc: Location, message: str) -> None:
    """Reports a warning. Repeats of it within one `collect_warnings` are dropped."""
    diagnostic = Diagnostic("warning", loc, message)
    collected = _collected.get()
    if collected is None:
        warnings.warn(str(diagnostic), CompileWarning, stacklevel=2)
    elif not any(seen.loc == loc and seen.message == message for seen in collected):
        collected.append(diagnostic)


@contextmanager
def collect_warnings() -> Iterator[list[Diagnostic]]:
    collected: list[Diagnostic] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def did_you_mean(word: str, known: Iterable[str], *, loosely: bool = False) -> str:
    """A suffix for a message that names the known word that was meant, or nothing.

    Ops, types and modes that differ by one letter mean different things, as `tan` and `tanh` do, so
    it offers only a word that this one is a slip for. Where a wrong guess changes no maths, it
    offers the closest word: if asked to, and for flags and the user's own names.
    """
    names, word = sorted(set(known)), word[:100]
    if loosely or word.startswith(("%", "#", "-")):
        from difflib import get_close_matches

        matches = get_close_matches(word, names, n=1)
    else:
        matches = [name for name in names if name.partition(".")[2] == word]  # It lacks a dialect.
        matches = matches or [name for name in names if _is_slip(_letters(word), _letters(name))]
    offered = [f"'{name}'" for name in matches if name != word]
    return f"; did you mean {one_of(offered)}?" if 0 < len(offered) <= 3 else ""


_FORMATS = re.compile("bf16|nd2|dn2")


def _letters(word: str) -> str:
    return re.sub("[-_!]", "", word.lower())


def _is_slip(typed: str, name: str) -> bool:
    """Whether they are equal but for two swapped letters, a doubled one, a final s, or a letter
    that is missing or extra in the dialect or well inside a long word."""
    short, long = sorted((typed, name), key=len)
    # In a type or a layout each letter has a meaning, as in `f16` and `bf16` or `nd2nz` and `dn2nz`.
    if len(long) - len(short) > 1 or _FORMATS.findall(typed) != _FORMATS.findall(name):
        return False
    at = next((n for n, letter in enumerate(short) if letter != long[n]), len(short))
    if len(short) == len(long):
        pair = long[at : at + 2]
        if at == long.rfind(".") + 1 > 0 and "a" in pair:
            return False  # `atn` is as near to `atan` as to `tan`.
        return short == long[:at] + pair[::-1] + long[at + 2 :] and not pair.isdigit()
    if short != long[:at] + long[at + 1 :] or long[at].isdigit():
        return False
    start = long.rfind(".") + 1
    is_inside = len(long) - start >= 6 and start + 2 <= at < len(long) - 1
    # In a register op's name each letter has a meaning: `vadds` is not `vaddcs`. Nor is `or` `xor`.
    is_inside &= not long.startswith(("pto.v", "pto.p")) and long[at:] not in ("xor", "sc")
    is_doubled = long[at - 1 : at] == long[at] and (long is typed or at < len(long) - 1)
    is_doubled &= not long.endswith("vmull")  # The product of twice the width.
    return at < start or is_inside or is_doubled or long[at:] == "s"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def one_of(choices: Iterable[object]) -> str:
    """The choices in words: "a, b or c"."""
    *most, last = map(str, choices)
    return f"{', '.join(most)} or {last}" if most else last
