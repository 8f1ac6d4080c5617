"""Marks the float ops for which a GPU may take a faster, slightly inexact form.

The marks are MLIR's `fastmath` flags. They are set before any op is copied into several kernels, so
a value is the same number wherever it is computed. For the same reason no product is ever fused into
a sum: `x * s - max(x * s)` must be exactly 0 at the maximum.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tilec.analysis.dataflow import slice_of
from tilec.analysis.sweeps import online_form
from tilec.dialects import arith, array, math
from tilec.dialects.array.nest import Nest
from tilec.dialects.func import Func
from tilec.ir import Op, OpTable, Value, function_pass

#: The ops whose result jumps, so that an operand's last bit can change it by a whole step.
_DISCONTINUOUS = (
    arith.CmpF | arith.FloatToInt | arith.RemF | arith.Bitcast
    | math.Floor | math.Ceil | math.Trunc | math.Round | math.RoundEven
)  # fmt: skip

#: Each gives the flags that its op may have.
_relaxations: OpTable[Callable[[Any], str | None]] = OpTable()


@function_pass("relax-numerics")
def relax_numerics(function: Func) -> None:
    """Lets divisions, roots and softmax's exponential be fast, unless their last bit matters."""
    if function.find(Nest):
        return  # It is planned, and so has been through here.
    ops = function.body.walk()
    exact = slice_of(value for op in ops if _needs_every_bit(op) for value in op.operands)
    for op in ops:
        if isinstance(op, arith.FloatOp) and (relax := _relaxations.find(op)):
            op.fastmath = None if op.results[0] in exact else relax(op)


def _needs_every_bit(op: Op) -> bool:
    """What becomes of a temporary that is loaded again is out of sight, so it counts too."""
    if isinstance(op, array.Sink) and isinstance(op.buffer.owner, array.Alloc):
        return any(isinstance(user, array.Load) for user in op.buffer.users)
    return isinstance(op, _DISCONTINUOUS)


def _is_softmax_sum(op: object) -> bool:
    form = online_form(op) if isinstance(op, array.Reduce) else None
    return form is not None and form.rule == "rescale"


@_relaxations
def fast_root(op: math.Sqrt) -> str:
    """In f32 the fast form is off by at most two units in the last place."""
    return "afn"


@_relaxations
def fast_quotient(op: arith.DivF) -> str:
    """As for a root. And x / sum(exp(a - max(a)))  ->  x * (1 / sum)

    Such a sum lies between 1 and the row's length, so its reciprocal is a normal number.
    """
    divisor: Value = op.rhs
    while isinstance(divisor.owner, array.Move):
        divisor = divisor.owner.source
    return "arcp,afn" if _is_softmax_sum(divisor.owner) else "afn"


@_relaxations
def exponential_of_gap(op: math.Exp) -> str | None:
    """exp(a - max(a)) may flush a subnormal result to 0, since it is summed with the maximum's 1."""
    return "afn" if any(map(_is_softmax_sum, op.result.users)) else None
