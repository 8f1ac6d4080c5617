"""Arithmetic on extents, done while importing.

With dynamic shapes JAX computes every extent in i32 at run time: half of `2 * k` is a dozen ops
that correct for signs. Here each such number is a polynomial in the arguments' extents. So the
corrections fold away, and two extents that are equal become one value of type index.
"""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

from tilec.dialects import arith
from tilec.dialects.array.builder import Array, ArrayBuilder, Extent
from tilec.dialects.shape import Dim
from tilec.ir import UNKNOWN, Block, Location, Op, Value
from tilec.ir.types import IntegerLike, i1, i32, i64, index

#: The coefficient of each product of unknowns, which is the sorted tuple of their numbers.
Polynomial = dict[tuple[int, ...], int]

#: Past these, a number is taken for data that may overflow, and is computed as it is written.
_MAX_TERMS, _MAX_DEGREE, _MAX_FACTOR = 16, 8, 1 << 20
_CASTS = arith.IndexCast, arith.ExtSI, arith.TruncI


def _sum(a: Polynomial, b: Polynomial, sign: int = 1) -> Polynomial:
    total = {term: a.get(term, 0) + sign * b.get(term, 0) for term in {*a, *b}}
    return {term: factor for term, factor in total.items() if factor}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    total: Counter[tuple[int, ...]] = Counter()
    for first, x in a.items():
        total.update({tuple(sorted(first + second)): x * y for second, y in b.items()})
    return _sum(total, {})


