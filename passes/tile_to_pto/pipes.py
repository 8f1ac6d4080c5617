"""Makes a pipe of each channel. On a2a3 its slots lie in global memory, and on a5 on the chip."""

from __future__ import annotations

from typing import Any

from tilec.arch import A2A3, Space
from tilec.dialects import arith, tile
from tilec.dialects.func import Func
from tilec.dialects.module import FFTS, SCRATCH_SHAPE
from tilec.dialects.pto import pipes
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.comm import SyncAll
from tilec.dialects.pto.common import AddPtr, PtrType
from tilec.dialects.pto.cores import CUBE, CoreFlag, Section, SetFfts
from tilec.dialects.workspace.pto_calls import tile_type
from tilec.ir import UNIT, Builder, Symbol, Value
from tilec.ir.types import i32, i64
from tilec.passes._tile_lowering.channels import SLOTS, Channel, channels_of
from tilec.passes._tile_lowering.lowering import Lowering
from tilec.passes._tile_lowering.names import name_of
from tilec.passes.tile_to_pto.cube import NZ, boxed_type, part_of


def lower_channels(function: Func, emit: Lowering) -> None:
    """Replaces each channel's ops by those of a pipe.

    It must run after the vector ops are lowered, since their rules still ask for the types of the
    slots.
    """
    channels = channels_of(function)
    is_signalled = channels or any(isinstance(op, CoreFlag | SyncAll) for op in function.walk())
    for channel in channels:
        pipe = _Pipe(channel, function, emit)
        for section, ops in channel.ends.items():
            pipe.lower_end(section, ops)
    if emit.arch is A2A3 and is_signalled and not function.find(SetFfts):
        attrs = {SCRATCH_SHAPE.key: (1,), FFTS.key: UNIT}
        control = function.add_argument(PtrType(i64), "ffts", attrs)
        Builder.at_start(function.body).insert(SetFfts(control))


class _Pipe:
    def __init__(self, channel: Channel, function: Func, emit: Lowering) -> None:
        self.channel, self.function, self.emit = channel, function, emit
        self.slot_bytes = channel.slot * channel.element.size
        self.ring = channel.add_ring(function) if emit.arch is A2A3 else None
        self.local_slots = self._local_slots()

    def _local_slots(self) -> int:
        """How many slots the receiving core keeps in its own memory.

        That is one, unless the ring itself is on the chip and either needs more or has room for
        more.
        """
        if self.ring is not None:
            return 1
        if self.channel.goes_to_cube:
            return (
                SLOTS
                if any(op.depth > 1 for ops in self.channel.ends.values() for op in ops)
                else 1
            )
        types = [op.result.type for op in self.function.find(tile.Alloc) if not _is_slot(op)]
        used = sum(type.nbytes for type in types if type.space is Space.UB)
        room = self.emit.arch.memories[Space.UB].safe_size - used
        return SLOTS if room >= (SLOTS + 1) * self.slot_bytes else 1

    def lower_end(self, section: Section, ops: list[tile.ChannelOp]) -> None:
        self._open(section)
        for op in ops:
            self.emit.before(op)
            settings: dict[str, Any] = {
                "id": self._id(section),
                "split": int(op.share == "halves"),
            }
            if op.share == "none" and self.ring is None:
                pass  # On a5 a pipe that is not split joins the cube to the first lane alone.
            elif isinstance(op, tile.Send):
                push = pipes.TPushToAiv if op.is_on_cube else pipes.TPushToAic
                self.emit.builder.insert(push(self._sent(op), **settings))
            elif isinstance(op, tile.Receive):
                self._pop(op, settings)
            else:
                free = pipes.TFreeFromAiv if op.is_on_cube else pipes.TFreeFromAic
                self.emit.builder.insert(free(**settings))
            op.erase()

    def _id(self, section: Section) -> int:
        """The pipe's id in that section. PTOAS wants each end in a function to have its own."""
        return self.channel.number + tile.CHANNELS * (section.kind != CUBE)

    def _open(self, section: Section) -> None:
        channel, emit, is_cube = self.channel, self.emit, section.kind == CUBE
        builder = emit.builder = Builder.at_start(section.body)
        if is_cube == channel.goes_to_cube:
            size, location = self.local_slots * self.slot_bytes, "mat" if is_cube else "vec"
            named = pipes.ReserveBuffer(
                buffer_name=channel.name, size=size, location=location, auto=True
            )
            address = builder.value(named, f"{channel.name}_slots")
        else:
            peer = Symbol(self.function.sym_name)
            imported = pipes.ImportReservedBuffer(buffer_name=channel.name, peer_func=peer)
            address = builder.value(imported, f"{channel.name}_slots")
        unused = arith.constant(builder, 0, i32)
        c2v, v2c = (unused, address) if channel.goes_to_cube else (address, unused)
        start = None
        if self.ring is not None:
            offset = emit.value(channel.ring_start(emit))
            start = builder.value(
                AddPtr(self.ring, offset, result=PtrType(channel.element)), "ring"
            )
        builder.insert(
            (pipes.AicInitializePipe if is_cube else pipes.AivInitializePipe)(
                gm_slot_buffer=start,
                c2v_consumer_buf=c2v,
                v2c_consumer_buf=v2c,
                id=self._id(section),
                dir_mask=pipes.TO_CUBE if channel.goes_to_cube else pipes.TO_VECTOR,
                slot_size=self.slot_bytes,
                slot_num=self.local_slots if start is None else SLOTS,
                local_slot_num=start and self.local_slots,
            )
        )

    def _sent(self, op: tile.Send) -> Value[Any]:
        emit, buffer = self.emit, op.buffer
        if op.is_on_cube:
            type, origin = boxed_type(buffer.type, emit.arch), (0, op.column or 0)
            return part_of(emit, buffer, type, origin, (op.tile.rows, op.tile.cols))
        type = tile_type(buffer.type)
        if op.share == "none":
            return part_of(emit, buffer, type, (0, 0), type.shape, (0, 0))
        if self.ring is not None:
            return buffer
        # On a5 a push copies bytes into L1 as they lie, so they are put into boxes first.
        boxes = pto.AllocTile(result=type.but(**NZ))
        emit.builder.insert(
            pto.TMov(buffer, dst=emit.builder.value(boxes, f"{name_of(buffer)}_nz"))
        )
        return boxes.result

    def _pop(self, op: tile.Receive, settings: dict[str, Any]) -> None:
        slot, emit = op.buffer, self.emit
        if not (isinstance(slot.owner, tile.Alloc) and slot.owner.addr is None):
            raise op.error(f"needs {slot} to be a buffer of its own, with no address")
        if op.is_on_cube:
            pop: pipes.Pop = pipes.TPopFromAiv(entry=boxed_type(slot.type, emit.arch), **settings)
        else:
            pop = pipes.TPopFromAic(entry=tile_type(slot.type), **settings)
        popped = emit.builder.value(pop, name_of(slot))
        for user in list(slot.users):
            if isinstance(user, tile.Discard):
                user.erase()
            elif not isinstance(user, tile.ChannelOp):
                user.set_operands([popped if each is slot else each for each in user.operands])


def _is_slot(op: tile.Alloc) -> bool:
    return any(isinstance(user, tile.Receive) for user in op.result.users)
