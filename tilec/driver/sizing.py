"""What a kernel's IR says about its arguments: how large each buffer is, and what scalars mean."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from tilec.analysis.shapes import Extent, Shapes
from tilec.dialects import arith, cf, scf
from tilec.dialects.array import Precondition, given
from tilec.dialects.func import Call, Func, reachable_ops
from tilec.dialects.pto.common import AddPtr
from tilec.dialects.pto.tiles import MakeTensorView
from tilec.ir import Block, Op, Value
from tilec.ir.types import MemRefType, TensorType

#: Dynamic extents by their distance from the last axis. None is a multiple of a block or a warp.
_MATRIX_EXTENTS = (781, 13)
_HIGHER_EXTENTS = (37, 5, 3, 2)
#: How far a size is raised in search of one that a reshape accepts.
_MOST_CHANGE = 1024
#: A size that every likely factor divides, so that a slope taken over it has no rounding in it.
_LARGE = math.factorial(16)


#: An axis of an argument: the argument's number, and the axis.
Axis = tuple[int, int]


class Extents:
    """The extents of a kernel's memref arguments. Dynamic ones that must agree have one leader."""

    def __init__(self, kernel: Func) -> None:
        self.ranks = {
            n: each.type.rank
            for n, each in enumerate(kernel.args)
            if isinstance(each.type, MemRefType | TensorType)
        }
        self._sizes: dict[Axis, int] = {}
        #: For each dynamic axis, the one of its group that is in the argument of the highest rank.
        self.leaders: dict[Axis, Axis] = {}
        shapes = Shapes(kernel)
        #: What reshapes and slices ask of the extents alone.
        self._conditions = [
            each
            for each in [*(each for _, each in shapes.requirements()), *_asserted(kernel, shapes)]
            if all(isinstance(n, Extent) and n.sources for n in (each.rhs - each.lhs).unknowns())
        ]
        groups = [(extent.size, extent.sources) for extent in shapes.extents]
        groups += [(None, tuple(kernel.extents_held_by(n))) for n in range(len(kernel.args))]
        for size, sources in groups:
            axes = [(number, axis) for number, axis in sources if axis < self.ranks.get(number, 0)]
            if size is not None:
                self._sizes |= dict.fromkeys(axes, size)
            elif axes:
                self.leaders |= dict.fromkeys(axes, max(axes, key=lambda a: self.ranks[a[0]]))

    def from_last(self, sizes: Sequence[int]) -> dict[Axis, int]:
        """A size for each leader, by its distance from the last axis. The last size repeats."""
        return {
            (number, axis): sizes[min(self.ranks[number] - 1 - axis, len(sizes) - 1)]
            for number, axis in self.leaders.values()
        }

    def shapes(self, chosen: Mapping[Any, Any]) -> dict[int, tuple[int, ...]]:
        """A shape for each memref, given the sizes of any of the leaders."""
        is_matrix = max(self.ranks.values(), default=0) <= 2
        usual = self.from_last(_MATRIX_EXTENTS if is_matrix else _HIGHER_EXTENTS)
        led = self._fitted({leader: chosen.get(leader, size) for leader, size in usual.items()})
        sizes = self._sizes | {axis: led[leader] for axis, leader in self.leaders.items()}
        return {n: tuple(sizes[n, axis] for axis in range(rank)) for n, rank in self.ranks.items()}

    def _fitted(self, sizes: dict[Axis, int]) -> dict[Axis, int]:
        """Changes one size at a time, each as little as it can, until the conditions hold."""

        def gap(condition: Precondition, changes: Mapping[Axis, int]) -> int:
            tried = sizes | dict(changes)
            more, less = (
                side.evaluate(lambda n: tried[self.leaders[n.sources[0]]], _computed)
                for side in (condition.rhs, condition.lhs)
            )
            return more - less

        def holds(condition: Precondition, changes: Mapping[Axis, int]) -> bool:
            return (found := gap(condition, changes)) == 0 or (
                found > 0 and condition.relation == "<="
            )

        def remedies(condition: Precondition) -> Iterator[dict[Axis, int]]:
            unknowns = (n for side in (condition.lhs, condition.rhs) for n in side.unknowns())
            roots = {}
            for axis in (self.leaders[each.sources[0]] for each in unknowns):
                at_zero = gap(condition, {axis: 0})
                slope = gap(condition, {axis: _LARGE}) - at_zero
                roots[axis] = -at_zero * _LARGE // slope if slope else sizes[axis]
            for axes in ([each for each in roots if each not in settled], roots):
                for change, axis in product(range(_MOST_CHANGE), axes):
                    if (size := roots[axis] + change) > 0 and holds(condition, {axis: size}):
                        yield {axis: size}

        settled: set[Axis] = set()
        for _ in range(4 * len(self._conditions)):
            broken = (each for each in self._conditions if not holds(each, {}))
            if not (change := next((n for each in broken for n in remedies(each)), None)):
                break
            sizes, settled = sizes | change, settled | set(change)
        return sizes


