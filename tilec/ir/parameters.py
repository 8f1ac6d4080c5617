"""What stands between the angle brackets of a type or an attribute, as the grammar divides it."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from tilec.ir.trees import Malformed, Mismatch, Node, Token, grammar


class Parameter(NamedTuple):
    """One item of the list in `!pto.tile_buf<vec, 8x64xf32, valid=?x60>`, or of a list in it."""

    #: The value as written: `8x64xf32`.
    text: str
    #: What stands ahead of `=`, if anything does: `valid`.
    key: str = ""
    #: The value cut at the `x` after each extent: `8`, `64` and `f32`.
    factors: tuple[str, ...] = ()
    #: The items, if the value is a list in square brackets.
    items: tuple[Parameter, ...] | None = None

    def __str__(self) -> str:
        return f"{self.key}={self.text}" if self.key else self.text

    def integer(self) -> int:
        digits = self.text.removeprefix("-")
        if not (digits.isdecimal() and len(digits) < 20):
            raise Malformed(f"expected an integer, not '{self.text[:60]}'")
        return int(self.text)


@lru_cache(maxsize=1024)
def parameters_of(text: str) -> tuple[Parameter, ...]:
    """The parameters of `name<...>`. In `array<i64: 1, 2>` the element type is the first, and in
    `strided<[1], offset: 4>` and `#pto<round_mode RINT>` the leading word is a key."""
    tokens = grammar().split(text)
    try:
        tree = grammar().match("bracketed", tokens)
        if tree.end < len(tokens):
            raise Mismatch(f"unexpected '{tokens[tree.end][1][:60]}'", tree.end)
    except Mismatch as problem:
        shown = text if len(text) <= 80 else text[:77] + "..."
        raise Malformed(f"{problem} in '{shown}'") from None
    return tuple([_parameter(each, text, tokens) for each in tree.children[1:]])


def _parameter(node: Node, source: str, tokens: list[Token], key: str = "") -> Parameter:
    if node.rule in ("keyed", "enum", "offset"):
        return _parameter(node.children[-1], source, tokens, tokens[node.start][1])
    _, last, offset = tokens[node.end - 1]
    text = source[tokens[node.start][2] : offset + len(last)]
    if node.rule in ("values", "literals"):
        items = [_parameter(each, source, tokens) for each in node.children]
        return Parameter(text, key, (text,), tuple(items))
    extents = [token[1][:-1].rstrip() for token in tokens[node.start : node.end - 1]]
    return Parameter(text, key, (*extents, last))
