"""MLIR's structured control flow."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from tilec.dialects.arith import constant_value
from tilec.ir import (
    Block,
    Builder,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Region,
    Results,
    Type,
    Value,
    require_same_type,
)
from tilec.ir.parser import Argument
from tilec.ir.tokens import Token
from tilec.ir.types import IntegerLike, i1, index, spell_signature, spell_types


class Yield(Op, name="scf.yield"):
    """Ends a region of `scf.for`, `scf.if` or `scf.execute_region`, or the body of `scf.while`. One
    with no values may be left out."""

    values = Operands()
    syntax = "attr-dict{ $values : type($values)}"
    terminator = True

    @property
    def receivers(self) -> Sequence[Value[Any]]:
        """What takes the values."""
        parent = self.parent_op
        return parent.before.args if isinstance(parent, While) else parent.results if parent else ()

    def verify(self) -> None:
        parent = self.parent_op
        if not isinstance(parent, For | If | While | ExecuteRegion):
            raise self.error("must stand directly in 'scf.for' or 'scf.if', or end a 'do' region")
        given, wanted = _types(self.values), _types(self.receivers)
        if given != wanted:
            raise self.error(
                f"yields ({spell_types(given)}), but '{parent.name}' gives ({spell_types(wanted)})"
            )


def yielded(block: Block) -> tuple[Value[Any], ...]:
    """What a region yields. An absent else region yields nothing."""
    return block.last.operands if block.last else ()


def _types(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def _terminated(block: Block, parser: Parser) -> Block:
    if block.last is None or not block.last.terminator:
        block.insert(Yield(loc=parser.loc))
    return block


def _spell_region(printer: Printer, block: Block) -> str:
    last = block.last
    is_implied = isinstance(last, Yield) and not last.operands and not last.attrs
    return printer.region(block, hide_terminator=is_implied)


def _assignment(parser: Parser) -> tuple[Token, Value]:
    name = parser.new_name()
    parser.expect("=")
    return name, parser.operand()


def _spell_results(op: Op) -> str:
    return f" -> ({spell_types(_types(op.results))})" if op.results else ""


class For(Op, name="scf.for"):
    """Runs its body for `lower, lower + step, ...` below `upper`, which may be no times.

    The carried values start as `inits`, take what the body yields, and end as the results.
    """

    lower = Operand(IntegerLike)
    upper = Operand(IntegerLike)
    step = Operand(IntegerLike)
    inits = Operands()
    outputs = Results()
    body = Region()
    transparent = True

    @classmethod
    def build(
        cls, lower: Value, upper: Value, step: Value, inits: Sequence[Value] = (), hint: str = "i"
    ) -> For:
        """A loop whose body yields the carried values unchanged. Fill it with `Builder.at_end`."""
        body = Block([lower.type, *_types(inits)])
        body.args[0].hint = hint
        body.insert(Yield(body.args[1:]))
        return cls(lower, upper, step, list(inits), outputs=_types(inits), body=body)

    @property
    def induction(self) -> Value[IntegerLike]:
        return self.body.args[0]

    @property
    def carried(self) -> list[Value[Any]]:
        return self.body.args[1:]

    @property
    def trip_count(self) -> int | None:
        """How often the body runs, if the bounds are constants."""
        lower, upper, step = map(constant_value, self.operands[:3])
        if lower is None or upper is None or step is None or step <= 0:
            return None
        return max(0, -((int(lower) - int(upper)) // int(step)))

    def verify(self) -> None:
        require_same_type(self, self.lower, self.upper, self.step)
        if (step := constant_value(self.step)) is not None and step <= 0:
            raise self.error(f"needs a positive step, not {step}")
        if _types(self.inits) != _types(self.results):
            raise self.error("needs an initial value of the same type for each result")
        if _types(self.body.args) != [self.lower.type, *_types(self.inits)]:
            raise self.error("needs block arguments for the induction variable and each result")
        if not isinstance(self.body.last, Yield):
            raise self.error("must end with 'scf.yield'")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        assignment = partial(_assignment, parser)
        induction, lower = assignment()
        parser.expect("to")
        upper = parser.operand()
        parser.expect("step")
        step = parser.operand()
        carried = parser.enclosed("(", assignment, ")") if parser.accept("iter_args") else []
        types = parser.result_types() if parser.accept("->") else []
        if parser.accept(":"):
            parser.types_of([lower])
        arguments = [
            Argument(name, value.type, {}) for name, value in [(induction, lower), *carried]
        ]
        body = _terminated(parser.region(arguments), parser)
        operands = [lower, upper, step, *(value for _, value in carried)]
        return cls.create(operands, types, parser.optional_dictionary(), [body], parser.loc)

    def print(self, printer: Printer) -> str:
        induction, *carried = printer.arguments(self.body)
        lower, upper, step, *inits = map(printer.value, self.operands)
        text = f" {induction} = {lower} to {upper} step {step}"
        if carried:
            pairs = ", ".join(f"{name} = {init}" for name, init in zip(carried, inits, strict=True))
            text += f" iter_args({pairs}){_spell_results(self)}"
        if self.lower.type is not index:
            text += f" : {self.lower.type}"
        return f"{text} {_spell_region(printer, self.body)}{printer.dictionary(self)}"


class If(Op, name="scf.if"):
    """Runs one of two regions, and gives what that one yields. Without results, `else` is optional."""

    condition = Operand(i1)
    outputs = Results()
    then = Region()
    otherwise = Region()
    transparent = True

    @classmethod
    def build(cls, condition: Value, types: Sequence[Type] = (), with_else: bool = False) -> If:
        """A branch whose regions yield nothing yet. Fill them with `Builder.at_end`."""
        op = cls(condition, outputs=list(types))
        for region in op.regions if types or with_else else [op.then]:
            Builder(region).insert(Yield())
        return op

    def verify(self) -> None:
        if self.then.args or self.otherwise.args:
            raise self.error("takes no block arguments")
        if self.results and self.otherwise.last is None:
            raise self.error("has results, so it needs an else region")
        for region in self.regions if self.otherwise.last else [self.then]:
            if not isinstance(region.last, Yield):
                raise self.error("must end each region with 'scf.yield'")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        condition = parser.operand()
        types = parser.result_types() if parser.accept("->") else []
        then = _terminated(parser.region(), parser)
        otherwise = _terminated(parser.region(), parser) if parser.accept("else") else Block()
        attrs = parser.optional_dictionary()
        return cls.create([condition], types, attrs, [then, otherwise], parser.loc)

    def print(self, printer: Printer) -> str:
        text = f" {printer.value(self.condition)}{_spell_results(self)}"
        text += f" {_spell_region(printer, self.then)}"
        if self.otherwise.first is not None:
            text += f" else {_spell_region(printer, self.otherwise)}"
        return text + printer.dictionary(self)


class ExecuteRegion(Op, name="scf.execute_region"):
    """Runs its one block once, and gives what that yields. `inline-regions` dissolves it."""

    outputs = Results()
    body = Region()
    transparent = True

    def verify(self) -> None:
        if self.body.args or not isinstance(self.body.last, Yield):
            raise self.error("needs a region with no arguments that ends with 'scf.yield'")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        types = parser.result_types() if parser.accept("->") else []
        body = _terminated(parser.region(), parser)
        return cls.create([], types, parser.optional_dictionary(), [body], parser.loc)

    def print(self, printer: Printer) -> str:
        return f"{_spell_results(self)} {printer.region(self.body)}{printer.dictionary(self)}"


class Condition(Op, name="scf.condition"):
    """Ends the first region of `scf.while`. Its values go to the body if the condition holds, and
    are the loop's results otherwise."""

    condition = Operand(i1)
    values = Operands()
    syntax = "($condition) attr-dict{ $values : type($values)}"
    terminator = True

    def verify(self) -> None:
        loop = self.parent_op
        if not isinstance(loop, While) or self.parent is not loop.before:
            raise self.error("must end the first region of 'scf.while'")
        if not _types(self.values) == _types(loop.results) == _types(loop.after.args):
            raise self.error("must pass on the types of its loop's results, which its body takes")


