"""Emits a fused loop as logical vector ops.

Each axis is cut into whole chunks, which a loop walks, and a shorter last one. A logical vector may
have any number of lanes, so that tail needs no mask. Only a length that is known at run time does.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tilec.dialects import arith, scf, tile
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import AddPtr, PtrType
from tilec.dialects.pto.vmi import MaskType, VectorType, casts, lanes, masks, memory, reductions
from tilec.dialects.pto.vmi import arithmetic as vector
from tilec.dialects.tile import Index
from tilec.ir import Builder, Op, Value, Verbatim
from tilec.ir.types import FloatType, IntegerType, ScalarType, TensorType, f32, i1, index, si32, ui8
from tilec.passes._tile_lowering import Indices
from tilec.passes.tile_to_vmi.formulas import Applied, Fetch, Formula, Position, Total, Uniform
from tilec.passes.tile_to_vmi.fusion import FusedLoop, LoopOutput
from tilec.passes.tile_to_vmi.grids import COLUMNS, ROWS, Grid

_WITH_SCALAR: dict[type[Op], type[Op]] = {
    vector.VAdd: vector.VAddS,
    vector.VMul: vector.VMulS,
    vector.VMax: vector.VMaxS,
    vector.VMin: vector.VMinS,
    vector.VParametricRelu: vector.VLeakyRelu,
    masks.VCmp: masks.VCmpS,
}
_COMMUTATIVE = (vector.VAdd, vector.VMul, vector.VMax, vector.VMin)
_ACROSS_LANES: dict[type[Op], type[Op]] = {
    vector.VAdd: reductions.VCAdd,
    vector.VMax: reductions.VCMax,
    vector.VMin: reductions.VCMin,
}


@dataclass(frozen=True, eq=False)
class Chunk:
    """`size` rows or columns from `start`, of which the first `active` count, if that is not all."""

    start: Index
    size: int
    active: Index | None = None
    #: The loop that walks such chunks, if there are several.
    loop: scf.For | None = None
    #: Whether it is all of its axis.
    is_whole: bool = False


class LoopEmitter:
    """Fills a vector scope. A value is made in the outermost place that has what it depends on."""

    def __init__(self, plan: FusedLoop, scope: vpto.VecScope, indices: Indices) -> None:
        self.plan = plan
        self._ahead = indices.at(Builder.before(scope))
        self._here = indices.at(Builder.at_end(scope.body))
        self._pointers: dict[tuple[Value[Any], ScalarType], Value[Any]] = {}
        self._values: dict[tuple[Formula, Chunk, Chunk | None], Value[Any]] = {}
        self._inner_loop: scf.For | None = None

    def emit(self) -> None:
        plan, sizes = self.plan, self.plan.chunking
        limits = [each.most for each in plan.lengths]
        ends: list[Index] = [
            self._ahead.min(self._ahead.max(value, 0), most) if value else most
            for most, value in plan.lengths
        ]
        if plan.is_flat:
            limits, ends = [1, limits[0] * limits[1]], [1, self._ahead.mul(*ends)]
        inner_axis = limits[plan.inner], ends[plan.inner], sizes[plan.inner]
        for outer in self._chunks(
            plan.outer, limits[plan.outer], ends[plan.outer], sizes[plan.outer]
        ):
            whole = None
            for totals, outputs in plan.sweeps():
                if inner_axis[0] > inner_axis[2]:
                    self._sweep(totals, outputs, outer, inner_axis)
                    continue
                whole = whole or next(self._chunks(plan.inner, *inner_axis))
                for total in totals:
                    terms = self._terms(total, outer, whole)
                    self._values[total, outer, None] = self._reduced(total, terms, outer)
                self._store(outputs, outer, whole)
            self._store([x for x in plan.outputs if plan.inner not in x.grid.axes], outer, None)

    # Loops.

    def _chunks(
        self,
        axis: int,
        most: int,
        end: Index,
        size: int,
        inits: Callable[[int], Sequence[Value[Any]]] = lambda size: (),
    ) -> Iterator[Chunk]:
        """While the caller has a chunk, `_here` inserts into its loop. `inits` gives what a loop
        over chunks of some size carries."""
        full = most - most % size
        for start, stop, step in (0, full, size), (full, most, most % size):
            here = self._here
            if start == stop:
                continue
            is_static = isinstance(end, int)
            if stop - start == step and (is_static or step == most):
                yield Chunk(start, step, None if is_static else end, is_whole=step == most)
                continue
            lower, upper, stride = map(here.value, (start, here.min(end, stop), step))
            name = "row" if axis == ROWS else "column"
            loop = here.builder.insert(scf.For.build(lower, upper, stride, inits(step), name))
            self._here = here.at(Builder.at_end(loop.body))
            active = None if is_static or step == 1 else self._here.sub(end, loop.induction)
            yield Chunk(loop.induction, step, active, loop)
            self._here = here

    def _sweep(
        self,
        totals: Sequence[Total],
        outputs: Sequence[LoopOutput],
        outer: Chunk,
        axis: tuple[int, Index, int],
    ) -> None:
        """Emits one walk along the inner axis, which feeds `totals` and stores `outputs`.

        A reduction is carried lane by lane through the loop, and combined across its lanes after
        it.
        """

        def inits(size: int) -> list[Value[Any]]:
            return [self._identity(total, size * outer.size) for total in totals]

        parts: list[Sequence[Value[Any]]] = []
        for inner in self._chunks(self.plan.inner, *axis, inits):
            self._inner_loop = inner.loop
            terms = [self._terms(total, outer, inner) for total in totals]
            if inner.loop:
                rows = zip(totals, inner.loop.carried, terms, strict=True)
                assert inner.loop.body.last is not None
                inner.loop.body.last.set_operands([self._combined(*row) for row in rows])
            self._store(outputs, outer, inner)
            parts.append(inner.loop.results if inner.loop else terms)
        self._inner_loop = None
        for total, *pieces in zip(totals, *parts, strict=True):
            first, *others = (self._reduced(total, each, outer) for each in pieces)
            self._values[total, outer, None] = (
                self._combined(total, first, *others) if others else first
            )

    # Reductions.

    def _identity(self, total: Total, count: int) -> Value[Any]:
        element = total.element
        lowest, highest = -float("inf"), float("inf")
        if isinstance(element, IntegerType):
            lowest = 0 if element.is_unsigned else -(1 << element.width - 1)
            highest = lowest + (1 << element.width) - 1
        zero = -0.0 if isinstance(element, FloatType) else 0
        numbers: dict[type[Op], float] = {vector.VAdd: zero, vector.VMul: 1, vector.VMax: lowest}
        number = numbers.get(total.combine, highest)
        return self._splat(self._here, self._scalar(number, element), VectorType(count, element))

    def _combined(self, total: Total, *pair: Value[Any]) -> Value[Any]:
        return self._here.builder.value(total.combine(*pair, result=pair[0].type))

    def _terms(self, total: Total, outer: Chunk, inner: Chunk) -> Value[Any]:
        terms = self._value(total.inputs[0], outer, inner)
        if inner.active is None:
            return terms
        count = terms.type.lanes
        mask = self._first(self._here, self._here.mul(inner.active, outer.size), count)
        choice = masks.VSel(mask, terms, self._identity(total, count), result=terms.type)
        return self._here.builder.value(choice)

    def _reduced(self, total: Total, terms: Value[Any], outer: Chunk) -> Value[Any]:
        """One lane for each row or column of `outer`."""
        value, groups, element = self._here.builder.value, outer.size, total.element

        def picked(picks: Sequence[int]) -> Value[Any]:
            return value(
                lanes.Shuffle(terms, indices=picks, result=VectorType(len(picks), element))
            )

        if terms.type.lanes == groups:
            return terms
        while groups == 1 and (count := terms.type.lanes) % (2 * vpto.REGISTER_BYTES) == 0:
            halves = picked(range(count // 2)), picked(range(count // 2, count))
            terms = self._combined(total, *halves)
        if definition := _ACROSS_LANES.get(total.combine):
            fields: dict[str, Any] = {"reassoc": True} if definition is reductions.VCAdd else {}
            every = self._first(self._here, terms.type.lanes, terms.type.lanes)
            result = VectorType(groups, element)
            return value(definition(terms, every, group=groups, result=result, **fields))
        # No instruction multiplies across lanes, so neighbours are multiplied until one is left.
        if (count := terms.type.lanes) // groups & (count // groups - 1):
            padded = 1 << count.bit_length()
            wide = picked([lane if lane < count else 0 for lane in range(padded)])
            mask, ones = self._first(self._here, count, padded), self._identity(total, padded)
            terms = value(masks.VSel(mask, wide, ones, result=wide.type))
        while (count := terms.type.lanes) > groups:
            terms = self._combined(total, picked(range(0, count, 2)), picked(range(1, count, 2)))
        return terms

    # Values.

    def _shape(self, outer: Chunk, inner: Chunk | None) -> tuple[Chunk, Chunk]:
        """The rows and the columns. Outside the sweeps, a value has one along the inner axis."""
        inner = inner or Chunk(0, 1)
        return (outer, inner) if self.plan.inner == COLUMNS else (inner, outer)

    def _place_for(self, formula: Formula, outer: Chunk, inner: Chunk | None) -> Indices:
        plan = self.plan
        if inner is None or inner.is_whole or plan.inner not in formula.axes:
            if outer.loop and plan.outer not in formula.axes:
                return self._here.at(Builder.before(outer.loop))
            if self._inner_loop:
                return self._here.at(Builder.before(self._inner_loop))
        return self._here

    def _value(self, formula: Formula, outer: Chunk, inner: Chunk | None) -> Value[Any]:
        key = formula, outer, inner
        if key not in self._values:
            self._values[key] = self._make(formula, outer, inner)
        return self._values[key]

    def _make(self, formula: Formula, outer: Chunk, inner: Chunk | None) -> Value[Any]:
        rows, columns = self._shape(outer, inner)
        at, count = self._place_for(formula, outer, inner), rows.size * columns.size
        type = MaskType(count) if formula.element is i1 else VectorType(count, formula.element)
        if inner and self.plan.inner not in formula.axes and not _spreads_itself(formula):
            line = self._value(formula, outer, None)
            if inner.size == 1:
                return line
            return at.builder.value(lanes.VBrc(line, group=outer.size, result=type))
        match formula:
            case Uniform():
                return self._splat(at, self._scalar(formula.scalar, formula.element), type)
            case Fetch() if formula.grid.is_mask:
                return self._load_mask(at, formula.grid, rows, columns)
            case Fetch():
                return _viewed(at, self._load(at, formula.grid, rows, columns), formula.element)
            case Position():
                return self._positions(at, formula, rows, columns)
            case Applied(inputs=(Position(axis=1, element=element), Uniform() as limit)) if (
                formula.fields.get("predicate") == "lt" and element is si32
            ):
                return self._columns_before(at, limit, rows, columns)
        assert isinstance(formula, Applied)
        definition, inputs = formula.definition, list(formula.inputs)
        if definition in _COMMUTATIVE and isinstance(inputs[0], Uniform):
            inputs.reverse()
        scalars = []
        if definition in _WITH_SCALAR and isinstance(last := inputs[-1], Uniform):
            scalars = [self._scalar(last.scalar, last.element)]
            inputs.pop()
        operands = [*(self._value(each, outer, inner) for each in inputs), *scalars]
        kind = _WITH_SCALAR[definition] if scalars else definition
        if issubclass(kind, vector.WithScalar | vector.MaskedBinary | masks.VCmp):
            operands.append(self._first(at, count, count))
        return at.builder.value(kind(*operands, result=type, **formula.fields))

    def _scalar(self, scalar: Value[Any] | float, element: ScalarType) -> Value[Any]:
        """As a scalar of the lanes' width. One of another width is cast ahead of the scope."""
        wanted = IntegerType(element.width) if isinstance(element, IntegerType) else element
        number = arith.constant_value(scalar) if isinstance(scalar, Value) else scalar
        if number is not None:
            if isinstance(wanted, IntegerType):
                return self._ahead.constant(wanted.wrap(int(number)), wanted)
            return self._ahead.constant(float(number), wanted)
        assert isinstance(scalar, Value)
        value, given = self._ahead.builder.value, scalar.type
        if isinstance(wanted, FloatType):
            if given is not wanted and given.width <= wanted.width and given is not f32:
                scalar, given = value(arith.ExtF(scalar, result=f32)), f32
            return scalar if given is wanted else value(arith.TruncF(scalar, result=wanted))
        if given is index:
            return value(arith.IndexCast(scalar, result=wanted))
        if given.width == wanted.width:
            return scalar
        extend = arith.ExtUI if given.is_unsigned else arith.ExtSI
        return value(
            (arith.TruncI if given.width > wanted.width else extend)(scalar, result=wanted)
        )

    def _splat(self, at: Indices, scalar: Value[Any], type: Any) -> Value[Any]:
        return at.builder.value(lanes.VBrc(scalar, result=type))

    def _first(self, at: Indices, active: Index, count: int) -> Value[Any]:
        """The mask of the first `active` of `count` lanes."""
        return at.builder.value(masks.CreateMask(at.value(active), result=MaskType(count)))

    def _columns_before(
        self, at: Indices, limit: Uniform, rows: Chunk, columns: Chunk
    ) -> Value[Any]:
        """column < limit  ->  a mask of the first lanes of each row"""
        end = at.builder.value(arith.IndexCast(self._scalar(limit.scalar, si32), result=index))
        active, count = at.value(at.sub(end, columns.start)), rows.size * columns.size
        if rows.size == 1:
            return self._first(at, active, count)
        groups: dict[str, Any] = {"group": rows.size, "group_size": columns.size}
        return at.builder.value(masks.CreateGroupMask(active, result=MaskType(count), **groups))

    def _positions(self, at: Indices, formula: Position, rows: Chunk, columns: Chunk) -> Value[Any]:
        chunk, value = (rows, columns)[formula.axis], at.builder.value
        signless = IntegerType(formula.element.width)
        if isinstance(chunk.start, int):
            start = at.constant(signless.wrap(chunk.start), signless)
        else:
            start = value(arith.IndexCast(chunk.start, result=signless))
        type = VectorType(rows.size * columns.size, formula.element)
        if formula.axis == COLUMNS:
            return value(lanes.VCi(start, group=rows.size, result=type))
        if rows.size == 1:
            return self._splat(at, start, type)
        return value(lanes.VCi(start, result=type))

    # Memory.

    def _pointer(self, grid: Grid, element: ScalarType) -> Value[Any]:
        """A pointer to a grid's elements, built ahead of the scope.

        It is derived from the whole buffer and not from a slice, because a later pass replaces
        slices.
        """
        key = grid.buffer, element
        if key not in self._pointers:
            at, value = self._ahead, self._ahead.builder.value
            root, (constant, terms) = tile.start_of(grid.buffer)
            if not isinstance(root.type, tile.BufType):
                root, constant, terms = grid.buffer, 0, ()
            name = f"{grid.buffer.name or grid.buffer.hint or 'tile'}_ub"
            wanted, given = (
                PtrType(each, root.type.space) for each in (element, root.type.element)
            )
            pointer = value(vpto.TileBufAddr(root, result=given), name)
            if given is not wanted:
                pointer = value(vpto.CastPtr(pointer, result=wanted), name)
            offset: Index = constant // element.size
            for term, factor in terms:
                common = math.gcd(factor, element.size)
                steps = at.mul(term, factor // common)
                offset = at.add(offset, at.div(steps, element.size // common))
            self._pointers[key] = (
                value(AddPtr(pointer, at.value(offset)), name) if offset else pointer
            )
        return self._pointers[key]

    def _offset(self, at: Indices, grid: Grid, row: Index, column: Index) -> Value[Any]:
        down, across = grid.strides
        return at.value(at.add(at.mul(row, down), at.mul(column, across)))

    def _load(self, at: Indices, grid: Grid, rows: Chunk, columns: Chunk) -> Value[Any]:
        down, across = grid.strides
        place = self._pointer(grid, grid.element), self._offset(at, grid, rows.start, columns.start)
        fields: dict[str, Any] = {"outputs": VectorType(rows.size * columns.size, grid.element)}
        if not across and (columns.size > 1 or not down):
            fields["dist_mode"] = "brc"
        if (
            rows.size > 1
            and (down or across)
            and down != columns.size * (across or columns.size == 1)
        ):
            fields |= {"group": rows.size, "stride": at.constant(down)}
        return at.builder.value(memory.VLoad(*place, **fields), grid.buffer.name)

    def _load_mask(self, at: Indices, grid: Grid, rows: Chunk, columns: Chunk) -> Value[Any]:
        """Each byte is spread over 8 lanes, and each of those tests its own bit."""
        value, count, groups = at.builder.value, columns.size, -(-columns.size // 8)
        offset = self._offset(at, grid, rows.start, at.div(columns.start, 8))
        load = memory.VLoad(
            self._pointer(grid, ui8), offset, at.constant(1), dist_mode="brc", group=groups,
            outputs=VectorType(8 * groups, ui8),
        )  # fmt: skip
        spread, type = value(load), VectorType(count, ui8)
        if count % 8:
            spread = value(lanes.Shuffle(spread, indices=range(count), result=type))
        text = f"dense<{[1 << lane % 8 for lane in range(count)]}>"
        bits = lanes.Constant.create(
            (), [type], {"value": Verbatim(text, TensorType((count,), ui8))}
        )
        tested = value(vector.VAnd(spread, value(bits), result=type))
        operands = tested, self._scalar(0, ui8), self._first(at, count, count)
        return value(masks.VCmpS(*operands, predicate="ne", result=MaskType(count)))

    def _store(self, outputs: Sequence[LoopOutput], outer: Chunk, inner: Chunk | None) -> None:
        """Every value is computed first, because a store may overwrite what another one loads."""
        values = [self._value(each.formula, outer, inner) for each in outputs]
        at, (rows, columns) = self._here, self._shape(outer, inner)
        count = rows.size * columns.size
        for (grid, _, op), value in zip(outputs, values, strict=True):
            fields: dict[str, Any] = {}
            if rows.active is not None or columns.active is not None:
                fields["mask"] = self._first(at, self._active(rows, columns), count)
            if rows.size > 1 and grid.strides[ROWS] != columns.size:
                fields |= {"group": rows.size, "stride": at.constant(grid.strides[ROWS])}
            offset = self._offset(at, grid, rows.start, columns.start)
            operands = [_viewed(at, value, grid.element)], self._pointer(grid, grid.element), offset
            at.builder.insert(memory.VStore(*operands, loc=op.loc, **fields))

    def _active(self, rows: Chunk, columns: Chunk) -> Index:
        """How many lanes count. A vector of several rows has all the columns of each."""
        down, across = (x.size if x.active is None else x.active for x in (rows, columns))
        return self._here.mul(down, across)


def _spreads_itself(formula: Formula) -> bool:
    """Whether a value that the inner axis does not change is best made in all lanes at once.

    A load can repeat an element for nothing. Widening after that load, and not before, keeps it a
    grouped broadcast load of the narrow type. A mask has no broadcast.
    """
    if isinstance(formula, Applied) and issubclass(formula.definition, casts.VCvt | casts.Bitcast):
        source = formula.inputs[0]
        return source.element.size <= formula.element.size and _spreads_itself(source)
    return isinstance(formula, Uniform | Fetch) or formula.element is i1


def _viewed(at: Indices, value: Value[Any], element: ScalarType) -> Value[Any]:
    if value.type.element is element:
        return value
    result = VectorType(value.type.lanes, element)
    return at.builder.value(casts.VInterpretCast(value, result=result))
