"""Prints IR in the custom or the generic form, and keeps the user's value names."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence
from itertools import groupby

from tilec.ir.attributes import Verbatim, quote, spell_dictionary
from tilec.ir.core import Block, Op, Value
from tilec.ir.diagnostics import Location
from tilec.ir.syntax import format_of
from tilec.ir.types import spell_signature

SEGMENT_SIZES = "operandSegmentSizes"
SHORT_NAMES = {"builtin.module": "module", "func.return": "return"}


def print_ir(op: Op, *, generic: bool = False, locations: bool = False) -> str:
    return Printer(op, generic, locations).op(op) + "\n"


class _Names:
    """Names the values of one isolated op. A name is free again when its region ends."""

    def __init__(self, root: Op) -> None:
        self.visible: set[str] = set()
        self._written: set[str | None] = set()
        self._counters: dict[str, int] = {}
        pending = [root]
        while pending:
            op = pending.pop()
            for value in op.results:
                self._written.add(value.name)
            if op.regions and (op is root or not op.isolated):
                for region in op.regions:
                    self._written.update(argument.name for argument in region.args)
                    pending.extend(region)

    def claim(self, value: Value) -> str:
        name = value.name
        if name is None or name in self.visible:
            stem = re.sub(r"[^\w$.-]", "_", name or value.hint or "", flags=re.ASCII)
            # MLIR lets only a number start with a digit.
            name = stem = "" if stem[:1].isdigit() else stem
            while not name or name in self.visible or name in self._written:
                number = self._counters.get(stem, 0)
                self._counters[stem] = number + 1
                name = f"{stem}_{number}" if stem else str(number)
        self.visible.add(name)
        return name


class Printer:
    """What `Op.print` spells its parts with. Each method returns text."""

    def __init__(self, root: Op, generic: bool, locations: bool) -> None:
        self._generic = generic
        self._locations = locations
        self._indent = ""
        self._texts: dict[Value, str] = {}
        self._names = _Names(root)
        self._claimed: list[str] = []
        self._arguments: dict[Block, list[str]] = {}

    def value(self, value: Value) -> str:
        # An op that is printed alone uses values that the printer has not met.
        return self._texts.get(value) or f"%{value.name or value.hint or '?'}"

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    def dictionary(self, op: Op, without: Container[str] = (), keyword: str = "") -> str:
        """The op's attributes after a space, or nothing if it has none."""
        attrs = {key: value for key, value in op.attrs.items() if key not in without}
        return f"{keyword and ' ' + keyword} {spell_dictionary(attrs)}" if attrs else ""

    def arguments(self, block: Block) -> list[str]:
        """Names the arguments of a block, for an op that spells them ahead of the region."""
        if block not in self._arguments:
            self._arguments[block] = names = [self._names.claim(each) for each in block.args]
            self._texts.update(zip(block.args, ["%" + name for name in names], strict=True))
        return [self._texts[argument] for argument in block.args]

    def region(self, block: Block, *, hide_terminator: bool = False) -> str:
        needs_label = bool(block.args) and block not in self._arguments
        names = self.arguments(block)
        outer_indent, outer_claimed = self._indent, self._claimed
        self._indent, self._claimed = outer_indent + "  ", self._arguments.pop(block)
        lines = ["{"]
        if needs_label or (block.first is None and self._generic and self._is_body(block)):
            typed = ", ".join(f"{n}: {a.type}" for n, a in zip(names, block.args, strict=True))
            lines.append(f"{outer_indent}^bb0({typed}):" if typed else f"{outer_indent}^bb0:")
        lines += [self.op(op) for op in block if not (hide_terminator and op is block.last)]
        lines.append(outer_indent + "}")
        self._names.visible.difference_update(self._claimed)
        self._indent, self._claimed = outer_indent, outer_claimed
        return "\n".join(lines)

    @staticmethod
    def _is_body(block: Block) -> bool:
        """Whether `block` is a module's body.

        MLIR tells an empty block from an empty region, and an empty module has the former.
        """
        return block.parent is not None and block.parent.name == "builtin.module"

    def formatted(self, op: Op) -> str:
        return format_of(type(op)).spell(self, op)

    def op(self, op: Op) -> str:
        outer_names = self._names
        # The generic form cannot tell a reader that a region inside a function starts afresh.
        if op.isolated and (op.parent_op is None or op.parent_op.name == "builtin.module"):
            self._names = _Names(op)
        if self._generic or (op.syntax is None and type(op).print is Op.print):
            text = self._generic_form(op)
        else:
            text = self._short_name(op) + op.print(self)
        self._names = outer_names
        if self._locations:
            text += f" loc({_spell_location(op.loc)})"
        if op.results:
            return f"{self._indent}{self._define(op.results)} = {text}"
        return self._indent + text

    @staticmethod
    def _short_name(op: Op) -> str:
        return SHORT_NAMES.get(op.name, op.name)

    def _define(self, results: Sequence[Value]) -> str:
        if len(results) == 1:
            return self._define_group(results)
        groups = groupby(results, lambda result: result.name or result.hint)
        return ", ".join(self._define_group(list(group)) for _, group in groups)

    def _define_group(self, group: Sequence[Value]) -> str:
        name = self._names.claim(group[0])
        self._claimed.append(name)
        if len(group) == 1:
            self._texts[group[0]] = text = "%" + name
            return text
        self._texts.update((value, f"%{name}#{number}") for number, value in enumerate(group))
        return f"%{name}:{len(group)}"

    def _generic_form(self, op: Op) -> str:
        properties = {key: value for key, value in op.attrs.items() if key in op.attribute_fields}
        if op.variable_operands > 1:
            sizes = ", ".join(str(len(group)) for group in op.operand_groups())
            properties[SEGMENT_SIZES] = Verbatim(f"array<i32: {sizes}>")
        text = f'"{op.name}"({self.values(op.operands)})'
        if properties:
            text += f" <{spell_dictionary(properties)}>"
        if op.regions:
            text += f" ({', '.join([self.region(region) for region in op.regions])})"
        if op.attrs:
            text += self.dictionary(op, properties)
        inputs = [operand.type for operand in op.operands]
        return f"{text} : {spell_signature(inputs, tuple([each.type for each in op.results]))}"


def _spell_location(loc: Location) -> str:
    if loc.origin or loc.source is None:
        return loc.origin or "unknown"
    line, column = loc.source.position(loc.offset)
    return f"{quote(loc.source.name)}:{line}:{column}"
