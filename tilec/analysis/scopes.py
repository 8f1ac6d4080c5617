"""Which ops need the vector unit's registers, and so must run inside a vector scope."""

from __future__ import annotations

from enum import Flag, auto
from functools import reduce
from operator import or_

from tilec.analysis.addresses import callers_first
from tilec.dialects.func import Call, Func
from tilec.dialects.interfaces import CrossCoreOp, PipeOp, SyncOp
from tilec.dialects.module import Level
from tilec.dialects.pto import vpto
from tilec.dialects.pto.cores import Section
from tilec.dialects.pto.manual import Dcci, Dsb
from tilec.ir import Module, Op, Value

_OUTSIDE = (PipeOp, SyncOp, CrossCoreOp, Section, Dsb, Dcci, vpto.UnitOp, vpto.Query)


class Side(Flag):
    """Where an op must run. Scalar arithmetic runs on either side."""

    EITHER = 0
    INSIDE = auto()
    OUTSIDE = auto()


def is_register(value: Value) -> bool:
    return isinstance(value.type, vpto.REGISTER_TYPES)


def passes_registers(function: Func | None) -> bool:
    """Whether it takes or returns registers. Only a vector scope can call such a function, so the
    scopes that it holds are parts of that one."""
    values = (*function.args, *(function.body.last or function).operands) if function else ()
    return any(map(is_register, values))


class Sides:
    """Says of each op whether it must run inside a vector scope, outside one, or either way.

    The ops in its regions and in the functions that it calls count too.
    """

    def __init__(self, module: Module) -> None:
        self._sides: dict[Op, Side] = {}
        for function in reversed(callers_first(module)):
            for op in reversed(function.walk()):
                self._sides[op] = self._derive(op)

    def __getitem__(self, op: Op) -> Side:
        return self._sides.get(op, Side.EITHER)

    def _derive(self, op: Op) -> Side:
        if isinstance(op, vpto.Instruction | vpto.MemBar):
            return Side.INSIDE
        if isinstance(op, vpto.Scope):
            if not passes_registers(op.enclosing(Func)):
                return Side.OUTSIDE
        elif isinstance(op, _OUTSIDE) or op.level is Level.PTO:
            held = (self[each] for region in op.regions for each in region)
            return reduce(or_, held, Side.OUTSIDE)
        values = op.args if isinstance(op, Func) else (*op.operands, *op.results)
        side = Side.INSIDE if any(map(is_register, values)) else Side.EITHER
        if isinstance(op, Call):
            return side | self[op.function]
        for region in op.regions:
            for nested in region:
                side |= self[nested]
        return side
