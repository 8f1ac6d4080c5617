"""Reads text into IR: Lark finds the statements, then each op's definition reads its own."""

from __future__ import annotations

import gc
import os
import sys
import unicodedata
from functools import cache
from typing import Any

from lark import Lark, UnexpectedToken

from tilec.grammar.lexer import LexError, Run, RunLexer
from tilec.ir import CompileError, Location, Module, Parser, Source
from tilec.ir.diagnostics import did_you_mean
from tilec.ir.parser import Statement
from tilec.ir.registry import OPS
from tilec.ir.tokens import Token


class _Statements:
    """Lark calls the method that is named after a rule as soon as it has matched that rule."""

    @staticmethod
    def start(children: list[Statement]) -> list[Statement]:
        return children

    @staticmethod
    def op(children: list[Run]) -> Statement:
        names = children.pop(0).tokens[0] if children[0].type == "RESULTS" else None
        if len(children) == 2:
            return names, children[0].tokens[0], children[1].tokens
        head, *tokens = [token for child in children for token in child.tokens]
        return names, head, tokens

    alias = label = op

    @staticmethod
    def dict(children: list[Run]) -> Run:
        tokens: list[Token] = []
        for child in children:
            # A dotted key with no value looks like the name of an op.
            tokens += [("WORD", *child.tokens[0][1:])] if child.type == "OPNAME" else child.tokens
        return Run("DICT", tokens)

    @staticmethod
    def region(children: list[Any]) -> Run:
        return Run("REGION", [("REGION", "{", children[0].tokens[0][2], children[1:-1])])


def _cache_file() -> str | bool:
    """Where Lark may keep the parse tables. It unpickles them, so no shared folder will do."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.path.join(home, "tilec")
    if not os.path.isabs(folder):
        return False
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError:
        return False
    name = f"grammar-{sys.implementation.cache_tag}.lark-cache"
    return os.access(folder, os.W_OK) and os.path.join(folder, name)


@cache
def _lark() -> Lark:
    with open(os.path.join(os.path.dirname(__file__), "mlir.lark"), encoding="utf-8") as file:
        grammar = file.read()
    return Lark(
        grammar, parser="lalr", lexer=RunLexer, transformer=_Statements, cache=_cache_file()
    )


def read(source: Source, *, allow_unregistered: bool = False) -> Module:
    """Parses `source`. The result is not yet verified."""
    collecting = gc.isenabled()
    gc.disable()  # Reading makes no garbage, and the collector would scan the IR again and again.
    try:
        return Parser(source, allow_unregistered).module(_statements(source))
    finally:
        if collecting:
            gc.enable()


def _statements(source: Source) -> list[Statement]:
    try:
        statements: Any = _lark().parse(source.text)
    except LexError as error:
        message = error.message or _describe(source.text[error.offset])
        raise CompileError(Location(source, error.offset), message) from None
    except UnexpectedToken as error:
        raise _unexpected(source, error.token) from None
    found: list[Statement] = statements
    return found


def _unexpected(source: Source, run: object) -> CompileError:
    if not isinstance(run, Run):
        end = Location(source, len(source.text.rstrip()))
        return CompileError(end, "expected '}' before the end of the input")
    kind, text, offset = run.tokens[0]
    if kind == "WORD":
        message = f"unknown op '{text[:60]}'{did_you_mean(text, OPS.all())}"
    elif kind in ("RESULTS", "GENERIC"):
        message = f"expected '}}' before '{text[:60]}'"
    else:
        message = f"expected an op, but found '{text[:60]}'"
    return CompileError(Location(source, offset), message)


def _describe(character: str) -> str:
    if character == '"':
        return "the string is not closed on its line"
    shown = f"'{character}' " if character.isprintable() else ""
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
    plain = unicodedata.normalize("NFKC", character)
    hint = f"; did you mean '{plain}'?" if plain != character and plain.isascii() else ""
    return f"unexpected character {shown}({name}){hint}"
