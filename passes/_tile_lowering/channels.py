"""What both targets need to know of a split function's channels, and how its cores meet."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tilec.arch import Pipe
from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import cores_needed
from tilec.dialects.module import PER_BLOCK, SCRATCH_SHAPE
from tilec.dialects.pto.comm import SyncAll
from tilec.dialects.pto.common import Barrier
from tilec.dialects.pto.cores import CUBE, VECTOR, Section, SyncSet, SyncWait, core_of
from tilec.ir import UNIT, Builder, Value
from tilec.ir.types import MemRefType, ScalarType
from tilec.passes._tile_lowering.indices import Indices

#: The slots of a ring. With three, each is released by itself; PTO releases two or four in pairs.
SLOTS = 3
#: The flags by which the vector cores say that they have come to a meeting, and the cube ends it.
_ARRIVED, _LEAVE = 2 * tile.CHANNELS, 15


@dataclass
class Channel:
    number: int
    goes_to_cube: bool
    element: ScalarType
    #: The elements of its largest tile.
    slot: int = 0
    #: Its ops in each section.
    ends: dict[Section, list[tile.ChannelOp]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{'to' if self.goes_to_cube else 'from'}_cube{self.number}"

    def add_ring(self, function: Func) -> Value[Any]:
        """Appends the scratch argument that holds each block's slots in global memory."""
        attrs = {SCRATCH_SHAPE.key: (SLOTS * self.slot,), PER_BLOCK.key: UNIT}
        return function.add_argument(MemRefType((None,), self.element), self.name, attrs)

    def ring_start(self, indices: Indices) -> tile.Index:
        """Where this block's slots start in that argument."""
        return indices.mul(indices.builder.value(tile.BlockIdx(), "block"), SLOTS * self.slot)


def channels_of(function: Func) -> list[Channel]:
    found: dict[int, Channel] = {}
    for op in function.find(tile.ChannelOp):
        kind = isinstance(op, tile.Send) != op.is_on_cube, op.buffer.type.element
        channel = found.setdefault(op.channel, Channel(op.channel, *kind))
        if kind != (channel.goes_to_cube, channel.element):
            raise op.error("gives its channel another direction or element type than it first had")
        section = op.enclosing(Section)
        if section is None or section.kind != (CUBE if op.is_on_cube else VECTOR):
            raise op.error("must stand in the section of the core that holds its buffer")
        channel.slot = max(channel.slot, op.tile.count)
        channel.ends.setdefault(section, []).append(op)
    return sorted(found.values(), key=lambda channel: channel.number)


def lower_meetings(function: Func) -> None:
    """Each core drains its pipes. The cube waits for both vector cores, and then lets them go."""
    cores = cores_needed(function.walk()) or {VECTOR}
    for op in function.find(tile.Meet):
        builder = Builder.before(op)
        builder.insert(Barrier(pipe=Pipe.ALL.value))
        if op.all_blocks:
            kind = "mix" if len(cores) > 1 else "aic_only" if CUBE in cores else "aiv_only"
            builder.insert(SyncAll(mode="hard", core_type=kind))
        elif not core_of(op):
            pass  # The block has only this core.
        elif core_of(op) == CUBE:
            builder.insert(SyncWait(on_pipe=Pipe.FIX.value, event_id=_ARRIVED))
            builder.insert(SyncSet(on_pipe=Pipe.FIX.value, event_id=_LEAVE))
        else:
            builder.insert(SyncSet(on_pipe=Pipe.MTE3.value, event_id=_ARRIVED))
            builder.insert(SyncWait(on_pipe=Pipe.MTE3.value, event_id=_LEAVE))
        # On a5 a wait holds up only its own pipe, so a barrier makes the other pipes wait too.
        builder.insert(Barrier(pipe=Pipe.ALL.value))
        op.erase()
