"""The matrix product of whole tensors."""

from __future__ import annotations

import math

import numpy as np

from tilec.dialects.array.matmul import FusedMatmul, Matmul, Product
from tilec.ir.types import ScalarType
from tilec.sim.dtypes import Array, dtype_of, is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.semantics.array import mark_written

#: A product can be far larger than its factors, so it counts against the limit on executed ops.
_SUMS_PER_STEP = 16


def product(op: Product, run: Run, lhs: Array, rhs: Array, element: ScalarType) -> Array:
    """lhs @ rhs. It is computed in f64, which holds every sum of i8 products and is NumPy's fastest."""
    first = lhs.swapaxes(-1, -2) if op.transpose_a else lhs
    second = rhs.swapaxes(-1, -2) if op.transpose_b else rhs
    batches = {each.shape[:-2] for each in (lhs, rhs) if each.ndim > 2}
    if first.shape[-1] != second.shape[-2] or len(batches) > 1:
        shapes = ("x".join(map(str, each.shape)) for each in (lhs, rhs))
        raise run.machine.trap("cannot multiply {} by {} elements".format(*shapes))
    count = math.prod([*max(batches, default=()), first.shape[-2], second.shape[-1]])
    run.spend(count // _SUMS_PER_STEP)
    sums: Array = first.astype(np.float64) @ second.astype(np.float64)
    return (sums if is_float(lhs.dtype) else sums.astype(np.int64)).astype(dtype_of(element))


@executes
def matmul(op: Matmul, run: Run) -> Array:
    return product(op, run, run[op.lhs], run[op.rhs], op.result.type.element)


@executes
def fused_matmul(op: FusedMatmul, run: Run) -> None:
    lhs, rhs = (run.machine.read(run[each]).values for each in (op.lhs, op.rhs))
    sums, window = product(op, run, lhs, rhs, op.sums.type.element), run[op.sums]
    if sums.shape != window.shape:
        raise run.machine.trap(f"gives other extents than {op.sums} has")
    run.machine.write(window, sums)
    mark_written(window, run)
    run.region(op.body)
