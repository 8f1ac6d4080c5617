"""Reads text into IR: Lark finds the statements, then each op's definition reads its own."""

from __future__ import annotations

import gc
import unicodedata
from typing import Any

from lark import UnexpectedToken

from tilec.grammar.lexer import LexError, Run
from tilec.grammar.rules import lark
from tilec.ir import CompileError, Location, Module, Parser, Source
from tilec.ir.diagnostics import did_you_mean
from tilec.ir.parser import Statement, out_of_scope
from tilec.ir.registry import OPS, left_out_as
from tilec.ir.types import NO_COMPLEX


def read(source: Source, *, allow_unregistered: bool = False) -> Module:
    """Parses `source`. The result is not yet verified."""
    collecting = gc.isenabled()
    gc.disable()  # Reading makes no garbage, and the collector would scan the IR again and again.
    try:
        return Parser(source, allow_unregistered).module(_statements(source))
    except CompileError as error:
        # A Fourier transform fails at its complex types first, but the op is what the user knows.
        if NO_COMPLEX in error.diagnostics[0].message:
            _refuse_ops_out_of_scope(source, _statements(source))
        raise
    finally:
        if collecting:
            gc.enable()


def _refuse_ops_out_of_scope(source: Source, statements: list[Statement]) -> None:
    for _, head, tokens in statements:
        if not OPS.find(name := head[1].strip('"')) and left_out_as(name):
            raise out_of_scope(name, Location(source, head[2])) from None
        for token in tokens:
            if token[0] == "REGION":
                _refuse_ops_out_of_scope(source, token[3])


def _statements(source: Source) -> list[Statement]:
    try:
        statements: Any = lark().parse(source.text, start="start")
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
