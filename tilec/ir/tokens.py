"""A cursor over the tokens of one op, which reads punctuation, types and attributes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tilec.ir.aliases import Aliases
from tilec.ir.attributes import (
    UNIT,
    Attr,
    FloatAttr,
    IntAttr,
    Symbol,
    Verbatim,
    spell_attribute,
    unquote,
)
from tilec.ir.diagnostics import CompileError, Location, Source, did_you_mean, one_of
from tilec.ir.fields import AttributeField
from tilec.ir.types import (
    FloatType,
    FunctionType,
    IntegerLike,
    Malformed,
    OpaqueType,
    Type,
    f64,
    i64,
    parse_type,
)

T = TypeVar("T")

#: The grammar's name for the token, its text, and its offset in the source.
#: A region has the kind REGION, the text "{", and its contents as a fourth item.
Token = tuple[Any, ...]

MAX_NESTING = 64
_VERBATIM_HEADS = ("array<", "dense<", "dense_resource<", "affine_map<", "affine_set<", "strided<")


class Cursor:
    def __init__(self, source: Source, allow_unregistered: bool) -> None:
        self.source = source
        self.allow_unregistered = allow_unregistered
        self.aliases = Aliases()
        #: Ends with an END token, which is never consumed.
        self.tokens: list[Token] = []
        self.position = 0
        self._depth = 0
        self._types: dict[str, Type] = {}

    def peek(self, ahead: int = 0) -> str:
        """The text of a coming token; empty past the end of the op."""
        position = self.position + ahead
        text: str = self.tokens[position][1] if position < len(self.tokens) else ""
        return text

    @property
    def kind(self) -> str:
        kind: str = self.tokens[self.position][0]
        return kind

    def accept(self, text: str) -> bool:
        if self.tokens[self.position][1] == text:
            self.position += 1
            return True
        return False

    def expect(self, text: str) -> None:
        if self.tokens[self.position][1] != text:
            raise self.expected(f"'{text}'")
        self.position += 1

    def take(self, kind: str, noun: str) -> str:
        token = self.tokens[self.position]
        if token[0] != kind:
            raise self.expected(noun)
        self.position += 1
        text: str = token[1]
        return text

    def error(self, message: str, position: int | None = None) -> CompileError:
        """An error at the coming token, or at the token with that position."""
        token = self.tokens[self.position if position is None else position]
        return CompileError(Location(self.source, token[2]), message)

    def expected(self, what: str) -> CompileError:
        found = self.peek()
        return self.error(f"expected {what}" + (f", but found '{found[:60]}'" if found else ""))

    def choice(self, choices: Sequence[str]) -> str:
        word = self.peek().strip('"')
        if word not in choices:
            raise self.error(f"expected {one_of(choices)}{did_you_mean(word, choices)}")
        self.position += 1
        return word

    def separated(self, read: Callable[[], T]) -> list[T]:
        """One or more items, with commas between."""
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def enclosed(self, opening: str, read: Callable[[], T], closing: str) -> list[T]:
        """Any number of items, with commas between, in brackets."""
        self.expect(opening)
        if self._depth >= MAX_NESTING:
            raise self.error(f"brackets nest deeper than the limit of {MAX_NESTING}")
        self._depth += 1
        try:
            items = [] if self.tokens[self.position][1] == closing else self.separated(read)
        finally:
            self._depth -= 1
        self.expect(closing)
        return items

    def type(self, mnemonic: str = "") -> Type:
        """Where only types named `mnemonic` can stand, MLIR leaves the name out: `<f32, ub>`."""
        kind, text = self.tokens[self.position][:2]
        if text == "<" and mnemonic:
            return self._nameless_type(mnemonic)
        if text == "(":
            inputs = self.enclosed("(", self.type, ")")
            self.expect("->")
            return FunctionType(tuple(inputs), tuple(self.result_types()))
        type = self._types.get(text)
        if type is None:
            if kind != "WORD" and kind != "TYPE":
                raise self.expected("a type")
            type = self._types[text] = self.aliases.values.get(text) or self._new_type(text)
        self.position += 1
        return type

    def _nameless_type(self, mnemonic: str) -> Type:
        start = self.position
        while not self.accept(">"):
            if self.kind in ("END", "REGION"):
                raise self.expected("'>'")
            self.position += 1
        body = "".join(token[1] for token in self.tokens[start : self.position])
        try:
            return parse_type(self.aliases.spell_out(mnemonic + body))
        except Malformed as problem:
            raise self.error(str(problem), start) from None

    def _new_type(self, text: str) -> Type:
        self._require_closed()
        try:
            type = parse_type(self.spelled_out(text))
        except Malformed as problem:
            raise self.error(str(problem)) from None
        if isinstance(type, OpaqueType) and not self.allow_unregistered:
            raise self.error(f"the dialect of type '{text}' is unknown")
        return type

    def _require_closed(self) -> None:
        """A type or attribute is one token with its angle brackets, if they are in order."""
        _, text, offset = self.tokens[self.position]
        if "<" not in text and self.source.text.startswith("<", offset + len(text)):
            raise self.error(f"the '<' after '{text}' is not closed, or nests more than 4 deep")

    def spelled_out(self, text: str) -> str:
        try:
            return self.aliases.spell_out(text)
        except Malformed as problem:
            raise self.error(str(problem)) from None

    def types(self) -> list[Type]:
        return self.separated(self.type)

    def result_types(self) -> list[Type]:
        """What follows an arrow: one type, or a list in parentheses."""
        return self.enclosed("(", self.type, ")") if self.peek() == "(" else [self.type()]

    def integer(self) -> int:
        text = self.peek()
        if self.kind != "NUMBER" or not _is_integer(text):
            raise self.expected("an integer")
        return int(self._number(i64, self._advance()))

    def string(self) -> str:
        return self._unquoted(self.take("STRING", "a string"))

    def symbol(self) -> Symbol:
        name = self.take("SYMBOL", "a symbol such as @name")[1:]
        return Symbol(self._unquoted(name) if name.startswith('"') else name)

    def _unquoted(self, literal: str) -> str:
        try:
            return unquote(literal)
        except Malformed as problem:
            raise self.error(str(problem), self.position - 1) from None

    def _advance(self) -> int:
        self.position += 1
        return self.position - 1

    def attribute(self) -> Attr:
        kind, text = self.tokens[self.position][:2]
        if kind == "NUMBER":
            position = self._advance()
            default = i64 if _is_integer(text) else f64
            return self._number(self.type() if self.accept(":") else default, position)
        if kind == "STRING":
            return self.string()
        if kind == "SYMBOL":
            return self._reference()
        if text == "[":
            return tuple(self.enclosed("[", self.attribute, "]"))
        if text == "{":
            return self.dictionary()
        if text == "<" and self.peek(2) == ">":
            self.position += 3
            return Verbatim(f"<{self.peek(-2)}>")
        if text in ("true", "false", "unit"):
            self.position += 1
            return UNIT if text == "unit" else text == "true"
        if kind == "ATTR" or text.startswith(_VERBATIM_HEADS):
            return self._verbatim(text)
        if kind in ("WORD", "TYPE") or text == "(":
            return self.type()
        raise self.expected("an attribute")

    def _reference(self) -> Attr:
        """Reads `@name`, or `@outer::@inner`."""
        path = [self.symbol()]
        while self.peek() == self.peek(1) == ":":
            self.position += 2
            path.append(self.symbol())
        return Verbatim("::".join(map(spell_attribute, path))) if path[1:] else path[0]

    def _verbatim(self, text: str) -> Attr:
        if text in self.aliases.values:
            self.position += 1
            return self.aliases.values[text]
        self._require_closed()
        if "<" not in text and "." not in text:
            hint = did_you_mean(text, self.aliases.values)
            raise self.error(f"the alias '{text}' is not defined{hint}")
        text = self.spelled_out(text)
        self.position += 1
        return Verbatim(
            text, self.type() if text.startswith("dense") and self.accept(":") else None
        )

    def _number(self, type: Type, position: int) -> Attr:
        text: str = self.tokens[position][1]
        if len(text) > 400:
            raise self.error("the number is too long", position)
        is_hex = "x" in text
        if isinstance(type, FloatType):
            if is_hex and 0 <= int(text, 16) < 1 << type.width:
                return FloatAttr(type.from_bits(int(text, 16)), type)
            if not is_hex and math.isfinite(number := FloatAttr(float(text), type)):
                return number
        elif isinstance(type, IntegerLike) and _is_integer(text):
            whole = int(text, 16 if is_hex else 10)
            lowest = 0 if type.is_unsigned else -(1 << (type.width - 1))
            if lowest <= whole < 1 << (type.width - type.text.startswith("s")):
                return IntAttr(whole, type)
        raise self.error(f"{text} is not a value of type {type}", position)

    def inline_attribute(self, field: AttributeField[Any]) -> Attr:
        start = self.position
        try:
            return field.parse_inline(self)
        except Malformed as problem:
            raise self.error(f"'{field.key}' {problem}", start) from None

    def dictionary(self, attrs: dict[str, Attr] | None = None) -> dict[str, Attr]:
        """Reads `{key = value, flag}`, into `attrs` if that is given."""
        entries = {} if attrs is None else attrs

        def entry() -> None:
            start = self.position
            key = self.string() if self.kind == "STRING" else self.take("WORD", "an attribute name")
            if key in entries:
                raise self.error(f"the attribute '{key}' is given twice", start)
            entries[key] = value = self.attribute() if self.accept("=") else UNIT
            if isinstance(value, Verbatim) and self.accept(":"):
                entries[key] = value._replace(type=self.type())

        if self.kind == "REGION" and not self.tokens[self.position][3]:
            self.position += 1  # The grammar takes `{}` for an empty region.
        elif self.kind == "REGION":
            raise self.error("expected a dictionary of attributes, but found a region")
        else:
            self.enclosed("{", entry, "}")
        return entries

    def optional_dictionary(
        self, attrs: dict[str, Attr] | None = None, may_be_region: bool = False
    ) -> dict[str, Attr]:
        """`may_be_region` says that `{}` here is the op's region, and no dictionary."""
        token = self.tokens[self.position]
        is_empty = token[0] == "REGION" and not token[3] and not may_be_region
        if token[0] == "DICT" or is_empty:
            return self.dictionary(attrs)
        return {} if attrs is None else attrs

    def optional_origin(self) -> str | None:
        """Reads `loc(...)`, and returns the text inside with its aliases spelled out."""
        if self.tokens[self.position][1] != "loc":
            return None
        self.position += 1
        self.expect("(")
        depth, pieces = 1, []
        while depth := depth + (self.peek() == "(") - (self.peek() == ")"):
            text = self.peek()
            if self.kind in ("END", "REGION"):
                raise self.expected("')'")
            piece, alias = text, self.aliases.values.get(text)
            if isinstance(alias, Verbatim) and alias.text.startswith("loc("):
                piece = alias.text[4:-1]
            elif self.kind == "ATTR":  # An excerpt of a file may lack the aliases at its end.
                piece = "unknown"
            pieces.append(f" {piece} " if piece in ("at", "to") else piece)
            self.position += 1
        self.position += 1
        origin = "".join(pieces)
        return origin if len(origin) < 10_000 else "unknown"


def _is_integer(text: str) -> bool:
    return "x" in text or text.lstrip("-").isdigit()
