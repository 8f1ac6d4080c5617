"""What a kernel's IR says about its arguments: how large each buffer is, and what scalars mean."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from tilec.analysis.shapes import Shapes
from tilec.dialects import arith, scf
from tilec.dialects.func import Func
from tilec.dialects.pto.common import AddPtr
from tilec.dialects.pto.tiles import MakeTensorView
from tilec.ir import Block, Op, Value
from tilec.ir.types import MemRefType

#: Dynamic extents by their distance from the last axis. None is a multiple of a block or a warp.
_MATRIX_EXTENTS = (781, 13)
_HIGHER_EXTENTS = (37, 5, 3, 2)


def memref_shapes(kernel: Func) -> dict[int, tuple[int, ...]]:
    """A shape for each memref argument, in which the extents that must agree do."""
    shapes = Shapes(kernel)
    ranks = {
        n: each.type.rank for n, each in enumerate(kernel.args) if isinstance(each.type, MemRefType)
    }
    choices = _MATRIX_EXTENTS if max(ranks.values(), default=0) <= 2 else _HIGHER_EXTENTS
    chosen: dict[tuple[int, int], int] = {}
    groups = [(extent.size, extent.sources) for extent in shapes.extents]
    groups += [(None, tuple(kernel.extents_held_by(n))) for n in range(len(kernel.args))]
    for size, sources in groups:
        sources = tuple((number, axis) for number, axis in sources if axis < ranks.get(number, 0))
        if sources:
            number, axis = max(sources, key=lambda source: ranks[source[0]])
            distance = min(ranks[number] - 1 - axis, len(choices) - 1)
            chosen |= dict.fromkeys(sources, choices[distance] if size is None else size)
    return {n: tuple(chosen[n, axis] for axis in range(rank)) for n, rank in ranks.items()}


def viewed_elements(
    views: Iterable[MakeTensorView], scalars: Mapping[Value, int]
) -> dict[Value, int]:
    """How many elements of each pointer its views cover, for those views that `scalars` decide."""
    known: dict[Value, int | None] = dict(scalars)
    sizes: dict[Value, int] = {}
    for view in views:
        pointer, shape, strides = view.pointer, view.shape, view.strides
        offsets = []
        while isinstance(pointer.owner, AddPtr):
            offsets.append(pointer.owner.elements)
            pointer = pointer.owner.pointer
        groups = [[_evaluate(each, known) for each in group] for group in (offsets, shape, strides)]
        moves, extents, steps = ([each for each in group if each is not None] for group in groups)
        if not any(None in group for group in groups):
            last = sum(moves) + sum((n - 1) * step for n, step in zip(extents, steps, strict=True))
            sizes[pointer] = max(sizes.get(pointer, 1), last + 1)
    return sizes


def _evaluate(value: Value, known: dict[Value, int | None]) -> int | None:
    pending = [value]
    while pending:
        current = pending[-1]
        op = current.owner
        if current in known:
            pending.pop()
        elif not isinstance(op, arith.IntBinary | arith.Cast):
            known[current] = arith.constant_int(current)
        elif missing := [operand for operand in op.operands if operand not in known]:
            pending += missing
        else:
            numbers = [n for operand in op.operands if (n := known[operand]) is not None]
            is_integer = len(numbers) == len(op.operands) and not isinstance(op, arith.IntToFloat)
            known[current] = op.evaluate(*numbers) if is_integer else None
    return known[value]


def arguments_behind(kernel: Func, values: Iterable[Value], around: Op | None = None) -> list[int]:
    """The arguments that these values are computed from, or that decide whether `around` runs."""
    pending = list(values)
    while around is not None and (around := around.parent_op):
        pending += around.operands
    seen = set(pending)
    while pending:
        owner = pending.pop().owner
        op = owner.parent if isinstance(owner, Block) else owner
        if op is not None and op is not kernel:
            inputs = {*op.operands, *(each for block in op.regions for each in scf.yielded(block))}
            pending += inputs - seen
            seen |= inputs
    return [number for number, argument in enumerate(kernel.args) if argument in seen]
