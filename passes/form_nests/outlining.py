"""Moves ops into nests, records the plan on them, and takes them out again."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tilec.analysis.dataflow import canonical, has_tensors, is_tensor, slice_of
from tilec.analysis.fusion import Fusion
from tilec.analysis.shapes import TensorAxis
from tilec.analysis.sweeps import online_form, sweep_numbers
from tilec.dialects import array, scf
from tilec.dialects.array.indexing import indexing_of
from tilec.dialects.array.nest import Nest, Placement, state_placement
from tilec.dialects.array.schedule import ONLINE, PLAN_ATTRIBUTES, SWEEP
from tilec.dialects.func import Func
from tilec.dialects.shape import Dim
from tilec.ir import Builder, Op, Value
from tilec.passes._extents import Extents
from tilec.passes.form_nests.spilling import keep_results


def dissolve_nests(function: Func) -> None:
    """Puts the body of each nest in its place, and forgets the plan."""
    for op in function.body.walk():
        for attribute in PLAN_ATTRIBUTES if op.attrs else ():
            op.attrs.pop(attribute.key, None)
        if isinstance(op, Nest):
            builder = Builder.before(op)
            for each in op.body:
                builder.insert(each)
            op.erase()


def outline_function(function: Func, extents: Extents, ops: Sequence[Op]) -> Nest:
    """Makes one nest of ops at the top level, with a loop for each set of axes that are tied."""
    shapes, every = extents.shapes, [each for op in ops for each in op.walk()]
    loops: dict[TensorAxis, int] = {}
    sizes: list[Value[Any]] = []
    placements = {}
    for value in (value for op in every for value in op.results if is_tensor(value)):
        for tie, extent in zip(shapes.ties(value), shapes.of(value), strict=True):
            if loops.setdefault(tie, len(loops)) == len(sizes):
                sizes.append(extents.value(extent, value))
        placements[value] = tuple(loops[tie] for tie in shapes.ties(value))
    reduced = {
        loop
        for op in every
        if isinstance(op, array.Reduce)
        for loop, kept in zip(
            placements[canonical(op.source)], op.indexing().sources(), strict=True
        )
        if kept is None
    }
    nest = Builder.at_end(function.body).insert(Nest(sizes, reduced=sorted(reduced) or None))
    for op in ops:
        nest.body.insert(op)
    _record_placements(placements)
    return nest


def outline_fusion(
    fusion: Fusion, extents: Extents, hosts: Collection[Op], order: Mapping[Op, int]
) -> Nest:
    """Makes a nest of some sinks and of copies of all that they need, where the last of them stands."""

    def is_from_host(value: Value) -> bool:
        op = value.owner if isinstance(value.owner, Op) else value.owner.parent
        return (
            op is None
            or op in hosts
            or isinstance(op, Dim)
            or not (op.pure or op.removable or op.transparent)
        )

    last, space = fusion.sinks[-1], fusion.space
    needed = slice_of((each for sink in fusion.sinks for each in sink.tensors), is_from_host)
    owners = {each.owner for each in needed if isinstance(each.owner, Op)}
    sizes = [extents.value(extent, last.value) for extent in space.shape]
    nest = Builder.before(last).insert(Nest(sizes, reduced=space.reduced or None))
    if any(map(fusion.is_down, fusion.placements)):
        nest.along, nest.reduced = space.reduced, tuple(sorted(space.reduced + space.parallel))
    mapping: dict[Value, Value] = {}
    outermost = [op for op in owners if op.parent_op in hosts]
    for op in sorted([*outermost, *fusion.sinks], key=order.__getitem__):
        twin = nest.body.insert(op.clone(mapping))
        if twin.regions:
            _prune(twin, {mapping[each] for each in needed if each in mapping})
    for sink in fusion.sinks:
        sink.erase()
    _record_placements({mapping[value]: where for value, where in fusion.placements.items()})
    return nest


def drop_tensors(function: Func, hosts: Collection[Op]) -> None:
    """Leaves the host only the scalars of control flow whose tensors have been copied into nests."""
    for op in reversed(function.body.walk()):
        is_copied = isinstance(op, scf.If | scf.For) and op not in hosts and op.parent_op in hosts
        if (
            is_copied
            and has_tensors(op)
            and all(not each.users for each in op.results if is_tensor(each))
        ):
            _prune(op, slice_of(each for each in op.results if each.users))


def _prune(op: Op, needed: Collection[Value]) -> None:
    """Takes out of a loop or a branch whatever the needed values are not computed from."""
    assert isinstance(op, scf.If | scf.For)
    keep_results(op, [each for each in op.results if each in needed])
    for region in op.regions:
        for nested in list(reversed(region))[1:]:
            if not any(canonical(each) in needed for each in nested.results):
                if nested.pure or nested.removable or nested.transparent:
                    nested.erase()
            elif nested.regions:
                _prune(nested, needed)


def _record_placements(placements: Mapping[Value[Any], Placement]) -> None:
    for value, placement in placements.items():
        if isinstance(op := value.owner, Op) and indexing_of(op):
            state_placement(op, placement)


def record_sweeps(nest: Nest, rules: Collection[str]) -> None:
    """Says of each reduction in which pass over a long row it is computed, and by which combiner."""
    placements = nest.placements() if nest.along else {}
    for op, sweep in sweep_numbers(nest.body.walk(), rules).items():
        form = online_form(op)
        SWEEP.set(op.attrs, None if nest.reduces_down(op, placements) else sweep)
        ONLINE.set(op.attrs, form.rule if form and form.rule in rules else None)
