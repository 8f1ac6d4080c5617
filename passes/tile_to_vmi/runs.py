"""Finds the ops that may become one loop, which need not be neighbours in the text.

The loop will stand where its last op stood. So a load or a store between its ops either stays, and
is then ahead of the loop, or if it touches the loop's buffers moves behind it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tilec.analysis.effects import BlockSet
from tilec.analysis.liveness import Liveness
from tilec.arch import Pipe, Space
from tilec.dialects.interfaces import BufferType, CrossCoreOp, PipeOp, SyncOp, View
from tilec.dialects.pto.tiles import SetValidShape
from tilec.dialects.tile import Discard
from tilec.ir import WRITE, Op, Value
from tilec.passes.tile_to_vmi.formulas import Assignment

#: The most ops in one loop. It keeps the search for the longest loop linear in the function.
_MOST_OPS = 48


class Candidates(NamedTuple):
    assignments: list[Assignment]
    #: For each assignment, the ops ahead of it that must follow a loop which it is in.
    postponed: list[list[PipeOp]]
    #: For each assignment, the ops ahead of it that stay ahead of such a loop.
    passed: list[list[Op]]
    #: Why the search found no further assignment.
    reason: str


class _Touched:
    """The memory that some ops read and write."""

    def __init__(self, liveness: Liveness) -> None:
        self._accesses = liveness.effects.accesses
        self._any: set[BlockSet] = set()
        self._written: set[BlockSet] = set()

    def add(self, op: PipeOp) -> None:
        for extent, effect, _, _ in self._accesses[op]:
            self._any.update(extent.overlapping)
            self._written.update(extent.overlapping if WRITE in effect else ())

    def must_precede(self, op: PipeOp) -> bool:
        return any(
            extent in (self._any if WRITE in effect else self._written)
            for extent, effect, _, _ in self._accesses[op]
        )


def only_names(op: Op) -> bool:
    """Whether it computes a scalar or names memory, and touches none."""
    return not isinstance(op, PipeOp) and not op.regions and (op.pure or op.removable)


def gather(first: Op, assignments: Mapping[Op, Assignment], liveness: Liveness) -> Candidates:
    found = Candidates([], [], [], "")
    fused, behind = _Touched(liveness), _Touched(liveness)
    postponed: list[PipeOp] = []
    passed: list[Op] = []
    op: Op | None = first
    while op is not None and not op.terminator:
        if isinstance(op, PipeOp) and op in assignments:
            if behind.must_precede(op):
                return found._replace(reason=f"the next op waits for '{postponed[-1].name}'")
            if len(found.assignments) == _MOST_OPS:
                return found._replace(reason=f"a loop takes at most {_MOST_OPS} ops")
            found.assignments.append(assignments[op])
            found.postponed.append(list(postponed))
            found.passed.append(list(passed))
            fused.add(op)
        elif isinstance(op, PipeOp) and _may_be_passed(op, liveness):
            # A load after a store begins the next tile, which is to overlap with this one.
            starts_anew = bool(postponed) and op.runs_on() is Pipe.MTE2
            must_follow = fused.must_precede(op) or behind.must_precede(op)
            if starts_anew or (must_follow and (op.results or op.runs_on() is not Pipe.MTE3)):
                return found._replace(reason=_stopped_by(postponed[0] if postponed else op))
            if must_follow:
                postponed.append(op)
                behind.add(op)
            else:
                passed.append(op)
        elif not only_names(op) and not (isinstance(op, SetValidShape) and not postponed):
            return found._replace(reason=_stopped_by(postponed[0] if postponed else op))
        op = op.next
    return found._replace(reason=_stopped_by(postponed[0]) if postponed else "its block ends")


def _may_be_passed(op: PipeOp, liveness: Liveness) -> bool:
    """Whether its effects on memory are all that orders it."""
    is_plain = not op.regions and not isinstance(op, CrossCoreOp | SyncOp | View | Discard)
    has_effects = bool(liveness.effects.accesses.get(op))
    return is_plain and has_effects and op.runs_on() in (Pipe.MTE2, Pipe.MTE3, Pipe.S, Pipe.V)


def _stopped_by(op: Op) -> str:
    if isinstance(op, PipeOp) and not op.regions and op.runs_on() is Pipe.V:
        return f"'{op.name}' follows, and stays a library call"
    return f"'{op.name}' follows"


def fit_at_once(buffers: Iterable[Value], first: Op, liveness: Liveness) -> bool:
    """Whether UB holds these buffers together with all that is in use at the op `first`."""
    effects, time = liveness.effects, liveness.time[first]
    memories = {extent.memory for each in buffers for extent, _ in effects.extents(each)}
    more = sum(
        memory.type.nbytes
        for memory in memories
        if isinstance(memory, Value) and isinstance(memory.type, BufferType)
        if memory.type.space is Space.UB and not liveness.blocks_at(memory, time)
    )
    return liveness.bytes_at(first) + more <= effects.arch.memories[Space.UB].safe_size
