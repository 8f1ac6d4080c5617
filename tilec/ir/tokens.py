"""A cursor over the tokens of one op, which reads punctuation, types and attributes.

A type or attribute of several tokens is matched by the grammar, and gets its meaning here.
"""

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
from tilec.ir.trees import MAX_NESTING, Mismatch, Node, grammar
from tilec.ir.trees import Token as Token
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

_VERBATIM_HEADS = ("array<", "dense<", "dense_resource<", "affine_map<", "affine_set<", "strided<")
_DEPTH = {"(": 1, "[": 1, "<": 1, "{": 1, ")": -1, "]": -1, ">": -1, "}": -1}
_KEYWORDS = {"true": True, "false": False, "unit": UNIT}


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

    def match(self, rule: str, tokens: Sequence[Token], base: int) -> Node:
        """The grammar's tree for `tokens`, of which the first has the position `base`."""
        try:
            return grammar().match(rule, tokens)
        except Mismatch as problem:
            raise self.error(str(problem), base + problem.position) from None

    def _read(self, rule: str) -> tuple[Node, int]:
        """Moves past what matches `rule`, and gives its tree and the position where it started."""
        tokens, start = self.tokens, self.position
        # The grammar is shown the tokens up to the end of the brackets, and what is joined to them.
        joints = (":", "->") if tokens[start][1] not in ("{", "[", "<") else ()
        end, last, depth = start, len(tokens) - 1, 0
        while end < last:
            token = tokens[end]
            end += 1
            if token[1] in _DEPTH and token[0] != "REGION":
                depth += _DEPTH[token[1]]
            if depth <= 0 and token[1] not in joints and tokens[end][1] not in joints:
                break
        tree = self.match(rule, tokens[start : end + bool(joints)], start)
        self.position += tree.end
        return tree, start

    def type(self, mnemonic: str = "") -> Type:
        """Where only types named `mnemonic` can stand, MLIR leaves the name out: `<f32, ub>`."""
        text = self.tokens[self.position][1]
        type = self._types.get(text)
        if type is None:
            if text == "<" and mnemonic:
                return self._nameless_type(mnemonic)
            if text == "(":
                return self._type_from(*self._read("function_type"))
            type = self._named_type(self.position)
        self.position += 1
        return type

    def _type_from(self, node: Node, base: int) -> Type:
        if node.rule == "token":
            position = base + node.start
            return self._types.get(self.tokens[position][1]) or self._named_type(position)
        inputs, outputs = (
            tuple([self._type_from(each, base) for each in side.children])
            if side.rule == "types"
            else (self._type_from(side, base),)
            for side in node.children
        )
        return FunctionType(inputs, outputs)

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

    def _named_type(self, position: int) -> Type:
        kind, text = self.tokens[position][:2]
        if kind != "WORD" and kind != "TYPE":
            raise self.expected("a type")
        type: Type | None = self.aliases.values.get(text)
        if type is None:
            self._require_closed(position)
            try:
                type = parse_type(self.aliases.spell_out(text))
            except Malformed as problem:
                raise self.error(str(problem), position) from None
            if isinstance(type, OpaqueType) and not self.allow_unregistered:
                raise self.error(f"the dialect of type '{text}' is unknown", position)
        self._types[text] = type
        return type

    def _require_closed(self, position: int) -> None:
        """The lexer makes one token of a name and its angle brackets only if they close."""
        _, text, offset = self.tokens[position]
        if "<" not in text and self.source.text.startswith("<", offset + len(text)):
            raise self.error(f"the '<' after '{text}' is not closed", position)

    def spelled_out(self, text: str, position: int | None = None) -> str:
        try:
            return self.aliases.spell_out(text)
        except Malformed as problem:
            raise self.error(str(problem), position) from None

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
        self.take("STRING", "a string")
        return self._text(self.position - 1)

    def symbol(self) -> Symbol:
        self.take("SYMBOL", "a symbol such as @name")
        return Symbol(self._text(self.position - 1))

    def _text(self, position: int) -> str:
        """What a word, a string or a symbol says."""
        text: str = self.tokens[position][1].removeprefix("@")
        try:
            return unquote(text) if text.startswith('"') else text
        except Malformed as problem:
            raise self.error(str(problem), position) from None

    def _advance(self) -> int:
        self.position += 1
        return self.position - 1

    def attribute(self) -> Attr:
        kind, text = self.tokens[self.position][:2]
        # A colon belongs to the op's own syntax, except after a number or `dense`, and in `::`.
        goes_on = self.peek(1) == ":" and (
            kind == "NUMBER"
            or (kind == "TYPE" and text.startswith("dense"))
            or (kind == "SYMBOL" and self.peek(2) == ":")
        )
        if goes_on or kind not in ("NUMBER", "STRING", "SYMBOL", "WORD", "TYPE", "ATTR"):
            return self._attribute_from(*self._read("attribute"))
        return self._single_attribute(self._advance())

    def _attribute_from(self, node: Node, base: int) -> Attr:
        rule, start, _, children = node
        start += base
        match rule:
            case "token":
                return self._single_attribute(start)
            case "annotated":
                type = self._type_from(children[1], base)
                if self.tokens[start][0] == "NUMBER":
                    return self._number(type, start)
                if not isinstance(value := self._single_attribute(start), Verbatim):
                    raise self.error(f"'{self.tokens[start][1][:60]}' takes no type", start + 1)
                return value._replace(type=type)
            case "list":
                return tuple([self._attribute_from(each, base) for each in children])
            case "dictionary":
                return self.entries_from(node, base, {})
            case "symbol":
                path = [Symbol(self._text(base + each.start)) for each in children]
                return Verbatim("::".join(map(spell_attribute, path))) if path[1:] else path[0]
            case "case":
                return Verbatim(f"<{self.tokens[start + 1][1]}>")
        return self._type_from(node, base)

    def _single_attribute(self, position: int) -> Attr:
        kind, text = self.tokens[position][:2]
        if kind == "NUMBER":
            return self._number(i64 if _is_integer(text) else f64, position)
        if kind == "STRING":
            return self._text(position)
        if kind == "SYMBOL":
            return Symbol(self._text(position))
        if text in _KEYWORDS:
            return _KEYWORDS[text]
        if kind != "ATTR" and not text.startswith(_VERBATIM_HEADS):
            return self._types.get(text) or self._named_type(position)
        if text in self.aliases.values:
            return self.aliases.values[text]
        self._require_closed(position)
        if "<" not in text and "." not in text:
            hint = did_you_mean(text, self.aliases.values)
            raise self.error(f"the alias '{text}' is not defined{hint}", position)
        return Verbatim(self.spelled_out(text, position))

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
        return self.entries_from(*self._read("dictionary"), {} if attrs is None else attrs)

    def entries_from(self, node: Node, base: int, entries: dict[str, Attr]) -> dict[str, Attr]:
        """Adds the entries of a `dictionary` to `entries`."""
        for entry in node.children:
            start = base + entry.start
            if entry.rule == "token":
                if self.tokens[start][3]:
                    message = "expected a dictionary of attributes, but found a region"
                    raise self.error(message, start)
                break
            key = self._text(start)
            if key in entries:
                raise self.error(f"the attribute '{key}' is given twice", start)
            parts = entry.children
            entries[key] = self._attribute_from(parts[1], base) if len(parts) > 1 else UNIT
        return entries

    def optional_dictionary(
        self, attrs: dict[str, Attr] | None = None, may_be_region: bool = False
    ) -> dict[str, Attr]:
        """Reads an attribute dictionary into `attrs`, if one comes next.

        `may_be_region` says that `{}` here is the op's region, and no dictionary.
        """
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
