"""Turns names from the IR into identifiers that are valid and distinct in printed code."""

from __future__ import annotations

import re
from collections.abc import Callable


def stem_of(wanted: str) -> str:
    """An identifier that resembles `wanted`."""
    stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")[:120]
    return stem if stem[:1].isalpha() else f"v{stem}"


class Namer:
    """Hands out distinct identifiers. `is_reserved` says which ones the language has taken."""

    def __init__(self, is_reserved: Callable[[str], bool]) -> None:
        self._is_reserved = is_reserved
        self._taken: set[str] = set()
        self._counters: dict[str, int] = {}

    def has(self, name: str) -> bool:
        return name in self._taken

    def fresh(self, wanted: str | None) -> str:
        """`wanted` if it can be used, and otherwise a name that resembles it.

        A language may reserve a whole family of names, so that no number frees the stem. Each
        number is therefore also tried after `v_`, and no language may reserve all of those.
        """
        name = stem = stem_of(wanted or "")
        if self._is_reserved(name):
            name = stem = f"v_{name}"
        while not self.claim(name):
            self._counters[stem] = number = self._counters.get(stem, 0) + 1
            name = f"{stem}_{number}"
            if self._is_reserved(name) and not self._is_reserved(f"v_{name}"):
                name = f"v_{name}"
        return name

    def claim(self, name: str) -> bool:
        """Takes exactly this name, if it is free."""
        is_free = name not in self._taken and not self._is_reserved(name)
        if is_free:
            self._taken.add(name)
        return is_free
