"""`--verify-diagnostics`: matches diagnostics against comments such as `expected-error {{text}}`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tilec.ir import Diagnostic, Location, Source

_EXPECTATION = re.compile(
    r"expected-(error|warning|note|remark)(-re)? *(?:@([-+][0-9]{1,9}|above|below|unknown))? *\{\{(.*)\}\}"
)


class _Expectation(NamedTuple):
    loc: Location
    severity: str
    line: int
    text: str
    is_regex: bool

    def matches(self, diagnostic: Diagnostic) -> bool:
        if (diagnostic.severity, diagnostic.loc.line) != (self.severity, self.line):
            return False
        if not self.is_regex:
            return self.text in diagnostic.message
        # Only what stands in inner double braces is a regular expression.
        pieces = re.split(r"\{\{(.*?)\}\}", self.text)
        pattern = "".join(f"(?:{p})" if n % 2 else re.escape(p) for n, p in enumerate(pieces))
        try:
            return re.search(pattern, diagnostic.message) is not None
        except re.error:
            return False


def _expectations(source: Source) -> Iterator[_Expectation]:
    matches = {
        source.position(each.start())[0]: each for each in _EXPECTATION.finditer(source.text)
    }
    for line, match in matches.items():
        severity, is_regex, where, text = match.groups()
        if where in ("above", "below"):
            while line in matches:
                line += 1 if where == "below" else -1
        else:
            line = 0 if where == "unknown" else line + int(where or 0)
        yield _Expectation(Location(source, match.start()), severity, line, text, bool(is_regex))


def unmet_expectations(source: Source, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """An error for each diagnostic that was not expected, and each expected one that is missing.

    A note is checked only if the source expects some note, so a test may leave them all out.
    """
    expected = list(_expectations(source))
    checks_notes = any(each.severity == "note" for each in expected)
    problems, met = [], set()
    for diagnostic in diagnostics:
        for each in [diagnostic, *diagnostic.notes] if checks_notes else [diagnostic]:
            matching = [expectation for expectation in expected if expectation.matches(each)]
            met.update(matching)
            if not matching:
                message = f"unexpected {each.severity}: {each.message}"
                problems.append(Diagnostic("error", each.loc, message))
    return problems + [
        Diagnostic("error", each.loc, f'expected {each.severity} "{each.text}" was not produced')
        for each in expected
        if each not in met
    ]
