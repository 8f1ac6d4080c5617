"""What a reduction keeps while it walks along a row, and how it takes in more elements.

A combiner is written once, against `Lanes`. Each target supplies its own `Lanes`, and so gets the
combiner's code for its blocks or tiles.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from tilec.dialects import arith
from tilec.dialects.math import Exp
from tilec.ir.types import FloatType, IntegerLike, ScalarType, f32, i1

#: A target's value for some lanes, or for one number of each row. It has `+`, `-`, `*`, `/`,
#: its `element` type, and `named`, which gives it a name in the printed code.
Number = Any
#: A `Number` for each field.
State = Sequence[Number]


class StateField(NamedTuple):
    """One number of a row's running state."""

    name: str
    type: ScalarType
    #: Its value over no elements.
    identity: float


class Lanes(Protocol):
    """The part of a row that a target has at hand."""

    def apply(self, kind: type[arith.Elementwise], *operands: Number, **attrs: Any) -> Number:
        """An elementwise op. An operand after the first may be a Python number."""

    def where(self, tested: Number, equals: float, then: Number, otherwise: Number) -> Number:
        """`then` where `tested` equals a number, and `otherwise` elsewhere."""

    def fold(self, fold: Fold, values: Number) -> Number:
        """One number for each row, of those lanes that lie inside the row."""

    def count(self, like: Number) -> Number:
        """How many lanes lie inside the row, in the type of `like`."""


class Combiner:
    """The state starts as each field's identity. Parts of a row may be taken in any order."""

    def fields(self, element: ScalarType) -> Sequence[StateField]:
        raise NotImplementedError

    def combine(self, lanes: Lanes, state: State, values: Number) -> State:
        """Takes some more of a row's elements into its state."""
        raise NotImplementedError

    def merge(self, lanes: Lanes, states: State) -> State:
        """Makes one state of those of a row's parts, which lie one in each lane."""
        raise NotImplementedError

    def finish(self, lanes: Lanes, state: State) -> State:
        """The results, once the whole row is in the state. Here `lanes` stands for the whole row."""
        return state


def _extreme(element: ScalarType, *, highest: bool) -> float:
    if not isinstance(element, IntegerLike):
        return math.inf if highest else -math.inf
    lowest = 0 if element.is_unsigned or element is i1 else -(1 << (element.width - 1))
    return lowest + (1 << element.width) - 1 if highest else lowest


@dataclass(frozen=True)
class Fold(Combiner):
    """Combines elements with one associative and commutative op.

    `Fold("prod", 1, arith.MulF, arith.MulI)` is a product.
    """

    name: str
    #: The result over no elements, or a function that gives it for an element type.
    identity: float | Callable[[ScalarType], float]
    floats: type[arith.FloatBinary] | None
    integers: type[arith.IntBinary]
    #: The op for unsigned integers and i1, if it is another.
    unsigned: type[arith.IntBinary] | None = None

    def identity_for(self, element: ScalarType) -> float:
        return self.identity(element) if callable(self.identity) else self.identity

    def op_for(self, element: ScalarType) -> type[arith.Elementwise]:
        if not isinstance(element, IntegerLike):
            assert self.floats is not None
            return self.floats
        return (self.unsigned if element.is_unsigned or element is i1 else None) or self.integers

    def fields(self, element: ScalarType) -> Sequence[StateField]:
        """The one running value. Floats of fewer than 32 bits are kept in f32, and rounded at the
        end."""
        type = f32 if isinstance(element, FloatType) and element.width < 32 else element
        return [StateField("so_far", type, self.identity_for(element))]

    def combine(self, lanes: Lanes, state: State, values: Number) -> State:
        return [lanes.apply(self.op_for(state[0].element), state[0], lanes.fold(self, values))]

    def merge(self, lanes: Lanes, states: State) -> State:
        return [lanes.fold(self, states[0])]


