"""How elements flow between the values of an array program.

An operand that gives only a shape, such as the `like` of a broadcast, is no part of the flow. A
loop's carried value and its result count as one value, the result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from tilec.dialects import scf
from tilec.dialects.array.indexing import indexing_of
from tilec.ir import Block, Op, Value
from tilec.ir.types import MemRefType, TensorType


class Use(NamedTuple):
    """One operand of one op."""

    user: Op
    position: int

    @property
    def value(self) -> Value:
        return canonical(self.user.operands[self.position])


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType)


def canonical(value: Value) -> Value:
    """The loop's result for a carried value, and otherwise the value itself."""
    owner = value.owner
    if isinstance(owner, Block) and isinstance(owner.parent, scf.For) and value.index:
        return owner.parent.results[value.index - 1]
    return value


def inputs_of(value: Value) -> list[Use]:
    """The operands that a canonical value is computed from, conditions and loop bounds included."""
    op = value.owner
    if isinstance(op, scf.If | scf.For):
        own = [0] if isinstance(op, scf.If) else [0, 1, 2, 3 + value.index]
        yields = [Use(block.last, value.index) for block in op.regions if block.last]
        return [Use(op, position) for position in own] + yields
    if isinstance(op, Block) or (indexing := indexing_of(op)) is None:
        return []
    return [
        Use(op, position)
        for position, operand in enumerate(op.operands)
        if position not in indexing.shape_only and not isinstance(operand.type, MemRefType)
    ]


def has_tensors(op: Op) -> bool:
    """Whether an op, or any op inside it, uses or gives a tensor."""
    return any(is_tensor(value) for each in op.walk() for value in (*each.operands, *each.results))


def slice_of(
    roots: Iterable[Value], is_known: Callable[[Value], bool] = lambda _: False
) -> dict[Value, None]:
    """The canonical values that the roots are computed from, back to those that are known."""
    found: dict[Value, None] = {}
    pending = [canonical(root) for root in roots]
    while pending:
        value = pending.pop()
        if value not in found and not is_known(value):
            found[value] = None
            pending += [use.value for use in inputs_of(value)]
    return found
