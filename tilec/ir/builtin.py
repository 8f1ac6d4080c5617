"""The module, and the cast that stands between two type systems."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilec.ir.attributes import Attr, spell_name
from tilec.ir.core import Op
from tilec.ir.fields import Attribute, Operands, Region, Results

if TYPE_CHECKING:
    from tilec.ir.parser import Parser
    from tilec.ir.printer import Printer


class Module(Op, name="builtin.module"):
    """The top of a file. It holds functions, and attributes that choose the target and the arch."""

    sym_name = Attribute(str, None)
    body = Region()
    isolated = True

    _symbols: dict[str, Op] | None = None

    def lookup(self, name: str) -> Op | None:
        """The op in this module that defines a symbol."""
        found = self._symbols.get(name) if self._symbols else None
        if found is None or found.parent is not self.body or found.attrs.get("sym_name") != name:
            self._symbols = {op.attrs["sym_name"]: op for op in self.body if _is_symbol(op)}
            found = self._symbols.get(name)
        return found

    def verify(self) -> None:
        if self.body.args:
            raise self.error("takes no block arguments")
        seen: dict[str, Op] = {}
        for op in filter(_is_symbol, self.body):
            name = op.attrs["sym_name"]
            if (first := seen.setdefault(name, op)) is not op:
                error = op.error(f"redefines the symbol @{spell_name(name)}")
                raise error.note(first.loc, "it was first defined here")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs: dict[str, Attr] = {}
        if parser.kind == "SYMBOL":
            attrs["sym_name"] = str(parser.symbol())
        if parser.accept("attributes"):
            parser.dictionary(attrs)
        return cls.create(attrs=attrs, regions=[parser.region(isolated=True)], loc=parser.loc)

    def print(self, printer: Printer) -> str:
        name = "" if self.sym_name is None else f" @{spell_name(self.sym_name)}"
        attrs = printer.dictionary(self, ["sym_name"], keyword="attributes")
        return f"{name}{attrs} {printer.region(self.body)}"


def _is_symbol(op: Op) -> bool:
    return isinstance(op.attrs.get("sym_name"), str)


class UnrealizedCast(Op, name="builtin.unrealized_conversion_cast"):
    """The same bits under another type. Kernels use it to give an integer a sign."""

    inputs = Operands()
    outputs = Results()
    syntax = "{ $inputs : type($inputs)} to type($outputs) attr-dict"
    pure = True
