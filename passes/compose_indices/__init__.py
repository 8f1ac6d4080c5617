"""Turns the ops that move elements into the indices of loads and stores, so that they copy nothing.

    %v = mem.load %x                              %half = mem.view %x[0, 64] [%n, 64] [1, 1]
    %e = math.exp %v                         ->   %v = mem.load %half
    %h = tensor.extract_slice %e[0, 64] ...       %h = math.exp %v

Each store asks for its tensor at an index, and each op passes the request on to its operands. At a
buffer, an index that walks in even steps becomes a `mem.view`, and any other a `mem.gather`. Two
choices keep most indices of the first kind: a loop is split where a reshape splits it, and a store
is cut in parts where a concatenation changes from one operand to the next. Afterwards every op
reads its operands along whole axes, which is what a nest can hold.
"""

from __future__ import annotations

from tilec.analysis.shapes import Shapes
from tilec.dialects import array
from tilec.dialects.func import Func
from tilec.dialects.shape import Dim
from tilec.ir import Op, erase_dead_ops, function_pass
from tilec.passes._extents import Extents
from tilec.passes.compose_indices import rules  # noqa: F401 (it fills the table of rules)
from tilec.passes.compose_indices.composer import Composer
from tilec.passes.compose_indices.reading_back import read_outputs_back
from tilec.passes.form_nests.outlining import dissolve_nests
from tilec.passes.form_nests.policy import Policy, policy_of


@function_pass("compose-indices")
def compose_indices(function: Func) -> None:
    """Makes each reshape, slice, concatenation, pad, reversal and gather part of a load or a store."""
    compose(function, policy_of(function))


def compose(function: Func, policy: Policy) -> None:
    if not any(_needs_composing(op, policy) for op in function.body.walk()):
        return
    dissolve_nests(function)
    erase_dead_ops(function.body)
    if policy.reads_back:
        read_outputs_back(function)
    queries, extents = function.find(Dim), Extents(function, Shapes(function))
    extents.answer_queries(queries)
    extents.assert_agreements()
    extents.assert_requirements()
    Composer(extents, policy).rewrite()
    erase_dead_ops(function.body)


def _needs_composing(op: Op, policy: Policy) -> bool:
    if isinstance(op, array.Reduce):
        return len(op.normalised_axes) > 1 and not policy.reduces_several_axes
    if isinstance(op, array.Move):
        return not op.indexing().is_aligned or bool(op.indexing().extents)
    return isinstance(op, array.Join)
