"""Rewrites a function whose tensors cannot be computed tile by tile as they stand.

A short loop is written out. Otherwise a tensor goes through global memory: through an output that
is free at the time, or else through a scratch buffer, which becomes an argument of the kernel.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Extent
from tilec.dialects import arith, array, scf
from tilec.dialects.func import Func
from tilec.ir import Builder, Op, Value
from tilec.passes.array_to_tile.prepare import add_scratch
from tilec.passes.array_to_tile.space import Layout, Space
from tilec.passes.array_to_tile.values import NeedsWholeAxis

#: A loop that cannot carry its tensors in UB is written out if it has at most this many trips.
#: The trips of nested loops multiply, and the limit is on their product.
_UNROLLED_TRIPS = 8
#: A chain of dependent reductions is cut after so many, as each recomputes all that came before.
_CHAINED_REDUCTIONS = 8


class Relief:
    def __init__(self, function: Func) -> None:
        self.function = function
        self.has_cut_chains = False
        self._saved: set[Value[Any]] = set()
        #: The loops of the nests that would grow too much if they were written out.
        self._rolled = _rolled_loops(function)

    def apply(self, problem: NeedsWholeAxis, space: Space) -> bool:
        """Returns whether it changed anything. It saves no tensor twice, so it comes to an end."""
        if problem.loop is not None:
            return self._lighten(problem.loop, space)
        if problem.value is None:
            self.has_cut_chains = True
            self._cut_chains(space)
        elif problem.value in self._saved:
            return False
        else:
            owner = problem.value.owner
            assert isinstance(owner, Op)
            self._save([(problem.value, self._scratch(problem.value, space))], Builder.after(owner))
        return True

    def _scratch(self, value: Value[Any], space: Space) -> Value[Any]:
        extents: list[Extent] = [axis.extent for axis in space.of(value)]
        return add_scratch(self.function, extents, value.type.element)

    def _save(
        self,
        buffers: Sequence[tuple[Value[Any], Value[Any]]],
        builder: Builder,
        earlier: frozenset[Op] | set[Op] = frozenset(),
    ) -> list[Value[Any]]:
        """Stores each tensor, and makes its users that are not `earlier` load it."""
        users = [[user for user in value.users if user not in earlier] for value, _ in buffers]
        for value, buffer in buffers:
            builder.insert(array.Store(value, buffer))
        copies = [builder.value(array.Load(buffer, result=value.type)) for value, buffer in buffers]
        for (value, _), copy, later in zip(buffers, copies, users, strict=True):
            self._saved |= {value, copy}
            for user in later:
                user.set_operands([copy if each is value else each for each in user.operands])
        return copies

    def _cut_chains(self, space: Space) -> None:
        done: set[Op] = set()
        live: dict[Value[Any], Value[Any] | None] = {}  # With the scratch buffer that holds it.
        layouts: dict[Value[Any], Layout] = {}
        free: dict[tuple[Layout, object], list[Value[Any]]] = {}
        reductions = 0
        for op in list(self.function.body):
            if (
                isinstance(op, array.Reduce)
                and (reductions := reductions + 1) > _CHAINED_REDUCTIONS
            ):
                reductions = 1
                for value in [each for each in live if done.issuperset(each.users)]:
                    if buffer := live.pop(value):
                        free.setdefault((layouts[value], value.type), []).append(buffer)
                pairs = []
                for value in [each for each, buffer in live.items() if buffer is None]:
                    spare = free.get((layouts[value], value.type))
                    pairs.append((value, spare.pop() if spare else self._scratch(value, space)))
                copies = self._save(pairs, Builder.before(op), done)
                for (value, buffer), copy in zip(pairs, copies, strict=True):
                    del live[value]
                    live[copy], layouts[copy] = buffer, layouts[value]
            done.update(op.walk())
            if isinstance(op, arith.Elementwise | scf.For):
                for value in filter(is_tensor, op.results):
                    if any(axis.is_revisited for axis in space.of(value)):
                        live[value], layouts[value] = None, space.of(value)

    def _lighten(self, loop: scf.For, space: Space) -> bool:
        """Makes a loop carry no tensor that is looped over."""
        trips = loop.trip_count
        if trips is not None and trips <= _UNROLLED_TRIPS and loop not in self._rolled:
            _unroll(loop, trips)
            return True
        long = [each for each in loop.results if not set(space.of(each)) <= set(space.parallel)]
        for result in long:
            buffer = _free_output(loop, result, space) or self._scratch(result, space)
            _carry_in_memory(loop, result, buffer)
        return bool(long)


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


def _free_output(loop: scf.For, result: Value[Any], space: Space) -> Value[Any] | None:
    """A buffer for the tensor that a store after the loop overwrites, and that nothing else uses."""
    op: Op | None = loop
    while op is not None and not isinstance(op.parent_op, Func):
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


def _carry_in_memory(loop: scf.For, result: Value[Any], buffer: Value[Any]) -> None:
    number, end = result.index, loop.body.last
    assert end is not None
    Builder.before(loop).insert(array.Store(loop.inits[number], buffer))
    Builder.before(end).insert(array.Store(end.operands[number], buffer))
    starts = Builder.at_start(loop.body), Builder.after(loop)
    for builder, value in zip(starts, (loop.carried[number], result), strict=True):
        value.replace_uses_with(builder.value(array.Load(buffer, result=result.type)))
    loop.inits = [each for place, each in enumerate(loop.inits) if place != number]
    end.set_operand_groups([end.operands[:number] + end.operands[number + 1 :]])
    del loop.body.args[number + 1]
    loop.results = tuple(each for each in loop.results if each is not result)
