"""One tile of a `mem.gather` or a `mem.scatter_add`. Each row of the tile takes one of three ways.

| The indices of a row | Gather | Scatter |
|---|---|---|
| Are all the same, as in an embedding | One copy | One atomic copy |
| Lie close together, as in a reversal or a pad | A copy of that range, and `tile.gather_mask` | As below |
| Any other | A scalar load for each element | An atomic copy for each element |

An index out of range moves nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any

from tilec.dialects import arith, array, cf, scf, tile
from tilec.dialects.tile import Index
from tilec.ir import Value
from tilec.ir.types import i1, i32, index
from tilec.passes._tile_lowering.regions import Buffer
from tilec.passes._tile_lowering.windows import extent_of, strides_of
from tilec.passes.array_to_tile.elements import I32_MAX
from tilec.passes.array_to_tile.integers import order
from tilec.passes.array_to_tile.reductions import reduce_exactly
from tilec.passes.array_to_tile.scopes import Form, Position, Scope
from tilec.passes.array_to_tile.space import lacks_atomic_add
from tilec.passes.array_to_tile.tiles import Tile, constant, emit, ramp

#: A range is loaded in pieces of the tile's width, but at least so long, and in at most so many.
_SHORTEST_PIECE, _MOST_PIECES = 1024, 8


class IndexedAccess:
    """Where the elements of the tile at one position lie in the op's buffer."""

    def __init__(
        self,
        op: array.Fetch | array.ScatterAdd,
        position: Position,
        indices: Sequence[Tile],
        scope: Scope,
    ) -> None:
        self.buffer, self.scope, self.form = op.buffer, scope, Form.at(position)
        *_, self.root = scope.outward()
        numbers = scope.indices
        self.start, strides = strides_of(op.buffer, numbers)
        tiled = [axis for axis, span in enumerate(position) if span.size]
        #: For the tile's rows and its columns: how many are in the tensor, and their step in memory.
        self.counts: list[Index] = [1, 1]
        self.steps: list[Index] = [0, 0]
        for side, axis in zip((1, 0), reversed(tiled), strict=False):
            span = position[axis]
            self.counts[side] = numbers.min(numbers.sub(span.extent, span.start), span.size or 1)
        #: The indices of each axis that has some, with its extent and its stride.
        self.picks: list[tuple[Tile, Index, Index]] = []
        for axis, (along, stride) in enumerate(zip(op.along, strides, strict=True)):
            if along < 0:
                extent = extent_of(numbers.function, op.buffer, axis)
                self.picks.append((_narrowed(indices[len(self.picks)]), extent, stride))
                continue
            self.start = numbers.add(self.start, numbers.mul(position[along].start, stride))
            if along in tiled:
                side = int(along == tiled[-1])
                self.steps[side] = numbers.add(self.steps[side], stride)

    @property
    def moves_rows(self) -> bool:
        return self.steps[1] != 0 and not any(each.form.cols for each, _, _ in self.picks)

    @contextmanager
    def _each(self, side: int, scope: Scope) -> Iterator[tuple[Scope, Index]]:
        if not self.form[side]:
            yield scope, 0
            return
        with scope.loop(0, self.counts[side], 1, ("row", "col")[side]) as pair:
            yield pair

    def _locate(self, scope: Scope, row: Index, col: Index) -> tuple[Index, Value[Any]]:
        """Where an element is stored, and whether its indices are in range."""
        regions, tests = scope.indices, []
        start = regions.add(regions.mul(row, self.steps[0]), regions.mul(col, self.steps[1]))
        for indices, extent, stride in self.picks:
            at = _number(indices, scope, row, col)
            tests.append(scope.value(arith.CmpI(at, regions.value(extent), predicate="ult")))
            start = regions.add(start, regions.mul(at, stride))
        is_inside = reduce(lambda a, b: scope.value(arith.AndI(a, b)), tests)
        is_inside.hint = "is_inside"
        return regions.add(self.start, start), is_inside

    def _run(self, scope: Scope, start: Index, count: Index, step: Index = 1) -> Value[Any]:
        numbers = map(scope.emission.value, (start, 1, count, count, step))
        return scope.value(tile.Matrix(self.buffer, *numbers), self.buffer.name)

    def _rows(self, buffer: Buffer) -> Iterator[tuple[Scope, Value[Any], Buffer]]:
        """For each row that is in range: a block, its run of memory, and that row of `buffer`."""
        with self._each(0, self.scope) as (body, row):
            start, is_inside = self._locate(body, row, 0)
            with body.branch(is_inside) as inside:
                run = self._run(inside, start, self.counts[1], self.steps[1])
                yield inside, run, inside.indices.part(buffer, rows=(row, 1))

    def _elements(self, scope: Scope, row: Index) -> Iterator[tuple[Scope, Value[Any], Index]]:
        """For each element of a row that is in range: a block, its place in memory, and its column."""
        with self._each(1, scope) as (body, col):
            start, is_inside = self._locate(body, row, col)
            with body.branch(is_inside) as inside:
                yield inside, self._run(inside, start, 1), col

    def gather(self) -> Tile:
        """The elements as memory holds them, with 0 for an index out of range."""
        scope, element = self.scope, self.buffer.type.element
        zero = scope.emission.constant(0, element)
        result = emit(tile.Fill, scope, self.form, element, zero)
        if self.moves_rows:
            for inside, run, line in self._rows(result.value):
                inside.add(tile.Load.at([0, 0], memref=run, buffer=line))
        elif self.steps[1] == 0 and self.form.cols:
            self._gather_ranges(result.value)
        else:
            with self._each(0, scope) as (body, row):
                self._gather_elements(result.value, body, row)
        return result

    def _gather_elements(self, result: Buffer, scope: Scope, row: Index) -> None:
        for inside, place, col in self._elements(scope, row):
            load = tile.ElementLoad(place, [inside.emission.value(0)] * 2)
            inside.indices.write(result, row, col, inside.value(load, "element"))

    def _offsets(self) -> Tile:
        """How far each element is stored from the start of its row, or -1 where it is not to be read."""
        scope = self.scope
        reach: Index = 0
        offsets, faults = constant(0, i32, self.root), constant(0, i32, self.root)
        for indices, extent, stride in self.picks:
            reach = scope.indices.add(reach, scope.indices.mul(extent, stride))
            offsets += indices * _tile_of(stride, scope)
            faults |= indices - indices.min(_tile_of(extent, scope) - 1).max(0)
            faults |= _tile_of(scope.indices.min(extent, 1), scope) - 1
        if (fits := scope.indices.less(reach, I32_MAX)) is not True:
            message = f"a gather along rows reaches at most {I32_MAX} elements"
            scope.add(cf.Assert(fits or scope.emission.constant(0, i1), msg=message))
        offsets = faults.test("eq", 0).select(offsets, -1)
        is_valid = order(
            "lt", ramp(self.form.cols or 1, self.root), _tile_of(self.counts[1], scope)
        )
        return is_valid.select(offsets, -1).filled(self.form, scope)

    def _gather_ranges(self, result: Buffer) -> None:
        offsets, line = self._offsets(), Form(None, self.form.cols)
        lows = reduce_exactly(tile.ReduceMin, offsets & I32_MAX, is_last=True).transposed()
        highs = reduce_exactly(tile.ReduceMax, offsets, is_last=True).transposed()
        width = max(self.form.cols or 1, _SHORTEST_PIECE)
        with self._each(0, self.scope) as (body, row):
            numbers = body.indices
            low, end = _number(lows, body, row, 0), numbers.add(_number(highs, body, row, 0), 1)
            start = numbers.add(self.start, numbers.mul(row, self.steps[0]))
            is_near = numbers.less(numbers.sub(end, low), _MOST_PIECES * width)
            near, far = body.nested(), body.nested()
            self._gather_elements(result, far, row)
            with near.loop(low, end, width, "first") as (piece, first):
                numbers = piece.indices
                run = self._run(piece, numbers.add(start, first), numbers.sub(end, first))
                loaded = piece.alloc((width,), result.type.element)
                piece.add(tile.Load.at([0, 0], memref=run, buffer=loaded))
                wanted = Tile(numbers.part(offsets.value, rows=(row, 1)), piece, line)
                wanted -= _tile_of(first, piece)
                inside = wanted.clamp(0, width - 1)
                picked = emit(
                    tile.GatherMask, piece, line, loaded.type.element, loaded, inside.value
                )
                mask = piece.value(tile.Alloc(result=tile.mask_type(picked.value.type)))
                piece.add(tile.Compare(wanted.value, inside.value, dst=mask, predicate="eq"))
                kept = numbers.part(result, rows=(row, 1))
                piece.add(tile.Select(mask, picked.value, kept, dst=kept))
            body.add(scf.If(is_near, then=near.close(), otherwise=far.close()))

    def scatter(self, values: Buffer) -> None:
        """Adds a tile's elements, as memory holds them. Where their type has no atomic add,
        one block reads and writes each element."""
        element = values.type.element
        if self.moves_rows and not lacks_atomic_add(element):
            for inside, run, line in self._rows(values):
                inside.add(tile.AtomicAdd.at([0, 0], memref=run, buffer=line))
            return
        with self._each(0, self.scope) as (body, row):
            for inside, place, col in self._elements(body, row):
                regions, cell = inside.indices, inside.alloc((1,), element)
                value, at = regions.read(values, row, col), [inside.emission.value(0)] * 2
                if lacks_atomic_add(element):
                    total = arith.AddI(inside.value(tile.ElementLoad(place, at)), value)
                    inside.add(tile.ElementStore(inside.value(total), place, at))
                else:
                    regions.write(cell, 0, 0, value)
                    inside.add(tile.AtomicAdd.at([0, 0], memref=place, buffer=cell))


def _narrowed(indices: Tile) -> Tile:
    """Indices as i32, with -1 for those that need more bits."""
    if indices.high is None:
        return indices
    return indices.high.test("eq", 0).select(replace(indices, high=None), -1)


def _number(numbers: Tile, scope: Scope, row: Index, col: Index) -> Value[Any]:
    """One element of a tile of i32, as an index."""
    value, (rows, cols) = numbers.value, numbers.form
    if not numbers.is_scalar:
        at = (row, col) if rows and cols else (0, row if rows else col if cols else 0)
        value = scope.indices.read(value, *at)
    return scope.value(arith.IndexCast(value, result=index), "at")


def _tile_of(number: Index, scope: Scope) -> Tile:
    if isinstance(number, int):
        return Tile(scope.emission.constant(i32.wrap(number), i32), scope)
    return Tile(scope.value(arith.IndexCast(number, result=i32)), scope)
