"""Walks a nest in order, and emits its stores inside the loop over the parallel domain.

Stores are put off for as long as no later op could tell, so that those of one shape share a sweep.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from tilec.dialects import array, scf, tile
from tilec.dialects.tile import Index
from tilec.ir import Block, Op, Value
from tilec.passes.array_to_tile import wide
from tilec.passes.array_to_tile.elements import to_memory
from tilec.passes.array_to_tile.indexed import IndexedAccess
from tilec.passes.array_to_tile.scopes import Emission, Form, Position, Scope, Span
from tilec.passes.array_to_tile.space import Layout, LoopAxis, TilingSpace
from tilec.passes.array_to_tile.tiles import expand
from tilec.passes.array_to_tile.values import AxisCuts, NeedsWholeAxis, Values, transfer


def _written_by(op: Op) -> list[Value[Any]]:
    return list(dict.fromkeys(sink.buffer for sink in op.find(array.Sink)))


@contextmanager
def spread_tiles(
    scope: Scope, counts: Sequence[Index], steps: Sequence[int]
) -> Iterator[tuple[Scope, list[Index]]]:
    """Deals the tiles of some axes out to the blocks in turn. Gives the start along each axis."""
    total: Index = 1
    for count in counts:
        total = scope.indices.mul(total, count)
    first, stride = scope.value(tile.BlockIdx(), "block"), scope.value(tile.BlockNum(), "blocks")
    with scope.loop(first, total, stride, "tile", over_tiles=bool(counts)) as (body, number):
        rest: Index = number
        starts: list[Index] = []
        for count, step in zip(counts[:0:-1], steps[:0:-1], strict=True):
            starts.append(body.indices.mul(body.indices.rem(rest, count), step))
            rest = body.indices.div(rest, count)
        starts += [body.indices.mul(rest, step) for step in steps[:1]]
        yield body, starts[::-1]


class NestLowering:
    """One attempt at emitting a nest with a given tiling."""

    values: Values

    def __init__(self, space: TilingSpace, tiling: AxisCuts, emission: Emission) -> None:
        self.nest, self.space, self.tiling = space.nest, space, tiling
        self.emission = emission
        self._pending: dict[Layout, list[array.Sink]] = {}
        self._pending_buffers: set[Value[Any]] = set()
        self._loads: dict[Value[Any], list[array.Load]] = {}
        self._read = {op.buffer for op in self.nest.find(array.Load)}
        self._has_stored = False
        #: The axes whose tiles are dealt out to the blocks.
        self.spread = [axis for axis in space.parallel if axis not in tiling.held]
        #: Whether each sweep is dealt out by itself, because they have no axis in common.
        self._are_apart = not self.spread and self._are_independent()

    def _are_independent(self) -> bool:
        sinks = self.nest.find(array.Sink)
        written = {sink.buffer for sink in sinks}
        held = set(self.tiling.held)
        dealt = [self.space.of(sink.value) for sink in sinks]
        if self.emission.shares_reductions:
            dealt += [self.space.of(op.source) for op in self.nest.find(array.Reduce)]
        return (
            len(written) == len(sinks)
            and not self.space.is_serial
            and not written & self._read
            and all(sink.parent is self.nest.body for sink in sinks)
            and not all(map(held.issuperset, dealt))
        )

    def emit(self) -> None:
        scope = root = Scope(self.emission, self.emission.block)
        with ExitStack() as loops:
            if not self.spread and not self._are_apart:
                scope = root = loops.enter_context(spread_tiles(root, [], []))[0]
            self.values = Values(self.space, self.tiling, root)
            self.values.is_shared = self._are_apart and self.emission.shares_reductions
            if self.spread:
                scope, spans = loops.enter_context(self._deal(root, self.spread))
                self.values.spans |= zip(self.spread, spans, strict=True)
            self._block(self.nest.body, scope)

    @contextmanager
    def _deal(self, scope: Scope, axes: Sequence[LoopAxis]) -> Iterator[tuple[Scope, list[Span]]]:
        steps = [self.values.step(axis) for axis in axes]
        counts = [
            scope.indices.ceil_div(axis.extent, step)
            for axis, step in zip(axes, steps, strict=True)
        ]
        with spread_tiles(scope, counts, steps) as (body, starts):
            yield body, [self.values.span(*pair, body) for pair in zip(axes, starts, strict=True)]

    def _block(self, block: Block, scope: Scope) -> None:
        values = self.values
        for op in block:
            if isinstance(op, array.Sink):
                self._pending.setdefault(self.space.of(op.value), []).append(op)
                self._pending_buffers.add(op.buffer)
                continue
            loads, written = op.find(array.Load), _written_by(op)
            if written or any(load.buffer in self._pending_buffers for load in loads):
                self._flush(scope)
            # Until memory changes, what does not depend on the tile may leave the blocks' loop.
            is_free = block is self.nest.body and not self._has_stored and not written
            values.homes[op] = values.root if is_free else scope
            self.emission.loc = op.loc
            if written:
                self._keep_loads(written)
                self._has_stored = True
                if isinstance(op, scf.For):
                    self._loop(op, scope)
                elif isinstance(op, scf.If):
                    self._branch(op, scope)
                continue
            values.versions |= {load: scope.versions.get(load.buffer) for load in loads}
            if isinstance(op, array.Load):
                self._loads.setdefault(op.buffer, []).append(op)
        self._flush(scope)

    def _keep_loads(self, buffers: Sequence[Value[Any]]) -> None:
        """Loads the pending tiles of buffers that are about to change, where they fit UB."""
        for buffer in buffers:
            for load in self._loads.pop(buffer, ()):
                if (position := self.values.standing_position(load.result)) is not None:
                    self.values.get(load.result, position)

    def _forget(self, block: Block) -> None:
        """Drops the pending loads of a region that has ended, since nothing can ask for them now."""
        for op in block:
            if isinstance(op, array.Load) and op in self._loads.get(op.buffer, ()):
                self._loads[op.buffer].remove(op)

    def _branch(self, op: scf.If, scope: Scope) -> None:
        condition = self.values.get(op.condition).value
        branches = [scope.nested() for region in op.regions if region.last]
        for region, branch in zip(op.regions, branches, strict=False):
            self._block(region, branch)
            self._forget(region)
        then, *otherwise = [branch.close() for branch in branches]
        scope.versions |= {buffer: object() for buffer in _written_by(op)}
        scope.add(scf.If(condition, then=then, otherwise=otherwise[0] if otherwise else None))

    def _loop(self, op: scf.For, scope: Scope) -> None:
        values = self.values
        values.emitted.add(op)
        loop = values.run(values.open_loop(op, scope))
        loop.body.versions |= {buffer: object() for buffer in _written_by(op)}
        for carried in op.carried:
            if (position := values.standing_position(carried)) is None:
                raise NeedsWholeAxis.to_carry(op, carried)
            values.get(carried, position)
        self._block(op.body, loop.body)
        values.run(values.close_loop(loop))
        self._forget(op.body)
        scope.versions |= {buffer: object() for buffer in _written_by(op)}

    def _flush(self, scope: Scope) -> None:
        """Emits the stores that were put off. Those that overwrite an input go last."""
        self._keep_loads([sink.buffer for sinks in self._pending.values() for sink in sinks])

        def lateness(sinks: list[array.Sink]) -> bool:
            return any(sink.buffer in self._read for sink in sinks)

        groups = sorted(self._pending.values(), key=lateness)
        self._pending, self._pending_buffers = {}, set()
        for sinks in groups:
            self._has_stored = True
            self._sweep(sinks, scope)

    def _sweep(self, sinks: list[array.Sink], scope: Scope) -> None:
        """Stores tensors of one layout, with loops along the axes that have none yet."""
        values, layout = self.values, self.space.of(sinks[0].value)
        spans = {
            number: values.spans[axis] for number, axis in enumerate(layout) if axis in values.spans
        }
        looped = [number for number in range(len(layout)) if number not in spans]
        self.emission.loc = sinks[0].loc
        with ExitStack() as loops:
            if self._are_apart:
                first = [number for number in looped if not layout[number].scans][:1]
                scope, dealt = loops.enter_context(self._deal(scope, [layout[n] for n in first]))
                spans |= zip(first, dealt, strict=True)
            for number in [each for each in looped if each not in spans]:
                spans[number] = loops.enter_context(values.walk(layout[number], scope, "j"))
                scope = spans[number].scope
            position = tuple(spans[number] for number in range(len(layout)))
            values.reads.clear()
            tiles = [self._prepare(sink, position, scope) for sink in sinks]
            self._require_own_tiles(sinks, position, [spans[number] for number in looped])
            for sink, buffer in zip(sinks, tiles, strict=True):
                self.emission.loc = sink.loc
                if isinstance(sink, array.ScatterAdd):
                    indices = [values.get(each, position) for each in sink.indices]
                    IndexedAccess(sink, position, indices, scope).scatter(buffer)
                    continue
                kind = tile.AtomicAdd if isinstance(sink, array.AtomicAdd) else tile.Store
                scope.add(transfer(kind, sink.buffer, position, buffer))
                scope.versions[sink.buffer] = object()
                # If the next sweep deals the tiles out anew, this block cannot read back what it
                # has stored.
                is_ours = not self._are_apart
                if kind is tile.Store and is_ours:
                    values.stored[sink.value] = sink.buffer, scope.versions[sink.buffer]

    def _prepare(self, sink: array.Sink, position: Position, scope: Scope) -> Value[Any]:
        self.emission.loc, element = sink.loc, sink.buffer.type.element
        x, form = self.values.get(sink.value, position), Form.at(position)
        if x.high is not None:
            return wide.to_buffer(x, form, scope, element)
        return expand(to_memory(x, element), form, scope)

    def _require_own_tiles(
        self, sinks: list[array.Sink], position: Position, swept: list[Span]
    ) -> None:
        """Checks that a sweep which overwrites a buffer reads only the tile that it is about to
        store.

        Any other tile of that buffer may have been overwritten already.
        """
        written = {sink.buffer: sink for sink in sinks}
        for read in self.values.reads:
            pairs = zip(position, read.position, strict=False)
            if read.memref in written and any(
                span in swept and other is not span and span.scope in read.scope.outward()
                for span, other in pairs
            ):
                reason = f"it overwrites parts of {read.memref} that are still needed"
                raise NeedsWholeAxis.at(written[read.memref], reason, read.value)
