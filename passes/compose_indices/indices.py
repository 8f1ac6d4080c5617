"""The index at which a tensor is asked for, and the arithmetic on it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tilec.dialects.array import flattened, unflattened
from tilec.dialects.array.expressions import Expr, product
from tilec.ir import Value


@dataclass(frozen=True)
class Counter:
    """A loop of the result that is being computed."""

    number: int
    extent: Expr
    #: The axis that the loop counts, if it may be split or cut. Those choices are stored under this
    #: key.
    origin: Hashable = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"i{self.number}"


@dataclass(frozen=True)
class Picked:
    """An element of a tensor of indices, which has an axis for each of `counters`."""

    value: Value[Any]
    counters: tuple[Counter, ...]

    def __str__(self) -> str:
        return f"{self.value}{[each.number for each in self.counters]}"


class Digit(NamedTuple):
    """A position in the range of `extent`."""

    at: Expr
    extent: Expr
    #: Whether the position may lie outside that range. An element that is read there is never used.
    may_stray: bool = False

    @property
    def counter(self) -> Counter | None:
        """The loop whose counter this digit is, if that loop covers the whole range."""
        only = self.at.unknown
        return only if isinstance(only, Counter) and only.extent == self.extent else None


#: A position along one axis, as the digits of a number, the highest first. An axis of 1 has none.
Digits = tuple[Digit, ...]
Position = tuple[Digits, ...]


class SplitLoop(Exception):
    """Asks for another try, with one loop as two."""

    def __init__(self, counter: Counter, outer: Expr, inner: Expr) -> None:
        self.origin, self.extents = counter.origin, (outer, inner)


class CutStore(Exception):
    """Asks for another try, with a loop of the store cut in two of those lengths."""

    def __init__(self, counter: Counter, first: Expr, second: Expr) -> None:
        self.origin, self.extents = counter.origin, (first, second)


def number_of(digits: Iterable[Digit]) -> Expr:
    listed = list(digits)
    return flattened([each.at for each in listed], [each.extent for each in listed])


def counters_in(position: Position) -> list[Counter]:
    """In the order in which they first occur, which is the order of the axes of what is computed."""
    found: dict[Counter, None] = {}
    for digit in (digit for digits in position for digit in digits):
        for each in digit.at.unknowns():
            inner = each.counters if isinstance(each, Picked) else [each]
            found |= {counter: None for counter in inner if isinstance(counter, Counter)}
    return list(found)


def renumbered(position: Position, counters: Sequence[Counter]) -> Position:
    """The position with its counters numbered from 0, so that equivalent requests compare equal."""
    new = {each: replace(each, number=number) for number, each in enumerate(counters)}

    def rename(each: Any) -> Expr:
        if isinstance(each, Picked):
            return Expr.of(Picked(each.value, tuple(new[counter] for counter in each.counters)))
        return Expr.of(new.get(each, each))

    if all(old.number == each.number for old, each in new.items()):
        return position
    return tuple(tuple(d._replace(at=d.at.substitute(rename)) for d in axis) for axis in position)


def varies(at: Expr) -> bool:
    return any(isinstance(each, Counter | Picked) for each in at.unknowns())


def linear_form(at: Expr) -> tuple[Expr, Mapping[Counter, Expr]] | None:
    """The start, and the step of each loop, if the position moves evenly with each."""
    counters = dict.fromkeys(each for each in at.unknowns() if isinstance(each, Counter))

    def with_one(chosen: Counter | None) -> Expr:
        return at.substitute(
            lambda each: int(each == chosen) if each in counters else Expr.of(each)
        )

    start = with_one(None)
    steps = {each: with_one(each) - start for each in counters}
    rebuilt = sum((Expr.of(each) * step for each, step in steps.items()), start)
    return (
        (start, steps) if rebuilt == at and not any(map(varies, [start, *steps.values()])) else None
    )


def digits_of(at: Expr, extent: Expr) -> Digits:
    """A digit for each loop, if together they count through the whole range, and else just one."""
    form, covered, digits = linear_form(at), Expr.of(1), list[Digit]()
    by_step = {step: each for each, step in form[1].items()} if form else {}
    while counter := by_step.pop(covered, None):
        digits.insert(0, Digit(Expr.of(counter), counter.extent))
        covered *= counter.extent
    return tuple(digits) if covered == extent and number_of(digits) == at else (Digit(at, extent),)


def regrouped(digits: Sequence[Digit], extents: Sequence[Expr]) -> list[Digits]:
    """The same element number, as a position along axes of those extents."""
    left, axes = list(digits), [axis for axis, extent in enumerate(extents) if extent != 1]
    found: list[Digits] = [()] * len(extents)
    # Equal extents at the front pair off, whatever follows them.
    while len(left) > 1 and len(axes) > 1 and left[0].extent == extents[axes[0]]:
        found[axes.pop(0)] = (left.pop(0),)
    while len(axes) > 1 and (taken := _lowest(left, [extents[axis] for axis in axes])):
        found[axes.pop()], left = tuple(left[-taken:]), left[:-taken]
    if len(axes) == 1:
        found[axes[0]] = tuple(left)
    elif axes:
        may_stray = any(each.may_stray for each in left)
        positions = unflattened(number_of(left), [extents[axis] for axis in axes])
        for axis, at in zip(axes, positions, strict=True):
            found[axis] = (Digit(at, extents[axis], may_stray),)
    return found


def _lowest(digits: Sequence[Digit], extents: Sequence[Expr]) -> int:
    """How many of the last digits make up the last axis, or 0 if no number of them does.

    It raises `SplitLoop` if splitting one loop in two would make them fit.
    """
    missing = extents[-1]
    for taken, digit in enumerate(reversed(digits), 1):
        is_first = taken == len(digits)
        if digit.extent == missing:
            return 0 if is_first else taken
        if is_first or digit.extent.is_multiple_of(missing):
            # The first digit holds all that is left, since a reshape keeps the number of elements.
            outer = product(extents[:-1]) if is_first else digit.extent // missing
            if digit.counter and digit.counter.origin and not digit.may_stray:
                raise SplitLoop(digit.counter, outer, missing)
            return 0
        if not missing.is_multiple_of(digit.extent):
            return 0
        missing //= digit.extent
    return 0
