"""Turns the nodes of an ATen graph into one array function, by a table of rules."""

from __future__ import annotations

import linecache
import operator
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from typing import Any, NamedTuple, TypeVar

import sympy
import torch
from torch.fx import Node, map_arg

from tilec.dialects import array
from tilec.dialects.array.builder import Array, ArrayBuilder, Extent, Extents
from tilec.dialects.func import Func, Return
from tilec.ir import UNKNOWN, CompileError, Location, Module, Source, Type, Value
from tilec.ir import types as ir
from tilec.ir.types import FloatType, FunctionType, ScalarType

F = TypeVar("F", bound=Callable[..., Any])

ELEMENTS: dict[Any, ScalarType] = {
    torch.bool: ir.i1,
    torch.uint8: ir.ui8,
    **{getattr(torch, f"int{width}"): ir.IntegerType(width) for width in (8, 16, 32, 64)},
    torch.float16: ir.f16,
    torch.bfloat16: ir.bf16,
    torch.float32: ir.f32,
    torch.float64: ir.f64,
}

#: The arithmetic of symbolic sizes, by the names of SymPy's and torch's classes.
_SIZE_FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "Max": Array.max,
    "Min": Array.min,
}
_FRAME = re.compile(r'File "(.*)", line (\d+)')
_LIBRARIES = tuple(os.path.dirname(each) + os.sep for each in (torch.__file__, __file__))


class Unsupported(CompileError):
    """An op that has no array form, or none for these arguments."""

    def __init__(self, node: Node, reason: str) -> None:
        super().__init__(location_of(node), f"'{name_of(node)}' {reason}")
        self.node, self.reason = node, reason


class Rule(NamedTuple):
    #: Takes a `Call` and the op's arguments, with an `Array` for each tensor.
    build: Callable[..., Any]
    #: Whether computing the op twice costs less than a trip through memory.
    is_cheap: bool
    #: Whether it does arithmetic on extents, which compiles best if they are numbers.
    moves: bool


#: By overload, by packet for all of its overloads, or by name for an op that torch defines late.
RULES: dict[Any, Rule] = {}


def rule(*ops: Any, cheap: bool = True, moves: bool = False) -> Callable[[F], F]:
    def register(build: F) -> F:
        RULES.update(dict.fromkeys(ops, Rule(build, cheap, moves)))
        return build

    return register


def rule_for(target: Any) -> Rule | None:
    if not isinstance(target, torch._ops.OpOverload):
        return None
    return RULES.get(target) or RULES.get(target.overloadpacket) or RULES.get(target.name())


def name_of(node: Node) -> str:
    is_op = isinstance(node.target, torch._ops.OpOverload | str)
    return str(node.target if is_op else node.target.__name__)


def example(node: Any) -> Any:
    """What tracing saw at a node: a tensor without data, a symbolic number, or several."""
    return node.meta.get("val") if isinstance(node, Node) else node


def expression(size: Any) -> Any:
    """A size as a Python number, or else as a SymPy expression."""
    known = size.node.expr if isinstance(size, torch.SymInt) else size
    return int(known) if isinstance(known, sympy.Integer) else known


def is_empty(tensor: Any) -> bool:
    return any(isinstance(size, int) and size == 0 for size in tensor.shape)


def is_users(path: str) -> bool:
    return not path.startswith((*_LIBRARIES, "<frozen", "<eval_with_key"))


def location_of(node: Node) -> Location:
    """The innermost line of the user's Python that led to a node."""
    frames = [each for each in _FRAME.findall(node.stack_trace or "") if is_users(each[0])]
    return python_line(frames[-1][0], int(frames[-1][1])) if frames else UNKNOWN


@lru_cache(1024)
def python_line(path: str, line: int) -> Location:
    text = linecache.getline(path, line)
    indent = len(text) - len(text.lstrip()) if text.strip() else 0
    return Location(Source(path, text, first_line=line), indent)


