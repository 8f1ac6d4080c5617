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
from tilec.dialects.func import Func, Return
from tilec.ir import Op, OpTable, Value, function_pass
from tilec.ir.types import element_of, f32, f64

#: The ops whose result jumps, so that an operand's last bit can change it by a whole step.
_DISCONTINUOUS = (
    arith.CmpF | arith.FloatToInt | arith.RemF | arith.Bitcast
    | math.Floor | math.Ceil | math.Trunc | math.Round | math.RoundEven
)  # fmt: skip

_ON_THE_WAY = (
    arith.AddF | arith.MaximumF | arith.MinimumF | arith.MaxNumF | arith.MinNumF
    | math.Round | math.RoundEven
)  # fmt: skip

#: Each gives the flags that its op may have.
_relaxations: OpTable[Callable[[Any], str | None]] = OpTable()


@function_pass("relax-numerics")
def relax_numerics(function: Func) -> None:
    """Lets divisions, roots, tanh, erf and softmax's exponential be fast, unless their last bit matters."""
    if function.find(Nest):
        return  # A function with nests has been through this pass already.
    ops = function.body.walk()
    exact = slice_of(value for op in ops if _needs_every_bit(op) for value in op.operands)
    fine = slice_of(value for op in ops if _keeps_many_bits(op) for value in op.operands)
    for op in ops:
        if isinstance(op, arith.DivF) and _ends_as_integer(op.result):
            op.fastmath = "arcp" if isinstance(op.rhs.owner, array.Move) else None
        elif isinstance(op, arith.FloatOp) and (relax := _relaxations.find(op)):
            (result,) = op.results
            is_fine = result in fine and element_of(result.type) in (f32, f64)
            is_kept = result in exact or (isinstance(op, math.Tanh | math.Erf) and is_fine)
            op.fastmath = None if is_kept else relax(op)


def _keeps_many_bits(op: Op) -> bool:
    return isinstance(op, Return) or (
        isinstance(op, array.Sink) and op.value.type.element.width > 16
    )


def _ends_as_integer(value: Value, steps: int = 6) -> bool:
    """Whether a value is only shifted, clamped and rounded to an integer type.

    Then a quotient may be computed from a reciprocal and corrected (`arcp` without `afn`). That is
    exact but for the last bit of a tiny one, and for a huge one, which no integer tells apart.
    """
    return steps > 0 and all(
        isinstance(user, arith.FloatToInt)
        or (isinstance(user, _ON_THE_WAY) and _ends_as_integer(user.results[0], steps - 1))
        for user in value.users
    )


def _needs_every_bit(op: Op) -> bool:
    """Whether the last bit of the op's operands can change its result by much.

    A store to a temporary buffer that is read again counts too, because this pass does not follow
    values through memory.
    """
    if isinstance(op, array.Sink) and isinstance(array.whole(op.buffer).owner, array.Alloc):
        return _is_read(array.whole(op.buffer))
    return isinstance(op, _DISCONTINUOUS)


def _is_read(buffer: Value) -> bool:
    return any(
        isinstance(user, array.Read) or (isinstance(user, array.View) and _is_read(user.result))
        for user in buffer.users
    )


def _is_softmax_sum(op: object) -> bool:
    form = online_form(op) if isinstance(op, array.Reduce) else None
    return form is not None and form.rule == "rescale"


@_relaxations
def fast_root(op: math.Sqrt) -> str:
    """In f32 the fast form is off by at most two units in the last place."""
    return "afn"


@_relaxations
def fast_tanh(op: math.Tanh) -> str:
    """tanh(x)  ->  1 - 2 / (exp(2x) + 1), which is good to 15 bits, if it ends in a 16-bit type"""
    return "afn"


@_relaxations
def fast_erf(op: math.Erf) -> str:
    """erf(x)  ->  1 - 2^polynomial(x), which is good to 15 bits, if it ends in a 16-bit type"""
    return "afn"


@_relaxations
def fast_quotient(op: arith.DivF) -> str:
    """Allows the fast division, and for x / sum(exp(a - max(a))) also x * (1 / sum).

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
