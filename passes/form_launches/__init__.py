"""Cuts a scheduled array function into GPU launches.

Afterwards each sink names its launch, and each launch is one loop nest that can be computed from
loads alone. What one launch needs of another goes through a `mem.alloc` buffer:

    %cols = array.sum %v {axis = 0}             %cols = array.sum %v {axis = 0}
    %all = array.sum %cols {axis = 0}     ->    mem.store %cols, %buffer {array.launch = 0}
    mem.store %all, %y                          %again = mem.load %buffer
                                                %all = array.sum %again {axis = 0}
                                                mem.store %all, %y {array.launch = 1}

Control flow stays inside a launch where it can. A loop that stores, or that reduces rows which may
be too long to hold, runs on the host with its tensors in buffers.
"""

from __future__ import annotations

from bisect import bisect_right

from tilec.analysis.dataflow import canonical, inputs_of, is_tensor, slice_of
from tilec.analysis.fusion import Cause, Conflict, Nest, Space
from tilec.analysis.launches import form_groups, host_ops, loads_in, refuse
from tilec.analysis.shapes import Shapes, axes_of
from tilec.analysis.sweeps import online_form, sweep_numbers
from tilec.dialects import arith, array, scf
from tilec.dialects.array.schedule import LAUNCH, ONLINE, SCHEDULE, SWEEP, VARIANTS, Schedule
from tilec.dialects.func import Func
from tilec.dialects.module import Level, levels_in
from tilec.ir import Builder, Op, Value, erase_dead_ops, function_pass
from tilec.passes.form_launches.temporaries import Temporaries
from tilec.passes.form_launches.variants import is_resident, variants_for

#: Launches and sweeps recompute what they share, so a chain of ops is cut at this length.
MAX_CHAIN = 128
#: What a reduction adds to that length.
_REDUCTION_LENGTH = 20


@function_pass("form-launches")
def form_launches(function: Func) -> None:
    """Cuts an array function into launches of one domain each, and lists each one's variants."""
    if levels_in(function) != {Level.ARRAY}:
        return
    schedule = Schedule(SCHEDULE.get(function.attrs) or Schedule.AUTO)
    while (nests := _cut(function, schedule)) is None:
        pass
    for number, nest in enumerate(nests):
        for sink in nest.sinks:
            LAUNCH.set(sink.attrs, number)
            VARIANTS.set(sink.attrs, None)
        variants = tuple(each.value for each in variants_for(nest, schedule))
        VARIANTS.set(nest.sinks[-1].attrs, variants)
    is_literal = schedule is Schedule.SCALAR  # The fallback relies on no identity.
    for op, sweep in sweep_numbers(function, online=not is_literal).items():
        online = None if is_literal else online_form(op)
        SWEEP.set(op.attrs, sweep)
        ONLINE.set(op.attrs, online.rule if online else None)


def _cut(function: Func, schedule: Schedule) -> list[Nest] | None:
    """Makes one round of cuts. Returns the launches once there is nothing left to cut."""
    erase_dead_ops(function.body)
    shapes = Shapes(function)
    temporaries = Temporaries(function, shapes)

    def resolve(conflict: Conflict) -> None:
        if conflict.cause is Cause.OPAQUE:
            refuse(conflict)
        temporaries.cut(conflict.use)

    if _place_control_flow(function, shapes, schedule, temporaries) or temporaries.changed:
        return None
    _shorten_chains(function, temporaries)
    nests = form_groups(function, shapes, resolve)
    if not temporaries.changed:
        for load in _overwritten_loads(function, nests):
            temporaries.cut_all(load.result)
    return None if temporaries.changed else nests


def _place_control_flow(
    function: Func, shapes: Shapes, schedule: Schedule, temporaries: Temporaries
) -> bool:
    """Moves to the host what no launch can hold. Returns whether a branch became selects."""
    hosts, flattened = host_ops(function), False
    for op in reversed(function.body.walk()):
        if not isinstance(op, scf.If | scf.For):
            continue
        spaces = [Space.of(each, shapes) for each in op.find(array.Reduce)]
        if op not in hosts and all(is_resident(space, schedule) for space in spaces):
            continue
        if op not in hosts and isinstance(op, scf.If) and _may_speculate(op):
            _flatten(op, shapes)
            flattened = True
        else:
            temporaries.route_results(op)
            hosts.add(op.parent_op or function)
    return flattened


def _may_speculate(op: scf.If) -> bool:
    inside = op.walk()[1:]
    return all(
        each.terminator or isinstance(each, array.Load) or (each.pure and not each.may_trap)
        for each in inside
    )


def _flatten(op: scf.If, shapes: Shapes) -> None:
    """if c {a} else {b}  ->  select(c, a, b), which costs arithmetic but no trip through memory"""
    builder = Builder.before(op)
    pairs = list(zip(scf.yielded(op.then), scf.yielded(op.otherwise), strict=True))
    for region in op.regions:
        for each in region:
            if not each.terminator:
                builder.insert(each)
    selects = [builder.insert(arith.Select(op.condition, *pair)) for pair in pairs]
    for select in selects:
        shapes.include(select)
    op.replace_with(*(select.result for select in selects))


def _shorten_chains(function: Func, temporaries: Temporaries) -> None:
    hosts = host_ops(function)
    needed = slice_of(sink.value for sink in function.find(array.Sink))
    #: The length of the chain that ends in each value, and the highest rank on the way.
    chains: dict[Value, tuple[int, int]] = {}
    for op in function.body.walk():
        for value in filter(is_tensor, op.results):
            inputs = [use.value for use in inputs_of(value)]
            inputs += [canonical(each) for inner in op.walk()[1:] for each in inner.operands]
            before = [
                (0, len(axes_of(value))),
                *(chains[each] for each in inputs if each in chains),
            ]
            length, rank = map(max, zip(*before, strict=True))
            length += _REDUCTION_LENGTH if isinstance(op, array.Reduce) else 1
            # Cutting a reduced value would leave the chain of full ones as long as it was.
            limit = MAX_CHAIN if rank == len(axes_of(value)) else 2 * MAX_CHAIN
            goes_on = value in needed and any(not isinstance(u, array.Sink) for u in value.users)
            is_cuttable = op.parent_op in hosts and not isinstance(op, array.Broadcast)
            if length >= limit and goes_on and is_cuttable:
                temporaries.cut_all(value)
            else:
                chains[value] = length, rank


def _overwritten_loads(function: Func, nests: list[Nest]) -> list[array.Load]:
    """The loads whose buffer has changed, or is changing, when a launch that needs them runs."""
    order = {op: number for number, op in enumerate(function.body.walk())}
    writes: dict[Value, list[int]] = {}
    for sink in function.find(array.Sink):
        writes.setdefault(sink.buffer, []).append(order[sink])
    found: dict[array.Load, None] = {}
    for nest in nests:
        own = {sink.buffer: nest.placement(sink.value) for sink in nest.sinks}
        for load in loads_in(nest.placements):
            later = writes.get(load.buffer, [])
            following = bisect_right(later, order[load])
            horizon = order[_horizon(nest.sinks[0], load)]
            is_stale = following < len(later) and later[following] < horizon
            placement = nest.placement(load.result)
            if is_stale or own.get(load.buffer, placement) != placement:
                found[load] = None
    return list(found)


def _horizon(sink: Op, load: Op) -> Op:
    """The op before which a write may run between the load and the sink's launch."""
    horizon, op = sink, sink.parent_op
    while op is not None and not op.contains(load):
        if isinstance(op, scf.For):
            assert op.body.last is not None
            horizon = op.body.last
        op = op.parent_op
    return horizon
