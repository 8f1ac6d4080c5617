"""Turns a tile op of either dialect into an assignment."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tilec.analysis.effects import Effects
from tilec.dialects.interfaces import BufferType
from tilec.ir import Op, OpTable, Value
from tilec.ir.types import ScalarType
from tilec.passes.tile_to_vmi.formulas import (
    Assignment,
    Fetch,
    Formula,
    Position,
    Total,
    fetch,
    in_order,
    uniform,
)
from tilec.passes.tile_to_vmi.grids import (
    AXES,
    COLUMNS,
    ONE,
    ROWS,
    Grid,
    Length,
    Lengths,
    StaysACall,
    grid_of,
    lengths_of,
)

#: `@reads` registers `def f(op: SomeOp, reader: Reader)`, which may raise `StaysACall`.
reads: OpTable[Callable[[Any, Reader], Assignment]] = OpTable()


class Reader:
    """Gives a rule the operands of its op as formulas."""

    def __init__(self, op: Any, effects: Effects) -> None:
        self.op, self._effects = op, effects

    def grid(self, buffer: Value[Any]) -> Grid:
        return grid_of(buffer, self._effects)

    def __call__(self, operand: Value[Any], element: ScalarType | None = None) -> Formula:
        """A buffer's element, or a scalar as an `element`, which is by default that of `dst`."""
        if isinstance(operand.type, BufferType):
            return fetch(self.grid(operand))
        return uniform(operand, element or self.op.dst.type.element)

    def assign(
        self, formula: Formula, target: Grid | None = None, over: Value[Any] | None = None
    ) -> Assignment:
        """`target = formula`, over the shape of the buffer `over`. Both are by default `dst`."""
        lengths = lengths_of(over or self.op.dst, self.op)
        return Assignment(self.op, lengths, target or self.grid(self.op.dst), formula)


def assignment_of(op: Op, effects: Effects) -> Assignment | None:
    """The op as an assignment, or None if it has to stay a library call."""
    rule = reads.find(op)
    if rule is None or getattr(op, "precision", "default") != "default":
        return None
    try:
        return _normalised(rule(op, Reader(op, effects)))
    except StaysACall:
        return None


def _normalised(assignment: Assignment) -> Assignment:
    """A stride along an axis of one element becomes 0, and a column whose elements are neighbours
    becomes a row. Equal bytes then have equal keys, whichever shape a tile gives them."""
    flat = [axis for axis in AXES if assignment.lengths[axis] == ONE]
    assignment = rebuilt(assignment, lambda grid: grid.repeated(*flat))
    formulas = in_order([assignment.formula])
    grids = [assignment.target, *(each.grid for each in formulas if isinstance(each, Fetch))]
    assignment = assignment._replace(lengths=_within(assignment.lengths, grids))
    if any(grid.strides[COLUMNS] > 1 for grid in grids):
        raise StaysACall
    is_column = flat == [COLUMNS] and all(grid.strides[ROWS] <= 1 for grid in grids)
    if is_column and not any(isinstance(each, Total) for each in formulas):
        return transposed(assignment)
    return assignment


def _within(lengths: Lengths, grids: list[Grid]) -> Lengths:
    """Limits each run-time length to what every operand has room for."""

    def limited(axis: int, length: Length) -> Length:
        most = min([length.most, *(grid.room[axis] for grid in grids if axis in grid.axes)])
        if most < 1 or (most < length.most and length.value is None):
            raise StaysACall
        return length._replace(most=most)

    return limited(ROWS, lengths[ROWS]), limited(COLUMNS, lengths[COLUMNS])


def transposed(assignment: Assignment) -> Assignment:
    """The same assignment with rows and columns exchanged. It must hold no reduction."""
    turned = rebuilt(assignment, Grid.transposed, turns=True)
    return turned._replace(lengths=assignment.lengths[::-1])


def rebuilt(
    assignment: Assignment, change: Callable[[Grid], Grid], *, turns: bool = False
) -> Assignment:
    """With each grid changed."""
    made: dict[Formula, Formula] = {}
    for each in in_order([assignment.formula]):
        if isinstance(each, Fetch):
            made[each] = fetch(change(each.grid))
        elif isinstance(each, Position) and turns:
            made[each] = replace(each, axis=1 - each.axis)
        else:
            made[each] = replace(each, inputs=tuple(made[old] for old in each.inputs))
    return assignment._replace(target=change(assignment.target), formula=made[assignment.formula])