SUM = Fold("sum", 0, arith.AddF, arith.AddI)
MAX = Fold("max", lambda t: _extreme(t, highest=False), arith.MaximumF, arith.MaxSI, arith.MaxUI)
MIN = Fold("min", lambda t: _extreme(t, highest=True), arith.MinimumF, arith.MinSI, arith.MinUI)
PROD = Fold("prod", 1, arith.MulF, arith.MulI)
ANY = Fold("any", 0, None, arith.OrI)
ALL = Fold("all", 1, None, arith.AndI)


def _exp(lanes: Lanes, gap: Number) -> Number:
    """exp(gap), in the fast form.

    That may flush a subnormal term to 0, which is harmless beside the maximum's own term of 1.
    """
    return lanes.apply(Exp, gap, fastmath="afn")


class Rescale(Combiner):
    """Gives m = max(a) and sum(exp(a - m)) in one pass over a, because for any new maximum n,

        sum(exp(a - n)) = sum(exp(a - m)) * exp(m - n)

    The maximum starts at the lowest finite number, so that -inf is never subtracted from itself.
    """

    def fields(self, element: ScalarType) -> Sequence[StateField]:
        assert isinstance(element, FloatType)
        return [StateField("top", element, -element.largest), StateField("so_far", element, 0)]

    def combine(self, lanes: Lanes, state: State, values: Number) -> State:
        top, total = state
        higher = lanes.apply(arith.MaximumF, top, lanes.fold(MAX, values)).named("higher")
        more = lanes.fold(SUM, _exp(lanes, values - higher)).named("more")
        return higher, total * _exp(lanes, top - higher) + more

    def merge(self, lanes: Lanes, states: State) -> State:
        tops, totals = states
        top = lanes.fold(MAX, tops).named("top")
        return top, lanes.fold(SUM, totals * _exp(lanes, tops - top)).named("total")

    def finish(self, lanes: Lanes, state: State) -> State:
        """The maximum and the sum.

        The running sum is 0 only if no element is above -inf. As the program is written, each such
        element gives NaN, so the sum is then NaN unless the row is empty.
        """
        top, total = state
        undefined = lanes.where(lanes.count(total), 0, 0, math.nan).named("undefined")
        return lanes.where(total, 0, -math.inf, top), lanes.where(total, 0, undefined, total)


class Recentre(Combiner):
    """Gives the count, the sum, and the sum of squares about the mean, in one pass.

    The squares about any other centre follow: see `squares_about`.
    """

    def fields(self, element: ScalarType) -> Sequence[StateField]:
        return [StateField(name, element, 0) for name in ("count", "total", "spread")]

    def combine(self, lanes: Lanes, state: State, values: Number) -> State:
        count, total, spread = state
        added, own_total = (
            lanes.count(total).named("added"),
            lanes.fold(SUM, values).named("own_total"),
        )
        own_mean = _mean(lanes, own_total, added).named("own_mean")
        centred = (values - own_mean).named("centred")
        gap = (own_mean - _mean(lanes, total, count)).named("gap")
        weight = _mean(lanes, count * added, count + added).named("weight")
        more = (lanes.fold(SUM, centred * centred) + gap * weight * gap).named("more")
        return count + added, total + own_total, spread + more

    def merge(self, lanes: Lanes, states: State) -> State:
        count, total = (
            lanes.fold(SUM, states[0]).named("count"),
            lanes.fold(SUM, states[1]).named("total"),
        )
        return count, total, lanes.fold(SUM, self.squares_about(lanes, states, total / count))

    @staticmethod
    def squares_about(lanes: Lanes, state: State, centre: Number) -> Number:
        """sum((a - c)^2) = sum((a - mean)^2) + n * (mean - c)^2"""
        count, total, spread = state
        gap = lanes.where(count, 0, 0, total / count - centre).named("gap")
        return spread + gap * count * gap


def _mean(lanes: Lanes, total: Number, count: Number) -> Number:
    return total / lanes.apply(arith.MaximumF, count, 1)


#: The combiners of two reductions that share a sweep, by the names that the IR gives them.
ONLINE_RULES: dict[str, Combiner] = {"rescale": Rescale(), "recentre": Recentre()}
