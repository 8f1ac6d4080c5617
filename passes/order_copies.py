"""Keeps the program order of a vector kernel that was written with no sync at all.

Such a kernel names UB by raw addresses, so `insert-sync` cannot tell which copies meet which vector
code. Afterwards every op of another pipe than the vector unit's has a barrier on all pipes on both
sides. That is right but overlaps nothing: a kernel that has any sync op is left to its own.

    pto.vecscope { ... }        pto.vecscope { ... }
    pto.mte_ub_gm ...      ->   pto.barrier <PIPE_ALL>
                                pto.mte_ub_gm ...
                                pto.barrier <PIPE_ALL>
"""

from __future__ import annotations

from tilec.arch import Pipe
from tilec.dialects.func import kernels, reachable_ops
from tilec.dialects.interfaces import PipeOp, SyncOp
from tilec.dialects.module import Level
from tilec.dialects.pto.common import Barrier
from tilec.ir import Builder, Module, Op, module_pass


@module_pass("order-copies")
def order_copies(module: Module) -> None:
    """Puts barriers around the copies of a vector kernel that has no sync op."""
    unordered: dict[Op, None] = {}
    for kernel in kernels(module):
        ops = reachable_ops(kernel)
        is_vector = any(op.level in (Level.VMI, Level.VPTO) for op in ops)
        if is_vector and not any(isinstance(op, SyncOp) for op in ops):
            pipe_ops = (op for op in ops if isinstance(op, PipeOp) and op.runs_on() is not Pipe.V)
            unordered.update(dict.fromkeys(pipe_ops))
    for op in unordered:
        if not (isinstance(op.prev, Barrier) and op.prev.pipe == Pipe.ALL):
            Builder.before(op).insert(Barrier(pipe=Pipe.ALL.value))
        Builder.after(op).insert(Barrier(pipe=Pipe.ALL.value))
