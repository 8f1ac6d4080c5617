"""Computes any tile of any tensor, on demand.

A request is a tensor and a position. It is answered from requests for the operands, and each
answer is kept for as long as its position lasts. So an axis that a tile holds whole is computed
once, and one that is looped over is computed again in each loop that needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from tilec.analysis.dataflow import is_tensor
from tilec.dialects import arith, array, scf, tile
from tilec.dialects.interfaces import root_of
from tilec.dialects.tile import Index
from tilec.ir import Block, CompileError, Op, OpTable, Value
from tilec.ir.types import i32
from tilec.passes.array_to_tile import wide
from tilec.passes.array_to_tile.elements import (
    I32_MAX,
    I32_MIN,
    carrier,
    from_memory,
    from_scalar,
    too_wide,
    unsupported,
    wrapped,
)
from tilec.passes.array_to_tile.elementwise import lower_elementwise
from tilec.passes.array_to_tile.prepare import has_tensors, is_scratch
from tilec.passes.array_to_tile.reductions import Reduction
from tilec.passes.array_to_tile.scopes import Form, Position, Scope, Span, deepest
from tilec.passes.array_to_tile.space import Axis, Space
from tilec.passes.array_to_tile.tiles import Condition, Tile, as_integers, copy_into, expand, ramp

T = TypeVar("T")
Answer = TypeVar("Answer", bound=Tile | Condition)
Request = tuple[Value[Any], Position]
#: A computation that yields its requests, so that a long chain of ops needs no deep recursion.
Steps = Generator[Request, Any, T]

_rules: OpTable[Callable[[Any, Value[Any], Position, Values], Steps[Tile | Condition]]] = OpTable()


class NeedsWholeAxis(CompileError):
    """The function cannot be lowered while an axis is looped over."""

    #: The loop that carries a tensor along that axis, if one is the cause.
    loop: scf.For | None = None
    #: Or else the tensor that cannot be computed again. If neither, too much is computed again.
    value: Value[Any] | None = None

    @classmethod
    def at(cls, op: Op, reason: str, value: Value[Any] | None = None) -> NeedsWholeAxis:
        error = cls(op.loc, unsupported(op, reason).diagnostics[0].message)
        error.value = value
        return error

    @classmethod
    def to_carry(cls, loop: scf.For, value: Value[Any]) -> NeedsWholeAxis:
        error = cls.at(
            loop, f"it must keep {value} in UB along an axis that is dynamic or too long"
        )
        error.loop = loop
        return error


class Tiling(NamedTuple):
    """How the axes are cut."""

    sizes: Mapping[Axis, int]
    #: The axes that one tile covers.
    held: Sequence[Axis]


class Read(NamedTuple):
    """A tile that was loaded."""

    value: Value[Any]
    memref: Value[Any]
    position: Position
    scope: Scope


@dataclass
class Carrying:
    """A loop of the function while it is emitted, with the parts of its values that it carries."""

    op: scf.For
    body: Scope
    bounds: list[Value[Any]]
    #: The number of a carried value, a position, and where that part is kept.
    parts: list[tuple[int, Position, Tile]] = field(default_factory=list)
    scalar_inits: list[Value[Any]] = field(default_factory=list)
    #: Once it is closed: each part's final value.
    results: dict[tuple[int, Position], Tile] = field(default_factory=dict)


class Values:
    """The tiles that have been computed, and what it takes to compute more."""

    def __init__(
        self, space: Space, tiling: Tiling, extents: Mapping[Axis, Index], root: Scope
    ) -> None:
        self.space = space
        self.tiling = tiling
        self.extents = extents
        self.root = root
        #: The span of each axis that the whole function sees one part of at a time.
        self.spans = {axis: self.span(axis, 0, root) for axis in tiling.held}
        #: For an op outside the loops that only compute: the outermost scope that it may go to.
        self.homes: dict[Op, Scope] = {}
        #: The contents of its buffer that each load is to read.
        self.versions: dict[array.Load, object] = {}
        #: The tensors that were stored, with the buffer and its contents afterwards.
        self.stored: dict[Value[Any], tuple[Value[Any], object]] = {}
        #: The loops that write memory. Each is emitted once, in its place.
        self.emitted: set[scf.For] = set()
        self.reads: list[Read] = []
        self.ramps: dict[Form, Value[Any]] = {}
        self._loops: dict[Block, Carrying] = {}
        self._known: dict[tuple[Value[Any], Position, Scope], Any] = {}

    def span(self, axis: Axis, start: Index, scope: Scope) -> Span:
        if not isinstance(start, int):
            scope.axes += (axis,)
        return Span(self.tiling.sizes.get(axis), start, self.extents[axis], scope)

    def step(self, axis: Axis) -> int:
        return self.tiling.sizes.get(axis, 1)

    def standing_position(self, value: Value[Any]) -> Position | None:
        """The tile of `value` that is current without a loop of its own, if there is one."""
        spans = [self.spans[axis] for axis in self.space.of(value) if axis in self.spans]
        return tuple(spans) if len(spans) == len(self.space.of(value)) else None

    def home(self, value: Value[Any]) -> Scope:
        owner, block = value.owner, value.block
        if isinstance(owner, Op) and owner in self.homes:
            return self.homes[owner]
        return self._loops[block].body if block in self._loops else self.root

    def scope_for(self, value: Value[Any], position: Position) -> Scope:
        return deepest([self.home(value), *(span.scope for span in position)])

    def run(self, steps: Steps[T]) -> T:
        """Answers the requests of a computation until it is done."""
        emission = self.root.emission
        stack: list[tuple[Steps[Any], Any, Any]] = [(steps, None, emission.loc)]
        answer: Any = None
        while stack:
            steps, key, emission.loc = stack[-1]
            try:
                value, position = steps.send(answer)
            except StopIteration as finished:
                answer = self._known[key] = finished.value
                stack.pop()
                continue
            key = value, position, self.home(value)
            if (answer := self._known.get(key)) is None:
                stack.append((self._compute(value, position), key, value.loc))
        result: T = answer
        return result

    def get(self, value: Value[Any], position: Position = ()) -> Tile:
        return self.run(_tile(value, position))

    def _compute(self, value: Value[Any], position: Position) -> Steps[Tile | Condition]:
        op = value.owner
        if isinstance(op, Block):
            if op in self._loops:
                return (yield from self._carry(self._loops[op], value, position))
            return Tile(value, self.root)
        self.root.emission.patience -= 1
        if self.root.emission.patience < 0:
            raise NeedsWholeAxis.at(op, "it would be computed again for too many reductions")
        # What was stored is read back, as what it was computed from may have been overwritten.
        is_in_memory = value in self.stored and self.standing_position(value) is None
        if is_in_memory and (found := self.load(value, *self.stored[value], position)):
            return found
        if not has_tensors(op):
            return (yield from self._scalar(op, value))
        rule = _rules.find(op)
        if rule is None:
            raise unsupported(op, "there is no tile op for it")
        return (yield from rule(op, value, position, self))

    def _scalar(self, op: Op, value: Value[Any]) -> Steps[Tile]:
        """Copies an op that uses no tensor."""
        inside = {result for each in op.walk() for result in each.results}
        inside.update(arg for each in op.walk() for block in each.regions for arg in block.args)
        mapping = {}
        for operand in [used for each in op.walk() for used in each.operands if used not in inside]:
            mapping[operand] = (yield operand, ()).value
        scope = self.root if isinstance(op, arith.Constant) else self.home(value)
        copies = scope.add(op.clone(mapping)).results
        for result, copy in zip(op.results, copies, strict=True):
            self._known[result, (), self.home(value)] = Tile(copy, scope)
        return Tile(copies[value.index], scope)

    def load(
        self, value: Value[Any], memref: Value[Any], version: object, position: Position
    ) -> Tile | None:
        """Loads a tile in the outermost scope in which the buffer has those contents, if any."""
        least = deepest([self.root, *(span.scope for span in position)]).depth
        scopes = [each for each in self.scope_for(value, position).outward() if each.depth >= least]
        scopes = [each for each in scopes if each.versions.get(memref) is version]
        if not scopes:
            return None
        scope, form = scopes[-1], Form.at(position)
        buffer = scope.alloc(form.shape, memref.type.element)
        buffer.hint = memref.name and f"{memref.name}_tile"
        scope.add(transfer(tile.Load, memref, position, buffer))
        self.reads.append(Read(value, memref, position, scope))
        return from_memory(Tile(buffer, scope, form), value.type.element)

    # Loops that carry values.

    def open_loop(self, op: scf.For, outer: Scope) -> Steps[Carrying]:
        bounds = []
        for bound in op.operands[:3]:
            bounds.append((yield bound, ()).value)
        body = outer.nested(op.induction.type)
        body.block.args[0].hint = op.induction.name
        self._loops[op.body] = Carrying(op, body, bounds)
        return self._loops[op.body]

    def _carry(self, loop: Carrying, value: Value[Any], position: Position) -> Steps[Tile]:
        body, outer, number = loop.body, loop.body.parent, value.index - 1
        assert outer is not None
        if value is loop.op.induction:
            return Tile(body.block.args[0], body)
        if any(span.scope.depth >= body.depth for span in position):
            raise NeedsWholeAxis.to_carry(loop.op, value)
        init = wide.require_no_excess(loop.op, (yield from _tile(loop.op.inits[number], position)))
        if is_tensor(value):
            form = Form.at(position)
            kept = Tile(outer.alloc(form.shape, init.element), body, form)
            kept.value.hint = value.name
            copy_into(kept.value, init, form, outer)
        else:
            loop.scalar_inits.append(init.value)
            kept = Tile(body.block.add_argument(value.type, value.name), body)
        loop.parts.append((number, position, kept))
        return kept

    def close_loop(self, loop: Carrying) -> Steps[None]:
        """Emits what the body yields, and makes the carried parts the loop's results."""
        op, body, outer = loop.op, loop.body, loop.body.parent
        assert outer is not None
        updates: list[Tile] = []
        while len(updates) < len(loop.parts):  # An update may need further parts.
            number, position, _ = loop.parts[len(updates)]
            update = yield from _tile(scf.yielded(op.body)[number], position)
            updates.append(wide.require_no_excess(op, update))
        kept = [part for _, _, part in loop.parts]
        buffers = {part.value for part in kept if not part.is_scalar}
        for place, (part, update) in enumerate(zip(kept, updates, strict=True)):
            if root_of(update.value) in buffers - {part.value}:
                updates[place] = replace(update, scope=body).apply(tile.Copy)
        scalars = []
        for part, update in zip(kept, updates, strict=True):
            if part.is_scalar:
                scalars.append(update.value)
            elif root_of(update.value) is not part.value:
                copy_into(part.value, update, part.form, body)
        types = [each.type for each in scalars]
        emitted = scf.For(*loop.bounds, loop.scalar_inits, outputs=types, body=body.close(*scalars))
        results = iter(outer.add(emitted).results)
        del self._loops[op.body]
        for number, position, part in loop.parts:
            result = op.results[number]
            final = Tile(next(results) if part.is_scalar else part.value, outer, part.form)
            # A part that does not depend on the loops around would outlive them here.
            if self.scope_for(result, position).depth >= outer.depth:
                self._known[result, position, self.home(result)] = final
            loop.results[number, position] = final


