"""Integer expressions, in which array ops state their indices and extents.

An expression is kept as a sum of products, so two that are equal as polynomials compare equal:

    rows, cols = size(x, 0), size(x, 1)
    rows * (cols + 1) - rows == cols * rows      # True
    (rows * cols) // cols == rows                # True
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, TypeVar

from tilec.dialects import arith
from tilec.ir import Value
from tilec.ir.types import ShapedType

T = TypeVar("T")

#: A product of unknowns, each with its power.
_Product = frozenset[tuple[Hashable, int]]
_ONE: _Product = frozenset()


@dataclass(frozen=True)
class Loop:
    """The counter of one of an op's loops."""

    number: int

    def __str__(self) -> str:
        return f"i{self.number}"


@dataclass(frozen=True)
class Size:
    """The extent of a tensor or a buffer along one axis."""

    value: Value[Any]
    axis: int

    def __str__(self) -> str:
        return f"{self.value}[{self.axis}]"


@dataclass(frozen=True)
class Given:
    """An integer operand. Of a tensor it is the element that the op's indexing names."""

    value: Value[Any]

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True)
class Applied:
    """A quotient, a remainder, a minimum or a maximum that does not simplify."""

    kind: type[arith.IntBinary]
    lhs: Expr
    rhs: Expr

    def __str__(self) -> str:
        if sign := {"arith.floordivsi": "//", "arith.remsi": "%"}.get(self.kind.name):
            lhs, rhs = (f"({each})" if " " in str(each) else each for each in (self.lhs, self.rhs))
            return f"({lhs} {sign} {rhs})"
        return f"{self.kind.function.__name__}({self.lhs}, {self.rhs})"


