"""Turns runs of `tile` or `pto.t*` ops into loops over logical vectors, for a5.

Afterwards each elementwise op, cast, comparison, selection, broadcast and reduction that registers
can compute is a part of a vector scope. A result that only its own loop uses has no buffer. Other
ops stay as they are. The attribute `tile.fused` records each loop, and why it ends.

    tile.exp ins(%x) outs(%e)              pto.vecscope {
    tile.add ins(%e, %x) outs(%y)    ->      scf.for %column = %c0 to %c1024 step %c64 {
                                               %v = pto.vmi.vload %x_ub[%column]
                                               %e = pto.vmi.vexp %v
                                               %s = pto.vmi.vadd %e, %v
                                               pto.vmi.vstore %s, %y_ub[%column]
                                             }
                                           }
"""

from __future__ import annotations

from typing import Any

from tilec.analysis.effects import Effects
from tilec.analysis.liveness import Liveness
from tilec.arch import A5
from tilec.dialects.func import Func
from tilec.dialects.interfaces import Allocation, BufferType, PipeOp, root_of, users_of
from tilec.dialects.module import arch_of
from tilec.dialects.pto import vpto
from tilec.dialects.tile import Discard
from tilec.ir import Attr, Builder, Module, Op, Value, module_pass
from tilec.passes._kernels import for_each_kernel
from tilec.passes._tile_lowering import Indices
from tilec.passes.tile_to_vmi import pto_ops, tile_ops  # noqa: F401 - they register rules.
from tilec.passes.tile_to_vmi.fusion import FusedLoop, Unfusable
from tilec.passes.tile_to_vmi.loops import LoopEmitter
from tilec.passes.tile_to_vmi.reading import assignment_of, reads
from tilec.passes.tile_to_vmi.runs import Candidates, fit_at_once, gather, only_names


@module_pass("tile-to-vmi")
def tile_to_vmi(module: Module, *, fuse: bool = True) -> None:
    """Computes tile ops in the vector registers of a5, with as few loops as their data allows.

    `fuse=false` gives each op a loop of its own, which shows what fusion saves. Calls of functions
    that use on-chip memory are inlined first.
    """
    for_each_kernel(module, lambda function: _lower(function, fuse))


def _lower(function: Func, fuse: bool) -> None:
    ops = [op for op in function.walk() if reads.find(op)]
    if not ops:
        return
    if (arch := arch_of(function)) is not A5:
        raise ops[0].error(f"needs the vector registers of {A5.name}, which {arch.name} lacks")
    liveness = Liveness(effects := Effects(function))
    assignments = {op: found for op in ops if (found := assignment_of(op, effects))}
    # Every loop is planned before the first is emitted, so that one liveness serves them all.
    plans = []
    for op in list(assignments):
        if op in assignments and (
            plan := _longest(gather(op, assignments, liveness), liveness, fuse)
        ):
            plans.append(plan)
            for each in plan[0].ops:
                del assignments[each]
    scopes = _Scopes(liveness)
    for plan in plans:
        scopes.emit(*plan)
    scopes.erase_replaced()


def _longest(
    candidates: Candidates, liveness: Liveness, fuse: bool
) -> tuple[FusedLoop, list[PipeOp], str] | None:
    """The loop over as many candidates as can be one, what must follow it, and why it ends."""
    count, reason = len(candidates.assignments), candidates.reason
    if not fuse:
        count, reason = 1, "fusion is off"
    while count:
        postponed, passed = candidates.postponed[count - 1], candidates.passed[count - 1]
        try:
            plan = FusedLoop(candidates.assignments[:count], liveness, postponed)
            others = (each for op in (*postponed, *passed) for each in op.operands)
            if count == 1 or fit_at_once([*_buffers(plan), *others], plan.ops[0], liveness):
                return plan, postponed, reason
            raise Unfusable("UB cannot hold the buffers of the next op as well")
        except Unfusable as problem:
            count, reason = (
                count - 1 if problem.position is None else problem.position,
                problem.reason,
            )
    return None


