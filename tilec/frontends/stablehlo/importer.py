"""The walk over a function of StableHLO ops, and what the rules for those ops share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tilec.dialects.array.builder import Array, Extent, static
from tilec.dialects.func import Func
from tilec.frontends.stablehlo.extents import ExtentBuilder
from tilec.ir import Block, Op, OpTable, Value
from tilec.ir.diagnostics import count
from tilec.ir.types import IntegerLike, TensorType, spell_shape

#: A rule takes the op, the importer, and an `Array` for each operand. It returns the results.
rule: OpTable[Callable[..., Array | Sequence[Array]]] = OpTable()

#: The elements of an integer tensor up to this size are followed one by one, as it may be a shape.
MAX_LISTED = 64
#: Calls and unrolled loops multiply the ops of a file.
MAX_IMPORTED_OPS = 200_000
MAX_DEPTH = 64


class Importer:
    def __init__(self, builder: ExtentBuilder) -> None:
        self.builder = builder
        #: What each value of the function that is being read has become.
        self.values: dict[Value, Array] = {}
        #: The elements of small integer tensors, in row-major order, as scalars.
        self.listed: dict[Array, list[Array]] = {}
        #: In the body of a reduction, an op on single numbers stands for one on whole tensors.
        self._is_spread = False
        self._imported = self._depth = 0

    def block(self, owner: Op, block: Block, arguments: Sequence[Array]) -> list[Array]:
        """Imports a region or a callee of `owner` in place, and gives what it returns."""
        end = block.last
        if end is None or not end.terminator:
            raise owner.error("needs a body that ends with a return")
        if [each.element for each in arguments] != [_element(each) for each in block.args]:
            raise owner.error("has a body whose arguments do not fit its operands")
        if self._depth >= MAX_DEPTH:
            raise owner.error(f"is recursive, or nests calls deeper than the limit of {MAX_DEPTH}")
        self._depth += 1
        self.values.update(zip(block.args, arguments, strict=True))
        for op in block:
            if op is not end:
                self._import(op)
        self._depth -= 1
        self.builder.loc = owner.loc
        return [self.values[each] for each in end.operands]

    def combine(
        self, owner: Op, body: Block, a: Sequence[Array], b: Sequence[Array]
    ) -> list[Array]:
        """Applies a body that is written for single numbers to each element of whole tensors."""
        outer, self._is_spread = self._is_spread, True
        results = self.block(owner, body, [*a, *b])
        self._is_spread = outer
        if [each.element for each in results] != [each.element for each in a]:
            raise owner.error("has a body that does not return the types of its inputs")
        return self.builder.broadcast(*results, *a, *b)[: len(results)]

    def function(self, op: Op, name: Any) -> Func:
        module = (op.enclosing(Func) or op).parent_op
        found = module and isinstance(name, str) and module.lookup(name)  # type: ignore[attr-defined]
        if not isinstance(found, Func) or found.is_declaration:
            raise op.error(f"needs @{name}, which is no function of the module with a body")
        return found

    def _import(self, op: Op) -> None:
        self._imported += 1
        if self._imported > MAX_IMPORTED_OPS:
            raise op.error(f"is past the limit of {MAX_IMPORTED_OPS:,} ops, with calls inlined")
        apply = rule.require(op, "cannot stand in a function of StableHLO ops")
        self.builder.loc = op.loc
        made = apply(op, self, *[self.values[each] for each in op.operands])
        results = [made] if isinstance(made, Array) else made
        if len(results) != len(op.results):
            raise op.error(f"must have {count(len(results), 'result')}, not {len(op.results)}")
        for value, result in zip(op.results, results, strict=True):
            is_right = self._is_spread or fits(result.shape, value.type.shape)
            if not is_right or result.element is not value.type.element:
                raise op.error(f"gives {spell(result)}, but is written with {value.type}")
            if result.axes:
                _name(result.value, value)
            self.values[value] = result

    def require_alike(self, op: Op, *arrays: Array) -> None:
        """Raises an error at `op` unless the arrays have one element type and one shape."""
        for each in arrays[1:]:
            is_fit = self._is_spread or fits(each.shape, static(arrays[0].shape))
            if not is_fit or each.element is not arrays[0].element:
                raise op.error(f"needs one type, but has {spell(arrays[0])} and {spell(each)}")

    def elements(self, array: Array) -> list[Array] | None:
        """Each element of a small integer tensor, if they are all known without reading data."""
        if array in self.listed:
            return self.listed[array]
        if array.axes or not self.builder.is_known(array):
            return None
        size = math.prod(each if isinstance(each, int) else math.inf for each in array.shape)
        return [Array(self.builder, array.value)] * int(size) if size <= MAX_LISTED else None

    def of_elements(
        self, elements: list[Array], shape: Sequence[Extent], build: Callable[[], Array]
    ) -> Array:
        """The tensor that has these elements. `build` makes it, unless they are all one."""
        if len(set(elements)) == 1:
            return elements[0].expand(shape)
        array = build()
        self.listed[array] = elements
        return array

    def extents(self, op: Op, array: Array, length: int) -> list[Extent]:
        """The numbers in an operand that gives a shape, or some bound along each axis."""
        if 0 in array.shape and not length:
            return []
        elements = self.elements(array) if isinstance(array.element, IntegerLike) else None
        if elements is None:
            raise op.error("has a shape that depends on data, which is outside tilec's scope")
        if len(elements) != length:
            raise op.error(f"needs {count(length, 'number')} in an operand, not {len(elements)}")
        return [self.builder.extent(each) for each in elements]

    def result_shape(self, op: Op, given: Array | None = None) -> list[Extent]:
        """The shape in the op's type, or for a dynamic op, that in its operand `given`."""
        written = op.results[0].type.shape
        if given is None and None in written:
            raise op.error("needs a result of a static shape")
        found = written if given is None else self.extents(op, given, len(written))
        if any(isinstance(each, int) and each < 0 for each in found):
            raise op.error("has a negative extent")
        return [
            b if a is None or isinstance(b, int) else a for a, b in zip(written, found, strict=True)
        ]


