"""The domain of each reduction: what is reduced, what is parallel, and where the result goes.

Everything follows from types, axes and use-def chains, and nothing from a target. A function is
legal for the row-vector schedule if one pass over each row, held whole, gives every output that
its reductions reach. Where it is not, each domain carries the reason.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from tilec.analysis.dataflow import Use, canonical, inputs_of, is_tensor, slice_of
from tilec.analysis.fusion import Cause, Conflict, Fusion, IterationSpace
from tilec.analysis.shapes import Extent, Shapes, spell_extents
from tilec.dialects import array, scf
from tilec.dialects.arith import Elementwise
from tilec.dialects.array.nest import Nest
from tilec.dialects.func import Func
from tilec.dialects.shape import Dim
from tilec.ir import Op, Value

T = TypeVar("T", bound=Hashable)

#: The longest row that one vector may hold.
MAX_ROW_VECTOR = 1 << 20

_UNDERSTOOD = (Elementwise, array.ArrayOp, Nest, Dim, scf.If, scf.For, scf.Yield)


class Rejection(NamedTuple):
    """Why the row-vector schedule is not legal."""

    code: str
    message: str
    #: The op at fault.
    op: Op


class Output(NamedTuple):
    """A kind of effect that a result reaches."""

    #: "mem.store" or "mem.atomic_add".
    sink: str
    shape: tuple[Extent, ...]


@dataclass(frozen=True)
class ReductionDomain:
    op: array.Reduce
    operand: Value
    result: Value
    #: The name of its combiner, such as "sum".
    kind: str
    #: Counted from the start.
    axis: int
    input_shape: tuple[Extent, ...]
    result_shape: tuple[Extent, ...]
    #: The `scf` ops around the reduction, outermost first.
    scope: tuple[Op, ...]
    #: Reductions of one input shape along one axis share a number.
    number: int
    #: Every reduction with that number, in the order of the text.
    members: tuple[array.Reduce, ...] = field(repr=False)
    #: The ops that broadcast the result, or what is computed elementwise from it.
    broadcasts: frozenset[array.Move]
    #: The stores that the result reaches, through any ops and regions. It is empty for a dead
    #: result.
    outputs: frozenset[Output]
    rejection: Rejection | None

    @property
    def space(self) -> IterationSpace:
        return IterationSpace(self.input_shape, (self.axis,))

    @property
    def extent(self) -> Extent:
        return self.input_shape[self.axis]

    @property
    def parallel_shape(self) -> tuple[Extent, ...]:
        """The extents over which the reduction is repeated, without those that are always 1."""
        return tuple(self.input_shape[axis] for axis in self.space.parallel)

    @property
    def peers(self) -> tuple[array.Reduce, ...]:
        """The other reductions on this domain."""
        return tuple(each for each in self.members if each is not self.op)

    @property
    def is_row_vector_legal(self) -> bool:
        return self.rejection is None


def reduction_domains(function: Func, shapes: Shapes | None = None) -> tuple[ReductionDomain, ...]:
    """One domain for each reduction, in the order of the text."""
    ops = function.body.walk()
    reductions = [op for op in ops if isinstance(op, array.Reduce)]
    if not reductions:
        return ()
    shapes = shapes or Shapes(function)
    sinks = [op for op in ops if isinstance(op, array.Sink)]
    outputs = _spread_back(
        [(Use(op, 0), Output(op.name, shapes.of(op.value))) for op in sinks], ops, lambda _: True
    )
    repeats = {op: None for op in ops if isinstance(op, array.Move) and op.indexing().repeated()}
    broadcasts = _spread_back(
        [(Use(op, 0), op) for op in repeats],
        ops,
        lambda value: not (value.owner in repeats or isinstance(value.owner, array.Reduce)),
    )
    groups: dict[IterationSpace, list[array.Reduce]] = {}
    for op in reductions:
        groups.setdefault(IterationSpace.of(op, shapes), []).append(op)
    shared = {space: (number, tuple(each)) for number, (space, each) in enumerate(groups.items())}
    escapes = [op for op in ops if not isinstance(op, _UNDERSTOOD)]
    used = slice_of(each for op in [*sinks, *escapes] for each in op.operands)
    live = [op for op in reductions if op.result in used]
    rejection = _rejection(live, sinks, escapes, used, shapes) if live else None
    return tuple(
        ReductionDomain(
            op,
            op.source,
            op.result,
            op.kind,
            op.normalised_axis,
            shapes.of(op.source),
            shapes.of(op.result),
            _scope(op),
            *shared[IterationSpace.of(op, shapes)],
            broadcasts.get(op.result, frozenset()),
            outputs.get(op.result, frozenset()),
            rejection if op.result in used else None,
        )
        for op in reductions
    )


def _scope(op: Op) -> tuple[Op, ...]:
    parent = op.parent_op
    if parent is None or isinstance(parent, Func):
        return ()
    return _scope(parent) if isinstance(parent, Nest) else (*_scope(parent), parent)


def _spread_back(
    seeds: list[tuple[Use, T]], ops: list[Op], passes: Callable[[Value], bool]
) -> dict[Value, frozenset[T]]:
    """Gives each tensor the labels of all the uses in `seeds` that it flows to.

    A label travels backwards only through the values for which `passes` holds.
    """
    labels: dict[Value, frozenset[T]] = {}

    def add(value: Value, more: frozenset[T]) -> bool:
        known = labels.get(value)
        if not is_tensor(value) or (known is not None and more <= known):
            return False
        labels[value] = more if known is None else known | more
        return True

    for use, label in seeds:
        add(use.value, frozenset([label]))
    # Later values go first, so that only what is in a region is visited again.
    pending = dict.fromkeys(result for op in ops for result in op.results)
    while pending:
        value, _ = pending.popitem()
        if value in labels and passes(value):
            for use in inputs_of(value):
                if add(use.value, labels[value]):
                    pending[use.value] = None
    return labels


def _reached(roots: list[Value], within: Mapping[Value, None]) -> set[Value]:
    """The values that are computed from any of the roots."""
    successors: dict[Value, list[Value]] = {}
    for value in within:
        for use in inputs_of(value):
            successors.setdefault(use.value, []).append(value)
    found: set[Value] = set()
    while roots:
        if (value := roots.pop()) not in found:
            found.add(value)
            roots += successors.get(value, ())
    return found


def _rejection(
    live: list[array.Reduce],
    sinks: list[array.Sink],
    escapes: list[Op],
    used: Mapping[Value, None],
    shapes: Shapes,
) -> Rejection | None:
    space = IterationSpace.of(live[0], shapes)
    for op in live:
        if (other := IterationSpace.of(op, shapes)) != space:
            message = f"{op.result} reduces {_spell(other)}, but {live[0].result} {_spell(space)}"
            return Rejection("several-domains", message, op)
    reached = _reached([op.result for op in live], used)
    for user in escapes:
        if any(canonical(operand) in reached for operand in user.operands):
            message = f"'{user.name}' uses a reduced value, and is not an elementwise op or a store"
            return Rejection("consumer", message, user)
    fusion = Fusion(space, shapes)
    for sink in sinks:
        if canonical(sink.value) in reached:
            extension = fusion.extension(sink)
            if extension is None:
                message = (
                    f"{sink.buffer} has the shape {spell_extents(shapes.of(sink.value))}, which is "
                    f"neither the input's nor the result's of a reduction over {_spell(space)}"
                )
                return Rejection("output-domain", message, sink)
            if extension.conflicts:
                return _explain(extension.conflicts[0])
            fusion.extend(extension)
    size = space.shape[live[0].normalised_axis].size
    if size is not None and size > MAX_ROW_VECTOR:
        message = f"a row has {size} elements, but a vector holds at most {MAX_ROW_VECTOR}"
        return Rejection("extent", message, live[0])
    return None


def _spell(space: IterationSpace) -> str:
    return f"axis {', '.join(map(str, space.reduced))} of {spell_extents(space.shape)}"


def _explain(conflict: Conflict) -> Rejection:
    user, value = conflict.use.user, conflict.use.value
    if conflict.cause is Cause.OPAQUE:
        message = f"{value} has an unknown layout: it does not come from a buffer argument"
        return Rejection("layout", message, user)
    if conflict.cause is Cause.TWO_PLACEMENTS:
        return Rejection("two-placements", f"{value} is used along two different axes", user)
    message = f"{value} is broadcast along the wrong axes, so a row needs other rows' results"
    return Rejection("broadcast", message, user)
