"""Rewrites the VPTO instructions for which neither C++ library has a call, into others.

Afterwards the printers have a call for every instruction.

    %v = pto.uvld %p[%i]            ->    %q = pto.addptr %p, %i
                                          %state = pto.vldas %q
                                          %v, %next = pto.vldus %q, %state
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tilec.dialects import arith
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import AddPtr
from tilec.ir import Builder, Module, OpTable, Value, module_pass
from tilec.ir.types import i32

#: `@expands` registers `def f(op: SomeOp, builder: Builder)`, which gives the op's new results.
expands: OpTable[Callable[[Any, Builder], Sequence[Value[Any]]]] = OpTable()


@module_pass("expand-instructions")
def expand_instructions(module: Module) -> None:
    """Replaces the register instructions that have no C++ call."""
    for op in module.find(vpto.Instruction):
        if expand := expands.find(op):
            for old, new in zip(op.results, results := expand(op, Builder.before(op)), strict=True):
                new.hint = old.name
            op.replace_with(*results)


@expands
def load_anywhere(op: vpto.Uvld, builder: Builder) -> Sequence[Value[Any]]:
    address = builder.value(AddPtr(op.base, op.offset))
    state = builder.value(vpto.Vldas(address))
    load = vpto.Vldus(address, state, result=op.result.type, next_state=vpto.align)
    load.used_bytes = op.used_bytes
    return [builder.insert(load).result]


@expands
def prefix_of_trip(op: vpto.Pltm, builder: Builder) -> Sequence[Value[Any]]:
    type = op.mask.type
    trip = builder.value(arith.ExtUI(op.trip, result=i32))
    done = builder.value(arith.MulI(trip, arith.constant(builder, type.lanes, i32)))
    left = builder.value(arith.SubI(builder.value(arith.MaxUI(op.count, done)), done))
    return [builder.insert(vpto.PLT[type.width](left)).mask]


@expands
def mark_extremes(op: vpto.Marking, builder: Builder) -> Sequence[Value[Any]]:
    type = op.source.type
    every, first = (
        builder.value(vpto.PSET[type.mask.width](pattern=each)) for each in ("PAT_ALL", "PAT_VL1")
    )
    found = builder.value((vpto.Vcmax if op.largest else vpto.Vcmin)(op.source, op.mask))
    spread, alone = (builder.value(vpto.Vdup(found, each, result=type)) for each in (every, first))
    return [alone, builder.value(vpto.Vcmp(op.source, spread, op.mask, cmp_mode="eq"))]


@expands
def half_of_shuffle(op: vpto.HalfShuffle, builder: Builder) -> Sequence[Value[Any]]:
    return [builder.insert(op.whole(op.lhs, op.rhs)).results[op.part == "HIGHER"]]
