"""A lexer for the grammar's terminals that is several times faster than Lark's own.

It joins the terminals into one regular expression, and hands the parser a whole run of plain
tokens at once. The grammar allows such a run wherever it allows one of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from lark.common import LexerConf
from lark.lexer import Lexer

from tilec.ir.tokens import MAX_NESTING, Token

#: Tokens in a row, with no brace or op between them.
MAX_RUN = 1_000_000

_PLAIN = frozenset({"VALUE", "TYPE", "ATTR", "SYMBOL", "STRING", "NUMBER", "WORD", "PUNCT"})
_NESTING = {"OPEN": 1, "DICT": 1, "CLOSE": -1}
_COMMENT_OR_STRING = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*')


class Run:
    """What Lark sees as one token. `type` is the kind of the first of `tokens`."""

    __slots__ = ("tokens", "type")

    def __init__(self, type: str, tokens: list[Token]) -> None:
        self.type = type
        self.tokens = tokens

    # Lark copies the last token's position to the end of the input.
    start_pos = line = column = end_line = end_column = end_pos = 0


class LexError(Exception):
    """With no message, no token starts with the character at `offset`."""

    def __init__(self, offset: int, message: str = "") -> None:
        self.offset = offset
        self.message = message


class RunLexer(Lexer):
    def __init__(self, conf: LexerConf) -> None:
        terminals = sorted(conf.terminals, key=lambda terminal: -terminal.priority)
        patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in terminals}
        gap = patterns.pop("GAP")
        choices = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
        self._scan = re.compile(
            rf"(?:{gap})?+(?:{choices}|(?P<ERROR>(?s:.))|\Z)", re.ASCII
        ).finditer

    def lex(self, text: Any, _: Any = None) -> Iterator[Any]:
        run: list[Token] = []
        depth = 0
        for match in self._scan(text):
            kind = match.lastgroup
            if kind in _PLAIN:
                word = match[kind]
                if "//" in word and kind != "STRING":
                    word = _COMMENT_OR_STRING.sub(r"\1", word)
                run.append((kind, word, match.start(kind)))
                if len(run) > MAX_RUN:
                    raise LexError(run[0][2], f"an op is past the limit of {MAX_RUN:,} tokens")
                continue
            if run:
                yield Run(run[0][0], run)
                run = []
            if kind is None:
                return
            depth += _NESTING.get(kind, 0)
            word, offset = match[kind], match.start(kind)
            if kind == "ERROR":
                raise LexError(offset)
            if depth > MAX_NESTING:
                raise LexError(offset, f"braces nest deeper than the limit of {MAX_NESTING}")
            if kind == "RESULTS" and "//" in word:
                word = _COMMENT_OR_STRING.sub("", word)
            yield Run(kind, [(kind, word, offset)])
