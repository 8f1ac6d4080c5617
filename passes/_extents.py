"""Computes the extents of a function's tensors, as index values at the top of the function."""

from __future__ import annotations

from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Extent, Shapes
from tilec.dialects import arith, array, cf
from tilec.dialects.array.expressions import Expr, Given
from tilec.dialects.func import Func
from tilec.dialects.shape import Dim, MemRefDim
from tilec.ir import Builder, CompileError, Op, Value
from tilec.ir.types import MemRefType, index


class Extents:
    """An extent is read off an argument if one has it, and is else computed from its definition."""

    def __init__(self, function: Func, shapes: Shapes) -> None:
        self.function, self.shapes = function, shapes
        self.top = Builder.at_start(function.body)
        self._known: dict[object, Value[Any]] = {}

    def value(self, extent: Extent, like: Value[Any]) -> Value[Any]:
        """`like` is a tensor or a buffer that has the extent, for the message of an error."""
        if extent.size is not None:
            return self._number(extent.size)
        if extent not in self._known:
            if extent.sources:
                self._known[extent] = self._of_argument(extent)
            elif (definition := self.shapes.definition(extent)) is not None:
                self._known[extent] = self.evaluate(definition, like)
            else:
                raise _unknown(like)
        return self._known[extent]

    def allocate(self, like: Value[Any], hint: str) -> Value[Any]:
        """A temporary buffer for a tensor."""
        type = MemRefType(like.type.shape, like.type.element)
        return self._made(array.Alloc(self._dynamic(like), result=type), like, hint)

    def shape_of(self, like: Value[Any]) -> Value[Any]:
        """A tensor that has the shape of `like`, and needs nothing to be computed."""
        op = like.owner
        if isinstance(op, array.Load) and op.buffer.owner is self.function.body:
            # Its buffer is measured, so that a call is still checked for how that one's shape agrees.
            axes = (axis for axis, size in enumerate(like.type.shape) if size is None)
            sizes = [self.top.value(MemRefDim(op.buffer, self._number(axis))) for axis in axes]
        else:
            sizes = self._dynamic(like)
        return self._made(array.Empty(sizes, result=like.type), like, "shape")

    def answer_queries(self, queries: list[Dim]) -> None:
        """Replaces `tensor.dim` and `memref.dim` ops, so that none keeps a tensor alive."""
        asked = [(op, self.value(self.shapes.of(op.source)[op.axis], op.source)) for op in queries]
        for op, value in asked:
            op.result.replace_uses_with(value)
            op.erase()

    def assert_requirements(self) -> None:
        """Makes the function check, before anything else, what its shapes leave to the run."""
        for op, lhs, rhs in self.shapes.requirements():
            sides = [self.evaluate(each, op.results[0]) for each in (lhs, rhs)]
            holds = self.top.value(arith.CmpI(*sides, predicate="eq"))
            spelled = " == ".join(str(each.substitute(self._named)) for each in (lhs, rhs))
            message = f"'{op.name}' at line {op.loc.line} needs {spelled}"
            self.top.insert(cf.Assert(holds, msg=message, loc=op.loc))

    def _named(self, unknown: Any) -> Expr:
        if isinstance(unknown, Extent) and unknown.sources:
            number, axis = unknown.sources[0]
            return Expr.of(f"{self.function.args[number]}[{axis}]")
        return Expr.of(unknown)

    def evaluate(self, expression: Expr, like: Value[Any]) -> Value[Any]:
        """An expression that `Shapes` has resolved."""

        def unknown(each: Extent | Given) -> Value[Any]:
            if isinstance(each, Extent):
                return self.value(each, like)
            number = self._hoisted(each.value, like)
            is_index = number.type is index
            return number if is_index else self.top.value(arith.IndexCast(number, result=index))

        def apply(kind: type[arith.IntBinary], *operands: Value[Any] | int) -> Value[Any]:
            return self.top.value(kind(*map(self._number, operands)))

        return self._number(expression.evaluate(unknown, apply))

    def _number(self, number: Value[Any] | int) -> Value[Any]:
        if isinstance(number, int) and number not in self._known:
            self._known[number] = arith.constant(self.top, number)
        return self._known[number] if isinstance(number, int) else number

    def _dynamic(self, like: Value[Any]) -> list[Value[Any]]:
        pairs = zip(like.type.shape, self.shapes.of(like), strict=True)
        return [self.value(extent, like) for size, extent in pairs if size is None]

    def _made(self, op: Op, like: Value[Any], hint: str) -> Value[Any]:
        op.loc = like.loc
        made = self.top.value(op, hint)
        self.shapes.equate(made, like)
        return made

    def _of_argument(self, extent: Extent) -> Value[Any]:
        for number, argument in enumerate(self.function.args):
            if set(self.function.extents_held_by(number)) & set(extent.sources):
                return argument
        number, axis = extent.sources[0]
        dim = MemRefDim(self.function.args[number], self._number(axis))
        return self.top.value(dim, str(extent))

    def _hoisted(self, scalar: Value[Any], like: Value[Any]) -> Value[Any]:
        """A scalar that follows from the arguments alone, computed again at the top."""
        op = scalar.owner
        if op is self.function.body:
            return scalar
        if isinstance(op, Dim):
            return self.value(self.shapes.of(op.source)[op.axis], like)
        if not isinstance(op, Op) or not op.pure or is_tensor(scalar):
            raise _unknown(like)
        if scalar not in self._known:
            mapping = {each: self._hoisted(each, like) for each in op.operands}
            self._known[scalar] = self.top.value(op.clone(mapping))
        return self._known[scalar]


def _unknown(like: Value[Any]) -> CompileError:
    message = f"{like} has an extent that does not follow from the arguments of the kernel"
    return CompileError(like.loc, message)