def _name(made: Value, written: Value) -> None:
    """Names the value `made` after the one that it replaces.

    Where that has only a number, as JAX's values do, the name of the op reads better in printed
    code.
    """
    if written.name and not written.name[0].isdigit():
        made.name = made.name or written.name
    elif isinstance(op := made.owner, Op) and isinstance(written.owner, Op):
        source = op if op.name.startswith(("array.", "math.")) else written.owner
        made.hint = made.hint or source.name.partition(".")[2]


def _element(value: Value) -> object:
    return value.type.element if isinstance(value.type, TensorType) else None


def fits(shape: Sequence[Extent], written: Sequence[int | None]) -> bool:
    """Whether the two may be one shape."""
    pairs = zip(static(shape), written, strict=False)
    return len(shape) == len(written) and all(a == b or None in (a, b) for a, b in pairs)


def spell(array: Array) -> str:
    return f"tensor<{spell_shape(static(array.shape), array.element)}>"


def checked_axes(op: Op, axes: Iterable[int], rank: int) -> list[int]:
    """Distinct axes of a tensor of that rank."""
    listed = [int(each) for each in axes]
    if len(set(listed)) != len(listed) or not all(0 <= each < rank for each in listed):
        raise op.error(f"needs distinct axes of a tensor of rank {rank}, not {listed}")
    return listed


def require_each_axis(op: Op, rank: int, *lists: Sequence[object]) -> None:
    for each in lists:
        if len(each) != rank:
            raise op.error(f"needs {count(rank, 'number')}, one for each axis, not {len(each)}")


def require_scalar(op: Op, array: Array, like: Array) -> None:
    if array.rank or array.element is not like.element:
        raise op.error(f"needs a tensor<{like.element}> beside {spell(like)}, not {spell(array)}")