def _buffers(plan: FusedLoop) -> list[Value[Any]]:
    return [grid.buffer for grid in (*plan.inputs, *(each.grid for each in plan.outputs))]


class _Scopes:
    """Emits loops in program order. Neighbours share a vector scope while UB holds their buffers."""

    def __init__(self, liveness: Liveness) -> None:
        self._liveness = liveness
        self._indices = Indices(liveness.effects.function)
        self._replaced: list[Op] = []
        self._scope: vpto.VecScope | None = None
        self._loops: list[FusedLoop] = []

    def emit(self, plan: FusedLoop, postponed: list[PipeOp], reason: str) -> None:
        loops = [*self._loops, plan]
        buffers = (buffer for each in loops for buffer in _buffers(each))
        is_next = self._scope and self._follows(self._scope, plan)
        if self._scope and is_next and fit_at_once(buffers, loops[0].ops[0], self._liveness):
            scope, self._loops = self._scope, loops
        else:
            scope, self._loops = vpto.VecScope(loc=plan.ops[0].loc), [plan]
        self._scope = Builder.before(plan.ops[-1]).insert(scope)
        self._discard_outputs(plan, scope)
        LoopEmitter(plan, scope, self._indices).emit()
        vpto.FUSED.set(scope.attrs, (*vpto.FUSED.get(scope.attrs), _record(plan, reason)))
        for op in postponed:
            Builder.before(plan.ops[-1]).insert(op)
        for replaced in plan.ops:
            replaced.detach()
        self._replaced += plan.ops

    def _follows(self, scope: Op, plan: FusedLoop) -> bool:
        """Whether nothing that touches memory stands between a scope and the end of a loop."""
        op = scope.next
        while op is not None and op is not plan.ops[-1] and (op in plan.ops or only_names(op)):
            op = op.next
        return op is plan.ops[-1]

    def _discard_outputs(self, plan: FusedLoop, scope: Op) -> None:
        """Puts a `tile.discard` ahead of the scope for each buffer that the loop overwrites.

        Liveness cannot tell from a store through a pointer that the buffer's old contents are dead.
        """
        liveness, first = self._liveness, self._loops[0].ops[0]
        used = {root_of(each) for loop in self._loops[:-1] for each in _buffers(loop)}
        used.update(root_of(grid.buffer) for grid in plan.inputs)
        for root in dict.fromkeys(root_of(each.grid.buffer) for each in plan.outputs):
            is_free = isinstance(root.owner, Allocation) and not root.owner.is_pinned
            start, end = liveness.time[first], liveness.time[plan.ops[-1]]
            is_shared = any(
                start < liveness.time.get(user, -1) < end and user not in plan.ops
                for user in users_of(root)
            )
            is_dead = root not in used and not liveness.blocks_at(root, start - 1)
            if is_free and is_dead and not is_shared:
                Builder.before(scope).insert(Discard(root))

    def erase_replaced(self) -> None:
        """Erases the ops that loops have replaced, and the buffers and views that only they used."""
        pending = list(self._replaced)
        while pending:
            op = pending.pop()
            owners = [each.owner for each in op.operands if isinstance(each.type, BufferType)]
            op.erase()
            for owner in dict.fromkeys(owners):
                if isinstance(owner, Op) and only_names(owner) and not owner.results[0].users:
                    pending.append(owner)


def _record(plan: FusedLoop, reason: str) -> dict[str, Attr]:
    return {
        "line": plan.ops[0].loc.line,
        "ops": tuple(op.name for op in plan.ops),
        "shape": "x".join(map(str, plan.lengths)),
        "vector": "x".join(map(str, plan.chunking)),
        "sweeps": len(list(plan.sweeps())),
        "registers": plan.registers,
        "loads": len(plan.inputs),
        "stores": len(plan.outputs),
        "end": reason,
    }
