"""Lets the cube core load the next factors from global memory while it multiplies these."""

from __future__ import annotations

from tilec.analysis.liveness import Liveness, is_private
from tilec.arch import Space
from tilec.dialects import scf, tile
from tilec.dialects.func import Func
from tilec.dialects.module import DOUBLE_BUFFERED, arch_of
from tilec.ir import Module, module_pass
from tilec.passes._kernels import for_each_kernel
from tilec.passes.double_buffer import buffers_to_double, double_loop, innermost_moving, may_wrap


@module_pass("prefetch-factors")
def prefetch_factors(module: Module) -> None:
    """Double-buffers the L1 buffers that each innermost loop loads, if L1 has room for both sets."""
    if module.find(tile.Matmul):
        for_each_kernel(module, _prefetch)


def _prefetch(function: Func) -> None:
    def loads(op: object) -> bool:
        return isinstance(op, tile.Load) and op.buffer.type.space is Space.L1

    loops = [loop for loop in function.find(scf.For) if any(map(loads, loop.walk()))]
    if not loops:
        return
    liveness, plans = Liveness(function), []
    factors = [op.result for op in function.find(tile.Alloc) if op.result.type.space is Space.L1]
    # Leave room for a whole ring of three slots for each tile that comes from the vector cores.
    slots = sum(3 * op.buffer.type.nbytes for op in function.find(tile.Receive) if op.is_on_cube)
    for loop in innermost_moving(loops):
        is_repeated = liveness.effects.arithmetic.trips(loop)[1] > 1
        # Sending the sums to the vector cores already gives the next trip's loads time to finish.
        if loop.find(tile.Send):
            continue
        if DOUBLE_BUFFERED.get(loop.attrs) or not is_repeated or may_wrap(loop, liveness):
            continue
        doubled = [
            each for each in buffers_to_double(loop, liveness) if any(map(loads, each.users))
        ]
        times = range(liveness.time[loop], liveness.end_time[loop])
        live = [
            each
            for each in factors
            if any(
                span.start < times.stop and span.end >= times.start for span in liveness.spans(each)
            )
            or not is_private(each)
        ]
        needed = slots + sum(each.type.nbytes for each in (*live, *doubled))
        if doubled and needed <= arch_of(function).memories[Space.L1].safe_size:
            plans.append((loop, doubled))
    for loop, doubled in plans:
        double_loop(loop, doubled, {})
