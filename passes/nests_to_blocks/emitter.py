"""Builds the body of one kernel. Its values take Python's operators, so formulas read as formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tilec.dialects import arith, block, scf
from tilec.dialects.block import BlockType
from tilec.ir import Block, Builder, Location, Op, Value
from tilec.ir.attributes import number_attr
from tilec.ir.types import FloatType, ScalarType, element_of, i1, index


def _operator(
    floats: type[Op] | None, integers: type[Op] | None, **attrs: Any
) -> Callable[[Number, Number | float], Number]:
    def method(self: Number, other: Number | float) -> Number:
        if isinstance(self.element, FloatType):
            assert floats is not None
            return self.emitter.apply(floats, self, other, **attrs)
        assert integers is not None
        return self.emitter.apply(integers, self, other, **attrs)

    return method


class Number:
    """A scalar or a block."""

    __slots__ = ("element", "emitter", "is_block", "value")

    def __init__(self, emitter: Emitter, value: Value[Any]) -> None:
        self.emitter, self.value = emitter, value
        self.element: Any = element_of(value.type)
        self.is_block = self.element is not value.type

    def named(self, hint: str) -> Number:
        """Gives it a variable of its own in the printed code, unless it has one."""
        self.value.hint = self.value.hint or hint
        return self

    __add__ = _operator(arith.AddF, arith.AddI)
    __sub__ = _operator(arith.SubF, arith.SubI)
    __mul__ = _operator(arith.MulF, arith.MulI)
    __truediv__ = _operator(arith.DivF, None, fastmath="afn")
    __floordiv__ = _operator(None, arith.DivSI)
    __mod__ = _operator(None, arith.RemSI)
    __and__ = _operator(None, arith.AndI)
    __lt__ = _operator(None, arith.CmpI, predicate="slt")
    __ge__ = _operator(None, arith.CmpI, predicate="sge")
    __gt__ = _operator(None, arith.CmpI, predicate="sgt")
    equals = _operator(None, arith.CmpI, predicate="eq")
    min = _operator(None, arith.MinSI)

    def select(self, then: Number | float, otherwise: Number | float) -> Number:
        return self.emitter.apply(arith.Select, self, then, otherwise)

    def cast(self, kind: type[arith.Cast], element: ScalarType) -> Number:
        type = BlockType.of(element) if self.is_block else element
        return self if element is self.element else self.emitter.add(kind(self.value, result=type))


class Emitter:
    def __init__(self, loc: Location) -> None:
        self.body = Block()
        self.builder = Builder(self.body, None, loc)
        self.parameters: dict[str, Number] = {}
        self._constants: dict[tuple[str, ScalarType], Number] = {}
        self._splats: dict[Value[Any], Value[Any]] = {}

    def add(self, op: Op) -> Number:
        return Number(self, self.builder.insert(op).results[0])

    def __getitem__(self, name: str) -> Number:
        """One of the sizes and strides that the launcher gives."""
        if name not in self.parameters:
            self.parameters[name] = Number(self, Value(index, self.body))
        return self.parameters[name]

    def number(self, number: Number | float, element: ScalarType = index) -> Number:
        """A number with no name, which is printed as a literal."""
        if isinstance(number, Number):
            return number
        key = repr(number), element
        if key not in self._constants:
            op = arith.Constant(value=number_attr(number, element), loc=self.builder.loc)
            self._constants[key] = Number(self, self.body.insert(op, self.body.first).result)
        return self._constants[key]

    def block_of(self, number: Number) -> Value[Any]:
        value = number.value
        if not number.is_block and value not in self._splats:
            owner = value.owner
            after = (
                Builder.after(owner)
                if isinstance(owner, Op)
                else Builder.at_start(owner, self.builder.loc)
            )
            self._splats[value] = after.value(block.Splat(value))
        return self._splats.get(value, value)

    def apply(self, kind: type[Op], *operands: Number | float, **attrs: Any) -> Number:
        """An elementwise op. It works on blocks if any operand is one."""
        first = int(kind is arith.Select)  # A condition has a type of its own, and may be a scalar.
        element = next(each.element for each in operands[first:] if isinstance(each, Number))
        numbers = [self.number(each, element) for each in operands]
        values = [each.value for each in numbers]
        if any(each.is_block for each in numbers):
            values[first:] = map(self.block_of, numbers[first:])
        return self.add(kind(*values, **attrs))

    def arange(self, count: str, axis: int | None) -> Number:
        return self.add(block.Arange(self[count].value, axis=axis))

    def broadcast(self, number: Number, shape: Sequence[Number | int]) -> Number:
        sizes = [self.number(each).value for each in shape]
        return self.add(block.Broadcast(self.block_of(number), sizes))

    @contextmanager
    def inside(self, region: Block) -> Iterator[None]:
        outer, self.builder = self.builder, Builder(region, None, self.builder.loc)
        yield
        self.builder = outer

    def _fill(self, region: Block, emit: Callable[[], Sequence[Number] | None]) -> list[Number]:
        with self.inside(region):
            results = list(emit() or ())
            self.builder.insert(scf.Yield([each.value for each in results]))
        return results

    def _results(self, op: Op, like: Sequence[Number]) -> list[Number]:
        for result, number in zip(self.builder.insert(op).results, like, strict=True):
            result.hint = number.value.hint
        return [Number(self, result) for result in op.results]

    def branch(
        self,
        condition: Number,
        then: Callable[[], Sequence[Number] | None],
        otherwise: Callable[[], Sequence[Number] | None] | None = None,
    ) -> list[Number]:
        """An `scf.if`. Each function emits a region, and returns what that yields."""
        assert condition.value.type is i1
        regions = Block(), Block()
        results = self._fill(regions[0], then)
        if otherwise is not None:
            results = self._fill(regions[1], otherwise)
        types = [each.value.type for each in results]
        op = scf.If(condition.value, outputs=types, then=regions[0], otherwise=regions[1])
        return self._results(op, results)

    def loop(
        self,
        bounds: Sequence[Number | int],
        inits: Sequence[Number],
        body: Callable[[Number, list[Number]], Sequence[Number] | None],
    ) -> tuple[scf.For, list[Number]]:
        """An `scf.for`. `body` gets the counter and the carried values, and returns the next ones."""
        limits = [self.number(each).value for each in bounds]
        starts = [each.value for each in inits]
        region = Block(each.type for each in [limits[0], *starts])
        counter, *carried = (Number(self, argument) for argument in region.args)
        self._fill(region, lambda: body(counter, carried))
        op = scf.For(*limits, starts, outputs=[each.type for each in starts], body=region)
        for argument, start in zip(op.carried, starts, strict=True):
            argument.hint = start.hint
        return op, self._results(op, inits)
