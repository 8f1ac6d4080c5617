"""The paths through a kernel's loops and branches, and which of them some run has taken."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from tilec.dialects.arith import constant_int, constant_value
from tilec.dialects.func import Func, reachable_ops
from tilec.dialects.scf import For, If
from tilec.driver.arguments import MAX_ARGUMENT_BYTES
from tilec.driver.flow import Flow
from tilec.ir import Op, Value
from tilec.ir.types import index


class Path(NamedTuple):
    """One way to go at a loop or a branch. A run takes it if `step` are two ops in a row."""

    fork: For | If
    step: tuple[Op, Op | None]
    #: What a remark calls it. A path that only skips code is tried too, but has no name, and is
    #: mentioned only if it traps.
    name: str = ""

    @property
    def controls(self) -> Sequence[Value[Any]]:
        """The condition, or the bounds and the step."""
        return self.fork.operands[:3]

    def __str__(self) -> str:
        return f"{self.name or 'the way past the branch'} at line {self.fork.loc.line}"


class Coverage:
    def __init__(self, function: Func) -> None:
        self.function = function
        self._paths = [path for op in reachable_ops(function) for path in _paths_of(op)]
        self._steps: set[tuple[Op, Op | None]] = set()
        self._ran: set[Op] = set()

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.function)

    def add(self, trace: Sequence[Op]) -> None:
        """Records a run, given as the ops that it executed."""
        self._steps.update(pairwise(trace))
        self._ran.update(trace)

    def has_run(self, op: Op) -> bool:
        return op in self._ran

    def missed(self) -> list[Path]:
        """The paths that no run took, though one came to where they start."""
        return [
            path
            for path in self._paths
            if path.step[0] in self._ran and path.step not in self._steps
        ]

    def missed_beyond(self, written: Coverage) -> list[Path]:
        """For a lowering: the missed paths that it added, and that some launch might take.

        That leaves out those in which no argument has a say, the guards against sizes that are too
        large to simulate, and those that only skip code, most of which guard against the impossible.
        """
        known = {(path.fork.loc, path.name) for path in written.missed()}
        paths = (path for path in self.missed() if (path.fork.loc, path.name) not in known)
        return [path for path in paths if path.name and self._is_steerable(path)]

    def _is_steerable(self, path: Path) -> bool:
        sources = self.flow.behind(path.controls)
        limits = (constant_int(each) or 0 for each in sources if each.type is index)
        is_too_large = max(limits, default=0) >= MAX_ARGUMENT_BYTES // 8
        return not is_too_large and any(each.owner is self.function.body for each in sources)


def _paths_of(op: Op) -> Iterator[Path]:
    if isinstance(op, If):
        known = constant_value(op.condition) is not None
        if not known or constant_value(op.condition):
            yield Path(op, (op, op.then.first), "the 'then' branch")
        if not known or not constant_value(op.condition):
            other = op.otherwise.first
            has_code = other is not None and bool(not other.terminator or other.operands)
            yield Path(op, (op, other or op.next), "the 'else' branch" * has_code)
    elif isinstance(op, For) and op.trip_count is None and op.body.last:
        yield Path(op, (op, op.body.first), "the loop")
        yield Path(op, (op.body.last, op.body.first), "a second trip of the loop")
        yield Path(op, (op, op.next))
