"""Joins assignments into one loop, or says why they cannot be one.

The loop has an outer and an inner axis. The inner one is the axis that is reduced, or else the
columns. Each trip of the outer loop sweeps the inner axis once for each reduction that another
waits for, and computes again what an earlier sweep computed, unless the whole row stays in registers.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from tilec.analysis.effects import blocks_between
from tilec.analysis.liveness import Liveness
from tilec.arch import BLOCK_BYTES
from tilec.dialects.interfaces import Allocation, PipeOp, root_of
from tilec.dialects.pto.vpto import REGISTER_BYTES
from tilec.ir import Op
from tilec.ir.types import i1
from tilec.passes.tile_to_vmi.formulas import (
    Assignment,
    Fetch,
    Formula,
    Position,
    Total,
    Uniform,
    in_order,
    lanes_for,
    reinterpret,
)
from tilec.passes.tile_to_vmi.grids import AXES, COLUMNS, ONE, ROWS, Grid, Lengths
from tilec.passes.tile_to_vmi.reading import transposed

#: Of the chip's 32 vector and 8 mask registers, those that values may take. The others are for the
#: steps inside one logical op, and for the masks of all lanes and of a tail.
VECTOR_REGISTERS, MASK_REGISTERS = 28, 5
#: Up to so many issue slots, computing a value again is no dearer than a store, a barrier and a load.
_CHEAP = 5
#: The longest row that is written out as one vector, with no inner loop.
_LONGEST_HELD_ROW = 1024
#: One `E2B` load spreads this many values, so short rows go in bands of at least as many.
_BAND = REGISTER_BYTES // BLOCK_BYTES
#: The longest chain of dependent instructions, which bounds the recursion that emits it.
_DEEPEST = 120


class Unfusable(Exception):
    """Why the assignments cannot be one loop. With `position`, no list that holds the assignment
    at that position can."""

    def __init__(self, reason: str, position: int | None = None) -> None:
        self.reason, self.position = reason, position


class Chunking(NamedTuple):
    """The rows and the columns of one logical vector."""

    rows: int
    columns: int


class LoopOutput(NamedTuple):
    grid: Grid
    formula: Formula
    op: Op


class FusedLoop:
    """The plan for one loop. `readers` are ops ahead of the last assignment that will follow it."""

    def __init__(
        self, assignments: Sequence[Assignment], liveness: Liveness, readers: Sequence[PipeOp] = ()
    ) -> None:
        self._liveness = liveness
        self.ops = [each.op for each in assignments]
        shapes = [each.lengths for each in assignments]
        self.lengths: Lengths = max(shapes, key=lambda shape: 2 - shape.count(ONE))
        self.inner = _reduced_axis(assignments)
        self.outer = 1 - self.inner
        self._fetched: dict[Hashable, Formula] = {}
        self._written: list[LoopOutput] = []
        self._consumed: set[Op] = set()
        lines = [self._add(assignments, position) for position in range(len(assignments))]
        self.outputs = self._needed_outputs(readers)
        self.formulas = in_order(each.formula for each in self.outputs)
        self.inputs = [each.grid for each in self.formulas if isinstance(each, Fetch)]
        self.totals = [each for each in self.formulas if isinstance(each, Total)]
        self._check_lines(lines)
        self._check_outputs()
        self.is_flat = self._can_flatten()
        self.chunking, self.registers = self._choose_chunking()

    # Joining the formulas.

    def _add(self, assignments: Sequence[Assignment], position: int) -> bool:
        """Returns whether the assignment is to one line of the loop's shape, and not to all."""
        assignment = assignments[position]
        is_line = assignment.lengths != self.lengths
        if is_line:
            assignment = self._as_line(assignments, position)
        made: dict[Formula, Formula] = {}
        for each in in_order([assignment.formula]):
            if isinstance(each, Fetch):
                made[each] = self._fetch(each, position)
            else:
                made[each] = replace(each, inputs=tuple(made[old] for old in each.inputs))
            # Each cached fact is asked for in order, so that none recurses.
            if made[each].stage + len(made[each].axes) + made[each].depth > _DEEPEST:
                raise Unfusable("the chain of instructions is as long as one loop takes", position)
        self._written.append(LoopOutput(assignment.target, made[assignment.formula], assignment.op))
        return is_line

    def _as_line(self, assignments: Sequence[Assignment], position: int) -> Assignment:
        """An assignment to one row of memory, as a value for each row or each column of the loop."""
        assignment = assignments[position]
        rows, length = assignment.lengths
        is_plain = not any(isinstance(each, Total) for each in in_order([assignment.formula]))
        if rows != ONE or not is_plain or length not in (ONE, *self.lengths):
            first = [each.lengths for each in assignments].index(self.lengths)
            raise Unfusable("the next op has another shape", max(position, first))
        if length != self.lengths[ROWS]:
            return assignment
        turned = transposed(assignment)
        if length != self.lengths[COLUMNS]:
            return turned
        whole = (each for each in assignments if each.lengths == self.lengths)
        known = {grid.key for each in whole for grid in _grids(each)}
        known.update(each.grid.key for each in self._written)
        return max(turned, assignment, key=lambda each: sum(g.key in known for g in _grids(each)))

    def _fetch(self, fetch: Fetch, position: int) -> Formula:
        """What the loop has computed for these bytes, or else a load of them."""
        grid = fetch.grid
        for written in reversed(self._written):
            if written.grid.key == grid.key:
                self._consumed.add(written.op)
                return reinterpret(written.formula, fetch.element)
            if self._overlap(written.grid, grid):
                raise Unfusable("the next op reads a result of the loop in another order", position)
        return reinterpret(self._fetched.setdefault(grid.key, fetch), fetch.element)

    def _overlap(self, first: Grid, second: Grid) -> bool:
        extents = self._liveness.effects.extents
        return any(
            ours.memory is theirs.memory and ours.blocks & theirs.blocks
            for ours, _ in extents(first.buffer)
            for theirs, _ in extents(second.buffer)
        )

    # What must reach UB.

    def _needed_outputs(self, readers: Sequence[PipeOp]) -> list[LoopOutput]:
        """The results that something after the loop may read, and those that nothing in it does."""
        liveness, effects = self._liveness, self._liveness.effects
        after = liveness.time[self.ops[-1]] + 1
        read = {access.extent for op in readers for access in effects.accesses[op]}
        outputs: list[LoopOutput] = []
        keys: set[Hashable] = set()
        replaced: dict[Hashable, int] = {}
        for output in reversed(self._written):
            grid = output.grid
            is_own = isinstance(root_of(grid.buffer).owner, Allocation)
            is_needed = not is_own or output.op not in self._consumed
            for extent, is_exact in effects.extents(grid.buffer):
                live = liveness.blocks_at(extent.memory, after) & ~replaced.get(extent.memory, 0)
                is_needed |= bool(live & extent.blocks) or not read.isdisjoint(extent.overlapping)
                if is_exact:
                    filled = self._filled_blocks(grid, extent.start)
                    replaced[extent.memory] = replaced.get(extent.memory, 0) | filled
            if is_needed and grid.key not in keys:
                formula = output.formula
                if not grid.is_mask:
                    formula = reinterpret(formula, lanes_for(grid.element))
                outputs.append(output._replace(formula=formula))
            keys.add(grid.key)
        return outputs[::-1]

    def _filled_blocks(self, grid: Grid, start: int) -> int:
        """The blocks of which a write to the grid certainly replaces every byte."""
        count = 1
        for axis in sorted(grid.axes, reverse=True):
            if grid.is_mask or self.lengths[axis].value or grid.strides[axis] != count:
                return 0
            count *= self.lengths[axis].most
        return blocks_between(start, start + count * grid.element.size // BLOCK_BYTES * BLOCK_BYTES)

    def _check_lines(self, lines: Sequence[bool]) -> None:
        """Raises if an op on one value for each row should stay out of the loop.

        Inside the loop such an op takes an instruction for each row, and outside far fewer. So it
        joins only to pass a reduction on, or if it is cheap and then needs no buffer.
        """
        stored = {each.op for each in self.outputs}
        if lines[-1] and self.inner == COLUMNS and self.lengths[ROWS] != ONE:
            raise Unfusable("the next op works on one value for each row")
        for written, is_line in zip(self._written, lines, strict=True):
            formula = written.formula
            if not is_line or formula.stage:
                continue
            if written.op in stored or sum(each.slots for each in in_order([formula])) > _CHEAP:
                raise Unfusable("the next op has another shape")

    def _check_outputs(self) -> None:
        whole = {axis for axis in AXES if self.lengths[axis] != ONE}
        for number, (grid, _, _) in enumerate(self.outputs):
            if grid.is_mask:
                raise Unfusable("the next op writes a packed mask, which the library does faster")
            if self.outer in whole - grid.axes:
                raise Unfusable("the next op has another shape")
            for other in self.inputs:
                is_behind = self.inner == COLUMNS and other.axes == whole and grid.trails(other)
                if other.key != grid.key and not is_behind and self._overlap(grid, other):
                    raise Unfusable("the next op writes over what the loop has yet to read")
            if any(self._overlap(grid, each.grid) for each in self.outputs[:number]):
                raise Unfusable("the next op writes over a part of an earlier result")

    # Sweeps and lanes.

    def sweeps(self) -> Iterator[tuple[list[Total], list[LoopOutput]]]:
        """For each walk along the inner axis, the reductions that it feeds and what it stores.
        A store over an input waits for the last sweep, because the others still load that input."""
        stored = [each for each in self.outputs if self.inner in each.grid.axes]
        stages = [each.stage - 1 for each in self.totals] + [x.formula.stage for x in stored]
        last = max(stages, default=-1)

        def sweep_of(output: LoopOutput) -> int:
            is_in_place = any(self._overlap(output.grid, each) for each in self.inputs)
            return last if is_in_place else output.formula.stage

        for sweep in range(last + 1):
            totals = [each for each in self.totals if each.stage - 1 == sweep]
            yield totals, [each for each in stored if sweep_of(each) == sweep]

    def _is_dense(self) -> bool:
        """Whether rows follow each other with no gap, so that one vector can hold several."""
        rows, columns = self.lengths
        stored = [each.grid for each in self.outputs]
        # A store with a stride takes no mask, so it cannot stop at a row that only the run knows.
        if rows.value and any(grid.axes == {ROWS} and grid.strides[ROWS] > 1 for grid in stored):
            return False
        return (
            self.inner == COLUMNS
            and columns.value is None
            and not any(grid.is_mask for grid in self.inputs)
            and all(
                grid.strides[ROWS] == columns.most
                for grid in (*self.inputs, *stored)
                if len(grid.axes) == len(AXES)
            )
        )

    def _can_flatten(self) -> bool:
        """Whether the rows can be walked as one long row."""
        grids = [*self.inputs, *(each.grid for each in self.outputs)]
        return (
            self._is_dense()
            and all(len(grid.axes) != 1 for grid in grids)
            and not any(isinstance(each, Total | Position) for each in self.formulas)
        )

    def _choose_chunking(self) -> tuple[Chunking, int]:
        """The first candidate whose values fit the registers."""
        problem = Unfusable(f"the next op would need more than {VECTOR_REGISTERS} registers")
        for chunking in self._candidates():
            is_held = chunking[self.inner] >= self.lengths[self.inner].most
            vectors, masks = self._pressure(chunking, is_held)
            if vectors <= VECTOR_REGISTERS and masks <= MASK_REGISTERS:
                if not is_held and self._recomputed_slots() > _CHEAP:
                    raise Unfusable(
                        "the next op needs a value that is cheaper to store than to redo"
                    )
                return chunking, vectors
            if vectors <= VECTOR_REGISTERS:
                problem = Unfusable(f"the next op would need more than {MASK_REGISTERS} masks")
        raise problem

    def _candidates(self) -> Iterator[Chunking]:
        """Yields the shapes of vector to try.

        The first fills a whole register with the loop's narrowest element, so that no register has
        unused lanes.
        """
        sizes = {x.element.size for x in self.formulas if x.element is not i1 and x.axes} or {
            each.grid.element.size for each in self.outputs
        }
        widths = [REGISTER_BYTES // size for size in (1, 2, 4) if size >= min(sizes, default=4)]
        rows, columns = self.lengths[ROWS].most, self.lengths[COLUMNS].most
        if self.is_flat:
            columns *= rows
        elif self._is_dense() and rows > 1 and columns.bit_count() == 1:
            bands = [lanes // columns for lanes in widths]
            if columns <= REGISTER_BYTES // 4 and any(
                each.axes == {ROWS} for each in self.formulas
            ):
                bands.insert(0, max(bands[0], _BAND))
            yield from (Chunking(min(band, rows), columns) for band in bands if band > 1)
        is_swept_again = self.inner == COLUMNS and len(list(self.sweeps())) > 1
        if is_swept_again and columns <= _LONGEST_HELD_ROW and not self.lengths[COLUMNS].value:
            yield Chunking(1, columns)
        yield from (Chunking(1, min(lanes, columns)) for lanes in widths)

    def _recomputed_slots(self) -> int:
        """The most that one sweep spends on a value which an earlier sweep had."""
        seen: set[Formula] = set()
        most = 0
        for totals, outputs in self.sweeps():
            roots = [*(each.inputs[0] for each in totals), *(each.formula for each in outputs)]
            needed = self._swept(roots)
            for formula in needed & seen:
                most = max(most, sum(each.slots for each in self._swept([formula])))
            seen |= needed
        return most

    def _swept(self, roots: Sequence[Formula]) -> set[Formula]:
        """What the inner loop computes for these formulas."""
        found: set[Formula] = set()
        pending = list(roots)
        while pending:
            if (formula := pending.pop()) not in found and self.inner in formula.axes:
                found.add(formula)
                pending += formula.inputs
        return found

    def _pressure(self, chunking: Chunking, is_held: bool) -> tuple[int, int]:
        """An estimate of the most vector and mask registers that are in use at once."""
        order = {formula: time for time, formula in enumerate(self.formulas)}
        end = len(order)
        last_use = {each: order[user] for user in self.formulas for each in user.inputs}
        last_use |= {each.formula: end for each in self.outputs}
        lanes = chunking.rows * chunking.columns
        changes = {is_mask: [0] * (end + 1) for is_mask in (False, True)}
        for formula, start in order.items():
            is_mask = formula.element is i1
            size = max(x.element.size for x in (formula, *formula.inputs[:is_mask]))
            count, stop = -(-lanes * size // REGISTER_BYTES), last_use[formula]
            if isinstance(formula, Uniform):
                count, start, stop = 1, 0, end
            elif self.inner not in formula.axes:
                if not is_held:  # It is made ahead of an inner loop, or is summed up in one.
                    start = 0 if isinstance(formula, Total | Fetch) else start
                elif self.inner == COLUMNS and chunking.rows == 1:
                    count = 1
            elif self.outer not in formula.axes and is_held and self.lengths[self.outer] != ONE:
                start, stop = 0, end  # It is made ahead of the outer loop.
            changes[is_mask][start] += count
            changes[is_mask][stop] -= count
        return max(accumulate(changes[False])), max(accumulate(changes[True]))


def _grids(assignment: Assignment) -> list[Grid]:
    fetches = (each for each in in_order([assignment.formula]) if isinstance(each, Fetch))
    return [assignment.target, *(each.grid for each in fetches)]


def _reduced_axis(assignments: Sequence[Assignment]) -> int:
    axis = None
    for position, assignment in enumerate(assignments):
        for each in in_order([assignment.formula]):
            if isinstance(each, Total):
                if axis not in (None, each.axis):
                    raise Unfusable("the next op reduces along the other axis", position)
                axis = each.axis
    return COLUMNS if axis is None else axis
