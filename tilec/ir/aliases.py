"""The definitions `#name = ...` and `!name = ...` of one file."""

from __future__ import annotations

import re

from tilec.ir.attributes import Attr, spell_attribute
from tilec.ir.types import Malformed

#: The characters that aliases may add to a file's other aliases, types and attributes. Without a
#: limit, forty aliases that each use the last one twice would spell a terabyte.
MAX_EXPANSION = 1_000_000

_USE_OR_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"|[#!][\w$]++(?![.<])')


class Aliases:
    def __init__(self) -> None:
        self.values: dict[str, Attr] = {}
        self._texts: dict[str, str] = {}
        self._spelled_out: dict[str, str] = {}
        self._added = 0

    def define(self, name: str, value: Attr) -> None:
        self.values[name] = value
        self._texts[name] = spell_attribute(value)

    def spell_out(self, text: str) -> str:
        """`text` with each alias in it replaced by what it stands for."""
        if self._texts and text not in self._spelled_out:
            self._spelled_out[text] = _USE_OR_STRING.sub(self._replacement, text)
        return self._spelled_out.get(text, text)

    def _replacement(self, use: re.Match[str]) -> str:
        found = self._texts.get(use[0], use[0])
        self._added += len(found) - len(use[0])
        if self._added > MAX_EXPANSION:
            raise Malformed(f"aliases expand past the limit of {MAX_EXPANSION:,} characters")
        return found


def nesting(value: Attr) -> int:
    """How deep lists and dictionaries nest in `value`."""
    if type(value) is tuple or type(value) is dict:
        items = value.values() if type(value) is dict else value
        return 1 + max(map(nesting, items), default=0)
    return 0
