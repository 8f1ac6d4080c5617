"""Who has waited for whom, among the pipes of all the cores that run together.

Each op of a core gets the next step number. A clock holds, for every unit, the last of its steps
that is known to be done. Two accesses to a byte race if one writes and the clocks do not order
them, whatever order they ran in here.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tilec.arch import Pipe
from tilec.ir import Op


@dataclass(eq=False, slots=True)
class Unit:
    """One pipe of one core."""

    pipe: Pipe
    #: What a message calls its core.
    core: str
    #: The op of each step of its core.
    steps: list[Op]
    #: Its last step.
    issued: int = 0
    #: What is done when it starts its next op.
    clock: Clock = field(default_factory=dict)
    #: The steps that added to global memory atomically.
    atomic_steps: set[int] = field(default_factory=set)

    def progress(self) -> Clock:
        """What is done once the ops that it has been given so far are."""
        return {**self.clock, self: self.issued}

    def learn(self, done: Clock) -> None:
        clock = self.clock
        for unit, step in done.items():
            if step > clock.get(unit, 0):
                clock[unit] = step


Clock = dict[Unit, int]


@dataclass(eq=False)
class Signal:
    """What one core tells another: that everything in `done` is. `op` sent it."""

    op: Op
    done: Clock
    #: For the cost model: the cycle at which it arrives, and the event that it waited for.
    time: float = 0
    cause: Any = None
