"""MLIR's `func` dialect."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

from tilec.dialects.module import ALIGNMENT, BLOCKS, EXTENT_OF, SCRATCH_SHAPE, STRIDE_OF
from tilec.ir import (
    Attr,
    Attribute,
    Block,
    FlagAttribute,
    Module,
    Op,
    Operands,
    Parser,
    Printer,
    Region,
    Results,
    Symbol,
    Type,
    Value,
)
from tilec.ir.attributes import spell_dictionary, spell_name
from tilec.ir.types import FunctionType, IntegerLike, index, spell_results, spell_types
from tilec.ir.verifier import check_attributes

_VISIBILITIES = ("private", "public", "nested")


class Func(Op, name="func.func"):
    """A function. One with an empty body is a declaration, and one that is not private and that
    nothing calls is a kernel."""

    sym_name = Attribute(str)
    function_type = Attribute(FunctionType)
    sym_visibility = Attribute(str, None, choices=_VISIBILITIES)
    arg_attrs = Attribute(tuple, None)
    res_attrs = Attribute(tuple, None)
    no_inline = FlagAttribute()
    body = Region()
    isolated = True

    @property
    def args(self) -> list[Value[Any]]:
        return self.body.args

    @property
    def is_declaration(self) -> bool:
        return self.body.first is None

    def attrs_of(self, number: int) -> dict[str, Attr]:
        """The attributes of one argument."""
        return self.arg_attrs[number] if self.arg_attrs else {}

    def add_argument(
        self, type: Type, hint: str | None = None, attrs: dict[str, Attr] | None = None
    ) -> Value[Any]:
        every = (*map(self.attrs_of, range(len(self.args))), attrs or {})
        self.arg_attrs = every if any(every) else None
        argument = self.body.add_argument(type, hint)
        self.update_type()
        return argument

    def update_type(self) -> None:
        """Brings the signature into line with the arguments and the return, after a change."""
        returned = self.body.last.operands if self.body.last else ()
        types = [tuple(value.type for value in values) for values in (self.args, returned)]
        self.function_type = FunctionType(*types)
        if self.res_attrs and len(self.res_attrs) != len(returned):
            self.res_attrs = None

    def extents_held_by(self, number: int) -> list[tuple[int, int]]:
        """The (buffer argument, axis) pairs whose extent that argument holds."""
        flat = EXTENT_OF.get(self.attrs_of(number))
        return list(zip(flat[::2], flat[1::2], strict=False))

    def extent_argument(self, equal: Sequence[tuple[int, int]], hint: str) -> Value[Any]:
        """The argument that holds the extent of these (buffer argument, axis) pairs, which are all
        equal. It is appended if the function has none yet."""
        for number, argument in enumerate(self.args):
            if set(equal) & set(held := self.extents_held_by(number)):
                pairs = dict.fromkeys([*held, *equal])
                attrs = {**self.attrs_of(number), EXTENT_OF.key: tuple(chain.from_iterable(pairs))}
                every = self.arg_attrs or ()
                self.arg_attrs = (*every[:number], attrs, *every[number + 1 :])
                return argument
        return self.add_argument(index, hint, {EXTENT_OF.key: tuple(chain.from_iterable(equal))})

    def stride_held_by(self, number: int) -> tuple[int, ...]:
        """The buffer argument and the axis whose stride that argument holds, or nothing."""
        return STRIDE_OF.get(self.attrs_of(number))

    def stride_argument(self, buffer: int, axis: int, hint: str) -> Value[Any]:
        """The argument that holds that stride. It is appended if the function has none yet."""
        held = (
            each for n, each in enumerate(self.args) if self.stride_held_by(n) == (buffer, axis)
        )
        return next(held, None) or self.add_argument(index, hint, {STRIDE_OF.key: (buffer, axis)})

    def scratch_shape(self, number: int) -> list[int | Value[Any]] | None:
        """If that argument is a scratch buffer: each extent, or the argument that holds it."""
        if SCRATCH_SHAPE.key not in self.attrs_of(number):
            return None
        holders = {
            axis: argument
            for holder, argument in enumerate(self.args)
            for buffer, axis in self.extents_held_by(holder)
            if buffer == number
        }
        sizes = SCRATCH_SHAPE.get(self.attrs_of(number))
        if any(size < 0 and axis not in holders for axis, size in enumerate(sizes)):
            raise self.error(f"argument {number} has a bad '{SCRATCH_SHAPE.key}'")
        return [holders[axis] if size < 0 else size for axis, size in enumerate(sizes)]

    def verify(self) -> None:
        if not isinstance(self.parent_op, Module):
            raise self.error("must stand directly in a module")
        if BLOCKS.get(self.attrs) < 1:
            raise self.error(f"attribute '{BLOCKS.key}' must be at least 1")
        inputs, outputs = self.function_type.inputs, self.function_type.outputs
        for every, types in ((self.arg_attrs, inputs), (self.res_attrs, outputs)):
            if every is not None:
                if len(every) != len(types) or not all(isinstance(each, dict) for each in every):
                    raise self.error("needs one dictionary of attributes per argument or result")
                for attrs in every:
                    check_attributes(self, attrs, {})
        for number, type in enumerate(inputs):
            if ALIGNMENT.get(self.attrs_of(number)) < 1:
                raise self.error(f"argument {number} needs a positive '{ALIGNMENT.key}'")
            for buffer, axis in self.extents_held_by(number):
                if not (0 <= buffer < len(inputs) and axis >= 0 and isinstance(type, IntegerLike)):
                    raise self.error(f"argument {number} has a bad '{EXTENT_OF.key}'")
            held = self.stride_held_by(number)
            if held and not (len(held) == 2 and 0 <= held[0] < len(inputs) and type is index):
                raise self.error(f"argument {number} has a bad '{STRIDE_OF.key}'")
        if self.is_declaration and not self.args:
            if self.sym_visibility in (None, "public"):
                raise self.error("has no body, so it must be private")
            return
        if tuple(argument.type for argument in self.args) != inputs:
            raise self.error(f"has block arguments that differ from its type {self.function_type}")
        if not isinstance(self.body.last, Return):
            raise self.error("must end with 'return'")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs: dict[str, Attr] = {}
        if parser.peek() in _VISIBILITIES:
            attrs["sym_visibility"] = parser.choice(_VISIBILITIES)
        attrs["sym_name"] = str(parser.symbol())

        def unnamed() -> tuple[Type, dict[str, Attr]]:
            return parser.type(), parser.optional_dictionary()

        is_named = parser.peek(1).startswith("%")
        arguments = parser.enclosed("(", parser.argument, ")") if is_named else []
        inputs = (
            [each[1:] for each in arguments] if is_named else parser.enclosed("(", unnamed, ")")
        )
        outputs = []
        if parser.accept("->"):
            is_list = parser.peek() == "("
            outputs = parser.enclosed("(", unnamed, ")") if is_list else [(parser.type(), {})]
        for key, items in (("arg_attrs", inputs), ("res_attrs", outputs)):
            if any(each for _, each in items):
                attrs[key] = tuple(each for _, each in items)
        attrs["function_type"] = FunctionType(
            tuple(type for type, _ in inputs), tuple(type for type, _ in outputs)
        )
        if parser.accept("attributes"):
            parser.dictionary(attrs)
        body = parser.region(arguments, isolated=True) if parser.peek() == "{" else Block()
        return cls.create(attrs=attrs, regions=[body], loc=parser.loc)

    def print(self, printer: Printer) -> str:
        def spell(types: Sequence[Type], every: Sequence[Attr] | None) -> list[str]:
            pairs = zip(types, every or [None] * len(types), strict=True)
            return [
                f"{type} {spell_dictionary(each)}" if each else type.text for type, each in pairs
            ]

        inputs = spell(self.function_type.inputs, self.arg_attrs)
        if not self.is_declaration:
            inputs = [
                f"{n}: {t}" for n, t in zip(printer.arguments(self.body), inputs, strict=True)
            ]
        text = f" {self.sym_visibility}" if self.sym_visibility else ""
        text += f" @{spell_name(self.sym_name)}({', '.join(inputs)})"
        outputs = self.function_type.outputs
        if self.res_attrs:
            text += f" -> ({', '.join(spell(outputs, self.res_attrs))})"
        elif outputs:
            text += f" -> {spell_results(outputs)}"
        text += printer.dictionary(
            self, self.attribute_fields.keys() - {"no_inline"}, keyword="attributes"
        )
        return text if self.is_declaration else f"{text} {printer.region(self.body)}"


class Return(Op, name="func.return"):
    """Ends a function, with its results."""

    values = Operands()
    syntax = "attr-dict{ $values : type($values)}"
    terminator = True

    def verify(self) -> None:
        function = self.parent_op
        if not isinstance(function, Func):
            raise self.error("must stand directly in a function")
        given, wanted = tuple(value.type for value in self.values), function.function_type.outputs
        if given != wanted:
            raise self.error(
                f"returns ({spell_types(given)}), but the function gives ({spell_types(wanted)})"
            )


class Call(Op, name="func.call"):
    """Calls a function of the same module."""

    callee = Attribute(Symbol)
    arguments = Operands()
    outputs = Results()
    syntax = "$callee($arguments) attr-dict : signature($arguments, $outputs)"

    @property
    def function(self) -> Func:
        module = self.enclosing(Module)
        found = module and module.lookup(self.callee)
        if not isinstance(found, Func):
            raise self.error(
                f"calls @{spell_name(self.callee)}, which is no function of the module"
            )
        return found

    def verify(self) -> None:
        types = [tuple(value.type for value in each) for each in (self.arguments, self.outputs)]
        used, function = FunctionType(*types), self.function
        if used is not function.function_type:
            error = self.error(f"has type {used}, but its callee has {function.function_type}")
            raise error.note(function.loc, "the callee is defined here")


def functions(module: Module) -> list[Func]:
    """The functions that have a body, those of nested modules included."""
    found = []
    for op in module.body:
        if isinstance(op, Module):
            found += functions(op)
        elif isinstance(op, Func) and not op.is_declaration:
            found.append(op)
    return found


def kernels(module: Module) -> list[Func]:
    """The functions that a host may launch."""
    every = functions(module)
    called = {call.function for call in module.find(Call)} if len(every) > 1 else set()
    return [each for each in every if each.sym_visibility != "private" and each not in called]


def reachable_ops(function: Func) -> list[Op]:
    """The ops of a function and of all that it calls, directly or not."""
    ops, seen = function.walk(), {function}
    for op in ops:  # The list grows as callees are found.
        if isinstance(op, Call) and op.function not in seen:
            seen.add(op.function)
            ops += op.function.walk()
    return ops