def transfer(
    kind: type[tile.Transfer], memref: Value[Any], position: Position, buffer: Value[Any]
) -> Op:
    rows = [axis for axis, span in enumerate(position[:-2]) if span.size]
    starts = [span.start for span in position]
    return kind.at(starts, memref=memref, buffer=buffer, row_axis=rows[0] if rows else None)


def _tile(value: Value[Any], position: Position) -> Steps[Tile]:
    return as_integers((yield value, position))


def _before_casts(value: Value[Any]) -> Value[Any]:
    """The integer that was widened to give this one."""
    while (
        isinstance(op := value.owner, arith.ExtSI | arith.IndexCast) and op.elements[1].width > 32
    ):
        value = op.source
    return value


def _fits_i32(scalar: Value[Any], values: Values) -> bool:
    """An extent is taken to fit, like the indices along it."""
    scalar = _before_casts(scalar)
    if (number := arith.constant_value(scalar)) is not None:
        return I32_MIN <= number <= I32_MAX
    return scalar.type.width <= 32 or scalar in values.extents.values()


def _only_meets_indices(value: Value[Any]) -> bool:
    """Whether it is only compared with iotas, so that it may saturate to i32."""
    for user in value.users:
        if isinstance(user, array.Broadcast):
            if user.source is value and not _only_meets_indices(user.result):
                return False
        elif not isinstance(user, array.Iota) and not (
            isinstance(user, arith.CmpI)
            and any(isinstance(_before_casts(each).owner, array.Iota) for each in user.operands)
        ):
            return False
    return True


