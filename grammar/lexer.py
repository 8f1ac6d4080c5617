"""A lexer for the grammar's terminals that is several times faster than Lark's own.

It joins the terminals into one regular expression, and hands the parser a whole run of plain
tokens at once, as the token RUN.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lark.common import LexerConf
from lark.lexer import Lexer, TerminalDef

from tilec.ir.trees import MAX_NESTING, Token

#: Tokens in a row, with no brace or op between them.
MAX_RUN = 1_000_000

_PLAIN = frozenset({"VALUE", "TYPE", "ATTR", "SYMBOL", "STRING", "NUMBER", "WORD", "PUNCT"})
#: The token that each name becomes, together with its angle brackets.
_BRACKETED = {"TYPE_NAME": "TYPE", "ATTR_NAME": "ATTR"}
_NESTING = {"OPEN": 1, "DICT": 1, "CLOSE": -1}
# These three are compiled at their first use, which most files never come to.
_COMMENT_OR_STRING = r'("(?:[^"\\\n]|\\.)*")|//[^\n]*'
#: Text up to the next angle bracket. One in an arrow, a comparison, a string or a comment does not
#: count. Only the last two may hold more than printable ASCII, so any other is refused by name.
_TO_BRACKET = r'(?a)(?:[\s!#-,.0-;=?-~]++|->?+|[<>]=|/(?:/[^\n]*+)?+|"(?:[^"\\\n]++|\\.)*+")*+[<>]'
_SPACES_TO_BRACKET = r"\s*+(?=<)"


class Run:
    """What Lark sees as one token. `type` is RUN for plain tokens, and else the kind of the first."""

    __slots__ = ("tokens", "type")

    def __init__(self, type: str, tokens: list[Token]) -> None:
        self.type = type
        self.tokens = tokens

    # Lark copies the last token's position to the end of the input.
    start_pos = line = column = end_line = end_column = end_pos = 0


class LexError(Exception):
    """Text that cannot be cut into tokens.

    An empty `message` means that no token starts with the character at `offset`.
    """

    def __init__(self, offset: int, message: str = "") -> None:
        self.offset = offset
        self.message = message


class Scanner:
    def __init__(self, terminals: Iterable[TerminalDef]) -> None:
        ordered = sorted(terminals, key=lambda terminal: -terminal.priority)
        self._patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in ordered}
        choices = "|".join(f"(?P<{t.name}>{self._patterns[t.name]})" for t in ordered if t.priority)
        gap = self._patterns["GAP"]
        self._any = re.compile(rf"(?:{gap})?+(?:{choices}|(?P<ERROR>(?s:.))|\Z)", re.ASCII)

    def runs(self, text: str) -> Iterator[Run]:
        """The tokens of a file."""
        run: list[Token] = []
        depth = resume = 0
        while True:
            for match in self._any.finditer(text, resume):
                kind = match.lastgroup
                if kind in _PLAIN:
                    run.append((kind, match[kind], match.start(kind)))
                    if len(run) > MAX_RUN:
                        raise _too_many(run)
                    continue
                if kind in _BRACKETED:
                    token, resume = _with_brackets(text, kind, *match.span(kind))
                    run.append(token)
                    if len(run) > MAX_RUN:
                        raise _too_many(run)
                    break
                if run:
                    yield Run("RUN", run)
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
                    word = re.sub(_COMMENT_OR_STRING, "", word)
                yield Run(kind, [(kind, word, offset)])

    def inside(self, text: str, position: int, preferred: str | None) -> list[Token]:
        """The tokens between a name's angle brackets, where the terminal `preferred` comes first."""
        first = preferred and re.compile(rf"\s*+(?P<{preferred}>{self._patterns[preferred]})")
        tokens: list[Token] = []
        while match := (first and first.match(text, position)) or self._any.match(text, position):
            if (kind := match.lastgroup) is None:
                break
            start, position = match.span(kind)
            token: Token = kind, match[kind], start
            if kind in _BRACKETED or (kind in _BRACKETED.values() and "<" not in match[kind]):
                gap = text[position : position + 1].isspace()
                if gap and (spaces := re.compile(_SPACES_TO_BRACKET).match(text, position)):
                    position = spaces.end()
                token, position = _with_brackets(text, kind, start, position)
            tokens.append(token)
            if len(tokens) > MAX_RUN:
                raise _too_many(tokens)
        return tokens


def _too_many(tokens: list[Token]) -> LexError:
    return LexError(tokens[0][2], f"an op is past the limit of {MAX_RUN:,} tokens")


def _with_brackets(text: str, kind: str, start: int, end: int) -> tuple[Token, int]:
    """Extends the name `text[start:end]` over the angle brackets that follow it, and gives the
    token and its end. If they do not close, the name stays alone, for its reader to refuse."""
    depth, position = int(text.startswith("<", end)), end + 1
    while depth and (match := re.compile(_TO_BRACKET).match(text, position)):
        position = match.end()
        depth += 1 if text[position - 1] == "<" else -1
        if depth > MAX_NESTING:
            raise LexError(position - 1, f"brackets nest deeper than the limit of {MAX_NESTING}")
        if not depth:
            end = position
    word = text[start:end]
    if "//" in word:
        word = re.sub(_COMMENT_OR_STRING, r"\1", word)
    return (_BRACKETED.get(kind, kind), word, start), end


class RunLexer(Lexer):
    """The scanner, in the form that Lark asks of a lexer."""

    def __init__(self, conf: LexerConf) -> None:
        self._scanner = Scanner(conf.terminals)

    def lex(self, text: Any, _: Any = None) -> Iterator[Any]:
        return self._scanner.runs(text)
