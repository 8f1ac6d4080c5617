"""The least and the greatest number that each integer value of a function can be."""

from __future__ import annotations

import operator
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

from tilec.dialects import arith, scf, tile
from tilec.dialects.func import Func
from tilec.dialects.module import BLOCKS
from tilec.dialects.shape import Dim
from tilec.ir import Block, Op, Value
from tilec.ir.types import IntegerLike, index

#: No memref has this many elements along an axis, and no launch this many blocks.
_HUGE = 1 << 40


class Range(NamedTuple):
    """The integers from `low` to `high`, both included."""

    low: int
    high: int


#: The ops whose extremes are at the extremes of their operands.
_MONOTONIC: dict[type[Op], Callable[[int, int], int]] = {
    arith.AddI: operator.add,
    arith.SubI: operator.sub,
    arith.MulI: operator.mul,
    arith.MinSI: min,
    arith.MaxSI: max,
}


class Ranges:
    """The least and the greatest value that each integer of a function can have, read as signed.

    A value that a pass adds later is analysed when it is first asked for.
    """

    def __init__(self, function: Func) -> None:
        self._blocks = BLOCKS.get(function.attrs) if BLOCKS.key in function.attrs else _HUGE
        self._known: dict[Value[Any], Range] = {
            argument: Range(0, _HUGE)
            for number, argument in enumerate(function.args)
            if function.extents_held_by(number)
        }
        # Analyse the values in program order now, so that a long chain of ops needs no deep
        # recursion later.
        for op in function.walk():
            for result in op.results:
                if isinstance(result.type, IntegerLike):
                    self.of(result)

    def of(self, value: int | Value[Any]) -> Range:
        if isinstance(value, int):
            return Range(value, value)
        if value not in self._known:
            half = 1 << (value.type.width - 1)
            found = self._derive(value)
            wraps = found is None or found.low < -half or found.high >= half
            self._known[value] = found if found and not wraps else Range(-half, half - 1)
        return self._known[value]

    def is_less(self, lhs: int | Value[Any], rhs: int | Value[Any]) -> bool:
        """Whether `lhs < rhs` always holds."""
        if self.of(lhs).high < self.of(rhs).low:
            return True
        loop = None if isinstance(lhs, int) else _loop_of(lhs)
        if loop is None:
            return False
        limit = loop.upper.owner
        return loop.upper is rhs or (isinstance(limit, arith.MinSI) and rhs in limit.operands)

    def _derive(self, value: Value[Any]) -> Range | None:
        if loop := _loop_of(value):
            lower, last = self.of(loop.lower), self.of(loop.upper).high - 1
            if lower.low == lower.high and (step := arith.constant_int(loop.step) or 0) > 0:
                last -= (last - lower.low) % step
            return Range(lower.low, max(last, lower.low))
        match op := value.owner:
            case arith.Constant() if value.type.width > 1 and not value.type.is_unsigned:
                number = arith.constant_int(value)
                return None if number is None else Range(number, number)
            case tile.BlockIdx():
                return Range(0, self._blocks - 1)
            case tile.BlockNum():
                return Range(1, self._blocks)
            case Dim():
                return Range(0, _HUGE)
            case arith.IndexCast() if value.type is index:
                return self.of(op.operands[0])
            case arith.IntBinary():
                return combine(op, *map(self.of, op.operands))
        return None


def _loop_of(value: Value[Any]) -> scf.For | None:
    """The loop that `value` is the counter of."""
    loop = value.owner.parent if isinstance(value.owner, Block) else None
    return loop if isinstance(loop, scf.For) and loop.induction is value else None


def combine(op: Op, lhs: Range, rhs: Range) -> Range | None:
    """The range of a result before it wraps, from those of the op's last two operands."""
    if function := _MONOTONIC.get(type(op)):
        corners = [function(*pair) for pair in product(lhs, rhs)]
        return Range(min(corners), max(corners))
    match op:
        case arith.Select():
            return Range(min(lhs.low, rhs.low), max(lhs.high, rhs.high))
        case arith.RemSI() | arith.RemUI() if rhs.low > 0 and lhs.low >= 0:
            return Range(0, min(lhs.high, rhs.high - 1))
        case arith.RemSI() if rhs.low > 0:
            return Range(1 - rhs.high, rhs.high - 1)
        case arith.RemUI() if rhs.low > 0:
            return Range(0, rhs.high - 1)
        case arith.DivSI() | arith.DivUI() | arith.FloorDivSI() if rhs.low > 0 and lhs.low >= 0:
            return Range(lhs.low // rhs.high, lhs.high // rhs.low)
        case arith.AndI() if rhs.low >= 0:
            return Range(0, rhs.high)
    return None
