"""Turns the ops that the grammar found into IR, by asking each op's definition to read its tokens."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple, cast

from tilec.ir.aliases import nesting
from tilec.ir.attributes import Attr, Verbatim
from tilec.ir.builtin import Module
from tilec.ir.core import Block, Op, UnregisteredOp, Value
from tilec.ir.diagnostics import (
    MAX_ERRORS,
    UNKNOWN,
    CompileError,
    Location,
    Source,
    count,
    did_you_mean,
    raise_together,
)
from tilec.ir.fields import IntegersAttribute
from tilec.ir.printer import SEGMENT_SIZES, SHORT_NAMES
from tilec.ir.registry import OPS, OWN_PREFIXES, is_known_dialect, left_out_as
from tilec.ir.syntax import format_of
from tilec.ir.tokens import Cursor
from tilec.ir.trees import MAX_NESTING, Token
from tilec.ir.types import FunctionType, Malformed, Type

_FULL_NAMES = {short: full for full, short in SHORT_NAMES.items()} | {
    "call": "func.call",
    "unrealized_conversion_cast": "builtin.unrealized_conversion_cast",
}

#: An op, block label or alias as the grammar found it: its result names if it has any, its head,
#: and its other tokens.
Statement = tuple[Token | None, Token, list[Token]]


class Argument(NamedTuple):
    """A block argument that has been read but not yet defined."""

    token: Token
    type: Type
    attrs: dict[str, Attr]


class Parser(Cursor):
    """What `Op.parse` reads its custom form from."""

    def __init__(self, source: Source, allow_unregistered: bool = False) -> None:
        super().__init__(source, allow_unregistered)
        #: Where the op that is being read stands.
        self.loc = UNKNOWN
        self._values: dict[str, Value] = {}
        self._defined: list[str] = []
        self._signatures: dict[str, FunctionType] = {}
        self._errors: list[CompileError] = []

    def module(self, statements: list[Statement]) -> Module:
        """Reads a whole file. Ops at the top level are wrapped in a module."""
        for _, head, tokens in statements:
            if head[0] == "ALIAS":
                self._alias(head, tokens)
        try:
            body = self._block([each for each in statements if each[1][0] != "ALIAS"], (), True)
        except CompileError as error:
            self._errors.append(error)
        raise_together(self._errors)
        if isinstance(only := body.first, Module) and only is body.last:
            only.detach()
            return only
        return Module(body=body, loc=Location(self.source, 0))

    # For op definitions.

    def operand(self) -> Value[Any]:
        token = self.tokens[self.position]
        value = self._values.get(token[1])
        if value is None:
            if token[0] != "VALUE":
                raise self.expected("a value such as %name")
            value = self._values.get(token[1].removesuffix("#0"))
            if value is None:
                hint = did_you_mean(token[1], list(self._values)[-2000:])
                raise self.error(f"use of undefined value '{token[1]}'{hint}")
        self.position += 1
        return value

    def operands(self) -> list[Value[Any]]:
        """Any number of values. A comma that no value follows is left for the caller."""
        found = [self.operand()] if self.kind == "VALUE" else []
        while found and self.peek() == "," and self.peek(1).startswith("%"):
            self.position += 1
            found.append(self.operand())
        return found

    def types_of(self, values: Sequence[Value], mnemonic: str = "") -> None:
        """Reads a type for each value, and checks that it is that value's."""
        for number, value in enumerate(values):
            if number:
                self.expect(",")
            start = self.position
            if (written := self.type(mnemonic)) is not value.type:
                raise self.wrong_type(value, written, start)

    def signature_of(self, values: Sequence[Value]) -> FunctionType:
        """Reads `(types) -> types`, and checks the first list against `values`."""
        start = self.position
        signature = self._signature()
        if len(signature.inputs) != len(values):
            listed = count(len(signature.inputs), "type")
            raise self.error(f"{listed} given for {count(len(values), 'operand')}", start)
        for value, written in zip(values, signature.inputs, strict=True):
            if written is not value.type:
                raise self.wrong_type(value, written, start)
        return signature

    def _signature(self) -> FunctionType:
        """Reads the function type that ends a generic op.

        Most signatures end their op and are spelled as an earlier one was, so they are cached.
        """
        if self.peek() != "(":
            raise self.expected("a function type such as (f32) -> f32")
        end = len(self.tokens) - 1
        rest = self.source.text[self.tokens[self.position][2] : self.tokens[end][2]]
        signature = self._signatures.get(rest)
        if signature is None:
            signature = cast(FunctionType, self.type())
            if self.position == end:
                self._signatures[rest] = signature
        else:
            self.position = end
        return signature

    def wrong_type(self, value: Value, written: Type, position: int) -> CompileError:
        error = self.error(f"{value} has type {value.type}, but is used as {written}", position)
        return error.note(value.loc, f"{value} is defined here")

    def new_name(self) -> Token:
        """Reads the name of a block argument."""
        self.take("VALUE", "a name such as %name")
        return self.tokens[self.position - 1]

    def argument(self) -> Argument:
        """Reads `%name: type {attributes}`."""
        name = self.new_name()
        self.expect(":")
        argument = Argument(name, self.type(), self.optional_dictionary())
        self.optional_origin()
        return argument

    def region(self, arguments: Sequence[Argument] = (), isolated: bool = False) -> Block:
        if self.kind == "REGION":
            statements, length = self.tokens[self.position][3], 1
        elif self.kind == "DICT" and self.peek(2) == "}":  # One op, which is only a name.
            statements, length = [(None, ("OPNAME", *self.tokens[self.position + 1][1:]), [])], 3
        else:
            raise self.expected("a region in braces")
        state = self.tokens, self.position + length, self.loc
        try:
            return self._block(statements, arguments, isolated)
        finally:
            self.tokens, self.position, self.loc = state

    def formatted(self, definition: type[Op]) -> Op:
        if definition.syntax is None:
            raise CompileError(self.loc, f"'{definition.name}' has only the generic form")
        return format_of(definition).parse(self)

    # Statements.

    def _begin(self, head: Token, tokens: list[Token]) -> None:
        last = tokens[-1] if tokens else head
        tokens.append(("END", "", last[2] + len(last[1])))
        self.tokens, self.position = tokens, 0

    def _end(self, what: str) -> None:
        token = self.tokens[self.position]
        if token[0] != "END":
            hint = did_you_mean(token[1], OPS.all()) if token[0] == "WORD" else ""
            raise self.error(f"unexpected '{token[1][:60]}' after {what}{hint}")

    def _alias(self, head: Token, tokens: list[Token]) -> None:
        name = head[1][:-1].rstrip()
        loc = Location(self.source, head[2])
        if name in self.aliases.values:
            raise CompileError(loc, f"'{name}' is defined twice")
        self._begin(head, tokens)
        value: Attr
        if name.startswith("#") and (origin := self.optional_origin()) is not None:
            value = Verbatim(f"loc({origin})")
        else:
            self.spelled_out(" ".join([token[1] for token in tokens]))  # Refuses too much.
            value = self.type() if name.startswith("!") else self.attribute()
        self._end(f"the alias '{name}'")
        if nesting(value) > MAX_NESTING:
            raise CompileError(loc, f"'{name}' nests deeper than the limit of {MAX_NESTING}")
        self.aliases.define(name, value)

    def _block(
        self, statements: list[Statement], arguments: Sequence[Argument], isolated: bool
    ) -> Block:
        statements.reverse()  # So that each statement's tokens are freed once they are read.
        if statements and statements[-1][1][0] == "LABEL" and not arguments:
            self._begin(*statements.pop()[1:])
            arguments = self.enclosed("(", self.argument, ")") if self.peek() == "(" else ()
            self.expect(":")
            self._end("the block's label")
        outer_values, outer_defined = self._values, self._defined
        self._values, self._defined = {} if isolated else outer_values, []
        try:
            block = Block([argument.type for argument in arguments])
            for argument, value in zip(arguments, block.args, strict=True):
                block.argument_locs[value] = Location(self.source, argument.token[2])
                self._define(argument.token[1], [value], argument.token[2])
            while statements:
                statement = statements.pop()
                try:
                    block.insert(self._op(*statement))
                except CompileError as error:
                    # What follows cannot depend on a function, so reading may go on.
                    is_function = statement[1][1].strip('"') == "func.func"
                    if not is_function or len(self._errors) + 1 >= MAX_ERRORS:
                        raise
                    self._errors.append(error)
            return block
        finally:
            for name in self._defined:
                del self._values[name]
            self._values, self._defined = outer_values, outer_defined

    def _op(self, names: Token | None, head: Token, tokens: list[Token]) -> Op:
        self._begin(head, tokens)
        self.loc = Location(self.source, head[2])
        if head[0] == "OPNAME":
            name: str = _FULL_NAMES.get(head[1]) or head[1]
            definition = OPS.find(name)
            if definition is None:
                raise self._unknown(name)
            op = definition.parse(self)
        elif head[0] == "GENERIC":
            op = self._generic(head)
        else:
            raise CompileError(self.loc, "a region holds one block: use scf for control flow")
        if tokens[self.position][0] != "END":
            if origin := self.optional_origin():
                op.loc = op.loc._replace(origin=origin)
            self._end(f"'{op.name}'")
        if op.attrs:
            _normalize_attributes(op)
        if names is not None:
            self._name_results(op, names)
        return op

    def _unknown(self, name: str) -> CompileError:
        if left_out_as(name):
            return out_of_scope(name, self.loc)
        hint = did_you_mean(name, OPS.all())
        if not hint and not is_known_dialect(name):
            hint = (
                "; an op of another dialect needs the generic form and --allow-unregistered-dialect"
            )
        return CompileError(self.loc, f"unknown op '{name}'{hint}")

    def _generic(self, head: Token) -> Op:
        name = head[1][1:-1]
        definition = OPS.find(name)
        is_ours = name.partition(".")[0] in OWN_PREFIXES
        if definition is None and (is_ours or not self.allow_unregistered):
            raise self._unknown(name)
        definition = definition or UnregisteredOp
        base = -1  # The op's tokens start after its head.
        _, listed, *parts, last = self.match("generic_op", [head, *self.tokens], base).children
        operands = []
        for each in listed.children:
            self.position = base + each.start
            operands.append(self.operand())
        attrs: dict[str, Attr] = {}
        regions = []
        for part in parts:
            if part.rule == "regions":
                for each in part.children:
                    self.position = base + each.start
                    regions.append(self.region(isolated=definition.isolated))
            else:
                self.entries_from(
                    part.children[0] if part.rule == "properties" else part, base, attrs
                )
        self.position = base + last.start
        signature = self.signature_of(operands)
        bounds = (
            () if definition is UnregisteredOp else self._bounds(definition, attrs, len(operands))
        )
        op = definition.create(operands, signature.outputs, attrs, regions, self.loc, bounds)
        if definition is UnregisteredOp:
            op.name = name
        return op

    def _bounds(
        self, definition: type[Op], attrs: dict[str, Attr], operands: int
    ) -> tuple[int, ...]:
        sizes = attrs.pop(SEGMENT_SIZES, None)
        if definition.variable_operands < 2:
            return ()
        required = tuple(int(field.arity == "one") for field in definition.operand_fields)
        if sizes is None and sum(required) == operands:  # Text from before it had the others.
            return (0, *accumulate(required))
        try:
            given = IntegersAttribute().decode(sizes or "nothing")
        except Malformed:
            message = f"'{definition.name}' op needs '{SEGMENT_SIZES}' in the generic form"
            raise CompileError(self.loc, message) from None
        try:
            return (0, *accumulate(definition.segment_sizes(given)))
        except Malformed as problem:
            raise CompileError(self.loc, f"'{definition.name}' op {problem}") from None

    def _name_results(self, op: Op, names: Token) -> None:
        text: str = names[1]
        if len(op.results) == 1 and "," not in text and ":" not in text:
            self._define(text[:-1].rstrip(), op.results, names[2])
            return
        groups = ["".join(each.split()).partition(":") for each in text.rstrip("=").split(",")]
        sizes = [int(size or 1) for _, _, size in groups]
        if sum(sizes) != len(op.results) or 0 in sizes:
            message = f"has {count(len(op.results), 'result')}, but {sum(sizes)} named"
            raise CompileError(Location(self.source, names[2]), f"'{op.name}' op {message}")
        for (name, _, _), size, end in zip(groups, sizes, accumulate(sizes), strict=True):
            self._define(name, op.results[end - size : end], names[2])

    def _define(self, name: str, values: Sequence[Value], offset: int) -> None:
        if name in self._values or "#" in name:
            error = CompileError(Location(self.source, offset), f"redefinition of '{name}'")
            earlier = self._values.get(name.partition("#")[0])
            raise error.note(earlier.loc, "it was first defined here") if earlier else error
        for number, value in enumerate(values):
            key = f"{name}#{number}" if number else name
            value.name = name[1:]
            self._values[key] = value
            self._defined.append(key)


def out_of_scope(name: str, loc: Location) -> CompileError:
    return CompileError(
        loc, f"'{name}' op is not supported: {left_out_as(name)} outside tilec's scope"
    )


def _normalize_attributes(op: Op) -> None:
    for key, field in op.attribute_fields.items():
        for alias in field.aliases:
            if alias in op.attrs:
                if key in op.attrs:
                    raise op.error(f"has both '{key}' and '{alias}', which are one attribute")
                op.attrs[key] = op.attrs.pop(alias)
        if field.drops_default and op.attrs.get(key) == field.encode(field.default):
            del op.attrs[key]