class Expr:
    """A polynomial with integer coefficients. Its unknowns may be any hashable things."""

    __slots__ = ("_terms", "loop", "unknown")

    def __init__(self, terms: Iterable[tuple[_Product, int]] = ()) -> None:
        merged: dict[_Product, int] = {}
        for product, factor in terms:
            merged[product] = merged.get(product, 0) + factor
        self._terms = {product: factor for product, factor in merged.items() if factor}
        #: The unknown that is the whole of this expression, if one is.
        self.unknown: Any = None
        if list(self._terms.values()) == [1] and len(only := _factors(*self._terms)) == 1:
            self.unknown = only[0]
        #: The number of the loop whose counter it is, if it is one.
        self.loop: int | None = self.unknown.number if isinstance(self.unknown, Loop) else None

    @classmethod
    def of(cls, given: Hashable) -> Expr:
        """An expression as it is, a number, or else an unknown."""
        if isinstance(given, Expr):
            return given
        return cls([(_ONE, int(given)) if isinstance(given, int) else (frozenset([(given, 1)]), 1)])

    @property
    def constant(self) -> int | None:
        """Its value, if it has no unknowns."""
        return self._terms.get(_ONE, 0) if self._terms.keys() <= {_ONE} else None

    @property
    def is_never_zero(self) -> bool:
        """Whether divisibility shows that no whole numbers make it 0, as for `6 * n - 25`."""
        step = math.gcd(*(factor for product, factor in self._terms.items() if product))
        return step > 0 and self._terms.get(_ONE, 0) % step != 0

    @property
    def is_growing(self) -> bool:
        """Whether it has no negative term. Of a step, whose factors are positive, it gives the sign."""
        return all(factor > 0 for factor in self._terms.values())

    @property
    def is_nonnegative(self) -> bool:
        """Whether it is sure to be, given that extents and counters are and operands may not be."""
        return self.is_growing and all(
            each.lhs.is_nonnegative and each.rhs.is_nonnegative
            if isinstance(each, Applied)
            else not isinstance(each, Given)
            for product in self._terms
            for each in _factors(product)
        )

    @property
    def depth(self) -> int:
        """How deep quotients and the like are nested in it, on their left."""
        nested = (
            each for product in self._terms for each, _ in product if isinstance(each, Applied)
        )
        return max((each.lhs.depth + 1 for each in nested), default=0)

    def is_multiple_of(self, other: Expr) -> bool:
        return other != 0 and self._divided(other)[1] == 0

    def unknowns(self) -> Iterator[Any]:
        """Every unknown in it, those inside quotients and the like included."""
        for product in self._terms:
            for each in _factors(product):
                is_nested = isinstance(each, Applied)
                yield from (*each.lhs.unknowns(), *each.rhs.unknowns()) if is_nested else [each]

    def __eq__(self, other: object) -> bool:
        return self._terms == other._terms if isinstance(other, Expr) else self.constant == other

    def __hash__(self) -> int:
        return hash(frozenset(self._terms.items()) if self.constant is None else self.constant)

    def __add__(self, other: Expr | int) -> Expr:
        return Expr([*self._terms.items(), *Expr.of(other)._terms.items()])

    def __sub__(self, other: Expr | int) -> Expr:
        return self + Expr.of(other) * -1

    def __mul__(self, other: Expr | int) -> Expr:
        return Expr(
            (frozenset((Counter(dict(first)) + Counter(dict(second))).items()), a * b)
            for first, a in self._terms.items()
            for second, b in Expr.of(other)._terms.items()
        )

    def _divided(self, divisor: Expr) -> tuple[Expr, Expr]:
        """The quotient of the terms that `divisor` divides, and the other terms."""
        if len(divisor._terms) != 1:
            return (Expr.of(1), Expr()) if self == divisor and divisor != 0 else (Expr(), self)
        ((below, scale),) = divisor._terms.items()
        whole, rest = [], []
        for product, factor in self._terms.items():
            left = Counter(dict(product))
            left.subtract(dict(below))
            if factor % scale == 0 and min(left.values(), default=0) >= 0:
                whole.append((frozenset((+left).items()), factor // scale))
            else:
                rest.append((product, factor))
        return Expr(whole), Expr(rest)

    def __floordiv__(self, other: Expr | int) -> Expr:
        whole, rest = self._divided(Expr.of(other))
        if not rest.is_nonnegative:  # Its quotient could then not be computed by truncation.
            return self._apply(arith.FloorDivSI, other)
        return whole if rest == 0 else whole + rest._apply(arith.FloorDivSI, other)

    def __mod__(self, other: Expr | int) -> Expr:
        """The remainder of an expression that is never negative."""
        _, rest = self._divided(Expr.of(other))
        return rest if rest == 0 else self._apply(arith.RemSI, other)

    def min(self, other: Expr | int) -> Expr:
        gap = (self - other).constant
        return self._apply(arith.MinSI, other) if gap is None else self - max(gap, 0)

    def max(self, other: Expr | int) -> Expr:
        gap = (self - other).constant
        return self._apply(arith.MaxSI, other) if gap is None else self - min(gap, 0)

    def _apply(self, kind: type[arith.IntBinary], other: Expr | int) -> Expr:
        lhs, rhs = self.constant, Expr.of(other).constant
        is_known = lhs is not None and rhs
        return Expr.of(kind.function(lhs, rhs) if is_known else Applied(kind, self, Expr.of(other)))

    def evaluate(
        self,
        unknown: Callable[[Any], T | int],
        apply: Callable[[type[arith.IntBinary], Any, Any], T | int],
    ) -> T | int:
        """Computes it from what `unknown` gives for each unknown, with `apply` for each step."""

        def factor_of(each: Any) -> T | int:
            if not isinstance(each, Applied):
                return unknown(each)
            return apply(
                each.kind, *(side.evaluate(unknown, apply) for side in (each.lhs, each.rhs))
            )

        terms = []
        for product, scale in sorted(self._terms.items(), key=lambda term: not term[0]):
            factors = [*map(factor_of, _factors(product)), *[scale] * (scale != 1 or not product)]
            terms.append(reduce(lambda a, b: apply(arith.MulI, a, b), factors))
        return reduce(lambda a, b: apply(arith.AddI, a, b), terms or [0])

    def substitute(self, unknown: Callable[[Any], Expr | int]) -> Expr:
        """The expression with each unknown replaced, and simplified again."""
        return Expr.of(self.evaluate(unknown, combine))

    def __str__(self) -> str:
        terms = [
            " * ".join(map(str, [*[scale] * (scale != 1 or not product), *_factors(product)]))
            for product, scale in sorted(self._terms.items(), key=lambda term: not term[0])
        ]
        return " + ".join(terms).replace("+ -1 * ", "- ").replace("+ -", "- ") or "0"


def _factors(product: _Product) -> list[Any]:
    factors = [each for each, power in product for _ in range(power)]
    return sorted(factors, key=str) if len(factors) > 1 else factors


#: The integer ops that an expression can hold.
OPERATIONS: dict[type[arith.IntBinary], Callable[[Expr, Expr], Expr]] = {
    arith.AddI: Expr.__add__,
    arith.SubI: Expr.__sub__,
    arith.MulI: Expr.__mul__,
    arith.FloorDivSI: Expr.__floordiv__,
    arith.RemSI: Expr.__mod__,
    arith.MinSI: Expr.min,
    arith.MaxSI: Expr.max,
}


def combine(kind: type[arith.IntBinary], lhs: Expr | int, rhs: Expr | int) -> Expr:
    return OPERATIONS[kind](Expr.of(lhs), Expr.of(rhs))


@cache
def loops(count: int) -> tuple[Expr, ...]:
    """The counters of so many loops."""
    return tuple(Expr.of(Loop(number)) for number in range(count))


def size(value: Value[ShapedType], axis: int) -> Expr:
    """The extent of a tensor along an axis: a number if its type gives one."""
    known = value.type.shape[axis]
    return Expr.of(Size(value, axis) if known is None else known)


def product(factors: Iterable[Expr]) -> Expr:
    return reduce(Expr.__mul__, factors, Expr.of(1))


def given(value: Value[Any] | int) -> Expr:
    """An integer operand, or a number that stands in its place."""
    known = value if isinstance(value, int) else arith.constant_int(value)
    return Expr.of(Given(value) if isinstance(value, Value) and known is None else known)
