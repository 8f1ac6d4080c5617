"""Builds index arithmetic and control flow, leaving out whatever is known at compile time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

from tilec.analysis.ranges import Ranges
from tilec.dialects import arith, scf
from tilec.dialects.func import Func
from tilec.dialects.tile import Index, known
from tilec.ir import Block, Builder, Op, Value
from tilec.ir.types import ScalarType, index

#: A loop with at most this many trips is written out.
_UNROLLED_TRIPS = 8


def _folded(number: Index) -> Index:
    constant = known(number)
    return number if constant is None else constant


class Indices:
    """Inserts with `builder`, which `before`, `when` and `each` move. An `Index` is an int if it is
    known, and else a value. Constants go to the top of `body`; `cse` merges the rest.

    `body` is code for `function` that is not yet in it. By default it is the function's own.
    """

    def __init__(self, function: Func, body: Block | None = None) -> None:
        self.function = function
        self.body = body or function.body
        self.ranges = Ranges(function)
        self.builder = Builder.at_start(self.body)
        self._constants: dict[tuple[str, ScalarType], Value[Any]] = {}

    def before(self, op: Op) -> None:
        self.builder = Builder.before(op)

    def at(self, builder: Builder) -> Self:
        """The same constants and ranges, with a place of its own to insert at."""
        twin = copy(self)
        twin.builder = builder
        return twin

    def constant(self, number: float, type: ScalarType = index) -> Value[Any]:
        key = repr(number), type
        if key not in self._constants:
            last = next(reversed(self._constants.values())).owner if self._constants else None
            top = Builder.after(last) if isinstance(last, Op) else Builder.at_start(self.body)
            self._constants[key] = arith.constant(top, number, type)
        return self._constants[key]

    def value(self, number: Index) -> Value[Any]:
        return self.constant(number) if isinstance(number, int) else number

    def _emit(self, kind: type[arith.IntBinary], lhs: Index, rhs: Index) -> Index:
        if isinstance(lhs, int) and isinstance(rhs, int):
            return int(kind.function(lhs, rhs))
        return self.builder.value(kind(self.value(lhs), self.value(rhs)))

    def add(self, lhs: Index, rhs: Index) -> Index:
        lhs, rhs = _folded(lhs), _folded(rhs)
        return rhs if lhs == 0 else lhs if rhs == 0 else self._emit(arith.AddI, lhs, rhs)

    def sub(self, lhs: Index, rhs: Index) -> Index:
        lhs, rhs = _folded(lhs), _folded(rhs)
        return lhs if rhs == 0 else 0 if lhs == rhs else self._emit(arith.SubI, lhs, rhs)

    def mul(self, lhs: Index, rhs: Index) -> Index:
        lhs, rhs = _folded(lhs), _folded(rhs)
        if 0 in (lhs, rhs):
            return 0
        return rhs if lhs == 1 else lhs if rhs == 1 else self._emit(arith.MulI, lhs, rhs)

    def div(self, lhs: Index, rhs: Index) -> Index:
        """The quotient, rounded down. `lhs` must not be negative."""
        lhs, rhs = _folded(lhs), _folded(rhs)
        return lhs if rhs == 1 else self._emit(arith.DivSI, lhs, rhs)

    def ceil_div(self, lhs: Index, rhs: int) -> Index:
        """The quotient, rounded up. `lhs` must not be negative."""
        return self.div(self.add(lhs, rhs - 1), rhs)

    def rem(self, lhs: Index, rhs: Index) -> Index:
        """The remainder. `lhs` must not be negative."""
        lhs, rhs = _folded(lhs), _folded(rhs)
        return 0 if rhs == 1 else self._emit(arith.RemSI, lhs, rhs)

    def is_at_most(self, lhs: Index, rhs: Index) -> bool:
        """Whether `lhs <= rhs` always holds."""
        return lhs == rhs or self.ranges.of(lhs).high <= self.ranges.of(rhs).low

    def min(self, lhs: Index, rhs: Index) -> Index:
        lhs, rhs = _folded(lhs), _folded(rhs)
        if self.is_at_most(lhs, rhs):
            return lhs
        return rhs if self.is_at_most(rhs, lhs) else self._emit(arith.MinSI, lhs, rhs)

    def max(self, lhs: Index, rhs: Index) -> Index:
        lhs, rhs = _folded(lhs), _folded(rhs)
        if self.is_at_most(rhs, lhs):
            return lhs
        return rhs if self.is_at_most(lhs, rhs) else self._emit(arith.MaxSI, lhs, rhs)

    def less(self, lhs: Index, rhs: Index) -> bool | Value[Any]:
        if self.ranges.is_less(lhs, rhs):
            return True
        if self.is_at_most(rhs, lhs):
            return False
        return self.builder.value(arith.CmpI(self.value(lhs), self.value(rhs), predicate="slt"))

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        outer = self.builder
        self.builder = Builder.at_end(block, outer.loc)
        yield
        self.builder = outer

    def when(self, *conditions: bool | Value[Any]) -> Iterator[None]:
        """Builds a branch: the ops made inside `for _ in indices.when(a, b):` run only if all hold.

        A condition that is known at compile time needs no branch, and if it is false nothing is
        built.
        """
        if False in conditions:
            return
        unknown = [condition for condition in conditions if isinstance(condition, Value)]
        if not unknown:
            yield
            return
        every, *others = unknown
        for other in others:
            every = self.builder.value(arith.AndI(every, other))
        with self.inside(self.builder.insert(scf.If.build(every)).then):
            yield

    def each(
        self, start: Index, stop: Index, hint: str = "i", *, unroll: bool = True
    ) -> Iterator[Index]:
        """Builds a loop: the ops made inside `for i in indices.each(0, n):` run once for each `i`.

        With `unroll`, a loop of a few known trips is written out instead.
        """
        most = _UNROLLED_TRIPS if unroll else 1
        start, stop = _folded(start), _folded(stop)
        if isinstance(start, int) and isinstance(stop, int) and stop - start <= most:
            yield from range(start, stop)
            return
        bounds = map(self.value, (start, stop, 1))
        loop = self.builder.insert(
            scf.For.build(next(bounds), next(bounds), next(bounds), (), hint)
        )
        with self.inside(loop.body):
            yield loop.induction
