"""Regroups the axes of reductions, so that a GPU passes over their inputs as seldom as it can.

A chain becomes one reduction, whose rows run through several axes:

    sum(sum(x, axis 2), axis 0)  ->  sum(x, axes 0 and 2)

But where another reduction takes just some of those axes, a first step takes the same ones, and so
can share its nest:

    max(x, axis 1), sum(y, axes 0 and 1)  ->  max(x, axis 1), sum(sum(y, axis 1), axis 0)
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeGuard

from tilec.analysis.fusion import IterationSpace
from tilec.analysis.shapes import Extent, Shapes
from tilec.analysis.sweeps import online_form
from tilec.dialects import array
from tilec.dialects.array.combiners import MAX, MIN
from tilec.dialects.func import Func
from tilec.ir import Builder, Value


def regroup_reductions(function: Func) -> None:
    for op in function.find(array.Reduce):
        _merge(op)
    reductions = function.find(array.Reduce)
    if all(len(op.normalised_axes) < 2 for op in reductions):
        return
    shapes = Shapes(function)
    spaces = {op: IterationSpace.of(op, shapes) for op in reductions}
    reduced: dict[tuple[Extent, ...], dict[tuple[int, ...], None]] = {}
    for space in spaces.values():
        reduced.setdefault(space.shape, {})[space.reduced] = None
    online = {each for op in reductions if (form := online_form(op)) for each in (op, form.partner)}
    for op, space in spaces.items():
        fewer = [axes for axes in reduced[space.shape] if {*axes} < {*space.reduced}]
        if fewer and op not in online and _can_regroup(op):
            _split(op, min(fewer, key=len))


def _can_regroup(op: object) -> TypeGuard[array.Reduce]:
    """A sum of 16-bit floats rounds at each step, so its steps show in the result."""
    return isinstance(op, array.Reduce) and (
        op.combiner in (MAX, MIN) or op.accumulator is op.source.type.element
    )


def _merge(outer: array.Reduce) -> None:
    inner = outer.source.owner
    is_chain = type(inner) is type(outer) and len(outer.source.users) == 1
    if is_chain and _can_regroup(inner) and inner.parent is outer.parent:
        kept = [n for n in range(inner.source.type.rank) if n not in inner.normalised_axes]
        axes = [*inner.normalised_axes, *(kept[axis] for axis in outer.normalised_axes)]
        _replace(outer, _reduced(outer, inner.source, sorted(axes)))
        inner.erase()


def _split(op: array.Reduce, first: Sequence[int]) -> None:
    kept = [axis for axis in range(op.source.type.rank) if axis not in first]
    rest = [kept.index(axis) for axis in op.normalised_axes if axis not in first]
    inner = _reduced(op, op.source, first)
    inner.hint = f"{op.result.name or op.result.hint or op.kind}_of_rows"
    _replace(op, _reduced(op, inner, rest))


def _reduced(like: array.Reduce, source: Value, axes: Sequence[int]) -> Value:
    kind = type(like)
    op = kind(source, axes=axes) if len(axes) > 1 else kind(source, axis=axes[0])
    return Builder.before(like).value(op)


def _replace(op: array.Reduce, value: Value) -> None:
    value.name, value.hint = op.result.name, op.result.hint
    op.result.replace_uses_with(value)
    op.erase()
