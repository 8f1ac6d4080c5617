"""The largest number that any lane of an integer register can hold, which bounds a gather's reach."""

from __future__ import annotations

from typing import Any

from tilec.analysis.affine import Arithmetic
from tilec.dialects.pto import vpto
from tilec.ir import Op, Value
from tilec.ir.types import IntegerLike, IntegerType


class LaneBounds:
    """An upper bound for the lanes of each integer register.

    Visit the instructions in program order, since a register's bound follows from those of its
    operands. A register gets a bound only if no lane is negative, even when read as signed.
    """

    def __init__(self, arithmetic: Arithmetic) -> None:
        self._arithmetic = arithmetic
        self._largest: dict[Value[Any], int] = {}

    def largest(self, value: Value[Any]) -> int | None:
        if isinstance(value.type, IntegerLike):
            low, high = self._arithmetic.of(value).bounds
            return high if low >= 0 else None
        return self._largest.get(value)

    def visit(self, op: vpto.Instruction) -> None:
        type = op.results[0].type if op.results else None
        if isinstance(type, vpto.VRegType) and isinstance(type.element, IntegerType):
            data = (each for each in op.operands if not isinstance(each.type, vpto.MaskType))
            largest = self._derive(op, type, [self.largest(each) for each in data])
            if largest is not None and largest < 1 << type.element.width - 1:
                registers = (each for each in op.results if each.type is type)
                self._largest.update(dict.fromkeys(registers, largest))

    def _derive(self, op: Op, type: vpto.VRegType, inputs: list[int | None]) -> int | None:
        known = [each for each in inputs if each is not None]
        if isinstance(op, vpto.Vand):
            return min(known, default=None)
        if isinstance(op, vpto.Vselr):
            return inputs[0]
        if not known or len(known) < len(inputs):
            return None
        first, last = known[0], known[-1]
        match op:
            case vpto.Vbitcast() if op.source.type.lanes == type.lanes:
                return first
            case vpto.Vci() if op.order == "ASC":
                return first + type.lanes - 1
            case vpto.Vadd() | vpto.Vadds() | vpto.Vor() | vpto.Vxor():
                return first + last
            case vpto.Vmul() | vpto.Vmuls():
                return first * last
            case vpto.Vshl() | vpto.Vshls() if last < type.element.width:
                return first << last
            case vpto.Vbr() | vpto.Vdup() | vpto.Vshr() | vpto.Vshrs():
                return first
            case vpto.Vmin() | vpto.Vmins():
                return min(known)
            case vpto.Vmax() | vpto.Vmaxs() | vpto.Vsel() | vpto.Shuffle():
                return max(known)
        return None