def _computed(kind: type[arith.IntBinary], lhs: int, rhs: int) -> int:
    """One step of an extent's formula. A size that is tried may be 0, and a quotient by it is 0."""
    try:
        return int(kind.function(lhs, rhs))
    except ZeroDivisionError:
        return 0


def _asserted(kernel: Func, shapes: Shapes) -> Iterator[Precondition]:
    """What the `cf.assert`s at the top of a kernel ask of its extents, as those of JAX do."""
    for op in kernel.body:
        test = op.condition.owner if isinstance(op, cf.Assert) else None
        if isinstance(test, arith.CmpI) and test.predicate in ("eq", "sge"):
            more, less = (shapes.resolve(given(each)) for each in test.operands)
            yield Precondition(less, "==" if test.predicate == "eq" else "<=", more, "")


def viewed_elements(
    kernel: Func, views: Iterable[MakeTensorView], scalars: Mapping[Value, int]
) -> dict[Value, int]:
    """How many elements of each pointer its views cover, for those views that `scalars` decide."""
    known: dict[Value, int | None] = dict(scalars)
    sizes: dict[Value, int] = {}
    passed = _passed_values(kernel)
    for argument, value in passed.items():
        known[argument] = _evaluate(value, known)
    for view in views:
        pointer, shape, strides = view.pointer, view.shape, view.strides
        offsets = []
        while pointer in passed or isinstance(pointer.owner, AddPtr):
            if isinstance(pointer.owner, AddPtr):
                offsets.append(pointer.owner.elements)
            pointer = passed.get(pointer) or pointer.owner.operands[0]  # type: ignore[union-attr]
        groups = [[_evaluate(each, known) for each in group] for group in (offsets, shape, strides)]
        moves, extents, steps = ([each for each in group if each is not None] for group in groups)
        if not any(None in group for group in groups):
            last = sum(moves) + sum((n - 1) * step for n, step in zip(extents, steps, strict=True))
            sizes[pointer] = max(sizes.get(pointer, 1), last + 1)
    return sizes


def _passed_values(kernel: Func) -> dict[Value[Any], Value[Any]]:
    """What each argument is, of the functions that are called from one place. Callers come first."""
    calls = [op for op in reachable_ops(kernel) if isinstance(op, Call)]
    times = Counter(call.function for call in calls) + Counter([kernel])
    once = (call for call in calls if times[call.function] == 1)
    return {a: v for call in once for a, v in zip(call.function.args, call.arguments, strict=False)}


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
    seen, passed = set(pending), _passed_values(kernel)
    while pending:
        value = pending.pop()
        owner = value.owner
        if value in passed:
            pending += {passed[value]} - seen
            seen.add(passed[value])
            continue
        op = owner.parent if isinstance(owner, Block) else owner
        if op is not None and op is not kernel:
            inputs = {*op.operands, *(each for block in op.regions for each in scf.yielded(block))}
            pending += inputs - seen
            seen |= inputs
    return [number for number, argument in enumerate(kernel.args) if argument in seen]
