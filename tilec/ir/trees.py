"""What the IR asks of the grammar: the tree that a rule of `grammar/mlir.lark` makes of tokens.

The grammar is loaded by name when text is first read, as a dialect is. Code that only builds and
changes IR never loads Lark.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, Protocol

#: How deep braces, and brackets of any kind, may nest.
MAX_NESTING = 64

#: The grammar's name for the token, its text, and its offset in the source.
#: A region has the kind REGION, the text "{", and its contents as a fourth item.
Token = tuple[Any, ...]


class Malformed(ValueError):
    """A bad type or attribute. The code that knows where it was written adds the location."""


class Mismatch(Malformed):
    """The token number `position` does not fit the rule."""

    def __init__(self, message: str, position: int) -> None:
        super().__init__(message)
        self.position = position


class Node(NamedTuple):
    """The tokens from number `start` up to `end`, which match `rule`. A single token has the rule
    "token". The children leave out punctuation."""

    rule: str
    start: int
    end: int
    children: tuple[Node, ...] = ()


class Grammar(Protocol):
    def match(self, rule: str, tokens: Sequence[Token]) -> Node:
        """The tree of as many of the first tokens as fit the rule. Raises `Mismatch`."""

    def split(self, text: str) -> list[Token]:
        """The tokens of `name<...>`, for the rule `bracketed`. Raises `Malformed`."""


@cache
def grammar() -> Grammar:
    return import_module("tilec.grammar.rules")
