"""Shardy's notes on how tensors lie across devices. A kernel runs on one device, and drops them."""

from __future__ import annotations

from tilec.frontends.stablehlo.syntax import HloOp
from tilec.ir import Attr, Attribute, Op, Operand, Parser, Printer, Result, Value, Verbatim
from tilec.ir.attributes import spell_name
from tilec.ir.types import TensorType


def _bracketed(parser: Parser, name: str) -> Verbatim:
    """Reads `<...>`, which stands for the attribute `name<...>`."""
    start, depth = parser.tokens[parser.position][2], 1
    parser.expect("<")
    while depth:
        if parser.kind == "END":
            raise parser.expected("'>'")
        depth += (parser.peek() == "<") - (parser.peek() == ">")
        parser.position += 1
    return Verbatim(name + parser.source.text[start : parser.tokens[parser.position - 1][2] + 1])


def _spell_bracketed(op: Op, key: str) -> str:
    return "<" + str(op.attrs[key].text).partition("<")[2]


class Mesh(Op, name="sdy.mesh"):
    """Names a grid of devices."""

    sym_name = Attribute(str)
    mesh = Attribute(Verbatim)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs: dict[str, Attr] = {"sym_name": str(parser.symbol())}
        parser.expect("=")
        attrs["mesh"] = _bracketed(parser, "#sdy.mesh")
        return cls.create(attrs=parser.optional_dictionary(attrs), loc=parser.loc)

    def print(self, printer: Printer) -> str:
        others = printer.dictionary(self, self.attribute_fields)
        return f" @{spell_name(self.sym_name)} = {_spell_bracketed(self, 'mesh')}{others}"


class ShardingConstraint(HloOp, name="sdy.sharding_constraint"):
    """Its operand, unchanged."""

    operand = Operand(TensorType)
    sharding = Attribute(Verbatim)
    result = Result(TensorType, like="operand")
    has_short_type = True

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        operand = parser.operand()
        attrs["sharding"] = _bracketed(parser, "#sdy.sharding")
        return [operand]

    def spell_head(self, printer: Printer) -> tuple[str, list[str]]:
        return f" {printer.value(self.operand)} {_spell_bracketed(self, 'sharding')}", ["sharding"]
