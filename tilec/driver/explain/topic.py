"""What a topic of `tilec explain` gets, and what it gives.

A topic is a module of this package, named in `TOPICS`, with two functions.
`describe(stages)` returns the JSON keys that it adds to a function's entry, or none if the topic
does not apply. `render(entry)` turns that entry into sections for people.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tilec.dialects.func import Func
from tilec.targets import Options

Entry = dict[str, Any]


class Request(NamedTuple):
    """What the user said about the run that the cost comes from."""

    args: Sequence[Any] | None = None
    blocks: int | None = None
    seed: int = 0
    max_steps: int | None = None
    timeline: bool = False


@dataclass(frozen=True)
class Stages:
    """One function at each stage of its route. A topic must not change them."""

    target: str
    options: Options
    written: Func
    #: Each pass that ran, with the function as that pass left it.
    passes: Sequence[tuple[str, Func]]
    #: How to run the function, if it is a kernel.
    request: Request | None = None

    @property
    def lowered(self) -> Func:
        return self.passes[-1][1] if self.passes else self.written

    def after(self, name: str) -> list[Func]:
        """The function after each run of that pass."""
        return [function for each, function in self.passes if each == name]

    def before(self, name: str) -> list[Func]:
        inputs = [self.written, *(function for _, function in self.passes)]
        return [inputs[number] for number, (each, _) in enumerate(self.passes) if each == name]


class Section(NamedTuple):
    """Lines of text, then a table if there are columns."""

    title: str
    lines: Sequence[str] = ()
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
