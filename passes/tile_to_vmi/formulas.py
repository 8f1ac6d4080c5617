"""What a tile op computes, as a formula for one element of its result.

A formula says nothing of loops or lanes. The formulas of neighbouring ops are therefore joined by
putting one in the place of the other's `Fetch`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from tilec.dialects.arith import constant_int
from tilec.dialects.pto.vmi import VmiOp, arithmetic, casts, masks
from tilec.dialects.pto.vmi.base import resolve_sign
from tilec.ir import Op, Value
from tilec.ir.types import IntegerType, ScalarType, bf16, f16, f32, i1, si32, ui32
from tilec.passes.tile_to_vmi.grids import COLUMNS, Grid, Lengths, StaysACall
from tilec.passes.vmi_to_vpto.conversions import can_convert

#: The instructions that take about four times as long as a plain one.
_SLOW = (arithmetic.VExp, arithmetic.VLn, arithmetic.VSqrt, arithmetic.VDiv)


@dataclass(frozen=True, eq=False)
class Formula:
    #: An integer type has a sign, and a truth value is `i1`.
    element: ScalarType
    inputs: tuple[Formula, ...]

    @cached_property
    def axes(self) -> frozenset[int]:
        """The axes along which its value may change."""
        return frozenset[int]().union(*(each.axes for each in self.inputs))

    @cached_property
    def stage(self) -> int:
        """How many reductions must finish, one after the other, before it can be computed."""
        return max((each.stage for each in self.inputs), default=0)

    @cached_property
    def depth(self) -> int:
        return 1 + max((each.depth for each in self.inputs), default=0)

    @property
    def slots(self) -> int:
        """Roughly, the issue slots of its own instruction."""
        return 1


@dataclass(frozen=True, eq=False)
class Fetch(Formula):
    """An element of a buffer."""

    grid: Grid

    @cached_property
    def axes(self) -> frozenset[int]:
        return self.grid.axes


@dataclass(frozen=True, eq=False)
class Uniform(Formula):
    """A scalar, which every element shares."""

    scalar: Value[Any] | float

    @property
    def slots(self) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class Position(Formula):
    """The element's row or column."""

    axis: int

    @cached_property
    def axes(self) -> frozenset[int]:
        return frozenset([self.axis])

    @property
    def slots(self) -> int:
        """Nothing, since it is mostly compared with a count, in one instruction for both."""
        return 0


@dataclass(frozen=True, eq=False)
class Applied(Formula):
    """A logical vector op that works lane by lane."""

    definition: type[VmiOp]
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def slots(self) -> int:
        return (
            0 if self.definition is casts.VInterpretCast else 4 if self.definition in _SLOW else 1
        )


@dataclass(frozen=True, eq=False)
class Total(Formula):
    """Its one input, reduced along `axis` by `combine`."""

    combine: type[arithmetic.Arithmetic]
    axis: int

    @cached_property
    def axes(self) -> frozenset[int]:
        return frozenset([1 - self.axis])

    @cached_property
    def stage(self) -> int:
        return self.inputs[0].stage + 1


class Assignment(NamedTuple):
    """One tile op: `target = formula`, for each element within `lengths`."""

    op: Op
    lengths: Lengths
    target: Grid
    formula: Formula


def in_order(roots: Iterable[Formula]) -> list[Formula]:
    """The formulas and all that they are made of, each after its inputs."""
    found: dict[Formula, None] = {}
    pending = [(root, False) for root in roots][::-1]
    while pending:
        formula, is_ready = pending.pop()
        if is_ready:
            found[formula] = None
        elif formula not in found:
            pending += [(formula, True), *((each, False) for each in reversed(formula.inputs))]
    return list(found)


def lanes_for(element: ScalarType) -> ScalarType:
    """The lane type for a tile's elements, with the sign spelled out.

    Tiles read a signless integer as signed, whereas logical vectors would read it as unsigned.
    """
    return resolve_sign(element, signed=True)


def fetch(grid: Grid) -> Formula:
    return Fetch(i1 if grid.is_mask else lanes_for(grid.element), (), grid)


def uniform(scalar: Value[Any] | float, element: ScalarType) -> Formula:
    return Uniform(lanes_for(element), (), scalar)


def counting(start: Value[Any], element: ScalarType, *, down: bool = False) -> Formula:
    """`start` plus or minus the column."""
    column = Position(lanes_for(element), (), COLUMNS)
    if constant_int(start) == 0 and not down:
        return column
    return apply(arithmetic.VSub if down else arithmetic.VAdd, uniform(start, element), column)


def _require_number(element: ScalarType) -> None:
    if element not in (f16, bf16, f32) and not isinstance(element, IntegerType):
        raise StaysACall