@_rules
def _load(op: array.Load, value: Value[Any], position: Position, values: Values) -> Steps[Tile]:
    yield from ()
    element = value.type.element
    carrier(op, element)
    if element.width > 32 and not (is_scratch(op.buffer) or _only_meets_indices(value)):
        raise too_wide(op, element)
    found = values.load(value, op.buffer, values.versions[op], position)
    if found is None:
        reason = f"its value is used after {op.buffer} is overwritten, and does not fit UB"
        raise NeedsWholeAxis.at(op, reason, value)
    return found


@_rules
def _elementwise(
    op: arith.Elementwise, value: Value[Any], position: Position, _: Values
) -> Steps[Tile | Condition]:
    operands = []
    for operand in op.operands:
        operands.append((yield operand, position if is_tensor(operand) else ()))
    return _named(lower_elementwise(op, operands), value)


def _named(result: Answer, value: Value[Any]) -> Answer:
    if isinstance(result, Tile) and not result.is_scalar:
        result.value.hint = result.value.hint or value.name
    return result


@_rules
def _broadcast(
    op: array.Broadcast, value: Value[Any], position: Position, values: Values
) -> Steps[Tile | Condition]:
    source: Tile | Condition = yield op.source, tuple(position[axis] for axis in op.kept_axes)
    if isinstance(source, Tile) and not is_tensor(op.source):
        may_saturate = _fits_i32(op.source, values) or _only_meets_indices(value)
        return from_scalar(op, source, may_saturate=may_saturate)
    kept = [axis in op.kept_axes for axis, span in enumerate(position) if span.size]
    return source.transposed() if kept == [True, False] else source


