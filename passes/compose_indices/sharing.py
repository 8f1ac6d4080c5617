"""Finds the tensors that would be computed too often if every slice and gather were passed on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.analysis.dataflow import inputs_of, is_tensor
from tilec.dialects import array
from tilec.dialects.array.indexing import indexing_of
from tilec.ir import Op, Value

#: A tensor that is wanted at more indices than this is saved to memory instead.
MOST_COPIES = 10


def wanted_too_often(ops: Sequence[Op]) -> set[Value[Any]]:
    """Counts the different chains of slices, joins and gathers from each tensor to a store.

    In a chain of stencils that count would multiply at each step. A join asks for each of its
    operands at another index. A reshape or a broadcast is taken to add none, since what is split and
    merged again comes back to the same index.
    """
    chains: dict[Value[Any], set[object]] = {}
    found: set[Value[Any]] = set()
    for op in reversed(ops):
        for result in filter(is_tensor, op.results):
            own = chains.pop(result, None) or {None}
            if len(own) > MOST_COPIES and not isinstance(op, array.Load):
                found.add(result)
            if result in found or isinstance(op, array.Reduce):
                own = {None}
            indexing = indexing_of(op)
            moves = indexing and not indexing.is_aligned
            moves = moves and not isinstance(op, array.Reshaping | array.Broadcast)
            for number, use in enumerate(inputs_of(result)):
                more = {(id(op), number, hash(each)) for each in own} if moves else own
                chains.setdefault(use.value, set()).update(more)
    return found
