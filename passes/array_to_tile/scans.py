"""One tile of a scan: the scan within the tile, combined with the total of all that comes before.

Where a loop walks the axis in the scan's direction, it carries that total from tile to tile. Anywhere
else the total is reduced anew for each tile.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tilec.dialects import array, tile
from tilec.dialects.array.combiners import MAX, MIN, PROD, SUM, Fold
from tilec.ir import Value
from tilec.ir.types import i64, ui64
from tilec.passes.array_to_tile.elements import unsupported
from tilec.passes.array_to_tile.reductions import Reduction, is_last_axis, summed_words
from tilec.passes.array_to_tile.scopes import Form, Position
from tilec.passes.array_to_tile.tiles import Tile, assign, emit, variable
from tilec.passes.array_to_tile.values import Steps, Values, rules, tile_of
from tilec.passes.array_to_tile.wide import Words

_KINDS: dict[Fold, type[tile.Scan]] = {
    SUM: tile.CumSum,
    PROD: tile.CumProd,
    MAX: tile.CumMax,
    MIN: tile.CumMin,
}


@rules
def _scan(op: array.Scan, value: Value[Any], position: Position, values: Values) -> Steps[Tile]:
    if op.combiner not in _KINDS:
        raise unsupported(op, "there is no tile op for it")
    number, scope = op.normalised_axis, values.scope_for(value, position)
    reduction = Reduction.of(op, op.combiner, value.type.element, values.ramps, values.root)
    span, axis = position[number], values.space.of(value)[number]
    x = reduction.enter((yield from tile_of(op.source, position)))
    if span.size:
        x = (
            reduction.masked(x, position, scope)
            if op.reverse
            else x.filled(Form.at(position), scope)
        )
        x = _within(op, x, is_last_axis(position, number))
    if axis in values.tiling.held:
        return reduction.leave(x)

    others = Form.at((*position[:number], *position[number + 1 :]))
    later = (each for at, each in enumerate(position) if at != number)
    is_carried = (
        span.direction == (-1 if op.reverse else 1)
        and scope is span.scope
        and all(each.scope.depth < scope.depth for each in later)
    )
    if is_carried:
        assert scope.parent is not None
        before = variable(reduction.identity, others, scope.parent, scope)
    else:
        before = variable(reduction.identity, others, scope, scope)
        step = values.step(axis)
        ends = (scope.indices.add(span.start, step), span.extent) if op.reverse else (0, span.start)
        with scope.loop(*ends, step, "k") as (body, first):
            at = (*position[:number], values.span(axis, first, body), *position[number + 1 :])
            part = reduction.of_tile(reduction.enter((yield from tile_of(op.source, at))), at, body)
            assign(before.in_scope(body), reduction.accumulate(before.in_scope(body), part))
    is_across = bool(span.size) and is_last_axis(position, number)
    result = reduction.combined(x, before.transposed() if is_across else before)
    if is_carried:
        assign(before, _end_of(result, op, position) if span.size else result)
    return reduction.leave(result)


def _within(op: array.Scan, x: Tile, is_last: bool) -> Tile:
    def scanned(words: Tile) -> Tile:
        buffer = words.filled(x.form, x.scope).value
        fields = {"axis": -1 if is_last else 0, "reverse": op.reverse or None}
        return emit(_KINDS[op.combiner], x.scope, x.form, words.element, buffer, **fields)

    if x.high is None:
        return scanned(x)
    if op.combiner is SUM:
        return summed_words(x, scanned)
    element = ui64 if op.result.type.element is ui64 else i64
    return Words.split(scanned(Words.of(x).joined(x.form, x.scope).bitcast(element))).tile


def _end_of(result: Tile, op: array.Scan, position: Position) -> Tile:
    """The elements of a tile at which the scan leaves it."""
    number, (rows, cols) = op.normalised_axis, Form.at(position)
    last = 0 if op.reverse else (position[number].size or 1) - 1
    result = replace(result.filled(Form(rows, cols), result.scope), narrow=None)
    if is_last_axis(position, number):
        return result.picked(Form(None, rows), last, 0, cols or 1)
    return result.picked(Form(None, cols), last * (cols or 1), 0, 1)
