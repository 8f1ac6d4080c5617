"""How one tile of each kind of array op follows from tiles of its operands."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.sweeps import Online, online_form
from tilec.dialects import arith, array, scf, tile
from tilec.dialects.array.combiners import ONLINE_RULES
from tilec.dialects.array.schedule import ONLINE
from tilec.dialects.tile import Index
from tilec.ir import Op, Value
from tilec.ir.types import MemRefType, i32
from tilec.passes.array_to_tile import wide
from tilec.passes.array_to_tile.elements import (
    I32_MAX,
    I32_MIN,
    carrier,
    from_scalar,
    is_wide,
    rounded,
    wrapped,
)
from tilec.passes.array_to_tile.elementwise import lower_elementwise
from tilec.passes.array_to_tile.indexed import IndexedAccess
from tilec.passes.array_to_tile.reductions import Reduction, TileLanes
from tilec.passes.array_to_tile.scopes import Form, Position, Scope, Span, deepest
from tilec.passes.array_to_tile.space import MOST_BLOCKS, LoopAxis
from tilec.passes.array_to_tile.tiles import Condition, Tile, assign, constant, ramp, variable
from tilec.passes.array_to_tile.values import (
    NeedsWholeAxis,
    Steps,
    Values,
    before_casts,
    only_meets_indices,
    rules,
    tile_of,
    unpacked,
)

Answer = TypeVar("Answer", bound=Tile | Condition)


def _fits_i32(scalar: Value[Any], values: Values) -> bool:
    """Whether a scalar is known to fit an i32. Extents are assumed to, as the indices along them."""
    scalar = before_casts(scalar)
    if (number := arith.constant_value(scalar)) is not None:
        return I32_MIN <= number <= I32_MAX
    return scalar.type.width <= 32 or any(scalar is axis.extent for axis in values.space.axes)


@rules
def _load(op: array.Load, value: Value[Any], position: Position, values: Values) -> Steps[Tile]:
    yield from ()
    carrier(op, value.type.element)
    found = values.load(value, op.buffer, values.versions[op], position)
    if found is None:
        reason = f"its value is used after {op.buffer} is overwritten, and does not fit UB"
        raise NeedsWholeAxis.at(op, reason, value)
    return found


@rules
def _gather(op: array.Fetch, value: Value[Any], position: Position, values: Values) -> Steps[Tile]:
    carrier(op, value.type.element)
    indices = []
    for each in op.indices:
        indices.append((yield from tile_of(each, position)))
    scope = deepest([values.scope_for(value, position), *(each.scope for each in indices)])
    return _named(unpacked(IndexedAccess(op, position, indices, scope).gather(), value), value)


@rules
def _elementwise(
    op: arith.Elementwise, value: Value[Any], position: Position, _: Values
) -> Steps[Tile | Condition]:
    operands = []
    for operand in op.operands:
        operands.append((yield operand, position if is_tensor(operand) else ()))
    return _named(lower_elementwise(op, operands), value)


def _named(result: Answer, value: Value[Any]) -> Answer:
    if isinstance(result, Tile) and value.name:
        result.named(value.name)
    return result


@rules
def _move(
    op: array.Move, value: Value[Any], position: Position, values: Values
) -> Steps[Tile | Condition]:
    axes = [axis or 0 for axis in op.indexing().sources()]
    source: Tile | Condition = yield op.source, tuple(position[axis] for axis in axes)
    if isinstance(source, Tile) and not is_tensor(op.source):
        return _repeated(op, op.source, source, values)
    tiled = [axis for axis, span in enumerate(position) if span.size]
    columns = [axis for axis in axes if axis in tiled][-1:]
    return source if columns in ([], tiled[-1:]) else source.transposed()


def _repeated(op: Op, scalar: Value[Any], x: Tile, values: Values) -> Tile:
    """The tile `x` of a scalar, for an op that puts it into every element."""
    if is_wide(scalar.type) and not (
        _fits_i32(scalar, values) or only_meets_indices(op.results[0])
    ):
        return wide.from_scalar(x)
    return from_scalar(op, x)


@rules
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


def _sweep(
    op: array.Reduce,
    position: Position,
    values: Values,
    starts: Sequence[Tile],
    step: Callable[[Position, Scope, list[Tile]], Steps[Sequence[Tile]]],
    *,
    is_shared: bool = False,
) -> Steps[list[Tile]]:
    """Loops along the reduced axis. `step` gets a tile's position and the state, and gives the next.
    If the loop `is_shared`, each block takes some of the tiles."""
    number, scope, form = (
        op.normalised_axis,
        values.scope_for(op.result, position),
        Form.at(position),
    )
    axis: LoopAxis = values.space.of(op.source)[number]
    if len(scope.axes) + 1 - len({*scope.axes, axis}) > 1:
        raise NeedsWholeAxis.at(op, "it would be computed again in too many loops", op.result)
    with _share(axis, values) if is_shared else values.walk(axis, scope, "k") as span:
        at, body = (*position[:number], span, *position[number:]), span.scope
        state = [variable(start, form, scope, body) for start in starts]
        for kept, following in zip(state, (yield from step(at, body, state)), strict=True):
            assign(kept, following)
    return [each.in_scope(scope) for each in state]


@rules
def _reduce(op: array.Reduce, value: Value[Any], position: Position, values: Values) -> Steps[Tile]:
    number = op.normalised_axis
    reduction = Reduction.of(op, op.combiner, op.result.type.element, values.ramps, values.root)
    axis = values.space.of(op.source)[number]
    is_shared = (
        values.is_shared and values.scope_for(value, position) is values.root and not axis.scans
    )
    if axis not in values.spans and not is_shared and (pair := _online_pair(op, values)):
        return (yield from _reduce_online(*pair, value, position, values))

    def partial(at: Position, inside: Scope) -> Steps[Tile]:
        return reduction.of_tile(reduction.enter((yield from tile_of(op.source, at))), at, inside)

    def step(at: Position, body: Scope, state: list[Tile]) -> Steps[list[Tile]]:
        return [reduction.accumulate(state[0], (yield from partial(at, body)))]

    if axis in values.spans:
        at = (*position[:number], values.spans[axis], *position[number:])
        total = yield from partial(at, values.scope_for(value, position))
    else:
        (total,) = yield from _sweep(
            op, position, values, [reduction.identity], step, is_shared=is_shared
        )
        total = _merged(total, position, reduction) if is_shared else total
    return _named(reduction.leave(total), value)


def _sharing_blocks(root: Scope) -> Index:
    return root.indices.min(root.value(tile.BlockNum(), "blocks"), MOST_BLOCKS)


@contextmanager
def _share(axis: LoopAxis, values: Values) -> Iterator[Span]:
    """A loop over this block's tiles of an axis."""
    root, step = values.root, values.step(axis)
    block, blocks = root.value(tile.BlockIdx(), "block"), _sharing_blocks(root)
    is_spare = root.indices.min(root.indices.div(block, MOST_BLOCKS), 1)
    first = root.indices.add(root.indices.mul(block, step), root.indices.mul(is_spare, axis.extent))
    stride = root.indices.mul(blocks, step)
    with root.loop(first, axis.extent, stride, "k", over_tiles=True) as (body, start):
        yield values.span(axis, start, body)