class While(Op, name="scf.while"):
    """Runs `before`, and while that ends with a true condition, `after` and `before` again.

    The arguments of `before` start as `inits`, and then take what `after` yields.
    """

    inits = Operands()
    outputs = Results()
    before = Region()
    after = Region()

    @property
    def passed(self) -> tuple[Value[Any], ...]:
        """What the condition hands to the body, or out of the loop."""
        return yielded(self.before)[1:]

    def verify(self) -> None:
        if _types(self.inits) != _types(self.before.args):
            raise self.error("needs a block argument of the same type for each initial value")
        if not isinstance(self.before.last, Condition) or not isinstance(self.after.last, Yield):
            raise self.error("must end its regions with 'scf.condition' and 'scf.yield'")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        has_inits = parser.peek() == "("
        carried = parser.enclosed("(", partial(_assignment, parser), ")") if has_inits else []
        inits = [value for _, value in carried]
        parser.expect(":")
        types = parser.signature_of(inits).outputs
        before = parser.region([Argument(name, value.type, {}) for name, value in carried])
        parser.expect("do")
        after = _terminated(parser.region(), parser)
        attrs = parser.dictionary() if parser.accept("attributes") else {}
        return cls.create(inits, types, attrs, [before, after], parser.loc)

    def print(self, printer: Printer) -> str:
        pairs = zip(printer.arguments(self.before), map(printer.value, self.inits), strict=True)
        text = f" ({', '.join(map(' = '.join, pairs))})" if self.inits else ""
        text += f" : {spell_signature(_types(self.inits), tuple(_types(self.results)))}"
        text += f" {printer.region(self.before)} do {printer.region(self.after)}"
        return text + printer.dictionary(self, keyword="attributes")
