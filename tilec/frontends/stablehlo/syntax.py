"""What the custom forms of StableHLO's ops share: operands, then keywords, then types.

    %r = stablehlo.pad %x, %zero, low = [1], high = [2], interior = [0] : (T, S) -> R

Attributes are stored as StableHLO's generic form spells them, so its own tools read what we print.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from tilec.dialects.module import Level
from tilec.ir import (
    Attr,
    Malformed,
    Op,
    Parser,
    Printer,
    Type,
    Value,
    Verbatim,
)
from tilec.ir.fields import AttributeField
from tilec.ir.parameters import parameters_of
from tilec.ir.types import spell_signature, spell_types


class AxesAttribute(AttributeField[dict[str, tuple[int, ...]]]):
    """Named lists of axes: `#stablehlo.gather<offset_dims = [1], index_vector_dim = 2>`. A list
    that is left out is empty, and a lone number is read as a list of one."""

    def __init__(self, mnemonic: str, names: str, key: str = "") -> None:
        super().__init__(key=key)
        self.head, self.names = f"#stablehlo.{mnemonic}<", names.split()
        self.noun = f"{self.head}...>"

    def decode(self, stored: Attr) -> dict[str, tuple[int, ...]]:
        if not (isinstance(stored, Verbatim) and stored.text.startswith(self.head)):
            raise self.mismatch(stored)
        found: dict[str, tuple[int, ...]] = dict.fromkeys(self.names, ())
        for each in parameters_of(stored.text):
            if each.key not in found:
                raise Malformed(f"has an unknown part '{each.key or each}'")
            items = (each,) if each.items is None else each.items
            found[each.key] = tuple([item.integer() for item in items])
        return found

    def encode(self, value: dict[str, tuple[int, ...]]) -> Attr:
        parts = [f"{name} = {list(value[name])}" for name in self.names if value.get(name)]
        return Verbatim(f"{self.head}{', '.join(parts)}>")


class Ignored(AttributeField[Attr]):
    """An optional hint, which is kept and changes nothing."""

    def __init__(self) -> None:
        super().__init__(None)

    def decode(self, stored: Attr) -> Attr:
        return stored


class HloOp(Op):
    """An op of StableHLO or CHLO. `stablehlo-to-array` checks its shapes as it replaces it."""

    level = Level.ARRAY
    pure = True
    #: The field that each keyword of the custom form gives.
    keywords: ClassVar[dict[str, str]] = {}
    #: Whether one type stands for those of all the operands and the result, where they agree.
    has_short_type: ClassVar[bool] = False

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs: dict[str, Attr] = {}
        operands = cls.parse_head(parser, attrs)
        parser.optional_dictionary(attrs)
        parser.expect(":")
        return cls.create(operands, parse_types(parser, operands), attrs, (), parser.loc)

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        """Reads all that stands ahead of the dictionary, and returns the operands."""
        operands = parser.operands()
        for number, (word, name) in enumerate(cls.keywords.items()):
            field = cls.fields[name]
            assert isinstance(field, AttributeField)
            expect(parser, *[","] * bool(operands or number), word, "=")
            attrs[field.key] = parser.inline_attribute(field)
        return operands

    def print(self, printer: Printer) -> str:
        head, shown = self.spell_head(printer)
        return f"{head}{printer.dictionary(self, shown)} : {self.spell_types()}"

    def spell_head(self, printer: Printer) -> tuple[str, Sequence[str]]:
        """What `parse_head` reads, and the keys of the attributes that it shows."""
        fields: dict[str, Any] = {word: self.fields[name] for word, name in self.keywords.items()}
        parts = [f"{word} = {f.spell_inline(self.attrs[f.key])}" for word, f in fields.items()]
        text = ", ".join([*map(printer.value, self.operands), *parts])
        return f" {text}", [field.key for field in fields.values()]

    def spell_types(self) -> str:
        inputs = [each.type for each in self.operands]
        outputs = tuple(each.type for each in self.results)
        if self.name.startswith("chlo."):
            return f"{spell_types(inputs)} -> {spell_signature((), outputs).removeprefix('() -> ')}"
        if self.has_short_type and len({*inputs, *outputs}) == 1:
            return str(outputs[0])
        return spell_signature(inputs, outputs)


class GenericOp(HloOp):
    """An op that StableHLO gives no custom form."""

    print = Op.print

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        return parser.formatted(cls)


def expect(parser: Parser, *words: str) -> None:
    for word in words:
        parser.expect(word)


def parse_types(parser: Parser, operands: Sequence[Value]) -> Sequence[Type]:
    """Reads `(A, B) -> C`, `A, B -> C` or `A, B`, and returns the types of the results. In the
    last form the last type stands for the remaining operands too, and for the result."""
    if parser.peek() == "(":
        return parser.signature_of(operands).outputs
    start, types = parser.position, parser.types()
    if len(types) > max(len(operands), 1):
        raise parser.error("the op has more types than operands", start)
    for number, value in enumerate(operands):
        if (written := types[min(number, len(types) - 1)]) is not value.type:
            raise parser.wrong_type(value, written, start)
    return parser.result_types() if parser.accept("->") else types[-1:]
