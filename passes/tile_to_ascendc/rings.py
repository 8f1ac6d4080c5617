"""Makes of each channel a ring of slots in global memory, and two flags between the cores.

The consumer raises `free` once for each slot at the start, and again whenever it has read one. The
producer waits for that, writes the next slot, and raises `ready`. Each end keeps the place of its
next slot as a value, which every loop and branch on its way passes on.
"""

from __future__ import annotations

from typing import Any

from tilec.arch import BLOCK_BYTES
from tilec.dialects import arith, asc, scf, tile
from tilec.dialects.func import Func
from tilec.dialects.pto.cores import Section, SyncSet, SyncWait
from tilec.dialects.pto.tiles import GetSubblockIdx
from tilec.dialects.tile import Index
from tilec.ir import Block, Builder, Op, Value
from tilec.ir.types import index
from tilec.passes._tile_lowering import Indices
from tilec.passes._tile_lowering.channels import SLOTS, Channel, channels_of
from tilec.passes.tile_to_ascendc.cube import operands


def lower_channels(function: Func, indices: Indices) -> None:
    for channel in channels_of(function):
        ring = _Ring(channel, channel.add_ring(function), indices)
        for section, ops in channel.ends.items():
            ring.lower_end(section, ops)


class _Ring:
    def __init__(self, channel: Channel, memref: Value[Any], indices: Indices) -> None:
        self.channel, self.memref, self.indices = channel, memref, indices
        self.ready, self.free = 2 * channel.number, 2 * channel.number + 1
        self.start: Index = 0

    def lower_end(self, section: Section, ops: list[tile.ChannelOp]) -> None:
        pipe, is_producer = ops[0].runs_on(), isinstance(ops[0], tile.Send)
        for op in ops:
            if isinstance(op, tile.Release):
                op.erase()
        builder = self.indices.builder = Builder.at_start(section.body)
        self.start = self.channel.ring_start(self.indices)
        for _ in range(SLOTS):
            if is_producer:  # No flag may stay raised when the kernel ends.
                Builder.at_end(section.body).insert(
                    SyncWait(on_pipe=pipe.value, event_id=self.free)
                )
            else:
                builder.insert(SyncSet(on_pipe=pipe.value, event_id=self.free))
        self._pass_on(section.body, 0)

    def _is_own(self, op: Op) -> bool:
        return isinstance(op, tile.ChannelOp) and op.channel == self.channel.number

    def _pass_on(self, block: Block, slot: Index) -> Index:
        """Lowers this end's ops in a block, given the next slot. Gives the next slot after it."""
        indices = self.indices
        for op in block:
            if isinstance(op, tile.ChannelOp) and self._is_own(op):
                indices.before(op)
                self._move(op, indices.add(self.start, indices.mul(slot, self.channel.slot)))
                slot = indices.rem(indices.add(slot, 1), SLOTS)
                op.erase()
            elif any(map(self._is_own, op.walk())):
                slot = self._through(op, indices.value(slot))
        return slot

    def _through(self, op: Op, slot: Value[Any]) -> Value[Any]:
        if not isinstance(op, scf.For | scf.If):
            raise op.error("cannot hold copies between the cube and the vector cores for ascendc")
        name = f"{self.channel.name}_slot"
        if isinstance(op, scf.For):
            op.inits = [*op.inits, slot]
            slot = op.body.add_argument(index, name)
        for region in op.regions:
            end = region.last or Builder(region).insert(scf.Yield())
            following = self.indices.value(self._pass_on(region, slot))
            end.set_operand_groups([[*end.operands, following]])
        op.results = (*op.results, Value(index, op))
        op.results[-1].hint = name
        return op.results[-1]

    def _move(self, op: tile.ChannelOp, offset: Index) -> None:
        builder, pipe, sends = self.indices.builder, op.runs_on().value, isinstance(op, tile.Send)
        builder.insert(SyncWait(on_pipe=pipe, event_id=self.free if sends else self.ready))
        if op.share != "none":
            builder.insert(self._copy(op, offset))
        builder.insert(SyncSet(on_pipe=pipe, event_id=self.ready if sends else self.free))

    def _copy(self, op: tile.ChannelOp, offset: Index) -> Op:
        """A tile lies in its slot row by row, with no gaps."""
        indices = self.indices
        ends: dict[str, Any] = dict(buffer=op.buffer, memref=self.memref)
        if op.is_on_cube:
            rows, cols = op.tile.shape
            shape = operands(indices, offset=offset, row=0, rows=rows, cols=cols, stride=cols)
            if isinstance(op, tile.Send):
                return asc.Fixpipe(**ends, **shape, column=op.column or indices.value(0))
            return asc.Nd2Nz(**ends, **shape)
        type = op.buffer.type
        if op.share == "halves":
            number = indices.builder.value(GetSubblockIdx(), "lane")
            lane = indices.builder.value(arith.IndexCast(number, result=index), "lane")
            offset = indices.add(offset, indices.mul(lane, type.count))
        gap = (tile.geometry(op.buffer).pitch - type.row_bytes) // BLOCK_BYTES
        sizes = dict(rows=type.rows, row_bytes=type.row_bytes, gm_gap=0, ub_gap=gap)
        call = asc.CopyOut if isinstance(op, tile.Send) else asc.CopyIn
        return call(**ends, **operands(indices, offset=offset, **sizes))
