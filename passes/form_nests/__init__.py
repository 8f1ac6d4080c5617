"""Plans an array function as loop nests, from which every target makes its code.

Afterwards each op on tensors stands in an `array.nest`, and each nest starts from loads. What one
nest needs of another goes through a `mem.alloc` buffer:

    %cols = array.sum %v {axis = 0}            array.nest(%n0, %n1) {reduced = [0]} {
    %all = array.sum %cols {axis = 0}     ->     mem.store (array.sum (mem.load %x)), %buffer
    mem.store %all, %y                         }
                                               array.nest(%n1) {reduced = [0]} {
                                                 mem.store (array.sum (mem.load %buffer)), %y
                                               }

The target's policy says how much one nest can hold. Control flow stays inside a nest where it can.
A loop that stores, or that reduces rows which may be too long to hold, runs on a GPU's host.
"""

from __future__ import annotations

from functools import cache

from tilec.analysis.dataflow import has_tensors, is_tensor
from tilec.analysis.fusion import Cause, Conflict, Fusion
from tilec.analysis.shapes import Shapes
from tilec.dialects import arith, array, cf, scf
from tilec.dialects.array.indexing import indexing_of
from tilec.dialects.array.nest import Nest
from tilec.dialects.array.schedule import Schedule
from tilec.dialects.func import Func
from tilec.dialects.module import Level, levels_in
from tilec.dialects.shape import Dim
from tilec.ir import Op, Value, erase_dead_ops, function_pass
from tilec.passes._extents import Extents
from tilec.passes.form_nests import outlining
from tilec.passes.form_nests.grouping import group_sinks, host_ops, overwritten_loads
from tilec.passes.form_nests.policy import AscendPolicy, GpuPolicy, Policy, policy_of
from tilec.passes.form_nests.regrouping import regroup_reductions
from tilec.passes.form_nests.spilling import Spiller


@function_pass("form-nests")
def form_nests(function: Func) -> None:
    """Puts an array function's ops into loop nests, as large as the module's target can hold."""
    plan(function, policy_of(function))


def plan(function: Func, policy: Policy) -> None:
    if levels_in(function) != {Level.ARRAY} or _is_planned(function, policy):
        return
    if isinstance(policy, AscendPolicy):
        form_one_nest(function)
    else:
        _form_launches(function, policy)


def _is_planned(function: Func, policy: Policy) -> bool:
    nests = [sink.enclosing(Nest) for sink in function.find(array.Sink)]
    is_gpu = isinstance(policy, GpuPolicy)
    return bool(nests) and all(nest and bool(nest.variants) == is_gpu for nest in nests)


def _begin(function: Func) -> Extents:
    """Starts from ops that no earlier plan has marked, and that ask no tensor for its extents."""
    outlining.dissolve_nests(function)
    for argument in filter(is_tensor, function.args):
        raise function.error(f"takes the tensor {argument}; run results-to-buffers first")
    erase_dead_ops(function.body)
    queries, extents = function.find(Dim), Extents(function, Shapes(function))
    extents.answer_queries(queries)
    return extents


def form_one_nest(function: Func) -> Nest:
    extents, end = _begin(function), function.body.last
    assert end is not None
    if any(map(is_tensor, end.operands)):
        raise end.error("returns a tensor; run results-to-buffers first")
    inside: dict[Op, None] = {}
    for op in list(function.body)[:-1]:
        follows = any(each.owner in inside for nested in op.walk() for each in nested.operands)
        if follows or has_tensors(op):
            inside[op] = None
    nest = outlining.outline_function(function, extents, list(inside))
    outlining.record_sweeps(nest, AscendPolicy.online_rules)
    return nest


def _form_launches(function: Func, policy: GpuPolicy) -> None:
    if policy.schedule is Schedule.AUTO:
        regroup_reductions(function)
    extents = _begin(function)
    extents.assert_requirements()
    _detach_shapes(function, extents)
    spiller = Spiller(extents)
    hosts = _move_to_host(function, extents.shapes, policy, spiller)
    for block in [region for op in function.walk() if op in hosts for region in op.regions]:
        spiller.cut_chains(block, policy.chains, _is_computed)
    while (fusions := _cut(function, extents.shapes, spiller, policy)) is None:
        pass
    order = {op: number for number, op in enumerate(function.body.walk())}
    for fusion in fusions:
        nest = outlining.outline_fusion(fusion, extents, hosts, order)
        outlining.record_sweeps(nest, policy.online_rules)
        verdicts = policy.verdicts(nest, fusion.space)
        nest.variants = tuple(each.value for each, why in verdicts.items() if why is None)
    erase_dead_ops(function.body)
    outlining.drop_tensors(function, hosts)
    erase_dead_ops(function.body)
    _check_before_allocating(function)


def _check_before_allocating(function: Func) -> None:
    """Moves temporaries behind the opening assertions, without which an extent may be negative."""
    early: list[Op] = []
    for op in list(function.body):
        if isinstance(op, array.Alloc):
            early.append(op)
        elif isinstance(op, cf.Assert):
            for each in reversed(early):
                function.body.insert(each, op.next)
        elif op.regions or any(each.owner in early for each in op.operands):
            return


def _is_computed(value: Value) -> bool:
    return isinstance(value.owner, arith.Elementwise | array.Combining | scf.If | scf.For)


def _detach_shapes(function: Func, extents: Extents) -> None:
    """Replaces each operand that gives only a shape, so that no nest has to compute it."""
    shape_of = cache(extents.shape_of)
    for op in function.body.walk():
        if (indexing := indexing_of(op)) and indexing.shape_only:
            op.set_operands([
                shape_of(each) if is_tensor(each) and number in indexing.shape_only else each
                for number, each in enumerate(op.operands)
            ])  # fmt: skip


def _move_to_host(function: Func, shapes: Shapes, policy: GpuPolicy, spiller: Spiller) -> set[Op]:
    """Makes the control flow that no kernel can run pass its tensors in buffers. Returns all such ops."""
    hosts = host_ops(function, array.Sink | array.Alloc | array.View | array.Table | cf.Assert)
    for op in reversed(function.body.walk()):
        if isinstance(op, scf.If | scf.For) and (op in hosts or not policy.holds(op, shapes)):
            spiller.route_results(op, dict.fromkeys(filter(is_tensor, op.results)))
            hosts |= {op, op.parent_op or function}
    return hosts


def _cut(
    function: Func, shapes: Shapes, spiller: Spiller, policy: GpuPolicy
) -> list[Fusion] | None:
    """Makes one round of cuts. Returns the fusions once there is nothing left to cut."""

    def resolve(conflict: Conflict) -> None:
        use = conflict.use
        if conflict.cause is Cause.OPAQUE:
            raise use.user.error(
                f"uses {use.value}, which no launch can compute from buffer arguments"
            )
        spiller.cut(use)

    spiller.forget()
    fusions = group_sinks(function, shapes, resolve, policy.two_way)
    if not spiller.changed:
        for load in overwritten_loads(function, fusions):
            spiller.cut_all(load.result)
    if not spiller.changed:
        spiller.reuse_reductions(fusions)
    return None if spiller.changed else fusions
