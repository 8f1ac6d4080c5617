"""Finds races between the blocks of a launch, which run at once on the chip and in turn here.

Two blocks race on a byte of global memory if one writes it and the other reads or writes it.
Blocks that only add to it atomically do not, and a write of the value already there changes
nothing that another block could have seen.
"""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from tilec.ir import Op
from tilec.sim.dtypes import Array
from tilec.sim.memory import Memory, Place


class Use(StrEnum):
    READ = "read"
    WRITE = "wrote"
    ADD = "added to"


#: The uses by an earlier block that each use races with.
_RIVALS = {
    Use.READ: (Use.WRITE, Use.ADD),
    Use.WRITE: (Use.WRITE, Use.ADD, Use.READ),
    Use.ADD: (Use.WRITE, Use.READ),
}


class Rival(NamedTuple):
    op: Op
    block: int
    use: Use
    address: int


class BlockLog:
    """Remembers the first op that used each byte of global memory in each way."""

    def __init__(self) -> None:
        self.block = 0
        #: Each access, numbered from 1, as its op and its block.
        self._visits: list[tuple[Op, int]] = []
        self._earlier_visits = 0
        self._marks: dict[tuple[Memory, Use], Array] = {}

    def next_block(self) -> None:
        self.block += 1
        self._earlier_visits = len(self._visits)

    def visit(self, op: Op, place: Place, use: Use, changed: Array | None = None) -> Rival | None:
        """Records an access, unless it races. `changed` says which bytes a write changes."""
        memory = place.memory
        for rival in _RIVALS[use] if self._earlier_visits else ():
            if (marks := self._marks.get((memory, rival))) is not None:
                visits = place.take(marks)
                racing = (visits > 0) & (visits <= self._earlier_visits)
                if changed is not None and rival is not Use.ADD:
                    racing &= changed
                if racing.any():
                    address = int(place.addresses()[racing.any(axis=-1)][0])
                    earlier, block = self._visits[int(visits[racing][0]) - 1]
                    return Rival(earlier, block, rival, address)
        self._visits.append((op, self.block))
        if (memory, use) not in self._marks:
            self._marks[memory, use] = np.zeros(memory.size, np.int32)
        visits = place.take(self._marks[memory, use])
        place.put(self._marks[memory, use], np.where(visits, visits, len(self._visits)))
        return None
