"""Declarative custom forms: one string gives an op its parser and its printer.

    $source[$offset]{, $mask} attr-dict : type($source){, type($mask)} -> type($result)

| In the string                 | Stands for                                                  |
|-------------------------------|-------------------------------------------------------------|
| `$field`                      | An operand, a list of operands, an attribute or a region    |
| `type($field)`                | The type or types of an operand or result field             |
| `signature($operands, $outs)` | `(types) -> types`                                          |
| `mixed($field)`               | A list of operands and numbers; `static_field` holds those  |
| `attr-dict`                   | The attributes that the string does not name, if any        |
| a second `attr-dict`          | More of them, which are printed in the first                |
| `{...}`                       | A part that is there only when the first field in it is     |
| anything else                 | Itself. Spaces are printed as written and ignored when read |
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from tilec.ir.attributes import Attr
from tilec.ir.core import Block, Op, Value
from tilec.ir.fields import AttributeField, Field, OperandField, Region, ValueField, mixed, unmixed
from tilec.ir.types import FunctionType, Type, spell_signature, spell_types

if TYPE_CHECKING:
    from tilec.ir.parser import Parser
    from tilec.ir.printer import Printer

_PIECE = re.compile(r" ?attr-dict|signature\(\$\w+, \$\w+\)|(?:type|mixed)\(\$\w+\)|\$\w+|->|\w+|.")


class _Parts:
    """What has been read of one op."""

    __slots__ = ("attrs", "groups", "regions", "result_types")

    def __init__(self, operand_fields: int) -> None:
        self.groups: list[list[Value]] = [[]] * operand_fields
        self.result_types: list[Type] = []
        self.attrs: dict[str, Attr] = {}
        self.regions: list[Block] = []


class _Piece(NamedTuple):
    parse: Callable[[Parser, _Parts], object] | None
    spell: Callable[[Printer, Op], str] | str
    field: Field | None = None
    is_type: bool = False


def _values(field: Field, op: Op) -> tuple[Value, ...]:
    assert isinstance(field, ValueField)
    found: Any = getattr(op, field.name)
    return () if found is None else found if field.arity == "many" else (found,)


def _literal(text: str) -> _Piece:
    return _Piece(None if text.isspace() else lambda parser, _: parser.expect(text), text)


def _operand(field: OperandField[Any]) -> _Piece:
    position, name = field.position, field.name

    def parse_one(parser: Parser, parts: _Parts) -> None:
        parts.groups[position] = [parser.operand()]

    def parse_many(parser: Parser, parts: _Parts) -> None:
        parts.groups[position] = parser.operands()

    if field.arity == "many":
        return _Piece(parse_many, lambda printer, op: printer.values(getattr(op, name)), field)
    return _Piece(parse_one, lambda printer, op: printer.value(getattr(op, name)), field)


def _mixed(field: Field, static: Field) -> _Piece:
    assert isinstance(static, AttributeField)

    def parse(parser: Parser, parts: _Parts) -> None:
        def item() -> int | Value:
            return parser.operand() if parser.peek().startswith("%") else parser.integer()

        items = [] if parser.peek() == "]" else parser.separated(item)
        parts.groups[field.position], numbers = unmixed(items=items).values()
        parts.attrs[static.key] = static.encode(numbers)

    def spell(printer: Printer, op: Op) -> str:
        items = mixed(op, field.name)
        return ", ".join(str(n) if isinstance(n, int) else printer.value(n) for n in items)

    return _Piece(parse, spell, field)


def _types(field: Field) -> _Piece:
    assert isinstance(field, ValueField)

    def parse(parser: Parser, parts: _Parts) -> None:
        if isinstance(field, OperandField):
            parser.types_of(parts.groups[field.position], field.mnemonic)
        elif field.arity == "many":
            parts.result_types += parser.types()
        else:
            parts.result_types.append(parser.type(field.mnemonic))

    def spell_one(_: Printer, op: Op) -> str:
        value: Value = getattr(op, field.name)
        return value.type.text

    def spell_many(_: Printer, op: Op) -> str:
        return spell_types(value.type for value in _values(field, op))

    return _Piece(parse, spell_one if field.arity == "one" else spell_many, field, is_type=True)


def _signature(inputs: Field, outputs: Field) -> _Piece:
    def parse(parser: Parser, parts: _Parts) -> None:
        signature: FunctionType = parser.signature_of(parts.groups[inputs.position])
        parts.result_types += signature.outputs

    def spell(_: Printer, op: Op) -> str:
        types = [tuple(value.type for value in _values(each, op)) for each in (inputs, outputs)]
        return spell_signature(*types)

    return _Piece(parse, spell)


def _attribute(field: AttributeField[Any]) -> _Piece:
    def parse(parser: Parser, parts: _Parts) -> None:
        parts.attrs[field.key] = parser.inline_attribute(field)

    return _Piece(parse, lambda _, op: field.spell_inline(op.attrs[field.key]), field)


def _region(field: Region) -> _Piece:
    return _Piece(
        lambda parser, parts: parts.regions.append(parser.region()),
        lambda printer, op: printer.region(op.regions[field.position]),
        field,
    )


def _dictionary(inline: set[str], has_region: bool) -> _Piece:
    return _Piece(
        lambda parser, parts: parser.optional_dictionary(parts.attrs, has_region),
        lambda printer, op: printer.dictionary(op, inline) if op.attrs else "",
    )


def _optional(pieces: list[_Piece]) -> _Piece:
    first = next(number for number, piece in enumerate(pieces) if piece.field)
    anchor, is_type = pieces[first].field, pieces[first].is_type
    lead = [str(piece.spell) for piece in pieces[:first] if piece.parse]
    steps = [piece.parse for piece in pieces if piece.parse]

    def is_written(parser: Parser, parts: _Parts) -> bool:
        if is_type and isinstance(anchor, OperandField):
            return bool(parts.groups[anchor.position])
        if any(parser.peek(ahead) != text for ahead, text in enumerate(lead)):
            return False
        if isinstance(anchor, OperandField):
            return parser.peek(len(lead)).startswith("%")
        if isinstance(anchor, AttributeField) and not lead:
            return anchor.starts(parser.peek())
        return True

    def parse(parser: Parser, parts: _Parts) -> None:
        if is_written(parser, parts):
            for step in steps:
                step(parser, parts)

    def spell(printer: Printer, op: Op) -> str:
        assert anchor is not None
        there = (
            anchor.key in op.attrs if isinstance(anchor, AttributeField) else _values(anchor, op)
        )
        return _spell(pieces, printer, op) if there else ""

    return _Piece(parse, spell)


def _spell(pieces: list[_Piece], printer: Printer, op: Op) -> str:
    return "".join([s if isinstance(s := piece.spell, str) else s(printer, op) for piece in pieces])


class Format:
    """The compiled `syntax` of one op class."""

    def __init__(self, definition: type[Op]) -> None:
        assert definition.syntax is not None
        self._definition = definition
        text = definition.syntax
        text = text if text[:1] in "[({" else " " + text
        text += "" if "attr-dict" in text else " attr-dict"
        inline: set[str] = set()
        stack: list[list[_Piece]] = [[]]
        seen = ""
        for word in _PIECE.findall(text):
            fields = [definition.fields[name] for name in re.findall(r"\$(\w+)", word)]
            if word == "{":
                stack.append([])
            elif word == "}":
                group = _optional(stack.pop())
                stack[-1].append(group)
            else:
                is_repeat = word.endswith("attr-dict") and "attr-dict" in seen
                seen += word
                inline.update(f.key for f in fields if isinstance(f, AttributeField))
                piece = self._piece(word, fields, inline)
                stack[-1].append(piece._replace(spell="") if is_repeat else piece)
        (self._pieces,) = stack
        self._steps = [piece.parse for piece in self._pieces if piece.parse]

    def _piece(self, word: str, fields: list[Field], inline: set[str]) -> _Piece:
        match fields:
            case [] if word.endswith("attr-dict"):
                return _dictionary(inline, bool(self._definition.region_fields))
            case []:
                return _literal(word)
            case [inputs, outputs]:
                return _signature(inputs, outputs)
            case [field] if word.startswith("type("):
                return _types(field)
            case [field] if word.startswith("mixed("):
                inline.add(f"static_{field.name}")
                return _mixed(field, self._definition.fields[f"static_{field.name}"])
            case [OperandField() as field]:
                return _operand(field)
            case [AttributeField() as field]:
                return _attribute(field)
            case [Region() as field]:
                return _region(field)
        raise ValueError(f"a result has no spelling but its type: {word}")

    def parse(self, parser: Parser) -> Op:
        definition = self._definition
        parts = _Parts(len(definition.operand_fields))
        for step in self._steps:
            step(parser, parts)
        groups = parts.groups
        operands = [operand for group in groups for operand in group]
        bounds = (0, *accumulate(map(len, groups))) if definition.variable_operands else ()
        op = definition.create(
            operands, parts.result_types, parts.attrs, parts.regions, parser.loc, bounds
        )
        if definition.result_fields and not op.results:
            op.results = tuple([Value(type, op) for type in op.infer_result_types()])
        return op

    def spell(self, printer: Printer, op: Op) -> str:
        return _spell(self._pieces, printer, op)


format_of = cast("Callable[[type[Op]], Format]", cache(Format))


def typed(*names: str) -> str:
    """The syntax `$a, $b : type($a), type($b)`. A name that ends in `?` is optional."""

    def listed(form: str) -> str:
        items = [("{, %s}" if n.endswith("?") else ", %s") % (form % n.rstrip("?")) for n in names]
        return "".join(items).removeprefix(", ")

    return f"{listed('$%s')} : {listed('type($%s)')}"
