"""Makes the three cores meet wherever one touches global memory that another has written or read."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from tilec.analysis.affine import Arithmetic
from tilec.dialects import scf, tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import root_of
from tilec.ir import WRITE, Block, Builder, Op, Value
from tilec.ir.types import MemRefType
from tilec.passes.split_cores.lanes import Halves, row_axis
from tilec.passes.split_cores.sides import CUBE, side_of


class _Visit(NamedTuple):
    """An access to a memref."""

    op: Op
    memref: Value[Any]
    writes: bool
    #: Two visits with one `visitor` reach any element that they share from the same core.
    visitor: Hashable | None

    def clashes(self, other: _Visit) -> bool:
        return (
            self.memref is other.memref
            and (self.writes or other.writes)
            and (self.visitor is None or self.visitor != other.visitor)
            and not all(isinstance(each.op, tile.AtomicAdd) for each in (self, other))
        )


def add_meetings(function: Func, halves: Halves | None) -> None:
    arithmetic = Arithmetic()

    def visitor(op: Op) -> Hashable | None:
        if side_of(op) == CUBE:
            return CUBE
        if halves is None or not isinstance(op, tile.Transfer):
            return "first lane"
        if op.buffer not in halves:
            return "first lane" if isinstance(op, tile.Write) else "both lanes"
        # Windows that start at multiples of their height give each row to one lane for good.
        cut, axis = halves[op.buffer], row_axis(op)
        constant, terms = arithmetic.of(op.offsets[axis])
        is_aligned = all(each % cut.rows == 0 for each in (constant, *terms.values()))
        return (cut, axis) if is_aligned else None

    visits = {
        op: [
            _Visit(op, root_of(value), WRITE in effect, visitor(op))
            for value, effect in op.effects()
            if isinstance(value.type, MemRefType)
        ]
        for op in function.body.walk()
        if side_of(op)
    }
    _order(function.body, visits, repeats=False)


def _order(block: Block, visits: dict[Op, list[_Visit]], repeats: bool) -> None:
    """Puts a meeting between any two statements that clash, then does so inside each."""
    since: list[_Visit] = []
    before_first: list[_Visit] | None = None
    for statement in block:
        own = [visit for op in statement.walk() for visit in visits.get(op, ())]
        if (is_meeting := isinstance(statement, tile.Meet)) or _clash(since, own):
            if not is_meeting:
                Builder.before(statement).insert(tile.Meet())
            before_first, since = since if before_first is None else before_first, []
        since += own
        for region in statement.regions:
            _order(region, visits, repeats=not isinstance(statement, scf.If))
    if repeats and _clash(since, since if before_first is None else before_first):
        Builder.at_end(block).insert(tile.Meet())


def _clash(earlier: Iterable[_Visit], later: list[_Visit]) -> bool:
    pairs = [(first, second) for first in earlier for second in later if first.clashes(second)]
    for pair in pairs:
        for visit, other in pair, pair[::-1]:
            if not isinstance(visit.op, tile.Transfer | tile.ElementAccess):
                error = visit.op.error(
                    f"reaches {visit.memref} through a vector core's cache, which the cube core "
                    "does not see; move the element with 'tile.load' or 'tile.store'"
                )
                raise error.note(other.op.loc, f"the cube core uses {visit.memref} here")
    return bool(pairs)
