"""The custom forms in which operands stand in clauses, such as `shape(%n, %d)`."""

from __future__ import annotations

from collections.abc import Container, Sequence
from itertools import accumulate
from typing import Any

from tilec.ir import Attr, Op, Parser, Printer, Value
from tilec.ir.types import spell_types


def listed(names: str, *, bursts: str = "") -> str:
    """The syntax `$a, $b nburst($c, $d) attr-dict : type($a), type($b), type($c), type($d)`."""
    first, second = (", ".join(f"${name}" for name in each.split()) for each in (names, bursts))
    types = ", ".join(f"type(${name})" for name in (*names.split(), *bursts.split()))
    return f"{first}{f' nburst({second})' * bool(bursts)} attr-dict : {types}"


class ClauseReader:
    """Collects the fields of one op by name. The types after the colon follow the operands' order."""

    def __init__(self, definition: type[Op], parser: Parser) -> None:
        self.definition, self.parser = definition, parser
        self._operands: dict[str, Value[Any]] = {}
        self._attrs: dict[str, Attr] = {}

    def assign(self, names: Sequence[str], values: Sequence[Value[Any]], least: int = 0) -> None:
        if not (least or len(names)) <= len(values) <= len(names):
            raise self.parser.error(f"expected these operands: {', '.join(names)}")
        if twice := [name for name in names if name in self._operands]:
            raise self.parser.error(f"'{twice[0]}' is given twice")
        self._operands.update(zip(names, values, strict=False))

    def operands(self, *names: str) -> None:
        self.assign(names, self.parser.operands())

    def group(self, *names: str, least: int = 0) -> None:
        self.assign(names, self.parser.enclosed("(", self.parser.operand, ")"), least)

    def set(self, key: str, value: Any) -> None:
        self._attrs[key] = self.definition.attribute_fields[key].encode(value)

    def word(self, key: str) -> None:
        """Reads the value of an enum attribute, as a bare word."""
        self.set(key, self.parser.choice(self.definition.attribute_fields[key].choices))  # type: ignore[attr-defined]

    def enclosed_word(self, key: str) -> None:
        self.parser.expect("(")
        self.word(key)
        self.parser.expect(")")

    def assigned_word(self, keyword: str, key: str) -> None:
        self.parser.expect(keyword)
        self.parser.expect("=")
        self.word(key)

    def finish(self, labels: Container[str] = ()) -> Op:
        """Reads the rest. Words in `labels` may stand among the types, and so may brackets."""
        parser = self.parser
        attrs = parser.optional_dictionary(self._attrs)
        parser.expect(":")
        for number, value in enumerate(self._operands.values()):
            if number:
                parser.expect(",")
            while parser.peek() in labels:
                parser.position += 1
                _ = parser.accept("(") or parser.accept(",")
            parser.types_of([value])
            _ = labels and parser.accept(")")
        given = [self._operands.get(each.name) for each in self.definition.operand_fields]
        bounds = (0, *accumulate(each is not None for each in given))
        operands = [each for each in given if each]
        has_options = self.definition.variable_operands > 0
        return self.definition.create(operands, (), attrs, (), parser.loc, bounds * has_options)


def closing(
    op: Op, printer: Printer, values: Sequence[Value[Any] | None], said: Container[str]
) -> str:
    """The attributes that no clause has `said`, and the types of the values."""
    return f"{printer.dictionary(op, said)} : {spell_types(each.type for each in values if each)}"
