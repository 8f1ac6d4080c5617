"""Computes the extents of a function's tensors, as index values at the top of the function."""

from __future__ import annotations

from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Extent, Shapes, is_agreement
from tilec.dialects import arith, array, cf
from tilec.dialects.array.expressions import Expr, Given
from tilec.dialects.func import Func
from tilec.dialects.shape import Dim, MemRefDim
from tilec.ir import Builder, CompileError, Op, Value
from tilec.ir.types import MemRefType, index


class Extents:
    """Builds the index value of each extent of a function, once.

    An extent is read from an argument if one has it, and is otherwise computed from its definition.
    """

    def __init__(self, function: Func, shapes: Shapes) -> None:
        self.function, self.shapes = function, shapes
        self.top = Builder.at_start(function.body)
        self._known: dict[object, Value[Any]] = {}
        self._hoistable: dict[Value[Any], bool] = {}

    def value(self, extent: Extent, like: Value[Any]) -> Value[Any]:
        """The extent as an index value. An error names `like`, a tensor or a buffer that has it."""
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
            # Measure the buffer that it was loaded from, so that calls are still checked for
            # whether that buffer's shape agrees with the others.
            axes = (axis for axis, size in enumerate(like.type.shape) if size is None)
            sizes = [self.top.value(MemRefDim(op.buffer, self._number(axis))) for axis in axes]
        else:
            sizes = self._dynamic(like)
        return self._made(array.Empty(sizes, result=like.type), like, "shape")

    def answer_queries(self, queries: list[Dim]) -> None:
        """Replaces `tensor.dim` and `memref.dim` ops, so that none keeps a tensor alive."""
        asked = [(op, self.value(self.shapes.of(op.source)[op.axis], op.source)) for op in queries]
        for op, value in asked:
            # An assertion that two extents agree keeps its queries. Otherwise it would compare an
            # extent with itself, and check nothing.
            for user in [each for each in op.result.users if not _states_agreement(each)]:
                user.set_operands([value if each is op.result else each for each in user.operands])
            if not op.result.users:
                op.erase()

    def assert_requirements(self) -> None:
        """Makes the function check what its shapes leave to the run: first of all, if it can."""
        for op, condition in self.shapes.requirements():
            sides = condition.lhs, condition.rhs
            builder = self.top if all(map(self._is_early, sides)) else Builder.before(op)
            values = [self.evaluate(each, op.results[0], builder) for each in sides]
            predicate = "eq" if condition.relation == "==" else "sle"
            holds = builder.value(arith.CmpI(*values, predicate=predicate))
            lhs, rhs = (each.substitute(self._named) for each in sides)
            message = (
                f"'{op.name}' at line {op.loc.line} needs {condition._replace(lhs=lhs, rhs=rhs)}"
            )
            builder.insert(cf.Assert(holds, msg=message, loc=op.loc))

    def assert_agreements(self) -> None:
        """States which axes of the arguments are equal, for a pass that drops the ops which say so."""
        arguments = self.function.args
        for extent in self.shapes.extents:
            for number, axis in extent.sources[extent.size is None :]:
                if arguments[number].type.shape[axis] is None:
                    own = self.top.value(MemRefDim(arguments[number], self._number(axis)))
                    other = self.value(extent, arguments[number])
                    holds = self.top.value(arith.CmpI(own, other, predicate="eq"))
                    wanted = self._named(extent) if extent.size is None else extent
                    message = f"{arguments[number]}[{axis}] must be {wanted}"
                    self.top.insert(cf.Assert(holds, msg=message, loc=self.function.loc))

    def can_hoist(self, scalar: Value[Any]) -> bool:
        """Whether a scalar follows from the arguments alone, and so can be computed at the top."""
        op = scalar.owner
        if op is self.function.body or isinstance(op, Dim):
            return True
        if not (isinstance(op, Op) and op.pure) or op.regions or is_tensor(scalar):
            return False
        if scalar not in self._hoistable:
            self._hoistable[scalar] = all(map(self.can_hoist, op.operands))
        return self._hoistable[scalar]

    def _is_early(self, expression: Expr) -> bool:
        unknowns = expression.unknowns()
        return all(self.can_hoist(each.value) for each in unknowns if isinstance(each, Given))

    def _named(self, unknown: Any) -> Expr:
        if isinstance(unknown, Extent) and unknown.sources:
            number, axis = unknown.sources[0]
            return Expr.of(f"{self.function.args[number]}[{axis}]")
        return Expr.of(unknown)

    def evaluate(
        self, expression: Expr, like: Value[Any], late: Builder | None = None
    ) -> Value[Any]:
        """Builds the index value of an expression that `Shapes` has resolved.

        It goes to the top of the function if it can be computed there, and otherwise to `late`.
        """
        builder = self.top if late is None or self._is_early(expression) else late

        def unknown(each: Extent | Given) -> Value[Any]:
            if isinstance(each, Extent):
                return self.value(each, like)
            number = self._hoisted(each.value, like) if builder is self.top else each.value
            is_index = number.type is index
            return number if is_index else builder.value(arith.IndexCast(number, result=index))

        def apply(kind: type[arith.IntBinary], *operands: Value[Any] | int) -> Value[Any]:
            return builder.value(kind(*map(self._number, operands)))

        if builder is not self.top:
            return self._number(expression.evaluate(unknown, apply))
        if expression not in self._known:
            self._known[expression] = self._number(expression.evaluate(unknown, apply))
        return self._known[expression]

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
        if not isinstance(op, Op) or not self.can_hoist(scalar):
            raise _unknown(like)
        if scalar not in self._known:
            mapping = {each: self._hoisted(each, like) for each in op.operands}
            self._known[scalar] = self.top.value(op.clone(mapping))
        return self._known[scalar]


def _states_agreement(op: Op) -> bool:
    return isinstance(op, arith.CmpI) and any(map(is_agreement, op.result.users))


def _unknown(like: Value[Any]) -> CompileError:
    message = f"{like} has an extent that does not follow from the arguments of the kernel"
    return CompileError(like.loc, message)