def apply(definition: type[arithmetic.Arithmetic], *operands: Formula | float) -> Formula:
    """A number among the operands takes the element type of the others."""
    element = next(each.element for each in operands if isinstance(each, Formula))
    _require_number(element)
    inputs = (each if isinstance(each, Formula) else uniform(each, element) for each in operands)
    if definition is arithmetic.VDiv and isinstance(element, IntegerType):
        return _quotient(*inputs)
    return Applied(element, tuple(inputs), definition)


def _quotient(dividend: Formula, divisor: Formula) -> Formula:
    """Logical vectors divide only floats. f32 is exact enough for integers of 16 bits, and a
    division by a power of two is a shift, once a negative dividend has been rounded up."""
    element = dividend.element
    assert isinstance(element, IntegerType)
    number = divisor.scalar if isinstance(divisor, Uniform) else None
    number = constant_int(number) if isinstance(number, Value) else number
    if isinstance(number, int) and number > 0 and number.bit_count() == 1:
        if not element.is_unsigned:
            signs = apply(arithmetic.VShr, dividend, element.width - 1)
            dividend = apply(arithmetic.VAdd, dividend, apply(arithmetic.VAnd, signs, number - 1))
        return apply(arithmetic.VShr, dividend, number.bit_length() - 1)
    if element.width > 16:
        raise StaysACall
    exact = apply(arithmetic.VDiv, convert(dividend, f32), convert(divisor, f32))
    return convert(convert(exact, si32, "Z", saturates=True), element)


def compare(predicate: str, lhs: Formula, rhs: Formula) -> Formula:
    _require_number(lhs.element)
    return Applied(i1, (lhs, rhs), masks.VCmp, {"predicate": predicate})


def select(condition: Formula, on_true: Formula, on_false: Formula) -> Formula:
    return Applied(on_true.element, (condition, on_true, on_false), masks.VSel)


def reinterpret(source: Formula, element: ScalarType) -> Formula:
    """The same bits as another type of the same width."""
    if isinstance(source, Applied) and source.definition is casts.VInterpretCast:
        source = source.inputs[0]
    if source.element is element:
        return source
    return Applied(element, (source,), casts.VInterpretCast)


def convert(
    source: Formula, element: ScalarType, rounding: str = "R", *, saturates: bool = False
) -> Formula:
    element = lanes_for(element)
    if source.element is element:
        return source
    if element.width == 8 and not isinstance(element, IntegerType) and rounding != "R":
        raise StaysACall  # AscendC has no other rounding to an 8-bit float.
    if element.width > 32 or not can_convert(source.element, element, rounding, saturates):
        raise StaysACall
    fields = {"rounding": rounding, "saturate": "SAT" if saturates else "NOSAT"}
    return Applied(element, (source,), casts.VCvt, fields)


def widened(source: Formula) -> Formula:
    """A 16-bit float as f32, for a result that takes several steps but is to be rounded once."""
    return convert(source, f32) if source.element in (f16, bf16) else source


def reduce(combine: type[arithmetic.Arithmetic], source: Formula, axis: int) -> Formula:
    _require_number(source.element)
    terms = widened(source) if combine in (arithmetic.VAdd, arithmetic.VMul) else source
    return convert(Total(terms.element, (terms,), combine, axis), source.element)


def search(combine: type[arithmetic.Arithmetic], source: Formula, axis: int) -> Formula:
    """The first position of the maximum or the minimum, for which NaN counts as the best."""
    hits = compare("eq", source, reduce(combine, source, axis))
    if not isinstance(source.element, IntegerType):
        hits = Applied(i1, (hits, compare("ne", source, source)), arithmetic.VOr)
    places = select(hits, Position(si32, (), axis), uniform(2**31 - 1, si32))
    return reduce(arithmetic.VMin, places, axis)


def inverse_root(source: Formula) -> Formula:
    root = apply(arithmetic.VSqrt, widened(source))
    return convert(apply(arithmetic.VDiv, 1, root), source.element)


def whole(source: Formula, rounding: str) -> Formula:
    """Rounded to a whole number of the same float type. From 2**23 on, every f32 is one already."""
    number = widened(source)
    rounded = convert(convert(number, si32, rounding, saturates=True), f32)
    sign = apply(arithmetic.VAnd, reinterpret(number, ui32), 1 << 31)
    signed = reinterpret(apply(arithmetic.VOr, reinterpret(rounded, ui32), sign), f32)
    is_small = compare("lt", apply(arithmetic.VAbs, number), uniform(2**23, f32))
    return convert(select(is_small, signed, number), source.element)
