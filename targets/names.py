"""Turns names from the IR into identifiers that are valid and distinct in printed code."""

from __future__ import annotations

import re
from collections.abc import Callable


def stem_of(wanted: str) -> str:
    """An identifier that resembles `wanted`."""
    stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")[:120]
    return stem if stem[:1].isalpha() else f"v{stem}"


class Namer:
    """`is_reserved` tells the names that the language or its libraries have taken."""

    def __init__(self, is_reserved: Callable[[str], bool]) -> None:
        self._is_reserved = is_reserved
        self._taken: set[str] = set()
        self._counters: dict[str, int] = {}

    def has(self, name: str) -> bool:
        return name in self._taken

    def scope(self) -> Namer:
        """A namer for an inner scope, which avoids every name that this one gives."""
        return Namer(lambda name: name in self._taken or self._is_reserved(name))

    def fresh(self, wanted: str | None) -> str:
        """`wanted` if it can be used, and otherwise a name that resembles it."""
        name = stem = stem_of(wanted or "")
        if self._is_reserved(name):
            name = stem = f"v_{name}"
        while name in self._taken or self._is_reserved(name):
            self._counters[stem] = number = self._counters.get(stem, 0) + 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name