def _merged(part: Tile, position: Position, reduction: Reduction) -> Tile:
    """Combines the partial results of all blocks, which exchange them through global memory.

    Every block combines all the parts in the same order, so all get the same result.
    """
    root, shape, buffers = part.scope, part.form.shape, []
    sizes = [root.emission.value(span.extent) for span in position if span.size]
    for word in part.words:
        type = MemRefType((MOST_BLOCKS, *shape), word.element)
        buffers.append(root.value(array.Alloc([], result=type), "parts"))
        at: list[Index] = [root.value(tile.BlockIdx(), "block"), *[0] * len(shape)]
        root.add(tile.Store.at(at, sizes, memref=buffers[-1], buffer=word.value))
    root.add(tile.Meet(all_blocks=True))
    with root.loop(0, _sharing_blocks(root), 1, "other") as (body, other):
        total, words = variable(reduction.identity, part.form, root, body), []
        for buffer in buffers:
            words.append(Tile(body.alloc(shape, buffer.type.element), body, part.form))
            body.add(
                tile.Load.at([other, *[0] * len(shape)], memref=buffer, buffer=words[-1].value)
            )
        low, *high = words
        assign(total, reduction.accumulate(total, replace(low, high=high[0] if high else None)))
    return total.in_scope(root)


def _online_pair(op: array.Reduce, values: Values) -> tuple[array.Reduce, Online] | None:
    """The online sum that `op` is, or is the partner of, with its rule.

    It is None if a store stands between the sum and its partner, which then cannot share a sweep.
    """
    for other in op.parent or ():
        if (
            isinstance(other, array.Reduce)
            and ONLINE.get(other.attrs)
            and (form := online_form(other))
        ):
            partner = form.partner
            is_beside = partner.parent is op.parent and values.homes.get(
                partner
            ) is values.homes.get(other)
            if is_beside and op in (other, partner):
                return other, form
    return None


def _reduce_online(
    op: array.Reduce, online: Online, wanted: Value[Any], position: Position, values: Values
) -> Steps[Tile]:
    """Computes a sum and its partner in one sweep, and gives the one that is wanted."""
    partner, combiner = online.partner.result, ONLINE_RULES[online.rule]
    if (state := values.states.get((op, position))) is None:
        fields = combiner.fields(online.values.type.element)
        starts = [constant(each.identity, each.type, values.root) for each in fields]

        def step(at: Position, body: Scope, state: list[Tile]) -> Steps[Sequence[Tile]]:
            x, lanes = (
                (yield from tile_of(online.values, at)),
                TileLanes(op, at, body, values.ramps),
            )
            following = combiner.combine(lanes, list(map(lanes.beside, state)), x)
            return [
                replace(each, form=state[0].form) if any(each.form) else each for each in following
            ]

        state = values.states[op, position] = yield from _sweep(op, position, values, starts, step)
    axis, scope = values.space.of(op.source)[op.normalised_axis], state[0].scope
    row = TileLanes(op, (Span(None, 0, axis.extent, scope),), scope, values.ramps, is_whole=True)
    result = combiner.finish(row, state)[wanted is not partner]
    return _named(rounded(result, wanted.type.element), wanted)


@rules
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