class ExtentBuilder(ArrayBuilder):
    """Folds scalar integers as it builds them. No extent is taken to overflow i32."""

    def __init__(self, block: Block, anchor: Op | None = None, loc: Location = UNKNOWN) -> None:
        super().__init__(block, anchor, loc)
        self._polynomials: dict[Value, Polynomial] = {}
        #: Each unknown, which is never negative, and the least that it may be.
        self._unknowns: list[Value] = []
        self._least: list[int] = []
        #: The extents of arguments that have turned out to be multiples.
        self._spellings: dict[frozenset[object], Value] = {}

    def make(self, kind: type[Op], *operands: Any, **fields: Any) -> Value[Any]:
        value = super().make(kind, *operands, **fields)
        op = value.owner
        if not isinstance(value.type, IntegerLike) or not isinstance(op, Op):
            return value
        if isinstance(op, Dim):
            return self._spelled(self._unknown(value), value.type)
        if not isinstance(op, arith.Elementwise):
            return value
        folded: Polynomial | Value | float | None = op.fold()
        folded = self._decide(op) if folded is None else folded
        if isinstance(folded, dict):
            return self._spelled(folded, value.type)
        if folded is None or isinstance(folded, Value):
            return folded or value
        return self.constant(folded, value.type).value

    @contextmanager
    def inside(self, region: Block) -> Iterator[None]:
        """Builds at the end of a region. What is made there is not shared with what follows it."""
        outer = self.block, self.anchor, self._made
        self.block, self.anchor, self._made = region, region.last, dict(self._made)
        yield
        self.block, self.anchor, self._made = outer

    def extent(self, number: Array | Extent) -> Extent:
        """The one spelling of a scalar integer as an extent."""
        if isinstance(number, int):
            return number
        if number.number is not None:
            return int(number.number)
        if (found := self._polynomials.get(number.value)) is not None:
            return Array(self, self._spelled(found, index))
        return Array(self, number.to(index).value)

    def is_known(self, number: Array) -> bool:
        """Whether it follows from the arguments' shapes alone."""
        return isinstance(number.value.type, IntegerLike)

    def assume(self, condition: Value) -> None:
        """Learns from a check that has passed: a least value, an equality or a divisor."""
        op = condition.owner
        if not isinstance(op, arith.CmpI) or (unknown := self._alone(op.lhs)) is None:
            return
        other, made = self._polynomial(op.rhs), self._unknowns[unknown].owner
        if other is None:
            return
        if op.predicate == "sge" and not any(other):
            self._least[unknown] = max(self._least[unknown], other.get((), 0))
        elif op.predicate == "eq" and isinstance(made, arith.RemSI) and not other:
            whole, divisor = self._alone(made.lhs), self._polynomial(made.rhs)
            quotient = self._polynomial(self.make(arith.DivSI, made.lhs, made.rhs))
            if whole is not None and divisor and quotient:
                multiple = _product(divisor, quotient)
                self._spellings[frozenset(multiple.items())] = made.lhs
                self._substitute(whole, multiple)
            self._substitute(unknown, {})
        elif op.predicate == "eq" and any(other) and all(unknown not in term for term in other):
            self._substitute(unknown, other)

    def _substitute(self, unknown: int, meaning: Polynomial) -> None:
        for value, polynomial in self._polynomials.items():
            total: Polynomial = {}
            for term, factor in polynomial.items():
                parts: list[Polynomial] = [{(): factor}]
                parts += (meaning if n == unknown else {(n,): 1} for n in term)
                total = _sum(total, reduce(_product, parts))
            self._polynomials[value] = total

    def _alone(self, value: Value) -> int | None:
        """The number of the unknown that a value is, if it is one."""
        match list(self._polynomials.get(value, {}).items()):
            case [((unknown,), 1)]:
                return unknown
        return None

    def _is_sign_correction(self, op: arith.AndI) -> bool:
        """Whether `op` is the test `sign(n) != 1 and n % d != 0` of JAX's floor division.

        That test is always false for an extent n, since one that is not positive is 0.
        """
        tests = []
        for test in (each.owner for each in op.operands):
            if not isinstance(test, arith.CmpI) or test.predicate != "ne":
                return False
            unknown = self._alone(test.lhs)
            made = None if unknown is None else self._unknowns[unknown].owner
            tests.append((made, arith.constant_int(test.rhs)))
        match tests:
            case [(arith.MinSI() as sign, 1), (arith.RemSI() as rest, 0)]:
                return sign.lhs is rest.lhs and arith.constant_int(sign.rhs) == 1
        return False

    def _polynomial(self, value: Value) -> Polynomial | None:
        if (number := arith.constant_int(value)) is not None:
            return _sum({(): number}, {})
        return self._polynomials.get(value)

    def _unknown(self, value: Value) -> Polynomial:
        if value not in self._polynomials:
            self._polynomials[value] = {(len(self._unknowns),): 1}
            self._unknowns.append(value)
            self._least.append(0)
        return self._polynomials[value]

    def _is_at_least(self, polynomial: Polynomial, bound: int) -> bool:
        if any(factor < 0 for term, factor in polynomial.items() if term):
            return False
        terms = polynomial.items()
        return sum(f * math.prod(self._least[n] for n in term) for term, f in terms) >= bound

    def _spelled(self, polynomial: Polynomial, type: IntegerLike) -> Value[Any]:
        """The ops that compute a polynomial.

        Equal polynomials give the same ops, which the builder then makes only once.
        """
        if not any(polynomial):
            return self.constant(polynomial.get((), 0), type).value
        plain, total = super().make, self._spellings.get(frozenset(polynomial.items()))
        terms = [] if total else polynomial.items()
        # The terms that are added come first, and the constant last among its kind.
        for term, factor in sorted(terms, key=lambda t: (t[1] < 0, not t[0], t[0])):
            size = abs(factor) if total else factor
            factors = [self._unknowns[n] for n in term]
            factors += [self.constant(size).value] if size != 1 or not term else []
            part = reduce(lambda a, b: plain(arith.MulI, a, b), factors)
            total = plain(arith.AddI if factor > 0 else arith.SubI, total, part) if total else part
        assert total is not None
        value = total if type is index else plain(arith.IndexCast, total, result=type)
        self._polynomials[total] = self._polynomials[value] = polynomial
        return value

    def _decide(self, op: arith.Elementwise) -> Polynomial | Value | float | None:
        """What a scalar op gives, if that follows from what is known of its operands."""
        numbers = [arith.constant_int(each) for each in op.operands]
        if isinstance(op, arith.AndI | arith.OrI) and op.result.type is i1:
            absorbing = isinstance(op, arith.OrI)
            if absorbing in numbers or (
                isinstance(op, arith.AndI) and self._is_sign_correction(op)
            ):
                return absorbing
            return None if numbers == [None, None] else op.operands[numbers.index(None)]
        known = [self._polynomial(each) for each in op.operands if each.type in (i32, i64, index)]
        found = [each for each in known if each is not None]
        if len(found) < len(op.operands):
            return None
        if isinstance(op, arith.CmpI):
            outcome = self._compare(op.predicate, *found)
            if outcome is not None or op.predicate.startswith("u"):
                return outcome
            sides = (self._spelled(each, index) for each in found)
            return super().make(arith.CmpI, *sides, predicate=op.predicate)
        if op.results[0].type not in (i32, i64, index):
            return None
        result = found[0] if isinstance(op, _CASTS) else self._calculate(op, found)
        is_small = result is not None and all(
            not term or (len(term) <= _MAX_DEGREE and abs(factor) <= _MAX_FACTOR)
            for term, factor in result.items()
        )
        return result if is_small and len(result or ()) <= _MAX_TERMS else None

    def _compare(self, predicate: str, a: Polynomial, b: Polynomial) -> bool | None:
        if predicate.startswith("u"):
            return None
        more, less = _sum(a, b, -1), _sum(b, a, -1)
        lowest = 1 if self._is_at_least(more, 1) else 0 if self._is_at_least(more, 0) else -1
        highest = -1 if self._is_at_least(less, 1) else 0 if self._is_at_least(less, 0) else 1
        holds = getattr(operator, predicate[-2:])
        outcomes = {holds(sign, 0) for sign in range(lowest, highest + 1)}
        return outcomes.pop() if len(outcomes) == 1 else None

    def _calculate(self, op: Op, operands: list[Polynomial]) -> Polynomial | None:
        match op, operands:
            case arith.AddI() | arith.SubI(), [a, b]:
                return _sum(a, b, 1 if isinstance(op, arith.AddI) else -1)
            case arith.MulI(), [a, b]:
                return _product(a, b)
            case arith.MaxSI() | arith.MinSI(), [a, b]:
                for low, high in ((a, b), (b, a)):
                    if self._is_at_least(_sum(high, low, -1), 0):
                        return high if isinstance(op, arith.MaxSI) else low
            case arith.DivSI() | arith.RemSI(), [a, b] if self._is_at_least(b, 1):
                if not any(b) and not any(factor % b[()] for factor in a.values()):
                    exact = {term: factor // b[()] for term, factor in a.items()}
                    return exact if isinstance(op, arith.DivSI) else {}
            case _:
                return None
        is_division = isinstance(op, arith.DivSI | arith.RemSI)
        if not all(self._is_at_least(each, 0) for each in operands) or (
            is_division and not self._is_at_least(operands[1], 1)
        ):
            return None
        return self._unknown(super().make(type(op), *(self._spelled(p, index) for p in operands)))
