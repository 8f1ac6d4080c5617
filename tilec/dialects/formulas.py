"""Integers that the caller of a kernel works out from the kernel's other arguments.

A formula is a number, `("arg", n)` for the value of argument n, or the name of an `arith` op and its
two operands. So twice argument 3 is `("muli", ("arg", 3), 2)`. It is kept in an attribute.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tilec.dialects import arith
from tilec.dialects.func import Func
from tilec.ir import Malformed, Value

Formula = int | tuple[Any, ...]

#: How each op is written for a reader. Of numbers that are not negative, it is Python too.
_SPELLINGS: dict[type[arith.IntBinary], str] = {
    arith.AddI: "({} + {})",
    arith.SubI: "({} - {})",
    arith.MulI: "({} * {})",
    arith.MaxSI: "max({}, {})",
    arith.MinSI: "min({}, {})",
    arith.CeilDivSI: "-(-{} // {})",
    **dict.fromkeys([arith.DivSI, arith.DivUI, arith.FloorDivSI], "({} // {})"),
    **dict.fromkeys([arith.RemSI, arith.RemUI], "({} % {})"),
}
_KINDS = {kind.name.removeprefix("arith."): kind for kind in _SPELLINGS}


def formula_of(value: Value[Any], kernel: Func) -> Formula | None:
    """`value` as integer arithmetic on the kernel's arguments, or None if it is anything else."""
    op = value.owner
    if op is kernel.body:
        return "arg", value.index
    if isinstance(op, arith.IndexCast | arith.ExtSI):
        return formula_of(op.source, kernel)
    if isinstance(op, arith.IntBinary) and type(op) in _SPELLINGS:
        operands = [formula_of(each, kernel) for each in op.operands]
        return None if None in operands else (op.name.removeprefix("arith."), *operands)
    return arith.constant_int(value)


def _fold(formula: Any, arguments: Sequence[Any], apply: Callable[..., Any]) -> Any:
    match formula:
        case int():
            return formula
        case ("arg", int(number)) if 0 <= number < len(arguments):
            return arguments[number]
        case (str(name), lhs, rhs) if name in _KINDS:
            return apply(_KINDS[name], *(_fold(each, arguments, apply) for each in (lhs, rhs)))
    raise Malformed(f"has the bad formula {formula}")


def evaluate(formula: Formula, arguments: Sequence[Any]) -> int:
    """Its value, with 0 for a quotient by 0: the kernel's own checks then say what is wrong."""

    def apply(kind: type[arith.IntBinary], lhs: Any, rhs: Any) -> int:
        if not (isinstance(lhs, int) and isinstance(rhs, int)):
            raise Malformed("has a formula of arguments that are not integers")
        return 0 if issubclass(kind, arith.Division) and not rhs else int(kind.function(lhs, rhs))

    return apply(arith.AddI, _fold(formula, arguments, apply), 0)


def spell(formula: Formula, names: Sequence[str]) -> str:
    return str(_fold(formula, names, lambda kind, *operands: _SPELLINGS[kind].format(*operands)))
