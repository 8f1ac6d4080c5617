"""Chooses where to cut a nest whose tensors cannot be computed tile by tile as they stand.

A short loop is written out. Otherwise a tensor goes through global memory: through an output that
is free at the time, or else through a temporary buffer, which becomes an argument of the kernel.
"""

from __future__ import annotations

from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Shapes
from tilec.dialects import arith, array, scf
from tilec.dialects.func import Func
from tilec.ir import Builder, Op, Value
from tilec.passes._extents import Extents
from tilec.passes.array_to_tile.space import TilingSpace
from tilec.passes.array_to_tile.values import NeedsWholeAxis
from tilec.passes.form_nests.policy import AscendPolicy
from tilec.passes.form_nests.spilling import Spiller

#: A loop that cannot carry its tensors in UB is written out if it has at most this many trips.
#: The trips of nested loops multiply, and the limit is on their product.
_UNROLLED_TRIPS = 8


class Cutter:
    def __init__(self, function: Func) -> None:
        self.function = function
        self.has_cut_chains = False
        self._saved: set[Value[Any]] = set()
        #: The loops that would make the code grow too much if they were written out.
        self._rolled = _rolled_loops(function)

    def cut(self, problem: NeedsWholeAxis, space: TilingSpace) -> bool:
        """Rewrites the function to get round `problem`, and returns whether anything changed.

        Repeated calls come to an end, because no tensor is saved to memory twice.
        """
        spiller = Spiller(Extents(self.function, Shapes(self.function)))

        def is_needed_twice(value: Value[Any]) -> bool:
            is_computed = isinstance(value.owner, arith.Elementwise | scf.For)
            return is_computed and any(axis.is_revisited for axis in space.of(value))

        if problem.loop is not None:
            return self._lighten(problem.loop, space, spiller)
        if problem.value is None:
            self.has_cut_chains = True
            spiller.cut_chains(space.nest.body, AscendPolicy.chains, is_needed_twice)
        elif problem.value in self._saved:
            return False
        else:
            self._saved |= {problem.value, spiller.cut_all(problem.value)}
        return True

    def _lighten(self, loop: scf.For, space: TilingSpace, spiller: Spiller) -> bool:
        """Stops a loop from carrying tensors that do not fit UB, and returns whether it changed.

        A short loop is written out. Any other passes those tensors through global memory.
        """
        trips = loop.trip_count
        if trips is not None and trips <= _UNROLLED_TRIPS and loop not in self._rolled:
            _unroll(loop, trips)
            return True
        for result in [
            each for each in loop.results if not set(space.of(each)) <= set(space.parallel)
        ]:
            spiller.route_results(loop, {result: _free_output(loop, result, space)})
        return spiller.changed


def _rolled_loops(function: Func) -> set[Op]:
    """The loops of each nest whose short loops, all written out, would copy an op too often."""
    ops = function.walk()[1:]
    copies: dict[Op | None, int] = {function: 1}
    #: For each op in a short loop that carries a tensor, the outermost such loop.
    nests: dict[Op | None, Op] = {}
    for op in ops:
        trips = op.trip_count if isinstance(op, scf.For) and any(map(is_tensor, op.results)) else 0
        is_short = trips and trips <= _UNROLLED_TRIPS
        copies[op] = copies[op.parent_op] * (trips if trips and is_short else 1)
        if is_short or op.parent_op in nests:
            nests[op] = nests.get(op.parent_op, op)
    too_large = {nests[op] for op in ops if copies[op] > _UNROLLED_TRIPS}
    return {op for op in ops if isinstance(op, scf.For) and nests.get(op) in too_large}


def _unroll(loop: scf.For, trips: int) -> None:
    builder, carried = Builder.before(loop), list(loop.inits)
    lower, step = (arith.constant_int(bound) or 0 for bound in (loop.lower, loop.step))
    for trip in range(trips):
        counter = arith.constant(builder, lower + trip * step, loop.induction.type)
        mapping = dict(zip(loop.body.args, [counter, *carried], strict=True))
        for op in list(loop.body)[:-1]:
            builder.insert(op.clone(mapping))
        carried = [mapping.get(value, value) for value in scf.yielded(loop.body)]
    loop.replace_with(*carried)


def _free_output(loop: scf.For, result: Value[Any], space: TilingSpace) -> Value[Any] | None:
    """A buffer for the tensor that a store after the loop overwrites, and that nothing else uses."""
    op: Op | None = loop
    while op is not None and op.parent_op is not space.nest:
        op = op.parent_op
    while op is not None:
        is_only_store = isinstance(op, array.Store) and not any(
            user is not op and isinstance(user, array.Load | array.Sink) for user in op.buffer.users
        )
        value = op.operands[0] if is_only_store else None
        if value and value.type is result.type and space.of(value) == space.of(result):
            return op.operands[1]
        op = op.next
    return None
