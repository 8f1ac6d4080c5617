"""How elements flow between the values of an array program.

An operand that gives only a shape, such as the `like` of a broadcast, is no part of the flow. A
loop's carried value and its result count as one value, the result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from tilec.dialects import array, scf
from tilec.dialects.arith import Elementwise
from tilec.ir import Block, Op, Value
from tilec.ir.types import TensorType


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
    match op := value.owner:
        case Elementwise():
            return [Use(op, position) for position in range(len(op.operands))]
        case array.Broadcast() | array.Reduce():
            return [Use(op, 0)]
        case scf.If() | scf.For():
            own = [0] if isinstance(op, scf.If) else [0, 1, 2, 3 + value.index]
            yields = [Use(block.last, value.index) for block in op.regions if block.last]
            return [Use(op, position) for position in own] + yields
    return []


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