class Importer:
    """Builds one function. With `generic`, it has a `?` for every extent but 0 and 1."""

    def __init__(self, name: str, loc: Location = UNKNOWN, *, generic: bool = False) -> None:
        self.function = Func(sym_name=name, function_type=FunctionType((), ()), loc=loc)
        self.builder = ArrayBuilder(self.function.body, loc=loc)
        self.values: dict[Node, Any] = {}
        self._generic = generic
        #: By size, an argument's axis that has it.
        self._axes: dict[Any, tuple[Value[Any], int]] = {}

    def argument(self, type: Type, hint: str | None = None) -> Value[Any]:
        return self.function.add_argument(type, hint)

    def shaped_argument(self, kind: type[ir.ShapedType], like: Any, hint: str | None = None) -> Any:
        """An argument for tensors like this one. Declare them all before importing any node."""
        sizes = [expression(each) for each in like.shape]
        shape = [n if isinstance(n, int) and (n < 2 or not self._generic) else None for n in sizes]
        argument = self.argument(kind(tuple(shape), ELEMENTS[like.dtype]), hint)
        for axis in (axis for axis, size in enumerate(shape) if size is None):
            self._axes.setdefault(sizes[axis], (argument, axis))
        return argument

    def read(self, node: Node, argument: Value[Any]) -> None:
        """Makes an argument the value of a node."""
        if isinstance(argument.type, ir.MemRefType):
            argument = self.builder.value(array.Load(argument))
        # It drops its axes of 1 by its own extents, so that the passes see that nothing moves.
        self.values[node] = replace(self.builder.wrap(argument), shape=self.shape(example(node)))

    def shape(self, tensor: Any) -> Extents:
        return tuple(self.extent(expression(size)) for size in tensor.shape)

    def extent(self, size: Any) -> Extent:
        """A size in terms of the arguments. It is computed where it can be, so that passes see why."""
        if not isinstance(size, int) and size.free_symbols <= self._axes.keys():
            if combine := _SIZE_FUNCTIONS.get(type(size).__name__):
                parts = (self.builder.scalar(self.extent(expression(n))) for n in size.args)
                return reduce(combine, parts)
            if size.is_Pow and size.exp.is_Integer and size.exp > 0:
                return reduce(operator.mul, [self.extent(size.base)] * int(size.exp))
        if size in self._axes:
            return self.builder.dim(*self._axes[size])
        return size if isinstance(size, int) else self.unknown_size(size)

    def unknown_size(self, size: Any) -> Array:
        raise self.builder.error(f"the size {size} does not follow from the arguments' shapes")

    def require(self, condition: Array, message: str) -> None:
        """Asks for an error where a condition does not hold. A kernel alone can raise none."""

    def seed(self) -> Array:
        """A fresh random i64 for each run."""
        raise self.builder.error("draws random numbers, which only the torch.compile back end can")

    def add(self, node: Node) -> None:
        """Imports a node whose operands have values."""
        if (loc := location_of(node)) is not UNKNOWN:
            self.builder.loc = loc
        if node.target is operator.getitem:
            self.values[node] = self.values[node.args[0]][node.args[1]]
            return
        if (found := rule_for(node.target)) is None:
            raise Unsupported(node, "has no array op")
        try:
            args, kwargs = map_arg((node.args, node.kwargs), self._operand)
            made = found.build(Call(self, node), *args, **kwargs)
        except Unsupported:
            raise
        except CompileError as error:
            raise Unsupported(node, error.diagnostics[0].message) from None
        if isinstance(made, Array):
            self.values[node] = self._fitted(made, example(node), node)
        else:
            pairs = zip(made, example(node), strict=True)
            self.values[node] = [self._fitted(*pair, node) for pair in pairs]

    def _operand(self, node: Node) -> Any:
        if node not in self.values and isinstance(example(node), torch.SymInt | int):
            size = expression(example(node))
            return size if isinstance(size, int) else self.extent(size)
        if node not in self.values:
            raise self.builder.error(f"takes a symbolic {type(example(node)).__name__}")
        return self.values[node]

    def _fitted(self, made: Array | None, like: Any, node: Node) -> Array | None:
        """A result, rounded to its type."""
        if made is None or like is None:
            return None
        if like.dtype not in ELEMENTS:
            raise Unsupported(node, f"gives {like.dtype}, which has no element type")
        made = made.to(ELEMENTS[like.dtype])
        if is_empty(like):  # Such as the statistics of a batch norm that is not training.
            made = self.builder.constant(0, made.element)
        made = made.expand(self.shape(like))
        if isinstance(made.value.type, ir.TensorType) and not made.value.hint:
            made.value.hint = node.target._opname.strip("_")
        return made

    def finish(self, results: Sequence[Value[Any]] = ()) -> Module:
        self.builder.insert(Return(results))
        self.function.update_type()
        module = Module(loc=self.function.loc)
        module.body.insert(self.function)
        return module


class Call:
    """What a rule knows of the op that it imports. Of several results, it describes the first."""

    def __init__(self, importer: Importer, node: Node) -> None:
        self.importer, self.node, self.builder = importer, node, importer.builder
        results = example(node)
        self.results = results if isinstance(results, tuple | list) else [results]
        self.result = next(each for each in self.results if each is not None)
        if self.result.dtype not in ELEMENTS:
            raise self.refusal(f"gives {self.result.dtype}, which has no element type")
        self.element = ELEMENTS[self.result.dtype]

    @property
    def shape(self) -> Extents:
        return self.importer.shape(self.result)

    def refusal(self, reason: str) -> Unsupported:
        return Unsupported(self.node, reason)

    def operand(self, given: Any, element: ScalarType | None = None) -> Array:
        """A tensor or a number, promoted to `element` (by default the result's) and then widened.

        As in eager, a number or a tensor of rank 0 is not rounded to a 16-bit float on the way.
        """
        element = element or self.element
        wide = ir.f32 if isinstance(element, FloatType) and element.width < 32 else element
        if isinstance(given, Array):
            return given.to(element if given.rank else wide).to(wide)
        return self.number(given, wide)

    def number(self, given: Any, element: ScalarType | None = None) -> Array:
        """A number or a tensor, converted to `element` (by default the result's)."""
        element = element or self.element
        if isinstance(given, Array):
            return given.to(element)
        if element is ir.i1:
            given = bool(given)
        if isinstance(given, complex) or (
            isinstance(element, ir.IntegerLike)
            and not (abs(given) <= 1 << 63 and element.wrap(int(given)) == int(given))
        ):
            raise self.refusal(f"takes {given}, which does not fit {element}")
        return self.builder.constant(given, element)


def axes_of(x: Array, dims: int | Sequence[int] | None) -> list[int]:
    """Torch's `dim` argument as axes from the start. None, or none at all, means every axis."""
    given = [dims] if isinstance(dims, int) else dims
    return sorted({each % x.rank for each in given or range(x.rank)}) if x.rank else []