@_rules
def _iota(op: array.Iota, value: Value[Any], position: Position, values: Values) -> Steps[Tile]:
    yield from ()
    axis, span = op.normalised_axis, position[op.normalised_axis]
    start = span.scope.value(arith.IndexCast(span.scope.emission.value(span.start), result=i32))
    indices = Tile(start, span.scope)
    if span.size:
        steps = ramp(span.size, values.root)
        indices = steps if span.start == 0 else steps + indices
    is_first = span.size and any(each.size for each in position[axis + 1 :])
    return wrapped(indices.transposed() if is_first else indices, value.type.element)


@_rules
def _reduce(op: array.Reduce, value: Value[Any], position: Position, values: Values) -> Steps[Tile]:
    reduction = Reduction(op, values.ramps, values.root)
    number, scope = op.normalised_axis, values.scope_for(value, position)
    axis = values.space.of(op.source)[number]

    sources: list[Tile] = []

    def partial(span: Span, inside: Scope, of_excess: bool) -> Steps[Tile]:
        at = (*position[:number], span, *position[number:])
        sources.append(x := (yield from _tile(op.source, at)))
        x = x.excess if of_excess and x.excess else replace(x, excess=None)
        return reduction.of_tile(reduction.enter(x), at, inside)

    def whole(*, of_excess: bool) -> Steps[Tile]:
        if axis in values.spans:
            return (yield from partial(values.spans[axis], scope, of_excess))
        if len(scope.axes) + 1 - len({*scope.axes, axis}) > 1:
            raise NeedsWholeAxis.at(op, "it would be computed again in too many loops", value)
        form = Form.at(position)
        total = Tile(scope.alloc(form.shape, reduction.element), scope, form)
        scope.add(tile.Fill(reduction.identity, dst=total.value))
        loop = scope.loop(0, values.extents[axis], values.step(axis), "k", over_tiles=True)
        with loop as (body, start):
            part = yield from partial(values.span(axis, start, body), body, of_excess)
            body.add(reduction.kind.combine(total.value, expand(part, form, body), dst=total.value))
        return total

    result = _named(reduction.leave((yield from whole(of_excess=False))), value)
    if sources[0].excess:
        return replace(result, excess=(yield from whole(of_excess=True)).clamp(-1, 1))
    if sign := reduction.identity_excess:
        return replace(result, excess=wide.excess_if_empty(values.extents[axis], sign, values.root))
    return result


@_rules
def _loop(op: scf.For, value: Value[Any], position: Position, values: Values) -> Steps[Tile]:
    if op in values.emitted:
        raise NeedsWholeAxis.to_carry(op, value)
    loop = yield from values.open_loop(op, values.scope_for(value, position))
    layout = values.space.of(value)
    for carried, result in zip(op.carried, op.results, strict=True):
        if result is value or (result.users and values.space.of(result) == layout):
            yield carried, position
    yield from values.close_loop(loop)
    return loop.results[value.index, position]
