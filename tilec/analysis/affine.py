"""Integer values as sums of bounded unknowns, so that offsets can be compared.

Arithmetic on 64-bit integers is taken not to wrap, because an offset that wraps is out of bounds.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tilec.analysis.ranges import Range, combine
from tilec.dialects import arith
from tilec.dialects.scf import For
from tilec.ir import Op, Value

#: The bound of an unknown about which nothing is known.
HUGE = 1 << 63
#: A longer sum becomes one unknown, which keeps the analysis linear.
_MAX_TERMS = 8


@dataclass(frozen=True, eq=False, slots=True)
class Unknown:
    low: int
    high: int
    #: The innermost loop in which the unknown may change from one iteration to the next.
    loop: For | None
    #: Whether it grows by at least 1 with each iteration of that loop.
    counts: bool = False


class Affine(NamedTuple):
    """`constant`, plus each unknown times its factor."""

    constant: int
    terms: dict[Unknown, int]

    def plus(self, other: Affine, factor: int = 1) -> Affine:
        """`self + factor * other`"""
        terms = self.terms
        if other.terms and factor:
            terms = dict(terms)
            for unknown, own in other.terms.items():
                terms[unknown] = total = terms.get(unknown, 0) + own * factor
                if not total:
                    del terms[unknown]
        return Affine(self.constant + factor * other.constant, terms)

    @property
    def bounds(self) -> Range:
        low = high = self.constant
        for unknown, factor in self.terms.items():
            low += factor * (unknown.low if factor > 0 else unknown.high)
            high += factor * (unknown.high if factor > 0 else unknown.low)
        return Range(low, high)


ZERO = Affine(0, {})


class Arithmetic:
    """The affine form of each integer value of one function, worked out when it is asked for."""

    def __init__(self) -> None:
        self._forms: dict[Value[Any], Affine] = {}
        self._unknowns: dict[Hashable, Affine] = {}

    def of(self, number: int | Value[Any]) -> Affine:
        if isinstance(number, int):
            return Affine(int(number), {})
        forms, pending = self._forms, [number]
        while pending:
            value = pending[-1]
            if value in forms:
                pending.pop()
            elif missing := [each for each in _inputs(value) if each not in forms]:
                pending += missing
            else:
                forms[value] = self._derive(value, [forms[each] for each in _inputs(value)])
        return forms[number]

    def sum(self, constant: int, terms: Iterable[tuple[int | Value[Any], int]]) -> Affine:
        """`constant`, plus each number times its factor."""
        total = Affine(constant, {})
        for number, factor in terms:
            total = total.plus(self.of(number), factor)
        return total

    def trips(self, loop: For) -> tuple[int, int]:
        """The least and the most times that the body runs."""
        low, high = self.of(loop.upper).plus(self.of(loop.lower), -1).bounds
        shortest, longest = (max(1, step) for step in self.of(loop.step).bounds)
        return max(0, -(-low // longest)), max(0, -(-high // shortest))

    def _derive(self, value: Value[Any], inputs: list[Affine]) -> Affine:
        owner = value.owner
        if isinstance(owner, arith.Constant):
            return Affine(int(owner.attrs["value"]), {})
        if not inputs:
            holder = owner if isinstance(owner, Op) else owner.parent
            outside = holder.parent_op if holder is owner and holder else holder
            return _unknown(*_limits(value), outside.enclosing(For) if outside else None)
        if not isinstance(owner, Op):
            return _induction(owner.parent, *inputs)
        least, most = _limits(value)
        form = _linear(owner, inputs)
        low, high = form.bounds if form else _bounds(owner, inputs)
        if most < HUGE and not least <= low <= high <= most:
            low, high = least, most
        elif form and len(form.terms) <= _MAX_TERMS:
            return form
        key = (owner.name, value.type, *((c, frozenset(t.items())) for c, t in inputs))
        if key not in self._unknowns:
            loop = _innermost(unknown.loop for each in inputs for unknown in each.terms)
            self._unknowns[key] = _unknown(max(low, least), min(high, most), loop)
        return self._unknowns[key]


_WIDENING = (arith.IndexCast, arith.ExtSI)


def _inputs(value: Value[Any]) -> tuple[Value[Any], ...]:
    """The values that its form follows from."""
    owner = value.owner
    if not isinstance(owner, Op):
        loop = owner.parent
        return loop.operands[:3] if isinstance(loop, For) and value is loop.induction else ()
    is_understood = isinstance(owner, (arith.IntBinary, arith.Select, *_WIDENING))
    # Bounds are signed numbers, so they cannot describe an i1 or an unsigned type.
    if is_understood and value.type.width > 1 and not value.type.is_unsigned:
        source = owner.operands[-1].type
        return owner.operands if source.width > 1 and not source.is_unsigned else ()
    return ()


def _limits(value: Value[Any]) -> tuple[int, int]:
    width = value.type.width
    if width == 64:
        return -HUGE, HUGE
    if width == 1 or value.type.is_unsigned:
        return -(1 << width - 1), (1 << width) - 1
    return -(1 << width - 1), (1 << width - 1) - 1


def _unknown(low: int, high: int, loop: For | None) -> Affine:
    return Affine(low, {}) if low == high else Affine(0, {Unknown(low, high, loop): 1})


def _innermost(loops: Iterable[For | None]) -> For | None:
    found = None
    for loop in loops:
        if loop is not None and (found is None or found.contains(loop)):
            found = loop
    return found


def _induction(loop: Any, lower: Affine, upper: Affine, step: Affine) -> Affine:
    """`lower + unit * count`, where every step is a multiple of `unit`."""
    unit = math.gcd(step.constant, *step.terms.values()) or 1
    reach = upper.plus(lower, -1).bounds[1]
    return lower.plus(Affine(0, {Unknown(0, max(0, (reach - 1) // unit), loop, True): unit}))


def _linear(op: Op, inputs: list[Affine]) -> Affine | None:
    """The result, if it is a sum of multiples of the operands."""
    lhs, rhs = inputs[0], inputs[-1]
    match op:
        case arith.IndexCast() | arith.ExtSI():
            return lhs
        case arith.AddI():
            return lhs.plus(rhs)
        case arith.SubI():
            return lhs.plus(rhs, -1)
        case arith.MulI() if not (lhs.terms and rhs.terms):
            varying, fixed = (lhs, rhs) if lhs.terms else (rhs, lhs)
            if all(abs(n * fixed.constant) < HUGE for n in (varying[0], *varying[1].values())):
                return ZERO.plus(varying, fixed.constant)
        case arith.ShLI() if not rhs.terms and 0 <= rhs.constant < 32:
            return ZERO.plus(lhs, 1 << rhs.constant)
        case arith.DivSI() | arith.DivUI() if not rhs.terms and (divisor := rhs.constant) > 0:
            if lhs.bounds[0] >= 0 and not any(factor % divisor for factor in lhs.terms.values()):
                terms = {unknown: factor // divisor for unknown, factor in lhs.terms.items()}
                return Affine(lhs.constant // divisor, terms)
        case arith.MaxSI() | arith.MinSI():
            low, high = lhs.plus(rhs, -1).bounds
            if low >= 0 or high <= 0:
                return lhs if (low >= 0) == isinstance(op, arith.MaxSI) else rhs
    return None


def _bounds(op: Op, inputs: list[Affine]) -> Range:
    """The bounds of a result that is not linear."""
    return combine(op, *(each.bounds for each in inputs[-2:])) or Range(-HUGE, HUGE)
