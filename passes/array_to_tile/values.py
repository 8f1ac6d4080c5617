"""Computes any tile of any tensor, on demand.

A request is a tensor and a position. It is answered from requests for the operands, and each
answer is kept for as long as its position lasts. So an axis that a tile holds whole is computed
once, and one that is looped over is computed again in each loop that needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from tilec.analysis.dataflow import has_tensors, is_tensor
from tilec.dialects import arith, array, scf, tile
from tilec.dialects.interfaces import root_of
from tilec.dialects.tile import Index
from tilec.ir import Block, CompileError, Op, OpTable, Value
from tilec.ir.types import element_of, ui64
from tilec.passes.array_to_tile import wide
from tilec.passes.array_to_tile.elements import (
    from_memory,
    is_wide,
    unsupported,
)
from tilec.passes.array_to_tile.scopes import Form, Position, Scope, Span, deepest
from tilec.passes.array_to_tile.space import LoopAxis, TilingSpace
from tilec.passes.array_to_tile.tiles import Condition, Tile, as_integers, copy_into, variable

T = TypeVar("T")
Request = tuple[Value[Any], Position]
#: A computation that yields its requests, so that a long chain of ops needs no deep recursion.
Steps = Generator[Request, Any, T]

#: Each computes one tile of an op's result. They are in `rules.py`.
rules: OpTable[Callable[[Any, Value[Any], Position, Values], Steps[Tile | Condition]]] = OpTable()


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


class AxisCuts(NamedTuple):
    """How the axes are cut."""

    sizes: Mapping[LoopAxis, int]
    #: The axes that one tile covers.
    held: Sequence[LoopAxis]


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

    def __init__(self, space: TilingSpace, tiling: AxisCuts, root: Scope) -> None:
        self.space = space
        self.tiling = tiling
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
        #: Whether every block runs `root`, and they may share the reductions that stand there.
        self.is_shared = False
        self.reads: list[Read] = []
        self.ramps: dict[Form, Value[Any]] = {}
        #: The final state of each online sum, at each position where it has been computed.
        self.states: dict[tuple[array.Reduce, Position], list[Tile]] = {}
        self._loops: dict[Block, Carrying] = {}
        self._known: dict[tuple[Value[Any], Position, Scope], Any] = {}

    def span(self, axis: LoopAxis, start: Index, scope: Scope, direction: int = 0) -> Span:
        if not isinstance(start, int):
            scope.axes += (axis,)
        return Span(self.tiling.sizes.get(axis), start, axis.extent, scope, direction)

    @contextmanager
    def walk(self, axis: LoopAxis, scope: Scope, hint: str) -> Iterator[Span]:
        """A loop over the tiles of an axis. It starts at the end if all the axis's scans do."""
        step, is_reversed = self.step(axis), axis.scans == {True}
        last = (
            scope.indices.mul(scope.indices.ceil_div(axis.extent, step), step) if is_reversed else 0
        )
        with scope.loop(0, axis.extent, step, hint, over_tiles=True) as (body, counter):
            start = (
                body.indices.sub(body.indices.sub(last, step), counter) if is_reversed else counter
            )
            yield self.span(axis, start, body, -1 if is_reversed else 1)

    def step(self, axis: LoopAxis) -> int:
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

    def remember(self, value: Value[Any], position: Position, tile: Tile) -> None:
        """Keeps a tile that came with the answer to another request."""
        self._known[value, position, self.home(value)] = tile

    def get(self, value: Value[Any], position: Position = ()) -> Tile:
        return self.run(tile_of(value, position))

    def _compute(self, value: Value[Any], position: Position) -> Steps[Tile | Condition]:
        op = value.owner
        if isinstance(op, Block):
            if op in self._loops:
                return (yield from self._carry(self._loops[op], value, position))
            return Tile(value, self.root)
        self.root.emission.tiles_left -= 1
        if self.root.emission.tiles_left < 0:
            raise NeedsWholeAxis.at(op, "it would be computed again for too many reductions")
        # What was stored is read back, as what it was computed from may have been overwritten.
        is_in_memory = value in self.stored and self.standing_position(value) is None
        if is_in_memory and (found := self.load(value, *self.stored[value], position)):
            return found
        if not has_tensors(op):
            return (yield from self._scalar(op, value))
        rule = rules.find(op)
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
            self.remember(result, (), Tile(copy, scope))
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
        return unpacked(Tile(buffer, scope, form), value)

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
        init = yield from tile_of(loop.op.inits[number], position)
        if is_tensor(value):
            init = wide.Words.of(init).tile if is_wide(value.type.element) else init
            kept = variable(init, Form.at(position), outer, body)
            kept.value.hint = value.name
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
        # Computing an update may add further parts to the loop.
        while len(updates) < len(loop.parts):
            number, position, _ = loop.parts[len(updates)]
            updates.append((yield from tile_of(scf.yielded(op.body)[number], position)))
        pairs = list(zip((part for _, _, part in loop.parts), updates, strict=True))
        kept = [word for part, _ in pairs for word in part.words]
        updates = [
            w for part, x in pairs for w in (wide.Words.of(x).tile if part.high else x).words
        ]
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
            final = Tile(next(results), outer) if part.is_scalar else part.in_scope(outer)
            # Do not remember a part that belongs further out than this loop: it would be used
            # outside the scope that defines it.
            if self.scope_for(result, position).depth >= outer.depth:
                self.remember(result, position, final)
            loop.results[number, position] = final


def unpacked(loaded: Tile, value: Value[Any]) -> Tile:
    """The tile of a tensor, from its elements as memory holds them."""
    if is_wide(value.type.element) and not only_meets_indices(value):
        return wide.Words.split(loaded).tile
    return from_memory(loaded, value.type.element)


def before_casts(value: Value[Any]) -> Value[Any]:
    """The integer that was widened to give this one."""
    while isinstance(op := value.owner, arith.ExtSI | arith.IndexCast) and is_wide(op.elements[1]):
        value = op.source
    return value


def only_meets_indices(value: Value[Any]) -> bool:
    """Whether a value is only compared with iotas, so that saturating it to i32 changes nothing."""
    for user in value.users:
        if isinstance(user, array.Broadcast):
            if user.source is value and not only_meets_indices(user.result):
                return False
        elif not isinstance(user, array.Iota) and not (
            isinstance(user, arith.CmpI)
            and any(isinstance(before_casts(each).owner, array.Iota) for each in user.operands)
        ):
            return False
    return element_of(value.type) is not ui64


def transfer(
    kind: type[tile.Transfer], memref: Value[Any], position: Position, buffer: Value[Any]
) -> Op:
    rows = [axis for axis, span in enumerate(position[:-2]) if span.size]
    starts = [span.start for span in position]
    return kind.at(starts, memref=memref, buffer=buffer, row_axis=rows[0] if rows else None)


def tile_of(value: Value[Any], position: Position) -> Steps[Tile]:
    return as_integers((yield value, position))
